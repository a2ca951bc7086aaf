"""The Harmonic Grammar of one sentence's parses, with spans of words as roles.

A span's filler is an expansion and the place where it splits, or nothing. As in Harmonic Normal Form, a node
costs 1 for each link that it needs, and a link earns 2. Spans overlap, so two parents of one node also cost 2.
In all, Harmony is minus the sum, over each category in each span, of (parents that need it - nodes that are it)^2,
where the root needs the start symbol. That is 0 on the legal trees and below 0 elsewhere. It is also concave in
the activations, so blends have no local optima to trap a run.
"""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import scipy

from vsa_bench.errors import TooLarge
from vsa_bench.grammar.rewriting.expansions import Expansion, Expansions, escaped, filled, readable
from vsa_bench.harmony.grammar import HarmonicGrammar

MAX_CHOICES = 500_000
NOTHING = "-"

Span = tuple[int, int]
Node = tuple[str, int, int]
"""A category over a span."""


class Choice(NamedTuple):
    """One filler of a span."""

    node: Node
    children: tuple[Node, ...]
    expansion: Expansion

    @property
    def name(self) -> str:
        category, parts, brackets = self.expansion
        split = f" after {self.children[1][1] - self.node[1]}" if self.children else ""
        return f"{category} = {filled(brackets, (f'<{part}>' for part in parts))}{split}"


def _role(start: int, stop: int) -> str:
    return f"{start}:{stop}"


def _fitting(table: Expansions, words: list[frozenset[str]]) -> dict[Span, set[str]]:
    """The categories that the grammar's tables allow in each span, from its length and the words around its ends.

    No span consults another, so this is no parse: an ungrammatical sentence gets a network too.
    """
    holding, beside = table.lengths(len(words)), {word: table.beside(word) for word in {*words, None}}
    opened, closed, following, preceding = zip(*(beside[word] for word in (*words, None)), strict=True)
    return {
        (start, stop): holding[stop - start] & opened[start] & closed[stop - 1] & following[start - 1] & preceding[stop]
        for start in range(len(words))
        for stop in range(start + 1, len(words) + 1)
    }


def _choices(
    by_category: Mapping[str, list[Expansion]], fitting: dict[Span, set[str]], words: list[frozenset[str]]
) -> Iterator[Choice]:
    for (start, stop), categories in fitting.items():
        for expansion in (each for category in sorted(categories) for each in by_category[category]):
            node = expansion.category, start, stop
            if len(expansion.parts) == 2:
                left, right = expansion.parts
                for cut in range(start + 1, stop):
                    if left in fitting[start, cut] and right in fitting[cut, stop]:
                        yield Choice(node, ((left, start, cut), (right, cut, stop)), expansion)
            elif stop - start == 1 and expansion.parts[0] in words[start]:
                yield Choice(node, (), expansion)


def choices_for(table: Expansions, words: list[frozenset[str]]) -> tuple[list[Choice], bool]:
    """The fillers of each span, for any sentence whose words have these categories, and whether that is all of them.

    Where they are too many, only the smallest is kept of expansions that differ in unary and empty rules alone.
    """
    if not words:
        root = table.start, 0, 0
        return [Choice(root, (), Expansion(table.start, (), text)) for text in table.empty.get(table.start, ())], True
    fitting = _fitting(table, words)
    fitting[0, len(words)] &= {table.start}
    smallest = {name: list({x.parts: x for x in reversed(own)}.values()) for name, own in table.by_category.items()}
    for by_category in (table.by_category, smallest):
        choices = list(itertools.islice(_choices(by_category, fitting, words), MAX_CHOICES + 1))
        if len(choices) <= MAX_CHOICES:
            return choices, by_category is not smallest
    raise TooLarge(
        f"a search among over {MAX_CHOICES:,} bindings is too large, whether or not the sentence is grammatical; "
        "use a shorter sentence or a smaller grammar"
    )


def thinned(choices: list[Choice], most: int) -> list[Choice]:
    """A fixed, arbitrary sample, spread evenly over the nodes. A very ambiguous sentence keeps some parses in it."""
    if len(choices) <= most:
        return choices
    seen: set[tuple[Node, tuple[Node, ...]]] = set()
    taken: dict[Node, int] = defaultdict(int)
    ranks = {}
    for place in random.Random(0).sample(range(len(choices)), len(choices)):
        node, children, _ = choices[place]
        repeated = (node, children) in seen
        seen.add((node, children))
        taken[node] += not repeated
        ranks[place] = repeated, taken[node]
    return [choices[place] for place in sorted(sorted(ranks, key=ranks.__getitem__)[:most])]


class SpanNetwork:
    """``grammar`` is the Harmonic Grammar over these choices. It never sees the words themselves."""

    def __init__(self, choices: list[Choice], start: str, length: int) -> None:
        self._root = (0, length)
        self._choices: dict[Span, dict[str, Choice]] = defaultdict(dict, {self._root: {}})
        for choice in choices:
            self._choices[choice.node[1:]][choice.name] = choice
        fillers = {NOTHING: 0}
        nodes: dict[Node, int] = {(start, *self._root): 0}
        bindings: list[tuple[int, int]] = []
        links: list[tuple[int, int, int]] = []
        for role, (span, named) in enumerate(self._choices.items()):
            for name, (own, children, _) in named.items():
                for node, sign in [(own, -1), *((child, 1) for child in children)]:
                    links.append((sign, nodes.setdefault(node, len(nodes)), len(bindings)))
                bindings.append((fillers.setdefault(name, len(fillers)), role))
            if span != self._root or not named:
                bindings.append((fillers[NOTHING], role))
        signs, rows, columns = np.array(links, np.int64).reshape(-1, 3).T
        surplus = scipy.sparse.csr_array((signs, (rows, columns)), (len(nodes), len(bindings)), np.float64)
        filler_index, role_index = np.array(bindings).T
        # The square of the root's need is a constant, which joins the bias of whatever fills the root.
        bias = -2 * surplus[[0]].toarray()[0] - (role_index == 0)
        roles = [_role(*span) for span in self._choices]
        bindings_alone = HarmonicGrammar.from_arrays(fillers, roles, filler_index, role_index)
        self.grammar = bindings_alone.reweighted(bias, -2 * (surplus.T @ surplus))

    def tree(self, state: Mapping[str, str], words: list[str]) -> str:
        """A state of Harmony 0, in Penn brackets."""

        def written(start: int, stop: int) -> str:
            _, children, expansion = self._choices[start, stop][state[_role(start, stop)]]
            parts = [written(*child[1:]) for child in children] or map(escaped, words[start:stop])
            return filled(expansion.brackets, parts)

        return readable(written(*self._root))
