"""Winners under a ranking or under weights, and weights that mimic a ranking (Smolensky 2012, 5.1.3 and 5.1.5).

All arithmetic is exact: with 60 constraints, weights pass 10^18, where floats would make false ties.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from vsa_bench.errors import VsaError
from vsa_bench.files import FilePath
from vsa_bench.grammar.optimality.tableau import Tableau, Tableaux
from vsa_bench.grammar.optimality.tableau_files import as_tableaux

Ranking = str | Iterable[str | Iterable[str]]
"""``"A >> B, C >> D"``, or ``["A", ["B", "C"], "D"]``: highest first."""
Weights = str | Mapping[str, Any]
"""``"A=2, B=0.5"``, or a mapping from constraints to numbers."""
Exact = int | Fraction


@dataclass(frozen=True)
class Evaluation:
    """The competition in one tableau."""

    tableau: Tableau
    rows: list[int]
    """The rows of the optimal candidates."""
    fatal: list[int | None] | None = None
    """Under a ranking, the stratum at which each candidate lost."""
    harmonies: list[Exact] | None = None
    """Under weights, each candidate's Harmony."""

    @property
    def winners(self) -> list[str]:
        return [self.tableau.label(row) for row in self.rows]


def exact(value: Any) -> Exact:
    """A number as it was written, so that 0.1 + 0.2 ties with 0.3."""
    if isinstance(value, int | Fraction):
        return value
    if not math.isfinite(float(value)) or (float(value) == 0 and "e" in str(value).lower()):
        raise ValueError(value)  # Fraction would work out 10 to any power
    fraction = Fraction(str(value))
    return int(fraction) if fraction.denominator == 1 else fraction


def exact_violations(tableau: Tableau) -> np.ndarray:
    """The violations as Python's integers or fractions."""
    whole = tableau.violations.astype(np.int64)
    return (
        whole.astype(object) if (whole == tableau.violations).all() else np.frompyfunc(exact, 1, 1)(tableau.violations)
    )


def _names_in(text: str, system: Tableaux) -> list[str]:
    """Names between commas, where a name such as Align(Ft,L) may hold commas itself."""
    if not system.knows(text) and text.strip().startswith("{"):
        text = text.strip().removeprefix("{").removesuffix("}")
    pieces, names = text.split(","), []
    commas = max(name.count(",") for name in (*system.constraints, *system.short_names)) if pieces[1:] else 0
    while pieces:
        most = min(len(pieces), 1 + commas)
        taken = next((count for count in range(most, 0, -1) if system.knows(",".join(pieces[:count]))), 1)
        names.append(",".join(pieces[:taken]).strip())
        del pieces[:taken]
    return names


def strata_of(system: Tableaux, ranking: Ranking) -> list[list[int]]:
    """A ranking as lists of columns. Constraints that it leaves out form the lowest stratum."""
    if isinstance(ranking, str):
        ranking = [_names_in(stratum, system) for stratum in re.split(">>|≫|»", ranking)]
        if any(">" in name and not system.knows(name) for names in ranking for name in names):
            raise VsaError("a ranking is written with >> between its strata, as in 'Max >> Dep, NoCoda'")
    if not isinstance(ranking, Iterable) or isinstance(ranking, Mapping | set | frozenset):
        hint = "; weights are passed as weights=" * isinstance(ranking, Mapping)
        raise VsaError(f"a ranking is a string or a list, highest first, not {type(ranking).__name__}{hint}")
    nested = (each if isinstance(each, Iterable) and not isinstance(each, str) else [each] for each in ranking)
    strata = [[system.column(name) for name in names] for names in nested]
    rest = dict.fromkeys(range(len(system.constraints)))
    for column in (column for stratum in strata for column in stratum):
        if column not in rest:
            raise VsaError(f"the ranking lists {system.constraints[column]!r} twice")
        del rest[column]
    return [stratum for stratum in (*strata, list(rest)) if stratum]


def by_constraint(system: Tableaux, values: Any, what: str) -> dict[int, Any]:
    """The value for each column that is named in a mapping, or in text such as ``Max=2, Dep=0.5``."""
    if isinstance(values, str):
        *pieces, rest = re.split(r"=\s*([^,=\s]+)\s*(?:,|$)", values)
        if rest.strip() or not pieces:
            raise VsaError(f"{what}s are written as 'Max=2, Dep=0.5', which {rest.strip()!r} is not")
        given = list(zip(map(str.strip, pieces[::2]), pieces[1::2], strict=True))
    elif hasattr(values, "items"):
        given = list(values.items())
    else:
        raise VsaError(f"{what}s are a string, or a mapping from constraints to numbers, not {type(values).__name__}")
    found: dict[int, Any] = {}
    for name, value in given:
        if (column := system.column(name)) in found:
            raise VsaError(f"the {what} of {name!r} is given twice")
        found[column] = value
    return found


