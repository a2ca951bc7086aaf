"""Hopfield memories of the codebook, classical and modern."""

import math

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import hookimpl, option

from .attractors import Attractor, BinaryAttractor, Update, signs


class Hopfield(BinaryAttractor):
    """Hebbian weights with no self-connections, and every unit updated at once: ``s = sign(W s)``.

    It holds about 0.14 patterns for each component, and fewer from noisy queries.
    """

    def memory(self, patterns: np.ndarray) -> Update:
        count, width = patterns.shape
        if 2 * count < width:  # W is never formed where going through the patterns is less work
            packed = kernels.bits.pack(patterns < 0)

            def update(states: np.ndarray) -> np.ndarray:
                overlaps = np.rint(kernels.cosine.matrix(kernels.bits.pack(states < 0), packed, width) * width)
                return signs(kernels.products.matmul(overlaps, patterns) - count * states, states)

            return update
        weights = kernels.products.matmul(patterns.T, patterns)
        np.fill_diagonal(weights, 0)
        return lambda states: signs(kernels.products.matmul(states, weights), states)


class ModernHopfield(Attractor):
    """``s = softmax(beta * cosines) @ patterns``. As ``beta`` grows, this becomes the nearest neighbour."""

    beta: float | None = option(None, float, minimum=1e-6, maximum=1e12)
    """By default the root of the number of components, which is the scaling of attention for vectors of signs."""

    def patterns(self, points: np.ndarray) -> np.ndarray:
        return kernels.dense.normalize(np.ascontiguousarray(points))

    def memory(self, patterns: np.ndarray) -> Update:
        beta = np.float32(self.beta or math.sqrt(patterns.shape[1]))

        def update(states: np.ndarray) -> np.ndarray:
            cosines = kernels.products.matmul(states, patterns.T)
            logits = beta * (cosines - cosines.max(axis=1, keepdims=True))
            weights = np.exp(np.maximum(logits, -40))  # no slow subnormals
            return kernels.dense.normalize(kernels.products.matmul(weights, patterns))

        return update


@hookimpl
def vsa_cleanups() -> dict[str, type]:
    return {"hopfield": Hopfield, "modern-hopfield": ModernHopfield}
