"""Parses in order, each found by the network, with the bindings of those before it barred or held (Lawler's method).

Once a parse is listed, the rest of the set that it was best in is cut into subsets: those that differ from it first
at its root, at its next node, and so on. A search gives a subset's best parse, or shows that it has none.
"""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vsa_bench.grammar.rewriting.spans import Derivation, SpanNetwork
from vsa_bench.harmony.constraints import ConstrainedGrammar
from vsa_bench.harmony.outcomes import Annealed

_ATTEMPTS = 3
_FIRST_STEPS = 320
"""For a subset cut from another. A short run often shows that it lies too low to be worth more, so far."""


class _ParseSubset(NamedTuple):
    """The parses that have all of some bindings and none of some others."""

    bound: float
    """The most that one of them may score."""
    held: tuple[int, ...] = ()
    barred: tuple[int, ...] = ()
    multipliers: np.ndarray | None = None
    attempts: int = 0
    best: Derivation | None = None
    """Of those found so far."""


class ParseList:
    """``search`` runs the network on a variant of the span grammar, for at most some steps. A `step` calls it once."""

    def __init__(self, network: SpanNetwork, search: Callable[..., Annealed], most: int) -> None:
        self.network, self._search, self._most = network, search, most
        self.counts: Counter[str] = Counter()
        """How many runs found each tree."""
        self.fewest_faults = math.inf
        self.runs, self.searches, self.effort = 0, 0, 0.0
        self._tolerance, self._numbers = 0.0, itertools.count()
        self._listed: list[Derivation] = []
        self._open: list[tuple[float, int, int, _ParseSubset]] = []
        """A heap of the subsets that are yet to be searched, by their bounds and then their attempts."""
        self._solved: list[tuple[float, int, _ParseSubset]] = []
        """A heap of those that have a parse, by its score."""
        self._given_up: list[_ParseSubset] = []
        grammar = network.grammar
        self._put(_ParseSubset(float(np.maximum.reduceat(grammar.constraints.scores, grammar.starts[:-1]).sum())))

    def _put(self, subset: _ParseSubset) -> None:
        heapq.heappush(self._open, (-subset.bound, subset.attempts, next(self._numbers), subset))

    def _reaches(self, score: float, bound: float) -> bool:
        return score + self._tolerance + 1e-12 * abs(score) >= bound

    @property
    def done(self) -> bool:
        return not self._open or len(self._listed) >= self._most

    @property
    def searches_due(self) -> int:
        """About how many searches stand before the next parse."""
        lead = self._solved[0][0] if self._solved else math.inf
        return sum(rank < lead for rank, *_ in self._open) if self.network.weighted else 1

    def step(self) -> None:
        """Search the most promising subset, and list the parses whose turn has then come."""
        self._try(heapq.heappop(self._open)[-1])
        while self._solved and len(self._listed) < self._most:
            if self._open and not self._reaches(-self._solved[0][0], -self._open[0][0]):
                break
            self._divide(heapq.heappop(self._solved)[-1])

    def _try(self, subset: _ParseSubset) -> None:
        grammar = self._variant(subset)
        found = self._search(grammar, _FIRST_STEPS * 5**subset.attempts if subset.barred else None)
        self.runs, self.searches, self.effort = self.runs + found.runs, self.searches + 1, self.effort + found.effort
        best = max(filter(None, [subset.best, self._best(grammar, found)]), key=lambda each: each.score, default=None)
        subset = subset._replace(attempts=subset.attempts + 1, best=best)
        if found.proof:
            self._tolerance = found.proof.tolerance
            # Crosstalk can lead multipliers astray, so under it every run starts afresh.
            kept = None if found.scheme_matters else found.proof.multipliers
            subset = subset._replace(bound=min(subset.bound, found.proof.bound), multipliers=kept)
        if best and (self._reaches(best.score, subset.bound) or subset.attempts == _ATTEMPTS):
            heapq.heappush(self._solved, (-best.score, next(self._numbers), subset))
        elif subset.bound > -math.inf:
            (self._put if subset.attempts < _ATTEMPTS else self._given_up.append)(subset)

    def _variant(self, subset: _ParseSubset) -> ConstrainedGrammar:
        grammar = self.network.grammar
        barred = np.zeros(len(grammar), bool)
        for role in grammar.role_index[list(subset.held)].tolist():
            barred[grammar.starts[role] : grammar.starts[role + 1]] = True
        barred[list(subset.held)], barred[list(subset.barred)] = False, True
        return grammar.barring(barred, subset.multipliers)

    def _best(self, grammar: ConstrainedGrammar, found: Annealed) -> Derivation | None:
        """Outcomes come by falling Harmony, so the first that is legal is the best."""
        for state, _, count in found.outcomes:
            held = self.network.bindings_of(state)
            self.fewest_faults = min(self.fewest_faults, faults := float(grammar.faults(held[None])[0]))
            if not faults:
                best = self.network.derivation(held)
                self.counts[best.tree] += count
                return best
        return None

    def _divide(self, subset: _ParseSubset) -> None:
        assert subset.best
        self._listed.append(subset.best)
        held, barred = subset.held, set(subset.barred)
        bound = subset.best.score if self._reaches(subset.best.score, subset.bound) else subset.bound
        for binding in subset.best.bindings:
            if binding not in subset.held:
                # The bindings above it are held, so its node is needed, and some rival would have to supply it.
                if not (barred | {binding}).issuperset(self.network.rivals(binding).tolist()):
                    self._put(_ParseSubset(bound, held, (*subset.barred, binding), subset.multipliers))
                held += (binding,)

    def outcome(self) -> tuple[list[Derivation], bool, bool]:
        """The parses by falling score; whether the first is proven best; and whether none is left out."""
        rest = [*self._given_up, *(entry[-1] for entry in self._open), *(entry[-1] for entry in self._solved)]
        ceiling = max((subset.bound for subset in rest), default=-math.inf)
        parses = sorted(self._listed or [subset.best for subset in rest if subset.best], key=lambda parse: -parse.score)
        complete = not rest and not any(parse.partial for parse in parses)
        return parses, bool(parses) and self._reaches(parses[0].score, ceiling), complete
