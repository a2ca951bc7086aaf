"""What `anneal` finds with its defaults, and what it refuses."""

import itertools

import numpy as np
import pytest
import scipy

import vsa_bench as vsa
from vsa_bench.harmony import Dynamics, HarmonicGrammar, anneal, optimum, quantize, random_grammar, realize
from vsa_bench.host.registry import registry
from vsa_bench.plugin import Binding, Configurable, Recipe, Space, hookimpl, option

AL_IS = {"left": "Al", "right": "Is", "root": "S"}
IS_AL = {"left": "Is", "right": "Al", "root": "S2"}


def share(result, state):
    return sum(outcome.count for outcome in result.outcomes if outcome.state == state) / result.runs


def single_runs(result, grammar):
    best = optimum(grammar)
    return sum(o.count for o in result.outcomes if o.harmony == pytest.approx(best)) / result.runs


def test_ldnet_example_comes_out_as_published(core, dynamics, ldnet):
    result = anneal(ldnet, core, dynamics=dynamics, runs=256)
    assert share(result, AL_IS) + share(result, IS_AL) >= 0.99 and result.best.harmony == 0
    assert share(result, AL_IS) == pytest.approx(0.5, abs=4 * 0.5 / 256**0.5)
    assert share(anneal(ldnet.with_input({"Al/left": 1}), core, dynamics=dynamics, runs=256), AL_IS) >= 0.99


def test_ldnet_example_with_its_own_bowl_and_step(ldnet):
    settings = {"dynamics": "lotka-volterra:bowl=6:centre=0.5:dt=0.01:gradient=neurons", "runs": 64}
    result = anneal(ldnet, "tpr:fillers=orthonormal", 12, **settings)
    assert share(result, AL_IS) + share(result, IS_AL) == 1 and share(result, AL_IS) == pytest.approx(0.5, abs=0.25)
    assert share(anneal(ldnet.with_input({"Al/left": 1}), "tpr:fillers=orthonormal", 12, **settings), AL_IS) == 1


@pytest.mark.parametrize("graph", ["chain", "ring", "tree", "dense"])
def test_optimum_agrees_with_brute_force(graph):
    grammar = random_grammar(graph, 3, 6, seed=2)
    states = np.array(list(itertools.product(range(3), repeat=6))) + grammar.starts[:-1]
    harmonies = grammar.harmonies(states)
    assert optimum(grammar) == pytest.approx(harmonies.max())
    assert optimum(grammar.clamped({"r2": "f1"})) == pytest.approx(harmonies[states[:, 2] == 7].max())


@pytest.mark.parametrize("problem", [("chain", 16, 12), ("ring", 8, 8), ("tree", 8, 8), ("dense", 4, 10)])
def test_defaults_find_the_global_optimum(core, problem):
    grammar = random_grammar(*problem, seed=10_000 + sum(map(ord, core)))
    result = anneal(grammar, core)
    assert result.best.harmony == pytest.approx(optimum(grammar)) == grammar.harmony(result.best.state)
    assert sum(outcome.count for outcome in result.outcomes) + result.unsettled == result.runs
    assert [o.harmony for o in result.outcomes] == sorted((o.harmony for o in result.outcomes), reverse=True)


@pytest.mark.parametrize("factor", [1e3, 1e-200])
def test_scaling_every_weight_changes_nothing(dynamics, factor):
    grammar = random_grammar("chain", 4, 4, seed=5)
    scaled = HarmonicGrammar(grammar.fillers, grammar.roles, grammar.bias * factor, grammar.weights * factor)
    first, second = (anneal(each, dynamics=dynamics, runs=128, steps=1500) for each in (grammar, scaled))
    assert first.outcomes and [(o.state, o.count) for o in first.outcomes] == [
        (o.state, o.count) for o in second.outcomes
    ]


