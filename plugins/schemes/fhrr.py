"""Fourier holographic reduced representations (Plate 2003): points of the unit circle.

``bind(r, f) = r * f``, ``unbind(r, t) = conj(r) * t`` and ``superpose(x) = exp(i angle(sum(x)))``. Binding is
commutative, associative, distributive and exact. ``fhrr:superposition=sum`` keeps the magnitudes too.
"""

import math

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels
from vsa_bench.plugin import Dense, Recipe, Rows, Space, Stream, Superposition, Vector, hookimpl

from ..noise.dense import QuantizeAnyShape, angle_cells, rounded_angles


class QuantizeAngle(QuantizeAnyShape):
    """Each angle is rounded to one of ``2 ** BITS``, and its magnitude is dropped."""

    def corrupt(self, array: np.ndarray, rng: Stream) -> np.ndarray:
        return rounded_angles(array, self.level, rng.key())

    def cells(self, vectors: Vector, rng: Stream) -> tuple:
        return angle_cells(vectors.rows.array(), int(self.level), rng.key())


class PhasorSpace(Space):
    """Symbols of uniform angle and magnitude 1, in a space that holds any complex vector."""

    kind = "complex"
    dtype = np.complex64
    unit_components = True
    noise_models = {"quantize": QuantizeAngle}

    def draw(self, count: int, rng: Stream) -> Rows:
        return Dense(rng.phasors((count, self.dim)))

    def symbols_near(self, points: np.ndarray, like: Rows) -> Rows:
        return Dense(kernels.cyclic.to_circle(self.unembed(points, like).values, self.key))


class Angle(Superposition):
    """The angles of the sum. Where the sum is zero, the angle is hashed from the seed and the sum."""

    spaces = ("complex",)

    def settle_rows(self, total: Rows) -> Rows:
        return Dense(kernels.cyclic.to_circle(total.values, self.key))

    def member_similarity(self, items: int) -> float | None:
        if not isinstance(self.space, PhasorSpace):
            return None
        # k unit steps in random directions end at a mean distance of the integral of (1 - J0(t)^k) / t^2.
        end, nodes = 200 / math.sqrt(items), 4000
        t = (np.arange(nodes) + 0.5) * end / nodes
        distance = np.mean((1 - scipy.special.j0(t) ** items) / t**2) * end + 1 / end
        return min(1.0, float(distance) / items)


@hookimpl
def vsa_spaces() -> dict[str, type]:
    return {"phasors": PhasorSpace}


@hookimpl
def vsa_superpositions() -> dict[str, type]:
    return {"angle": Angle}


@hookimpl
def vsa_schemes() -> dict[str, Recipe]:
    return {"fhrr": Recipe(base="map", space="phasors", superposition="angle", featured=False)}
