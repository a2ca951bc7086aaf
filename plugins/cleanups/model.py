"""A trace as a linear model, ``gain * (sum of placed symbols) + noise``.

The mean symbol is taken out of the codebook and its direction out of the trace. That part is the same whichever
symbols were stored, and with correlated symbols it is most of the trace.
"""

import math
from functools import cached_property

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import Encoding, Vector, check_memory

f32 = np.float32

EXACT = 1e-9
"""The share of a trace's power that rounding alone can leave unexplained."""
_SAMPLED = 128
_SMALL_MATRIX = 1 << 19
_LEAST_LOGIT = -30  # smaller probabilities would be subnormal in products, and slow


class Model:
    """Activations and scores have a row for each slot and a column for each symbol."""

    def __init__(self, trace: np.ndarray, encoding: Encoding) -> None:
        self.encoding, self.size = encoding, len(encoding.codebook)
        self.count = encoding.members or encoding.slots
        check_memory(32 * encoding.slots * (self.size + len(trace)), "joint decoding", "use cleanup=nearest")
        self.prior = f32((encoding.members or 1) / self.size)
        self._weights = slot_weights(encoding)[:, None]
        self._means = np.ascontiguousarray(encoding.forward_each(np.full((1, self.size), 1 / self.size, f32)))
        self.common = common = self._weights[:, 0] @ self._means * (encoding.members or 1)
        self._common = unit(common)
        self.point, self.trace = trace, self.without_mean(trace)
        # The mean's share of the trace shows the gain too, give or take the noise along one direction.
        along = float(trace @ self._common) + 3 * float(np.linalg.norm(self.trace)) / math.sqrt(len(trace))
        self._highest_gain = along / max(float(np.linalg.norm(common)), 1e-30)

    def without_mean(self, point: np.ndarray) -> np.ndarray:
        return point - (point @ self._common) * self._common

    @cached_property
    def energies(self) -> np.ndarray:
        """The squared length of each centred symbol in each slot."""
        encoding = self.encoding
        if not encoding.unbinding_is_adjoint or self._means.size * self.size <= _SMALL_MATRIX:
            centred = encoding.matrix - self._means[:, None]
            return np.vecdot(centred, centred) * self._weights**2
        # Exact where a slot keeps lengths in proportion, and otherwise right to about 1 / sqrt(dim).
        blend = encoding.scheme.space.rng("energies").normal((1, self.size))
        blend -= blend.mean()
        probe, placed = encoding.blend(blend[0]), encoding.forward_each(blend)
        return np.outer(
            np.vecdot(placed, placed) / max(probe @ probe, 1e-30) * self._weights[:, 0] ** 2,
            self.encoding.symbol_energies,
        )

    @cached_property
    def inverse_lengths(self) -> np.ndarray:
        return 1 / np.sqrt(self.energies + (f32(1e-6) * self.energies.mean(axis=1, keepdims=True) + f32(1e-30)))

    @cached_property
    def _power(self) -> float:
        return float(self.prior * self.energies.sum() * (1 - self.prior if self.encoding.members else 1))

    @property
    def variance(self) -> float:
        """Of each independent component of the sum, before anything is known."""
        return self._power / self.width

    @cached_property
    def full_gain(self) -> float:
        """The most that the gain can be: that at which the symbols alone would have the trace's power."""
        power = self._power
        return min(math.sqrt(float(self.trace @ self.trace) / power), self._highest_gain) if power > 0 else 0.0

    @cached_property
    def width(self) -> float:
        """Over how many independent components the crosstalk spreads, as measured on a sample of placed symbols.

        That is fewer than the trace has where the symbols lie in a subspace, as two symbols of signs do.
        """
        encoding, rng = self.encoding, self.encoding.scheme.space.rng("crosstalk")
        slots, picks = rng.integers(encoding.slots, _SAMPLED), rng.integers(self.size, _SAMPLED)
        terms = encoding.embed(encoding.place(encoding.codebook[picks], slots)) - self._means[slots]
        dots, owners = terms @ terms.T / f32(max(self.energies.max(), 1e-30)), picks if encoding.members else slots
        apart = owners[:, None] != owners
        sent, heard = float(dots.diagonal() @ apart @ dots.diagonal()), float(np.square(dots[apart]).sum())
        return max(1.0, min(len(self.trace) - 1, sent / heard if heard else math.inf))

    def terms(self, activations: np.ndarray) -> np.ndarray:
        """What each slot adds to the trace, at a gain of 1."""
        terms = np.require(self.encoding.forward_each(activations, rough=True), f32, ["C", "W"])
        kernels.beliefs.centre(terms, self._means, activations.sum(axis=1), self._weights[:, 0])
        return terms

    def scores(self, points: np.ndarray) -> np.ndarray:
        """The dot product of each slot's point with each of its centred symbols."""
        scores = self.encoding.adjoint_each(points, rough=True)
        scores -= scores.mean(axis=1, keepdims=True)
        if self.encoding.weights is not None:
            scores *= self._weights
        return scores

    def chosen(self, index: np.ndarray) -> np.ndarray:
        """The activations that stand for an answer."""
        activations = np.zeros((self.encoding.slots, self.size), f32)
        activations[np.arange(len(index)) % len(activations), index] = 1
        return activations

    def sum_of(self, index: np.ndarray) -> np.ndarray:
        return self.terms(self.chosen(index)).sum(axis=0)

    def unexplained(self, index: np.ndarray) -> float:
        """The share of the trace's power that an answer leaves, at the gain that suits it best."""
        return unexplained(self.trace, self.without_mean(self.sum_of(index)))

    @property
    def bits(self) -> float:
        """The information in an answer."""
        return self.count * math.log2(self.size)

    def alone(self, residual: np.ndarray, own: np.ndarray, activations: np.ndarray, gain: float) -> np.ndarray:
        """Scores with the rest cancelled: each slot meets the residual plus what was taken out for it.

        That is ``own``, which these activations gave at this gain, and which is overwritten.
        """
        own += residual
        return self.scores(own)

    def best(self, evidence: np.ndarray) -> np.ndarray:
        return evidence.argmax(axis=1)

    def posterior(self, scores: np.ndarray, cost: float, sharpness: np.ndarray) -> np.ndarray:
        """From the logits ``(scores - cost * energies) * sharpness``, with a sharpness for each slot."""
        return kernels.beliefs.softmax(scores, self.energies, cost, sharpness)

    def spread(self, posterior: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """The expected squared error of each slot's term."""
        return np.maximum(np.vecdot(posterior, self.energies) - np.vecdot(terms, terms), 0)


class BundleModel(Model):
    """One slot, in which each symbol is present or absent."""

    @cached_property
    def energies(self) -> np.ndarray:
        """With the number of members fixed, one that joins also pushes the others out."""
        return self.encoding.symbol_energies[None] * f32(self.size / (self.size - 1))

    @property
    def bits(self) -> float:
        ways = math.lgamma(self.size + 1) - math.lgamma(self.count + 1) - math.lgamma(self.size - self.count + 1)
        return ways / math.log(2)

    def alone(self, residual: np.ndarray, own: np.ndarray, activations: np.ndarray, gain: float) -> np.ndarray:
        return self.scores(residual[None]) + f32(gain) * activations * self.energies

    def best(self, evidence: np.ndarray) -> np.ndarray:
        return np.sort(np.argsort(-evidence[0], kind="stable")[: self.count])

    def posterior(self, scores: np.ndarray, cost: float, sharpness: np.ndarray) -> np.ndarray:
        """Sigmoids, shifted by Newton's method until the members add up."""
        logits = (scores - f32(cost) * self.energies) * sharpness
        edge = np.partition(logits[0], [-self.count - 1, -self.count])[-self.count - 1 :][:2].mean()
        for _ in range(30):
            chances = 1 / (1 + np.exp(np.clip(edge - logits, _LEAST_LOGIT, -_LEAST_LOGIT)))
            excess = chances.sum() - self.count
            if abs(excess) < 0.01:
                break
            edge += np.clip(excess / np.sum(chances * (1 - chances)), -2, 2)
        return chances

    def spread(self, posterior: np.ndarray, terms: np.ndarray) -> np.ndarray:
        return np.vecdot(posterior * (1 - posterior), self.energies)


def model_of(trace: Vector, encoding: Encoding) -> Model:
    return (BundleModel if encoding.members else Model)(unit(encoding.embed(trace)), encoding)


def slot_weights(encoding: Encoding) -> np.ndarray:
    """With a largest of 1, so that their squares stay in the range of float32."""
    if encoding.weights is None:
        return np.ones(encoding.slots, f32)
    return np.maximum(encoding.weights / encoding.weights.max(), 1e-9).astype(f32)


def unit(point: np.ndarray) -> np.ndarray:
    length = np.linalg.norm(point.astype(np.float64))
    return (point / length).astype(f32) if length else point


def unexplained(point: np.ndarray, answer: np.ndarray) -> float:
    point, answer = unit(point), unit(answer)
    left = point - max(point @ answer, 0) * answer
    return float(left @ left)
