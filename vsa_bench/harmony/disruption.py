"""Disrupting every weight of a whole network, to set beside Goldrick and Daland's prediction.

The network's Harmony is ``x F y + y M y`` for input x and output y, with M symmetric and zero on its diagonal.
"""

from typing import NamedTuple

import numpy as np

from vsa_bench.algebra.stream import Stream
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import check_memory
from vsa_bench.harmony import tails
from vsa_bench.harmony.error_rate import Overlap


def roles_needed(overlap: Overlap) -> int:
    return max(overlap.underlying, overlap.common + max(overlap.unique_target, overlap.unique_error))


def elements(overlap: Overlap) -> int:
    return overlap.underlying + overlap.common + overlap.unique_target + overlap.unique_error


def bound_elements(overlap: Overlap, fillers: Vector) -> np.ndarray:
    """A unit vector for each element: the input's, the common ones, the target's, then the error's.

    Each is its own filler bound to a role. The error puts other fillers in the target's roles.
    """
    scheme, common = fillers.scheme, overlap.common
    places = [*range(overlap.underlying), *range(common + overlap.unique_target)]
    places += range(common, common + overlap.unique_error)
    points = scheme.embed(scheme.bind(scheme.roles(roles_needed(overlap))[np.array(places)], fillers))
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-30)


class Advantages(NamedTuple):
    """The target's Harmony less the error's, after a disruption."""

    advantage: float
    """With no element gaining a connection to itself, as the appendix assumes."""
    with_self_connections: float
    """With the weights just as disrupted. Where an element spans several neurons, some connect it to itself."""


class ProductionNetwork:
    """Random weights under which the target beats the error by ``advantage``.

    ``points`` holds a vector for each element, in the order of `bound_elements`. Rows of the identity give the
    appendix's network, with one neuron for each element.
    """

    def __init__(self, points: np.ndarray, overlap: Overlap, advantage: float, rng: Stream) -> None:
        dim = points.shape[1]
        check_memory(24 * dim * dim, "the weights of the network", "use a smaller dim")
        inputs, self._outputs = np.split(points.astype(np.float32), [overlap.underlying])
        common, unique, wrong = np.split(self._outputs, np.cumsum([overlap.common, overlap.unique_target]))
        self._input = inputs.sum(axis=0)
        self._states = common.sum(axis=0) + np.stack([unique.sum(axis=0), wrong.sum(axis=0)])
        self._sides = np.repeat([0, 1, -1], [len(common), len(unique), len(wrong)])
        self._above_diagonal = np.tri(dim, k=-1, dtype=np.float32).T.copy()
        # A symmetric matrix is held as its upper triangle, so each weight is disrupted once and counts twice.
        self.faithfulness = rng.normal((dim, dim))
        self.markedness = rng.normal((dim, dim)) * self._above_diagonal
        target, error = self._states
        marked = 2 * np.triu(np.outer(target, target) - np.outer(error, error), 1)
        slopes = np.outer(self._input, target - error), marked
        # In very few dimensions the two outputs can coincide. No weights then tell them apart, and chance decides.
        self._distinct = (steepness := sum(float(np.vdot(slope, slope)) for slope in slopes)) > 1e-6
        if self._distinct:
            shortfall = (advantage - self.advantage(self.faithfulness, self.markedness)) / steepness
            self.faithfulness += shortfall * slopes[0]
            self.markedness += shortfall * slopes[1]

    def advantage(self, faithfulness: np.ndarray, markedness: np.ndarray) -> float:
        harmonies = self._states @ (self._input @ faithfulness) + _marked(self._states, markedness)
        return float(harmonies[0] - harmonies[1])

    def disrupted(self, sigma: float, rng: Stream) -> Advantages:
        """Add Gaussian noise to every weight, and compare the two Harmonies again."""
        if not self._distinct:
            return Advantages(*rng.normal(1).tolist() * 2)
        faithfulness, noise = rng.normal((2, *self.markedness.shape), sigma)
        faithfulness += self.faithfulness
        noise *= self._above_diagonal
        self_connections = float(self._sides @ _marked(self._outputs, noise))
        noise += self.markedness
        advantage = self.advantage(faithfulness, noise)
        return Advantages(advantage - self_connections, advantage)


def _marked(states: np.ndarray, upper_triangle: np.ndarray) -> np.ndarray:
    return 2 * np.vecdot(states @ upper_triangle, states)


def self_connected_error_rate(overlap: Overlap, advantage: float, sigma: float) -> float:
    """The closed form for orthonormal elements that each span many neurons.

    The appendix's variance, in units of sigma^2, gains 2 for every element that only one of the two outputs has.
    """
    counts = overlap.weight_counts()
    ones = sum(counts[::2]) + 2 * (overlap.unique_target + overlap.unique_error)
    return tails.gaussian(advantage / sigma, ones, sum(counts[1::2])) if sigma else float(advantage < 0)
