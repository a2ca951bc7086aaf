"""Running an experiment: each job once, stored as it finishes, here or on a cluster."""

import datetime
import os
import platform
import random
import time
from collections.abc import Callable, Iterator
from importlib import metadata
from typing import Any

import msgspec

from vsa_bench import kernels
from vsa_bench.experiments.cell import Row, parse_noise
from vsa_bench.experiments.experiment import Display, Experiment
from vsa_bench.experiments.fingerprint import Fingerprints
from vsa_bench.experiments.jobs import Job
from vsa_bench.experiments.sampling import Progress
from vsa_bench.experiments.store import Manifest, Store, cell_keys, distinct_machines
from vsa_bench.host.registry import registry

# A failure may be a passing one, and what is supported depends on the memory limit, so neither is stored.
_STORED = ("ok", "not reached")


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


def _manifest(experiment: Experiment, jobs: dict[str, Job]) -> Manifest:
    """Describe the run, and gather its jobs by key."""
    fingerprints, sections = Fingerprints(), []
    for section, points in experiment.sections:
        cells = []
        for point in points:
            jobs[key := fingerprints.key(point.job)] = point.job
            cells.append({"key": key, "at": point.at, "row": point.job.blank_row()})
        task = points[0].job.cell.make_task()
        names = {"value": task.value_name, "items": task.items_name}
        for noise in dict.fromkeys(point.job.cell.noise for point in points):
            names |= {step.name: step.model.level_name for step in parse_noise(noise)}
        display = {name: msgspec.to_builtins(getattr(section, name)) for name in Display.__struct_fields__}
        sections.append({"display": display, "names": names, "cells": cells, "conclusions": []})
    return {"title": experiment.title, "text": experiment.text, "runs": [_machine()], "sections": sections}


def _other_machines(store: Store, reused: set[str], here: dict[str, Any]) -> list[dict[str, Any]]:
    """Stored rows hold times, so the page must go on naming the machines that may have made them."""
    runs = [run for each in store.manifests() if not reused.isdisjoint(cell_keys(each)) for run in each["runs"]]
    return [run for run in distinct_machines([*reversed(runs), here]) if run is not here]


def _finished(jobs: dict[str, Job], scheduler: str | None, advance: Progress) -> Iterator[tuple[str, Row]]:
    # In random order, the share of jobs done is a fair guide to the time remaining.
    keys = sorted(random.Random(0).sample(list(jobs), len(jobs)), key=lambda key: jobs[key].timed)
    if scheduler is not None:
        from vsa_bench.experiments import cluster

        yield from cluster.finished({key: jobs[key] for key in keys if not jobs[key].timed}, scheduler)
    for key in keys:
        if scheduler is None or jobs[key].timed:
            yield key, jobs[key].run_guarded(advance)


def run(experiment: Experiment, store: Store, scheduler: str | None, progress: Callable[[float], None]) -> Manifest:
    """Run every job that the store lacks. Rows that are not to be stored go into the manifest instead."""
    jobs: dict[str, Job] = {}
    manifest, start = _manifest(experiment, jobs), time.perf_counter()
    pending = {key: job for key, job in jobs.items() if store.row(key) is None}
    manifest["runs"] += _other_machines(store, jobs.keys() - pending.keys(), manifest["runs"][0])
    store.add_manifest(manifest)
    unstored, done = {}, 0

    def advance(share: float) -> None:
        progress((done + share) / len(pending))

    for key, row in _finished(pending, scheduler, advance):
        if row["status"] in _STORED:
            store.add_row(key, row)
        else:
            unstored[key] = row
        done += 1
        advance(0)
    for section, (_, points) in zip(manifest["sections"], experiment.sections, strict=True):
        for cell in section["cells"]:
            cell["row"] = unstored.get(cell["key"], cell["row"])
        rows = [store.row(cell["key"]) or cell["row"] for cell in section["cells"]]
        section["conclusions"] = [str(line) for line in points[0].job.cell.make_task().conclusions(rows)]
    manifest["runs"][0] |= {"computed": done, "reused": len(jobs) - done, "seconds": time.perf_counter() - start}
    store.add_manifest(manifest)
    return manifest