def test_a_small_weight_decides_among_states_that_large_ones_tie(ldnet):
    strong = HarmonicGrammar(ldnet.fillers, [*ldnet.roles, "tag"], {"S2/tag": 1e-3}, [("Al/left", "S/root", 10)])
    assert anneal(strong, runs=32).best.state["tag"] == "S2"


def test_a_huge_bias_on_every_filler_hides_nothing(dynamics, ldnet):
    grammar = ldnet.with_input(np.full(12, -1e9)).with_input({"Is/left": 1})
    result = anneal(grammar, dynamics=dynamics, runs=16, trace=True)
    assert result.outcomes == [(IS_AL, 1 - 3e9, 16)] and result.trace.harmony[-1] == pytest.approx(1 - 3e9, abs=0.1)


def test_cleanup_needs_enough_neurons(core):
    grammars = [random_grammar("chain", 16, 6, seed) for seed in range(4)]

    def solved(dim):
        settings = {"readout": "cleanup", "dynamics": "mean-field", "runs": 64, "steps": 400}
        return [single_runs(anneal(g, core, dim, **settings), g) > 0 for g in grammars]

    assert sum(solved(768)) >= 3 and not any(solved(12))


def test_blends_are_counted_as_unsettled_and_never_returned(ldnet):
    result = anneal(ldnet, runs=32, steps=50, lam=1, temperature=100, dynamics="mean-field:jitter=0.01")
    assert (result.best, result.outcomes, result.unsettled) == (None, [], 32)


def test_the_answer_comes_from_the_runs_alone():
    grammar = random_grammar("chain", 16, 12)
    assert anneal(grammar, runs=4, steps=40, lam=(1, 0, 0), temperature=1e6).best.harmony < optimum(grammar) - 5


def test_clamps_hold_and_act_as_input(ldnet, dynamics):
    for problem in (ldnet.clamped({"root": "S2"}), realize(ldnet.clamped({"root": "S2"}))):
        result = anneal(problem, dynamics=dynamics, runs=32, steps=2000, trace=True)
        assert share(result, IS_AL) == 1 and result.best.harmony == 0
        assert result.trace.harmony[-1] == pytest.approx(0, abs=0.05)
    wrong = {"left": "S", "right": "Al", "root": "Is"}
    assert anneal(ldnet.clamped(wrong), dynamics=dynamics, runs=16, steps=500).outcomes == [(wrong, -4, 16)]


def test_grammars_without_weights_or_choices(dynamics):
    settings = {"dynamics": dynamics, "runs": 32, "steps": 3000}
    assert anneal(HarmonicGrammar(["a", "b"], ["x"], {"b/x": 1}), **settings).best.state == {"x": "b"}
    assert anneal(HarmonicGrammar(["a"], ["x", "y"]), **settings).best == ({"x": "a", "y": "a"}, 0, 32)
    assert len(anneal(HarmonicGrammar(["a", "b"], ["x"]), **settings).outcomes) == 2


def test_the_trace_follows_a_best_run_through_the_given_schedules():
    grammar = random_grammar("chain", 8, 8, seed=1)
    settings = {
        "dynamics": "mean-field",
        "runs": 100,
        "steps": 101,
        "temperature": (2, 0.02),
        "lam": lambda share: min(1, max(0, 9 - 10 * share)),
    }
    result = anneal(grammar, trace=True, **settings)
    trace = result.trace
    assert result.outcomes == anneal(grammar, **settings).outcomes and len(result.outcomes) > 5
    assert grammar.state_of(np.flatnonzero(trace.activations[-1] > 0.5)) == result.best.state
    assert trace.harmony[-1] == pytest.approx(result.best.harmony, abs=0.01)
    assert (trace.temperature[50], trace.lam[85]) == pytest.approx((0.2, 0.5))


def test_a_schedule_may_be_a_comparison(ldnet):
    assert anneal(ldnet, runs=16, steps=200, lam=lambda progress: progress < 0.9).best.harmony == 0


