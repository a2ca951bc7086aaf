"""Tasks for the Harmony engine: how often it finds the optimum, and what errors it makes when hurried."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import harmony
from vsa_bench.plugin import Result, Scheme, Task, Trial, Unsupported, Vector, VsaError, check_memory, hookimpl, option

Annealable = Any  # a grammar or its realization; naming them here would load the engine with every plugin
_ENOUGH = 0.9
_MOST_STATES_SEARCHED = 5_000_000


def _by_scheme(rows: Sequence[Result]) -> dict[str, Sequence[Result]]:
    done = [row for row in rows if row["status"] == "ok"]
    return {name: [row for row in done if row["scheme"] == name] for name in dict.fromkeys(r["scheme"] for r in done)}


def _least_dim(curve: Sequence[Result]) -> Result | None:
    return min((row for row in curve if row["value"] >= _ENOUGH), key=lambda row: row["dim"], default=None)


class _EngineTask(Task):
    items_name = "roles"
    noise_targets = ()
    default_trials = 50
    readout: str = option("exact", choices=["exact", "cleanup"])
    dynamics: str = option("harmonium")
    runs: int = option(128, minimum=1, maximum=10**6)
    steps: int | None = option(None, int, minimum=1, maximum=10**9)

    def settle(self, trial: Trial, network: Annealable, **more: Any) -> harmony.Annealed:
        settings: dict[str, Any] = {"runs": self.runs, "steps": self.steps, "dynamics": self.dynamics}
        return harmony.anneal(network, seed=trial.rng.key(), **settings | more)

    def check(self, scheme: Scheme) -> None:
        """One short run meets any refusal that does not depend on the draw."""
        trial = Trial(self, scheme, 0, 0)
        self.settle(trial, self.network(trial), runs=1, steps=1)

    def ignores_scheme(self) -> bool:
        kind, settings = harmony.find_dynamics(self.dynamics)
        return self.readout == "exact" and not kind.climbs_neurons(settings)

    def realized(self, trial: Trial, grammar: harmony.HarmonicGrammar, *vectors: Vector) -> Annealable:
        return grammar if self.ignores_scheme() else harmony.Realization(grammar, trial.scheme, self.readout, *vectors)

    def network(self, trial: Trial) -> Annealable:
        raise NotImplementedError

    def probes(self, measure: str) -> int | None:
        return self.runs


class Anneal(_EngineTask):
    """A fresh random grammar of k roles and M fillers; whether the best settled run is its true optimum."""

    value_name = "share of problems solved"
    default_items, default_vocab = 6, 16
    columns = ("single_runs", "unsettled", "note")
    graph: str = option("chain", choices=["chain", "ring", "tree", "dense"])
    readout: str = option("cleanup", choices=["exact", "cleanup"])
    threshold: bool = option(False)

    def network(self, trial: Trial) -> Annealable:
        grammar = harmony.random_grammar(self.graph, self.vocab, self.items, trial.rng.numpy())
        return self.realized(trial, grammar, trial.symbols(self.vocab))

    def settle(self, trial: Trial, network: Annealable, **more: Any) -> harmony.Annealed:
        return super().settle(trial, network, threshold=self.threshold, **more)

    def check(self, scheme: Scheme) -> None:
        super().check(scheme)
        self._note = None if self.ignores_scheme() else harmony.describe_threshold(scheme, self.threshold)

    def run(self, trial: Trial) -> dict[str, float]:
        network = self.network(trial)
        best = harmony.optimum(harmony.as_grammar(network)) - 1e-9
        try:
            result = self.settle(trial, network)
        except Unsupported:  # near the least dim, some draws of the vectors have no dual basis
            return {"value": 0.0, "single_runs": 0.0, "unsettled": 1.0}
        right = sum(outcome.count for outcome in result.outcomes if outcome.harmony >= best)
        return {"value": float(right > 0), "single_runs": right / self.runs, "unsettled": result.unsettled / self.runs}

    def probes(self, measure: str) -> int:
        return 1 if measure == "value" else self.runs

    def extras(self, row: Result) -> dict[str, Any]:
        chance = float(-np.expm1(self.runs * np.log1p(-(float(self.vocab) ** -self.items)))) if self.vocab > 1 else 1.0
        return {"readout": self.readout, "chance": chance, "note": self._note}

    @classmethod
    def conclusions(cls, rows: Sequence[Result]) -> list[str]:
        lines, curves = [], _by_scheme(rows)
        swept = all(len({row["dim"] for row in curve}) == len(curve) > 2 for curve in curves.values())
        if curves and swept and all(curve[0]["readout"] == "cleanup" for curve in curves.values()):
            least = {name: _least_dim(curve) for name, curve in curves.items()}
            found = (f"{row['dim']:,} for {name} ({row['value']:.0%})" for name, row in least.items() if row)
            if listed := ", ".join(found):
                lines.append(f"Smallest dim tried that solves {_ENOUGH:.0%} of the problems: {listed}.")
            worst = [min(curve, key=lambda row: row["dim"]) for curve in curves.values()]
            shares = ", ".join(f"{row['scheme']} solves {row['value']:.0%}" for row in worst)
            lines.append(f"At the smallest dim, {shares}; as many random guesses would solve {worst[0]['chance']:.2g}.")
        return lines + [f"{name}: {curve[0]['note']}." for name, curve in curves.items() if curve[0]["note"]]


def _whole_numbered(grammar: harmony.HarmonicGrammar) -> harmony.HarmonicGrammar:
    return grammar.reweighted(np.rint(2 * grammar.bias), grammar.weights)


def _every_state(grammar: harmony.HarmonicGrammar) -> tuple[np.ndarray, np.ndarray]:
    """Each as a row of binding numbers, and their Harmonies."""
    roles, fillers = len(grammar.roles), len(grammar.fillers)
    check_memory(100 * roles * float(fillers) ** min(roles, 30), "listing every state", "use fewer items")
    states = np.arange(fillers**roles)[:, None] // fillers ** np.arange(roles) % fillers + grammar.starts[:-1]
    return states, grammar.harmonies(states)


class _Hurried(_EngineTask):
    """Quantisation sets in while the network is still hot, so that runs end in errors."""

    draws_symbols = False
    dynamics: str = option("mean-field")
    runs: int = option(1024, minimum=1, maximum=10**6)
    steps: int | None = option(60, int, minimum=1, maximum=10**9)
    temperature: float

    def settle(self, trial: Trial, network: Annealable, **more: Any) -> harmony.Annealed:
        return super().settle(trial, network, lam=(1, 1, 0, 0), temperature=self.temperature, **more)


class Errors(_Hurried):
    """A small grammar with whole-number weights; how often a run ends in a given state ``gap`` below the optimum."""

    value_name = "frequency of one state"
    default_items, default_vocab = 3, 3
    gap: int = option(1, minimum=0, maximum=100)
    temperature: float = option(1.0, minimum=0)

    def _gaps(self, grammar: harmony.HarmonicGrammar) -> np.ndarray:
        harmonies = _every_state(grammar)[1]
        return harmonies.max() - harmonies

    def network(self, trial: Trial) -> Annealable:
        rng, listed = trial.rng.numpy(), 0
        for _ in range(200):
            grammar = _whole_numbered(harmony.random_grammar("chain", self.vocab, self.items, rng))
            if self.gap in (gaps := self._gaps(grammar)):
                return self.realized(trial, grammar)
            if (listed := listed + len(gaps)) > _MOST_STATES_SEARCHED:
                break
        raise VsaError(f"grammars of this size seldom have a state {self.gap} below the optimum; lower gap")

    def run(self, trial: Trial) -> float:
        network = self.network(trial)
        wanted = harmony.optimum(harmony.as_grammar(network)) - self.gap
        count = sum(outcome.count for outcome in self.settle(trial, network).outcomes if outcome.harmony == wanted)
        return count / self.runs / np.count_nonzero(self._gaps(harmony.as_grammar(network)) == self.gap)

    @classmethod
    def conclusions(cls, rows: Sequence[Result]) -> list[str]:
        fits = []
        for name, curve in _by_scheme(rows).items():
            seen = {row["gap"]: np.log(row["value"]) for row in curve if row["value"] > 0 and "gap" in row}
            if len(seen) == len(curve) > 2:
                line = scipy.stats.linregress(list(seen), list(seen.values()))
                fits.append(f"{name} {line.slope:.2f} (r = {line.rvalue:.3f})")
        return [f"Slope of log frequency against Harmony lost: {', '.join(fits)}."] * bool(fits)


# Four syllables to say. Each class of consonant fills two onsets and two codas.
_WORDS = ("pat", "mung", "kin", "lotch")
_SOUNDS = ("p", "t", "m", "ng", "k", "n", "l", "tch")
_IS_SONORANT = np.array([0, 0, 1, 1, 0, 1, 1, 0])
_SLOTS = [f"{word}.{place}" for word in _WORDS for place in ("onset", "coda")]
_IS_CODA = np.arange(len(_SLOTS)) % 2


def _featural(drawn: Vector, classes: np.ndarray) -> Vector:
    """Each vector superposes two features of its class and one of its own."""
    features = np.stack([2 * classes, 2 * classes + 1, 4 + np.arange(len(classes))], axis=1)
    return drawn.scheme.normalize(drawn.scheme.superpose(drawn[features.ravel()], groups=[3] * len(classes)))


class SpeechErrors(_Hurried):
    """Say four syllables in a hurry; how often one consonant turns up in another's place.

    Sounds of a class share features, and so do onsets and so do codas. The only Harmony is a linear network's
    faithfulness to the vector of the intended syllables, so any pattern in the errors comes from the vectors.
    """

    value_name = "slips for each pair of sounds"
    default_items = default_vocab = len(_SOUNDS)
    sounds: str = option("similar", choices=["similar", "different"])
    positions: str = option("similar", choices=["similar", "different"])
    dynamics: str = option("lotka-volterra:gradient=neurons")
    runs: int = option(256, minimum=1, maximum=10**6)
    steps: int | None = option(300, int, minimum=1, maximum=10**9)
    temperature: float = option(0.06, minimum=0)

    def ignores_scheme(self) -> bool:
        """The grammar itself is made from the scheme's vectors."""
        return False

    def roles_needed(self) -> int:
        return 4 + len(_SLOTS)

    def network(self, trial: Trial) -> Annealable:
        if (self.items, self.vocab) != (len(_SLOTS), len(_SOUNDS)):
            raise VsaError(
                f"this model has {len(_SLOTS)} positions and {len(_SOUNDS)} sounds; leave out items and vocab"
            )
        scheme = trial.scheme
        vectors = (
            _featural(scheme.symbols(4 + len(_SOUNDS)), _IS_SONORANT),
            _featural(scheme.roles(4 + len(_SLOTS)), _IS_CODA),
        )
        plain = harmony.Realization(harmony.HarmonicGrammar(_SOUNDS, _SLOTS), scheme, self.readout, *vectors)
        units = plain.vectors.astype(np.float64) / plain.length
        target = plain.encode(dict(zip(_SLOTS, _SOUNDS, strict=True))) / plain.length
        grammar = harmony.HarmonicGrammar(_SOUNDS, _SLOTS, None, -units @ units.T, input=units @ target)
        return harmony.Realization(grammar, scheme, self.readout, *vectors)

    def run(self, trial: Trial) -> float:
        slips = np.zeros((len(_SLOTS), len(_SOUNDS)))
        for state, _, count in self.settle(trial, self.network(trial)).outcomes:
            slips[np.arange(len(_SLOTS)), [_SOUNDS.index(sound) for sound in state.values()]] += count
        pairs = ~np.eye(len(_SLOTS), dtype=bool)
        for classes, asked in ((_IS_SONORANT, self.sounds), (_IS_CODA, self.positions)):
            pairs &= (classes[:, None] == classes) == (asked == "similar")
        return float(slips[pairs].mean()) / self.runs

    @classmethod
    def conclusions(cls, rows: Sequence[Result]) -> list[str]:
        leaders: dict[str, list[str]] = {}
        for name, curve in _by_scheme(rows).items():
            if len(curve) > 1 and {"sounds", "positions"} <= set(curve[0]):
                first, second = sorted(curve, key=lambda row: -row["value"])[:2]
                kind = f"{first['sounds']} sounds in {first['positions']} positions"
                leaders.setdefault(kind if first["low"] > second["high"] else "no one kind of pair", []).append(name)
        return [
            f"Confused most, beyond the intervals, in {', '.join(names)}: {kind}." for kind, names in leaders.items()
        ]


