"""Runs that a modeller advances by hand: paused, looked at, given new input and continued."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.checks import whole_number
from vsa_bench.errors import check_memory
from vsa_bench.harmony.outcomes import Annealed
from vsa_bench.harmony.preparation import Damage, Input, Preparation, Problem
from vsa_bench.harmony.schedules import Schedule
from vsa_bench.harmony.search import MAX_RUNS, MAX_STEPS
from vsa_bench.harmony.tally import Tally


class Simulation:
    """Runs of one dynamics, which take steps only when asked. ``copy.deepcopy`` branches them.

    Args:
        grammar, scheme, dim, readout, threshold, noise, start: The problem and its neurons, as for `anneal`.
        runs, dynamics, seed: As there.
        steps, lam, temperature: The schedules span ``steps``, and hold their last values after that.

    >>> from vsa_bench.harmony import HarmonicGrammar
    >>> runs = Simulation(HarmonicGrammar(["a", "b"], ["x"]), runs=8, steps=200)
    >>> runs.advance(50, input={"a/x": 1}).activations.shape
    (8, 2)
    >>> runs.advance(input={"b/x": 3}).result().best
    Outcome(state={'x': 'b'}, harmony=3.0, count=8)
    """

    def __init__(
        self,
        grammar: Problem,
        scheme: str | Scheme = "hrr",
        dim: int | None = None,
        *,
        runs: int = 64,
        steps: int | None = None,
        dynamics: str = "projected",
        readout: str | None = None,
        threshold: bool = False,
        noise: Damage = None,
        lam: Schedule | None = None,
        temperature: Schedule | None = None,
        start: Any = None,
        seed: int = 0,
    ) -> None:
        self.runs = whole_number(runs, "runs", 1, MAX_RUNS)
        with kernels.blas.one_thread():
            self._ready = ready = Preparation(grammar, scheme, dim, dynamics, readout, threshold, noise, start, seed)
            ready.landscape.steered, planned = True, ready.annealing
            self.steps = planned.dynamics.default_steps if steps is None else whole_number(steps, "steps", 1, MAX_STEPS)
            self._annealing = ready.scheduled(replace(planned, steps=self.steps), lam, temperature, None)
            width = max(len(ready.grammar), planned.dynamics.medium.rank)
            check_memory(24 * self.runs * width, "the runs", "ask for fewer")
            self._batches = self._annealing.batches(range(self.runs))

    @property
    def step(self) -> int:
        """How many steps the runs have taken."""
        return self._batches[0].steps_taken

    def advance(
        self,
        steps: int | None = None,
        *,
        input: Input | None = None,
        lam: Schedule | None = None,
        temperature: Schedule | None = None,
    ) -> Simulation:
        """Take more steps, and return this simulation.

        Args:
            steps: By default, those that are left of `steps`.
            input: Replaces the input given before, and stays until it is replaced; ``{}`` removes it.
            lam, temperature: Replace the schedules for these steps alone.

        Where any of the last three is a function or a list, its progress runs from 0 to 1 over these steps.
        """
        steps = max(0, self.steps - self.step) if steps is None else whole_number(steps, "steps", 0, MAX_STEPS)
        given = self._ready.scheduled(replace(self._annealing, lam=None, temperature=None), lam, temperature, input)
        annealing = self._annealing.meanwhile(given, range(self.step, self.step + steps))
        with kernels.blas.one_thread():
            list(annealing.stretches(self._batches, steps))
        return self

    @property
    def activations(self) -> np.ndarray:
        """Of shape (runs, bindings), blends included. ``grammar.index("a/x")`` gives a binding's column."""
        return self._ready.per_binding(np.concatenate([batch.activations() for batch in self._batches]))

    def result(self) -> Annealed:
        """The discrete states that the runs give now, with their Harmony under the present input."""
        tally = Tally(self._ready.tally.grammar)
        tally.add(np.concatenate([batch.answers()[1] for batch in self._batches]))
        counts = self.runs - len(tally), self.runs, self.step
        return Annealed(tally.ranking(), *counts, "runs", **self._ready.description, activations=self.activations)
