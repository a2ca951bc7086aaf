"""The engine's kernel against batched float32 NumPy, on the same 256 runs of the same dynamics."""

from collections.abc import Callable, Iterator

import numpy as np
import scipy

from benchmarks.harness import Case
from vsa_bench.harmony import HarmonicGrammar, anneal, optimum, random_grammar, realize
from vsa_bench.harmony.batches import LANES, fused_arguments
from vsa_bench.harmony.dynamics import find_dynamics
from vsa_bench.harmony.media import Span
from vsa_bench.harmony.simulation import Simulation

RUNS = 256
SCHEMES = ("tpr", "map", "hrr", "bsc")


def in_numpy(simulation: Simulation, fillers: int) -> Callable[[], np.ndarray]:
    """One binding a row and one run a column, which suits NumPy's reductions. Sparse weights stay sparse."""
    dynamics, medium, landscape = simulation.dynamics, simulation.dynamics.medium, simulation.dynamics.landscape
    weights = landscape.weights.toarray() if landscape.weights.nnz > landscape.size**2 / 16 else landscape.weights
    form, read, write = dynamics.fused(), np.ascontiguousarray(medium.read), np.ascontiguousarray(medium.write)
    bias, factors = form.bias[:, None], dynamics.noise_factors(np.arange(RUNS)).astype(np.float32)
    moments = np.transpose(simulation.moments(range(simulation.steps))).tolist()
    name = type(dynamics).__name__

    def softmax(values: np.ndarray, gain: float) -> np.ndarray:
        by_role = values.reshape(-1, fillers, RUNS)
        powers = by_role - by_role.max(axis=1, keepdims=True)
        powers *= gain
        np.exp(np.maximum(powers, -40, out=powers), out=powers)
        powers /= powers.sum(axis=1, keepdims=True)
        return powers.reshape(values.shape)

    def drift(c: np.ndarray, lam: float, temperature: float) -> np.ndarray:
        net = weights @ c + bias if lam else 0.0
        if name == "MeanField":
            target = lam * softmax(net, 1 / temperature) if lam else 0.0
            return target - c if lam == 1 else target + (1 - lam) * softmax(c, form.gain) - c
        x = c.reshape(-1, fillers, RUNS)
        if name == "LotkaVolterra":
            present = np.maximum(x, 0)
            quantiser = present * (2 + present - 2 * present.sum(axis=1, keepdims=True)) - x
        else:
            quantiser = -2 * x * ((1 - x) * (1 - 2 * x) + 2 * ((x * x).sum(axis=1, keepdims=True) - 1))
        return lam * form.gain * (net - form.bowl * c) + (1 - lam) * quantiser.reshape(c.shape)

    def run() -> np.ndarray:
        rng, state = np.random.default_rng(0), simulation.start.T.repeat(RUNS, axis=1)
        for lam, temperature, dt, noise, rate in moments:
            kick = rng.standard_normal((medium.rank, RUNS), np.float32) * (noise * factors) if noise else 0.0
            if medium.exact:
                state += dt * drift(state, lam, temperature)
                if noise:
                    state += read @ kick
            else:
                c = softmax(state, medium.realization.sharpness)
                state *= 1 - dt * rate
                state += read @ (kick + write @ (dt * (drift(c, lam, temperature) + rate * c)))
        return state

    return run


def _matrix_entries(simulation: Simulation) -> int:
    """What a step multiplies by. Noise and softmax come on top, and are most of a small problem's work."""
    _, (_, weights), (_, write, read, _, _, mixer) = fused_arguments(simulation.dynamics)
    return sum(tiles.values.size for tiles in (weights, write, read, mixer[0]))


def case(graph: str, fillers: int, roles: int, dynamics: str, readout: str) -> Case:
    network = realize(random_grammar(graph, fillers, roles, seed=7), "hrr", readout=readout)
    kind, settings = find_dynamics(dynamics)
    size = fillers * roles
    simulation = Simulation(kind(network.landscape, Span(network), settings), 600 if size <= 100 else 100, seed=0)
    return Case(
        f"engine, one step of {RUNS} runs: {dynamics}, {readout}, {fillers} x {roles} {graph}",
        lambda: list(simulation.finished(RUNS, None)),
        "NumPy",
        in_numpy(simulation, fillers),
        10 if size <= 100 else 3,
        simulation.steps,
        simulation.steps,
        ("multiply-adds", _matrix_entries(simulation) * RUNS / LANES),
    )


def cases() -> Iterator[Case]:
    for problem in [("chain", 4, 3), ("dense", 4, 10), ("chain", 16, 6), ("dense", 10, 10)]:
        yield case(*problem, "mean-field", "exact")
    yield case("chain", 16, 6, "mean-field", "cleanup")
    yield case("chain", 16, 6, "lotka-volterra", "exact")
    yield case("chain", 16, 6, "polynomial", "exact")
    yield case("chain", 20, 50, "mean-field", "exact")
    yield case("dense", 20, 50, "mean-field", "exact")
    yield case("chain", 20, 50, "mean-field", "cleanup")


def _outcomes(grammars: list[HarmonicGrammar], scheme: str) -> tuple[int, float]:
    """How many problems the best run solves, and the share of single runs that do."""
    shares = []
    for grammar in grammars:
        result, best = anneal(grammar, scheme), optimum(grammar)
        shares.append(sum(each.count for each in result.outcomes if each.harmony > best - 1e-6) / result.runs)
    return np.count_nonzero(shares), float(np.mean(shares))


def _with_every_tenth_weight(grammar: HarmonicGrammar, weight: float) -> HarmonicGrammar:
    upper = scipy.sparse.triu(grammar.weights)
    upper.data[::10] = weight
    return HarmonicGrammar(grammar.fillers, grammar.roles, grammar.bias, upper + upper.T)


def print_success_rates(count: int = 50) -> None:
    """The tables of docs/engine.md. Each cell has problems of its own."""
    rng = np.random.default_rng(0)
    shapes = [("chain", 4, 4), ("chain", 16, 6), ("chain", 16, 12), ("ring", 8, 8), ("tree", 8, 8), ("dense", 4, 10)]
    for shape in shapes:
        cells = [_outcomes([random_grammar(*shape, rng) for _ in range(count)], name) for name in SCHEMES]
        solved, shares = sum(solved for solved, _ in cells), " | ".join(f"{share:.0%}" for _, share in cells)
        print("| {1} x {2} {0} |".format(*shape), f"{solved} of {count * len(SCHEMES)} | {shares} |", flush=True)
    for weight in (-50, -1e3, -1e6, -1e9, 1e3):
        grammars = [_with_every_tenth_weight(random_grammar("chain", 8, 8, rng), weight) for _ in range(count)]
        print(f"A tenth of the weights at {weight:g}: {_outcomes(grammars, 'hrr')[0]} of {count} solved", flush=True)


if __name__ == "__main__":
    print_success_rates()
