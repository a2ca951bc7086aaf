"""Running a cell's trials, on as many threads as help, and summing them up in a row."""

import math
import time
from array import array
from collections.abc import Mapping

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.task import Result, Task, Trial
from vsa_bench.experiments import limits
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.intervals import Estimate, estimate, median
from vsa_bench.experiments.results import plain
from vsa_bench.progress import Progress
from vsa_bench.returns import returned, returned_numbers, wrong_return

_ROUND_SECONDS = 0.15  # between chances to report progress and to take Ctrl-C
_PILOT_SECONDS = 0.01
_MOST_TIMED = 2000  # trials, which fix a median well enough

Score = float | Mapping[str, float]


def probes_of(task: Task, measure: str = "value") -> int | None:
    return returned_numbers(task.probes, task.probes(measure), or_none=True)


def theory_of(task: Task, scheme: Scheme) -> float | None:
    return returned_numbers(task.theory, task.theory(scheme), or_none=True)


class Sample:
    """The trials of a cell so far. Trial i is the same whenever, and on whichever thread, it runs.

    Samples made for different purposes are independent.
    """

    def __init__(self, cell: Cell, purpose: object = "measure") -> None:
        self.cell = cell
        self.task, self.scheme = cell.prepare()
        self.task.choosing = purpose == "pilot"
        self._key = cell.key(self.task, self.scheme, purpose)
        self._scores: dict[str, array[float]] = {"value": array("d")}
        self._pace: dict[int, float] = {}  # the latest seconds for a trial, by the number of threads
        self._seconds = 0.0
        self._alone: list[tuple[float, float]] = []  # trial and query times, with no other trial running
        # The first trial measures sizes. It may also compile, so its time is used only if it stands alone.
        first, start = Trial(self.task, self.scheme, self._key, 0), time.perf_counter()
        self.sizes: dict[str, float] = {}
        first.sizes = self.sizes
        with kernels.blas.one_thread():
            score = self.task.run(first)
        self._first_seconds = time.perf_counter() - start
        self._scores |= {measure: array("d") for measure in score} if isinstance(score, Mapping) else {}
        self._keep([score])

    def __len__(self) -> int:
        return len(self._scores["value"])

    def _keep(self, scores: list[Score]) -> None:
        for score in scores:
            shares = {"value": score} if isinstance(score, float) or not isinstance(score, Mapping) else score
            for measure, kept in self._scores.items():
                try:
                    kept.append(shares[measure])
                except (TypeError, KeyError):
                    kept.append(math.nan)
                if not self.task.lowest - 1e-4 <= kept[-1] <= 1 + 1e-4:
                    raise wrong_return(self.task.run, score, f"a {measure} from {self.task.lowest:g} to 1")

    def _run(self, number: int) -> Score:
        return self.task.run(Trial(self.task, self.scheme, self._key, number))

    def _run_alone(self, number: int) -> Score:
        start, trial = time.perf_counter(), Trial(self.task, self.scheme, self._key, number)
        score = self.task.run(trial)
        self._alone.append((time.perf_counter() - start, trial.query_seconds))
        return score

    def _plan_round(self, left: int) -> tuple[int, int]:
        """Threads and trials for the next round. Threads can lose to the GIL, so both ways are timed."""
        if len(self) < 3:
            return 1, min(left, max(1, min(8, int(_PILOT_SECONDS / self._pace.get(1, math.inf)))))
        # A trial that takes seconds may hold gigabytes; its kernels use the other cores anyway.
        most = max(1, min(kernels.threads.count(), left, int(1 / self._pace[1])))
        if most not in self._pace and left * self._pace[1] > 2 * _PILOT_SECONDS:
            return most, min(left, most * math.ceil(_PILOT_SECONDS / self._pace[1]))
        threads = min((1, most), key=lambda count: self._pace.get(count, math.inf))
        return threads, min(left, threads * math.ceil(_ROUND_SECONDS / self._pace[threads] / threads))

    def extend(self, trials: int, progress: Progress | None = None) -> "Sample":
        """Run trials until there are that many."""
        with kernels.blas.one_thread():
            while len(self) < trials:
                threads, count = self._plan_round(trials - len(self))
                start = time.perf_counter()
                run = self._run if threads > 1 or len(self._alone) > _MOST_TIMED else self._run_alone
                self._keep(kernels.threads.spread(run, range(len(self), len(self) + count), threads))
                elapsed = max(time.perf_counter() - start, 1e-7)
                self._seconds += elapsed
                self._pace[threads] = elapsed / count
                if progress:
                    progress(len(self) / trials)
        return self

    def scores(self, measure: str = "value") -> np.ndarray:
        return np.array(self._scores[measure])

    def estimate(self, measure: str = "value") -> Estimate:
        task, found = self.task, estimate(self.scores(measure), probes_of(self.task, measure), self.task.lowest)
        ends = returned_numbers(task.widened, task.widened(*found), (2,)).tolist() if measure == "value" else found[1:]
        return Estimate(found.value, *ends)

    def costs(self) -> Result:
        """The bytes of each thing that is stored, and the operations for a query where those are known."""
        task, trace, codebook = self.task, self.sizes.get("trace"), self.sizes.get("codebook")
        count = returned_numbers(task.roles_kept, task.roles_kept(), or_none=True)
        roles = count and (count * self.sizes["cue"] if "cue" in self.sizes else None)
        total = None if trace is None or roles is None else trace + (codebook or 0) + roles
        costs = {"bytes": trace, "codebook_bytes": codebook, "role_bytes": roles, "total_bytes": total}
        operations = returned_numbers(task.query_operations, task.query_operations(self.scheme), or_none=True)
        return costs | ({} if operations is None else {"query_operations": operations})

    def row(self, found: Estimate | None = None) -> Result:
        """With ``found``, if that is a better estimate of the value than these trials give."""
        each = self._seconds / (len(self) - 1) if len(self) > 1 else self._first_seconds
        row = self.cell.blank_row() | (found or self.estimate())._asdict() | self.costs()
        row |= {
            "dim": self.scheme.dim,
            "real_dim": self.scheme.space.real_dim,
            "trials": len(self),
            "theory": theory_of(self.task, self.scheme),
            "seconds": each * len(self),
            "status": "ok",
        }
        named = {"shape": self.cell.shape(self.task, self.cell.dim), "assumes": self.task.assumes(self.scheme)}
        row |= {key: each for key, each in named.items() if each} | limits.columns(self.task, self.scheme, row)
        if self.task.vectors is not None:
            row["conversion"] = self.task.conversion(self.scheme).how
        for name, times in zip(("trial_seconds", "query_seconds"), zip(*self._alone, strict=True), strict=False):
            if times[0] < math.inf:
                row |= _columns(name, median(list(times)))
        for measure in self._scores:
            if measure != "value":
                row |= _columns(measure, self.estimate(measure))
        return plain(row | dict(returned(self.task.extras, self.task.extras(row), Mapping, "a dict")))


def _columns(name: str, found: Estimate) -> Result:
    return {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}


def measured(cell: Cell, progress: Progress | None = None) -> Result:
    sample = Sample(cell)
    return sample.extend(cell.trial_count(sample.task), progress).row()
