"""A report: the rows of a run, with their findings and charts."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from vsa_bench.errors import VsaError
from vsa_bench.experiments import experiment, runner, store
from vsa_bench.experiments.experiment import Display
from vsa_bench.experiments.grid import refuse_if_none_ran
from vsa_bench.experiments.results import Results
from vsa_bench.experiments.sampling import Progress
from vsa_bench.files import FilePath
from vsa_bench.report import charts, drawing, findings, output, series


@dataclass
class Part:
    """One section of a report."""

    figure: series.Figure
    looks: charts.Styles
    conclusions: list[str]
    """What the task itself made of the rows."""

    @property
    def title(self) -> str:
        return self.figure.display.title

    @property
    def rows(self) -> Results:
        return Results(self.figure.rows)

    @cached_property
    def findings(self) -> list[str]:
        return self.conclusions + findings.findings(self.figure, intervals=True)

    @cached_property
    def headlines(self) -> list[str]:
        """The findings without their intervals."""
        return self.conclusions + findings.findings(self.figure, intervals=False)

    @cached_property
    def notes(self) -> list[str]:
        return findings.notes(self.figure)

    @cached_property
    def spec(self) -> drawing.Spec | None:
        """The chart in Vega-Lite, or None if there is none to draw."""
        return charts.chart(self.figure, self.looks) if 0 < len(self.figure.panels) <= series.MAX_PANELS else None

    @cached_property
    def chart(self) -> Any:
        """The same as an Altair chart."""
        import altair

        return self.spec and altair.ConcatChart.from_dict(self.spec)


class Report(Results):
    """The rows of every section, as a list of dicts. In a notebook it shows its findings and figures."""

    def __init__(self, manifest: store.Manifest, stored: store.Store) -> None:
        self.title, self.text, self.runs = manifest["title"], manifest["text"], manifest["runs"]
        figures = []
        for section in manifest["sections"]:
            display = msgspec.convert(section["display"], Display)
            cells = [(cell["at"], stored.row(cell["key"]) or cell["row"]) for cell in section["cells"]]
            figures.append(series.figure(display, section["names"], cells))
        super().__init__(row | {"section": figure.display.title} for figure in figures for row in figure.rows)
        self.seeds = sorted({row["seed"] for row in self})
        self.obstacle: str | None = None
        """Why `pictures` could not be drawn."""
        self.looks = charts.styles(row["scheme"] for row in self)
        self.sections = [
            Part(figure, self.looks, section["conclusions"])
            for figure, section in zip(figures, manifest["sections"], strict=True)
        ]

    @cached_property
    def pictures(self) -> dict[int, bytes]:
        """The SVG of each chart, by the number of its section."""
        specs = {number: part.spec for number, part in enumerate(self.sections, 1) if part.spec}
        try:
            return dict(zip(specs, drawing.pictures(list(specs.values())), strict=True))
        except drawing.CannotDraw as reason:
            self.obstacle = str(reason)
            return {}

    def _repr_html_(self) -> str:
        return output.render("notebook.html", report=self)


def run(
    source: FilePath | Mapping[str, Any] | None = None,
    out: FilePath | None = None,
    *,
    scheme: str | list[str] | None = None,
    trials: int | None = None,
    seed: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Run an experiment: a TOML file, the same keys as a mapping, a bundled name, or by default "default".

    With ``out``, cells are stored there as they finish, a second run resumes, and the page is written.
    ``scheme``, ``trials`` and ``seed`` replace the experiment's own.
    """
    checked = experiment.read(source, scheme=scheme, trials=trials, seed=seed)
    with store.opened(out) as stored:
        made = Report(runner.run(checked, stored, scheduler, progress or (lambda share: None)), stored)
    refuse_if_none_ran(made)
    if out is not None:
        output.write(made, out)
    return made


def _merged(manifests: list[store.Manifest], stored: Container[str]) -> store.Manifest:
    """Sections that ask one question become one. Of two cells that ask the same, the later one to have run stays."""
    sections: dict[object, dict[str, Any]] = {}
    for manifest in manifests:
        seen: list[object] = []
        for section in manifest["sections"]:
            first = section["cells"][0]
            seen.append((section["display"]["title"], first["row"]["task"], first["row"].get("target"), *first["at"]))
            earlier = sections.get(identity := (seen[-1], seen.count(seen[-1])), {"cells": {}, "names": {}})
            cells = dict(earlier["cells"])
            for cell in section["cells"]:
                question = repr((cell["row"]["scheme"], cell["at"]))
                if question not in cells or cell["key"] in stored or cell["row"]["status"] != "not run":
                    cells[question] = cell
            sections[identity] = section | {"cells": cells, "names": earlier["names"] | section["names"]}
            if len(cells) > len(section["cells"]):  # they were drawn from other rows
                sections[identity]["conclusions"] = []
    return {
        "title": "; ".join(dict.fromkeys(manifest["title"] for manifest in manifests)),
        "text": " ".join(dict.fromkeys(manifest["text"] for manifest in manifests)),
        "runs": list({repr(run): run for manifest in manifests for run in manifest["runs"]}.values()),
        "sections": [section | {"cells": list(section["cells"].values())} for section in sections.values()],
    }


def redraw(*folders: FilePath, out: FilePath | None = None) -> Report:
    """The report of everything stored in one folder or several. It runs nothing, and needs no plugin."""
    manifests: list[store.Manifest] = []
    rows: dict[str, Any] = {}
    for folder in folders:
        with store.opened(folder, create=False) as stored:
            manifests += (found := stored.manifests())
            keys = [key for manifest in found for key in store.cell_keys(manifest)]
            rows |= {key: row for key in keys if (row := stored.row(key))}
    if not manifests:
        raise VsaError("there are no stored results to draw")
    with store.opened(out) as stored:
        for key, row in rows.items():
            stored.add_row(key, row)
        known = stored.manifests()
        for manifest in manifests:
            if manifest not in known:
                stored.add_manifest(manifest)
        made = Report(_merged(manifests, rows), stored)
    if out is not None:
        output.write(made, out)
    return made
