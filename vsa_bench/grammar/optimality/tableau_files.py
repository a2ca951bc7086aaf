"""Tableaux as OTSoft, OT-Help, the MaxEnt Grammar Tool, maxent.ot, HGR and Praat lay them out."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from vsa_bench.checks import list_of
from vsa_bench.errors import VsaError, check_memory, unknown_name
from vsa_bench.files import FilePath, decoded, read_bytes, read_text
from vsa_bench.grammar.optimality import praat, sheets
from vsa_bench.grammar.optimality.sheets import SheetRow, cell_number, faults_in, filled_rows
from vsa_bench.grammar.optimality.tableau import Tableau, Tableaux, check_constraint_count
from vsa_bench.grammar.optimality.tableau_columns import Columns
from vsa_bench.grammar.optimality.tableau_groups import Entry, grouped, numbered
from vsa_bench.grammar.spelling import tidy

_LABELS = {
    "input": ("input", "inputs", "ur", "underlying", "underlying form"),
    "candidate": ("output", "outputs", "candidate", "candidates", "cand", "sr", "surface", "surface form"),
    "hidden": ("hidden", "hr"),
}
_KIND_OF_LABEL = {label: kind for kind, labels in _LABELS.items() for label in labels}
_WEIGHTS_LABEL = re.compile(r"(?i)((constraint )?weights?|w)?\W*")
_MOST_ROWS_ABOVE_DATA = 50


def read_tableaux(
    path: FilePath,
    sheet: str | None = None,
    *,
    encoding: str | None = None,
    frequencies: FilePath | None = None,
    constraints: Iterable[str] = (),
) -> Tableaux:
    """Read tableaux from delimited text, a sheet of an .xlsx workbook, or a Praat OTGrammar.

    ``frequencies`` is the path of a Praat PairDistribution, whose weights replace any frequencies in the file.
    ``constraints`` are the headings of columns that hold violations, though they could pass for frequencies or results.

    ``encoding`` names the code page of text that is not UTF-8, UTF-16 or Windows-1252.

    >>> [tableau.input for tableau in read_tableaux("examples/syllables.txt").tableaux]
    ['/ap/', '/ʃat/']
    """
    insisted = list(
        map(tidy, list_of([constraints] if isinstance(constraints, str) else constraints, str, "constraints"))
    )
    data = read_bytes(path, "tableau file")
    if data.startswith(sheets.WORKBOOK_START):
        with faults_in(path):
            cells = sheets.workbook_sheet(data, sheet, lambda each: _header_place(filled_rows(each)) is not None)
        with faults_in(", ".join([str(path), *cells.notes])):
            system = _from_sheet(cells, insisted)
    elif data.startswith((b"\xd0\xcf\x11\xe0", b"ooBinaryFile")):
        raise VsaError(f"{path} is in a binary format of Excel or Praat; save it as .xlsx or as text")
    elif sheet is not None:
        raise VsaError(f"{path} is not a workbook, so it has no sheets")
    else:
        text = decoded(data, str(path), encoding)
        with faults_in(path):
            is_praat = praat.is_praat(text)
            system = praat.praat_tableaux(text) if is_praat else _from_sheet(sheets.text_sheet(text), insisted)
    if frequencies is None:
        return system
    text = read_text(frequencies, "file of frequencies", encoding=encoding)
    with faults_in(frequencies):
        return praat.with_distribution(system, text)


def as_tableaux(system: Any) -> Tableaux:
    """From tableaux, or the path of their file."""
    return system if isinstance(system, Tableaux) else read_tableaux(system)


def _labelled(cells: list[str]) -> dict[str, int]:
    """Where a row's labels put the leading columns, if it labels at least the input and the candidate."""
    places: dict[str, int] = {}
    for column, cell in enumerate(cells):
        if kind := _KIND_OF_LABEL.get(cell.lower()):
            places.setdefault(kind, column)
    return places if {"input", "candidate"} <= places.keys() else {}


@dataclass
class _SheetLayout:
    places: dict[str, int]
    """The column of the input, the candidate and, where there is one, the hidden structure and the frequency."""
    columns: list[int]
    """The columns of the constraints."""
    header: list[str]
    short: list[str]
    body: list[SheetRow]
    notes: list[str]


def _margin(rows: list[SheetRow]) -> int:
    return min((next(i for i, cell in enumerate(cells) if cell) for _, cells in rows if any(cells[:-1])), default=0)


def _header_place(rows: list[SheetRow]) -> int | None:
    """Titles may stand above the header, and in OTSoft its first three cells may hold anything."""
    wide, margin = [], _margin(rows)
    for place, (_, cells) in enumerate(rows[:_MOST_ROWS_ABOVE_DATA]):
        leading, rest = cells[margin : margin + 2], cells[margin + 2 :]
        if _labelled(cells) or (len(rest) > 1 and not any(leading)):
            return place
        if rest and all(leading) and not any(isinstance(cell_number(cell, True), str) for cell in rest):
            break
        if len(rest) > 1:
            wide.append(place)
    return max(wide, key=lambda place: len(rows[place][1]), default=None)


def _is_weights(cells: list[str], leading: int) -> bool:
    """Whether a row has only numbers, under the constraints, as a spreadsheet that works out Harmonies does."""
    start = next((column for column, cell in enumerate(cells) if not _WEIGHTS_LABEL.fullmatch(cell)), 0)
    return start >= leading and all(
        "*" not in cell and not isinstance(cell_number(cell, True), str) for cell in cells[start:]
    )


