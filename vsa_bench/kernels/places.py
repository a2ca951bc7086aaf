"""Codes with one 1 in each block of ``size`` bits, held as its place in the block, in an unsigned type."""

from typing import Any

import numpy as np

from vsa_bench.kernels.batches import paired_result, paired_row
from vsa_bench.kernels.draws import word
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.threads import over_rows

u64 = np.uint64


@kernel
def _draw(key: int, size: int, model: np.ndarray, share: float, out: np.ndarray, start: int, stop: int) -> None:
    copied = u64(share * 2.0**32)
    for row in range(start, stop):
        target, base = out[row], word(word(key, 0), row)
        for i in range(len(target)):
            bits, given = word(base, i), u64(model[i])
            target[i] = given if bits & u64(0xFFFFFFFF) < copied else (bits >> u64(32)) * u64(size) >> u64(32)


def draw(key: int, rows: int, size: int, model: np.ndarray, share: float) -> np.ndarray:
    """Rows of the length and type of ``model``: each place is the model's with probability ``share``, or else any."""
    out = np.empty((rows, len(model)), model.dtype)
    over_rows(_draw, rows, out.size * 0.8, key, size, model, share, out)
    return out


@kernel
def _pack(places: np.ndarray, size: int, out: np.ndarray, start: int, stop: int) -> None:
    for row in range(start, stop):
        source, target = places[row], out[row]
        for i in range(len(source)):
            at = u64(i * size) + u64(source[i])
            target[at >> u64(3)] |= np.uint8(1 << (at & u64(7)))


def pack(places: np.ndarray, size: int) -> np.ndarray:
    """The same rows as `sparse` lays them out."""
    out = np.zeros((len(places), (places.shape[1] * size + 63) // 64), u64)
    over_rows(_pack, len(out), places.size * 1.0, places, size, out.view(np.uint8))
    return out


@inline
def _turn(source: Any, target: Any, by: Any, size: Any) -> None:
    kind = target.dtype.type
    down, wrap = kind(size - by), kind(size)
    for i in range(len(target)):  # as a subtraction, which stays within the type
        target[i] = kind(source[i] - down) if source[i] >= down else kind(source[i] - down + wrap)


@kernel
def _shift(places: np.ndarray, size: int, steps: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    blocks, alike = out.shape[1], max(1, stop - start) if len(steps) == 1 else 1
    for row in range(start, stop, alike):
        turns, moved = divmod(paired_row(steps, row) % (blocks * size), blocks)
        source, target = places[min(row, len(places) - 1) :].reshape(-1), out[row : row + alike].reshape(-1)
        # Rows that move alike take one pass as if they were one, which is right for most of each. The rest is mended.
        if 2 * moved <= blocks:
            _turn(source, target[moved:], turns, size)
            origin, first, last, turns = blocks - moved, 0, moved, turns + 1
        else:
            _turn(source[blocks - moved :], target[: len(target) - blocks + moved], turns + 1, size)
            origin, first, last = 0, moved, blocks
        for at in range(0, len(target), blocks):
            _turn(source[at + origin :], target[at + first : at + last], turns, size)


def shift(places: np.ndarray, size: int, steps: np.ndarray) -> np.ndarray:
    """Each row after its own number of steps. In a step each block moves to the next, and the last turns by one."""
    out = paired_result(places, steps, places.shape[1], places.dtype)
    over_rows(_shift, len(out), out.nbytes * 0.05 + len(out) * 5, places, size, steps, out)
    return out
