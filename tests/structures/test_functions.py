from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from structures.forests import ACTIVE, ALPHABET, FIGURE_2, PASSIVE, evaluate, functions, paper_bindings, trees

import vsa_bench as vsa
from vsa_bench.harmony import LinearAssociator
from vsa_bench.structures import (
    INPUT,
    Tree,
    cons,
    ex0,
    ex1,
    map_symbols,
    read_function,
    read_tree,
    transform,
    tree_codec as codec_for,
)


def tensors(options=""):
    return codec_for(vsa.scheme(f"tpr:role_dim=2{options}", 16).codebook(ALPHABET))


@given(functions(), trees())
@settings(max_examples=100)
def test_evaluation_follows_the_definitions(function, tree):
    assert paper_bindings(function(tree)) == evaluate(function, paper_bindings(tree))


@given(functions(), trees())
def test_functions_are_first_order(function, tree):
    singly = [function(Tree.from_bindings({path: symbol})) for path, symbol in tree.bindings.items()]
    assert function(tree) == reduce(Tree.unify, singly, Tree())


@given(st.dictionaries(st.sampled_from(ALPHABET), st.sampled_from(ALPHABET)), trees())
def test_symbol_maps_obey_4_1_3(table, tree):
    h = map_symbols(INPUT, table)
    assert h(tree) == Tree(children=[h(tree.subtree(0)), h(tree.subtree(1))]).unify(h(tree.root))
    assert h(Tree("a")) == Tree(table.get("a"))


@given(functions(), functions(), trees())
def test_composition(outer, inner, tree):
    assert outer(inner)(tree) == outer(inner(tree))


@pytest.mark.parametrize("options", ["", ":roles=oblique", ":fillers=orthonormal"])
@given(function=functions(), tree=trees())
@settings(max_examples=60)
def test_theorem_4_2_1(options, function, tree):
    codec = tensors(options)
    output = codec.compile(function)(codec.encode(tree))
    assert paper_bindings(codec.decode(output)) == evaluate(function, paper_bindings(tree))
    np.testing.assert_allclose(*(codec.activations(v, 9) for v in (output, codec.encode(function(tree)))), atol=1e-4)


@given(functions(maps=False), trees(depth=3))
def test_theorem_4_3_1(function, tree):
    codec = tensors(":roles=oblique")
    compiled = codec.compile(function)
    assert len(compiled.terms) <= 1
    starts = np.cumsum([0] + [8 * 2**depth for depth in range(4 + compiled.growth)])
    large = np.zeros((starts[-1], starts[4]))
    for (written, read), finite in compiled.finite_matrices().items() if compiled.terms else ():
        for rest in range(4 - read):
            block = large[starts[written + rest] :, starts[read + rest] :]
            block[: 8 * 2 ** (written + rest), : 8 * 2 ** (read + rest)] += np.kron(finite, np.eye(8 * 2**rest))
    np.testing.assert_allclose(compiled.matrix(3), large, atol=1e-4)
    expected = codec.activations(codec.encode(function(tree)), 3 + compiled.growth)
    np.testing.assert_allclose(large @ codec.activations(codec.encode(tree), 3), expected, atol=1e-4)


def test_figure_2_runs_as_a_linear_associator():
    codec = codec_for(vsa.scheme("tpr:role_dim=2", 16).codebook(read_tree(PASSIVE).symbols))
    compiled = codec.compile(FIGURE_2)
    output = LinearAssociator(compiled.matrix(4))(codec.activations(codec.encode(PASSIVE), 4))
    assert str(codec.decode(codec.from_activations(output))) == ACTIVE


def test_symbol_maps_add_terms_with_filler_matrices():
    codec = tensors()
    compiled = codec.compile("cons(map(ex1(s), a -> b), ex0(s))")
    assert [term.fillers is None for term in compiled.terms] == [False, True]
    a, b, c = codec.scheme.embed(codec.codebook[["a", "b", "c"]])
    np.testing.assert_allclose([compiled.terms[0].fillers.matrix() @ each for each in (a, c)], [b, 0 * c], atol=1e-5)


def test_a_map_applies_where_its_matrix_could_not_be_built():
    codec, tree = tensors(), Tree.from_string("abcde" * 3)
    swap = codec.compile(cons(ex1(INPUT), ex0(INPUT)))
    assert codec.decode(swap(codec.encode(tree))) == Tree(children=[tree.subtree(1), "a"])
    with pytest.raises(vsa.TooLarge, match="weight matrix"):
        swap.matrix(14)


def test_a_filler_matrix_needs_independent_symbols():
    with pytest.raises(vsa.Unsupported, match="raise dim to at least 10"):
        transform("map(s, a -> e)", "[a [b [c d]]]", dim=8)
    assert str(transform("map(s, a -> e)", "[a [b [c d]]]", "tpr:fillers=orthonormal").tree) == "[e]"


