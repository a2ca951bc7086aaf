"""Products with a matrix that holds only two values, by tables of partial sums in 16-bit lanes.

The matrix is held as flags. Five flags select one of 32 sums, which a table holds for 32 rows of the other factor at
once, so one addition does the work of 160 multiplications. Those rows are first rounded to whole numbers whose
magnitudes add up to less than 2^15, so no sum can wrap.
"""

from typing import Any, NamedTuple

import numpy as np

from vsa_bench.kernels.bits import pack
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import aligned, load, splat, store, where
from vsa_bench.kernels.threads import over_rows

f32, i16, i32, u64 = np.float32, np.int16, np.int32, np.uint64

_LANES = 32
_FLAGS, _GROUPS = 5, 13  # for each table, and tables for each word; together they fit the first-level cache
_STRETCH = 32  # words of flags that share one rounding step
_LARGEST_SUM = (1 << 15) - 1 - 64 * _STRETCH // 2  # less what rounding can add


class FlagMatrix(NamedTuple):
    """Bit i of ``words[w, column]`` says whether row ``64 w + i`` of that column holds ``if_set``."""

    words: np.ndarray
    if_clear: float
    if_set: float


def of_bits(words: np.ndarray, dim: int, if_clear: float = 1.0, if_set: float = -1.0) -> tuple[FlagMatrix, FlagMatrix]:
    """The matrix whose rows are packed in these words, and its transpose."""
    by_column = np.empty((-(-len(words) // 64), 64 * words.shape[1]), u64)
    _transpose(words, by_column)
    return (
        FlagMatrix(np.ascontiguousarray(by_column[:, :dim]), if_clear, if_set),
        FlagMatrix(words.T.copy(), if_clear, if_set),
    )


def of_numbers(matrix: np.ndarray) -> tuple[FlagMatrix, FlagMatrix] | None:
    """A matrix and its transpose as flags, or None if it holds more than two values."""
    if len(values := np.unique(matrix[0])) != 2:
        return None
    flags = matrix == values[1]
    if np.count_nonzero(flags) + np.count_nonzero(matrix == values[0]) < matrix.size:
        return None
    return of_bits(pack(flags), matrix.shape[1], *values.tolist())


@kernel
def _transpose(by_row: np.ndarray, by_column: np.ndarray) -> None:
    """Each square of 64 bits a side swaps its off-diagonal halves, and then theirs."""
    for band in range(len(by_column)):
        for word in range(by_row.shape[1]):
            square, width, mask = by_column[band][64 * word :], 32, u64(0xFFFFFFFF)
            for row in range(64):
                square[row] = by_row[64 * band + row, word] if 64 * band + row < len(by_row) else u64(0)
            while width:
                for pair in range(32):
                    upper = u64(pair + (pair & -width))
                    swapped = (square[upper] >> u64(width) ^ square[upper + u64(width)]) & mask
                    square[upper] ^= swapped << u64(width)
                    square[upper + u64(width)] ^= swapped
                width //= 2
                mask ^= mask << u64(width)


@inline
def _gain(numbers: Any) -> Any:
    length = f32(0)
    for i in range(len(numbers)):
        length += abs(numbers[i])
    return f32(_LARGEST_SUM) / length if length > 1e-30 else f32(0)


@inline
def _round_into_lane(numbers: Any, gain: Any, lane: Any, whole: Any, rounded: Any) -> Any:
    """Return the sum of the whole numbers."""
    total = i32(0)
    for i in range(len(numbers)):
        whole[i] = i32(np.rint(numbers[i] * gain))
        total = i32(total + whole[i])
    for i in range(64):  # past the row's end the flags are clear, so what is left there is never read
        rounded[u64(_LANES * i + lane)] = whole[i]
    return total


@inline
def _fill_tables(rounded: Any, tables: Any) -> None:
    """For each group of numbers, the sum of every subset."""
    for group in range(_GROUPS):
        table = _LANES * group << _FLAGS
        store(tables, table, splat(i16(0)))
        for bit in range(min(_FLAGS, 64 - _FLAGS * group)):
            term = load(rounded, _LANES * (_FLAGS * group + bit))
            for subset in range(1 << bit):
                store(tables, table + _LANES * (subset + (1 << bit)), load(tables, table + _LANES * subset) + term)


@inline
def _add_selected(words: Any, tables: Any, sums: Any) -> None:
    for column in range(len(words)):
        flags, total = words[column], load(sums, _LANES * column)
        for group in range(_GROUPS):
            subset = np.int64(flags >> u64(_FLAGS * group) & u64((1 << _FLAGS) - 1))
            total = total + load(tables, _LANES * ((group << _FLAGS) + subset))
        store(sums, _LANES * column, total)


@inline
def _add_out_of_lanes(sums: Any, matrix: Any, gains: Any, totals: Any, out: Any) -> None:
    """A few columns at a time, which stay in the cache for all the lanes. ``sums`` is left cleared."""
    for first in range(0, out.shape[1], 128):
        for lane in range(len(out)):
            step = 1 / gains[lane] if gains[lane] else 0.0
            scale, shift = f32(step * (matrix.if_set - matrix.if_clear)), f32(step * totals[lane] * matrix.if_clear)
            source, target = sums[_LANES * first + lane :], out[lane][first : first + 128]
            for i in range(len(target)):
                target[i] += f32(source[u64(_LANES * i)]) * scale + shift
    for i in range(len(sums)):
        sums[i] = 0


@kernel
def _product(rows: np.ndarray, matrix: FlagMatrix, out: np.ndarray, start: int, stop: int) -> None:
    rounded, tables = aligned(64 * _LANES, i16), aligned(_GROUPS * _LANES << _FLAGS, i16)
    sums, whole = aligned(out.shape[1] * _LANES, i16), np.empty(64, i32)
    gains, totals = np.empty(_LANES, f32), np.empty(_LANES, np.int64)
    for first in range(start * _LANES, stop * _LANES, _LANES):
        block = rows[first : first + _LANES]
        for begin in range(0, len(matrix.words), _STRETCH):
            for lane in range(len(block)):
                gains[lane], totals[lane] = _gain(block[lane][64 * begin : 64 * (begin + _STRETCH)]), 0
            for word in range(begin, min(begin + _STRETCH, len(matrix.words))):
                for lane in range(len(block)):
                    numbers = block[lane][64 * word : 64 * word + 64]
                    totals[lane] += _round_into_lane(numbers, gains[lane], lane, whole, rounded)
                _fill_tables(rounded, tables)
                _add_selected(matrix.words[word], tables, sums)
            _add_out_of_lanes(sums, matrix, gains, totals, out[first : first + _LANES])


def product(rows: np.ndarray, matrix: FlagMatrix) -> np.ndarray:
    """``rows @ matrix`` in float32. Each number of a row is rounded by at most 3.3% of its neighbours' mean size."""
    out = np.zeros((len(rows), matrix.words.shape[1]), f32)
    blocks = -(-len(rows) // _LANES)
    over_rows(_product, blocks, blocks * matrix.words.size * 6.0, np.require(rows, f32, ["C", "W"]), matrix, out)
    return out


@kernel
def _selected_sums(row: np.ndarray, words: np.ndarray, out: np.ndarray) -> None:
    lanes, nothing = np.empty(16, f32), splat(f32(0))
    for column in range(len(out)):
        total = nothing
        for word in range(len(words)):
            for quarter in range(4):
                flags = words[word, column] >> u64(16 * quarter)
                total = total + where(flags, load(row, 64 * word + 16 * quarter), nothing)
        store(lanes, 0, total)
        for lane in range(16):
            out[column] += lanes[lane]


def exact_product(row: np.ndarray, matrix: FlagMatrix) -> np.ndarray:
    """``row @ matrix`` for one row, without rounding it."""
    padded, out = np.zeros(64 * len(matrix.words), f32), np.zeros(matrix.words.shape[1], f32)
    padded[: len(row)] = row
    _selected_sums(padded, matrix.words, out)
    return out * f32(matrix.if_set - matrix.if_clear) + f32(matrix.if_clear * padded.sum(dtype=np.float64))
