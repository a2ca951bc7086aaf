"""The files of a report: a self-contained page, a summary, rows and figures."""

from __future__ import annotations

import base64
import csv
import io
import json
import re
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from vsa_bench.algebra.task import Result
from vsa_bench.experiments import repeating
from vsa_bench.experiments.folder import publish
from vsa_bench.experiments.results import duration
from vsa_bench.experiments.store import distinct_machines
from vsa_bench.files import FilePath
from vsa_bench.report import drawing
from vsa_bench.report.verdicts import HEADINGS
from vsa_bench.report.words import readable

if TYPE_CHECKING:
    from vsa_bench.report.assembled import Report

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("vsa_bench.report"),
    autoescape=jinja2.select_autoescape(["html.jinja"]),
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
# What is markup anywhere in a line, then what opens a list, quotation or rule at its start.
_MARKUP = re.compile(r"[\\`*\[\]<&|#~$]|\b_|_\b|^[-+](?!\d)|^>|^(\d+)(?=[.)] )[.)]")


def _markdown(text: object) -> str:
    return _MARKUP.sub(lambda found: f"{found[1] or ''}\\{found[0][-1]}", " ".join(drawing.label(str(text)).split()))


def _spelt_out(text: str) -> str:
    """A cell of the table of rows, without Python's spellings."""
    if text in ("True", "False"):
        return readable(text == "True")
    return readable(float(text)) if re.fullmatch(r"-?[\d.]+e-\d\d", text) else text


_TEMPLATES.globals |= {
    "headings": HEADINGS,
    "how_to_read": "Brackets give 95% intervals. Bold marks the best in each case, and any that cannot be told from "
    "it. Where a curve crosses the level, further trials locate the place, or else it is given between two points.",
}
_TEMPLATES.filters |= {
    "spelt_out": _spelt_out,
    "distinct_machines": distinct_machines,
    "duration": duration,
    "base64": lambda data: base64.b64encode(data).decode(),
    "label": drawing.label,
    "markdown": _markdown,
}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.jinja").render(values)


def encoded(text: str) -> bytes:
    """A title may come from a file name that is not Unicode."""
    return text.encode(errors="replace")


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(value, str):
        return value
    text = drawing.label(value)  # a bare carriage return would end the row
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def to_csv(rows: list[Result]) -> str:
    """Rows as CSV. A row within a row becomes columns such as ``best_quantized.bytes``."""
    flat = []
    for row in rows:
        inner = {f"{key}.{k}": v for key, value in row.items() if isinstance(value, dict) for k, v in value.items()}
        flat.append(
            {key: _cell(value) for key, value in row.items() if not isinstance(value, dict)}
            | {k: _cell(v) for k, v in inner.items()}
        )
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in flat for key in row)), lineterminator="\n")
    writer.writerow({key: _cell(key) for key in writer.fieldnames})
    writer.writerows(flat)
    return text.getvalue()


def _experiment_file(text: str, path: Path) -> bytes:
    """A user may edit the file and run it again. While theirs asks for the same, it stays as they wrote it."""
    with suppress(OSError, ValueError, RecursionError):
        if tomllib.loads((theirs := path.read_bytes()).decode()) == tomllib.loads(text):
            return theirs
    return encoded(text)


def write(report: Report, folder: FilePath) -> None:
    with ThreadPoolExecutor(1) as pool:  # each takes a second or so, in a process of its own
        script = pool.submit(drawing.script)
        pictures = report.pictures
    figures = {number: f"figures/{number:02}-{each.file_name}.svg" for number, each in enumerate(report.sections, 1)}
    texts = {
        "results.json": json.dumps(report, indent=1) + "\n",
        "findings.json": json.dumps(report.crossings, indent=1) + "\n",
        "results.csv": to_csv(report),
        "summary.md": render("summary.md", report=report, figures=figures),
        "index.html": render("page.html", report=report, script=script.result()),
    }
    files = {figures[number]: picture for number, picture in pictures.items()}
    if report.experiment:
        files[repeating.FILE_NAME] = _experiment_file(report.experiment, Path(folder, repeating.FILE_NAME))
    publish(folder, files | {name: encoded(text) for name, text in texts.items()})
