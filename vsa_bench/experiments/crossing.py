"""Where a curve of estimates crosses a level, and what the points of a grid show of that."""

import math
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import msgspec


class Point(NamedTuple):
    """An estimate and its 95% interval, at a place on the axis."""

    place: float
    value: float
    low: float
    high: float
    trials: int
    dim: int | None = None
    """The size that ran, where one size was asked for along the whole curve."""

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2


class Crossing(msgspec.Struct, frozen=True):
    """A place with its 95% interval, in which an end that is not known is None."""

    value: float | None
    """None if it lies outside the range that was asked for."""
    low: float | None
    high: float | None
    falling: bool
    """Whether the curve is above the level before it, and below after."""
    located: bool
    """False for a bracket, whose value is only the middle of two points of the grid."""
    outside: int = 0
    """1 if it lies past the end of the range, and -1 if before the start."""
    dims: tuple[int, ...] = ()
    """The sizes of the points that it rests on."""


@dataclass(frozen=True)
class Stretch:
    """Points of a grid about one crossing, from the side above the level to the side below."""

    points: list[Point]
    passing: int
    """How many come before the crossing: none or all, if it is out of range."""
    falling: bool
    level: float

    @property
    def sign(self) -> int:
        """The way along the axis in which the curve falls."""
        return 1 if self.falling else -1

    @property
    def settled(self) -> bool:
        """Whether the grid shows that there is no crossing in range."""
        if self.passing == len(self.points):
            return self.points[-1].low >= self.level
        return self.passing == 0 and self.points[0].high < self.level

    def crossing(
        self, value: float, easy: float | None, hard: float | None, located: bool, rests_on: list[Point]
    ) -> Crossing:
        first, last = sorted((self.points[0].place, self.points[-1].place))
        outside = 1 if value > last else -1 if value < first else 0
        low, high = (easy, hard) if self.falling else (hard, easy)
        dims = tuple(sorted({point.dim for point in rests_on if point.dim}))
        return Crossing(None if outside else value, low, high, self.falling, located, outside, dims)


def stretches(points: list[Point], level: float, falling: bool) -> list[Stretch]:
    """One for each crossing of a curve, whose points are in order. With none, one that goes the way of ``falling``."""

    def is_sure(run: list[Point]) -> bool:
        return any(point.low >= level or point.high < level or point.value == 1 for point in run)

    runs = [list(run) for _, run in groupby(points, lambda point: point.value >= level)]
    above = points[0].value >= level
    while len(runs) > 2 and (unsure := [number for number, run in enumerate(runs) if not is_sure(run)]):
        number = min(unsure, key=lambda each: each in (0, len(runs) - 1))  # chance alone may have put it there
        first = max(0, number - 1)
        runs[first : number + 2] = [[point for run in runs[first : number + 2] for point in run]]
        above ^= number == 0
    if len(runs) == 1:
        return [Stretch(points if falling else points[::-1], len(points) * above, falling, level)]
    return [
        Stretch(before + after, len(before), True, level)
        if above != number % 2
        else Stretch((before + after)[::-1], len(after), False, level)
        for number, (before, after) in enumerate(pairwise(runs))
    ]


def middle(one: float, other: float) -> float:
    return math.sqrt(one * other) if one > 0 < other else (one + other) / 2


def bracket(stretch: Stretch) -> Crossing:
    """Between the nearest points that are surely above and below the level. It runs nothing."""
    before, after = stretch.points[: stretch.passing], stretch.points[stretch.passing :]
    # Few trials prove little even without an error, but the easiest point is then the best that there is.
    faultless = before[0] if before and before[0].value == 1 else None
    easy = next((point for point in reversed(before) if point.low >= stretch.level), faultless)
    hard = next((point for point in after if point.high < stretch.level), None)
    value = middle(before[-1].place, after[0].place) if before and after else stretch.sign * math.inf
    ends = [None if end is None else end.place for end in (easy, hard)]
    return stretch.crossing(value if before else -value, ends[0], ends[1], stretch.settled, before[-1:] + after[:1])
