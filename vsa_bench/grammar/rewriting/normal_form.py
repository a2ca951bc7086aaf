"""A context-free grammar as a second-order Harmonic Grammar over tree positions (Smolensky 2012, 5.1.2).

Harmonic Normal Form replaces the i-th rule ``A -> B C`` by ``A -> A[i]`` and ``A[i] -> B C``, so that a tree is
legal if each parent and child are. A node costs 1 for each link that it needs, and a legal link earns 2.
"""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy

from vsa_bench.checks import one_of, whole_number
from vsa_bench.errors import TooLarge, VsaError, check_memory, unknown_name
from vsa_bench.grammar.rewriting.expansions import escaped
from vsa_bench.grammar.rewriting.rules import Symbol, as_grammar, words_of
from vsa_bench.harmony.grammar import HarmonicGrammar
from vsa_bench.structures.brackets import as_tree
from vsa_bench.structures.trees import MAX_DEPTH, Path, Tree

MAX_BINDINGS = 500_000
EMPTY = "(empty)"
_WORD_NUMBER = re.compile(r"""(?<=['"])@\d+$""")


def _role(path: Path) -> str:
    return ".".join(["root", *map(str, path)])


def _ones(places: list[tuple[int, int]], shape: tuple[int, int]) -> Any:
    return scipy.sparse.csr_array((np.ones(len(places)), tuple(np.array(places, int).reshape(-1, 2).T)), shape)


def _word_penalties(paths: list[Path], leaves: list[Path], fillers: int, words: int) -> tuple[Any, Any]:
    """From positions to the words' roles, and among those. The words are the last fillers of a position."""
    number = {path: place for place, path in enumerate(paths)}
    here = _ones([(number[leaf], place) for place, leaf in enumerate(leaves)], (len(paths), len(leaves)))
    own = np.eye(fillers)[:, fillers - words :, None].transpose(1, 0, 2)
    misplaced = [scipy.sparse.kron(here, 1 - word) + scipy.sparse.kron(1 - here.toarray(), word) for word in own]
    disordered = scipy.sparse.kron(np.eye(words, k=1), np.tril(np.ones((len(leaves),) * 2)))
    return -scipy.sparse.hstack(misplaced), -disordered


