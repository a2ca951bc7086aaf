"""Noise models."""

import math
from collections.abc import Iterable
from typing import ClassVar, NamedTuple

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.options import Option, option
from vsa_bench.algebra.overrides import Overridable
from vsa_bench.algebra.rows import Bits, returned_rows
from vsa_bench.algebra.space import Space
from vsa_bench.algebra.stream import Stream
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import Unsupported
from vsa_bench.returns import returned

TARGETS = ("trace", "cue", "codebook")


def is_bits(vectors: Vector) -> bool:
    """Whether these vectors are stored as bits, with no zero and nothing in between."""
    scheme = vectors.scheme
    if isinstance(vectors.rows, Bits):
        return scheme.superposition.binary or not scheme.space.holds_sums
    return scheme.superposition.binary and scheme.space.kind == "real" and bool((abs(vectors.rows.values) == 1).all())


class Noise(Overridable):
    """Damage to vectors, at the ``level`` that follows the colon in ``flip:0.1``."""

    levels: ClassVar[Option] = option(0.0, minimum=0, maximum=1)
    level_name: ClassVar[str] = "level"
    """What the level is, for the axis of a chart."""
    spaces: ClassVar[tuple[str, ...] | None] = ("real", "binary", "tensor")
    """The kinds of space on which this has a meaning, or None for any. "dense" is any space that says it is."""
    keeps_shape: ClassVar[bool] = False
    """Whether Gaussian components stay Gaussian."""
    white: ClassVar[bool] = False
    """Whether this adds white Gaussian noise."""
    makes_bits: bool = False
    """Whether this stores each component in one bit. It is then applied again after any later noise."""

    _shortcuts = {"similarity_kept": ("corrupt", "apply")}

    def __init__(self, level: float) -> None:
        self.level = level

    @classmethod
    def in_space(cls, name: str, space: Space) -> "type[Noise]":
        """The model that a name stands for in a space: the space's own, or else this one if it has a meaning there."""
        if name in space.noise_models:
            return space.noise_models[name]
        if cls.spaces is None or space.kind in cls.spaces or ("dense" in cls.spaces and space.dense):
            return cls
        raise Unsupported(f"the noise {name!r} has no meaning in a {space.kind} space")

    def corrupt(self, array: np.ndarray, rng: Stream) -> np.ndarray:
        """A damaged copy of rows in array form. Bits are thresholded again afterwards, with random ties."""
        raise NotImplementedError

    def apply(self, vectors: Vector, rng: Stream) -> Vector:
        space, array = vectors.scheme.space, vectors.rows.array().view()
        array.flags.writeable = False
        rows = space.held(self.corrupt, self.corrupt(array, rng), len(array), vectors.rows)
        if is_bits(vectors) and not isinstance(rows, Bits):
            rows = Bits(kernels.bits.threshold(rows.values, rng.key()), space.dim)
            rows = rows if isinstance(vectors.rows, Bits) else space.wrap(rows.array())
        return Vector(vectors.scheme, rows, vectors.single)

    def similarity_kept(self, bits: bool, gaussian: bool) -> float | None:
        """The expected similarity of a vector to its damaged copy, if known for such components."""
        return None

    def stored_bits(self, vectors: Vector) -> float:
        """The bits that one of these vectors takes after this noise; NaN if that does not change."""
        return math.nan


class NoiseStep(NamedTuple):
    name: str
    model: Noise
    target: str


def damaged(vectors: Vector, steps: Iterable[NoiseStep], rng: Stream) -> Vector:
    """After each step in turn."""
    to_bits = None
    for step in steps:
        count, apply = len(vectors.rows), step.model.apply
        vectors = returned(apply, apply(vectors, rng), Vector, "a Vector")
        returned_rows(apply, vectors.rows, count)
        if to_bits:  # or one bit would hold a zero or a magnitude too, which no count of bytes shows
            vectors = to_bits.apply(vectors, rng)
        elif step.model.makes_bits:
            to_bits = step.model
    return vectors
