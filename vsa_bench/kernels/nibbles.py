"""The nearest packed row to small integers, by tables, on processors that have no dot product of bytes.

A query's dot product with a row is the sum of its magnitudes, less twice its *distance*: the sum of those whose sign
differs from the row's. Four components of a row, a *nibble*, have 16 values, so their share of the distance is an entry
in a table of 16 bytes, which one instruction reads for 32 rows. Nothing is rounded.
"""

from typing import Any

import numpy as np

from vsa_bench.kernels import screen
from vsa_bench.kernels.dense import inverse_length
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import (
    HAS_AVX2,
    HAS_DOT4,
    aligned,
    load,
    look_up,
    maximum,
    reinterpret,
    splat,
    store,
)

f32, i8, u8, u16, u32, u64 = np.float32, np.int8, np.uint8, np.uint16, np.uint32, np.uint64

NANOSECONDS_PER_WORD = 0.2
_MOST_QUERIES = 512
_SPAN = 1024  # rows of the codebook, whose nibbles for one stretch stay in the second-level cache
_STRETCH = 256  # nibbles, whose shares cannot pass 16 bits
_LARGEST = 127
_FEWEST_ROWS = 32


def _pickers() -> np.ndarray:
    """``[bit, j]`` picks, for each entry of four tables, component j if the row has that bit there, or else nothing."""
    table, value = np.divmod(np.arange(64), 16)
    return np.array([[np.where(value >> j & 1 == bit, 4 * table + j, 128) for j in range(4)] for bit in (0, 1)], u8)


_PICKERS = _pickers()


