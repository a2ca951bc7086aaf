"""Comparison at equal bytes: the size and quantisation that do best within a budget."""

import math
from dataclasses import replace

from vsa_bench.errors import MAX_DIM, Unsupported
from vsa_bench.experiments.cell import Cell, Row, noise_terms
from vsa_bench.experiments.sampling import Progress, Sample, measured

BIT_WIDTHS = (1, 2, 3, 4, 6, 8)


def quantized(cell: Cell, bits: int | None) -> Cell:
    """The cell with its trace stored in that many bits, before any other noise strikes."""
    if bits is None:
        return cell
    return replace(cell, noise=f"quantize:{bits}" + (f"+{cell.noise}" if noise_terms(cell.noise) else ""))


def bit_widths(cell: Cell) -> list[int]:
    """The settings of ``quantize`` that make the trace smaller; none if the user chose one."""
    chosen = any(name == "quantize" and target == "trace" for name, _, target in noise_terms(cell.noise))
    if chosen or "trace" not in (task := cell.make_task()).noise_targets:
        return []
    small = replace(cell, dim=max(cell.smallest_dim(task), min(cell.dim, 256)))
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


def best_within_bytes(cell: Cell, budget: float) -> tuple[Cell, int | None]:
    """The size and bit width that score best in pilot trials, which the final estimate does not reuse."""
    best: tuple[float, Sample, int | None] | None = None
    refusal = None
    for bits in (None, *bit_widths(cell)):
        try:
            candidate = within_bytes(quantized(cell, bits), budget)
        except Unsupported as error:
            refusal = refusal or error
            continue
        sample = Sample(candidate, "pilot")
        value = sample.extend(max(8, cell.trial_count(sample.task) // 4)).estimate().value
        if best is None or value > best[0]:
            best = (value, sample, bits)
        elif best[2] is not None:  # past the peak
            break
        if value == 1:
            break
    if best is None:
        raise refusal or AssertionError
    return best[1].cell, best[2]


def measured_within_bytes(cell: Cell, budget: float, progress: Progress | None = None) -> Row:
    chosen, bits = best_within_bytes(cell, budget)
    return measured(chosen, progress) | {"quantize": bits}
