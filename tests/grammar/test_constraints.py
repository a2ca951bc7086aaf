import itertools

import numpy as np
import pytest
import scipy
from hypothesis import given, strategies as st
from scipy.optimize import linear_sum_assignment

from vsa_bench import VsaError, kernels
from vsa_bench.harmony import ConstrainedGrammar, Simulation, anneal, optimum, sample
from vsa_bench.harmony.landscape import top_eigenvalue


def square(scores, matrix, targets):
    roles, fillers = np.shape(scores)
    role_index, filler_index = np.indices((roles, fillers)).reshape(2, -1)
    names = [f"f{n}" for n in range(fillers)], [f"r{n}" for n in range(roles)]
    return ConstrainedGrammar(*names, filler_index, role_index, np.ravel(scores), matrix, targets)


def assignment(scores):
    return square(scores, np.tile(np.eye(len(scores)), len(scores)), np.ones(len(scores)))


@given(st.integers(0, 2**32))
def test_any_constraints_against_brute_force(seed):
    rng = np.random.default_rng(seed)
    scores, matrix, targets = rng.normal(size=(3, 3)), rng.integers(-1, 3, (2, 9)), rng.integers(0, 4, 2)
    barred, clamp = rng.random(9) < 0.15, {"r1": "f2"} if seed % 2 else {}
    grammar = square(scores, matrix, targets).barring(barred).clamped(clamp)
    states = np.array(list(itertools.product(range(3), [5] if clamp else range(3, 6), range(6, 9))))
    faults = np.square(matrix.T[states].sum(axis=1) - targets).sum(axis=1) + barred[states].sum(axis=1)
    harmonies = scores.ravel()[states].sum(axis=1) - grammar.constraints.penalty * faults
    assert grammar.harmonies(states) == pytest.approx(harmonies)
    assert grammar.reweighted(grammar.bias, grammar.weights).harmonies(states) == pytest.approx(harmonies)
    assert optimum(grammar) == pytest.approx(harmonies.max())
    bound = anneal(grammar, dynamics="multipliers", runs=1, steps=300).proof.bound
    assert bound >= harmonies[faults == 0].max(initial=-np.inf) - 1e-9


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_an_assignment_is_solved_and_proven_at_any_scale(scale):
    scores = np.random.default_rng(0).normal(size=(30, 30)) * scale
    found = anneal(assignment(scores), dynamics="multipliers")
    best = scores[linear_sum_assignment(scores, maximize=True)].sum()
    assert found.ended == "optimum" and [found.best.harmony / best, found.proof.bound / best] == pytest.approx([1, 1])


def test_clamps_input_and_other_solvers():
    grammar = assignment([[5, 4, 0], [6, 1, 1], [0, 3, 2]])
    held = anneal(grammar.clamped({"r0": "f0"}), dynamics="multipliers")
    assert (held.best.harmony, held.ended) == (9, "optimum") and held.proof.bound == pytest.approx(9)
    runs = Simulation(grammar, runs=2, dynamics="multipliers")
    assert runs.advance(400).result().best.harmony == anneal(grammar).best.harmony == 12
    assert runs.advance(400, input={"f2/r0": 20}).result().best.harmony == 29
    legal = [12, 9, 9, 8, 5, 1]
    assert sample(grammar, temperature=2, runs=4000).log_partition == pytest.approx(
        np.logaddexp.reduce(np.divide(legal, 2)), abs=0.3
    )


def test_a_result_does_not_depend_on_threads():
    grammar = assignment(np.random.default_rng(1).integers(3, size=(12, 12)))
    with kernels.threads.limit(1):
        alone = anneal(grammar, dynamics="multipliers", runs=4)
    assert anneal(grammar, dynamics="multipliers", runs=4) == alone and len(alone.outcomes) > 1


@pytest.mark.parametrize(
    ("matrix", "targets", "cause"),
    [
        ([[1, 1, 1]], [1], "a column for each of 2"),
        ([[0.5, 1]], [1], "whole numbers"),
        ([[1, 1]], [1, 1], "targets"),
        ([[1, np.nan]], [1], "constraints"),
    ],
)
def test_bad_constraints_are_refused(matrix, targets, cause):
    with pytest.raises(VsaError, match=cause):
        square([[0, 0]], matrix, targets)


def test_a_top_eigenvalue_of_zero_is_found():
    crowded = scipy.sparse.diags_array(-(np.linspace(0, 1, 600) ** 4))
    assert top_eigenvalue(crowded, 0.02) == pytest.approx(0, abs=0.01)
