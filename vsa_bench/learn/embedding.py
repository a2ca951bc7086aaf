"""Between a scheme's vectors and the real points on which encoders and learners compute."""

from functools import cached_property
from typing import Any

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.operations import Superposition
from vsa_bench.algebra.stream import Stream
from vsa_bench.algebra.vector import Vector
from vsa_bench.returns import wrong_return


class Embedding:
    """The real embedding of vectors that have the layout of ``like``, in which similarity is the cosine."""

    def __init__(self, like: Vector) -> None:
        self.scheme, self._like = like.scheme, like.rows.take(slice(1))
        self.width = self.scheme.space.embed(self._like).shape[1]

    def points(self, vectors: Vector) -> np.ndarray:
        """float32 of shape (vectors, width), each of length 1."""
        return unit_rows(self.scheme.space.embed(vectors.rows, self._like))

    def _nearest(self, points: np.ndarray) -> Vector:
        space = self.scheme.space
        return Vector(self.scheme, space.held(space.symbols_near, space.symbols_near(points, self._like), len(points)))

    def _settled(self, points: np.ndarray) -> Vector:
        space, superposition = self.scheme.space, self.scheme.superposition
        rows = space.held(space.unembed, space.unembed(points, self._like), len(points), self._like)
        if not superposition.linear:
            rows = space.held(superposition.settle_rows, superposition.settle_rows(rows), len(points), rows)
        return Vector(self.scheme, rows)

    @cached_property
    def _settles(self) -> bool:
        """Whether points can pass as sums. Where a space holds no sums, its nearest symbols may be closer to them."""
        if type(self.scheme.superposition).lift is not Superposition.lift:
            return False
        if self.scheme.space.holds_sums:
            return True
        probe = unit_rows(Stream(0).normal((4, self.width)))
        return bool(
            np.vdot(probe, self.points(self._settled(probe))) >= np.vdot(probe, self.points(self._nearest(probe)))
        )

    def vectors(self, points: np.ndarray) -> Vector:
        """What the scheme's superposition makes of sums at these points: themselves, their signs, their angles."""
        return (self._settled if self._settles else self._nearest)(np.ascontiguousarray(points, np.float32))

    def held(self, method: Any, result: Any, count: int) -> Vector:
        """The ``count`` vectors, or points, that a plugin's method returned."""
        if isinstance(result, Vector) and result.scheme == self.scheme and len(result.rows) == count:
            return Vector(self.scheme, result.rows)  # what is stored or sent has no counts behind it
        if not (isinstance(result, np.ndarray) and result.shape == (count, self.width) and result.dtype.kind in "biuf"):
            raise wrong_return(method, result, f"{count:,} vectors, or real numbers of shape {(count, self.width)}")
        if not np.isfinite(result).all():
            raise wrong_return(method, result, "no NaN or infinity")
        return self.vectors(result)


def unit_rows(points: np.ndarray) -> np.ndarray:
    return kernels.dense.normalize(np.ascontiguousarray(points, np.float32))
