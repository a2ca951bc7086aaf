"""What every way of holding trees in vectors shares."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vsa_bench.algebra.codebook import Codebook
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.stream import Stream, derive
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import expected, whole_number
from vsa_bench.errors import Unsupported, VsaError, check_memory
from vsa_bench.structures.brackets import as_tree
from vsa_bench.structures.functions import TreeFunction
from vsa_bench.structures.trees import MAX_NODES, Path, Tree

CHUNK_BYTES = 1 << 22
"""Trees are worked on together up to about this size, which stays in the processor's cache."""


def _fixed(scheme: Scheme, draw: Callable[[int, Stream], Any], count: int, label: object, what: str) -> Vector:
    check_memory(count * scheme.space.symbol_bytes, what)
    return Vector(scheme, scheme.space.held(draw, draw(count, Stream(derive(scheme.seed, label))), count))


def fixed_roles(scheme: Scheme, count: int, label: object) -> Vector:
    """Roles that depend on the scheme's seed and a label alone, so that a decoder can draw them again."""
    return _fixed(scheme, scheme.binding.draw_roles, count, label, "the roles")


def fixed_symbols(scheme: Scheme, count: int, label: str) -> Vector:
    """Like `fixed_roles`, for symbols that belong to no codebook."""
    return _fixed(scheme, scheme.space.draw, count, label, "the markers")


def grows(scheme: Scheme) -> bool:
    """Whether the binding of a ``scheme`` makes vectors longer, as a tensor product does.

    >>> import vsa_bench as vsa
    >>> grows(vsa.scheme("tpr", 64)), grows(vsa.scheme("map", 64))
    (True, False)
    """
    return scheme.binding.bytes_at_depth(2) > scheme.binding.bytes_at_depth(1) or scheme.space.kind == "tensor"


def a_scheme(scheme: Scheme) -> Scheme:
    return expected(scheme, Scheme, "a scheme, such as vsa_bench.scheme('map')")


def named(codebook: Codebook) -> Codebook:
    if not len(expected(codebook, Codebook, "named symbols from scheme.codebook(names)")):
        raise VsaError("the codebook is empty")
    return codebook


class Nodes(NamedTuple):
    """Some nodes of a batch of trees, in reading order."""

    tree: np.ndarray
    children: np.ndarray
    symbol: np.ndarray
    """The place of each label in the codebook, or -1."""
    paths: list[Path]

    def levels(self) -> Iterator["Nodes"]:
        """The nodes at each depth, deepest first. Siblings stay together, in the order of their parents."""
        depths = np.array([len(path) for path in self.paths])
        for depth in range(depths.max(), -1, -1):
            at = np.flatnonzero(depths == depth)
            yield Nodes(self.tree[at], self.children[at], self.symbol[at], [self.paths[i] for i in at.tolist()])

    def places(self) -> np.ndarray:
        """Which child of its parent each node is."""
        return np.array([path[-1] for path in self.paths])


def with_terms(sums: Vector, terms: Vector, counts: np.ndarray) -> Vector:
    """Each row of ``sums`` superposed with its own run of ``counts[row]`` terms, which may be none."""
    scheme, some = sums.scheme, counts > 0
    extra = scheme.superpose(terms, groups=counts[some])
    if some.all():
        return sums + extra
    order = np.concatenate([np.flatnonzero(some), np.flatnonzero(~some)])
    return scheme.stack([sums[some] + extra, sums[~some]])[np.argsort(order)]


class TreeCodec:
    """Trees to vectors and back. It keeps nothing of the trees that it has seen. Make one with `tree_codec`.

    Args:
        codebook: Holds every symbol of the trees.
        children: The most children that a node may have.

    >>> import vsa_bench as vsa
    >>> codec = vsa.tree_codec(vsa.scheme("map", 2048).codebook(["a", "b", "c"]), "composed", children=2)
    >>> codec.check(tree := vsa.read_tree("[a [b c]]"))
    >>> codec.decode(codec.apply("ex1(s)", codec.encode(tree)))
    read_tree('[b c]')
    """

    def __init__(self, codebook: Codebook, children: int) -> None:
        self.codebook = named(codebook)
        self.scheme = codebook.scheme
        self.children = whole_number(children, "children", 1, MAX_NODES)
        """The most children that a node may have."""

    def encode(self, trees: Any) -> Vector:
        """One vector for a tree (a `Tree`, its text or an ``nltk.Tree``), or a batch for a list of ``trees``."""
        single = not isinstance(trees, Iterable) or isinstance(trees, str) or hasattr(trees, "treepositions")
        forest = [as_tree(tree) for tree in ([trees] if single else trees)]
        for tree in forest:
            self.check(tree)
        check_memory(2 * len(forest) * self._vector_bytes(forest), f"{len(forest):,} trees", "encode fewer at a time")
        parts = [self._encode(self._nodes(chunk)) for chunk in self._chunks(forest)]
        vectors = parts[0] if len(parts) == 1 else self.scheme.stack(parts)
        return Vector(self.scheme, vectors.rows, single, vectors.totals)

    def decode(self, vectors: Vector) -> Any:
        """The `Tree` in one vector, or a list for a batch. Shape and symbols both come from the ``vectors``."""
        vectors = self.scheme.own(vectors)
        trees = self._decode(vectors.as_batch())
        return trees[0] if vectors.single else trees

    def apply(self, function: TreeFunction | str, vectors: Vector) -> Vector:
        """Compute a tree ``function``, or its text, on the ``vectors`` of trees. It gives one vector for each."""
        raise Unsupported("independent path roles cannot move a subtree; use the encoding 'composed' or 'cons'")

    def check(self, tree: Tree) -> None:
        """Raise `VsaError`, before any memory is taken, if the ``tree`` cannot be encoded."""
        if tree.width > self.children:
            raise VsaError(f"a node has {tree.width} children, and the codec takes {self.children}; raise children")
        check_memory(2 * self._work_bytes(tree), f"a tree of {len(tree.shape):,} nodes", "use a smaller dim")

    @cached_property
    def _child_roles(self) -> Vector:
        return fixed_roles(self.scheme, self.children, "children")

    def _vector_bytes(self, forest: Sequence[Tree]) -> float:
        return 4 * self.scheme.space.real_dim

    def _work_bytes(self, tree: Tree) -> float:
        return 2 * len(tree.shape) * self.scheme.binding.bytes_at_depth(1)

    def _chunks(self, forest: Sequence[Tree]) -> Iterator[Sequence[Tree]]:
        start, largest = 0, 0.0
        for end, tree in enumerate(forest):
            largest = max(largest, size := self._work_bytes(tree))
            if end > start and (end + 1 - start) * largest > CHUNK_BYTES:
                yield forest[start:end]
                start, largest = end, size
        if forest:
            yield forest[start:]

    def _nodes(self, forest: Sequence[Tree]) -> Nodes:
        place = self.codebook.index
        labels = (label for tree in forest for label in map(tree.bindings.get, tree.shape))
        return Nodes(
            np.repeat(np.arange(len(forest)), [len(tree.shape) for tree in forest]),
            np.array([count for tree in forest for count in tree.shape.values()]),
            np.array([-1 if label is None else place(label) for label in labels]),
            [path for tree in forest for path in tree.shape],
        )

    def _encode(self, nodes: Nodes) -> Vector:
        raise NotImplementedError

    def _decode(self, vectors: Vector) -> list[Tree]:
        raise NotImplementedError
