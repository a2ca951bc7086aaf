"""Speech-error probabilities against NumPy, and the time to parse. Run as a module, how often parsing succeeds."""

import itertools
import random
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Case
from vsa_bench import grammar
from vsa_bench.harmony.error_rate import Overlap, error_rate

SAMPLES = 1_000_000
_EXAMPLES = Path(__file__).parents[1] / "examples"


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
    for file in ("english.cfg", "arithmetic.cfg"):
        rules = grammar.read_grammar(_EXAMPLES / file)
        sentence = grammar.random_sentence(rules, 10, random.Random(0))
        yield Case(f"parse 10 words, {file}, hrr", partial(grammar.parse, rules, sentence))
    marks = np.random.default_rng(0).integers(0, 3, (10, 4, 11))
    tableaux = [grammar.Tableau(str(number), "abcd", table) for number, table in enumerate(marks)]
    yield Case(
        "typology, 10 inputs x 4 candidates x 11 constraints",
        partial(grammar.typology, grammar.Tableaux("ABCDEFGHIJK", tableaux)),
    )


def _parse_problems(source: str, rng: random.Random) -> Iterator[tuple[grammar.RewriteGrammar, list[str]]]:
    while True:
        if source == "random":
            rules = grammar.random_grammar(rng.randint(10, 30), rng)
        else:
            rules = grammar.read_grammar(_EXAMPLES / source)
        if grammar.has_sentences(rules, length := rng.randint(6, 10)):
            yield rules, grammar.random_sentence(rules, length, rng)


def print_parse_rates(count: int = 60) -> None:
    """How often `parse` succeeds with its defaults, and its CPU time. Each scheme gets sentences of its own."""
    grammar.parse("S -> 'warm'", "warm")
    for source, scheme in itertools.product(("english.cfg", "arithmetic.cfg", "random"), ("tpr", "map", "hrr", "bsc")):
        seconds, found = [], 0
        for rules, words in itertools.islice(_parse_problems(source, random.Random(source + scheme)), count):
            start = time.process_time()
            result = grammar.parse(rules, words, scheme)
            seconds.append(time.process_time() - start)
            found += result.found and seconds[-1] < 5
        times = f"median {np.median(seconds):.2f} s, longest {max(seconds):.2f} s"
        print(f"{source} {scheme}: {found} of {count} parsed within 5 s; {times}", flush=True)


if __name__ == "__main__":
    print_parse_rates()
