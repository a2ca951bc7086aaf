"""The task that classifies the user's own table."""

import math
import threading
import time
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from vsa_bench import learn
from vsa_bench.plugin import Result, Scheme, Task, Trial, Vector, VsaError, describe_bytes, hookimpl, intervals, option

_EXAMPLES = ("digits", "breast-cancer", "iris", "wine")
_LEAST_GAIN = 0.01


def with_test_set(value: float, low: float, high: float, samples: int) -> tuple[float, float]:
    """An interval over trials, joined with Wilson's for the samples on which they were all tested."""
    shared = intervals.wilson(value, samples)
    below, above = math.hypot(value - low, value - shared.low), math.hypot(high - value, shared.high - value)
    return max(0.0, value - below), min(1.0, value + above)


@lru_cache(maxsize=4)
def _baselines(table: "learn.Table") -> Result:
    """A linear classifier, and always giving the commonest training label, on the same test rows."""
    splits = [table.split(number) for number in range(table.splits)]
    tested = sum(len(test) for _, test in splits)
    linear = intervals.wilson(sum(learn.linear_hits(table, *split) for split in splits) / tested, tested)
    # One label for all folds: among even classes, the commonest outside a fold is the rarest inside it.
    commonest = np.bincount(table.labels[: len(table.labels) - table.test_rows]).argmax()
    hits = sum(np.sum(table.labels[test] == commonest) for _, test in splits)
    return {"linear": linear.value, "linear_low": linear.low, "linear_high": linear.high, "majority": hits / tested}


def _front(rows: Sequence[Result], cost: str) -> list[Result]:
    """The rows that gain `_LEAST_GAIN` on every cheaper one that is kept, cheapest first."""
    front: list[Result] = []
    for row in sorted(rows, key=lambda row: (row[cost], -row["value"])):
        if not front or row["value"] >= front[-1]["value"] + _LEAST_GAIN:
            front.append(row)
    return front


