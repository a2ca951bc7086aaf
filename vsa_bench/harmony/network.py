"""Components joined in a directed graph by linear pathways (Smolensky 2012, 1.1 and 1.2)."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from vsa_bench.checks import listed, mapping, positive, real_array
from vsa_bench.errors import VsaError, unknown_name
from vsa_bench.harmony.component import Component, check_bounded

_MOST_STEPS = 10**8


class Network:
    """Named components. Each one's external input is the sum of what its inward pathways carry.

    >>> net = Network({"in": Component(1), "out": Component(1)}).connect("in", "out", [[2]])
    >>> states = net.run({"in": [3]}, hold=["in"])
    >>> states["out"].round().tolist(), net.input_to("out", states).tolist()
    ([6.0], [6.0])
    """

    def __init__(self, components: Mapping[str, Component]) -> None:
        self.components = dict(mapping(components, "the components must map names to Component objects"))
        if not self.components or not all(isinstance(each, Component) for each in self.components.values()):
            raise VsaError("a network is made from a mapping of names to Component objects")
        self.pathways: list[tuple[str, str, np.ndarray]] = []

    def _find(self, name: str) -> Component:
        if not isinstance(name, Hashable) or name not in self.components:
            raise VsaError(unknown_name("component", name, self.components))
        return self.components[name]

    def connect(self, source: str, target: str, weights: Any) -> Network:
        """Add a pathway. ``weights[i, j]`` joins neuron j of the source to neuron i of the target."""
        shape = self._find(target).size, self._find(source).size
        matrix = real_array(weights, "a pathway's weights", ndim=(2,))
        if matrix.shape != shape:
            raise VsaError(f"the weights from {source!r} to {target!r} must have shape {shape}, not {matrix.shape}")
        self.pathways.append((source, target, matrix))
        return self

    def input_to(self, name: str, states: Mapping[str, np.ndarray]) -> np.ndarray:
        """The external input to the component ``name`` (1.1.1 c), with its bias, given the others' ``states``."""
        partial = (states[source] @ weights.T for source, target, weights in self.pathways if target == name)
        return sum(partial, self._find(name).bias)

    def run(
        self, start: Mapping[str, Any] | None = None, *, hold: Iterable[str] = (), time: float = 20.0, dt: float = 0.02
    ) -> dict[str, np.ndarray]:
        """Every component's state after that much time (1.2.1). Those in ``hold`` keep their start; others' is 0.

        ``dt`` is the longest step.
        """
        states = {name: np.zeros(component.size) for name, component in self.components.items()}
        given = mapping(start, "the start must map components to states")
        states |= {name: self._find(name).checked(state) for name, state in given.items()}
        if len({len(state) for state in states.values() if state.ndim == 2} - {1}) > 1:
            raise VsaError("states stacked in rows must have the same number of rows in every component")
        names = listed(hold)
        held = {name: self._find(name) for name in ([str(hold)] if names is None else names)}
        moving = {name: component for name, component in self.components.items() if name not in held}
        if not (steps := positive(time, "time") / positive(dt, "dt")) <= _MOST_STEPS:
            raise VsaError(f"time / dt is {steps:.3g} steps, and the limit is {_MOST_STEPS:,}")
        for step in range(math.ceil(steps)):
            velocities = {
                name: each.velocity(states[name], self.input_to(name, states)) for name, each in moving.items()
            }
            for name, velocity in velocities.items():
                states[name] = states[name] + time / math.ceil(steps) * velocity
                check_bounded(states[name], step)
        return states


class LinearAssociator:
    """One pathway, whose target's state is its input (1.2.2).

    ``weights`` has shape (outputs, inputs).

    >>> swap = LinearAssociator.from_pairs([[1, 0], [1, 1]], [[0, 1], [1, 1]])
    >>> swap([2, 3]).round().tolist(), swap.network().run({"input": [2, 3]}, hold=["input"])["output"].round().tolist()
    ([3.0, 2.0], [3.0, 2.0])
    """

    def __init__(self, weights: Any) -> None:
        self.weights = real_array(weights, "the weight matrix", ndim=(2,))

    @classmethod
    def from_pairs(cls, inputs: Any, outputs: Any) -> LinearAssociator:
        """Maps each row of ``inputs`` to that of ``outputs``: exactly if they are independent, else at best."""
        inputs, outputs = real_array(inputs, "the inputs", ndim=(2,)), real_array(outputs, "the outputs", ndim=(2,))
        if len(inputs) != len(outputs):
            raise VsaError(f"there are {len(inputs)} inputs and {len(outputs)} outputs")
        return cls(np.linalg.lstsq(inputs, outputs)[0].T)

    def __call__(self, state: Any) -> np.ndarray:
        return real_array(state, "a state", self.weights.shape[1]) @ self.weights.T

    def network(self) -> Network:
        """The components "input" and "output". With the first held, the second settles on the same result."""
        outputs, inputs = self.weights.shape
        ends = Network({"input": Component(inputs), "output": Component(outputs)})
        return ends.connect("input", "output", self.weights)
