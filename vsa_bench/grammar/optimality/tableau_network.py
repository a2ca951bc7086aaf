"""A tableau as a Harmonic Grammar over roles, and its winner found by the engine on a scheme's vectors."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from vsa_bench.algebra.scheme import Scheme
from vsa_bench.checks import list_of
from vsa_bench.errors import VsaError
from vsa_bench.files import FilePath
from vsa_bench.grammar.optimality import evaluation
from vsa_bench.grammar.optimality.evaluation import Ranking, Weights
from vsa_bench.grammar.optimality.tableau import Tableau, Tableaux
from vsa_bench.grammar.optimality.tableau_files import as_tableaux
from vsa_bench.grammar.optimality.weighing import ONE_ROLE, weigh, weighing_grammar
from vsa_bench.harmony.dynamics import find_dynamics
from vsa_bench.harmony.engine import anneal
from vsa_bench.harmony.grammar import HarmonicGrammar
from vsa_bench.harmony.outcomes import Annealed
from vsa_bench.progress import Progress

WIDEST_RANGE = 1000
"""The largest ratio of a ranking's weights that one network holds. Noisy float32 neurons cannot feel 10^18 to 1."""


class _Slots:
    """Candidates as states. With several roles, a candidate is one word for each, and every combination is listed."""

    def __init__(self, tableau: Tableau, roles: Sequence[str] | None) -> None:
        self.tableau, self.roles = tableau, [ONE_ROLE] if roles is None else list_of(roles, str, "roles")
        self.states: list[tuple[str, ...]]
        if roles is None:
            self.states = [(f"{row + 1}. {tableau.label(row)}",) for row in range(len(tableau.candidates))]
        else:
            self.states = [tuple(candidate.split()) for candidate in tableau.candidates]
        for state in self.states:
            if len(state) != len(self.roles):
                raise VsaError(f"the candidate {' '.join(state)!r} needs one word for each of {len(self.roles)} roles")
        self.fillers = [list(dict.fromkeys(column)) for column in zip(*self.states, strict=True)]
        self.rows = {state: row for row, state in enumerate(self.states)}
        if not len(self.rows) == len(self.states) == (count := math.prod(map(len, self.fillers))):
            raise VsaError(
                f"roles combine their fillers freely, so {tableau.input!r} needs all {count:,} combinations, once each"
            )

    def grammar(self, harmonies: np.ndarray) -> HarmonicGrammar:
        """The biases and weights that give each candidate its Harmony, read off by changing one or two roles."""
        base, roles = self.states[0], range(len(self.roles))

        def gain(*changes: tuple[int, str]) -> Any:
            changed = dict(enumerate(base)) | dict(changes)
            return harmonies[self.rows[tuple(changed.values())]] - harmonies[0]

        bias = {(role, filler): gain((role, filler)) for role in roles for filler in self.fillers[role]}
        pairs = {
            (one, other): gain(one, other) - bias[one] - bias[other]
            for first, second in itertools.combinations(roles, 2)
            for one in itertools.product([first], self.fillers[first])
            for other in itertools.product([second], self.fillers[second])
        }
        for state, harmony in zip(self.states, harmonies, strict=True):
            held = list(enumerate(state))
            second_order = sum(bias[each] for each in held) + sum(pairs[two] for two in itertools.combinations(held, 2))
            if harmony - harmonies[0] != second_order:
                raise VsaError(
                    f"the violations of {' '.join(state)!r} depend on three roles at once, which a second-order "
                    "grammar cannot hold; join two roles, or give none"
                )

        def named(role: int, filler: str) -> tuple[str, str]:
            return filler, self.roles[role]

        return HarmonicGrammar(
            dict.fromkeys(itertools.chain(*self.fillers)),
            self.roles,
            {named(*key): _real(value + harmonies[0] * (key[0] == 0)) for key, value in bias.items()},
            [(named(*one), named(*other), _real(weight)) for (one, other), weight in pairs.items() if weight],
            allowed=dict(zip(self.roles, self.fillers, strict=True)),
        )


def _real(value: evaluation.Exact) -> float:
    if abs(int(value)) > 2**53:
        raise VsaError("these weights are too large for a network to hold exactly; give a ranking, and no roles")
    return float(value)


def tableau_grammar(
    system: Tableaux | FilePath, input: str, weights: Weights, roles: Sequence[str] | None = None
) -> HarmonicGrammar:
    """The Harmonic Grammar for one input, in which each candidate's state has that candidate's Harmony.

    Args:
        system: The tableaux, or the path of their file.
        input: Which tableau.
        weights: Such as ``"Max=2, Dep=1"``, or a mapping.
        roles: Their names, if each candidate is one word for each. By default one role holds the whole candidate.

    >>> system = Tableaux(["Max", "Dep"], [Tableau("/at/", ["a", "tat"], [[1, 0], [0, 1]])])
    >>> tableau_grammar(system, "/at/", "Max=2, Dep=1").harmony({"output": "1. a"})
    -2.0
    """
    for each in evaluation.evaluate(system, weights=weights):
        if each.tableau.input == input:
            return _Slots(each.tableau, roles).grammar(np.array(each.harmonies, object))
    raise VsaError(f"there is no tableau for the input {input!r}")


