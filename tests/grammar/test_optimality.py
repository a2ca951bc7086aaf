import itertools
import math
from pathlib import Path

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given, strategies as st

from vsa_bench import VsaError, grammar
from vsa_bench.grammar import Tableau, Tableaux
from vsa_bench.grammar.optimality.weighing import weighing_grammar

EXAMPLES = Path(__file__).parents[2] / "examples"
ROLES = ["subject", "verb", "object"]
seeds = st.integers(0, 2**32)


def random_system(seed, constraints=4, inputs=3, most=2, scale=1):
    rng = np.random.default_rng(seed)
    tableaux = []
    for number in range(inputs):
        count = rng.integers(1, 6)
        marks = rng.integers(0, most + 1, (count, constraints))
        marks[:, : rng.integers(constraints)] = marks[0, 0]  # so that low constraints get to decide too
        names = [f"c{row}" for row in range(count)]
        tableaux.append(Tableau(f"i{number}", names, marks / scale, np.eye(count)[rng.integers(count)]))
    return Tableaux([f"C{column}" for column in range(constraints)], tableaux)


def filtered(system, order):
    """Winners as the textbook finds them: each constraint in turn keeps the candidates that it likes best."""
    found = {}
    for tableau in system.tableaux:
        rows = range(len(tableau.candidates))
        for name in order:
            marks = tableau.violations[:, system.constraints.index(name)]
            rows = [row for row in rows if marks[row] == min(marks[other] for other in rows)]
        found[tableau.input] = [tableau.candidates[row] for row in rows]
    return found


@pytest.mark.parametrize(("constraints", "scale"), [(3, 1), (60, 1), (60, 10)])
@given(seeds)
def test_a_ranking_and_its_weights_pick_the_same_winners(constraints, scale, seed):
    system = random_system(seed, constraints, most=5, scale=scale)
    order = system.constraints if seed % 2 else np.random.default_rng(seed).permutation(system.constraints).tolist()
    weights = grammar.ranking_weights(system, order)
    assert all(type(weight) is int for weight in weights.values())
    assert all(weights[high] > weights[low] for high, low in itertools.pairwise(order))
    assert grammar.winners(system, order) == grammar.winners(system, weights=weights) == filtered(system, order)


@given(seeds, st.booleans())
def test_the_typology_is_what_trying_every_ranking_gives(seed, fix):
    system = random_system(seed)
    orders = [
        order
        for order in itertools.permutations(system.constraints)
        if not fix or order.index("C3") < order.index("C1")
    ]
    languages = grammar.typology(Tableaux(system.constraints, system.tableaux, fixed=[("C3", "C1")] * fix))
    assert sorted(str(language.winners) for language in languages) == sorted({str(filtered(system, o)) for o in orders})
    for language in languages:
        assert filtered(system, sum(language.strata, [])) == language.winners


@given(seeds)
def test_demotion_finds_a_ranking_exactly_when_there_is_one(seed):
    system = random_system(seed, inputs=2)
    wanted = {each.input: [each.candidates[each.frequencies.argmax()]] for each in system.tableaux}
    found = grammar.rank(system)
    assert found.consistent == any(filtered(system, o) == wanted for o in itertools.permutations(system.constraints))
    if found.consistent:
        for orders in itertools.product(*map(itertools.permutations, found.strata)):
            assert filtered(system, sum(orders, ())) == wanted
    else:
        assert found.conflicts


def test_a_conflict_names_only_the_pairs_that_make_it():
    marks = {"x": [[1, 0, 0], [0, 1, 0]], "idle": [[1, 0, 0], [0, 2, 0]], "y": [[0, 1, 0], [1, 0, 0]]}
    system = Tableaux("ABC", [Tableau(name, ["win", "lose"], rows, [1, 0]) for name, rows in marks.items()])
    assert len(inputs := [each.input for each in grammar.rank(system).conflicts]) == 2
    assert "y" in inputs


def test_hidden_structure_is_chosen_to_fit_the_other_inputs():
    open_case = Tableau("x", ["heard", "heard", "other"], [[1, 0], [0, 1], [1, 1]], [1, 1, 0], ["one", "two", ""])
    system = Tableaux(["A", "B"], [open_case, Tableau("y", ["p", "q"], [[0, 1], [1, 0]], [1, 0])])
    assert grammar.rank(system).strata == [["A"], ["B"]]
    assert sum(grammar.fit(system).probabilities["x"][:2]) > 0.9999


