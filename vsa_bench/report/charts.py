"""One Vega-Lite description for each section, which gives both the page's chart and the SVG figure.

They are plain dicts, since Altair's builders copy all the data at each step. The page's script reads the records of
the points, and hides a scheme by dropping its records and its place in each scale.
"""

import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any

from vsa_bench.experiments.cell import ANY_SCHEME
from vsa_bench.report.drawing import SCHEMA, Spec, label
from vsa_bench.report.findings import value_entry
from vsa_bench.report.looks import Look
from vsa_bench.report.series import Figure, Panel, Spot, published
from vsa_bench.report.words import capitalised, readable

INK, FAINT = "#222", "#888"  # the page's dark mode replaces the first
_WIDTH = 890
_EXACT = ",.9~r"
_TIME = "replace(format(datum.value, '~s'), /[a-zµ]?$/, ' $&s')"
CONFIG: Spec = {
    "font": "Helvetica, Arial, sans-serif",
    "background": "white",
    "view": {"stroke": None},
    "title": {"fontSize": 12, "subtitleFontSize": 11, "subtitleColor": "#555", "subtitleLineHeight": 15},
    "axis": {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal", "gridColor": "#ececec"},
    "legend": {"orient": "bottom", "columnPadding": 18, "labelFontSize": 12, "labelLimit": 300}
    | {"symbolSize": 70, "symbolOpacity": 1},  # or symbols are as faint as the bands
}
_KEY = {
    "band": "Bands: 95% intervals.",
    "bar": "Bars: 95% intervals.",
    "theory": "Dotted: theory.",
    "tick": "Ticks: theory.",
    "level": "Grey line: the level, {level:g}.",
    "limit": "Upright dashes: Shannon's limit for these bytes.",
    "own limit": "Upright dashes: Shannon's limit for the bytes of the scheme of that colour.",
    "ceiling": "Thick dashes: Shannon's limit for these bytes.",
    "ring": "Large rings: published figures.",
}


def _is_log(setting: bool | None, values: list[float]) -> bool:
    return bool(values) and (min(values) > 0 and max(values) >= 20 * min(values) if setting is None else setting)


def _record(spot: Spot, figure: Figure, floor: float | None, numeric: bool) -> dict[str, Any]:
    row, entry = spot.row, value_entry(figure, spot)
    size = [f"dim {row['dim']:,}", row["bytes"] and f"{readable(row['bytes'], 4)} bytes"]
    size += [row.get("quantize") and f"quantize:{row['quantize']}"]
    return {
        "scheme": label(figure.name_of(row["scheme"])),
        "x": spot.x if numeric else label(readable(spot.x)),
        "y": spot.y,
        "low": spot.low if floor is None or spot.low is None else max(spot.low, floor),
        "high": spot.high,
        "theory": row["theory"] if figure.y == "value" and (floor is None or (row["theory"] or 0) >= floor) else None,
        "place": label(spot.place),
        "value": str(entry),
        "size": ", ".join(filter(None, size)) * (row["scheme"] != ANY_SCHEME),
    }


def field(name: str, kind: str = "quantitative", **more: Any) -> Spec:
    return {"field": name, "type": kind, **more}


def _x_channels(panel: Panel, records: list[dict[str, Any]], log: bool, schemes: list[str]) -> Spec:
    places = {record["x"] for record in records}
    axis: Spec = {"title": None if panel.x_name == "scheme" else label(panel.x_name)}
    if not panel.numeric:
        x = field("x", "nominal", sort=None, axis=axis | {"labelAngle": -35 * (len(places) > 3), "labelLimit": 220})
        apart = any(record["x"] != record["scheme"] for record in records)
        return {"x": x} | ({"xOffset": field("scheme", "nominal", sort=schemes)} if apart else {})
    grids = Counter(tuple(spot.x for spot in curve if spot.x in places) for curve in panel.curves.values())
    usual = max(grids, key=lambda grid: (len(grid), grids[grid]))  # a scheme may run at sizes a little off these
    few = len(usual) <= (16 if log else 8) and len(places) <= 2 * len(usual)
    axis |= {"format": _EXACT, "labelOverlap": "greedy", "labelSeparation": 4, "grid": False}
    axis |= {"values": list(usual)} if few else {"tickCount": 5}
    scale = {"nice": False, "padding": 10} | ({"type": "log"} if log else {"zero": False})
    return {"x": field("x", scale=scale, axis=axis)}


def _limits(panel: Panel) -> Iterator[tuple[str | None, float]]:
    """The most items for the panel's budget, or else for each scheme whose bytes stay the same, if that is in view."""
    spots = [spot for spot in panel.spots if spot.row.get("limit_items")]
    if not spots:
        return
    if all("budget_bytes" in spot.row for spot in spots):
        yield None, max(spot.row["limit_items"] for spot in spots)
        return
    for scheme, curve in panel.curves.items():
        limits = {spot.row.get("limit_items") for spot in curve}
        if len(limits) == 1 and (limit := limits.pop()) and limit <= max(spot.x for spot in spots):
            yield scheme, limit


class _Drawn:
    """The layers of one panel, and the entries of `_KEY` that they need."""

    def __init__(self, figure: Figure, panel: Panel, looks: dict[str, Look], y: Spec, floor: float | None) -> None:
        self.figure, self.panel, self.looks, self.y = figure, panel, looks, y
        log_x = panel.numeric and _is_log(figure.display.log_x, [spot.x for spot in panel.spots])
        self.spots = [s for s in panel.spots if (floor is None or s.y > 0) and (not log_x or s.x > 0)]
        self.records = [_record(spot, figure, floor, panel.numeric) for spot in self.spots]
        rings = [
            _record(spot, figure, floor, panel.numeric) | {"y": y, "published": True}
            for spot, y in published(figure, panel)
        ]
        self.place = _x_channels(panel, self.records, log_x, list(looks))
        self.layers: list[Spec] = []
        self.keys: set[str] = set()
        self._guides()
        self._curves(rings)

    def _by_scheme(self, trait: str, legend: bool = False) -> Spec:
        scale = {"domain": list(self.looks), "range": [getattr(look, trait) for look in self.looks.values()]}
        shown = legend and list(self.looks) != [ANY_SCHEME]
        return field("scheme", "nominal", title=None, scale=scale, **{} if shown else {"legend": None})

    def _add(self, key: str, mark: Spec, encoding: Spec, records: list[dict[str, Any]] | None = None) -> None:
        self.layers.append({"mark": mark, "encoding": encoding} | ({"data": {"values": records}} if records else {}))
        self.keys.add(key)

    def _at(self, y: str) -> Spec:
        return self.place | {"y": field(y, **self.y)}

    def _guides(self) -> None:
        figure, panel = self.figure, self.panel
        if panel.crossings and min(s.y for s in panel.spots) <= figure.display.level <= max(s.y for s in panel.spots):
            level = [{"y": figure.display.level}]
            self._add("level", {"type": "rule", "color": FAINT, "strokeWidth": 0.7}, {"y": field("y", **self.y)}, level)
        dashes = {"strokeDash": [6, 4], "strokeWidth": 2, "color": FAINT}
        if figure.x == "items" and panel.numeric:
            for scheme, limit in _limits(panel):
                record: dict[str, Any] = {"x": limit} | ({"scheme": label(scheme)} if scheme else {})
                own = self.place | ({"color": self._by_scheme("colour", True)} if scheme else {})
                self._add("own limit" if scheme else "limit", {"type": "rule"} | dashes, own, [record])
                text = {"type": "text", "text": f"limit {int(limit):,}", "align": "right", "dx": -5, "dy": -12}
                self._add("", text | {"color": INK}, self.place | {"y": {"value": "height"}}, [record])
        elif figure.y == "items" and panel.numeric:
            budgeted = (spot for spot in self.spots if "budget_bytes" in spot.row and spot.row.get("limit_items"))
            limits = {spot.x: spot.row["limit_items"] for spot in sorted(budgeted, key=lambda s: s.row["limit_items"])}
            if len(limits) > 1:
                self._add(
                    "ceiling", {"type": "line"} | dashes, self._at("y"), [{"x": x, "y": limits[x]} for x in limits]
                )

    def _curves(self, rings: list[dict[str, Any]]) -> None:
        numeric, colour = self.panel.numeric, {"color": self._by_scheme("colour", True)}
        if any(record["low"] is not None for record in self.records):
            faint = {"type": "area", "opacity": min(0.16, 0.7 / len(self.looks))}
            mark = faint if numeric else {"type": "rule", "strokeWidth": 1.5}
            self._add("band" if numeric else "bar", mark, self._at("low") | colour | {"y2": {"field": "high"}})
        if numeric:
            # Under other names: Vega-Lite joins legends of one domain, and would turn the colours' off with this one.
            dash: Spec = self._by_scheme("dash") | {"field": "line"}
            dash["scale"]["domain"] = [f"{name} line" for name in self.looks]
            self._add("", {"type": "line", "strokeWidth": 1.7}, self._at("y") | colour | {"strokeDash": dash})
            self.layers[-1]["transform"] = [{"calculate": "datum.scheme + ' line'", "as": "line"}]
        if any(record["theory"] is not None for record in self.records):
            mark = {"type": "line", "strokeDash": [1, 3], "strokeWidth": 1.1} if numeric else {"type": "tick"}
            detail = {"detail": field("scheme", "nominal")}
            self._add("theory" if numeric else "tick", mark | {"color": INK}, self._at("theory") | detail)
        if rings:
            mark = {"type": "point", "size": 200, "strokeWidth": 0.9, "opacity": 1}
            self._add("ring", mark, self._at("y") | colour, rings)
        # Markers are open, so that those of schemes that tie show through each other.
        mark = {"type": "point", "size": 48, "strokeWidth": 1.5, "opacity": 1}
        tooltip = [field(name, "nominal") for name in ("scheme", "place", "value", "size")]
        self._add("", mark, self._at("y") | colour | {"shape": self._by_scheme("shape", True), "tooltip": tooltip})


def _y_channel(figure: Figure) -> tuple[Spec, float | None]:
    """With the least value that a logarithmic axis shows."""
    values = [spot.y for panel in figure.panels for spot in panel.spots]
    values += [y for panel in figure.panels for _, y in published(figure, panel)]
    positive = [value for value in values if value > 0]
    axis: Spec = {"title": label(figure.y_name), "tickCount": 5, "format": _EXACT}
    if figure.y.endswith("seconds"):
        axis |= {"labelExpr": f"datum.label && {_TIME}"}
    if positive and _is_log(bool(figure.display.log_y) if figure.y == "value" else figure.display.log_y, values):
        axis |= {"gridOpacity": {"expr": "datum.label ? 1 : 0"}}
        return {"axis": axis, "scale": {"type": "log", "nice": False, "padding": 10}}, min(positive) / 2
    # The padding lifts a line at the end of the range off the axis.
    return {"axis": axis, "scale": {"zero": figure.y != "value", "nice": False, "padding": 10}}, None


def chart(figure: Figure, all_looks: dict[str, Look]) -> Spec:
    """The figure with its title, settings and key, as a paper would have it."""
    looks = {label(name): look for name, look in all_looks.items() if any(name in p.curves for p in figure.panels)}
    y, floor = _y_channel(figure)
    drawn = [_Drawn(figure, panel, looks, y, floor) for panel in figure.panels]
    count = len(drawn)
    columns = 2 if count == 4 else min(count, 3)
    width, height = (620, 300) if count == 1 else (_WIDTH // columns - 65, 240 if columns == 2 else 200)
    used = {key for each in drawn for key in each.keys}
    key = " ".join(text for name, text in _KEY.items() if name in used).format(level=figure.display.level)
    subtitle = [*textwrap.wrap(capitalised(label(figure.fixed)), 125), *textwrap.wrap(key, 125)]
    legend_columns = max(1, min(8, 620 // (40 + 7 * max(map(len, looks)))))
    return {
        "$schema": SCHEMA,
        "title": {"text": label(figure.display.title), "subtitle": subtitle, "anchor": "start", "fontSize": 14}
        | {"offset": 12},
        "concat": [
            {"title": label(each.panel.title), "data": {"values": each.records}, "layer": each.layers}
            | {"width": width, "height": height}
            for each in drawn
        ],
        "columns": columns,
        "spacing": 24,
        "resolve": {"scale": {"y": "shared"}},
        "config": CONFIG | {"legend": CONFIG["legend"] | {"columns": legend_columns}},
        "usermeta": {"key": key, "longest": max(map(len, looks))},
    }
