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
    """A sequence of draws fixed by its key. Results do not depend on the number of threads.

    When a scheme draws symbols or roles, ``position`` is how many of them it has drawn before.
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
        """Rows of ``dim`` random bits, packed in uint64."""
        return kernels.draws.bits(self.key(), count, dim)

    def signs(self, count: int, dim: int) -> np.ndarray:
        """Rows of -1 and +1, as float32."""
        return kernels.bits.unpack(self.bits(count, dim), dim)

    def normal(self, shape: Shape, scale: float = 1.0) -> np.ndarray:
        return kernels.draws.normal(self.key(), _size(shape), scale).reshape(shape)

    def uniform(self, shape: Shape, low: float = 0.0, high: float = 1.0) -> np.ndarray:
        return kernels.draws.uniform(self.key(), _size(shape), low, high).reshape(shape)

    def phasors(self, shape: Shape) -> np.ndarray:
        """Uniform points of the unit circle, as complex64."""
        return kernels.draws.phasors(self.key(), _size(shape)).reshape(shape)

    def integers(self, high: int, shape: Shape, dtype: type = np.int64) -> np.ndarray:
        """Uniform members of ``range(high)``, with replacement."""
        out: np.ndarray = np.empty(_size(shape), dtype)
        kernels.draws.fill_integers(out, self.key(), high)
        return out.reshape(shape)

    def distinct(self, high: int, count: int) -> np.ndarray:
        """``count`` different members of ``range(high)``, in random order."""
        if not 0 <= count <= high:
            raise ValueError(f"cannot draw {count} different members of range({high})")
        return kernels.draws.distinct(self.key(), high, count)

    def permutation(self, size: int) -> np.ndarray:
        return self.distinct(size, size)

    def numpy(self) -> "np.random.Generator":
        """A NumPy generator, for any other distribution."""
        return np.random.default_rng(self.key())
