"""Class vectors that are sums of samples."""

import numpy as np

from vsa_bench import learn
from vsa_bench.plugin import Learner, Stream, Vector, hookimpl, option

_BLOCK_NUMBERS = 1 << 22
_BATCH = 256


class Centroid(Learner):
    """The scheme's own superposition of each class's samples. One pass, and nothing to choose."""

    superposes = True

    def fit(self, samples: "learn.Samples", rng: Stream) -> Vector:
        scheme, step = samples.scheme, max(1, _BLOCK_NUMBERS // samples.width)
        totals = []
        for rows in np.split(np.argsort(samples.labels, kind="stable"), np.cumsum(np.bincount(samples.labels))[:-1]):
            parts = (scheme.superpose(samples.vectors(rows[at : at + step])) for at in range(0, len(rows), step))
            totals.append(sum(parts, next(parts)))
        return scheme.stack(totals)


class Perceptron(Learner):
    """Retraining: from the centroids, a sample that goes wrong is added to its class and taken from the one it chose.

    It goes wrong or right by the class vectors as they will be stored. The result is their mean over the last half
    of the epochs, unless the first or the last do better on the training samples.
    """

    epochs: int = option(20, minimum=1, maximum=10_000)
    rate: float = option(1.0, minimum=1e-6, maximum=1e6)
    """The weight of a correction, where a centroid is the sum of 32 samples."""

    def _retrained(self, samples: "learn.Samples", epochs: int, rng: Stream) -> np.ndarray:
        members = np.eye(samples.classes, dtype=np.float32)
        weights = sum(members[labels].T @ points for points, labels in samples.blocks())
        weights *= (32 / np.bincount(samples.labels))[:, None]
        first, mean, stored = weights.copy(), np.zeros_like(weights), samples.stored(weights)
        batch = min(_BATCH, max(16, len(samples) // 16))
        for epoch in range(epochs):
            errors = 0
            for points, labels in samples.blocks(batch, rng):
                chosen = (stored @ points.T).argmax(axis=0)
                if len(wrong := np.flatnonzero(chosen != labels)):
                    weights += self.rate * (members[labels[wrong]] - members[chosen[wrong]]).T @ points[wrong]
                    stored, errors = samples.stored(weights), errors + len(wrong)
            if not errors:
                return weights
            mean += weights * (epoch >= epochs // 2)
        points, labels = next(samples.blocks(4 * _BATCH))
        return max(
            (mean, weights, first), key=lambda each: np.sum((samples.stored(each) @ points.T).argmax(0) == labels)
        )

    def fit(self, samples: "learn.Samples", rng: Stream) -> np.ndarray:
        return self._retrained(samples, self.epochs, rng)

    def sketch(self, samples: "learn.Samples", rng: Stream) -> np.ndarray:
        return self._retrained(samples, min(self.epochs, 6), rng)


@hookimpl
def vsa_learners() -> dict[str, type]:
    return {"centroid": Centroid, "perceptron": Perceptron}
