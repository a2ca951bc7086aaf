"""The forms in which a batch of vectors is held. Every form can give its array form, one vector a row."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from vsa_bench import kernels
from vsa_bench.errors import VsaError, check_memory
from vsa_bench.returns import wrong_return

if TYPE_CHECKING:
    from vsa_bench.kernels.cycles import Cycle

Index = slice | np.ndarray
Move = Callable[[np.ndarray], np.ndarray]
CycleOf = Callable[[int], "Cycle"]


class Rows:
    """A batch that is never changed once made. ``values`` is C-contiguous, with one row for each vector."""

    __slots__ = ("values",)

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def like(self, values: np.ndarray) -> Self:
        """Other rows in this form."""
        return type(self)(values)

    def array(self) -> np.ndarray:
        """The array form, which callers must not write to."""
        return self.values

    def take(self, index: Index) -> Self:
        if isinstance(index, slice):
            return self.like(np.ascontiguousarray(self.values[index]))
        check_memory(len(index) * self.values.strides[0], "the rows picked")
        return self.like(self.values.take(index, axis=0))

    def picked(self, index: Index) -> Self:
        """`take` for rows that leave their batch: a form that pads rows to one layout drops the padding here."""
        return self.take(index)

    def in_parts(self, length: int, total: int | None = None) -> Iterator[Self]:
        """Consecutive runs of ``length`` rows. A batch of one row is repeated to match one of ``total`` rows."""
        if (total or len(self)) <= length:
            yield self
            return
        for start in range(0, total or len(self), length):
            yield self if len(self) == 1 else self.take(slice(start, start + length))

    def rearranged(self, move: Move) -> "Rows":
        """The rows after ``move``, which reorders the components of a 2-D array of any type."""
        return self.like(move(self.values))

    def rolled(self, places: np.ndarray) -> "Rows":
        """``np.roll`` by one number of places, or by one for each row."""
        return self.rearranged(lambda values: kernels.dense.rotate(values, places))

    def cycled(self, cycle_of: CycleOf, steps: np.ndarray) -> "Rows":
        """The rows after steps along a cycle, which ``cycle_of`` gives for any number of components."""
        return self.rearranged(lambda values: cycle_of(values.shape[1]).move(values, steps))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return parts[0].like(np.concatenate([part.values for part in parts]))

    def to_stored(self) -> dict[str, np.ndarray]:
        """The arrays that a codebook file keeps."""
        return {"values": self.values}

    @classmethod
    def from_stored(cls, arrays: Mapping[str, np.ndarray], template: "Rows") -> "Rows":
        """Read `to_stored` back. ``template`` is a row of the space, by which to check the shape."""
        return cls(checked_values(arrays["values"], template.array().shape[1], template.array().dtype))


def returned_rows(method: Any, result: Any, count: int) -> Rows:
    if not (isinstance(result, Rows) and len(result.values) == count):
        raise wrong_return(method, result, f"Rows of length {count:,}")
    return result


def checked_values(values: np.ndarray, width: int, *dtypes: object) -> np.ndarray:
    """A stored array, once it is known to be safe for kernels, which do not check bounds."""
    if values.ndim != 2 or values.shape[1] != width or values.dtype not in dtypes:
        raise VsaError(f"it holds {values.dtype} of shape {values.shape}, which does not fit its scheme")
    if not np.isfinite(values).all():
        raise VsaError("it holds NaN or infinity")
    return np.ascontiguousarray(values)


class Dense(Rows):
    """The array form itself."""

    __slots__ = ()


class Packed(Rows):
    """Rows whose width in memory does not tell their number of components."""

    __slots__ = ("dim",)

    def __init__(self, values: np.ndarray, dim: int) -> None:
        self.values = values
        self.dim = dim

    def like(self, values: np.ndarray) -> Self:
        return type(self)(values, self.dim)


class Bits(Packed):
    """Signs packed in uint64, as `vsa_bench.kernels.bits` lays them out."""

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
    """Sums of at most ``bound`` signs, in the narrowest type that cannot wrap."""

    __slots__ = ("bound",)
    LARGEST = (1 << 31) - 1

    def __init__(self, values: np.ndarray, bound: int) -> None:
        self.values = values
        self.bound = bound

    @staticmethod
    def dtype_for(bound: int) -> type:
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
