"""MAP-C (Gayler 2003; the name is Schlegel, Neubert and Protzel's): components uniform in [-1, 1].

``bind(r, f) = r * f`` and ``superpose(x) = clip(sum(x), -1, 1)``. Binding is commutative, associative and
distributive. Unbinding multiplies again, which gives ``r * r * f``: only like the filler, at sqrt(5) / 3.
"""

import math
from functools import partial

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import Dense, Recipe, Rows, Space, Stream, Superposition, hookimpl

from ..noise.dense import QuantizeAnyShape


class UniformSpace(Space):
    """Symbols uniform in [-1, 1], in a space that holds any real vector."""

    noise_models = {"quantize": QuantizeAnyShape}

    @property
    def symbol_length(self) -> float:
        return math.sqrt(self.dim / 3)

    def draw(self, count: int, rng: Stream) -> Rows:
        return Dense(rng.uniform((count, self.dim), -1, 1))

    def symbols_near(self, points: np.ndarray, like: Rows) -> Rows:
        # Shrinking a row that passes the range keeps its direction, which clipping would not.
        rows = self.normalize(Dense(points)).values
        return Dense(rows / np.abs(rows).max(axis=1, keepdims=True, initial=1))


class Clipped(Superposition):
    """The sum, with each component clipped to [-1, 1]."""

    spaces = ("real",)

    def settle_rows(self, total: Rows) -> Rows:
        sums = total.array()
        return self.space.wrap(
            kernels.batches.in_blocks(partial(np.clip, a_min=-1, a_max=1), np.empty_like(sums), sums)
        )

    def member_similarity(self, items: int) -> float | None:
        if not isinstance(self.space, UniformSpace):
            return None
        if items == 1:
            return 1.0
        # The correlation of a normal sum with itself clipped, shared among the members.
        edge = math.sqrt(3 / items)
        inside = math.erf(edge / math.sqrt(2))
        power = inside - edge * math.sqrt(2 / math.pi) * math.exp(-(edge**2) / 2) + edge**2 * (1 - inside)
        return inside / math.sqrt(power * items)


@hookimpl
def vsa_spaces() -> dict[str, type]:
    return {"uniform": UniformSpace}


@hookimpl
def vsa_superpositions() -> dict[str, type]:
    return {"clipped": Clipped}


@hookimpl
def vsa_schemes() -> dict[str, Recipe]:
    return {"map-c": Recipe(base="map", space="uniform", superposition="clipped", featured=False)}
