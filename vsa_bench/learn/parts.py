"""The base classes of encoders and learners, and finding them by name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from vsa_bench.algebra.options import Configurable, refuse_unknown, split_spec
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.stream import Stream
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import VsaError
from vsa_bench.host.registry import registry
from vsa_bench.learn.embedding import Embedding
from vsa_bench.structures.codec import grows

if TYPE_CHECKING:
    from vsa_bench.learn.samples import Samples

EncoderState = dict[str, Any]
"""Arrays of numbers and batches of vectors, by name."""


class Encoder(Configurable):
    """Turns rows of features into vectors. Define `prepare` and `encode`.

    Features are float32, scaled to a mean of 0 and a variance of about 1, with no missing value.

    Args:
        scheme: Whose vectors it makes.
        settings: The value of each option.

    >>> import vsa_bench as vsa
    >>> class Planes(Encoder):
    ...     def prepare(self, x, labels, rng):
    ...         return {"normals": rng.normal((x.shape[1], self.width))}
    ...     def encode(self, x):
    ...         return np.sign(x @ self.state["normals"])
    >>> encoder, x = Planes(vsa.scheme("bsc", 64)), np.eye(3, dtype=np.float32)
    >>> encoder.check()
    >>> encoder.state = encoder.prepare(x, np.arange(3), Stream(0))
    >>> len(encoder.vectors(x)), encoder.stored_bytes(), Planes.roles_needed(3)
    (3, 768.0, 1)
    """

    uses_binding: ClassVar[bool] = False
    """Whether the result is what the scheme's own binding gives, so that rows compare bindings too."""
    takes_series: ClassVar[bool] = False
    """Whether ``x`` must have the shape (rows, channels, steps). Otherwise a series arrives flattened."""
    tuned: ClassVar[Mapping[str, Sequence[Any]]] = {}
    """For an option, values in order, with its default among them. Unless the user sets it, held-out rows choose."""
    state: EncoderState
    """What `prepare` returned. It is all that a saved model keeps, and all that `encode` may rest on."""

    def __init__(self, scheme: Scheme, **settings: Any) -> None:
        self.scheme = scheme
        vars(self).update(settings)

    @cached_property
    def _embedding(self) -> Embedding:
        probe = self.scheme.reseeded(0)
        like = probe.bind(probe.roles(1), probe.symbols(1)) if grows(probe) else probe.symbols(1)
        return Embedding(Vector(self.scheme, like.rows))

    @property
    def width(self) -> int:
        """How many real numbers stand for one vector: ``dim`` for most schemes, and twice that for complex ones."""
        return self._embedding.width

    @classmethod
    def roles_needed(cls, features: int) -> int:
        """How many roles it binds for that many features or channels, which sizes `tpr`."""
        return 1

    def check(self) -> None:
        """Raise `Unsupported`, with the reason, if this cannot work with the scheme."""

    def prepare(self, x: np.ndarray, labels: np.ndarray, rng: Stream) -> EncoderState:
        """The `state`: a dict of arrays and batches of vectors.

        Args:
            x: Up to 4,096 training rows, of shape (rows, features).
            labels: Their classes, numbered from 0, of shape (rows,).
            rng: For random draws.
        """
        raise NotImplementedError

    def encode(self, x: np.ndarray) -> np.ndarray | Vector:
        """For a block ``x`` of shape (rows, features): a batch of vectors, or real numbers of shape (rows, `width`).

        Numbers count as sums, so a scheme that thresholds its sums thresholds them.
        """
        raise NotImplementedError

    def vectors(self, x: np.ndarray) -> Vector:
        """What `encode` gives for ``x``, of shape (rows, features), checked and as a batch of vectors."""
        return self._embedding.held(self.encode, self.encode(x), len(x))

    def stored_bytes(self) -> float:
        """What the `state` takes."""
        space = self.scheme.space
        return sum(
            space.stored_bits(each.rows) / 8 * len(each.rows) if isinstance(each, Vector) else float(each.nbytes)
            for each in self.state.values()
        )


class Learner(Configurable):
    """Makes one vector for each class. A sample then goes to the class whose vector is most similar. Define `fit`.

    Args:
        settings: The value of each option.

    >>> import vsa_bench as vsa
    >>> class Sums(Learner):
    ...     def fit(self, samples, rng):
    ...         return sum(np.eye(samples.classes)[labels].T @ points for points, labels in samples.blocks())
    >>> s = vsa.scheme("bsc", 64)
    >>> words = s.symbols(2)
    >>> samples = vsa.learn.Samples(words.__getitem__, np.array([1, 0]))
    >>> samples.learnt(Sums(), Stream(0)) == words[[1, 0]]
    True
    >>> Sums().sketch(samples, Stream(0)).shape
    (2, 64)
    """

    superposes: ClassVar[bool] = False
    """Whether a class vector is the plain superposition of its samples, so that a text need not be cut into any."""

    def __init__(self, **settings: Any) -> None:
        vars(self).update(settings)

    def fit(self, samples: Samples, rng: Stream) -> np.ndarray | Vector:
        """A batch with a vector for each class, or real numbers of shape (``samples.classes``, ``samples.width``).

        Only the direction of a row of numbers matters. A scheme that thresholds its sums thresholds it.

        Args:
            samples: The encoded training rows, with their labels.
            rng: For random draws.
        """
        raise NotImplementedError

    def sketch(self, samples: Samples, rng: Stream) -> np.ndarray | Vector:
        """A quick stand-in for `fit`, with the same ``samples``, ``rng`` and result, to judge encoder settings."""
        return self.fit(samples, rng)


def find_part(kind: str, spec: str) -> tuple[str, Any, dict[str, Any]]:
    """The name and class that a string such as ``levels:levels=16`` gives, and the options that it sets."""
    name, given = split_spec(spec, kind)
    part, base = registry().find(kind, name), {"encoder": Encoder, "learner": Learner}[kind]
    method = "encode" if base is Encoder else "fit"
    if base not in part.__mro__ or getattr(part, method) is getattr(base, method):
        raise VsaError(f"the {kind} {name!r} must be a subclass of {base.__name__} that defines {method}")
    refuse_unknown(given, part.options, name)
    return name, part, {key: value for key, value in part.settings_from(given).items() if key in given}


def find_learner(spec: str) -> Learner:
    """The learner that ``spec`` names, with any options after colons.

    >>> find_learner("perceptron:epochs=3").epochs
    3
    """
    _, part, given = find_part("learner", spec)
    return part(**given)
