"""Trees as sets of filler-role bindings (Smolensky 2012, 2.1.2, 2.1.3 and 4.1.1)."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

from vsa_bench.checks import expected, whole_number
from vsa_bench.errors import VsaError

Path = tuple[int, ...]
"""The children to take from the root down. The paper writes a path from the other end: its 01 is (1, 0)."""

MAX_DEPTH = 500
MAX_NODES = 100_000
PENN_SYMBOL = r"(?:\\[()]|[^\s()])++"


class Tree:
    """An immutable pseudo-tree: at most one symbol at each position, under any number of children.

    ``Tree("a")`` is an atom, and ``Tree()`` is the empty tree.

    Args:
        label: The symbol at the root, if any.
        children: Each a `Tree`, or a symbol for an atom.

    >>> tree = Tree("S", ["a", Tree(children=["b", "c"])])
    >>> str(tree), tree.bindings[1, 0], str(tree.subtree(1))
    ('[_S a [b c]]', 'b', '[b c]')
    >>> {role: str(part) for role, part in tree.constituents().items()}
    {(): 'S', (0,): 'a', (1,): '[b c]'}
    """

    def __init__(self, label: str | None = None, children: Iterable[Tree | str] = ()) -> None:
        if label is not None and not (isinstance(label, str) and label):
            raise VsaError(f"a tree's label must be a string that is not empty, not {label!r}")
        self._symbols: dict[Path, str] = {} if label is None else {(): label}
        for place, child in enumerate(expected(children, Iterable, "a list of children")):
            below = child if isinstance(child, Tree) else Tree(child)
            self._symbols.update({(place, *path): symbol for path, symbol in below._symbols.items()})
            _check_nodes(len(self._symbols))
        _check_depth(self.depth)

    @classmethod
    def from_bindings(cls, symbols: Mapping[Path, str]) -> Tree:
        """The tree with these ``symbols``, by their paths.

        >>> Tree.from_bindings({(0,): "a", (1, 0): "b"})
        read_tree('[a [b]]')
        """
        for path, symbol in expected(symbols, Mapping, "a dict from paths to symbols").items():
            if not (isinstance(path, tuple) and isinstance(symbol, str) and symbol):
                raise VsaError(f"expected a tuple of children and a symbol, not {path!r} and {symbol!r}")
            _check_depth(len(path))
            for step in path:
                whole_number(step, "a child's number", 0, MAX_NODES)
        return cls.unchecked(dict(symbols))

    @classmethod
    def unchecked(cls, symbols: dict[Path, str], shape: dict[Path, int] | None = None) -> Tree:
        """`from_bindings` for readers and decoders, which hand over a dict that they know to be valid."""
        tree = object.__new__(cls)
        tree._symbols = symbols
        if shape:
            tree.shape = shape
        return tree

    @classmethod
    def from_string(cls, symbols: Iterable[str]) -> Tree:
        """A string of ``symbols`` in its recursive form, which branches to the right.

        >>> Tree.from_string("kabz")
        read_tree('[k [a [b z]]]')
        """
        names = list(expected(symbols, Iterable, "a string or a list of symbols"))
        _check_depth(last := len(names) - 1)
        return cls.from_bindings({(1,) * place + (0,) * (place < last): name for place, name in enumerate(names)})

    @classmethod
    def from_nltk(cls, tree: Any) -> Tree:
        """From a ``tree`` that is an ``nltk.Tree``, whose empty labels stand for none.

        >>> import nltk
        >>> Tree.from_nltk(nltk.Tree("S", ["a", "b"]))
        read_tree('[_S a b]')
        """
        if not hasattr(tree, "treepositions"):
            raise VsaError(f"expected an nltk.Tree, not {type(tree).__name__}")
        symbols: dict[Path, str] = {}
        waiting: list[tuple[Path, Any]] = [((), tree)]
        while waiting:
            path, node = waiting.pop()
            _check_depth(len(path))
            is_leaf = not hasattr(node, "treepositions")
            if label := str(node if is_leaf else node.label()):
                symbols[path] = label
            waiting += [] if is_leaf else [((*path, place), child) for place, child in enumerate(node)]
        return cls.unchecked(symbols)

    def to_nltk(self) -> Any:
        """As an ``nltk.Tree``, with an empty label for none.

        >>> Tree("S", ["a", "b"]).to_nltk().leaves()
        ['a', 'b']
        """
        import nltk

        made: dict[Path, Any] = {}
        for path, count in self.shape.items():
            label = self._symbols.get(path, "")
            made[path] = label if path and label and not count else nltk.Tree(label, [])
            if path:
                made[path[:-1]].append(made[path])
        return made[()]

    @property
    def bindings(self) -> Mapping[Path, str]:
        """The canonical decomposition (2.1.2): the symbol that fills each position."""
        return MappingProxyType(self._symbols)

    def constituents(self) -> dict[Path, Tree]:
        """The recursive decomposition (2.1.3): the root's symbol, and the whole subtree under each child."""
        parts = {(): self.root} | {(place,): self.subtree(place) for place in range(self.shape[()])}
        return {role: part for role, part in parts.items() if part}

    @property
    def label(self) -> str | None:
        return self._symbols.get(())

    @property
    def root(self) -> Tree:
        """The root's symbol alone."""
        return Tree(self.label)

    def subtree(self, *path: int) -> Tree:
        """What lies at a ``path`` from the root down, or the empty tree. ``subtree(0)`` is the paper's ex0."""
        path, cut = tuple(whole_number(place, "a step of a path") for place in path), len(path)
        return Tree.unchecked({own[cut:]: symbol for own, symbol in self._symbols.items() if own[:cut] == path})

    def mapped(self, symbols: Mapping[str, str], keep_others: bool = False) -> Tree:
        """With each symbol replaced (4.1.3). Those that the map lacks are deleted, unless they are kept."""
        expected(symbols, Mapping, "a dict from symbols to symbols")
        found = ((path, symbols.get(old, old if keep_others else None)) for path, old in self._symbols.items())
        return Tree.unchecked({path: new for path, new in found if new is not None})

    def unify(self, other: Tree) -> Tree:
        """The bindings of this and the ``other`` (4.1.1), or the empty tree if they fill one position differently.

        >>> Tree(children=["a"]).unify(Tree(children=[Tree(), "b"]))
        read_tree('[a b]')
        """
        expected(other, Tree, "a Tree")
        clash = any(other._symbols.get(path, symbol) != symbol for path, symbol in self._symbols.items())
        return Tree() if clash else Tree.unchecked(self._symbols | other._symbols)

    @cached_property
    def shape(self) -> Mapping[Path, int]:
        """The number of children of every node, in reading order. An empty child before a full one is a node."""
        counts: dict[Path, int] = {(): 0}
        for path in sorted(self._symbols):
            known = len(path)
            while known and path[:known] not in counts:
                known -= 1
            for end in range(known, len(path)):
                parent = path[:end]
                for place in range(counts[parent], path[end] + 1):
                    counts[(*parent, place)] = 0
                counts[parent] = path[end] + 1
                _check_nodes(len(counts))
        return counts

    @property
    def symbols(self) -> list[str]:
        """The different symbols, sorted."""
        return sorted(set(self._symbols.values()))

    @cached_property
    def depth(self) -> int:
        """The length of the longest path: 0 for an atom."""
        return max(map(len, self._symbols), default=0)

    @property
    def width(self) -> int:
        """The most children that a node has."""
        return max(self.shape.values())

    def __len__(self) -> int:
        """The number of bindings."""
        return len(self._symbols)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and self._symbols == other._symbols

    def __hash__(self) -> int:
        return hash(frozenset(self._symbols.items()))

    def __str__(self) -> str:
        return bracketed(self)

    def __repr__(self) -> str:
        return f"read_tree({str(self)!r})"


