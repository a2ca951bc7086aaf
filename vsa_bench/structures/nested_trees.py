"""The recursive decomposition (2.1.3) in vectors of fixed size, and PC functions on it.

A subtree goes under child i as ``bind(role[i], quote(subtree))``. The quotation keeps the paths 01 and 10 apart
where binding commutes, and keeps 00 from vanishing where it is self-inverse.
"""

from functools import cached_property

import numpy as np

from vsa_bench.algebra.cleanup import Cleanup
from vsa_bench.algebra.codebook import Codebook
from vsa_bench.algebra.rows import Integers
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import whole_number
from vsa_bench.errors import Unsupported
from vsa_bench.structures.codec import Nodes, fixed_roles, with_terms
from vsa_bench.structures.expressions import as_function
from vsa_bench.structures.functions import UNCHANGED, Term, TreeFunction
from vsa_bench.structures.marked_trees import EMPTY, MarkedTrees, Position
from vsa_bench.structures.products import asked_once
from vsa_bench.structures.trees import Path, Tree


@asked_once
def _tells_paths_apart(probe: Scheme) -> bool:
    first, second, symbols = (fixed_roles(probe, 8, label) for label in range(3))

    def under(outer: Vector, inner: Vector) -> Vector:
        return probe.bind(outer, probe.quote(probe.bind(inner, probe.quote(symbols))))

    pairs = (under(first, second), under(second, first)), (under(first, first), symbols)
    return all(probe.similarity(left, right, paired=True).min() < 0.99 for left, right in pairs)


class NestedTrees(MarkedTrees):
    """Recursive ``cons``: each subtree is superposed, and in a thresholding scheme thresholded, in its turn."""

    def __init__(self, codebook: Codebook, children: int) -> None:
        super().__init__(codebook, max(whole_number(children, "children", 1), 2))
        if type(self.scheme.decoder).clean is Cleanup.clean:
            raise Unsupported("a joint decoder needs one role for each label, which only the encoding 'paths' has")
        if not _tells_paths_apart(self.scheme):
            raise Unsupported(
                "this binding and quotation cannot tell the path 01 from 10, or 00 from the root; "
                "use quotation=permutation, or the encoding 'paths'"
            )
        # Unbinding takes a subtree out with its siblings still in it, as crosstalk. Binding it to the same role again
        # would restore them. So a node that a function builds is a joint, with a marker and two roles of its own.
        self._joint = len(self._arity)
        self._arity.append(2)

    @cached_property
    def _child_roles(self) -> Vector:
        scheme = self.scheme
        roles = fixed_roles(scheme, self.children + 2, "children")
        if scheme.binding.exact or scheme.space.kind != "real" or not scheme.superposition.linear:
            return roles
        # No permutation moves the constant vector, so convolution would multiply it by a role's sum at every level.
        array = roles.rows.array()
        offsets = np.broadcast_to(-array.mean(axis=1, keepdims=True), array.shape)
        return Vector(scheme, scheme.space.wrap(offsets)) + roles  # in this order, the roles keep their fast form

    def _lowered(self, vectors: Vector, roles: np.ndarray | int) -> Vector:
        return self.scheme.bind(self._child_roles[roles], self.scheme.quote(vectors))

    def _raised(self, vectors: Vector, roles: np.ndarray | int) -> Vector:
        return self.scheme.unquote(self.scheme.unbind(self._child_roles[roles], vectors))

    def _encode(self, nodes: Nodes) -> Vector:
        below: tuple[Vector, np.ndarray, np.ndarray] | None = None
        for level in nodes.levels():
            labelled = (level.symbol >= 0).astype(int)
            sums, terms = self.scheme.superpose(self._markers_of(level), groups=np.ones_like(labelled)), 1 + labelled
            if labelled.any():
                sums = with_terms(sums, self.codebook[level.symbol[level.symbol >= 0]], labelled)
            if below is not None:
                subtrees, places, their_terms = below
                sums = with_terms(sums, self._lowered(subtrees, places), level.children)
                np.add.at(terms, np.repeat(np.arange(len(terms)), level.children), their_terms)
            sums = self._finished(sums, int(terms.max()))
            below = (sums, level.places(), terms) if level.paths[0] else None
        return sums

    def _finished(self, subtrees: Vector, terms: int) -> Vector:
        rows = subtrees.rows
        if not isinstance(rows, Integers) or subtrees.totals is not None:
            return subtrees
        # A batch has one bound, which would otherwise multiply at every level and overstate a trace's bytes.
        bound = max(terms, int(rows.values.max()), -int(rows.values.min()))
        return Vector(self.scheme, Integers(rows.values.astype(Integers.dtype_for(bound), copy=False), bound))

    def _root_queries(self, traces: Vector) -> Vector:
        return traces

    def _child_queries(
        self, traces: Vector, queries: Vector, parents: np.ndarray, markers: np.ndarray, children: list[Position]
    ) -> Vector:
        roles = np.array([path[-1] for _, path in children]) + self.children * (markers[parents] == self._joint)
        return self._raised(queries[parents], roles)

    def apply(self, function: TreeFunction | str, vectors: Vector) -> Vector:
        """Compute a PC function by unbinding and binding. Only symbol maps and ``ex_root`` clean up labels.

        The output of one call is cleaned up before another works on it; composing the functions first avoids that.
        """
        terms, vectors = as_function(function).terms, self.scheme.own(vectors)
        outputs = [self._applied(terms, vector) for vector in vectors.as_batch()]
        return outputs[0] if vectors.single else self.scheme.stack(outputs)

    def _marker(self, vector: Vector) -> int:
        return max(EMPTY, int(self.scheme.nearest(vector, self.markers).index[0]))

    def _applied(self, terms: tuple[Term, ...], vector: Vector) -> Vector:
        if self._marker(vector) == self._joint:
            vector = self.encode(self.decode(vector))
        subtrees: dict[Path, Vector | None] = {(): vector}
        for path in sorted({term.source[:end] for term in terms for end in range(1, len(term.source) + 1)}):
            parent = subtrees[path[:-1]]
            exists = parent is not None and path[-1] < self._arity[self._marker(parent)]
            subtrees[path] = self._raised(parent, path[-1]) if parent is not None and exists else None
        moved = {t.target: self._relabelled(t, part) for t in terms if (part := subtrees[t.source]) is not None}
        joints = {target[:end] for target in moved for end in range(len(target))}
        parts = {(*joint, child): self.markers[EMPTY] for joint in sorted(joints) for child in (0, 1)}
        parts |= dict.fromkeys(sorted(joints), self.markers[self._joint]) | moved
        for path in parts:
            for child in reversed(path):
                parts[path] = self._lowered(parts[path], self.children + child)
        return self.scheme.superpose(list(parts.values()) or self.markers[EMPTY])

    def _relabelled(self, term: Term, subtree: Vector) -> Vector:
        if term.symbols == UNCHANGED and not term.root_only:
            return subtree
        tree: Tree = self.decode(subtree)
        kept = tree.root if term.root_only else tree
        return self.encode(kept.mapped(term.symbols.table, term.symbols.keeps_others))


