"""Compiling kernels ahead of a run, in a second process, since one process compiles on one core at a time.

That process runs a trial or two of each kind of cell, and throws the results away. The run finds the kernels on disk.
"""

import dataclasses
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress

from vsa_bench.errors import VsaError
from vsa_bench.experiments import budget
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.jobs import Job
from vsa_bench.experiments.results import plain
from vsa_bench.experiments.trials import Sample
from vsa_bench.host.noise_strings import noise_terms

_MOST_KINDS = 100
_SETTINGS = {"VSA_BENCH_THREADS": "1", "VSA_BENCH_MAX_GIB": "0.25"}  # it must not take what the run needs
_PROGRAM = """
import json, sys
sys.path[:], cells = json.load(sys.stdin)
from vsa_bench.experiments.warming import try_each
try_each(cells)
"""


def try_each(cells: list[tuple[dict, float | None]]) -> None:
    """Run a trial of each cell or, if it has a budget of bytes, of each form that its trace may take there."""
    for fields, size in cells:
        cell = Cell(**fields)
        for bits in (None, 1, 2) if size else (None,):
            with suppress(VsaError):
                Sample(budget.within_bytes(budget.quantized(cell, bits), size) if size else cell)


class Warmer:
    """It takes jobs in the order given. They must use no plugin of the user's."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self._kinds: dict[object, Job] = {}
        for job in jobs:
            noise = [name for name, _, _ in noise_terms(job.cell.noise)]
            self._kinds.setdefault((job.cell.task, job.cell.scheme, *noise), job)
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def is_busy(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        cells = [(dataclasses.asdict(job.cell), job.bytes) for job in list(self._kinds.values())[:_MOST_KINDS]]
        quiet, command = subprocess.DEVNULL, [sys.executable, "-P", "-c", _PROGRAM]
        with suppress(OSError):  # the run can compile for itself
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env=os.environ | _SETTINGS
            )
            assert self._process.stdin
            with self._process.stdin as pipe:
                pipe.write(json.dumps(plain([sys.path, cells])).encode())

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()
