"""The space of whole numbers modulo m, and what noise means in it.

Similarity is ``1 - 4 d / m``, with d the mean distance round the circle. That is the cosine of an embedding
with m / 2 signs for each component, so comparing takes popcounts and adding a residue is a rotation.
"""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import (
    Noise,
    Rows,
    Space,
    Stream,
    Vector,
    VsaError,
    check_memory,
    checked_values,
    option,
    shortcut,
)

from ..noise.dense import Erase, Flip, Gauss, Quantize
from .voting import Choices, TwoTerms


@cache
def _signs(modulus: int) -> np.ndarray:
    """Row r embeds the residue r: sign j says whether it lies in the half circle that starts at j."""
    ahead = (np.arange(modulus)[:, None] - np.arange(modulus // 2)) % modulus
    return np.where(ahead < modulus // 2, 1, -1).astype(np.float32)


@cache
def _unsigns(modulus: int) -> np.ndarray:
    return np.linalg.pinv(_signs(modulus).astype(np.float64)).astype(np.float32)


def _each_component(values: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Multiply the numbers of each component by a matrix."""
    width = values.shape[1] // len(table) * table.shape[1]
    check_memory(4 * len(values) * width, "the embedded vectors")
    return (values.reshape(-1, len(table)) @ table).reshape(len(values), width)


class Residues(Choices):
    """One byte for each component."""

    __slots__ = ()

    def array(self) -> np.ndarray:
        return self.values.astype(np.int32)

    @classmethod
    def from_stored(cls, arrays: Mapping[str, np.ndarray], template: Any) -> Rows:
        return cls.checked(arrays, template)


class Tallies(Choices):
    """A weight for each residue of each component: a sum before it is settled, or a point of the embedding."""

    __slots__ = ()

    def array(self) -> np.ndarray:
        signs = _signs(self.size)
        return kernels.votes.winners(_each_component(self.values, signs @ signs.T), self.size, 0)

    def rearranged(self, move: Callable[[np.ndarray], np.ndarray]) -> Rows:
        count, dim = len(self), self.values.shape[1] // self.size
        origins = move(np.arange(count * dim).reshape(count, dim))
        moved = self.values.reshape(-1, self.size).take(origins, axis=0)
        return self.like(moved.reshape(len(origins), self.values.shape[1]))

    @classmethod
    def from_stored(cls, arrays: Mapping[str, np.ndarray], template: Any) -> Rows:
        width = template.values.shape[1] * template.size
        return cls(checked_values(arrays["values"], width, np.float32), template.size)


class _ModularNoise(Noise):
    def damaged(self, residues: np.ndarray, modulus: int, rng: Stream) -> np.ndarray:
        """Whole numbers, which are then reduced by the modulus."""
        raise NotImplementedError

    @shortcut("corrupt")
    def apply(self, vectors: Vector, rng: Stream) -> Vector:
        space: Any = vectors.scheme.space
        return Vector(
            vectors.scheme, space.wrap(self.damaged(vectors.rows.array(), space.modulus, rng)), vectors.single
        )


class Opposite(_ModularNoise, Flip):
    """Each component goes to the far side of the circle with probability P, which negates its embedding."""

    def damaged(self, residues: np.ndarray, modulus: int, rng: Stream) -> np.ndarray:
        return residues + (rng.uniform(residues.shape) < self.level) * np.int32(modulus // 2)

    bit_errors, cell_capacity = Flip.bit_errors, Flip.cell_capacity


class Redraw(_ModularNoise, Erase):
    """Each component is replaced by a random residue with probability P."""

    def damaged(self, residues: np.ndarray, modulus: int, rng: Stream) -> np.ndarray:
        lost = rng.uniform(residues.shape) < self.level
        return np.where(lost, rng.integers(modulus, residues.shape, np.int32), residues)

    def similarity_kept(self, bits: bool, gaussian: bool) -> float:
        return 1 - self.level

    bit_errors, cell_capacity = Erase.bit_errors, Erase.cell_capacity


class Jitter(_ModularNoise, Gauss):
    """White noise on each component's point of the unit circle, which then goes to the nearest residue."""

    def damaged(self, residues: np.ndarray, modulus: int, rng: Stream) -> np.ndarray:
        along, across = rng.normal((2, *residues.shape), 10 ** (-self.level / 20) / math.sqrt(2))
        return residues + np.rint(np.arctan2(across, 1 + along) * (modulus / (2 * math.pi)))

    def similarity_kept(self, bits: bool, gaussian: bool) -> None:  # type: ignore[override]
        return None

    @shortcut("corrupt", "apply")
    def cell_capacity(self, bits: float, reals: int) -> float:
        return Gauss.cell_capacity(self, bits, 2)  # the noise falls on a phasor


class Coarsen(_ModularNoise, Quantize):
    """Each component goes to the nearest of ``2 ** BITS`` evenly spaced residues, with random ties."""

    def damaged(self, residues: np.ndarray, modulus: int, rng: Stream) -> np.ndarray:
        step = max(1.0, modulus / 2**self.level)
        return np.rint(np.rint(residues / step + 1e-6 * rng.signs(*residues.shape)) * step)

    def similarity_kept(self, bits: bool, gaussian: bool) -> None:
        return None

    def cells(self, vectors: Vector, rng: Stream) -> tuple | None:
        space: Any = vectors.scheme.space
        if (step := space.modulus / 2**self.level) <= 1:
            return space.cells(vectors.rows)
        residues = self.damaged(vectors.rows.array(), space.modulus, rng)
        return np.rint(residues / step) % 2**self.level, int(self.level), lambda numbers: np.rint(numbers * step)

    def stored_bits(self, vectors: Vector) -> float:
        return min(super().stored_bits(vectors), vectors.scheme.space.stored_bits(vectors.rows))


class ResidueSpace(Space):
    """Components uniform in ``range(modulus)``."""

    kind = "modular"
    dtype = np.int32
    forms = (Residues, Tallies, TwoTerms)
    holds_sums = False
    isotropic = False  # the signs of one component are correlated
    independent = True
    noise_models = {"flip": Opposite, "erase": Redraw, "gauss": Jitter, "quantize": Coarsen}
    modulus: int = option(16, minimum=2, maximum=256)

    def check(self) -> None:
        if self.modulus % 2:
            raise VsaError(f"modulus must be even, so that every residue has an opposite, not {self.modulus}")

    @property
    def symbol_bytes(self) -> float:
        return self.dim

    @property
    def symbol_length(self) -> float:
        return math.sqrt(self.dim * self.modulus / 2)

    def draw(self, count: int, rng: Stream) -> Rows:
        if self.modulus & (self.modulus - 1):
            return Residues(rng.integers(self.modulus, (count, self.dim), np.uint8), self.modulus)
        random_bytes = rng.bits(count, (self.dim + 7) // 8 * 64).view(np.uint8)[:, : self.dim]
        return Residues(random_bytes & np.uint8(self.modulus - 1), self.modulus)

    def hold(self, array: np.ndarray) -> Rows:
        return Residues((array % self.modulus).astype(np.uint8), self.modulus)

    def settled(self, vote: Callable[[np.ndarray, int, int], np.ndarray], total: Rows, key: int) -> Rows:
        """The residues that one of `kernels.votes` picks."""
        if isinstance(total, Residues):
            return total
        return Residues(vote(total.values, self.modulus, key).astype(np.uint8), self.modulus)

    def validate(self, array: np.ndarray) -> None:
        if not np.isin(array, np.arange(self.modulus)).all():
            raise VsaError(f"a vector of this scheme holds only whole numbers from 0 to {self.modulus - 1}")

    def tallies(self, rows: Rows) -> Rows:
        if isinstance(rows, TwoTerms):
            return Tallies(rows.array(), self.modulus)
        return rows if isinstance(rows, Tallies) else self._tallied(rows, np.arange(1, len(rows) + 1), None)

    def join(self, parts: list[Rows]) -> Rows:
        if len({type(part) for part in parts}) > 1:
            parts = [self.tallies(part) for part in parts]
        return super().join(parts)

    def embed(self, rows: Rows, like: Rows | None = None) -> np.ndarray:
        if isinstance(rows, Tallies):
            return _each_component(rows.values, _signs(self.modulus))
        check_memory(2 * rows.values.size * self.modulus, "the embedded vectors")
        return _signs(self.modulus).take(rows.values, axis=0).reshape(len(rows), self.dim * self.modulus // 2)

    def unembed(self, points: np.ndarray, like: Rows) -> Rows:
        return Tallies(_each_component(points, _unsigns(self.modulus)), self.modulus)

    def symbols_near(self, points: np.ndarray, like: Rows) -> Rows:
        fits = Tallies(_each_component(points, _signs(self.modulus).T), self.modulus)
        return self.settled(kernels.votes.winners, fits, self.key)

    @shortcut("embed")
    def comparable(self, left: Rows, right: Rows) -> tuple[np.ndarray, np.ndarray, int]:
        if isinstance(left, Tallies) or isinstance(right, Tallies):
            return super().comparable(left, right)
        check_memory((left.values.size + right.values.size) * self.modulus / 16, "the vectors compared")
        left_bits, right_bits = (kernels.cyclic.half_circles(rows.values, self.modulus) for rows in (left, right))
        return left_bits, right_bits, self.dim * self.modulus // 2

    def add(self, left: Rows, right: Rows) -> Rows:
        if not (isinstance(left, Residues) and isinstance(right, Residues)):
            return super().add(self.tallies(left), self.tallies(right))
        in_turn = np.hstack(np.broadcast_arrays(left.values, right.values)).reshape(-1, self.dim)
        return self.add_up(left.like(in_turn), np.arange(2, len(in_turn) + 1, 2), None)

    def add_up(self, rows: Rows, ends: np.ndarray, weights: np.ndarray | None) -> Rows:
        if not isinstance(rows, Residues):
            return super().add_up(self.tallies(rows), ends, weights)
        return rows if len(rows) == len(ends) and weights is None else self._tallied(rows, ends, weights)

    def _tallied(self, rows: Rows, ends: np.ndarray, weights: np.ndarray | None) -> Rows:
        weights = np.ones(len(rows)) if weights is None else weights
        return Tallies(kernels.votes.tally(rows.values, self.modulus, weights, ends), self.modulus)

    def normalize(self, rows: Rows) -> Rows:
        if isinstance(rows, Residues):
            return rows
        return self.unembed(kernels.dense.normalize(self.embed(rows)) * np.float32(self.symbol_length), rows)

    def stored_bits(self, rows: Rows) -> float:
        return self.dim * math.log2(self.modulus)

    def cells(self, rows: Rows) -> tuple | None:
        """Only a modulus that is a power of two fills whole bits, as `stored_bits` counts them."""
        bits = self.modulus.bit_length() - 1
        return (rows.array(), bits, np.asarray) if self.modulus == 1 << bits else None
