"""The time to parse. Run as a module, how often the network finds the best parse, beside guessing and exact parsers.

Those times are CPU seconds, with building the network. The dynamics was tuned on the treebank's first 150 sentences,
which are left out here, and on random grammars from other seeds.
"""

import argparse
import itertools
import math
import random
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import nltk
import numpy as np

from benchmarks.harness import Case
from vsa_bench import grammar
from vsa_bench.experiments.intervals import wilson
from vsa_bench.harmony import anneal

TREEBANK = Path(__file__).resolve().parents[2] / "shared" / "data" / "trees" / "gum-news.ptb"
_EXAMPLES = Path(__file__).parents[1] / "examples"
_TUNED_ON = 150
_SECONDS = 5
_GUESSES = 64


def cases() -> Iterator[Case]:
    for file in ("english.cfg", "arithmetic.cfg"):
        rules = grammar.read_grammar(_EXAMPLES / file)
        sentence = grammar.random_sentence(rules, 10, random.Random(0))
        yield Case(f"parse 10 words, {file}", partial(grammar.parse, rules, sentence))


def tag_grammar(path: Path) -> tuple[nltk.PCFG, list[list[str]]]:
    """The PCFG read off a treebank with each word replaced by its tag, and its sentences."""
    trees = list(nltk.Tree.fromstring(f"(ALL {path.read_text(encoding='utf-8')})"))
    for node in (node for tree in trees for node in tree.subtrees() if isinstance(node[0], str)):
        node[0] = node.label()
    rules = [rule for tree in trees for rule in tree.productions()]
    return nltk.induce_pcfg(nltk.Nonterminal(trees[0].label()), rules), [tree.leaves() for tree in trees]


def viterbi(pcfg: nltk.PCFG, words: list[str]) -> float:
    """The best parse's log probability, by a chart over prefixes of rules. It takes no empty rules."""
    complete, onward = defaultdict(list), set()
    for rule in pcfg.productions():
        if rule.prob():
            complete[rule.rhs()].append((rule.lhs(), math.log(rule.prob())))
            onward |= {rule.rhs()[:length] for length in range(1, len(rule.rhs()) + 1)}
    symbols: dict[tuple[int, int], dict[Any, float]] = {}
    prefixes: dict[tuple[int, int], dict[tuple[Any, ...], float]] = {}
    for length in range(1, len(words) + 1):
        for start, stop in zip(range(len(words)), range(length, len(words) + 1), strict=False):
            longer: dict[tuple[Any, ...], float] = {}
            for cut in range(start + 1, stop):
                for (prefix, a), (symbol, b) in itertools.product(
                    prefixes[start, cut].items(), symbols[cut, stop].items()
                ):
                    if (joined := (*prefix, symbol)) in onward:
                        longer[joined] = max(longer.get(joined, -math.inf), a + b)
            waiting = list(longer.items()) if length > 1 else [((words[start],), 0.0)]
            best: dict[Any, float] = {} if length > 1 else {words[start]: 0.0}
            while waiting:
                right, score = waiting.pop()
                for left, weight in complete.get(right, ()):
                    if score + weight > best.get(left, -math.inf):
                        best[left] = score + weight
                        waiting.append(((left,), best[left]))
            symbols[start, stop] = best
            prefixes[start, stop] = longer | {(name,): score for name, score in best.items() if (name,) in onward}
    return symbols[0, len(words)].get(pcfg.start(), -math.inf)


def scored(pcfg: nltk.PCFG, tree: str) -> float:
    """A tree's log probability, from its text alone."""

    def spelled(symbols: Iterable[Any]) -> tuple[str, ...]:
        return tuple(map(repr, symbols))

    weights = {spelled((rule.lhs(), *rule.rhs())): rule.prob() for rule in pcfg.productions()}
    used = nltk.Tree.fromstring(tree).productions()
    return sum(math.log(weights[spelled((rule.lhs(), *rule.rhs()))]) for rule in used)


def _share(hits: list[bool]) -> str:
    _, low, high = wilson(float(np.mean(hits)), len(hits))
    return f"{sum(hits)} of {len(hits)} ({low:.0%} to {high:.0%})"


def _times(seconds: list[float]) -> str:
    return f"median {np.median(seconds):.2g} s, longest {max(seconds):.2g} s"


