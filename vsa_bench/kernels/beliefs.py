"""The passes of a message passing step over its large arrays. Most have one row for each slot."""

from typing import Any

import numpy as np

from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import reinterpret
from vsa_bench.kernels.threads import over_rows

f32, i32 = np.float32, np.int32

_LEAST_POWER = -40  # of two; smaller probabilities would be subnormal in products, and slow


@inline
def _two_to(power: Any) -> Any:
    """For a power from -126 to 0, to a relative error of 1e-5. Unlike `np.exp`, this vectorises."""
    whole = np.rint(power)
    x = (power - whole) * f32(np.log(2))
    series = f32(1) + x * (f32(1) + x * (f32(1 / 2) + x * (f32(1 / 6) + x * (f32(1 / 24) + x * f32(1 / 120)))))
    return series * reinterpret(i32((i32(whole) + i32(127)) << i32(23)), f32)


@inline
def _largest(row: Any) -> Any:
    """By whole numbers of the same order, whose maximum vectorises."""
    best = i32(-(1 << 31))
    for i in range(len(row)):
        pattern = reinterpret(row[i], i32)
        best = max(best, i32(pattern ^ (pattern >> 31 & 0x7FFFFFFF)))
    return reinterpret(i32(best ^ (best >> 31 & 0x7FFFFFFF)), f32)


@kernel
def _softmax(
    scores: np.ndarray, costs: np.ndarray, cost: float, sharpness: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None:
    for slot in range(start, stop):
        row, own_scores, own_costs = out[slot], scores[slot], costs[slot]
        factor, total = f32(sharpness[slot] / np.log(2)), f32(0)
        for i in range(len(row)):
            row[i] = (own_scores[i] - f32(cost) * own_costs[i]) * factor
        top = _largest(row)
        for i in range(len(row)):
            power = row[i] - top
            row[i] = _two_to(power) if power > f32(_LEAST_POWER) else f32(0)
            total += row[i]
        share = f32(1) / total
        for i in range(len(row)):
            row[i] *= share


def softmax(scores: np.ndarray, costs: np.ndarray, cost: float, sharpness: np.ndarray) -> np.ndarray:
    """Of each float32 row of ``(scores - cost * costs) * sharpness[:, None]``."""
    out = np.empty(scores.shape, f32)
    over_rows(_softmax, len(out), out.size * 0.8, scores, costs, cost, sharpness, out)
    return out


@kernel
def centre(rows: np.ndarray, means: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> None:
    """``rows = (rows - shares[:, None] * means) * weights[:, None]``, in place."""
    for slot in range(len(rows)):
        row, mean, share, weight = rows[slot], means[slot], shares[slot], weights[slot]
        for i in range(len(row)):
            row[i] = (row[i] - share * mean[i]) * weight


@kernel
def take_out_echoes(
    terms: np.ndarray, gain: float, echoes: np.ndarray, residual: np.ndarray, total: np.ndarray
) -> None:
    """``terms = gain * terms - echoes[:, None] * residual`` in place, and add their sum to ``total``."""
    for slot in range(len(terms)):
        row, echo = terms[slot], echoes[slot]
        for i in range(len(row)):
            row[i] = f32(gain) * row[i] - echo * residual[i]
            total[i] += row[i]


@inline
def _normal(x: Any) -> Any:
    """The standard normal's density and distribution, to about 1e-6, by series 26.2.17 of Abramowitz and Stegun."""
    density = _two_to(max(x * x * f32(-0.5 / np.log(2)), f32(-60))) * f32((2 * np.pi) ** -0.5)
    t = f32(1) / (f32(1) + f32(0.2316419) * abs(x))
    series = f32(1.781477937) + t * (f32(-1.821255978) + t * f32(1.330274429))
    tail = density * t * (f32(0.319381530) + t * (f32(-0.356563782) + t * series))
    return density, tail if x < 0 else f32(1) - tail


@kernel
def normal_intervals(edges: np.ndarray, scale: float, centre: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
    """For unit normals about ``centre``, and float32 ``edges`` of shape (sources, 2, components) times a scale.

    ``out[2 + source]`` gets the chance of lying between the edges. To ``out[0]`` and ``out[1]`` are added the first
    and second derivative, in the centre, of those chances mixed in these shares.
    """
    slope, bend = out[0], out[1]
    for source in range(len(edges)):
        lows, highs, chance, share = edges[source, 0], edges[source, 1], out[2 + source], f32(shares[source])
        for i in range(len(centre)):
            low, high = lows[i] * f32(scale) - centre[i], highs[i] * f32(scale) - centre[i]
            (at_low, below_low), (at_high, below_high) = _normal(low), _normal(high)
            chance[i] = max(below_high - below_low, f32(0))
            slope[i] += share * (at_low - at_high)
            bend[i] += share * (low * at_low - high * at_high)


@inline
def _dot(left: Any, right: Any) -> Any:
    total = f32(0)
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@kernel
def scoring_step(scores: np.ndarray, ridge: float, low: np.ndarray, high: np.ndarray, values: np.ndarray) -> None:
    """One step of Fisher scoring, in place and within bounds, on the logarithms of a few positive ``values``.

    ``scores`` has a float32 row for each: the slope of each observation's log-likelihood in that logarithm.
    No value changes by more than a factor of e.
    """
    count = len(values)
    system = np.zeros((count, count + 1))  # the information, and beside it the slopes
    for row in range(count):
        slope = f32(0)
        for i in range(scores.shape[1]):
            slope += scores[row, i]
        if values[row] < high[row] if slope > 0 else values[row] > low[row]:
            system[row, count] = slope
            for column in range(row + 1):
                if system[column, count]:
                    system[row, column] = system[column, row] = _dot(scores[row], scores[column])
        system[row, row] = system[row, row] * 1.0001 + ridge  # the margin covers rounding in the sums
    for pivot in range(count):
        for row in range(count):
            factor = system[row, pivot] / system[pivot, pivot] * (row != pivot)
            for column in range(count + 1):
                system[row, column] -= factor * system[pivot, column]
    for row in range(count):
        step = min(max(system[row, count] / system[row, row], -1.0), 1.0)
        values[row] = min(max(values[row] * np.exp(step), low[row]), high[row])
