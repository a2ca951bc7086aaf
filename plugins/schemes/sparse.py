"""Spaces of sparse bits, and what noise means in them.

A vector is embedded as its bits less their mean, so similarity is the correlation: unrelated vectors
score about 0 however many ones they have. Among symbols it ranks as the overlap does.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import (
    Bits,
    Dense,
    Noise,
    Packed,
    Rows,
    Space,
    Stream,
    Vector,
    VsaError,
    check_memory,
    option,
    shortcut,
)

from ..noise.dense import Flip, Gauss, QuantizeAnyShape
from ..noise.devices import Variation
from .voting import Choices, TwoTerms

_SMALLEST_BLOCK = 8  # whose place takes no more room than its bits


class Ones(Packed):
    """Bits of 0 and 1, packed as `vsa_bench.kernels.sparse` lays them out."""

    __slots__ = ()

    def _bytes(self) -> np.ndarray:
        check_memory(4 * len(self.values) * self.dim, "the unpacked vectors")
        return np.unpackbits(self.values.view(np.uint8), axis=1, count=self.dim, bitorder="little")

    def array(self) -> np.ndarray:
        return self._bytes().astype(np.float32)

    def rearranged(self, move: Callable[[np.ndarray], np.ndarray]) -> Rows:
        return self.like(kernels.bits.pack(move(self._bytes())))

    def rolled(self, places: np.ndarray) -> Rows:
        return self.like(kernels.bits.rotate(self.values, self.dim, places))

    def cycled(self, cycle_of: Callable[[int], Any], steps: np.ndarray) -> Rows:
        return self.like(kernels.sparse.cycle(self.values, cycle_of(self.dim), steps))

    @classmethod
    def from_stored(cls, arrays: Mapping[str, np.ndarray], template: Rows) -> Rows:
        return packed(template).like(Bits.from_stored(arrays, template).values)


class Places(Choices):
    """Rows with a single one in each block, as its place there. They are compared as `Ones`, which are then kept."""

    __slots__ = ("_ones",)

    def __init__(self, values: np.ndarray, size: int) -> None:
        self.values, self.size = values, size
        self._ones: Ones | None = None

    def ones(self) -> Ones:
        if self._ones is None:
            self._ones = Ones(kernels.places.pack(self.values, self.size), self.values.shape[1] * self.size)
        return self._ones

    def array(self) -> np.ndarray:
        return self.ones().array()

    def in_parts(self, length: int, total: int | None = None) -> Iterator[Any]:
        return self.ones().in_parts(length, total)  # or each search in parts would pack them again

    def rearranged(self, move: Callable[[np.ndarray], np.ndarray]) -> Rows:
        return self.ones().rearranged(move)

    def rolled(self, places: np.ndarray) -> Rows:
        return self.ones().rolled(places)

    def cycled(self, cycle_of: Callable[[int], Any], steps: np.ndarray) -> Rows:
        return self.ones().cycled(cycle_of, steps)

    @classmethod
    def from_stored(cls, arrays: Mapping[str, np.ndarray], template: Rows) -> Rows:
        return cls.checked(arrays, template)


def packed(rows: Rows) -> Rows:
    """`Places` as `Ones`, and any other form as it is."""
    return rows.ones() if isinstance(rows, Places) else rows


def _weights(rows: Rows) -> np.ndarray:
    """The ones in each row of `Ones` or `Places`."""
    if isinstance(rows, Places):
        return np.full(len(rows.values), rows.values.shape[1])
    return kernels.sparse.count(rows.values)


_BITS = (Ones, Places)


class Counts(Rows):
    """The sum behind a superposition. `Dense` rows, in these spaces, are points of the embedding."""

    __slots__ = ()


class Invert(Noise):
    """Each bit is inverted with probability P."""

    level_name = Flip.level_name

    def corrupt(self, array: np.ndarray, rng: Stream) -> np.ndarray:
        return (array != 0) ^ (rng.uniform(array.shape) < self.level)


class Drop(Noise):
    """Each one becomes a zero with probability P."""

    level_name = "share of components erased"

    def corrupt(self, array: np.ndarray, rng: Stream) -> np.ndarray:
        return array * (rng.uniform(array.shape) >= self.level)


class Rethreshold(Noise):
    """White noise against the variance of each vector's bits, which are then cut at one half."""

    levels, level_name = Gauss.levels, Gauss.level_name

    def corrupt(self, array: np.ndarray, rng: Stream) -> np.ndarray:
        spread = array.std(axis=1, keepdims=True) * np.float32(10 ** (-self.level / 20))
        return array + rng.normal(array.shape) * spread > 0.5


class Bitmap(QuantizeAnyShape):
    """Nothing is lost: the vector is stored component by component, and no longer as the places of its ones."""

    def corrupt(self, array: np.ndarray, rng: Stream) -> np.ndarray:
        return array

    def cells(self, vectors: Vector, rng: Stream) -> tuple:
        bits = int(self.level)
        return (vectors.rows.array() > 0) * np.uint32(2**bits - 1), bits, lambda numbers: numbers >> bits - 1


