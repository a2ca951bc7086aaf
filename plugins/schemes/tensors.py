"""The space of tensor products (Smolensky 2012, 2.2): a direct sum of blocks, keyed by their axes.

A key has a letter for each axis: ``r`` for the role space, ``f`` for the filler space, and capitals for
their duals. A role bound to a filler is the block ``"rf"``.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import Rows, Space, Stream, Unsupported, VsaError, check_memory, checked_values, option, theory

BlockLayout = dict[str, slice]
WAY_OUT = "use a smaller role_dim or dim, bind fewer roles in turn, or choose a fixed-size scheme such as hrr"


class Blocks(Rows):
    """Flattened blocks side by side, shortest key first. With no block at all, it is the zero vector.

    A batch has every block that any of its rows has, with zeros in the other rows.
    """

    __slots__ = ("layout", "space")

    def __init__(self, values: np.ndarray, layout: BlockLayout, space: "TensorSpace") -> None:
        self.values, self.layout, self.space = values, layout, space

    def like(self, values: np.ndarray) -> Self:
        return type(self)(values, self.layout, self.space)

    def picked(self, index: Any) -> Self:
        rows = self.take(index)
        if len(self.layout) < 2 or len(self) < 2 or not len(rows):
            return rows
        used = [key for key, block in rows.blocks().items() if block[0, 0] or block.any()]
        if len(used) == len(self.layout):
            return rows
        layout = self.space.layout(used or list(self.layout)[:1])
        return type(self)(rows.laid_out(layout), layout, self.space)

    def blocks(self) -> dict[str, np.ndarray]:
        return {key: self.values[:, place] for key, place in self.layout.items()}

    def laid_out(self, layout: BlockLayout) -> np.ndarray:
        """The values in another layout: its missing blocks are zero, and blocks outside it are dropped."""
        if layout == self.layout:
            return self.values
        return self.space.gathered(len(self), [(k, v) for k, v in self.blocks().items() if k in layout], layout).values

    def rearranged(self, move: Callable[[np.ndarray], np.ndarray]) -> Rows:
        moved = [move(np.ascontiguousarray(block)) for block in self.blocks().values()] or [move(self.values)]
        return self.like(moved[0] if len(moved) == 1 else np.hstack(moved))

    def to_stored(self) -> dict[str, np.ndarray]:
        return {"values": self.values, "keys": np.array(list(self.layout), str)}

    @classmethod
    def from_stored(cls, arrays: Mapping[str, np.ndarray], template: Any) -> Rows:
        layout = template.space.layout(arrays["keys"].tolist())
        return cls(checked_values(arrays["values"], _width(layout), np.float32), layout, template.space)


def _width(layout: BlockLayout) -> int:
    return max((place.stop for place in layout.values()), default=1)


def _default_role_dim(dim: int) -> int:
    """About sqrt(dim): a divisor if one is near, so that no component goes unused."""
    root = math.sqrt(dim)
    return next((size for size in range(math.ceil(root), int(1.5 * root) + 1) if dim % size == 0), round(root))


@lru_cache(maxsize=1024)
def _best_role_dim(dim: int, items: int, keys: int, vocab: int, kept: float) -> int:
    """Short roles overlap, and long ones leave short fillers. Theory chooses among sizes a fifth apart."""
    most = max(1, min(keys, dim // 2))
    sizes = {most, *(round(1.2**power) for power in range(int(math.log(most, 1.2)) + 1))}
    sizes |= {min(most, math.ceil(keys / bases)) for bases in (2, 3, 4)}
    return min(sorted(sizes), key=lambda size: theory.tensor_errors(size, dim // size, items, keys, vocab, kept))


def _basis_rows(noise: np.ndarray, mirrors: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Members of the orthonormal bases that rows of noise and mirrors define: one basis, or one for each member."""
    # The shifts of a vector with a flat spectrum are orthonormal; a reflection hides their pattern.
    spectra = np.fft.rfft(noise.astype(np.float64))
    rows = kernels.dense.rotate(np.fft.irfft(spectra / np.abs(spectra), noise.shape[1]).astype(np.float32), shifts)
    rows -= np.vecdot(rows, mirrors)[:, None] * (mirrors * (2 / np.vecdot(mirrors, mirrors))[:, None])
    return rows


