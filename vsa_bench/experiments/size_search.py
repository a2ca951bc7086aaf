"""The search along one whole number, a size or a load, for the place where a target is met.

Theory gives the first guess, which stands if simulation agrees with it. Otherwise a search stops sampling as
soon as a point is clearly above or below the target, so its trials go to the points near it. Fresh trials
confirm the answer.
"""

import bisect
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from vsa_bench.algebra.cells import NoCells
from vsa_bench.algebra.task import Result
from vsa_bench.errors import TooLarge, Unsupported
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.rare import DEFAULT_DRAWS, RareSample
from vsa_bench.experiments.sign_model import NotEstimated, check_repeats, component_law
from vsa_bench.experiments.trials import Sample, probes_of, theory_of
from vsa_bench.host.noise_strings import parse_noise
from vsa_bench.progress import Progress

_ERRORS_TO_CONFIRM = 600  # expected at the target, which fixes the error rate to about 8%
_RESOLUTION = 1.02
_SLOW_TO_COUNT = 0.9999
_MOST_COUNTED = 0.99999


class NotReached(Unsupported):
    """No size or load in range meets the target."""


class SizeSearch:
    """Along one whole number, from its ``hard`` end, where the score is lowest, to its ``easy`` end."""

    sampler: Callable[[Cell, str], Any] = Sample

    def __init__(self, cell_at: Callable[[int], Cell], hard: int, easy: int, target: float, tick: Progress) -> None:
        self.cell_at, self.hard, self.easy, self.target, self.tick = cell_at, hard, easy, target, tick
        self._samples: dict[object, Sample] = {}
        self._refusals: dict[int, str] = {}
        self._last: Sample | Unsupported | None = None

    def _moved(self, point: int, factor: float) -> int:
        """The point made easier by a factor (or harder, below 1), by at least one, within range."""
        upward = (factor > 1) == (self.easy > self.hard)
        factor = max(factor, 1 / factor)
        moved = math.ceil(point * factor) if upward else math.floor(point / factor)
        return min(max(moved, min(self.hard, self.easy)), max(self.hard, self.easy))

    def _bisected(self, failing: int, passing: int, passes: Callable[[int], bool]) -> int:
        while abs(passing - failing) > 1:
            if failing not in self._refusals and max(passing / failing, failing / passing) <= _RESOLUTION + 0.005:
                break  # a score is too noisy to locate more closely, but a refusal is exact
            middle = min(max(round(math.sqrt(passing * failing)), min(passing, failing) + 1), max(passing, failing) - 1)
            failing, passing = (failing, middle) if passes(middle) else (middle, passing)
        return passing

    def guess(self) -> int | None:
        """Where theory meets the target, if there is theory."""

        def passes(point: int) -> bool:
            task, scheme = self.cell_at(point).prepare(any_size=True)
            if (predicted := theory_of(task, scheme)) is None:
                raise LookupError
            return predicted >= self.target

        try:
            point = self._bisected(self.hard, self.easy, passes)
        except (LookupError, Unsupported):
            return None
        return None if point == self.easy else point

    def _precise_trials(self, sample: Sample) -> int:
        return math.ceil(_ERRORS_TO_CONFIRM / ((1 - self.target) * (probes_of(sample.task) or 1000)))

    def trials(self, sample: Sample) -> int:
        """How many trials confirm an answer."""
        return sample.cell.trials or max(30, min(self._precise_trials(sample), 25 * sample.task.default_trials))

    def _level(self, sample: Sample) -> float:
        """The least score that can be confirmed. A test set, which all trials share, puts it above the target."""

        def is_enough(score: float) -> bool:
            return sample.task.widened(score, score, score)[0] >= self.target

        if is_enough(self.target):
            return self.target
        sample.extend(min(sample.task.default_trials, self.trials(sample)), self.tick)  # which meet all the test data
        if not is_enough(1.0):
            raise NotReached(
                f"{self.target:.12g} cannot be confirmed, for want of test data: even with no error, the interval "
                f"would reach down to {sample.task.widened(1.0, 1.0, 1.0)[0]:.3g}"
            )
        scores = np.linspace(self.target, 1, 1000).tolist()
        return scores[bisect.bisect_left(scores, True, key=is_enough)]

    def _confirms(self, sample: Sample) -> bool:
        if (level := self._level(sample)) > self.target:
            gap, clear = self._gap(sample, level, self.trials(sample))
            if clear and gap < 0:
                return False
        value, low, _ = sample.extend(self.trials(sample), self.tick).estimate()
        if low < self.target < value:  # without errors, the interval depends on the number of trials alone
            faultless = math.ceil(4 * (1 - sample.task.lowest) / (1 - self.target))
            low = sample.extend(faultless, self.tick).estimate().low
        return low >= self.target

    def passes(self, point: int) -> bool:
        try:
            cell = self.cell_at(point)
            task, scheme = cell.prepare()
            if (key := (scheme.dim, task.items, cell.noise)) not in self._samples:
                self._samples[key] = self.sampler(cell, "search")
        except (NoCells, NotEstimated):
            raise
        except Unsupported as error:
            if isinstance(error, TooLarge) and self.easy > self.hard:
                raise TooLarge(f"{self._shortfall()}; beyond that, {error}") from None
            self._last, self._refusals[point] = self._last or error, str(error)
            return False
        self._last = self._samples[key]
        return self._seems_to_pass(self._last)

    def _seems_to_pass(self, sample: Sample) -> bool:
        # Large trials are slow, and at most one in fifty could score so low where the target is met.
        if (probes_of(sample.task) or 0) >= 1000 and 1 - sample.scores().mean() > 50 * (1 - self.target):
            return False
        return self._gap(sample, self._level(sample), max(8, self.trials(sample) // 4))[0] >= 0

    def value_if_short(self, point: int) -> float | None:
        """The score at a point, if trials there show that it misses the target."""
        if self.passes(point) or not isinstance(self._last, Sample):
            return None
        value, _, high = self._last.extend(3, self.tick).estimate()
        return value if high < self.target else None

    def _gap(self, sample: Sample, level: float, most: int) -> tuple[float, bool]:
        """How far the score lies above a level, and whether that became clear within ``most`` trials."""
        probes = probes_of(sample.task)
        count = 16 if not probes else 8 if probes < 200 else 3
        while True:
            scores = sample.extend(min(count, most), self.tick).scores()
            binomial = level * (1 - level) / probes if probes else 0.0
            gap = float(scores.mean()) - level
            clear = abs(gap) > 3 * math.sqrt(max(scores.var(ddof=1), binomial) / len(scores))
            if clear or len(scores) >= most:
                return gap, clear
            count *= 2

    def _shortfall(self) -> str:
        if self._last is None or isinstance(self._last, Unsupported):
            return str(self._last or "nothing could be tried")
        value, low, high = self._last.estimate()
        digits = 3 + int(-math.log10(max(1 - low, 1e-13) / 10))
        return (
            f"{self.target:.12g} is not {'reached' if value < self.target else 'confirmed, for want of test data'}: "
            f"at dim {self._last.scheme.dim:,} with {self._last.task.items:,} {self._last.task.items_name}, "
            f"the value is {value:.{digits}g} ({low:.{digits}g} to {high:.{digits}g})"
        )

    def locate(self, start: int, factor: float) -> int:
        """The hardest point that seems to pass."""
        point = min(max(start, min(self.hard, self.easy)), max(self.hard, self.easy))
        passed = self.passes(point)
        while point != (self.hard if passed else self.easy):
            other = self._moved(point, 1 / factor if passed else factor)
            if self.passes(other) != passed:
                return self._bisected(*((other, point) if passed else (point, other)), self.passes)
            point, factor = other, min(2.0, factor**2)
        if passed:
            return point
        if isinstance(self._last, Unsupported):
            raise self._last
        raise NotReached(self._shortfall())

    def _with_margin(self, point: int) -> int:
        """At the threshold itself, the interval would straddle it."""
        eased = self._moved(point, _RESOLUTION)
        return eased if abs(eased - point) > 1 and not self.limit_at(point) else point

    def limit_at(self, point: int) -> str | None:
        """Why nothing harder can be tried, if that is so."""
        if point == self.hard:
            return "the search stops here"
        return self._refusals.get(point + (1 if self.hard > self.easy else -1))

    def confirm(self, point: int) -> Result:
        """The row of the first point from here whose interval, on fresh trials, lies above the target."""
        point, factor, tried = self._with_margin(point), _RESOLUTION, set()
        while True:
            cell = self.cell_at(point)
            task, scheme = cell.prepare()
            if (key := (scheme.dim, task.items)) not in tried:
                tried.add(key)
                sample = self._last = self.sampler(cell, "confirm")
                if self._confirms(sample):
                    return sample.row()
                factor = min(2.0, factor**1.3)
            if point == self.easy:
                raise NotReached(self._shortfall())
            point = self._moved(point, factor)

    def _as_predicted(self, guess: int) -> Result | None:
        """The confirmed row from just past theory's threshold, unless simulation there disagrees with theory."""
        point = self._with_margin(guess)
        try:
            sample = Sample(self.cell_at(point), "theory")
        except Unsupported:
            return None
        predicted, trials = theory_of(sample.task, sample.scheme), self.trials(sample)
        # Agreement shows little unless there are many errors to count.
        if predicted is None or 1 - predicted < (1 - self.target) / 2 or trials < max(8, self._precise_trials(sample)):
            return None
        if self._gap(sample, predicted, trials)[1]:
            return None
        return sample.row() if sample.estimate().low >= self.target else self.confirm(point)

    def solve(self, start: int) -> Result:
        """The confirmed row at the hardest point found. Without theory, the search begins at ``start``."""
        if (guess := self.guess()) is None:
            return self.confirm(self.locate(start, 2.0))
        return self._as_predicted(guess) or self.confirm(self.locate(guess, _RESOLUTION))


class _RareSearch(SizeSearch):
    """The same search, with estimates of rare errors in place of counts."""

    sampler = RareSample

    def _seems_to_pass(self, sample: Any) -> bool:
        return sample.extend(1, self.tick).estimate().low >= self.target

    def _confirms(self, sample: Any) -> bool:
        return sample.extend(sample.cell.trials or DEFAULT_DRAWS, self.tick).estimate().low >= self.target

    def _as_predicted(self, guess: int) -> None:
        return None


def size_search(
    cell_at: Callable[[int], Cell], hard: int, easy: int, like: Cell, target: float, tick: Progress
) -> SizeSearch:
    """By the estimator of rare errors, if counting them would be slow and it holds for cells ``like`` that one."""
    if target >= _SLOW_TO_COUNT:
        task = like.make_task()
        task.noise = parse_noise(like.noise, example := like.example_scheme(task))
        try:
            component_law(task, example)
            if target <= _MOST_COUNTED or hard < easy:  # otherwise the load that is found decides
                check_repeats(task, 1 - target)
            return _RareSearch(cell_at, hard, easy, target, tick)
        except NotEstimated:
            if target > _MOST_COUNTED:
                raise
    return SizeSearch(cell_at, hard, easy, target, tick)


def untold(share: float) -> None:
    """Progress that nobody watches."""


def dim_search(cell: Cell, target: float, max_dim: int, tick: Progress) -> SizeSearch:
    smallest = cell.smallest_dim(cell.make_task())
    if smallest > max_dim:
        raise NotReached(f"the smallest valid dim, {smallest:,}, is above max_dim")
    return size_search(lambda dim: replace(cell, dim=dim), smallest, max_dim, cell, target, tick)
