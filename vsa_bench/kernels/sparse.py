"""Sparse codes as packed bits, laid out as in `bits` but with a set bit for a 1."""

from typing import Any

import numpy as np

from vsa_bench.kernels.batches import paired_result, paired_row
from vsa_bench.kernels.bits import digest
from vsa_bench.kernels.cycles import Cycle
from vsa_bench.kernels.draws import unit, word
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import popcount
from vsa_bench.kernels.threads import over_rows

u64 = np.uint64


def _blank(rows: int, dim: int) -> np.ndarray:
    return np.zeros((rows, (dim + 63) // 64), u64)


@inline
def _has(row: Any, place: Any) -> Any:
    return row[u64(place) >> u64(6)] >> (u64(place) & u64(63)) & u64(1)


@inline
def _set(row: Any, place: Any) -> None:
    row[u64(place) >> u64(6)] |= u64(1) << (u64(place) & u64(63))


@inline
def _list_ones(row: Any, places: Any) -> Any:
    """Write where the ones are, in order, and return how many. ``places`` needs 64 entries for each word."""
    count = u64(0)
    for i in range(len(row)):
        rest, at = row[i], count
        count += popcount(rest)
        while True:
            for _ in range(2):  # writing past a word's last one costs less than a mispredicted branch
                places[at] = 64 * i + np.int64(popcount(~rest & (rest - u64(1))))
                rest &= rest - u64(1)
                at += u64(1)
            if not rest:
                break
    return np.int64(count)


@kernel
def _draw(
    key: int, ones: int, span: int, step: int, model: np.ndarray, share: float, out: np.ndarray, start: int, stop: int
) -> None:
    places, copied = np.empty(ones, np.uint32), u64(share * 2.0**32)
    for row in range(start, stop):
        target, base, retries = out[row], word(word(key, 0), row), ones
        for i in range(ones):
            bits = word(base, i)
            own = u64(i * step) + ((bits >> u64(32)) * u64(span) >> u64(32))
            places[i] = u64(model[i]) if bits & u64(0xFFFFFFFF) < copied else own
        for i in range(ones):
            place = u64(places[i])
            while not step and _has(target, place):
                place = (word(base, retries) >> u64(32)) * u64(span) >> u64(32)
                retries += 1
            _set(target, place)


def draw(key: int, rows: int, dim: int, model: np.ndarray, share: float, in_blocks: bool) -> np.ndarray:
    """Rows with as many ones as ``model`` has places: each there with probability ``share``, or else anywhere.

    With ``in_blocks``, the i-th one stays in the i-th of that many equal blocks.
    """
    out, ones = _blank(rows, dim), len(model)
    span, step = (dim // ones, dim // ones) if in_blocks else (dim, 0)
    over_rows(_draw, rows, rows * ones * 1.5, key, ones, span, step, model, float(share), out)
    return out


@kernel
def count(words: np.ndarray) -> np.ndarray:
    """The ones in each row."""
    out = np.empty(len(words), np.int64)
    for row in range(len(words)):
        total = u64(0)
        for i in range(words.shape[1]):
            total += popcount(words[row, i])
        out[row] = total
    return out


@kernel
def place_sums(words: np.ndarray) -> np.ndarray:
    """The sum of the places of each row's ones."""
    out, places = np.zeros(len(words), np.int64), np.empty(64 * words.shape[1], np.int64)
    for row in range(len(words)):
        for i in range(_list_ones(words[row], places)):
            out[row] += places[i]
    return out


@kernel
def add_up(words: np.ndarray, weights: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    """Set ``out[g]`` to the weighted sum of rows ``ends[g - 1]:ends[g]``, added in float64."""
    places, total = np.empty(64 * words.shape[1], np.int64), np.empty(out.shape[1])
    start = 0
    for group in range(len(ends)):
        for i in range(len(total)):
            total[i] = 0
        for row in range(start, ends[group]):
            for i in range(_list_ones(words[row], places)):
                total[places[i]] += weights[row]
        for i in range(len(total)):
            out[group, i] = total[i]
        start = ends[group]


@kernel
def correlate(scores: np.ndarray, left_ones: np.ndarray, right_ones: np.ndarray, dim: int) -> None:
    """Turn the cosines of rows taken as signs into their correlations, in place. A constant row gets 0."""
    scales = np.empty(len(right_ones))
    for j in range(len(scales)):
        spread = right_ones[j] * (dim - right_ones[j])
        scales[j] = 1 / np.sqrt(spread) if spread else 0.0
    for i in range(len(left_ones)):
        ones = left_ones[i]
        scale = 1 / np.sqrt(ones * (dim - ones)) if 0 < ones < dim else 0.0
        for j in range(len(scales)):
            shared = (ones + right_ones[j] - np.rint((1 - np.float64(scores[i, j])) * dim / 2)) / 2
            scores[i, j] = (shared * dim - ones * right_ones[j]) * scale * scales[j]


@kernel
def _cycle(
    words: np.ndarray, order: np.ndarray, places: np.ndarray, steps: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None:
    ones, dim = np.empty(64 * words.shape[1], np.int64), len(order)
    for row in range(start, stop):
        target, step = out[row], paired_row(steps, row) % dim
        target[:] = 0
        for i in range(_list_ones(paired_row(words, row), ones)):
            place = np.int64(places[ones[i]]) + step
            _set(target, order[place if place < dim else place - dim])


def cycle(words: np.ndarray, by: Cycle, steps: np.ndarray) -> np.ndarray:
    """`Cycle.move`, in time that grows with the ones alone."""
    out = paired_result(words, steps, words.shape[1], u64)
    over_rows(_cycle, len(out), out.size * 3.0, words, by.order, by.places, steps, out)
    return out


@inline
def _copy_run(source: Any, start: Any, target: Any, to: Any, length: Any) -> None:
    """OR a run of bits into another place, in pieces that cross no word on either side."""
    while length > 0:
        piece = min(length, 64 - max(start & 63, to & 63))
        bits = source[u64(start >> 6)] >> u64(start & 63) & (~u64(0) >> u64(64 - piece))
        target[u64(to >> 6)] |= bits << u64(to & 63)
        start, to, length = start + piece, to + piece, length - piece


@kernel
def _convolve(
    left: np.ndarray, right: np.ndarray, size: int, back: bool, out: np.ndarray, start: int, stop: int
) -> None:
    places = np.empty(64 * left.shape[1], np.int64)
    for row in range(start, stop):
        source, target, first = paired_row(right, row), out[row], 0
        target[:] = 0
        for i in range(_list_ones(paired_row(left, row), places)):
            while places[i] >= first + size:
                first += size
            up = first + size - places[i] if back else places[i] - first
            _copy_run(source, first, target, first + up, size - up)
            _copy_run(source, first + size - up, target, first, up)


def convolve(left: np.ndarray, right: np.ndarray, size: int, back: bool) -> np.ndarray:
    """In each block, the OR of ``right`` rolled (or rolled ``back``) by the place of every one of ``left``."""
    out = paired_result(left, right, left.shape[1], u64)
    over_rows(_convolve, len(out), out.size * 8.0, left, right, size, back, out)
    return out


@kernel
def _thin(words: np.ndarray, dim: int, shifts: np.ndarray, keep: int, out: np.ndarray, start: int, stop: int) -> None:
    places = np.empty(64 * words.shape[1], np.int64)
    for row in range(start, stop):
        source, target = words[row], out[row]
        waiting = _list_ones(source, places)
        wanted = min(keep, waiting)
        for shift in shifts:
            if not wanted:
                break
            # The last round is cut short, so it must not always favour the low places.
            at = shift % waiting
            for _ in range(waiting):
                at = at + 1 if at + 1 < waiting else 0
                place = places[at]
                other = place - shift if place >= shift else place - shift + dim
                if _has(source, other) and wanted and not _has(target, place):
                    _set(target, place)
                    wanted -= 1


def thin(words: np.ndarray, dim: int, shifts: np.ndarray, keep: int) -> np.ndarray:
    """The ones of each row that meet a one of the row rolled by each shift in turn, until there are ``keep``."""
    out = np.zeros_like(words)
    over_rows(_thin, len(out), len(out) * dim * 1.0, words, dim, shifts, keep, out)
    return out


@kernel
def _at_least(values: np.ndarray, bars: np.ndarray, keep: int, key: int, out: np.ndarray) -> None:
    for row in range(len(values)):
        source, bar, coins = values[row], bars[row], digest(values[row], key)
        wanted, tied = keep, 0
        for value in source:
            wanted -= value > bar
            tied += value == bar
        for i in range(len(source)):
            if source[i] > bar:
                _set(out[row], i)
            elif source[i] == bar:
                if unit(word(coins, i)) * tied < wanted:
                    _set(out[row], i)
                    wanted -= 1
                tied -= 1


def largest(values: np.ndarray, keep: int, key: int) -> np.ndarray:
    """Ones at the ``keep`` largest numbers of each row. Ties go by a hash of the key and the whole row."""
    out = _blank(*values.shape)
    _at_least(values, np.partition(values, -keep, axis=1)[:, -keep].copy(), keep, key, out)
    return out
