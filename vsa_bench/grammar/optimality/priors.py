"""A Gaussian prior on each constraint's weight: from numbers, or from a file laid out as maxent.ot's are."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from vsa_bench.errors import VsaError
from vsa_bench.files import FilePath
from vsa_bench.grammar.optimality import sheets
from vsa_bench.grammar.optimality.evaluation import by_constraint
from vsa_bench.grammar.optimality.tableau import Tableaux

DEFAULT_SIGMA = math.sqrt(5e6)
"""The prior w^2 / 1e7, which only keeps weights finite."""
PerConstraint = float | str | Mapping[str, float] | Iterable[float]
"""One number for all, ``"Max=2, Dep=0.5"``, a mapping from constraints, or a number for each in their order."""

_DEFAULTS = {"mu": 0.0, "sigma": DEFAULT_SIGMA}
_RANGES = {"mu": (-1e6, 1e6), "sigma": (1e-9, 1e9)}
_HEADINGS = {
    "constraint": ("constraint", "constraints", "name"),
    "mu": ("mu", "mus", "mean", "μ"),
    "sigma": ("sigma", "sigmas", "sd", "σ"),
}
_LAYOUT = "each row is a constraint, its mu and its sigma, under those three headings or none"


def _checked(value: Any, what: str, whose: str = "") -> float:
    low, high = _RANGES[what]
    try:
        if low <= (number := float(value)) <= high:
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise VsaError(f"{what}{whose} must be a number between {low:g} and {high:g}, not {value!r:.80}")


def _for_each(system: Tableaux, given: PerConstraint, what: str) -> np.ndarray:
    values, named = np.full(len(system.constraints), _DEFAULTS[what]), dict[int, Any]()
    if hasattr(given, "items") or (isinstance(given, str) and "=" in given):
        named = by_constraint(system, given, what)
    elif np.iterable(given) and not isinstance(given, str | set | frozenset):
        named = dict(enumerate(given))
        if len(named) != len(values):
            raise VsaError(f"{what} lists {len(named)} numbers, and there are {len(values)} constraints")
    else:
        values[:] = _checked(given, what)
    for column, value in named.items():
        values[column] = _checked(value, what, f" of {system.constraints[column]!r}")
    return values


def _columns_of(cells: list[str]) -> list[int]:
    """Where a header puts the constraint, mu and sigma. Empty for any other row."""
    places = {kind: at for at, cell in enumerate(cells) for kind, names in _HEADINGS.items() if cell.lower() in names}
    if not {"mu", "sigma"} <= places.keys():
        return []
    return [places.get("constraint", max(0, min(places.values()) - 1)), places["mu"], places["sigma"]]


def _rows_of(system: Tableaux, sheet: sheets.Sheet) -> dict[int, tuple[float, float]]:
    rows = sheets.filled_rows(sheet)
    top = next((place for place, (_, cells) in enumerate(rows) if _columns_of(cells)), None)
    columns, body = ([0, 1, 2], rows) if top is None else (_columns_of(rows[top][1]), rows[top + 1 :])
    if not body:
        raise VsaError(f"it lists no constraint; {_LAYOUT}")
    commas = sheets.has_decimal_commas(sheet, {cell for _, cells in body for cell in cells})
    found: dict[int, tuple[float, float]] = {}
    for row, cells in body:
        with sheets.faults_in(f"row {row}"):
            name, *texts = (cells[column] if column < len(cells) else "" for column in columns)
            if not all(texts) or (top is None and len(cells) > 3):
                raise VsaError(f"{_LAYOUT}, separated by tabs, commas or semicolons")
            numbers = [sheets.cell_number(text, "*" not in text, commas) for text in texts]
            for what, text, number in zip(_RANGES, texts, numbers, strict=True):
                if isinstance(number, str):
                    fault = number.removesuffix(" or a run of asterisks")
                    raise VsaError(f"the {what} {text[:40]!r} {fault}; {_LAYOUT}")
            if (column := system.column(name)) in found:
                raise VsaError(f"the constraint {name!r} is listed twice")
            found[column] = _checked(numbers[0], "mu"), _checked(numbers[1], "sigma")
    return found


def prior_of(
    system: Tableaux, mu: PerConstraint, sigma: PerConstraint, path: FilePath | None, encoding: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each constraint's mean and standard deviation: those in the file, or else those given."""
    means, sigmas = _for_each(system, mu, "mu"), _for_each(system, sigma, "sigma")
    if path is not None:
        sheet = sheets.read_sheet(path, "file of priors", encoding)
        with sheets.faults_in(path):
            for column, listed in _rows_of(system, sheet).items():
                means[column], sigmas[column] = listed
    return means, sigmas