class Sampling(Task):
    """One fixed grammar with whole-number weights; how often a sample is its n-th most probable state."""

    value_name = "frequency of the state"
    items_name = "roles"
    default_items, default_vocab, default_trials = 3, 3, 20
    noise_targets = ()
    draws_symbols = False

    state: int = option(1, minimum=1)
    temperature: float = option(2.0, minimum=1e-6)
    runs: int = option(2000, minimum=1, maximum=10**6)

    def check(self, scheme: Scheme) -> None:
        self._grammar = _whole_numbered(harmony.random_grammar("ring", self.vocab, self.items))
        states, harmonies = _every_state(self._grammar)
        if self.state > len(states):
            raise VsaError(f"this grammar has {len(states):,} states")
        chosen = np.argsort(-harmonies, kind="stable")[self.state - 1]
        self._state, self._harmony = self._grammar.state_of(states[chosen]), harmonies[chosen]
        self._probability = float(scipy.special.softmax(harmonies / self.temperature)[chosen])

    def run(self, trial: Trial) -> float:
        drawn = harmony.sample(self._grammar, self.temperature, self.runs, seed=trial.rng.key())
        return sum(outcome.count for outcome in drawn.outcomes if outcome.state == self._state) / self.runs

    def probes(self, measure: str) -> int:
        return self.runs

    def ignores_scheme(self) -> bool:
        return True

    def theory(self, scheme: Scheme) -> float:
        return self._probability

    def extras(self, row: Result) -> dict[str, Any]:
        return {"harmony": self._harmony}

    @classmethod
    def conclusions(cls, rows: Sequence[Result]) -> list[str]:
        ratios = [row["value"] / row["theory"] for row in rows if row["status"] == "ok"]
        return (
            [f"Each state comes {min(ratios):.2f} to {max(ratios):.2f} times as often as it should."] if ratios else []
        )


@hookimpl
def vsa_tasks() -> dict[str, type]:
    return {"anneal": Anneal, "anneal-errors": Errors, "speech-errors": SpeechErrors, "sample": Sampling}
