"""A context-free grammar as the ways to expand a category into one word or into two parts that hold words.

Long rules are cut into pairs, and empty and unary rules are folded into the expansions around them. Each
expansion keeps the Penn brackets that it stands for. Nothing here looks at a sentence.
"""

import itertools
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from vsa_bench.errors import TooLarge, check_memory
from vsa_bench.grammar.rewriting.rules import RewriteGrammar, Symbol

MOST_ALTERNATIVES = 8
"""Unary and empty rules can give endless trees over the same words. The smallest this many are kept."""
MAX_EXPANSIONS = 200_000
MAX_UNARY_DEPTH = 1000
_TOO_DEEP = f"unary and empty rules nest more than {MAX_UNARY_DEPTH:,} deep"
_MOST_EMPTY_CHARACTERS = 100_000
HOLE = "\n"
"""Where a word or a part goes in brackets. No name holds white space."""


class Expansion(NamedTuple):
    category: str
    parts: tuple[str, ...]
    """Two categories, or the category of one word."""
    brackets: str


class Beside(NamedTuple):
    """The categories that can have a word at their start, at their end, just before them, and just after them."""

    opened: set[str]
    closed: set[str]
    following: set[str]
    preceding: set[str]


def escaped(word: str) -> str:
    return word.replace("(", "-LRB-").replace(")", "-RRB-")


def readable(tree: str) -> str:
    """With a space wherever a word's last backslash would take the bracket that follows."""
    return tree.replace("\\)", "\\ )")


def _category(symbol: Symbol) -> str:
    """A name that no other symbol has, though a category may be spelled as a word is, in quotes."""
    return "\\" * (not symbol.terminal and symbol.name.startswith(("'", '"', "\\"))) + str(symbol)


def filled(brackets: str, contents: Iterable[str]) -> str:
    pieces = itertools.zip_longest(brackets.split(HOLE), contents, fillvalue="")
    return "".join(itertools.chain.from_iterable(pieces))