def test_a_thresholding_scheme_is_its_sum_unless_thresholded():
    grammar = random_grammar("chain", 6, 4, seed=8)
    by_sum, by_majority = (anneal(grammar, name, 96, readout="cleanup", runs=64, steps=100) for name in ("map", "bsc"))
    assert by_sum.outcomes == by_majority.outcomes
    assert by_sum.note is None and "before the threshold" in by_majority.note
    result = anneal(grammar, "bsc", threshold=True, runs=32, steps=150)
    assert result.best.harmony == pytest.approx(optimum(grammar)) and "thresholded" in result.note


@pytest.mark.parametrize("readout", ["exact", "cleanup"])
def test_every_bundled_scheme_runs(readout):
    grammar = random_grammar("chain", 3, 3, seed=0)
    for name in registry().names("scheme"):
        result = anneal(grammar, name, readout=readout, runs=32, steps=200)
        # Bindings that resemble their parts have crosstalk at any dim, which only the dual basis removes.
        if readout == "exact" or vsa.scheme(name).binding.destroys_similarity:
            assert result.best.harmony == pytest.approx(optimum(grammar)), name


class Uniform(Space):
    def draw(self, count, rng):
        return rng.numpy().uniform(-1, 1, (count, self.dim))


class Twisted(Binding):
    def bind(self, role, filler):
        return np.sign(role) * np.roll(filler, 1, axis=1)

    def unbind(self, role, trace):
        return np.roll(np.sign(role) * trace, -1, axis=1)


class Greedy(Dynamics):
    gain: float = option(20.0)

    def forces(self, activations, lam, temperature):
        drive = lam * self.landscape.net_input(activations) + (1 - lam) * activations
        return None, self.landscape.softmax(drive, self.gain) - activations


class ThirdParty:
    @hookimpl
    def vsa_schemes(self):
        return {"twisted": Recipe(base="hrr", space=Uniform, binding=Twisted)}

    @hookimpl
    def vsa_dynamics(self):
        class Contrary(registry().find("dynamics", "mean-field")):
            def forces(self, activations, lam, temperature):
                return None, self.landscape.softmax(-self.landscape.bias, 100) - activations

        class Misshapen(Dynamics):
            def forces(self, activations, lam, temperature):
                return activations

        return {"greedy": Greedy, "contrary": Contrary, "misshapen": Misshapen, "bare": Configurable}


@pytest.mark.parametrize("readout", ["exact", "cleanup"])
def test_a_third_partys_scheme_and_dynamics_in_plain_numpy(register, readout, ldnet):
    register(ThirdParty)
    grammar = ldnet.with_input({"Is/left": 1})
    assert anneal(grammar, "twisted", readout=readout, runs=16).best.state == IS_AL
    assert anneal(grammar, "twisted", readout=readout, runs=16, dynamics="greedy:gain=30").best.state == IS_AL


def test_a_subclasss_forces_replace_the_kernel_and_faulty_dynamics_are_named(register):
    register(ThirdParty)
    grammar = HarmonicGrammar(["a", "b"], ["x"], {"b/x": 1})
    assert anneal(grammar, dynamics="contrary", runs=4, steps=100).best.state == {"x": "a"}
    for name, cause in [("misshapen", "must return two values"), ("bare", "subclass of")]:
        with pytest.raises(vsa.VsaError, match=cause):
            anneal(grammar, dynamics=name)


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"dynamics": "lotka-volterra:bowl=2.8"}, "unbounded.*2.828"),
        ({"dynamics": "polynomial:dt=5"}, "diverged"),
        ({"dynamics": "mean-field:dt=2.5"}, "diverged"),
        ({"dynamics": "meanfield"}, "did you mean 'mean-field'"),
        ({"dynamics": "mean-field:bowl=3"}, "unknown option"),
        ({"readout": "exact", "dim": 11}, "independent binding vectors"),
        ({"readout": "dual"}, "unknown read-out"),
        ({"threshold": True}, "no threshold"),
        ({"threshold": True, "scheme": "bsc", "readout": "exact"}, "no exact read-out"),
        ({"lam": (1, 2)}, "between 0 and 1"),
        ({"temperature": float("nan")}, "the temperature must"),
        ({"temperature": lambda share: -1}, "the temperature must"),
        ({"runs": 0}, "at least 1"),
        ({"steps": 2.5}, "whole number"),
    ],
)
def test_bad_settings_are_refused(ldnet, settings, cause):
    with pytest.raises(vsa.VsaError, match=cause):
        anneal(ldnet, **settings)


