"""The nearest row by cosine: screen in bytes, then score the leaders in float32.

Components are rounded to bytes with a random dither, so the errors in a dot product are independent and
bounded whatever the data. By Hoeffding's inequality their sum passes the margin used here with probability
below 1e-12. Every row within that margin of the best is scored again, so the answer is the float32 answer.
Packed signs and small integers are not rounded at all.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from vsa_bench.kernels.bits import spread, unpacked_row
from vsa_bench.kernels.dense import inverse_length, scaled_dot
from vsa_bench.kernels.draws import word
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import (
    HAS_DOT4,
    aligned,
    at_least,
    broadcast,
    dot2,
    dot4,
    load,
    maximum,
    pair_sums,
    reinterpret,
    splat,
    store,
    to_float,
)

f32, u64 = np.float32, np.uint64

LARGEST_DIM = 1 << 17  # beyond it a sum of byte products could pass int32
MOST_QUERIES = 1024
NANOSECONDS_PER_COMPONENT = 0.0025 if HAS_DOT4 else 0.008
_MARGIN = 3.8  # in rounding steps, for each unit of the other vector's length
_ROW_ZERO = 128 if HAS_DOT4 else 64  # the byte that stands for 0 in the codebook
_SPAN = 1024  # codebook rows screened before their leaders are scored
_BLOCK_BYTES = 1 << 18
_STRETCH = 256 if HAS_DOT4 else 128  # quads of bytes
_HEAVIEST = 250  # for `_heaviest`: with 8 roundings up, and rows of up to 127, a sum still fits int16


class _Queries(NamedTuple):
    """Queries as signed bytes, 32 to a panel. The other arrays have one entry a query."""

    panels: np.ndarray
    offset: np.ndarray
    """What `_ROW_ZERO` adds to each of its dot products."""
    step: np.ndarray
    """One over the length of its bytes."""
    scale: np.ndarray
    """One over its own length."""
    slack: np.ndarray
    """How far its rounding can move a cosine."""


class _Block(NamedTuple):
    """Some rows of the codebook as unsigned bytes, and their dot products with each panel."""

    rows: np.ndarray
    dots: np.ndarray
    step: np.ndarray
    slack: np.ndarray


@inline
def _heaviest(row: Any, gain: Any) -> Any:
    """The most that the components of one sign add up to, among any that share an int16 in `_add_four_quads`."""
    whole, pattern = len(row) // 16, np.int32(0)
    for window in range(whole):
        for half in range(2):
            size = total = f32(0)
            for i in range(8):
                value = f32(row[u64(16 * window + 2 * half + i // 2 * 4 + i % 2)]) * gain
                size, total = size + abs(value), total + value
            pattern = max(pattern, reinterpret(size + abs(total), np.int32))
    size = total = f32(0)
    for value in row[16 * whole :]:
        size, total = size + abs(f32(value) * gain), total + f32(value) * gain
    return max(reinterpret(pattern, f32), size + abs(total)) / f32(2)


@inline
def _round_to_bytes(row: Any, zero: Any, dither: Any, out: Any, is_integer: Any) -> Any:
    """Write ``zero + row * gain``, dithered. Return the gain and whether anything was rounded."""
    pattern = np.int32(0)
    for i in range(len(row)):
        pattern = max(pattern, reinterpret(abs(f32(row[i])), np.int32))
    largest = reinterpret(pattern, f32)
    exact = (is_integer and largest < zero) or not 1e-35 < largest < np.inf
    gain = f32(1) if exact else f32(zero - 1.1) / largest
    heaviest = _heaviest(row, gain) if zero != _ROW_ZERO else f32(0)  # only queries, and only without `dot4`
    if heaviest > _HEAVIEST:
        gain, exact = gain * f32(_HEAVIEST) / heaviest, False
    for i in range(len(row)):
        out[i] = np.int32(f32(row[i]) * gain + dither[i])
    return gain, not exact


def _encode(rows: Any, index: Any, dim: Any, zero: Any, dither: Any, out: Any) -> Any:
    """Write a row as bytes. Return one over their length, the row's, and whether they were rounded."""
    raise NotImplementedError("only kernels call this")


@overload(_encode, strict=False, jit_options={"fastmath": {"contract"}, "error_model": "numpy"})
def _(rows: Any, index: Any, dim: Any, zero: Any, dither: Any, out: Any) -> Callable[..., Any]:
    is_integer = isinstance(rows.dtype, types.Integer)

    def from_bits(rows: Any, index: Any, dim: Any, zero: Any, dither: Any, out: Any) -> Any:
        spread(rows[index], out, 0, np.uint8(zero - 1), np.uint8(zero + 1))
        return f32(1 / np.sqrt(dim)), f32(1 / np.sqrt(dim)), False

    def from_numbers(rows: Any, index: Any, dim: Any, zero: Any, dither: Any, out: Any) -> Any:
        scale = inverse_length(rows[index])
        gain, rounded = _round_to_bytes(rows[index], zero, dither, out, is_integer)
        return scale / gain, scale, rounded

    return from_bits if rows.dtype == types.uint64 else from_numbers


