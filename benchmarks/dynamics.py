"""How often each dynamics finds a true optimum with its default settings: ``python -m benchmarks.dynamics``."""

import time
from collections.abc import Callable

import numpy as np

from benchmarks import families
from vsa_bench.experiments.intervals import estimate
from vsa_bench.experiments.results import duration
from vsa_bench.harmony import Annealed, HarmonicGrammar, anneal, optimum, random_grammar

DYNAMICS = ("harmonium", "projected", "mean-field", "lotka-volterra", "polynomial")
CHAINS, EACH_FAMILY = 100, 10


def _percent(scores: list[float], probes: int | None) -> str:
    return "{:.1%} ({:.1%} to {:.1%})".format(*estimate(np.array(scores, float), probes))


def _timed(grammars: list[HarmonicGrammar], search: Callable[[HarmonicGrammar], Annealed]) -> tuple[list, str]:
    search(grammars[0])
    start = time.process_time()
    return list(map(search, grammars)), duration((time.process_time() - start) / len(grammars))


def main() -> None:
    problems = [problem for _, problem in families.drawn(EACH_FAMILY, seed=99)]
    small = [families.grammar_of(*problem) for problem in problems]
    chains = [random_grammar("chain", 16, 12, 9000 + seed) for seed in range(CHAINS)]
    optima = [optimum(chain) - 1e-9 for chain in chains]
    print(
        "| Dynamics | Small problems solved | CPU time | Chains solved | Single runs | CPU time |\n" + "|---" * 6 + "|"
    )
    for name in DYNAMICS:
        results, small_time = _timed(small, lambda grammar, name=name: anneal(grammar, dynamics=name))
        pairs = zip(results, problems, strict=True)
        solved = [bool(result.best) and families.solves(result.best.state, problem) for result, problem in pairs]
        results, chain_time = _timed(chains, lambda grammar, name=name: anneal(grammar, dynamics=name))
        shares = [
            sum(outcome.count for outcome in result.outcomes if outcome.harmony >= best) / result.runs
            for result, best in zip(results, optima, strict=True)
        ]
        cells = _percent(solved, 1), small_time, _percent(np.sign(shares), 1), _percent(shares, None), chain_time
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