def test_hidden_structures_with_the_same_violations_are_one_choice():
    twins = [Tableau(f"i{n}", "aab", [[0, 0], [0, 0], [1, 1]], [1, 1, 0], "123") for n in range(40)]
    hopeless = Tableau("last", "aab", [[1, 0], [0, 1], [0, 0]], [1, 1, 0], "123")
    assert not grammar.rank(Tableaux("AB", [*twins, hopeless])).consistent


def test_arguments_that_would_be_misread_are_refused():
    path = EXAMPLES / "syllables.txt"
    system = grammar.read_tableaux(path)
    assert grammar.winners(path, "Max") == grammar.winners(system, "Max")
    assert grammar.rank(Tableaux(system.constraints, iter(system.tableaux))) == grammar.rank(path)
    for call, cause in [
        (lambda: grammar.winners(system, {"Max": 1, "Dep": 5}), "passed as weights="),
        (lambda: grammar.winners(system, {"Max", "Dep"}), "highest first"),
        (lambda: grammar.winners(system, [3]), "unknown constraint"),
        (lambda: grammar.winners(system, weights=[1, 2, 3, 4]), "mapping"),
        (lambda: grammar.fit(system, None), "sigma"),
        (lambda: grammar.typology(None), "expected the path"),
        (lambda: Tableau("x", {"a", "b"}, [[0], [1]]), "must be a list"),
        (lambda: Tableaux(["A", "A "], [Tableau("x", "a", [[0, 1]])]), "listed 2 times"),
    ]:
        with pytest.raises(VsaError, match=cause):
            call()


def test_rankings_and_weights_as_people_write_them():
    system = Tableaux(["Align(Ft,L)", "*é", "Max"], [Tableau("x", "ab", [[1, 1, 0], [0, 0, 1]])], ["", "", "M"])
    assert grammar.winners(system, "{Align(Ft,L), *e\u0301} ≫ M") == {"x": ["b"]}
    assert grammar.winners(system, "Max") == {"x": ["a"]}
    assert grammar.winners(system, weights="Align(Ft,L)=0.1, *é=0.2, Max=0.3") == {"x": ["a", "b"]}
    for bad, cause in [("Max >> Mux", "unknown constraint 'Mux'"), ("Max >> M", "twice"), ("Max >>", "unknown")]:
        with pytest.raises(VsaError, match=cause):
            grammar.winners(system, bad)
    for bad, cause in [
        ("Max=nan", "finite"),
        ("Max=1e999999999", "finite"),
        ("Max", "written as"),
        ("M=1,M=2", "twice"),
    ]:
        with pytest.raises(VsaError, match=cause):
            grammar.winners(system, weights=bad)


def test_fitted_weights_match_a_closed_form_and_a_plain_optimiser():
    pair = Tableaux(["A"], [Tableau("x", "ab", [[0], [2]], [9, 1])])
    assert grammar.fit(pair).weights["A"] == pytest.approx(math.log(9) / 2, abs=1e-5)
    rng = np.random.default_rng(0)
    marks, counts = rng.integers(0, 3, (8, 4, 5)), rng.integers(0, 30, (8, 4))

    def log_likelihood(weights):
        return (counts * scipy.special.log_softmax(-marks @ weights, axis=1)).sum()

    best = scipy.optimize.minimize(lambda w: w @ w / 8 - log_likelihood(w), np.ones(5), bounds=[(0, None)] * 5).x
    found = grammar.fit(Tableaux("ABCDE", [Tableau(str(i), "abcd", marks[i], counts[i]) for i in range(8)]), sigma=2)
    assert list(found.weights.values()) == pytest.approx(best, abs=1e-3)
    assert found.log_likelihood == pytest.approx(log_likelihood(best), abs=1e-3)


def test_weights_that_can_only_fall_together_reach_their_bound():
    varied = Tableau("an+pa", ["anpa", "ampa"], [[1, 0, 0], [0, 1, 0]], [20, 80])
    steady = Tableau("at+ma", ["atma", "apma"], [[1, 0, 0], [0, 0, 1]], [100, 0])
    found = grammar.fit(Tableaux("ABC", [varied, steady])).weights
    last = scipy.optimize.brentq(lambda w: 100 * scipy.special.expit(math.log(4) - w) - 2 * w / 1e7, 1, 50)
    assert list(found.values()) == pytest.approx([math.log(4), 0, last], abs=1e-5)