@inline
def _add_four_rows(totals: Any, lanes: Any, rows: Any, at: Any, stride: Any) -> Any:
    return (
        dot4(totals[0], broadcast(rows, at), lanes),
        dot4(totals[1], broadcast(rows, at + stride), lanes),
        dot4(totals[2], broadcast(rows, at + 2 * stride), lanes),
        dot4(totals[3], broadcast(rows, at + 3 * stride), lanes),
    )


@inline
def _four_totals(dots: Any, at: Any, fresh: Any) -> Any:
    zero = splat(np.int32(0))
    if fresh:
        return zero, zero, zero, zero
    return load(dots, at), load(dots, at + 32), load(dots, at + 64), load(dots, at + 96)


@inline
def _tile(panel: Any, rows: Any, first: Any, begin: Any, end: Any, dots: Any) -> None:
    """Add up the byte dot products of 32 queries with rows ``first:first + 8``, over quads ``begin:end``."""
    stride, fresh = rows.shape[1], begin == 0
    a, b = _four_totals(dots, 0, fresh), _four_totals(dots, 16, fresh)
    c, d = _four_totals(dots, 128, fresh), _four_totals(dots, 144, fresh)
    for i in range(begin, end):
        low, high, at = load(panel, 32 * i), load(panel, 32 * i + 16), first * stride + i
        a = _add_four_rows(a, low, rows, at, stride)
        b = _add_four_rows(b, high, rows, at, stride)
        c = _add_four_rows(c, low, rows, at + 4 * stride, stride)
        d = _add_four_rows(d, high, rows, at + 4 * stride, stride)
    for i in range(4):
        store(dots, 32 * i, a[i])
        store(dots, 32 * i + 16, b[i])
        store(dots, 32 * i + 128, c[i])
        store(dots, 32 * i + 144, d[i])


@inline
def _add_four_quads(total: Any, panel: Any, lane: Any, rows: Any, at: Any) -> Any:
    """Without `dot4`, widening costs as much as multiplying, so four quads are added in int16 first."""
    shorts = dot2(broadcast(rows, at), load(panel, lane))
    for i in range(1, 4):
        shorts = shorts + dot2(broadcast(rows, at + i), load(panel, lane + 32 * i))
    return total + pair_sums(shorts)


@inline
def _narrow_tile(panel: Any, rows: Any, first: Any, begin: Any, end: Any, dots: Any) -> None:
    """`_tile` for AVX2, which has registers for one row at a time."""
    for row in range(8):
        low = high = splat(np.int32(0))
        if begin:
            low, high = load(dots, 32 * row), load(dots, 32 * row + 16)
        for i in range(begin, end, 4):
            at = (first + row) * rows.shape[1] + i
            low = _add_four_quads(low, panel, 32 * i, rows, at)
            high = _add_four_quads(high, panel, 32 * i + 16, rows, at)
        store(dots, 32 * row, low)
        store(dots, 32 * row + 16, high)


_best_tile = _tile if HAS_DOT4 else _narrow_tile


@inline
def _multiply(panels: Any, rows: Any, filled: Any, dots: Any) -> None:
    """Every tile, a stretch of components at a time, so that a panel's stretch serves all rows from the cache."""
    quads = panels.shape[1]
    for begin in range(0, quads, _STRETCH):
        for panel in range(len(panels)):
            for row in range(0, filled, 8):
                _best_tile(panels[panel], rows, row, begin, min(begin + _STRETCH, quads), dots[panel, row:])


@inline
def _dithers(dim: Any) -> Any:
    """For the queries and for the codebook: the byte that stands for 0, and a random fraction."""
    for_queries, for_rows = np.empty(dim, f32), np.empty(dim, f32)
    for i in range(dim):
        bits = word(0x5CBEE9, i)
        for_queries[i] = f32(128) + f32(np.int32(bits >> u64(52))) / f32(4096)
        for_rows[i] = f32(_ROW_ZERO) + f32(np.int32(bits & u64(4095))) / f32(4096)
    return for_queries, for_rows


