"""PC functions (Smolensky 2012, 4.1): the closure of cons, ex0, ex1 and symbol maps."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, overload

from vsa_bench.errors import VsaError
from vsa_bench.structures.brackets import as_tree
from vsa_bench.structures.trees import Path, Tree

MAX_NESTING = 100
MAX_CALLS = 10_000


@dataclass(frozen=True)
class SymbolMap:
    """A function of the class B (4.1.3). It deletes the symbols that it does not list, unless it keeps them."""

    pairs: tuple[tuple[str, str], ...] = ()
    keeps_others: bool = True

    @cached_property
    def table(self) -> dict[str, str]:
        return dict(self.pairs)

    def __call__(self, symbol: str) -> str | None:
        return self.table.get(symbol, symbol if self.keeps_others else None)

    def then(self, later: SymbolMap) -> SymbolMap:
        """This map followed by another. Only where both keep other symbols is no symbol ever deleted."""
        listed = self.table | ({old: old for old in later.table if old not in self.table} if self.keeps_others else {})
        pairs = tuple((old, new) for old, middle in listed.items() if (new := later(middle)) is not None)
        return SymbolMap(pairs, self.keeps_others and later.keeps_others)


UNCHANGED = SymbolMap()


@dataclass(frozen=True)
class Term:
    """Move the subtree at ``source`` to ``target``, mapping its symbols. A function is a sum of these."""

    source: Path = ()
    target: Path = ()
    symbols: SymbolMap = UNCHANGED
    root_only: bool = False
    """Whether to take the subtree's root symbol alone."""


@dataclass(frozen=True, repr=False)
class TreeFunction:
    """An expression in the input ``s``. Call it on a tree to evaluate it symbolically, or on a function to compose.

    Build one from `INPUT` with `cons`, `ex0` and the like, or with `read_function`.

    >>> swap = cons(ex1(INPUT), ex0(INPUT))
    >>> swap("[a [b c]]")
    read_tree('[[b c] a]')
    >>> map_symbols(INPUT, {"a": "x"})(swap).new_symbols()
    ['x']
    """

    name: str = "s"
    arguments: tuple[TreeFunction, ...] = ()
    symbols: SymbolMap = UNCHANGED
    nesting: int = field(init=False, compare=False)
    calls: int = field(init=False, compare=False)

    def __post_init__(self) -> None:
        for argument in self.arguments:
            if not isinstance(argument, TreeFunction):
                raise VsaError(f"{self.name} takes tree functions, such as INPUT or ex0(INPUT), not {argument!r}")
        object.__setattr__(self, "nesting", max((each.nesting + 1 for each in self.arguments), default=0))
        object.__setattr__(self, "calls", sum(each.calls for each in self.arguments) + bool(self.arguments))
        if self.nesting > MAX_NESTING or self.calls > MAX_CALLS:
            raise VsaError(f"a tree function may be nested {MAX_NESTING} deep and make {MAX_CALLS:,} calls, at most")

    @overload
    def __call__(self, argument: TreeFunction) -> TreeFunction: ...
    @overload
    def __call__(self, argument: Tree | str) -> Tree: ...
    def __call__(self, argument: Any) -> Any:
        if not isinstance(argument, TreeFunction):
            return self._evaluate(as_tree(argument))
        return replace(self, arguments=tuple(each(argument) for each in self.arguments)) if self.arguments else argument

    def _evaluate(self, tree: Tree) -> Tree:
        values = [argument._evaluate(tree) for argument in self.arguments]
        match self.name:
            case "ex0" | "ex1":
                return values[0].subtree(int(self.name[-1]))
            case "ex_root":
                return values[0].root
            case "cons" | "cons0":
                return Tree(children=values)
            case "cons1":
                return Tree(children=[Tree(), *values])
            case "map" | "rename":
                return values[0].mapped(self.symbols.table, self.symbols.keeps_others)
        return tree

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """The normal form, in which every extraction comes before any construction. No two targets overlap."""
        inner = [(place, term) for place, argument in enumerate(self.arguments) for term in argument.terms]
        match self.name:
            case "ex0" | "ex1":
                return tuple(kept for _, term in inner if (kept := _extracted(term, int(self.name[-1]))))
            case "ex_root":
                return tuple(replace(term, root_only=True) for _, term in inner if not term.target)
            case "cons" | "cons0" | "cons1":
                first = self.name == "cons1"
                return tuple(replace(term, target=(first + place, *term.target)) for place, term in inner)
            case "map" | "rename":
                return tuple(replace(term, symbols=term.symbols.then(self.symbols)) for _, term in inner)
        return (Term(),)

    def new_symbols(self) -> list[str]:
        """The symbols that maps can put in the output, which a codebook must therefore hold."""
        return sorted({new for term in self.terms for _, new in term.symbols.pairs})

    def __str__(self) -> str:
        """The text that `read_function` reads back."""
        pairs = [" -> ".join(re.sub(r"[\s(),>\\]", r"\\\g<0>", name) for name in pair) for pair in self.symbols.pairs]
        inside = ", ".join([*map(str, self.arguments), *pairs])
        return f"{self.name}({inside})" if inside else self.name

    def __repr__(self) -> str:
        return f"read_function({str(self)!r})"


