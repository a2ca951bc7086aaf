"""Random grammars, and random grammatical sentences of a given length."""

import random
from typing import Any

from vsa_bench.checks import whole_number
from vsa_bench.errors import VsaError
from vsa_bench.grammar.rewriting.expansions import expansions_of
from vsa_bench.grammar.rewriting.rules import MAX_WORDS, RewriteGrammar, Rule, Symbol, as_grammar


def random_grammar(rules: int, rng: random.Random) -> RewriteGrammar:
    """Over 3 to 8 categories and 2 to 7 words: mostly pairs, with some long, unary and empty rules.

    Args:
        rules: How many rules to draw, at least. The categories' own words may make a few more.
        rng: Makes every draw.

    >>> len(random_grammar(20, random.Random(0)).rules)
    20
    """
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
    """Whether a context-free grammar, in any form that `parse` takes, has a sentence of ``length`` words.

    >>> [has_sentences("S -> 'a' S 'b' |", length) for length in (3, 4)]
    [False, True]
    """
    table, length = expansions_of(as_grammar(grammar)), whole_number(length, "the number of words", 1, MAX_WORDS)
    return table.start in table.lengths(length)[0][length]


def random_sentence(grammar: Any, length: int, rng: random.Random) -> list[str]:
    """From the top down, each step chosen evenly among those that can still give ``length`` words.

    Args:
        grammar: In any form that `parse` takes. Weights above 0 make no difference.
        length: The number of words.
        rng: Makes every draw.

    >>> random_sentence("S -> 'a' S 'b' |", 4, random.Random(0))
    ['a', 'a', 'b', 'b']
    """
    if not has_sentences(grammar := as_grammar(grammar), length):
        raise VsaError(f"the grammar has no sentence of {length} words")
    table = expansions_of(grammar)
    holding = table.lengths(length)[0]

    def words(category: str, count: int) -> list[str]:
        bottoms = [chain.parts[0] for chain in table.chains[category]]
        if count == 1:
            choices = ([word for word, kinds in table.words.items() if kind in kinds] for kind in bottoms)
            return [rng.choice(rng.choice(list(filter(None, choices))))]
        options = [pair.parts for bottom in bottoms for pair in table.pairs[bottom]]
        splits = [(a, b, cut) for a, b in options for cut in range(1, count)]
        left, right, cut = rng.choice(
            [(a, b, cut) for a, b, cut in splits if a in holding[cut] and b in holding[count - cut]]
        )
        return words(left, cut) + words(right, count - cut)

    return words(table.start, length)
