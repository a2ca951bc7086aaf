"""`sample` against distributions that are listed in full."""

import numpy as np
import pytest
import scipy

import vsa_bench as vsa
from benchmarks import families
from vsa_bench.harmony import HarmonicGrammar, sample


def distance(problem, temperature, runs):
    """The result, its total variation from the truth, and the true log Z."""
    logs = families.every_harmony(*problem).astype(float) / temperature
    result, shares = sample(families.grammar_of(*problem), temperature, runs), np.zeros(logs.shape)
    for state, _, count in result.outcomes:
        shares[tuple(map(int, state.values()))] = count / runs
    return result, np.abs(shares - scipy.special.softmax(logs)).sum() / 2, scipy.special.logsumexp(logs)


@pytest.mark.parametrize("fillers, roles, temperature", [(10, 3, 0.7), (2, 9, 1), (3, 6, 0.2), (5, 4, 1)])
def test_random_grammars_come_out_within_three_percent(fillers, roles, temperature):
    rng = np.random.default_rng(fillers)
    problem = fillers, rng.normal(size=fillers * roles), families.upper(rng.normal(size=(fillers * roles,) * 2))
    result, variation, log_partition = distance(problem, temperature, 100_000)
    assert result.mixed and variation < 0.03 and result.log_partition == pytest.approx(log_partition, abs=0.05)
    assert sum(outcome.count for outcome in result.outcomes) == 100_000


def test_two_peaks_that_no_single_change_joins_keep_their_shares():
    problem = 2, np.tile([0.1, 0], 8), 3 * np.kron(families.upper(np.ones((8, 8))), np.eye(2))
    result, variation, _ = distance(problem, 1, 50_000)
    assert result.mixed and variation < 0.02
    assert result.probability(result.outcomes[0].harmony) == pytest.approx(1 / (1 + np.exp(-0.8)), abs=0.03)


def test_a_vast_penalty_or_a_low_temperature_leaves_the_other_states_right():
    weights = np.zeros((6, 6))
    weights[0, 3] = weights[3, 0] = -1e40
    assert distance((3, np.arange(6.0)[::-1] / 3, weights), 1, 50_000)[1] < 0.015
    result = sample(HarmonicGrammar(["a", "b", "c"], ["x"], {"a/x": 1, "b/x": 1}), 1e-30, 4000)
    assert [outcome.count for outcome in result.outcomes] == pytest.approx([2000, 2000], abs=150)


def test_samples_that_did_not_mix_say_so(caplog):
    problem = families.assignment(np.random.default_rng(0))
    result, variation, _ = distance(problem, 1, 2000)
    assert variation > 0.1 and not result.mixed and result.effective_runs < 200 and "did not mix" in caplog.text


def test_a_narrow_peak_that_every_population_missed_is_noticed(monkeypatch):
    """Stands in for a cooling that never finds the peak: the populations stay at infinite temperature."""
    monkeypatch.setattr(vsa.harmony.sampling._Populations, "_sweep", lambda self, sweeps: None)
    monkeypatch.setattr(vsa.harmony.sampling._Populations, "inflation", 1.0)
    result = sample(HarmonicGrammar(list("abcd"), list("ABCDEFGHIJKLMNOP"), np.tile([9.0, 0, 0, 0], 16)), 1, 1000)
    assert not result.mixed and "should be common" in result.note


def test_a_maxent_tableau_comes_out_as_fitted():
    system = vsa.read_tableaux("examples/syllables.txt")
    fitted = vsa.grammar.fit(system, sigma=0.5)
    for tableau in system.tableaux:
        drawn = sample(vsa.grammar.tableau_grammar(system, tableau.input, fitted.weights), runs=50_000)
        shares = {state["output"]: count / 50_000 for state, _, count in drawn.outcomes}
        expected = fitted.probabilities[tableau.input]
        assert max(expected) < 0.95 and [shares[name] for name in sorted(shares)] == pytest.approx(expected, abs=0.01)


def test_clamps_seeds_and_small_samples(ldnet):
    grammar = ldnet.clamped({"root": "S"})
    drawn = sample(grammar, 0.5, 7, seed=3)
    assert drawn == sample(grammar, 0.5, 7, seed=3) != sample(grammar, 0.5, 7, seed=4)
    assert sum(count for state, _, count in drawn.outcomes if state["root"] == "S") == 7
    assert drawn.log_partition == pytest.approx(2 * np.log(np.exp(4) + 3) - 8, abs=0.15)


def test_the_command(cli):
    found = cli.json("sample", "examples/agreement.json", "--temperature", 2, "--runs", 500)
    assert found == sample("examples/agreement.json", 2, 500).to_json() and found["mixed"]
    assert "exp(H / T) / Z" in cli("sample", "examples/agreement.json")[1]
    assert "above 0" in cli.error("sample", "examples/agreement.json", "--temperature", 0)
