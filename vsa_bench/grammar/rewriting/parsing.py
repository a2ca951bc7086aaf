"""Parsing by lambda-diffusion, on any scheme."""

import copy
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import scipy

from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.stream import derive
from vsa_bench.checks import checked_seed, whole_number
from vsa_bench.errors import VsaError
from vsa_bench.grammar.rewriting import chart
from vsa_bench.grammar.rewriting.expansions import expansions_of
from vsa_bench.grammar.rewriting.rules import MAX_WORDS, RewriteGrammar, as_grammar, words_of
from vsa_bench.grammar.rewriting.spans import NOTHING, Choice, SpanNetwork, choices_for, thinned
from vsa_bench.harmony.engine import anneal
from vsa_bench.harmony.realization import Realization, realize
from vsa_bench.progress import Progress

RUNS_A_ROUND = 16
NETWORK_SIZES = (500, 1000, 1800, 3400)
"""The most choices in each network tried. One is skipped unless it is much smaller than the whole."""

_WORK = 2e11  # multiplications at ten words or fewer: about two seconds
_MOST_ROUNDS = 96
_PATIENCE = 24  # rounds without a new parse
_FATIGUE = 0.1  # inhibits the nodes of the parses found so far, so that later rounds find others


class RoundSettings(NamedTuple):
    """The settings of a round. No one of them suits every grammar, so rounds take them in turn."""

    steps: int
    dt: float
    jitter: float
    hot: float
    cold: float
    sharpen: float
    """Rewards an activation for nearing 0 or 1, by c^2 - c, which no discrete state feels."""
    sharpen_empty: float
    """The same, for a span that holds nothing."""
    tilt: float
    """The spread of a small random input, which makes rounds prefer different parses."""


RECIPES = [
    RoundSettings(1500, 0.065, 0.03, 0.11, 0.018, 0.055, 0.16, 0.01),
    RoundSettings(1500, 0.08, 0.046, 0.16, 0.018, 0.08, 0.16, 0.03),
    RoundSettings(3000, 0.035, 0.04, 0.07, 0.009, 0.03, 0.08, 0.01),
    RoundSettings(1500, 0.1, 0.06, 0.3, 0.03, 0.2, 0.25, 0.06),
]


def _lam(progress: float) -> float:
    return 1.0 if progress < 0.55 else 1 - (progress - 0.55) if progress < 0.93 else 0.0


@dataclass(frozen=True)
class Parse:
    found: bool
    harmony: float | None
    """Of the best state that a run settled on: 0 for a legal tree. None if no run settled."""
    tree: str | None
    """The parse that most runs found, in Penn brackets."""
    parses: dict[str, int] = field(repr=False)
    """Every different parse that was found, with how many runs found it."""
    grammatical: bool | None
    """If nothing was found, a chart parser's verdict, or None if it was not asked."""
    reason: str | None = None
    runs: int = 0
    bindings: int = 0
    dim: int | None = None
    readout: str | None = None
    sampled: bool = False
    """Whether the network held only a sample of the sentence's bindings, so that some parses lay outside it."""


def _variant(realization: Realization, recipe: RoundSettings, key: int, found_in: np.ndarray) -> Realization:
    """The same vectors, under a round's sharpening and input. ``found_in`` is each binding's share of the finds."""
    plain = realization.grammar
    empty = plain.filler_index == plain.fillers.index(NOTHING)
    sharpen = np.where(empty, recipe.sharpen_empty, recipe.sharpen)
    bias = plain.bias - sharpen + recipe.tilt * np.random.default_rng(key).normal(size=len(plain))
    if found_in.any():  # centred, or runs would gain by building no tree at all
        used = found_in * ~empty
        bias -= _FATIGUE * (used - used @ used / used.sum()) * ~empty
    weights = plain.weights + scipy.sparse.diags_array(2 * sharpen)
    variant = copy.copy(realization)
    variant.grammar = plain.reweighted(bias, weights)
    return variant


def _networks(choices: list[Choice], start: str, length: int) -> Iterator[tuple[SpanNetwork, int]]:
    """Each network to try, and the most choices that it may hold."""
    for size in NETWORK_SIZES:
        if size == NETWORK_SIZES[-1] or len(choices) > 1.8 * size:
            yield SpanNetwork(thinned(choices, size), start, length), size


