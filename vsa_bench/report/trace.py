"""The plot of one run of the engine: activations, Harmony, lambda and temperature over time."""

from pathlib import Path
from typing import Any

import altair as alt
import numpy as np

from vsa_bench.errors import VsaError
from vsa_bench.files import FilePath, replacing
from vsa_bench.harmony.outcomes import Trace
from vsa_bench.report import drawing, output

_FORMATS = ("svg", "png", "pdf", "html")
_NAMED = 10
_DRAWN = 60
_WIDTH = 640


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


def _lines(trace: Trace, curves: dict[str, np.ndarray]) -> Any:
    steps = trace.step.tolist()
    records = [
        {"step": step, "binding": drawing.label(name), "y": float(f"{y:.5g}")}
        for name, values in curves.items()
        for step, y in zip(steps, values.tolist(), strict=True)
    ]
    return alt.Chart({"values": records}).encode(x=alt.X("step:Q", scale=alt.Scale(nice=False)))


def chart(trace: Trace) -> Any:
    """The bindings that end most active are named; the next most active over the run are grey."""
    final, named = trace.activations[-1], min(_NAMED, max(1, int((trace.activations[-1] > 0.5).sum())))
    winners = np.sort(np.argsort(-final, kind="stable")[:named])
    others = [i for i in np.argsort(-trace.activations.mean(axis=0))[:_DRAWN] if i not in winners]
    y = alt.Y("y:Q", title="activation")
    grey = _lines(trace, {trace.bindings[i]: trace.activations[:, i] for i in others})
    coloured = _lines(trace, {trace.bindings[i]: trace.activations[:, i] for i in winners})
    panels = [
        alt.layer(
            grey.mark_line(color="#bbb", strokeWidth=0.6).encode(y=y, detail="binding:N"),
            coloured.mark_line(strokeWidth=1.4).encode(y=y, color=alt.Color("binding:N", sort=None, title=None)),
        ).properties(width=_WIDTH, height=240)
    ]
    for name, values in (("Harmony", trace.harmony), ("lambda", trace.lam), ("temperature", trace.temperature)):
        scale = alt.Scale(type="log") if name == "temperature" and values.min() > 0 else alt.Scale(zero=False)
        y = alt.Y("y:Q", title=name, scale=scale, axis=alt.Axis(tickCount=4, format=".3~g"))
        line = _lines(trace, {name: values}).mark_line(color="#222", strokeWidth=1.4).encode(y=y)
        panels.append(line.properties(width=_WIDTH, height=90))
    return alt.vconcat(*panels, title=f"Run {trace.run}").configure(background="white")


def save(trace: Trace, path: FilePath) -> None:
    """Write the chart in the format that the file's name gives."""
    kind, spec = format_of(path), chart(trace).to_dict(validate=False)
    if kind == "html":
        content = output.encoded(output.render("chart.html", spec=spec, script=drawing.script()))
    else:
        (content,) = drawing.pictures([spec], kind, **{"scale": 2} if kind == "png" else {})
    with replacing(path) as file:
        file.write(content)
