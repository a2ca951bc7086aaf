"""A tableau as a Harmonic Grammar over roles, and its winner found by the engine on a scheme's vectors."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
from vsa_bench.harmony.engine import anneal
from vsa_bench.harmony.grammar import HarmonicGrammar
from vsa_bench.progress import Progress

WIDEST_RANGE = 1000
"""The largest ratio of a ranking's weights that one network holds. Noisy float32 neurons cannot feel 10^18 to 1."""
ONE_ROLE = "output"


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
    """The Harmonic Grammar for one input, in which each candidate's state has that candidate's Harmony."""
    for each in evaluation.evaluate(system, weights=weights):
        if each.tableau.input == input:
            return _Slots(each.tableau, roles).grammar(np.array(each.harmonies, object))
    raise VsaError(f"there is no tableau for the input {input!r}")


@dataclass(frozen=True)
class Settled:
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


def _stages(marks: np.ndarray, at_once: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The strata that tell candidates apart, a few at a time, with the Harmonies that their weights M^k give."""
    marks = marks[:, (marks != marks[0]).any(axis=0)]
    marks, base = marks - marks.min(axis=0), evaluation.radix([marks])
    size = 1 + (marks.shape[1] if at_once else int(math.log(WIDEST_RANGE, base)))
    for first in range(0, max(1, marks.shape[1]), size):
        part = marks[:, first : first + size]
        yield part, -part @ np.array([base**power for power in reversed(range(part.shape[1]))], object)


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
    """Each input's winner, by lambda-diffusion. ``settings`` go to `anneal`.

    Without ``roles``, one role holds the whole candidate, and a long ranking runs in stages from the top. Each
    stage penalises, above all else, any departure from the violations of the states found before it.
    """
    ranking, weights = evaluation.chosen_grammar(system := as_tableaux(system), ranking, weights)
    strata = [] if ranking is None else evaluation.strata_of(system, ranking)
    results: list[Settled] = []
    for symbolic in (
        evaluation.evaluate(system, weights=weights) if ranking is None else evaluation.by_strata(system, strata)
    ):
        tableau = symbolic.tableau
        slots, behind = _Slots(tableau, roles), np.zeros(len(tableau.candidates), object)
        if ranking is None:
            stages = [(behind[:, None], np.array(symbolic.harmonies, object))]
        else:
            stages = list(_stages(evaluation.pooled(evaluation.exact_violations(tableau), strata), roles is not None))
        for marks, harmonies in stages:
            penalised = harmonies - behind * 2 * (max(harmonies) - min(harmonies) + 1)
            found = anneal(slots.grammar(penalised), scheme, dim, **settings)
            rows = [slots.rows[tuple(outcome.state.values())] for outcome in found.outcomes]
            if not rows:
                break
            behind = np.maximum(behind, (marks != marks[rows[0]]).any(axis=1).astype(int))
        best = [row for row in sorted(rows) if penalised[row] == penalised[rows[0]]]
        counts: Counter[str] = Counter()
        for row, outcome in zip(rows, found.outcomes, strict=True):
            counts[tableau.label(row)] += outcome.count
        names, correct = list(dict.fromkeys(map(tableau.label, best))), bool(best) and set(best) <= set(symbolic.rows)
        results.append(Settled(tableau.input, names, dict(counts), found.runs, len(stages), found.dim, correct))
        if progress:
            progress(len(results) / len(system.tableaux))
    return results
