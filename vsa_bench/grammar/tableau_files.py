"""Tableaux as OTSoft, OT-Help, the MaxEnt Grammar Tool, maxent.ot, HGR and Praat lay them out."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from vsa_bench.errors import VsaError, check_memory
from vsa_bench.files import FilePath, decoded, read_bytes, read_text
from vsa_bench.grammar import praat, sheets
from vsa_bench.grammar.spelling import tidy
from vsa_bench.grammar.tableau import MAX_NUMBER, Tableau, Tableaux, check_constraint_count

Row = tuple[int, list[str]]
"""A row's number in the file, and its cells up to the last that holds anything."""

_LABELS = {
    "input": ("input", "inputs", "ur", "underlying", "underlying form"),
    "candidate": ("output", "outputs", "candidate", "candidates", "cand", "sr", "surface", "surface form"),
    "hidden": ("hidden", "hr"),
    "frequency": ("frequency", "frequencies", "freq", "probability", "prob", "count", "winner", "observed", "p", "n"),
}
_KIND_OF_LABEL = {label: kind for kind, labels in _LABELS.items() for label in labels}
_FREQUENCY_STEMS = re.compile(r"(?i)\b(freq|prob|count|obs|token|win|opt|prop|percent)|%")
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "gloss")
_RESULTS = ("h", "eh", "eharmony", "harmony", "z", "predicted", "total")
"""Columns that spreadsheets work out beside the violations. A constraint could have such a name too."""
_MOST_ROWS_ABOVE_DATA = 50
_DECIMAL = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?"


@contextmanager
def _faults_in(place: object) -> Iterator[None]:
    try:
        yield
    except VsaError as error:
        raise type(error)(f"{place}: {error}") from None


def read_tableaux(
    path: FilePath, sheet: str | None = None, *, encoding: str | None = None, frequencies: FilePath | None = None
) -> Tableaux:
    """Read tableaux from delimited text, a sheet of an .xlsx workbook, or a Praat OTGrammar.

    ``frequencies`` is the path of a Praat PairDistribution, whose weights replace any frequencies in the file.
    """
    data = read_bytes(path, "tableau file")
    if data.startswith(b"PK\x03\x04"):
        with _faults_in(path):
            cells = sheets.workbook_sheet(data, sheet, lambda each: _header_place(_filled_rows(each)) is not None)
        with _faults_in(", ".join([str(path), *cells.notes])):
            system = _from_sheet(cells)
    elif data.startswith((b"\xd0\xcf\x11\xe0", b"ooBinaryFile")):
        raise VsaError(f"{path} is in a binary format of Excel or Praat; save it as .xlsx or as text")
    elif sheet is not None:
        raise VsaError(f"{path} is not a workbook, so it has no sheets")
    else:
        text = decoded(data, str(path), encoding)
        with _faults_in(path):
            system = praat.praat_tableaux(text) if praat.is_praat(text) else _from_sheet(sheets.text_sheet(text))
    if frequencies is None:
        return system
    text = read_text(frequencies, "file of frequencies", encoding=encoding)
    with _faults_in(frequencies):
        return praat.with_distribution(system, text)


def as_tableaux(system: Any) -> Tableaux:
    """From tableaux, or the path of their file."""
    return system if isinstance(system, Tableaux) else read_tableaux(system)


def _value(text: str, stars: bool, decimal_commas: bool = False) -> float | str:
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


def _filled_rows(sheet: sheets.Sheet) -> list[Row]:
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


def _labelled(cells: list[str]) -> dict[str, int]:
    """Where a row's labels put the leading columns, if it labels at least the input and the candidate."""
    places: dict[str, int] = {}
    for column, cell in enumerate(cells):
        if kind := _KIND_OF_LABEL.get(cell.lower()):
            places.setdefault(kind, column)
    return places if {"input", "candidate"} <= places.keys() else {}


