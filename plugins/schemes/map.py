"""Multiply, Add, Permute (Gayler 2003): signs, bound by their elementwise product and added as integers."""

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import Binding, Recipe, Rows, SignSpace, hookimpl


def _conjugate_times(left: np.ndarray, right: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    return np.multiply(left.conj(), right, out=out)


class Product(Binding):
    """``role * filler``. Unbinding multiplies again, by the conjugate, which is exact for unit components."""

    spaces = ("real", "binary", "complex")
    commutative = associative = distributive = True
    fuses_as = "product"

    @property
    def exact(self) -> bool:  # type: ignore[override]
        return self.space.unit_components

    @property
    def self_inverse(self) -> bool:  # type: ignore[override]
        return self.exact and self.space.kind != "complex"

    @property
    def self_noise(self) -> float | None:  # type: ignore[override]
        return 0.0 if self.exact else None

    def bind_rows(self, role: Rows, filler: Rows) -> Rows:
        if isinstance(self.space, SignSpace):
            return self.space.multiply(role, filler)
        return self.space.wrap(kernels.batches.elementwise(np.multiply, role.array(), filler.array()))

    def inverse_rows(self, role: Rows) -> Rows:
        return role.like(np.conj(role.values)) if self.space.kind == "complex" else role

    def unbind_rows(self, role: Rows, trace: Rows) -> Rows:
        if self.space.kind != "complex":
            return Product.bind_rows(self, role, trace)
        return self.space.wrap(kernels.batches.elementwise(_conjugate_times, role.array(), trace.array()))


@hookimpl
def vsa_spaces() -> dict[str, type]:
    return {"signs": SignSpace}


@hookimpl
def vsa_bindings() -> dict[str, type]:
    return {"product": Product}


@hookimpl
def vsa_schemes() -> dict[str, Recipe]:
    return {"map": Recipe(space="signs", binding="product", superposition="sum", quotation="shift", cleanup="nearest")}
