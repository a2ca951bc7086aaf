"""From a saved spreadsheet, as text or as a workbook, to rows of text and numbers."""

import csv
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from vsa_bench.errors import VsaError, describe_bytes, unknown_name
from vsa_bench.files import MAX_FILE_BYTES, FilePath, decoded, read_bytes
from vsa_bench.grammar.optimality.tableau import MAX_NUMBER
from vsa_bench.grammar.spelling import tidy

MAX_CELLS = 20_000_000
_ROWS_IN_A_SHEET = 1 << 20
_DECIMAL = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?"
WORKBOOK_START = b"PK\x03\x04"

SheetRow = tuple[int, list[str]]
"""A row's number in the file, and its cells up to the last that holds anything."""


@dataclass
class Sheet:
    rows: list[list[str]]
    delimiter: str = ""
    notes: list[str] = field(default_factory=list)


@contextmanager
def faults_in(place: object) -> Iterator[None]:
    try:
        yield
    except VsaError as error:
        raise type(error)(f"{place}: {error}") from None


def read_sheet(path: FilePath, what: str, encoding: str | None = None) -> Sheet:
    """Delimited text, or the first sheet of a workbook that holds anything."""
    data = read_bytes(path, what)
    text = None if data.startswith(WORKBOOK_START) else decoded(data, str(path), encoding)
    with faults_in(path):
        return workbook_sheet(data, None, lambda each: any(map(any, each.rows))) if text is None else text_sheet(text)


def _split(text: str, delimiter: str, quoting: Any = csv.QUOTE_MINIMAL, strict: bool = True) -> Iterator[list[str]]:
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, quoting=quoting, strict=strict, skipinitialspace=delimiter != "\t"
    )
    try:
        yield from reader
    except csv.Error as error:
        raise VsaError(f"line {reader.line_num} cannot be split into cells ({error}); check its quotes") from None


def text_sheet(text: str) -> Sheet:
    """Cells separated by whichever of tabs, semicolons and commas divides the most rows."""
    start = text[:100_000]
    delimiter = max("\t;,", key=lambda mark: sum(len(row) > 1 for row in _split(start, mark, strict=False)))
    if text.count(delimiter) + text.count("\n") > MAX_CELLS:
        raise VsaError(f"it has more than the limit of {MAX_CELLS:,} cells")
    if delimiter == "\t" and not all(map(_quotes_cells, text.split("\n"))):
        return Sheet(list(_split(text, delimiter, csv.QUOTE_NONE)), delimiter)
    return Sheet(list(_split(text, delimiter)), delimiter)


def _quotes_cells(line: str) -> bool:
    """Whether a line's quotes enclose cells. In SAMPA, a quote that opens a form marks its stress instead."""
    return '"' not in line or all(cell.endswith('"') for cell in line.split("\t")[:-1] if cell.startswith('"'))


def workbook_sheet(data: bytes, name: str | None, wanted: Callable[[Sheet], bool]) -> Sheet:
    """The named sheet of an .xlsx file, or else the first that is wanted. Empty if there is none."""
    import openpyxl

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > 4 * MAX_FILE_BYTES:
            raise VsaError(f"it unpacks to more than the limit of {describe_bytes(4 * MAX_FILE_BYTES)}")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no cells
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=cached) for cached in (True, False)
            )
            titles = [sheet.title for sheet in values.worksheets]
            if name is not None and name not in titles:
                raise VsaError(unknown_name("sheet", name, titles))
            for title in titles if name is None else [name]:
                notes = [f"read the sheet {title!r}, of {len(titles)}"] * (name is None and len(titles) > 1)
                if wanted(sheet := Sheet(list(_workbook_rows(values[title], formulas[title])), notes=notes)):
                    return sheet
    except (VsaError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise VsaError(f"it is not an .xlsx workbook that can be read ({error}); save it as .xlsx or text") from None
    return Sheet([])


def _workbook_rows(values: Any, formulas: Any) -> Iterator[list[str]]:
    values.reset_dimensions()  # some programs state a wrong size
    formulas.reset_dimensions()
    cells = 0
    for number, (row, written) in enumerate(zip(values.iter_rows(), formulas.iter_rows(), strict=True)):
        if number == _ROWS_IN_A_SHEET:
            raise VsaError(f"it has more than the {_ROWS_IN_A_SHEET:,} rows that a sheet can hold")
        cells += len(row)
        if cells > MAX_CELLS:
            raise VsaError(f"it has more than the limit of {MAX_CELLS:,} cells")
        yield list(itertools.starmap(_cell_text, zip(row, written, strict=True)))


def _cell_text(cell: Any, written: Any) -> str:
    if cell.value is None and written.data_type == "f" and cell.data_type != "str":
        raise VsaError(
            f"row {written.row}, column {written.column} holds a formula with no stored value; "
            "open the workbook in a spreadsheet and save it"
        )
    return "" if cell.value is None else str(cell.value)


def cell_number(text: str, stars: bool, decimal_commas: bool = False) -> float | str:
    """The number in a cell, or else what is wrong with it."""
    plain = text.replace("−", "-").replace("∗", "*").replace("＊", "*")
    if stars:
        if re.fullmatch(r"[* ]*\*[* ]*", marks := plain.replace("!", "", 1) if len(plain) < 1000 else ""):
            return marks.count("*")
        plain = plain.removesuffix("!") or plain
    if not plain:
        return 0.0
    if re.fullmatch(rf"[+-]?[1-9]\d?\d?[,{'.' * decimal_commas}]\d\d\d", plain):
        return "could be thousands or a decimal; write it without a separator, or with a fourth decimal"
    if not (found := re.fullmatch(rf"({_DECIMAL})(?: ?/ ?([1-9]\d*))?", plain if len(plain) < 100 else "")):
        return "is not a number" + " or a run of asterisks" * stars
    value = float(found[1].replace(",", ".")) / int(found[2] or 1)
    if abs(value) > MAX_NUMBER:
        return f"is beyond the limit of {MAX_NUMBER:g}"
    return value if stars or value >= 0 else "is negative, which a frequency cannot be"


def filled_rows(sheet: Sheet) -> list[SheetRow]:
    rows, tidied = [], cache(tidy)
    for number, raw in enumerate(sheet.rows, 1):
        cells = list(map(tidied, raw))
        while cells and not cells[-1]:
            cells.pop()
        if cells and cells[0].lower() == "[end of tableaux]":  # OT-Help's settings follow
            break
        if cells and not cells[0].startswith("/**"):  # and this opens its comments
            rows.append((number, cells))
    return rows


def has_decimal_commas(sheet: Sheet, texts: Iterable[str]) -> bool:
    return sheet.delimiter == ";" or any("," in text and not isinstance(cell_number(text, True), str) for text in texts)
