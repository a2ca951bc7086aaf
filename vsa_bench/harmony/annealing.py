"""Taking runs through their schedules, on all cores, in stretches between which Ctrl-C and the clock are heard."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from vsa_bench import kernels
from vsa_bench.errors import VsaError
from vsa_bench.harmony.batches import Batch, Moments
from vsa_bench.harmony.dynamics import Dynamics, batch_class
from vsa_bench.harmony.outcomes import Trace
from vsa_bench.harmony.schedules import Curve
from vsa_bench.returns import returned_numbers

TRACE_POINTS = 300
_MOST_STEPS_A_STRETCH = 4096
_FLOATS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Annealing:
    """A dynamics, the length of its runs, and whatever the user put in place of its own schedules."""

    dynamics: Dynamics
    key: int
    steps: int = 1
    lam: Curve | None = None
    temperature: Curve | None = None
    """In the grammar's units."""
    start: np.ndarray | None = None
    steer: Callable[[float], None] | None = None
    """Sets the landscape's input for a given progress."""
    interlude: tuple[Annealing, range] | None = None

    @cached_property
    def kind(self) -> type[Batch]:
        return batch_class(self.dynamics)

    @cached_property
    def nanoseconds(self) -> float:
        return self.kind.nanoseconds(self.dynamics)

    @cached_property
    def batch_size(self) -> int:
        return self.kind.size(self.dynamics)

    def effort(self, runs: int, steps: int) -> float:
        """In estimated nanoseconds, with those that it takes to set up each run and batch and to count the answers."""
        return runs * (self.nanoseconds * (steps + 4) + 2000 + 150_000 / self.batch_size)

    def meanwhile(self, given: Annealing, span: range) -> Annealing:
        """With those schedules that ``given`` has, laid over a span of the steps."""
        return replace(self, interlude=(given, span), steer=given.steer)

    def _schedule(self, name: str, steps: np.ndarray) -> tuple[Any, np.ndarray]:
        """The user's lam, temperature or steer, or None; and its progress at these steps."""
        given, span = self.interlude or (self, None)
        if span is None or getattr(given, name) is None:
            given, span = self, range(self.steps)
        return getattr(given, name), np.minimum((steps - span.start) / max(1, len(span) - 1), 1)

    def moments(self, steps: np.ndarray) -> Moments:
        def own(method: Callable[..., Any], *arguments: np.ndarray) -> np.ndarray:
            values = method(*arguments)
            return returned_numbers(method, np.full(len(steps), values) if np.isscalar(values) else values, steps.shape)

        dynamics, progress = self.dynamics, np.minimum(steps / max(1, self.steps - 1), 1)
        curve, along = self._schedule("lam", steps)
        lam = curve(along) if curve else own(dynamics.lam, progress)
        curve, along = self._schedule("temperature", steps)
        temperature = curve(along) / dynamics.landscape.scale if curve else own(dynamics.temperature, progress)
        dt = own(dynamics.step_size, progress, lam) if dynamics.dt is None else np.full(len(lam), dynamics.dt)
        noise = own(dynamics.noise, progress, lam, temperature) * np.sqrt(dt)
        return Moments(*np.array([progress, lam, temperature, dt, noise, own(dynamics.relaxation, lam)], np.float64))

    def batches(self, runs: range) -> list[Batch]:
        if self.steer:
            self.steer(0.0)
        parts = (runs[at : at + self.batch_size] for at in range(0, len(runs), self.batch_size))
        return [self.kind(self.dynamics, self.start, self.key, part) for part in parts]

    def waves(self, runs: int) -> Iterator[range]:
        """As many runs at a time as may be in memory at once."""
        size, width = self.batch_size, max(self.dynamics.landscape.size, self.dynamics.medium.rank)
        wave = size * max(kernels.threads.count(), min(64, _FLOATS_AT_ONCE // (size * width)))
        return (range(first, min(first + wave, runs)) for first in range(0, runs, wave))

    def _advance(self, batches: list[Batch], steps: int) -> None:
        moments = self.moments(numbers := batches[0].steps_taken + np.arange(steps))
        if self.steer:
            self.steer(float(self._schedule("steer", numbers)[1][0]))
        nanoseconds = self.nanoseconds * steps * sum(len(batch.runs) for batch in batches)
        threads = len(kernels.threads.ranges(len(batches), nanoseconds))
        kernels.threads.spread(lambda batch: batch.advance(moments), batches, threads)
        for batch in batches:
            batch.steps_taken += steps
            if batch.diverged():
                raise VsaError(
                    f"a run diverged by step {batch.steps_taken:,} of {self.steps:,}; lower dt or the temperature, "
                    "raise the bowl, or leave them to their defaults"
                )

    def stretches(self, batches: list[Batch], steps: int, seconds: float = 0.1) -> Iterator[int]:
        """Take that many steps, yielding the number taken so far about this often."""
        done, stride = 0, seconds * 5e8 / (self.nanoseconds * sum(len(batch.runs) for batch in batches))
        while done < steps:
            count = 1 if self.steer else max(1, min(int(stride), _MOST_STEPS_A_STRETCH, steps - done))
            start = time.perf_counter()
            self._advance(batches, count)
            done, stride = done + count, count * seconds / (time.perf_counter() - start + 1e-6)
            yield done

    def trace(self, runs: range, run: int, steps: int) -> Trace:
        """One run of a batch, taken again for that many steps, with stops on the way."""
        (batch,), landscape = self.batches(runs), self.dynamics.landscape
        stops = np.unique(np.linspace(0, steps, TRACE_POINTS + 1).round().astype(int))
        rows, harmonies = [], []
        for stop in stops.tolist():
            list(self.stretches([batch], stop - batch.steps_taken))
            rows.append(batch.activations()[run - runs.start].copy())
            harmonies.append(float(landscape.harmony(rows[-1][None])[0]) * landscape.scale + landscape.offset)
        labels, moments = [landscape.grammar.label(index) for index in range(landscape.size)], self.moments(stops)
        return Trace(
            run, labels, stops, np.array(rows), np.array(harmonies), moments.lam, moments.temperature * landscape.scale
        )
