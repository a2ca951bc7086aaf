"""From a file as people save it to a DataFrame: delimited text, a workbook or Parquet."""

from __future__ import annotations

import csv
import io
import itertools
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vsa_bench.errors import VsaError, check_memory, note, unknown_name
from vsa_bench.files import decoded, read_bytes
from vsa_bench.learn.cells import MISSING, decimal_marks, text_of

if TYPE_CHECKING:
    import pandas as pd

MAX_TABLE_BYTES = 1 << 31
LABEL_NAMES = ("label", "class", "target", "y")
_DELIMITERS = "\t;|, "  # an earlier one wins a tie, since later ones are likelier to stand within a cell
_TOP_ROWS, _TOP_BYTES = 300, 1 << 23


class Saved(NamedTuple):
    """A file's cells. The frame's index holds the numbers of its rows, as the user sees them."""

    frame: pd.DataFrame
    label: str
    mark: str = "."


class HeadingRow(NamedTuple):
    names: list[str]
    label: int
    first_row: int
    """Of data, counted from 0."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except VsaError as error:
        raise type(error)(f"{path.name}: {error}") from None
    except OSError as error:
        raise VsaError(f"cannot read the table {path}: {error.strerror or error}") from None
    except MemoryError:
        raise
    except Exception as error:  # the readers of zip, XML and Parquet raise a dozen kinds for damage
        raise VsaError(f"{path.name} cannot be read as a table: {str(error).strip():.300}") from None


def format_of(path: Path) -> str:
    """By the contents, since people rename files. An archive is refused if it would unpack past the memory limit."""
    with path.open("rb") as file:
        start = file.read(6)
    if start.startswith((b"\xd0\xcf\x11\xe0", b"\x93NUMPY", b"\x1f\x8b")):
        raise VsaError(
            "it is an old workbook, a lone array or a compressed file; save it as CSV, .xlsx, Parquet or .npz"
        )
    if not start.startswith(b"PK\x03\x04"):
        return "parquet" if start.startswith(b"PAR1") else "text"
    with zipfile.ZipFile(path) as archive:
        check_memory(sum(entry.file_size for entry in archive.infolist()), "its contents", "use fewer rows")
        return "npz" if all(name.endswith(".npy") for name in archive.namelist()) else "xlsx"


def column_named(name: str, names: Sequence[str]) -> int:
    """The place of a column, by its heading in any letter case, or by its number from 1; -1 is the last."""
    for fold in (text_of, lambda text: text_of(text).lower()):
        if len(places := [place for place, each in enumerate(names) if fold(each) == fold(name)]) > 1:
            raise VsaError(f"{len(places)} columns are headed {name!r}; rename all but one")
        if places:
            return places[0]
    if re.fullmatch(r"-?\d{1,9}", name) and 0 < abs(int(name)) <= len(names):
        return int(name) - (int(name) > 0) + len(names) * (int(name) < 0)
    raise VsaError(unknown_name("column", name, filter(None, names)))


def _label_column(names: Sequence[str], label: str | None) -> int:
    if label is not None:
        return column_named(label, names)
    found = [place for place, name in enumerate(names) if name.lower() in LABEL_NAMES]
    if "x" in map(str.lower, names) and len(found) > 1:  # then y is a coordinate
        found = [place for place in found if names[place].lower() != "y"]
    if len(found) == 1:
        return found[0]
    shown = ", ".join(names[place] for place in found) if found else ", ".join(names[:20]) + ", ..." * (len(names) > 20)
    cause = f"any of {shown} could be the label" if found else f"none of {shown} is headed label, class, target or y"
    raise VsaError(f"the label column is unclear: {cause}; give its heading or number with --set label=COLUMN")


def _unique(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for place, name in enumerate(names):
        seen[name.lower()] += 1
        unique.append(name + f" ({seen[name.lower()]})" * (seen[name.lower()] > 1) if name else f"Unnamed: {place}")
    return unique


def _heading(top: list[list[str]], label: str | None) -> HeadingRow:
    """From a file's first rows. Titles and comments above the table fill fewer cells than its rows do."""
    filled = [0 if row and row[0].startswith("# ") and len(row) < 3 else sum(map(bool, row)) for row in top]
    if max(filled, default=0) < 2:
        raise VsaError("it holds no table: that needs a column of labels and at least one more")
    usual = float(np.median([count for count in filled if count > 1]))
    wide = [place for place, count in enumerate(filled) if count > max(1, usual / 2)]
    wanted = [text_of(label).lower()] if label else LABEL_NAMES
    naming_label = (
        place
        for place in wide[:10]
        for column, cell in enumerate(top[place])
        if cell.lower() in wanted
        and sum(row[column : column + 1] == [cell] for row in top) == top[place].count(cell) == 1
    )
    by_number = re.fullmatch(r"-?[1-9]\d*", label or "")
    start = wide[0] if by_number else next(naming_label, wide[0])
    names, below = [top[start][0].removeprefix("#").strip(), *top[start][1:]], top[start + 1 :]
    if below and all(len(row) == len(names) + 1 and row[-1] for row in below if any(row)):
        names = ["", *names]  # R gives its row names no heading
    if by_number and _is_data(names, below, place := column_named(str(label), [""] * len(names))):
        return HeadingRow([f"column {number + 1}" for number in range(len(names))], place, start)
    return HeadingRow(_unique(names), _label_column(names, label), start + 1)


def _is_data(first: list[str], below: list[list[str]], label: int) -> bool:
    """Whether a first row is no row of headings: its label recurs below, and it does not just count the columns."""
    counts = first in ([str(start + place) for place in range(len(first))] for start in (0, 1))
    return not counts and any(row[label : label + 1] == [first[label]] for row in below)