@inline
def _encode_queries(queries: Any, dim: Any, dither: Any) -> _Queries:
    padded, quads = (len(queries) + 31) // 32 * 32, (dim + 3) // 4 if HAS_DOT4 else (dim + 15) // 16 * 4
    panels, offset = aligned(padded * quads, np.int32).reshape(padded // 32, quads, 32), np.zeros(padded, np.int32)
    step, scale, slack = np.zeros(padded, f32), np.zeros(padded, f32), np.zeros(padded, f32)
    line = np.empty(4 * quads, np.uint8)
    line[:] = 128
    line_quads = line.view(np.int32)
    for query in range(len(queries)):
        step[query], scale[query], rounded = _encode(queries, query, dim, 128, dither, line)
        slack[query] = f32(_MARGIN) * step[query] * rounded + f32(1e-6)
        total = np.int32(0)
        for i in range(len(line)):
            total = np.int32(total + line[i])
        offset[query] = _ROW_ZERO * (total - 128 * len(line))
        panel = panels[query // 32]
        for i in range(quads):
            panel[i, query % 32] = line_quads[i] ^ np.int32(-0x7F7F7F80)  # to signed bytes
    return _Queries(panels, offset, step, scale, slack)


@inline
def _blank_block(panels: Any, size: Any, dim: Any) -> _Block:
    stride = (dim + 63) // 64 * 16 | 16  # an odd number of cache lines, so rows do not evict each other
    # Each block of rows reads all the panels, so blocks are larger where those do not stay in the cache.
    height = 64 if 4 * panels.size > 2 * _BLOCK_BYTES else min(max(8, _BLOCK_BYTES // (32 * stride) * 8), 64)
    height = min(height if panels.shape[1] > _STRETCH else 8, (size + 7) // 8 * 8)
    rows = aligned(height * stride, np.int32).reshape(height, stride)
    dots = aligned(len(panels) * height * 32, np.int32).reshape(len(panels), height, 32)
    return _Block(rows, dots, np.empty(height, f32), np.empty(height, f32))


@inline
def _bound(queries: Any, block: Any, first: Any, filled: Any, upper: Any, lower: Any) -> None:
    """Write the most that each cosine can be to ``upper[first:]``; ``lower`` is the least that each best can be."""
    for at in range(0, len(lower), 16):
        floor, panel_dots = load(lower, at), block.dots[at // 32]
        for row in range(filled):
            dot = to_float(load(panel_dots, 32 * row + at % 32) - load(queries.offset, at))
            cosine = dot * load(queries.step, at) * broadcast(block.step, row)
            margin = load(queries.slack, at) + broadcast(block.slack, row)
            store(upper, (first + row) * len(lower) + at, cosine + margin)
            floor = maximum(floor, cosine - margin)
        store(lower, at, floor)


@inline
def _screen(queries: Any, rows: Any, dim: Any, dither: Any, block: Any, scales: Any, upper: Any, lower: Any) -> bool:
    """`_bound` for a span of rows, and one over their lengths in ``scales``. False if one is not finite."""
    row_bytes = block.rows.view(np.uint8)
    for first in range(0, len(rows), len(row_bytes)):
        filled = (min(len(row_bytes), len(rows) - first) + 7) // 8 * 8
        for row in range(filled):
            source = min(first + row, len(rows) - 1)
            block.step[row], scales[source], rounded = _encode(rows, source, dim, _ROW_ZERO, dither, row_bytes[row])
            block.slack[row] = f32(_MARGIN) * block.step[row] * rounded
            if np.isnan(block.step[row]):
                return False
        _multiply(queries.panels, block.rows, filled, block.dots)
        _bound(queries, block, first, filled, upper, lower)
    return True


@kernel
def nearest(queries: np.ndarray, codebook: np.ndarray, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """The first nearest row for each unpacked query, and its cosine; NaN if an input is not finite."""
    index, score = np.zeros(len(queries), np.int64), np.empty(len(queries), f32)
    score[:] = -np.inf
    query_dither, row_dither = _dithers(dim)
    coded = _encode_queries(queries, dim, query_dither)
    block, padded = _blank_block(coded.panels, len(codebook), dim), len(coded.scale)
    signs, scales = np.empty(dim + 64, np.int8), np.empty(_SPAN, f32)
    upper, lower = np.empty((min(len(codebook), _SPAN) + 8, padded), f32), np.empty(padded, f32)
    for query in range(padded):  # a zero query matches nothing, so it has no leaders
        lower[query] = -np.inf if coded.scale[query] > 0 else np.inf
    for span in range(0, len(codebook), _SPAN):
        rows = codebook[span : span + _SPAN]
        if not _screen(coded, rows, dim, row_dither, block, scales, upper, lower):
            score[:] = np.nan
            return index, score
        for row in range(len(rows)):
            for at in range(0, padded, 16):
                leaders = at_least(load(upper, row * padded + at), load(lower, at))
                for lane in range(16 if leaders else 0):
                    if leaders >> u64(lane) & u64(1):
                        query, values = at + lane, unpacked_row(rows, row, signs, dim)
                        exact = scaled_dot(queries[query], coded.scale[query], values) * scales[row]
                        if exact > score[query]:
                            index[query], score[query] = span + row, exact
                            lower[query] = max(lower[query], exact)
    for query in range(len(queries)):
        if not coded.scale[query] > 0:
            index[query], score[query] = -1, coded.scale[query]
    return index, score