@dataclass
class _Layout:
    places: dict[str, int]
    """The column of the input, the candidate and, where there is one, the hidden structure and the frequency."""
    columns: list[int]
    """The columns of the constraints."""
    header: list[str]
    short: list[str]
    body: list[Row]


def _margin(rows: list[Row]) -> int:
    return min((next(i for i, cell in enumerate(cells) if cell) for _, cells in rows if any(cells[:-1])), default=0)


def _header_place(rows: list[Row]) -> int | None:
    """Titles may stand above the header, and in OTSoft its first three cells may hold anything."""
    wide, margin = [], _margin(rows)
    for place, (_, cells) in enumerate(rows[:_MOST_ROWS_ABOVE_DATA]):
        leading, rest = cells[margin : margin + 2], cells[margin + 2 :]
        if _labelled(cells) or (len(rest) > 1 and not any(leading)):
            return place
        if rest and all(leading) and not any(isinstance(_value(cell, True), str) for cell in rest):
            break
        if len(rest) > 1:
            wide.append(place)
    return max(wide, key=lambda place: len(rows[place][1]), default=None)


def _holds_frequencies(column: int, header: list[str], body: list[Row]) -> bool:
    """Whether the column after the candidates does, when no label is known to mean frequencies."""
    name = header[column] if column < len(header) else ""
    if not name or _FREQUENCY_STEMS.search(name):
        return True
    if any("*" in cells[column] for _, cells in body if column < len(cells)):
        return False
    if header[column - 1] and not _labelled(header):  # OTSoft's three columns, under labels of the user's own
        return True
    raise VsaError(
        f"column {column + 1}, {name!r}, could hold frequencies or a constraint's violations. If frequencies, head it "
        "'frequency'; if violations, put an empty column before it"
    )


def _layout(rows: list[Row]) -> _Layout:
    if (top := _header_place(rows)) is None:
        raise VsaError(
            "no row names the constraints. Expected columns for the input, the candidate, its frequency and "
            "each constraint, separated by tabs, commas or semicolons, under a header row"
        )
    margin = _margin(rows)
    header, body, short = rows[top][1], rows[top + 1 :], []
    places = _labelled(header)
    if body and (_labelled(body[0][1]) or not any(body[0][1][: places.get("candidate", margin + 1) + 1])):
        short, body = body[0][1], body[1:]
    places = places or _labelled(short) or {"input": margin, "candidate": margin + 1}
    if "frequency" not in places and _holds_frequencies(column := max(places.values()) + 1, header, body):
        places["frequency"] = column
    columns = [column for column, name in enumerate(header) if name and column not in places.values()]
    columns = [column for column in columns if header[column].lower() not in _REMARKS]
    if not columns:
        raise VsaError(f"row {rows[top][0]} names no constraints after the input, candidate and frequency")
    check_constraint_count(len(columns))
    return _Layout(places, columns, header, short, body)


def _doubts(layout: _Layout) -> Iterator[str]:
    """Notes on columns whose names could mean something else."""
    for column, name in enumerate(layout.header):
        kind, where = _KIND_OF_LABEL.get(name.lower()), f"read column {column + 1}, {name!r},"
        if column == layout.places.get("frequency") and name:
            if (kind != "frequency" or column > layout.columns[0]) and not name.lower().startswith("freq"):
                yield f"{where} as the frequencies, not as a constraint"
        elif (kind or name.lower() in _RESULTS) and column in layout.columns:
            yield f"{where} as a constraint; if it is none, head it 'notes'"


@dataclass
class _Entry:
    candidate: str
    hidden: str
    frequency: float
    violations: list[float]


