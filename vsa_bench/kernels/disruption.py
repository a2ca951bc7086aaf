"""Goldrick and Daland's Monte Carlo loop: a fresh draw for every weight that matters, in every sample.

Samples lie side by side in a block, so each loop over a block vectorises. Draws depend on the key and the
sample's number alone.
"""

from typing import Any

import numpy as np

from vsa_bench.kernels.draws import log, normal_pair, word
from vsa_bench.kernels.jit import inline, kernel

f32, u32, u64 = np.float32, np.uint32, np.uint64

BLOCK = 512
GAUSSIAN, UNIFORM, LAPLACE, TABLE = range(4)


@inline
def _uniform(bits: Any) -> Any:
    return f32(np.int32(bits)) * f32(3**0.5 * 2.0**-31)


@inline
def _laplace(bits: Any) -> Any:
    signed = f32(np.int32(bits)) + f32(0.5)
    size = log(abs(signed) * f32(2.0**-31)) * f32(-(0.5**0.5))
    return size if signed > 0 else -size


@inline
def _factor(weight: int, ends: np.ndarray, factors: np.ndarray) -> Any:
    for group in range(len(ends)):
        if weight < ends[group]:
            return factors[group]
    return f32(0)


@kernel
def count_below(
    key: int, kind: int, table: np.ndarray, ends: np.ndarray, factors: np.ndarray, bar: float, start: int, stop: int
) -> int:
    """In how many samples the weighted sum of draws is below ``bar``. ``start`` is a multiple of `BLOCK`.

    Draws ``ends[g - 1]:ends[g]`` are multiplied by ``factors[g]``. They have variance 1, or come from ``table``.
    """
    base, pairs, size = word(key, 0), (ends[-1] + 1) // 2, u64(len(table))
    # A user's table may span any range, and its sums may tie with the bar, so they are taken in float64.
    sums, precise, below = np.empty(BLOCK, f32), np.empty(BLOCK), 0
    for first in range(start, stop, BLOCK):
        sums[:], precise[:] = 0, 0
        for pair in range(pairs):
            a, b = _factor(2 * pair, ends, factors), _factor(2 * pair + 1, ends, factors)
            counter = first * pairs + pair * BLOCK
            if kind == GAUSSIAN:
                for i in range(BLOCK):
                    x, y = normal_pair(word(base, counter + i))
                    sums[i] += a * x + b * y
            elif kind == UNIFORM:
                for i in range(BLOCK):
                    bits = word(base, counter + i)
                    sums[i] += a * _uniform(u32(bits)) + b * _uniform(u32(bits >> u64(32)))
            elif kind == LAPLACE:
                for i in range(BLOCK):
                    bits = word(base, counter + i)
                    sums[i] += a * _laplace(u32(bits)) + b * _laplace(u32(bits >> u64(32)))
            else:
                for i in range(BLOCK):
                    bits = word(base, counter + i)
                    low, high = u64(u32(bits)) * size >> u64(32), (bits >> u64(32)) * size >> u64(32)
                    precise[i] += a * table[low] + b * table[high]
        for i in range(min(BLOCK, stop - first)):
            below += precise[i] < bar if kind == TABLE else sums[i] < f32(bar)
    return below
