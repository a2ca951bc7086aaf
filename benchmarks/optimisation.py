"""The engine beside simulated annealing and an exact solver: ``python -m benchmarks.optimisation``.

Each figure is CPU seconds on one thread to reach the goal with 99% confidence. Ours is the whole call of `anneal`,
with default settings and ``stop_at``: the 99th percentile over seeds. A peer is timed with its model already built. An
annealer gets the best of several run lengths, with the success rate of its reads turned into a number of repeats.
"""

import argparse
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy

from benchmarks import instances
from vsa_bench import kernels
from vsa_bench.experiments.results import duration
from vsa_bench.harmony import HarmonicGrammar, anneal, optimum, random_grammar

LIMIT = 10.0
"""Seconds for one call of ours, for each run length of an annealer, and for the exact solver."""
SWEEPS = (1000, 10_000)


class Instance(NamedTuple):
    name: str
    grammar: HarmonicGrammar
    goal: float
    seeds: int = 100


class Timing(NamedTuple):
    seconds: float
    """Infinite if the goal was missed."""
    best: float

    def __str__(self) -> str:
        return duration(self.seconds) if self.seconds < math.inf else f"[{self.best:,.6g}]"


def ours(instance: Instance) -> Timing:
    anneal(instance.grammar, time_limit=0.01)
    seconds, bests = [], []
    for seed in range(instance.seeds):
        start = time.process_time()
        bests.append(anneal(instance.grammar, stop_at=instance.goal, time_limit=LIMIT, seed=seed).best.harmony)
        seconds.append(time.process_time() - start if bests[-1] >= instance.goal else math.inf)
    return Timing(float(np.quantile(seconds, 0.99, method="higher")), min(bests))


def _binary_model(grammar: HarmonicGrammar) -> tuple[Any, Callable[[np.ndarray], np.ndarray]]:
    """An Ising model for two fillers, and otherwise one bit for each binding; and the states that samples stand for."""
    import dimod

    sizes, bias = np.diff(grammar.starts), grammar.bias + grammar.input
    if (sizes == 2).all():
        change = scipy.sparse.kron(scipy.sparse.eye_array(len(sizes)), [[-0.5, 0.5]]).tocsr()
        linear, pairs = change @ (bias + grammar.weights.sum(axis=1) / 2), change @ grammar.weights @ change.T
        kind, states = "SPIN", lambda samples: grammar.starts[:-1] + (samples > 0)
    else:
        # The least penalty that makes an empty role no better than a filled one with a single fault.
        penalty = float(np.median(np.abs(grammar.weights.data)))
        rivals = scipy.sparse.block_diag([np.ones((size, size)) for size in sizes])
        linear, pairs = bias + penalty, grammar.weights - 2 * penalty * rivals
        kind, states = "BINARY", lambda samples: kernels.states.winners(grammar.starts, samples.astype(np.float32))
    upper = scipy.sparse.triu(pairs, 1).tocoo()
    return dimod.BQM.from_numpy_vectors(-linear, (upper.row, upper.col, -upper.data), 0, kind), states


def annealer(sample: Callable[..., Any], instance: Instance) -> Timing:
    free, kept = instance.grammar.free()
    (model, states), offset, timings = _binary_model(free), instance.grammar.clamped_harmony(kept), []
    for sweeps in SWEEPS:
        found, spent, reads = np.empty(0), 0.0, 2
        while spent < LIMIT / 2:
            start = time.process_time()
            samples = sample(model, num_reads=reads, num_sweeps=sweeps)
            spent, reads = spent + time.process_time() - start, len(found) + reads
            columns = np.argsort(list(samples.variables))
            found = np.append(found, free.harmonies(states(samples.record.sample[:, columns].copy())) + offset)
        rate = min(0.99, np.mean(found >= instance.goal))
        timings.append(
            Timing(spent / len(found) * math.log(0.01) / math.log1p(-rate) if rate else math.inf, found.max())
        )
    return min(timings, key=lambda timing: (timing.seconds, -timing.best))