@inline
def _across_lanes(halves: Any, first: Any, nibbles: Any, words: Any, codes: Any) -> None:
    """Set ``codes[n]`` to nibble ``first + n`` of 64 rows: the first 32 in the even lanes, and the rest in the odd."""
    for row in range(64):
        source, lane = halves[min(row, len(halves) - 1), first // 8 :], row % 32 * 2 + row // 32
        place = u64(lane % 4 * 16 + lane // 4)
        for i in range(nibbles // 8):
            words[i, place] = source[i]
    byte, low = splat(u32(255)), splat(u32(0x0F0F0F0F))
    for i in range(nibbles // 2):
        at, shift = i // 4 * 64, splat(u32(i % 4 * 8))
        pairs = load(words, at) >> shift & byte | (load(words, at + 16) >> shift & byte) << splat(u32(8))
        pairs = pairs | (load(words, at + 32) >> shift & byte) << splat(u32(16))
        pairs = pairs | load(words, at + 48) >> shift << splat(u32(24))
        store(codes, 128 * i, reinterpret(pairs & low, u8))
        store(codes, 128 * i + 64, reinterpret(pairs >> splat(u32(4)) & low, u8))


@inline
def _fill_tables(queries: Any, at: Any, nibbles: Any, pickers: Any, parts: Any, tables: Any, heaviest: Any) -> None:
    """The tables of the components from offset ``at``. ``heaviest`` rises to the largest entry of each."""
    zero, pairs = splat(i8(0)), splat(u32(0x00FF00FF))
    for i in range(nibbles // 16):
        values = load(queries, at + 64 * i)
        below, above = reinterpret(maximum(zero - values, zero), u8), reinterpret(maximum(values, zero), u8)
        store(parts, 128 * i, below)
        store(parts, 128 * i + 64, above)
        sizes = reinterpret(below | above, u32)
        sums = (sizes & pairs) + (sizes >> splat(u32(8)) & pairs)
        store(heaviest, 16 * i, maximum(load(heaviest, 16 * i), sums + (sums >> splat(u32(16))) & splat(u32(0xFFFF))))
    for i in range(nibbles // 4):
        entries, source = splat(u8(0)), i // 4 * 128 + i % 4 * 16
        for j in range(8):
            entries = entries + look_up(parts, source + j // 4 * 64, load(pickers, 64 * j))
        store(tables, 64 * i, entries)


@inline
def _group(heaviest: Any, nibbles: Any, ends: Any) -> Any:
    """Cut the nibbles into runs whose shares add up within a byte. Return how many, or 0 if one alone may not."""
    groups, held, worst = u64(0), np.int64(0), np.int64(0)
    for i in range(nibbles):
        weight = np.int64(heaviest[i])
        ends[groups], full = i, held + weight > 255
        groups, held, worst = groups + u64(full), weight if full else held + weight, max(worst, weight)
        heaviest[i] = 0
    ends[groups] = nibbles
    return np.int64(groups) + 1 if worst <= 255 else 0


@inline
def _widen(shares: Any, totals: Any, at: Any) -> None:
    pairs = reinterpret(shares, u16)
    store(totals, at, load(totals, at) + (pairs & splat(u16(255))))
    store(totals, at + 32, load(totals, at + 32) + (pairs >> splat(u16(8))))


@inline
def _add_shares(tables: Any, codes: Any, ends: Any, totals: Any) -> None:
    """Add to ``totals[query, row]``, for four queries and 64 rows."""
    begin = 0
    for end in ends:
        a = b = c = d = splat(u8(0))
        for i in range(begin, end):
            lanes = load(codes, 64 * i)
            a, b = a + look_up(tables, 16 * i, lanes), b + look_up(tables, 16 * (i + _STRETCH), lanes)
            c = c + look_up(tables, 16 * (i + 2 * _STRETCH), lanes)
            d = d + look_up(tables, 16 * (i + 3 * _STRETCH), lanes)
        _widen(a, totals, 0)
        _widen(b, totals, 64)
        _widen(c, totals, 128)
        _widen(d, totals, 192)
        begin = end


@kernel
def _add_distances(queries: np.ndarray, halves: np.ndarray, pickers: np.ndarray, distances: np.ndarray) -> bool:
    """``distances[query // 4, row // 64]`` holds 4 by 64. False if the magnitudes of some nibble pass a byte."""
    blocks, width = distances.shape[1], queries.shape[1]
    codes, words = aligned(blocks * _STRETCH * 64, u8), np.empty((_STRETCH // 8, 64), u32)
    tables, parts, totals = aligned(64 * _STRETCH, u8), aligned(8 * _STRETCH, u8), np.zeros(256, u16)
    heaviest, ends = np.zeros(_STRETCH, u32), np.empty(_STRETCH + 1, np.int64)
    for first in range(0, width // 4, _STRETCH):
        nibbles = min(_STRETCH, width // 4 - first)
        for block in range(blocks):
            _across_lanes(halves[64 * block :], first, nibbles, words, codes[64 * _STRETCH * block :])
        for four in range(len(distances)):
            for i in range(4):
                at = min(4 * four + i, len(queries) - 1) * width + 4 * first
                _fill_tables(queries, at, nibbles, pickers, parts, tables[16 * _STRETCH * i :], heaviest)
            groups = _group(heaviest, nibbles, ends)
            if not groups:
                return False
            for block in range(blocks):
                _add_shares(tables, codes[64 * _STRETCH * block :], ends[:groups], totals)
                target = distances[four, block]
                for i in range(256):
                    target[i], totals[i] = target[i] + totals[i], 0
    return True


@kernel
def _keep_least(distances: np.ndarray, first: int, best: np.ndarray) -> None:
    """``best`` has a distance in its high half and a row in its low half, so that one minimum finds both."""
    for query in range(len(best)):
        least, at = best[query], query % 4 * 64
        for block in range(distances.shape[1]):
            for i in range(64):
                least = min(least, np.int64(distances[query // 4, block, u64(at + i)]) << 32 | first + 64 * block + i)
        best[query] = least


@kernel
def _score(queries: np.ndarray, dim: int, best: np.ndarray, score: np.ndarray) -> None:
    """Turn ``best`` into rows, and give their cosines."""
    for query in range(len(best)):
        values, size = queries[query], np.int32(0)
        for i in range(len(values)):
            size = np.int32(size + abs(values[i]))
        score[query] = f32(size - 2 * (best[query] >> 32)) * inverse_length(values) * f32(1 / np.sqrt(dim))
        best[query] = best[query] & 0xFFFFFFFF if size else -1


def _as_bytes(queries: np.ndarray, dim: int) -> np.ndarray | None:
    """int8 rows, padded with zeros to whole words; None if they do not fit."""
    if queries.min() < -_LARGEST or queries.max() > _LARGEST:
        return None
    padded = np.empty((len(queries), (dim + 63) // 64 * 64), i8)
    padded[:, :dim], padded[:, dim:] = queries, 0
    return padded


def _least_distances(queries: np.ndarray, codebook: np.ndarray) -> np.ndarray | None:
    best = np.full(len(queries), (1 << 63) - 1)
    for first in range(0, len(codebook), _SPAN):
        rows = codebook[first : first + _SPAN]
        distances = np.zeros(((len(queries) + 3) // 4, (len(rows) + 63) // 64, 256), np.int32)
        if not _add_distances(queries, rows.view(u32), _PICKERS, distances):
            return None
        _keep_least(distances, first, best)
    return best


def suits(queries: np.ndarray, codebook: np.ndarray) -> bool:
    """Whether `nearest` takes these queries, and is the fastest way to search this packed codebook."""
    fits = queries.dtype.kind == "i" and len(codebook) > _FEWEST_ROWS and queries.shape[1] <= screen.LARGEST_DIM
    return fits and HAS_AVX2 and not HAS_DOT4


def nearest(queries: np.ndarray, codebook: np.ndarray, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """The first nearest row for each query of integers, and its cosine. A zero query gets the index -1."""
    if len(queries) > _MOST_QUERIES:
        parts = (nearest(half, codebook, dim) for half in np.array_split(queries, 2))
        index, score = map(np.concatenate, zip(*parts, strict=True))
        return index, score
    if (padded := _as_bytes(queries, dim)) is None or (best := _least_distances(padded, codebook)) is None:
        return screen.nearest(queries.astype(f32), codebook, dim)  # too rare to compile for each type
    _score(padded, dim, best, score := np.empty(len(best), f32))
    return best, score
