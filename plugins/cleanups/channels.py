"""Channels: what storage does to the sum of the placed symbols, as estimated from one trace.

Given a prediction of the sum, a channel gives the *residual*: the slope of the trace's log-likelihood over its mean
curvature. That acts as the sum's error plus white noise, whatever the channel. Each component is predicted without
its own stored value, so the channel's parameters can be fitted to the prediction by maximum likelihood.
"""

import math
from typing import NamedTuple

import numpy as np

from vsa_bench import kernels

from .model import Model, f32

RARE = 1e-4
"""The least odds of a fault that are assumed, which bounds what one component can say."""
LUCK = 3.0
"""The gain in log-likelihood that fitting a channel to a useless prediction seldom passes."""
_FIRST_ODDS, _MOST_ODDS = 0.1, 20.0
_RIDGE = 4.0  # holds a parameter back where the trace says little about it
_SETTLING_ROUNDS = 5
_LEAST_VARIANCE = 0.01  # of the sum's; with less, too few components lie near a threshold to give a curvature


class Prediction(NamedTuple):
    """Of the sum, less the part that is common to all answers."""

    mean: np.ndarray
    variance: float
    """Of each independent component."""


def likelier(values: np.ndarray, scores: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Positive parameters after one step towards the greatest likelihood. See `kernels.beliefs.scoring_step`."""
    values = values.copy()
    kernels.beliefs.scoring_step(scores.astype(f32, copy=False), _RIDGE, low, high, values)
    return values


class Channel:
    """The plain sum times a gain, plus white noise."""

    def __init__(self, model: Model, learns_gain: bool = True) -> None:
        self.model, self.learns_gain, self.gain = model, learns_gain, model.full_gain
        self.luck = 1.5 / math.sqrt(model.width)
        """The share by which the misfit can fall by chance."""

    def learn_gain(self, posterior: np.ndarray, scores: np.ndarray) -> None:
        """By expectation maximisation."""
        if self.learns_gain:
            gain = np.vdot(posterior, scores) / np.vdot(posterior, self.model.energies)
            self.gain = float(np.clip(gain, self.gain / 2, 2 * self.gain))

    def residual(self, prediction: Prediction) -> np.ndarray:
        """The prediction, like the residual, includes the gain."""
        return self.model.without_mean(self.model.trace - prediction.mean)

    def misfit(self, noise: float) -> float:
        """How badly the latest prediction fitted: up to a factor, the power of white noise that is as likely."""
        return noise


class Likelihood(NamedTuple):
    """Of each group of components. Slopes are those of the mixture of causes, in units of the sum's spread."""

    chances: np.ndarray
    """(causes, groups): had the group been kept, or met each kind of fault."""
    slope: np.ndarray
    """(groups, components of one): in the predicted sum."""
    bend: np.ndarray
    """(groups,): the Laplacian in the predicted sum."""
    by_spread: np.ndarray
    """(groups,): the slope in the logarithm of the spread."""
    by_scale: np.ndarray
    """(groups,): the slope in the logarithm of the scale of the thresholds."""


class FaultyChannel(Channel):
    """White noise, then a rounding, and then faults of several kinds, each in an unknown share of the components."""

    def __init__(self, model: Model, faults: int, scale: float = 1.0) -> None:
        self.model, self.learns_gain, self.gain = model, False, 1.0
        self.luck = 2 * LUCK / model.width
        self.odds, self.most_odds = np.full(faults, _FIRST_ODDS / faults), np.full(faults, _MOST_ODDS)
        """Of each fault, against none."""
        self.scale, self.white = scale, 0.0
        self.log_likelihood = -math.inf
        """Of the latest prediction."""

    def likelihood(self, mean: np.ndarray, spread: float, shares: np.ndarray) -> Likelihood:
        raise NotImplementedError

    def misfit(self, noise: float) -> float:
        return math.exp(min(-2 * self.log_likelihood / self.model.width, 600))

    def log_likelihood_at(self, misfit: float) -> float:
        return -math.log(misfit) * self.model.width / 2

    def fit(self, prediction: Prediction) -> float:
        """Let the parameters settle on a prediction, and return its log-likelihood."""
        self._fitted(prediction, _SETTLING_ROUNDS)
        return self.log_likelihood

    def residual(self, prediction: Prediction) -> np.ndarray:
        found, chance, spread = self._fitted(prediction, 1 if self.log_likelihood > -math.inf else _SETTLING_ROUNDS)
        slope = (found.slope / chance[:, None]).ravel()
        power = float(slope @ slope)
        # Where the channel is right, the curvature equals the slope's power. A mixture's could fall to zero.
        curvature = max(power - float((found.bend / chance).sum()), power / 2, 1e-12) / self.model.width
        return self.model.without_mean((slope * (spread / curvature)).astype(f32))

    def _fitted(self, prediction: Prediction, rounds: int) -> tuple[Likelihood, np.ndarray, float]:
        """After some rounds of fitting: the likelihood, its mixture of causes, and the sum's spread with the noise."""
        mean = prediction.mean + self.model.common
        least = math.sqrt(max(prediction.variance, _LEAST_VARIANCE * self.model.variance))
        spread = math.sqrt(least**2 + self.white)
        # With nothing predicted, white noise cannot be told from a wider scale.
        widest = 1e3 * math.sqrt(self.model.variance) if prediction.mean.any() else spread
        low, high = np.array([least, 0] + [RARE] * len(self.odds)), np.concatenate([[widest, np.inf], self.most_odds])
        for rounds_left in range(rounds, -1, -1):
            shares = (np.concatenate([[1], self.odds]) / (1 + self.odds.sum())).astype(f32)
            found = self.likelihood(mean, spread, shares)
            chance = shares @ found.chances
            if rounds_left:
                by_odds = shares[1:, None] * (found.chances[1:] - chance)
                scores = np.concatenate([found.by_spread[None], found.by_scale[None], by_odds]) / chance
                fitted = likelier(np.concatenate([[spread, self.scale], self.odds]), scores, low, high)
                (spread, self.scale), self.odds = fitted[:2].tolist(), fitted[2:]
        self.white, self.log_likelihood = spread**2 - least**2, float(np.log(chance).sum())
        return found, chance, spread
