"""Tasks on grammars: parsing by a network, and speech errors from disrupted weights."""

from __future__ import annotations

import random
from typing import Any

import numpy as np

from vsa_bench import grammar, harmony
from vsa_bench.harmony import disruption
from vsa_bench.harmony.error_rate import Overlap, exact_error_rate
from vsa_bench.plugin import Result, Scheme, Task, Trial, VsaError, hookimpl, option

ENGLISH = """
S -> NP VP
NP -> Det N | Det Adj N | NP PP | 'she'
VP -> V | V NP | VP PP | V 'that' S
PP -> P NP
Det -> 'the' | 'a'
Adj -> 'old'
N -> 'dog' | 'man' | 'telescope' | 'saw'
V -> 'barks' | 'saw' | 'knows'
P -> 'with' | 'near'
"""
_MOST_DRAWS = 1000


class _WithoutVocab(Task):
    noise_targets = ()
    default_vocab = 1

    def check(self, scheme: Scheme) -> None:
        if self.vocab != self.default_vocab:
            raise VsaError("this task has no vocab to set")


class Parsing(_WithoutVocab):
    """A random grammatical sentence of k words; whether the network finds a legal tree for it.

    ``guessing`` is the baseline with no network: whether any of ``runs`` trees, built by random choices, is legal.
    """

    value_name = "share of sentences parsed"
    items_name = "words"
    default_items, default_trials = 6, 50
    draws_symbols = False
    input_options = ("data",)
    columns = ("readout", "guessing")
    data: str | None = option(None)
    """A grammar file, in place of a small grammar of English."""
    rules: int | None = option(None, int, minimum=10, maximum=50)
    """Draw a fresh random grammar of this many rules for each trial instead."""
    hard: bool = option(False)
    """Use only sentences on which 16 times as many guesses all failed. ``guessing`` makes fresh ones."""
    readout: str = option("cleanup", choices=["exact", "cleanup"])
    dynamics: str = option("multipliers")
    runs: int = option(64, minimum=1, maximum=10**6)

    def roles_needed(self) -> int:
        """One for each span, and one more for its chain of unary rules, where the grammar gives it any."""
        spans = self.items * (self.items + 1) // 2
        return 2 * spans if self.data or self.rules else spans + self.items

    def ignores_scheme(self) -> bool:
        kind, settings = harmony.find_dynamics(self.dynamics)
        return self.readout == "exact" and not kind.climbs_neurons(settings)

    def check(self, scheme: Scheme) -> None:
        super().check(scheme)
        if self.data and self.rules:
            raise VsaError("give a grammar file or a number of rules, not both")
        self._given = grammar.read_grammar(self.data) if self.data else grammar.RewriteGrammar.from_text(ENGLISH)
        self._parse(Trial(self, scheme, 0, 0), runs=1)  # meets any refusal that does not depend on the draw

    def _problem(self, rng: random.Random) -> tuple[grammar.RewriteGrammar, list[str]]:
        for _ in range(_MOST_DRAWS):
            rules = grammar.random_grammar(self.rules, rng) if self.rules else self._given
            if self.rules and not grammar.has_sentences(rules, self.items):
                continue
            words = grammar.random_sentence(rules, self.items, rng)
            if not self.hard or grammar.guess_parse(rules, words, 16 * self.runs, rng) is None:
                return rules, words
        raise VsaError(f"guessing parsed all of {_MOST_DRAWS:,} sentences of {self.items} words; ask for more words")

    def _parse(self, trial: Trial, runs: int) -> dict[str, float]:
        rules, words = self._problem(rng := random.Random(trial.rng.key()))
        settings: dict[str, Any] = {"dynamics": self.dynamics, "runs": runs, "seed": trial.rng.key()}
        if not self.ignores_scheme():
            settings |= {"scheme": trial.scheme, "readout": self.readout}
        found = grammar.parse(rules, words, every=False, explain=False, **settings).found
        return {"value": float(found), "guessing": float(grammar.guess_parse(rules, words, runs, rng) is not None)}

    def run(self, trial: Trial) -> dict[str, float]:
        return self._parse(trial, self.runs)

    def probes(self, measure: str) -> int:
        return 1

    def extras(self, row: Result) -> dict[str, Any]:
        return {"readout": self.readout}


class Disruption(_WithoutVocab):
    """Add noise to every weight of a network on the scheme's vectors, k times; how often the error then wins.

    The theory is Goldrick and Daland's closed form. Like them, the value lets no element connect to itself.
    """

    value_name = "error rate"
    items_name = "disruptions of each network"
    default_items, default_trials = 20, 100
    columns = ("self_connected", "self_connected_theory")
    underlying: int = option(3, minimum=0, maximum=1000)
    unique_target: int = option(2, minimum=0, maximum=1000)
    unique_error: int = option(1, minimum=0, maximum=1000)
    common: int = option(2, minimum=0, maximum=1000)
    advantage: float = option(2.0, minimum=-1e6, maximum=1e6)
    sigma: float = option(0.4, minimum=0, maximum=1e6)

    @property
    def overlap(self) -> Overlap:
        return Overlap(self.underlying, self.unique_target, self.unique_error, self.common)

    def roles_needed(self) -> int:
        return disruption.roles_needed(self.overlap)

    def check(self, scheme: Scheme) -> None:
        super().check(scheme)
        if not any(self.overlap.weight_counts()):
            raise VsaError("with these counts, no weight tells the target from the error")
        self._network(Trial(self, scheme, 0, 0))

    def _network(self, trial: Trial) -> disruption.ProductionNetwork:
        points = disruption.bound_elements(self.overlap, trial.symbols(disruption.elements(self.overlap)))
        return disruption.ProductionNetwork(points, self.overlap, self.advantage, trial.rng)

    def run(self, trial: Trial) -> dict[str, float]:
        network = self._network(trial)
        errors = np.mean([np.less(network.disrupted(self.sigma, trial.rng), 0) for _ in range(self.items)], axis=0)
        return {"value": float(errors[0]), "self_connected": float(errors[1])}

    def theory(self, scheme: Scheme) -> float | None:
        return exact_error_rate(self.overlap, self.advantage, self.sigma)

    def extras(self, row: Result) -> dict[str, float]:
        return {"self_connected_theory": disruption.self_connected_error_rate(self.overlap, self.advantage, self.sigma)}


@hookimpl
def vsa_tasks() -> dict[str, type]:
    return {"parse": Parsing, "disruption": Disruption}
