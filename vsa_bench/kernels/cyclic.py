"""Codes whose components lie on a circle: phasors, residues, and blocks with a weight for each residue.

Ties go by a hash of the key and the whole row.
"""

import numpy as np

from vsa_bench.kernels.batches import paired_result, paired_row
from vsa_bench.kernels.bits import digest
from vsa_bench.kernels.draws import on_circle, word
from vsa_bench.kernels.jit import kernel
from vsa_bench.kernels.simd import at_least, load, splat
from vsa_bench.kernels.threads import over_rows

f32, u8, u64 = np.float32, np.uint8, np.uint64


@kernel
def _to_circle(pairs: np.ndarray, key: int, out: np.ndarray, start: int, stop: int) -> None:
    for row in range(start, stop):
        source, target, zeros = pairs[row], out[row], 0
        for i in range(len(source) // 2):
            x, y = np.float64(source[2 * i]), np.float64(source[2 * i + 1])
            scale = 1 / np.sqrt(x * x + y * y)
            target[2 * i], target[2 * i + 1] = x * scale, y * scale
            zeros += (x == 0) & (y == 0)
        if zeros:
            coins = digest(source, key)
            for i in range(len(source) // 2):
                if source[2 * i] == 0 and source[2 * i + 1] == 0:
                    target[2 * i], target[2 * i + 1] = on_circle(np.uint32(word(coins, i)))


def to_circle(values: np.ndarray, key: int) -> np.ndarray:
    """complex64 rows with the same angles and magnitude 1. A zero is a tie between all angles."""
    out = np.empty_like(values)
    over_rows(_to_circle, len(out), out.size * 1.5, values.view(f32), key, out.view(f32))
    return out


@kernel
def _add(left: np.ndarray, right: np.ndarray, modulus: int, back: bool, out: np.ndarray, start: int, stop: int) -> None:
    kind, together = out.dtype.type, max(1, stop - start) if len(left) == len(right) else 1  # short rows run as one
    wrap = kind(modulus)
    for row in range(start, stop, together):
        a, b = left[min(row, len(left) - 1) :].reshape(-1), right[min(row, len(right) - 1) :].reshape(-1)
        target = out[row : row + together].reshape(-1)
        for i in range(len(target)):  # as a subtraction, which stays within the type
            down = a[i] if back else kind(wrap - a[i])
            target[i] = kind(b[i] - down) if b[i] >= down else kind(b[i] - down + wrap)


def add(left: np.ndarray, right: np.ndarray, modulus: int, back: bool) -> np.ndarray:
    """``right + left``, or with ``back`` ``right - left``, for residues in one unsigned type."""
    out = paired_result(left, right, left.shape[1], left.dtype)
    over_rows(_add, len(out), out.size * 0.06, left, right, modulus, back, out)
    return out


@kernel
def _half_circles(residues: np.ndarray, half: int, out: np.ndarray, start: int, stop: int) -> None:
    dim = residues.shape[1]
    whole = dim // 64
    for row in range(start, stop):
        target = out[row]
        for chunk in range(whole):
            lanes = load(residues, row * dim + 64 * chunk)
            for j in range(half):
                target[chunk * half + j] = at_least(lanes, splat(u8(j))) ^ at_least(lanes, splat(u8(j + half)))
        for i in range(whole * half, len(target)):
            target[i] = 0
        at = 64 * whole * half
        for i in range(64 * whole, dim):
            for j in range(half):
                target[at >> 6] |= u64((residues[row, i] >= j) ^ (residues[row, i] >= j + half)) << u64(at & 63)
                at += 1


def half_circles(residues: np.ndarray, modulus: int) -> np.ndarray:
    """``modulus / 2`` packed bits for each residue: whether it lies in the half circle from each j.

    The Hamming distance between two such rows is the sum of their residues' distances round the circle.
    """
    out = np.empty((len(residues), (residues.shape[1] * modulus // 2 + 63) // 64), u64)
    over_rows(_half_circles, len(out), out.size * 0.6, residues, modulus // 2, out)
    return out


@kernel
def _roll(places: np.ndarray, blocks: np.ndarray, back: bool, out: np.ndarray, start: int, stop: int) -> None:
    size = blocks.shape[1] // places.shape[1]
    for row in range(start, stop):
        steps, source, target = paired_row(places, row), paired_row(blocks, row), out[row]
        for i in range(len(steps)):
            first, up = i * size, size - np.int64(steps[i]) if back else np.int64(steps[i])
            for j in range(size):
                target[u64(first + j)] = source[u64(first + j - up + (size if j < up else 0))]


def roll(places: np.ndarray, blocks: np.ndarray, back: bool) -> np.ndarray:
    """``np.roll`` of each block by its own number of places, less than its size, or ``back`` by them."""
    out = paired_result(places, blocks, blocks.shape[1], blocks.dtype)
    over_rows(_roll, len(out), out.size * 0.6, places.astype(np.int32, copy=False), blocks, back, out)
    return out
