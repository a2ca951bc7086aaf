"""Earley's chart parser, as a recogniser. It says whether a sentence is grammatical, and builds no tree.

NLTK's chart parsers record every way to reach an edge, which takes seconds on ten words of an ambiguous grammar.
"""

from collections import defaultdict

from vsa_bench.grammar.rewriting.rules import RewriteGrammar, Symbol

Edge = tuple[Symbol | None, tuple[Symbol, ...], int]
"""A left side, what its rule still needs, and where it began."""


def accepts(grammar: RewriteGrammar, words: list[str]) -> bool:
    rules = defaultdict(list)
    for rule in grammar.scores:
        rules[rule.left[0]].append(rule.right)
    needing: list[dict[Symbol, list[Edge]]] = []
    agenda: list[Edge] = [(None, (grammar.start,), 0)]
    for here in range(len(words) + 1):
        if here:
            agenda = [(left, rest[1:], began) for left, rest, began in needing[-1][Symbol(words[here - 1], True)]]
        needing.append(defaultdict(list))
        seen: set[Edge] = set()
        while agenda:
            if (edge := agenda.pop()) in seen:
                continue
            seen.add(edge)
            left, rest, began = edge
            if rest:
                if not needing[here][rest[0]]:
                    agenda += [(rest[0], right, here) for right in rules[rest[0]]]
                needing[here][rest[0]].append(edge)
                if (rest[0], (), here) in seen:  # it has already been found empty
                    agenda.append((left, rest[1:], began))
            elif left is not None:
                agenda += [(parent, needs[1:], origin) for parent, needs, origin in needing[began][left]]
    return (None, (), 0) in seen
