"""The plot of one run of the engine: activations, Harmony, lambda and temperature over time."""

import textwrap
from pathlib import Path

import numpy as np

from vsa_bench.errors import VsaError
from vsa_bench.files import FilePath, replacing
from vsa_bench.harmony.outcomes import Annealed, Trace
from vsa_bench.report import drawing, output
from vsa_bench.report.charts import CONFIG, FAINT, INK, field
from vsa_bench.report.drawing import Spec, label
from vsa_bench.report.words import readable

_FORMATS = ("svg", "png", "pdf", "html")
_NAMED = 10
_DRAWN = 60
_WIDTH = 640
_MOST_STATED = 30  # bindings of the winning state
_KEY = (
    "A binding is a filler in a role, and its activation is how far the network holds it, from 0 to 1. Coloured lines "
    "are the bindings that end most active, up to ten, and grey ones their most active rivals. Harmony is that of the "
    "activations: higher is better. Lambda is the weight on raising Harmony, as against settling on one filler in "
    "each role. Temperature is the strength of the noise."
)


def format_of(path: FilePath) -> str:
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in _FORMATS:
        raise VsaError(f"the name of a plot must end in .{', .'.join(_FORMATS)}, not {Path(path).name!r}")
    try:
        if kind != "html":
            drawing.check_address_space()
    except drawing.CannotDraw as reason:
        raise VsaError(f"{reason}; plot to .html instead") from None
    return kind


def _panel(trace: Trace, curves: dict[str, np.ndarray], height: int, layers: list[Spec]) -> Spec:
    records = [
        {"step": step, "binding": label(name), "y": float(f"{y:.5g}")}
        for name, values in curves.items()
        for step, y in zip(trace.step.tolist(), values.tolist(), strict=True)
    ]
    return {"data": {"values": records}, "layer": layers, "width": _WIDTH, "height": height}


def _line(name: str, style: Spec, log: bool = False, **channels: Spec) -> Spec:
    scale = {"padding": 6, "nice": False} | ({"type": "log"} if log else {"zero": False})
    y = field("y", title=name, scale=scale, axis={"tickCount": 4, "format": ",.9~r"})
    x = field("step", scale={"nice": False}, axis={"grid": False, "tickCount": 6})
    return {"mark": {"type": "line", "strokeWidth": 1.4} | style, "encoding": {"x": x, "y": y} | channels}


def _facts(trace: Trace, result: Annealed | None) -> list[str]:
    if result is None:
        return []
    network = f"Scheme {result.scheme}" + (
        f" at dim {result.dim:,}" if result.scheme_matters else " (any gives this run)"
    )
    how = f"{network}, {result.readout} read-out, {result.dynamics} dynamics, seed {result.seed}."
    if result.best is None:
        return [how]
    bindings = [f"{filler}/{role}" for role, filler in result.best.state.items()]
    state = " ".join(bindings[:_MOST_STATED]) + f" and {len(bindings) - _MOST_STATED:,} more" * (
        len(bindings) > _MOST_STATED
    )
    count = f"{result.best.count:,} of {result.runs:,} runs reached it, and this is run {trace.run:,}, counting from 0."
    return [label(f"Winning state: {state}"), f"{count} {how}"]


def chart(trace: Trace, result: Annealed | None = None) -> Spec:
    """In Vega-Lite. The bindings that end most active are named; the next most active over the run are grey."""
    final, count = trace.activations[-1], min(_NAMED, max(1, int((trace.activations[-1] > 0.5).sum())))
    winners = np.sort(np.argsort(-final, kind="stable")[:count]).tolist()
    others = [i for i in np.argsort(-trace.activations.mean(axis=0))[:_DRAWN].tolist() if i not in winners]
    grey = _line("activation", {"color": FAINT, "strokeWidth": 0.5, "opacity": 0.4}, detail=field("binding", "nominal"))
    grey["data"] = _panel(trace, {trace.bindings[i]: trace.activations[:, i] for i in others}, 0, [])["data"]
    coloured = _line("activation", {}, color=field("binding", "nominal", sort=None, title=None))
    panels = [_panel(trace, {trace.bindings[i]: trace.activations[:, i] for i in winners}, 220, [grey, coloured])]
    for name, values in (("Harmony", trace.harmony), ("lambda", trace.lam), ("temperature", trace.temperature)):
        log = name == "temperature" and values.min() > 0
        panels.append(_panel(trace, {name: values}, 90, [_line(name, {"color": INK}, log)]))
    title = f"Run {trace.run:,}"
    if result is not None:
        title = (
            f"A run to the best state found, of Harmony {readable(result.best.harmony)}"
            if result.best
            else ("No run settled on a discrete state")
        )
    subtitle = [line for text in (*_facts(trace, result), _KEY) for line in textwrap.wrap(text, 125)]
    return {
        "$schema": drawing.SCHEMA,
        "title": {"text": title, "subtitle": subtitle, "anchor": "start", "fontSize": 14, "offset": 12},
        "concat": panels,
        "columns": 1,
        "spacing": 12,
        "resolve": {"scale": {"color": "independent"}},
        "config": CONFIG | {"legend": CONFIG["legend"] | {"columns": 5, "orient": "top"}},
        "usermeta": {"key": _KEY, "longest": max(len(trace.bindings[i]) for i in winners)},
    }


def save(trace: Trace, path: FilePath, result: Annealed | None = None) -> None:
    """Write the plot of a run.

    Args:
        trace: From ``anneal(..., trace=True)``.
        path: Its ending gives the format: .svg, .png, .pdf or .html.
        result: What that call returned. With it, the plot gives the winning state, its Harmony, scheme and seed.

    >>> from vsa_bench import harmony
    >>> result = harmony.anneal(harmony.HarmonicGrammar(["a", "b"], ["r"], bias={"a/r": 1}), runs=2, trace=True)
    >>> save(result.trace, "run.html", result)
    >>> "Winning state: a/r" in Path("run.html").read_text("utf-8")
    True
    """
    kind, spec = format_of(path), chart(trace, result)
    if kind == "html":
        values = {"spec": spec, "facts": _facts(trace, result), "name": Path(path).stem}
        content = output.encoded(output.render("chart.html", script=drawing.script(), **values))
    else:
        (content,) = drawing.pictures([spec], kind, **{"ppi": 300} if kind == "png" else {})
    with replacing(path) as file:
        file.write(content)
