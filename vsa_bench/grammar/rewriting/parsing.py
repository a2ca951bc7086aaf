"""Parsing by a network, on any scheme."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.stream import derive
from vsa_bench.checks import checked_seed, whole_number
from vsa_bench.errors import VsaError
from vsa_bench.grammar.rewriting import chart
from vsa_bench.grammar.rewriting.expansions import expansions_of
from vsa_bench.grammar.rewriting.listing import ParseList
from vsa_bench.grammar.rewriting.rules import MAX_WORDS, RewriteGrammar, as_grammar, words_of
from vsa_bench.grammar.rewriting.spans import SpanNetwork
from vsa_bench.harmony.constraints import ConstrainedGrammar
from vsa_bench.harmony.dynamics import find_dynamics
from vsa_bench.harmony.engine import anneal
from vsa_bench.harmony.outcomes import Annealed
from vsa_bench.harmony.realization import realize
from vsa_bench.progress import Progress

RUNS_A_ROUND = 16
"""In each search by a dynamics that proves nothing. One that does makes a single run."""
MAX_PARSES = 10_000
# In the engine's estimated seconds, so that a result does not depend on the clock
_LISTING_EFFORT = 1.5
_SEARCH_EFFORT = 1e-3  # what a search costs outside the engine's runs
_FIRST_EFFORT = 10.0


@dataclass(frozen=True)
class Parse:
    """What `parse` returns. Trees are in Penn brackets.

    >>> result = parse("S -> S S | 'a'", "a a a")
    >>> result.found, len(result.parses), result.complete, result.log_probability
    (True, 2, True, None)
    """

    found: bool
    harmony: float | None
    """Of the best state that a run gave, without the rules' weights: 0 for a legal tree. None if no run gave one."""
    tree: str | None
    """The first of `parses`."""
    parses: dict[str, int] = field(repr=False)
    """The parses by falling probability, each with how many runs found it."""
    grammatical: bool | None
    """If nothing was found, a chart parser's verdict, or None if it was not asked."""
    reason: str | None = None
    runs: int = 0
    bindings: int = 0
    dim: int | None = None
    readout: str | None = None
    sampled: bool = False
    """Always false: the network holds all of the sentence's bindings."""
    log_probability: float | None = None
    """Of `tree`: the sum of the natural logarithms of its rules' weights. None for a grammar without weights."""
    log_probabilities: dict[str, float] = field(default_factory=dict, repr=False)
    """The same for each of `parses`."""
    optimal: bool = False
    """Whether the network proved that no parse is more probable than `tree`."""
    complete: bool = False
    """Whether the network proved that `parses` holds every parse."""


class _Searches:
    """Runs of one dynamics on variants of one span grammar, all on the same neurons."""

    def __init__(
        self, grammar: ConstrainedGrammar, scheme: str | Scheme, dim: int | None, readout: str | None, **settings: Any
    ) -> None:
        kind, options = find_dynamics(settings["dynamics"])
        self.settings, self.scheme, self.made = settings, scheme, 0
        self.runs = 1 if kind.proves else RUNS_A_ROUND
        named = isinstance(scheme, Scheme) or dim is not None or readout not in (None, "exact")
        self.neurons = None
        if named or kind.climbs_neurons(options):
            self.neurons = realize(grammar, scheme, dim, readout=readout, seed=settings["seed"])

    def __call__(self, grammar: ConstrainedGrammar, steps: int | None) -> Annealed:
        self.made += 1
        if self.neurons:
            self.neurons.grammar = grammar  # the same bindings, so all that is known of their vectors stands
        settings: dict[str, Any] = self.settings | {
            "runs": self.runs,
            "seed": derive(self.settings["seed"], "parse", self.made),
        }
        if self.runs == 1 and (not self.neurons or self.neurons.readout == "exact"):  # others need their whole schedule
            settings["steps"] = steps
        self.last = anneal(self.neurons or grammar, self.scheme, **settings)
        return self.last


def _share_done(listing: ParseList, runs: int | None) -> float:
    """Of the runs that were asked for or, by default, of the effort allowed. A next parse out of reach ends it too."""
    if runs:
        return listing.runs / runs
    spent = listing.effort + _SEARCH_EFFORT * listing.searches
    if not listing.counts:
        return spent / _FIRST_EFFORT
    return spent * (1 + listing.searches_due / listing.searches / 4) / _LISTING_EFFORT


