"""The kernel and the other short cuts, against plain NumPy on all the neurons."""

import threading
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import scipy

from vsa_bench import kernels
from vsa_bench.harmony import HarmonicGrammar, Realization, anneal, media, random_grammar, realize
from vsa_bench.harmony.batches import Batch
from vsa_bench.harmony.preparation import Preparation
from vsa_bench.plugin import Stream

FILLERS, ROLES, RUNS = 5, 3, 40


def annealing(network, spec, steps, lam=None, temperature=None):
    ready = Preparation(network, "", None, spec, None, False, None, None, 0)
    return ready.scheduled(replace(ready.annealing, steps=steps), lam, temperature, None)


def both_ways(sim, runs, steps):
    """The same runs through the kernel and in NumPy."""
    batches = [kind(sim.dynamics, sim.start, sim.key, range(runs)) for kind in (sim.kind, Batch)]
    assert sim.kind is not Batch
    list(sim.stretches(batches, steps))
    return batches


def span_of(network):
    return media.Subspace(network.landscape, network)


def softmax(values, gain):
    return scipy.special.softmax(gain * values.reshape(-1, ROLES, FILLERS), axis=2).reshape(values.shape)


def per_role(values):
    return values.reshape(-1, ROLES, FILLERS).sum(axis=2).repeat(FILLERS, axis=1)


def all_neurons(network, sim, spec, noise_at):
    """The equations of docs/engine.md in float64, from the scheme's own vectors."""
    scheme, grammar, dynamics = network.scheme, network.grammar, sim.dynamics
    bound = (
        scheme.embed(scheme.stack([role * network.fillers for role in network.roles])).astype(float) / network.length
    )
    exact = network.readout == "exact"
    reader = np.linalg.pinv(bound).T if exact else bound / (bound**2).sum(axis=1, keepdims=True)
    weights, bias, scale = grammar.weights.toarray(), grammar.bias, network.landscape.scale
    state = np.tile(dynamics.start() @ bound, (RUNS, 1))
    for step, (_, lam, temperature, dt, noise, rate) in enumerate(np.transpose(sim.moments(np.arange(sim.steps)))):
        c = state @ reader.T if exact else softmax(state @ reader.T, 16)
        gradient, flow = lam * 6 / 9 * (c @ weights + bias - 9 * (c - 0.5)), 0 * c
        if spec.startswith("mean-field"):
            winners = softmax(c, 1e6)
            gradient, flow = flow, lam * softmax(c @ weights + bias, 1 / temperature / scale) + (1 - lam) * winners - c
        elif spec.startswith("lotka-volterra"):
            flow = (1 - lam) * np.where(c > 0, c * (1 - c - 2 * (per_role(c.clip(0)) - c)), -c)
        else:
            gradient -= (1 - lam) * (2 * c * (1 - c) ** 2 - 2 * c**2 * (1 - c) + 4 * c * (per_role(c**2) - 1))
        if exact:
            drift = gradient @ (reader if "neurons" in spec else bound) + flow @ bound
        else:
            drift = (gradient + flow + rate * c) @ bound - rate * state
        state += dt * drift + noise * dynamics.noise_factors(np.arange(RUNS))[:, None] * noise_at(step, reader, bound)
    return state @ reader.T if exact else softmax(state @ reader.T, 16)


BOWL = ":bowl=9:centre=0.5"
SPECS = ["mean-field"] + [
    name + BOWL + more for name in ("lotka-volterra", "polynomial") for more in ("", ":gradient=neurons")
]


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("readout, dim", [("exact", 90), ("cleanup", 90), ("cleanup", 12)])
def test_kernel_matches_a_simulation_of_all_neurons(core, spec, readout, dim):
    network = realize(random_grammar("ring", FILLERS, ROLES, 1), core, dim, readout=readout)
    sim = annealing(network, spec, 6, lam=(1, 1, 0.7, 0.3), temperature=1)
    (fused, plain), rng = both_ways(sim, RUNS, sim.steps), np.random.default_rng(0)

    def noise_at(step, reader, bound):
        if readout == "exact" and "neurons" not in spec:  # it falls on the bindings
            return plain.draws(step) @ bound
        # White noise on the neurons, whose part in the span is the one that the kernel drew.
        read = sim.dynamics.medium.read.astype(float)
        assert read @ read.T == pytest.approx(reader @ reader.T, abs=1e-3)
        inverse, unseen = np.linalg.pinv(reader, 1e-6), rng.normal(size=(RUNS, network.neurons))
        return plain.draws(step) @ read.T @ inverse.T + unseen - unseen @ reader.T @ inverse.T

    expected = all_neurons(network, sim, spec, noise_at)
    assert np.ptp(expected, axis=0).max() > 0.01  # the noise tells the runs apart
    for batch in (fused, plain):
        assert batch.activations() == pytest.approx(expected, abs=5e-3)


