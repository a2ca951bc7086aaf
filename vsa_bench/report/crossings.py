"""The crossings of a section: those that a run located and stored, or else brackets. It runs nothing."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from vsa_bench.algebra.task import Result
from vsa_bench.experiments.crossing import Crossing, bracket
from vsa_bench.experiments.sweeps import Answer, Layout, Sweep, positioned, sweeps


class Crossed(NamedTuple):
    """One crossing of one curve, in the units of the chart's axis."""

    sweep: Sweep
    crossing: Crossing
    rows: list[tuple[float, Result]]
    """Those of the curve and of its further trials, each after its position on the axis."""


def _width(crossings: list[Crossing]) -> float:
    return sum(math.inf if each.low is None or each.high is None else each.high - each.low for each in crossings)


def _best(sweep: Sweep, records: list[Result]) -> tuple[list[Crossing], list[Result]]:
    """With the rows of their further trials.

    In merged runs a curve may have several searches, and more points or trials than any of them saw.
    """
    rough = [positioned(bracket(stretch), sweep.positions) for stretch in sweep.stretches]
    keys, known = [answer.keys[0] for answer in sweep.answers], {key for each in sweep.answers for key in each.keys}
    found = []
    for record in records:
        crossings = msgspec.convert(record["crossings"], list[Crossing])
        if known.issuperset(record["cells"]) and [each.falling for each in crossings] == [r.falling for r in rough]:
            own = record["cells"] == keys
            fewer = record["trials"] < min(point.trials for point in sweep.points)
            if own or (_width(crossings) < math.inf and not (fewer and _width(rough) < _width(crossings))):
                found.append(((own, record["trials"]), (crossings, record["rungs"])))
    return max(found, key=lambda pair: pair[0])[1] if found else (rough, [])


def crossings(layout: Layout, answers: Sequence[Answer], level: float, stored: Iterable[Result]) -> list[Crossed]:
    records: dict[str, list[Result]] = defaultdict(list)
    for record in stored:
        if (record["along"], record["x"], record["level"]) == (layout.along, layout.x, level):
            records[record["cells"][0]].append(record)
    found = []
    for sweep in sweeps(layout, answers, level):
        best, rungs = _best(sweep, [each for answer in sweep.answers for key in answer.keys for each in records[key]])
        rows = [(shown, answer.row) for (_, shown), answer in zip(sweep.positions, sweep.answers, strict=True)]
        rows += [(rung["position"], rung) for rung in rungs if "position" in rung]
        found += [Crossed(sweep, crossing, rows) for crossing in best]
    return found


def as_finding(crossed: Crossed, section: str, scheme: str, x: str, level: float) -> dict[str, Any]:
    """An entry of ``findings.json``. A chart counts a complex component as two, and ``dim`` counts it as one."""
    sweep, crossing, _ = crossed
    row = sweep.answers[0].row
    scale = row["dim"] / row["real_dim"] if x == "dim" and row["real_dim"] else 1
    places = {"value": crossing.value, "low": crossing.low, "high": crossing.high}
    return (
        {"section": section, "scheme": scheme, "x": x, "level": level}
        | {key: None if place is None else place * scale for key, place in places.items()}
        | {"falling": crossing.falling, "located": crossing.located, "at": sweep.settings, "dims": list(crossing.dims)}
    )
