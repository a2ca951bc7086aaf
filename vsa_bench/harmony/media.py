"""Where a run's state lives: in the activations, in all the neurons, or in the part of them that the read-out sees.

With E the binding vectors and ``c`` the activations read from the state ``s``, one step is

    exact:    c += dt (gradient + flow) + noise
    exact, with gradients taken over the neurons:
              s += dt (dual.T gradient + E.T flow) + noise
    cleanup:  s += dt (E.T (gradient + flow + relaxation c) - relaxation s) + noise

so under ``cleanup`` the state relaxes toward its own cleaned-up form, displaced by the forces.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.noise import NoiseStep, damaged
from vsa_bench.algebra.rows import Rows
from vsa_bench.algebra.stream import Stream
from vsa_bench.algebra.trace_map import Encoding
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import Unsupported, VsaError, check_memory
from vsa_bench.harmony.landscape import Landscape, top_eigenvalue
from vsa_bench.harmony.realization import CHUNK_FLOATS, MOST_IN_SPAN, Realization

_MOST_FLOATS_FORMED = 1 << 26


Reader = Callable[[np.ndarray, Stream], np.ndarray]


class Medium:
    """The exact read-out, under which the state is the ``landscape``'s activations themselves, whatever the scheme.

    States have one run a row. Subclasses hold them in neurons, scaled so that a binding's vector has length about 1.

    >>> from vsa_bench.harmony import HarmonicGrammar, realize
    >>> network = realize(HarmonicGrammar(["a", "b"], ["x"]))
    >>> medium, rng = Medium(network.landscape), Stream(0)
    >>> int(medium.hold(network.encode({"x": "b"})[None], network).argmax())
    1
    >>> state = medium.encode(np.float32([[1, 0]]))
    >>> medium.step(state, None, np.float32([[-1, 1]]), np.zeros((1, 2)))
    >>> medium.similarities(state, rng).tolist(), medium.activations(state, rng).tolist()
    ([[0.0, 1.0]], [[0.0, 1.0]])
    >>> medium.reader(held := np.array([[1]]))(held, rng).tolist()
    [[1]]
    """

    exact = True
    realization: Realization | None = None
    """The scheme's vectors, where they take part."""
    noisy = False
    """Whether two reads of one state can differ."""
    noise_gain = 1.0
    """The standard deviation that unit noise on each neuron gives to what is read out."""
    stiffness = 1.0
    """The most by which the read-out magnifies a gradient."""
    cost = 0.0
    """Multiplications for one step of one run."""
    matrices: tuple[np.ndarray, np.ndarray] | None = None
    """``write`` and ``read``, if `step` is no more than these two products."""
    terms: np.ndarray | None = None
    """Row i is the state that holds binding i alone, where they are few enough to keep."""

    def __init__(self, landscape: Landscape) -> None:
        self.landscape = landscape
        self.rank = landscape.size
        """How many independent draws of noise a step takes."""

    def encode(self, activations: np.ndarray) -> np.ndarray:
        """The state that holds these ``activations``, of shape (runs, bindings)."""
        return activations.copy()

    def hold(self, neurons: np.ndarray, realization: Realization) -> np.ndarray:
        """The state for these activations of a ``realization``'s ``neurons``, at the scale of its own vectors."""
        return (neurons @ realization.readers.T).astype(np.float32)

    def similarities(self, state: np.ndarray, rng: Stream) -> np.ndarray:
        """What the read-out finds in a ``state`` before any cleanup. ``rng`` draws the faults of noisy neurons."""
        return state

    def activations(self, state: np.ndarray, rng: Stream) -> np.ndarray:
        """The `similarities` of a ``state`` after any cleanup. ``rng`` is as there."""
        found = self.similarities(state, rng)
        return found if self.exact else self.landscape.softmax(found, Realization.sharpness)

    def step(self, state: np.ndarray, gradient: np.ndarray | None, flow: np.ndarray, noise: np.ndarray) -> None:
        """Add to ``state`` a ``gradient`` and a ``flow``, given as activations, and ``noise``, as `rank` columns."""
        state += self.encode(flow if gradient is None else gradient + flow)
        state += noise

    def reader(self, held: np.ndarray) -> Reader:
        """A function that writes discrete states to the neurons and gives the winners that are read back.

        It takes and returns binding numbers, shaped like the first states, ``held``.
        """
        landscape, terms = self.landscape, self.terms
        written, state = held.copy(), self.encode(landscape.one_hot(held))

        def read(states: np.ndarray, rng: Stream) -> np.ndarray:
            if terms is None:
                state[:] = self.encode(landscape.one_hot(states))
            else:
                kernels.states.replace_terms(terms, written, states, state)
            return landscape.winners(self.similarities(state, rng))

        return read


