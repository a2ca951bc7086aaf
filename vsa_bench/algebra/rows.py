"""The forms in which a batch of vectors is held. Every form can give its array form, one vector a row."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from vsa_bench import kernels
from vsa_bench.checks import as_array
from vsa_bench.errors import VsaError, check_memory
from vsa_bench.returns import wrong_return

if TYPE_CHECKING:
    from vsa_bench.kernels.cycles import Cycle

Index = slice | np.ndarray
Move = Callable[[np.ndarray], np.ndarray]
CycleOf = Callable[[int], "Cycle"]


class Rows:
    """The base class of the forms in which a batch is held. A batch is never changed once made.

    Args:
        values: C-contiguous, of shape (vectors, width). The width and type are the form's own.

    >>> rows = Dense(np.array([[1, 2, 3], [4, 5, 6]], np.float32))
    >>> rows.take(np.array([1])).array().tolist()
    [[4.0, 5.0, 6.0]]
    >>> len(Dense.join([rows, rows.picked(slice(1)), rows.like(-rows.values)]))
    5
    >>> Dense.from_stored(rows.to_stored(), template=rows).values.shape
    (2, 3)
    """

    __slots__ = ("values",)

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def like(self, values: np.ndarray) -> Self:
        """Other rows in this form, from ``values`` of shape (any, width)."""
        return type(self)(values)

    def array(self) -> np.ndarray:
        """The array form, of shape (vectors, components), which callers must not write to."""
        return self.values

    def take(self, index: Index) -> Self:
        """The rows at an ``index``, which is a slice or integers of shape (n,), in this form."""
        if isinstance(index, slice):
            return self.like(np.ascontiguousarray(self.values[index]))
        check_memory(len(index) * self.values.strides[0], "the rows picked")
        return self.like(self.values.take(index, axis=0))

    def picked(self, index: Index) -> Self:
        """`take` by an ``index``, for rows that leave their batch: a form that pads them to one layout undoes that."""
        return self.take(index)

    def in_parts(self, length: int, total: int | None = None) -> Iterator[Self]:
        """Consecutive runs of ``length`` rows. A batch of one row is repeated to match one of ``total`` rows.

        >>> [len(part) for part in Dense(np.ones((5, 8), np.float32)).in_parts(2)]
        [2, 2, 1]
        """
        if (total or len(self)) <= length:
            yield self
            return
        for start in range(0, total or len(self), length):
            yield self if len(self) == 1 else self.take(slice(start, start + length))

    def rearranged(self, move: Move) -> "Rows":
        """The rows after ``move``, which reorders the columns of an array of any type, of shape (vectors, components).

        >>> Dense(np.array([[1.0, 2.0, 3.0]])).rearranged(lambda array: array[:, ::-1].copy()).array().tolist()
        [[3.0, 2.0, 1.0]]
        """
        return self.like(move(self.values))

    def rolled(self, places: np.ndarray) -> "Rows":
        """The rows after ``np.roll`` by ``places``: integers of shape (1,), or (vectors,) for one each.

        >>> Dense(np.array([[1, 2, 3]], np.float32)).rolled(np.array([1])).array().tolist()
        [[3.0, 1.0, 2.0]]
        """
        return self.rearranged(lambda values: kernels.dense.rotate(values, places))

    def cycled(self, cycle_of: CycleOf, steps: np.ndarray) -> "Rows":
        """The rows after steps along a cycle of their components.

        Args:
            cycle_of: Gives the `Cycle` for any number of components.
            steps: Integers of shape (1,), or (vectors,) for one each. Negative ones go back.

        >>> cycle_of = lambda size: kernels.cycles.Cycle(np.arange(size)[::-1].copy())
        >>> Dense(np.array([[1, 2, 3]], np.float32)).cycled(cycle_of, np.array([1])).array().tolist()
        [[2.0, 3.0, 1.0]]
        """
        return self.rearranged(lambda values: cycle_of(values.shape[1]).move(values, steps))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """One batch of all the rows of ``parts``, which are in this form and of one width."""
        return parts[0].like(np.concatenate([part.values for part in parts]))

    def to_stored(self) -> dict[str, np.ndarray]:
        """The arrays that a codebook file keeps, by name."""
        return {"values": self.values}

    @classmethod
    def from_stored(cls, arrays: Mapping[str, np.ndarray], template: "Rows") -> "Rows":
        """The rows that `to_stored` made ``arrays`` of. ``template`` is a row of the space, to check the shape by."""
        return cls(checked_values(arrays["values"], template.array().shape[1], template.array().dtype))


def plain_array(given: Any, what: str) -> np.ndarray:
    """An array, nested lists or a tensor as a NumPy array. torch's tensors are known by their methods."""
    if hasattr(given, "detach"):
        given = given.detach().cpu().to_dense().resolve_conj()
        given = given.float() if given.is_floating_point() and given.element_size() < 4 else given  # such as bfloat16
    try:
        return as_array(given, what)
    except (TypeError, RuntimeError) as error:
        raise VsaError(f"{what} cannot be read as an array: {error}") from None


def returned_rows(method: Any, result: Any, count: int) -> Rows:
    if not (isinstance(result, Rows) and len(result.values) == count):
        raise wrong_return(method, result, f"Rows of length {count:,}")
    return result


