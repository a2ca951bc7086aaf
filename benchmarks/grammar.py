"""Speech-error probabilities against NumPy, and a typology."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Case
from vsa_bench import grammar
from vsa_bench.harmony.error_rate import Overlap, error_rate

SAMPLES = 1_000_000


def numpy_error_rate(overlap: Overlap, advantage: float, sigma: float, name: str) -> float:
    """The same draws, in float32 blocks that stay in the cache."""
    rng, factors = np.random.default_rng(0), np.repeat(np.float32([1, 2, -1, -2]), overlap.weight_counts())
    shape, errors = (2000, len(factors)), 0
    for _ in range(SAMPLES // shape[0]):
        if name == "gaussian":
            sums = rng.standard_normal(shape, np.float32) @ factors
        elif name == "uniform":
            sums = (rng.random(shape, np.float32) @ factors - factors.sum() / 2) * 12**0.5
        else:
            sums = (rng.standard_exponential((2, *shape), np.float32) @ factors).T @ np.float32([1, -1]) * 0.5**0.5
        errors += np.count_nonzero(sums < -advantage / sigma)
    return errors / SAMPLES


def cases() -> Iterator[Case]:
    overlap = Overlap(3, 2, 1, 2)
    for name in ("gaussian", "uniform", "laplace"):
        ours, theirs = (
            partial(error_rate, overlap, 2, 0.4, SAMPLES, name),
            partial(numpy_error_rate, overlap, 2, 0.4, name),
        )
        words = SAMPLES * sum(overlap.weight_counts()) / 2  # a word gives two draws
        yield Case(
            f"error-rate, {name}, 1e6 samples", ours, "NumPy", theirs, target=5, bound_by=("random words", words)
        )
    marks = np.random.default_rng(0).integers(0, 3, (10, 4, 11))
    tableaux = [grammar.Tableau(str(number), "abcd", table) for number, table in enumerate(marks)]
    yield Case(
        "typology, 10 inputs x 4 candidates x 11 constraints",
        partial(grammar.typology, grammar.Tableaux("ABCDEFGHIJK", tableaux)),
    )