class NormalForm:
    """Fillers are the categories ``A``, the rules ``A[i]`` and the terminals, in their quotes.

    Args:
        grammar: Context-free, in any form that `parse` takes. A weight counts only if it is 0.
        starts: The start symbols, where there are several.

    >>> NormalForm("S -> 'a' 'b'").costs
    {'S': 2, "'a'": 1, "'b'": 1, 'S[1]': 3}
    """

    def __init__(self, grammar: Any, starts: str | Iterable[str] | None = None) -> None:
        grammar = as_grammar(grammar)
        grammar.require_context_free("Harmonic Normal Form")
        categories = [symbol.name for symbol in grammar.symbols if not symbol.terminal]
        self.starts = {grammar.start.name} if starts is None else set(words_of(starts))
        for name in self.starts.difference(categories):
            raise VsaError(unknown_name("start symbol", name, categories))
        self.costs = {str(symbol): 1 if symbol.terminal else 2 for symbol in grammar.symbols}
        if len(self.costs) < len(grammar.symbols):
            raise VsaError("a category is spelled as a word is, in quotes; rename the category")
        terminals = (symbol for symbol in grammar.symbols if symbol.terminal)
        self._words = {spelling: str(each) for each in terminals for spelling in (escaped(each.name), each.name)}
        self.links: set[tuple[str, int, str]] = set()
        """Each legal parent, place of a child, and child."""
        numbers: Counter[Symbol] = Counter()
        for (left,), right in grammar.rules:
            numbers[left] += 1
            rule = f"{left}[{numbers[left]}]"
            self.costs[rule] = 1 + len(right)
            if ((left,), right) in grammar.scores:
                self.links |= {(str(left), 0, rule), *((rule, place, str(child)) for place, child in enumerate(right))}
        self._widest = max(1, *(len(rule.right) for rule in grammar.rules))

    def _bias(self, filler: str, path: Path) -> int:
        return (not path and filler in self.starts) - self.costs[filler]

    def _filler(self, label: str, is_leaf: bool) -> str:
        if label in self._words and (is_leaf or label not in self.costs):
            return self._words[label]
        one_of(label, "symbol", self.costs)
        return label

    def harmony(self, tree: Any) -> int:
        """Of a tree in normal form, such as ``(F (F[1] B E))``: 0 if it is legal or empty, and otherwise less.

        >>> [NormalForm("S -> 'a' 'b'").harmony(tree) for tree in ("(S (S[1] a b))", "(S (S[1] a a))")]
        [0, -2]
        """
        tree = as_tree(tree)
        fillers = {path: self._filler(label, not tree.shape[path]) for path, label in tree.bindings.items()}
        if "" in self.costs:  # then a node with no label is of that category
            fillers = {path: "" for path, children in tree.shape.items() if children} | fillers
        links = sum((fillers.get(path[:-1]), path[-1], child) in self.links for path, child in fillers.items() if path)
        return 2 * links + sum(self._bias(filler, path) for path, filler in fillers.items())

    def _positions(self, depth: int, reachable: bool) -> dict[Path, set[str]]:
        """Each position, with the symbols that it may hold: all, or those that some chain of links can put there."""
        every, below = set(self.costs), defaultdict(set)
        for parent, place, child in self.links:
            below[parent, place].add(child)
        positions: dict[Path, set[str]] = {(): self.starts if reachable else every}
        level = dict(positions)
        for step in range(2 * whole_number(depth, "depth", 1, MAX_DEPTH // 2)):
            places = range(self._widest if step % 2 else 1)
            if (len(positions) + len(level) * len(places)) * len(every) > MAX_BINDINGS:
                raise TooLarge(f"trees {depth} rules deep need over {MAX_BINDINGS:,} bindings; lower the depth")
            level = {
                (*path, place): held
                for (path, parents), place in itertools.product(level.items(), places)
                if (held := set().union(*(below[parent, place] for parent in parents)) if reachable else every)
            }
            positions |= level
        return positions

    def _tree_penalties(self, paths: list[Path], symbols: list[str]) -> tuple[np.ndarray, Any]:
        """The biases, and the weights from parents to children, where each position may hold any of these symbols."""
        number, columns = {path: place for place, path in enumerate(paths)}, defaultdict(list)
        for column, symbol in enumerate(symbols):
            columns[symbol].append(column)
        children = np.array([self.costs.get(symbol, 0) - 1 for symbol in symbols])
        bias, weights = np.zeros((len(paths), len(symbols))), 0
        bias[0] -= [symbol not in self.starts for symbol in symbols]
        for place in range(self._widest):
            needs, legal = 1.0 * (children > place), np.zeros((len(symbols),) * 2)
            for parent, _, child in (link for link in self.links if link[1] == place):
                legal[np.ix_(columns[parent], columns[child])] = 1
            bias[[(*path, place) not in number for path in paths]] -= needs
            edges = [(number[path[:-1]], number[path]) for path in paths[1:] if path[-1] == place]
            unpaid = 2 * legal - needs[:, None] - (children >= 0)
            weights += scipy.sparse.kron(_ones(edges, (len(paths),) * 2), unpaid, "csr")
        return bias.ravel(), weights

    def harmonic_grammar(self, depth: int, sentence: str | Iterable[str] | None = None) -> HarmonicGrammar:
        """The Harmonic Grammar over tree positions. All but the root may stay empty.

        A node's cost is shared out among its links, so that every weight is a penalty on a link that fails. No state's
        Harmony changes by that, and the default dynamics gets much further on penalties than on rewards.

        Args:
            depth: The most rules on a path from the root.
            sentence: If given, the leaves must spell it. Its words, numbered as in ``'dog'@2``, are then the only
                terminals, and a further role for each holds its position. A position then has only the symbols that
                the grammar can put there, in whatever sentence.

        >>> from vsa_bench.harmony import anneal
        >>> form = NormalForm("S -> 'a' S | 'b'")
        >>> best = anneal(form.harmonic_grammar(2, "a b")).best
        >>> best.harmony, best.state["word 2"], best.state["root.0.1.0.0"]
        (0.0, 'at root.0.1.0.0', "'b'@2")
        """
        words = [] if sentence is None else [str(Symbol(word, True)) for word in words_of(sentence)]
        dropped = set() if sentence is None else set(self._words.values())
        for word in (word for word in words if word not in dropped):
            raise VsaError(f"the grammar lacks {word}")
        symbols = [*(symbol for symbol in self.costs if symbol not in dropped), EMPTY]
        fillers, symbols = symbols + [f"{word}@{place}" for place, word in enumerate(words, 1)], symbols + words
        paths = list(positions := self._positions(depth, reachable=sentence is not None))
        leaves = sorted(path for path in paths if positions[path] & dropped)
        if words and not leaves:
            raise VsaError(f"no tree {depth} rules deep has a word; raise the depth")
        pairs = len(paths) * len(symbols) ** 2 + len(words) * len(leaves) * (3 * len(paths) + len(symbols))
        check_memory(100 * pairs, f"the weights of trees {depth} rules deep", "lower the depth")
        bias, weights = self._tree_penalties(paths, symbols)
        roles, choices = list(map(_role, paths)), [np.arange(len(symbols))] * len(paths)
        if words:
            misplaced, disordered = _word_penalties(paths, leaves, len(symbols), len(words))
            weights = scipy.sparse.block_array([[weights, misplaced], [None, disordered]], format="csr")
            bias = np.pad(bias, (0, len(words) * len(leaves)))
            roles += [f"word {place + 1}" for place in range(len(words))]
            choices += [len(fillers) + np.arange(len(leaves))] * len(words)
            fillers += [f"at {_role(leaf)}" for leaf in leaves]
        allowed = np.array([[x in positions[path] or (x == EMPTY and path != ()) for x in symbols] for path in paths])
        kept = np.flatnonzero(np.pad(allowed.ravel(), (0, len(words) * len(leaves)), constant_values=True))
        indices = np.concatenate(choices)[kept], np.arange(len(roles)).repeat(list(map(len, choices)))[kept]
        return HarmonicGrammar.from_arrays(fillers, roles, *indices, bias[kept], (weights + weights.T)[kept][:, kept])

    @staticmethod
    def tree(state: dict[str, str]) -> Tree:
        """A state of `harmonic_grammar` as a tree in normal form.

        >>> dict(NormalForm.tree({"root": "S", "root.0": "S[1]", "root.0.0": "'a'@1", "root.0.1": "(empty)"}).bindings)
        {(): 'S', (0,): 'S[1]', (0, 0): "'a'"}
        """
        return Tree.from_bindings(
            {
                tuple(map(int, role.split(".")[1:])): _WORD_NUMBER.sub("", filler)
                for role, filler in state.items()
                if filler not in (EMPTY, "") and not role.startswith("word ")
            }
        )