def checked_values(values: np.ndarray, width: int, *dtypes: object) -> np.ndarray:
    """A stored array, C-contiguous, once it is known to be safe for kernels, which do not check bounds.

    Args:
        values: Must be finite, and of shape (any, width).
        width: The length of a row.
        dtypes: The types that it may have.

    >>> checked_values(np.zeros((2, 3), np.int8), 4, np.int8)
    Traceback (most recent call last):
    vsa_bench.errors.VsaError: it holds int8 of shape (2, 3), which does not fit its scheme
    """
    if values.ndim != 2 or values.shape[1] != width or values.dtype not in dtypes:
        raise VsaError(f"it holds {values.dtype} of shape {values.shape}, which does not fit its scheme")
    if not np.isfinite(values).all():
        raise VsaError("it holds NaN or infinity")
    return np.ascontiguousarray(values)


class Dense(Rows):
    """The array form itself: ``values`` is float32 or complex64, of shape (vectors, components).

    >>> Dense(np.ones((2, 8), np.float32)).array().shape
    (2, 8)
    """

    __slots__ = ()


class Packed(Rows):
    """The base class of forms whose width in memory does not tell their number of components.

    Args:
        values: Of shape (vectors, width).
        dim: The components in a vector.

    >>> class Nibbles(Packed):
    ...     def array(self):
    ...         return np.hstack([self.values & 15, self.values >> 4])[:, : self.dim].astype(np.float32)
    >>> Nibbles(np.array([[0x31, 0x02]], np.uint8), dim=3).array().tolist()
    [[1.0, 2.0, 3.0]]
    """

    __slots__ = ("dim",)

    def __init__(self, values: np.ndarray, dim: int) -> None:
        self.values = values
        self.dim = dim

    def like(self, values: np.ndarray) -> Self:
        return type(self)(values, self.dim)


class Bits(Packed):
    """Signs packed as `vsa_bench.kernels.bits` lays them out, with a set bit for -1.

    Args:
        values: uint64, of shape (vectors, ceil(dim / 64)), with the padding clear.
        dim: The components in a vector.

    >>> Bits(np.array([[0b001]], np.uint64), dim=3).array().tolist()
    [[-1.0, 1.0, 1.0]]
    """

    __slots__ = ()

    def array(self) -> np.ndarray:
        return kernels.bits.unpack(self.values, self.dim)

    def rearranged(self, move: Move) -> Rows:
        return self.like(kernels.bits.pack(move(kernels.bits.unpack(self.values, self.dim, np.int8)) < 0))

    def rolled(self, places: np.ndarray) -> Rows:
        return self.like(kernels.bits.rotate(self.values, self.dim, places))

    def cycled(self, cycle_of: CycleOf, steps: np.ndarray) -> Rows:
        def move(words: np.ndarray, steps: np.ndarray, out: np.ndarray) -> None:
            out[:] = Rows.cycled(self.like(words), cycle_of, steps).values

        out = kernels.batches.paired_result(self.values, steps, self.values.shape[1], np.uint64)
        return self.like(kernels.batches.in_blocks(move, out, self.values, steps, block_bytes=1 << 19))

    @classmethod
    def from_stored(cls, arrays: Mapping[str, np.ndarray], template: Rows) -> Rows:
        dim = template.array().shape[1]
        values = checked_values(arrays["values"], (dim + 63) // 64, np.uint64)
        if dim % 64 and (values[:, -1] >> np.uint64(dim % 64)).any():
            raise VsaError(f"it holds bits past component {dim}")
        return cls(values, dim)


class Integers(Rows):
    """Sums of signs, in the narrowest type that cannot wrap.

    Args:
        values: Of shape (vectors, components), and of the type ``dtype_for(bound)``.
        bound: The most signs in any sum.

    >>> Integers(np.array([[200, -4]], Integers.dtype_for(200)), bound=200).array().tolist()
    [[200.0, -4.0]]
    """

    __slots__ = ("bound",)
    LARGEST = (1 << 31) - 1

    def __init__(self, values: np.ndarray, bound: int) -> None:
        self.values = values
        self.bound = bound

    @staticmethod
    def dtype_for(bound: int) -> type:
        """The narrowest integer type that holds ``bound`` and its negative."""
        return np.int8 if bound < 1 << 7 else np.int16 if bound < 1 << 15 else np.int32

    def like(self, values: np.ndarray) -> Self:
        return type(self)(values, self.bound)

    def array(self) -> np.ndarray:
        return self.values.astype(np.float32)

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(np.concatenate([part.values for part in parts]), max(part.bound for part in parts))

    def to_stored(self) -> dict[str, np.ndarray]:
        return {"values": self.values, "bound": np.array(self.bound)}

    @classmethod
    def from_stored(cls, arrays: Mapping[str, np.ndarray], template: Rows) -> Rows:
        bound = int(arrays["bound"])
        values = checked_values(arrays["values"], template.array().shape[1], cls.dtype_for(bound))
        if values.size and not -bound <= int(values.min()) <= int(values.max()) <= bound <= cls.LARGEST:
            raise VsaError(f"it holds sums beyond their stated bound of {bound}")
        return cls(values, bound)
