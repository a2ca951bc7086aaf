"""The output that `run` and `report` share, which fits 80 columns."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from vsa_bench.cli._shared import folded, print_json, print_table, table_rows

if TYPE_CHECKING:
    from vsa_bench.report.assembled import Report, ReportSection

_WIDTH = 80


def _say(text: str, first: str = "", rest: str = "") -> None:
    for number, line in enumerate(folded(text.replace("\n", " "), _WIDTH - len(first))):
        print((rest if number else first) + line)


def _print_verdicts(report: Report) -> None:
    """The last column would leave the others no room, so it goes under each row."""
    from vsa_bench.report.verdicts import HEADINGS

    header, *rows = table_rows([HEADINGS[:-1], *(each.cells[:-1] for each in report.verdicts)], _WIDTH)
    print(*header, sep="\n")
    for verdict, lines in zip(report.verdicts, rows, strict=True):
        print(*lines, sep="\n")
        if verdict.catch:
            _say(f"{HEADINGS[-1]}: {verdict.catch}", "  ", "  ")
    print()
    _say(report.verdict_note)
    for name, line in report.introductions.items():
        _say(f"{name}: {line}", "  ", "    ")


def _print_section(section: ReportSection) -> None:
    _say(section.title)
    for sentence, table in section.found:
        if sentence:
            _say(sentence, "  ", "  ")
        if table:
            _say(f"{table.caption}:", "  ", "  ")
            body = ([name, *(entry.text for entry in entries)] for name, entries in table.lines)
            print_table([table.header, *body], width=_WIDTH, indent=4)


def print_report(report: Report, folder: str, as_json: bool) -> None:
    if report.obstacle:
        way_out = "The buttons under each chart in the page save it, or `vsa-bench report` elsewhere adds them all"
        print(f"vsa-bench: no figure files: {report.obstacle}. {way_out}.", file=sys.stderr)
    if as_json:
        print_json(report)
        return
    if report.verdicts:
        _print_verdicts(report)
        print()
    for section in report.sections:
        if not section.figure.display.situation:
            _print_section(section)
            print()
    for scheme, reason in dict.fromkeys((row["scheme"], row["reason"]) for row in report if row["status"] == "failed"):
        _say(f"Failed on {scheme}: {reason}")
    print(f"Wrote {Path(folder, 'index.html')}, with the rows, summary and figures beside it")
