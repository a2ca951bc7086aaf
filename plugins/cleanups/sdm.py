"""Kanerva's sparse distributed memory, with each symbol written at its own address."""

from typing import Any

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels
from vsa_bench.plugin import Integers, VsaError, check_memory, hookimpl, option

from .attractors import BinaryAttractor, Update, signs

_BLOCK_SCORES = 1 << 22
_BLOCK_BYTES = 1 << 20


class SparseDistributedMemory(BinaryAttractor):
    """A vector reaches the ``active`` hard locations whose random addresses are nearest to it.

    Writing adds the vector to their counters. Reading takes the signs of the sum of their centred counters,
    which are the address of the next read.
    """

    locations: int | None = option(None, int, minimum=1)
    """By default 20 for each symbol, and at least 2,000."""
    active: int | None = option(None, int, minimum=1)
    """By default a tenth of the locations, and at most 300."""

    def check(self) -> None:
        if self.active and self.locations and self.active >= self.locations:
            raise VsaError(f"active must be below locations, {self.locations:,}, not {self.active:,}")

    def memory(self, patterns: np.ndarray) -> Update:
        count, width = patterns.shape
        size = self.locations or max(2000, 20 * count, 2 * (self.active or 0))
        active = self.active or min(max(1, size // 10), 300)
        counter_bytes = np.dtype(Integers.dtype_for(count)).itemsize * size * width
        check_memory(counter_bytes + 32 * count * active, "the hard locations", "lower locations or dim")
        addresses, block = self.rng("addresses").bits(size, width), max(1, _BLOCK_SCORES // size)

        def nearest(bits: np.ndarray) -> np.ndarray:
            return np.argpartition(kernels.cosine.matrix(bits, addresses, width), -active)[:, -active:].copy()

        def reached(states: np.ndarray) -> Any:
            """A sparse matrix with a row of ones for each state."""
            bits = kernels.bits.pack(states < 0)
            index = np.concatenate([nearest(bits[start : start + block]) for start in range(0, len(bits), block)])
            entries = np.ones(index.size, np.float32), index.ravel(), np.arange(len(bits) + 1) * active
            return scipy.sparse.csr_array(entries, shape=(len(bits), size))

        counters = _counters(reached(patterns).T.tocsr(), patterns)
        # Without centring, every read would drift to the sum of all the patterns.
        centre = (active * counters.mean(axis=0, dtype=np.float64)).astype(np.float32)
        return lambda states: signs(kernels.counted.product(reached(states), counters) - centre, states)


def _counters(writers: Any, patterns: np.ndarray) -> np.ndarray:
    """For each row of a sparse matrix of ones, the sum of the patterns that it lists."""
    edges, bits = writers.indptr.astype(np.int64), kernels.bits.pack(patterns < 0)
    most = int(np.diff(edges).max())
    counters: np.ndarray = np.zeros((len(edges) - 1, patterns.shape[1]), Integers.dtype_for(most))
    block = max(1, _BLOCK_BYTES // (most * bits.strides[0]))
    for start in range(0, len(counters), block):
        part = edges[start : start + block + 1]
        kernels.bits.add_up(bits[writers.indices[part[0] : part[-1]]], part[1:] - part[0], counters[start:])
    return counters


@hookimpl
def vsa_cleanups() -> dict[str, type]:
    return {"sdm": SparseDistributedMemory}
