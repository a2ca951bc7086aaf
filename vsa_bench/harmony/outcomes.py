"""What `anneal` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np


class Outcome(NamedTuple):
    """A discrete state that runs gave, with its Harmony.

    >>> from vsa_bench.harmony import HarmonicGrammar, anneal
    >>> anneal(HarmonicGrammar(["a", "b"], ["x"], {"b/x": 2}), runs=4).best
    Outcome(state={'x': 'b'}, harmony=2.0, count=4)
    """

    state: dict[str, str]
    harmony: float
    count: int  # type: ignore[assignment]
    """How many runs gave this state."""


class Proof(NamedTuple):
    """What a run's multiplier units show of a `ConstrainedGrammar`, by the weak duality of linear programmes.

    >>> from vsa_bench.harmony import ConstrainedGrammar, anneal
    >>> impossible = ConstrainedGrammar(["a", "b"], ["x"], [0, 1], [0, 0], [0, 0], [[1, 1]], [2])
    >>> anneal(impossible, dynamics="multipliers").proof.bound
    -inf
    """

    bound: float
    """No legal state has a higher Harmony. Minus infinity if there is no legal state."""
    tolerance: float
    """A state this near to the bound counts as the best."""
    multipliers: np.ndarray
    """Of shape (constraints,), as the run ended."""


@dataclass(frozen=True)
class Trace:
    """One run over time, with one entry or row for each sampled step.

    >>> from vsa_bench.harmony import HarmonicGrammar, anneal
    >>> anneal(HarmonicGrammar(["a", "b"], ["x"]), runs=1, steps=10, trace=True).trace.activations.shape
    (11, 2)
    """

    run: int
    bindings: list[str]
    step: np.ndarray
    activations: np.ndarray
    harmony: np.ndarray
    """Of the activations, without any bowl. It ends near the symbolic Harmony if the run settles."""
    lam: np.ndarray
    temperature: np.ndarray


@dataclass(frozen=True, eq=False)
class Annealed:
    """The states that a search found, and how it ran.

    >>> from vsa_bench.harmony import HarmonicGrammar, anneal
    >>> found = anneal(HarmonicGrammar(["a", "b"], ["x"], {"b/x": 2}), runs=4)
    >>> found.best.state, found.unsettled, found.ended
    ({'x': 'b'}, 0, 'runs')
    """

    _outcomes: Callable[[int | None], list[Outcome]] = field(repr=False)
    unsettled: int
    """How many runs gave no discrete state."""
    runs: int
    steps: int
    """Of the longest run."""
    ended: str
    """What ended the search: ``runs``, ``effort``, ``agreement``, ``optimum``, ``stop_at`` or ``time_limit``."""
    scheme: str
    dim: int
    readout: str
    dynamics: str
    seed: int
    scheme_matters: bool
    """False where the network is the same for every scheme and dim."""
    note: str | None = None
    trace: Trace | None = field(default=None, repr=False)
    activations: np.ndarray | None = field(default=None, repr=False)
    """If asked for, of shape (runs, bindings): where each run ended, blends included."""
    proof: Proof | None = field(default=None, repr=False)
    """The lowest bound that any run gave, where the dynamics gives one."""
    effort: float = field(default=0.0, repr=False)
    """The work done, in the dynamics' own estimate of seconds on one core. It does not depend on the clock."""

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """The states that runs gave, by falling Harmony."""
        return self._outcomes(None)

    @cached_property
    def best(self) -> Outcome | None:
        """The first outcome, or None if there is none."""
        return next(iter(self._outcomes(1)), None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Annealed) and self.to_json() == other.to_json()

    def to_json(self) -> dict[str, Any]:
        best = self.best and {"state": self.best.state, "harmony": self.best.harmony}
        settings = ("unsettled", "runs", "steps", "ended", "scheme", "dim", "readout", "dynamics", "seed")
        found = {"best": best, "outcomes": [outcome._asdict() for outcome in self.outcomes]}
        found |= {} if self.activations is None else {"activations": self.activations.tolist()}
        return found | {name: getattr(self, name) for name in (*settings, "scheme_matters", "note")}
