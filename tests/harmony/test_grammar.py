"""Harmonic Grammars from Python and from files, and the command that reads them."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
import scipy

from vsa_bench import VsaError
from vsa_bench.harmony import HarmonicGrammar, anneal

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "agreement.json"
PROBLEM = {
    "fillers": ["Al", "Is", "S"],
    "roles": ["left", "right", "root"],
    "bias": {"Al/left": -1, "Is/right": -1, "S/root": -2},
    "weights": [["Al/left", "S/root", 2.5], ["Is/right", "S/root", 2]],
}


def test_harmony_is_the_sum_of_biases_and_of_each_listed_pair_once(listed):
    assert [listed.grammar.harmony(state) for state in listed.states] == pytest.approx(listed.harmonies)
    kept = HarmonicGrammar(["a", "b", "c"], ["x", "y", "z"], listed.bias, listed.weights, within_roles=True)
    assert [kept.harmony(state) for state in listed.states] == pytest.approx(listed.harmonies)
    assert (kept.weights.nnz, listed.grammar.weights.nnz) == (81, 54)


def test_arrays_and_names_give_the_same_grammar():
    named = HarmonicGrammar(
        ["S/NP", "b", "c"], ["x", "y/z"], {("c", "y/z"): 1}, [("S/NP/x", "c/y/z", 3)], allowed={"x": ["S/NP"]}
    )
    matrix = scipy.sparse.coo_array(([3, 3], ([0, 3], [3, 0])), (4, 4))
    arrays = HarmonicGrammar.from_arrays(named.fillers, named.roles, [0, 0, 1, 2], [0, 1, 1, 1], [0, 0, 0, 1], matrix)
    assert [arrays.label(i) for i in range(4)] == [named.label(i) for i in range(4)]
    assert named.harmony(state := {"x": "S/NP", "y/z": "c"}) == arrays.harmony(state) == 4


def test_variants_leave_the_original_alone(ldnet):
    state = {"left": "Al", "right": "Is", "root": "S"}
    assert ldnet.with_input({"Al/left": 1}).with_input({"S/root": 2}).clamped({"root": "S"}).harmony(state) == 3
    assert ldnet.harmony(state) == 0 and not ldnet.clamp


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ({"weights": np.triu(np.ones((4, 4)))}, "not symmetric: a/x to b/x is 1, and the reverse is 0"),
        ({"weights": scipy.sparse.eye_array(4, k=2)}, "not symmetric"),
        ({"weights": np.full((4, 4), np.nan)}, "finite"),
        ({"weights": np.zeros((3, 3))}, r"\(4, 4\)"),
        ({"weights": [("a/x", "b/y", 1), ("b/y", "a/x", 2)]}, "not symmetric"),
        ({"weights": [("a/x", "b/y", 1), ("a/x", "b/y", 1)]}, "listed twice"),
        ({"weights": [("a/x", "b/y", np.inf)]}, "finite"),
        ({"weights": [("a/x", "b/y")]}, "listed as"),
        ({"bias": {"c/x": 1}}, "unknown filler 'c'"),
        ({"bias": {"a": 1}}, "filler/role"),
        ({"bias": [1, 2]}, "hold 4 numbers"),
        ({"input": {"a/z": 1}}, "unknown role 'z'"),
        ({"clamp": {"x": "b"}, "allowed": {"x": ["a"]}}, "not allowed"),
        ({"allowed": {"x": []}}, "no filler allowed"),
        ({"fillers": ["a", "a"]}, "listed twice"),
        ({"fillers": "ab"}, "list of filler names"),
        ({"weights": 5}, "must be a matrix"),
        ({"bias": [[1], [1, 2]]}, "rows of one length"),
        ({"bias": {"a/x": 1, ("a", "x"): 2}}, "given twice"),
        ({"bias": {"/" * 10**6: 1}}, "too long"),
        ({"fillers": ["a" * 10_001]}, "too long"),
        ({"allowed": ["a"]}, "must map roles"),
        ({"clamp": "a/x"}, "must map roles"),
        ({"roles": ["\u00e9"], "clamp": {"\u00e9": "a", "e\u0301": "b"}}, "one role twice"),
        ({"roles": []}, "at least one role"),
        ({"fillers": map(str, range(2000)), "roles": map(str, range(2000))}, "the limit is"),
    ],
)
def test_bad_grammars_are_refused(arguments, cause):
    with pytest.raises(VsaError, match=cause):
        HarmonicGrammar(**{"fillers": ["a", "b"], "roles": ["x", "y"]} | arguments)


@pytest.fixture
def problem(tmp_path):
    path = tmp_path / "problem.json"
    path.write_text(json.dumps(PROBLEM))
    return path


def test_the_command_gives_the_python_calls_result(cli, problem):
    found = cli.json("anneal", problem, "--scheme", "map", "--runs", 48, "--seed", 3)
    assert found["best"] == {"state": {"left": "Al", "right": "Is", "root": "S"}, "harmony": 0.5}
    assert found == anneal(problem, "map", runs=48, seed=3).to_json()
    assert sum(outcome["count"] for outcome in found["outcomes"]) + found["unsettled"] == 48


def test_the_command_takes_input_and_clamps_and_prints_a_table(cli):
    status, out, _ = cli("anneal", EXAMPLE, "--runs", 32, "--scheme", "bsc")
    assert status == 0 and "these/determiner dogs/noun bark/verb" in out and "bsc" not in out
    assert "before the threshold" in cli("anneal", EXAMPLE, "--runs", 2, "--scheme", "bsc", "--readout", "cleanup")[1]
    assert cli.json("anneal", EXAMPLE, "--runs", 32, "--input", "dog/noun=5")["best"]["state"]["verb"] == "barks"
    assert cli.json("anneal", EXAMPLE, "--runs", 32, "--clamp", "dog/noun")["best"]["harmony"] == 4
    hot = "--dynamics", "mean-field", "--steps", 9, "--lambda", 1, "--temperature", 1e6, "--runs", 1
    assert "No run settled" in cli("anneal", EXAMPLE, *hot)[1]


def test_the_plot_shows_activations_harmony_and_schedules(cli, tmp_path):
    cli.json("anneal", EXAMPLE, "--runs", 16, "--steps", 30, "--plot", tmp_path / "run.svg")
    picture = (tmp_path / "run.svg").read_text()
    assert all(f">{word}<" in picture for word in ("dogs/noun", "activation", "Harmony", "lambda", "temperature"))
    assert "must end in" in cli.error("anneal", EXAMPLE, "--plot", tmp_path / "run.txt")


def test_files_as_editors_save_them_give_the_same_grammar(tmp_path):
    text = json.dumps(PROBLEM, indent=1).replace('"Al"', '"\u00e9"').replace("Al/", "e\u0301/").replace("\n", "\r\n")
    (path := tmp_path / "problem.json").write_bytes(text.encode("utf-8-sig"))
    assert HarmonicGrammar.load(path).harmony({"left": "\u00e9", "right": "Is", "root": "S"}) == 0.5


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "not JSON"),
        ("[" * 100_000, "nested too deeply"),
        ("[]", "Expected `object`"),
        ('{"fillers": ["a"]}', "missing required field `roles`"),
        ('{"fillers": ["a"], "roles": ["x"], "weight": []}', "unknown field `weight`"),
        ('{"fillers": ["a"], "roles": ["x"], "bias": {"a/x": NaN}}', "finite"),
        ('{"fillers": ["a"], "roles": ["x"], "bias": {"a/x": 1e999}}', "finite"),
        ('{"fillers": ["a"], "roles": ["x"], "bias": {"a/x": "1"}}', "bias of a/x must be a finite number"),
        ('{"fillers": ["a"], "roles": ["x"], "bias": {"a/x": 1, "a/x": 2}}', "appears twice"),
        ('{"fillers": ["a"], "roles": ["x"], "weights": [["a/x", "b/x", 1]]}', "unknown filler 'b'"),
    ],
    ids=range(10),
)
def test_bad_files_are_refused(cli, problem, text, cause):
    problem.write_text(text)
    message = cli.error("anneal", problem)
    assert cause in message and problem.name in message


def test_a_mutated_file_gives_its_own_harmonies_or_an_error(problem):
    rng, ran = random.Random(0), 0
    odd = [None, True, 0, -3, 1e100, 1e-320, 10**400, "", "/", "Is", "root", "Is/root", "S/root", [], {}, [[]]]

    def mutated(value):
        if not isinstance(value, list | dict) or rng.random() < 0.1:
            return rng.choice(odd)
        changed, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        changed[key] = mutated(value[key])
        return changed

    for _ in range(400):
        problem.write_text(json.dumps(fields := mutated(PROBLEM)))
        try:
            outcomes = anneal(problem, "map", runs=2, steps=100).outcomes
        except VsaError as error:
            assert problem.name in str(error)
            continue
        for state, harmony, _ in outcomes:
            held = {f"{filler}/{role}" for role, filler in state.items()}
            terms = [value for name, value in fields["bias"].items() if name in held]
            assert harmony == pytest.approx(sum(terms + [w for a, b, w in fields["weights"] if {a, b} <= held]))
            ran += 1
    assert ran > 20