class _ParseSearch:
    def __init__(self, words: list[str], seed: int, progress: Progress | None) -> None:
        self.words, self.seed, self.progress = words, seed, progress
        self.parses: Counter[str] = Counter()
        self.harmony: float | None = None
        self.rounds, self.work = 0, 0.0
        self.depth = max(1.0, len(words) / 10)

    def round(self, network: SpanNetwork, realization: Realization, recipe: RoundSettings, uses: np.ndarray) -> None:
        key, plain, steps = derive(self.seed, "parse", self.rounds), network.grammar, int(recipe.steps * self.depth)
        found = anneal(
            _variant(realization, recipe, key, uses / max(1, self.parses.total())),
            runs=RUNS_A_ROUND,
            steps=steps,
            dynamics=f"mean-field:dt={recipe.dt}:jitter={recipe.jitter}",
            temperature=(recipe.hot, recipe.cold),
            lam=_lam,
            seed=key,
        )
        self.rounds += 1
        self.work += RUNS_A_ROUND * steps * len(plain) * (len(plain) / 2 + 200)
        for state, _, count in found.outcomes:
            harmony = plain.harmony(state) + 0.0
            self.harmony = harmony if self.harmony is None else max(harmony, self.harmony)
            if harmony == 0:
                self.parses[network.tree(state, self.words)] += count
                uses[plain.indices(state)] += count

    def run(self, network: SpanNetwork, realization: Realization, rounds: int | None, every: bool, last: bool) -> None:
        budget, stale, begun = _WORK * self.depth**2, 0, self.rounds
        uses = np.zeros(len(network.grammar))
        for recipe in itertools.cycle(RECIPES):
            known = len(self.parses)
            self.round(network, realization, recipe, uses)
            stale = 0 if len(self.parses) > known else stale + 1
            share = self.rounds / rounds if rounds else max(self.rounds / _MOST_ROUNDS, self.work / budget)
            if self.progress:
                self.progress(min(1.0, share))
            if self.parses:
                enough = not every or (not rounds and (stale == _PATIENCE or self.work > budget / 4))
            else:
                enough = not last and self.rounds - begun == 2
            if enough or share >= 1:
                return


def parse(
    grammar: Any,
    sentence: str | Iterable[str],
    scheme: str | Scheme = "hrr",
    dim: int | None = None,
    *,
    readout: str | None = None,
    runs: int | None = None,
    every: bool = True,
    explain: bool = True,
    seed: int = 0,
    progress: Progress | None = None,
) -> Parse:
    """Parse a sentence under a context-free grammar: its text, its path, a `RewriteGrammar` or an ``nltk.CFG``.

    Runs go in rounds of 16, by default until new parses stop coming or a fixed amount of work is done. Without
    ``every``, they stop at the first parse. With ``explain``, a chart parser says why nothing was found.
    """
    grammar, words, seed = as_grammar(grammar), words_of(sentence), checked_seed(seed)
    if len(words) > MAX_WORDS:
        raise VsaError(f"the sentence has {len(words):,} words, and the limit is {MAX_WORDS}")
    rounds = None if runs is None else -(-whole_number(runs, "runs", 1) // RUNS_A_ROUND)
    table, search = expansions_of(grammar), _ParseSearch(words, seed, progress)
    choices, complete = choices_for(table, [frozenset(table.word_categories.get(word, ())) for word in words])
    for network, most in _networks(choices, table.start, len(words)):
        realization = realize(network.grammar, scheme, dim, readout=readout, seed=seed)
        search.run(network, realization, rounds, every, last=most == NETWORK_SIZES[-1])
        if search.parses or search.rounds == rounds:
            break
    parses, sampled = dict(search.parses.most_common()), not complete or len(choices) > most
    grammatical, reason = (True, None) if parses else _verdict(grammar, words, sampled) if explain else (None, None)
    size = search.rounds * RUNS_A_ROUND, len(network.grammar), realization.scheme.dim, realization.readout, sampled
    return Parse(bool(parses), search.harmony, next(iter(parses), None), parses, grammatical, reason, *size)


def _verdict(grammar: RewriteGrammar, words: list[str], sampled: bool) -> tuple[bool, str]:
    if chart.accepts(grammar, words):
        advice = "try more runs, or a larger dim"
        if sampled:
            advice = "the network held only a sample of its bindings, so try more runs, or a shorter sentence"
        return True, f"the sentence is grammatical, but no run found a tree; {advice}"
    known = set(grammar.symbols)
    unknown = [word for word in dict.fromkeys(words) if (word, True) not in known]
    if not unknown:
        defined = {rule.left[0] for rule in grammar.rules}
        undefined = [symbol.name for symbol in grammar.symbols if not symbol.terminal and symbol not in defined]
        return False, "the sentence is ungrammatical" + f"; no rule rewrites {', '.join(undefined)}" * bool(undefined)
    hint = "; a terminal needs quotes in the grammar" * any((word, False) in known for word in unknown)
    return False, f"the sentence is ungrammatical: the grammar lacks {', '.join(map(repr, unknown))}{hint}"
