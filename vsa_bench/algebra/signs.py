"""Spaces whose symbols are signs, held as packed bits, with sums in narrow integers."""

import math

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.cells import Cells, sign_cells
from vsa_bench.algebra.overrides import shortcut
from vsa_bench.algebra.rows import Bits, Dense, Integers, Rows
from vsa_bench.algebra.space import Space, weighted_sums
from vsa_bench.algebra.stream import Stream
from vsa_bench.errors import VsaError, check_memory


def _bound(rows: Rows) -> float:
    """The most signs that these rows can be the sum of."""
    return 1 if isinstance(rows, Bits) else rows.bound if isinstance(rows, Integers) else math.inf


def _unpacked(rows: Rows) -> np.ndarray:
    return kernels.bits.unpack(rows.values, rows.dim, np.int8) if isinstance(rows, Bits) else rows.values


def _combine(operation: np.ufunc, left: Rows, right: Rows, bound: float) -> Rows:
    if bound > Integers.LARGEST:
        return Dense(operation(_unpacked(left), _unpacked(right), dtype=np.float32))
    dtype = Integers.dtype_for(int(bound))
    return Integers(operation(_unpacked(left), _unpacked(right), dtype=dtype), int(bound))


class SignSpace(Space):
    """Symbols of -1 and +1, in a space that also holds any real vector.

    ``dim``, ``settings`` and ``key`` are as for `Space`.

    >>> SignSpace(128, {}, 0).draw(3, Stream(0)).values.shape  # two words for each symbol
    (3, 2)
    >>> space = SignSpace(2, {}, 0)
    >>> space.multiply(space.wrap(np.array([[1, -1]])), space.wrap(np.array([[3, 4]]))).array().tolist()
    [[3.0, -4.0]]
    """

    forms = (Bits, Integers, Dense)
    unit_components = True

    @property
    def symbol_bytes(self) -> float:
        return 8 * ((self.dim + 63) // 64)

    def draw(self, count: int, rng: Stream) -> Rows:
        return Bits(rng.bits(count, self.dim), self.dim)

    def hold(self, array: np.ndarray) -> Rows:
        magnitudes = np.abs(array)
        largest = float(magnitudes.max(initial=1))
        if largest == 1 and magnitudes.min(initial=1) == 1:
            return Bits(kernels.bits.pack(array < 0), self.dim)
        if largest < 1 << 24 and (array == np.rint(array)).all():
            bound = 2 * int(largest)  # a sum of k signs has k + 1 values, two apart
            return Integers(array.astype(Integers.dtype_for(bound)), bound)
        return Dense(array)

    def symbols_near(self, points: np.ndarray, like: Rows) -> Rows:
        return Bits(kernels.bits.threshold(points, self.key), self.dim)

    @shortcut("embed")
    def comparable(self, left: Rows, right: Rows) -> tuple[np.ndarray, np.ndarray, int]:
        return left.values, right.values, self.dim

    def add(self, left: Rows, right: Rows) -> Rows:
        bound = _bound(left) + _bound(right)
        if isinstance(right, Bits):
            left, right = right, left
        if not isinstance(left, Bits) or bound > Integers.LARGEST:
            return _combine(np.add, left, right, bound)
        bound = int(bound)
        return Integers(kernels.bits.add(left.values, right.values, self.dim, Integers.dtype_for(bound)), bound)

    def multiply(self, left: Rows, right: Rows) -> Rows:
        """``left`` times ``right``, component by component, in the narrowest form that holds it."""
        if isinstance(right, Bits):
            left, right = right, left
        if not isinstance(left, Bits):
            return _combine(np.multiply, left, right, max(_bound(left), 1) * max(_bound(right), 1))
        if isinstance(right, Bits):
            return Bits(left.values ^ right.values, self.dim)
        return right.like(kernels.bits.multiply(left.values, right.values))

    def add_up(self, rows: Rows, ends: np.ndarray, weights: np.ndarray | None) -> Rows:
        longest = len(rows.values) if len(ends) == 1 else int(np.diff(ends, prepend=0).max())
        if weights is not None or _bound(rows) * longest > Integers.LARGEST:
            return Dense(weighted_sums(rows.values, self.dim, ends, weights))
        bound = int(_bound(rows)) * longest
        check_memory(len(ends) * self.dim * 4, "the sums")
        out: np.ndarray = np.zeros((len(ends), self.dim), Integers.dtype_for(bound))
        if isinstance(rows, Bits):
            kernels.bits.add_up(rows.values, ends, out)
        else:
            kernels.sums.weighted(rows.values, np.ones(len(rows), np.int32), ends, out)
        return Integers(out, bound)

    def normalize(self, rows: Rows) -> Rows:
        return rows if isinstance(rows, Bits) else super().normalize(Dense(rows.array()))

    def stored_bits(self, rows: Rows) -> float:
        bound = _bound(rows)
        return self.dim * (32 if bound == math.inf else int(bound).bit_length())

    def cells(self, rows: Rows) -> Cells | None:
        """A sum of signs is stored as the count of those that are +1."""
        if not isinstance(rows, Integers):
            return sign_cells(rows) if isinstance(rows, Bits) else None
        doubled = rows.values.astype(np.int64) + rows.bound
        odd = doubled[:, :1] & 1  # a batch may hold sums of fewer signs than its bound
        if ((doubled & 1) != odd).any():
            return None
        return doubled >> 1, rows.bound.bit_length(), lambda counts: 2.0 * counts + (odd - rows.bound)


class BitSpace(SignSpace):
    """Bits and nothing else, shown as -1 and +1. Sums exist only as the counts behind a threshold.

    ``dim``, ``settings`` and ``key`` are as for `Space`.

    >>> BitSpace(2, {}, 0).wrap(np.array([[-1, 1]])).values.tolist()  # a set bit is -1
    [[1]]
    """

    kind = "binary"
    holds_sums = False

    def validate(self, array: np.ndarray) -> None:
        if (np.abs(array) != 1).any():
            raise VsaError("a binary vector holds only -1 and +1; for bits of 0 and 1, pass 1 - 2 * bits as int")
