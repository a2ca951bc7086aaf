"""What the host owes a plugin's dynamics: noise of the stated size, one BLAS thread, and new results if edited."""

import numpy as np
import pytest
import threadpoolctl

import vsa_bench as vsa
from vsa_bench.harmony import Dynamics, Simulation
from vsa_bench.host.registry import registry
from vsa_bench.plugin import Task, hookimpl

GRAMMAR = vsa.HarmonicGrammar(["a", "b"], ["x", "y"], {"a/x": 1})


def plugin(hook, **classes):
    return type("Plugin", (), {hook: hookimpl(lambda self: classes)})


@pytest.mark.parametrize("lam", [1.0, 0.5])
def test_the_default_noise_samples_exp_h_over_t(register, lam):
    """With H = -c^2 / 2, that is a normal of variance T. Noise scales as lambda, as the drift does."""

    class Spring(Dynamics):
        def forces(self, activations, lam, temperature):
            return -lam * activations, None

        def temperature(self, progress):
            return np.full(len(progress), 0.3)

    register(plugin("vsa_dynamics", spring=Spring))
    runs = Simulation(GRAMMAR, runs=1024, steps=300, dynamics="spring:dt=0.05", lam=lam).advance()
    assert runs.activations.var() == pytest.approx(lam * 0.3 / (1 - lam * 0.05 / 2), rel=0.08)  # with Euler's bias


def blas_threads():
    return {library["num_threads"] for library in threadpoolctl.threadpool_info() if library["user_api"] == "blas"}


@pytest.mark.parametrize(
    "call",
    [
        lambda: vsa.anneal(GRAMMAR, dynamics="looks", runs=1, steps=2),
        lambda: Simulation(GRAMMAR, dynamics="looks", runs=1, steps=2).advance(),
        lambda: vsa.measure("looks", "map", 64, trials=4),
    ],
    ids=["anneal", "Simulation", "measure"],
)
def test_blas_is_held_to_one_thread_throughout(register, call):
    seen = set()

    class LooksInSteps(Dynamics):
        def start(self):
            seen.update(blas_threads())
            return super().start()

        def update(self, activations, step):
            seen.update(blas_threads())
            return activations

    class LooksInTrials(Task):
        def run(self, trial):
            seen.update(blas_threads())
            return 1.0

    register(plugin("vsa_dynamics", looks=LooksInSteps), "steps")
    register(plugin("vsa_tasks", looks=LooksInTrials), "trials")
    with threadpoolctl.threadpool_limits(3, "blas"):
        call()
        assert (seen, blas_threads()) == ({1}, {3})


TASK = """
from vsa_bench import harmony
from vsa_bench.plugin import Task, hookimpl, option

class Steps(Task):
    dynamics: str = option("harmonium")

    def run(self, trial):
        return harmony.find_dynamics(self.dynamics)[0].default_steps / 100

@hookimpl
def vsa_tasks():
    return {"steps": Steps}
"""
DYNAMICS = """
from vsa_bench.harmony import Dynamics
from vsa_bench.plugin import hookimpl

class Mine(Dynamics):
    default_steps = STEPS

@hookimpl
def vsa_dynamics():
    return {"mine": Mine}
"""


def test_editing_a_dynamics_recomputes_the_cells_that_name_it(tmp_path, monkeypatch):
    monkeypatch.setattr(registry(), "plugins", dict(registry().plugins))
    monkeypatch.setattr("vsa_bench.report.output.write", lambda report, folder: None)
    (task := tmp_path / "steps.py").write_text(TASK)
    asked = {"task": "steps", "scheme": "bsc", "trials": 1, "options": {"dynamics": "mine:dt=0.1"}}
    for steps, computed in ((25, 1), (25, 0), (75, 1)):
        (dynamics := tmp_path / "mine.py").write_text(DYNAMICS.replace("STEPS", str(steps)))
        report = vsa.run(asked | {"plugins": [str(task), str(dynamics)]}, tmp_path / "out")
        assert (report[0]["value"], report.runs[0]["computed"]) == (steps / 100, computed)
