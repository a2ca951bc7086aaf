"""Running an experiment: each job once, stored as it finishes, here or on a cluster."""

import datetime
import os
import platform
import random
import time
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from importlib import metadata
from itertools import chain
from typing import Any

import msgspec

from vsa_bench import kernels
from vsa_bench.algebra.options import split_spec
from vsa_bench.algebra.task import Result
from vsa_bench.experiments.crossing_job import CrossingJob
from vsa_bench.experiments.experiment import Display, Experiment, PlacedJob, Section
from vsa_bench.experiments.fingerprint import Fingerprints
from vsa_bench.experiments.introductions import introduction
from vsa_bench.experiments.jobs import Job
from vsa_bench.experiments.store import Manifest, Store, answers, cell_keys, distinct_machines
from vsa_bench.experiments.sweeps import Answer, Layout, sweeps
from vsa_bench.experiments.warming import Warmer
from vsa_bench.host.hooks import KINDS
from vsa_bench.host.noise_strings import parse_noise
from vsa_bench.host.registry import registry
from vsa_bench.progress import Progress
from vsa_bench.returns import wrong_return

# A failure may be a passing one, and what is supported depends on the memory limit, so neither is stored.
_STORED = ("ok", "not reached")
_CELLS_A_CURVE = 5  # about what locating its crossing costs
_WORTH_A_WARMER = 64  # cells


def _machine() -> dict[str, Any]:
    from llvmlite import binding

    plugins = {p.name: p.version or "local" for p in registry().plugins.values() if not p.bundled and not p.error}
    return {
        "date": datetime.date.today().isoformat(),
        "machine": f"{platform.system()} {platform.machine()}, {binding.get_host_cpu_name()}, {os.cpu_count()} cores",
        "threads": kernels.threads.count(),
        "versions": {"Python": platform.python_version()}
        | {name: metadata.version(name) for name in ("vsa-bench", "numpy", "scipy", "numba")}
        | plugins,
    }


def _cell(planned: PlacedJob, fingerprints: Fingerprints) -> dict[str, Any]:
    """With what a merge needs in order to tell, with no plugin or file at hand, whether two cells ask the same."""
    job, setting = planned.job, planned.job.setting()
    named = {key: each for key, each in setting["options"].items() if key in KINDS and isinstance(each, str)}
    return {
        "key": fingerprints.key(job),
        "at": planned.at,
        "row": job.blank_row(),
        "spelt": {key: setting[key] for key in ("scheme", "noise")} | named,
        "inputs": fingerprints.inputs(job),
        "code": fingerprints.plugin_code(job),
    }


def _manifest(experiment: Experiment, jobs: dict[str, Job], fingerprints: Fingerprints) -> Manifest:
    """Describe the run, and gather its jobs by key."""
    sections = []
    for section, placed in experiment.sections:
        cells = [_cell(each, fingerprints) for each in placed]
        jobs |= {cell["key"]: each.job for cell, each in zip(cells, placed, strict=True)}
        task = placed[0].job.cell.make_task()
        names = {"value": task.value_name, "items": task.items_name}
        for noise in dict.fromkeys(each.job.cell.noise for each in placed):
            names |= {step.name: step.model.level_name for step in parse_noise(noise)}
        display = {name: msgspec.to_builtins(getattr(section, name)) for name in Display.__struct_fields__}
        sections.append({"display": display, "names": names, "cells": cells, "conclusions": []})
    specs = dict.fromkeys(job.cell.scheme for job in jobs.values())
    return {
        "title": experiment.title,
        "text": experiment.text,
        "runs": [_machine()],
        "sections": sections,
        "scripts": [msgspec.to_builtins(experiment.script)],
        "schemes": dict(map(introduction, specs)),
    }


def _other_machines(store: Store, reused: set[str], here: dict[str, Any]) -> list[dict[str, Any]]:
    """Stored rows hold times, so the page must go on naming the machines that may have made them."""
    runs = [run for each in store.manifests() if not reused.isdisjoint(cell_keys(each)) for run in each["runs"]]
    return [run for run in distinct_machines([*reversed(runs), here]) if run is not here]


def _shuffled(jobs: Mapping[str, Job | CrossingJob]) -> list[str]:
    """In random order, the share of jobs done is a fair guide to the time remaining."""
    return sorted(random.Random(0).sample(list(jobs), len(jobs)), key=lambda key: jobs[key].timed)


