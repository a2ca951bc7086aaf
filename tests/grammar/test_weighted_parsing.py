import functools
import math
import random

import nltk
import pytest
from hypothesis import given, settings, strategies as st

from benchmarks.parsing import scored, tag_grammar, viterbi
from vsa_bench import VsaError, grammar
from vsa_bench.grammar import RewriteGrammar

ATTACHING = """
S -> NP VP [1.0]
VP -> 'saw' NP [0.7] | VP PP [0.3]
NP -> NP PP [0.005] | 'she' [0.5] | 'stars' [0.3] | 'lenses' [0.195]
PP -> 'with' NP [1.0]
"""


def every_tree(rules, words):
    """By brute force, with their log weights: the trees in which no category lies under itself over the same words."""

    @functools.cache
    def of(symbol, span, above):
        if symbol.terminal:
            return [(symbol.name, 0.0)] if words[slice(*span)] == [symbol.name] else []
        own = [] if symbol in above else [rule for rule in rules.scores if rule.left == (symbol,)]
        return [
            (f"({symbol.name} {' '.join(parts)})", rules.scores[rule] + score)
            for rule in own
            for parts, score in row(rule.right, span[0], span, above | {symbol})
        ]

    def row(symbols, start, span, above):
        if not symbols:
            return [((), 0.0)] if start == span[1] else []
        return [
            ((tree, *others), score + more)
            for stop in range(start, span[1] + 1)
            for tree, score in of(symbols[0], (start, stop), above if (start, stop) == span else frozenset())
            for others, more in row(symbols[1:], stop, span, above)
        ]

    return dict(of(rules.start, (0, len(words)), frozenset()))


@settings(max_examples=60)
@given(st.integers(0, 2**32))
def test_the_best_parse_and_the_list_are_those_of_brute_force(seed):
    rng = random.Random(seed)
    plain = grammar.random_grammar(rng.randint(8, 14), rng)
    weights = [rng.choice([0, 1, 0.5, 0.5 + 1e-5, 1e-30, rng.random(), rng.random()]) for _ in plain.rules]
    rules, length = RewriteGrammar(plain.rules, plain.start, tuple(weights)), rng.randint(1, 4)
    words = grammar.random_sentence(plain, length, rng) if grammar.has_sentences(plain, length) else []
    trees, result = every_tree(rules, words), grammar.parse(rules, words, runs=40, explain=False)
    assert result.found == result.optimal == bool(trees)
    assert result.log_probabilities == pytest.approx({tree: trees[tree] for tree in result.parses})
    assert list(result.log_probabilities.values()) == sorted(result.log_probabilities.values(), reverse=True)
    assert result.log_probability == pytest.approx(max(trees.values(), default=None), abs=1e-5)
    assert not result.complete or set(result.parses) == set(trees)


def test_parses_come_in_order_of_probability(request):
    words, pcfg = ["she", "saw", "stars", *["with", "lenses"] * 3], nltk.PCFG.fromstring(ATTACHING)
    theirs = sorted((math.log(tree.prob()) for tree in nltk.InsideChartParser(pcfg).parse(words)), reverse=True)
    request.getfixturevalue("no_chart")
    result, few = grammar.parse(pcfg, words), grammar.parse(ATTACHING, words, runs=8)
    assert result.complete and list(result.log_probabilities.values()) == pytest.approx(theirs)
    assert [scored(pcfg, tree) for tree in result.parses] == pytest.approx(theirs)
    assert few.found and not few.complete
    assert list(few.log_probabilities.values()) == pytest.approx(theirs[: len(few.parses)])


@pytest.mark.parametrize("settings", [{"dynamics": "harmonium"}, {"scheme": "map", "readout": "cleanup"}])
def test_other_networks_weigh_the_rules_too(settings):
    result = grammar.parse(ATTACHING, "she saw stars with lenses", every=False, **settings)
    assert result.tree == "(S (NP she) (VP (VP saw (NP stars)) (PP with (NP lenses))))"
    assert "dynamics" not in settings or not result.optimal


def test_a_treebanks_grammar(shared_data, request):
    pcfg, sentences = tag_grammar(shared_data / "trees" / "gum-news.ptb")
    chosen = [next(words for words in sentences[::-1] if len(words) == length) for length in (4, 8, 12, 15)]
    best = [viterbi(pcfg, words) for words in chosen]
    assert best[0] == pytest.approx(math.log(next(nltk.ViterbiParser(pcfg).parse(chosen[0])).prob()))
    request.getfixturevalue("no_chart")
    results = [grammar.parse(pcfg, words, every=False) for words in chosen]
    assert [scored(pcfg, each.tree) for each in results] == pytest.approx(best)
    assert all(each.optimal for each in results)


def test_a_rule_of_probability_zero_is_never_used():
    rules = "S -> 'a' 'a' [0] | A A [1]\nA -> 'a' [1] | 'b' [0.0]"
    assert list(grammar.parse(rules, "a a").parses) == ["(S (A a) (A a))"]
    refused = grammar.parse(rules, "a b")
    assert (refused.found, refused.grammatical, refused.complete) == (False, False, True)
    assert "weight 0" in refused.reason


def test_weights_may_be_any_size_and_are_read_as_nltk_prints_them():
    result = grammar.parse("S -> A [1e-07] | B [ 2.5 ]\nA -> 'a'\nB -> 'a' [4] | 'a' [1]", "a")
    assert result.log_probabilities == pytest.approx({"(S (B a))": math.log(10), "(S (A a))": math.log(1e-7)})
    assert grammar.parse("S -> 'a'", "a").log_probability is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("S -> 'a' [-0.7]", "negative"),
        ("S -> 'a' [0,7]", "decimal point"),
        ("S -> 'a' [1e999]", "weight of S"),
        ("S -> 'a' [0.5] [0.5]", "two weights"),
        ("S -> 'a' [0.5] | 'b'", "S -> 'b' has no weight"),
        ("S -> A [2] | 'a' [1]\nA -> S [0.6]", "no tree is best"),
        ("S -> 'a' A [1]\nA -> A A [3] | [0.5]", "no tree is best"),
    ],
)
def test_faults_in_weights_are_named(text, cause):
    with pytest.raises(VsaError, match=cause):
        grammar.parse(text, "a")


def test_the_command_gives_probabilities(tmp_path, cli):
    (path := tmp_path / "attaching.cfg").write_text(ATTACHING)
    found = cli.json("parse", path, "she saw stars with lenses")
    first, second = (each["log_probability"] for each in found["parses"])
    assert found["log_probability"] == first == pytest.approx(second + math.log(60)) and found["complete"]
    assert "no other" in cli("parse", path, "she saw stars with lenses")[1]
    assert "may be more" in cli("parse", path, "she saw stars with lenses", "--first", "--dynamics", "projected")[1]
    assert "unknown dynamics" in cli.error("parse", path, "she", "--dynamics", "nope")