class UnevenOnes(Variation):
    """Each one is read with the gain of its cell."""

    @shortcut("corrupt")
    def apply(self, vectors: Vector, rng: Stream) -> Vector:
        read = self.corrupt(vectors.rows.array(), rng)
        return Vector(vectors.scheme, Dense(read - read.mean(axis=1, keepdims=True)), vectors.single)

    cell_capacity = Variation.cell_capacity


class _SparseBits(Space):
    forms = (Ones, Places, Counts, TwoTerms, Dense)
    holds_sums = isotropic = False
    independent = True
    noise_models = {"flip": Invert, "erase": Drop, "gauss": Rethreshold, "quantize": Bitmap, "variation": UnevenOnes}
    in_blocks: ClassVar[bool] = False
    weight: int
    """The ones in a symbol."""

    @property
    def symbol_bytes(self) -> float:
        return 8 * ((self.dim + 63) // 64)

    @property
    def symbol_length(self) -> float:
        return math.sqrt(self.weight * (1 - self.weight / self.dim))

    def _drawn(self, count: int, model: np.ndarray | None, share: float, rng: Stream) -> Rows:
        model = np.zeros(self.weight, np.intp) if model is None else model
        return Ones(kernels.sparse.draw(rng.key(), count, self.dim, model, share, self.in_blocks), self.dim)

    def draw(self, count: int, rng: Stream) -> Rows:
        return self._drawn(count, None, 0.0, rng)

    @shortcut("draw")
    def draw_correlated(self, count: int, correlation: float, rng: Stream) -> Rows:
        return self._drawn(count, np.flatnonzero(self.draw(1, rng).array()), math.sqrt(correlation), rng)

    def hold(self, array: np.ndarray) -> Rows:
        return Ones(kernels.bits.pack(array > 0), self.dim)

    def validate(self, array: np.ndarray) -> None:
        if not np.isin(array, (0, 1)).all():
            raise VsaError("a sparse binary vector holds only 0 and 1")

    def bits(self, rows: Rows) -> np.ndarray:
        """The packed rows or, for points of the embedding, the symbols nearest to them."""
        return packed(rows if isinstance(rows, _BITS) else self.symbols_near(rows.values, rows)).values

    def join(self, parts: list[Rows]) -> Rows:
        if len({type(part) for part in parts}) == 1:
            return super().join(parts)
        if all(isinstance(part, _BITS) for part in parts):
            return super().join([packed(part) for part in parts])
        if any(isinstance(part, Dense) for part in parts):
            return Dense(np.concatenate([self.embed(part) for part in parts]))
        return Counts(np.concatenate([part.array() for part in parts]))

    def embed(self, rows: Rows, like: Rows | None = None) -> np.ndarray:
        array = rows.array()
        return array if isinstance(rows, Dense) else array - array.mean(axis=1, keepdims=True)

    @shortcut("embed", "comparable")
    def similarities(self, left: Rows, right: Rows) -> np.ndarray:
        if not (isinstance(left, _BITS) and isinstance(right, _BITS)):
            return super().similarities(left, right)
        scores = kernels.cosine.matrix(packed(left).values, packed(right).values, self.dim)
        kernels.sparse.correlate(scores, _weights(left), _weights(right), self.dim)
        return scores

    def nearest(self, queries: Rows, codebook: Rows) -> tuple[np.ndarray, np.ndarray] | None:
        if not (isinstance(queries, _BITS) and isinstance(codebook, _BITS)):
            return None
        ones, weights = _weights(queries), _weights(codebook)
        if np.count_nonzero(weights - weights[0]):
            return None
        # Among rows of one weight, the best correlated is the one at the least Hamming distance.
        index, score = kernels.cosine.nearest(packed(queries).values, packed(codebook).values, self.dim)
        kernels.sparse.correlate(score.reshape(-1, 1), ones, weights[:1], self.dim)
        index[ones % self.dim == 0] = -1
        return index, score

    def add(self, left: Rows, right: Rows) -> Rows:
        return Counts(left.array() + right.array())

    def add_up(self, rows: Rows, ends: np.ndarray, weights: np.ndarray | None) -> Rows:
        if isinstance(rows, Places):
            if weights is None and len(rows.values) == len(ends):
                return rows
            weights = np.ones(len(rows)) if weights is None else weights
            return Counts(kernels.votes.tally(rows.values, rows.size, weights, ends))
        if not isinstance(rows, Ones):
            return super().add_up(Counts(rows.array()) if isinstance(rows, TwoTerms) else rows, ends, weights)
        check_memory(4 * len(ends) * self.dim, "the sums")
        out = np.empty((len(ends), self.dim), np.float32)
        kernels.sparse.add_up(rows.values, np.ones(len(rows)) if weights is None else weights, ends, out)
        return Counts(out)

    def normalize(self, rows: Rows) -> Rows:
        return rows if isinstance(rows, _BITS) else super().normalize(Dense(self.embed(rows)))

    def stored_bits(self, rows: Rows) -> float:
        """The index bits of each one, on average over the rows."""
        return float(kernels.sparse.count(self.bits(rows)).mean()) * (self.dim - 1).bit_length()

    def cells(self, rows: Rows) -> tuple:
        """The place of each one. A wrong bit moves that one, or loses it if the place is past the end."""
        ones = Ones(self.bits(rows), self.dim).array()
        counts = np.count_nonzero(ones, axis=1)
        used = np.arange(counts.max(initial=0)) < counts[:, None]
        places = np.zeros(used.shape, np.uint32)
        places[used] = np.nonzero(ones)[1]
        return places, (self.dim - 1).bit_length(), lambda places: self._from_places(places, used & (places < self.dim))

    def _from_places(self, places: np.ndarray, valid: np.ndarray) -> np.ndarray:
        ones = np.zeros((len(places), self.dim), np.float32)
        ones[np.nonzero(valid)[0], places[valid]] = 1
        return ones

    def comparison_operations(self) -> float:
        return self.weight


class SparseSpace(_SparseBits):
    """Symbols with ``ones`` ones anywhere, by default sqrt(dim) of them."""

    kind = "sparse"
    size_rule = "at least 2, and at least twice the ones"
    ones: int | None = option(None, int, minimum=1)

    @classmethod
    def accepts_dim(cls, dim: int, settings: dict[str, Any]) -> bool:
        return dim >= 2 * (settings["ones"] or round(math.sqrt(dim)))

    @cached_property
    def weight(self) -> int:  # type: ignore[override]
        return self.ones or round(math.sqrt(self.dim))

    def symbols_near(self, points: np.ndarray, like: Rows) -> Rows:
        return Ones(kernels.sparse.largest(points, self.weight, self.key), self.dim)


class BlockSpace(_SparseBits):
    """Symbols with a single one in each of ``blocks`` equal blocks, by default sqrt(dim) of them."""

    kind = "sparse block"
    size_rule = "a perfect square from 4 or, if blocks is set, two or more times that"
    in_blocks = True
    blocks: int | None = option(None, int, minimum=1)

    def __init__(self, dim: int, settings: dict[str, Any], key: int) -> None:
        super().__init__(dim, settings, key)
        self.weight = self.blocks or math.isqrt(dim)
        self.block_size = dim // self.weight
        self._first_places = np.zeros(self.weight, np.min_scalar_type(self.block_size - 1))

    @classmethod
    def accepts_dim(cls, dim: int, settings: dict[str, Any]) -> bool:
        if blocks := settings["blocks"]:
            return dim % blocks == 0 and dim > blocks
        return math.isqrt(dim) ** 2 == dim > 1

    def _drawn(self, count: int, model: np.ndarray | None, share: float, rng: Stream) -> Rows:
        size, first = self.block_size, self._first_places
        if size < _SMALLEST_BLOCK:
            return super()._drawn(count, model, share, rng)
        model = first if model is None else (model % size).astype(first.dtype)
        return Places(kernels.places.draw(rng.key(), count, size, model, share), size)

    def hold(self, array: np.ndarray) -> Rows:
        blocks = (array > 0).reshape(len(array), self.weight, self.block_size)
        if np.count_nonzero(blocks) == len(array) * self.weight and blocks.any(axis=2).all():
            return self._symbols_at(blocks.argmax(axis=2))
        return super().hold(array)

    def _symbols_at(self, places: np.ndarray) -> Rows:
        held = Places(places.astype(self._first_places.dtype), self.block_size)
        return held if self.block_size >= _SMALLEST_BLOCK else held.ones()

    def winners(self, weights: np.ndarray, key: int) -> Rows:
        """Symbols with a one at the largest of the ``weights`` in each block."""
        return self._symbols_at(kernels.votes.winners(weights, self.block_size, key))

    def _with_ones_at(self, places: np.ndarray) -> Rows:
        """From the place of the one within each block. One past the block's end is lost."""
        flags = places[:, :, None] == np.arange(self.block_size, dtype=places.dtype)
        return Ones(kernels.bits.pack(flags.reshape(len(places), self.dim)), self.dim)

    def symbols_near(self, points: np.ndarray, like: Rows) -> Rows:
        return self.winners(points, self.key)

    def _one_in_each_block(self, rows: Rows) -> bool:
        """Then a place within its block is enough to store each."""
        return bool((np.count_nonzero(rows.array().reshape(-1, self.block_size), axis=1) == 1).all())

    def stored_bits(self, rows: Rows) -> float:
        if self._one_in_each_block(rows.take(slice(8))):
            return self.weight * (self.block_size - 1).bit_length()
        return super().stored_bits(rows)

    def cells(self, rows: Rows) -> tuple:
        if not self._one_in_each_block(rows):
            return super().cells(rows)
        places = rows.array().reshape(len(rows), self.weight, self.block_size).argmax(axis=2)
        return places, (self.block_size - 1).bit_length(), self._with_ones_at
