"""The baseline for every figure on parsing: random choices, with no network."""

import math
import random
from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from typing import Any

from vsa_bench.checks import whole_number
from vsa_bench.grammar.rewriting.expansions import expansions_of
from vsa_bench.grammar.rewriting.rules import as_grammar, words_of

_Needed = tuple[str, int, int]
"""A category, its first word and its number of words."""


def guess_parse(grammar: Any, sentence: str | Iterable[str], tries: int, rng: random.Random) -> float | None:
    """Build trees from the top down, each choice drawn by its weight among the bindings that `parse` has.

    Unlike the network's, these choices skip any rule with a one-word part that its word cannot be.

    Args:
        grammar, sentence: As for `parse`.
        tries: How many trees to begin. One is dropped at its first dead end.
        rng: Makes every draw.

    Returns:
        The log probability of the best that was finished, which is 0 without weights, or None if none was.

    >>> guess_parse("S -> 'a' S [0.5] | 'b' [0.5]", "a b", 1, random.Random(0))
    -1.3862943611198906
    """
    table, words = expansions_of(grammar := as_grammar(grammar)), words_of(sentence)
    if not words:
        return max((tree.score for tree in table.empty.get(table.start, ())), default=None)
    tops = table.lengths(len(words))[0]

    def fits(category: str, start: int, length: int) -> bool:
        return category in tops[length] and (length > 1 or bool(choices(category, start, 1)[0]))

    @cache
    def choices(category: str, start: int, length: int) -> tuple[list[tuple[float, list[_Needed]]], list[float]]:
        found: list[tuple[float, list[_Needed]]] = []
        for chain in table.chains[category]:
            if length == 1 and (word := table.words.get(words[start], {}).get(chain.parts[0])):
                found.append((chain.score + word.score, []))
            for pair, cut in ((pair, cut) for pair in table.pairs[chain.parts[0]] for cut in range(1, length)):
                parts = [(pair.parts[0], start, cut), (pair.parts[1], start + cut, length - cut)]
                if all(fits(*part) for part in parts):
                    found.append((chain.score + pair.score, parts))
        top = max((score for score, _ in found), default=0.0)
        return found, list(accumulate(math.exp(score - top) for score, _ in found))

    def guess() -> float:
        waiting, total = [(table.start, 0, len(words))], 0.0
        while waiting:
            found, shares = choices(*waiting.pop())
            if not found:
                return -math.inf
            ((score, parts),) = rng.choices(found, cum_weights=shares)
            waiting, total = waiting + parts, total + score
        return total

    finished = (score for _ in range(whole_number(tries, "tries", 1)) if (score := guess()) > -math.inf)
    return max(finished, default=None) if grammar.weights else next(finished, None)
