"""The files of a report: a self-contained page, a summary, rows and figures."""

from __future__ import annotations

import base64
import csv
import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import jinja2

from vsa_bench.algebra.task import Result
from vsa_bench.experiments.folder import publish
from vsa_bench.experiments.results import duration
from vsa_bench.experiments.store import distinct_machines
from vsa_bench.files import FilePath
from vsa_bench.report import drawing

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
_MARKUP = re.compile(r"[\\`*\[\]<&|#~$]|\b_|_\b|^[-+>]|^(\d+)(?=[.)] )[.)]")


def _markdown(text: object) -> str:
    return _MARKUP.sub(lambda found: f"{found[1] or ''}\\{found[0][-1]}", " ".join(drawing.label(str(text)).split()))


_TEMPLATES.filters |= {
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


def write(report: Report, folder: FilePath) -> None:
    with ThreadPoolExecutor(1) as pool:  # each takes a second or so, in a process of its own
        script = pool.submit(drawing.script)
        pictures = report.pictures
    figures = {
        number: f"figures/{number:02}-{re.sub('[^a-z0-9]+', '-', section.title.lower())[:60].strip('-')}.svg"
        for number, section in enumerate(report.sections, 1)
    }
    texts = {
        "results.json": json.dumps(report, indent=1) + "\n",
        "findings.json": json.dumps(report.crossings, indent=1) + "\n",
        "results.csv": to_csv(report),
        "summary.md": render("summary.md", report=report, figures=figures),
        "index.html": render("page.html", report=report, script=script.result()),
    }
    files = {figures[number]: picture for number, picture in pictures.items()}
    publish(folder, files | {name: encoded(text) for name, text in texts.items()})
