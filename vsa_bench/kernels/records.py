"""Sums of packed bindings, one for each field of a record.

They are counted without unpacking, in bit planes: plane p holds bit p of every component's count.
"""

from typing import Any

import numpy as np

from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import aligned, load, splat, store, where
from vsa_bench.kernels.threads import over_rows

u64 = np.uint64
_GROUP = 16  # fields that are counted in registers, before a carry goes to the planes in memory


@inline
def _carried(plane: Any, one: Any, other: Any) -> Any:
    """The carry, and the plane after adding two bits to it."""
    differ = one ^ other
    return (one & other) | (differ & plane), differ ^ plane


@inline
def _bound(table: Any, at: Any, offsets: Any, term: Any) -> Any:
    place = u64(2 * term)  # unsigned, which spares the test for a place counted from the end
    return load(table, at + offsets[place]) ^ load(table, at + offsets[place + u64(1)])


@inline
def _quartet(table: Any, at: Any, offsets: Any, term: Any, ones: Any, twos: Any) -> Any:
    first, ones = _carried(ones, _bound(table, at, offsets, term), _bound(table, at, offsets, term + 1))
    second, ones = _carried(ones, _bound(table, at, offsets, term + 2), _bound(table, at, offsets, term + 3))
    carry, twos = _carried(twos, first, second)
    return carry, ones, twos


@inline
def _count_column(table: Any, column: Any, offsets: Any, planes: Any) -> None:
    """Count 512 components. ``offsets`` holds those of a role and of a code in turn."""
    at, stride = 8 * column * table.shape[1], planes.shape[1]
    ones = twos = fours = eights = waiting = splat(u64(0))
    for octet in range(len(offsets) // 16):
        first, ones, twos = _quartet(table, at, offsets, 8 * octet, ones, twos)
        second, ones, twos = _quartet(table, at, offsets, 8 * octet + 4, ones, twos)
        carry, fours = _carried(fours, first, second)
        if octet % 2:
            carry, eights = _carried(eights, waiting, carry)
            for place in range(8 * column + 4 * stride, planes.size, stride):
                plane = load(planes, place)
                store(planes, place, plane ^ carry)
                carry = carry & plane
        waiting = carry
    for place, plane in enumerate((ones, twos, fours, eights)):
        store(planes, 8 * column + place * stride, plane)


@inline
def _subtract_counts(planes: Any, first: Any, scratch: Any, target: Any) -> None:
    """Take twice the counts in up to eight planes, which fill one byte for each component, from ``target``."""
    for column in range(planes.shape[1]):
        counts = nothing = splat(np.uint8(0))
        for place in range(first, min(first + 8, len(planes))):
            counts = counts | where(planes[place, column], splat(np.uint8(1 << (place - first))), nothing)
        store(scratch, 64 * column, counts)
    weight = np.int32(2 << first)
    for i in range(len(target)):
        target[i] -= scratch[i] * weight


@kernel
def _sums(table: np.ndarray, places: np.ndarray, depth: int, out: np.ndarray, start: int, stop: int) -> None:
    fields, blank = places.shape[1], 8 * (table.shape[1] - 1)
    offsets = np.empty(2 * (fields + _GROUP), np.int64)
    planes, scratch = np.empty((depth, 8 * len(table)), u64), np.empty(512 * len(table), np.uint8)
    for row in range(start, stop):
        filled = 0
        for field in range(fields):
            offsets[2 * filled], offsets[2 * filled + 1] = 8 * field, 8 * (fields + places[row, field])
            filled += places[row, field] >= 0
        used = 2 * (filled + -filled % _GROUP)
        offsets[2 * filled : used], planes[:] = blank, 0
        for column in range(len(table)):
            _count_column(table, column, offsets[:used], planes)
        target = out[row]
        target[:] = filled
        for first in range(0, depth, 8):
            _subtract_counts(planes, first, scratch, target)


def xor_sums(roles: np.ndarray, codes: np.ndarray, dim: int, places: np.ndarray) -> np.ndarray:
    """For each row of ``places``, the sum of the signs of ``roles[f] ^ codes[places[f]]``, as int16 if it fits.

    ``places`` is int32 of shape (records, fields), and -1 leaves a field out.
    """
    width = roles.shape[1]
    rows = np.pad(np.concatenate([roles, codes]), ((0, 1), (0, -width % 8)))  # the last row is blank
    table = aligned(rows.size, u64).reshape(-1, len(rows), 8)  # by columns of 512 bits
    table[...] = rows.reshape(len(rows), -1, 8).swapaxes(0, 1)
    out = np.empty((len(places), dim), np.int16 if len(roles) < 1 << 15 else np.int32)
    depth = max(4, len(roles).bit_length())
    over_rows(_sums, len(out), places.size * width * 0.25 + out.size, table, places, depth, out)
    return out