@dataclass(frozen=True)
class Settled:
    """What `anneal_tableaux` gives for one input."""

    input: str
    winners: list[str]
    """The best candidates that a run settled on. Empty if no run settled."""
    counts: dict[str, int]
    """How many runs settled on each candidate, in the last stage."""
    runs: int
    stages: int
    dim: int
    correct: bool
    """Whether symbolic evaluation finds these winners optimal."""
    weighed: bool = True
    """Whether the network weighed the violations. If not, it only chose among Harmonies that were worked out for it."""


def _stages(marks: np.ndarray, at_once: bool) -> Iterator[tuple[np.ndarray, list[Any]]]:
    """The strata that tell candidates apart, a few at a time, with their weights M^k."""
    marks = marks[:, (marks != marks[0]).any(axis=0)]
    marks, base = marks - marks.min(axis=0), evaluation.radix([marks])
    size = 1 + (marks.shape[1] if at_once else int(math.log(WIDEST_RANGE, base)))
    for first in range(0, max(1, marks.shape[1]), size):
        part = marks[:, first : first + size]
        yield part, [base**power for power in reversed(range(part.shape[1]))]


def _by_harmonies(
    slots: _Slots, harmonies: np.ndarray, out: np.ndarray, search: Callable[..., Annealed]
) -> tuple[Counter[int], int, int]:
    """As `weigh`, for a grammar that is read off the candidates' Harmonies."""
    found = search(slots.grammar(harmonies - out.astype(object) * 2 * (max(harmonies) - min(harmonies) + 1)))
    counts = Counter({slots.rows[tuple(state.values())]: count for state, _, count in found.outcomes})
    return counts, found.runs, found.dim


def anneal_tableaux(
    system: Tableaux | FilePath,
    ranking: Ranking | None = None,
    weights: Weights | None = None,
    *,
    roles: Sequence[str] | None = None,
    scheme: str | Scheme = "hrr",
    dim: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> list[Settled]:
    """Each input's winners, found by a network.

    Without ``roles``, the network has a role for the candidate and one for each constraint, and a long ranking runs in
    stages from the top. Each stage bars the candidates whose violations depart from those of the winner before it.

    Args:
        system: The tableaux, or the path of their file.
        ranking, weights: One of them, or neither for the file's own.
        roles: Their names, if each candidate is one word for each.
        scheme, dim: The neurons, as for `anneal`.
        progress: Called with the share of the tableaux that are done.
        settings: More arguments of `anneal`. Without ``roles``, only the default dynamics weighs the violations.

    Returns:
        A `Settled` for each tableau.

    >>> system = Tableaux(["Max", "Dep"], [Tableau("/at/", ["a", "tat"], [[1, 0], [0, 1]])])
    >>> anneal_tableaux(system, "Max >> Dep")[0].winners
    ['tat']
    """
    ranking, weights = evaluation.chosen_grammar(system := as_tableaux(system), ranking, weights)
    strata = [] if ranking is None else evaluation.strata_of(system, ranking)
    by_constraints = roles is None and find_dynamics(settings.setdefault("dynamics", "multipliers"))[0].proves
    if by_constraints and settings.get("runs") is None:
        settings["runs"] = 1
    search, results = partial(anneal, scheme=scheme, dim=dim, **settings), []
    for symbolic in (
        evaluation.evaluate(system, weights=weights) if ranking is None else evaluation.by_strata(system, strata)
    ):
        tableau, violations = symbolic.tableau, evaluation.exact_violations(symbolic.tableau)
        slots, out = _Slots(tableau, roles), np.zeros(len(violations), bool)
        if ranking is None:
            stages = [(violations, evaluation.weights_of(system, weights))]
        else:
            stages = list(_stages(evaluation.pooled(violations, strata), roles is not None))
        for number, (marks, own) in enumerate(stages, 1):
            harmonies = -marks @ np.array(own, object)
            if by_constraints:
                grammar = weighing_grammar(marks, list(map(_real, own)))
                counts, runs, size = weigh(grammar, out, search, ties=number == len(stages))
            else:
                counts, runs, size = _by_harmonies(slots, harmonies, out, search)
            # Of the candidates that runs gave, exact arithmetic tells the best and their ties.
            ranks = {row: (not out[row], harmonies[row]) for row in sorted(counts)}
            top = max(ranks.values(), default=None)
            if not (best := [row for row, rank in ranks.items() if rank == top]):
                break
            out = out | (marks != marks[best[0]]).any(axis=1)
        by_name: Counter[str] = Counter()
        for row, count in counts.items():
            by_name[tableau.label(row)] += count
        names, correct = list(dict.fromkeys(map(tableau.label, best))), bool(best) and set(best) <= set(symbolic.rows)
        weighed = by_constraints or roles is not None
        results.append(Settled(tableau.input, names, dict(by_name), runs, len(stages), size, correct, weighed))
        if progress:
            progress(len(results) / len(system.tableaux))
    return results
