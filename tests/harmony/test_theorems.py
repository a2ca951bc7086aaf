"""Sections 1, 5.2, 5.3 and 6 of Smolensky (2012), one definition or theorem a test."""

import itertools

import numpy as np
import pytest
import scipy

import vsa_bench as vsa
from vsa_bench import VsaError
from vsa_bench.harmony import (
    Component,
    HarmonicGrammar,
    LinearAssociator,
    Network,
    anneal,
    faithful,
    quantize,
    realize,
)
from vsa_bench.structures import FROM_LEFT, FROM_RIGHT, OCCURS, Format, FormatCodec, Relation

GRADIENT = ["lotka-volterra", "polynomial"]
FUNCTIONS = {"linear": lambda x: x, "tanh": np.tanh, "logistic": lambda x: 1 / (1 + np.exp(-x))}


@pytest.mark.parametrize("units", FUNCTIONS)
def test_pathways_sum_and_components_follow_the_quasi_linear_equation(units):
    rng, f = np.random.default_rng(0), FUNCTIONS[units]
    own, from_a, from_b, back = (rng.normal(0, 0.3, shape) for shape in [(3, 3), (3, 2), (3, 4), (4, 3)])
    a = rng.normal(size=2)
    network = Network({"a": Component(2), "b": Component(4, units), "c": Component(own, units)})
    network.connect("a", "c", from_a).connect("b", "c", from_b).connect("c", "b", back)

    def velocity(_, s):
        return np.concatenate([f(back @ s[4:]), f(own @ s[4:] + from_a @ a + from_b @ s[:4])]) - s

    expected = scipy.integrate.solve_ivp(velocity, (0, 1.5), np.zeros(7), rtol=1e-8).y[:, -1]
    found = network.run({"a": a}, hold=["a"], time=1.5, dt=0.002)
    assert np.array_equal(found["a"], a)
    assert np.concatenate([found["b"], found["c"]]) == pytest.approx(expected, abs=2e-3)


def test_linear_associator_recalls_its_pairs_and_is_its_networks_equilibrium():
    inputs, outputs = np.random.default_rng(1).normal(size=(4, 6)), np.random.default_rng(2).normal(size=(4, 3))
    associator = LinearAssociator.from_pairs(inputs, outputs)
    assert associator(inputs) == pytest.approx(outputs)
    assert associator.network().run({"input": inputs}, hold="input")["output"] == pytest.approx(outputs, abs=1e-6)


def test_network_harmony_equals_symbolic_harmony_on_discrete_states(core, listed):
    network = realize(listed.grammar, core, 96, readout="exact")
    states = np.array([network.encode(state) for state in listed.states])
    chosen = [[network.grammar.fillers.index(filler) for filler in state.values()] for state in listed.states]
    own = [network.scheme.embed(network.roles * network.fillers[np.array(picks)]).sum(axis=0) for picks in chosen]
    assert states == pytest.approx(np.array(own), abs=1e-5)
    expected = pytest.approx(listed.harmonies, abs=1e-4)
    assert np.vecdot(states, states @ network.weights) / 2 + states @ network.bias == expected
    assert Component(network.markedness_weights()).markedness(states) == expected
    assert network.component().harmony(states) == expected
    assert network.harmony(states) == expected


def test_cleanup_harmony_nears_symbolic_harmony_as_dim_grows(core, listed):
    def error(dim):
        network = realize(listed.grammar, core, dim, readout="cleanup")
        return np.abs(network.harmony([network.encode(state) for state in listed.states]) - listed.harmonies).max()

    assert error(600) < 1e-3 < error(6)


@pytest.mark.parametrize("units", FUNCTIONS)
def test_unit_harmony_is_minus_the_integral_of_the_inverse_activation(units):
    inverse = {"linear": lambda x: x, "tanh": np.arctanh, "logistic": scipy.special.logit}[units]
    state, given, component = np.array([0.1, 0.55, 0.97]), np.array([1, -2, 0.5]), Component(np.eye(3) / 2, units)
    unit = -sum(scipy.integrate.quad(inverse, 0, a)[0] for a in state)
    assert component.unit_harmony(state) == pytest.approx(unit)
    assert component.harmony(state, given) == pytest.approx(state @ state / 4 + state @ given + unit)


