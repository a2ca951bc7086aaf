"""The tasks that measure how much one vector holds."""

import math

import numpy as np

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


class Bundle(Task):
    """Superpose k distinct symbols of M; the share of the k nearest symbols that are members."""

    noise_targets = ("trace", "codebook")

    def roles_needed(self) -> int:
        return 1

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


class Membership(Task):
    """Superpose k distinct symbols of M, then ask of every symbol whether it is a member.

    The value is one minus the mean of the rates of false accepts and false rejects.
    """

    value_name = "balanced accuracy"
    columns = ("false_accepts", "false_rejects")
    noise_targets = ("trace", "codebook")
    cutoff: float = option(0.5, minimum=0, maximum=1)
    """Where to accept, from the similarity of outsiders (0) to that of members (1) in a second, known bundle."""

    def roles_needed(self) -> int:
        return 1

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


class _Recall(Task):
    """Recall of one symbol from each of k places."""

    columns = ("bits_per_dim",)

    def extras(self, row: Result) -> Result:
        """The information recalled for each real component, with errors spread evenly (Frady et al. 2018)."""

        def bits(right: float) -> float:
            vocab, right = row["vocab"], max(right, 1 / row["vocab"])
            wrong = (1 - right) * math.log2(vocab * (1 - right) / (vocab - 1)) if right < 1 else 0.0
            return max(0.0, row["items"] / row["real_dim"] * (right * math.log2(vocab * right) + wrong))

        return {f"bits_per_dim{end}": bits(row[end[1:] or "value"]) for end in ("", "_low", "_high")}


class Pairs(_Recall):
    """Bind k roles to symbols of M, superpose, unbind every role and clean up; the share recovered."""

    distinct: bool = option(False)
    """Draw the symbols without replacement."""
    weighting: str = option("equal", choices=WEIGHTINGS)

    def check(self, scheme: Scheme) -> None:
        if self.distinct:
            _check_enough_symbols(self)
        _check_memory(self, scheme, copies=2, queried=True)

    def run(self, trial: Trial) -> float:
        scheme, words = trial.scheme, trial.symbols(self.vocab)
        roles = scheme.roles(self.items)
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
        if scheme.binding.separates(self.items):
            return theory.separated_recall(self, scheme)
        sensitivity = theory.sensitivity(self, scheme, scheme.binding.self_noise)
        return None if sensitivity is None else theory.recall(sensitivity, self.vocab)


class Sequence(_Recall):
    """Superpose k symbols of M, the i-th quoted i times; the share of positions recovered."""

    noise_targets = ("trace", "codebook")

    def roles_needed(self) -> int:
        return 1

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
        sensitivity = theory.sensitivity(self, scheme)
        return None if sensitivity is None else theory.recall(sensitivity, self.vocab)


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
