"""Neurons: an activation function, and the unit Harmony that goes with it (Smolensky 2012, 1.3.2 and 5.3.1)."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy  # its submodules load at first use

Function = Callable[[np.ndarray], np.ndarray]


class Units(NamedTuple):
    """A kind of neuron: its ``activation`` function, the ``inverse`` of that, and its unit ``harmony``.

    ``steepest`` is the function's greatest slope, and ``low`` and ``high`` bound its values.

    >>> from vsa_bench.harmony import Component
    >>> halving = Units(lambda i: i / 2, lambda a: 2 * a, lambda a: -(a**2), steepest=0.5)
    >>> Component(1, halving).ascend([0], input=[4]).state.tolist()
    [2.0]
    """

    activation: Function
    inverse: Function
    harmony: Function
    """h(a), minus the integral of `inverse` from 0 to a."""
    steepest: float
    """The greatest slope of `activation`."""
    low: float = -math.inf
    high: float = math.inf


def _entropy(share: np.ndarray) -> np.ndarray:
    return scipy.special.entr(share) + scipy.special.entr(1 - share)


UNITS = {
    "linear": Units(np.asarray, np.asarray, lambda a: -(a**2) / 2, 1.0),
    "tanh": Units(np.tanh, np.arctanh, lambda a: _entropy((1 + a) / 2) - math.log(2), 1.0, -1.0, 1.0),
    "logistic": Units(lambda i: scipy.special.expit(i), lambda a: scipy.special.logit(a), _entropy, 0.25, 0.0, 1.0),
}