def _behind_a_warmer(jobs: Mapping[str, Job], fingerprints: Fingerprints) -> Generator[str, None, None]:
    """The order for cells. If kernels must be compiled, schemes go in turn, while a `Warmer` starts at the far end."""
    from vsa_bench.kernels import jit

    names = {key: split_spec(job.cell.scheme, "scheme")[0] for key, job in jobs.items() if not job.timed}
    turns, keys = {name: turn for turn, name in enumerate(dict.fromkeys(names.values()))}, _shuffled(jobs)
    if len(names) < _WORTH_A_WARMER or len(turns) < 2 or kernels.threads.count() < 2:
        yield from keys
        return
    by_scheme = sorted((key for key in keys if key in names), key=lambda key: turns[names[key]])
    later = (jobs[key] for key in reversed(by_scheme) if turns[names[key]])
    warmer, waiting = Warmer(job for job in later if not fingerprints.plugin_code(job)), dict.fromkeys(keys)
    try:
        with jit.on_first_compile(warmer.start):
            for key in by_scheme:
                del waiting[key]
                yield key
                if not warmer.is_busy:
                    break
    finally:
        warmer.stop()
    yield from waiting


def _finished(
    jobs: Mapping[str, Job | CrossingJob], order: Iterable[str], scheduler: str | None, progress: Progress
) -> Iterator[tuple[str, Result]]:
    keys = _shuffled(jobs)
    local = order if scheduler is None else [key for key in keys if jobs[key].timed]
    done = 0

    def advance(share: float) -> None:
        progress((done + share) / len(jobs))

    results: Iterator[tuple[str, Result]] = ((key, jobs[key].run_guarded(advance)) for key in local)
    if scheduler is not None:
        from vsa_bench.experiments import cluster

        results = chain(cluster.finished({key: jobs[key] for key in keys if not jobs[key].timed}, scheduler), results)
    for result in results:
        yield result
        done += 1
        advance(0)


def _crossing_jobs(section: Section, rows: list[Answer], jobs: Mapping[str, Job]) -> Iterator[CrossingJob]:
    layout = Layout(section, rows)
    for sweep in sweeps(layout, rows, section.level) if section.locate and "seconds" not in layout.x else ():
        if not all(stretch.settled for stretch in sweep.stretches):
            yield CrossingJob.of(sweep, layout, jobs)


def _share_of_cells(experiment: Experiment, manifest: Manifest, pending: Collection[str]) -> float:
    """Of the work, as against the further trials for crossings, which are not known until the cells have run."""
    curves = set()
    for number, ((section, _), described) in enumerate(zip(experiment.sections, manifest["sections"], strict=True)):
        cells = described["cells"]
        layout = Layout(section, [Answer(cell["at"], cell["row"]) for cell in cells])
        if section.locate and layout.y == "value" and layout.along in layout.varying:
            new = (cell for cell in cells if cell["key"] in pending)
            curves |= {(number, cell["row"]["scheme"], repr(layout.settings(cell["at"]))) for cell in new}
    return len(pending) / max(1, len(pending) + _CELLS_A_CURVE * len(curves))


def run(experiment: Experiment, store: Store, scheduler: str | None, progress: Progress) -> Manifest:
    """Run every job that the store lacks. Rows that are not to be stored go into the manifest instead."""
    jobs: dict[str, Job] = {}
    fingerprints = Fingerprints()
    manifest, start = _manifest(experiment, jobs, fingerprints), time.perf_counter()
    pending = {key: job for key, job in jobs.items() if store.row(key) is None}
    manifest["runs"] += _other_machines(store, jobs.keys() - pending.keys(), manifest["runs"][0])
    store.add_manifest(manifest)
    unstored, first = {}, _share_of_cells(experiment, manifest, pending)
    with closing(_behind_a_warmer(pending, fingerprints)) as order:
        for key, row in _finished(pending, order, scheduler, lambda share: progress(share * first)):
            if row["status"] in _STORED:
                store.add_row(key, row)
            else:
                unstored[key] = row
    wanted = []
    for described, (section, placed) in zip(manifest["sections"], experiment.sections, strict=True):
        for cell in described["cells"]:
            cell["row"] = unstored.get(cell["key"], cell["row"])
        rows = answers(described, store)
        conclude = placed[0].job.cell.make_task().conclusions
        if isinstance(lines := conclude([answer.row for answer in rows]), str) or not isinstance(lines, Iterable):
            raise wrong_return(conclude, lines, "a list of sentences")
        described["conclusions"] = [str(line) for line in lines]
        wanted.append({fingerprints.key(job): job for job in _crossing_jobs(section, rows, jobs)})
    store.add_manifest(manifest)
    located = store.crossings()
    further = {key: job for each in wanted for key, job in each.items() if key not in located}
    for key, row in _finished(
        further, _shuffled(further), scheduler if further else None, lambda share: progress(first + share * (1 - first))
    ):
        if row["status"] == "ok":
            store.add_crossings(key, row)
        for described, each in zip(manifest["sections"], wanted, strict=True):
            if row["status"] != "ok" and key in each:
                described.setdefault("unlocated", []).append(f"{row['scheme']}: no further trials ({row['reason']}).")
    progress(1.0)
    counts = {"computed": len(pending), "reused": len(jobs) - len(pending), "curves": len(further)}
    manifest["runs"][0] |= counts | {"seconds": time.perf_counter() - start}
    store.add_manifest(manifest)
    return manifest
