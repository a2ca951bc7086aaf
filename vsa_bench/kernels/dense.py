"""Loops over unpacked rows."""

from typing import Any

import numpy as np

from vsa_bench.kernels.batches import paired_result, paired_row
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.threads import over_rows

f32 = np.float32


@inline
def inverse_length(row: Any) -> Any:
    """One over the length of a row: 0 for a row of zeros, NaN for one that is not finite."""
    quick = f32(0)
    for i in range(len(row)):
        quick += f32(row[i]) * f32(row[i])
    total = np.float64(quick)
    if not 1e-25 < total < 1e35:  # the squares left the range of float32
        total = np.float64(0)
        for i in range(len(row)):
            total += np.float64(row[i]) * np.float64(row[i])
    if total < 1e-70:
        return f32(0)
    return f32(1 / np.sqrt(total)) if total < 1e76 else f32(np.nan)


@inline
def scaled_dot(left: Any, scale: Any, right: Any) -> Any:
    """``scale * left . right``, where ``scale`` is `inverse_length` of ``left``. Sums of integers are exact."""
    if not 1e-6 < scale < 1e6:  # the products could leave the range of float32
        wide = np.float64(0)
        for i in range(len(left)):
            wide += np.float64(left[i]) * np.float64(right[i])
        return f32(wide * scale)
    total = f32(0)
    for i in range(len(left)):
        total += f32(left[i]) * f32(right[i])
    return total * scale


@kernel
def _normalize(rows: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    for row in range(start, stop):
        source, target = rows[row], out[row]
        scale = inverse_length(source)
        for i in range(len(source)):
            target[i] = f32(source[i]) * scale


def normalize(rows: np.ndarray) -> np.ndarray:
    """Rows of length 1 in float32; a row of zeros stays so."""
    out = np.empty(rows.shape, f32)
    over_rows(_normalize, len(out), out.size * 0.2, rows, out)
    return out


@kernel
def _rotate(rows: np.ndarray, places: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    dim = rows.shape[1]
    for row in range(start, stop):
        source, target = paired_row(rows, row), out[row]
        up = paired_row(places, row) % dim
        moved, wrapped = target[up:], source[dim - up :]
        for i in range(len(moved)):
            moved[i] = source[i]
        for i in range(len(wrapped)):
            target[i] = wrapped[i]


def rotate(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """``np.roll`` of each row by its own number of places."""
    out = paired_result(places, rows, rows.shape[1], rows.dtype)
    over_rows(_rotate, len(out), out.nbytes * 0.05, rows, places, out)
    return out


@kernel
def _outer(left: np.ndarray, right: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    for row in range(start, stop):
        a, b = paired_row(left, row), paired_row(right, row)
        for i in range(len(a)):
            factor = a[i]
            for j in range(len(b)):
                out[row, i, j] = factor * b[j]


def outer(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The outer product of each pair of rows, flattened."""
    out = paired_result(left, right, left.shape[1] * right.shape[1], f32)
    over_rows(_outer, len(out), out.size * 0.2, left, right, out.reshape(len(out), left.shape[1], right.shape[1]))
    return out
