"""A counter-based generator: draw i depends on the key and i alone, so threads cannot change it.

The hash is SplitMix64's output function. A key is any non-negative int64.
"""

from typing import Any

import numpy as np

from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import reinterpret
from vsa_bench.kernels.threads import over_rows

f32, u32, u64 = np.float32, np.uint32, np.uint64
_STRETCH = 512  # words, which stay in the first-level cache


@inline
def word(base: Any, counter: Any) -> Any:
    """64 random bits. ``base`` must be well mixed: ``word(key, 0)`` makes one from any key."""
    z = u64(base) + (u64(counter) + u64(1)) * u64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return z ^ (z >> u64(31))


@inline
def unit(bits: Any) -> Any:
    """A float64 in [0, 1) from 64 random bits."""
    return np.int64(bits >> u64(11)) * 2.0**-53


@inline
def log(x: Any) -> Any:
    """The logarithm of a positive, normal float32, without the library call that stops vectorisation."""
    exponent = np.int32(np.int32(reinterpret(x, np.int32) - 0x3F3504F3) >> 23)
    mantissa = reinterpret(np.int32(reinterpret(x, np.int32) - (exponent << 23)), f32)
    ratio = (mantissa - f32(1)) / (mantissa + f32(1))
    square = ratio * ratio
    series = f32(2) + square * (f32(2 / 3) + square * (f32(2 / 5) + square * f32(2 / 7)))
    return ratio * series + f32(exponent) * f32(np.log(2))


@inline
def on_circle(bits: Any) -> Any:
    """A uniform point of the unit circle, as two float32, from 32 random bits."""
    angle = f32(np.int32(bits)) * f32(np.pi / 2**32)
    z = angle * angle
    sine = f32(1 / 120) + z * (f32(-1 / 5040) + z * (f32(1 / 362880) + z * f32(-1 / 39916800)))
    sine = angle * (f32(1) + z * (f32(-1 / 6) + z * sine))
    cosine = f32(-1 / 720) + z * (f32(1 / 40320) + z * (f32(-1 / 3628800) + z * f32(1 / 479001600)))
    cosine = f32(1) + z * (f32(-1 / 2) + z * (f32(1 / 24) + z * cosine))
    # The series cover half the circle; doubling the angle covers it all.
    return (cosine - sine) * (cosine + sine), f32(2) * sine * cosine


@inline
def normal_pair(bits: Any) -> Any:
    """Two independent standard normal float32 from 64 random bits (Box-Muller; the tails reach 6.7)."""
    return _box_muller(u32(bits >> u64(32)), u32(bits))


@inline
def _box_muller(high: Any, low: Any) -> Any:
    uniform = (f32(high) + f32(0.5)) * f32(2.0**-32)
    radius = np.sqrt(abs(f32(2) * log(uniform)))
    x, y = on_circle(low)
    return radius * x, radius * y


@inline
def side_by_side(first: Any, second: Any) -> Any:
    """Two float32 as the uint64 that holds them in memory."""
    return u64(reinterpret(first, u32)) | (u64(reinterpret(second, u32)) << u64(32))


@kernel
def _fill_bits(out: np.ndarray, key: int, dim: int, start: int, stop: int) -> None:
    base, width = word(key, 0), out.shape[1]
    flat = out[start:stop].reshape(-1)
    for i in range(len(flat)):
        flat[i] = word(base, start * width + i)
    for row in range(start, stop if dim % 64 else start):
        out[row, width - 1] >>= u64(-dim % 64)


@inline
def _fill_stretch(pairs: Any, key: Any, first: Any, stop: Any) -> Any:
    """Hash a stretch of words, and say how many. In one loop with them, 32-bit arithmetic would use half the lanes."""
    base, stretch = word(key, 0), pairs[first : min(first + _STRETCH, stop)]
    for i in range(len(stretch)):
        stretch[i] = word(base, first + i)
    return len(stretch)


@kernel
def _fill_normal(pairs: np.ndarray, halves: np.ndarray, key: int, scale: float, start: int, stop: int) -> None:
    for first in range(start, stop, _STRETCH):
        share = halves[2 * first :]
        for i in range(_fill_stretch(pairs, key, first, stop)):
            x, y = _box_muller(share[2 * i + 1], share[2 * i])
            share[2 * i], share[2 * i + 1] = reinterpret(x * f32(scale), u32), reinterpret(y * f32(scale), u32)


@kernel
def _fill_uniform(pairs: np.ndarray, _: np.ndarray, key: int, low: float, high: float, start: int, stop: int) -> None:
    base, share, step = word(key, 0), pairs[start:stop], f32((high - low) * 2.0**-24)
    for i in range(len(share)):
        bits = word(base, start + i)
        x, y = np.int32(bits >> u64(40)), np.int32(bits & u64(0xFFFFFF))
        share[i] = side_by_side(f32(low) + f32(x) * step, f32(low) + f32(y) * step)


@kernel
def _fill_phasors(pairs: np.ndarray, halves: np.ndarray, key: int, start: int, stop: int) -> None:
    for first in range(start, stop, _STRETCH):
        share = halves[2 * first :]
        for i in range(_fill_stretch(pairs, key, first, stop)):
            x, y = on_circle(share[2 * i])
            share[2 * i], share[2 * i + 1] = reinterpret(x, u32), reinterpret(y, u32)


@kernel
def fill_integers(out: np.ndarray, key: int, high: int) -> None:
    """Fill a flat integer array uniformly from ``range(high)``."""
    base = word(key, 0)
    for i in range(len(out)):
        out[i] = np.int64(unit(word(base, i)) * high)


@kernel
def distinct(key: int, high: int, count: int) -> np.ndarray:
    """``count`` different members of ``range(high)`` in random order."""
    base, pool = word(key, 0), np.arange(high)
    for i in range(count):
        j = i + np.int64(unit(word(base, i)) * (high - i))
        pool[i], pool[j] = pool[j], pool[i]
    return pool[:count]


def bits(key: int, rows: int, dim: int) -> np.ndarray:
    """Packed random bits, with the padding clear."""
    out = np.empty((rows, (dim + 63) // 64), u64)
    over_rows(_fill_bits, rows, out.size * 0.3, out, key, dim)
    return out


def _floats(loop: Any, size: int, *arguments: Any) -> np.ndarray:
    pairs = np.empty((size + 1) // 2, u64)
    over_rows(loop, len(pairs), size * 0.3, pairs, pairs.view(u32), *arguments)
    return pairs.view(f32)[:size]


def normal(key: int, size: int, scale: float) -> np.ndarray:
    return _floats(_fill_normal, size, key, float(scale))


def uniform(key: int, size: int, low: float, high: float) -> np.ndarray:
    return _floats(_fill_uniform, size, key, float(low), float(high))


def phasors(key: int, size: int) -> np.ndarray:
    return _floats(_fill_phasors, 2 * size, key).view(np.complex64)
