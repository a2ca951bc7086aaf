"""Similarity between packed signs, by popcounts.

Eight rows of one side lie across the lanes of a vector (a panel) and meet eight rows of the other, so a
word is loaded once for eight comparisons and no sum runs across lanes.
"""

from typing import Any

import numpy as np

from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import HAS_POPCOUNT, aligned, broadcast, load, minimum, popcount, splat, store
from vsa_bench.kernels.threads import over_rows

u64 = np.uint64
NANOSECONDS_PER_WORD = 0.03 if HAS_POPCOUNT else 0.15
_BLOCK_WORDS = 1 << 15  # this much of the codebook stays in the second-level cache
_TALLEST_WORDS = 1 << 18
_WORTH_ADDERS = 16  # words in a row, where a popcount takes several instructions


@inline
def _distance(left: Any, right: Any) -> Any:
    total = u64(0)
    for i in range(len(left)):
        total += popcount(left[i] ^ right[i])
    return total


@inline
def _fill_panel(rows: Any, first: Any, panel: Any) -> None:
    for lane in range(8):
        source = rows[min(first + lane, len(rows) - 1)]
        for i in range(len(source)):
            panel[i, lane] = source[i]


@inline
def _tile(panel: Any, rows: Any, first: Any) -> Any:
    """The distances from a panel to rows ``first:first + 8``, a vector for each row."""
    width = rows.shape[1]
    a = b = c = d = e = f = g = h = splat(u64(0))
    for i in range(width):
        lanes, at = load(panel, 8 * i), first * width + i
        a = a + popcount(lanes ^ broadcast(rows, at))
        b = b + popcount(lanes ^ broadcast(rows, at + width))
        c = c + popcount(lanes ^ broadcast(rows, at + 2 * width))
        d = d + popcount(lanes ^ broadcast(rows, at + 3 * width))
        e = e + popcount(lanes ^ broadcast(rows, at + 4 * width))
        f = f + popcount(lanes ^ broadcast(rows, at + 5 * width))
        g = g + popcount(lanes ^ broadcast(rows, at + 6 * width))
        h = h + popcount(lanes ^ broadcast(rows, at + 7 * width))
    return a, b, c, d, e, f, g, h


@inline
def _full_add(held: Any, first: Any, second: Any) -> Any:
    """The low bit and the carry of three bits, in every place."""
    either = first ^ second
    return held ^ either, first & second | held & either


@inline
def _add_four_words(ones: Any, twos: Any, panel: Any, i: Any, row: Any) -> Any:
    ones, low = _full_add(ones, _unlike(panel, i, row), _unlike(panel, i + 1, row))
    ones, high = _full_add(ones, _unlike(panel, i + 2, row), _unlike(panel, i + 3, row))
    twos, carry = _full_add(twos, low, high)
    return ones, twos, carry


@inline
def _unlike(panel: Any, i: Any, row: Any) -> Any:
    return load(panel, 8 * i) ^ broadcast(row, i)


@inline
def _by_adders(panel: Any, row: Any) -> Any:
    """The distances from a panel to one row, with one popcount for eight words (Harley and Seal)."""
    ones = twos = fours = total = splat(u64(0))
    whole = len(row) // 8 * 8
    for i in range(0, whole, 8):
        ones, twos, low = _add_four_words(ones, twos, panel, i, row)
        ones, twos, high = _add_four_words(ones, twos, panel, i + 4, row)
        fours, eights = _full_add(fours, low, high)
        total = total + popcount(eights)
    for held in (fours, twos, ones):
        total = total + total + popcount(held)
    for i in range(whole, len(row)):
        total = total + popcount(_unlike(panel, i, row))
    return total


@inline
def _lead(leader: Any, panel: Any, codebook: Any, start: Any, stop: Any) -> Any:
    """The least of ``leader`` and, for rows ``start:stop``, each one's distance with its index."""
    high = splat(u64(32))
    if not HAS_POPCOUNT and codebook.shape[1] >= _WORTH_ADDERS:
        for row in range(start, stop):
            leader = minimum(leader, _by_adders(panel, codebook[row]) << high | splat(u64(row)))
        return leader
    for row in range(start, stop, 8):
        first = min(row, len(codebook) - 8)
        distances = _tile(panel, codebook, first)
        for i in range(8):
            leader = minimum(leader, distances[i] << high | splat(u64(first + i)))
    return leader


@inline
def _similarity(distance: Any, dim: Any) -> Any:
    return np.float32(dim - 2 * np.int64(distance)) / np.float32(dim)


@kernel
def _nearest(queries: np.ndarray, codebook: np.ndarray, dim: int, index: np.ndarray, score: np.ndarray) -> None:
    count, (size, width) = len(queries), codebook.shape
    # A distance in the high half and an index in the low half: one minimum finds both.
    best = np.empty(count + 8, u64)
    best[:] = ~u64(0)
    if count < 3 or size < 8:
        for row in range(size):
            for query in range(count):
                best[query] = min(best[query], _distance(queries[query], codebook[row]) << u64(32) | u64(row))
    else:
        panel = aligned(8 * width, u64).reshape(width, 8)
        block = 8 * max(32, _BLOCK_WORDS // (8 * width))
        for block_start in range(0, size, block):
            for query in range(0, count, 8):
                _fill_panel(queries, query, panel)
                stop = min(block_start + block, size)
                store(best, query, _lead(load(best, query), panel, codebook, block_start, stop))
    for query in range(count):
        index[query] = best[query] & u64(0xFFFFFFFF)
        score[query] = _similarity(best[query] >> u64(32), dim)


def nearest(queries: np.ndarray, codebook: np.ndarray, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """The first nearest row of the codebook for each query, and its similarity."""
    index, score = np.empty(len(queries), np.int64), np.empty(len(queries), np.float32)
    _nearest(queries, codebook, dim, index, score)
    return index, score


@kernel
def _matrix(left: np.ndarray, right: np.ndarray, dim: int, out: np.ndarray, start: int, stop: int) -> None:
    if len(left) < 8:
        for column in range(start, stop):
            for row in range(len(left)):
                out[row, column] = _similarity(_distance(left[row], right[column]), dim)
        return
    width = left.shape[1]
    panels, distances = np.empty((8, width, 8), u64), np.empty((8, 64), u64)
    for column in range(start, stop, 64):
        columns = min(64, stop - column)
        for lane in range(0, columns, 8):
            _fill_panel(right, column + lane, panels[lane // 8])
        for row in range(0, len(left), 8):
            first = min(row, len(left) - 8)
            for lane in range(0, columns, 8):
                tile = _tile(panels[lane // 8], left, first)
                for i in range(8):
                    store(distances, 64 * i + lane, tile[i])
            for i in range(8):
                target = out[first + i, column:]
                for j in range(columns):
                    target[j] = _similarity(distances[i, j], dim)


def matrix(left: np.ndarray, right: np.ndarray, dim: int, out: np.ndarray | None = None) -> np.ndarray:
    """The similarity of every row of ``left`` to every row of ``right``."""
    out = np.empty((len(left), len(right)), np.float32) if out is None else out
    if left.size > _TALLEST_WORDS and len(left) > 64:  # each piece of the columns passes over all of this side
        matrix(left[: len(left) // 2], right, dim, out[: len(left) // 2])
        matrix(left[len(left) // 2 :], right, dim, out[len(left) // 2 :])
    else:
        over_rows(_matrix, len(right), (len(left) + 4) * right.size * NANOSECONDS_PER_WORD, left, right, dim, out)
    return out
