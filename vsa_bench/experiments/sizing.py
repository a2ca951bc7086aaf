"""The smallest size, or the greatest load, that meets a target.

Theory gives the first guess, which stands if simulation agrees with it. Otherwise a search stops sampling as
soon as a point is clearly above or below the target, so its trials go to the points near it. Fresh trials
confirm the answer.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from vsa_bench.algebra.cells import NoCells
from vsa_bench.algebra.task import Result
from vsa_bench.errors import MAX_DIM, TooLarge, Unsupported
from vsa_bench.experiments import budget
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.trials import Sample, probes_of, theory_of
from vsa_bench.host import assembly
from vsa_bench.progress import Progress

DEFAULT_MAX_DIM = 1 << 17
MAX_ITEMS = 1 << 16
_ERRORS_TO_CONFIRM = 600  # expected at the target, which fixes the error rate to about 8%
_RESOLUTION = 1.02
_MOST_BITS_PER_DIM = 8  # five times what the best decoders recall
_QUICK_TO_SEARCH = 1 << 28  # items times dim


class NotReached(Unsupported):
    """No size or load in range meets the target."""


class _SizeSearch:
    """Along one whole number, from its ``hard`` end, where the score is lowest, to its ``easy`` end."""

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

    def _confirms(self, sample: Sample) -> bool:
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
                self._samples[key] = Sample(cell, "search")
        except NoCells:
            raise
        except Unsupported as error:
            if isinstance(error, TooLarge) and self.easy > self.hard:
                raise TooLarge(f"{self._shortfall()}; beyond that, {error}") from None
            self._last, self._refusals[point] = self._last or error, str(error)
            return False
        self._last = self._samples[key]
        return self._gap(self._last, self.target, max(8, self.trials(self._last) // 4))[0] >= 0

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
        if not isinstance(self._last, Sample):
            return str(self._last or "nothing could be tried")
        value, low, high = self._last.estimate()
        return (
            f"{self.target:g} is not {'reached' if value < self.target else 'confirmed, for want of test data'}: "
            f"at dim {self._last.scheme.dim:,} with {self._last.task.items:,} items, "
            f"the value is {value:.4g} ({low:.4g} to {high:.4g})"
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
                sample = self._last = Sample(cell, "confirm")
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


def _ticker(progress: Progress | None) -> Progress:
    """A search's length is unknown, so this reports as if a few more samples remained."""
    finished = 0

    def tick(share: float) -> None:
        nonlocal finished
        finished += share == 1
        if progress:
            progress(finished / (finished + 12))

    return tick


def _dim_search(cell: Cell, target: float, max_dim: int, tick: Progress) -> _SizeSearch:
    smallest = cell.smallest_dim(cell.make_task())
    if smallest > max_dim:
        raise NotReached(f"the smallest valid dim, {smallest:,}, is above max_dim")
    return _SizeSearch(lambda dim: replace(cell, dim=dim), smallest, max_dim, target, tick)


def _refuse_if_far_out_of_reach(cell: Cell, target: float, max_dim: int) -> None:
    """A search would find that out only after its largest and slowest trials."""
    task = cell.make_task()
    if task.items * max_dim < _QUICK_TO_SEARCH:
        return
    if (predicted := _dim_search(cell, target, MAX_DIM, lambda share: None).guess()) is not None:
        least, claim = predicted // 2, f"theory puts {target:g} near dim {float(f'{predicted:.2g}'):,.0f}"
    elif "bits_per_dim" in task.columns:
        space = assembly.example_scheme(cell.scheme).space
        at_dim_one = dict.fromkeys(("value", "low", "high"), target) | {"real_dim": space.real_dim / space.dim}
        least = min(int(task.extras(cell.blank_row() | at_dim_one)["bits_per_dim"] / _MOST_BITS_PER_DIM), MAX_DIM)
        claim = f"{target:g} takes a dim of {least:,} or more, even at {_MOST_BITS_PER_DIM} bits recalled for each"
    else:
        return
    try:
        replace(cell, dim=max(1, min(least, max_dim))).prepare()
    except TooLarge as error:
        raise TooLarge(f"{claim}, and at dim {min(least, max_dim):,} {error}") from None
    except Unsupported:
        return
    if least > max_dim:
        raise NotReached(f"{claim}, which is far above max_dim, {max_dim:,}")


