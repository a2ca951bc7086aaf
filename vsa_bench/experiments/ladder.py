"""Locating a crossing by further trials.

Quick pilot trials narrow a bracket. Fresh trials then run on a ladder of places, so close together that the curve is
straight between two rungs, until each end is surely on its side of the level. The interval is every place at which
the line between two rungs could be at the level. Nothing is extrapolated, and no shape of curve is assumed.
"""

import math
from itertools import pairwise
from typing import Protocol

import numpy as np

from vsa_bench.experiments.crossing import Crossing, Point, Stretch, bracket, middle

_RUNG_GAP = 2.3  # between the values of two rungs, in half-widths of a rung's interval
_CLIFF = 4.0  # a gap of more half-widths could hide a jump
_STRAIGHT = 0.6  # of the room between the level and a perfect or worthless score, near which curves bend
_PILOT_GAPS = 4
_STAIR = 4  # whole numbers; a majority of 2k items does as well as one of 2k + 1
_GROWTH = 1.6
_LONG = 1.4  # a ratio of two places, over which a curve may flatten however little their values differ
_SIZE_JUMP = 1.1
_RESOLUTION = 0.002
_MOST_RUNGS = 12
_MOST_PILOTS = 40


class Measurable(Protocol):
    """What `locate` needs in order to run trials."""

    whole: bool
    """Whether places are whole numbers."""
    lowest: float
    trials: int
    """How many `fresh` runs."""
    shared_error: bool
    """Whether all points err alike, as on one test set, so that the errors of two do not average out."""

    def snapped(self, place: float) -> float | None:
        """The nearest place, at or below this one, at which a trial can run. None if there is none."""

    def pilot(self, place: float) -> Point: ...

    def fresh(self, place: float) -> Point: ...


def _interpolated(above: Point, below: Point, level: float) -> float:
    return above.place + (below.place - above.place) * (above.value - level) / (above.value - below.value)


def _size_jumps(one: Point, other: Point) -> bool:
    """As a tensor product's does, where one more role leaves room for one filler component fewer."""
    smaller, larger = sorted((one.dim or 1, other.dim or 1))
    return larger > _SIZE_JUMP * smaller


