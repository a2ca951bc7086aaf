"""PC functions as linear maps on tensor products (Smolensky 2012, 4.2 and 4.3).

The paper writes a tensor's axes in the other order, so its ``I (x) W`` is ``kron(W, I)`` here.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property, reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.rows import Rows
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import whole_number
from vsa_bench.errors import Unsupported, check_memory
from vsa_bench.structures.functions import UNCHANGED, SymbolMap, Term, TreeFunction
from vsa_bench.structures.trees import Path

if TYPE_CHECKING:
    from vsa_bench.structures.tensor_trees import TensorTrees

WAY_OUT = "use a smaller role_dim or dim, or a fixed-size scheme such as map"


class FillerMap(NamedTuple):
    """A filler matrix in two thin factors: it reads each old symbol by its dual, and writes the new one."""

    duals: np.ndarray
    targets: np.ndarray

    def matrix(self) -> np.ndarray:
        check_memory(4 * self.duals.shape[1] ** 2, "the filler matrix", WAY_OUT)
        return self.targets.T @ self.duals

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return (points.reshape(-1, self.duals.shape[1]) @ self.duals.T @ self.targets).reshape(points.shape)


class CompiledTerm(NamedTuple):
    """One term of a compiled function: a finite map on the outer role axes, and a matrix on the filler's axis."""

    moves: tuple[Term, ...]
    """W is the sum of each target's role times the dual of its source's."""
    fillers: FillerMap | None
    """None for the identity."""


class _Plan(NamedTuple):
    """The work on inputs of one depth."""

    input: Rows
    output: Rows
    width: int
    steps: list[tuple[np.ndarray, np.ndarray, FillerMap | None]]


