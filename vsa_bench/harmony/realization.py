"""A grammar on a scheme's own vectors: the binding vectors, the read-outs and the network's weights."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.trace_map import Encoding
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import expected, one_of, positive, real_array
from vsa_bench.errors import TooLarge, Unsupported, VsaError, check_memory
from vsa_bench.harmony.bindings import State
from vsa_bench.harmony.component import Component
from vsa_bench.harmony.gram import gram_factor, inverted
from vsa_bench.harmony.grammar import HarmonicGrammar
from vsa_bench.harmony.landscape import Landscape
from vsa_bench.host import assembly

READOUTS = ("exact", "cleanup")
MOST_IN_SPAN = 4096
"""Up to this many bindings, the default is to form their vectors and to read them out exactly."""
CHUNK_FLOATS = 1 << 22

_MOST_GAIN = 1e3  # in variance, from a neuron's noise to an activation's; past it, float32 loses the dual basis
_USUAL_GAIN = 4.0


class Realization:
    """Every binding of a grammar as a vector of a scheme. Make one with `realize`.

    A state is the plain sum of its bindings' embeddings, before any threshold, and has `neurons` components.
    ``fillers`` and ``roles`` replace the fresh vectors that are otherwise drawn, one for each name.

    >>> network = realize(HarmonicGrammar(["a", "b"], ["x"], {"b/x": 2}), "map", 64)
    >>> s = network.encode({"x": "b"})
    >>> len(network.bound([0, 1])), int(network.activations(s).argmax())
    (2, 1)
    >>> np.allclose([network.harmony(s), s @ network.markedness_weights() @ s / 2, network.component().harmony(s)], 2)
    True
    """

    sharpness = 16.0
    """The gain of the soft cleanup. At half this, crosstalk leaves many runs in a blend."""

    def __init__(
        self,
        grammar: HarmonicGrammar,
        scheme: Scheme,
        readout: str = "exact",
        fillers: Vector | None = None,
        roles: Vector | None = None,
    ) -> None:
        _check_arguments(grammar, readout)
        if not isinstance(scheme, Scheme):
            raise VsaError(f"expected a Scheme, not {type(scheme).__name__}; realize also takes a scheme's name")
        self.grammar, self.scheme, self.readout = grammar, scheme, readout
        names = len(grammar.fillers) + len(grammar.roles)
        # Each vector is also held in the form that binding works on, and in its real embedding.
        what = f"the vectors of {len(grammar.fillers):,} fillers and {len(grammar.roles):,} roles"
        check_memory(3 * names * scheme.space.symbol_bytes, what, "lower dim")
        fresh = scheme.reseeded(scheme.seed)
        self.fillers = fresh.symbols(len(grammar.fillers)) if fillers is None else scheme.own(fillers).as_batch()
        self.roles = fresh.roles(len(grammar.roles)) if roles is None else scheme.own(roles).as_batch()
        if (len(self.fillers), len(self.roles)) != (len(grammar.fillers), len(grammar.roles)):
            raise VsaError(f"expected vectors for {len(grammar.fillers)} fillers and {len(grammar.roles)} roles")
        self.probe = Encoding(self.fillers[:2], self.roles[:2])
        """A small encoding, which tells what the scheme's operations do to blends."""
        self.neurons = self._embedded(np.zeros(1, int)).shape[1]

    def of_free_roles(self) -> Realization:
        """The same vectors, less those of any clamped roles."""
        if not self.grammar.clamp:
            return self
        free, kept = self.grammar.free()
        roles = self.roles[np.unique(self.grammar.role_index[kept])]
        return Realization(free, self.scheme, self.readout, self.fillers, roles)

    def bound(self, indices: Any) -> Vector:
        """The scheme's own vectors for the bindings with these ``indices``."""
        grammar = self.grammar
        return self.scheme.bind(self.roles[grammar.role_index[indices]], self.fillers[grammar.filler_index[indices]])

    def _embedded(self, indices: Any) -> np.ndarray:
        return self.probe.embed(self.bound(indices))

    def _chunks(self, floats_each: int, count: int) -> Iterator[np.ndarray]:
        step = max(1, CHUNK_FLOATS // floats_each)
        return (np.arange(start, min(start + step, count)) for start in range(0, count, step))

    @cached_property
    def vectors(self) -> np.ndarray:
        """E: the embedding of each binding, one a row."""
        size = len(self.grammar)
        check_memory(4 * size * self.neurons, f"the vectors of {size:,} bindings", "use the cleanup read-out")
        vectors = np.empty((size, self.neurons), np.float32)
        for chunk in self._chunks(self.neurons, size):
            vectors[chunk[0] : chunk[-1] + 1] = self._embedded(chunk)
        return vectors

    @cached_property
    def length(self) -> float:
        """The root mean square length of a binding's vector, from a sample. Noise is measured against it."""
        sample = self._embedded(np.linspace(0, len(self.grammar) - 1, 32).astype(int))
        return float(np.sqrt(np.mean(np.vecdot(sample, sample)))) or 1.0

    # The exact read-out

    @cached_property
    def dual_factor(self) -> np.ndarray:
        """The upper triangular K for which ``K @ K.T`` is the inverse of ``E @ E.T / length ** 2``."""
        size = len(self.grammar)
        if size <= self.neurons:
            check_memory(12 * size**2, f"the dual basis of {size:,} bindings", "use the cleanup read-out")
            upper = gram_factor(self.vectors, self.length)
            if upper is not None and _noise_gain(factor := inverted(upper)) < _MOST_GAIN:
                return factor
        raise Unsupported(
            f"the exact read-out needs independent binding vectors, and those of {size:,} bindings in "
            f"{self.scheme.name!r} at dim {self.scheme.dim:,} are not; raise dim, or use the cleanup read-out"
        )

    @cached_property
    def dual(self) -> np.ndarray:
        """The dual basis, in float64: row i has dot product 1 with binding i and 0 with every other."""
        _ = self.dual_factor  # raises if there is none
        vectors = self.vectors.astype(np.float64)
        return np.linalg.solve(vectors @ vectors.T, vectors)

    # The cleanup read-out

    @cached_property
    def unbinds_by_adjoint(self) -> bool:
        """Whether to compare a state with each bound pair: the same as unbinding, or all that a blend allows."""
        return self.probe.unbinding_is_adjoint or not self.probe.is_linear

    @cached_property
    def own_scores(self) -> np.ndarray:
        """What unbinding finds of each binding in its own vector. Similarities are divided by it."""
        grammar, scores = self.grammar, []
        for chunk in self._chunks(self.neurons, len(grammar)):
            if self.unbinds_by_adjoint:
                found = wanted = self._embedded(chunk)
            else:
                unbound = self.scheme.unbind(self.roles[grammar.role_index[chunk]], self.bound(chunk))
                found = self.scheme.space.embed(unbound.rows, self.fillers.rows)
                wanted = self.scheme.space.embed(self.fillers[grammar.filler_index[chunk]].rows)
            scores.append(np.vecdot(found, wanted))
        joined = np.concatenate(scores)
        return np.where(joined == 0, 1, joined).astype(np.float32)

    @cached_property
    def readers(self) -> np.ndarray:
        """Row i gives binding i's activation under ``exact``, and its similarity under ``cleanup``."""
        if self.readout == "exact":
            return self.dual
        if self.unbinds_by_adjoint:
            return self.vectors / self.own_scores[:, None]
        grammar, encoding = self.grammar, Encoding(self.fillers, self.roles)
        readers = np.empty_like(self.vectors)
        for chunk in self._chunks(self.neurons * len(grammar.roles), self.neurons):
            units = np.eye(len(chunk), self.neurons, chunk[0], dtype=np.float32)
            readers[:, chunk] = encoding.read(units)[:, grammar.role_index, grammar.filler_index].T
        return readers / self.own_scores[:, None]

    @cached_property
    def cleanup_factors(self) -> tuple[np.ndarray, np.ndarray]:
        """The read-out, and E transposed, in an orthonormal basis of the neurons that the read-out sees."""
        length = np.float32(self.length)
        if len(self.grammar) < self.neurons:
            if self.unbinds_by_adjoint:
                upper = gram_factor(self.vectors, self.length)
                if upper is not None and upper.diagonal().min() > 1e-2:
                    return upper.T * (length**2 / self.own_scores[:, None]), upper
            basis, upper = np.linalg.qr(self.readers.T * length)
            return upper.T, (self.vectors @ basis).T / length
        return self.readers * length, self.vectors.T / length

    @cached_property
    def crosstalk(self) -> np.ndarray:
        """Row i is the similarity that the cleanup finds for every binding, in the state that holds binding i alone."""
        read, write = self.cleanup_factors
        return np.ascontiguousarray(write.T @ read.T)

    # The network

    def encode(self, state: State) -> np.ndarray:
        """The activation of each neuron in a discrete state."""
        return self._embedded(self.grammar.indices(state)).sum(axis=0, dtype=np.float64)

    @cached_property
    def weights(self) -> np.ndarray:
        """Between neurons. Under ``exact``, ``s @ weights @ s / 2 + bias @ s`` is a discrete state's Harmony."""
        check_memory(8 * self.neurons**2, f"the weights between {self.neurons:,} neurons", "lower dim")
        weights = self.readers.T @ (self.grammar.weights @ self.readers)
        return (weights + weights.T) / 2

    @cached_property
    def bias(self) -> np.ndarray:
        """Of each neuron, the external input included."""
        return (self.grammar.bias + self.grammar.input) @ self.readers

    def markedness_weights(self) -> np.ndarray:
        """Theorem 5.2.2: weights that need no bias, since a discrete activation is its own square."""
        return self.weights + 2 * (self.readers.T * (self.grammar.bias + self.grammar.input)) @ self.readers

    def activations(self, states: Any) -> np.ndarray:
        """What the read-out finds of each binding in a state of the neurons, or in each row of states."""
        found = real_array(states, "a state", self.neurons) @ self.readers.T
        return found if self.readout == "exact" else self.landscape.softmax(found, self.sharpness)

    @cached_property
    def landscape(self) -> Landscape:
        return Landscape(self.grammar)

    def harmony(self, states: Any) -> Any:
        """The grammar's Harmony at what the read-out finds in ``states``, of shape (neurons,) or (states, neurons)."""
        grammar, found = self.grammar, self.activations(states)
        return np.vecdot(found, found @ grammar.weights / 2 + grammar.bias + grammar.input)

    def component(self, bowl: float | None = None) -> Component:
        """A linear network whose Harmony is the grammar's plus ``bowl / 2`` times the sum of ``c (1 - c)``.

        That term is 0 on discrete states, and bounds Harmony if ``bowl`` is above the weights' top eigenvalue.
        Outside the span of the bindings, Harmony falls as fast as the bowl.
        """
        if self.readout != "exact":
            raise VsaError("a cleanup is not linear, so only the exact read-out gives a linear network")
        scale, top = self.landscape.scale, self.landscape.top_eigenvalue
        bowl = scale * max(2 * top, 1) if bowl is None else positive(bowl, "the bowl")
        curvature = self.weights - bowl * self.dual.T @ self.dual
        identity = np.eye(self.neurons)
        curvature -= bowl * (identity - self.dual.T @ self.vectors) / self.length**2
        # Linear units bring a Harmony of their own, -|s|^2 / 2, which the identity cancels.
        return Component((curvature + curvature.T) / 2 + identity, bias=self.bias + bowl / 2 * self.dual.sum(axis=0))


def _check_arguments(grammar: Any, readout: str) -> None:
    expected(grammar, HarmonicGrammar, "a HarmonicGrammar")
    one_of(readout, "read-out", READOUTS)


def _noise_gain(factor: np.ndarray) -> float:
    return float(np.einsum("ij,ij->i", factor, factor).max())


def _default_dim(grammar: HarmonicGrammar, spec: str, readout: str) -> int:
    roles, widest = len(grammar.roles), int(np.diff(grammar.starts).max())
    if readout == "cleanup":
        return max(256, roles * (128 if len(grammar) <= MOST_IN_SPAN else 64))
    dim = max(256, 4 * len(grammar))
    # A scheme that gives each role its own subspace must fit the role with the most fillers in one.
    return max(dim, 2 * roles * widest) if assembly.fitted_scheme(spec, dim, 0, roles).binding.separates(roles) else dim


def _at_default_dim(grammar: HarmonicGrammar, spec: str, seed: int, readout: str) -> Realization:
    dim = _default_dim(grammar, spec, readout)
    for factor in (1, 2, 4, 8):
        try:
            made = Realization(grammar, assembly.fitted_scheme(spec, dim * factor, seed, len(grammar.roles)), readout)
            if readout == "cleanup" or _noise_gain(made.dual_factor) < _USUAL_GAIN or factor == 8:
                break
        except Unsupported as error:
            if factor == 8 or isinstance(error, TooLarge):
                raise
    return made


def realize(
    grammar: HarmonicGrammar,
    scheme: str | Scheme = "hrr",
    dim: int | None = None,
    *,
    readout: str | None = None,
    seed: int = 0,
) -> Realization:
    """The grammar on a scheme (Smolensky 2012, 5.2.2).

    ``dim`` defaults from the grammar. The read-out is ``exact`` where that is well conditioned and affordable,
    and otherwise ``cleanup``.

    ``readout`` chooses one, and ``seed`` fixes the vectors.

    >>> realize(HarmonicGrammar(["a", "b"], ["x", "y"]), "map", 64).vectors.shape
    (4, 64)
    """
    _check_arguments(grammar, "exact" if readout is None else readout)
    if isinstance(scheme, Scheme):
        if dim not in (None, scheme.dim):
            raise VsaError(f"{scheme} has a dim already; leave dim out, or name the scheme by a string")
    elif dim is not None:
        scheme = assembly.fitted_scheme(scheme, dim, seed, len(grammar.roles))

    def made(readout: str) -> Realization:
        if isinstance(scheme, Scheme):
            return Realization(grammar, scheme, readout)
        return _at_default_dim(grammar, scheme, seed, readout)

    if readout == "exact" or (readout is None and len(grammar) <= MOST_IN_SPAN):
        try:
            exact = made("exact")
            if _noise_gain(exact.dual_factor) < 2 * _USUAL_GAIN or readout:
                return exact
        except Unsupported:
            if readout:
                raise
    return made("cleanup")
