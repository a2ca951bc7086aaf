"""The nearest of a few rows, as in classifying: rounding each query to bytes would cost more than it saves.

Sixteen rows of the codebook lie across the lanes of a vector and meet eight queries at a time, in float32.
"""

from typing import Any

import numpy as np

from vsa_bench.kernels.bits import unpacked_row
from vsa_bench.kernels.dense import inverse_length
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import HAS_AVX512, aligned, broadcast, load, reinterpret, splat, store

f32 = np.float32

MOST_ROWS = 32
NANOSECONDS_PER_COMPONENT = 0.3
_STRETCH = 128  # components summed before they join the total, which keeps rounding small


@inline
def _add_four(totals: Any, lanes: Any, queries: Any, at: Any, stride: Any) -> Any:
    return (
        totals[0] + lanes * broadcast(queries, at),
        totals[1] + lanes * broadcast(queries, at + stride),
        totals[2] + lanes * broadcast(queries, at + 2 * stride),
        totals[3] + lanes * broadcast(queries, at + 3 * stride),
    )


@inline
def _add_dots(panel: Any, queries: Any, dots: Any, lane: Any) -> None:
    zero, stride = splat(f32(0)), queries.shape[1]
    for begin in range(0, len(panel), _STRETCH):
        low = high = (zero, zero, zero, zero)
        end = min(begin + _STRETCH, len(panel))
        for i in range(begin, end):
            low = _add_four(low, load(panel, 16 * i), queries, i, stride)
            if HAS_AVX512:
                high = _add_four(high, load(panel, 16 * i), queries, i + 4 * stride, stride)
        for i in range(begin, begin if HAS_AVX512 else end):  # narrower machines have registers for four totals
            high = _add_four(high, load(panel, 16 * i), queries, i + 4 * stride, stride)
        for query, total in enumerate(low + high):
            store(dots, MOST_ROWS * query + lane, load(dots, MOST_ROWS * query + lane) + total)


@inline
def _in_panels(codebook: Any, dim: Any, signs: Any) -> Any:
    """The rows across lanes, and what brings each to length 1."""
    panels = aligned((len(codebook) + 15) // 16 * 16 * dim, f32).reshape(-1, dim, 16)
    row_scale = np.empty(len(codebook), f32)
    for row in range(len(codebook)):
        values = unpacked_row(codebook, row, signs, dim)
        scale = inverse_length(values)
        # A power of two keeps products in range and sums of integers exact, so that ties stay ties.
        gain = reinterpret(np.int32(reinterpret(scale, np.int32) & 0x7F800000), f32)
        row_scale[row] = scale / gain if gain else scale
        for i in range(dim):
            panels[row // 16, i, row % 16] = values[i] * gain
    return panels, row_scale


@kernel
def nearest(queries: np.ndarray, codebook: np.ndarray, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """The first nearest row for each query, and its cosine; NaN if an input is not finite."""
    count, size = len(queries), len(codebook)
    index, score = np.empty(count, np.int64), np.empty(count, f32)
    signs = np.empty(dim + 64, np.int8)
    panels, row_scale = _in_panels(codebook, dim, signs)
    stride = (dim + 15) // 16 * 16 | 16  # an odd number of cache lines, so rows do not evict each other
    eight, dots = aligned(8 * stride, f32).reshape(8, stride), np.empty((8, MOST_ROWS), f32)
    spoiled = row_scale.sum() * f32(0)  # NaN if any row is
    for first in range(0, count, 8):
        for query in range(min(8, count - first)):
            values, target = unpacked_row(queries, first + query, signs, dim), eight[query]
            for i in range(dim):
                target[i] = values[i]
            score[first + query] = inverse_length(target)
        dots[:] = 0
        for panel in range(len(panels)):
            _add_dots(panels[panel], eight, dots, 16 * panel)
        for query in range(min(8, count - first)):
            place, best = 0, f32(-np.inf)
            for row in range(size):
                cosine = dots[query, row] * row_scale[row]
                place, best = row if cosine > best else place, max(best, cosine)
            index[first + query] = place if score[first + query] > 0 else -1
            score[first + query] = score[first + query] * best + spoiled
    return index, score