def test_noise_is_standard_normal_and_unrelated_between_runs_bindings_and_steps():
    sim = annealing(realize(random_grammar("chain", 4, 2), "map"), "mean-field", 1)
    batch = Batch(sim.dynamics, sim.start, sim.key, range(32))
    draws = np.array([batch.draws(step).ravel() for step in range(3000)])
    assert scipy.stats.kstest(draws[:400].ravel(), "norm").pvalue > 1e-3
    pairs = np.corrcoef(np.hstack([draws[1:], draws[:-1]]).T)
    assert np.abs(pairs - np.eye(len(pairs))).max() < 5.5 / 3000**0.5


def ragged(density):
    rng, sizes = np.random.default_rng(2), [1, 7, 30, 2, 19]
    upper = scipy.sparse.random_array((59, 59), density=density, rng=rng)
    fillers = np.concatenate([rng.choice(30, size, replace=False) for size in sizes])
    names = [str(number) for number in range(30)], list("vwxyz")
    return HarmonicGrammar.from_arrays(
        *names, fillers, np.repeat(range(5), sizes), rng.normal(size=59), upper + upper.T, within_roles=True
    )


@pytest.mark.parametrize("density", [0.01, 0.6])
def test_kernel_matches_numpy_on_ragged_roles_and_any_sparsity(density):
    fused, plain = both_ways(annealing(realize(ragged(density), "tpr"), "mean-field", 5, temperature=1), 48, 4)
    assert fused.activations() == pytest.approx(plain.activations(), abs=5e-3)


def onto_simplex(points):
    falling = -np.sort(-points, axis=1)
    levels = (falling.cumsum(axis=1) - 1) / np.arange(1, points.shape[1] + 1)
    return np.maximum(points - levels.max(axis=1, keepdims=True), 0)


@pytest.mark.parametrize("density", [0.01, 0.6])
def test_the_projected_kernel_follows_its_equation(density):
    grammar = ragged(density)
    sim = annealing(realize(grammar), "projected:inertia=0.4:dt=0.1", 6, lam=(1, 1, 0.5), temperature=0.02)
    (fused,), draws = sim.batches(range(16)), Batch(sim.dynamics, None, sim.key, range(16)).draws
    list(sim.stretches([fused], 6))
    scale, weights = sim.dynamics.landscape.scale, grammar.weights.toarray()
    c, velocity = np.tile(sim.dynamics.start().astype(float), (16, 1)), np.zeros((16, 59))
    for step, (progress, lam) in enumerate(zip(np.linspace(0, 1, 6), [1, 1, 1, 0.9, 0.7, 0.5], strict=True)):
        kick = lam * np.sqrt(2 * 0.02 / scale * 0.6 * 0.1) * draws(step)
        for role in map(slice, grammar.starts, grammar.starts[1:]):
            gradient = (c @ weights + grammar.bias) / scale - sim.dynamics.bowl(progress) * c
            new = onto_simplex((c + 0.4 * velocity + 0.1 * (lam * gradient + (1 - lam) * c) + kick)[:, role])
            velocity[:, role], c[:, role] = new - c[:, role], new
    assert ((c > 0.01) & (c < 0.99)).any() and fused.activations() == pytest.approx(c, abs=2e-3)


@pytest.mark.parametrize("scheme", ["tpr", "map", "hrr", "bsc", "hrr:unbinding=exact", "tpr:roles=oblique"])
@pytest.mark.parametrize("fillers, roles", [(3, 7), (7, 3)])
def test_the_schemes_own_operations_match_the_formed_vectors(scheme, fillers, roles, monkeypatch):
    grammar = random_grammar("chain", fillers, roles)
    blends = np.random.default_rng(0).random((2, len(grammar))).astype(np.float32)
    span = span_of(realize(grammar, scheme, 210, readout="cleanup"))
    monkeypatch.setattr(media, "MOST_IN_SPAN", 0)
    monkeypatch.setattr(media, "CHUNK_FLOATS", 2000)
    network = realize(grammar, scheme, 210, readout="cleanup")
    neurons = media.Neurons(network.landscape, network, threshold=False)
    assert neurons.similarities(neurons.encode(blends), Stream(0)) == pytest.approx(span.encode(blends), abs=5e-3)
    assert "vectors" not in vars(network)


