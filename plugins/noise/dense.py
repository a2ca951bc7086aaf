"""Noise on the components of dense real, complex and binary spaces."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels
from vsa_bench.plugin import Bits, Integers, Noise, Stream, Vector, hookimpl, is_bits, option, shortcut, theory

from .devices import Adc, BitFlip, Stuck, Variation

_DENSE = Variation.spaces


class Flip(Noise):
    """Each component is negated with probability P."""

    spaces = _DENSE
    level_name = "share of components flipped"
    keeps_shape = True

    def corrupt(self, array: np.ndarray, rng: Stream) -> np.ndarray:
        return array * np.copysign(np.float32(1), rng.uniform(array.shape) - np.float32(self.level))

    def similarity_kept(self, bits: bool, gaussian: bool) -> float:
        return 1 - 2 * self.level

    def bit_errors(self) -> float:
        return self.level

    def factors(self) -> dict[int, float]:
        return {1: 1 - self.level, -1: self.level}

    @shortcut("corrupt", "apply")
    def cell_capacity(self, bits: float, reals: int) -> float:
        return bits - theory.entropy(self.level)  # only the sign is in doubt


class Erase(Noise):
    """Each component is lost with probability P: zero, or a random bit where there is no zero."""

    spaces = _DENSE
    level_name = "share of components erased"

    def corrupt(self, array: np.ndarray, rng: Stream) -> np.ndarray:
        return array * (rng.uniform(array.shape) >= self.level)

    def similarity_kept(self, bits: bool, gaussian: bool) -> float:
        return 1 - self.level if bits else math.sqrt(1 - self.level)

    def bit_errors(self) -> float:
        return self.level / 2

    def factors(self) -> dict[int, float]:
        return {1: 1 - self.level, 0: self.level}

    @shortcut("corrupt", "apply")
    def cell_capacity(self, bits: float, reals: int) -> float:
        return bits * (1 - self.level)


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

    def bit_errors(self) -> float:
        return math.erfc(math.sqrt(10 ** (self.level / 10) / 2)) / 2

    @shortcut("corrupt", "apply")
    def cell_capacity(self, bits: float, reals: int) -> float:
        return min(bits, reals / 2 * math.log2(1 + 10 ** (self.level / 10)))


@cache
def _best_for_gaussian(bits: int) -> tuple[float, float]:
    """The step and squared error of the best uniform quantiser of a standard normal."""

    def error(span: float) -> float:
        step, end = span / 2**bits, span / 2
        if bits > 10:  # the error is then even within each step, and clipping adds to it
            clipped = (1 + end**2) * scipy.special.ndtr(-end) - end * math.exp(-(end**2) / 2) / math.sqrt(2 * math.pi)
            return step**2 / 12 + 2 * clipped
        levels = (np.arange(2 ** (bits - 1)) + 0.5) * step
        edges = np.append(levels - step / 2, np.inf)
        mass, density = np.diff(scipy.special.ndtr(edges)), np.exp(-(edges**2) / 2) / math.sqrt(2 * math.pi)
        return float(1 + 2 * np.sum(levels**2 * mass + 2 * levels * np.diff(density)))

    best = scipy.optimize.minimize_scalar(error, bounds=(0, 16), method="bounded")
    return float(best["x"]) / 2**bits, float(best["fun"])


def _gaussian_levels(array: np.ndarray, bits: int, rng: Stream) -> tuple[np.ndarray, float, np.ndarray]:
    """As `kernels.quantize.numbered`, with the step that is best for a Gaussian of each row's power."""
    step = _best_for_gaussian(bits)[0] * np.sqrt(np.mean(np.square(array, dtype=np.float64), axis=1, keepdims=True))
    steps = array / np.where(step > 0, step, 1) + 1e-6 * rng.signs(*array.shape)  # zero is a tie
    return np.clip(np.floor(steps) + 2 ** (bits - 1), 0, 2**bits - 1).astype(np.uint32), 2 ** (bits - 1) - 0.5, step


