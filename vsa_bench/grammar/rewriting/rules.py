"""Rewrite rules in NLTK's text format, which here may also have several symbols left of the arrow."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

from vsa_bench.checks import expected, real
from vsa_bench.errors import VsaError
from vsa_bench.files import FilePath, read_text
from vsa_bench.grammar.spelling import tidy

MAX_GRAMMAR_CHARACTERS = 1 << 23
MAX_RULE_LENGTH = 100
MAX_WORDS = 60
_LEFT_SIDE = re.compile(r"""(?:'[^']*'|"[^"]*"|(?!->)[^'"])*+(?=->|$)""")
_TERMINAL_OR_ARROW = re.compile(r"""'[^']*'|"[^"]*"|→""")
_WEIGHT = re.compile(r"\[ ?([-+]?[\d.,]+(?:[eE][-+]?\d+)?) ?\] ?")


class Symbol(NamedTuple):
    name: str
    terminal: bool = False

    def __str__(self) -> str:
        return repr(self.name) if self.terminal else self.name


class Rule(NamedTuple):
    left: tuple[Symbol, ...]
    right: tuple[Symbol, ...]

    def __str__(self) -> str:
        return " ".join([*map(str, self.left), "->", *map(str, self.right)])


def words_of(sentence: str | Iterable[str]) -> list[str]:
    try:
        return tidy(sentence if isinstance(sentence, str) else " ".join(sentence)).split()
    except TypeError:
        raise VsaError(f"a sentence is a string or a list of words, not {sentence!r}") from None


def _symbols(side: Iterable[Any]) -> tuple[Symbol, ...]:
    """NLTK's symbols as ours. Sentences are split at spaces, so terminals are too, and '' stands for nothing."""
    symbols: list[Symbol] = []
    for each in side:
        if isinstance(each, str):
            symbols += [Symbol(word, True) for word in words_of(each)]
        elif isinstance(name := hasattr(each, "symbol") and each.symbol(), str):
            symbols.append(Symbol("_".join(name.split())))  # in brackets, a space would end the label
        else:
            raise VsaError(f"{each!r} is neither a word nor the name of a category; features are not supported")
    return tuple(symbols)


def _in_nltk_spelling(line: str) -> str:
    return _TERMINAL_OR_ARROW.sub(lambda found: " -> " if found[0] == "→" else found[0], tidy(line))


@lru_cache(maxsize=1024)
def _left_side(text: str) -> Any:
    from nltk import grammar

    sides = grammar.read_grammar(f"X -> {text}", grammar.standard_nonterm_parser)[1]
    symbols = _symbols(sides[0].rhs())
    if len(sides) > 1 or all(symbol.terminal for symbol in symbols):
        raise ValueError("Expected a left side with a nonterminal and no |")
    return grammar.Nonterminal(symbols)


def _nonterminal_or_left_side(line: str, place: int, unlabelled_root: bool) -> tuple[Any, int]:
    """NLTK asks for a nonterminal at the start of a rule; it gets the whole left side as one.

    A weight is read here too, since NLTK's own reading stops at 1 and takes no exponent, though it prints them.
    """
    from nltk import grammar

    if place and (weight := _WEIGHT.match(line, place)):
        if "," in weight[1]:
            raise ValueError("Expected a weight with a decimal point and no comma")
        return float(weight[1]), weight.end()
    if place:
        return grammar.standard_nonterm_parser(line, place)
    if line.startswith("->"):
        if not unlabelled_root:
            raise ValueError("Expected a left side; only the root's may be empty, and then its rule comes first")
        return grammar.Nonterminal((Symbol(""),)), 0
    if not (found := _LEFT_SIDE.match(line)) or found[0].strip().endswith("\\"):
        raise ValueError("Unterminated string or stray backslash")
    return _left_side(found[0]), found.end()


def _weighted(productions: list[Any]) -> tuple[tuple[Rule, ...], tuple[float, ...] | None]:
    """The rules that NLTK read, and the weights that stood among their symbols."""
    rules, weights = [], []
    for each in productions:
        rules.append(Rule(each.lhs().symbol(), _symbols(x for x in each.rhs() if not isinstance(x, float))))
        weights.append([x for x in each.rhs() if isinstance(x, float)])
    weighted = {rule.left for rule, own in zip(rules, weights, strict=True) if own}
    for rule, own in zip(rules, weights, strict=True):
        if len(own) > 1:
            raise VsaError(f"the rule {rule} has two weights")
        if not own and rule.left in weighted:
            raise VsaError(f"the rule {rule} has no weight, though others with its left side do; add one, as in [0.5]")
    return tuple(rules), tuple(own[0] if own else 1.0 for own in weights) if weighted else None


