"""The further trials that locate the crossings of one curve, as a job that is stored like a cell."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from vsa_bench.algebra.task import Result, Task
from vsa_bench.errors import Unsupported, VsaError, describe_failure
from vsa_bench.experiments import budget, spelling
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.crossing import Point, Stretch
from vsa_bench.experiments.jobs import Job
from vsa_bench.experiments.ladder import locate
from vsa_bench.experiments.sweeps import Layout, Sweep, column, point, positioned, with_level
from vsa_bench.experiments.trials import Sample, probes_of
from vsa_bench.host.noise_strings import parse_noise
from vsa_bench.kernels import interrupts
from vsa_bench.progress import Progress

_ERRORS_A_RUNG = 40
_FEWEST_TRIALS = 24
_RUNGS_A_CROSSING = 4


@dataclass(frozen=True)
class CrossingJob:
    job: Job
    """Of the curve's cell that lies nearest to the level."""
    cells: list[str]
    """The keys of the curve's rows."""
    layout: Layout
    positions: list[tuple[float, float]]
    stretches: list[Stretch]
    quantize: dict[float, int | None]
    """Within a budget of bytes, the setting that did best at each place of the grid."""

    timed = False

    @classmethod
    def of(cls, sweep: Sweep, layout: Layout, jobs: Mapping[str, Job]) -> "CrossingJob":
        """``jobs`` are those of the cells, by key."""
        level, keys = sweep.stretches[0].level, [answer.keys[0] for answer in sweep.answers]
        nearest = min(sweep.answers, key=lambda answer: abs(answer.row["value"] - level))
        quantize = {
            each.place: answer.row.get("quantize") for each, answer in zip(sweep.points, sweep.answers, strict=True)
        }
        return cls(jobs[nearest.keys[0]], keys, layout, sweep.positions, sweep.stretches, quantize)

    def question(self) -> dict[str, Any]:
        """With the code and inputs of `job`, this fixes the result."""
        ways = [stretch.falling for stretch in self.stretches]
        axis = {"along": self.layout.along, "x": self.layout.x}
        return {"cells": self.cells, **axis, "level": self.stretches[0].level, "ways": ways}

    def blank_row(self, status: str, reason: str) -> Result:
        return self.question() | {"scheme": self.job.cell.scheme, "status": status, "reason": reason}

    def run_guarded(self, progress: Progress | None = None) -> Result:
        """The crossings, with the estimate at each rung. Any error leaves the report to give brackets."""
        try:
            with interrupts.heard():
                curve = _MovedCell(self, progress)
                found = [locate(stretch, curve) for stretch in self.stretches]
        except Unsupported as error:
            return self.blank_row("not supported", str(error))
        except Exception as error:
            return self.blank_row("failed", describe_failure(error))
        crossings = [positioned(each, dict(self.positions + curve.positions).items()) for each in found]
        return self.blank_row("ok", "") | msgspec.to_builtins(
            {"trials": curve.trials, "crossings": crossings, "rungs": curve.rungs}
        )


class _MovedCell:
    """A `ladder.Measurable` that moves one setting of a cell."""

    def __init__(self, asked: CrossingJob, progress: Progress | None) -> None:
        self.asked, self.progress, self.level = asked, progress, asked.stretches[0].level
        self.layout, task = asked.layout, asked.job.cell.make_task()
        self.whole, self.lowest = self._is_whole(task), task.lowest
        self.shared_error = type(task).widened is not Task.widened
        self.usual = asked.job.cell.trial_count(task)
        self.room = max(1e-6, min(1 - self.level, self.level - self.lowest))
        wanted = math.ceil(_ERRORS_A_RUNG / self.room / (probes_of(task) or math.inf))
        self.trials = max(_FEWEST_TRIALS, min(max(wanted, self.usual), 4 * self.usual))
        self.positions: list[tuple[float, float]] = []
        self.rungs: list[Result] = []
        self._chosen: dict[float, tuple[Cell, int | None]] = {}

    def _is_whole(self, task: Task) -> bool:
        along, step = self.layout.along, self.layout.noise_step
        if along in ("dim", "items", "vocab", "bytes", "correlation"):
            return along in ("dim", "items", "vocab")
        steps = parse_noise(self.asked.job.cell.noise)
        declared = task.options[along] if step is None else steps[step % len(steps)].model.levels
        if declared.choices or declared.kind not in (int, float):
            raise Unsupported(f"{along} takes no values between those given")
        return declared.kind is int

    def _job_at(self, place: float) -> Job:
        job, along, step = self.asked.job, self.layout.along, self.layout.noise_step
        value: Any = int(place) if self.whole else place
        if along == "bytes":
            return replace(job, bytes=value)
        if step is not None:
            value = with_level(job.cell.noise, step, spelling.of_value(value))
        fields = along in ("dim", "items", "vocab", "correlation", "noise")
        return replace(
            job, cell=replace(job.cell, **{along: value} if fields else {"options": job.cell.options | {along: value}})
        )

    def snapped(self, place: float) -> float | None:
        place = math.floor(place + 1e-9) if self.whole else float(f"{place:.9g}")
        try:
            (job := self._job_at(place)).check()
            if job.bytes is not None:
                return place
            scheme = job.cell.prepare()[1]
        except VsaError:
            return None
        return scheme.dim if self.layout.along == "dim" else place

    def _cell_at(self, place: float) -> tuple[Cell, int | None]:
        """With the quantisation that was chosen for it."""
        job, chosen = self._job_at(place), self.asked.quantize
        if job.bytes is None:
            return job.cell, None
        before = max((each for each in chosen if each <= place), default=min(chosen))
        after = min((each for each in chosen if each >= place), default=max(chosen))
        if chosen[before] == chosen[after]:  # choosing again would take as many trials as a rung
            with suppress(Unsupported):
                return budget.within_bytes(budget.quantized(job.cell, chosen[before]), job.bytes), chosen[before]
        return budget.best_within_bytes(job.cell, job.bytes)[:2]

    def _sample(self, place: float, purpose: str) -> Sample:
        if place not in self._chosen:
            self._chosen[place] = self._cell_at(place)
        return Sample(self._chosen[place][0], (purpose, float(place)))  # or two values of an option would share draws

    def _point(self, place: float, sample: Sample) -> tuple[Point, Result]:
        row = sample.row()
        if self.asked.job.bytes is not None:
            row |= {"budget_bytes": self._job_at(place).bytes, "quantize": self._chosen[place][1]}
        self.positions.append((place, place if self.layout.shown_by is None else column(row, self.layout.shown_by)))
        return point(place, row, self.layout.along), row

    def _advance(self, share: float) -> None:
        if self.progress:  # the number of rungs is not known, and a share must never fall
            self.progress(min(0.95, len(self.rungs) / (_RUNGS_A_CROSSING * len(self.asked.stretches))))

    def pilot(self, place: float) -> Point:
        return self._point(place, self._sample(place, "crossing pilot").extend(self.trials // 6, self._advance))[0]

    def fresh(self, place: float) -> Point:
        sample = self._sample(place, "crossing").extend(self.trials, self._advance)
        value, low, high = sample.estimate()
        if value in (1, self.lowest) and low < self.level <= high:  # only more trials can show that to be no luck
            sample.extend(min(math.ceil(4 * (1 - self.lowest) / self.room), max(100, 25 * self.usual)), self._advance)
        found, row = self._point(place, sample)
        self.rungs.append({"place": place, "position": self.positions[-1][1]} | row)
        return found