def weights_of(system: Tableaux, weights: Weights) -> list[Exact]:
    """A weight for each column. Constraints that are left out weigh nothing."""
    chosen: dict[int, Exact] = {}
    for column, value in by_constraint(system, weights, "weight").items():
        try:
            chosen[column] = exact(value)
        except (TypeError, ValueError):
            name = system.constraints[column]
            raise VsaError(f"the weight of {name!r} must be a finite number, not {value!r}") from None
    return [chosen.get(column, 0) for column in range(len(system.constraints))]


def chosen_grammar(system: Tableaux, ranking: Ranking | None, weights: Weights | None) -> tuple[Any, Any]:
    """The ranking and the weights to use, one of them None: those given, or else the file's."""
    if ranking is None and weights is None:
        ranking, weights = system.ranking, system.weights
    if (ranking is None) == (weights is None):
        raise VsaError("give either a ranking or weights")
    return ranking, weights


def pooled(violations: np.ndarray, strata: Sequence[Sequence[int]]) -> np.ndarray:
    """A column for each stratum: constraints that tie add up their violations."""
    return np.stack([violations[:, stratum].sum(axis=1) for stratum in strata], axis=1)


def _by_ranking(tableau: Tableau, strata: list[list[int]]) -> Evaluation:
    profiles = pooled(exact_violations(tableau), strata).tolist()
    best = min(profiles)
    fatal = [next((level for level, marks in enumerate(profile) if marks != best[level]), None) for profile in profiles]
    return Evaluation(tableau, [row for row, level in enumerate(fatal) if level is None], fatal=fatal)


def by_strata(system: Tableaux, strata: list[list[int]]) -> list[Evaluation]:
    return [_by_ranking(tableau, strata) for tableau in system.tableaux]


def _by_weights(tableau: Tableau, weights: list[Exact]) -> Evaluation:
    harmonies = (-exact_violations(tableau) @ np.array(weights, object)).tolist()
    best = max(harmonies)
    return Evaluation(tableau, [row for row, harmony in enumerate(harmonies) if harmony == best], harmonies=harmonies)


def evaluate(
    system: Tableaux | FilePath, ranking: Ranking | None = None, weights: Weights | None = None
) -> list[Evaluation]:
    """The competition in each tableau, under a ranking or under weights.

    ``system`` is the tableaux, or the path of their file.

    >>> [each.winners for each in evaluate("examples/syllables.txt", "Onset, NoCoda >> Dep >> Max")]
    [['ʔa'], ['ʃa']]
    """
    ranking, weights = chosen_grammar(system := as_tableaux(system), ranking, weights)
    if ranking is not None:
        return by_strata(system, strata_of(system, ranking))
    by_column = weights_of(system, weights)
    return [_by_weights(tableau, by_column) for tableau in system.tableaux]


def winners(
    system: Tableaux | FilePath, ranking: Ranking | None = None, weights: Weights | None = None
) -> dict[str, list[str]]:
    """The optimal candidates for each input: more than one where they tie.

    Args:
        system: The tableaux, or the path of their file.
        ranking, weights: One of them, or neither for the file's own.

    >>> winners("examples/syllables.txt", weights="Max=3, Dep=1, NoCoda=3")["/ʃat/"]
    ['ʃa.tə']
    """
    return {each.tableau.input: each.winners for each in evaluate(system, ranking, weights)}


def radix(tables: Iterable[np.ndarray]) -> int:
    """The M of Theorem 5.1.5: one more than the widest difference in a column, in units of the narrowest."""
    widest: Exact = 1
    narrowest: Exact = 1
    for column in (column for table in tables for column in table.T.tolist()):
        levels = sorted(set(column))
        widest = max(widest, levels[-1] - levels[0])
        narrowest = min([narrowest, *(high - low for low, high in pairwise(levels))])
    return math.ceil(Fraction(widest) / narrowest) + 1


def ranking_weights(system: Tableaux | FilePath, ranking: Ranking) -> dict[str, int]:
    """Weights M^k, as exact integers, that order the candidates of every tableau as the ranking does.

    ``system`` is the tableaux, or the path of their file.

    >>> ranking_weights("examples/syllables.txt", "Onset, NoCoda >> Dep >> Max")
    {'Onset': 9, 'NoCoda': 9, 'Dep': 3, 'Max': 1}
    """
    strata = strata_of(system := as_tableaux(system), ranking)
    base = radix(pooled(exact_violations(tableau), strata) for tableau in system.tableaux)
    powers = (base**level for level in reversed(range(len(strata))))
    return {system.constraints[column]: w for w, stratum in zip(powers, strata, strict=True) for column in stratum}
