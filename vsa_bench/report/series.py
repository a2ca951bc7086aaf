"""From a section's rows to what its chart and findings show: panels, each with a curve for each scheme."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vsa_bench.algebra.task import Result
from vsa_bench.experiments.cell import ANY_SCHEME
from vsa_bench.experiments.experiment import Display, Reference
from vsa_bench.experiments.sweeps import Answer, Layout, column
from vsa_bench.report.crossings import Crossed, crossings
from vsa_bench.report.words import readable

MAX_PANELS = 100

_NAMES = {
    "real_dim": "dimension",
    "vocab": "symbols",
    "bytes": "bytes for one trace",
    "quantized_bytes": "bytes for one trace, best quantisation",
    "trial_seconds": "time for one trial",
    "query_seconds": "time for one query",
    "bits_per_dim": "bits for each dimension",
}
_COSTS = ("dim", "bytes", "seconds", "operations")


class Spot(NamedTuple):
    x: Any
    y: float
    low: float | None
    high: float | None
    row: Result
    place: str
    """The setting that was asked for there, in words."""


@dataclass
class Panel:
    title: str
    x_name: str
    dim: int | None = None
    """The size that its title names, if any. A scheme may allow only a smaller one."""
    crossings: list[Crossed] = field(default_factory=list)
    curves: dict[str, list[Spot]] = field(default_factory=lambda: defaultdict(list))

    @property
    def spots(self) -> list[Spot]:
        return [spot for curve in self.curves.values() for spot in curve]

    @property
    def numeric(self) -> bool:
        return all(type(spot.x) in (int, float) for spot in self.spots)


@dataclass
class Figure:
    display: Display
    rows: list[Result]
    x: str
    y: str
    y_name: str
    fixed: str
    """The settings that every point shares."""
    panels: list[Panel]
    items_name: str

    def name_of(self, scheme: str) -> str:
        """As the section's charts and tables call a scheme."""
        return _short(scheme, self.display)

    @property
    def higher_is_better(self) -> bool:
        return self.y == "bits_per_dim" or not self.y.endswith(_COSTS)


def _short(scheme: str, display: Display) -> str:
    return scheme.removesuffix(f":cleanup={display.cleanup}")


def _described(at: dict[str, Any], names: dict[str, str]) -> str:
    def phrase(key: str, value: Any) -> str:
        text = readable(value)  # rounding would merge panels
        if isinstance(value, bool):
            return f"{key.replace('_', ' ')} {'on' if value else 'off'}"
        if key in ("items", "vocab", "bytes"):
            unit = key if key == "bytes" else names.get(key, key)
            return f"{text} " + (re.sub(r"s\b", "", unit, count=1) if value == 1 else unit)
        return ("no noise" if value == "none" else text) if key == "noise" else f"{key.replace('_', ' ')} {text}"

    return ", ".join(phrase(key, value) for key, value in at.items())


def figure(display: Display, names: dict[str, str], answers: list[Answer], located: Iterable[Result] = ()) -> Figure:
    """``located`` holds the stored results of further trials for crossings."""
    rows, names, layout = [answer.row for answer in answers], _NAMES | names, Layout(display, answers)
    x, y = layout.x, layout.y
    panels: dict[str, Panel] = {}
    quiet = []
    named = [each._replace(row=each.row | {"scheme": _short(each.row["scheme"], display)}) for each in answers]
    for at, row, _ in named:
        if row["status"] != "ok" or not isinstance(column(row, y), int | float):
            continue
        title = _described(layout.settings(at), names)
        x_name = names.get("real_dim" if x == "dim" else x, x.replace("_", " "))
        ends = ("low", "high") if y == "value" else (f"{y}_low", f"{y}_high")
        place = _described({layout.along: at[layout.along]} if layout.along in at else {}, names)
        spot = Spot(layout.position(at, row), column(row, y), row.get(ends[0]), row.get(ends[1]), row, place)
        if level := layout.noise_level(at):
            x_name = "noise" if isinstance(level.level, str) else names.get(level.model, "level")
        elif layout.noise_step is not None:
            quiet.append((title, spot._replace(x=row["scheme"], place="")))
            continue
        if spot.x is not None:
            named_dim = None if layout.along == "dim" else at.get("dim")
            panels.setdefault(title, Panel(title, x_name, named_dim)).curves[row["scheme"]].append(spot)
    for title, spot in quiet:
        panels.setdefault(title, Panel(title, "scheme")).curves[spot.x].append(spot)
    for panel in panels.values():
        for curve in panel.curves.values() if panel.numeric else ():
            curve.sort(key=lambda spot: spot.x)
    for each in crossings(layout, named, display.level, located):
        panels[_described(each.sweep.settings, names)].crossings.append(each)
    fixed = {
        key: value for key, value in answers[0].at.items() if key not in layout.varying and value and key != "seed"
    }
    if all(row["scheme"] == ANY_SCHEME for row in rows):
        fixed.pop("dim", None)
    if fixed.get("noise") == "none" and len(fixed) > 1:
        del fixed["noise"]
    fixed |= {"cleanup": display.cleanup} if display.cleanup else {}
    y_name = names.get(y, y.replace("_", " "))
    if "target" in rows[0]:
        y_name += f" to reach {rows[0]['target']:g}"
    return Figure(
        display, rows, x, y, y_name, _described(fixed, names), list(panels.values()), names.get("items", "items")
    )


def matches(figure: Figure, panel: Panel, reference: Reference) -> list[Spot]:
    curve = panel.curves.get(figure.name_of(reference.scheme), ())
    return [spot for spot in curve if reference.x in (None, spot.x, spot.row.get(figure.x))]


def published(figure: Figure, panel: Panel) -> list[tuple[Spot, float]]:
    """Each of our points for which the section gives a published figure, with that figure."""
    return [(spot, each.y) for each in figure.display.reference for spot in matches(figure, panel, each)]
