"""The output that `run` and `report` share."""

import sys
from pathlib import Path
from typing import Any

from vsa_bench.cli._shared import print_json, print_table


def print_report(report: Any, folder: str, as_json: bool) -> None:
    if report.obstacle:
        way_out = "The menu of each chart in the page saves it, or `vsa-bench report` elsewhere adds them all"
        print(f"vsa-bench: no figure files: {report.obstacle}. {way_out}.", file=sys.stderr)
    if as_json:
        print_json(report)
        return
    lines = [["section", "cells", "findings"]]
    for section in report.sections:
        done = sum(row["status"] == "ok" for row in section.rows)
        lines.append([section.title, f"{done} of {len(section.rows)}", "\n".join(section.headlines)])
    print_table(lines)
    for scheme, reason in dict.fromkeys((row["scheme"], row["reason"]) for row in report if row["status"] == "failed"):
        print(f"Failed on {scheme}: {reason}")
    print(f"\nWrote {Path(folder, 'index.html')}, with the rows, summary and figures beside it")
