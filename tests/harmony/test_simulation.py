"""Input that changes, runs that pause, final activations, and update rules of a third party's."""

import copy

import numpy as np
import pytest

from vsa_bench import VsaError
from vsa_bench.harmony import Batch, Dynamics, HarmonicGrammar, Simulation, anneal, optimum, random_grammar
from vsa_bench.host.registry import registry
from vsa_bench.plugin import hookimpl

ONE_ROLE = HarmonicGrammar(["a", "b"], ["x"])


@pytest.mark.parametrize("readout", ["exact", "cleanup"])
def test_a_paused_run_goes_on_as_if_it_had_not_paused(dynamics, readout):
    grammar, settings = (
        random_grammar("chain", 5, 4),
        {"dynamics": dynamics, "readout": readout, "runs": 20, "steps": 90},
    )
    whole = anneal(grammar, activations=True, **settings)
    paused = Simulation(grammar, **settings).advance(1).advance(40)
    branch = copy.deepcopy(paused)
    assert paused.step == 41 and np.array_equal(paused.advance().activations, whole.activations)
    assert paused.result().outcomes == whole.outcomes
    assert branch.step == 41 and np.array_equal(branch.advance().activations, whole.activations)


def test_early_commitment_resists_later_input_and_a_blend_does_not():
    def ends(lam):
        runs = Simulation(ONE_ROLE, runs=16, steps=10**6, dynamics="projected:inertia=0.5:dt=1", temperature=0)
        runs.advance(3, input={"a/x": 0.05}, lam=1)
        assert runs.activations == pytest.approx(
            np.tile([0.60625, 0.39375], (16, 1)), abs=1e-5
        )  # 1 + 1.5 + 1.75 pushes
        return runs.advance(100, lam=lam).advance(200, input={"b/x": 0.2}, lam=lam).result().best

    assert ends(0.5) == ({"x": "a"}, 0, 16) and ends(1) == ({"x": "b"}, 0.2, 16)


def test_input_may_be_a_function_of_progress(dynamics):
    def pushes(progress):
        return {"a/x": 1} if progress < 0.3 else {"b/x": 2}

    result = anneal(ONE_ROLE, dynamics=dynamics, input=pushes, runs=16, steps=600, trace=True)
    assert result.best[:2] == ({"x": "b"}, 2) and result.best.count >= 15
    leads = result.trace.activations @ [1, -1]
    assert leads[30:85].mean() > 0 > leads[120:].mean()


def test_a_schedule_for_some_steps_spans_just_those():
    seen = []
    runs = Simulation(ONE_ROLE, steps=1000).advance(7)
    runs.advance(5, lam=lambda progress: seen.append(progress) or 1, input=lambda progress: {"a/x": progress})
    assert seen == [0, 0.25, 0.5, 0.75, 1] and runs.advance(2000).result().best.harmony == 1


def test_final_activations_hold_blends_and_clamps(ldnet, cli):
    result = anneal(
        ldnet.clamped({"left": "Al"}), dynamics="mean-field", lam=1, temperature=50, runs=5, activations=True
    )
    assert result.unsettled == 5 and result.activations.shape == (5, 12)
    assert (result.activations[:, :4] == [1, 0, 0, 0]).all()
    assert result.activations[:, 4:].mean() == pytest.approx(0.25, abs=0.05)
    assert np.shape(cli.json("anneal", "examples/agreement.json", "--runs", 3, "--activations")["activations"]) == (
        3,
        6,
    )


class RoleByRole(Dynamics):
    default_steps = 60

    def update(self, activations, step):
        c, starts = activations.copy(), self.landscape.starts
        for start, stop in zip(starts, starts[1:], strict=False):
            scores = self.landscape.net_input(c)[:, start:stop]
            scores = scores + step.temperature * step.rng.numpy().gumbel(size=scores.shape)
            c[:, start:stop] = scores == scores.max(axis=1, keepdims=True)
        return c


class Rules:
    @hookimpl
    def vsa_dynamics(self):
        class Contrary:
            def harmony_gradient(self, activations):
                return -super().harmony_gradient(activations) - 2 * self.gain * self.steepness * (activations - 0.5)

        class Stuck:
            def update(self, activations, step):
                return np.tile([1.0, 0.0], (len(activations), 1))

        class Short(Dynamics):
            def update(self, activations, step):
                return activations[:, 1:]

        bases = {name: registry().find("dynamics", name) for name in ("lotka-volterra", "projected", "harmonium")}
        made = {"contrary": type("Contrary", (Contrary, bases["lotka-volterra"]), {})}
        for name, base in bases.items():
            made[f"stuck-{name}"] = type("Stuck", (Stuck, base), {})
            made[f"plain-{name}"] = type("Plain", (base,), {})
            made[f"fast-{name}"] = type("Fast", (base,), {"kernel": base.kernel})
        return made | {"role-by-role": RoleByRole, "short": Short}


@pytest.mark.parametrize("readout", ["exact", "cleanup"])
@pytest.mark.parametrize("name", ["role-by-role", "plain-harmonium", "plain-projected"])
def test_any_update_rule_runs_under_both_readouts(register, readout, name):
    register(Rules)
    grammar = random_grammar("chain", 4, 4, 1)
    result = anneal(grammar, "map", readout=readout, dynamics=name, runs=32, steps=100)
    assert result.best.harmony == pytest.approx(optimum(grammar)) and result.best.count > 8


@pytest.mark.parametrize("name", ["contrary", "stuck-lotka-volterra", "stuck-projected", "stuck-harmonium"])
def test_any_override_runs_in_place_of_the_parents_kernel(register, name):
    register(Rules)
    result = anneal(ONE_ROLE.with_input({"b/x": 1}), dynamics=name, runs=16, steps=500)
    assert max(result.outcomes, key=lambda outcome: outcome.count).state == {"x": "a"}


@pytest.mark.parametrize("name", ["lotka-volterra", "projected", "harmonium"])
def test_a_subclass_may_opt_in_to_its_parents_kernel(register, name, monkeypatch):
    register(Rules)
    monkeypatch.delattr(Batch, "advance")
    grammar = random_grammar("chain", 4, 4)
    own, parents = (anneal(grammar, dynamics=each, runs=16, steps=50) for each in (f"fast-{name}", name))
    assert own.outcomes == parents.outcomes


def test_an_update_of_the_wrong_shape_is_named(register):
    register(Rules)
    with pytest.raises(VsaError, match=r"Short.update returned .* must return numbers of shape \(4, 2\)"):
        anneal(ONE_ROLE, dynamics="short", runs=4)
