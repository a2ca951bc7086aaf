"""What a section shows, in words, computed from its rows."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from vsa_bench.experiments.experiment import Reference
from vsa_bench.experiments.results import duration, number
from vsa_bench.report.series import MAX_PANELS, Figure, Panel, Spot, matches, published

_CLOSE_TO_PUBLISHED = 0.15


def _listed(phrases: Iterable[str]) -> str:
    *first, last = phrases
    return f"{', '.join(first)} and {last}" if first else last


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _rounded(value: float) -> str:
    return number(value if abs(value) >= 1000 else float(f"{value:.3g}"))


def _shown(figure: Figure, value: float) -> str:
    return (
        duration(value) if figure.y.endswith("seconds") else number(value) if figure.y == "value" else _rounded(value)
    )


class _Reach(NamedTuple):
    """How far along an axis a curve stays at the level, from the lower end, the estimate and the upper end."""

    scheme: str
    least: float
    best: float
    most: float
    never_falls: bool


def _crossing(points: list[tuple[float, float]], level: float, direction: int) -> float:
    """Where a curve, walked from its easy end, first falls below the level; infinite if before or after it."""
    if points[0][1] < level:
        return -direction * math.inf
    for (x, y), (next_x, next_y) in zip(points, points[1:], strict=False):
        if next_y < level:
            return x + (next_x - x) * (y - level) / (y - next_y)
    return direction * math.inf


def _reach_of(scheme: str, curve: list[Spot], level: float, direction: int, hardest: float) -> _Reach:
    low, best, high = ([(spot.x, getattr(spot, end)) for spot in curve] for end in ("low", "y", "high"))
    # A point without errors has a wide interval, so start from the hardest one that is surely above the level.
    passed = next((place for place, spot in enumerate(curve) if spot.y < level), len(curve))
    sure = max((place for place in range(passed) if low[place][1] >= level), default=0)
    ends = [_crossing(points, level, direction) for points in (low[sure:], best, high)]
    if direction * curve[-1].x < hardest:  # a curve that stops early is known only as far as it goes
        ends[:2] = (curve[-1].x if end == direction * math.inf else end for end in ends[:2])
    return _Reach(scheme, ends[0], ends[1], ends[2], passed == len(curve))


def _reach(figure: Figure, panel: Panel, intervals: bool) -> str | None:
    level, curves = figure.display.level, panel.curves
    direction = 1 if sum(curve[0].y - curve[-1].y for curve in curves.values()) >= 0 else -1
    for curve in curves.values():
        if curve[::direction][0].y < level <= max(spot.y for spot in curve):  # it crosses the other way
            return None
    hardest = max(direction * spot.x for spot in panel.spots)
    reaches = [_reach_of(scheme, curve[::direction], level, direction, hardest) for scheme, curve in curves.items()]
    reaches.sort(key=lambda reach: -direction * reach.best)
    if all(reach.best == -direction * math.inf for reach in reaches):
        return None

    def phrase(reach: _Reach) -> str:
        first, last = curves[reach.scheme][0].x, curves[reach.scheme][-1].x
        if reach.never_falls:
            return f"{f'above {_rounded(last)}' if direction > 0 else f'below {_rounded(first)}'} for {reach.scheme}"
        low, high = sorted(min(max(end, first), last) for end in (reach.least, reach.most))
        return f"{_rounded(reach.best)}{f' ({_rounded(low)} to {_rounded(high)})' * intervals} for {reach.scheme}"

    if all(reach.best == direction * math.inf for reach in reaches):
        return f"The {figure.y_name} stays at {level:g} or more throughout."
    # A scheme is behind if its crossing is, or if at some point only the leader can be at the level.
    floors = {spot.x: spot.low or 0 for spot in curves[reaches[0].scheme] if spot.y >= level}
    leaders = [
        reach.scheme
        for reach in reaches
        if direction * reach.most >= direction * reaches[0].least
        and not any(spot.x in floors and (spot.high or 0) < min(level, floors[spot.x]) for spot in curves[reach.scheme])
    ]
    verdict = f"{leaders[0]} does best. " if len(leaders) == 1 else f"{_listed(leaders)} do best. "
    if len(leaders) == len(reaches):
        verdict = "No scheme is clearly ahead at this number of trials. " * (len(reaches) > 1)
    verb = "falls to" if direction > 0 else "reaches"
    subject = f"{_capitalised(panel.x_name)} at which the {figure.y_name} {verb} {level:g}"
    never = [reach.scheme for reach in reaches if reach.best == -direction * math.inf]
    figures = ", ".join(phrase(reach) for reach in reaches if reach.scheme not in never)
    return f"{verdict}{subject}: {figures}." + (f" It is below that throughout for {_listed(never)}." if never else "")


def _ranking(figure: Figure, panel: Panel, intervals: bool) -> str:
    def estimate(spot: Spot) -> str:
        span = (
            ""
            if spot.low is None or spot.high is None
            else f" ({_shown(figure, spot.low)} to {_shown(figure, spot.high)})"
        )
        return _shown(figure, spot.y) + span * intervals

    def phrase(scheme: str, curve: list[Spot]) -> str:
        if panel.x_name == "scheme" or len({spot.x for spot in panel.spots}) == 1:
            return f"{estimate(curve[0])} for {scheme}"
        if not panel.numeric:
            return f"{scheme} " + ", ".join(f"{_shown(figure, spot.y)} with {number(spot.x)}" for spot in curve)
        if len(curve) > 1 and len({spot.y for spot in curve}) == 1:
            return f"{scheme} stays at {_shown(figure, curve[0].y)}"
        peak = max(curve, key=lambda spot: spot.y)
        if peak.low is not None and all((end.high or end.y) < peak.low for end in (curve[0], curve[-1])):
            return f"{scheme} peaks at {estimate(peak)} at {_rounded(peak.x)}"
        ends = dict.fromkeys(f"{_shown(figure, end.y)} at {_rounded(end.x)}" for end in (curve[0], curve[-1]))
        return f"{scheme} {'goes from' if len(ends) > 1 else 'is'} {' to '.join(ends)}"

    highest_first = figure.y in ("value", "items", "bits_per_dim")
    ordered = sorted(panel.curves.items(), key=lambda item: max(spot.y for spot in item[1]), reverse=highest_first)
    subject = figure.y_name if panel.x_name == "scheme" else f"{figure.y_name}, by {panel.x_name}"
    return f"{_capitalised(subject)}: {'; '.join(phrase(*item) for item in ordered)}."


def _has_point(figure: Figure, reference: Reference) -> bool:
    return any(matches(figure, panel, reference) for panel in figure.panels)


def findings(figure: Figure, intervals: bool) -> list[str]:
    """A sentence or two for each panel."""
    lines = []
    for panel in figure.panels:
        swept = figure.y == "value" and panel.numeric and max(map(len, panel.curves.values())) > 2
        line = (swept and _reach(figure, panel, intervals)) or _ranking(figure, panel, intervals)
        lines.append(f"{_capitalised(panel.title)}: {line}" if panel.title else line)
    pairs = [pair for panel in figure.panels for pair in published(figure, panel)]
    if pairs:
        far = [(spot, y) for spot, y in pairs if abs(spot.y - y) > _CLOSE_TO_PUBLISHED * abs(y)]
        others = "; ".join(f"{spot.row['scheme']} {_rounded(spot.y)} against {_rounded(y)}" for spot, y in far)
        lines.append(
            f"{len(pairs) - len(far)} of {len(pairs)} points are within {_CLOSE_TO_PUBLISHED:.0%} of the published "
            + (f"figure. The others: {others}." if far else "figure.")
        )
    if unmatched := [each for each in figure.display.reference if not _has_point(figure, each)]:
        names = _listed(dict.fromkeys(each.scheme for each in unmatched))
        lines.append(f"{len(unmatched)} of the published figures, for {names}, match no point here.")
    if failed := sum(row["status"] in ("failed", "not run") for row in figure.rows):
        lines.append(f"{failed} of {len(figure.rows)} cells failed or have not run.")
    ran = any(row["status"] == "ok" for row in figure.rows)
    return lines or [f"No row has both {figure.x} and {figure.y}." if ran else "No cell gave a result."]


def notes(figure: Figure) -> list[str]:
    """Agreement with theory, the quantisation chosen, and why any cell has no result."""
    lines = []
    if len(figure.panels) > MAX_PANELS:
        lines.append(f"There is no chart: it would have {len(figure.panels):,} panels, and the limit is {MAX_PANELS}.")
    gaps = [(abs(row["value"] - row["theory"]), row) for row in figure.rows if row["theory"] is not None]
    if gaps and figure.y == "value":
        gap, row = max(gaps, key=lambda pair: pair[0])
        lines.append(
            f"Theory covers {len(gaps)} of {len(figure.rows)} points. The largest gap is {gap:.3f}, for "
            f"{row['scheme']} at dim {row['dim']:,} with {row['items']:,} items."
        )
    settings: dict[str, Counter[str]] = {}
    for row in figure.rows:
        chosen = row.get("best_quantized") or row
        if "quantize" in chosen:
            setting = f"quantize:{chosen['quantize']}" if chosen["quantize"] else "its own storage"
            settings.setdefault(row["scheme"], Counter())[setting] += 1
    if settings:
        each = (
            f"{scheme}, {_listed(f'{s} at {n} of {c.total()} points' for s, n in c.most_common())}"
            for scheme, c in settings.items()
        )
        lines.append(f"Best setting: {'; '.join(each)}.")
    missing: dict[tuple[str, str], list[str]] = {}
    for row in figure.rows:
        if row["status"] != "ok":
            missing.setdefault((row["scheme"], row["status"]), []).append(row["reason"] or "")
    for (scheme, status), reasons in missing.items():
        count = f"{len(reasons)} cells" if len(reasons) > 1 else "1 cell"
        lines.append(f"{scheme}: {count} {status}" + (f" ({reasons[0]})." if reasons[0] else "."))
    return lines
