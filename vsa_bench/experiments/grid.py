"""`measure` and `size`: grids of jobs, run at once."""

import itertools
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vsa_bench.algebra.task import Result
from vsa_bench.errors import Unsupported, VsaError
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.jobs import Job
from vsa_bench.experiments.own_vectors import as_file
from vsa_bench.experiments.results import COSTS, Results, cheapest
from vsa_bench.files import FilePath
from vsa_bench.host.hooks import KINDS
from vsa_bench.host.noise_strings import NO_NOISE
from vsa_bench.host.registry import registry
from vsa_bench.progress import Progress

MAX_CELLS = 100_000

Sizes = int | Iterable[int] | None
Names = str | Iterable[str] | None


def one_or_many(value: Any) -> list[Any]:
    """One value or many as a list of plain ones, cut just past the limit since a range may be vast."""
    single = isinstance(value, str | bytes | Mapping) or not np.iterable(value)
    values = [value] if single else itertools.islice(value, MAX_CELLS + 1)
    values = [each.tolist() if isinstance(each, np.generic | np.ndarray) else each for each in values]
    return [os.fspath(each) if isinstance(each, os.PathLike) else each for each in values]


def expand(axes: Mapping[str, Any], options: Mapping[str, Any], room: int = MAX_CELLS, **question: Any) -> list[Job]:
    """A checked job for each combination of the values given for `Cell`'s fields, "bytes" and the options."""
    axes = dict(axes)
    if axes["scheme"] is None:
        axes["scheme"] = registry().featured_schemes()
    if axes.get("dim") is not None and axes.get("bytes") is not None:
        raise VsaError("give dim or bytes, not both")
    for name in ("scheme", "noise"):  # commas separate values, as on the command line
        if axes[name] is not None:
            axes[name] = [piece.strip() for each in one_or_many(axes[name]) for piece in str(each).split(",")]
    lists = {name: one_or_many(values) for name, values in axes.items() if values is not None or name == "task"}
    chosen = {name: one_or_many(values) for name, values in options.items()}
    for name, values in (lists | {"target": [question.get("target", 0)]}).items():
        for value in values if name in ("bytes", "correlation", "target") else ():
            if isinstance(value, bool) or not isinstance(value, int | float):
                raise VsaError(f"{name} must be a number, not {value!r:.80}")
    for name, values in (lists | chosen).items():
        if not values:
            raise VsaError(f"{name} is an empty list")
    if math.prod(map(len, [*lists.values(), *chosen.values()])) > room:
        raise VsaError(f"there are too many cells; the limit is {MAX_CELLS:,}")
    jobs = []
    for point, settings in itertools.product(itertools.product(*lists.values()), itertools.product(*chosen.values())):
        fields = dict(zip(lists, point, strict=True))
        budget = fields.pop("bytes", None)
        jobs.append(Job(Cell(**fields, options=dict(zip(chosen, settings, strict=True))), budget, **question))
        jobs[-1].check()
    return _one_for_any_scheme(jobs)


def _one_for_any_scheme(jobs: list[Job]) -> list[Job]:
    """Where the scheme and its size make no difference, the first job stands for the others."""
    kept: dict[object, Job] = {}
    for number, job in enumerate(jobs):
        alike = job.cell.make_task().ignores_scheme()
        if alike and (job.bytes or job.target):
            raise VsaError(f"here the task {job.cell.task!r} is the same on any scheme at any size, so it has no size")
        kept.setdefault(repr(replace(job.cell, scheme="", dim=1)) if alike else number, job)
    return list(kept.values())


def spelt_alike(jobs: list[Job], first: dict[tuple[str, Any], Any]) -> list[tuple[str, Job]]:
    """Each job after a text that only jobs of the same setting share.

    A scheme, noise or option takes the spelling that came first, which ``first`` keeps.
    """
    named = []
    for job in jobs:
        setting, cell = job.setting(), job.cell
        words: dict[str, Any] = {
            key: first.setdefault((key, setting[key]), getattr(cell, key)) for key in ("scheme", "noise")
        }
        options = {
            key: first.setdefault((key, setting["options"][key]), value)
            for key, value in cell.options.items()
            if key in KINDS and isinstance(setting["options"].get(key), str)
        }
        named.append((repr(setting), replace(job, cell=replace(cell, **words, options=cell.options | options))))
    return named


def _run(jobs: list[Job], progress: Progress | None) -> list[Result]:
    rows: list[Result] = []

    def advance(share: float) -> None:
        if progress:
            progress((len(rows) + share) / len(jobs))

    done: dict[str, Result] = {}
    for setting, job in spelt_alike(jobs, {}):
        if setting not in done:
            done[setting] = job.run(advance)
        rows.append(dict(done[setting]))
        advance(0)
    refuse_if_none_ran(rows)
    if any(job.cell.correlation for job in jobs):
        for row in rows:
            row.setdefault("correlation", 0.0)
    return rows


