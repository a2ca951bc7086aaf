"""One Vega-Lite description for each section, which gives both the page's chart and the SVG figure.

They are plain dicts, since Altair's builders copy all the data at each step.
"""

import itertools
from collections.abc import Iterable
from typing import Any

from vsa_bench.experiments.results import number
from vsa_bench.report.drawing import SCHEMA, Spec, label
from vsa_bench.report.series import Figure, Panel, Spot, published

# Okabe and Ito's palette, then Paul Tol's muted one; both are safe for colour-blind readers. Shapes repeat
# at another period, so that no two schemes look alike even in grey.
_COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#332288", "#999933", "#882255", "#44AA99", "#AA4499", "#117733", "#CC6677", "#888888"),
)
_SHAPES = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "triangle-right")
_WIDTH = 890
_EXACT = ",.9~r"
_CONFIG = {
    "font": "Helvetica, Arial, sans-serif",
    "background": "white",
    "view": {"stroke": None},
    "title": {"fontSize": 13, "subtitleFontSize": 12, "subtitleColor": "#555"},
    "axis": {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal", "gridColor": "#ececec"},
    "legend": {"orient": "bottom", "columns": 5, "columnPadding": 18, "labelFontSize": 12, "labelLimit": 300}
    | {"symbolSize": 90, "symbolOpacity": 1},
}

Styles = dict[str, tuple[str, str]]


def styles(schemes: Iterable[str]) -> Styles:
    """A colour and a shape for each scheme, for a whole report."""
    looks = zip(itertools.cycle(_COLOURS), itertools.cycle(_SHAPES))
    return dict(zip(dict.fromkeys(schemes), looks, strict=False))


def _is_log(setting: bool | None, values: list[float]) -> bool:
    return bool(values) and (min(values) > 0 and max(values) >= 20 * min(values) if setting is None else setting)


def _record(spot: Spot, figure: Figure, floor: float | None, numeric: bool) -> dict[str, Any]:
    row = spot.row
    return {
        "scheme": label(row["scheme"]),
        "x": spot.x if numeric else label(number(spot.x)),
        "y": spot.y,
        "low": spot.low if floor is None or spot.low is None else max(spot.low, floor),
        "high": spot.high,
        "theory": row["theory"] if figure.y == "value" and (floor is None or (row["theory"] or 0) >= floor) else None,
        "interval": "" if spot.low is None else f"{number(spot.low)} to {number(spot.high)}",
        "size": f"dim {row['dim']:,}" + (f", {number(row['bytes'])} bytes" if row["bytes"] else ""),
        "noise": label(row["noise"]),
        "trials": row["trials"],
    }


def field(name: str, kind: str = "quantitative", **more: Any) -> Spec:
    return {"field": name, "type": kind, **more}


def _x_channels(panel: Panel, records: list[dict[str, Any]], log: bool, schemes: list[str]) -> Spec:
    places = {record["x"] for record in records}
    axis: Spec = {"title": None if panel.x_name == "scheme" else label(panel.x_name)}
    if not panel.numeric:
        x = field("x", "nominal", sort=None, axis=axis | {"labelAngle": -30 * (len(places) > 3), "labelLimit": 220})
        apart = any(record["x"] != record["scheme"] for record in records)
        return {"x": x} | ({"xOffset": field("scheme", "nominal", sort=schemes)} if apart else {})
    few = len(places) <= min(16 if log else 8, max(map(len, panel.curves.values())))
    axis |= {"format": _EXACT, "labelOverlap": "greedy", "labelSeparation": 4}
    axis |= {"values": sorted(places)} if few else {"tickCount": 6}
    scale = {"nice": False, "padding": 8} | ({"type": "log"} if log else {"zero": False})
    return {"x": field("x", scale=scale, axis=axis)}


def _tooltip(x_name: str, y_name: str, theory: bool) -> list[Spec]:
    # Vega-Lite pastes these titles into an expression, and escapes only their quotes.
    x_name, y_name = (label(name).replace("\\", "\\\\") for name in (x_name, y_name))
    return [
        field("scheme", "nominal"),
        field("x", "nominal", title=x_name),
        field("y", title=y_name, format=",.4~r"),
        field("interval", "nominal", title="95% interval"),
        *[field("theory", format=".4~r")] * theory,
        field("size", "nominal"),
        field("noise", "nominal"),
        field("trials"),
    ]


def _panel(figure: Figure, panel: Panel, looks: Styles, y_scale: Spec, floor: float | None) -> Spec:
    numeric = panel.numeric
    log_x = numeric and _is_log(figure.display.log_x, [spot.x for spot in panel.spots])
    spots = [s for s in panel.spots if (floor is None or s.y > 0) and (not log_x or s.x > 0)]
    records = [_record(spot, figure, floor, numeric) for spot in spots]
    rings = [_record(spot, figure, floor, numeric) | {"y": y} for spot, y in published(figure, panel)]
    place = _x_channels(panel, records, log_x, list(looks))
    y_axis = {"title": label(figure.y_name), "tickCount": 5, "format": ".3~g" if floor and floor < 1e-3 else _EXACT}
    colour, shape = (
        field("scheme", "nominal", title=None, scale={"domain": list(looks), "range": list(each)})
        for each in zip(*looks.values(), strict=True)
    )
    has_theory = any(record["theory"] is not None for record in records)
    tooltip = _tooltip(panel.x_name, figure.y_name, has_theory)
    layers: list[Spec] = []

    def add(mark: Spec, y: str, **channels: Any) -> None:
        encoding = place | {"y": field(y, scale=y_scale, axis=y_axis)} | channels
        shown = [{"filter": "indexof(hidden, datum.scheme) < 0"}]
        layers.append({"mark": mark, "encoding": encoding, "transform": shown})

    if any(record["low"] is not None for record in records):
        band: Spec = {"type": "area", "opacity": 0.16} if numeric else {"type": "rule", "strokeWidth": 1.5}
        add(band, "low", y2={"field": "high"}, color=colour)
    if numeric:
        add({"type": "line", "strokeWidth": 1.8}, "y", color=colour)
    if has_theory:
        line: Spec = {"type": "line", "strokeDash": [3, 3], "strokeWidth": 0.9} if numeric else {"type": "tick"}
        add(line | {"color": "#222"}, "theory", detail=field("scheme", "nominal"))
    if rings:
        add({"type": "point", "size": 130, "strokeWidth": 1.2, "opacity": 1}, "y", color=colour, tooltip=tooltip[:3])
        layers[-1]["data"] = {"values": rings}
    add({"type": "point", "filled": True, "size": 42, "opacity": 1}, "y", color=colour, shape=shape, tooltip=tooltip)
    return {"title": label(panel.title), "data": {"values": records}, "layer": layers}


def chart(figure: Figure, all_looks: Styles) -> Spec:
    """Points are estimates, bands 95% intervals, dashes theory and rings published figures."""
    looks = {label(name): look for name, look in all_looks.items() if any(name in p.curves for p in figure.panels)}
    values = [spot.y for panel in figure.panels for spot in panel.spots]
    values += [y for panel in figure.panels for _, y in published(figure, panel)]
    positive = [value for value in values if value > 0]
    y_scale: Spec
    if positive and _is_log(bool(figure.display.log_y) if figure.y == "value" else figure.display.log_y, values):
        floor, y_scale = min(positive) / 2, {"type": "log", "nice": False, "padding": 10}
    else:
        floor, y_scale = None, {"domain": [min(0, *values), 1]} if figure.y == "value" else {"zero": True}
    count = len(figure.panels)
    columns = 2 if count == 4 else min(count, 3)
    width, height = (620, 300) if count == 1 else (_WIDTH // columns - 65, 240 if columns == 2 else 200)
    titles: Spec = {"text": label(figure.display.title), "subtitle": label(figure.fixed)}
    size = {"width": width, "height": height}
    return {
        "$schema": SCHEMA,
        "title": titles | {"anchor": "start", "offset": 12},
        "concat": [_panel(figure, panel, looks, y_scale, floor) | size for panel in figure.panels],
        "columns": columns,
        "spacing": 24,
        "params": [{"name": "hidden", "value": []}],
        "resolve": {"scale": {"y": "shared"}},
        "config": _CONFIG,
    }
