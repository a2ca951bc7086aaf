"""Rewrite rules in NLTK's text format, which here may also have several symbols left of the arrow."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

from vsa_bench.checks import expected
from vsa_bench.errors import VsaError
from vsa_bench.files import FilePath, read_text
from vsa_bench.grammar.spelling import tidy

MAX_GRAMMAR_CHARACTERS = 1 << 23
MAX_RULE_LENGTH = 100
MAX_WORDS = 60
_LEFT_SIDE = re.compile(r"""(?:'[^']*'|"[^"]*"|(?!->)[^'"])*+(?=->|$)""")
_TERMINAL_OR_ARROW = re.compile(r"""'[^']*'|"[^"]*"|→""")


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
    """NLTK asks for a nonterminal at the start of a rule; it gets the whole left side as one."""
    from nltk import grammar

    if place:
        return grammar.standard_nonterm_parser(line, place)
    if line.startswith("->"):
        if not unlabelled_root:
            raise ValueError("Expected a left side; only the root's may be empty, and then its rule comes first")
        return grammar.Nonterminal((Symbol(""),)), 0
    if not (found := _LEFT_SIDE.match(line)) or found[0].strip().endswith("\\"):
        raise ValueError("Unterminated string or stray backslash")
    return _left_side(found[0]), found.end()


@dataclass(frozen=True)
class RewriteGrammar:
    rules: tuple[Rule, ...]
    start: Symbol

    def __post_init__(self) -> None:
        object.__setattr__(self, "rules", tuple(dict.fromkeys(self.rules)))
        for rule in self.rules:
            if max(map(len, rule)) > MAX_RULE_LENGTH:
                raise VsaError(f"a rule for {rule.left[0]} has a side of more than {MAX_RULE_LENGTH} symbols")
        if not any(rule.left == (self.start,) for rule in self.rules):
            raise VsaError(f"no rule rewrites the start symbol, {self.start.name or 'whose label is empty'}")

    @classmethod
    def from_text(cls, text: str) -> "RewriteGrammar":
        """Read rules such as ``NP -> Det N | 'she'``. A PCFG's probabilities are allowed, and ignored."""
        from nltk import grammar

        expected(text, str, "the text of a grammar")
        if len(text) > MAX_GRAMMAR_CHARACTERS:
            raise VsaError(f"a grammar may have at most {MAX_GRAMMAR_CHARACTERS:,} characters")
        lines = [*map(_in_nltk_spelling, text.splitlines()), ""]
        first = next((line.strip() for line in lines if line and not line.startswith("#")), "")
        read_side = partial(_nonterminal_or_left_side, unlabelled_root=first.startswith("->"))
        try:
            start, productions = grammar.read_grammar(lines, read_side, probabilistic=True)
        except ValueError as error:
            said = [line[:120].rstrip("!") for line in str(error).splitlines()]
            cause = ": ".join(dict.fromkeys([said[0], said[-1]]))
            raise VsaError(f"{cause}. Rules look like: NP -> Det N | 'she'") from None
        if len(start.symbol()) > 1:
            raise VsaError("the start must be one symbol; put its rule first, or name it in a line such as %start S")
        return cls(tuple(Rule(each.lhs().symbol(), _symbols(each.rhs())) for each in productions), start.symbol()[0])

    @property
    def symbols(self) -> list[Symbol]:
        return list(dict.fromkeys(symbol for rule in self.rules for side in rule for symbol in side))

    def require_context_free(self, purpose: str) -> None:
        for rule in self.rules:
            if len(rule.left) > 1:
                raise VsaError(f"{purpose} needs a context-free grammar, which {rule} is not; see DerivationGrid")


def read_grammar(path: FilePath) -> RewriteGrammar:
    text = read_text(path, "grammar")
    try:
        return RewriteGrammar.from_text(text)
    except VsaError as error:
        raise VsaError(f"{path}: {error}") from None


def as_grammar(grammar: Any) -> RewriteGrammar:
    """From a grammar, its text, the path of its file, or an ``nltk.CFG``."""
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
    return RewriteGrammar(rules, *_symbols([grammar.start()]))