def test_figure_2(core, cli):
    assert cli.json("transform", FIGURE_2, PASSIVE, "--scheme", core)["tree"] == ACTIVE


@pytest.mark.parametrize(("name", "dim"), [("map", 8192), ("hrr", 16384), ("bsc", 65536)])
@given(function=functions(), tree=trees(depth=3))
@settings(max_examples=20)
def test_compressed_schemes_compute_the_same_functions(name, dim, function, tree):
    assert paper_bindings(transform(function, tree, name, dim).tree) == evaluate(function, paper_bindings(tree))


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("cons(ex0(s), ex0(s))", "[a a]"),
        ("cons(ex1(s), ex1(s))", "[b b]"),
        ("cons0(ex0(s))", "[a]"),
        ("ex0(ex0(s))", "[]"),
    ],
)
def test_a_dropped_subtree_never_returns(core, function, expected):
    assert str(transform(function, "[a b]", core, 2048).tree) == expected


def test_functions_chain_on_vectors(core):
    codec = codec_for(vsa.scheme("tpr:role_dim=2" if core == "tpr" else core, 8192).codebook(ALPHABET), "composed")
    swapped = codec.apply("cons(ex1(s), ex0(s))", codec.encode(["[a [b c]]", "[d e]"]))
    assert [str(tree) for tree in codec.decode(codec.apply("cons(ex0(s), s)", swapped))] == [
        "[[b c] [[b c] a]]",
        "[e [e d]]",
    ]


def test_the_answer_comes_from_the_vectors(cli):
    status, out, err = cli("transform", FIGURE_2, PASSIVE, "--scheme", "map", "--dim", 16)
    assert (status, out.strip() == ACTIVE) == (0, False)
    assert "not the right tree" in err


def test_the_command_answers_in_the_notation_of_its_input(cli, tmp_path):
    assert cli("transform", "cons(ex1(s), ex0(s))", "[a [b c]]")[1] == "[[b c] a]\n"
    (tmp_path / "tree").write_text("(S (NP a b c)\n (VP d))")
    assert cli.json("transform", "rename(ex0(s), b -> é)", "--file", tmp_path / "tree")["tree"] == "(NP a é c)"


@pytest.mark.parametrize(
    ("function", "tree", "message"),
    [
        ("cons(ex1(s), ex0(s)", "a", "column 5: unbalanced brackets"),
        ("ex0(s))", "a", "column 7: unbalanced brackets"),
        ("cons(s, exx0(s))", "a", "column 9: unknown function 'exx0' (did you mean 'ex0'?)"),
        ("ex0(t)", "a", "column 5: unknown input 't'"),
        ("cons(s)", "a", "column 7: expected ',' and the second argument of cons"),
        ("map(s, a -> b, a -> c)", "a", "column 16: the symbol 'a' is mapped twice"),
        ("__import__('os')", "a", "unknown function"),
        ("ex0(" * 100_000 + "s" + ")" * 100_000, "a", "column 401: nested more than 100 deep"),
        ("s", "[a [b c]", "column 1: unbalanced brackets"),
        ("s", "[" * 100_000 + "a" + "]" * 100_000, "column 502: nested more than 500 deep"),
        ("s", "[" * 60 + "a" + "]" * 60, "a tree 60 deep is a tensor of about 10^20 bytes"),
    ],
    ids=range(11),
)
def test_bad_input_names_its_cause(cli, function, tree, message):
    assert message in cli.error("transform", function, tree)


def test_a_function_cannot_grow_without_limit():
    with pytest.raises(vsa.VsaError, match="10,000 calls"):
        reduce(lambda function, _: cons(function, function), range(40), INPUT)


@given(functions(), st.dictionaries(st.text(min_size=1), st.text("a->,() \\", min_size=1), max_size=3))
def test_text_round_trip(function, table):
    function = map_symbols(function, table)
    assert read_function(str(function)) == function


@given(st.lists(st.sampled_from(["s", "cons", "ex0(", "map(", "(", ")", ")", ",", "->", " ", "a", "\\"]), max_size=9))
@settings(max_examples=300)
def test_any_text_is_a_function_or_a_clear_error(pieces):
    try:
        function = read_function("".join(pieces))
    except vsa.VsaError as error:
        assert "column" in str(error)
    else:
        assert read_function(str(function))(read_tree("[a b]")) == function("[a b]")


@given(functions(), trees())
@settings(max_examples=30)
def test_a_map_takes_batches_and_vectors_that_lack_some_depths(function, tree):
    codec = tensors(":roles=oblique")
    compiled, lone = codec.compile(function), codec.cons1(codec.cons0(codec.codebook["a"]))
    assert codec.decode(compiled(lone)) == function("[[] [a]]")
    assert codec.decode(compiled(codec.encode([tree, "b"]))) == [function(tree), function("b")]
