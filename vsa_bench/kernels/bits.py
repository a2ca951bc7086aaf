"""Signs packed in 64-bit words: component i is bit ``i % 64`` of word ``i // 64``, set for -1.

Bits past ``dim`` are always clear.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from vsa_bench.errors import check_memory
from vsa_bench.kernels.batches import paired_result, paired_row
from vsa_bench.kernels.draws import word
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import reinterpret, splat, store, where
from vsa_bench.kernels.threads import over_rows

u64 = np.uint64


def pack(negative: np.ndarray) -> np.ndarray:
    """Pack rows of booleans."""
    rows, dim = negative.shape
    words = np.zeros((rows, (dim + 63) // 64), u64)
    words.view(np.uint8)[:, : (dim + 7) // 8] = np.packbits(negative, axis=1, bitorder="little")
    return words


@inline
def spread(words: Any, out: Any, offset: Any, if_set: Any, if_clear: Any) -> None:
    """Write one of two bytes for every bit of a row, padding included."""
    for i in range(len(words)):
        store(out, offset + 64 * i, where(words[i], splat(if_set), splat(if_clear)))


def unpacked_row(rows: Any, index: Any, signs: Any, dim: Any) -> Any:
    """In a kernel, one row of numbers; packed bits are spread into the int8 scratch row ``signs``."""
    raise NotImplementedError("only kernels call this")


@overload(unpacked_row, strict=False)
def _(rows: Any, index: Any, signs: Any, dim: Any) -> Callable[..., Any]:
    def from_bits(rows: Any, index: Any, signs: Any, dim: Any) -> Any:
        spread(rows[index], signs, 0, np.int8(-1), np.int8(1))
        return signs[:dim]

    def from_numbers(rows: Any, index: Any, signs: Any, dim: Any) -> Any:
        return rows[index]

    return from_bits if rows.dtype == types.uint64 else from_numbers


@kernel
def _unpack(words: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    signs = np.empty(64 * words.shape[1], np.int8)
    for row in range(start, stop):
        spread(words[row], signs, 0, np.int8(-1), np.int8(1))
        for i in range(out.shape[1]):
            out[row, i] = signs[i]


def unpack(words: np.ndarray, dim: int, dtype: Any = np.float32) -> np.ndarray:
    """Rows of -1 and +1."""
    check_memory(len(words) * dim * np.dtype(dtype).itemsize, "the unpacked vectors")
    out = np.empty((len(words), dim), dtype)
    over_rows(_unpack, len(out), out.nbytes * 0.04, words, out)
    return out


@kernel
def _multiply(words: np.ndarray, values: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    signs = np.empty(64 * words.shape[1], np.int8)
    for row in range(start, stop):
        spread(paired_row(words, row), signs, 0, np.int8(-1), np.int8(1))
        source, target = paired_row(values, row), out[row]
        for i in range(len(target)):
            target[i] = -source[i] if signs[i] < 0 else source[i]


def multiply(words: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The product of packed signs and unpacked numbers, in the numbers' type."""
    out = paired_result(words, values, values.shape[1], values.dtype)
    over_rows(_multiply, len(out), out.nbytes * 0.05, words, values, out)
    return out