@pytest.mark.parametrize(
    ("ranking", "language", "sentence"),
    [
        ("Faith >> Subject >> FullInterpretation", "rain (English words)", "it rains -"),
        ("Faith >> FullInterpretation >> Subject", "rain (Italian words)", "- piove -"),
    ],
)
def test_it_rains_and_piove(core, ranking, language, sentence):
    system = grammar.read_tableaux(EXAMPLES / "rain.csv")
    assert grammar.winners(system, ranking)[language] == [sentence]
    results = grammar.anneal_tableaux(system, ranking, roles=ROLES, scheme=core, runs=16)
    (found,) = [each for each in results if each.input == language]
    assert found.winners == [sentence]
    assert found.counts[sentence] > 8


def test_roles_hold_constraints_on_pairs_and_refuse_more():
    states = list(itertools.product("ab", repeat=3))
    names = [" ".join(state) for state in states]
    marks = [[x != y, (y == z) + (x == "a"), x == y == z == "b"] for x, y, z in states]
    system = Tableaux(["Agree", "Differ", "Triple"], [Tableau("in", names, marks)])
    network = grammar.tableau_grammar(system, "in", {"Agree": 3, "Differ": 2}, ROLES)
    for state, (agree, differ, _) in zip(states, marks, strict=True):
        assert network.harmony(dict(zip(ROLES, state, strict=True))) == -3 * agree - 2 * differ
    with pytest.raises(VsaError, match="three roles at once"):
        grammar.tableau_grammar(system, "in", {"Triple": 1}, ROLES)
    with pytest.raises(VsaError, match="all 8 combinations"):
        grammar.tableau_grammar(Tableaux(system.constraints, [Tableau("in", names[1:], marks[1:])]), "in", {}, ROLES)


@given(st.integers(0, 2**32))
def test_the_network_weighs_violations_and_finds_every_tie(seed):
    rng = np.random.default_rng(seed)
    marks = rng.integers(0, rng.integers(2, 5), (rng.integers(1, 30), rng.integers(1, 8)))
    weights = rng.choice([0, 1, 1, 2, 0.125, 1024, 2.0**-30, -1], marks.shape[1])
    names, constraints = [f"c{row}" for row in range(len(marks))], [f"C{column}" for column in range(len(weights))]
    system = Tableaux(constraints, [Tableau("x", names, marks)])
    (found,) = grammar.anneal_tableaux(system, weights=dict(zip(constraints, weights, strict=True)))
    costs = marks @ weights
    assert found.weighed and found.winners == [names[row] for row in np.flatnonzero(costs == costs.min())]
    network = weighing_grammar(marks, weights).constraints
    assert not network.scores[: len(marks)].any() and set(network.matrix.data) <= {1, -1}


def test_a_network_that_only_compares_harmonies_says_so():
    found = grammar.anneal_tableaux(EXAMPLES / "syllables.txt", "Onset, NoCoda >> Dep >> Max", dynamics="harmonium")
    assert [(each.correct, each.weighed) for each in found] == [(True, False)] * 2


def test_the_engine_follows_a_ranking_of_60_constraints():
    marks = np.eye(60, dtype=int)[::6] + np.random.default_rng(0).integers(0, 3, (10, 60)) * (np.arange(60) > 54)
    system = Tableaux([f"C{column}" for column in range(60)], [Tableau("x", "abcdefghij", marks)])
    (found,) = grammar.anneal_tableaux(system, system.constraints, scheme="map", runs=32)
    assert found.stages > 1
    assert found.winners == filtered(system, system.constraints)["x"]


def test_the_commands(cli):
    path = EXAMPLES / "syllables.txt"
    assert cli.json("ot", "rank", path) == {"consistent": True, "strata": [["Onset", "NoCoda"], ["Dep"], ["Max"]]}
    assert cli.json("ot", "weights", path)["weights"] == {"Onset": 9, "NoCoda": 9, "Dep": 3, "Max": 1}
    assert cli.json("ot", "winners", path, "--weights", "Max=3,Dep=1,NoCoda=3")["winners"]["/ʃat/"] == ["ʃa.tə"]
    assert cli.json("ot", "anneal", path, "--runs", 16)["winners"] == {"/ap/": ["ʔa"], "/ʃat/": ["ʃa"]}
    assert ["ʔa.pə", "**!"] in map(str.split, cli("ot", "winners", path)[1].splitlines())
    assert "ʃa.tə" in cli("ot", "typology", path)[1]
    assert "log-likelihood" in cli("ot", "fit", path)[1]
    assert "more than 2 languages" in cli.error("ot", "typology", path, "--limit", 2)
    assert "sigma" in cli.error("ot", "fit", path, "--sigma", 0)
