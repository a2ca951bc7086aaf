"""Vector-derived transformation binding (Gosmann and Eliasmith 2019), and nengo-spa's transposed form.

Gaussian vectors of n * n components are read as square matrices, row by row. The role, as a block repeated
down the diagonal, transforms the filler:

    vtb     bind = sqrt(n) F R'     unbind = sqrt(n) T R
    tvtb    bind = sqrt(n) F R      unbind = sqrt(n) T R'

Both are distributive and neither is commutative. Only `tvtb` is associative, and has an inverse that holds on both
sides. Unbinding is approximate, unless ``roles=unitary``. Superposition is the sum.
"""

import math
from typing import Any, ClassVar

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import Binding, Recipe, Rows, Stream, hookimpl, option


class BlockTransform(Binding):
    spaces = ("real",)
    size_rule = "a perfect square"
    distributive = True
    transposed: ClassVar[bool] = False
    roles: str = option("gaussian", choices=["gaussian", "unitary"])

    @classmethod
    def accepts_dim(cls, dim: int, settings: dict[str, Any]) -> bool:
        return math.isqrt(dim) ** 2 == dim

    @property
    def exact(self) -> bool:  # type: ignore[override]
        return self.roles == "unitary"

    @property
    def self_noise(self) -> float:  # type: ignore[override]
        return 0.0 if self.exact else 1.0

    def _squares(self, rows: Rows, transpose: bool = False) -> np.ndarray:
        side = math.isqrt(self.space.dim)
        squares = rows.array().reshape(len(rows), side, side)
        return squares.mT if transpose else squares

    def _product(self, left: np.ndarray, right: np.ndarray) -> Rows:
        # OpenBLAS is much faster on small matrices when the second is not transposed.
        right = np.multiply(right, np.float32(self.space.dim**0.25), order="C")
        factors = (left.reshape(-1, left.shape[2]), right[0]) if len(right) == 1 else (left, right)
        return self.space.wrap(kernels.products.matmul(*factors).reshape(-1, self.space.dim))

    def draw_roles(self, count: int, rng: Stream) -> Rows | np.ndarray:
        if not self.exact:
            return self.space.draw(count, rng)
        side = math.isqrt(self.space.dim)
        rotations, triangles = np.linalg.qr(rng.normal((count, side, side)))
        signs = np.copysign(side**-0.5, triangles.diagonal(axis1=1, axis2=2))  # without them QR is not uniform
        return (rotations * signs[:, None]).reshape(count, self.space.dim)

    def draw_keys(self, count: int, keys: int, rng: Stream) -> Rows | np.ndarray:
        return self.draw_roles(count, rng) if self.space.independent else super().draw_keys(count, keys, rng)

    def unbinding_operations(self) -> float:
        return self.space.dim**1.5

    def bind_rows(self, role: Rows, filler: Rows) -> Rows:
        return self._product(self._squares(filler), self._squares(role, not self.transposed))

    def unbind_rows(self, role: Rows, trace: Rows) -> Rows:
        return self._product(self._squares(trace), self._squares(role, self.transposed))

    def unbind_filler_rows(self, filler: Rows, trace: Rows) -> Rows:
        left, right = (filler, trace) if self.transposed else (trace, filler)
        return self._product(self._squares(left, True), self._squares(right))

    def inverse_rows(self, role: Rows) -> Rows:
        return self.space.wrap(self._squares(role, True).reshape(len(role), self.space.dim))


class TransposedBlockTransform(BlockTransform):
    transposed = associative = two_sided_inverse = True


@hookimpl
def vsa_bindings() -> dict[str, type]:
    return {"vtb": BlockTransform, "tvtb": TransposedBlockTransform}


@hookimpl
def vsa_schemes() -> dict[str, Recipe]:
    return {name: Recipe(base="hrr", space="gaussian", binding=name, featured=False) for name in ("vtb", "tvtb")}