def _check_nodes(count: int) -> None:
    if count > MAX_NODES:
        raise VsaError(f"a tree may have at most {MAX_NODES:,} nodes")


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise VsaError(f"a tree may be nested at most {MAX_DEPTH} deep")


def _square_symbol(symbol: str) -> str:
    return re.sub(r"[\s\[\]\\]|^[_(#]", r"\\\g<0>", symbol)


def _penn_symbol(symbol: str) -> str:
    if not re.fullmatch(PENN_SYMBOL, symbol):
        raise VsaError(f"Penn brackets cannot hold the symbol {symbol!r}; use square brackets")
    return symbol


def bracketed(tree: Tree, penn: bool = False) -> str:
    """A tree in square brackets, or in Penn's."""
    opening, closing, spell = ("(", ")", _penn_symbol) if penn else ("[", "]", _square_symbol)
    symbols, pieces, open_count = tree.bindings, [""], 0
    if not (penn or tree.depth) and "\n" in (tree.label or ""):  # bare, its first line could pass for a banner
        return f"[_{spell(symbols[()])}]"

    def close(count: int) -> None:
        escapes = penn and count > 0 and pieces[-1].endswith("\\")  # the backslash would take the bracket
        pieces.append(" " * escapes + closing * count)

    for path, count in tree.shape.items():
        close(open_count - len(path))
        open_count = len(path)
        after_bare_bracket = bool(path) and not path[-1] and path[:-1] not in symbols
        pieces.append(" " * (bool(path) and not after_bare_bracket))
        label = spell(symbols[path]) if path in symbols else ""
        # In Penn brackets the first symbol is a label, so a leaf in that place needs brackets of its own.
        if count or not label or (penn and (after_bare_bracket or not path)):
            pieces.append(opening + ("_" if label and not penn else "") + label)
            open_count += 1
        else:
            pieces.append(label)
    close(open_count)
    return "".join(pieces)