ADJACENT = Relation("adjacent", itertools.pairwise, 0.7, 1.1)
FORMAT = Format([OCCURS.weighted(2, 0.5), FROM_LEFT.weighted(1, 3), FROM_RIGHT, ADJACENT])


def test_relational_faithfulness_is_realised_as_weights(core):
    grammar = faithful(HarmonicGrammar(list("ABCS"), ["1", "2", "3"]), FORMAT, "CABS")
    network = realize(grammar, core)
    for string in itertools.permutations("ABCS", 3):
        state = network.encode(dict(zip("123", string, strict=True)))
        assert network.harmony(state) == pytest.approx(FORMAT.harmony("CABS", string), abs=1e-3)
    best = max(itertools.permutations("ABCS", 3), key=lambda string: FORMAT.harmony("CABS", string))
    assert tuple(anneal(network, runs=32, steps=300).best.state.values()) == best


def test_a_linear_networks_faithfulness_is_relational_faithfulness():
    relations = Format([OCCURS.weighted(2, 0.5), FROM_LEFT.weighted(1, 3)])
    codec = FormatCodec(vsa.scheme("tpr:fillers=orthonormal:role_dim=2", 20), relations)
    given, states = codec.points("CAB", ["CAB", "AB", "CBS"])
    found = Component(len(given)).faithfulness(states, given) - relations.network_offset("CAB")
    assert found == pytest.approx([relations.harmony("CAB", output) for output in ["CAB", "AB", "CBS"]], abs=1e-4)


def test_faithfulness_counts_an_empty_filler_as_a_deletion_and_a_repeat_as_a_longer_vector():
    relations = Format([OCCURS.weighted(2, 0.5)])
    grammar = faithful(HarmonicGrammar(["A", "B", "-"], ["1", "2"]), relations, "AB", empty="-")
    assert grammar.harmony({"1": "A", "2": "-"}) == relations.harmony("AB", "A") == -2
    assert grammar.harmony({"1": "A", "2": "A"}) == 2 * 2.5 - 2**2 * 0.5 - 4


def test_faithfulness_takes_relations_that_test_their_symbols_or_hold_of_every_string():
    vowels = Relation("vowel", lambda string: (place for place, letter in enumerate(string) if letter in "AE"), 2, 3)
    relations = Format([vowels, Relation("length", lambda string: [len(string)])])
    grammar = faithful(HarmonicGrammar(list("ABE"), ["1", "2"]), relations, "BAB")
    for string in itertools.product("ABE", repeat=2):
        assert grammar.harmony(dict(zip("12", string, strict=True))) == relations.harmony("BAB", string)


@pytest.mark.parametrize(
    "relation, given, cause",
    [
        (OCCURS, "ABA", "2 times in the relation 'occurs'"),
        (Relation("trigram", lambda string: zip(string, string[1:], string[2:], strict=False)), "ABC", "second-order"),
    ],
)
def test_faithfulness_that_weights_cannot_hold_is_refused(relation, given, cause):
    with pytest.raises(VsaError, match=cause):
        faithful(HarmonicGrammar(list("ABC"), ["1", "2", "3"]), Format([relation]), given)


@pytest.mark.parametrize("units", FUNCTIONS)
def test_ascent_never_lowers_harmony_and_ends_at_a_local_maximum(core, units, listed):
    network, rng = realize(listed.grammar, core, 48, readout="exact"), np.random.default_rng(3)
    component = network.component()
    if units != "linear":
        component = Component(network.weights * network.length**2, units, network.bias * network.length)
    ascent = component.ascend(rng.uniform(0.1, 0.9, component.size), trace=True)
    assert ascent.converged and ascent.harmony[-1] > ascent.harmony[0] + 0.1
    assert np.diff(ascent.harmony).min() > -1e-9
    nearby = np.clip(ascent.state + rng.normal(0, 1e-3, (200, component.size)), *component.units[4:])
    assert component.harmony(nearby).max() < ascent.harmony[-1]


@pytest.mark.parametrize("name", GRADIENT)
@pytest.mark.parametrize("gradient", ["neurons", "activations"])
def test_the_engines_gradient_dynamics_never_lower_harmony(core, name, gradient, listed):
    network = realize(listed.grammar, core, 48, readout="exact")
    spec = f"{name}:bowl=9:centre=0.5:gradient={gradient}"
    trace = anneal(network, runs=1, steps=100, dynamics=spec, lam=1, temperature=0, trace=True).trace
    total = trace.harmony - 4.5 * ((trace.activations - 0.5) ** 2).sum(axis=1)
    assert np.diff(total).min() > -1e-4 and total[-1] > total[0] + 0.1


