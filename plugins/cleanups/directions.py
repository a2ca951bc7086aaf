"""The channel of a sum that keeps only its angle, or only the place with the most votes."""

import math
from functools import cache

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench.plugin import Scheme

from .channels import FaultyChannel, Likelihood
from .model import Model

_MOST_ANGLES = 32


class Directions(FaultyChannel):
    """Each group of components says which of a few directions the sum was nearest, unless a fault moved it.

    A softmax stands for the chance of each direction. They are numbered round a circle, along which faults move them.
    """

    def __init__(self, model: Model, directions: np.ndarray) -> None:
        groups, self._moves = model.point.reshape(-1, directions.shape[1]), _moves(len(directions))
        super().__init__(model, len(self._moves) - 1)
        stored, self._kept = (groups @ directions.T).argmax(axis=1), np.count_nonzero(groups, axis=1)[:, None] > 0
        self._before = np.arange(len(groups))[:, None], (stored[:, None] - np.arange(len(directions))) % len(directions)
        """For each group and each step of a move, the direction from which that leads to the stored one."""
        centred = directions - directions.mean(axis=0)
        # At this length the softmax has the slope of the true chances where the mean is zero.
        self._directions = centred * _reach(centred) / float(centred[0] @ centred[0])

    def likelihood(self, mean: np.ndarray, spread: float, shares: np.ndarray) -> Likelihood:
        directions, centre = self._directions, mean.reshape(len(self._kept), -1) * (self._kept / spread)
        logits = centre @ directions.T
        unmoved = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -100))
        unmoved /= unmoved.sum(axis=1, keepdims=True)
        joint, expected = unmoved * (shares @ self._moves)[self._before[1]], unmoved @ directions
        slope = (joint @ directions - joint.sum(axis=1, keepdims=True) * expected) * self._kept
        bend = -2 * np.vecdot(slope, expected)  # since the directions have one length
        chances = self._moves @ unmoved[self._before].T
        return Likelihood(chances, slope, bend, -np.vecdot(slope, centre), np.zeros(len(bend)))


def _moves(count: int) -> np.ndarray:
    """For each cause, the chance of each step round the circle: none, any, half a turn, a wide and a narrow jitter."""
    steps = np.minimum(np.arange(count), count - np.arange(count))
    moves = [steps == 0, np.ones(count), steps == count // 2, 1 + np.cos(2 * np.pi * steps / count), steps == 1]
    return np.array([move / move.sum() for move in moves[: 2 if count == 2 else None]])


def _reach(directions: np.ndarray) -> float:
    """The mean of the largest dot product with white noise, for a regular polygon or simplex about the origin."""
    count = len(directions)
    if directions.shape[1] == 2 and count > 2:
        return math.sqrt(math.pi / 2) * float(np.sinc(1 / count))
    return _largest_normal(count) * float(np.linalg.norm(directions[0])) * math.sqrt(count / (count - 1))


@cache
def _largest_normal(count: int) -> float:
    x = np.linspace(-8, 8, 801)
    return float(np.trapezoid(count * x * np.exp(-x * x / 2) * scipy.special.ndtr(x) ** (count - 1), x)) / math.sqrt(
        2 * math.pi
    )


def circle(count: int) -> np.ndarray:
    """Evenly spaced unit vectors of the plane."""
    return np.exp(2j * np.pi * np.arange(count) / count).view(np.float64).reshape(count, 2)


def angles_of(point: np.ndarray) -> np.ndarray | None:
    """The directions of a complex trace that has kept only its angles, or None for any other."""
    numbers = point.view(np.complex64)[point.view(np.complex64) != 0]
    if np.ptp(np.abs(numbers)) > 1e-4 * np.abs(numbers[0]):
        return None
    turns, count = np.angle(numbers) / (2 * math.pi), 2
    while count < _MOST_ANGLES and np.abs(turns * count - np.rint(turns * count)).max() > 1e-3:
        count *= 2
    return circle(count)


def adds_phasors(scheme: Scheme, modulus: int) -> bool:
    """Whether a modular scheme's superposition follows the sum of the residues as points of the circle."""
    probe = scheme.reseeded(0)
    words = probe.symbols(9)
    total = np.exp(2j * np.pi / modulus * words.rows.array()).sum(axis=0)
    stored = np.exp(2j * np.pi / modulus * probe.superpose(words).rows.array())
    return bool(((total * stored.conj()).real >= np.abs(total) * math.cos(math.pi / modulus) - 1e-6).all())
