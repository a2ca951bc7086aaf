"""The Harmonic Grammar of one sentence's parses, with spans of words as roles.

A span's filler is a pair and the place where it splits, a category of its one word, or nothing. Where there are unary
rules, a second role holds the chain above that. One constraint for each category in each span says that it is needed as
often as it is supplied, where the whole sentence needs the start symbol. The legal states are exactly the parses.

Which bindings exist depends on the grammar, the number of words, and each word's own categories. No span sees another.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy

from vsa_bench.errors import TooLarge
from vsa_bench.grammar.rewriting.expansions import Expansion, Expansions, escaped, filled, readable
from vsa_bench.harmony.constraints import MAX_BINDINGS, ConstrainedGrammar

NOTHING = "-"
_NO_NODE = -1


class Derivation(NamedTuple):
    """What a legal state says."""

    tree: str
    score: float
    bindings: list[int]
    """Those that hold the tree, each before those of its parts."""
    partial: bool
    """Whether unary and empty rules give it variants that the network does not hold."""


class _Roles(NamedTuple):
    """Roles with the same fillers, for spans of one length."""

    starts: range
    length: int
    chains: bool
    fillers: np.ndarray
    nodes: np.ndarray
    """Of shape (fillers, 3): the node that each supplies and the two that it needs, were the span to start at 0."""


class SpanNetwork:
    """``grammar`` has the parses of these words as its legal states, and their log weights as its scores.

    A *node* is a category over a span, at the top of its chain or at the bottom. Where no unary rule of the
    category fits, one node is both.
    """

    def __init__(self, table: Expansions, words: list[str]) -> None:
        self.table, self.words = table, words
        self._bottom = {name: number for number, name in enumerate(dict.fromkeys([*table.pairs, *table.chains]))}
        self._kinds = 2 * len(self._bottom)
        self._tops, self._bottoms = table.lengths(len(words))
        self._chained = [
            {top for top in tops if any(x.parts != (top,) and x.parts[0] in bottoms for x in table.chains[top])}
            for tops, bottoms in zip(self._tops, self._bottoms, strict=False)
        ]
        """For each length, the categories that can hold so many words through a unary rule."""
        self._pairs = [pair for own in table.pairs.values() for pair in own]
        self._others: dict[Expansion, int] = {Expansion(NOTHING, (), NOTHING): 0}
        """The fillers that are no pair, by number. After them come the pairs, once for each place to split."""
        blocks = [*self._word_blocks(), *self._chain_blocks()] if words else [self._empty_block()]
        blocks += self._pair_blocks(sum(len(block.starts) * len(block.fillers) for block in blocks))
        roles = ((start, block.length, block.chains) for block in blocks for start in block.starts)
        self._roles = {role: number for number, role in enumerate(roles)}
        self._listed = list(self._others)
        self.grammar = self._assembled(blocks)
        self.weighted = bool(self.grammar.constraints.scores.any())

    def _top(self, category: str, length: int) -> int:
        """The kind of node at the top of a chain."""
        return self._bottom[category] + len(self._bottom) * (category in self._chained[length])

    def _node(self, kind: Any, length: Any) -> Any:
        """Of a span that starts at 0. One that starts later has a number greater by its start."""
        return (length * self._kinds + kind) * max(1, len(self.words))

    def _block(self, starts: range, length: int, chains: bool, rows: list[tuple[Expansion, int, int]]) -> _Roles:
        """From each filler's expansion, and the kinds of node that it supplies and needs."""
        fillers = [self._others.setdefault(row[0], len(self._others)) for row in rows]
        kinds = np.array([(*row[1:], _NO_NODE) for row in rows], np.int64).reshape(-1, 3)
        nodes = np.where(kinds == _NO_NODE, _NO_NODE, self._node(kinds, length))
        block = _Roles(starts, length, chains, np.array(fillers, np.int64), nodes)
        return _or_nothing(block) if chains or not rows else block

    def _empty_block(self) -> _Roles:
        start = self.table.start
        return self._block(
            range(1), 0, False, [(x, self._top(start, 0), _NO_NODE) for x in self.table.empty.get(start, ())]
        )

    def _word_blocks(self) -> Iterator[_Roles]:
        for start, word in enumerate(self.words):
            own = self.table.words.get(word, {})
            rows = [(each, self._bottom[name], _NO_NODE) for name, each in own.items() if name in self.table.pairs]
            yield self._block(range(start, start + 1), 1, False, rows)

    def _chain_blocks(self) -> Iterator[_Roles]:
        parts = {part for pair in self._pairs for part in pair.parts}
        for length in range(1, len(self.words) + 1):
            wanted = {self.table.start} if length == len(self.words) else parts
            chains = (chain for top in sorted(self._chained[length] & wanted) for chain in self.table.chains[top])
            fitting = [chain for chain in chains if chain.parts[0] in self._bottoms[length]]
            if rows := [(chain, self._top(chain.category, length), self._bottom[chain.parts[0]]) for chain in fitting]:
                yield self._block(range(len(self.words) - length + 1), length, True, rows)

    def _pair_blocks(self, bindings: int) -> list[_Roles]:
        kinds = [[self._bottom[name] for name in (pair.category, *pair.parts)] for pair in self._pairs]
        whole, left, right = np.array(kinds, np.int64).reshape(-1, 3).T
        tops, blocks = np.full((len(self._tops), len(self._bottom)), _NO_NODE), []
        for length, names in enumerate(self._tops):
            tops[length, [self._bottom[name] for name in names]] = [self._top(name, length) for name in names]
        holds = tops != _NO_NODE
        for length in range(2, len(self.words) + 1):
            starts, splits = range(len(self.words) - length + 1), np.arange(1, length)
            shorter, pairs = np.nonzero(holds[splits][:, left] & holds[length - splits][:, right])
            if (bindings := bindings + len(starts) * (len(pairs) + 1)) > MAX_BINDINGS:
                raise TooLarge(
                    f"a network of over {MAX_BINDINGS:,} bindings is too large, whether or not the sentence is "
                    "grammatical; use a shorter sentence or a smaller grammar"
                )
            split = shorter + 1
            first = self._node(tops[split, left[pairs]], split)
            second = self._node(tops[length - split, right[pairs]], length - split) + split
            nodes = np.stack([self._node(whole[pairs], length), first, second], axis=1)
            if len(pairs):
                fillers = len(self._others) + shorter * len(self._pairs) + pairs
                blocks.append(_or_nothing(_Roles(starts, length, False, fillers, nodes)))
        return blocks

    def _assembled(self, blocks: list[_Roles]) -> ConstrainedGrammar:
        nodes, signs, counts = [], [], []
        for block in blocks:
            linked, spans = block.nodes != _NO_NODE, len(block.starts)
            nodes.append(np.add.outer(block.starts, block.nodes[linked], dtype=np.int32).ravel())
            signs.append(np.tile(np.broadcast_to([1.0, -1.0, -1.0], linked.shape)[linked], spans))
            counts.append(np.tile(linked.sum(axis=1), spans))
        used, root = np.zeros(self._node(0, len(self.words) + 1), bool), self._root()
        used[root] = used[linked_nodes := np.concatenate(nodes)] = True
        numbers, ends = np.cumsum(used, dtype=np.int32) - 1, np.cumsum(np.concatenate([[0], *counts]), dtype=np.int32)
        shape = numbers[-1] + 1, len(ends) - 1
        matrix = scipy.sparse.csc_array((np.concatenate(signs), numbers[linked_nodes], ends), shape)
        targets = np.arange(shape[0]) == numbers[root]

        numbered = np.concatenate([np.tile(block.fillers, len(block.starts)) for block in blocks])
        present = np.bincount(numbered) > 0
        self._fillers, filler_index = np.flatnonzero(present), (np.cumsum(present) - 1)[numbered]
        pair_scores = np.resize([pair.score for pair in self._pairs], len(present))
        scores = np.concatenate([[each.score for each in self._listed], pair_scores])[self._fillers]
        sizes = [len(block.fillers) for block in blocks for _ in block.starts]
        roles = [f"{start}:{start + length}{' chain' * chains}" for start, length, chains in self._roles]
        # Enough that no rule is worth a missing part. A greater penalty would hide the scores from noisy dynamics.
        penalty = 1 + 2 * float(np.abs(scores).max())
        fillers, role_index = map(str, self._fillers.tolist()), np.arange(len(roles)).repeat(sizes)
        return ConstrainedGrammar(
            list(fillers), roles, filler_index, role_index, scores[filler_index], matrix, targets * 1.0, penalty
        )

    def _root(self) -> int:
        return self._node(self._top(self.table.start, len(self.words)), len(self.words))

    def _filler(self, binding: int) -> tuple[Expansion, int]:
        """Its expansion and, for a pair, the number of words in its left part."""
        if (number := int(self._fillers[self.grammar.filler_index[binding]])) < len(self._listed):
            return self._listed[number], 0
        shorter, pair = divmod(number - len(self._listed), len(self._pairs))
        return self._pairs[pair], shorter + 1

    def bindings_of(self, state: Mapping[str, str]) -> np.ndarray:
        """The binding that each role holds. Unlike the grammar's own look-up, this needs no table of them all."""
        grammar = self.grammar
        held = self._fillers.searchsorted([int(state[role]) for role in grammar.roles])
        return np.flatnonzero(grammar.filler_index == held[grammar.role_index])

    def rivals(self, binding: int) -> np.ndarray:
        """The bindings of its role that supply the same node, itself among them."""
        grammar, matrix = self.grammar, self.grammar.constraints.matrix
        own = np.arange(*grammar.starts[grammar.role_index[binding] :][:2])
        own = own[matrix.indptr[own] < matrix.indptr[own + 1]]
        return own[matrix.indices[matrix.indptr[own]] == matrix.indices[matrix.indptr[binding]]]

    def derivation(self, state: np.ndarray) -> Derivation:
        """Of a legal state, given as the binding that each role holds."""
        bindings: list[int] = []
        used: list[Expansion] = []

        def held(start: int, length: int, chains: bool) -> tuple[Expansion, int]:
            bindings.append(int(state[self._roles[start, length, chains]]))
            return self._filler(bindings[-1])

        def written(category: str, start: int, length: int) -> str:
            chained = category in self._chained[length]
            chain = held(start, length, True)[0] if chained else self.table.chains[category][0]
            below, split = held(start, length, False)
            used.extend([chain, below])
            spans = (start, split), (start + split, length - split)
            parts = [written(part, *span) for part, span in zip(below.parts, spans, strict=False)]
            return filled(chain.brackets, [filled(below.brackets, parts or [escaped(self.words[start])])])

        if self.words:
            text = written(self.table.start, 0, len(self.words))
        else:
            used.append(held(0, 0, False)[0])
            text = used[0].brackets
        return Derivation(readable(text), math.fsum(x.score for x in used), bindings, any(x.partial for x in used))


def _or_nothing(block: _Roles) -> _Roles:
    return block._replace(fillers=np.append(0, block.fillers), nodes=np.vstack([[_NO_NODE] * 3, block.nodes]))