def _room(cell: Cell, dim: int, cost: str, most: float) -> int:
    """About the largest ``dim`` at which a cell costs no more than ``most``, from its cost at another."""
    if cost == "bytes":
        return budget.within_bytes(cell, most).dim
    sample = Sample(replace(cell, dim=dim), "bytes")
    return int(sample.scheme.dim * most / sample.costs()[cost])


def _cheapest(cell: Cell, own: Result | None, target: float, max_dim: int, cost: str, tick: Progress) -> Result:
    """``own``, the row for the scheme's own storage, with the cheapest of it and each quantisation added."""
    best, refusal = own and own | {"quantize": None}, None
    notes, start = budget.untried(cell), own["dim"] if own else 256
    # Fewer bits need a larger dim, unless they also leave fewer bits to go wrong.
    only_loses = not any(step.model.defines("corrupt_bits") for step in cell.make_task().noise)
    for bits in budget.bit_widths(replace(cell, dim=start)):
        narrow, room = budget.quantized(cell, bits), max_dim
        try:
            if best is None:
                _refuse_if_far_out_of_reach(narrow, target, max_dim)
            elif best.get(cost):
                # One look at the size that would just save something rules most settings out.
                room = _room(narrow, start, cost, best[cost] * 0.98)
                if only_loses and room < start * (0.95 if cost == "bytes" else 1):
                    break
                if room <= 4 * start and not _dim_search(narrow, target, max_dim, tick).passes(room):
                    continue
            else:
                break
            found = _dim_search(narrow, target, min(room, max_dim), tick).solve(start) | {"quantize": bits}
            best = found if best is None or found[cost] < best[cost] else best
            start = start if own else best["dim"]
        except Unsupported as error:
            refusal = refusal or error
            notes += budget.past_limit(bits, error)
    if best is None:
        raise refusal or AssertionError
    return budget.noted(own or best, notes) | {"best_quantized": best}


def smallest_dim(
    cell: Cell, target: float, max_dim: int, quantize: bool, cost: str, progress: Progress | None
) -> Result:
    """The row at the smallest ``dim`` found. Its ``best_quantized`` is the row that is least in the column ``cost``.

    Where the noise can strike only a quantised trace, that row is both.
    """
    tick = _ticker(progress)
    search = _dim_search(cell, target, max_dim, tick)
    try:
        _refuse_if_far_out_of_reach(cell, target, max_dim)
        row = search.solve(256)
    except NoCells:
        if not (quantize and budget.bit_widths(cell)):
            raise
        return _cheapest(cell, None, target, max_dim, cost, tick)
    if not quantize:
        return row
    if not row["bytes"]:
        return row | {"best_quantized": row | {"quantize": None}}
    return _cheapest(cell, row, target, max_dim, cost, tick)


def most_items(cell: Cell, target: float, size: float | None, progress: Progress | None) -> Result:
    """The row at the most items found for the cell's ``dim`` or, with the best quantisation, for ``size`` bytes."""
    tick = _ticker(progress)

    def search_at(bits: int | None) -> _SizeSearch:
        def cell_at(items: int) -> Cell:
            loaded = budget.quantized(replace(cell, items=items), bits)
            return loaded if size is None else budget.within_bytes(loaded, size)

        return _SizeSearch(cell_at, MAX_ITEMS, 1, target, tick)

    task, scheme = replace(cell, items=1).prepare()
    if task.ignores_load(scheme):
        raise Unsupported("its score on this task is the same for any number of items; use measure to see it")
    if size is None:
        search = search_at(None)
        return _noting_limit(search, search.solve(8))
    best, refusal, notes = None, None, budget.untried(cell)
    for bits in (None, *budget.bit_widths(replace(cell, items=min(8, task.vocab)))):
        search = search_at(bits)
        try:
            if best is None or search.passes(best[0] + 1):
                best = (search.locate(best[0] + 1 if best else max(1, int(size / 16)), 2.0), search, bits)
        except Unsupported as error:
            refusal = refusal or error
            notes += budget.past_limit(bits, error)
    if best is None:
        raise refusal or AssertionError
    return budget.noted(_noting_limit(best[1], best[1].confirm(best[0])), notes) | {"quantize": best[2]}


def _noting_limit(search: _SizeSearch, row: Result) -> Result:
    limit = search.limit_at(row["items"])
    return row | {"reason": f"more items were not tried: {limit}"} if limit else row
