import contextlib
import itertools
import random
from pathlib import Path

import nltk
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from vsa_bench import VsaError
from vsa_bench.grammar import DerivationGrid, NormalForm, RewriteGrammar, parse, random_sentence, read_grammar
from vsa_bench.grammar.rewriting.rules import as_grammar
from vsa_bench.harmony import anneal
from vsa_bench.structures import Tree

EXAMPLES = Path(__file__).parents[2] / "examples"


def every_harmony(grammar):
    """An array with one axis for each role: the Harmony of every state."""
    axes = np.ix_(*(np.arange(start, stop) for start, stop in itertools.pairwise(grammar.starts)))
    weights = grammar.weights.toarray().astype(np.int8)
    total = sum(grammar.bias.astype(np.int8)[axis] for axis in axes)
    for one, other in itertools.combinations(axes, 2):
        if (pair := weights[one, other]).any():
            total += pair
    return total


def zero_states(grammar):
    harmonies = every_harmony(grammar)
    assert harmonies.max() == 0
    return [grammar.state_of(grammar.starts[:-1] + places) for places in np.argwhere(harmonies == 0)]


def legal_trees(grammar, symbol, depth):
    if symbol.terminal:
        return [Tree(str(symbol))]
    own = [rule.right for rule in grammar.rules if rule.left == (symbol,)] if depth else []
    return [
        Tree(symbol.name, [Tree(f"{symbol.name}[{number}]", children)])
        for number, right in enumerate(own, 1)
        for children in itertools.product(*(legal_trees(grammar, child, depth - 1) for child in right))
    ]


def derivations(grammar, width, steps):
    """By rewriting strings. The same rows count twice if different steps give them."""
    found, waiting = [], [[(grammar.start,)]]
    while waiting:
        rows = waiting.pop()
        if all(symbol.terminal for symbol in rows[-1]):
            found.append([" ".join(symbol.name for symbol in row) for row in rows])
        for (left, right), at in itertools.product(grammar.rules, range(width if len(rows) <= steps else 0)):
            after = rows[-1][:at] + right + rows[-1][at + len(left) :]
            if rows[-1][at : at + len(left)] == left and len(after) <= width:
                waiting.append([*rows, after])
    return sorted(found)


def test_the_published_values():
    form = NormalForm("A -> 'B' 'C' | 'D' 'E'\nF -> 'B' 'E'", starts=["A", "F"])
    assert [form.harmony(tree) for tree in ("(A B E)", "(A (A[1] B E))", "(F (F[1] B E))")] == [-3, -2, 0]


def test_a_bracket_in_a_tree_is_spelled_as_parse_spells_it():
    assert NormalForm("Top -> '(' 'x'", starts="Top").harmony("(Top (Top[1] -LRB- x))") == 0


@pytest.mark.parametrize(
    ("rules", "depth"),
    [
        ("S -> 'a' S | ", 2),
        ("S -> S S | 'a'", 2),
        ("S -> A | 'a'\nA -> S | ", 3),
        ("S -> 'a' 'b' 'a' 'b' | 'b' 'a' 'b' | 'a' |", 1),
    ],
)
def test_harmony_is_zero_on_exactly_the_legal_trees(rules, depth):
    grammar, form = RewriteGrammar.from_text(rules), NormalForm(rules)
    found = [form.tree(state) for state in zero_states(form.harmonic_grammar(depth))]
    assert len(found) > 1
    assert set(found) == set(legal_trees(grammar, grammar.start, depth))


@given(st.integers(0, 2**32))
def test_a_tree_has_one_harmony_as_a_tree_and_as_a_state(seed):
    form = NormalForm("S -> 'a' S 'b' | A\nA -> 'a' |")
    network = form.harmonic_grammar(2)
    state = network.state_of(np.random.default_rng(seed).integers(network.starts[:-1], network.starts[1:]))
    assert form.harmony(form.tree(state)) == network.harmony(state)


@pytest.mark.parametrize(("sentence", "count"), [("a a", 1), ("a b", 2), ("b a", 1), ("a b a", 0), ("b", 0), ("", 1)])
def test_a_normal_form_can_be_held_to_one_sentence(sentence, count):
    rules = RewriteGrammar.from_text("S -> A A | 'a' 'b' | \nA -> 'a' | B\nB -> 'b'")
    form = NormalForm(rules)
    found = [form.tree(state) for state in unpenalised_states(form.harmonic_grammar(3, sentence))]
    assert len(found) == count and set(found) <= set(legal_trees(rules, rules.start, 3))
    assert all(leaves(tree) == sentence.split() for tree in found)


def leaves(tree):
    return [label.strip("'") for _, label in sorted(tree.bindings.items()) if label.startswith("'")]


