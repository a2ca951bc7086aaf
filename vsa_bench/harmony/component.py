"""One quasi-linear network, its Harmony, and the dynamics that raise it (Smolensky 2012, 1.3 and 5.3)."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vsa_bench.checks import LARGEST, checked_seed, one_of, positive, real_array, whole_number
from vsa_bench.errors import VsaError, check_memory
from vsa_bench.harmony.units import UNITS, Units


class Ascent(NamedTuple):
    state: np.ndarray
    converged: bool
    steps: int
    harmony: np.ndarray | None
    """Before each step and after the last, if a trace was asked for."""


class Component:
    """Neurons with weights among themselves: ``ds/dt = f(W s + input) - s``.

    ``weights`` is a square matrix, or the number of neurons if they have none. ``units`` is ``linear``, ``tanh``,
    ``logistic`` or your own `Units`. ``bias`` is a constant part of the input. States may be stacked in rows.

    >>> neuron = Component([[0.5]], bias=[1])
    >>> peak = neuron.ascend([0]).state.round(6)
    >>> peak.tolist(), neuron.velocity(peak, neuron.bias).tolist()
    ([2.0], [0.0])
    >>> [float(part(peak)) for part in (neuron.markedness, neuron.unit_harmony, neuron.faithfulness, neuron.harmony)]
    [1.0, -2.0, 0.0, 1.0]
    >>> neuron.diffuse(np.zeros((5, 1)), temperature=1).shape
    (5, 1)
    """

    def __init__(self, weights: Any, units: str | Units = "linear", bias: Any = None) -> None:
        if np.isscalar(weights):
            size = whole_number(weights, "the number of neurons", 1)
            check_memory(8 * size**2, f"the weights between {size:,} neurons", "use fewer")
            weights = np.zeros((size, size))
        self.weights = real_array(weights, "the weight matrix", ndim=(2,))
        self.size = len(self.weights)
        if self.weights.shape != (self.size, self.size):
            raise VsaError(f"the weight matrix must be square, not of shape {self.weights.shape}")
        self.units = units if isinstance(units, Units) else UNITS[one_of(units, "units", UNITS)]
        self.bias = np.zeros(self.size) if bias is None else real_array(bias, "the bias", self.size, (1,))

    def checked(self, state: Any) -> np.ndarray:
        state = real_array(state, "a state", self.size)
        if state.min() < self.units.low or state.max() > self.units.high:
            raise VsaError(f"these units' activations lie between {self.units.low:g} and {self.units.high:g}")
        return state

    def _external(self, input: Any) -> np.ndarray:
        return self.bias if input is None else self.bias + real_array(input, "the input", self.size, (1,))

    def velocity(self, state: np.ndarray, external: np.ndarray) -> np.ndarray:
        """Equation 1.3.3, at a ``state`` and under the ``external`` input, each with one entry a neuron."""
        return self.units.activation(state @ self.weights.T + external) - state

    # Harmony

    def markedness(self, state: Any) -> Any:
        """``s . W s / 2`` for the ``state`` s (5.2.1)."""
        state = self.checked(state)
        return np.vecdot(state, state @ self.weights.T) / 2

    def unit_harmony(self, state: Any) -> Any:
        """The sum over a ``state``'s neurons of minus the integral of the inverse activation (5.3.1)."""
        return self.units.harmony(self.checked(state)).sum(axis=-1)

    def faithfulness(self, state: Any, input: Any = None) -> Any:
        """``state . input`` plus the unit Harmony (5.3.1)."""
        return self.checked(state) @ self._external(input) + self.unit_harmony(state)

    def harmony(self, state: Any, input: Any = None) -> Any:
        """Markedness plus faithfulness, for a ``state`` and an ``input`` of shape (neurons,)."""
        return self.markedness(state) + self.faithfulness(state, input)

    # Optimisation

    @cached_property
    def _lowest_eigenvalue(self) -> float:
        """Raises unless the conditions of Theorem 5.3.4 hold."""
        skew = np.abs(self.weights - self.weights.T)
        if skew.max() > 1e-9 * np.abs(self.weights).max():
            i, j = np.unravel_index(skew.argmax(), skew.shape)
            raise VsaError(
                f"the weight matrix is not symmetric: entry ({i}, {j}) is {self.weights[i, j]:g}, and entry "
                f"({j}, {i}) is {self.weights[j, i]:g}"
            )
        eigenvalues = np.linalg.eigvalsh(self.weights)
        if math.isinf(self.units.high) and eigenvalues[-1] * self.units.steepest >= 1 - 1e-12:
            raise VsaError(
                f"Harmony is unbounded: the top eigenvalue of the weights is {eigenvalues[-1]:.6g}, and these "
                f"units need it below {1 / self.units.steepest:g}; scale the weights down"
            )
        return float(eigenvalues[0])

    def _safe_step(self) -> float:
        """Half of the longest step that can never lower Harmony. Bounded units must not overshoot their range."""
        lowest = self._lowest_eigenvalue if self.units is UNITS["linear"] else min(0, self._lowest_eigenvalue)
        return 1 / (1 - lowest * self.units.steepest)

    def ascend(
        self, start: Any, input: Any = None, *, steps: int = 100_000, tolerance: float = 1e-9, trace: bool = False
    ) -> Ascent:
        """Spread activation until no neuron moves by more than ``tolerance`` in a step (Theorem 5.3.4).

        It goes from ``start``, under ``input``, for at most ``steps``. With ``trace`` it keeps each step's Harmony.
        """
        state, external, dt = self.checked(start), self._external(input), self._safe_step()
        harmonies, tolerance = [self.harmony(state, input)], positive(tolerance, "the tolerance", or_zero=True)
        for step in range(whole_number(steps, "steps", 1)):
            change = dt * self.velocity(state, external)
            state = np.clip(state + change, self.units.low, self.units.high)
            check_bounded(state, step)
            if trace:
                harmonies.append(self.harmony(state, input))
            if converged := bool(np.abs(change).max() <= tolerance):
                break
        return Ascent(state, converged, step + 1, np.array(harmonies) if trace else None)

    def diffuse(
        self,
        start: Any,
        temperature: float,
        input: Any = None,
        *,
        steps: int = 2000,
        dt: float | None = None,
        seed: int = 0,
    ) -> np.ndarray:
        """Where each row of ``start`` ends under ``ds = grad H dt + sqrt(2 T) dB`` (Theorem 5.3.5).

        In the long run the rows are distributed as ``exp(H / T)``, with an error that shrinks with ``dt``.

        T is the ``temperature``. The run takes ``steps`` under ``input``, and ``seed`` fixes its noise.
        """
        state, external, units = self.checked(start), self._external(input), self.units
        usual = self._safe_step() * units.steepest * (0.05 if math.isinf(units.high) else 0.005)
        dt = usual if dt is None else positive(dt, "dt")
        spread = math.sqrt(2 * positive(temperature, "the temperature", or_zero=True) * dt)
        rng = np.random.default_rng(checked_seed(seed))
        inside = units.low + 1e-9, units.high - 1e-9  # the gradient is infinite at the ends of the range
        for step in range(whole_number(steps, "steps", 1)):
            gradient = state @ self.weights + external - units.inverse(np.clip(state, *inside))
            state += dt * gradient + spread * rng.standard_normal(state.shape)
            if not math.isinf(units.high):
                state = np.clip(2 * np.clip(state, units.low, units.high) - state, units.low, units.high)  # reflect
            check_bounded(state, step)
        return state


def check_bounded(state: np.ndarray, step: int) -> None:
    if not np.abs(state).max() < LARGEST:
        raise VsaError(f"the network diverged at step {step + 1:,}; lower dt, or scale the weights down")