def _extracted(term: Term, child: int) -> Term | None:
    if term.target:
        return replace(term, target=term.target[1:]) if term.target[0] == child else None
    return None if term.root_only else replace(term, source=(*term.source, child))


INPUT = TreeFunction()
"""The identity, written ``s``, from which the others are built."""


def cons(left: TreeFunction, right: TreeFunction) -> TreeFunction:
    """The function that gives a node whose children are what the functions ``left`` and ``right`` give.

    >>> cons(INPUT, ex0(INPUT))("[a b]")
    read_tree('[[a b] a]')
    """
    return TreeFunction("cons", (left, right))


def cons0(left: TreeFunction) -> TreeFunction:
    """The function that gives a node with a left child alone, which is what the function ``left`` gives.

    >>> cons0(INPUT)("a")
    read_tree('[a]')
    """
    return TreeFunction("cons0", (left,))


def cons1(right: TreeFunction) -> TreeFunction:
    """The function that gives a node with a right child alone, which is what the function ``right`` gives.

    >>> cons1(INPUT)("a")
    read_tree('[[] a]')
    """
    return TreeFunction("cons1", (right,))


def ex0(tree: TreeFunction) -> TreeFunction:
    """The function that gives the left child of what the function ``tree`` gives, or the empty tree.

    >>> ex0(INPUT)("[a [b c]]")
    read_tree('a')
    """
    return TreeFunction("ex0", (tree,))


def ex1(tree: TreeFunction) -> TreeFunction:
    """The function that gives the right child of what the function ``tree`` gives, or the empty tree.

    >>> ex1(INPUT)("[a [b c]]")
    read_tree('[b c]')
    """
    return TreeFunction("ex1", (tree,))


def ex_root(tree: TreeFunction) -> TreeFunction:
    """The function that gives the symbol at the root of what the function ``tree`` gives, or the empty tree.

    >>> ex_root(INPUT)("[_S a b]")
    read_tree('S')
    """
    return TreeFunction("ex_root", (tree,))


def map_symbols(tree: TreeFunction, symbols: Mapping[str, str], keep_others: bool = False) -> TreeFunction:
    """The function that replaces symbols wherever they stand.

    Args:
        tree: The function whose output is changed.
        symbols: From each old symbol to its new one.
        keep_others: Keep the symbols that are not listed. Otherwise they are deleted, as in 4.1.3.

    >>> map_symbols(INPUT, {"a": "x"}, keep_others=True)("[a [b a]]")
    read_tree('[x [b x]]')
    """
    if not (isinstance(symbols, Mapping) and all(isinstance(s, str) and s for pair in symbols.items() for s in pair)):
        raise VsaError(f"a symbol map is a dict from symbols to symbols, not {symbols!r}")
    return TreeFunction("rename" if keep_others else "map", (tree,), SymbolMap(tuple(symbols.items()), keep_others))
