"""The engine's tasks."""

import numpy as np
import pytest

import vsa_bench as vsa


def values(rows):
    return [row["value"] for row in rows]


def test_success_falls_to_chance_as_dim_shrinks():
    small, large = vsa.measure("anneal", "map", [16, 1024], trials=6, runs=32, steps=300)
    assert small["value"] == 0 and large["value"] >= 0.8
    assert small["chance"] == pytest.approx(32 / 16**6, rel=1e-3)
    assert small["unsettled"] > large["unsettled"] and 0 < large["single_runs"] < large["value"]


def test_slower_runs_are_more_accurate():
    fast, slow = vsa.measure("anneal", "tpr", 256, 4, 8, trials=8, readout="exact", runs=64, steps=[8, 400])
    assert fast["single_runs"] + 0.1 < slow["single_runs"]


def test_a_scheme_that_cannot_says_why():
    rows = vsa.measure("anneal", ["map", "bsc"], 256, 3, 3, trials=1, runs=4, steps=20, threshold=True)
    assert [row["status"] for row in rows] == ["not supported", "ok"] and "no threshold" in rows[0]["reason"]


def test_log_frequency_of_errors_falls_in_line_with_harmony():
    logs = np.log(values(vsa.measure("anneal-errors", "hrr", 128, trials=12, gap=[0, 1, 2, 3])))
    assert (np.diff(logs) < -0.5).all() and np.corrcoef(logs, range(4))[0, 1] < -0.95


def test_similar_sounds_in_similar_positions_are_confused_most(core):
    both = ["similar", "different"]
    rows = vsa.measure("speech-errors", core, 768, trials=2, runs=128, sounds=both, positions=both)
    alike, sounds_only, positions_only, neither = values(rows)
    assert alike > 2 * max(sounds_only, positions_only) and sounds_only > neither


@pytest.mark.parametrize("problem, roles", [("colouring", 36), ("sudoku", 51), ("max-cut", 40)])
def test_real_problems_need_enough_neurons(problem, roles):
    small, large = vsa.measure("solve", "map", [64, 2048], trials=5, problem=problem)
    assert small["value"] == 0 and min(large["value"], small["without_crosstalk"]) >= 0.8 > large["greedy"]
    assert large["items"] == roles and large["bytes"] == 2048 * 6 / 8  # a sum of that many signs takes 6 bits


def test_a_binary_scheme_solves_on_its_bits_and_noise_costs_neurons():
    clean, noisy = vsa.measure("solve", "bsc", 1024, noise=["none", "flip:0.4"], trials=4, steps=100, problem="max-cut")
    assert clean["bytes"] == 128 and clean["value"] >= 0.75 and noisy["value"] == 0


def test_a_problem_file_can_be_sized():
    (row,) = vsa.measure("solve", "hrr", 256, trials=3, data="examples/agreement.json")
    assert (row["value"], row["items"], row["vocab"]) == (1, 3, 6)


def test_sampled_frequencies_match_state_by_state():
    rows = vsa.measure("sample", "map", trials=5, state=[1, 2, 9, 20])
    assert values(rows) == pytest.approx([row["theory"] for row in rows], rel=0.25)
    assert rows[0]["theory"] / rows[3]["theory"] == pytest.approx(np.exp((rows[0]["harmony"] - rows[3]["harmony"]) / 2))


def test_no_table_lists_several_schemes_for_one_network():
    settings = {"items": 3, "vocab": 3, "trials": 2, "runs": 4, "steps": 20}
    rows = vsa.measure("anneal", ["map", "tpr"], [64, 256], readout=["exact", "cleanup"], **settings)
    assert [row["scheme"] for row in rows if row["readout"] == "exact"] == ["any"] and len(rows) == 5
    on_neurons = vsa.measure(
        "anneal", ["map", "tpr"], readout="exact", dynamics="polynomial:gradient=neurons", **settings
    )
    assert [row["scheme"] for row in on_neurons] == ["map", "tpr"]
    with pytest.raises(vsa.VsaError, match="no size"):
        vsa.size("anneal", items=3, readout="exact")
