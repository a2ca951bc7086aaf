"""One trial through `vsa.measure`: each task at its default load, then `pairs` on each scheme and with each cleanup."""

import itertools
import string
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import vsa_bench as vsa
from benchmarks.harness import Case
from vsa_bench.host.registry import registry

TASK_DIMS = (1024, 16_384)
LOADS = [{"dim": 100, "items": 3, "vocab": 10}, {"dim": 6400, "items": 60, "vocab": 3000}]


def _case(work: str, task: str, scheme: str, **load: Any) -> Iterator[Case]:
    try:
        (row,) = vsa.measure(task, scheme, trials=2, **load)
    except vsa.VsaError:  # the task needs an operation that the scheme lacks
        return
    trials = max(2, min(200, round(0.1 / row["trial_seconds"])))
    yield Case(work, partial(vsa.measure, task, scheme, trials=trials, **load), our_units=trials)


def _write_corpus(folder: Path) -> None:
    """Three classes of 1,000 training and 100 test lines, each of 100 random letters."""
    letters = np.random.default_rng(0).choice(list(string.ascii_lowercase), (3, 1100, 100))
    for part, lines in (("train", slice(1000)), ("test", slice(1000, None))):
        (folder / part).mkdir()
        for name, text in zip("abc", letters, strict=True):
            (folder / part / f"{name}.txt").write_text("\n".join(map("".join, text[lines])))


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        _write_corpus(Path(folder))
        for task, scheme, dim in itertools.product(registry().names("task"), ("map", "hrr"), TASK_DIMS):
            data = {"data": folder} if task == "text" else {}
            yield from _case(f"{task} on {scheme} at dim {dim:,}", task, scheme, dim=dim, **data)
    cleanups = [f"map:cleanup={name}" for name in registry().names("cleanup") if name != "nearest"]
    for load in LOADS:
        for scheme in [*registry().names("scheme"), *cleanups]:
            work = "pairs on {}, {items} of {vocab:,} at dim {dim:,}".format(scheme, **load)
            yield from _case(work, "pairs", scheme, **load)