def _timed(function: Any, *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    start = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start


def _report(name: str, problems: Iterable[tuple[Any, list[str], float]], **settings: Any) -> None:
    """Each problem is a grammar, a sentence, and the log probability to reach."""
    rng, rows = random.Random(0), []
    for rules, words, best in problems:
        result, seconds = _timed(grammar.parse, rules, words, explain=False, **settings)
        if result.found and isinstance(rules, nltk.PCFG):
            assert nltk.Tree.fromstring(result.tree).leaves() == words
            assert math.isclose(scored(rules, result.tree), result.log_probability)
        guessed = grammar.guess_parse(rules, words, _GUESSES, rng)
        right = result.found and (result.log_probability or 0) >= best - 1e-6
        assert right or not result.optimal
        rows.append(
            (
                right and seconds < _SECONDS,
                right,
                result.optimal,
                guessed is not None and guessed >= best - 1e-6,
                seconds,
            )
        )
    in_time, right, proven, guessed, seconds = map(list, zip(*rows, strict=True))
    print(
        f"{name}: best parse within {_SECONDS} s {_share(in_time)}, at all {sum(right)}, proven {sum(proven)}; "
        f"{_times(seconds)}; guessing {_share(guessed)}",
        flush=True,
    )


def treebank() -> None:
    pcfg, sentences = tag_grammar(TREEBANK)
    short = [words for words in sentences[_TUNED_ON:] if len(words) <= 15]
    theirs, checked = nltk.ViterbiParser(pcfg, max_time=None), short[::10]
    timed = [_timed(lambda words: next(theirs.parse(words)).logprob() * math.log(2), words) for words in checked]
    assert all(math.isclose(score, viterbi(pcfg, words)) for words, (score, _) in zip(checked, timed, strict=True))
    print(f"NLTK's Viterbi parser agrees with the exact check on {len(checked)}: {_times([s for _, s in timed])}")
    long = [words for words in sentences[_TUNED_ON:] if len(words) == 25]
    for name, chosen in (("up to 15 tags", short), ("25 tags", long)):
        exact = [_timed(viterbi, pcfg, words) for words in chosen]
        print(f"{name}, the exact check: {_times([seconds for _, seconds in exact])}")
        problems = [(pcfg, words, best) for words, (best, _) in zip(chosen, exact, strict=True)]
        _report(f"{name}, the best alone", problems, every=False)
        _report(f"{name}, defaults", problems)


def _drawn(source: str, length: int) -> Iterator[tuple[grammar.RewriteGrammar, list[str], float]]:
    rng = random.Random(f"{source} {length}")
    while True:
        given = None if source == "random" else grammar.read_grammar(_EXAMPLES / source)
        if grammar.has_sentences(rules := given or grammar.random_grammar(rng.randint(10, 30), rng), length):
            yield rules, grammar.random_sentence(rules, length, rng), 0.0


def generated() -> None:
    for source, length in (("english.cfg", 20), ("arithmetic.cfg", 20), ("random", 20), ("random", 40)):
        _report(f"{source}, {length} words", itertools.islice(_drawn(source, length), 100), every=False)
    _report("random, 20 words, defaults", itertools.islice(_drawn("random", 20), 100))


def dynamics() -> None:
    for name, count in (("multipliers", 40), ("harmonium", 40), ("projected", 12), ("mean-field", 12)):
        _report(f"{name}, random, 8 words", itertools.islice(_drawn("random", 8), count), every=False, dynamics=name)


def encodings(calls: int = 50) -> None:
    """The paper's own encodings, under `anneal` with its defaults. The baseline is the best of 10,000 random states."""
    form, rng = grammar.NormalForm(_EXAMPLES / "english.cfg"), random.Random(5)
    sentences = [grammar.random_sentence(_EXAMPLES / "english.cfg", 5, rng) for _ in range(calls)]
    grid = grammar.DerivationGrid(_EXAMPLES / "anbncn.cfg", 9, 10, "a a a b b b c c c").grammar
    problems = {
        "Harmonic Normal Form, 5 words": (form.harmonic_grammar(5, words) for words in sentences),
        "derivation grid, a^3 b^3 c^3": itertools.repeat(grid, calls),
    }
    for name, networks in problems.items():
        rows = []
        for seed, network in enumerate(networks):
            result, seconds = _timed(anneal, network, seed=seed)
            states = np.random.default_rng(seed).integers(
                network.starts[:-1], network.starts[1:], (10_000, len(network.roles))
            )
            rows.append((result.best.harmony == 0, bool(network.harmonies(states).max() == 0), seconds))
        solved, guessed, times = map(list, zip(*rows, strict=True))
        print(f"{name}: {_share(solved)}; {_times(times)}; random states {_share(guessed)}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (treebank, generated, dynamics, encodings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    grammar.parse("S -> 'warm' 'up'", "warm up")
    for part in [parts[only]] if only else parts.values():
        part()
