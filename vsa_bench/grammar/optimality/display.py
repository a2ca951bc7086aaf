"""Tableaux as linguists draw them."""

from decimal import Decimal

from vsa_bench.grammar.optimality.evaluation import Evaluation, Exact, exact
from vsa_bench.grammar.optimality.tableau import Tableaux

POINTER = "->"
_MOST_STARS = 6


def number(value: Exact) -> str:
    """In full if it is a whole number of moderate length, and otherwise rounded."""
    if abs(int(value)) >= 10**30:
        return f"{Decimal(int(value)):.8g}"
    return str(value) if value.denominator == 1 else f"{float(value):.8g}"


def _marks(count: float, fatal_after: float | None) -> str:
    """Asterisks, with ! after the first that the winner lacks."""
    if not (count.is_integer() and 0 <= count <= _MOST_STARS):
        return number(exact(count)) + "!" * (fatal_after is not None)
    stars, cut = "*" * int(count), 0 if fatal_after is None else max(0, int(fatal_after)) + 1
    return stars if fatal_after is None else f"{stars[:cut]}!{stars[cut:]}"


def _ranked_row(evaluation: Evaluation, row: int, strata: list[list[int]]) -> list[str]:
    own, best = evaluation.tableau.violations[[row, evaluation.rows[0]]].tolist()
    level = evaluation.fatal[row] if evaluation.fatal else None
    fatal = None if level is None else next(column for column in strata[level] if own[column] > best[column])
    return [_marks(own[column], best[column] if column == fatal else None) for stratum in strata for column in stratum]


def tableau_lines(system: Tableaux, evaluation: Evaluation, strata: list[list[int]]) -> list[list[str]]:
    """A header, and a row for each candidate, with the constraints in the order of ``strata``."""
    tableau, columns = evaluation.tableau, [column for stratum in strata for column in stratum]
    lines = [["", tableau.input, *(system.constraints[column] for column in columns)]]
    for row in range(len(tableau.candidates)):
        lines.append([POINTER * (row in evaluation.rows), tableau.label(row), *_ranked_row(evaluation, row, strata)])
    if evaluation.harmonies is not None:
        for line, cell in zip(lines, ["Harmony", *map(number, evaluation.harmonies)], strict=True):
            line.append(cell)
    return lines


def ranking_text(strata: list[list[str]]) -> str:
    """As `strata_of` reads it back."""
    return " >> ".join(stratum[0] if len(stratum) == 1 else f"{{{', '.join(stratum)}}}" for stratum in strata)
