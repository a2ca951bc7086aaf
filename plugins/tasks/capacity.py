"""The tasks that measure how much one vector holds."""

import math
from collections.abc import Callable
from typing import ClassVar

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench.plugin import (
    MAX_POSITIONS,
    Result,
    Scheme,
    Task,
    Trial,
    Unsupported,
    hookimpl,
    option,
    theory,
    whole_number,
    working_set,
)

from .weighting import WEIGHTINGS, item_weights


def _check_enough_symbols(task: Task, spare: int = 0) -> None:
    if task.items + spare > task.vocab:
        raise Unsupported(f"this needs {task.items + spare} different symbols, and vocab is {task.vocab}; raise vocab")


def _check_memory(task: Task, scheme: Scheme, copies: int, queried: bool = False) -> None:
    held = working_set.codebook_bytes(task, scheme, task.vocab) + working_set.item_bytes(task, scheme, copies, queried)
    working_set.check_trial(held + working_set.trace_bytes(scheme))


def _orderings(count: float, of: float) -> float:
    """The bits that name ``count`` different things of so many, in order. Neither need be whole."""
    return (math.lgamma(of + 1) - math.lgamma(of - count + 1)) / math.log(2)


def _choices(count: float, of: float) -> float:
    return _orderings(count, of) - _orderings(count, count)


def _most_within(bits: float, needed: Callable[[float], float], most: float) -> float:
    return most if needed(most) <= bits else float(scipy.optimize.brentq(lambda n: needed(n) - bits, 0, most))


class _Capacity(Task):
    """Symbols in one trace, which a search of the codebook finds again."""

    columns: ClassVar[tuple[str, ...]] = ("role_bytes", "total_bytes", "query_operations", "limit_items", "limit_share")
    noise_targets: ClassVar[tuple[str, ...]] = ("trace", "codebook", "similarity")

    def roles_needed(self) -> int:
        return 1

    def roles_kept(self) -> int:
        return 0

    def query_operations(self, scheme: Scheme) -> float | None:
        return self.vocab * scheme.space.comparison_operations() if scheme.decoder.plain_nearest else None


class _Subset(_Capacity):
    """The trace holds k distinct symbols of M, in no order."""

    def items_within(self, bits: float) -> float:
        half = self.vocab / 2  # larger sets take fewer bits again
        most = _most_within(bits, lambda items: _choices(items, self.vocab), half)
        return self.vocab if most == half else most


class Bundle(_Subset):
    """Superpose k distinct symbols of M; the share of the k nearest symbols that are members."""

    def recalls_by(self) -> str:
        return "members"

    def bits_recalled(self, value: float) -> float:
        if value * self.vocab <= self.items:  # no better than chance
            return 0.0
        wrong = self.items * (1 - value)
        unknown = _choices(wrong, self.items) + _choices(wrong, self.vocab - self.items)
        return max(0.0, _choices(self.items, self.vocab) - unknown)

    def check(self, scheme: Scheme) -> None:
        _check_enough_symbols(self)
        _check_memory(self, scheme, copies=1)

    def run(self, trial: Trial) -> float:
        words, members = trial.symbols(self.vocab), trial.rng.distinct(self.vocab, self.items)
        trace = trial.stored(trial.scheme.superpose(words[members]))
        found = trial.recall(trace, trial.codebook(words), members=self.items)
        return len(set(members.tolist()).intersection(found.index.tolist())) / self.items

    def theory(self, scheme: Scheme) -> float | None:
        sensitivity = None if self.items > 5000 else theory.sensitivity(self, scheme)  # past the integral's precision
        return None if sensitivity is None else theory.members_found(sensitivity, self.items, self.vocab)