class Classify(Task):
    """Encode each row, learn a vector for each class; the share of test rows that are nearest to their own.

    A trial draws the encoder afresh. Noise strikes the class vectors or, with ``@cue``, the encoded test rows.
    """

    value_name = "share classified correctly"
    items_name = "features"
    default_trials = 5
    default_max_dim = 8192  # accuracy has levelled off by then, and trials grow slow
    noise_targets = ("trace", "cue", "similarity")
    draws_symbols = False
    input_options = ("data", "test")
    columns = ("encoder_bytes", "total_bytes", "linear", "majority", "test_samples")
    data: str | None = option(None, str)
    test: str | None = option(None, str)
    example: str | None = option(None, str, choices=_EXAMPLES)
    label: str | None = option(None, str)
    ignore: str | None = option(None, str)
    categories: str | None = option(None, str)
    decimal: str | None = option(None, str, choices=("point", "comma"))
    encoder: str | None = option(None, str)
    learner: str | None = option(None, str)

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        reading = (self.test, self.label, self.ignore, self.categories, self.decimal)
        if self.data is not None and self.example is None:
            self.table = learn.read_table(self.data, *reading)
        elif self.data is not None or any(each is not None for each in reading):
            raise VsaError("give --data FILE, with any test file and options for its columns, or else an example")
        else:
            self.example = self.example or _EXAMPLES[0]
            self.table = learn.example_table(self.example)
        self.items, self.vocab = self.table.values[0].size, len(self.table.classes)
        if self.learner:
            learn.find_learner(self.learner)

    def roles_needed(self) -> int:
        return learn.roles_for(self.table, self.encoder)

    def roles_kept(self) -> int:
        """They are part of the encoder."""
        return 0

    def ignores_load(self, scheme: Scheme) -> bool:
        return True

    def check(self, scheme: Scheme) -> None:
        self._suited, self._chosen = learn.suited_to_long_sums(scheme, self.roles_needed())
        self._trainer = learn.Trainer(self.table, self._suited, self.encoder, self.learner, self.noise)
        self._settings: dict[int, Mapping[str, Any]] = {}
        self._scores: dict[int, float] = {}
        self._locks = [threading.Lock() for _ in range(self.table.splits)]

    def _rows(self, split: int) -> tuple[np.ndarray, np.ndarray]:
        train, test = self.table.split(split)
        inner = self.table.held_out(train, 0) if self.choosing else (train, test)
        return inner if len(inner[1]) else (train, train)

    def run(self, trial: Trial) -> float:
        train, test = self._rows(split := trial.number % self.table.splits)
        with self._locks[split]:  # the settings follow from the rows alone, so trials can share them
            if split not in self._settings:
                self._settings[split] = self._trainer.tuned(train)
        model = self._trainer.fit(train, self._settings[split], trial.scheme.seed)
        if self._chosen:
            trial.scheme = Trial(self, self._suited, trial.scheme.seed, 0).scheme
        classes = trial.stored(Vector(trial.scheme, model.class_vectors.rows))

        def nearest(samples: Vector) -> np.ndarray:
            return trial.scheme.cleanup(trial.cues(samples), classes).index

        start = time.perf_counter()
        found = model.answers(self.table.values, test, nearest)
        trial.query_seconds = (time.perf_counter() - start) / len(found)
        if trial.sizes is not None:
            trial.sizes |= {"trace": trial.sizes["trace"] * len(classes), "codebook": model.encoder_bytes()}
        return self._scores.setdefault(trial.number, float(np.mean(found == self.table.labels[test])))

    def probes(self, measure: str) -> None:
        """Trials meet the same test rows again, so those are not fresh probes."""

    def _tested(self) -> int:
        """The different rows on which the trials so far were tested."""
        return sum(len(self._rows(split)[1]) for split in range(min(len(self._scores), self.table.splits)))

    def widened(self, value: float, low: float, high: float) -> tuple[float, float]:
        """Trials that all tie differ by less than one row, which the interval for the rows covers."""
        tied = len(self._scores) >= 3 and len(set(self._scores.values())) == 1
        return with_test_set(value, *((value, value) if tied else (low, high)), self._tested())

    def extras(self, row: Result) -> Result:
        trainer, tested = self._trainer, self._tested()
        parts = {"encoder": self.encoder or trainer.encoder_name, "learner": trainer.learner_name}
        parts |= {"example": self.example} if self.example else {}
        sizes = {"encoder_bytes": row["codebook_bytes"], "uses_binding": trainer.uses_binding, "test_samples": tested}
        return parts | sizes | {"encoder_settings": self._settings[0], **self._chosen} | _baselines(self.table)

    @classmethod
    def conclusions(cls, rows: Sequence[Result]) -> list[str]:
        """For each table: the baselines, and where only size and precision vary, the Pareto fronts."""
        tables: dict[tuple[Any, ...], list[Result]] = {}
        for row in (row.get("best_quantized") or row for row in rows if row["status"] == "ok"):
            tables.setdefault(tuple(row.get(key) for key in ("data", "example", "test", "label", "ignore")), []).append(
                row
            )
        named = ((test or data or example, some) for (data, example, test, *_), some in tables.items())
        return [line for name, some in named for line in _conclusions(name, some)]


def _conclusions(name: str, rows: list[Result]) -> list[str]:
    first = rows[0]
    lines = [
        f"On {name}, logistic regression scores {first['linear']:.3f} ({first['linear_low']:.3f} to "
        f"{first['linear_high']:.3f}), and the commonest class alone {first['majority']:.3f}."
    ]
    faults = {
        "+".join(step for step in row["noise"].split("+") if not step.startswith(("quantize", "none"))) for row in rows
    }
    if len(faults) > 1 or len({row["bytes"] for row in rows}) < 2:
        return lines
    varied = [
        key
        for key in ("encoder", "learner")
        if len({(row["scheme"], row[key]) for row in rows}) > len({row["scheme"] for row in rows})
    ]

    def point(row: Result, cost: str) -> str:
        settings = [f"dim {row['dim']:,}", *[row["noise"]] * (row["noise"] != "none"), *(row[key] for key in varied)]
        return f"{row['value']:.3f} in {describe_bytes(row[cost])} by {row['scheme']} ({', '.join(settings)})"

    for cost, what in (("bytes", "the class vectors"), ("total_bytes", "class vectors and encoder")):
        points = "; ".join(point(row, cost) for row in _front(rows, cost))
        lines.append(f"The Pareto front of accuracy against the bytes of {what}: {points}.")
    return [*lines, f"A front leaves out gains below {_LEAST_GAIN}. Points on it and just off it may differ by chance."]


@hookimpl
def vsa_tasks() -> dict[str, type]:
    return {"classify": Classify}
