import itertools
import random
from pathlib import Path

import nltk
import numpy as np
import pytest
from hypothesis import given, strategies as st

import vsa_bench as vsa
from vsa_bench import grammar
from vsa_bench.grammar.rewriting import chart, parsing, spans
from vsa_bench.grammar.rewriting.expansions import expansions_of
from vsa_bench.grammar.rewriting.spans import SpanNetwork, choices_for

EXAMPLES = Path(__file__).parents[2] / "examples"
ENGLISH, ARITHMETIC = EXAMPLES / "english.cfg", EXAMPLES / "arithmetic.cfg"


def chart_trees(text, words):
    return {tree.pformat(margin=10**6) for tree in nltk.ChartParser(nltk.CFG.fromstring(text)).parse(words)}


def is_legal(rules, text, words):
    def name(node):
        return (
            (node.replace("-LRB-", "(").replace("-RRB-", ")"), True) if isinstance(node, str) else (node.label(), False)
        )

    tree = nltk.Tree.fromstring(text)
    used = {((name(node),), tuple(map(name, node))) for node in tree.subtrees()}
    return name(tree) == rules.start and [name(leaf)[0] for leaf in tree.leaves()] == words and used <= set(rules.rules)


def network(rules, words):
    table = expansions_of(rules)
    return SpanNetwork(
        choices_for(table, [frozenset(table.word_categories[w]) for w in words])[0], table.start, len(words)
    )


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("S -> S S | 'a'", "a a a a"),
        ("S -> A S B | A | 'b'\nA -> 'a' | B\nB -> 'b'", "a b b"),
        ("S -> A A 'b' A\nA -> 'a' |", "a b a"),
        ("S -> A | B\nA -> B | \nB -> ", ""),
    ],
)
def test_span_harmony_is_zero_on_exactly_the_parses(text, sentence):
    words = sentence.split()
    built = network(grammar.RewriteGrammar.from_text(text), words)
    states = np.array(list(itertools.product(*itertools.starmap(range, itertools.pairwise(built.grammar.starts)))))
    harmonies = built.grammar.harmonies(states)
    assert harmonies.max() == 0
    trees = [built.tree(built.grammar.state_of(state), words) for state in states[harmonies == 0]]
    assert len(trees) > 1
    assert sorted(trees) == sorted(chart_trees(text, words))


@pytest.fixture
def no_chart(monkeypatch):
    def refuse(*_, **__):
        raise AssertionError("a chart parser was called")

    monkeypatch.setattr(chart, "accepts", refuse)
    monkeypatch.setattr(nltk.parse.chart.Chart, "__init__", refuse)


def test_sentences_are_parsed_with_every_chart_parser_disabled(core, no_chart):
    rng = random.Random(core)
    for rules, length in itertools.product(map(grammar.read_grammar, (ENGLISH, ARITHMETIC)), (3, 7, 10)):
        words = grammar.random_sentence(rules, length, rng)
        result = grammar.parse(rules, words, core, every=False)
        assert (result.found, result.harmony) == (True, 0)
        assert is_legal(rules, result.tree, words)
    assert grammar.parse(ENGLISH, "the dog the", core, runs=16, explain=False).grammatical is None


def test_the_network_depends_on_categories_and_holds_more_than_the_parses():
    rules = grammar.read_grammar(ENGLISH)
    one, other = (network(rules, s.split()).grammar for s in ("the dog knows a man", "a telescope barks the dog"))
    assert (one.fillers, one.roles, one.bias.tolist()) == (other.fillers, other.roles, other.bias.tolist())
    assert (one.weights != other.weights).nnz == 0
    # A chart would leave nothing of a sentence with no parse.
    hopeless = network(grammar.RewriteGrammar.from_text("S -> 'a' S 'a' | 'b' S 'b' | 'c'"), list("abcab"))
    assert len(hopeless.grammar) > len(hopeless.grammar.roles) > 5


def test_each_parse_of_an_ambiguous_sentence_is_found():
    words = ["she", "saw", "the", "man", "with", "a", "dog", "near", "the", "telescope"]
    expected = chart_trees(ENGLISH.read_text(), words)
    assert len(expected) == 5
    assert set(grammar.parse(ENGLISH, words).parses) == expected