def assert_gaussian(samples, mean, covariance):
    """Whitened, each mean and covariance has a standard error of at most sqrt(2 / n); allow 5, and dt's bias."""
    white = np.linalg.solve(np.linalg.cholesky(covariance), (samples - mean).T)
    assert np.abs(white.mean(axis=1)).max() < 5 / len(samples) ** 0.5
    assert np.abs(np.cov(white) - np.eye(len(mean))).max() < 5 * (2 / len(samples)) ** 0.5 + 0.03


def test_a_linear_networks_diffusion_is_the_gaussian_exp_h_over_t(core):
    grammar = HarmonicGrammar(["a", "b"], ["x", "y"], {"a/x": 1, "b/y": -0.5}, [("a/x", "a/y", 1), ("b/x", "a/y", -1)])
    component = realize(grammar, core, 12, readout="exact").component(bowl=4)
    precision = np.eye(component.size) - component.weights
    fastest, slowest = np.linalg.eigvalsh(precision)[[-1, 0]]
    mean, covariance = np.linalg.solve(precision, component.bias), 0.3 * np.linalg.inv(precision)
    dt = 0.05 / fastest
    samples = component.diffuse(np.zeros((1500, component.size)), 0.3, steps=int(3.5 / slowest / dt), dt=dt)
    assert_gaussian(samples, mean, covariance)


@pytest.mark.parametrize("name", GRADIENT)
def test_the_engines_diffusion_is_the_gaussian_exp_h_over_t(core, name, listed):
    grammar, network = listed.grammar, realize(listed.grammar, core, 36, readout="exact")
    spec = f"{name}:bowl=12:centre=0.5:gradient=neurons:dt=0.002"
    samples = anneal(
        network, dynamics=spec, runs=4096, steps=1500, lam=1, temperature=0.4, activations=True
    ).activations
    precision = 12 * np.eye(9) - grammar.weights.toarray()
    assert_gaussian(samples, np.linalg.solve(precision, grammar.bias + 6), 0.4 * np.linalg.inv(precision))


@pytest.mark.parametrize("units", ["tanh", "logistic"])
def test_bounded_units_diffuse_to_exp_h_over_t(units):
    component = Component([[0.8]], units, bias=[0.3])
    grid = np.linspace(component.units.low, 1, 2001)
    density = np.exp(component.harmony(grid[:, None]) / 0.2)
    samples = component.diffuse(np.full((2000, 1), 0.5), 0.2, steps=1500, dt=0.008 * component.units.steepest)
    assert (
        scipy.stats.kstest(samples[:, 0], lambda x: np.interp(x, grid, density.cumsum() / density.sum())).pvalue > 1e-3
    )


def test_every_discrete_state_attracts_under_quantisation(core, dynamics, listed):
    network, rng = realize(listed.grammar, core, 96), np.random.default_rng(5)
    for state in listed.states:
        # Far enough that the start itself would not count as settled.
        nudge = rng.choice([-0.15, 0.15], 9) @ network.vectors + rng.normal(0, 0.01 * network.length, network.neurons)
        assert quantize(network, network.encode(state) + nudge, dynamics) == state


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda: Component([[0, 1], [0.5, 0]], "tanh").ascend([0, 0]), "not symmetric"),
        (lambda: Component([[0, 2], [2, 0]]).ascend([0, 0]), "unbounded"),
        (lambda: Component([[0, 2], [2, 0]]).diffuse([0, 0], 1), "unbounded"),
        (lambda: Component([[0, np.inf], [0, 0]]), "finite"),
        (lambda: Component(2).diffuse([1, 1], 1, dt=50), "diverged"),
        (lambda: Component(2, "tanh").harmony([2, 0]), "between -1 and 1"),
        (lambda: Component(2, "relu"), "unknown units"),
        (lambda: Network({"a": Component([[90]])}).run({"a": [1]}), "diverged"),
        (lambda: Network({"a": Component(2)}).connect("a", "a", np.eye(3)), "must have shape"),
        (lambda: Network({"a": Component(2)}).connect("a", "b", np.eye(2)), "unknown component"),
    ],
)
def test_bad_networks_are_refused(call, cause):
    with pytest.raises(VsaError, match=cause):
        call()
