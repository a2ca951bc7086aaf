"""The task that classifies the user's own texts."""

import math
import time
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from vsa_bench.plugin import (
    Result,
    Scheme,
    Task,
    Trial,
    Unsupported,
    VsaError,
    check_memory,
    fitted_scheme,
    hookimpl,
    intervals,
    option,
    split_spec,
)
from vsa_bench.structures.ngrams import MAX_N, NgramSums, check_ngrams

from .corpus import Corpus, read_corpus


class Text(Task):
    """Superpose the n-grams of each class's training text; the share of test lines nearest to their own class.

    A trial draws the characters' symbols afresh. Noise acts on the class vectors.
    """

    value_name = "share classified correctly"
    items_name = "characters in an n-gram"
    default_items = 3
    default_trials = 3
    noise_targets = ("trace",)
    input_options = ("data",)
    columns = ("classes", "test_samples")
    data: str | None = option(None, str)
    suited: Scheme | None = None
    chosen: Mapping[str, Any] = {}
    """The superposition's options for long sums, less those that the user gave."""

    @cached_property
    def corpus(self) -> Corpus:
        if self.data is None:
            raise Unsupported("the task 'text' needs --data DIR, a folder that holds train/ and test/")
        if self.items > MAX_N:
            raise VsaError(f"items is the length of an n-gram, and must be at most {MAX_N}, not {self.items:,}")
        return read_corpus(self.data, self.items)

    def roles_needed(self) -> int:
        return 1

    def check(self, scheme: Scheme) -> None:
        check_memory(8 * len(self.corpus.classes) * scheme.space.real_dim, "the class vectors")
        check_ngrams(scheme, self.items)
        given = split_spec(scheme.name, "")[1]
        self.chosen = {key: value for key, value in scheme.superposition.for_long_sums().items() if key not in given}
        if self.chosen:
            spec = ":".join([scheme.name, *(f"{key}={value}" for key, value in self.chosen.items())])
            self.suited = fitted_scheme(spec, scheme.dim, roles=1)

    def run(self, trial: Trial) -> float:
        if self.suited:
            trial.scheme = self.suited.reseeded(trial.scheme.seed)
        scheme, corpus = trial.scheme, self.corpus
        sums = NgramSums(trial.symbols(len(corpus.alphabet)), self.items)
        classes = trial.stored(scheme.stack(sums.batches(*corpus.train)))
        start = time.perf_counter()
        found = np.concatenate([scheme.cleanup(samples, classes).index for samples in sums.batches(*corpus.test)])
        trial.query_seconds = (time.perf_counter() - start) / len(found)
        return float(np.mean(found == corpus.labels))

    def probes(self, measure: str) -> None:
        """Every trial meets the same test lines, so they are not fresh probes."""

    def widened(self, value: float, low: float, high: float) -> tuple[float, float]:
        """The interval over trials covers the choice of symbols. This adds the choice of test lines."""
        lines = intervals.wilson(value, len(self.corpus.labels))
        below, above = math.hypot(value - low, value - lines.low), math.hypot(high - value, lines.high - value)
        return max(0.0, value - below), min(1.0, value + above)

    def extras(self, row: Result) -> Result:
        corpus = self.corpus
        sizes = {"vocab": len(corpus.alphabet), "classes": len(corpus.classes), "test_samples": len(corpus.labels)}
        return {**sizes, **self.chosen}


@hookimpl
def vsa_tasks() -> dict[str, type]:
    return {"text": Text}
