"""Uniform quantisation of each row, with the step and clipping that minimise its squared error."""

from typing import Any

import numpy as np

from vsa_bench.kernels.draws import word
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.threads import over_rows

f32 = np.float32


@inline
def _level(value: Any, gain: Any, middle: Any, half: Any) -> Any:
    """The nearest of ``2 * half`` levels, in steps. They straddle zero if ``middle`` is 0.5, or include it."""
    return min(max(np.floor(value * gain + (f32(0.5) - middle)), -half), half - f32(1)) + middle


@inline
def _refit(row: Any, step: Any, middle: Any, half: Any) -> Any:
    """The squared error at a step, and the step that best fits the levels it assigns."""
    gain, error, cross, power = f32(1) / step, f32(0), f32(0), f32(0)
    for i in range(len(row)):
        level = _level(row[i], gain, middle, half)
        error += (row[i] - level * step) * (row[i] - level * step)
        cross += level * row[i]
        power += level * level
    return error, cross / power if cross > 0 else step


@inline
def _best_grid(row: Any, smallest: Any, half: Any) -> Any:
    """The step and middle for a row whose largest magnitude is 1."""
    best = (f32(np.inf), f32(1), f32(0.5))
    for family in range(1 if half == 1 else 2):
        middle = f32(0) if family else f32(0.5)
        # Integer sums lie on a lattice, which one of the last two steps meets exactly if it fits.
        for candidate in range(18):
            step = f32(0.85**candidate) / (half - f32(0.5) - f32(0.5) * f32(family))
            if candidate >= 16:
                step = max(smallest * f32(candidate - 15), f32(1e-30))
            error = _refit(row, step, middle, half)[0]
            if error < best[0]:
                best = (error, step, middle)
    error, step, middle = best
    for _ in range(8 if error > 0 else 0):  # Lloyd's iteration, which never raises the error
        step = _refit(row, step, middle, half)[1]
    return step, middle


@kernel
def _quantize(rows: np.ndarray, bits: int, key: int, out: np.ndarray, grids: np.ndarray, start: int, stop: int) -> None:
    half, scaled = f32(2.0 ** (bits - 1)), np.empty(rows.shape[1], f32)
    for row in range(start, stop):
        source, target, coins = rows[row], out[row], word(word(key, 0), row)
        largest, smallest = f32(0), f32(np.inf)
        for value in source:
            largest = max(largest, abs(value))
            smallest = min(smallest, abs(value) if value != 0 else smallest)
        if largest == 0:
            target[:] = 0
            continue
        for i in range(len(source)):
            scaled[i] = source[i] / largest
        step, middle = _best_grid(scaled, smallest / largest, half)
        grids[row, 0], grids[row, 1] = step * largest, half - middle
        for i in range(len(source)):
            target[i] = _level(scaled[i], f32(1) / step, middle, half) * step * largest
            if source[i] == 0 and word(coins, i) & np.uint64(1):  # zero is a tie between two levels
                target[i] = -target[i]


def _with_grids(rows: np.ndarray, bits: int, key: int) -> tuple[np.ndarray, np.ndarray]:
    out, grids = np.empty_like(rows), np.zeros((len(rows), 2))
    over_rows(_quantize, len(rows), rows.size * 8.0, rows, bits, key, out, grids)
    return out, grids


def quantize(rows: np.ndarray, bits: int, key: int) -> np.ndarray:
    """float32 rows of shape (count, dim), each with at most ``2 ** bits`` evenly spaced values. ``key`` breaks ties.

    >>> quantize(np.array([[-3, -1, 2, 2]], np.float32), 1, 0).tolist()
    [[-2.0, -2.0, 2.0, 2.0]]
    """
    return _with_grids(rows, bits, key)[0]


def numbered(rows: np.ndarray, bits: int, key: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`quantize` as ``(numbers - zero) * step``, with the levels numbered from the lowest.

    Returns:
        ``numbers``, uint32 of shape (count, dim); ``zero`` and ``step``, of shape (count, 1).

    >>> [each.tolist() for each in numbered(np.array([[-3, -1, 2, 2]], np.float32), 1, 0)]
    [[[0, 0, 1, 1]], [[0.5]], [[4.0]]]
    """
    values, grids = _with_grids(rows, bits, key)
    step, zero = grids[:, :1], grids[:, 1:]
    numbers = np.rint(values / np.where(step > 0, step, 1) + zero)
    return np.clip(numbers, 0, 2**bits - 1).astype(np.uint32), zero, step
