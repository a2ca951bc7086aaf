"""A grammar as dynamics see it: Harmony over activations, with the measures that set their defaults."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels

if TYPE_CHECKING:
    from vsa_bench.harmony.grammar import HarmonicGrammar


def top_eigenvalue(matrix: Any, tolerance: float = 1e-6) -> float:
    """Of a symmetric matrix, dense or sparse, or a linear operator."""
    size = matrix.shape[0]
    if size <= 256:
        return float(np.linalg.eigvalsh(matrix @ np.eye(size))[-1])
    start = np.random.default_rng(0).normal(size=size)
    if not (shift := float(np.linalg.norm(matrix @ start) / np.linalg.norm(start))):
        return 0.0
    top, operator = partial(scipy.sparse.linalg.eigsh, k=1, which="LA", v0=start), scipy.sparse.linalg.aslinearoperator
    try:
        return float(top(matrix, tol=tolerance, maxiter=50)[0][0])
    except scipy.sparse.linalg.ArpackNoConvergence:
        # The tolerance is relative, so it is never met at 0, which is where a sum of squared penalties has its top.
        return (
            float(top(operator(matrix) + operator(shift * scipy.sparse.eye_array(size)), tol=tolerance)[0][0]) - shift
        )


class Landscape:
    """A ``grammar``'s Harmony in units of `scale`, so that weights multiplied by any constant give the same landscape.

    Activations are float32 arrays with one run a row and one binding a column, role by role.

    >>> from vsa_bench.harmony import HarmonicGrammar
    >>> landscape = Landscape(HarmonicGrammar(["a", "b"], ["x"], {"b/x": 4}))
    >>> net = landscape.net_input(landscape.uniform[None])
    >>> landscape.scale, net.tolist(), landscape.by_role(np.maximum, net).tolist(), landscape.softmax(net, 0).tolist()
    (4.0, [[0.0, 1.0]], [[1.0, 1.0]], [[0.5, 0.5]])
    >>> landscape.harmony(landscape.one_hot(landscape.winners(net))).tolist()
    [1.0]
    """

    steered = False
    """Whether `bias` may be replaced between steps, by input that changes with time."""

    def __init__(self, grammar: HarmonicGrammar) -> None:
        self.grammar = grammar
        self.starts, self.sizes = grammar.starts, np.diff(grammar.starts)
        self.size = len(grammar)
        self._first = grammar

    # All else is worked out when it is asked for, since a `ConstrainedGrammar` may be too large to have its weights.

    @cached_property
    def uniform(self) -> np.ndarray:
        """The even blend of each role's fillers."""
        return np.repeat(1 / self.sizes, self.sizes).astype(np.float32)

    @cached_property
    def scale(self) -> float:
        """In the grammar's units: how much a binding's net input varies with the fillers of the other roles."""
        wiring = self._first.wiring()
        if wiring.weights.any():
            return kernels.states.coupling(wiring, self._first.role_index)
        return float(np.ptp(wiring.bias)) or 1.0

    def steer(self, grammar: HarmonicGrammar) -> None:
        """Take the input of a variant of the grammar, at the same `scale`."""
        self.grammar = grammar
        vars(self).pop("_centred", None)

    @cached_property
    def _centred(self) -> tuple[np.ndarray, float]:
        bias = self.grammar.bias + self.grammar.input
        # A large bias common to a role would leave float32 no digits for the differences that matter.
        common = np.maximum.reduceat(bias, self.starts[:-1])
        common[np.abs(common) < 100 * self.scale] = 0
        centred = np.maximum(bias - common.repeat(self.sizes), -1e30 * self.scale) / self.scale
        return centred.astype(np.float32), float(common.sum())

    @property
    def bias(self) -> np.ndarray:
        """With the input, of shape (bindings,)."""
        return self._centred[0]

    @property
    def offset(self) -> float:
        """In the grammar's units: what a discrete state's Harmony has beyond `harmony`."""
        return self._centred[1]

    @cached_property
    def weights(self) -> Any:
        return (self.grammar.weights / self.scale).astype(np.float32)

    def net_input(self, activations: np.ndarray) -> np.ndarray:
        """``W c + b``, the gradient of Harmony at the ``activations`` c."""
        return activations @ self._best_form + self.bias

    @cached_property
    def _best_form(self) -> Any:
        return self.weights.toarray() if self.weights.nnz > self.size**2 / 16 else self.weights

    def harmony(self, activations: np.ndarray) -> np.ndarray:
        """Of each row of ``activations``, blends included."""
        return np.vecdot(activations, self.net_input(activations) + self.bias) / 2

    def by_role(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """For each binding, ``operation`` (such as ``np.add``) over the ``values`` of all the bindings of its role."""
        return operation.reduceat(values, self.starts[:-1], axis=-1).repeat(self.sizes, axis=-1)

    def softmax(self, values: np.ndarray, gain: float) -> np.ndarray:
        """Of ``gain * values``, over each role's fillers."""
        powers = np.exp(np.maximum((values - self.by_role(np.maximum, values)) * np.float32(gain), -40))
        return powers / self.by_role(np.add, powers)

    def one_hot(self, states: np.ndarray) -> np.ndarray:
        """The activations of discrete states, given as rows of binding numbers."""
        activations = np.zeros((len(states), self.size), np.float32)
        np.put_along_axis(activations, states, 1, axis=1)
        return activations

    def winners(self, activations: np.ndarray) -> np.ndarray:
        """For each row of ``activations``, the number of each role's most active binding."""
        return kernels.states.winners(self.starts, np.ascontiguousarray(activations, np.float32))

    @cached_property
    def curvatures(self) -> tuple[float, float]:
        """The least and the greatest curvature of Harmony among blends in which each role sums to 1."""
        share = scipy.sparse.csr_array((self.uniform, self.grammar.role_index, np.arange(self.size + 1)))

        def centred(columns: np.ndarray) -> np.ndarray:
            return columns - (share.T @ columns)[self.grammar.role_index]

        def bent(columns: np.ndarray) -> np.ndarray:
            return centred(self.weights @ centred(columns))

        form = scipy.sparse.linalg.LinearOperator((self.size,) * 2, bent, matmat=bent, dtype=np.float64)
        return -top_eigenvalue(-form, 0.02), top_eigenvalue(form, 0.02)

    @cached_property
    def top_eigenvalue(self) -> float:
        """Of the weights. A bowl must be steeper than this for Harmony to have a maximum."""
        return top_eigenvalue(self.weights.astype(np.float64))

    @cached_property
    def bottom_eigenvalue(self) -> float:
        return -top_eigenvalue(-self.weights.astype(np.float64))

    @cached_property
    def fine_scale(self) -> float:
        """Near 1, unless a few large weights, such as hard constraints, set `scale` and hide the others."""
        weights, gaps = np.abs(self.weights.data), self.by_role(np.maximum, self.bias) - self.bias
        ratios = [3 * np.quantile(weights, 0.25) / np.sqrt(np.mean(weights**2))] if len(weights) else []
        ratios += [3 * np.median(gaps[gaps > 0])] if gaps.any() else []
        return float(np.clip(min(ratios, default=1), 1e-12, 1))
