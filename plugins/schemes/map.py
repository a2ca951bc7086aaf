"""Multiply, Add, Permute (Gayler 2003): signs, bound by their elementwise product and added as integers."""

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import Binding, Recipe, Rows, SignSpace, VsaError, hookimpl


def _conjugate_times(left: np.ndarray, right: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    return np.multiply(left.conj(), right, out=out)


def principal_powers(values: np.ndarray, exponents: np.ndarray) -> np.ndarray:
    """Complex rows, each to its own power, with angles taken from -pi to pi."""
    sizes = np.abs(values).astype(np.float64)
    sizes[np.abs(sizes - 1) < 1e-5] = 1  # or a large exponent would blow up the rounding of unit components
    angles = exponents[:, None] * np.arctan2(values.imag + 0.0, values.real, dtype=np.float64)  # no -0 on the cut
    with np.errstate(over="ignore", invalid="ignore"):
        sizes **= exponents[:, None]
        powers = np.empty(values.shape, np.complex64)
        powers.real, powers.imag = sizes * np.cos(angles), sizes * np.sin(angles)
    if not np.isfinite(powers).all():
        raise VsaError("this power overflows, since some components or frequencies are above 1; use a unitary vector")
    return powers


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

    def raised(self, rows: Rows, exponents: np.ndarray) -> Rows | None:
        return self.space.wrap(principal_powers(rows.array(), exponents)) if self.space.kind == "complex" else None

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
