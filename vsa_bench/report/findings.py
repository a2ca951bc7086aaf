"""What a section shows, in words, computed from its rows."""

import math
from collections import Counter
from collections.abc import Iterable

from vsa_bench.experiments.experiment import Reference
from vsa_bench.experiments.results import duration, number
from vsa_bench.report.series import MAX_PANELS, Figure, Panel, Spot, matches, published
from vsa_bench.report.standings import Standing, standings

_CLOSE_TO_PUBLISHED = 0.15


def _listed(phrases: Iterable[str]) -> str:
    *first, last = phrases
    return f"{', '.join(first)} and {last}" if first else last


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _rounded(value: float) -> str:
    return number(value if abs(value) >= 1000 else float(f"{value:.3g}"))


def _shown(figure: Figure, value: float) -> str:
    return (duration if figure.y.endswith("seconds") else number if figure.y == "value" else _rounded)(value)


def _sizes(panel: Panel, dims: Iterable[int]) -> str:
    """The sizes that ran, unless that is just the one which the panel names."""
    dims = sorted(set(dims))
    if panel.dim is None or dims in ([], [panel.dim]):
        return ""
    return f" at dim {dims[0]:,}" + f" to {dims[-1]:,}" * (len(dims) > 1)


def _verdict(standings: list[Standing]) -> str:
    leaders = [each for each in standings if each.leads]
    names = _listed(each.scheme for each in leaders)
    if len(leaders) == 1:
        return f"{names} does best. " * (len(standings) > 1)
    tied = all(each.crossing.located and not each.crossing.outside for each in leaders)
    if len(leaders) == len(standings):
        return f"No scheme is clearly ahead at {'this number of trials' if tied else 'these points'}. "
    return f"{names} do best. " if tied else f"These points do not show which of {names} does best. "


def _along(place: float) -> str:
    """128.9 items must not read as 129, which are too many."""
    return number(round(place, 1)) if 100 <= abs(place) < 1000 else _rounded(place)


def _place(panel: Panel, standing: Standing, intervals: bool) -> str:
    crossing, curve = standing.crossing, panel.curves[standing.scheme]
    low, high = (None if end is None else _along(end) for end in (crossing.low, crossing.high))
    span = f"{low} to {high}" if low and high else f"above {low}" if low else f"below {high}" if high else "unsure"
    if crossing.value is None:
        text = f"above {_rounded(curve[-1].x)}" if crossing.outside > 0 else f"below {_rounded(curve[0].x)}"
        return text + f" ({'surely ' * bool(low or high)}{span})" * (intervals and span != text)
    if crossing.located:
        return _along(crossing.value) + f" ({span})" * intervals
    return f"between {low} and {high}" if low and high else span


def _reach(figure: Figure, panel: Panel, intervals: bool) -> str | None:
    level, ranked = figure.display.level, standings(panel, figure.display.level)
    if not ranked or all(each.never for each in ranked):
        return None
    if all(each.crossing.outside for each in ranked) and max(map(len, panel.curves.values())) < 3:
        return None  # the two values say more
    if all(each.place == math.inf for each in ranked):
        return f"The {figure.y_name} stays at {level:g} or more throughout."
    verb = "falls to" if ranked[0].crossing.falling else "reaches"
    subject = f"{_capitalised(panel.x_name)} at which the {figure.y_name} {verb} {level:g}"
    names = {each.scheme: each.scheme + _sizes(panel, each.crossing.dims) for each in ranked}
    figures = ", ".join(
        f"{_place(panel, each, intervals)} for {names[each.scheme]}" for each in ranked if not each.never
    )
    never = [names[each.scheme] for each in ranked if each.never]
    below = f" It is below that throughout for {_listed(never)}." if never else ""
    return f"{_verdict(ranked)}{subject}: {figures}.{below}"


def _other_sizes(panel: Panel) -> str:
    sizes = {scheme: _sizes(panel, (spot.row["dim"] for spot in curve)) for scheme, curve in panel.curves.items()}
    others = [f"{scheme} ran{size}" for scheme, size in sizes.items() if size]
    return f" Here {_listed(others)}." if others else ""


def _ranking(figure: Figure, panel: Panel, intervals: bool) -> str:
    def estimate(spot: Spot) -> str:
        if not intervals or spot.low is None or spot.high is None:
            return _shown(figure, spot.y)
        return f"{_shown(figure, spot.y)} ({_shown(figure, spot.low)} to {_shown(figure, spot.high)})"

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
        line = _reach(figure, panel, intervals) or _ranking(figure, panel, intervals) + _other_sizes(panel)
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
