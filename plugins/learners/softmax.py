"""Training for the precision in which the class vectors will be stored."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from vsa_bench import kernels, learn
from vsa_bench.plugin import Learner, Stream, hookimpl, option

from .ridge import quick_weights

_BATCH = 256
_SAMPLES_TO_SEE = 400_000
_FEWEST_STEPS = 100
_SHARPNESS = 7.0  # the logit that a ridge score of 1 is worth
_RATE = 0.06  # for components of size 1
_MOMENTUM, _MEMORY = 0.9, 0.99
_COMMON = 0.8  # the share of the mean sample that is kept out of the gradient, which it would swamp
_DITHER = 0.6  # of the rounding error; components that all samples share would otherwise flip all at once
_CLIP = 2.5  # so that a component whose stored value is saturated can come back


def _errors(similarities: np.ndarray, labels: np.ndarray, gain: float) -> np.ndarray:
    """The gradient of cross-entropy by the logits, of shape (classes, samples)."""
    logits = (similarities - similarities.max(axis=0)) * np.float32(gain)
    chances = np.exp(np.maximum(logits, -30))  # smaller numbers would be denormal, and slow
    chances /= chances.sum(axis=0)
    chances[labels, np.arange(len(labels))] -= 1
    return chances


class Softmax(Learner):
    """From the ridge solution, Adam lowers the cross-entropy of the similarities to the *stored* class vectors.

    The gradient passes straight through thresholds and quantisers to real weights behind them. The ridge solution
    also sets the softmax's temperature, which is all that holds the fit back.
    """

    epochs: int | None = option(None, int, minimum=1, maximum=10_000)
    """By default 15, falling to 2 for very many samples."""

    def _batches(self, samples: "learn.Samples", rng: Stream) -> tuple[int, Iterator[tuple[np.ndarray, np.ndarray]]]:
        batches = math.ceil(len(samples) / _BATCH)
        usual = max(_FEWEST_STEPS, batches * min(15, max(2, _SAMPLES_TO_SEE // len(samples))))
        steps, size = self.epochs * batches if self.epochs else usual, math.ceil(len(samples) / batches)
        passes = (batch for _ in itertools.count() for batch in samples.blocks(size, rng))
        return steps, itertools.islice(passes, steps)

    def fit(self, samples: "learn.Samples", rng: Stream) -> np.ndarray:
        start, length = quick_weights(samples), np.float32(math.sqrt(samples.width))
        directions = kernels.dense.normalize(start)
        kept = float(np.vdot(directions, samples.stored(directions))) / samples.classes
        gain = _SHARPNESS * float(np.linalg.norm(start, axis=1).mean()) / max(kept, 0.5) ** 2
        limit = _CLIP if kept < 0.9 else math.inf
        weights, velocity, power = directions * length, np.zeros_like(start), np.zeros((samples.classes, 1), np.float32)
        weights += rng.normal(weights.shape, _DITHER * math.sqrt(max(0, 1 - kept**2)))
        common = _COMMON * samples.points(slice(1024)).mean(axis=0)
        steps, batches = self._batches(samples, rng)
        for step, (points, labels) in enumerate(batches, 1):
            stored = samples.stored(weights)
            errors = _errors(stored @ points.T, labels, gain)
            gradient = errors @ points - errors.sum(axis=1, keepdims=True) * common
            gradient -= stored * np.vecdot(gradient, stored)[:, None]  # a vector's length does not matter
            velocity += (1 - _MOMENTUM) * (gradient - velocity)
            power += (1 - _MEMORY) * (np.vecdot(gradient, gradient)[:, None] / samples.width - power)
            rate = _RATE * (1 - step / (steps + 1)) * math.sqrt(1 - _MEMORY**step) / (1 - _MOMENTUM**step)
            weights -= velocity * (rate / (np.sqrt(power) + 1e-12))
            weights = kernels.dense.normalize(np.clip(weights, -limit, limit, out=weights)) * length
        return weights

    def sketch(self, samples: "learn.Samples", rng: Stream) -> np.ndarray:
        return quick_weights(samples)


@hookimpl
def vsa_learners() -> dict[str, type]:
    return {"softmax": Softmax}