class NormalizedTrees(NestedTrees):
    """Recursive ``cons`` that brings every subtree to the length of a symbol, so that deep nodes fade."""

    def _finished(self, subtrees: Vector, terms: int) -> Vector:
        return self.scheme.normalize(subtrees)


class ComposedTrees(NestedTrees):
    """One superposition of path roles that are composed from the children's roles, as in 2.2.4.

    It is the vector of recursive ``cons`` wherever sums are linear, but a thresholding scheme thresholds just once.
    """

    def _encode(self, nodes: Nodes) -> Vector:
        scheme = self.scheme
        if scheme.superposition.linear and scheme.binding.distributive:
            return super()._encode(nodes)
        labelled = np.flatnonzero(nodes.symbol >= 0)
        owners = np.concatenate([np.arange(len(nodes.paths)), labelled])
        fillers = scheme.stack([self._markers_of(nodes), self.codebook[nodes.symbol[labelled]]])
        depths = np.array([len(path) for path in nodes.paths])[owners]
        terms, carried = fillers[:0], np.empty(0, int)
        for depth in range(depths.max(), -1, -1):
            if len(carried):
                terms = self._lowered(terms, np.array([nodes.paths[node][depth] for node in carried.tolist()]))
            terms = scheme.stack([part for part in (terms, fillers[depths == depth]) if part])
            carried = np.concatenate([carried, owners[depths == depth]])
        trees = nodes.tree[carried]
        return scheme.superpose(terms[np.argsort(trees, kind="stable")], groups=np.bincount(trees))
