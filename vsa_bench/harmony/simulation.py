"""Advancing many runs through their schedules, on all cores, in rounds between which Ctrl-C is heard."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.stream import derive
from vsa_bench.errors import VsaError
from vsa_bench.harmony import schedules
from vsa_bench.harmony.batches import LANES, Batch, Fused, fused_arguments
from vsa_bench.harmony.checks import LARGEST
from vsa_bench.harmony.dynamics import Dynamics, Moments
from vsa_bench.harmony.media import Span
from vsa_bench.harmony.outcomes import Trace

Progress = Callable[[float], None]

TRACE_POINTS = 300

_DIVERGED = 1e6
_ROUND_SECONDS = 0.1  # between chances to report progress and to take Ctrl-C
_MOST_STEPS_A_ROUND = 4096
_FLOATS_AT_ONCE = 1 << 22
_DEFAULT_WORK = 1e11  # multiplications: about a second
_SMALL_WORK = 2e7
_MOST_DEFAULT_STEPS = 12_000


class Simulation:
    """A dynamics on a medium, with its schedules and its noise."""

    def __init__(
        self,
        dynamics: Dynamics,
        steps: int | None,
        seed: int,
        lam: schedules.Schedule | None = None,
        temperature: schedules.Schedule | None = None,
        start: np.ndarray | None = None,
    ) -> None:
        self.dynamics, self.key = dynamics, derive(seed, "anneal")
        self._lam = dynamics.lam if lam is None else schedules.curve(lam, "lambda", 1)
        self._temperature: schedules.Curve = dynamics.temperature
        if temperature is not None:
            given = schedules.curve(temperature, "the temperature", LARGEST, geometric=True)
            self._temperature = lambda progress: given(progress) / dynamics.landscape.scale
        self._arguments = fused_arguments(dynamics)
        medium = dynamics.medium
        self.start = (
            medium.encode(np.asarray(dynamics.start(), np.float32)[None]) if start is None else medium.hold(start[None])
        )
        self.cost = medium.cost + dynamics.landscape.weights.nnz + 40 * (dynamics.landscape.size + medium.rank)
        """Multiplications for one step of one run."""
        if self._arguments is None:
            self.cost *= 4
        self.steps = steps or self._default_steps()

    def _default_steps(self) -> int:
        """More where steps cost next to nothing, or where the user's are short."""
        dynamics, usual, factor = self.dynamics, self.dynamics.default_steps, 1.0
        if self._arguments is not None:
            factor = min(_SMALL_WORK / (self.cost * usual), _MOST_DEFAULT_STEPS / usual)
        if dynamics.dt is not None:
            progress = np.linspace(0, 1, 50)
            factor = max(factor, min(100, np.mean(dynamics.step_size(progress, self._lam(progress))) / dynamics.dt))
        return usual * int(max(1, factor))

    def default_runs(self) -> int:
        affordable = 2 ** math.floor(math.log2(_DEFAULT_WORK / (self.cost * self.dynamics.default_steps)))
        return int(min(512, max(affordable, 2 * LANES if isinstance(self.dynamics.medium, Span) else 2)))

    def moments(self, steps: range) -> Moments:
        dynamics, progress = self.dynamics, np.array(steps) / max(1, self.steps - 1)
        lam, temperature = self._lam(progress), self._temperature(progress)
        dt = dynamics.step_size(progress, lam) if dynamics.dt is None else np.full(len(lam), dynamics.dt)
        noise = dynamics.noise(progress, lam, temperature) * np.sqrt(dt)
        parts = np.broadcast_arrays(progress, lam, temperature, dt, noise, dynamics.relaxation(lam))[1:]
        return Moments(*np.array(parts, np.float64))

    def batch(self, runs: range) -> Batch:
        if self._arguments is None:
            return Batch(self.dynamics, self.start, self.key, runs)
        return Fused(self.dynamics, self.start, self.key, runs, self._arguments)

    def batch_size(self) -> int:
        """It depends on the problem alone, since BLAS may round differently for another number of rows."""
        if isinstance(self.dynamics.medium, Span):
            return LANES if self._arguments and self.cost > 5e4 else 4 * LANES
        return int(min(4 * LANES, max(1, 1e8 / self.cost)))

    def advance(self, batches: list[Batch], steps: range) -> None:
        moments = self.moments(steps)
        nanoseconds = self.cost * len(steps) * sum(len(batch.runs) for batch in batches) / 40
        threads = len(kernels.threads.ranges(len(batches), nanoseconds))
        kernels.threads.spread(lambda batch: batch.advance(moments, steps.start), batches, threads)
        if not all(batch.largest() < _DIVERGED for batch in batches):
            raise VsaError(
                f"a run diverged by step {steps.stop:,} of {self.steps:,}; lower dt or the temperature, raise the "
                "bowl, or leave them to their defaults"
            )

    def finished(self, runs: int, progress: Progress | None) -> Iterator[Batch]:
        """Every batch, after its last step. Only so many are in memory at once."""
        size, width = self.batch_size(), max(self.dynamics.landscape.size, self.dynamics.medium.rank)
        wave = size * max(kernels.threads.count(), min(64, _FLOATS_AT_ONCE // (size * width)))
        for first in range(0, runs, wave):
            count = min(wave, runs - first)
            batches = [self.batch(range(at, min(at + size, runs))) for at in range(first, first + count, size)]
            done, stride = 0, _ROUND_SECONDS * 1e10 / (self.cost * count)
            while done < self.steps:
                steps = range(done, min(self.steps, done + max(1, min(int(stride), _MOST_STEPS_A_ROUND))))
                start = time.perf_counter()
                self.advance(batches, steps)
                done, stride = steps.stop, len(steps) * _ROUND_SECONDS / (time.perf_counter() - start + 1e-6)
                if progress:
                    progress((first + count * done / self.steps) / runs)
            yield from batches

    def trace(self, runs: range, run: int) -> Trace:
        """One run of a batch, taken again with stops on the way."""
        batch, landscape = self.batch(runs), self.dynamics.landscape
        stops = np.unique(np.linspace(0, self.steps, TRACE_POINTS + 1).round().astype(int))
        rows = [batch.activations()[run - runs.start].copy()]
        for start, stop in zip(stops[:-1], stops[1:], strict=True):
            for at in range(start, stop, _MOST_STEPS_A_ROUND):
                self.advance([batch], range(at, min(at + _MOST_STEPS_A_ROUND, stop)))
            rows.append(batch.activations()[run - runs.start].copy())
        activations, progress = np.array(rows), np.minimum(stops / max(1, self.steps - 1), 1)
        grammar = self.dynamics.medium.realization.grammar
        return Trace(
            run,
            [grammar.label(index) for index in range(len(grammar))],
            stops,
            activations,
            landscape.harmony(activations).astype(np.float64) * landscape.scale + landscape.offset,
            self._lam(progress),
            self._temperature(progress) * landscape.scale,
        )
