"""Harmonic Grammars whose penalties are squared linear constraints, kept as constraints."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench.checks import as_array, check_finite, positive, real_array
from vsa_bench.errors import VsaError, check_memory
from vsa_bench.harmony.bindings import Bindings
from vsa_bench.harmony.grammar import Amounts, HarmonicGrammar

MAX_BINDINGS = 10_000_000
_BYTES_A_WEIGHT = 100  # with the copies that a dynamics makes


class Constraints(NamedTuple):
    """A state is *legal* if its activations c have ``matrix @ c == targets``, and it holds no barred binding."""

    matrix: Any
    """Sparse, by columns, of shape (constraints, bindings)."""
    targets: np.ndarray
    scores: np.ndarray
    """Of shape (bindings,). With the input, they add up to a legal state's Harmony."""
    barred: np.ndarray
    """Booleans, of shape (bindings,)."""
    penalty: float
    multipliers: np.ndarray | None = None
    """Of shape (constraints,): where the multiplier units start, if not at 0."""


class ConstrainedGrammar(HarmonicGrammar):
    """Harmony is ``scores @ c - penalty * |matrix @ c - targets| ** 2``, for activations c.

    A constraint on n bindings stands for n^2 weights. The `multipliers` dynamics works on the constraints themselves,
    and `bias` and `weights` are written out only when something else asks for them.

    Args:
        fillers, roles, filler_index, role_index: The bindings, as for `HarmonicGrammar.from_arrays`.
        scores: Of shape (bindings,), or by the names of bindings.
        matrix: Whole numbers, dense or sparse, of shape (constraints, bindings).
        targets: Whole numbers, of shape (constraints,).
        penalty: By default, enough that, without input, every legal state beats every other.

    >>> same = [[1, 0, -1, 0]]  # x holds a exactly when y does
    >>> grammar = ConstrainedGrammar(["a", "b"], ["x", "y"], [0, 1, 0, 1], [0, 0, 1, 1], [2, 0, 0, 3], same, [0])
    >>> grammar.harmony({"x": "b", "y": "b"}), grammar.harmony({"x": "a", "y": "b"})
    (3.0, -1.0)
    """

    constraints: Constraints

    def __init__(
        self,
        fillers: Iterable[str],
        roles: Iterable[str],
        filler_index: Any,
        role_index: Any,
        scores: Amounts | None,
        matrix: Any,
        targets: Any,
        penalty: float | None = None,
    ) -> None:
        Bindings.__init__(self, fillers, roles)
        self._take(filler_index, role_index, MAX_BINDINGS)
        self.input, self.clamp = np.zeros(len(self)), {}
        scores, firsts = self.amounts(scores, "scores"), self.starts[:-1]
        matrix = matrix if scipy.sparse.issparse(matrix) else as_array(matrix, "the constraints")
        if matrix.ndim != 2 or matrix.shape[1] != len(self) or matrix.dtype.kind not in "biuf":
            raise VsaError(f"the constraints must be a real matrix with a column for each of {len(self):,} bindings")
        matrix = scipy.sparse.csc_array(matrix, dtype=np.float64)
        check_finite(matrix.data, "the constraints")
        targets = real_array(targets, "the targets", matrix.shape[0], (1,))
        if any((np.rint(each) != each).any() for each in (matrix.data, targets)):
            raise VsaError("the constraints and their targets must be whole numbers")
        if penalty is None:
            penalty = 1 + float((np.maximum.reduceat(scores, firsts) - np.minimum.reduceat(scores, firsts)).sum())
        barred = np.zeros(len(self), bool)
        self.constraints = Constraints(matrix, targets, scores, barred, positive(penalty, "the penalty"))

    def barring(self, barred: Any, multipliers: Any = None) -> ConstrainedGrammar:
        """This grammar, with the penalty on each binding for which ``barred``, of shape (bindings,), is true.

        ``multipliers``, of shape (constraints,), is where runs start: those of an earlier `Proof` save them time.

        >>> grammar = ConstrainedGrammar(["a", "b"], ["x"], [0, 1], [0, 0], [1, 0], [[1, 1]], [1])
        >>> grammar.barring([True, False]).harmony({"x": "a"})
        -1.0
        """
        if (barred := as_array(barred, "barred")).shape != (len(self),) or barred.dtype != bool:
            raise VsaError(f"barred must be true or false for each of {len(self):,} bindings")
        if multipliers is not None:
            multipliers = real_array(multipliers, "the multipliers", len(self.constraints.targets), (1,))
        changed = copy.copy(self)
        changed.constraints = self.constraints._replace(barred=barred, multipliers=multipliers)
        vars(changed).pop("bias", None)
        return changed

    def faults(self, indices: np.ndarray) -> np.ndarray:
        """For each row of ``indices``, the squared misses of the constraints plus the barred bindings: 0 if legal.

        >>> grammar = ConstrainedGrammar(["a", "b"], ["x"], [0, 1], [0, 0], [0, 0], [[2, 0]], [0])
        >>> grammar.faults([[0], [1]]).tolist()
        [4.0, 0.0]
        """
        rows, (matrix, targets, _, barred, *_) = self._checked_rows(indices), self.constraints
        misses = []
        for row in rows:  # SciPy's own indexing takes longer than a small search
            counts = matrix.indptr[row + 1] - matrix.indptr[row]
            links = np.arange(counts.sum()) + (matrix.indptr[row + 1] - counts.cumsum()).repeat(counts)
            misses.append(np.bincount(matrix.indices[links], matrix.data[links], len(targets)) - targets)
        return np.array([miss @ miss for miss in misses]) + barred[rows].sum(axis=1)

    def harmonies(self, indices: np.ndarray) -> np.ndarray:
        rows, constraints = self._checked_rows(indices), self.constraints
        return (constraints.scores[rows] + self.input[rows]).sum(axis=1) - constraints.penalty * self.faults(rows)

    @cached_property
    def bias(self) -> np.ndarray:  # type: ignore[override]
        matrix, targets, scores, barred, penalty, _ = self.constraints
        # The targets' own square is a constant, which joins the bias of whatever fills the first role.
        return scores + penalty * (2 * targets @ matrix - barred - targets @ targets * (self.role_index == 0))

    @cached_property
    def weights(self) -> Any:
        matrix = self.constraints.matrix
        pairs = float(np.square(np.bincount(matrix.indices), dtype=float).sum())
        check_memory(_BYTES_A_WEIGHT * pairs, "the constraints, as weights on pairs,", "use the multipliers dynamics")
        return scipy.sparse.csr_array(-2 * self.constraints.penalty * (matrix.T @ matrix)).sorted_indices()

    def reweighted(self, bias: np.ndarray, weights: Any) -> HarmonicGrammar:
        plain = HarmonicGrammar.__new__(HarmonicGrammar)
        vars(plain).update(vars(self), constraints=None)
        return plain.reweighted(bias, weights)

    def _without(self, held: np.ndarray, kept: np.ndarray) -> HarmonicGrammar:
        """What the clamped bindings supply is taken off the targets."""
        free, (matrix, targets, scores, barred, penalty, multipliers) = copy.copy(self), self.constraints
        free._keep(kept)
        free.input, free.clamp = self.input[kept], {}
        left = targets - matrix @ np.bincount(held, minlength=len(self))
        free.constraints = Constraints(matrix[:, kept], left, scores[kept], barred[kept], penalty, multipliers)
        vars(free).pop("bias", None)
        vars(free).pop("weights", None)
        return free

    def clamped_harmony(self, kept: np.ndarray) -> float:
        held, constraints = np.setdiff1d(self.some_indices(self.clamp), kept), self.constraints
        return float(
            (constraints.scores[held] + self.input[held] - constraints.penalty * constraints.barred[held]).sum()
        )

    def __repr__(self) -> str:
        sizes = f"{len(self.fillers)} fillers, {len(self.roles)} roles, {len(self)} bindings"
        return f"<ConstrainedGrammar: {sizes}, {len(self.constraints.targets)} constraints>"
