"""How much effort a search spends, on which variant of its dynamics, and when it stops."""

from __future__ import annotations

import itertools
import math
import time
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numba.core import event

from vsa_bench import kernels
from vsa_bench.algebra.stream import derive
from vsa_bench.harmony.annealing import Annealing
from vsa_bench.harmony.batches import LANES, Batch
from vsa_bench.harmony.media import Neurons
from vsa_bench.harmony.outcomes import Proof
from vsa_bench.harmony.tally import Tally
from vsa_bench.progress import Progress

MAX_RUNS = 10**8
MAX_STEPS = 10**9

# Effort is in the nanoseconds that batches estimate for themselves, on one core.
_EFFORT_FOR_A_BINDING = 2e6
_LEAST_EFFORT, _MOST_EFFORT = 1.5e7, 4e9
_FIRST_ROUND = 1e6
_FEWEST_STEPS = 16
_AGREEING_RUNS = 12


class Clock(event.Listener):
    """Seconds since it was made, less those that numba spends on compiling and loading kernels."""

    def __init__(self) -> None:
        self._start, self._waiting, self._since = time.perf_counter(), 0, 0.0

    def on_start(self, _: event.Event) -> None:
        self._waiting += 1
        if self._waiting == 1:
            self._since = time.perf_counter()

    def on_end(self, _: event.Event) -> None:
        self._waiting -= 1
        if not self._waiting:
            self._start += time.perf_counter() - self._since

    def seconds(self) -> float:
        return time.perf_counter() - self._start


class Origin(NamedTuple):
    """Enough to take one run again."""

    annealing: Annealing
    batch: range
    run: int
    steps: int


class Limits(NamedTuple):
    runs: int | None
    steps: int | None
    seconds: float | None
    harmony: float | None


class _Stop(Exception):
    """Its argument says why."""


def _steps_of(batch: Batch) -> int:
    return batch.steps_taken if batch.finished_at is None else batch.finished_at


def default_steps(annealing: Annealing, runs: int | None) -> int:
    """More where steps cost next to nothing, or where the user's are short."""
    dynamics, usual, factor = annealing.dynamics, annealing.dynamics.default_steps, 1.0
    if dynamics.restarts:
        affordable = _effort(annealing) / 4 / (annealing.nanoseconds * max(runs or 0, 2 * LANES))
        return int(max(2 * usual, affordable))
    if annealing.kind is not Batch:
        factor = min(5e5 / (annealing.nanoseconds * usual), 12_000 / usual)
    if dynamics.dt is not None:
        moments = replace(annealing, steps=50).moments(np.arange(50))
        factor = max(factor, min(100, np.mean(dynamics.step_size(moments.progress, moments.lam)) / dynamics.dt))
    return usual * int(max(1, factor))


def default_runs(annealing: Annealing) -> int:
    affordable = 2 ** math.floor(math.log2(2.5e9 / (annealing.nanoseconds * annealing.dynamics.default_steps)))
    return int(min(512, max(affordable, 2 if isinstance(annealing.dynamics.medium, Neurons) else 2 * LANES)))


def _effort(annealing: Annealing) -> float:
    """In proportion to the problem, within a limit that still gives a large one runs of the usual length."""
    usual = 16 * annealing.nanoseconds * annealing.batch_size * annealing.dynamics.default_steps
    return max(usual, min(_MOST_EFFORT, _EFFORT_FOR_A_BINDING * annealing.dynamics.landscape.size))