def _links(pairs: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    onward = defaultdict(set)
    for source, target in pairs:
        onward[source].add(target)
    return onward


def _step(names: Iterable[str], links: dict[str, set[str]]) -> set[str]:
    return {target for name in names for target in links.get(name, ())}


def _reached(names: set[str], links: dict[str, set[str]]) -> set[str]:
    reached = set(names)
    while names := _step(names, links) - reached:
        reached |= names
    return reached


class Expansions:
    def __init__(self, grammar: RewriteGrammar) -> None:
        grammar.require_context_free("parsing")
        self.start = _category(grammar.start)
        self.word_categories: dict[str, set[str]] = defaultdict(set)
        """For each word: the left sides of its own rules and, if it stands in a longer rule, the word itself."""
        self._lexical: dict[str, Expansion] = {}
        short = list(dict.fromkeys(self._short_rules(grammar)))
        self.empty = _empty_trees(short)
        """The brackets of each category that can hold no words."""
        pairs = [rule for rule in short if len(rule.parts) == 2]
        self.by_category = self._folded(pairs, _unary_steps(short, self.empty))
        folded = [each for own in self.by_category.values() for each in own]
        self._pairs = {(each.category, *each.parts) for each in folded if each.parts[1:]}
        self._above_word = _links((each.parts[0], each.category) for each in folded if not each.parts[1:])

    @cached_property
    def _from_to(self) -> dict[tuple[int, int], dict[str, set[str]]]:
        """Links from one place in the pairs to another."""
        return {(a, b): _links((p[a], p[b]) for p in self._pairs) for a, b in itertools.permutations(range(3), 2)}

    def beside(self, word: frozenset[str] | None) -> Beside:
        """For a word of these categories, or for None, which stands before the first word and after the last."""
        links, (whole, left, right) = self._from_to, range(3)
        single, edge = (set(), {self.start}) if word is None else (_step(word, self._above_word), set())
        opened, closed = _reached(single, links[left, whole]), _reached(single, links[right, whole])
        following = _reached(edge | _step(closed, links[left, right]), links[whole, left])
        preceding = _reached(edge | _step(opened, links[right, left]), links[whole, right])
        return Beside(opened, closed, following, preceding)

    def _note_word(self, word: Symbol, category: str, brackets: str) -> None:
        self._lexical[category] = Expansion(category, (category,), brackets)
        self.word_categories[word.name].add(category)

    def _short_rules(self, grammar: RewriteGrammar) -> Iterator[Expansion]:
        """Rules of at most two parts. The tail of a long rule is a category of its own, with no brackets."""
        for (left,), right in grammar.rules:
            category, opening, closing = _category(left), f"({escaped(left.name)} ", ")"
            # Bare, a word that opens a node with no label would be read as its label.
            first = f"({HOLE})" if not left.name and right and right[0].terminal else HOLE
            if len(right) == 1 and right[0].terminal:
                self._note_word(right[0], category, opening + first + closing)
                continue
            for word in (symbol for symbol in right if symbol.terminal):
                self._note_word(word, str(word), HOLE)
            names = list(map(_category, right))
            while len(names) > 2:
                tail = " ".join(names[1:])
                yield Expansion(category, (names[0], tail), f"{opening}{first} {HOLE}{closing}")
                category, names, opening, closing, first = tail, names[1:], "", "", HOLE
            yield Expansion(category, tuple(names), opening + " ".join([first, HOLE][: len(names)]) + closing)

    def _folded(self, pairs: list[Expansion], unary: dict[str, list[Expansion]]) -> dict[str, list[Expansion]]:
        """For each category that the start can reach, every chain of unary steps followed by a pair or a word."""
        direct = defaultdict(list)
        for rule in (*self._lexical.values(), *pairs):
            direct[rule.category].append(rule)
        folded: dict[str, list[Expansion]] = {}
        waiting, count, characters = [self.start], 0, 0
        while waiting:
            if (top := waiting.pop()) in folded:
                continue
            folded[top] = []
            for bottom, brackets in _chains(top, unary):
                count += len(direct[bottom]) or 1
                characters += len(brackets) * (len(direct[bottom]) or 1)
                if count > MAX_EXPANSIONS:
                    raise TooLarge(f"with its unary rules folded in, the grammar has over {MAX_EXPANSIONS:,} rules")
                check_memory(characters, "the brackets of the unary and empty rules", "use fewer of them")
                folded[top] += [Expansion(top, x.parts, filled(brackets, [x.brackets])) for x in direct[bottom]]
            waiting += [part for each in folded[top] if len(each.parts) == 2 for part in each.parts]
        return folded

    def lengths(self, most: int) -> list[set[str]]:
        """For each number of words up to ``most``, the categories that can hold that many."""
        holding = [set(), _step(self._above_word, self._above_word)]
        for length in range(2, most + 1):
            cuts = [(holding[cut], holding[length - cut]) for cut in range(1, length)]
            holding.append(
                {whole for whole, a, b in self._pairs if any(a in left and b in right for left, right in cuts)}
            )
        return holding


@lru_cache(maxsize=8)
def expansions_of(grammar: RewriteGrammar) -> Expansions:
    return Expansions(grammar)


def _empty_trees(rules: list[Expansion]) -> dict[str, list[str]]:
    """The shallowest trees without words, in which no category lies under itself."""
    trees: dict[str, dict[str, frozenset[str]]] = defaultdict(dict)
    users = defaultdict(list)
    for number, rule in enumerate(rules):
        for part in rule.parts:
            users[part].append(number)
    waiting = [rule for rule in rules if not rule.parts]
    for _ in range(MAX_UNARY_DEPTH + 1):
        fresh = [
            (rule.category, filled(rule.brackets, [text for text, _ in parts]), inside | {rule.category})
            for rule in waiting
            if len(trees[rule.category]) < MOST_ALTERNATIVES
            for parts in itertools.product(*(trees[part].items() for part in rule.parts))
            if rule.category not in (inside := frozenset().union(*(used for _, used in parts)))
        ]
        fresh = [(category, text, used) for category, text, used in fresh if text not in trees[category]]
        if not fresh:
            return {category: list(own) for category, own in trees.items() if own}
        for category, text, used in fresh:
            if len(text) > _MOST_EMPTY_CHARACTERS:
                raise TooLarge(f"an empty {category} takes over {_MOST_EMPTY_CHARACTERS:,} characters to write out")
            if len(trees[category]) < MOST_ALTERNATIVES:
                trees[category][text] = used
        waiting = [rules[number] for number in sorted(set().union(*(users[name] for name in {x[0] for x in fresh})))]
    raise TooLarge(_TOO_DEEP)


def _unary_steps(rules: list[Expansion], empty: dict[str, list[str]]) -> dict[str, list[Expansion]]:
    """Unary rules, and pairs with one part left empty."""
    steps = defaultdict(list)
    for category, parts, brackets in rules:
        if len(parts) == 1:
            steps[category].append(Expansion(category, parts, brackets))
        elif parts:
            steps[category] += [
                Expansion(category, parts[:1], filled(brackets, [HOLE, x])) for x in empty.get(parts[1], ())
            ]
            steps[category] += [
                Expansion(category, parts[1:], filled(brackets, [x, HOLE])) for x in empty.get(parts[0], ())
            ]
    return steps


def _chains(top: str, unary: dict[str, list[Expansion]]) -> Iterator[tuple[str, str]]:
    """The end and the brackets of the shortest chains of unary steps from ``top`` that repeat no category."""
    waiting, reached = deque([(top, HOLE, frozenset([top]))]), defaultdict[str, int](int)
    while waiting:
        bottom, brackets, passed = waiting.popleft()
        if len(passed) > MAX_UNARY_DEPTH + 1:
            raise TooLarge(_TOO_DEEP)
        yield bottom, brackets
        for _, (below,), step in unary.get(bottom, ()):
            if below not in passed and reached[below] < MOST_ALTERNATIVES:
                reached[below] += 1
                waiting.append((below, filled(brackets, [step]), passed | {below}))
