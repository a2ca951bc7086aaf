"""Hadamard-derived linear binding (Alam and others 2024): components near -1 or +1, unbound by division.

A component is drawn from N(-1, 1 / dim) or N(+1, 1 / dim). ``bind(r, f) = r * f``, ``unbind(r, t) = t / r``
and superposition is the sum. Binding is commutative, associative, distributive and exact.
"""

import math

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import Binding, Dense, Recipe, Rows, Space, Stream, hookimpl

from ..noise.dense import QuantizeAnyShape


class BimodalSpace(Space):
    """Symbols that are signs plus N(0, 1 / dim), which keeps them clear of zero."""

    noise_models = {"quantize": QuantizeAnyShape}

    @property
    def symbol_length(self) -> float:
        return math.sqrt(self.dim + 1)

    def draw(self, count: int, rng: Stream) -> Rows:
        values = rng.normal((count, self.dim), self.dim**-0.5)
        values += kernels.bits.unpack(rng.bits(count, self.dim), self.dim, np.int8)
        return Dense(values)

    def symbols_near(self, points: np.ndarray, like: Rows) -> Rows:
        return Dense(kernels.bits.unpack(kernels.bits.threshold(points, self.key), self.dim))


def _quotient(trace: np.ndarray, role: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        quotient = np.divide(trace, role, out=out)
    if not role.all():
        np.copyto(quotient, 0, where=role == 0)
    return quotient


class Quotient(Binding):
    """The elementwise product, undone by division. Where the role is zero, so is the result."""

    spaces = ("real",)
    commutative = associative = distributive = exact = True
    fuses_as = "product"

    @property
    def self_noise(self) -> float | None:  # type: ignore[override]
        # Dividing by components near zero would amplify crosstalk without bound.
        return 0.0 if self.space.unit_components or isinstance(self.space, BimodalSpace) else None

    def bind_rows(self, role: Rows, filler: Rows) -> Rows:
        return self.space.wrap(kernels.batches.elementwise(np.multiply, role.array(), filler.array()))

    def unbind_rows(self, role: Rows, trace: Rows) -> Rows:
        return self.space.wrap(kernels.batches.elementwise(_quotient, trace.array(), role.array()))

    def inverse(self, role: np.ndarray) -> np.ndarray:
        return _quotient(np.ones_like(role), role)


@hookimpl
def vsa_spaces() -> dict[str, type]:
    return {"bimodal": BimodalSpace}


@hookimpl
def vsa_bindings() -> dict[str, type]:
    return {"quotient": Quotient}


@hookimpl
def vsa_schemes() -> dict[str, Recipe]:
    return {"hlb": Recipe(base="map", space="bimodal", binding="quotient", featured=False)}
