"""Random grammars, and random grammatical sentences of a given length."""

import random
from typing import Any

from vsa_bench.checks import whole_number
from vsa_bench.errors import VsaError
from vsa_bench.grammar.rewriting.expansions import expansions_of
from vsa_bench.grammar.rewriting.rules import MAX_WORDS, RewriteGrammar, Rule, Symbol, as_grammar


def random_grammar(rules: int, rng: random.Random) -> RewriteGrammar:
    """Over 3 to 8 categories and 2 to 7 words: mostly pairs, with some long, unary and empty rules."""
    rules = whole_number(rules, "the number of rules", 1, 1000)
    categories = [Symbol(f"C{number}") for number in range(rng.randint(3, 8))]
    words = [Symbol(f"w{number}", True) for number in range(rng.randint(2, 7))]
    made = {Rule((categories[0],), tuple(categories[1:3])): None}
    made |= {Rule((category,), (rng.choice(words),)): None for category in categories if rng.random() < 0.7}
    while len(made) < rules:
        (length,) = rng.choices(range(5), [3, 15, 60, 20, 5])
        right = tuple(rng.choice(categories if rng.random() < 0.75 else words) for _ in range(length))
        made[Rule((rng.choice(categories),), right)] = None
    return RewriteGrammar(tuple(made), categories[0])


def has_sentences(grammar: Any, length: int) -> bool:
    table, length = expansions_of(as_grammar(grammar)), whole_number(length, "the number of words", 1, MAX_WORDS)
    return table.start in table.lengths(length)[length]


def random_sentence(grammar: Any, length: int, rng: random.Random) -> list[str]:
    """From the top down, each step chosen evenly among those that can still give that many words."""
    if not has_sentences(grammar := as_grammar(grammar), length):
        raise VsaError(f"the grammar has no sentence of {length} words")
    table = expansions_of(grammar)
    holding = table.lengths(length)

    def words(category: str, count: int) -> list[str]:
        options = [each.parts for each in table.by_category[category] if len(each.parts) == min(count, 2)]
        if count == 1:
            (kind,) = rng.choice(options)
            return [rng.choice([word for word, kinds in table.word_categories.items() if kind in kinds])]
        splits = [(a, b, cut) for a, b in options for cut in range(1, count)]
        left, right, cut = rng.choice(
            [(a, b, cut) for a, b, cut in splits if a in holding[cut] and b in holding[count - cut]]
        )
        return words(left, cut) + words(right, count - cut)

    return words(table.start, length)
