"""The key under which a job's result is stored: its parameters, its input files, and the code that it runs."""

import dataclasses
import hashlib
import json
import secrets
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from vsa_bench.algebra.blueprint import SLOTS
from vsa_bench.algebra.options import split_spec
from vsa_bench.errors import VsaError
from vsa_bench.experiments.cell import noise_terms
from vsa_bench.experiments.jobs import Job
from vsa_bench.host import assembly
from vsa_bench.host.hooks import KINDS
from vsa_bench.host.registry import registry

UNKNOWN_SOURCE = "unknown-"


def _digest(root: Path, files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(files):
        with path.open("rb") as file:
            digest.update(path.relative_to(root).as_posix().encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


class Fingerprints:
    """Keys for the jobs of one run, reading each source and input once."""

    def __init__(self) -> None:
        self._packages = {
            plugin.package: hashlib.sha256(plugin.source.encode()).hexdigest()
            for plugin in registry().plugins.values()
            if plugin.source is not None
        }
        self._inputs: dict[str, str] = {}

    def _package(self, name: str) -> str | None:
        """A hash of a top-level module or package; None if the code in memory may not be that on disk."""
        if name not in self._packages:
            module = sys.modules.get(name)
            if name == "__main__" or not getattr(module, "__file__", None):
                return None
            path = Path(str(module and module.__file__))
            files = list(path.parent.rglob("*.py")) if hasattr(module, "__path__") else [path]
            if not all(
                file.is_file() and not registry().started < file.stat().st_mtime <= time.time() for file in files
            ):
                return None
            self._packages[name] = _digest(path.parent, files)
        return self._packages[name]

    def _input(self, name: str) -> str:
        if name not in self._inputs:
            path = Path(name)
            try:
                files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
                self._inputs[name] = _digest(path.parent, files)
            except OSError as error:
                raise VsaError(f"cannot read {name}: {error.strerror}") from None
        return self._inputs[name]

    def key(self, job: Job) -> str:
        """If the source of a plugin is unknown, as in a notebook, the key is new every time."""
        cell, task = job.cell, job.cell.make_task()
        choices = assembly.blueprint(cell.scheme).choices
        used = [("task", split_spec(cell.task, "task")[0]), *(("noise", term[0]) for term in noise_terms(cell.noise))]
        used += [("scheme", name) for name in assembly.recipe_names(cell.scheme)]
        used += [(slot, choice.name) for slot, choice in zip(SLOTS, choices, strict=True)]
        used += [(kind, str(getattr(task, name))) for name in task.options for kind in KINDS]  # such as dynamics
        classes = [type(task), *(type(step.model) for step in task.noise), *(choice.part for choice in choices)]
        modules = {owner.package for kind, name in used if (owner := registry().owner(kind, name))}
        modules |= {base.__module__.partition(".")[0] for each in classes for base in each.__mro__[:-1]}
        sources = [self._package(name) for name in sorted(modules)]
        if None in sources:
            return UNKNOWN_SOURCE + secrets.token_hex(16)
        paths = [cell.codebook, *(getattr(task, name) for name in task.input_options)]
        described = [dataclasses.asdict(job), sources, [self._input(str(path)) for path in paths if path]]
        return hashlib.sha256(json.dumps(described, sort_keys=True, default=str).encode()).hexdigest()