class Membership(_Subset):
    """Superpose k distinct symbols of M, then ask of every symbol whether it is a member.

    The value is one minus the mean of the rates of false accepts and false rejects.
    """

    value_name = "balanced accuracy"
    columns = (*_Capacity.columns, "false_accepts", "false_rejects")
    cutoff: float = option(0.5, minimum=0, maximum=1)
    """Where to accept, from the similarity of outsiders (0) to that of members (1) in a second, known bundle."""

    def query_operations(self, scheme: Scheme) -> float:
        return scheme.space.comparison_operations()

    def bits_recalled(self, value: float) -> float:
        """With both kinds of error at one rate."""
        members, right = self.items / self.vocab, max(value, 0.5)
        accepted = members * right + (1 - members) * (1 - right)
        return min(self.vocab * (theory.entropy(accepted) - theory.entropy(right)), _choices(self.items, self.vocab))

    def check(self, scheme: Scheme) -> None:
        _check_enough_symbols(self, spare=1)
        _check_memory(self, scheme, copies=2)

    def run(self, trial: Trial) -> dict[str, float]:
        scheme, words = trial.scheme, trial.symbols(self.vocab)
        order = np.stack([trial.rng.permutation(self.vocab) for _ in range(2)])
        traces = trial.stored(scheme.superpose(words[order[:, : self.items].ravel()], groups=[self.items] * 2))
        known, probed = np.take_along_axis(scheme.similarity(traces, trial.codebook(words)), order, axis=1)
        bar = self.cutoff * known[: self.items].mean() + (1 - self.cutoff) * known[self.items :].mean()
        rejects = float(np.mean(probed[: self.items] < bar))
        accepts = float(np.mean(probed[self.items :] >= bar))
        return {"value": 1 - (accepts + rejects) / 2, "false_accepts": accepts, "false_rejects": rejects}

    def probes(self, measure: str) -> int:
        members, others = self.items, self.vocab - self.items
        return {"false_rejects": members, "false_accepts": others}.get(measure, 4 * members * others // self.vocab)


class _Recall(_Capacity):
    """Recall of one symbol from each of k places."""

    columns = (*_Capacity.columns, "bits_per_dim")

    def items_within(self, bits: float) -> float | None:
        return bits / math.log2(self.vocab) if self.vocab > 1 else None

    def bits_recalled(self, value: float) -> float:
        """With errors spread evenly (Frady et al. 2018)."""
        right = max(value, 1 / self.vocab)
        unknown = theory.entropy(right) + (1 - right) * math.log2(max(1, self.vocab - 1))
        return self.items * max(0.0, math.log2(self.vocab) - unknown)

    def extras(self, row: Result) -> Result:
        ends = {"": "value", "_low": "low", "_high": "high"}
        return {
            f"bits_per_dim{end}": _Recall.bits_recalled(self, row[key]) / row["real_dim"] for end, key in ends.items()
        }


class Pairs(_Recall):
    """Bind k roles to symbols of M, superpose, unbind every role and clean up; the share recovered."""

    noise_targets = (*_Capacity.noise_targets, "cue")
    keys: int | None = option(None, int, minimum=1, maximum=10**12)
    """The k roles are drawn from so many, and the scheme is not told which. By default there are just k."""
    distinct: bool = option(False)
    """Draw the symbols without replacement."""
    weighting: str = option("equal", choices=WEIGHTINGS)

    def roles_needed(self) -> int:
        return self.open_keys() or self.items

    roles_kept = roles_needed

    def open_keys(self) -> int | None:
        return self.keys if self.keys and self.keys > self.items else None

    def recalls_by(self) -> str | None:
        return "roles" if self.weighting == "equal" else None

    def assumes(self, scheme: Scheme) -> str | None:
        return "keys known in advance" if not self.open_keys() and scheme.binding.separates(self.items) else None

    def query_operations(self, scheme: Scheme) -> float | None:
        search = super().query_operations(scheme)
        return search and search + scheme.binding.unbinding_operations()

    def items_within(self, bits: float) -> float | None:
        if self.distinct:
            return _most_within(bits, lambda items: _orderings(items, self.vocab), self.vocab)
        return super().items_within(bits)

    def bits_recalled(self, value: float) -> float:
        implied = self.items * math.log2(self.vocab) - _orderings(self.items, self.vocab) if self.distinct else 0.0
        return max(0.0, super().bits_recalled(value) - implied)

    def check(self, scheme: Scheme) -> None:
        if self.keys and self.keys < self.items:
            raise Unsupported(f"{self.items} pairs need as many keys, and keys is {self.keys}; raise keys")
        if self.distinct:
            _check_enough_symbols(self)
        _check_memory(self, scheme, copies=2, queried=True)

    def run(self, trial: Trial) -> float:
        scheme, words = trial.scheme, trial.symbols(self.vocab)
        roles = trial.keys(self.items)
        picks = (trial.rng.distinct if self.distinct else trial.rng.integers)(self.vocab, self.items)
        weights = item_weights(self.weighting, self.items)
        if weights is None:
            trace = trial.stored(scheme.record(roles, words[picks]))
        else:
            trace = trial.stored(scheme.superpose(scheme.bind(roles, words[picks]), weights))
        found = trial.recall(trace, trial.codebook(words), roles=trial.cues(roles), weights=weights)
        return np.count_nonzero(found.index == picks) / self.items

    def theory(self, scheme: Scheme) -> float | None:
        if self.weighting != "equal":
            return None
        if scheme.binding.separates(self.roles_needed()):
            return theory.separated_recall(self, scheme)
        if self.open_keys() and scheme.binding.fuses_as == "outer":
            return theory.overlapping_recall(self, scheme, self.roles_needed())
        return theory.symbol_recall(self, scheme, scheme.binding.self_noise)


class Sequence(_Recall):
    """Superpose k symbols of M, the i-th quoted i times; the share of positions recovered."""

    def recalls_by(self) -> str:
        return "positions"

    def check(self, scheme: Scheme) -> None:
        whole_number(self.items, "the items of a sequence", 1, MAX_POSITIONS)
        _check_memory(self, scheme, copies=1, queried=True)

    def run(self, trial: Trial) -> float:
        scheme, words = trial.scheme, trial.symbols(self.vocab)
        picks = trial.rng.integers(self.vocab, self.items)
        trace = trial.stored(scheme.superpose(scheme.quote(words[picks], np.arange(self.items))))
        found = trial.recall(trace, trial.codebook(words), positions=self.items)
        return np.count_nonzero(found.index == picks) / self.items

    def theory(self, scheme: Scheme) -> float | None:
        return theory.symbol_recall(self, scheme)


class Chain(Task):
    """Bind a symbol with k roles in turn, then unbind them; the similarity to the symbol."""

    value_name = "similarity to the symbol"
    items_name = "roles bound in turn"
    default_items = 3
    lowest = -1.0
    noise_targets = ("trace", "cue")

    def check(self, scheme: Scheme) -> None:
        grows = scheme.binding.bytes_at_depth(2) > scheme.binding.bytes_at_depth(1)
        working_set.check_trial(
            working_set.item_bytes(self, scheme, copies=2) + working_set.trace_bytes(scheme, self.items),
            "use fewer items, "
            + ("a smaller role_dim, or a fixed-size scheme such as hrr" if grows else "or a smaller dim"),
        )

    def run(self, trial: Trial) -> float:
        scheme = trial.scheme
        roles, symbol = scheme.roles(self.items), trial.symbols(1)
        trace = symbol
        for role in roles:
            trace = scheme.rescale(scheme.bind(role, trace))  # long products would leave the range of float32
        trace = trial.stored(trace)
        for role in trial.cues(roles)[::-1]:
            trace = scheme.rescale(scheme.unbind(role, trace))
        return scheme.similarity(trace[0], symbol[0])

    def probes(self, measure: str) -> None:
        return None

    def theory(self, scheme: Scheme) -> float | None:
        return 1.0 if scheme.binding.exact and not self.noise else None

    def ignores_load(self, scheme: Scheme) -> bool:
        return scheme.binding.exact and all(step.target == "trace" for step in self.noise)


@hookimpl
def vsa_tasks() -> dict[str, type]:
    return {"bundle": Bundle, "pairs": Pairs, "sequence": Sequence, "chain": Chain, "membership": Membership}
