"""What the joint decoders share: a trace as a linear model, ``gain * (sum of placed symbols) + noise``.

The mean symbol is taken out of the codebook and its direction out of the trace. That part is the same whichever
symbols were stored, and with correlated symbols it is most of the trace.
"""

import math
from functools import cached_property

import numpy as np

from vsa_bench.plugin import Cleanup, Encoding, Found, Scheme, Unsupported, Vector, check_memory

f32 = np.float32

EXACT = 1e-9
"""The share of a trace's power that rounding alone can leave unexplained."""
_NEGLIGIBLE = 1e-6
_SMALL_MATRIX = 1 << 19
_LEAST_LOGIT = -30  # smaller probabilities would be subnormal in products, and slow


class Model:
    """Activations and scores have a row for each slot and a column for each symbol."""

    def __init__(self, trace: np.ndarray, encoding: Encoding) -> None:
        self.encoding, self.size = encoding, len(encoding.codebook)
        self.count = encoding.members or encoding.slots
        check_memory(32 * encoding.slots * (self.size + len(trace)), "joint decoding", "use cleanup=nearest")
        self.prior = f32((encoding.members or 1) / self.size)
        self._means = encoding.forward_each(np.full((encoding.slots, self.size), 1 / self.size, f32))
        common = self._means.sum(axis=0) * (encoding.members or 1)
        self._common = _unit(common)
        self.trace = self.without_mean(trace)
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
            return np.vecdot(centred, centred)
        # Exact where a slot keeps lengths in proportion, and otherwise right to about 1 / sqrt(dim).
        centred = encoding.symbols - encoding.symbols.mean(axis=0)
        weights = np.tile(encoding.scheme.space.rng("energies").normal(self.size), (encoding.slots, 1))
        probe, placed = weights[0] @ centred, encoding.forward_each(weights - weights.mean())
        return np.outer(np.vecdot(placed, placed) / max(probe @ probe, 1e-30), np.vecdot(centred, centred))

    @cached_property
    def full_gain(self) -> float:
        """The most that the gain can be: that at which the symbols alone would have the trace's power."""
        power = float(self.prior * self.energies.sum()) * (1 - self.prior if self.encoding.members else 1)
        return min(math.sqrt(float(self.trace @ self.trace) / power), self._highest_gain) if power > 0 else 0.0

    @cached_property
    def width(self) -> float:
        """Over how many independent components the crosstalk spreads, as measured on random blends.

        That is fewer than the trace has where the symbols lie in a subspace, as two symbols of signs do.
        """
        rng, energy = self.encoding.scheme.space.rng("crosstalk"), float(self.energies.sum())
        sent = heard = 0.0
        for _ in range(min(8, math.ceil(4000 / self.energies.size))):
            blend = rng.normal(self.energies.shape)
            blend -= blend.mean(axis=1, keepdims=True)
            terms = self.terms(blend)
            total = terms.sum(axis=0)
            sent += float(total @ total) * energy
            heard += float(np.square(self.alone(total, -terms, -blend)).sum())
        return max(1.0, min(len(self.trace) - 1, sent / max(heard, 1e-30)))

    def terms(self, activations: np.ndarray) -> np.ndarray:
        """What each slot adds to the trace, at a gain of 1."""
        kept = activations * (np.abs(activations) > _NEGLIGIBLE)  # once few are left, the product is sparse
        terms = self.encoding.forward_each(kept)
        return terms - kept.sum(axis=1, keepdims=True) * self._means

    def scores(self, points: np.ndarray) -> np.ndarray:
        """The dot product of each slot's point with each of its centred symbols."""
        scores = self.encoding.adjoint_each(points)
        return scores - scores.mean(axis=1, keepdims=True)

    def chosen(self, index: np.ndarray) -> np.ndarray:
        """The activations that stand for an answer."""
        activations = np.zeros((self.encoding.slots, self.size), f32)
        activations[np.arange(len(index)) % len(activations), index] = 1
        return activations

    def unexplained(self, index: np.ndarray) -> float:
        """The share of the trace's power that an answer leaves, at the gain that suits it best."""
        return _unexplained(self.trace, self.without_mean(self.terms(self.chosen(index)).sum(axis=0)))

    @property
    def bits(self) -> float:
        """The information in an answer."""
        return self.count * math.log2(self.size)

    def alone(self, residual: np.ndarray, own: np.ndarray, activations: np.ndarray) -> np.ndarray:
        """Scores with the rest cancelled: each slot meets the residual plus what was taken out for it."""
        return self.scores(residual + own)

    def best(self, evidence: np.ndarray) -> np.ndarray:
        return evidence.argmax(axis=1)

    def posterior(self, logits: np.ndarray) -> np.ndarray:
        weights = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), f32(_LEAST_LOGIT)))
        return weights / weights.sum(axis=1, keepdims=True)

    def spread(self, posterior: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """The expected squared error of each slot's term."""
        return np.maximum(np.vecdot(posterior, self.energies) - np.vecdot(terms, terms), 0)


class BundleModel(Model):
    """One slot, in which each symbol is present or absent."""

    @cached_property
    def energies(self) -> np.ndarray:
        """With the number of members fixed, one that joins also pushes the others out."""
        centred = self.encoding.symbols - self._means
        return np.vecdot(centred, centred)[None] * f32(self.size / (self.size - 1))

    @property
    def bits(self) -> float:
        ways = math.lgamma(self.size + 1) - math.lgamma(self.count + 1) - math.lgamma(self.size - self.count + 1)
        return ways / math.log(2)

    def alone(self, residual: np.ndarray, own: np.ndarray, activations: np.ndarray) -> np.ndarray:
        return self.scores(residual[None]) + activations * self.energies

    def best(self, evidence: np.ndarray) -> np.ndarray:
        return np.sort(np.argsort(-evidence[0], kind="stable")[: self.count])

    def posterior(self, logits: np.ndarray) -> np.ndarray:
        """Sigmoids, shifted by Newton's method until the members add up."""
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


class JointDecoder(Cleanup):
    """Decodes all of a trace at once. A score is the similarity that is left when the others are cancelled."""

    def check_scheme(self, scheme: Scheme) -> None:
        # A threshold on dense components leaves the sum plus noise. OR and modular modes leave no sum at all.
        if not (scheme.superposition.linear or scheme.space.isotropic):
            raise Unsupported(
                "a joint decoder subtracts symbols from the trace, so it needs a linear superposition or a "
                f"thresholded sum of dense vectors, and {type(scheme.superposition).__name__} in a "
                f"{scheme.space.kind} space is neither; choose another cleanup"
            )

    def solve(self, model: Model, nearest: np.ndarray) -> np.ndarray:
        """The answer, where the nearest neighbours do not add up to the trace."""
        raise NotImplementedError

    def decode(self, trace: Vector, encoding: Encoding) -> Found:
        found = trace.scheme.nearest(encoding.queries(trace), encoding.codebook, encoding.members)
        index, point = found.index.reshape(-1), _unit(encoding.embed(trace))
        if not (point.any() and len(index)):
            return Found(np.full(len(index), -1), np.zeros(len(index), f32))
        placed = encoding.embed(encoding.place(encoding.codebook[index]))
        if len(encoding.codebook) > (encoding.members or 1) and _unexplained(point, placed.sum(axis=0)) > EXACT:
            model = (BundleModel if encoding.members else Model)(point, encoding)
            if model.full_gain > 0:
                index = self.solve(model, index)
                placed = encoding.embed(encoding.place(encoding.codebook[index]))
        score = _similarities_alone(point, placed)
        order = np.argsort(-score, kind="stable") if encoding.members else slice(None)
        return Found(index[order], score[order])


def _unit(point: np.ndarray) -> np.ndarray:
    length = np.linalg.norm(point.astype(np.float64))
    return (point / length).astype(f32) if length else point


def _unexplained(point: np.ndarray, answer: np.ndarray) -> float:
    point, answer = _unit(point), _unit(answer)
    left = point - max(point @ answer, 0) * answer
    return float(left @ left)


def _similarities_alone(point: np.ndarray, placed: np.ndarray) -> np.ndarray:
    """The cosine of each row with ``residual + gain * row``."""
    total = placed.sum(axis=0)
    gain = max(float(point @ total), 0) / max(float(total @ total), 1e-30)
    residual = point - f32(gain) * total
    lengths = np.sqrt(np.vecdot(placed, placed)).astype(np.float64)
    along = placed @ residual / np.maximum(lengths, 1e-30)
    across = np.sqrt(np.maximum(residual @ residual - along**2, 0))
    return np.sin(np.arctan2(along + gain * lengths, across)).astype(f32)
