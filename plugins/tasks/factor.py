"""The task that measures a resonator network."""

from functools import reduce

import numpy as np

from vsa_bench.plugin import Result, Scheme, Task, Trial, hookimpl, option, working_set
from vsa_bench.structures.resonator import DEFAULT_JITTER, VARIANTS, Resonator, check_factoring, default_iterations


class Factor(Task):
    """Bind one symbol from each of k codebooks of M, and find them all again from the product alone."""

    value_name = "share of products factored"
    items_name = "factors"
    default_items = 3
    default_vocab = 30
    noise_targets = ("trace", "codebook")
    columns = ("search_space", "mean_iterations", "budget_used")

    variant: str = option("stochastic", choices=VARIANTS)
    iterations: int | None = option(None, int, minimum=1)
    active: float | None = option(None, float, minimum=0.01)
    jitter: float = option(DEFAULT_JITTER, minimum=0, maximum=100)
    accept: float | None = option(None, float, minimum=0, maximum=1)

    def roles_needed(self) -> int:
        return 1

    def check(self, scheme: Scheme) -> None:
        symbols = self.items * self.vocab
        held = working_set.codebook_bytes(self, scheme, symbols) + symbols * working_set.unpacked_bytes(scheme)
        working_set.check_trial(held + working_set.trace_bytes(scheme))
        check_factoring(scheme, self.items)

    def run(self, trial: Trial) -> dict[str, float]:
        symbols, picks = trial.symbols(self.items * self.vocab), trial.rng.integers(self.vocab, self.items)
        starts = range(0, len(symbols), self.vocab)
        product = trial.stored(reduce(trial.scheme.bind, symbols[picks + starts]))
        known = trial.codebook(symbols)
        resonator = Resonator(
            [known[start : start + self.vocab] for start in starts],
            **{name: getattr(self, name) for name in self.options},
        )
        found = resonator.factor(product, trial.rng.key())
        right = np.array_equal(found.index, picks)
        return {"value": float(right), "budget_used": found.iterations / resonator.iterations}

    def probes(self, measure: str) -> int | None:
        return 1 if measure == "value" else None

    def extras(self, row: Result) -> Result:
        budget = self.iterations or default_iterations([self.vocab] * self.items)
        return {"search_space": float(self.vocab) ** self.items, "mean_iterations": row["budget_used"] * budget}


@hookimpl
def vsa_tasks() -> dict[str, type]:
    return {"factor": Factor}