class LinearMap:
    """A PC function in the finite form of Theorem 4.3.1. Call it on vectors of trees of any depth.

    Without symbol maps and ``ex_root`` it has one term, ``I (x) W``. `TensorTrees.compile` makes one.

    Args:
        codec: How the trees are held.
        function: What it computes.

    >>> import vsa_bench as vsa
    >>> codec = vsa.tree_codec(vsa.scheme("tpr:role_dim=2", 16).codebook(["a", "b", "c"]))
    >>> swap = codec.compile("cons(ex1(s), ex0(s))")
    >>> codec.decode(swap(codec.encode("[a [b c]]")))
    read_tree('[[b c] a]')
    >>> swap.finite_matrices()[1, 1].shape, swap.matrix(depth=1).shape
    ((2, 2), (24, 24))
    """

    def __init__(self, codec: TensorTrees, function: TreeFunction) -> None:
        self.codec, self.scheme, self.function = codec, codec.scheme, function
        if codec.children < 2:
            raise Unsupported("tree functions need the roles of two children; set role_dim to at least 2")
        groups: dict[tuple[SymbolMap, int | None], list[Term]] = defaultdict(list)
        for term in function.terms:
            groups[term.symbols, len(term.source) if term.root_only else None].append(term)
        self.terms = [CompiledTerm(tuple(moves), self._filler_map(symbols)) for (symbols, _), moves in groups.items()]
        self.growth = max([0, *(len(term.target) - len(term.source) for term in function.terms)])
        """How much deeper than its input an output can be."""
        roles = self.scheme.stack([codec.role((0,)), codec.role((1,))])
        self._roles, self._duals = self.scheme.embed(roles), self.scheme.embed(self.scheme.inverse(roles))
        self._plans: dict[int, _Plan] = {}

    def _filler_map(self, symbols: SymbolMap) -> FillerMap | None:
        if symbols == UNCHANGED:
            return None
        book, (old, duals) = self.codec.codebook, self._symbols_and_duals
        kept = [(place, book.index(new)) for place, name in enumerate(book) if (new := symbols(name)) is not None]
        sources, targets = np.array(kept, int).reshape(-1, 2).T
        return FillerMap(duals[sources], old[targets])

    @cached_property
    def _symbols_and_duals(self) -> tuple[np.ndarray, np.ndarray]:
        symbols = self.scheme.embed(self.codec.codebook)
        count, size = symbols.shape
        if count <= size:
            left, gains, right = np.linalg.svd(symbols.astype(np.float64), full_matrices=False)
            if gains[-1] > 1e-5 * gains[0]:
                return symbols, (left / gains @ right).astype(np.float32)
        raise Unsupported(
            f"a symbol map is a matrix only on independent symbols, and these {count} have "
            f"{size} components; raise dim to at least {max(count, size + 1) * self.codec.role_dim}"
        )

    def _planned(self, depth: int) -> _Plan:
        codec, steps = self.codec, []
        reaches = [[(move, _depths_read(move, depth)) for move in term.moves] for term in self.terms]
        deepest = max((len(m.target) + read[-1] for term in reaches for m, read in term if read), default=0)
        output = codec.layout(deepest)
        starts = [int(codec.bytes_for(level - 1)) // 4 for level in range(max(depth, deepest) + 2)]
        for term, moves in zip(self.terms, reaches, strict=True):
            weights, lines, end = [], [], 0
            for move, read in moves:
                if read:
                    weights += [_along(self._duals, move.source), _along(self._roles, move.target)]
                    places = end, (end := end + len(weights[-2])), (end := end + len(weights[-1]))
                    check_memory(4 * end, "the roles of this function", WAY_OUT)
                for below in read:
                    source, target = starts[len(move.source) + below], starts[len(move.target) + below]
                    lines.append((*places, source, target, starts[below + 1] - starts[below]))
            if lines:
                steps.append((np.concatenate(weights), np.array(lines, kernels.moves.MOVE), term.fillers))
        return _Plan(codec.layout(depth), output, starts[deepest + 1], steps)

    def __call__(self, vectors: Vector) -> Vector:
        vectors, space = self.scheme.own(vectors), self.scheme.space
        size = space.embed(vectors.rows).shape[1]
        if size not in self._plans:
            self._plans[size] = self._planned(self.codec.depth_for(size))
        plan, total = self._plans[size], None
        check_memory(4 * len(vectors.rows) * plan.width, "the output of this function", WAY_OUT)
        points = space.embed(vectors.rows, plan.input)
        for weights, lines, fillers in plan.steps:
            part = kernels.moves.moved(points, weights, lines, plan.width)
            part = part if fillers is None else fillers(part)
            total = part if total is None else np.add(total, part, out=total)
        total = np.zeros((len(points), plan.width), np.float32) if total is None else total
        return Vector(self.scheme, space.unembed(total, plan.output), vectors.single)

    def finite_matrices(self, term: int = 0) -> dict[tuple[int, int], np.ndarray]:
        """The blocks of W for one ``term``, by its number.

        The key (w, r) has the block that writes w role axes and reads r, of shape (role_dim ** w, role_dim ** r).
        """
        blocks: dict[tuple[int, int], np.ndarray] = {}
        for move in self.terms[whole_number(term, "term", 0, len(self.terms) - 1)].moves if self.terms else ():
            axes = len(move.target), len(move.source)
            check_memory(4 * self.codec.role_dim ** sum(axes), "the finite matrix of this function", WAY_OUT)
            block = np.outer(_along(self._roles, move.target), _along(self._duals, move.source))
            blocks[axes] = blocks.get(axes, 0) + block
        return blocks

    def matrix(self, depth: int) -> np.ndarray:
        """The weights of the linear associator (1.2.2) for inputs down to ``depth``, and outputs `growth` deeper.

        Their shape is (outputs, inputs), each as `TensorTrees.activations` lays them out.
        """
        codec, like = self.codec, self.codec.layout(depth)
        size = codec.bytes_for(depth) * codec.bytes_for(depth + self.growth) // 4
        check_memory(size, "the weight matrix", "call the map itself, which needs no such matrix")
        basis = self.scheme.space.unembed(np.eye(int(codec.bytes_for(depth)) // 4, dtype=np.float32), like)
        return codec.activations(self(Vector(self.scheme, basis)), depth + self.growth).T


def _depths_read(move: Term, depth: int) -> range:
    """The depths below a move's source at which it reads an input of that depth."""
    below = depth - len(move.source)
    return range(1 + (min(below, 0) if move.root_only else below))


def _along(roles: np.ndarray, path: Path) -> np.ndarray:
    """The flat tensor product of the roles along a path."""
    return reduce(np.multiply.outer, roles[list(path)], np.ones(1, np.float32)).ravel()
