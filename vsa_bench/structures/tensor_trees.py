"""The recursive tensor realisation of trees (Smolensky 2012, 2.2.4).

Role axes come first, the root's child outermost, and the filler's axis last. The paper writes them the other way round.
"""

from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from vsa_bench.algebra.codebook import Codebook
from vsa_bench.algebra.rows import Rows
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import expected, whole_number
from vsa_bench.errors import Unsupported, check_memory, describe_bytes
from vsa_bench.structures.codec import Nodes, TreeCodec, fixed_roles, named, with_terms
from vsa_bench.structures.expressions import as_function
from vsa_bench.structures.functions import TreeFunction
from vsa_bench.structures.linear_maps import WAY_OUT, LinearMap
from vsa_bench.structures.trees import MAX_DEPTH, Path, Tree


class TensorTrees(TreeCodec):
    """The paper's vector and no more: a position is filled if it holds over half a symbol, so scale matters.

    Args:
        codebook: Holds every symbol of the trees, in a tensor product.
        children: The most children that a node may have: at most, and by default, the scheme's role_dim.

    >>> import vsa_bench as vsa
    >>> book = vsa.scheme("tpr:role_dim=2", 16).codebook(["a", "b"])
    >>> codec = TensorTrees(book)
    >>> tree = codec.cons0(book["a"]) + codec.cons1(book["b"])
    >>> [str(codec.decode(part)) for part in (tree, codec.ex0(tree), codec.ex1(tree), codec.ex_root(tree))]
    ['[a b]', 'a', 'b', '[]']
    >>> codec.decode(codec.compile("cons1(s)")(codec.role((0,)) * book["a"]))
    read_tree('[[] [a]]')
    >>> neurons = codec.activations(tree, depth=1)
    >>> neurons.nbytes == codec.bytes_for(1), codec.decode(codec.from_activations(neurons))
    (True, read_tree('[a b]'))
    """

    def __init__(self, codebook: Codebook, children: int | None = None) -> None:
        scheme = named(codebook).scheme
        self.role_dim = scheme.embed(fixed_roles(scheme, 1, "children")).shape[1]
        super().__init__(codebook, self.role_dim if children is None else children)
        if self.children > self.role_dim:
            raise Unsupported(f"{self.children} children need independent roles; set role_dim to at least that")
        self._layouts: dict[int, Rows] = {}

    def bytes_for(self, depth: int) -> float:
        """The size of the vector of any tree of that ``depth``."""
        return sum(map(self.scheme.binding.bytes_at_depth, range(depth + 1)))

    def check(self, tree: Tree) -> None:
        what = f"a tree {tree.depth} deep is a tensor of {describe_bytes(self.bytes_for(tree.depth))}, and building it"
        check_memory(self._work_bytes(tree), what, WAY_OUT)
        super().check(tree)

    def _vector_bytes(self, forest: Sequence[Tree]) -> float:
        return self.bytes_for(max((tree.depth for tree in forest), default=0))

    def _work_bytes(self, tree: Tree) -> float:
        return (tree.shape[()] + 3) * self.bytes_for(tree.depth)

    def role(self, path: Path) -> Vector:
        """The tensor product of the roles along a ``path`` of children; for the root, the number 1."""
        roles = [self._child_roles[child] for child in expected(path, tuple | list, "a tuple of children")]
        first = self._child_roles[0]
        return reduce(self.scheme.bind, roles) if roles else self.scheme.bind(self.scheme.inverse(first), first)

    # The linear maps of Theorem 2.2.5

    def cons0(self, vectors: Vector) -> Vector:
        """Each of the ``vectors`` as the left child of a new node."""
        return self.scheme.bind(self._child_roles[0], vectors)

    def cons1(self, vectors: Vector) -> Vector:
        """Each of the ``vectors`` as the right child of a new node."""
        return self.scheme.bind(self._child_roles[1], vectors)

    def ex0(self, vectors: Vector) -> Vector:
        """The left child of each of the ``vectors``."""
        return self.scheme.unbind(self._child_roles[0], vectors)

    def ex1(self, vectors: Vector) -> Vector:
        """The right child of each of the ``vectors``."""
        return self.scheme.unbind(self._child_roles[1], vectors)

    def ex_root(self, vectors: Vector) -> Vector:
        """The symbol at the root of each of the ``vectors``."""
        return self._within(self.scheme.own(vectors), self._symbol.rows)

    @cached_property
    def _symbol(self) -> Vector:
        return self.codebook[0]

    def _within(self, vectors: Vector, like: Rows) -> Vector:
        """The projection on the blocks that ``like`` has."""
        space = self.scheme.space
        return Vector(self.scheme, space.unembed(space.embed(vectors.rows, like), like), vectors.single)

    def layout(self, depth: int) -> Rows:
        """An empty batch with a block for every depth up to that."""
        if whole_number(depth, "depth") not in self._layouts:
            size = self.bytes_for(whole_number(depth, "depth", 0, MAX_DEPTH))
            check_memory(3 * size, f"building a tensor {depth} deep", WAY_OUT)
            full = reduce(lambda below, _: self.cons0(below) + self._symbol, range(depth), self._symbol)
            self._layouts[depth] = full.rows.take(np.empty(0, np.intp))
        return self._layouts[depth]

    def depth_for(self, components: int) -> int:
        """The depth of the shallowest tree whose vector has that many components."""
        return next((depth for depth in range(MAX_DEPTH) if self.bytes_for(depth) >= 4 * components), MAX_DEPTH)

    def activations(self, vectors: Vector, depth: int) -> np.ndarray:
        """The neural coordinates (2.3.1) of the ``vectors`` down to that ``depth``, as `LinearMap.matrix` takes them.

        Their shape is (neurons,), or (n, neurons) for a batch of n.
        """
        return self.scheme.embed(self._within(self.scheme.own(vectors), self.layout(depth)))

    def from_activations(self, activations: np.ndarray) -> Vector:
        """The vectors with these ``activations``, of shape (neurons,) or (n, neurons). Their length gives the depth."""
        like = self.layout(self.depth_for(np.shape(activations)[-1] if np.ndim(activations) else 0))
        return self.scheme.from_numpy(activations, like=Vector(self.scheme, like))

    def compile(self, function: TreeFunction | str) -> LinearMap:
        """The `LinearMap` that computes a tree ``function``, or its text."""
        if self.scheme.binding.fuses_as != "outer":
            raise Unsupported(
                f"a tree function is compiled for the outer product, and {type(self.scheme.binding).__name__} "
                'has a binding of its own; if that is the same, declare fuses_as = "outer"'
            )
        return LinearMap(self, as_function(function))

    def apply(self, function: TreeFunction | str, vectors: Vector) -> Vector:
        return self.compile(function)(vectors)

    def _encode(self, nodes: Nodes) -> Vector:
        below: Vector | None = None
        for level in nodes.levels():
            sums = self.scheme.scale(self.codebook[np.maximum(level.symbol, 0)], level.symbol >= 0)
            if below is not None:
                sums = with_terms(sums, below, level.children)
            if level.paths[0]:
                below = self.scheme.bind(self._child_roles[level.places()], sums)
        return sums

    def _lengths(self, vectors: Vector) -> np.ndarray:
        points = self.scheme.space.embed(vectors.rows)
        return np.sqrt(np.vecdot(points, points)) / self.scheme.space.symbol_length

    def _decode(self, vectors: Vector) -> list[Tree]:
        scheme, names = self.scheme, self.codebook.names
        symbols: list[dict[Path, str]] = [{} for _ in range(len(vectors))]
        positions: list[tuple[int, Path]] = [(row, ()) for row in range(len(vectors))]
        seen, roots = [], []
        while positions:
            seen += positions
            roots.append(self.ex_root(vectors))
            if len(positions) < self.children:  # whichever way takes fewer calls
                parts = [scheme.unbind(self._child_roles, vector) for vector in vectors]
                positions = [(row, (*path, child)) for row, path in positions for child in range(self.children)]
            else:
                parts = [scheme.unbind(role, vectors) for role in self._child_roles]
                positions = [(row, (*path, child)) for child in range(self.children) for row, path in positions]
            filled = [self._lengths(part) > 0.5 for part in parts]
            vectors = scheme.stack([part[kept] for part, kept in zip(parts, filled, strict=True)])
            positions = [positions[place] for place in np.flatnonzero(np.concatenate(filled)).tolist()]
        if roots:
            fillers = scheme.stack(roots)
            lengths = self._lengths(fillers)
            places = np.flatnonzero(lengths > 0.5)
            found = scheme.cleanup(fillers[places], self.codebook)
            present = (found.score * lengths[places] > 0.5) & (found.index >= 0)
            for place, index in zip(places[present].tolist(), found.index[present].tolist(), strict=True):
                symbols[seen[place][0]][seen[place][1]] = names[index]
        return [Tree.unchecked(each) for each in symbols]
