"""Where a run's state lives: in all the neurons, or in the part of their space that the read-out sees.

With E the binding vectors and ``c`` the activations read from the state ``s``, one step is

    exact:    s += dt (dual.T gradient + E.T flow) + noise
    cleanup:  s += dt (E.T (gradient + flow + relaxation c) - relaxation s) + noise

so under ``cleanup`` the state relaxes toward its own cleaned-up form, displaced by the forces.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from vsa_bench.algebra.encoding import Encoding
from vsa_bench.errors import Unsupported, VsaError, check_memory
from vsa_bench.harmony.factors import gram_factor
from vsa_bench.harmony.landscape import top_eigenvalue
from vsa_bench.harmony.realization import CHUNK_FLOATS, MOST_IN_SPAN, Realization

_MOST_FLOATS_FORMED = 1 << 26


class Medium:
    """States have one run a row. Neurons are scaled so that a binding's vector has length about 1."""

    noise_gain = 1.0
    """The standard deviation that unit noise on each neuron gives to what is read out."""
    stiffness = 1.0
    """The most by which the read-out magnifies a gradient."""
    rank: int
    """How many independent draws of noise a step takes."""
    cost: float
    """Multiplications for one step of one run."""

    def __init__(self, realization: Realization) -> None:
        self.realization, self.landscape = realization, realization.landscape
        self.exact = realization.readout == "exact"

    def encode(self, activations: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def hold(self, neurons: np.ndarray) -> np.ndarray:
        """From the neurons' activations, at the scale of the scheme's own vectors."""
        raise NotImplementedError

    def similarities(self, state: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def step(self, state: np.ndarray, gradient: np.ndarray | None, flow: np.ndarray, noise: np.ndarray) -> None:
        """Add displacements, given as activations, and noise, given as `rank` columns."""
        raise NotImplementedError

    def activations(self, state: np.ndarray) -> np.ndarray:
        found = self.similarities(state)
        return found if self.exact else self.landscape.softmax(found, self.realization.sharpness)


class Span(Medium):
    """The state is what the read-out finds before any cleanup, so the cost does not depend on ``dim``.

    In an orthonormal basis of the neurons that the read-out sees, `read` is the read-out, and `write` is the
    dual basis under ``exact`` and E under ``cleanup``. Both are triangular where they can be.
    """

    def __init__(self, realization: Realization) -> None:
        super().__init__(realization)
        if self.exact:
            self.read = realization.dual_factor
            self.write = self.read.T
        else:
            self.read, self.write = _cleanup_factors(realization)
        self.rank = self.read.shape[1]
        self.noise_gain = float(np.sqrt(np.einsum("ij,ij->i", self.read, self.read).mean()))
        self.cost = self.landscape.size * self.rank * (0.5 if self.exact else 1.0)

    @cached_property
    def stiffness(self) -> float:  # type: ignore[override]
        return top_eigenvalue((self.read @ self.write).astype(np.float64)) if self.exact else 1.0

    def encode(self, activations: np.ndarray) -> np.ndarray:
        return activations.copy() if self.exact else activations @ self.write.T @ self.read.T

    def hold(self, neurons: np.ndarray) -> np.ndarray:
        return (neurons @ self.realization.readers.T).astype(np.float32)

    def similarities(self, state: np.ndarray) -> np.ndarray:
        return state

    def step(self, state: np.ndarray, gradient: np.ndarray | None, flow: np.ndarray, noise: np.ndarray) -> None:
        if self.exact:
            state += flow
        elif gradient is None:
            gradient = flow
        else:
            gradient = gradient + flow
        state += (noise if gradient is None else noise + gradient @ self.write.T) @ self.read.T


def _cleanup_factors(realization: Realization) -> tuple[np.ndarray, np.ndarray]:
    length = np.float32(realization.length)
    if len(realization.grammar) < realization.neurons:
        vectors = realization.vectors
        if realization.unbinds_by_adjoint:
            upper = gram_factor(vectors, realization.length)
            if upper is not None and upper.diagonal().min() > 1e-2:
                return upper.T * (length**2 / realization.own_scores[:, None]), upper
        basis, upper = np.linalg.qr(realization.readers.T * length)
        return upper.T, (vectors @ basis).T / length
    return realization.readers * length, realization.vectors.T / length


class _Part(NamedTuple):
    """A few slots, with the stretch of the codebook that they use."""

    encoding: Encoding
    bindings: np.ndarray
    places: tuple[np.ndarray, np.ndarray]
    """The slot and symbol of each of those bindings, in the encoding."""


class Neurons(Medium):
    """The state is every neuron's activation. Large grammars go through the scheme's own binding and unbinding."""

    def __init__(self, realization: Realization, threshold: bool) -> None:
        super().__init__(realization)
        grammar = realization.grammar
        self.rank, self._length = realization.neurons, np.float32(realization.length)
        self._formed = len(grammar) <= MOST_IN_SPAN and len(grammar) * self.rank <= _MOST_FLOATS_FORMED // 4
        self._formed |= not realization.probe.is_linear
        if self._formed:
            check_memory(16 * len(grammar) * self.rank, f"the vectors of {len(grammar):,} bindings", "lower dim")
            self._vectors, self._readers = realization.vectors / self._length, realization.readers * self._length
            self.cost = 2.0 * len(grammar) * self.rank
        else:
            self._divide_work()
        self._threshold_gain = self._measure_threshold() if threshold else None

    def _divide_work(self) -> None:
        """Parts of a few slots each. Slots are whichever are fewer, roles or fillers, where binding commutes."""
        realization, grammar = self.realization, self.realization.grammar
        slots, symbols, slot, symbol = realization.roles, realization.fillers, grammar.role_index, grammar.filler_index
        if len(symbols) < len(slots) and realization.scheme.binding.commutative and realization.unbinds_by_adjoint:
            slots, symbols, slot, symbol = symbols, slots, symbol, slot
        check_memory(4 * len(symbols) * realization.probe.symbols.shape[1], "the embedded fillers", "lower dim")
        embedded, step = Encoding(symbols).symbols, max(1, CHUNK_FLOATS // 4 // self.rank)
        order = np.argsort(slot, kind="stable")
        self._parts, self.cost = [], 0.0
        for bindings in np.split(order, np.flatnonzero(np.diff(slot[order] // step)) + 1):
            rows, columns = (slice(index[bindings].min(), index[bindings].max() + 1) for index in (slot, symbol))
            encoding = Encoding(symbols[columns], slots[rows])
            vars(encoding).update(symbols=embedded[columns], is_linear=True)  # one codebook and one probe serve all
            self._parts.append(
                _Part(encoding, bindings, (slot[bindings] - rows.start, symbol[bindings] - columns.start))
            )
            self.cost += 2.0 * self.rank * encoding.slots * (len(encoding.codebook) + 100)
        self._scale = self._length / realization.own_scores

    def encode(self, activations: np.ndarray) -> np.ndarray:
        if self._formed:
            return activations @ self._vectors
        state = np.zeros((len(activations), self.rank), np.float32)
        for encoding, bindings, places in self._parts:
            table = np.zeros((len(activations), encoding.slots, len(encoding.codebook)), np.float32)
            table[:, *places] = activations[:, bindings] / self._length
            state += encoding.forward(table)
        return state

    def hold(self, neurons: np.ndarray) -> np.ndarray:
        return (neurons / self._length).astype(np.float32)

    def _read(self, state: np.ndarray) -> np.ndarray:
        if self._formed:
            return state @ self._readers.T
        found = np.empty((len(state), self.landscape.size), np.float32)
        for encoding, bindings, places in self._parts:
            found[:, bindings] = encoding.read(state)[:, *places]
        return found * self._scale

    def _thresholded(self, state: np.ndarray) -> np.ndarray:
        space, like = self.realization.scheme.space, self.realization.bound([0]).rows
        settled = self.realization.scheme.superposition.settle_rows(space.unembed(state * self._length, like))
        return space.embed(settled, like) / self._length

    def _measure_threshold(self) -> np.float32:
        """What restores a discrete state's similarities to 1, once it is known that this is the scheme's threshold."""
        realization, starts = self.realization, self.realization.grammar.starts
        scheme = realization.scheme
        if scheme.superposition.linear:
            raise Unsupported(f"{scheme.name!r} superposes by a plain sum, so it has no threshold to apply")
        chosen = np.random.default_rng(0).integers(starts[:-1], starts[1:], (8, len(starts) - 1))
        present = np.zeros((len(chosen), starts[-1]), np.float32)
        np.put_along_axis(present, chosen, 1, axis=1)
        odd = realization.bound(chosen[0, : 3 if chosen.shape[1] > 2 else 1])  # so that no majority ties
        try:
            found = self._thresholded(realization.probe.embed(odd).sum(axis=0, keepdims=True) / self._length)
            same = np.allclose(found[0] * self._length, realization.probe.embed(scheme.superpose(odd)), atol=1e-3)
        except (VsaError, TypeError, ValueError, IndexError, AttributeError):  # a plugin need not accept blends
            same = False
        if not same:
            raise Unsupported(f"the threshold of {scheme.name!r} does not act on sums in its real embedding")
        return np.float32(present.sum() / (self._read(self._thresholded(self.encode(present))) * present).sum())

    def similarities(self, state: np.ndarray) -> np.ndarray:
        if self._threshold_gain is None:
            return self._read(state)
        return self._read(self._thresholded(state)) * self._threshold_gain

    def step(self, state: np.ndarray, gradient: np.ndarray | None, flow: np.ndarray, noise: np.ndarray) -> None:
        state += self.encode(flow if gradient is None else gradient + flow)
        state += noise


def medium_for(realization: Realization, threshold: bool) -> Medium:
    size = len(realization.grammar)
    if realization.readout == "exact":
        if threshold:
            raise VsaError("a thresholded state has no exact read-out; use the cleanup read-out")
        return Span(realization)
    if threshold or size > MOST_IN_SPAN or size * realization.neurons > _MOST_FLOATS_FORMED:
        return Neurons(realization, threshold)
    return Span(realization)