def test_the_papers_own_encodings_are_solved_with_default_settings(no_chart):
    english, rng = read_grammar(EXAMPLES / "english.cfg"), random.Random(1)
    form, grid = NormalForm(english), DerivationGrid(EXAMPLES / "anbncn.cfg", 9, 10, "a a a b b b c c c")
    trees, derived = [], []
    for seed in range(10):
        words = random_sentence(english, 5, rng)
        tree = form.tree(anneal(form.harmonic_grammar(5, words), seed=seed).best.state)
        trees.append(form.harmony(tree) == 0 and leaves(tree) == words)
        best = anneal(grid.grammar, seed=seed).best
        derived.append(best.harmony == 0 and grid.derivation(best.state)[-1] == "a a a b b b c c c")
    assert sum(trees) >= 9 and sum(derived) >= 9
    places = {
        "0.0.0.0.0.0": "the",
        "0.0.0.1.0.0": "dog",
        "0.1.0.0.0.0": "saw",
        "0.1.0.1.0.0.0.0": "a",
        "0.1.0.1.0.1.0.0": "man",
    }
    assert (
        anneal(form.harmonic_grammar(4).clamped({f"root.{at}": repr(word) for at, word in places.items()})).best.harmony
        == 0
    )


def test_every_state_of_a_small_grid():
    grammar = RewriteGrammar.from_text("S -> S S | 'a'\nS S -> 'a'")
    grid = DerivationGrid(grammar, width=2, steps=2)
    assert sorted(map(grid.derivation, zero_states(grid.grammar))) == derivations(grammar, 2, 2) != []


def unpenalised_states(grammar):
    """Where no term is positive, a part of a state that scores below 0 rules out every way to finish it."""
    weights = grammar.weights.toarray()
    assert weights.max() <= 0 and grammar.bias.max() <= 0
    waiting = [([], grammar.bias)]
    while waiting:
        chosen, gains = waiting.pop()
        if len(chosen) == len(grammar.roles):
            yield grammar.state_of(chosen)
        else:
            options = range(*grammar.starts[len(chosen) : len(chosen) + 2])
            waiting += [([*chosen, each], gains + weights[each]) for each in options if gains[each] == 0]


@pytest.mark.parametrize(
    ("rules", "width", "steps", "sentences"),
    [
        (EXAMPLES / "anbncn.cfg", 9, 8, {"a b c", "a a b b c c", "a a a b b b c c c"}),
        ("S -> A S B | \nA B -> 'x' | \nA 'x' -> 'y' 'y' 'y'\n'y' B -> 'z'", 5, 6, {"", "x", "y y z"}),
    ],
)
def test_harmony_is_zero_on_exactly_the_derivations(rules, width, steps, sentences):
    grid = DerivationGrid(rules, width, steps)
    found = sorted(map(grid.derivation, unpenalised_states(grid.grammar)))
    assert found == derivations(as_grammar(rules), width, steps)
    assert {rows[-1] for rows in found} == sentences


@pytest.mark.parametrize(("sentence", "count"), [("a a b b c c", 1), ("a a b c b c", 0), ("a b", 0)])
def test_a_grid_can_be_held_to_one_sentence(sentence, count):
    assert len(list(unpenalised_states(DerivationGrid(EXAMPLES / "anbncn.cfg", 6, 4, sentence).grammar))) == count


def test_rules_are_read_as_nltk_reads_them(tmp_path):
    text = "# about\n%start S\nA -> 'é' | \"o'clock\" |\nS -> A S/NP '->' \\\n | A\nS/NP -> '|' '#'\n"
    assert RewriteGrammar.from_text(text) == as_grammar(nltk.CFG.fromstring(text))
    (tmp_path / "saved.cfg").write_bytes(text.replace("\n", "\r").encode("utf-16"))
    assert read_grammar(tmp_path / "saved.cfg") == RewriteGrammar.from_text(text)
    assert RewriteGrammar.from_text("S->'a' [0.5] | '' [0.5]") == as_grammar(
        nltk.PCFG.fromstring("S -> 'a' [.5] | [.5]")
    )
    assert as_grammar("S→'→'") == RewriteGrammar.from_text("S -> '→'")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("S -> 'a'\nS 'b'", "line 2.*arrow"),
        ("S -> 'a", "line 1.*Unterminated"),
        ("'a' -> S", "nonterminal"),
        ("# nothing", "No productions"),
        ("%start T\nS -> 'a'", "no rule rewrites the start symbol, T"),
        ("S -> " + "A " * 101, "more than 100"),
    ],
)
def test_faults_in_rules_are_named(text, cause):
    with pytest.raises(VsaError, match=cause):
        RewriteGrammar.from_text(text)


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(VsaError, match="lower the depth"):
        NormalForm("S -> S S | 'a'").harmonic_grammar(40)
    for last in ("'a'", ""):
        with pytest.raises(VsaError, match="nest more than 1,000 deep"):
            parse("".join(f"A{n} -> A{n + 1}\n" for n in range(1002)) + f"A1002 -> {last}", "a")
    with pytest.raises(VsaError, match="memory"):
        DerivationGrid(EXAMPLES / "anbncn.cfg", 5000, 5000)


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*"SA |'\"\\#%\n\n", " -> ", "\nS -> ", "\nA -> ", " 'a' ", " S ", "%start ", "[1]"])))
def test_any_text_is_parsed_with_or_refused(pieces):
    with contextlib.suppress(VsaError):
        result = parse(RewriteGrammar.from_text("S -> A 'a'\n" + "".join(pieces)), "a", "map", runs=1)
        assert result.found or result.reason