class Subspace(Medium):
    """The state is what the read-out finds before any cleanup, so the cost does not depend on ``dim``.

    In an orthonormal basis of the neurons that the read-out sees, `read` is the read-out, and `write` is the
    dual basis under ``exact`` and E under ``cleanup``. Both are triangular where they can be.
    """

    realization: Realization

    def __init__(self, landscape: Landscape, realization: Realization) -> None:
        super().__init__(landscape)
        self.realization, self.exact = realization, realization.readout == "exact"
        if self.exact:
            self.read = realization.dual_factor
            self.write = self.read.T
        else:
            self.read, self.write = realization.cleanup_factors
        self.rank, self.matrices = self.read.shape[1], (self.write, self.read)
        self.noise_gain = float(np.sqrt(np.einsum("ij,ij->i", self.read, self.read).mean()))
        self.cost = self.landscape.size * self.rank * (0.5 if self.exact else 1.0)

    @cached_property
    def stiffness(self) -> float:  # type: ignore[override]
        return top_eigenvalue((self.read @ self.write).astype(np.float64)) if self.exact else 1.0

    def encode(self, activations: np.ndarray) -> np.ndarray:
        return activations.copy() if self.exact else activations @ self.write.T @ self.read.T

    @cached_property
    def terms(self) -> np.ndarray:  # type: ignore[override]
        return self.write.T @ self.read.T if self.exact else self.realization.crosstalk

    def step(self, state: np.ndarray, gradient: np.ndarray | None, flow: np.ndarray, noise: np.ndarray) -> None:
        if self.exact:
            state += flow
        elif gradient is None:
            gradient = flow
        else:
            gradient = gradient + flow
        state += (noise if gradient is None else noise + gradient @ self.write.T) @ self.read.T


class _SlotGroup(NamedTuple):
    """A few slots, with the stretch of the codebook that they use."""

    encoding: Encoding
    bindings: np.ndarray
    places: tuple[np.ndarray, np.ndarray]
    """The slot and symbol of each of those bindings, in the encoding."""