@pytest.mark.parametrize("scheme", ["map", "hrr"])
def test_roles_with_fillers_of_their_own_meet_only_those(scheme, monkeypatch):
    own = np.arange(60)
    grammar = HarmonicGrammar.from_arrays(map(str, own), map(str, range(12)), own, own // 5)
    blends = np.random.default_rng(0).random((2, 60)).astype(np.float32)
    network = realize(grammar, scheme, 250, readout="cleanup")
    span = span_of(network)
    monkeypatch.setattr(media, "MOST_IN_SPAN", 0)
    monkeypatch.setattr(media, "CHUNK_FLOATS", 2000)
    neurons = media.Neurons(network.landscape, network, threshold=False)
    assert neurons.similarities(neurons.encode(blends), Stream(0)) == pytest.approx(span.encode(blends), abs=5e-3)
    assert [len(part.encoding.codebook) for part in neurons._parts] == [10] * 6


def test_cleanup_reads_by_the_schemes_own_unbinding():
    network = realize(random_grammar("chain", 4, 3), "hrr:unbinding=exact", 64, readout="cleanup")
    scheme, trace = network.scheme, network.scheme.superpose(network.bound([1, 4, 10]))
    unbound, fillers = scheme.embed(scheme.unbind(network.roles, trace)), scheme.embed(network.fillers)
    expected = unbound @ fillers.T / (fillers**2).sum(axis=1)
    assert network.readers @ scheme.embed(trace) == pytest.approx(expected.ravel(), abs=1e-3)


def test_a_thresholded_state_is_read_as_bits():
    network = realize(random_grammar("chain", 4, 3), "bsc", 512, readout="cleanup")
    medium, scheme = media.Neurons(network.landscape, network, threshold=True), network.scheme
    present = np.isin(np.arange(12), [1, 4, 10]).astype(np.float32)[None]
    expected = scheme.similarity(scheme.superpose(network.bound([1, 4, 10])), network.bound(np.arange(12)))
    found = medium.similarities(medium.encode(present), Stream(0))[0]
    assert found / found[1] == pytest.approx(expected / expected[1], abs=1e-4)
    assert found[[1, 4, 10]].mean() == pytest.approx(1, abs=0.1)


def peak_bytes(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_twenty_thousand_bindings_run_without_forming_their_vectors(monkeypatch):
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 19_900, 60_000)
    upper = scipy.sparse.csr_array((rng.normal(size=60_000), (rows, rows + 100)), (20_000, 20_000))
    grammar = HarmonicGrammar(map(str, range(100)), map(str, range(200)), rng.normal(size=20_000), upper + upper.T)
    monkeypatch.delattr(Realization, "vectors")
    settings = {"runs": 1, "steps": 12, "lam": (1, 1, 0, 0), "readout": "cleanup", "dynamics": "mean-field"}
    result, peak = peak_bytes(lambda: anneal(grammar, "map", **settings))
    assert result.readout == "cleanup" and peak < 200e6 < 4 * 20_000 * result.dim / 4
    random_states = grammar.harmonies(grammar.starts[:-1] + rng.integers(100, size=(50, 200)))
    assert result.best.harmony > random_states.mean() + 10 * random_states.std()


def test_memory_does_not_grow_with_steps(ldnet):
    network = realize(ldnet, "map")
    anneal(network, runs=16, steps=10)
    short, long = (peak_bytes(lambda steps=steps: anneal(network, runs=16, steps=steps))[1] for steps in (10**4, 10**6))
    assert long < 1.2 * short


@pytest.mark.parametrize("settings", [{}, {"readout": "cleanup"}, {"threshold": True, "dim": 512, "steps": 20}])
@pytest.mark.parametrize("dynamics", ["mean-field", "projected", "harmonium"])
def test_results_do_not_depend_on_the_number_of_threads(settings, dynamics):
    grammar, results, settings = random_grammar("chain", 30, 10, 3), [], settings | {"dynamics": dynamics}
    for threads in (1, 3):
        with kernels.threads.limit(threads):
            results.append(anneal(grammar, "bsc", **{"runs": 150, "steps": 60} | settings))
    assert results[0].outcomes == results[1].outcomes and results[0].unsettled == results[1].unsettled
    assert len(results[0].outcomes) > 10
    assert anneal(grammar, "bsc", seed=1, **{"runs": 150, "steps": 60} | settings).outcomes != results[0].outcomes


def test_progress_rises_to_one_and_an_interrupt_stops_the_work(ldnet):
    seen = []
    anneal(ldnet, runs=5000, steps=50, progress=seen.append)
    assert seen == sorted(seen) and 0 < seen[0] < seen[-1] == 1

    def interrupt(share):
        assert threading.current_thread() is threading.main_thread() and share < 1e-3
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        anneal(ldnet, steps=10**9, progress=interrupt)