@dataclass(frozen=True)
class RewriteGrammar:
    """Rewrite rules. `from_text` and `read_grammar` make one.

    Args:
        rules: Each has a ``left`` and a ``right`` side. One that is listed twice counts once, at its greater weight.
        start: The symbol that every derivation begins with.
        weights: Of shape (rules,): probabilities, or any numbers from 0 up. None for a grammar without them.

    >>> RewriteGrammar.from_text("S -> 'a' S [0.25] | [0.75]").weights
    (0.25, 0.75)
    """

    rules: tuple[Rule, ...]
    start: Symbol
    weights: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.weights is not None:
            if len(self.weights) != len(self.rules):
                raise VsaError(f"{len(self.rules)} rules need as many weights, not {len(self.weights)}")
            greatest: dict[Rule, float] = {}
            for rule, weight in zip(self.rules, self.weights, strict=True):
                if real(weight, f"the weight of {rule}") < 0:
                    raise VsaError(f"the weight of {rule} is negative; give a probability, and not its logarithm")
                greatest[rule] = max(float(weight), greatest.get(rule, 0.0))
            object.__setattr__(self, "weights", tuple(greatest.values()))
        object.__setattr__(self, "rules", tuple(dict.fromkeys(self.rules)))
        for rule in self.rules:
            if max(map(len, rule)) > MAX_RULE_LENGTH:
                raise VsaError(f"a rule for {rule.left[0]} has a side of more than {MAX_RULE_LENGTH} symbols")
        if not any(rule.left == (self.start,) for rule in self.rules):
            raise VsaError(f"no rule rewrites the start symbol, {self.start.name or 'whose label is empty'}")

    @classmethod
    def from_text(cls, text: str) -> "RewriteGrammar":
        """Read ``text`` such as ``NP -> Det N | 'she'``, or with weights ``NP -> Det N [0.7] | 'she' [0.3]``.

        >>> [str(rule) for rule in RewriteGrammar.from_text("S -> 'a' S | 'b'").rules]
        ["S -> 'a' S", "S -> 'b'"]
        """
        from nltk import grammar

        expected(text, str, "the text of a grammar")
        if len(text) > MAX_GRAMMAR_CHARACTERS:
            raise VsaError(f"a grammar may have at most {MAX_GRAMMAR_CHARACTERS:,} characters")
        lines = [*map(_in_nltk_spelling, text.splitlines()), ""]
        first = next((line.strip() for line in lines if line and not line.startswith("#")), "")
        read_side = partial(_nonterminal_or_left_side, unlabelled_root=first.startswith("->"))
        try:
            start, productions = grammar.read_grammar(lines, read_side)
        except ValueError as error:
            said = [line[:120].rstrip("!") for line in str(error).splitlines()]
            cause = ": ".join(dict.fromkeys([said[0], said[-1]]))
            raise VsaError(f"{cause}. Rules look like: NP -> Det N | 'she'") from None
        if len(start.symbol()) > 1:
            raise VsaError("the start must be one symbol; put its rule first, or name it in a line such as %start S")
        rules, weights = _weighted(productions)
        return cls(rules, start.symbol()[0], weights)

    @cached_property
    def scores(self) -> dict[Rule, float]:
        """The natural logarithm of each rule's weight, for the rules that may be used: those above 0."""
        weights = self.weights or [1.0] * len(self.rules)
        return {rule: math.log(weight) for rule, weight in zip(self.rules, weights, strict=True) if weight}

    @property
    def symbols(self) -> list[Symbol]:
        return list(dict.fromkeys(symbol for rule in self.rules for side in rule for symbol in side))

    def require_context_free(self, purpose: str) -> None:
        for rule in self.rules:
            if len(rule.left) > 1:
                raise VsaError(f"{purpose} needs a context-free grammar, which {rule} is not; see DerivationGrid")


def read_grammar(path: FilePath) -> RewriteGrammar:
    """The rules in the file at ``path``, which has NLTK's text format.

    >>> len(read_grammar("examples/anbncn.cfg").rules)
    4
    """
    text = read_text(path, "grammar")
    try:
        return RewriteGrammar.from_text(text)
    except VsaError as error:
        raise VsaError(f"{path}: {error}") from None


def as_grammar(grammar: Any) -> RewriteGrammar:
    """From a grammar, its text, the path of its file, or an ``nltk.CFG`` or ``PCFG``."""
    if isinstance(grammar, RewriteGrammar):
        return grammar
    if isinstance(grammar, str) and ("->" in grammar or "→" in grammar):
        return RewriteGrammar.from_text(grammar)
    if isinstance(grammar, str) or hasattr(grammar, "__fspath__"):
        return read_grammar(grammar)
    if not hasattr(grammar, "productions"):
        raise VsaError(f"expected a grammar, its text or its path, not {type(grammar).__name__}")
    rules = tuple(Rule(_symbols([each.lhs()]), _symbols(each.rhs())) for each in grammar.productions())
    spellings: dict[Symbol, Any] = {}
    for each in (x for rule in grammar.productions() for x in (rule.lhs(), *rule.rhs()) if not isinstance(x, str)):
        if (other := spellings.setdefault(_symbols([each])[0], each)) != each:
            raise VsaError(f"the categories {str(other)!r} and {str(each)!r} would be spelled alike in a tree")
    weights = tuple(each.prob() for each in grammar.productions() if hasattr(each, "prob"))
    return RewriteGrammar(rules, _symbols([grammar.start()])[0], weights or None)
