"""A random rotation in time n log n: shuffles and sign changes, each followed by a Walsh-Hadamard transform.

Sixteen rows lie across the lanes of a vector.
"""

from typing import Any

import numpy as np

from vsa_bench.errors import check_memory
from vsa_bench.kernels import draws
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import aligned, broadcast, load, store
from vsa_bench.kernels.threads import over_rows

f32 = np.float32
_ROUNDS = 3  # after two, a single 1 has become Gaussian components; the third evens out their correlations


@inline
def _hadamard(lanes: Any, size: Any) -> None:
    half = 1
    while half < size:
        for block in range(0, size, 2 * half):
            for i in range(block, block + half):
                low, high = load(lanes, 16 * i), load(lanes, 16 * (i + half))
                store(lanes, 16 * i, low + high)
                store(lanes, 16 * (i + half), low - high)
        half *= 2


@kernel
def _rotate(
    rows: np.ndarray, orders: np.ndarray, gains: np.ndarray, span: int, out: np.ndarray, start: int, stop: int
) -> None:
    size = orders.shape[1]
    lanes, spare = aligned(16 * size, f32), aligned(16 * size, f32)
    for first in range(16 * start, 16 * stop, 16):
        count = min(16, len(rows) - first)
        lanes[:] = 0
        for i in range(rows.shape[1]):
            for lane in range(count):
                lanes[16 * i + lane] = rows[first + lane, i]
        for step in range(len(orders)):
            for i in range(size):
                store(spare, 16 * i, load(lanes, 16 * orders[step, i]) * broadcast(gains, step * size + i))
            lanes, spare = spare, lanes
            _hadamard(lanes, span)
        for lane in range(count):
            for i in range(out.shape[1]):
                out[first + lane, i] = lanes[16 * i + lane]


def rotated(rows: np.ndarray, width: int, key: int) -> np.ndarray:
    """float32 rows, padded with zeros to ``width``, rotated, and cut to it. Unless some are cut, no cosine changes."""
    size = max(rows.shape[1], width)
    check_memory(max(128 * size, 4 * len(rows) * width), "the rotation of the codebook")
    # The transform covers a power of two. Where that leaves components out, a second one starts from the far end.
    span, rng = 1 << size.bit_length() - 1, np.random.default_rng(key)
    from_far_end = [np.arange(size)[::-1]] * (span < size)
    orders = np.array([order for _ in range(_ROUNDS) for order in (rng.permutation(size), *from_far_end)])
    gains = np.copysign(f32(1), draws.uniform(key, orders.size, -1, 1)).reshape(orders.shape)
    gains[:, :span] *= f32(span**-0.5)
    out, batches = np.empty((len(rows), width), f32), -(-len(rows) // 16)
    over_rows(_rotate, batches, batches * orders.size * size.bit_length() * 1.5, rows, orders, gains, span, out)
    return out
