"""The harmonium's kernels against Metropolis's rule and plain sums, and its runs on a scheme's neurons."""

from dataclasses import replace

import numpy as np
import pytest
from vsa_bench_plugins.dynamics.harmonium import InLanes, OneByOne

from benchmarks import families
from vsa_bench.harmony import HarmonicGrammar, anneal, optimum, random_grammar, realize
from vsa_bench.harmony.preparation import Preparation


def variants(grammar):
    first = Preparation(grammar, "hrr", None, "harmonium", None, False, None, None, 0).annealing
    return [replace(first, dynamics=variant, steps=40) for variant in first.dynamics.variants()]


def two_valued(values):
    weights = families.upper(values(np.random.default_rng(0), (12, 12)))
    return 2, values(np.random.default_rng(1), 12), weights


KINDS = {
    np.int8: lambda rng, size: rng.integers(-2, 3, size) * 0.3,
    np.int16: lambda rng, size: rng.integers(-300, 301, size) / 1,
    np.float32: lambda rng, size: rng.normal(size=size),
    np.float64: lambda rng, size: rng.normal(size=size),
}


@pytest.mark.parametrize("dtype", KINDS)
def test_two_fillers_at_a_steady_temperature_follow_exp_h_over_t(dtype):
    _, bias, weights = problem = two_valued(KINDS[dtype])
    harmonies, copies = families.every_harmony(*problem).ravel().astype(float), 1 if dtype is np.float64 else 20
    grammar = families.grammar_of(2, np.tile(bias, copies), np.kron(np.eye(copies), weights))
    assert variants(grammar)[0].dynamics.terrain.two_valued[1].dtype == dtype
    temperature = harmonies.std() / 1.5
    ends = anneal(grammar, runs=20_000 // copies, steps=30, temperature=temperature, activations=True).activations
    shares = np.bincount((ends[:, 1::2].reshape(-1, 6) @ 2 ** np.arange(6)[::-1]).astype(int), minlength=64) / 20_000
    odds = np.exp(harmonies / temperature)
    assert np.abs(shares - odds / odds.sum()).sum() / 2 < 0.03


@pytest.mark.parametrize("name", families.FAMILIES)
def test_every_variant_keeps_count_of_the_harmony_of_its_best_state(name):
    grammar = families.grammar_of(*families.FAMILIES[name](np.random.default_rng(3)))
    for annealing in variants(grammar):
        (batch,) = annealing.batches(range(min(5, annealing.batch_size)))
        visited = [grammar.harmonies(batch.landscape.winners(batch.activations()))]
        for _ in range(annealing.steps):
            list(annealing.stretches([batch], 1))
            visited.append(grammar.harmonies(batch.landscape.winners(batch.activations())))
        rounding = 1e-9 * np.abs(grammar.weights.data).max()
        assert grammar.harmonies(batch.answers()[1]) == pytest.approx(np.max(visited, axis=0), abs=rounding)
        if np.abs(grammar.weights.data).max() < 1e9:  # beyond that, the largest are drawn in
            assert batch.best_harmony() == pytest.approx(np.max(visited), abs=rounding)


def test_only_grammars_that_allow_a_variant_get_it():
    def kinds(name):
        grammar = families.grammar_of(*families.FAMILIES[name](np.random.default_rng(0)))
        return {
            (
                each.kind,
                bool(each.dynamics.fatigue),
                bool(each.dynamics.terrain.felt),
                bool(each.dynamics.terrain.restore),
            )
            for each in variants(grammar)
        }

    assert kinds("spin_glass") == {(InLanes, False, False, False)}
    assert (OneByOne, True, True, False) in kinds("tours") and not any(kind[3] for kind in kinds("tours"))


def test_roles_tied_one_to_one_move_together():
    """A chain in which each role has a twin that must hold the next filler, or pay dearly."""
    chain = random_grammar("chain", 12, 20, 3)
    weights = np.kron(np.diag([1, 0]), chain.weights.toarray())
    weights[:240, 240:] = -50 * np.kron(np.eye(20), 1 - np.roll(np.eye(12), 1, axis=1))
    weights[240:, :240] = weights[:240, 240:].T
    grammar = families.grammar_of(12, np.append(chain.bias, np.zeros(240)), weights)
    assert min(len(each.dynamics.terrain.sizes) for each in variants(grammar)) == 20
    assert anneal(grammar).best.harmony == pytest.approx(optimum(chain))


@pytest.mark.parametrize("idle", [[], ["c"]])
def test_the_faults_of_a_ring_meet_and_cancel(idle):
    fillers, ring = ["a", "b", *idle], np.roll(np.eye(100), 1, axis=1)
    bias, weights = np.tile([0, 0, -9][: len(fillers)], 100), np.kron(ring + ring.T, np.eye(len(fillers)))
    result = anneal(families.grammar_of(len(fillers), bias, weights), runs=8, steps=300)
    assert result.best.harmony == 100 and result.outcomes[-1].harmony >= 96


def test_roles_with_one_filler_run_beside_those_with_two():
    allowed = {"x": ["b"], "z": ["a"]}
    grammar = HarmonicGrammar(
        ["a", "b"], ["x", "y", "z"], {"a/y": 1}, [("b/x", "b/y", 2), ("b/x", "a/z", 4)], allowed=allowed
    )
    result = anneal(grammar, stop_at=6)
    assert (result.best.state, result.ended) == ({"x": "b", "y": "b", "z": "a"}, "stop_at")


@pytest.mark.parametrize("scheme, noise", [("map", None), ("fhrr", None), ("map", "gauss:12"), ("hrr", "gauss:12")])
def test_under_a_cleanup_every_answer_is_a_state_that_the_neurons_give_back(scheme, noise):
    """Noise must not hide crosstalk, as it can for one read."""
    grammar = random_grammar("chain", 16, 8, 2)
    network = realize(grammar, scheme, 30 if scheme == "fhrr" else 60, readout="cleanup")
    result = anneal(network, runs=32, steps=200, noise=noise)

    def holds(state):
        found = network.activations(network.encode(state))
        return (found[grammar.indices(state)] > found.reshape(8, 16).max(axis=1) - 1e-4).all()  # signs can tie

    states = map(grammar.state_of, grammar.starts[:-1] + np.random.default_rng(0).integers(16, size=(100, 8)))
    assert np.mean(list(map(holds, states))) < 0.7
    assert result.outcomes and all(holds(state) for state, _, _ in result.outcomes)


def test_noise_on_the_neurons_raises_the_dim_that_a_problem_needs():
    grammar = random_grammar("chain", 8, 12, 4)

    def solved(dim, noise):
        best = anneal(grammar, "map", dim, readout="cleanup", noise=noise, runs=16, steps=200).best
        return best is not None and best.harmony == pytest.approx(optimum(grammar))

    assert solved(256, None) and not solved(256, "gauss:-12") and solved(4096, "gauss:-12")
    assert solved(512, "quantize:1") and not solved(512, "quantize:1+flip:0.4")


def test_the_exact_readout_is_one_network_for_every_scheme(dynamics):
    grammar = random_grammar("chain", 6, 6)
    results = [anneal(grammar, *given, dynamics=dynamics, runs=32, steps=100) for given in [["map"], ["tpr", 600]]]
    assert results[0].outcomes == results[1].outcomes
    assert not results[0].scheme_matters and "same network on every scheme" in results[0].note
    assert anneal(grammar, "map", dynamics=dynamics, readout="cleanup", runs=2, steps=2).scheme_matters
