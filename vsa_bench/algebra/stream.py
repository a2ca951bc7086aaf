"""Seeded random draws."""

import hashlib
import math
from typing import Any

import numpy as np

from vsa_bench import kernels

Shape = int | tuple[int, ...]
KEY_MASK = (1 << 63) - 1


def native(label: Any) -> Any:
    """A label with NumPy's numbers, strings and arrays as Python's, which are equal but print otherwise."""
    kind = type(label)
    if kind is tuple or kind is list:
        return kind([each if type(each) in (int, str) else native(each) for each in label])
    if kind is dict:
        return dict(native(list(label.items())))
    return label.tolist() if isinstance(label, np.generic | np.ndarray) else label


def derive(*labels: object) -> int:
    """A key that depends on the text of every label, the same on every machine."""
    digest = hashlib.blake2b(repr(native(labels)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") & KEY_MASK


def _size(shape: Shape) -> int:
    return math.prod(shape) if isinstance(shape, tuple) else shape


class Stream:
    """A sequence of random draws. Results do not depend on the number of threads. Reals are float32.

    Args:
        key: Fixes every draw; from 0 to 2 ** 63 - 1.
        position: When a scheme draws symbols or roles, how many of them it has drawn before.

    >>> rng = Stream(7)
    >>> rng.normal((2, 3)).shape, rng.uniform(4).shape, rng.phasors(4).dtype, rng.integers(10, 5).shape
    ((2, 3), (4,), dtype('complex64'), (5,))
    >>> rng.signs(2, 100).shape, rng.bits(2, 100).shape
    ((2, 100), (2, 2))
    >>> len(set(rng.distinct(10, 4))), np.sort(rng.permutation(3)).tolist()
    (4, [0, 1, 2])
    >>> Stream(7).key() == Stream(7).key() != rng.key()
    True
    """

    __slots__ = ("_key", "position")

    def __init__(self, key: int, position: int = 0) -> None:
        self._key = int(key)
        self.position = position

    def key(self) -> int:
        """The key for the next draw, for kernels that draw their own numbers."""
        self._key = (self._key + 0x2545F4914F6CDD1D) & KEY_MASK
        return self._key

    def bits(self, count: int, dim: int) -> np.ndarray:
        """``count`` rows of ``dim`` random bits, packed in uint64 of shape (count, ceil(dim / 64))."""
        return kernels.draws.bits(self.key(), count, dim)

    def signs(self, count: int, dim: int) -> np.ndarray:
        """-1 and +1, as float32 of shape (``count``, ``dim``)."""
        return kernels.bits.unpack(self.bits(count, dim), dim)

    def normal(self, shape: Shape, scale: float = 1.0) -> np.ndarray:
        """An array of this ``shape``, normal with mean 0 and the standard deviation ``scale``."""
        return kernels.draws.normal(self.key(), _size(shape), scale).reshape(shape)

    def uniform(self, shape: Shape, low: float = 0.0, high: float = 1.0) -> np.ndarray:
        """An array of this ``shape``, uniform from ``low`` to ``high``."""
        return kernels.draws.uniform(self.key(), _size(shape), low, high).reshape(shape)

    def phasors(self, shape: Shape) -> np.ndarray:
        """An array of this ``shape``, of uniform points of the unit circle as complex64."""
        return kernels.draws.phasors(self.key(), _size(shape)).reshape(shape)

    def integers(self, high: int, shape: Shape, dtype: type = np.int64) -> np.ndarray:
        """An array of this ``shape`` and ``dtype``, of uniform members of ``range(high)``, with replacement."""
        out: np.ndarray = np.empty(_size(shape), dtype)
        kernels.draws.fill_integers(out, self.key(), high)
        return out.reshape(shape)

    def distinct(self, high: int, count: int) -> np.ndarray:
        """Different members of ``range(high)`` in random order, of shape (``count``,)."""
        if not 0 <= count <= high:
            raise ValueError(f"cannot draw {count} different members of range({high})")
        return kernels.draws.distinct(self.key(), high, count)

    def permutation(self, size: int) -> np.ndarray:
        """The members of ``range(size)`` in random order."""
        return self.distinct(size, size)

    def numpy(self) -> "np.random.Generator":
        """A NumPy generator, for any other distribution.

        >>> Stream(7).numpy().poisson(3, 4).shape
        (4,)
        """
        return np.random.default_rng(self.key())
