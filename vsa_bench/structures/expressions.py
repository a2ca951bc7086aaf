"""Tree functions as text: ``cons(ex1(s), rename(ex0(s), cat -> dog))``. Nothing in it is run as Python."""

import re
from typing import NoReturn

from vsa_bench.checks import expected
from vsa_bench.errors import unknown_name
from vsa_bench.structures.brackets import fail_at, unescaped
from vsa_bench.structures.functions import INPUT, MAX_NESTING, TreeFunction, map_symbols

_ARITY = {"cons": 2, "cons0": 1, "cons1": 1, "ex0": 1, "ex1": 1, "ex_root": 1, "map": 1, "rename": 1}
_PUNCTUATION = ("(", ")", ",", "->", "")
_TOKEN = re.compile(r"->|[(),]|(?:\\.|(?!->)[^\s(),])++|\Z", re.DOTALL)


class _FunctionReader:
    def __init__(self, text: str) -> None:
        self.text, self._tokens = text, _TOKEN.finditer(text)
        self.token = next(self._tokens)

    def fail(self, problem: str, token: re.Match[str] | None = None) -> NoReturn:
        fail_at(self.text, (token or self.token).start(), "the function", problem)

    def unexpected(self, wanted: str) -> NoReturn:
        self.fail(f"expected {wanted}, but " + (f"found {self.token[0][:40]!r}" if self.token[0] else "the text ends"))

    def take(self) -> re.Match[str]:
        taken, self.token = self.token, next(self._tokens, self.token)
        return taken

    def punctuation(self, mark: str, why: str) -> re.Match[str]:
        if self.token[0] != mark:
            self.unexpected(f"{mark!r} {why}")
        return self.take()

    def word(self, wanted: str) -> re.Match[str]:
        if self.token[0] in _PUNCTUATION:
            self.unexpected(wanted)
        return self.take()

    def function(self, nesting: int = 0) -> TreeFunction:
        word = self.word("s or a function such as ex0(s)")
        name = word[0]
        if name == "s":
            return INPUT
        if name not in _ARITY:
            is_call = self.token[0] == "("
            self.fail(unknown_name("function" if is_call else "input", name[:40], _ARITY if is_call else ["s"]), word)
        if nesting >= MAX_NESTING:
            self.fail(f"nested more than {MAX_NESTING} deep, which is the limit", word)
        opening = self.punctuation("(", f"after {name}")
        arguments = [self.function(nesting + 1)]
        if _ARITY[name] == 2:
            self.punctuation(",", f"and the second argument of {name}")
            arguments.append(self.function(nesting + 1))
        symbols = self.pairs() if name in ("map", "rename") else None
        if not self.token[0]:
            self.fail("unbalanced brackets: this ( is never closed", opening)
        self.punctuation(")", f"to end {name}")
        if symbols is None:
            return TreeFunction(name, tuple(arguments))
        return map_symbols(arguments[0], symbols, keep_others=name == "rename")

    def pairs(self) -> dict[str, str]:
        symbols: dict[str, str] = {}
        while self.token[0] == ",":
            self.take()
            old = self.word("a pair of symbols such as a -> b")
            if unescaped(old[0]) in symbols:
                self.fail(f"the symbol {unescaped(old[0])!r} is mapped twice", old)
            self.punctuation("->", "and the new symbol")
            symbols[unescaped(old[0])] = unescaped(self.word("the new symbol")[0])
        return symbols


def read_function(text: str) -> TreeFunction:
    """The `TreeFunction` of a ``text`` in the input ``s``. A backslash makes the next character part of a symbol.

    >>> read_function("rename(ex0(s), cat -> dog)")("[[the cat] sleeps]")
    read_tree('[the dog]')
    """
    reader = _FunctionReader(expected(text, str, "a tree function or its text"))
    function = reader.function()
    if reader.token[0] == ")":
        reader.fail("unbalanced brackets: this ) closes nothing")
    if reader.token[0]:
        reader.unexpected("the end of the function")
    return function


def as_function(function: TreeFunction | str) -> TreeFunction:
    return function if isinstance(function, TreeFunction) else read_function(function)