@kernel
def _add(words: np.ndarray, values: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    signs, others = np.empty(64 * words.shape[1], np.int8), np.empty(64 * words.shape[1], np.int8)
    for row in range(start, stop):
        spread(paired_row(words, row), signs, 0, np.int8(-1), np.int8(1))
        source, target = unpacked_row(values, min(row, len(values) - 1), others, out.shape[1]), out[row]
        for i in range(len(target)):
            target[i] = source[i] + signs[i]


def add(words: np.ndarray, values: np.ndarray, dim: int, dtype: Any) -> np.ndarray:
    """The sum of packed signs and other rows, packed or not, in a type that must hold it."""
    out = paired_result(words, values, dim, dtype)
    over_rows(_add, len(out), out.nbytes * 0.05, words, values, out)
    return out


@kernel
def add_up(words: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    """Add the signs of rows ``ends[g - 1]:ends[g]`` to ``out[g]``, whose type must hold the sum."""
    width, plus, minus = words.shape[1], splat(np.int8(1)), splat(np.int8(-1))
    partial = np.empty(64 * width, np.int8)
    start = 0
    for group in range(len(ends)):
        target = out[group]
        for first in range(start, ends[group], 127):  # as many as a byte can count
            for column in range(width):
                total = splat(np.int8(0))
                for row in range(first, min(first + 127, ends[group])):
                    total = total + where(words[row, column], minus, plus)
                store(partial, 64 * column, total)
            for i in range(len(target)):
                target[i] += partial[i]
        start = ends[group]


@inline
def digest(values: Any, key: Any) -> Any:
    """A hash of a key and a row of numbers, the same whatever type holds them."""
    base, total = word(key, 0), u64(0)
    for i in range(len(values)):
        value = np.float32(values[i])
        pattern = u64(reinterpret(value, np.uint32)) if value != 0 else u64(0)
        total += digest_term(base, pattern, i)
    return word(total, 0)


@inline
def digest_term(base: Any, pattern: Any, place: Any) -> Any:
    """What one number adds to a `digest`, given its bits as a float32."""
    return word(base, (u64(pattern) << u64(32)) | u64(place))


@kernel
def _threshold(values: np.ndarray, key: int, out: np.ndarray, start: int, stop: int) -> None:
    flags = np.zeros(64 * out.shape[1], np.uint8)
    eights = flags.view(u64)
    for row in range(start, stop):
        source = values[row]
        for i in range(len(source)):
            flags[i] = np.uint8(source[i] < 0) | np.uint8(source[i] == 0) << 1
        coins = digest(source, key)
        for column in range(out.shape[1]):
            negative = tied = u64(0)
            for byte in range(8):
                negative |= _low_bits(eights[8 * column + byte]) << u64(8 * byte)
                tied |= _low_bits(eights[8 * column + byte] >> u64(1)) << u64(8 * byte)
            out[row, column] = negative | (tied & word(coins, column))


@inline
def _low_bits(eight_bytes: Any) -> Any:
    return ((eight_bytes & u64(0x0101010101010101)) * u64(0x0102040810204080)) >> u64(56)


def threshold(values: np.ndarray, key: int) -> np.ndarray:
    """Pack the signs of rows. A zero takes a bit hashed from the key and its whole row."""
    out = np.empty((len(values), (values.shape[1] + 63) // 64), u64)
    over_rows(_threshold, len(out), values.size * 0.5, values, key, out)
    return out


@inline
def _shift_up(source: Any, target: Any, places: Any) -> None:
    words, bits = places // 64, u64(places % 64)
    shifted = target[words:]
    for i in range(len(shifted)):
        shifted[i] |= source[i] << bits
    carried = shifted[1:]
    for i in range(len(carried) if bits else 0):
        carried[i] |= source[i] >> (u64(64) - bits)


@inline
def _shift_down(source: Any, target: Any, places: Any) -> None:
    kept, bits = source[places // 64 :], u64(places % 64)
    for i in range(len(kept)):
        target[i] |= kept[i] >> bits
    carried = kept[1:]
    for i in range(len(carried) if bits else 0):
        target[i] |= carried[i] << (u64(64) - bits)


@kernel
def _rotate(words: np.ndarray, dim: int, places: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    used = ~u64(0) >> u64(-dim % 64)
    up = places[0] % dim if len(places) else 0
    for row in range(start, stop):
        source, target = paired_row(words, row), out[row]
        if len(places) > 1:
            up = places[row] % dim
        for i in range(len(target)):
            target[i] = 0
        _shift_up(source, target, up)
        _shift_down(source, target, dim - up)
        target[len(target) - 1] &= used


def rotate(words: np.ndarray, dim: int, places: np.ndarray) -> np.ndarray:
    """``np.roll`` of each row by its own number of places."""
    out = paired_result(places, words, words.shape[1], u64)
    over_rows(_rotate, len(out), out.size * 0.3 + len(out) * 6, words, dim, places, out)
    return out
