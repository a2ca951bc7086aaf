"""A report: the rows of a run, with their verdicts, findings and charts."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from vsa_bench.experiments import repeating, store
from vsa_bench.experiments.cell import ANY_SCHEME
from vsa_bench.experiments.experiment import Display
from vsa_bench.experiments.results import Results, listed
from vsa_bench.report import charts, crossings, drawing, findings, notes, output, series, verdicts
from vsa_bench.report.looks import Look, looks


@dataclass
class ReportSection:
    """One section of a report, with its ``rows``, ``findings``, ``notes``, ``crossings`` and ``chart``."""

    figure: series.Figure
    looks: dict[str, Look]
    conclusions: list[str]
    """What the task itself made of the rows."""
    unlocated: list[str]
    """Why a curve has only a bracket."""

    @property
    def title(self) -> str:
        return self.figure.display.title

    @property
    def file_name(self) -> str:
        """For its figure, without the ending."""
        return re.sub("[^a-z0-9]+", "-", self.title.lower())[:60].strip("-") or "figure"

    @property
    def rows(self) -> Results:
        return Results(self.figure.rows)

    @cached_property
    def found(self) -> list[findings.Finding]:
        """Short sentences, each with any table that bears it out."""
        return [*findings.findings(self.figure), *map(findings.Finding, self.conclusions)]

    @property
    def headlines(self) -> list[str]:
        """The sentences alone or, if there is none, a small table as text."""
        sentences = [each.sentence for each in self.found if each.sentence]
        return sentences or (self.findings if len(self.findings) <= 2 else [])

    @property
    def findings(self) -> list[str]:
        """The sentences and the tables, as lines of text."""
        lines = ([each.sentence, *(each.table.sentences() if each.table else ())] for each in self.found)
        return [line for each in lines for line in each if line]

    @property
    def crossings(self) -> list[dict[str, Any]]:
        """Where each curve crosses the level, as in ``findings.json``."""
        figure = self.figure
        specs = {figure.name_of(row["scheme"]): row["scheme"] for row in figure.rows}
        return [
            crossings.as_finding(each, self.title, specs[each.sweep.scheme], figure.x, figure.display.level)
            for panel in figure.panels
            for each in panel.crossings
        ]

    @cached_property
    def notes(self) -> list[str]:
        return notes.notes(self.figure) + list(dict.fromkeys(self.unlocated))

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
    """The rows of every section, as a list of dicts. In a notebook it shows its verdicts, findings and figures.

    `vsa_bench.run` and `vsa_bench.redraw` make one, from the ``manifest`` of a run and its ``stored`` rows.

    >>> import vsa_bench as vsa
    >>> report = vsa.run({"task": "pairs", "scheme": "bsc", "items": [1, 2, 3], "trials": 100})
    >>> len(report), report.sections[0].findings
    (3, ['The share recovered stays at 0.95 or more throughout.'])
    """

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
        self.looks = looks(figure.name_of(row["scheme"]) for figure in figures for row in figure.rows)
        self.sections: list[ReportSection] = []
        for figure, section in zip(figures, manifest["sections"], strict=True):
            said = {sentence for each in self.sections for sentence in each.conclusions}
            conclusions = [sentence for sentence in section["conclusions"] if sentence not in said]
            self.sections.append(ReportSection(figure, self.looks, conclusions, section.get("unlocated", [])))
        self._scripts = msgspec.convert(manifest.get("scripts", []), list[repeating.Script])
        named = {scheme.partition(":")[0].strip().lower() for scheme in self.looks}
        self.introductions = {
            name: line for name, line in manifest.get("schemes", {}).items() if line and name in named
        }
        """A line about each scheme, from its plugin."""

    @cached_property
    def verdicts(self) -> list[verdicts.Verdict]:
        """The table that opens the page: a row for each ``situation``."""
        return verdicts.verdicts(section.figure for section in self.sections)

    @property
    def verdict_note(self) -> str:
        return verdicts.explained([section.figure for section in self.sections], self.verdicts)

    @property
    def crossings(self) -> list[dict[str, Any]]:
        """Those of every section: the contents of ``findings.json``."""
        return [each for section in self.sections for each in section.crossings]

    @property
    def switches(self) -> dict[str, Look]:
        """The schemes that a reader can hide."""
        return {scheme: look for scheme, look in self.looks.items() if scheme != ANY_SCHEME}

    @property
    def commands(self) -> list[str]:
        return list(dict.fromkeys(script.command for script in self._scripts))

    @cached_property
    def experiment(self) -> str | None:
        """The text of ``experiment.toml``. Runs that 0.2.0 stored have none."""
        return repeating.as_toml(self.title, self.text, self._scripts) if self._scripts else None

    @property
    def effort(self) -> str:
        """The trials and seeds, in a sentence."""
        trials = sorted({row["trials"] for row in self if row["status"] == "ok"}) or [0]
        count = f"{trials[0]:,}" + f" to {trials[-1]:,}" * (len(trials) > 1)
        seeds = f"seed{'s' * (len(self.seeds) > 1)} {listed(map(str, self.seeds))}"
        return f"{count} trial{'s' * (trials != [1])} for each point, with {seeds}."

    @property
    def on_theory(self) -> str:
        return notes.on_theory((each.title, each.figure.rows) for each in self.sections if each.figure.y == "value")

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