@given(st.integers(0, 2**32))
def test_only_legal_trees_are_returned_and_the_verdict_is_right(seed):
    rng = random.Random(seed)
    rules = grammar.random_grammar(rng.randint(10, 16), rng)
    names = [symbol.name for symbol in rules.symbols if symbol.terminal] or ["w0"]
    words = (
        grammar.random_sentence(rules, 3, rng)
        if seed % 2 and grammar.has_sentences(rules, 3)
        else rng.choices(names, k=3)
    )
    result = grammar.parse(rules, words, "map", runs=32)
    assert all(is_legal(rules, tree, words) for tree in result.parses)
    theirs = nltk.CFG.fromstring("\n".join(map(str, rules.rules)))
    edges = (
        nltk.ChartParser(theirs).chart_parse(words) if {*words} <= {s.name for s in rules.symbols} else nltk.Chart([])
    )
    truth = any(edges.select(start=0, end=3, lhs=theirs.start(), is_complete=True))
    assert result.grammatical == chart.accepts(rules, words) == truth


def test_a_large_network_is_thinned(monkeypatch):
    monkeypatch.setattr(parsing, "NETWORK_SIZES", (80, 3400))
    rules, words = grammar.RewriteGrammar.from_text("S -> S S | 'a'"), ["a"] * 10
    result = grammar.parse(rules, words, every=False)
    assert result.sampled and result.bindings < len(network(rules, words).grammar)
    assert is_legal(rules, result.tree, words)


def test_a_sample_without_a_parse_is_not_blamed_on_the_sentence(monkeypatch, cli):
    monkeypatch.setattr(parsing, "NETWORK_SIZES", (5,))
    shown = cli("parse", ENGLISH, "she saw the old man with a dog", "--runs", 16)[1]
    assert shown.startswith("The search failed: the sentence is grammatical")
    assert "only a sample" in shown


def test_unary_variants_are_dropped_before_a_sentence_is_refused(monkeypatch):
    rules, words = grammar.RewriteGrammar.from_text("S -> A | B | S S\nA -> B | 'a'\nB -> A | S S"), ["a"] * 4
    monkeypatch.setattr(spans, "MAX_CHOICES", 14)
    result = grammar.parse(rules, words, every=False)
    assert result.sampled and is_legal(rules, result.tree, words)
    with pytest.raises(vsa.VsaError, match="whether or not the sentence is grammatical"):
        grammar.parse(rules, [*words, "a"])


def test_thousands_of_categories():
    rules = "\n".join(f"A{n} -> A{n + 1} 'b' | 'w{n}'" for n in range(3000))
    assert grammar.parse(rules, "w1 b", every=False).tree == "(A0 (A1 w1) b)"


def test_a_feature_grammar_is_refused():
    rules = nltk.grammar.FeatureGrammar.fromstring("S -> NP[N=?n] VP[N=?n]\nNP[N=sg] -> 'he'\nVP[N=sg] -> 'runs'")
    with pytest.raises(vsa.VsaError, match="features"):
        grammar.parse(rules, "he runs")


def test_a_failed_search_is_told_from_an_ungrammatical_sentence(cli):
    starved = cli.json("parse", ENGLISH, "she saw the old man with a dog", "--dim", 4, "--runs", 16)
    assert (starved["found"], starved["tree"], starved["grammatical"]) == (False, None, True)
    wrong = cli.json("parse", ENGLISH, "she saw the", "--runs", 16)
    assert (wrong["found"], wrong["grammatical"]) == (False, False)
    assert wrong["harmony"] < 0
    assert "lacks 'cat'" in cli("parse", ENGLISH, "the cat barks", "--runs", 16)[1]
    assert "needs quotes" in grammar.parse("S -> she barks", "she barks", runs=16).reason


def test_the_command(cli):
    found = cli.json("parse", ENGLISH, "the dog barks", "--scheme", "map", "--first")
    assert (found["found"], found["harmony"], found["tree"]) == (True, 0, "(S (NP (Det the) (N dog)) (VP (V barks)))")
    assert "context-free" in cli.error("parse", EXAMPLES / "anbncn.cfg", "a b c")
    assert "limit is 60" in cli.error("parse", ENGLISH, "she " * 61)
    assert "cannot read the grammar" in cli.error("parse", "absent.cfg", "she")
    assert "unknown scheme" in cli.error("parse", ENGLISH, "she barks", "--scheme", "nope")


def test_the_task_needs_neurons():
    few, many = (row["value"] for row in vsa.measure("parse", "map", dim=[16, 1024], items=5, trials=8))
    assert few < 0.5 < many
