"""Default settings on problems unlike `random_grammar`'s, against brute force and published optima."""

import itertools

import numpy as np
import pytest
import scipy

from benchmarks import families, instances
from vsa_bench.harmony import HarmonicGrammar, anneal, optimum, random_grammar


def unlike_neighbours(roles):
    pairs = itertools.combinations(range(roles), 2)
    weights = [(f"{filler}/{one}", f"{filler}/{other}", -1) for one, other in pairs for filler in "ab"]
    return HarmonicGrammar(["a", "b"], map(str, range(roles)), weights=weights)


@pytest.mark.parametrize("roles, best", [(7, -9), (4, -2), (30, -210)])
def test_roles_that_all_inhibit_each_other_split_in_half(dynamics, roles, best):
    assert anneal(unlike_neighbours(roles), dynamics=dynamics, runs=32).best.harmony == best


def test_default_settings_solve_99_percent_of_every_kind_together():
    solved = {name: [] for name in families.FAMILIES}
    for name, problem in families.drawn(6, seed=2027):
        solved[name].append(families.solves(anneal(families.grammar_of(*problem)).best.state, problem))
    assert np.mean(list(solved.values())) >= 0.99, solved


@pytest.mark.parametrize("penalty", [100, 1e4, 1e12, 1e60])
def test_the_size_of_a_penalty_does_not_hide_the_best_tour(penalty):
    for seed in range(6):
        problem = families.tour(np.random.default_rng(seed), 6, penalty)
        assert families.solves(anneal(families.grammar_of(*problem)).best.state, problem)


def test_a_tour_too_long_to_find_by_chance():
    cities, _, weights = families.tour(np.random.default_rng(0), 12, 1e7)
    distances = -weights[:cities, cities : 2 * cities]
    lengths = {(1 << city, city): distances[0, city] for city in range(1, cities)}
    for _ in range(cities - 2):  # Held and Karp
        longer = {}
        for ((seen, last), length), city in itertools.product(lengths.items(), range(1, cities)):
            if not seen >> city & 1:
                key = seen | 1 << city, city
                longer[key] = min(longer.get(key, np.inf), length + distances[last, city])
        lengths = longer
    shortest = min(length + distances[last, 0] for (_, last), length in lengths.items())
    found = anneal(families.grammar_of(cities, 0, weights), stop_at=-shortest - 1e-9)
    assert found.best.harmony == pytest.approx(-shortest)


def test_a_squared_constraint_does_not_hide_the_terms_that_share_its_weights():
    """Two hidden halves of 40 nodes, joined by one edge."""
    half = np.random.default_rng(0).permutation(80) < 40
    edges = families.upper((half[:, None] == half) & (np.random.default_rng(1).random((80, 80)) < 0.3)) * 1.0
    edges[half.argmax(), half.argmin()] = edges[half.argmin(), half.argmax()] = 1
    grammar = families.grammar_of(2, 0, np.kron(edges - 1e6 * families.upper(np.ones((80, 80))), families.SAME))
    sides = np.array([filler == "1" for filler in anneal(grammar).best.state.values()])
    assert np.array_equal(sides, half) or np.array_equal(sides, ~half)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("within_roles", [False, True])
def test_a_self_weight_counts_once_in_a_matrix_as_in_a_list(sparse, within_roles):
    matrix = np.array([[3.0, 0, 1, 0], [0, 0, 0, 0], [1, 0, -2, 0], [0, 0, 0, 0]])
    listed = [("a/x", "a/x", 3), ("a/y", "a/y", -2), ("a/x", "a/y", 1)]
    for weights in (scipy.sparse.csr_array(matrix) if sparse else matrix, listed):
        grammar = HarmonicGrammar(["a", "b"], ["x", "y"], None, weights, within_roles=within_roles)
        assert [grammar.harmony({"x": x, "y": y}) for x in "ab" for y in "ab"] == [2, 3, -2, 0]
        assert anneal(grammar).best.harmony == optimum(grammar) == 3 == anneal(grammar.clamped({"x": "a"})).best.harmony


def test_projected_ends_on_the_optimum_of_two_in_five_single_runs():
    shares = []
    for grammar in (random_grammar("chain", 16, 12, 500 + seed) for seed in range(40)):
        best, result = optimum(grammar), anneal(grammar, dynamics="projected", runs=16)
        shares.append(sum(outcome.count for outcome in result.outcomes if outcome.harmony > best - 1e-9) / 16)
    assert np.mean(shares) >= 0.4


@pytest.mark.parametrize("name, cut", [("G1", 11_624), ("G11", 564), ("G43", 6660)])
def test_the_best_known_cuts(shared_data, name, cut):
    graph = instances.read_gset(name)
    sides = np.array([int(side) for side in anneal(instances.max_cut(graph), stop_at=cut).best.state.values()])
    assert sides @ graph @ (1 - sides) == cut


@pytest.mark.parametrize("name, colours", [("queen8_8", 9), ("le450_15a", 15)])
def test_public_colourings(shared_data, name, colours):
    graph = instances.read_dimacs(name).tocoo()
    found = np.array(list(anneal(instances.colouring(graph, colours)).best.state.values()))
    assert not (found[graph.row] == found[graph.col]).any()


def test_hard_sudokus_and_radio_links(shared_data):
    for puzzle in instances.read_sudokus()[:5]:
        grid = np.array([int(digit) + 1 for digit in anneal(instances.sudoku(puzzle)).best.state.values()]).reshape(
            9, 9
        )
        boxes = grid.reshape(3, 3, 3, 3).swapaxes(1, 2).reshape(9, 9)
        assert (np.sort([grid, grid.T, boxes]) == np.arange(1, 10)).all()
        assert all(clue in (".", str(digit)) for clue, digit in zip(puzzle, grid.flat, strict=True))
    assert anneal(instances.read_wcsp("celar6sub0"), stop_at=-159).best.harmony == -159
