"""A context-free grammar as pairs, words, and chains of unary steps above either.

Long rules are cut into pairs, and a pair with one part left empty is a unary step. Each expansion keeps the Penn
brackets that it stands for, and the sum of its rules' log weights. Nothing here looks at a sentence.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from vsa_bench.errors import TooLarge, VsaError, check_memory
from vsa_bench.grammar.rewriting.rules import RewriteGrammar, Symbol

MOST_ALTERNATIVES = 8
"""Unary and empty rules can give endless trees over the same words. The best this many are kept."""
MAX_EXPANSIONS = 200_000
MAX_UNARY_DEPTH = 1000
_TOO_DEEP = f"unary and empty rules nest more than {MAX_UNARY_DEPTH:,} deep"
_MOST_EMPTY_CHARACTERS = 100_000
_ROUNDING = 1e-9
HOLE = "\n"
"""Where a word or a part goes in brackets. No name holds white space."""


class Expansion(NamedTuple):
    category: str
    parts: tuple[str, ...]
    """Two categories for a pair, one for a chain, and none for a word or an empty tree."""
    brackets: str
    score: float = 0.0
    partial: bool = False
    """Whether unary and empty rules give further trees in its place, which were not kept."""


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


class Expansions:
    """A category over some words is a chain, perhaps of no steps, down to a category that is a pair or a word."""

    def __init__(self, grammar: RewriteGrammar) -> None:
        grammar.require_context_free("parsing")
        self.start = _category(grammar.start)
        self.words: dict[str, dict[str, Expansion]] = defaultdict(dict)
        """For each word, by category: its own rules and, if it stands in a longer rule, the word itself."""
        short = list(dict.fromkeys(self._short_rules(grammar)))
        self.empty = _empty_trees(short)
        """The trees of each category that can hold no words."""
        self.pairs: dict[str, list[Expansion]] = {}
        self.chains: dict[str, list[Expansion]] = {}
        """For the start, and each part of a pair that it can reach."""
        self._lexical = {category for own in self.words.values() for category in own}
        self._reach([rule for rule in short if len(rule.parts) == 2], _unary_steps(short, self.empty))

    def _short_rules(self, grammar: RewriteGrammar) -> Iterator[Expansion]:
        """Rules of at most two parts. The tail of a long rule is a category of its own, with no brackets."""
        for ((left,), right), score in grammar.scores.items():
            category, opening, closing = _category(left), f"({escaped(left.name)} ", ")"
            # Bare, a word that opens a node with no label would be read as its label.
            first = f"({HOLE})" if not left.name and right and right[0].terminal else HOLE
            if len(right) == 1 and right[0].terminal:
                self.words[right[0].name][category] = Expansion(category, (), opening + first + closing, score)
                continue
            for word in (symbol for symbol in right if symbol.terminal):
                self.words[word.name][str(word)] = Expansion(str(word), (), HOLE)
            names = list(map(_category, right))
            while len(names) > 2:
                tail = " ".join(names[1:])
                yield Expansion(category, (names[0], tail), f"{opening}{first} {HOLE}{closing}", score)
                category, names, opening, closing, first, score = tail, names[1:], "", "", HOLE, 0.0
            yield Expansion(category, tuple(names), opening + " ".join([first, HOLE][: len(names)]) + closing, score)

    def _reach(self, pairs: list[Expansion], unary: dict[str, list[Expansion]]) -> None:
        direct = defaultdict(list)
        for pair in pairs:
            direct[pair.category].append(pair)
        waiting, count, characters = [self.start], 0, 0
        while waiting:
            if (top := waiting.pop()) in self.chains:
                continue
            chains = _chains(top, unary)
            self.chains[top] = [each for each in chains if each.parts[0] in direct or each.parts[0] in self._lexical]
            count, characters = count + len(chains) - 1, characters + sum(len(each.brackets) for each in chains)
            for (bottom,) in (each.parts for each in self.chains[top]):
                if bottom not in self.pairs:
                    self.pairs[bottom] = direct.get(bottom, [])
                    count += len(self.pairs[bottom])
                    waiting += [part for each in self.pairs[bottom] for part in each.parts]
            if count > MAX_EXPANSIONS:
                raise TooLarge(f"with its chains of unary rules, the grammar has over {MAX_EXPANSIONS:,} rules")
            check_memory(characters, "the brackets of the unary and empty rules", "use fewer of them")

    def lengths(self, most: int) -> tuple[list[set[str]], list[set[str]]]:
        """For each number of words up to ``most``, the tops and the bottoms of chains that can hold that many."""
        tops: list[set[str]] = [set()]
        bottoms = [set(), self._lexical]
        for length in range(1, most + 1):
            if length > 1:
                cuts = [(tops[cut], tops[length - cut]) for cut in range(1, length)]
                pairs = ((whole, *each.parts) for whole, own in self.pairs.items() for each in own)
                bottoms.append(
                    {whole for whole, a, b in pairs if any(a in left and b in right for left, right in cuts)}
                )
            tops.append({top for top, own in self.chains.items() if any(x.parts[0] in bottoms[length] for x in own)})
        return tops, bottoms


@lru_cache(maxsize=8)
def expansions_of(grammar: RewriteGrammar) -> Expansions:
    return Expansions(grammar)


class _Kept:
    """The best few trees of each category in which no category lies under itself, and where others were left out."""

    def __init__(self) -> None:
        self.trees: dict[str, dict[str, tuple[float, frozenset[str]]]] = defaultdict(dict)
        """By category and brackets: the score, and the categories inside."""
        self.cut: set[str] = set()

    def offer(self, category: str, brackets: str, score: float, inside: frozenset[str]) -> bool:
        """Whether this tree is newly kept. Of those that tie, the first offered stay."""
        own = self.trees[category]
        if brackets in own:
            return False
        if category in inside:
            if score > max(kept for kept, _ in own.values()) + _ROUNDING:
                raise VsaError(
                    f"unary and empty rules lead from {category} to itself with a weight above 1, so no tree is best"
                )
            self.cut.add(category)
            return False
        if len(own) == MOST_ALTERNATIVES:
            self.cut.add(category)
            if score <= own[worst := min(reversed(own), key=lambda text: own[text][0])][0] + _ROUNDING:
                return False
            del own[worst]
        own[brackets] = score, inside | {category}
        return True

    def spread_cuts(self, onward: dict[str, list[str]]) -> None:
        """What is built on a category that lost trees has lost trees too."""
        waiting = list(self.cut)
        while waiting:
            fresh = set(onward.get(waiting.pop(), ())) - self.cut
            self.cut |= fresh
            waiting += fresh


def _empty_trees(rules: list[Expansion]) -> dict[str, list[Expansion]]:
    kept, users = _Kept(), defaultdict(list)
    for number, rule in enumerate(rules):
        for part in rule.parts:
            users[part].append(number)
    waiting = [rule for rule in rules if not rule.parts]
    for _ in range(MAX_UNARY_DEPTH + 2):
        if not waiting:
            break
        built = [
            (rule, list(parts))
            for rule in waiting
            for parts in itertools.product(*(kept.trees[part].items() for part in rule.parts))
        ]
        changed = set()
        for rule, parts in built:
            text, score = filled(rule.brackets, [x for x, _ in parts]), rule.score + sum(x for _, (x, _) in parts)
            if kept.offer(rule.category, text, score, frozenset().union(*(used for _, (_, used) in parts))):
                changed.add(rule.category)
                if len(text) > _MOST_EMPTY_CHARACTERS:
                    raise TooLarge(
                        f"an empty {rule.category} takes over {_MOST_EMPTY_CHARACTERS:,} characters to write out"
                    )
        waiting = [rules[number] for number in sorted(set().union(*(users[name] for name in changed)))]
    else:
        raise TooLarge(_TOO_DEEP)
    kept.spread_cuts(
        {
            part: [rules[number].category for number in own if all(kept.trees[x] for x in rules[number].parts)]
            for part, own in users.items()
        }
    )
    return {
        category: [Expansion(category, (), text, score, category in kept.cut) for text, (score, _) in own.items()]
        for category, own in kept.trees.items()
        if own
    }


def _unary_steps(rules: list[Expansion], empty: dict[str, list[Expansion]]) -> dict[str, list[Expansion]]:
    """Unary rules, and pairs with one part left empty."""
    steps = defaultdict(list)
    for rule in rules:
        if len(rule.parts) == 1:
            steps[rule.category].append(rule)
        elif rule.parts:
            for place in (1, 0):
                for tree in empty.get(rule.parts[place], ()):
                    brackets = filled(rule.brackets, [HOLE, tree.brackets] if place else [tree.brackets, HOLE])
                    parts, score = (rule.parts[1 - place],), rule.score + tree.score
                    steps[rule.category].append(Expansion(rule.category, parts, brackets, score, tree.partial))
    return steps


def _chains(top: str, unary: dict[str, list[Expansion]]) -> list[Expansion]:
    """The best chains of unary steps from ``top`` to each category, the chain of no steps first."""
    kept, fresh = _Kept(), [(top, HOLE)]
    kept.offer(top, HOLE, 0.0, frozenset())
    for _ in range(MAX_UNARY_DEPTH + 1):
        ends = [(end, text, *kept.trees[end][text]) for end, text in fresh if text in kept.trees[end]]
        fresh = [
            (step.parts[0], longer)
            for end, text, score, passed in ends
            for step in unary.get(end, ())
            if kept.offer(step.parts[0], longer := filled(text, [step.brackets]), score + step.score, passed)
        ]
        if not fresh:
            break
    else:
        raise TooLarge(_TOO_DEEP)
    steps = {end: unary.get(end, ()) for end in kept.trees}
    kept.cut |= {step.parts[0] for own in steps.values() for step in own if step.partial}
    kept.spread_cuts({end: [step.parts[0] for step in own] for end, own in steps.items()})
    return [
        Expansion(top, (end,), text, score, end in kept.cut)
        for end, own in kept.trees.items()
        for text, (score, _) in own.items()
    ]
