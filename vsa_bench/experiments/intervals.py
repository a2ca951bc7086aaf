"""95% intervals for the mean of trials. Probes within a trial are correlated, so the trial is the unit."""

import math
from typing import NamedTuple

import numpy as np
import scipy  # its submodules load at first use

_Z = 1.959963984540054


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def wilson(share: float, count: float, z: float = _Z) -> Estimate:
    """Wilson's interval for a share of ``count`` independent probes, ``z`` standard errors to each side.

    >>> round(wilson(1.0, 200).low, 3)
    0.981
    """
    middle = (share + z * z / (2 * count)) / (1 + z * z / count)
    half = z * math.sqrt(share * (1 - share) / count + (z / (2 * count)) ** 2) / (1 + z * z / count)
    return Estimate(share, max(0.0, min(share, middle - half)), min(1.0, max(share, middle + half)))


def _share(scores: np.ndarray, probes: int) -> Estimate:
    """Wilson's interval at the number of independent probes that the trials are worth."""
    trials, mean = len(scores), float(scores.mean())
    # Only trials with both outcomes in view say how errors cluster. With none, assume the worst: that a
    # trial's probes all fail together. That guess counts as one such trial against those observed.
    informative = min(int(np.sum(scores < 1)), int(np.sum(scores > 0)), trials - 1)
    if probes == 1 or not informative:
        return wilson(mean, trials)
    observed = max(0.5, probes * float(scores.var(ddof=1)) / (mean * (1 - mean)))
    inflation = observed ** (informative / (informative + 1))
    inflation *= probes ** (1 / (informative + 1))
    return wilson(mean, trials * probes / inflation, float(scipy.special.stdtrit(trials, 0.975)))


def _mean(scores: np.ndarray, lowest: float) -> Estimate:
    """Student's interval. If no trial differed, up to a share of them still could, by any amount."""
    trials, mean = len(scores), float(scores.mean())
    if trials < 2 or np.ptp(scores) < 1e-5:
        unseen = 1 - wilson(1.0, trials).low
        return Estimate(mean, mean - unseen * (mean - lowest), mean + unseen * (1 - mean))
    half = float(scipy.special.stdtrit(trials - 1, 0.975) * scores.std(ddof=1)) / math.sqrt(trials)
    return Estimate(mean, max(lowest, mean - half), min(1.0, mean + half))


def median(values: list[float]) -> Estimate:
    """The median, between the order statistics that cover it 95% of the time (or the extremes, under 6 values).

    >>> median([3.0, 1.0, 2.0])
    Estimate(value=2.0, low=1.0, high=3.0)
    """
    ordered = sorted(values)
    rank = max(0, math.floor((len(ordered) - _Z * math.sqrt(len(ordered)) - 1) / 2))
    return Estimate(float(np.median(ordered)), ordered[rank], ordered[-1 - rank])


def estimate(scores: np.ndarray, probes: int | None, lowest: float = 0.0) -> Estimate:
    """The mean of trial scores: each the share of ``probes`` probes or, with None, any number up to 1.

    Args:
        scores: Of shape (trials,), from ``lowest`` to 1.

    >>> estimate(np.array([0.5, 1.0, 0.75]), probes=4).value
    0.75
    """
    scores = np.clip(scores, lowest, 1.0)
    return _share(scores, probes) if probes else _mean(scores, lowest)
