"""The four noise models, for dense real, complex and binary spaces."""

import math
from functools import cache

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels
from vsa_bench.plugin import Noise, Stream, Vector, hookimpl, is_bits, option, shortcut

_DENSE = ("real", "complex", "binary", "tensor", "dense")


class Flip(Noise):
    """Each component is negated with probability P."""

    spaces = _DENSE
    level_name = "share of components flipped"
    keeps_shape = True

    def corrupt(self, array: np.ndarray, rng: Stream) -> np.ndarray:
        return array * np.copysign(np.float32(1), rng.uniform(array.shape) - np.float32(self.level))

    def similarity_kept(self, bits: bool, gaussian: bool) -> float:
        return 1 - 2 * self.level


class Erase(Noise):
    """Each component is lost with probability P: zero, or a random bit where there is no zero."""

    spaces = _DENSE
    level_name = "share of components erased"

    def corrupt(self, array: np.ndarray, rng: Stream) -> np.ndarray:
        return array * (rng.uniform(array.shape) >= self.level)

    def similarity_kept(self, bits: bool, gaussian: bool) -> float:
        return 1 - self.level if bits else math.sqrt(1 - self.level)


class Gauss(Noise):
    """White noise, at a signal-to-noise ratio in decibels against each vector's own power.

    Real and imaginary parts share it equally.
    """

    spaces = _DENSE
    levels = option(0.0, minimum=-200, maximum=200)
    level_name = "signal-to-noise ratio (dB)"
    keeps_shape = white = True

    def corrupt(self, array: np.ndarray, rng: Stream) -> np.ndarray:
        parts = array.view(np.float32) if array.dtype == np.complex64 else array
        power = np.einsum("ij,ij->i", parts, parts, dtype=np.float64)[:, None] / parts.shape[1]
        noisy = parts + rng.normal(parts.shape) * np.sqrt(power * 10 ** (-self.level / 10)).astype(np.float32)
        return noisy if parts is array else noisy.view(np.complex64)

    def similarity_kept(self, bits: bool, gaussian: bool) -> float:
        ratio = 10 ** (self.level / 10)
        return math.erf(math.sqrt(ratio / 2)) if bits else math.sqrt(ratio / (1 + ratio))


@cache
def _gaussian_distortion(bits: int) -> float:
    """The squared error of the best uniform quantiser of a standard normal."""

    def error(step: float) -> float:
        levels = (np.arange(2 ** (bits - 1)) + 0.5) * step
        edges = np.append(levels - step / 2, np.inf)
        mass, density = np.diff(scipy.special.ndtr(edges)), np.exp(-(edges**2) / 2) / math.sqrt(2 * math.pi)
        return float(1 + 2 * np.sum(levels**2 * mass + 2 * levels * np.diff(density)))

    return float(scipy.optimize.minimize_scalar(error, bounds=(0, 12 / 2**bits), method="bounded").fun)


def rounded_angles(array: np.ndarray, bits: float, key: int) -> np.ndarray:
    """For each complex number, the nearest of ``2 ** bits`` points of the unit circle."""
    step = np.float32(2 * math.pi / 2**bits)
    angles = np.rint(np.angle(kernels.cyclic.to_circle(array.copy(), key)) / step) * step
    return np.cos(angles) + np.complex64(1j) * np.sin(angles)


def _polar(array: np.ndarray, bits: int, key: int) -> np.ndarray:
    """Complex rows with all their bits for the angle or, where that errs less, some for the magnitude."""
    angles = rounded_angles(array, bits, key)
    stored = angles * (array * angles.conj()).real.mean(axis=1, keepdims=True)
    # For Gaussian components, two to four angles for each magnitude are best.
    if magnitude_bits := (bits - 1) // 2:
        magnitudes = np.abs(kernels.quantize.quantize(np.abs(array), magnitude_bits + 1, key))  # no sign is stored
        split = rounded_angles(array, bits - magnitude_bits, key) * magnitudes
        errors = [np.square(np.abs(each - array), dtype=np.float64).sum(axis=1) for each in (split, stored)]
        np.copyto(stored, split, where=(errors[0] < errors[1])[:, None])
    return stored


class Quantize(Noise):
    """Each component is stored in that many bits, clipped to minimise each vector's squared error.

    A complex component shares them between its angle and its magnitude.
    """

    spaces = _DENSE
    levels = option(1, minimum=1, maximum=24)
    level_name = "bits for each component"

    @property
    def makes_bits(self) -> bool:  # type: ignore[override]
        return self.level == 1

    @shortcut("corrupt")
    def apply(self, vectors: Vector, rng: Stream) -> Vector:
        return vectors.scheme.normalize(vectors) if is_bits(vectors) else super().apply(vectors, rng)

    def corrupt(self, array: np.ndarray, rng: Stream) -> np.ndarray:
        if array.dtype == np.complex64:
            return _polar(array, int(self.level), rng.key())
        return kernels.quantize.quantize(array.astype(np.float32), int(self.level), rng.key())

    def similarity_kept(self, bits: bool, gaussian: bool) -> float | None:
        if bits or self.level > 10:
            return 1.0
        return math.sqrt(1 - _gaussian_distortion(int(self.level))) if gaussian else None

    def stored_bits(self, vectors: Vector) -> float:
        return math.nan if is_bits(vectors) else self.level * vectors.rows.take(slice(1)).array().shape[1]


class QuantizeAnyShape(Quantize):
    """For a space whose components are neither Gaussian nor signs, so that no formula gives the loss."""

    def similarity_kept(self, bits: bool, gaussian: bool) -> None:
        return None


@hookimpl
def vsa_noise_models() -> dict[str, type]:
    return {"flip": Flip, "erase": Erase, "gauss": Gauss, "quantize": Quantize}