class _Ladder:
    def __init__(self, stretch: Stretch, curve: Measurable) -> None:
        self.stretch, self.curve, self.level, self.sign = stretch, curve, stretch.level, stretch.sign
        self.room = max(1e-6, min(1 - self.level, self.level - curve.lowest))
        self.span = abs(stretch.points[-1].place - stretch.points[0].place)
        self.rungs: list[Point] = []
        self.walls: set[int] = set()
        """The ends, 0 for the easy one and -1 for the hard, beyond which no trial can run."""

    def between(self, one: float, other: float) -> float | None:
        """A place near the middle, unless the two are next to each other or too close to be worth parting."""
        low, high = sorted((one, other))
        if high - low <= _RESOLUTION * (self.span / 1000 if low <= 0 <= high else min(self.span, max(high, -low))):
            return None
        asked = middle(low, high)
        for _ in range(12):
            if (place := self.curve.snapped(asked)) is not None and low < place < high:
                return place
            asked = (asked + high) / 2
        return None

    def is_long(self, one: Point, other: Point) -> bool:
        low, high = sorted((one.place, other.place))
        return high > _LONG * low if low > 0 else high - low > self.span / 8

    def add(self, place: float) -> None:
        if all(rung.place != place for rung in self.rungs):
            self.rungs = sorted([*self.rungs, self.curve.fresh(place)], key=lambda rung: self.sign * rung.place)

    def start(self) -> float:
        """Run the first rungs, and return the spacing for more."""
        points, passing = self.stretch.points, self.stretch.passing
        if passing in (0, len(points)):
            self.add(points[-1 if passing else 0].place)
            edge = points[-2:] if passing else points[:2]
            return abs(edge[0].place - edge[-1].place) / 4
        above, below = points[passing - 1 : passing + 1]
        for _ in range(_MOST_PILOTS):
            half_width = min(end.half_width * math.sqrt(end.trials / self.curve.trials) for end in (above, below))
            gap = min(_RUNG_GAP * half_width, _STRAIGHT * self.room)
            place = self.between(above.place, below.place)
            if place is None or (above.value - below.value <= _PILOT_GAPS * gap and not self.is_long(above, below)):
                break
            point = self.curve.pilot(place)
            above, below = (point, below) if point.value >= self.level else (above, point)
        low, high = sorted((above.place, below.place))
        spacing = (high - low) * (1 if place is None else min(1, gap / (above.value - below.value)))
        first = min(max(low, _interpolated(above, below, self.level) - spacing / 2), high - spacing)
        snapped = self.curve.snapped(first)
        self.add(first := low if place is None or snapped is None else max(low, snapped))
        self.add(high if place is None else self.step(first, spacing, high))
        return spacing

    def step(self, start: float, distance: float, limit: float) -> float:
        """The first other place about that far toward ``limit``, or else the limit."""
        distance = min(distance, start / 2) if 0 < limit < start else distance
        distance = max(distance, self.curve.whole, self.span * 1e-9)
        while distance < abs(limit - start):
            place = self.curve.snapped(start + math.copysign(distance, limit - start))
            if place is not None and (place - start) * (limit - place) > 0:
                return place
            distance *= 2
        return limit

    def is_open(self, end: int) -> bool:
        """Whether the crossing could lie beyond that end."""
        return self.rungs[0].low < self.level if end == 0 else self.rungs[-1].high >= self.level

    def beyond(self, end: int, distance: float) -> float | None:
        """Where to run next, if that would help to close that end."""
        rung, edge, way = self.rungs[end], self.stretch.points[end].place, -self.sign if end == 0 else self.sign
        if not self.is_open(end) or end in self.walls or rung.value == (1 if end == 0 else self.curve.lowest):
            return None
        if way * (edge - rung.place) > 0:
            return self.step(rung.place, distance, edge)
        if self.stretch.crossing(self.value(), None, None, True, []).outside:
            return None
        reach = abs(edge) / 2 if self.curve.whole else self.span / 2  # a little past the range, and no further
        while way * (asked := rung.place + way * max(distance, self.curve.whole)) <= way * edge + max(reach, 1):
            if (place := self.curve.snapped(asked)) is None:
                self.walls.add(end)
            if place != rung.place:
                return place
            distance = 2 * max(distance, self.curve.whole)
        return None

    def is_cliff(self, one: Point, other: Point) -> bool:
        return abs(one.value - other.value) > _CLIFF * (one.half_width + other.half_width) / 2

    def plausible(self, one: Point, other: Point) -> list[float]:
        """The first and last place between two rungs at which the curve could be at the level, if any."""
        weights = np.linspace(0, 1, 401)
        combined = np.add if self.curve.shared_error else np.hypot
        line = one.value + weights * (other.value - one.value)
        low = line - combined((1 - weights) * (one.value - one.low), weights * (other.value - other.low))
        high = line + combined((1 - weights) * (one.high - one.value), weights * (other.high - other.value))
        found = weights[(low < self.level) & (self.level <= high)]
        if self.is_cliff(one, other):
            return (
                [one.place, other.place] if len(found) or (one.value < self.level) != (other.value < self.level) else []
            )
        return [one.place + weight * (other.place - one.place) for weight in found[[0, -1][: 2 * len(found)]].tolist()]

    def within(self) -> float | None:
        """Where to run next, if two rungs near the crossing are too far apart to trust the line between them."""
        for one, other in pairwise(self.rungs):
            stairs = self.curve.whole and abs(one.place - other.place) <= _STAIR
            bent = one.value >= self.level > other.value and one.value - other.value > 2 * _STRAIGHT * self.room
            jump = self.is_cliff(one, other) or (_size_jumps(one, other) and one.low >= self.level)
            coarse = (stairs or bent or jump or self.is_long(one, other)) and self.plausible(one, other)
            if coarse and (place := self.between(one.place, other.place)) is not None:
                return place
        return None

    def falls(self) -> list[tuple[Point, Point]]:
        return [(one, other) for one, other in pairwise(self.rungs) if one.value >= self.level > other.value]

    def last_at_its_size(self) -> Point | None:
        """The last rung that is surely above the level, if the next is not, and ran at a much different size."""
        for one, other in pairwise(self.rungs):
            if one.low >= self.level > other.low and _size_jumps(one, other) and self.is_cliff(one, other):
                return one
        return None

    def value(self) -> float:
        """The estimate, which is infinite if no rung is on the other side."""
        if last := self.last_at_its_size():
            return last.place
        if not (falls := self.falls()):
            return self.sign * math.copysign(math.inf, self.rungs[-1].value - self.level)
        return (_interpolated(*falls[0], self.level) + _interpolated(*falls[-1], self.level)) / 2

    def crossing(self) -> Crossing:
        places = [place for pair in pairwise(self.rungs) for place in self.plausible(*pair)]
        rough, value, first, last = bracket(self.stretch), self.value(), self.rungs[0], self.rungs[-1]
        ends: list[float | None] = []
        for end, known in zip((0, -1), (rough.low, rough.high)[:: self.sign], strict=True):
            way, rung = -self.sign if end == 0 else self.sign, self.rungs[end]
            if not self.is_open(end):
                ends.append(places[end] if places else self.rungs[-1 - end].place)
            elif known is not None and way * (known - rung.place) >= 0:
                ends.append(known)
            else:
                ends.append(rung.place if end in self.walls else None)
        if math.isinf(value) and (edge := ends[0 if last.value < self.level else -1]) is not None:
            value = middle(edge, (first if last.value < self.level else last).place)  # the ladder fell short
        rests_on = next((rung for rung in reversed(self.rungs) if self.sign * rung.place <= self.sign * value), first)
        return self.stretch.crossing(value, ends[0], ends[-1], True, [rests_on])


def locate(stretch: Stretch, curve: Measurable) -> Crossing:
    """The crossing, from further trials. Between two places that cannot be parted, the curve is taken as straight,
    unless it drops so far that the interval must be those two places."""
    if stretch.settled:
        return bracket(stretch)
    ladder = _Ladder(stretch, curve)
    steps = dict.fromkeys((0, -1), ladder.start())
    for _ in range(_MOST_RUNGS - len(ladder.rungs)):
        for end in (0, -1):
            if (place := ladder.beyond(end, steps[end])) is not None:
                steps[end] *= _GROWTH
                break
        if place is None and (place := ladder.within()) is None:
            break
        ladder.add(place)
    return ladder.crossing()
