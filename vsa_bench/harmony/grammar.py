"""Second-order Harmonic Grammars over filler-role bindings."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels
from vsa_bench.checks import check_finite, flag, real, real_array
from vsa_bench.errors import VsaError
from vsa_bench.files import FilePath
from vsa_bench.harmony.bindings import Bindings, State

if TYPE_CHECKING:
    from vsa_bench.kernels.states import Wiring

Amounts = Mapping[Any, float] | Sequence[float] | np.ndarray
"""Numbers by the name of a binding, or one for every binding in order."""


class HarmonicGrammar(Bindings):
    """Biases on bindings, and weights on pairs of them. A state gives each role one filler.

    A state's Harmony is the sum of its bindings' biases and inputs, and of the weight of each pair in it.

    Args:
        fillers, roles: Their names. Bindings are numbered role by role.
        bias, input: By the names of bindings, or of shape (bindings,).
        weights: Lists ``(binding, binding, weight)`` once for each pair, or is a symmetric matrix, dense or sparse, of
            shape (bindings, bindings). In both, a binding's weight with itself counts once.
        allowed: The fillers that some roles are limited to.
        clamp: The fillers at which some roles are held.
        within_roles: Weights within a role shape only blends, and can make the best state unstable. Unless this is
            set, they are left out, and a binding's weight with itself joins its bias.

    >>> grammar = HarmonicGrammar(["a", "b"], ["x", "y"], {"a/x": 1}, [("a/x", "b/y", 2)])
    >>> grammar.index("b/y"), grammar.label(3), grammar.state_of([0, 3]), grammar.indices({"x": "b", "y": "a"}).tolist()
    (3, 'b/y', {'x': 'a', 'y': 'b'}, [1, 2])
    >>> grammar.harmony({"x": "a", "y": "b"}), grammar.with_input({"b/x": 5}).harmonies([[0, 3], [1, 3]]).tolist()
    (3.0, [3.0, 5.0])
    >>> grammar.reweighted(2 * grammar.bias, grammar.weights).wiring().bias.tolist()
    [2.0, 0.0, 0.0, 0.0]
    >>> free, kept = (held := grammar.clamped({"x": "a"})).free()
    >>> free.input.tolist(), held.clamped_harmony(kept)
    ([0.0, 2.0], 1.0)
    """

    constraints: Any = None
    """Those of a `ConstrainedGrammar`, which its `bias` and `weights` stand for."""

    def __init__(
        self,
        fillers: Iterable[str],
        roles: Iterable[str],
        bias: Amounts | None = None,
        weights: Any = None,
        *,
        allowed: Mapping[str, Iterable[str]] | None = None,
        input: Amounts | None = None,
        clamp: State | None = None,
        within_roles: bool = False,
    ) -> None:
        super().__init__(fillers, roles)
        self._allow(allowed)
        self._weigh(bias, weights, within_roles)
        self.input = self.amounts(input, "input")
        self.clamp = self.state_of(self.some_indices(clamp, "the clamp"))

    @classmethod
    def from_arrays(
        cls,
        fillers: Iterable[str],
        roles: Iterable[str],
        filler_index: Any,
        role_index: Any,
        bias: Amounts | None = None,
        weights: Any = None,
        *,
        within_roles: bool = False,
    ) -> HarmonicGrammar:
        """Binding i is ``fillers[filler_index[i]]`` in ``roles[role_index[i]]``; ``role_index`` must not fall.

        ``bias``, ``weights`` and ``within_roles`` are as for the class.

        >>> HarmonicGrammar.from_arrays(["a", "b"], ["x", "y"], [0, 1, 1], [0, 0, 1]).label(2)
        'b/y'
        """
        self = cls.__new__(cls)
        Bindings.__init__(self, fillers, roles)
        self._take(filler_index, role_index)
        self._weigh(bias, weights, within_roles)
        self.input, self.clamp = np.zeros(len(self)), {}
        return self

    @classmethod
    def load(cls, path: FilePath) -> HarmonicGrammar:
        """Read the problem file at ``path``.

        >>> "noun" in HarmonicGrammar.load("examples/agreement.json").roles
        True
        """
        from vsa_bench.harmony.problem_file import read_problem

        fields = read_problem(path)
        try:
            return cls(**fields)
        except VsaError as error:
            raise type(error)(f"in the problem file {path}: {error}") from None

    def _weigh(self, bias: Amounts | None, weights: Any, within_roles: bool) -> None:
        matrix, self.bias = self._matrix(weights).tocoo(), self.amounts(bias, "bias")
        if flag(within_roles, "within_roles"):
            kept, values = matrix.data != 0, matrix.data * (1 + (matrix.row == matrix.col))
        else:
            between_roles = self.role_index[matrix.row] != self.role_index[matrix.col]
            kept, values = (matrix.data != 0) & between_roles, matrix.data
            self.bias += matrix.diagonal()
        self.weights = scipy.sparse.csr_array((values[kept], (matrix.row[kept], matrix.col[kept])), matrix.shape)
        """Sparse and symmetric: the Harmony of activations c is ``(bias + input) @ c + c @ weights @ c / 2``."""

    def reweighted(self, bias: np.ndarray, weights: Any) -> HarmonicGrammar:
        """The same bindings, input and clamps, with these as the attributes `bias` and `weights`."""
        changed = copy.copy(self)
        changed.bias, changed.weights = bias, scipy.sparse.csr_array(weights).sorted_indices()
        return changed

    def _matrix(self, weights: Any) -> Any:
        shape = (len(self), len(self))
        if not scipy.sparse.issparse(weights) and not isinstance(weights, np.ndarray):
            if not isinstance(weights, Iterable | None):
                raise VsaError(f"the weights must be a matrix, or list (binding, binding, number), not {weights!r}")
            return self._listed_pairs(() if weights is None else weights, shape)
        if weights.shape != shape or weights.dtype.kind not in "biuf":
            raise VsaError(f"the weight matrix must be real and {shape}, not {weights.dtype} and {weights.shape}")
        matrix = scipy.sparse.csr_array(weights.astype(np.float64, copy=False))
        check_finite(matrix.data, "the weight matrix")
        skew = abs(matrix - matrix.T).tocoo()
        if skew.nnz and skew.data.max() > 1e-9 * np.abs(matrix.data).max():
            i, j = skew.row[skew.data.argmax()], skew.col[skew.data.argmax()]
            raise VsaError(
                f"the weight matrix is not symmetric: {self.label(i)} to {self.label(j)} is {matrix[i, j]:g}, "
                f"and the reverse is {matrix[j, i]:g}"
            )
        return (matrix + matrix.T) / 2

    def _listed_pairs(self, entries: Iterable[Any], shape: tuple[int, int]) -> Any:
        pairs: dict[tuple[int, int], float] = {}
        known: dict[str, int] = {}

        def index(name: Any) -> int:
            if not isinstance(name, str):
                return self.index(name)
            return known[name] if name in known else known.setdefault(name, self.index(name))

        for entry in entries:
            if not isinstance(entry, list | tuple) or len(entry) != 3:
                raise VsaError(f"a weight is listed as (binding, binding, number), not {entry!r}")
            i, j, weight = index(entry[0]), index(entry[1]), real(entry[2], f"the weight of {entry[0]} with {entry[1]}")
            if (pair := (i, j) if i < j else (j, i)) in pairs:
                fault = "is listed twice" if pairs[pair] == weight else "has two weights, which is not symmetric"
                raise VsaError(f"the pair {self.label(i)}, {self.label(j)} {fault}; list each pair once")
            pairs[pair] = weight
        rows, columns = np.array(list(pairs), np.int64).reshape(-1, 2).T
        upper = scipy.sparse.csr_array((np.array(list(pairs.values())), (rows, columns)), shape)
        return upper + scipy.sparse.triu(upper, 1).T

    def amounts(self, given: Amounts | None, what: str) -> np.ndarray:
        """One number for each binding, from numbers by name or in order. ``what`` names them in messages."""
        if not isinstance(given, Mapping | None):
            return real_array(given, f"the {what}, unless it maps bindings to numbers,", len(self), (1,))
        amounts, seen = np.zeros(len(self)), set()
        for name, value in () if given is None else given.items():
            if (index := self.index(name)) in seen:
                raise VsaError(f"the {what} of {self.label(index)} is given twice")
            amounts[index] = real(value, f"the {what} of {name}")
            seen.add(index)
        return amounts

    def __repr__(self) -> str:
        sizes = f"{len(self.fillers)} fillers, {len(self.roles)} roles, {len(self)} bindings"
        return f"<HarmonicGrammar: {sizes}, {self.weights.nnz // 2} weights>"

    # Harmony

    def harmony(self, state: State) -> float:
        """The symbolic Harmony of a state, input included."""
        return float(self.harmonies(self.indices(state)[None])[0])

    def harmonies(self, indices: np.ndarray) -> np.ndarray:
        """The Harmony of each row of ``indices``, which are binding numbers of shape (states, roles)."""
        return kernels.states.harmonies(self.wiring(), self._checked_rows(indices))

    def _checked_rows(self, indices: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(indices, np.int64)
        if rows.ndim != 2 or (rows.size and not 0 <= rows.min() <= rows.max() < len(self)):
            raise VsaError(f"expected rows of binding numbers, from 0 to {len(self) - 1}")
        return rows

    def wiring(self) -> Wiring:
        """The weights, and the biases with the input, as kernels take them."""
        weights, edges = self.weights, self.weights.indptr.astype(np.int64)
        others = weights.indices.astype(np.int32, copy=False).view(np.uint32)
        return kernels.states.Wiring(self.starts, self.bias + self.input, edges, others, weights.data)

    # Variants, which share the weights

    def with_input(self, input: Amounts) -> HarmonicGrammar:
        """This grammar with more external input."""
        changed = copy.copy(self)
        changed.input = self.input + self.amounts(input, "input")
        return changed

    def clamped(self, clamp: State) -> HarmonicGrammar:
        """This grammar with the roles that ``clamp`` names held at its fillers too."""
        changed = copy.copy(self)
        changed.clamp = self.clamp | self.state_of(self.some_indices(clamp, "the clamp"))
        return changed

    def free(self) -> tuple[HarmonicGrammar, np.ndarray]:
        """The grammar of the roles that are not clamped, and its bindings' numbers in this one.

        What the clamped bindings send through their weights becomes external input.
        """
        if not self.clamp:
            return self, np.arange(len(self))
        held = self.some_indices(self.clamp)
        kept = np.flatnonzero(~np.isin(self.role_index, self.role_index[held]))
        if not len(kept):  # a network needs a role, so one stays, with no other filler
            kept, held = held[:1], held[1:]
        return self._without(held, kept), kept

    def _without(self, held: np.ndarray, kept: np.ndarray) -> HarmonicGrammar:
        free, rows = copy.copy(self), self.weights[kept]
        free._keep(kept)
        free.input, free.clamp = self.input[kept] + rows @ np.bincount(held, minlength=len(self)), {}
        return free.reweighted(self.bias[kept], rows[:, kept])

    def clamped_harmony(self, kept: np.ndarray) -> float:
        """What every state's Harmony has beyond that in the `free` grammar, which kept these bindings."""
        return float(self.harmonies(np.setdiff1d(self.some_indices(self.clamp), kept)[None])[0])
