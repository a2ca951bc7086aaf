"""Errors counted on real vectors, beside the estimate: ``python -m benchmarks.rare_errors [RATE [ERRORS]]``."""

import sys

import numpy as np
from scipy import stats

import vsa_bench as vsa

ITEMS, VOCAB, TRACES = 9, 128, 200


def errors_in_batch(task: str, s: vsa.Scheme) -> int:
    """Of so many traces that share one fresh codebook."""
    words, rng, groups = s.symbols(VOCAB), np.random.default_rng(s.seed), [ITEMS] * TRACES
    owners, places = np.divmod(np.arange(ITEMS * TRACES), ITEMS)
    if task == "bundle":
        members = rng.random((TRACES, VOCAB)).argsort(axis=1)[:, :ITEMS]
        found = s.cleanup(s.superpose(words[members.ravel()], groups=groups), words, ITEMS).index
        return ITEMS * TRACES - np.count_nonzero(found[:, :, None] == members[:, None])
    picks = rng.integers(VOCAB, size=len(owners))
    if task == "pairs":
        roles = s.roles(len(picks))
        queries = s.unbind(roles, s.normalize(s.superpose(roles * words[picks], groups=groups))[owners])
    else:
        queries = s.unquote(s.normalize(s.superpose(s.quote(words[picks], places), groups=groups))[owners], places)
    return np.count_nonzero(s.cleanup(queries, words).index != picks)


def compare(task: str, name: str, rate: float, errors: int) -> tuple[dict, int, int]:
    """The row at the size for that rate; then the errors counted, and the probes, in enough for about ``errors``."""
    dim = 64
    while (row := vsa.measure("pairs", name, dim, ITEMS, VOCAB, rare=True, trials=1)[0])["error_rate"] > 1.2 * rate:
        dim += 1 + int(ITEMS * 3 * np.log(row["error_rate"] / rate))
    (row,) = vsa.measure(task, name, dim, ITEMS, VOCAB, rare=True)
    batches, s = int(errors / row["error_rate"] / ITEMS / TRACES) + 1, vsa.scheme(name, dim)
    return row, sum(errors_in_batch(task, s.reseeded(seed)) for seed in range(batches)), batches * ITEMS * TRACES


def main(rate: float = 1e-6, errors: float = 50) -> None:
    for task in ("pairs", "sequence", "bundle"):
        for name in ("bsc", "map"):
            row, count, probes = compare(task, name, rate, int(errors))
            low, high = stats.binomtest(count, probes).proportion_ci()
            estimate = "{error_rate:.2e} ({error_rate_low:.2e} to {error_rate_high:.2e})".format(**row)
            counted = f"{count} in {probes:,}: {count / probes:.2e} ({low:.2e} to {high:.2e})"
            print(f"{task} {name} dim {row['dim']}: estimated {estimate}; counted {counted}", flush=True)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
