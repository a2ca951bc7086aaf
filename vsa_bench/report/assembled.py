"""A report: the rows of a run, with their findings and charts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from vsa_bench.experiments import store
from vsa_bench.experiments.experiment import Display
from vsa_bench.experiments.results import Results
from vsa_bench.report import charts, crossings, drawing, findings, output, series


@dataclass
class ReportSection:
    """One section of a report."""

    figure: series.Figure
    looks: charts.Styles
    conclusions: list[str]
    """What the task itself made of the rows."""
    unlocated: list[str]
    """Why a curve has only a bracket."""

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

    @property
    def crossings(self) -> list[dict[str, Any]]:
        """Where each curve crosses the level, as in ``findings.json``."""
        found = (each for panel in self.figure.panels for each in panel.crossings)
        return [crossings.as_finding(each, self.title, self.figure.x, self.figure.display.level) for each in found]

    @cached_property
    def notes(self) -> list[str]:
        return findings.notes(self.figure) + list(dict.fromkeys(self.unlocated))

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
        located = list(stored.crossings().values())
        figures = [
            series.figure(
                msgspec.convert(each["display"], Display), each["names"], store.answers(each, stored), located
            )
            for each in manifest["sections"]
        ]
        super().__init__(row | {"section": figure.display.title} for figure in figures for row in figure.rows)
        self.seeds = sorted({row["seed"] for row in self})
        self.obstacle: str | None = None
        """Why `pictures` could not be drawn."""
        self.looks = charts.styles(row["scheme"] for row in self)
        self.sections = [
            ReportSection(figure, self.looks, section["conclusions"], section.get("unlocated", []))
            for figure, section in zip(figures, manifest["sections"], strict=True)
        ]

    @property
    def crossings(self) -> list[dict[str, Any]]:
        """Those of every section: the contents of ``findings.json``."""
        return [each for section in self.sections for each in section.crossings]

    @cached_property
    def pictures(self) -> dict[int, bytes]:
        """The SVG of each chart, by the number of its section."""
        specs = {number: section.spec for number, section in enumerate(self.sections, 1) if section.spec}
        try:
            return dict(zip(specs, drawing.pictures(list(specs.values())), strict=True))
        except drawing.CannotDraw as reason:
            self.obstacle = str(reason)
            return {}

    def _repr_html_(self) -> str:
        return output.render("notebook.html", report=self)