def test_a_small_dim_takes_the_cleanup_readout():
    grammar = random_grammar("chain", 16, 6)
    assert [realize(grammar, "map", dim).readout for dim in (64, 100, 400)] == ["cleanup", "cleanup", "exact"]
    assert scipy.sparse.issparse(realize(grammar).landscape.weights)


@pytest.mark.parametrize("penalty", [1e6, 1e9])
def test_hard_constraints_do_not_hide_the_other_weights(penalty):
    soft = random_grammar("chain", 8, 8)
    upper = scipy.sparse.triu(soft.weights)
    upper.data[::10] = -penalty
    grammar = HarmonicGrammar(soft.fillers, soft.roles, soft.bias, upper + upper.T)
    assert anneal(grammar, runs=256).best.harmony == pytest.approx(optimum(grammar))


def test_a_start_is_read_without_crosstalk_from_clamped_roles():
    grammar, rng = random_grammar("chain", 3, 30), np.random.default_rng(0)
    for seed in range(5):
        state = grammar.state_of(grammar.starts[:-1] + rng.integers(3, size=30))
        held = grammar.clamped({role: state[role] for role in grammar.roles[:25]})
        network = realize(held, "hrr", 128, readout="exact", seed=seed)
        assert quantize(network, network.encode(state)) == state


def test_optimum_agrees_with_brute_force_on_ragged_and_clamped_grammars():
    rng = np.random.default_rng(0)
    for _ in range(60):
        sizes = rng.integers(1, 4, rng.integers(1, 7))
        upper = scipy.sparse.random_array((sizes.sum(),) * 2, density=rng.random() / 2, rng=rng)
        indices = np.concatenate([np.arange(size) for size in sizes]), np.arange(len(sizes)).repeat(sizes)
        names = list("abc"), list("uvwxyz")[: len(sizes)]
        bias = rng.normal(size=sizes.sum())
        grammar = HarmonicGrammar.from_arrays(*names, *indices, bias, -upper - upper.T, within_roles=True)
        held = rng.random(len(sizes)) < 0.3
        states = np.array(list(itertools.product(*map(range, np.where(held, 1, sizes))))) + grammar.starts[:-1]
        clamped = grammar.clamped(grammar.state_of(grammar.starts[:-1][held]))
        assert optimum(clamped) == pytest.approx(grammar.harmonies(states).max())
    forced = random_grammar("dense", 1, 100)
    assert optimum(forced) == pytest.approx(forced.harmonies(np.arange(100)[None])[0])


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda grammar: anneal(realize(grammar), readout="cleanup"), "exact read-out already"),
        (lambda grammar: anneal(grammar, dynamics="polynomial:bowl=1e100"), "out of all proportion"),
        (lambda grammar: anneal(grammar, dim=1 << 26), "4 fillers and 3 roles would need"),
        (lambda grammar: quantize(grammar, np.zeros(256)), "expected a network"),
        (lambda grammar: realize("problem.json"), "expected a HarmonicGrammar"),
        (lambda grammar: random_grammar("chain", 0, 3), "at least 1"),
        (lambda grammar: random_grammar("chain", 2, 3, -1), "seed"),
        (lambda grammar: random_grammar("chain", 1, 10**7), "the limit is"),
    ],
)
def test_bad_calls_are_refused(ldnet, call, cause):
    with pytest.raises(vsa.VsaError, match=cause):
        call(ldnet)
