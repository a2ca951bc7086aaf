import contextlib
import copy
import pickle

import pytest
from hypothesis import given, settings, strategies as st
from structures.forests import paper_bindings, trees

import vsa_bench as vsa
from vsa_bench.algebra.stream import Stream
from vsa_bench.structures import Tree, depths_for, random_tree, read_tree, read_treebank, write_tree

PENN = "(S (NP Frodo) (VP (V lives) (PP in (NP the Shire))))"


def test_example_2_1_2():
    assert paper_bindings(read_tree("[k [æ b]]")) == {"01": "æ", "0": "k", "11": "b"}
    assert paper_bindings(read_tree("k")) == {"": "k"}


def test_example_2_1_3():
    cab = Tree(children=["k", Tree(children=["æ", "b"])])
    assert cab == read_tree("[k [æ b]]") == Tree.from_string("kæb")
    assert cab.constituents() == {(0,): Tree("k"), (1,): read_tree("[æ b]")}
    assert Tree("k").constituents() == {(): Tree("k")}
    assert Tree("k").subtree(0) == Tree("k").subtree(1) == cab.root == Tree() == Tree.from_string("")


def test_unification():
    assert read_tree("[a []]").unify(read_tree("[_S [] b]")) == read_tree("[_S a b]")
    assert read_tree("[a b]").unify(read_tree("[a]")) == read_tree("[a b]")
    assert read_tree("[a b]").unify(read_tree("[c]")) == Tree()


def test_the_notations_agree():
    tree = read_tree(PENN)
    assert tree == read_tree("[S [NP Frodo] [VP [V lives] [PP in [NP the Shire]]]]", labelled=True)
    assert str(tree) == "[_S [_NP Frodo] [_VP [_V lives] [_PP in [_NP the Shire]]]]"
    assert write_tree(tree, "penn") == PENN
    assert (tree.depth, tree.width, len(tree)) == (4, 2, 11)
    assert copy.deepcopy(tree) == pickle.loads(pickle.dumps(tree)) == tree


@given(trees(children=4, labels=st.text(min_size=1, max_size=3) | st.text("[]()_\\# a", min_size=1, max_size=3)))
@settings(max_examples=150)
def test_any_symbol_survives_square_brackets(tree):
    assert read_tree(str(tree)) == tree


@given(trees(children=4))
def test_penn_brackets_mean_what_nltk_reads(tree):
    import nltk

    text = write_tree(tree, "penn")
    assert read_tree(text) == Tree.from_nltk(nltk.Tree.fromstring(text)) == Tree.from_nltk(tree.to_nltk()) == tree


@given(st.text("[]()_ \n\\ab#", max_size=14), st.booleans())
@settings(max_examples=300)
def test_any_text_is_a_tree_or_a_clear_error(text, labelled):
    try:
        tree = read_tree(text, labelled)
    except vsa.VsaError as error:
        assert "column" in str(error) or "empty" in str(error)
    else:
        assert read_tree(str(tree)) == tree


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[a [b c]", "column 1: unbalanced brackets: this [ is never closed"),
        ("[a [b c]]]", "column 10: unbalanced brackets: this ] closes nothing"),
        ("(S\n  (NP a\n  (VP b)", "line 2, column 3: unbalanced"),
        ("[a b] c", "column 7: more text"),
        ("  ", "empty"),
        ("[" * 100_000 + "a" + "]" * 100_000, "column 502: nested more than 500 deep"),
        ("(S " * 100_000, "nested more than 500 deep"),
        ("[" + "a " * 100_001 + "]", "more than 100,000 nodes"),
    ],
    ids=range(8),
)
def test_errors_give_the_position(text, message):
    with pytest.raises(vsa.VsaError) as caught:
        read_tree(text)
    assert message in str(caught.value)


def test_the_depth_limit_holds_however_a_tree_is_made():
    deepest = read_tree("[" * 500 + "a" + "]" * 500)
    assert read_tree(str(deepest)) == deepest
    for make in (lambda: Tree(children=[deepest]), lambda: Tree.from_string("a" * 100_000)):
        with pytest.raises(vsa.VsaError, match="at most 500 deep"):
            make()


def test_empty_children_count_towards_the_limit_of_nodes():
    with pytest.raises(vsa.VsaError, match="at most 100,000 nodes"):
        str(Tree.from_bindings({(90_000,) * 400: "a"}))


def test_treebanks_as_people_save_them(tmp_path):
    path = tmp_path / "bank.ptb"
    path.write_bytes(
        b"\xef\xbb\xbf# text = one (1\r\n(S\r\n\t(# #)\r\n# (NP a))\r\n\r\n# two\r\n( (S b) )(S c)\r\n# end"
    )
    assert [str(tree) for tree in read_treebank(path)] == [r"[_S [_\# \#] \# [_NP a]]", "[[_S b]]", "[_S c]"]
    for content, message in [("(S a)\nstray (S b)", "line 2, column 1: expected a tree"), ("\n", "holds no trees")]:
        path.write_text(content)
        with pytest.raises(vsa.VsaError, match=message):
            read_treebank(path)


