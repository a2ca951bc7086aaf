"""Trees as text: the paper's ``[_S a [b c]]`` and Penn's ``(S a (NP b c))``."""

import re
import sys
from typing import Any, Literal, NoReturn, get_args

from vsa_bench import files
from vsa_bench.checks import expected, one_of
from vsa_bench.errors import VsaError, check_memory
from vsa_bench.structures.trees import MAX_DEPTH, MAX_NODES, PENN_SYMBOL, Path, Tree, bracketed

Notation = Literal["square", "penn"]

# Each token is an opening bracket with any label, a closing bracket, or a symbol. Penn tokens are NLTK's.
_SQUARE_SYMBOL = r"(?:\\.|[^\s\[\]])++"
_PENN = re.compile(rf"(\()\s*({PENN_SYMBOL})?|(\))|({PENN_SYMBOL})")
_SQUARE = re.compile(rf"(\[)(?:_({_SQUARE_SYMBOL}))?|(\])|({_SQUARE_SYMBOL})", re.DOTALL)
_SQUARE_LABELLED = re.compile(rf"(\[)\s*_?({_SQUARE_SYMBOL})?|(\])|({_SQUARE_SYMBOL})", re.DOTALL)
_COMMENTS = re.compile(
    r"""(?:
        ^[ \t]*+(?: (?:;|%|//|\*x|===).* | <[^()\[\]\n]*> )  # on its own line: a comment, a rule or an SGML tag
        | \#.* | ;[^(\[\n]*+$ | [ \t]++ | \s
    )*+""",
    re.MULTILINE | re.VERBOSE,
)
_PROSE = re.compile(r"(?:\([Cc]\)[ \t]+\w|[^(\[\s]).*")
_TREE_AFTER_A_NAME = re.compile(r"\S*\d[.:]?\s*[(\[]|\S*\s*(?:\(\s*[A-Z-]+\s|\[_)")
_BYTES_FOR_A_NODE, _BYTES_FOR_A_TREE = 200, 600
MAX_TREEBANK_BYTES = 1 << 27


def fail_at(text: str, offset: int, what: str, problem: str) -> NoReturn:
    """Raise an error that gives the line and column of a place in a text."""
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    place = f"line {line}, column {column}" if "\n" in text.rstrip() else f"column {column}"
    raise VsaError(f"{what}, {place}: {problem}")


def unescaped(symbol: str) -> str:
    return re.sub(r"\\(.)", r"\1", symbol, flags=re.DOTALL) if "\\" in symbol else symbol


def _after_comments(text: str, offset: int) -> int:
    return offset + len((_COMMENTS.match(text, offset) or [""])[0])


def _is_banner(line: str) -> bool:
    """Prose may have brackets, as in (C) 1995. Nested or unbalanced ones are part of a tree, which must not be lost."""
    flat = re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "", line)
    return not (re.search(r"[()\[\]]", flat) or _TREE_AFTER_A_NAME.match(line))


def _first_tree(text: str) -> int:
    """The offset after any comments and, if a bracket follows it, any banner."""
    start = place = _after_comments(text, 0)
    while (line := _PROSE.match(text, place)) and _is_banner(line[0]):
        place = _after_comments(text, line.end())
    return place if re.compile(r"[(\[]").search(text, place) else start


def notation_of(text: str) -> Notation:
    return "penn" if text.startswith("(", _first_tree(text)) else "square"


