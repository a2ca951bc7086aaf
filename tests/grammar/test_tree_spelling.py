"""Whatever the words and labels, a parse reads back as the tree that the grammar came from."""

import nltk
import pytest
from hypothesis import given, settings, strategies as st

from vsa_bench import VsaError, grammar
from vsa_bench.structures import Tree, read_tree

NAMES = st.text("\\()'\"#;-<>a", min_size=1, max_size=3)


def grammar_of(*trees):
    return nltk.induce_pcfg(nltk.Nonterminal(trees[0].label()), [rule for tree in trees for rule in tree.productions()])


def spelled(tree):
    ours = Tree.from_nltk(tree)
    return ours.mapped({name: name.replace("(", "-LRB-").replace(")", "-RRB-") for name in ours.symbols})


@settings(max_examples=40)
@given(st.lists(NAMES | st.just(""), min_size=3, max_size=3, unique=True), st.lists(NAMES, min_size=4, max_size=4))
def test_any_words_and_labels_read_back(labels, words):
    root, one, other = labels
    tree = nltk.Tree(root, [words[0], nltk.Tree(one, [nltk.Tree(other, words[1:2]), words[2]]), words[3]])
    found = grammar.parse(grammar_of(tree), words, "map", every=False).tree
    assert read_tree(found) == Tree.from_nltk(nltk.Tree.fromstring(found)) == spelled(tree)


def test_the_command_parses_a_backslash(tmp_path, cli):
    (path := tmp_path / "slash.cfg").write_text("S -> X 'a\\'\nX -> '\\'")
    found = cli.json("parse", path, "\\ a\\", "--first")["tree"]
    assert nltk.Tree.fromstring(found) == nltk.Tree("S", [nltk.Tree("X", ["\\"]), "a\\"])


def test_a_category_in_quotes_is_not_the_word():
    rules = grammar_of(nltk.Tree("S", [nltk.Tree("'a'", ["b"]), "a"]))
    assert grammar.parse(rules, "b a", every=False).tree == "(S ('a' b) a)"
    assert not grammar.parse(rules, "a a", runs=16).found


def test_a_root_may_have_no_label():
    trees = [nltk.Tree.fromstring(text) for text in ("( (S (NP she) (VP barks)))", "( (NP she))")]
    rules = grammar_of(*trees)
    for form in (rules, "# as NLTK prints them\n" + "\n".join(map(str, rules.productions()))):
        for tree in trees:
            assert nltk.Tree.fromstring(grammar.parse(form, tree.leaves(), every=False).tree) == tree
    form = grammar.NormalForm(rules)
    assert (form.harmony("( ([2] (NP (NP[1] she))))"), form.harmony("( ([1] (NP (NP[1] she))))")) == (0, -2)
    assert "" in form.harmonic_grammar(2).fillers


def test_a_rule_that_carries_on_another_is_no_root():
    with pytest.raises(VsaError, match="line 2.*Expected a left side"):
        grammar.parse("S -> 'a'\n  -> 'b'", "b")


def test_spaces_in_a_label_become_underscores():
    tree = nltk.Tree("S", [nltk.Tree("Noun Phrase", ["she"])])
    assert grammar.parse(grammar_of(tree), "she", every=False).tree == "(S (Noun_Phrase she))"
    with pytest.raises(VsaError, match="spelled alike"):
        grammar.parse(grammar_of(tree, nltk.Tree("Noun_Phrase", ["he"])), "he")