def test_a_real_treebank_reads_as_in_nltk(shared_data):
    import nltk

    path = shared_data / "trees" / "gum-news.ptb"
    theirs = nltk.Tree.fromstring(f"(ALL {path.read_text()})")
    assert len(theirs) == 765
    assert read_treebank(path) == [Tree.from_nltk(tree) for tree in theirs]


@given(st.integers(1, 60), st.integers(1, 4), st.data())
def test_generated_trees_have_the_size_and_depth_asked_for(nodes, children, data):
    depth = data.draw(st.sampled_from(depths_for(nodes, children)))
    tree = random_tree(nodes, depth, children, "ab", Stream(nodes))
    assert (len(tree), len(tree.shape), tree.depth) == (nodes, nodes, depth)
    assert tree.width <= children


@pytest.mark.parametrize("text", ["# sad :(\n#(S old)\n(S new)", "# C:\\\n#[_S old]\n[_S new] # ["])
def test_a_comment_ends_with_its_line(tmp_path, text):
    (tmp_path / "bank").write_text(text)
    assert read_treebank(tmp_path / "bank") == [read_tree(text)] == [Tree("S", ["new"])]


@given(st.lists(st.sampled_from(["[", "[", "]", "]", "[]", "a ", "[_S "]), max_size=12))
def test_the_reader_gives_the_shape_that_the_bindings_have(pieces):
    text = "[" + "".join(pieces)
    with contextlib.suppress(vsa.VsaError):
        tree = read_tree(text + "]" * (text.count("[") - text.count("]")))
        assert list(tree.shape.items()) == list(Tree.from_bindings(tree.bindings).shape.items())


def test_a_treebank_past_the_memory_limit_is_refused_before_it_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setenv("VSA_BENCH_MAX_GIB", "0.002")
    (tmp_path / "bank").write_text("(a" * 20_000)
    with pytest.raises(vsa.TooLarge, match="use fewer trees"):
        read_treebank(tmp_path / "bank")


def test_wrong_arguments_name_the_cause():
    for call, cause in [
        (lambda: write_tree(Tree("a"), "Penn"), "did you mean 'penn'"),
        (lambda: write_tree(None), "expected a tree"),
        (lambda: Tree("a", 3), "a list of children"),
        (lambda: Tree.from_nltk(["a"]), "nltk.Tree"),
        (lambda: Tree("a").unify("a"), "expected a Tree"),
    ]:
        with pytest.raises(vsa.VsaError, match=cause):
            call()


@given(trees(children=3, labels=st.text("\\;#%<*x=/a", min_size=1, max_size=3)))
@settings(max_examples=150)
def test_any_symbol_without_spaces_or_brackets_survives_penn_brackets(tree):
    import nltk

    text = write_tree(tree, "penn")
    assert read_tree(text) == Tree.from_nltk(nltk.Tree.fromstring(text)) == tree


@pytest.mark.parametrize("symbol", [";", ";a\nb", "a\n(b", "<s>", "%\n[", "===", "*x*", "//", "(c) a"])
def test_a_lone_symbol_is_no_comment(symbol):
    assert read_tree(str(Tree(symbol))) == Tree(symbol)


@pytest.mark.parametrize("bank", ["( (S (: ;)\n; a))\n{}(S b)", "[[_S [_: ;]\n; a]]\n{}[_S b]"])
@pytest.mark.parametrize(
    ("banner", "between"),
    [
        ("*x*x*x*x*\n*x*  Copyright (C) 1995  *x*\n*x*x*x*x*\n\n", "*x* the next file (2) *x*\n"),
        (";; sentence 1 :-(\n  ; (S old)\n", ";;; (S (NP old))\n"),
        ("News trees, release 2 [draft]\n(c) 2017 The annotators (see the manual)\n---------\n", "=========\n"),
        ("GUM (Zeldes 2017)\n%% format 3\n// made by hand\n", "% two\n"),
        ("<DOC>\n<DOCID>7</DOCID>\n<S ID=1>\n", "</S>\n<S ID=2>\n"),
    ],
)
def test_banners_and_comments_hold_no_trees(tmp_path, bank, banner, between):
    (path := tmp_path / "bank").write_text(banner + bank.format(between) + " ; the end")
    expected = [Tree(None, [Tree("S", [Tree(":", [";"]), ";", "a"])]), Tree("S", ["b"])]
    assert read_treebank(path) == expected
    assert read_tree(banner + bank.split("{}")[0]) == expected[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n1\t(S (NP a))\n(S b)", "line 2, column 1: expected a tree"),
        ("stray (S a)\n(S b)", "line 1, column 1: expected a tree"),
        ("s1: [a b]\n[c d]", "line 1, column 1: expected a tree"),
        ("Title\nS (NP a)\n  (VP b))\n(S c)", "line 2, column 1: expected a tree"),
        ("(S a); (S b)", "column 6: expected a tree"),
        ("Title\nand no more", "expected a tree"),
        ("(S (SYM \\))", "ends in a backslash"),
    ],
)
def test_a_damaged_tree_is_never_skipped(tmp_path, text, message):
    (path := tmp_path / "bank").write_text(text)
    with pytest.raises(vsa.VsaError, match=message):
        read_treebank(path)
