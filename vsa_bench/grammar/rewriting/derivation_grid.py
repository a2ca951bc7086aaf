"""Any rewrite rules as a second-order Harmonic Grammar, over derivations of bounded width and length (5.1.2).

Row t of the grid holds the string after t steps, flush left. Beside it, one more cell holds the next step: a
rule and a place, or "stop". Every cell also carries its move: how far to the side its symbol goes in the next
row, or that it is rewritten. So each check is between two cells, and each one that fails costs 1.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy

from vsa_bench.checks import whole_number
from vsa_bench.errors import VsaError, check_memory
from vsa_bench.grammar.rewriting.rules import Rule, Symbol, as_grammar, words_of
from vsa_bench.harmony.grammar import HarmonicGrammar

BLANK = Symbol("(blank)")
STOP = "stop"
_REWRITTEN = 1 << 20  # a move that leads off any grid


class _Rewrite(NamedTuple):
    rule: Rule
    place: int


class DerivationGrid:
    """``grammar`` has Harmony 0 on exactly the derivations of a string of terminals that fit, and less elsewhere.

    Args:
        grammar: Any rewrite rules, in a form that `parse` takes. A weight counts only if it is 0.
        width: The most symbols in any string on the way.
        steps: The most rewritings.
        sentence: If given, the string in which the derivation must end.

    >>> from vsa_bench.harmony import anneal
    >>> grid = DerivationGrid("S -> 'a' S 'b' |", width=3, steps=2, sentence="a b")
    >>> grid.derivation(anneal(grid.grammar).best.state)
    ['S', 'a S b', 'a b']
    """

    def __init__(self, grammar: Any, width: int, steps: int, sentence: str | Iterable[str] | None = None) -> None:
        rules = as_grammar(grammar)
        self.width = width = whole_number(width, "width", 1, 10_000)
        self.steps = steps = whole_number(steps, "steps", 1, 10_000)
        self._symbols = [BLANK, *rules.symbols]
        moves = [*sorted({0, *(len(rule.right) - len(rule.left) for rule in rules.rules)}), _REWRITTEN]
        cell = len(self._symbols) * len(moves)
        check_memory(130 * steps * width * cell * (cell + width * len(rules.rules)), "this grid", "use a smaller one")
        self._steps = [_Rewrite(Rule((), ()), width)]  # to stop is to rewrite nothing, beyond the last cell
        self._steps += [_Rewrite(rule, at) for rule in rules.scores for at in range(width - max(map(len, rule)) + 1)]
        self._symbol, self._move = np.arange(len(self._symbols)).repeat(len(moves)), np.tile(moves, len(self._symbols))
        # Fillers are numbered: first the contents of cells, then the steps.
        self._choices: dict[str, np.ndarray] = {}
        for row in range(steps + 1):
            if row < steps:
                self._choices[f"step {row + 1}"] = cell + np.arange(len(self._steps))
            for column in range(width):
                allowed = np.ones(cell, bool) if row < steps else self._move == 0
                if not row:
                    allowed &= self._symbol == self._symbols.index(BLANK if column else rules.start)
                self._choices[_cell(row, column)] = np.flatnonzero(allowed)
        self.grammar = self._assembled(self._last_row(sentence))

    def _last_row(self, sentence: str | Iterable[str] | None) -> list[list[Symbol]]:
        """The symbols that each cell may end with."""
        if sentence is None:
            return [[BLANK, *(symbol for symbol in self._symbols if symbol.terminal)]] * self.width
        words = words_of(sentence)
        if len(words) > self.width:
            raise VsaError(f"the sentence has {len(words)} words, and the width is {self.width}")
        return [[Symbol(word, True)] for word in words] + [[BLANK]] * (self.width - len(words))

    def _holds(self, symbols: list[Symbol]) -> np.ndarray:
        return np.array([symbol in symbols for symbol in self._symbols])[self._symbol]

    def _fits_above(self, step: _Rewrite, column: int) -> np.ndarray:
        """The contents that a cell may have before a step."""
        (left, right), offset = step.rule, column - step.place
        if 0 <= offset < len(left):
            return self._holds([left[offset]]) & (self._move == _REWRITTEN)
        move = 0 if offset < 0 else len(right) - len(left)
        return (self._move == move) & (self._holds([BLANK]) | (column + move < self.width))

    def _fits_below(self, step: _Rewrite, column: int) -> np.ndarray:
        """The contents that a cell may have after a step. What moves there is checked between the two cells."""
        (left, right), offset = step.rule, column - step.place
        if 0 <= offset < len(right):
            return self._holds([right[offset]])
        return self._holds([BLANK]) | (column < self.width + len(right) - len(left))

    def _failures(self) -> Iterator[tuple[str, str, np.ndarray]]:
        """Two roles, and which pairs of their kinds of filler fail the check between them."""
        columns, stops = range(self.width), np.arange(len(self._steps)) == 0
        above = [~np.array([self._fits_above(step, column) for step in self._steps]) for column in columns]
        below = [~np.array([self._fits_below(step, column) for step in self._steps]) for column in columns]
        differ = self._symbol[:, None] != self._symbol
        miscopied = {move: differ & (self._move == move)[:, None] for move in np.unique(self._move).tolist()}
        for row in range(self.steps):
            if row:
                yield f"step {row}", f"step {row + 1}", np.outer(stops, ~stops)
            for column in columns:
                yield f"step {row + 1}", _cell(row, column), above[column]
                yield f"step {row + 1}", _cell(row + 1, column), below[column]
                for move, failed in miscopied.items():
                    if column + move in columns:
                        yield _cell(row, column), _cell(row + 1, column + move), failed

    def _assembled(self, last_row: list[list[Symbol]]) -> HarmonicGrammar:
        sizes, cell = [len(choices) for choices in self._choices.values()], len(self._symbol)
        starts = dict(zip(self._choices, np.cumsum([0, *sizes]).tolist(), strict=False))
        kinds = {role: choices - cell * role.startswith("step") for role, choices in self._choices.items()}
        blocks = ((failed[np.ix_(kinds[one], kinds[other])], one, other) for one, other, failed in self._failures())
        pairs = np.concatenate([np.argwhere(block) + (starts[one], starts[other]) for block, one, other in blocks])
        weights = scipy.sparse.csr_array((-np.ones(len(pairs)), tuple(pairs.T)), (sum(sizes),) * 2)
        bias = np.zeros(sum(sizes))
        for column, symbols in enumerate(last_row):
            role = _cell(self.steps, column)
            bias[starts[role] + np.flatnonzero(~self._holds(symbols)[kinds[role]])] = -1
        fillers = [
            f"{self._symbols[symbol]} {'rewritten' if move == _REWRITTEN else f'moves {move}'}"
            for symbol, move in zip(self._symbol, self._move, strict=True)
        ]
        fillers += [STOP, *(f"{rule} at {place}" for rule, place in self._steps[1:])]
        filler_index, role_index = np.concatenate(list(self._choices.values())), np.arange(len(sizes)).repeat(sizes)
        return HarmonicGrammar.from_arrays(fillers, self._choices, filler_index, role_index, bias, weights + weights.T)

    def derivation(self, state: Mapping[str, str]) -> list[str]:
        """The rows of a state, down to where it stops."""
        self.grammar.indices(state)  # refuses what is no state of this grid
        numbers, rows = {name: number for number, name in enumerate(self.grammar.fillers)}, []
        for row in range(self.steps + 1):
            held = (self._symbols[self._symbol[numbers[state[_cell(row, column)]]]] for column in range(self.width))
            rows.append(" ".join(symbol.name for symbol in held if symbol != BLANK))
            if state.get(f"step {row + 1}") == STOP:
                break
        return rows


def _cell(row: int, column: int) -> str:
    return f"row {row}, column {column}"