def _split(text: str, delimiter: str) -> list[list[str]]:
    lines = (line.strip(" ") for line in io.StringIO(text)) if delimiter == " " else io.StringIO(text)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [row[:-1] if delimiter == " " and row[-1:] == [""] else row for row in itertools.islice(rows, _TOP_ROWS)]


def _delimiter(text: str) -> str:
    def divides_most_rows(delimiter: str) -> bool:
        try:
            widths = [len(row) for row in _split(text, delimiter) if "".join(row).strip()]
        except csv.Error:
            return False
        return sum(width > 1 for width in widths) > 0.6 * len(widths)

    return next(filter(divides_most_rows, _DELIMITERS), ",")


def _decimal_mark(cells: Sequence[Any], delimiter: str, given: str | None) -> str:
    mark, unclear = decimal_marks(cell for cell in cells if isinstance(cell, str))
    if not (given or mark) and unclear and (delimiter == ";" or "," in unclear):
        raise VsaError(f"{unclear!r} could be thousands or a decimal; give --set decimal=point or --set decimal=comma")
    return given or mark or "."


def _read_delimited(path: Path, label: str | None, mark: str | None) -> Saved:
    import pandas as pd

    data = decoded(read_bytes(path, "table", MAX_TABLE_BYTES), str(path)).encode()
    if b"\0" in data[:_TOP_BYTES]:
        raise VsaError("it is not text, .xlsx, Parquet or .npz")
    text = data[: data.rfind(b"\n", 0, _TOP_BYTES) if len(data) > _TOP_BYTES else None].decode(errors="ignore")
    text = "\n".join(text.split("\n", 4 * _TOP_ROWS)[: 4 * _TOP_ROWS])
    top = _split(text, delimiter := _delimiter(text))
    heading = _heading([[text_of(cell) for cell in row] for row in top], label)
    mark = _decimal_mark([cell for row in top[heading.first_row :] for cell in row[:200]], delimiter, mark)
    width = max(len(heading.names), *map(len, top[heading.first_row - 1 :]))
    check_memory(8 * width * data.count(b"\n"), "the table", "use fewer rows")
    missing = [spelt for each in MISSING for spelt in (each, each.upper(), each.title())] + ["NaN"]
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):  # mixed columns are read later
        frame = pd.read_csv(
            io.BytesIO(data),
            sep=r"\s+" if delimiter == " " else delimiter,
            decimal=mark if mark != delimiter else ".",
            names=range(width),
            index_col=False,
            skiprows=heading.first_row,
            dtype={heading.label: str},
            keep_default_na=False,
            na_values={place: [""] if place == heading.label else missing for place in range(width)},
            skipinitialspace=True,
            skip_blank_lines=False,
        )
    return _tidied(frame, heading, mark)


def _read_workbook(path: Path, label: str | None, mark: str | None) -> Saved:
    """The first sheet that has a column of labels."""
    import pandas as pd

    refusals = []
    with warnings.catch_warnings(action="ignore"), pd.ExcelFile(path, engine="openpyxl") as book:  # about styles
        for name in book.sheet_names:
            frame = book.parse(name, header=None, dtype=object, na_filter=False)
            top = frame.head(_TOP_ROWS).to_numpy()
            try:
                heading = _heading([[text_of(cell) for cell in row] for row in top], label)
            except VsaError as error:
                refusals.append((frame.size, error))
                continue
            if len(book.sheet_names) > 1:
                note(f"read the sheet {name!r} of {path.name}")
            frame = frame.iloc[heading.first_row :].reset_index(drop=True)
            return _tidied(frame, heading, _decimal_mark(top[heading.first_row :].ravel().tolist(), "", mark))
    raise max(refusals, key=lambda refusal: refusal[0])[1]


def _read_parquet(path: Path, label: str | None, mark: str | None) -> Saved:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        check_memory(8 * file.metadata.num_rows * file.metadata.num_columns, "the table", "use fewer rows")
        frame = file.read().to_pandas().reset_index(drop=True)
    names = [text_of(name) for name in frame.columns]
    return _tidied(frame, HeadingRow(_unique(names), _label_column(names, label), 0), mark or ".")


def _is_blank(column: pd.Series) -> np.ndarray:
    blank = column.isna().to_numpy()
    return blank if column.dtype.kind in "biuf" else blank | (column.astype(str).str.strip() == "").to_numpy()


def _tidied(frame: pd.DataFrame, heading: HeadingRow, mark: str) -> Saved:
    """With its headings, and without empty rows, comments, and empty columns that have no heading."""
    names = heading.names + [f"Unnamed: {place}" for place in range(len(heading.names), frame.shape[1])]
    frame.columns, frame.index = names, frame.index + heading.first_row + 1
    for name in names[len(heading.names) :]:
        for row in frame.index[~_is_blank(frame[name])]:
            raise VsaError(
                f"row {row} has more cells than there are headings; put quotes round a cell with a separator"
            )
    frame = frame.drop(
        columns=[name for name in names if name.startswith("Unnamed: ") and _is_blank(frame[name]).all()]
    )
    label = names[heading.label]
    suspects = frame[_is_blank(frame[label] if frame.columns[0] != label else frame.iloc[:, -1])]
    rest_blank = np.all([_is_blank(suspects[name]) for name in suspects.columns[1:]], axis=0)
    first = suspects.iloc[:, 0]
    empty = rest_blank & (_is_blank(first) | first.astype(str).str.startswith("#").to_numpy())
    return Saved(frame.drop(index=suspects.index[empty]) if empty.any() else frame, label, mark)


READERS = {"text": _read_delimited, "xlsx": _read_workbook, "parquet": _read_parquet}