def toulbar2(instance: Instance, aided: bool) -> Timing:
    """Aided, it has the goal as a bound to prune by. Otherwise it runs until it has proved its best state."""
    import pytoulbar2

    free, kept = instance.grammar.free()
    offset, spans = instance.grammar.clamped_harmony(kept), [slice(*ends) for ends in pairwise(free.starts)]
    bias, whole = free.bias + free.input, (free.weights.data % 1 == 0).all() and (free.bias % 1 == 0).all()
    bound = offset - instance.goal + (1 if whole else 1e-3)
    model = pytoulbar2.CFN(bound if aided else None, resolution=0 if whole else 3)
    for role, span in enumerate(spans):
        model.AddVariable(f"r{role}", list(range(span.stop - span.start)))
        model.AddFunction([role], (-bias[span]).tolist())
    upper = scipy.sparse.triu(free.weights).tocoo()
    for first, second in np.unique([free.role_index[upper.row], free.role_index[upper.col]], axis=1).T.tolist():
        model.AddFunction([first, second], (-free.weights[spans[first], spans[second]].toarray()).ravel().tolist())
    start = time.process_time()
    model.SolveFirst()
    found = model.SolveNext(timeLimit=int(LIMIT))
    seconds = time.process_time() - start
    if not found:
        return Timing(math.inf, math.nan)
    best = float(free.harmonies([free.starts[:-1] + found[0]])[0]) + offset
    return Timing(seconds if best >= instance.goal else math.inf, best)


def public() -> Iterator[Instance]:
    for name, cut in (("G1", 11_624), ("G11", 564), ("G43", 6660)):
        yield Instance(f"{name}, cut {cut:,}", instances.max_cut(instances.read_gset(name)), cut)
    for name, cut in (("G14", 3064), ("G22", 13_359)):
        yield Instance(f"{name}, 99.9% of {cut:,}", instances.max_cut(instances.read_gset(name)), 0.999 * cut)
    for name, colours, seeds in (("queen8_8", 9, 100), ("DSJC125.5", 17, 30), ("le450_15a", 15, 30)):
        yield Instance(
            f"{name}, {colours} colours", instances.colouring(instances.read_dimacs(name), colours), 0, seeds
        )
    yield Instance("celar6sub0, cost 159", instances.read_wcsp("celar6sub0"), -159)
    for number, puzzle in enumerate(instances.read_sudokus()[:10], 1):
        yield Instance(f"Sudoku {number}", instances.sudoku(puzzle), 0)
    chain = random_grammar("chain", 100, 200, 1)
    yield Instance("Chain of 100 x 200, 99%", chain, 0.99 * optimum(chain), 20)


def fresh(seed: int) -> Iterator[Instance]:
    """Of the same families. A cut's goal is the best that a search of five seconds finds."""
    rng = np.random.default_rng(seed)
    for name, graph in (
        ("Random graph, 800 nodes, 19,176 edges", instances.random_graph(800, 19_176, rng)),
        ("Torus of 100 x 8, signed", instances.spin_glass_torus(100, 8, rng)),
        ("Random graph, 1,000 nodes, 9,990 edges", instances.random_graph(1000, 9990, rng)),
    ):
        grammar = instances.max_cut(graph)
        cut = anneal(grammar, time_limit=5, seed=1000).best.harmony
        yield Instance(f"{name}, cut {cut:,.0f}", grammar, cut)
    graph = instances.random_graph(125, 3891, rng)
    yield Instance("Random graph, 125 nodes, 18 colours", instances.colouring(graph, 18), 0)
    graph = instances.colourable_graph(450, 6000, 10, rng)
    yield Instance("Hidden colouring, 450 nodes, 10 colours", instances.colouring(graph, 10), 0, 30)
    for number in 80 + rng.choice(15, 3, replace=False):
        yield Instance(f"Sudoku {number + 1}", instances.sudoku(instances.read_sudokus()[number]), 0)
    chain = random_grammar("chain", 100, 200, rng)
    yield Instance("Chain of 100 x 200, 99%", chain, 0.99 * optimum(chain), 20)


def main() -> None:
    import openjij
    from dwave.samplers import SimulatedAnnealingSampler

    parser = argparse.ArgumentParser(prog="python -m benchmarks.optimisation", description=__doc__)
    parser.add_argument("--fresh", type=int, metavar="SEED", help="draw new instances in place of the public ones")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the instances whose name has this text")
    parser.add_argument("--unaided", action="store_true", help="do not tell toulbar2 the goal")
    args = parser.parse_args()
    peers = [partial(annealer, each.sample) for each in (SimulatedAnnealingSampler(), openjij.SASampler())]
    peers.append(partial(toulbar2, aided=not args.unaided))
    print("| Instance | Ours | dwave-samplers | openjij | toulbar2 | Best peer over ours |\n|---|---|---|---|---|---|")
    for instance in public() if args.fresh is None else fresh(args.fresh):
        if args.only in instance.name:
            with kernels.threads.limit(1):
                timings = [timer(instance) for timer in (ours, *peers)]
            ratio = min(timing.seconds for timing in timings[1:]) / timings[0].seconds
            cells = [instance.name, *map(str, timings), f"{ratio:.3g}x" if 0 < ratio < math.inf else ""]
            print(f"| {' | '.join(cells).replace('[nan]', 'none')} |", flush=True)


if __name__ == "__main__":
    main()
