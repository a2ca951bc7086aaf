"""The task that asks how many neurons a scheme needs to solve a real problem."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import harmony
from vsa_bench.plugin import Result, Scheme, Task, Trial, VsaError, hookimpl, option

SUDOKU = "..5...9.. ..98...23 .....9..5 78.6..539 ....3.8.. 45.29.6.. ....8.... ....4.35. 674.5..1."
"""Thirty clues, with one solution."""
_CUT_NODES = 40


def _colouring(edges: np.ndarray, colours: int) -> harmony.HarmonicGrammar:
    weights = -scipy.sparse.kron(edges & ~np.eye(len(edges), dtype=bool), np.eye(colours))
    return harmony.HarmonicGrammar(map(str, range(1, colours + 1)), map(str, range(len(edges))), None, weights)


def _sharing(*units: np.ndarray) -> np.ndarray:
    return np.any([unit[:, None] == unit for unit in units], axis=0)


def queens() -> harmony.HarmonicGrammar:
    """Seven colours for a 6 x 6 board, with no two squares alike that a queen's move joins. Six are too few."""
    row, column = np.divmod(np.arange(36), 6)
    return _colouring(_sharing(row, column, row + column, row - column), 7)


def sudoku() -> harmony.HarmonicGrammar:
    row, column = np.divmod(np.arange(81), 9)
    clues = {str(cell): digit for cell, digit in enumerate(SUDOKU.replace(" ", "")) if digit != "."}
    return _colouring(_sharing(row, column, row // 3 * 3 + column // 3), 9).clamped(clues)


def max_cut(rng: np.random.Generator) -> harmony.HarmonicGrammar:
    """A ring with a random chord at each node. Harmony is minus the edges left uncut."""
    edges, ends = np.roll(np.eye(_CUT_NODES, dtype=bool), 1, axis=1), rng.permutation(_CUT_NODES)
    edges[ends[::2], ends[1::2]] = True
    return _colouring(edges | edges.T, 2)


def greedy(grammar: harmony.HarmonicGrammar, runs: int, rng: np.random.Generator) -> float:
    """The best Harmony from filling the roles in a random order, each with what suits those before it best."""
    free, kept = grammar.free()
    weights, states = free.weights, np.empty((runs, len(free.roles)), np.int64)
    for state in states:
        net = free.bias + free.input + weights.diagonal() / 2
        for role in rng.permutation(len(state)):
            own = net[free.starts[role] : free.starts[role + 1]]
            state[role] = free.starts[role] + rng.choice(np.flatnonzero(own == own.max()))
            entries = slice(*weights.indptr[state[role] : state[role] + 2])
            net[weights.indices[entries]] += weights.data[entries]
    return float(free.harmonies(states).max()) + grammar.clamped_harmony(kept)


class Solve(Task):
    """Whether a network on the scheme's neurons, read by its own cleanup, finds and holds a problem's best state.

    Noise strikes the neurons each time that they are read. The bytes are those of one discrete state.
    """

    value_name = "share of searches solved"
    items_name = "roles"
    default_trials = 40
    noise_targets = ("trace",)
    input_options = ("data",)
    columns = ("without_crosstalk", "greedy")

    problem: str = option("colouring", choices=["colouring", "sudoku", "max-cut"])
    data: str | None = option(None)
    """A problem file of your own. Its goal is the best Harmony that the exact read-out finds."""
    dynamics: str = option("harmonium")
    runs: int = option(8, minimum=1, maximum=10**6)
    steps: int = option(400, minimum=1, maximum=10**9)

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        free = self._grammar(np.random.default_rng(0)).free()[0]
        self.items, self.vocab = len(free.roles), len(free.fillers)

    @cached_property
    def _fixed(self) -> harmony.HarmonicGrammar | None:
        if self.data:
            return harmony.HarmonicGrammar.load(self.data)
        return None if self.problem == "max-cut" else sudoku() if self.problem == "sudoku" else queens()

    def _grammar(self, rng: np.random.Generator) -> harmony.HarmonicGrammar:
        return self._fixed or max_cut(rng)

    def _search(self, trial: Trial, grammar: harmony.HarmonicGrammar, **settings: Any) -> harmony.Annealed:
        scheme = trial.scheme
        network = harmony.Realization(grammar.free()[0], scheme, "cleanup", trial.symbols(self.vocab))
        trial.stored(scheme.superpose(network.bound(network.grammar.starts[:-1])))
        threshold = not scheme.superposition.linear
        return harmony.anneal(network, dynamics=self.dynamics, threshold=threshold, noise=self.noise, **settings)

    def check(self, scheme: Scheme) -> None:
        if self.data and self.problem != "colouring":
            raise VsaError("give a problem file or the name of a problem, not both")
        self._search(Trial(self, scheme, 0, 0), self._grammar(np.random.default_rng(0)), runs=1, steps=1)
        best = harmony.anneal(self._fixed).best if self.data and self._fixed else None
        self._goal = best.harmony if best else 0.0

    def run(self, trial: Trial) -> dict[str, float]:
        grammar = self._grammar(rng := trial.rng.numpy())
        free, kept = grammar.free()
        goal = (self._goal if self._fixed else harmony.optimum(grammar)) - grammar.clamped_harmony(kept)
        settings: dict[str, Any] = {"runs": self.runs, "steps": self.steps, "seed": trial.rng.key()}
        settings["stop_at"] = goal = goal - 1e-9 * abs(goal)
        exact = harmony.anneal(free, dynamics=self.dynamics, **settings)
        return {
            "value": float(self._search(trial, grammar, **settings).ended == "stop_at"),
            "without_crosstalk": float(exact.ended == "stop_at"),
            "greedy": float(greedy(free, self.runs, rng) >= goal),
        }

    def probes(self, measure: str) -> int:
        return 1

    @classmethod
    def conclusions(cls, rows: Sequence[Result]) -> list[str]:
        """The two baselines, which do not depend on the scheme, over all of a problem's trials."""
        lines, done = [], [row for row in rows if row["status"] == "ok"]
        for name in dict.fromkeys(row.get("data") or row.get("problem", "colouring") for row in done):
            own = [row for row in done if (row.get("data") or row.get("problem", "colouring")) == name]
            trials = [row["trials"] for row in own]
            exact, plain = (np.average([row[key] for row in own], weights=trials) for key in cls.columns)
            lines.append(
                f"{name}: the same dynamics without crosstalk solves {exact:.0%} of {sum(trials):,} searches, "
                f"and as many greedy runs solve {plain:.0%}."
            )
        return lines


@hookimpl
def vsa_tasks() -> dict[str, type]:
    return {"solve": Solve}
