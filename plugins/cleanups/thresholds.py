"""The channel of a majority, a quantiser or a clipped sum, with the faults that may follow it."""

import math

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels

from .channels import FaultyChannel, Likelihood
from .model import Model, f32

_MOST_LEVELS = 64
_MOST_CLIPPED = 0.15
_FAR = 1e4  # stands for the outer edge of an outer level
_MOST_NEGATED = 0.7  # odds; at even ones the negated answer would fit as well


class Thresholds(FaultyChannel):
    """Each component says between which two thresholds the sum lay, unless a fault struck it.

    It may have been negated, had one bit of its level's number flipped, been redrawn, or been set to zero.
    """

    def __init__(self, model: Model, point: np.ndarray) -> None:
        edges, zero_is_level = _thresholds(point)
        level, kept = np.searchsorted(edges, point), (point != 0) | zero_is_level
        counts, bounds = np.bincount(level[kept], minlength=len(edges) + 1), np.concatenate([[-_FAR], edges, [_FAR]])
        sources = [(bounds[level], bounds[level + 1])]
        if len(counts) > 2:  # of two levels, changing some is redrawing twice as many
            sources.append((-bounds[level + 1], -bounds[level]))
            sources += [(bounds[level ^ bit], bounds[(level ^ bit) + 1]) for bit in _bits_of(edges)]
        self._edges = (np.array(sources) * kept).astype(f32)
        redrawn = counts[level] / counts.sum() if len(counts) == 2 else 1 / len(counts)
        self._blind = np.array([redrawn * kept] + [point == 0] * (not point.all()))
        """The chances under faults that leave nothing of the sum."""
        super().__init__(model, len(sources) + len(self._blind) - 1, _first_scale(model, edges, counts))
        self.most_odds[: len(sources) - 1] = _MOST_NEGATED
        if not point.all():
            erased = counts[np.searchsorted(edges, 0)] - np.sort(counts)[-2] if zero_is_level else (~kept).sum()
            self.odds[-1] = max(erased / (len(point) - erased), self.odds[-1])

    def likelihood(self, mean: np.ndarray, spread: float, shares: np.ndarray) -> Likelihood:
        centre, out = mean / f32(spread), np.zeros((2 + len(shares), len(mean)), f32)
        kernels.beliefs.normal_intervals(self._edges, self.scale / spread, centre, shares, out)
        out[-len(self._blind) :] = self._blind
        slope, bend = out[:2]
        return Likelihood(out[2:], slope[:, None], bend, bend, -bend - centre * slope)


def is_coarse(point: np.ndarray) -> bool:
    """Whether a trace shows by its values alone that it is no plain sum: many are the lowest or the highest."""
    kept = point[point != 0]
    return float(np.mean((kept == kept.min()) | (kept == kept.max()))) > _MOST_CLIPPED


def is_two_humped(point: np.ndarray) -> bool:
    """Whether a trace looks like signs that were blurred, as by uneven cells. For a Gaussian this ratio is 0.8."""
    return len(np.unique(point)) > 0.9 * len(point) and np.abs(point).mean() > 0.88 * np.sqrt(np.square(point).mean())


def _thresholds(point: np.ndarray) -> tuple[np.ndarray, bool]:
    """Those between a trace's values, or between bins if it has many; and whether the sum can be stored as zero."""
    values = np.unique(point[point != 0]).astype(np.float64)
    if len(values) > _MOST_LEVELS:
        low, high = np.quantile(point[point != 0], [0.002, 0.998])
        return np.linspace(low, high, _MOST_LEVELS)[1:-1], True
    if len(values) < 2:
        return np.zeros(1), False
    gaps, above = np.diff(values), np.searchsorted(values, 0)
    zero_is_level = bool(0 < above < len(values) and gaps[above - 1] > 1.5 * gaps.min())
    values = np.insert(values, above, 0) if zero_is_level else values
    return (values[1:] + values[:-1]) / 2, zero_is_level


def _bits_of(edges: np.ndarray) -> list[int]:
    """The value of each bit of a level's number, if the levels are as many as some bits give."""
    count = len(edges) + 1
    return [1 << bit for bit in range(count.bit_length() - 1)] if count.bit_count() == 1 else []


def _first_scale(model: Model, edges: np.ndarray, counts: np.ndarray) -> float:
    """The scale of the thresholds at which the sum alone would put as many components below each."""
    quantiles = scipy.special.ndtri(np.clip(counts.cumsum()[:-1] / counts.sum(), 1e-3, 1 - 1e-3))
    weights, spread = edges * np.exp(-(quantiles**2)), math.sqrt(model.variance + float(model.common.var()))
    scale = float(weights @ (model.common.mean() + spread * quantiles) / (weights @ edges)) if edges.any() else 0.0
    return scale if scale > 0 else spread * math.sqrt(len(model.point))
