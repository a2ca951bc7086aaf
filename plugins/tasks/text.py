"""The task that classifies the user's own texts."""

import time
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from vsa_bench import learn
from vsa_bench.plugin import (
    Result,
    Scheme,
    Task,
    Trial,
    Unsupported,
    Vector,
    VsaError,
    check_memory,
    hookimpl,
    option,
)
from vsa_bench.structures.ngrams import MAX_N, NgramSums, check_ngrams

from .classify import with_test_set
from .corpus import Corpus, read_corpus

_PIECE = 128  # characters, about a sentence


class Text(Task):
    """Learn a vector from the n-grams of each class's training text; the share of test lines nearest to their own.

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
    learner: str = option("centroid")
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
        learn.find_learner(self.learner)
        self.suited, self.chosen = learn.suited_to_long_sums(scheme, roles=1)

    def _class_vectors(self, sums: NgramSums, trial: Trial) -> Vector:
        learner, (codes, bounds) = learn.find_learner(self.learner), self.corpus.train
        if learner.superposes:
            texts = trial.scheme.stack(sums.batches(codes, bounds))
            return learn.Samples(texts.__getitem__, np.arange(len(texts))).learnt(learner, trial.rng)
        length = max(self.items, min(_PIECE, int(np.diff(bounds).min()) // 8))
        pieces = [np.minimum(np.arange(first, end, length), end - length) for first, end in pairwise(bounds)]
        starts, labels = np.concatenate(pieces), np.repeat(np.arange(len(pieces)), [len(each) for each in pieces])

        def encode(index: np.ndarray) -> Vector:
            text = codes[starts[index, None] + np.arange(length)]
            return trial.scheme.stack(sums.batches(text.ravel(), length * np.arange(len(index) + 1)))

        return learn.Samples(encode, labels, self.noise, trial.rng.key()).learnt(learner, trial.rng)

    def run(self, trial: Trial) -> float:
        if self.chosen and self.suited:
            trial.scheme = Trial(self, self.suited, trial.scheme.seed, 0).scheme
        scheme, corpus = trial.scheme, self.corpus
        sums = NgramSums(trial.symbols(len(corpus.alphabet)), self.items)
        classes = trial.stored(self._class_vectors(sums, trial))
        start = time.perf_counter()
        found = np.concatenate([scheme.cleanup(samples, classes).index for samples in sums.batches(*corpus.test)])
        trial.query_seconds = (time.perf_counter() - start) / len(found)
        return float(np.mean(found == corpus.labels))

    def probes(self, measure: str) -> None:
        """Every trial meets the same test lines, so they are not fresh probes."""

    def widened(self, value: float, low: float, high: float) -> tuple[float, float]:
        """The interval over trials covers the choice of symbols. This adds the choice of test lines."""
        return with_test_set(value, low, high, len(self.corpus.labels))

    def extras(self, row: Result) -> Result:
        corpus = self.corpus
        sizes = {"vocab": len(corpus.alphabet), "classes": len(corpus.classes), "test_samples": len(corpus.labels)}
        return {**sizes, **self.chosen}


@hookimpl
def vsa_tasks() -> dict[str, type]:
    return {"text": Text}
