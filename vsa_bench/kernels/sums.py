"""Sums of runs of rows. Run g is ``ends[g - 1]:ends[g]``, and rounding does not depend on the threads."""

from typing import Any

import numpy as np

from vsa_bench.kernels.bits import unpacked_row
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.threads import gather, in_pieces, ranges

_STRIPE = 256
_ROWS_IN_A_PIECE, _MOST_PIECES = 128, 32


@kernel
def _weighted(
    rows: np.ndarray, weights: np.ndarray, ends: np.ndarray, out: np.ndarray, carry: np.ndarray, start: int, stop: int
) -> None:
    """Add rows ``start:stop``. ``carry`` takes the sum of an unfinished run from one call to the next."""
    dim = out.shape[1]
    signs, total, begin = np.empty(dim + 64, np.int8), np.empty(dim, weights.dtype), 0
    for group in range(len(ends)):
        if ends[group] > start or start == 0:
            for i in range(dim):
                total[i] = 0
            for i in range(dim if begin < start else 0):
                total[i] = carry[i]
            for row in range(max(begin, start), min(ends[group], stop)):
                source, weight = unpacked_row(rows, row, signs, dim), weights[row]
                for i in range(dim):
                    total[i] += weight * source[i]
            if ends[group] > stop:
                for i in range(dim):
                    carry[i] = total[i]
                return
            for i in range(dim):
                out[group, i] = total[i]
        begin = ends[group]


def weighted(rows: np.ndarray, weights: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    """Set ``out[g]`` to the weighted sum of run g, added in the weights' type."""
    count, dim = len(rows), out.shape[1]
    in_pieces(_weighted, count, count * dim * 0.3, rows, weights, ends, out, np.empty(dim, weights.dtype))


@inline
def _four(rows: Any, row: Any, apart: Any, at: Any) -> Any:
    return (rows[row, at] + rows[row + apart, at]) + (rows[row + 2 * apart, at] + rows[row + 3 * apart, at])


@kernel
def _plain(rows: np.ndarray, begin: int, ends: np.ndarray, out: np.ndarray, first: int, last: int) -> None:
    total = np.empty(last - first, np.float64)
    for group in range(len(ends)):
        total[:] = 0
        # Eight rows for each pass over the total, far apart so that each is a stream for the prefetcher.
        apart = (ends[group] - begin) // 8
        for row in range(begin, begin + apart):
            for i in range(len(total)):
                at = np.uint64(first + i)  # unsigned, so that no test for a negative index stops vectorisation
                total[i] += _four(rows, row, apart, at) + _four(rows, row + 4 * apart, apart, at)
        for row in range(begin + 8 * apart, ends[group]):
            for i in range(len(total)):
                total[i] += rows[row, np.uint64(first + i)]
        target, begin = out[group, first:], ends[group]
        for i in range(len(total)):
            target[i] = total[i]


def plain(rows: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    """`weighted` for float32 rows without weights, added in float64."""
    dim, nanoseconds = rows.shape[1], rows.size * 0.06
    if len(ends) == 1 and len(rows) >= 2 * _ROWS_IN_A_PIECE and rows.size >= 1 << 21:
        pieces = min(_MOST_PIECES, 1 << (len(rows) // _ROWS_IN_A_PIECE).bit_length() - 1)
        plain(rows, len(rows) * np.arange(1, pieces + 1) // pieces, parts := np.empty((pieces, dim), np.float32))
        rows, ends, nanoseconds = parts, np.array([pieces]), 0
    if len(by_run := ranges(len(ends), nanoseconds)) > 1:
        gather(lambda s: _plain(rows, ends[s[0] - 1] if s[0] else 0, ends[slice(*s)], out[s[0] :], 0, dim), by_run)
    else:
        stripes = ranges(-(-dim // _STRIPE), nanoseconds)
        gather(lambda s: _plain(rows, 0, ends, out, s[0] * _STRIPE, min(s[1] * _STRIPE, dim)), stripes)
