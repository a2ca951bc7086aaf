"""A context-free grammar as a second-order Harmonic Grammar over tree positions (Smolensky 2012, 5.1.2).

Harmonic Normal Form replaces the i-th rule ``A -> B C`` by ``A -> A[i]`` and ``A[i] -> B C``, so that a tree is
legal if each parent and child are. A node costs 1 for each link that it needs, and a legal link earns 2.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from vsa_bench.checks import one_of, whole_number
from vsa_bench.errors import TooLarge, VsaError, unknown_name
from vsa_bench.grammar.rewriting.expansions import escaped
from vsa_bench.grammar.rewriting.rules import Symbol, as_grammar, words_of
from vsa_bench.harmony.grammar import HarmonicGrammar
from vsa_bench.structures.brackets import as_tree
from vsa_bench.structures.trees import MAX_DEPTH, Path, Tree

MAX_BINDINGS = 500_000
EMPTY = "(empty)"


def _role(path: Path) -> str:
    return ".".join(["root", *map(str, path)])


class NormalForm:
    """Fillers are the categories ``A``, the rules ``A[i]`` and the terminals, in their quotes.

    ``starts`` names the start symbols, where there are several.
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
            self.links |= {(str(left), 0, rule), *((rule, place, str(child)) for place, child in enumerate(right))}

    def _bias(self, filler: str, path: Path) -> int:
        return (not path and filler in self.starts) - self.costs[filler]

    def _filler(self, label: str, is_leaf: bool) -> str:
        if label in self._words and (is_leaf or label not in self.costs):
            return self._words[label]
        one_of(label, "symbol", self.costs)
        return label

    def harmony(self, tree: Any) -> int:
        """Of a tree in normal form, such as ``(F (F[1] B E))``: 0 if it is legal or empty, and otherwise less."""
        tree = as_tree(tree)
        fillers = {path: self._filler(label, not tree.shape[path]) for path, label in tree.bindings.items()}
        if "" in self.costs:  # then a node with no label is of that category
            fillers = {path: "" for path, children in tree.shape.items() if children} | fillers
        links = sum((fillers.get(path[:-1]), path[-1], child) in self.links for path, child in fillers.items() if path)
        return 2 * links + sum(self._bias(filler, path) for path, filler in fillers.items())

    def harmonic_grammar(self, depth: int) -> HarmonicGrammar:
        """Over the positions of every tree up to ``depth`` rules deep. All but the root may stay empty."""
        most_children = max(place for _, place, _ in self.links) + 1
        paths: list[Path] = [()]
        level = paths
        for step in range(2 * whole_number(depth, "depth", 1, MAX_DEPTH // 2)):
            children = most_children if step % 2 else 1
            if (len(paths) + len(level) * children) * len(self.costs) > MAX_BINDINGS:
                raise TooLarge(f"trees {depth} rules deep need over {MAX_BINDINGS:,} bindings; lower the depth")
            level = [(*path, place) for path in level for place in range(children)]
            paths = paths + level
        links = sorted(self.links)
        return HarmonicGrammar(
            [*self.costs, EMPTY],
            map(_role, paths),
            {(filler, _role(path)): self._bias(filler, path) for path in paths for filler in self.costs},
            [
                ((parent, _role(path[:-1])), (child, _role(path)), 2)
                for path in paths[1:]
                for parent, place, child in links
                if place == path[-1]
            ],
            allowed={_role(()): self.costs},
        )

    @staticmethod
    def tree(state: dict[str, str]) -> Tree:
        """A state of `harmonic_grammar` as a tree in normal form."""
        filled = {role: filler for role, filler in state.items() if filler not in (EMPTY, "")}
        return Tree.from_bindings({tuple(map(int, role.split(".")[1:])): filler for role, filler in filled.items()})