def angle_cells(array: np.ndarray, bits: int, key: int) -> tuple[np.ndarray, int, Callable[[np.ndarray], np.ndarray]]:
    """Complex rows of shape (vectors, dim) as `Noise.cells` gives them: the nearest of ``2 ** bits`` angles.

    >>> angle_cells(np.array([[1, 1j, -1j]], np.complex64), 2, 0)[0].tolist()
    [[0, 1, 3]]
    """
    step = np.float32(2 * math.pi / 2**bits)

    def read(numbers: np.ndarray) -> np.ndarray:
        angles = numbers.astype(np.float32) * step
        return np.cos(angles) + np.complex64(1j) * np.sin(angles)

    numbers = np.rint(np.angle(kernels.cyclic.to_circle(array.copy(), key)) / step).astype(np.int32)
    return numbers.view(np.uint32) & np.uint32(2**bits - 1), bits, read


def rounded_angles(array: np.ndarray, bits: float, key: int) -> np.ndarray:
    """For each complex number in rows of shape (vectors, dim), the nearest of ``2 ** bits`` points of the unit circle.

    >>> rounded_angles(np.array([[3 + 1j]], np.complex64), 2, 0).tolist()
    [[(1+0j)]]
    """
    numbers, _, read = angle_cells(array, int(bits), key)
    return read(numbers)


def _polar_cells(array: np.ndarray, bits: int, key: int) -> tuple[np.ndarray, int, Callable[[np.ndarray], np.ndarray]]:
    """Complex rows with all their bits for the angle or, where that errs less, the highest for the magnitude."""
    angles, _, on_circle = angle_cells(array, bits, key)
    radius = (array * on_circle(angles).conj()).real.mean(axis=1, keepdims=True)
    # For Gaussian components, two to four angles for each magnitude are best.
    if not (magnitude_bits := (bits - 1) // 2):
        return angles, bits, lambda numbers: on_circle(numbers) * radius
    coarse, angle_bits, on_coarse_circle = angle_cells(array, bits - magnitude_bits, key)
    levels, zero, step = kernels.quantize.numbered(np.abs(array), magnitude_bits + 1, key)  # no sign is stored
    half = 1 << magnitude_bits
    split = coarse | (np.maximum(levels, half) - np.uint32(half)) << angle_bits

    def read_split(numbers: np.ndarray) -> np.ndarray:
        magnitudes = (((numbers >> angle_bits) + (half - zero)) * step).astype(np.float32)
        return on_coarse_circle(numbers & (1 << angle_bits) - 1) * magnitudes

    stored = read_split(split), on_circle(angles) * radius
    errors = [np.square(np.abs(each - array), dtype=np.float64).sum(axis=1, keepdims=True) for each in stored]
    better = errors[0] < errors[1]
    return np.where(better, split, angles), bits, lambda n: np.where(better, read_split(n), on_circle(n) * radius)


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
            numbers, _, read = _polar_cells(array, int(self.level), rng.key())
            return read(numbers)
        return kernels.quantize.quantize(array.astype(np.float32), int(self.level), rng.key())

    def cells(self, vectors: Vector, rng: Stream) -> tuple | None:
        array, bits = vectors.rows.array(), int(self.level)
        if array.dtype == np.complex64:
            return _polar_cells(array, bits, rng.key())
        # Levels that meet whole numbers exactly leave much of their range unused, and a wrong bit would land there.
        whole = isinstance(vectors.rows, Integers | Bits)
        numbers, zero, step = (
            _gaussian_levels(array, bits, rng)
            if whole
            else kernels.quantize.numbered(array.astype(np.float32), bits, rng.key())
        )
        return numbers, bits, lambda numbers: (numbers - zero) * step

    def cell_capacity(self, bits: float, reals: int) -> float:
        return bits

    def similarity_kept(self, bits: bool, gaussian: bool) -> float | None:
        if bits or self.level > 10:
            return 1.0
        return math.sqrt(1 - _best_for_gaussian(int(self.level))[1]) if gaussian else None

    def stored_bits(self, vectors: Vector) -> float:
        return math.nan if is_bits(vectors) else self.level * vectors.rows.take(slice(1)).array().shape[1]


class QuantizeAnyShape(Quantize):
    """For a space whose components are neither Gaussian nor signs, so that no formula gives the loss."""

    def similarity_kept(self, bits: bool, gaussian: bool) -> None:
        return None


@hookimpl
def vsa_noise_models() -> dict[str, type]:
    faults: dict[str, type] = {"bitflip": BitFlip, "stuck": Stuck, "variation": Variation, "adc": Adc}
    return {"flip": Flip, "erase": Erase, "gauss": Gauss, "quantize": Quantize} | faults
