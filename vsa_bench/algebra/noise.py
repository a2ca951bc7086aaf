"""Noise models, and how a chain of them strikes vectors."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.cells import Cells, NoCells, returned_cells, sign_cells
from vsa_bench.algebra.options import Option, option
from vsa_bench.algebra.overrides import Overridable
from vsa_bench.algebra.rows import Bits, returned_rows
from vsa_bench.algebra.space import Space
from vsa_bench.algebra.stream import Stream
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import Unsupported
from vsa_bench.returns import returned, returned_numbers

TARGETS = ("trace", "cue", "codebook")
SIMILARITY = "similarity"
"""The target of a model that defines `Noise.convert`."""
_DAMAGE = ("corrupt", "apply", "corrupt_bits")


def is_bits(vectors: Vector) -> bool:
    """Whether these vectors are stored as bits, with no zero and nothing in between.

    >>> import vsa_bench as vsa
    >>> [is_bits(vsa.scheme(name, 64).symbols(2)) for name in ("bsc", "hrr")]
    [True, False]
    """
    scheme = vectors.scheme
    if isinstance(vectors.rows, Bits):
        return scheme.superposition.binary or not scheme.space.holds_sums
    return scheme.superposition.binary and scheme.space.kind == "real" and bool((abs(vectors.rows.values) == 1).all())


class Noise(Overridable):
    """Damage to components (define `corrupt`), to stored bits (`corrupt_bits`) or to similarities (`convert`).

    Args:
        level: What follows the colon in ``flip:0.1``.
        settings: A value for any of `options`.

    >>> import vsa_bench as vsa
    >>> class Fade(Noise):
    ...     def corrupt(self, array, rng):
    ...         return array * (1 - self.level)
    >>> s = vsa.scheme("map", 2)
    >>> s.to_numpy(Fade(0.5).apply(s.from_numpy([1, -1]), Stream(0))).tolist()
    [0.5, -0.5]
    >>> from vsa_bench_plugins.noise.dense import Flip, Quantize
    >>> Flip(0.25).similarity_kept(bits=True, gaussian=False), Flip(0.25).bit_errors(), Flip(0.25).factors()
    (0.5, 0.25, {1: 0.75, -1: 0.25})
    >>> Flip(0.5).cell_capacity(bits=4, reals=1)
    3.0
    >>> signs = s.from_numpy([1, -1])
    >>> Quantize(1).cells(signs, Stream(0))[0].tolist(), Quantize(1).stored_bits(signs)
    ([[1, 0]], 2)
    >>> from vsa_bench_plugins.noise.devices import Adc, BitFlip
    >>> BitFlip(1).corrupt_bits(np.uint32([[5]]), 3, Stream(0)).tolist(), Adc(1).convert(np.array([0.1])).tolist()
    ([[2]], [0.5])
    """

    levels: ClassVar[Option] = option(0.0, minimum=0, maximum=1)
    level_name: ClassVar[str] = "level"
    """What the level is, for the axis of a chart."""
    options: ClassVar[Mapping[str, Option]] = {}
    """Further settings, which follow the level as in ``adc:4:range=0.5``, and become attributes."""
    spaces: ClassVar[tuple[str, ...] | None] = ("real", "binary", "tensor")
    """The kinds of space on which this has a meaning, or None for any. "dense" is any space that says it is."""
    keeps_shape: ClassVar[bool] = False
    """Whether Gaussian components stay Gaussian."""
    white: ClassVar[bool] = False
    """Whether this adds white Gaussian noise."""
    fixed: ClassVar[bool] = False
    """Whether this is a fault of the device, so that within a trial it gets the same stream at every call."""
    analogue: ClassVar[bool] = False
    """Whether this acts as cells are read, so that bits are not thresholded again."""
    makes_bits: bool = False
    """Whether this stores each component in one bit. It is then applied again after any later noise."""

    _shortcuts = dict.fromkeys(("similarity_kept", "bit_errors", "factors", "cells"), _DAMAGE)

    def __init__(self, level: float, **settings: Any) -> None:
        self.level = level
        vars(self).update({name: each.default for name, each in self.options.items()} | settings)

    @classmethod
    def in_space(cls, name: str, space: Space) -> "type[Noise]":
        """The model that a name stands for in a space: the space's own, or else this one if it has a meaning there."""
        if name in space.noise_models:
            return space.noise_models[name]
        if cls.spaces is None or space.kind in cls.spaces or ("dense" in cls.spaces and space.dense):
            return cls
        raise Unsupported(f"the noise {name!r} has no meaning in a {space.kind} space")

    @classmethod
    def defines(cls, method: str) -> bool:
        """Whether this model has its own form of one of the methods below."""
        return getattr(cls, method) is not getattr(Noise, method)

    def corrupt(self, array: np.ndarray, rng: Stream) -> np.ndarray:
        """A damaged copy of an ``array`` of shape (vectors, dim), by draws from ``rng``.

        Bits are thresholded again afterwards, with random ties.
        """
        raise NotImplementedError

    def corrupt_bits(self, numbers: np.ndarray, bits: int, rng: Stream) -> np.ndarray:
        """A damaged copy of the ``numbers`` that cells of ``bits`` bits hold, by draws from ``rng``.

        Both are uint32 of shape (vectors, cells).
        """
        raise NotImplementedError

    def convert(self, similarities: np.ndarray) -> np.ndarray:
        """What is read for each of an array of similarities, of any shape."""
        raise NotImplementedError

    def apply(self, vectors: Vector, rng: Stream) -> Vector:
        """The ``vectors`` after this damage alone, by draws from ``rng``."""
        if self.defines("corrupt_bits"):
            return _read(vectors, _struck(_own_cells(vectors, type(self).__name__.lower(), "trace"), self, rng))
        space, array = vectors.scheme.space, vectors.rows.array().view()
        array.flags.writeable = False
        rows = space.held(self.corrupt, self.corrupt(array, rng), len(array), vectors.rows)
        if is_bits(vectors) and not isinstance(rows, Bits) and not self.analogue:
            rows = Bits(kernels.bits.threshold(rows.values, rng.key()), space.dim)
            rows = rows if isinstance(vectors.rows, Bits) else space.wrap(rows.array())
        return Vector(vectors.scheme, rows, vectors.single)

    def cells(self, vectors: Vector, rng: Stream) -> Cells | None:
        """For a quantiser: what `apply` gives for ``vectors`` and ``rng``, in the form of `Space.cells`."""
        return None

    def stored_bits(self, vectors: Vector) -> float:
        """The bits that one of these vectors takes after this noise; NaN if that does not change."""
        return math.nan

    def similarity_kept(self, bits: bool, gaussian: bool) -> float | None:
        """The expected similarity of a vector to its damaged copy, if it is known.

        The two flags say whether its components are ``bits``, and whether they are about ``gaussian``.
        """
        return None

    def bit_errors(self) -> float | None:
        """The chance that a cell of one bit comes back wrong, if that is independent of all other cells."""
        return None

    def factors(self) -> Mapping[int, float] | None:
        """If each component is multiplied by an independent whole number: the chance of each such number."""
        return None

    def cell_capacity(self, bits: float, reals: int) -> float | None:
        """The most information that a cell of ``bits`` bits, for 1 or 2 ``reals``, can carry through this."""
        return None