def _split_at_header(rows: list[SheetRow]) -> tuple[SheetRow, list[str], list[SheetRow]]:
    """The header, any row of short names, and the rows below. A row of weights beside the header is skipped."""
    if (top := _header_place(rows)) is None:
        raise VsaError(
            "no row names the constraints. Expected columns for the input, the candidate, its frequency and "
            "each constraint, separated by tabs, commas or semicolons, under a header row"
        )
    leading = _labelled(rows[top][1]).get("candidate", _margin(rows) + 1) + 1
    end = top + 1
    for _, cells in rows[end : end + 2]:
        if not (_labelled(cells) or not any(cells[:leading]) or _is_weights(cells, leading)):
            break
        end += 1
    names = [row for row in rows[top:end] if not _is_weights(row[1], leading)] or [rows[top]]
    return names[0], names[1][1] if names[1:] else [], [*names[2:], *rows[end:]]


def _candidate_rows(rows: list[SheetRow], places: dict[str, int]) -> Iterator[tuple[list[str], tuple[str, str]]]:
    """The cells of each candidate, with its input and its name."""
    latest, leading = "", [places[kind] for kind in _LABELS if kind in places]
    for _, cells in rows:
        given, *name = (cells[column] if column < len(cells) else "" for column in leading)
        latest = given or latest
        if name[0]:
            yield cells, (latest, "\t".join(name))


def _layout(rows: list[SheetRow], constraints: list[str]) -> _SheetLayout:
    (top, header), short, body = _split_at_header(rows)
    body, margin = [row for row in body if row[1] not in (header, short)], _margin(rows)
    places = _labelled(header) or _labelled(short) or {"input": margin, "candidate": margin + 1}
    check_memory(32 * len(body) * len(header), "the tableaux", "split the file")
    for name in set(constraints).difference(header):
        raise VsaError(unknown_name("column", name, filter(None, header)))
    insisted = {column for column, name in enumerate(header) if name in constraints}
    found = list(_candidate_rows(body, places))
    table = Columns(header, [cells for cells, _ in found], [owner for _, owner in found], insisted)
    # Among the constraints, HR is one of them unless it holds text.
    hidden = places.get("hidden", 0)
    if hidden in insisted or (hidden > places["candidate"] + 1 and not table.holds_text(hidden)):
        places.pop("hidden", None)
    if (frequency := table.frequency(places.values())) is not None:
        places["frequency"] = frequency
    named = table.named(places.values())
    if not (columns := table.constraints(places.values(), places["candidate"])):
        raise VsaError(f"row {top} names no constraints after the input, candidate and frequency")
    check_constraint_count(len(columns))
    notes = []
    if frequency is not None and frequency < len(header):
        name = header[frequency]
        if name and (not name.lower().startswith(("freq", "prob")) or frequency > columns[0]):
            notes.append(f"read column {frequency + 1}, {name!r}, as the frequencies, not as a constraint")
    if results := [repr(header[column]) for column in sorted(set(named) - set(columns))]:
        notes.append(f"left out {', '.join(results)}, as holding no violations; --constraint NAME keeps a column")
    return _SheetLayout(places, columns, header, short, body, notes)


def _entries(layout: _SheetLayout, sheet: sheets.Sheet) -> list[tuple[str, Entry | None]]:
    """Each row's input, which may be blank, and its candidate, if it has one."""
    places, header = layout.places, layout.header
    width = max(len(header), *(column + 1 for column in places.values()))
    counted = [places["frequency"]] if "frequency" in places else []
    numeric = [*counted, *layout.columns]
    texts = {cells[column] for _, cells in layout.body for column in numeric if column < len(cells)}
    decimal_commas = sheets.has_decimal_commas(sheet, texts)
    # Left of the input, an unnamed column holds row numbers, as R and pandas write them.
    named = {*places.values(), *(column for column, name in enumerate(header) if name)}
    unnamed = sorted(set(range(min(places.values()), width)) - named)

    value = {stars: cache(partial(cell_number, stars=stars, decimal_commas=decimal_commas)) for stars in (True, False)}

    def numbers(row: int, cells: list[str], columns: list[int], stars: bool) -> list[Any]:
        found = list(map(value[stars], map(cells.__getitem__, columns)))
        if str in map(type, found):
            column, fault = next(pair for pair in zip(columns, found, strict=True) if isinstance(pair[1], str))
            name = header[column] if stars else "frequency"
            raise VsaError(f"row {row}, column {column + 1} ({name}): {cells[column][:40]!r} {fault}")
        return found

    entries: list[tuple[str, Entry | None]] = []
    for row, filled in layout.body:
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
            marks = numbers(row, cells, layout.columns, True)
            entries.append((given, Entry(row, candidate, hidden, frequency, marks)))
        elif any(cells[column] for column in numeric):
            raise VsaError(f"row {row}, column {places['candidate'] + 1}: the candidate has no name")
        else:
            entries.append((given, None))
    return entries


def _from_sheet(sheet: sheets.Sheet, constraints: list[str]) -> Tableaux:
    layout = _layout(filled_rows(sheet), constraints)
    found = grouped(_entries(layout, sheet))
    inputs, renamed = numbered([given for given, entries in found if entries])
    groups = dict(zip(inputs, (entries for _, entries in found if entries), strict=True))
    notes = [*sheet.notes, *layout.notes, *renamed]
    notes += [f"skipped {name!r}, which has no candidates" for name, entries in found if not entries]
    marks = {name: np.array([entry.violations for entry in entries]) for name, entries in groups.items()}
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