class Search:
    """Rounds of runs, whose answers go to a tally."""

    def __init__(self, tally: Tally, limits: Limits, clock: Clock, progress: Progress | None, keep: bool) -> None:
        self.tally, self.limits, self.clock, self.progress = tally, limits, clock, progress
        self.runs = self.longest = 0
        self.activations: list[np.ndarray] | None = [] if keep else None
        self.first: Any = None
        self.proof: Proof | None = None
        self.spent, self._planned, self._best_legal = 0.0, math.inf, -math.inf
        self._offset = tally.grammar.clamped_harmony(tally.kept) if tally.grammar.clamp else 0.0

    def run(self, variants: list[Annealing]) -> str:
        """Search, and say what ended it."""
        limits, first = self.limits, variants[0]
        try:
            if limits.runs is None and (limits.seconds or (first.dynamics.restarts and limits.steps is None)):
                self._in_growing_rounds(variants)
            else:
                self._once(variants, limits.runs or default_runs(first))
        except _Stop as reason:
            ending = str(reason)
        else:
            ending = "runs"
        if self.progress:
            self.progress(1.0)
        return ending

    def _once(self, variants: list[Annealing], runs: int) -> None:
        steps = self.limits.steps or default_steps(variants[0], runs)
        shares = [len(range(place, runs, len(variants))) for place in range(len(variants))]
        self._planned = sum(each.effort(share, steps) for each, share in zip(variants, shares, strict=True))
        for annealing, share in zip(variants, shares, strict=True):
            self._round(replace(annealing, steps=steps), share)

    def _in_growing_rounds(self, variants: list[Annealing]) -> None:
        """Each round doubles the effort. A variant that falls behind the others has less of the next.

        So has the first variant, the plain one, if it only ties with another and the round found nothing new.
        """
        first, limits, shares = variants[0], self.limits, np.ones(len(variants))
        # With a target or a deadline the result depends on the clock anyway, so then every core gets a batch.
        batches = kernels.threads.count() if limits.seconds or limits.harmony is not None else 2
        effort = first.nanoseconds * first.batch_size * (limits.steps or first.dynamics.default_steps)
        if limits.seconds and not limits.steps:
            effort = min(effort, limits.seconds * 1e9 / 8)
        effort, stretch = max(_FIRST_ROUND, effort) * batches, 1.0
        began, self._planned = self.clock.seconds(), math.inf if limits.seconds else _effort(first)
        # A smaller share means shorter runs, so with too little a variant could never show its worth.
        least = np.append(0.1, np.full(len(variants) - 1, 1 / len(variants)))
        # Few roles gain more from further runs than from longer ones.
        lengthening = 1 + 0.7 * min(1, len(first.dynamics.landscape.sizes) / 64)
        for number in itertools.count():
            room = self._planned - self.spent
            if limits.seconds and number:
                now = self.clock.seconds()
                room = 0.95 * (limits.seconds - now) * self.spent / (now - began)
            # A round that would leave little room takes it all, and so cools just as the effort or the time ends.
            last = room < 1.5 * effort * shares.sum()
            scale = max(room / (effort * shares.sum()), 1e-9) if last else 1.0
            found, before = [], self.tally.best
            for annealing, share in zip(variants, shares.tolist(), strict=True):
                size = annealing.batch_size * batches
                allowed = effort * scale * share
                wanted = min(
                    allowed / (annealing.nanoseconds * size), annealing.dynamics.default_steps * stretch * scale
                )
                length = limits.steps or int(np.clip(wanted, _FEWEST_STEPS, MAX_STEPS))
                sized = replace(annealing, steps=length, key=derive(annealing.key, number))
                found.append(self._round(sized, size * max(1, round(allowed / annealing.effort(size, length)))))
            self._stop_if_done(found, last)
            best = np.array([harmonies.max(initial=-math.inf) for harmonies in found])
            leading = best >= best.max()
            leading[0] &= self.tally.best > before or not leading[1:].any()
            shares = np.where(leading, 1, np.maximum(shares / 3, least))
            effort, stretch = effort * scale * 2, stretch * scale * lengthening

    def _stop_if_done(self, found: list[np.ndarray], last: bool) -> None:
        free, best, limits = self.tally.free, self.tally.best, self.limits
        if self.proof:  # such a grammar's weights are not written out
            if self.proof.bound <= self._best_legal + self.proof.tolerance:
                raise _Stop("optimum")
            if last and not limits.seconds:
                raise _Stop("effort")
            return
        rewards = float(free.weights.data.clip(0).sum()) / 2
        ceiling = np.maximum.reduceat(free.bias + free.input, free.starts[:-1]).sum() + rewards + self._offset
        if best >= ceiling:
            raise _Stop("optimum")
        if limits.seconds:
            return
        if last:
            raise _Stop("effort")
        # Under penalties alone, runs readily agree on paying the last one or two, so agreement shows little.
        if rewards and limits.harmony is None and self.spent > max(self._planned / 16, _LEAST_EFFORT):
            agreeing = [np.count_nonzero(np.isclose(harmonies, best, 1e-13, 0)) for harmonies in found]
            if any(count >= max(_AGREEING_RUNS, len(each) / 3) for count, each in zip(agreeing, found, strict=True)):
                raise _Stop("agreement")

    def _round(self, annealing: Annealing, runs: int) -> np.ndarray:
        """The Harmonies of the answers that these runs give."""
        limits, found = self.limits, [np.empty(0)]
        for wave in annealing.waves(runs):
            batches, before = annealing.batches(wave), self.spent
            pause = (
                0.1 if limits.harmony is None and not limits.seconds else min(0.1, 0.002 + self.clock.seconds() / 20)
            )
            for done in annealing.stretches(batches, annealing.steps, min(pause, (limits.seconds or math.inf) / 50)):
                self.spent = before + annealing.effort(len(wave), done)
                share = max(self.spent / self._planned, self.clock.seconds() / (limits.seconds or math.inf))
                if self.progress and share < 1:
                    self.progress(share)
                if all(batch.finished_at is not None for batch in batches):
                    self.spent = before + sum(annealing.effort(len(each.runs), _steps_of(each)) for each in batches)
                    break
                if self._out_of_time() or self._seems_reached(batches):
                    break
            found.append(self._collect(annealing, batches))
            if self._reached(self.tally.best):
                raise _Stop("stop_at")
            if self._out_of_time():
                raise _Stop("time_limit")
        return np.concatenate(found)

    def _out_of_time(self) -> bool:
        return self.clock.seconds() >= (self.limits.seconds or math.inf)

    def _reached(self, harmony: float) -> bool:
        target = self.limits.harmony
        return target is not None and harmony >= target - 1e-12 * max(abs(target), abs(self._offset))

    def _seems_reached(self, batches: list[Batch]) -> bool:
        """A batch's running total may be off by rounding, so its answers are checked before it is cut short."""
        if self.limits.harmony is None:
            return False
        batch = max(batches, key=lambda batch: batch.best_harmony())
        slack = 0 if batch.proof() else 1e-6 * (batch.landscape.scale + abs(self.limits.harmony))
        if not self._reached(batch.best_harmony() + self._offset + slack):
            return False
        return self._reached(self.tally.harmonies(batch.answers()[1]).max(initial=-math.inf))

    def _collect(self, annealing: Annealing, batches: list[Batch]) -> np.ndarray:
        answers, steps = [batch.answers() for batch in batches], max(map(_steps_of, batches))
        numbers = np.concatenate([batch.runs.start + rows for batch, (rows, _) in zip(batches, answers, strict=True)])
        self.runs, self.longest = self.runs + sum(len(batch.runs) for batch in batches), max(self.longest, steps)

        def origin(run: int) -> Origin:
            return Origin(annealing, batches[(run - batches[0].runs.start) // annealing.batch_size].runs, run, steps)

        self.first = self.first or origin(0)
        for batch in batches:
            if proof := batch.proof():
                proof = proof._replace(bound=proof.bound + self._offset)
                self.proof = min(self.proof or proof, proof, key=lambda each: each.bound)
                self._best_legal = max(self._best_legal, batch.best_harmony() + self._offset)
        if self.activations is not None:
            self.activations += [batch.activations().copy() for batch in batches]
        return self.tally.add(np.concatenate([states for _, states in answers]), lambda row: origin(int(numbers[row])))
