"""A job is one row's worth of work: a cell to measure, or a question of size to answer about it."""

from dataclasses import dataclass
from typing import Any, Literal

from vsa_bench import kernels
from vsa_bench.algebra.task import Result
from vsa_bench.checks import flag, one_of, whole_number
from vsa_bench.errors import MAX_DIM, Unsupported, VsaError, describe_failure
from vsa_bench.experiments import budget, rare, sizing
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.results import COSTS
from vsa_bench.experiments.size_search import NotReached
from vsa_bench.experiments.trials import measured
from vsa_bench.progress import Progress

_HIGHEST_TARGET = 0.999999999999


@dataclass(frozen=True)
class Job:
    cell: Cell
    bytes: float | None = None
    """A budget for one trace, which replaces the cell's ``dim``."""
    target: float | None = None
    solve: Literal["dim", "items"] = "dim"
    """With a target, which of the two to find."""
    max_dim: int | None = None
    quantize: bool = True
    """With a target, whether to look for the quantisation that needs the fewest bytes."""
    timed: bool = False
    """Whether its times will be shown, so that it must run here, alone, on one thread."""
    rank: str = "trace"
    """With a target, which of `results.COSTS` the choice of quantisation should lower."""
    rare: bool = False
    """Without a target, whether to estimate the error rate in place of counting errors."""

    @property
    def largest_dim(self) -> int:
        return self.cell.make_task().default_max_dim if self.max_dim is None else self.max_dim

    def check(self) -> None:
        """Raise `VsaError` for any mistake that shows without running a trial."""
        self.cell.example_scheme(self.cell.make_task())
        whole_number(self.largest_dim, "max_dim", 1, MAX_DIM)
        flag(self.quantize, "quantize")
        if flag(self.rare, "rare") and self.bytes is not None:
            raise VsaError("rare takes a dim, not bytes; size finds the most items for some bytes at any target")
        if one_of(self.rank, "rank", COSTS) != "trace" and self.solve == "items":
            raise VsaError("rank is for finding a size; at a given size, rows are ranked by their items")
        if self.bytes is not None and not 0 < self.bytes <= MAX_DIM:
            raise VsaError(f"bytes must be above 0 and at most {MAX_DIM:,}, not {self.bytes}")
        if self.target is not None and not 0 < self.target <= _HIGHEST_TARGET:
            raise VsaError(
                f"target must be above 0 and at most {_HIGHEST_TARGET} (write 99% as 0.99), not {self.target}"
            )

    def setting(self) -> dict[str, Any]:
        """`Cell.setting`, with the question that is asked of the cell."""
        question: dict[str, Any] = {"budget_bytes": self.bytes and float(self.bytes), "timed": self.timed}
        question["rare"] = bool(self.rare)
        if self.target is not None:
            question |= {"target": self.target, "solve": self.solve, "max_dim": int(self.largest_dim)}
            question |= {"quantize": bool(self.quantize), "rank": self.rank}
        return self.cell.setting() | question

    def blank_row(self, status: str = "not run", reason: str | None = None) -> Result:
        row = self.cell.blank_row() | self._question() | {"status": status, "reason": reason}
        if self.bytes is not None or (self.target is not None and self.solve == "dim"):
            row |= {"dim": None, "asked_dim": None}
        if self.target is not None:
            row |= {"items": None} if self.solve == "items" else {"best_quantized": None}
        return row

    def _question(self) -> Result:
        asked = {"budget_bytes": self.bytes, "target": self.target}
        return {key: value for key, value in asked.items() if value is not None}

    def run(self, progress: Progress | None = None) -> Result:
        """The row. If the scheme cannot do the task or reach the target, its ``status`` and ``reason`` say so."""
        try:
            with kernels.interrupts.heard(), kernels.threads.limit(1 if self.timed else kernels.threads.count()):
                return self._answer(progress) | self._question()
        except Unsupported as error:
            status = "not reached" if isinstance(error, NotReached) else "not supported"
            return self.blank_row(status, str(error))

    def run_guarded(self, progress: Progress | None = None) -> Result:
        """Like `run`, but any error becomes a failed row, so that the other cells of an experiment go on."""
        try:
            return self.run(progress)
        except Exception as error:
            return self.blank_row("failed", describe_failure(error))

    def _answer(self, progress: Progress | None) -> Result:
        if self.target is not None and self.solve == "dim":
            return sizing.smallest_dim(
                self.cell, self.target, self.largest_dim, self.quantize, COSTS[self.rank], progress
            )
        if self.target is not None:
            return sizing.most_items(self.cell, self.target, self.bytes, progress)
        if self.bytes is not None:
            return budget.measured_within_bytes(self.cell, self.bytes, progress)
        return (rare.estimated if self.rare else measured)(self.cell, progress)
