"""The schemes of a panel, ranked by how far along the axis each stays at the level, or by their values."""

import math
from typing import NamedTuple

from vsa_bench.experiments.crossing import Crossing
from vsa_bench.report.series import Figure, Panel, Spot

_SAME_SIZE = 1.05  # a search ends up to so far past the true threshold


class Standing(NamedTuple):
    scheme: str
    crossing: Crossing
    place: float
    """The crossing, signed so that more is better; infinite if it is outside the panel's range."""
    leads: bool = False
    """Whether it is first, or cannot be told from any that is ahead of it."""

    @property
    def never(self) -> bool:
        """Whether its curve is below the level throughout."""
        return self.place == -math.inf


def standings(panel: Panel, level: float) -> list[Standing]:
    """Best first. There are none unless every curve crosses at most once, and all go the same way."""
    found = {each.sweep.scheme: each.crossing for each in panel.crossings}
    if not len(found) == len(panel.crossings) == len(panel.curves) or len({c.falling for c in found.values()}) != 1:
        return []
    sign = 1 if panel.crossings[0].crossing.falling else -1
    hardest = max(sign * spot.x for spot in panel.spots)

    def place(scheme: str, crossing: Crossing) -> float:
        if crossing.value is not None:
            return sign * crossing.value
        last = max(sign * spot.x for spot in panel.curves[scheme])
        if crossing.outside != sign:
            return -math.inf
        return math.inf if last == hardest else last  # a curve that stops early is known only as far as it goes

    def span(crossing: Crossing) -> tuple[float, float]:
        least, most = (crossing.low, crossing.high)[::sign]
        return -math.inf if least is None else sign * least, math.inf if most is None else sign * most

    ranked = [Standing(scheme, crossing, place(scheme, crossing)) for scheme, crossing in found.items()]
    ranked.sort(key=lambda each: (each.place, span(each.crossing)[0]), reverse=True)
    floors = {spot.x: spot.low or 0 for spot in panel.curves[ranked[0].scheme] if spot.y >= level}

    def is_behind(other: Standing) -> bool:
        """By its interval or, where only the grid is known, if at some point only the first can be at the level."""
        if any(span(other.crossing)[1] <= span(each.crossing)[0] for each in ranked[: ranked.index(other)]):
            return True
        rough = not (other.crossing.located and ranked[0].crossing.located) or other.never
        spots = panel.curves[other.scheme] if rough else ()
        return any(spot.x in floors and (spot.high or 0) < min(level, floors[spot.x]) for spot in spots)

    return [each._replace(leads=each is ranked[0] or not is_behind(each)) for each in ranked]


def ranked_spots(figure: Figure, spots: dict[str, Spot]) -> dict[str, bool]:
    """The names of some rival points, best first, and whether each cannot be told from any that is ahead of it."""
    names = sorted(spots, key=lambda name: spots[name].y, reverse=figure.higher_is_better)

    def ties(spot: Spot, first: Spot) -> bool:
        if spot.low is None or spot.high is None or first.low is None or first.high is None:
            smaller, larger = sorted((spot.y, first.y))
            return larger <= smaller * (_SAME_SIZE if "target" in spot.row else 1)
        return spot.low <= first.high and first.low <= spot.high

    return {name: all(ties(spots[name], spots[ahead]) for ahead in names[:place]) for place, name in enumerate(names)}