def _entries(layout: _Layout, delimiter: str) -> list[tuple[str, _Entry | None]]:
    """Each row's input, which may be blank, and its candidate, if it has one."""
    places, header, value = layout.places, layout.header, cache(_value)
    width = max(len(header), *(column + 1 for column in places.values()))
    check_memory(32 * len(layout.body) * width, "the tableaux", "split the file")
    counted = [places["frequency"]] if "frequency" in places else []
    numeric = [*counted, *layout.columns]
    texts = {cells[column] for _, cells in layout.body for column in numeric if column < len(cells)}
    decimal_commas = delimiter == ";" or any("," in text and not isinstance(_value(text, True), str) for text in texts)
    # Left of the input, an unnamed column holds row numbers, as R and pandas write them.
    named = {*places.values(), *(column for column, name in enumerate(header) if name)}
    unnamed = sorted(set(range(min(places.values()), width)) - named)

    def numbers(row: int, cells: list[str], columns: list[int], stars: bool) -> list[float]:
        found = []
        for column in columns:
            if isinstance(each := value(cells[column], stars, decimal_commas), str):
                name = header[column] if stars else "frequency"
                raise VsaError(f"row {row}, column {column + 1} ({name}): {cells[column][:40]!r} {each}")
            found.append(each)
        return found

    entries: list[tuple[str, _Entry | None]] = []
    for row, filled in layout.body:
        if filled in (header, layout.short):
            continue
        cells = filled + [""] * (width - len(filled))
        for column in (*unnamed, *range(width, len(cells))):
            if cells[column]:
                raise VsaError(f"row {row}, column {column + 1}: {cells[column][:40]!r} is under no constraint's name")
        given, candidate = cells[places["input"]], cells[places["candidate"]]
        if not (given or entries):
            raise VsaError(f"row {row}, column {places['input'] + 1}: the first candidate has no input")
        if candidate:
            frequency = sum(numbers(row, cells, counted, False))
            hidden = cells[places["hidden"]] if "hidden" in places else ""
            entries.append((given, _Entry(candidate, hidden, frequency, numbers(row, cells, layout.columns, True))))
        elif any(cells[column] for column in numeric):
            raise VsaError(f"row {row}, column {places['candidate'] + 1}: the candidate has no name")
        else:
            entries.append((given, None))
    return entries


def _grouped(entries: list[tuple[str, _Entry | None]]) -> tuple[dict[str, list[_Entry]], list[str]]:
    """The candidates of each tableau, and the inputs that head more than one.

    A blank or repeated input continues a tableau. Where every row names its input, rows may be in any order.
    """
    groups: dict[str, list[_Entry]] = {}
    any_order = all(given for given, _ in entries)
    uses: Counter[str] = Counter()
    latest = name = ""
    for given, entry in entries:
        if given and given != latest:
            latest = name = given
            while name in groups and not any_order:
                uses[given] += 1
                name = f"{given} ({uses[given] + 1})"
        groups.setdefault(name, []).extend([entry] if entry else [])
    return groups, list(uses)


def _from_sheet(sheet: sheets.Sheet) -> Tableaux:
    layout = _layout(_filled_rows(sheet))
    groups, renamed = _grouped(_entries(layout, sheet.delimiter))
    notes = [*sheet.notes, *_doubts(layout)]
    notes += [f"{name!r} heads several tableaux, so the later ones are numbered" for name in renamed]
    notes += [f"skipped {name!r}, which has no candidates" for name, entries in groups.items() if not entries]
    marks = {name: np.array([entry.violations for entry in entries]) for name, entries in groups.items() if entries}
    penalties = all(table.max() <= 0 for table in marks.values()) and any(table.any() for table in marks.values())
    if penalties:
        notes.append("every mark is negative, so -1 was read as one violation")
    tableaux = [
        Tableau(
            name,
            [entry.candidate for entry in groups[name]],
            np.abs(table) if penalties else table,
            [entry.frequency for entry in groups[name]],
            [entry.hidden for entry in groups[name]] if "hidden" in layout.places else None,
        )
        for name, table in marks.items()
    ]
    short = [layout.short[column] if column < len(layout.short) else "" for column in layout.columns]
    names = [layout.header[column] for column in layout.columns]
    return Tableaux(names, tableaux, short if any(short) else (), notes=notes)