def refuse_if_none_ran(rows: list[Result]) -> None:
    if all(row["status"] == "not supported" for row in rows):
        reasons = {row["scheme"]: row["reason"] for row in reversed(rows)}
        raise Unsupported("\n".join(f"{scheme}: {reason}" for scheme, reason in reversed(reasons.items())))


def measure(
    task: str,
    scheme: Names = None,
    dim: Sizes = None,
    items: Sizes = None,
    vocab: Sizes = None,
    noise: Names = NO_NOISE,
    *,
    trials: int | None = None,
    seed: int = 0,
    bytes: float | Iterable[float] | None = None,
    rare: bool = False,
    correlation: float | Iterable[float] = 0.0,
    codebook: FilePath | ArrayLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Results:
    """Run a task, with one row for each combination of the values given as lists.

    ``bytes`` replaces ``dim`` with the size and quantisation that do best in that budget. Further keywords
    are options of the task. A cell that a scheme cannot do says why; if that is every cell, this raises.

    Args:
        task: A name, such as ``pairs``.
        scheme: By default, the core schemes and your own.
        dim, bytes: The components of one bound pair, or the budget for one trace.
        items, vocab: The load, and the number of symbols to choose from.
        noise: Such as ``quantize:2+bitflip:0.01``.
        trials, seed: How many trials each cell gets, and what fixes their draws.
        rare: Estimate an ``error_rate`` that is too low to count, as docs/rare-errors.md describes.
        correlation: The similarity of any two symbols.
        codebook: Your own symbols: an array, tensor or .npy file of shape (symbols, width).
        progress: Called now and then with the share of the work that is done.
        options: Of the task.

    Returns:
        A list of dicts, with the keys that docs/commands.md lists.

    >>> [(row["bytes"], row["value"]) for row in measure("pairs", ["bsc", "map"], 1024, items=3, trials=5)]
    [(128.0, 1.0), (256.0, 1.0)]
    """
    axes: dict[str, Any] = {"task": task, "scheme": scheme, "dim": dim, "bytes": bytes, "items": items, "vocab": vocab}
    axes |= {"noise": noise, "trials": trials, "seed": seed, "correlation": correlation}
    with as_file(codebook) as axes["codebook"]:
        return Results(_run(expand(axes, options, rare=rare), progress))


def size(
    task: str,
    scheme: Names = None,
    *,
    target: float = 0.99,
    items: Sizes = None,
    dim: Sizes = None,
    bytes: float | Iterable[float] | None = None,
    vocab: Sizes = None,
    noise: Names = NO_NOISE,
    max_dim: int | None = None,
    quantize: bool = True,
    rank: str = "trace",
    trials: int | None = None,
    seed: int = 0,
    correlation: float | Iterable[float] = 0.0,
    codebook: FilePath | ArrayLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Results:
    """The smallest ``dim`` at which each scheme meets the target, cheapest first.

    Given ``dim`` or ``bytes`` in place of ``items``, it finds the most items instead, most first. Either way
    the row's interval, from ``trials`` fresh trials, lies above the target.

    Args:
        target: The value to reach.
        max_dim: The largest size to try; by default 131,072, or what the task sets.
        quantize: Whether to look for the cheapest quantisation too, which becomes ``best_quantized``.
        rank: What counts as cheap: the bytes of the ``trace``, the ``total`` bytes, or the ``operations`` for a query.
        task, scheme, items, dim, bytes, vocab, noise, seed, correlation, codebook, progress, options: As for `measure`.

    Returns:
        A list of dicts, with the keys that docs/commands.md lists.

    >>> (row,) = size("pairs", "bsc", items=3, vocab=10, target=0.9)
    >>> row["low"] >= 0.9 and row["dim"] < 64
    True
    """
    axes: dict[str, Any] = {"task": task, "scheme": scheme, "dim": dim, "bytes": bytes, "items": items, "vocab": vocab}
    axes |= {"noise": noise, "trials": trials, "seed": seed, "correlation": correlation}
    solve = unknown_size(axes)
    target = target.item() if isinstance(target, np.generic) else target
    with as_file(codebook) as axes["codebook"]:
        jobs = expand(axes, options, target=target, solve=solve, max_dim=max_dim, quantize=quantize, rank=rank)
        rows = _run(jobs, progress)
    if solve == "items":
        return Results(sorted(rows, key=lambda row: -(row["items"] or 0)), "items")
    return Results(sorted(rows, key=lambda row: cheapest(row).get(COSTS[rank]) or math.inf), rank)


def unknown_size(axes: Mapping[str, Any]) -> str:
    """Whether a question with a target asks for "dim" or for "items"."""
    if axes["dim"] is None and axes["bytes"] is None:
        return "dim"
    if axes["items"] is not None:
        raise VsaError("with a target, give items (to find dim), or dim or bytes (to find items), but not both")
    return "items"
