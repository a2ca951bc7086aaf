"""The key under which a job's result is stored: its parameters, its input files, and the code that it runs."""

import hashlib
import json
import os
import secrets
import sys
import time
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from vsa_bench.algebra.blueprint import PART_KINDS
from vsa_bench.algebra.options import split_spec
from vsa_bench.errors import LIBRARIES, VsaError
from vsa_bench.experiments.crossing_job import CrossingJob
from vsa_bench.experiments.jobs import Job
from vsa_bench.host import assembly
from vsa_bench.host.hooks import KINDS
from vsa_bench.host.noise_strings import noise_terms
from vsa_bench.host.plugin_files import imported_names, python_files
from vsa_bench.host.registry import registry

UNKNOWN_SOURCE = "unknown-"
_OURS = ("vsa_bench", "vsa_bench_plugins")


def _digest(files: Iterable[tuple[Path, Path]]) -> str:
    """Of the contents of files, and of their paths from the folders that they come with."""
    digest = hashlib.sha256()
    for root, path in sorted(files):
        with path.open("rb") as file:
            digest.update(os.fsencode(path.relative_to(root).as_posix()) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _hashed(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


class _Code(NamedTuple):
    digest: str | None
    """None if the code in memory may not be that on disk."""
    imports: frozenset[str] = frozenset()


class Fingerprints:
    """Keys for the jobs of one run, reading each source and input once."""

    def __init__(self) -> None:
        self._owners = {plugin.package for plugin in registry().plugins.values()}
        files = {plugin.package: plugin.source for plugin in registry().plugins.values() if plugin.source}
        self._modules = {name: _Code(file.digest(), frozenset(file.other_imports())) for name, file in files.items()}
        self._inputs: dict[str, str] = {}
        self._unknown = UNKNOWN_SOURCE + secrets.token_hex(16)

    def _read(self, name: str) -> _Code:
        """A top-level module or package. What an installed library imports in turn is its own affair."""
        try:
            spec = None if name == "__main__" else find_spec(name)
        except ValueError:  # made in memory
            spec = None
        if spec is None:
            return _Code(None if name in sys.modules else "absent")
        files = python_files(spec)
        if not files or not all(file.is_file() for _, file in files):  # as in a zip archive
            return _Code(None)
        if name in sys.modules and any(registry().started < file.stat().st_mtime <= time.time() for _, file in files):
            return _Code(None)
        installed = any(root.name in ("site-packages", "dist-packages") for root, _ in files)
        if name in _OURS or (installed and name not in self._owners):
            return _Code(_digest(files))
        imports = (each for _, file in files for each in imported_names(file.read_bytes()))
        return _Code(_digest(files), frozenset(each for each in imports if not each.startswith(".")))

    def _sources(self, job: Job) -> dict[str, str | None]:
        """A digest for each top-level module that the job's parts come from, or that those import."""
        cell, task = job.cell, job.cell.make_task()
        choices = assembly.blueprint(cell.scheme).choices
        used = [("task", split_spec(cell.task, "task")[0]), *(("noise", term[0]) for term in noise_terms(cell.noise))]
        used += [("scheme", name) for name in assembly.recipe_names(cell.scheme)]
        used += [(part_kind, choice.name) for part_kind, choice in zip(PART_KINDS, choices, strict=True)]
        named = [str(getattr(task, name)).partition(":")[0].strip().lower() for name in task.options]
        used += [(kind, name) for name in named for kind in KINDS]  # such as dynamics
        classes = [type(task), *(type(step.model) for step in task.noise), *(choice.part for choice in choices)]
        waiting = {owner.package for kind, name in used if (owner := registry().owner(kind, name))}
        waiting |= {base.__module__.partition(".")[0] for each in classes for base in each.__mro__[:-1]}
        sources: dict[str, str | None] = {}
        while waiting:
            if (name := waiting.pop()) in LIBRARIES and name not in _OURS:
                continue
            if name not in self._modules:
                self._modules[name] = self._read(name)
            sources[name] = self._modules[name].digest
            waiting |= self._modules[name].imports - sources.keys()
        return sources

    def _input(self, name: str) -> str:
        if name not in self._inputs:
            path = Path(name)
            try:
                files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
                self._inputs[name] = _digest((path.parent, file) for file in files)
            except OSError as error:
                raise VsaError(f"cannot read {name}: {error.strerror}") from None
        return self._inputs[name]

    def inputs(self, job: Job) -> dict[str, str]:
        """A digest of each file or folder that the job reads, by the setting that names it."""
        task = job.cell.make_task()
        paths = {"codebook": job.cell.codebook} | {name: getattr(task, name) for name in task.input_options}
        return {name: self._input(str(path)) for name, path in paths.items() if path}

    def plugin_code(self, job: Job) -> str:
        """A digest of the code that the job runs from outside vsa-bench; empty if there is none."""
        theirs = {name: digest for name, digest in self._sources(job).items() if name not in _OURS}
        return self._unknown if None in theirs.values() else _hashed(theirs) if theirs else ""

    def key(self, job: Job | CrossingJob) -> str:
        """If the source of a plugin is unknown, as in a notebook, the key is new in every run."""
        job, more = (job, None) if isinstance(job, Job) else (job.job, job.question())
        sources = self._sources(job)
        key = _hashed([job.setting() | self.inputs(job), more, sources])
        return self._unknown + key if None in sources.values() else key