class TensorSpace(Space):
    """``dim`` is ``role_dim`` times the size of a filler, rounded down."""

    kind = "tensor"
    forms = (Blocks,)
    size_rule = "at least role_dim, which a task sets to the number of roles it needs"
    role_dim: int = option(None, int, minimum=1)
    fillers: str = option("random", choices=["random", "orthonormal"])

    def __init__(self, dim: int, settings: dict[str, Any], key: int) -> None:
        super().__init__(dim, settings, key)
        self.role_dim = self.role_dim or _default_role_dim(dim)
        self.filler_dim = dim // self.role_dim
        self.dim = self.role_dim * self.filler_dim
        self.isotropic = self.fillers == "random"
        self.axes = {"r": self.role_dim, "R": self.role_dim, "f": self.filler_dim, "F": self.filler_dim}

    @classmethod
    def accepts_dim(cls, dim: int, settings: dict[str, Any]) -> bool:
        return dim >= (settings["role_dim"] or 1)

    @classmethod
    def defaults_for(cls, roles: int) -> dict[str, Any]:
        return {"role_dim": roles}

    @classmethod
    def shape_for(cls, dim: int, items: int, keys: int, vocab: int, kept: float) -> dict[str, Any]:
        return {"role_dim": _best_role_dim(dim, items, keys, vocab, kept)}

    def comparison_operations(self) -> float:
        return self.filler_dim

    @property
    def symbol_bytes(self) -> float:
        return 4 * max(self.role_dim, self.filler_dim)

    def size(self, key: str) -> int:
        return math.prod([self.axes[axis] for axis in key])

    def layout(self, keys: Iterable[str]) -> BlockLayout:
        layout, start = {}, 0
        for key in sorted(set(keys), key=lambda key: (len(key), key)):
            layout[key] = slice(start, start := start + self.size(key))
        return layout

    def block(self, key: str, values: np.ndarray) -> Blocks:
        return Blocks(values, {key: slice(0, values.shape[1])}, self)

    def gathered(self, count: int, terms: list[tuple[str, np.ndarray]], layout: BlockLayout | None = None) -> Blocks:
        """The sum of keyed blocks."""
        if layout is None and len(terms) == 1 and len(terms[0][1]) == count:
            return self.block(terms[0][0], np.ascontiguousarray(terms[0][1]))
        layout = self.layout(key for key, _ in terms) if layout is None else layout
        check_memory(4 * count * _width(layout), "this tensor product", WAY_OUT)
        values = np.zeros((count, _width(layout)), np.float32)
        for key, block in terms:
            values[:, layout[key]] += block
        return Blocks(values, layout, self)

    def orthonormal(self, axis: str, first: int, count: int) -> np.ndarray:
        """Rows of the scheme's basis for an axis. Past its end, further bases follow."""
        size = self.axes[axis]
        parts = [np.empty((0, size), np.float32)]
        for start in range(first - first % size, first + count, size):
            rng, shifts = self.rng((axis, start)), np.arange(max(first, start), min(first + count, start + size))
            parts.append(_basis_rows(rng.normal((1, size)), rng.normal((1, size)), shifts))
        return np.concatenate(parts)

    def roles_at(self, places: np.ndarray, rng: Stream) -> np.ndarray:
        """Scattered rows of a run of fresh bases, such as `orthonormal` gives, without the rows between them."""
        bases, which = np.unique(places // self.role_dim, return_inverse=True)
        noise, mirrors = rng.normal((2, len(bases), self.role_dim))[:, which]
        return _basis_rows(noise, mirrors, places)

    def draw(self, count: int, rng: Stream) -> Rows:
        if self.fillers == "random":
            return self.block("f", kernels.dense.normalize(rng.normal((count, self.filler_dim))))
        if rng.position + count > self.filler_dim:
            raise Unsupported(
                f"{rng.position + count} orthonormal fillers do not fit in {self.filler_dim} components; "
                f"raise dim to {(rng.position + count) * self.role_dim} with role_dim={self.role_dim}"
            )
        return self.block("f", self.orthonormal("f", rng.position, count))

    @cached_property
    def _keys_by_width(self) -> dict[int, str]:
        keys = ["f", "rf", "r", "ff", *("r" * depth + "f" for depth in range(2, 24))]
        return {self.size(key): key for key in reversed(keys)}

    def wrap(self, result: Rows | np.ndarray, like: Rows | None = None) -> Rows:
        if isinstance(result, Rows):
            return result
        if np.iscomplexobj(result):
            raise VsaError("a tensor space cannot hold complex numbers")
        values = np.require(result, np.float32, ["C", "W"])
        if values.ndim == 2 and like is not None and values.shape[1] == like.values.shape[1]:
            return like.like(values)
        if values.ndim == 2 and like is None and values.shape[1] in self._keys_by_width:
            return self.block(self._keys_by_width[values.shape[1]], values)
        raise VsaError(
            f"an array of shape {values.shape} does not fit: a filler has {self.filler_dim} components, a role "
            f"{self.role_dim} and a pair {self.dim}; for any other tensor, pass like= a vector of that shape"
        )

    def _shared(self, parts: list[Any]) -> BlockLayout:
        first = parts[0].layout
        return first if all(p.layout == first for p in parts) else self.layout(k for p in parts for k in p.layout)

    def join(self, parts: list[Any]) -> Rows:
        layout = self._shared(parts)
        check_memory(4 * sum(map(len, parts)) * _width(layout), "this batch of tensor products", WAY_OUT)
        return Blocks(np.concatenate([part.laid_out(layout) for part in parts]), layout, self)

    def embed(self, rows: Any, like: Any = None) -> np.ndarray:
        return rows.values if like is None else rows.laid_out(like.layout)

    def unembed(self, points: np.ndarray, like: Rows) -> Rows:
        return like.like(points)

    def comparable(self, left: Any, right: Any) -> tuple[np.ndarray, np.ndarray, int]:
        if type(self).embed is not TensorSpace.embed:
            layout = self._shared([left, right])
            return super().comparable(*(Blocks(rows.laid_out(layout), layout, self) for rows in (left, right)))
        if left.layout == right.layout:
            return left.values, right.values, left.values.shape[1]
        # Blocks that only one side has add to its length alone, so one component can stand for them all.
        common = self.layout(left.layout.keys() & right.layout.keys())
        sides = []
        for place, rows in enumerate((left, right)):
            rest = np.zeros((len(rows), 2))
            for key, block in rows.blocks().items():
                if key not in common:
                    rest[:, place] += np.einsum("ij,ij->i", block, block, dtype=np.float64)
            sides.append(np.hstack([rows.laid_out(common), np.sqrt(rest).astype(np.float32)]))
        return sides[0], sides[1], sides[0].shape[1]

    def add(self, left: Any, right: Any) -> Rows:
        if left.layout == right.layout:
            return super().add(left, right)
        count = kernels.batches.paired_length(left, right)
        return self.gathered(count, [*left.blocks().items(), *right.blocks().items()])
