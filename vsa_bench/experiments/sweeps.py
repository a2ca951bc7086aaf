"""Which setting of a section runs along its axis, and the curves of ``value`` that this makes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np

from vsa_bench.algebra.task import Result
from vsa_bench.experiments.crossing import Crossing, Point, Stretch, stretches
from vsa_bench.experiments.experiment import Display
from vsa_bench.host.noise_strings import noise_string, noise_terms

_EASIER_WITH = ("dim", "bytes")
_FLAT = 0.02


class Answer(NamedTuple):
    """What an experiment asked for at one cell, and the row that answers it."""

    at: dict[str, Any]
    row: Result
    keys: tuple[str, ...] = ()
    """The key of the row, and of any others that answer the same."""


class NoiseLevel(NamedTuple):
    """One step of a noise string, whose level may vary."""

    family: str
    """The string with that level left out."""
    model: str
    level: float | str


def with_level(noise: str, step: int, level: str | None) -> str:
    """The noise with another level for one step, or with none."""
    terms = noise_terms(noise)
    return noise_string((name, level if n == step % len(terms) else own, at) for n, (name, own, at) in enumerate(terms))


def _noise_level(noise: str, step: int) -> NoiseLevel | None:
    if not (terms := noise_terms(noise)):
        return None
    name, level, _ = terms[step % len(terms)]
    try:
        return NoiseLevel(with_level(noise, step, None), name, float(level))
    except ValueError:  # a plugin's levels may be words
        return NoiseLevel(noise, name, level)


def column(row: Result, name: str) -> Any:
    return (row.get("best_quantized") or {}).get("bytes") if name == "quantized_bytes" else row.get(name)


class Layout:
    """``x`` and ``y`` are the columns shown, and ``along`` is the setting that moves a point along ``x``."""

    def __init__(self, display: Display, answers: Sequence[Answer]) -> None:
        keys = dict.fromkeys(key for answer in answers for key in answer.at)
        asked = {key: {str(answer.at.get(key)) for answer in answers} for key in keys}
        self.varying = [key for key in asked if len(asked[key]) > 1]
        widest = max(self.varying, key=lambda key: len(asked[key]), default=None)
        self.x = x = display.x or widest or "scheme"
        sized = "items" if {"dim", "bytes"} & set(asked) else "real_dim"
        self.y = display.y or (sized if "target" in answers[0].row else "value")
        # A column that is measured, such as bytes, follows from the setting with the most values.
        along = {"real_dim": "dim"}.get(x, x)
        self.along = along if along in asked or x == "scheme" else "dim" if "dim" in self.varying else widest or x
        self.noise_step = self._varying_step(asked["noise"]) if x == "noise" and x in asked else None
        """Where the axis is a level of noise, the step that has it, counted from the end."""

    @staticmethod
    def _varying_step(noises: set[str]) -> int | None:
        noisy = [noise for noise in noises if noise_terms(noise)]
        steps = range(-1, -1 - max((len(noise_terms(noise)) for noise in noisy), default=0), -1)
        families = {
            step: len({level.family for each in noisy if (level := _noise_level(each, step))}) for step in steps
        }
        step = min(families, key=families.__getitem__, default=-1)
        return step if families and (families[step] < len(noises) - 1 or families[step] == 1 < len(noisy)) else None

    def noise_level(self, at: dict[str, Any]) -> NoiseLevel | None:
        """None unless noise is the axis. No noise at all has no place on it."""
        return None if self.noise_step is None else _noise_level(str(at.get("noise")), self.noise_step)

    def settings(self, at: dict[str, Any]) -> dict[str, Any]:
        """Those that set a cell's panel apart from the others."""
        shown = {key: at[key] for key in self.varying if key != self.along and key in at}
        if self.noise_step is not None:
            shown["noise"] = level.family if (level := self.noise_level(at)) else "none"
        return shown

    def place(self, at: dict[str, Any], row: Result) -> Any:
        """The value of ``along`` that ran."""
        if level := self.noise_level(at):
            return level.level
        return row["dim"] if self.along == "dim" else at.get(self.along)

    @property
    def shown_by(self) -> str | None:
        """The column of a row that gives its position, unless that is its place."""
        return "real_dim" if self.x == "dim" else None if self.x == self.along else self.x

    def position(self, at: dict[str, Any], row: Result) -> Any:
        """Where a chart shows the row."""
        if self.shown_by is None and self.along in at:
            return self.place(at, row)
        return column(row, self.shown_by or self.x)


def point(place: float, row: Result, along: str) -> Point:
    one_size = along != "dim" and "budget_bytes" not in row
    return Point(place, row["value"], row["low"], row["high"], row["trials"], row["dim"] if one_size else None)


def positioned(crossing: Crossing, positions: Iterable[tuple[float, float]]) -> Crossing:
    """A crossing among places as one on the chart's axis, given pairs of a place and its position."""
    places, shown = zip(*sorted(positions), strict=True)
    value, low, high = (
        None if each is None else float(np.interp(each, places, shown))
        for each in (crossing.value, crossing.low, crossing.high)
    )
    if shown[-1] >= shown[0]:
        return msgspec.structs.replace(crossing, value=value, low=low, high=high)
    return Crossing(value, high, low, not crossing.falling, crossing.located, -crossing.outside, crossing.dims)


@dataclass
class Sweep:
    """One scheme's values along the axis, with every other setting fixed."""

    scheme: str
    settings: dict[str, Any]
    answers: list[Answer]
    points: list[Point]
    positions: list[tuple[float, float]]
    stretches: list[Stretch]


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def sweeps(layout: Layout, answers: Sequence[Answer], level: float) -> list[Sweep]:
    """The curves that can cross a level: those of ``value``, on an axis of numbers."""
    if layout.y != "value" or layout.along == "seed" or "target" in answers[0].row:
        return []
    panels: dict[str, dict[str, dict[float, Answer]]] = defaultdict(lambda: defaultdict(dict))
    for answer in answers:
        at, row, _ = answer
        place: Any = layout.place(at, row) if row["status"] == "ok" else None
        if _is_number(place) and _is_number(layout.position(at, row)):
            panels[repr(layout.settings(at))][row["scheme"]].setdefault(place, answer)  # two dims may round to one
    found = []
    for curves in panels.values():
        if max(map(len, curves.values())) < 2:
            continue
        drop = sum(curve[min(curve)].row["value"] - curve[max(curve)].row["value"] for curve in curves.values())
        falling = drop >= _FLAT if layout.along in _EASIER_WITH else drop >= 0
        for scheme, curve in curves.items():
            ordered = sorted(curve.items())
            positions = [(place, layout.position(answer.at, answer.row)) for place, answer in ordered]
            if len(set(np.sign(np.diff([shown for _, shown in positions]).astype(float)).tolist()) - {0}) == (
                len(curve) > 1
            ):
                points = [point(place, answer.row, layout.along) for place, answer in ordered]
                settings, members = layout.settings(ordered[0][1].at), [answer for _, answer in ordered]
                found.append(Sweep(scheme, settings, members, points, positions, stretches(points, level, falling)))
    return found