def parse(
    grammar: Any,
    sentence: str | Iterable[str],
    scheme: str | Scheme = "hrr",
    dim: int | None = None,
    *,
    readout: str | None = None,
    dynamics: str = "multipliers",
    runs: int | None = None,
    every: bool = True,
    explain: bool = True,
    seed: int = 0,
    progress: Progress | None = None,
) -> Parse:
    """Have a network find a sentence's best parse, and then the others in order.

    Args:
        grammar: Context-free, with or without weights: its text, its path, a `RewriteGrammar`, or NLTK's CFG or PCFG.
        sentence: A string, or a list of words.
        scheme, dim, readout: The neurons, as for `anneal`. They matter only under the ``cleanup`` read-out.
        dynamics: As for `anneal`. Only ``multipliers`` can prove that a parse is best, or that none is missing.
        runs: Stop after this many runs, in place of a fixed amount of work.
        every: If false, stop at the best parse.
        explain: If nothing is found, ask a chart parser whether the sentence or the search was at fault.
        seed: Fixes every draw.
        progress: Called now and then with the share of the work that is done.

    Returns:
        A `Parse`.

    >>> result = parse("S -> S S [0.25] | 'a' [0.5] | 'a' 'a' [0.25]", "a a")
    >>> result.tree, round(result.log_probability, 3), len(result.parses), result.complete
    ('(S a a)', -1.386, 2, True)
    """
    grammar, words, seed = as_grammar(grammar), words_of(sentence), checked_seed(seed)
    if len(words) > MAX_WORDS:
        raise VsaError(f"the sentence has {len(words):,} words, and the limit is {MAX_WORDS}")
    runs = None if runs is None else whole_number(runs, "runs", 1)
    network = SpanNetwork(expansions_of(grammar), words)
    searches = _Searches(network.grammar, scheme, dim, readout, dynamics=dynamics, seed=seed)
    listing, share = ParseList(network, searches, MAX_PARSES if every else 1), 0.0
    while not listing.done and (now := _share_done(listing, runs)) < 1:
        if progress:
            progress(share := max(share, now))
        listing.step()
    if progress:
        progress(1.0)
    parses, optimal, complete = listing.outcome()
    scores = {each.tree: each.score for each in parses if grammar.weights}
    grammatical, reason = (True, None) if parses else _verdict(grammar, words, searches) if explain else (None, None)
    return Parse(
        found=bool(parses),
        harmony=None if listing.fewest_faults == float("inf") else 0.0 - listing.fewest_faults,
        tree=parses[0].tree if parses else None,
        parses={each.tree: listing.counts[each.tree] for each in parses},
        grammatical=grammatical,
        reason=reason,
        runs=listing.runs,
        bindings=len(network.grammar),
        dim=searches.last.dim,
        readout=searches.last.readout,
        log_probability=next(iter(scores.values()), None),
        log_probabilities=scores,
        optimal=optimal,
        complete=complete,
    )


def _verdict(grammar: RewriteGrammar, words: list[str], searches: _Searches) -> tuple[bool, str]:
    if chart.accepts(grammar, words):
        advice = "a larger dim" if searches.last.readout == "cleanup" else "another seed"
        advice = advice if searches.runs == 1 else "the multipliers dynamics"
        return True, f"the sentence is grammatical, but no run found a tree; try {advice}"
    known = set(grammar.symbols)
    unknown = [word for word in dict.fromkeys(words) if (word, True) not in known]
    if not unknown:
        defined = {rule.left[0] for rule in grammar.rules}
        undefined = [symbol.name for symbol in grammar.symbols if not symbol.terminal and symbol not in defined]
        hint = f"; no rule rewrites {', '.join(undefined)}" * bool(undefined)
        return False, f"the sentence is ungrammatical{hint}" + "; rules of weight 0 are not used" * (
            0 in (grammar.weights or ())
        )
    hint = "; a terminal needs quotes in the grammar" * any((word, False) in known for word in unknown)
    return False, f"the sentence is ungrammatical: the grammar lacks {', '.join(map(repr, unknown))}{hint}"