def _next_tree(text: str, start: int, tokens: re.Pattern[str], what: str) -> tuple[Tree, int] | None:
    """The first tree from an offset, and where it ends. Without recursion, any depth is refused in good order."""
    symbols: dict[Path, str] = {}
    shape: dict[Path, int] = {}
    open_nodes: list[list[Any]] = []  # each a path, its children so far, and its offset
    plain = True  # until an empty node, which `Tree.shape` may leave out
    for token in tokens.finditer(text, start):
        opening, label, closing, symbol = token.groups()
        if closing:
            if not open_nodes:
                fail_at(text, token.start(), what, f"unbalanced brackets: this {closing} closes nothing")
            path, count, _ = open_nodes.pop()
            if count:
                shape[path] = count
            elif path not in symbols:
                plain = False
        else:
            path = ()
            if open_nodes:
                parent = open_nodes[-1]
                path = (*parent[0], parent[1])
                parent[1] += 1
            shape[path] = 0
            if len(path) > MAX_DEPTH:
                fail_at(text, token.start(), what, f"nested more than {MAX_DEPTH} deep, which is the limit")
            if len(shape) > MAX_NODES:
                fail_at(
                    text, open_nodes[0][2], what, f"this tree has more than {MAX_NODES:,} nodes, which is the limit"
                )
            if name := label or symbol:
                symbols[path] = sys.intern(name if tokens is _PENN else unescaped(name))
            if opening:
                open_nodes.append([path, 0, token.start()])
        if not open_nodes:
            return Tree.unchecked(symbols, shape if plain else None), token.end()
    if open_nodes:
        offset = open_nodes[-1][2]
        hint = "; after a symbol that ends in a backslash, put a space" * (tokens is _PENN and "\\)" in text[offset:])
        fail_at(text, offset, what, f"unbalanced brackets: this {text[offset]} is never closed{hint}")
    return None


def _tokens_of(text: str, labelled: bool) -> re.Pattern[str]:
    return _PENN if notation_of(text) == "penn" else _SQUARE_LABELLED if labelled else _SQUARE


def read_tree(text: str, labelled: bool = False) -> Tree:
    """One `Tree` from its text, with any comments around it.

    Args:
        text: In Penn brackets if it starts with ``(``, and else in square ones. There ``[_S a b]`` labels a node,
            ``[]`` is empty, and a backslash makes the next character part of a symbol.
        labelled: Take the first symbol in each square bracket as its label: ``[S a b]``.

    >>> read_tree("(S a (NP b c))")
    read_tree('[_S a [_NP b c]]')
    """
    tokens, start = _tokens_of(expected(text, str, "a tree or its text"), labelled), _first_tree(text)
    found = _next_tree(text, start if start < len(text) else 0, tokens, "the tree")  # alone, # is a symbol
    if found is None:
        raise VsaError("the tree's text is empty; write [] for the empty tree")
    if _next_tree(text, rest := _after_comments(text, found[1]), tokens, "the tree"):
        fail_at(text, rest, "the tree", "more text follows a complete tree; are its brackets unbalanced?")
    return found[0]


def read_treebank(path: files.FilePath, labelled: bool = False) -> list[Tree]:
    """The trees of a file, in either notation and any layout, under any banner and between any comments.

    Args:
        path: The file.
        labelled: As in `read_tree`.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "two.ptb")).write_text("(S a b) (S (NP c) d)")
    ...     [tree.depth for tree in read_treebank(path)]
    [1, 2]
    """
    what, text = f"the treebank {path}", files.read_text(path, "treebank", MAX_TREEBANK_BYTES)
    tokens, start, trees = _tokens_of(text, labelled), _first_tree(text), []
    opening = "(" if tokens is _PENN else "["
    held = text.count(opening) * _BYTES_FOR_A_NODE
    check_memory(held, what, "use fewer trees")
    while found := _next_tree(text, start, tokens, what):
        tree, end = found
        if text[start] != opening:
            bare = (tree.label or "")[:40]
            fail_at(text, start, what, f"expected a tree in brackets, not the bare text {bare!r}; # starts a comment")
        held += _BYTES_FOR_A_TREE + 8 * sum(map(len, tree.shape))
        held += _BYTES_FOR_A_NODE * (len(tree.shape) - text.count(opening, start, end))
        check_memory(held, what, "use fewer trees")
        trees.append(tree)
        start = _after_comments(text, end)
    if not trees:
        raise VsaError(f"{what} holds no trees")
    return trees


def as_tree(tree: object) -> Tree:
    """A `Tree` from one, from its text or from an ``nltk.Tree``."""
    if isinstance(tree, Tree):
        return tree
    return Tree.from_nltk(tree) if hasattr(tree, "treepositions") else read_tree(tree)  # type: ignore[arg-type]


def write_tree(tree: Tree, notation: Notation = "square") -> str:
    """The text that `read_tree` reads back as this ``tree``, in the ``notation`` "square" or "penn".

    >>> write_tree(Tree("S", ["a", "b"]), "penn")
    '(S a b)'
    """
    return bracketed(as_tree(tree), one_of(notation, "notation", get_args(Notation)) == "penn")
