"""Encoded training rows, as a learner sees them: a block at a time, so that any number of them fits."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from vsa_bench.algebra.noise import NoiseStep, damaged
from vsa_bench.algebra.stream import Stream
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import check_memory
from vsa_bench.learn.embedding import Embedding, unit_rows
from vsa_bench.learn.parts import Learner

MOST_HELD_BYTES = 400 << 20
"""Past this, rows are encoded again each time that they are asked for."""
_BLOCK_NUMBERS = 1 << 21


def block_rows(width: int) -> int:
    """How many rows to encode at a time."""
    return max(16, _BLOCK_NUMBERS // width)


def mixed(labels: np.ndarray, rng: Stream) -> np.ndarray:
    """A random order in which each class comes first, and then as often in any stretch as in the whole."""
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    sizes = np.bincount(labels)
    ranks = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    shares = (ranks + rng.uniform(len(labels))) / np.repeat(sizes, sizes)
    return order[np.argsort(np.where(ranks, shares, 0), kind="stable")]


class Samples:
    """Labelled vectors in a random order, in which any stretch from the start has every class in proportion.

    Args:
        encode: Gives the batch for an array of row numbers.
        labels: The class of each row, numbered from 0, of shape (rows,).
        noise: Its steps of ``quantize`` give the precision of the samples (``@cue``) and of the class vectors.
        key: Fixes the order.

    >>> import vsa_bench as vsa
    >>> samples = Samples(vsa.scheme("bsc", 64).symbols(5).__getitem__, np.array([0, 0, 0, 1, 1]))
    >>> [(points.shape, labels.shape) for points, labels in samples.blocks(3)]
    [((3, 64), (3,)), ((2, 64), (2,))]
    >>> samples.classes, samples.width, len(samples.vectors(slice(4)))
    (2, 64, 4)
    >>> len(samples.learnt(vsa.learn.find_learner("centroid"), Stream(0)))
    2
    >>> np.unique(samples.stored(Stream(0).normal((2, 64)))).tolist()
    [-0.125, 0.125]
    """

    def __init__(
        self, encode: Callable[[np.ndarray], Vector], labels: np.ndarray, noise: Sequence[NoiseStep] = (), key: int = 0
    ) -> None:
        self._encode, self._rng = encode, Stream(key)
        self._order = mixed(labels, self._rng)
        self.labels, self.classes = labels[self._order], int(labels.max()) + 1
        self._precision = [step for step in noise if step.name == "quantize"]
        first = self._encoded(slice(1))
        self.scheme, self._embedding, self._row_bytes = first.scheme, Embedding(first), first.rows.values.nbytes
        self.width = self._embedding.width
        check_memory(32 * self.classes * self.width, "training the class vectors", "use a smaller dim")

    def __len__(self) -> int:
        return len(self.labels)

    def _quantized(self, vectors: Vector, target: str) -> Vector:
        return damaged(vectors, [step for step in self._precision if step.target == target], self._rng)

    def _encoded(self, index: slice | np.ndarray) -> Vector:
        vectors = self._encode(self._order[index])
        return self._quantized(Vector(vectors.scheme, vectors.rows), "cue")

    def _slices(self, size: int | None = None) -> list[slice]:
        size = size or block_rows(self.width)
        return [slice(first, first + size) for first in range(0, len(self), size)]

    @cached_property
    def _held_vectors(self) -> Vector | None:
        fits = len(self) * self._row_bytes <= MOST_HELD_BYTES
        return self.scheme.stack(map(self._encoded, self._slices())) if fits else None

    @cached_property
    def _held_points(self) -> np.ndarray | None:
        if 4 * len(self) * self.width > MOST_HELD_BYTES:
            return None
        points = np.empty((len(self), self.width), np.float32)
        for some in self._slices():
            points[some] = self._embedding.points(self._encoded(some))
        points.flags.writeable = False
        return points

    def vectors(self, index: slice | np.ndarray) -> Vector:
        """The batch of the scheme's own vectors at ``index``, a slice or an array of places."""
        return self._encoded(index) if self._held_vectors is None else self._held_vectors[index]

    def points(self, index: slice | np.ndarray) -> np.ndarray:
        """The samples at ``index`` as float32 of shape (rows, `width`), of length 1: a dot product is a similarity."""
        return self._embedding.points(self.vectors(index)) if self._held_points is None else self._held_points[index]

    def blocks(self, size: int | None = None, rng: Stream | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """One pass: the `points` and the labels of ``size`` rows at a time. With ``rng``, blocks come shuffled."""
        slices = self._slices(size)
        for place in range(len(slices)) if rng is None else rng.permutation(len(slices)):
            yield self.points(slices[place]), self.labels[slices[place]]

    def _class_vectors(self, points: np.ndarray) -> Vector:
        return self._embedding.vectors(unit_rows(points) * np.float32(self.scheme.space.symbol_length))

    def stored(self, points: np.ndarray) -> np.ndarray:
        """``points`` of shape (classes, `width`) as memory will hold them: thresholded, quantised, of length 1."""
        return self._embedding.points(self._quantized(self._class_vectors(points), "trace"))

    def _checked(self, method: Any, result: Any) -> Vector:
        held = self._embedding.held(method, result, self.classes)
        return held if isinstance(result, Vector) else self._class_vectors(result)

    def learnt(self, learner: Learner, rng: Stream) -> Vector:
        """The class vectors that ``learner`` makes of these samples, drawing from ``rng``, before any quantisation."""
        return self._checked(learner.fit, learner.fit(self, rng))

    def sketched(self, learner: Learner, others: Vector, rng: Stream) -> np.ndarray:
        """The similarities, of shape (others, classes), of further vectors to a learner's `Learner.sketch`."""
        method = learner.fit if type(learner).sketch is Learner.sketch else learner.sketch  # for errors to name
        held = self._checked(method, sketch := method(self, rng))
        classes = self._embedding.points(held) if isinstance(sketch, Vector) else unit_rows(sketch)
        return self._embedding.points(self._quantized(others, "cue")) @ classes.T
