import itertools
import random
from pathlib import Path

import nltk
import numpy as np
import pytest
from hypothesis import given, strategies as st

import vsa_bench as vsa
from vsa_bench import grammar
from vsa_bench.grammar.rewriting import chart, spans
from vsa_bench.grammar.rewriting.expansions import expansions_of
from vsa_bench.grammar.rewriting.spans import SpanNetwork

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
    return SpanNetwork(expansions_of(rules), words)


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("S -> S S | 'a'", "a a a a"),
        ("S -> A B | A | 'b'\nA -> 'a' | B | S S\nB -> 'b'", "b b"),
        ("S -> A A 'b' A\nA -> 'a' |", "a b"),
        ("S -> A | B\nA -> B | \nB -> ", ""),
    ],
)
def test_span_harmony_is_zero_on_exactly_the_parses(text, sentence):
    words = sentence.split()
    built = network(grammar.RewriteGrammar.from_text(text), words)
    states = np.array(list(itertools.product(*itertools.starmap(range, itertools.pairwise(built.grammar.starts)))))
    harmonies = built.grammar.reweighted(built.grammar.bias, built.grammar.weights).harmonies(states)
    assert harmonies.max() == 0
    assert harmonies[::97].tolist() == built.grammar.harmonies(states[::97]).tolist()
    trees = [built.derivation(state).tree for state in states[harmonies == 0]]
    assert len(trees) > 1
    assert sorted(trees) == sorted(chart_trees(text, words))


def test_sentences_are_parsed_with_every_chart_parser_disabled(core, no_chart):
    rng = random.Random(core)
    for rules, length in itertools.product(map(grammar.read_grammar, (ENGLISH, ARITHMETIC)), (3, 5)):
        words = grammar.random_sentence(rules, length, rng)
        result = grammar.parse(rules, words, core, readout="cleanup", every=False)
        assert (result.found, result.harmony) == (True, 0)
        assert is_legal(rules, result.tree, words)
    assert grammar.parse(ENGLISH, "the dog the", core, runs=16, explain=False).grammatical is None


def test_only_the_roles_of_single_words_know_the_sentence():
    rules = grammar.read_grammar(ENGLISH)
    one, other = (network(rules, s.split()).grammar for s in ("the dog knows a man", "barks near near old she"))
    assert one.roles == other.roles
    assert np.diff(one.starts)[5:].tolist() == np.diff(other.starts)[5:].tolist() and one.starts[5] == 5 < len(one) / 10


@pytest.mark.parametrize(("phrases", "count"), [(2, 5), (4, 42)])
def test_every_parse_is_listed_and_said_to_be(phrases, count, request):
    words = ("she saw the man" + " with a dog" * phrases).split()
    expected = chart_trees(ENGLISH.read_text(), words)
    request.getfixturevalue("no_chart")
    result = grammar.parse(ENGLISH, words)
    assert len(expected) == count and set(result.parses) == expected and result.complete
    cut_short = grammar.parse(ENGLISH, words, runs=count - 1)
    assert set(cut_short.parses) < expected and not cut_short.complete


def test_a_list_is_not_complete_without_a_proof():
    assert grammar.parse("S -> A\nA -> 'a'", "a").complete
    assert not grammar.parse("S -> A\nA -> S | 'a'", "a").complete  # a cycle gives endless trees
    many = grammar.parse(
        "S -> " + " | ".join("ABCDEFGHI") + "".join(f"\n{x} -> Z" for x in "ABCDEFGHI") + "\nZ -> 'a'", "a"
    )
    assert len(many.parses) == 8 and not many.complete
    plain = grammar.parse(ENGLISH, "she saw the man", dynamics="harmonium", runs=64)
    assert len(plain.parses) == 1 and not plain.complete


def test_twenty_words_under_fresh_random_grammars(no_chart):
    rng, found = random.Random(20), []
    while len(found) < 20:
        if grammar.has_sentences(rules := grammar.random_grammar(rng.randint(10, 30), rng), 20):
            words = grammar.random_sentence(rules, 20, rng)
            result = grammar.parse(rules, words, every=False, explain=False)
            found.append(result.found and is_legal(rules, result.tree, words))
    assert sum(found) >= 19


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
    assert result.found == result.grammatical == chart.accepts(rules, words) == truth
    assert result.found or result.complete


def test_a_network_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(spans, "MAX_BINDINGS", 20)
    assert grammar.parse("S -> S S | 'a'", "a a a a").complete
    with pytest.raises(vsa.VsaError, match="whether or not the sentence is grammatical"):
        grammar.parse("S -> S S | 'a'", "a a a a a")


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
    assert not starved["complete"]
    assert cli("parse", ENGLISH, "she saw the old man", "--dim", 4)[1].startswith("The search failed")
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


def test_the_task_needs_neurons_and_beats_guessing():
    few, many = vsa.measure("parse", "map", dim=[16, 2048], items=7, trials=6, runs=3, hard=True)
    assert few["value"] < 0.5 < many["value"] and many["guessing"] < 0.5
    (row,) = vsa.measure("parse", ["map", "hrr"], dim=[16, 32], readout="exact", trials=4)
    assert (row["scheme"], row["value"]) == ("any", 1)


def test_guessing_succeeds_as_often_as_its_choices_allow():
    rng, rules = random.Random(0), "S -> A A [3] | B B [1]\nA -> 'a' 'a' [1]\nB -> 'b' 'b' [1]"
    guesses = [grammar.guess_parse(rules, "b b b b", 1, rng) for _ in range(400)]
    assert set(guesses) == {None, 0} and abs(guesses.count(0) / 400 - 0.25) < 0.07
