"""From DataFrames and arrays, with numbers, categories and gaps, to one array of numbers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from vsa_bench.errors import VsaError, check_memory, note
from vsa_bench.learn.cells import MISSING, decimal_marks, number_of, text_of
from vsa_bench.learn.scaling import MAX_CATEGORIES

if TYPE_CHECKING:
    import pandas as pd

_FEW_NUMBERS = 10  # beside texts, as in 2, 3, 4 and "5 or more", so few whole ones are categories too
_MARKED_ROWS = 1000
Whereabouts = Callable[[int], str]
"""Tells the user where a row is."""


class BadData(VsaError, ValueError):
    """Rows or labels that cannot be used. scikit-learn expects a `ValueError`."""


def _row(place: int) -> str:
    return f"row {place}"


@dataclass
class TableColumns:
    """What a table's array of numbers stands for."""

    names: list[str]
    categories: dict[int, list[str]] = field(default_factory=dict)
    """For the place of each column of categories, their names. Its cells hold places among those."""
    mark: str = "."
    """The decimal mark of numbers that came as text."""


def distinct(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """The place of each cell among the different ones, and those, which end with "" for a missing cell."""
    places, cells = column.factorize()
    return np.where(places < 0, len(cells), places), [*cells.tolist(), ""]


def _numbers(column: pd.Series, mark: str, where: Whereabouts, must: bool) -> np.ndarray | None:
    """A column's numbers, or None if it holds categories."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    if column.dtype.kind == "c":
        raise BadData(f"the column {column.name!r} holds complex numbers; give their two parts a column each")
    places, cells = distinct(column)
    parsed = [number_of(cell, mark) for cell in cells]
    values, wrong = np.array(parsed, np.float64)[places], np.array([each is None for each in parsed])[places]
    if not wrong.any():
        return values
    found = values[values == values]
    few = len(np.unique(found)) <= min(_FEW_NUMBERS, len(found) / 4) and not (found % 1).any()
    if not must and (few or len(found) < wrong.sum()):
        return None
    first = int(wrong.argmax())
    raise BadData(
        f"the column {column.name!r} holds numbers, but {where(first)} has {cells[places[first]]!r:.60}; "
        "correct it, leave it empty, or name the column in the option categories"
    )


def note_near_twins(names: Sequence[str], place: str) -> None:
    """They may be a slip, or as different as the genotypes Aa and AA."""
    first: dict[str, str] = {}
    for name in names:
        if (twin := first.setdefault(name.casefold().rstrip("."), name)) != name:
            note(f"{twin!r:.40} and {name!r:.40} {place} are kept apart; if they are one, spell them alike")
            return


def _codes(column: pd.Series, known: list[str] | None) -> tuple[np.ndarray, list[str]]:
    places, cells = distinct(column)
    texts = [text_of(cell) for cell in cells]
    if known is None:
        known = sorted({text for text in texts if text.lower() not in MISSING})
        if len(known) > min(MAX_CATEGORIES, max(_FEW_NUMBERS, len(column) // 2)):
            note(
                f"the column {column.name!r} holds {len(known):,} different texts, such as {known[0]!r:.40}, and was "
                f"read as categories; only the {MAX_CATEGORIES} commonest that recur are used"
            )
        note_near_twins(known, f"in the column {column.name!r}")
    codes = {name: code for code, name in enumerate(known)}
    return np.array([codes.get(text, np.nan) for text in texts])[places], known


def checked_numbers(values: np.ndarray, names: Sequence[str] = (), where: Whereabouts = _row) -> np.ndarray:
    """An array of shape (rows, columns) or (rows, channels, steps) as floats, uncopied where it can be."""
    if values.dtype.kind not in "biuf" or values.ndim not in (2, 3) or not values.size:
        raise BadData(
            f"expected real numbers of shape (rows, columns) or (rows, channels, steps), not {values.dtype} of shape "
            f"{values.shape}"
        )
    values = values.astype(np.result_type(values.dtype, np.float32), copy=False)
    if np.isinf([np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)]).any():
        row, column = np.argwhere(np.isinf(values))[0, :2].tolist()
        raise BadData(
            f"{where(row)} has infinity in column {names[column] if names else column!r}; leave the cell empty"
        )
    return values


def _mark_of(frame: pd.DataFrame) -> str | None:
    texts = (column for _, column in frame.items() if column.dtype.kind == "O" and column.dtype != "category")
    return decimal_marks(cell for column in texts for cell in column.head(_MARKED_ROWS) if isinstance(cell, str))[0]


def numbered(
    frame: pd.DataFrame,
    known: TableColumns | None = None,
    categorical: Collection[str] = (),
    mark: str | None = None,
    where: Whereabouts = _row,
) -> tuple[np.ndarray, TableColumns]:
    """A frame as an array of shape (rows, columns), with NaN for missing cells.

    Args:
        frame: With the columns in the order of ``known``, if that is given.
        known: How a model's training rows were read. A category that it lacks counts as missing.
        categorical: The columns whose numbers name categories.
        mark: The decimal mark of numbers that are still text. By default, that which the cells need, or else the known.
        where: For messages.
    """
    if not frame.size:
        raise BadData(
            f"the table has {len(frame):,} rows and {frame.shape[1]} columns of features; it needs some of each"
        )
    check_memory(8 * frame.size, "the table", "use fewer rows")
    mark = mark or _mark_of(frame) or (known.mark if known else ".")
    values, columns = np.empty(frame.shape), TableColumns([str(name) for name in frame.columns], mark=mark)
    for place, name in enumerate(columns.names):
        column = frame.iloc[:, place]
        named = place in known.categories if known else name in categorical or column.dtype == "category"
        numbers = None if named else _numbers(column, mark, where, must=known is not None)
        if numbers is None:
            numbers, columns.categories[place] = _codes(column, known.categories[place] if known else None)
        values[:, place] = numbers
    return checked_numbers(values, columns.names, where), columns


def numbered_array(array: np.ndarray, known: TableColumns | None = None) -> tuple[np.ndarray, TableColumns]:
    """`numbered`, for an array of numbers, strings or objects."""
    if array.ndim == 2 and (array.dtype.kind in "OUS" or (known and known.categories)):
        import pandas as pd

        return numbered(pd.DataFrame(array), known)
    values = checked_numbers(array)
    return values, TableColumns([str(place) for place in range(values.shape[1])])
