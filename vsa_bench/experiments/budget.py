"""Comparison at equal bytes: the size and quantisation that do best within a budget."""

import math
from dataclasses import replace

from vsa_bench.algebra.task import Result
from vsa_bench.errors import MAX_DIM, TooLarge, Unsupported
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.sign_model import NotEstimated
from vsa_bench.experiments.trials import Sample, measured
from vsa_bench.host.noise_strings import noise_terms, parse_noise
from vsa_bench.progress import Progress

BIT_WIDTHS = (1, 2, 3, 4, 6, 8)


def quantized(cell: Cell, bits: int | None) -> Cell:
    """The cell with its trace stored in that many bits, before any other noise strikes."""
    if bits is None:
        return cell
    return replace(cell, noise=f"quantize:{bits}" + (f"+{cell.noise}" if noise_terms(cell.noise) else ""))


def _may_quantize(cell: Cell) -> bool:
    chosen = any(name == "quantize" and target == "trace" for name, _, target in noise_terms(cell.noise))
    return not chosen and "trace" in cell.make_task().noise_targets


def untried(cell: Cell) -> list[str]:
    """A note for the row, if quantisation was left out because it has no meaning in the scheme's space."""
    if _may_quantize(cell):
        scheme = cell.example_scheme(cell.make_task())
        try:
            parse_noise("quantize:1", scheme)
        except Unsupported as error:
            return [f"quantisation was not tried: {error}"]
    return []


def untriable(bits: int | None, error: Unsupported) -> list[str]:
    """A note for the row, if a setting was ruled out by a limit of ours, and so might have done better."""
    setting = f"quantize:{bits}" if bits else "unquantised storage"
    if isinstance(error, NotEstimated):
        return ["wider cells were not tried, as their rare errors cannot be estimated"]
    return [f"{setting} was not tried: {error}"] * isinstance(error, TooLarge)


def noted(row: Result, notes: list[str]) -> Result:
    """The row with these added to its ``reason``."""
    return row | {
        "reason": "; ".join(filter(None, dict.fromkeys([*(row["reason"] or "").split("; "), *notes]))) or None
    }


def bit_widths(cell: Cell) -> list[int]:
    """The settings of ``quantize`` that make the trace smaller; none if the user chose one."""
    if not _may_quantize(cell) or untried(cell):
        return []
    small = replace(cell, dim=max(cell.smallest_dim(cell.make_task()), min(cell.dim, 256)))
    try:
        own, one_bit = (_trace_bytes(quantized(small, bits))[1] for bits in (None, 1))
    except Unsupported:
        return list(BIT_WIDTHS)
    return [bits for bits in BIT_WIDTHS if bits * one_bit < own]


def _trace_bytes(cell: Cell) -> tuple[int, float]:
    sample = Sample(cell, "bytes")
    if "trace" not in sample.sizes:
        raise Unsupported(f"the task {cell.task!r} stores no trace, so it cannot be given a budget of bytes")
    return sample.scheme.dim, sample.sizes["trace"]


def within_bytes(cell: Cell, budget: float) -> Cell:
    """The cell at the largest ``dim`` whose trace fits the budget."""
    task = cell.make_task()
    smallest = cell.smallest_dim(task)
    dim, size = _trace_bytes(replace(cell, dim=max(smallest, 64)))
    fitting = None
    for _ in range(40):  # one step where bytes are proportional to dim; sparse codes take several
        if size <= budget:
            fitting = max(fitting or 0, dim)
        guess = min(math.floor(dim * budget / size + 1e-6), MAX_DIM, 64 * dim)
        if guess < smallest or guess == dim or (fitting and guess <= fitting * 1.002):
            break
        previous = dim
        dim, size = _trace_bytes(replace(cell, dim=guess))
        if dim == previous:
            break
    if fitting is None:
        raise Unsupported(f"no trace of {cell.scheme} fits in {budget:g} bytes at this load")
    return replace(cell, dim=fitting)


def best_within_bytes(cell: Cell, budget: float) -> tuple[Cell, int | None, list[str]]:
    """The size and bit width that score best in pilot trials, which the final estimate does not reuse.

    The notes name any setting that might have done better, and could not be tried.
    """
    best: tuple[float, Sample, int | None] | None = None
    refusal, notes = None, untried(cell)
    for bits in (None, *bit_widths(cell)):
        try:
            sample = Sample(within_bytes(quantized(cell, bits), budget), "pilot")
        except Unsupported as error:
            refusal = refusal or error
            notes += untriable(bits, error)
            continue
        value = sample.extend(max(8, cell.trial_count(sample.task) // 4)).estimate().value
        if best is None or value > best[0]:
            best = (value, sample, bits)
        elif best[2] is not None:  # past the peak
            break
        if value == 1:
            break
    if best is None:
        raise refusal or AssertionError
    return best[1].cell, best[2], notes


def measured_within_bytes(cell: Cell, budget: float, progress: Progress | None = None) -> Result:
    chosen, bits, notes = best_within_bytes(cell, budget)
    return noted(measured(chosen, progress), notes) | {"quantize": bits}
