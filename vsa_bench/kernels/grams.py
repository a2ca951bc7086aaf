"""Sums of packed n-grams.

They are counted without unpacking: 512 counters lie side by side as eight bit planes, and
carry-save adders put eight n-grams into them at a time.
"""

from typing import Any

import numpy as np

from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import aligned, load, splat, store, where
from vsa_bench.kernels.threads import over_rows

u8, u64 = np.uint8, np.uint64
_RUN = 248  # as many eights as a byte can count


@inline
def _add(a: Any, b: Any, c: Any) -> Any:
    """The carry and the sum of three bits."""
    either = a ^ b
    return (a & b) | (either & c), either ^ c


@inline
def _count(table: Any, column: Any, offsets: Any, length: Any, planes: Any) -> None:
    ones = twos = fours = p3 = p4 = p5 = p6 = p7 = zero = splat(u64(0))
    for at in range(0, length, 8):
        a = b = c = d = e = f = g = h = zero
        for place in range(len(offsets)):
            rows = offsets[place, at:]
            a, b = a ^ load(table, column + rows[0]), b ^ load(table, column + rows[1])
            c, d = c ^ load(table, column + rows[2]), d ^ load(table, column + rows[3])
            e, f = e ^ load(table, column + rows[4]), f ^ load(table, column + rows[5])
            g, h = g ^ load(table, column + rows[6]), h ^ load(table, column + rows[7])
        a, ones = _add(ones, a, b)
        c, ones = _add(ones, c, d)
        a, twos = _add(twos, a, c)
        e, ones = _add(ones, e, f)
        g, ones = _add(ones, g, h)
        e, twos = _add(twos, e, g)
        carry, fours = _add(fours, a, e)
        carry, p3 = carry & p3, carry ^ p3
        carry, p4 = carry & p4, carry ^ p4
        carry, p5 = carry & p5, carry ^ p5
        carry, p6 = carry & p6, carry ^ p6
        p7 = carry ^ p7
    for place, plane in enumerate((ones, twos, fours, p3, p4, p5, p6, p7)):
        store(planes, 8 * place, plane)


@kernel
def _xor_sums(
    table: np.ndarray, n: int, codes: np.ndarray, bounds: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None:
    columns, blank = len(table), table.shape[1] - 1
    offsets, planes, counts = np.empty((n, _RUN), np.int64), np.empty((8, 8), u64), np.empty(512 * columns, u8)
    for text in range(start, stop):
        target, end = out[text], bounds[text + 1] - n + 1
        for first in range(bounds[text], end, _RUN):
            length = min(_RUN, end - first)
            for place in range(n):
                source = codes[first + place :]
                for i in range(length):
                    offsets[place, i] = 8 * (place * (blank // n) + source[i])
                for i in range(length, _RUN):
                    offsets[place, i] = 8 * blank
            for column in range(columns):
                _count(table, 8 * column * table.shape[1], offsets, length, planes)
                for lane in range(8):
                    total = splat(u8(0))
                    for place in range(8):
                        total = where(planes[place, lane], total + splat(u8(1 << place)), total)
                    store(counts, 512 * column + 64 * lane, total)
            for i in range(len(target)):
                target[i] += np.int32(length - 2 * counts[i])


def xor_sums(tables: np.ndarray, dim: int, codes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """For each text ``codes[bounds[t]:bounds[t + 1]]``, the sum of the signs of its n-grams, as int32.

    An n-gram is the XOR over its places p of the packed row ``tables[p, code]``.
    """
    n, size, width = tables.shape
    padded = np.zeros((n * size + 1, -(-width // 8) * 8), u64)  # the last row is blank
    padded[:-1, :width] = tables.reshape(-1, width)
    # Each 512-bit column of the whole table lies together, and vectors do not straddle cache lines.
    table = aligned(padded.size, u64).reshape(-1, len(padded), 8)
    table[...] = padded.reshape(len(padded), -1, 8).swapaxes(0, 1)
    out = np.zeros((len(bounds) - 1, dim), np.int32)
    over_rows(_xor_sums, len(out), float(bounds[-1] - bounds[0]) * n * width * 0.03, table, n, codes, bounds, out)
    return out
