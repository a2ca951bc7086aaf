"""One vector, or a batch of them, that knows its scheme."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from vsa_bench.algebra.exponents import raised
from vsa_bench.algebra.rows import Index, Rows
from vsa_bench.algebra.search import equal
from vsa_bench.errors import VsaError

if TYPE_CHECKING:
    from vsa_bench.algebra.scheme import Scheme


class BadIndex(VsaError, IndexError):
    """An index that a batch does not take."""


class NotABatch(VsaError, TypeError):
    """A single vector was used as a batch."""


class NeedsCopy(VsaError, ValueError):
    """The array of these vectors cannot be a view."""


def _as_float(number: Real) -> float:
    try:
        return float(number)
    except OverflowError:
        raise VsaError("the number is too large to scale a vector by") from None


class Vector:
    """One vector or a batch, which knows its scheme and never changes. A scheme's calls make them.

    ``*`` binds, from the left, or scales by a number; ``+`` and ``-`` superpose; ``~`` gives the inverse, and ``**`` a
    power under binding. A batch has a length and takes an index, a slice, an index array or a mask. ``np.asarray``
    gives the shape (dim,), or (vectors, dim) for a batch.

    Args:
        scheme: The scheme that it belongs to.
        rows: Its components, in one of the space's forms, with one row for each vector.
        single: Whether it is one vector, and not a batch of one.
        totals: The sums behind a thresholded superposition, with as many rows.

    >>> import vsa_bench as vsa
    >>> batch = vsa.scheme("map", 64).symbols(3)
    >>> a, b, c = batch
    >>> a * (a * b + a * c) == b + c
    True
    >>> np.asarray(batch[1:]).shape
    (2, 64)
    >>> s = vsa.scheme("fhrr", 64)
    >>> (x,) = s.symbols(1)
    >>> round(s.similarity(~x * x**2.5, x**1.5), 3)
    1.0
    """

    __slots__ = ("left_only", "rows", "scheme", "single", "totals")
    __array_ufunc__ = None

    def __init__(self, scheme: Scheme, rows: Rows, single: bool = False, totals: Rows | None = None) -> None:
        self.scheme = scheme
        self.rows = rows
        self.single = single
        self.totals = totals
        """The sums behind a thresholded superposition."""
        self.left_only = False
        """Whether ``~`` or a negative power made this, under a binding whose inverse holds on the left alone."""

    def as_batch(self) -> Vector:
        return Vector(self.scheme, self.rows, False, self.totals) if self.single else self

    def __len__(self) -> int:
        if self.single:
            raise NotABatch("this is a single vector, not a batch, so it has no length and takes no index")
        return len(self.rows.values)

    def __bool__(self) -> bool:
        return len(self.rows.values) > 0

    def __iter__(self) -> Iterator[Vector]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> Vector:
        count = len(self)
        if isinstance(key, slice):
            try:
                return self._taken(key, False)
            except (TypeError, ValueError) as error:
                raise BadIndex(str(error)) from None
        index = np.asarray(key)
        if index.dtype.kind == "b" and index.shape == (count,):
            index = np.flatnonzero(index)
        if index.ndim > 1 or isinstance(key, tuple) or (index.dtype.kind not in "iu" and index.size):
            raise BadIndex(f"a batch takes an integer, a slice, a list of integers or a mask of length {count}")
        try:
            return self._taken(index.astype(np.intp, copy=False).reshape(-1), index.ndim == 0)
        except IndexError:
            raise BadIndex(f"index {key} is out of range for a batch of {count}") from None

    def _taken(self, index: Index, single: bool) -> Vector:
        totals = None if self.totals is None else self.totals.picked(index)
        taken = Vector(self.scheme, self.rows.picked(index), single, totals)
        taken.left_only = self.left_only
        return taken

    def __mul__(self, other: Any) -> Vector:
        if type(other) is not Vector:
            if isinstance(other, Real):
                return self.scheme.scale(self, _as_float(other))
        elif other.left_only:
            raise VsaError(
                f"the inverse in {other.scheme.name!r} holds on the left only, so trace * ~role does not unbind; write "
                "~role * trace, or unbind(filler, trace, side='filler') to find a role"
            )
        return self.scheme.bind(self, other)

    def __invert__(self) -> Vector:
        inverse = self.scheme.inverse(self)
        inverse.left_only = not (self.scheme.binding.two_sided_inverse or self.left_only)
        return inverse

    def __pow__(self, exponents: Any) -> Vector:
        power = Vector(self.scheme, raised(self.scheme, self.rows, exponents), self.single and np.ndim(exponents) == 0)
        power.left_only = not self.scheme.binding.two_sided_inverse and bool(np.any(np.asarray(exponents) < 0))
        return power

    def __rmul__(self, other: Any) -> Vector:
        return self * other

    def __truediv__(self, other: float) -> Vector:
        if not isinstance(other, Real) or not other:
            raise VsaError("a vector can be divided only by a number other than 0; unbind undoes a binding")
        return self * (1 / _as_float(other))

    def __neg__(self) -> Vector:
        return self.scheme.scale(self, -1.0)

    def __add__(self, other: Vector) -> Vector:
        return self.scheme.add(self, other)

    def __radd__(self, other: Any) -> Vector:
        return self if type(other) is int and other == 0 else self + other  # sum() starts from 0

    def __sub__(self, other: Vector) -> Vector:
        return self.scheme.add(self, self.scheme.scale(other, -1.0))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Vector):
            return NotImplemented
        if (
            self.scheme != other.scheme
            or self.single != other.single
            or len(self.rows.values) != len(other.rows.values)
        ):
            return False
        return equal(self.scheme.space, self.rows, other.rows)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is None or copy:
            return np.asarray(self.scheme.to_numpy(self), dtype)
        values = self.rows.values
        if type(self.rows).array is not Rows.array or (dtype is not None and dtype != values.dtype):
            raise NeedsCopy("these vectors are held in another form or type, so their array is a copy; omit copy=False")
        view = values[0] if self.single else values.view()
        view.flags.writeable = False
        return view

    def __repr__(self) -> str:
        return f"<{'vector' if self.single else f'{len(self.rows.values)} vectors'} of {self.scheme}>"
