"""From a section's rows to what its chart and findings show: panels, each with a curve for each scheme."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vsa_bench.experiments.cell import Row, noise_terms
from vsa_bench.experiments.experiment import Display, Reference
from vsa_bench.experiments.results import number

MAX_PANELS = 100

_NAMES = {
    "real_dim": "dimension",
    "vocab": "symbols",
    "bytes": "bytes for one trace",
    "quantized_bytes": "bytes for one trace, best quantisation",
    "trial_seconds": "seconds for one trial",
    "query_seconds": "seconds for one query",
    "bits_per_dim": "bits for each dimension",
}


class Spot(NamedTuple):
    x: Any
    y: float
    low: float | None
    high: float | None
    row: Row


@dataclass
class Panel:
    title: str
    x_name: str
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
    rows: list[Row]
    x: str
    y: str
    y_name: str
    fixed: str
    """The settings that every point shares."""
    panels: list[Panel]


def _described(at: dict[str, Any], names: dict[str, str]) -> str:
    def phrase(key: str, value: Any) -> str:
        text = f"{value:,.12g}" if isinstance(value, float) else number(value)  # rounding would merge panels
        if key in ("items", "vocab", "bytes"):
            return f"{text} {key if key == 'bytes' else names.get(key, key)}"
        return ("no noise" if value == "none" else text) if key == "noise" else f"{key} {text}"

    return ", ".join(phrase(key, value) for key, value in at.items())


def _column(row: Row, name: str) -> Any:
    return (row.get("best_quantized") or {}).get("bytes") if name == "quantized_bytes" else row.get(name)


def _noise_axis(noise: str, names: dict[str, str]) -> tuple[str, str, float | str] | None:
    """The noise with its last level left out, the name of that level, and the level."""
    if not (terms := noise_terms(noise)):
        return None
    *before, (name, level, target) = terms
    steps = [f"{n}:{v}" + f"@{t}" * (t != "trace") for n, v, t in before] + [name + f"@{target}" * (target != "trace")]
    try:
        return "+".join(steps), names.get(name, "level"), float(level)
    except ValueError:  # a plugin's levels may be words
        return noise, "noise", level


def figure(display: Display, names: dict[str, str], cells: list[tuple[dict[str, Any], Row]]) -> Figure:
    """``cells`` pairs what was asked for with the row that answers it."""
    rows, names = [row for _, row in cells], _NAMES | names
    keys = dict.fromkeys(key for at, _ in cells for key in at)
    asked = {key: {str(at.get(key)) for at, _ in cells} for key in keys}
    varying = sorted((key for key in asked if len(asked[key]) > 1), key=lambda key: -len(asked[key]))
    x = display.x or next(iter(varying), "scheme")
    y = display.y or ("value" if "target" not in rows[0] else "items" if {"dim", "bytes"} & set(asked) else "real_dim")
    # A column that is measured, such as bytes, follows from the setting with the most values.
    along = {"real_dim": "dim"}.get(x, x)
    along = along if along in asked or x == "scheme" else "dim" if "dim" in varying else next(iter(varying), x)
    by_level = x == "noise" and len({axis[0] for v in asked[x] if (axis := _noise_axis(v, names))}) < len(asked[x]) - 1
    panels: dict[str, Panel] = {}
    quiet = []
    for at, row in cells:
        if row["status"] != "ok" or not isinstance(_column(row, y), int | float):
            continue
        shown = {key: at[key] for key in asked if key in varying and key != along and key in at}
        place = row["real_dim"] if x == "dim" else at[x] if x in at else _column(row, x)
        x_name = names.get("real_dim" if x == "dim" else x, x.replace("_", " "))
        ends = ("low", "high") if y == "value" else (f"{y}_low", f"{y}_high")
        spot = Spot(place, _column(row, y), row.get(ends[0]), row.get(ends[1]), row)
        if by_level and (axis := _noise_axis(at["noise"], names)):
            shown, x_name, spot = shown | {"noise": axis[0]}, axis[1], spot._replace(x=axis[2])
        elif by_level:  # no noise has no place on an axis of levels
            quiet.append((_described(shown | {"noise": "none"}, names), spot._replace(x=row["scheme"])))
            continue
        if place is not None:
            title = _described(shown, names)
            panels.setdefault(title, Panel(title, x_name)).curves[row["scheme"]].append(spot)
    for title, spot in quiet:
        panels.setdefault(title, Panel(title, "scheme")).curves[spot.x].append(spot)
    for panel in panels.values():
        for curve in panel.curves.values() if panel.numeric else ():
            curve.sort(key=lambda spot: spot.x)
    fixed = {key: value for key, value in cells[0][0].items() if key not in varying and value and key != "seed"}
    y_name = names.get(y, y.replace("_", " "))
    if "target" in rows[0]:
        y_name += f" to reach {rows[0]['target']:g}"
    return Figure(display, rows, x, y, y_name, _described(fixed, names), list(panels.values()))


def matches(figure: Figure, panel: Panel, reference: Reference) -> list[Spot]:
    curve = panel.curves.get(reference.scheme, ())
    return [spot for spot in curve if reference.x in (None, spot.x, spot.row.get(figure.x))]


def published(figure: Figure, panel: Panel) -> list[tuple[Spot, float]]:
    """Each of our points for which the section gives a published figure, with that figure."""
    return [(spot, each.y) for each in figure.display.reference for spot in matches(figure, panel, each)]