class NoiseStep(NamedTuple):
    name: str
    model: Noise
    target: str


def _own_cells(vectors: Vector, fault: str, target: str) -> Cells:
    space = vectors.scheme.space
    if is_bits(vectors):
        return sign_cells(vectors.rows)
    if (cells := returned_cells(space.cells, space.cells(vectors.rows), len(vectors.rows))) is None:
        raise NoCells.for_fault(fault, target)
    return cells


def _quantized_cells(vectors: Vector, model: Noise, rng: Stream) -> Cells | None:
    return None if is_bits(vectors) else returned_cells(model.cells, model.cells(vectors, rng), len(vectors.rows))


def _struck(cells: Cells, model: Noise, rng: Stream) -> Cells:
    numbers, bits, read = cells
    after = returned_numbers(model.corrupt_bits, model.corrupt_bits(numbers, bits, rng), numbers.shape)
    return after.astype(np.uint32, copy=False), bits, read


def _read(vectors: Vector, cells: Cells) -> Vector:
    numbers, _, read = cells
    rows = vectors.scheme.space.held(read, read(numbers), len(numbers), vectors.rows)
    return Vector(vectors.scheme, rows, vectors.single)


def damaged(vectors: Vector, steps: Sequence[NoiseStep], rng: Stream) -> Vector:
    """After each step in turn. A fault of stored bits strikes the cells that the step before it wrote."""
    to_bits, cells = None, None
    on_bits = [step.model.defines("corrupt_bits") for step in steps] + [False]
    for number, step in enumerate(steps):
        model, wanted = step.model, on_bits[number + 1]
        draws = vectors.scheme.space.rng((step.target, number)) if model.fixed else rng
        if on_bits[number]:
            if cells is None and number and not is_bits(vectors):
                raise NoCells.for_fault(step.name, step.target)
            cells = _struck(cells or _own_cells(vectors, step.name, step.target), model, draws)
            vectors = _read(vectors, cells)
            continue
        to_bits = None if model.analogue else to_bits
        if not (cells := _quantized_cells(vectors, model, draws) if wanted and not to_bits else None):
            count, vectors = len(vectors.rows), returned(model.apply, model.apply(vectors, draws), Vector, "a Vector")
            returned_rows(model.apply, vectors.rows, count)
        # Without this, one bit would hold a zero or a magnitude too, which no count of bytes shows.
        if to_bits and not (wanted and (cells := _quantized_cells(vectors, to_bits, rng))):
            vectors = to_bits.apply(vectors, rng)
        to_bits = to_bits or (model if model.makes_bits else None)
    return vectors