class Neurons(Medium):
    """The state is every neuron's activation. Large grammars go through the scheme's own binding and unbinding."""

    exact = False
    realization: Realization

    def __init__(
        self, landscape: Landscape, realization: Realization, threshold: bool = False, noise: Sequence[NoiseStep] = ()
    ) -> None:
        super().__init__(landscape)
        self.realization, self._threshold, self._noise = realization, threshold, noise
        self.noisy = bool(noise)
        grammar = realization.grammar
        self.rank, self._length = realization.neurons, np.float32(realization.length)
        self._formed = len(grammar) <= MOST_IN_SPAN and len(grammar) * self.rank <= _MOST_FLOATS_FORMED // 4
        self._formed |= not realization.probe.is_linear
        if self._formed:
            check_memory(16 * len(grammar) * self.rank, f"the vectors of {len(grammar):,} bindings", "lower dim")
            self.terms, self._readers = realization.vectors / self._length, realization.readers * self._length
            self.cost = 2.0 * len(grammar) * self.rank
        else:
            self._divide_work()
        self._gain = self._measure_gain() if threshold or noise else np.float32(1)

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
                _SlotGroup(encoding, bindings, (slot[bindings] - rows.start, symbol[bindings] - columns.start))
            )
            self.cost += 2.0 * self.rank * encoding.slots * (len(encoding.codebook) + 100)
        self._scale = self._length / realization.own_scores

    def encode(self, activations: np.ndarray) -> np.ndarray:
        if self.terms is not None:
            return activations @ self.terms
        state = np.zeros((len(activations), self.rank), np.float32)
        for encoding, bindings, places in self._parts:
            table = np.zeros((len(activations), encoding.slots, len(encoding.codebook)), np.float32)
            table[:, *places] = activations[:, bindings] / self._length
            state += encoding.forward(table)
        return state

    def hold(self, neurons: np.ndarray, realization: Realization) -> np.ndarray:
        return (neurons / self._length).astype(np.float32)

    def _read(self, state: np.ndarray) -> np.ndarray:
        if self._formed:
            return state @ self._readers.T
        found = np.empty((len(state), self.landscape.size), np.float32)
        for encoding, bindings, places in self._parts:
            found[:, bindings] = encoding.read(state)[:, *places]
        return found * self._scale

    def _shown(self, state: np.ndarray, rng: Stream, noise: Sequence[NoiseStep]) -> np.ndarray:
        """The state as a vector of the scheme, after any threshold and noise."""
        scheme, like = self.realization.scheme, self._like
        rows = scheme.space.unembed(state * self._length, like)
        vectors = Vector(scheme, scheme.superposition.settle_rows(rows) if self._threshold else rows)
        return scheme.space.embed(damaged(vectors, noise, rng).rows, like) / self._length

    @cached_property
    def _like(self) -> Rows:
        return self.realization.bound([0]).rows

    def _check_threshold(self, state: np.ndarray) -> None:
        realization, scheme = self.realization, self.realization.scheme
        if scheme.superposition.linear:
            raise Unsupported(f"{scheme.name!r} superposes by a plain sum, so it has no threshold to apply")
        odd = realization.bound(state[: 3 if len(state) > 2 else 1])  # so that no majority ties
        try:
            found = self._shown(realization.probe.embed(odd).sum(axis=0, keepdims=True) / self._length, Stream(0), ())
            same = np.allclose(found[0] * self._length, realization.probe.embed(scheme.superpose(odd)), atol=1e-3)
        except (VsaError, TypeError, ValueError, IndexError, AttributeError):  # a plugin need not accept blends
            same = False
        if not same:
            raise Unsupported(f"the threshold of {scheme.name!r} does not act on sums in its real embedding")

    def _measure_gain(self) -> np.float32:
        """What restores a discrete state's similarities to 1, after the threshold and the noise."""
        starts = self.landscape.starts
        chosen = np.random.default_rng(0).integers(starts[:-1], starts[1:], (8, len(starts) - 1))
        if self._threshold:
            self._check_threshold(chosen[0])
        present = self.landscape.one_hot(chosen)
        found = float((self._read(self._shown(self.encode(present), Stream(0), self._noise)) * present).sum())
        return np.float32(chosen.size / found if found > 0 else 1)

    def similarities(self, state: np.ndarray, rng: Stream) -> np.ndarray:
        if not (self._threshold or self._noise):
            return self._read(state)
        return self._read(self._shown(state, rng, self._noise)) * self._gain


def on_neurons(landscape: Landscape, realization: Realization, threshold: bool, noise: Sequence[NoiseStep]) -> Medium:
    """The cheapest medium in which the scheme's own vectors take part."""
    size, altered = len(realization.grammar), threshold or bool(noise)
    if realization.readout == "exact":
        if altered:
            raise VsaError("a thresholded or noisy state has no exact read-out; use the cleanup read-out")
        return Subspace(landscape, realization)
    if altered or size > MOST_IN_SPAN or size * realization.neurons > _MOST_FLOATS_FORMED:
        return Neurons(landscape, realization, threshold, noise)
    return Subspace(landscape, realization)
