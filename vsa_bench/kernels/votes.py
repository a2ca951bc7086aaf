"""Tallies of residues, and the residue that wins. A row has one block of ``size`` weights for each component.

Ties go by a hash of the key and the whole row. Loops run across a strip of components, so that they vectorise.
"""

from typing import Any

import numpy as np

from vsa_bench.errors import check_memory
from vsa_bench.kernels.bits import digest, digest_term
from vsa_bench.kernels.draws import unit, word
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.threads import over_rows

f32, i32, u64 = np.float32, np.int32, np.uint64
_STRIP = 256
_ONE, _TWO = np.array([1, 2], f32).view(np.uint32).tolist()


@kernel
def _tally(
    residues: np.ndarray, size: int, weights: np.ndarray, edges: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None:
    strips = -(-residues.shape[1] // _STRIP)
    total = np.empty(min(_STRIP, residues.shape[1]) * size)
    for piece in range(start, stop):
        group, first = piece // strips, piece % strips * _STRIP
        width = min(_STRIP, residues.shape[1] - first)
        total[:] = 0
        for row in range(edges[group], edges[group + 1]):
            source, weight = residues[row, first:], weights[row]
            for i in range(width):
                total[u64(i * size) + source[i]] += weight
        target = out[group, first * size :]
        for i in range(width * size):
            target[i] = total[i]


def tally(residues: np.ndarray, size: int, weights: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each run of rows ``ends[g - 1]:ends[g]``, the weight that each residue has in each component."""
    check_memory(4 * len(ends) * residues.shape[1] * size, "the sums")
    out = np.empty((len(ends), residues.shape[1] * size), f32)
    pieces, edges = len(ends) * -(-residues.shape[1] // _STRIP), np.concatenate(([0], ends))
    over_rows(_tally, pieces, residues.size * 0.3 + out.size * 0.1, residues, size, weights, edges, out)
    return out


@inline
def _blank_strip(size: Any, out: Any) -> Any:
    return np.empty((size, min(_STRIP, out.shape[1])), f32)


@inline
def _fill_strip(blocks: Any, first: Any, strip: Any) -> Any:
    """Set ``strip[place, i]`` from the blocks that start at ``first``, and return how many there were."""
    size = len(strip)
    width = min(_STRIP, len(blocks) // size - first)
    for place in range(size):
        source, target = blocks[first * size + place :], strip[place]
        for i in range(width):
            target[i] = source[u64(i * size)]
    return width


@kernel
def _winners(blocks: np.ndarray, size: int, key: int, out: np.ndarray, start: int, stop: int) -> None:
    strip, best, tied = _blank_strip(size, out), np.empty(_STRIP, f32), np.empty(_STRIP, i32)
    for row in range(start, stop):
        coins = digest(blocks[row], key)
        for first in range(0, out.shape[1], _STRIP):
            width, chosen = _fill_strip(blocks[row], first, strip), out[row, first:]
            for i in range(width):
                best[i], tied[i], chosen[i] = strip[0, i], 1, 0
            for place in range(1, size):
                for i in range(width):
                    weight = strip[place, i]
                    tied[i] = i32(1) if weight > best[i] else i32(tied[i] + i32(weight == best[i]))
                    best[i] = weight if weight > best[i] else best[i]
            for i in range(width):  # from here on, how many of the tied places are still to pass over
                tied[i] = i32(unit(word(coins, first + i)) * tied[i])
            for place in range(size - 1):
                for i in range(width):
                    tied[i] -= i32(strip[place, i] == best[i])
                    chosen[i] += i32(tied[i] >= 0)


def winners(blocks: np.ndarray, size: int, key: int) -> np.ndarray:
    """The place of the largest number in each block of each row."""
    out = np.empty((len(blocks), blocks.shape[1] // size), i32)
    over_rows(_winners, len(out), blocks.size * 0.4, blocks, size, key, out)
    return out


@kernel
def _blank_digest(counts: int, key: int) -> np.uint64:
    base, total = word(key, 0), u64(0)
    for i in range(counts):
        total += digest_term(base, 0, i)
    return total


def blank_digest(counts: int, key: int) -> np.uint64:
    """The hash of a row of so many zeros, in a form that `winners_of_two` can amend."""
    return u64(_blank_digest(counts, key))


@kernel
def _winners_of_two(both: np.ndarray, size: int, key: int, blank: int, out: np.ndarray, start: int, stop: int) -> None:
    base, width = word(key, 0), out.shape[1]
    for row in range(start, stop):
        left, right, target, total = both[row], both[row, width:], out[row], blank
        for i in range(width):
            a, b = u64(i * size) + left[i], u64(i * size) + right[i]
            other = digest_term(base, _ONE, b) - digest_term(base, 0, b)
            total += digest_term(base, _TWO if a == b else _ONE, a) - digest_term(base, 0, a) + other * u64(a != b)
        coins = word(total, 0)
        for i in range(width):
            target[i] = max(left[i], right[i]) if word(coins, i) >> u64(63) else min(left[i], right[i])


def winners_of_two(both: np.ndarray, size: int, key: int, blank: np.uint64) -> np.ndarray:
    """`winners` of the `tally` of each row's two halves, in time that does not grow with ``size``.

    ``blank`` is the `blank_digest` of such a tally.
    """
    out = np.empty((len(both), both.shape[1] // 2), both.dtype)
    over_rows(_winners_of_two, len(out), out.size * 3.0, both, size, key, blank, out)
    return out


@kernel
def _mean_directions(blocks: np.ndarray, circle: np.ndarray, key: int, out: np.ndarray, start: int, stop: int) -> None:
    size = len(circle)
    strip, x, y = _blank_strip(size, out), np.empty(_STRIP), np.empty(_STRIP)
    weight, best = np.empty(_STRIP), np.empty(_STRIP)
    for row in range(start, stop):
        coins = digest(blocks[row], key)
        for first in range(0, out.shape[1], _STRIP):
            width, chosen = _fill_strip(blocks[row], first, strip), out[row, first:]
            x[:], y[:], weight[:] = 0, 0, 0
            for place in range(size):
                cosine, sine = circle[place].real, circle[place].imag
                for i in range(width):
                    x[i] += strip[place, i] * cosine
                    y[i] += strip[place, i] * sine
                    weight[i] += abs(strip[place, i])
            for i in range(width):
                coin = unit(word(coins, first + i))
                # A sum of zero keeps this random residue. The nudge decides a direction midway between two.
                chosen[i], nudge = i32(coin * size), (1e-9 if coin < 0.5 else -1e-9) * 2 * np.pi / size
                best[i] = np.inf if abs(x[i]) + abs(y[i]) <= 1e-9 * weight[i] else -np.inf
                x[i], y[i] = x[i] - nudge * y[i], y[i] + nudge * x[i]
            for place in range(size):
                cosine, sine = circle[place].real, circle[place].imag
                for i in range(width):
                    along = x[i] * cosine + y[i] * sine
                    chosen[i] = i32(place) if along > best[i] else chosen[i]
                    best[i] = along if along > best[i] else best[i]


def mean_directions(blocks: np.ndarray, size: int, key: int) -> np.ndarray:
    """The residue nearest to the weighted sum of each block's phasors."""
    out = np.empty((len(blocks), blocks.shape[1] // size), i32)
    circle = np.exp(2j * np.pi / size * np.arange(size))
    over_rows(_mean_directions, len(out), blocks.size * 0.5, blocks, circle, key, out)
    return out
