"""Runs that advance together. This is the plain NumPy way; a dynamics may bring a kernel of its own."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.stream import Stream, derive
from vsa_bench.harmony.media import Neurons
from vsa_bench.harmony.outcomes import Proof
from vsa_bench.returns import returned_numbers, wrong_return

if TYPE_CHECKING:
    from vsa_bench.harmony.dynamics import Dynamics

LANES = 16
SETTLED_WITHIN = 0.1
"""A run has settled if every activation is this near to its value in one discrete state."""
_DIVERGED = 1e6


class Moments(NamedTuple):
    """The schedules at some consecutive steps, each of shape (steps,).

    >>> Moments._make(np.ones((6, 100))).lam.shape
    (100,)
    """

    progress: np.ndarray
    lam: np.ndarray
    temperature: np.ndarray
    dt: np.ndarray
    noise: np.ndarray
    """The standard deviation that a step adds to each neuron."""
    relaxation: np.ndarray


class Step(NamedTuple):
    """One step of a batch of runs, as `Dynamics.update` sees it.

    >>> def update(activations, step):  # a random walk with momentum
    ...     push = step.noise * step.rng.normal(activations.shape)
    ...     step.memory["velocity"] = 0.9 * step.memory.get("velocity", 0) + push
    ...     return activations + step.dt * step.memory["velocity"]
    """

    progress: float
    lam: float
    temperature: float
    dt: float
    noise: np.ndarray
    """Of shape (runs, 1): the standard deviation of the noise in this step."""
    rng: Stream
    memory: dict[str, Any]
    """Whatever the rule keeps from one step to the next, such as a velocity. It starts empty."""


class Batch:
    """Consecutive runs of a dynamics. What a run does depends on its number and the key alone.

    ``start`` is the medium's first state, of shape (1, width), or None for the dynamics' own.

    A subclass defines `begin`, `advance` and `activations`, and may replace the other methods.

    >>> from vsa_bench.harmony import Dynamics, HarmonicGrammar, Landscape, Medium
    >>> class Rising(Dynamics):
    ...     def forces(self, activations, lam, temperature):
    ...         return self.landscape.net_input(activations), None
    >>> landscape = Landscape(HarmonicGrammar(["a", "b"], ["x"], {"a/x": -1, "b/x": 1}))
    >>> dynamics = Rising(landscape, Medium(landscape), {})
    >>> Batch.size(dynamics), Batch.nanoseconds(dynamics) > 0
    (64, True)
    >>> batch = Batch(dynamics, None, 0, range(1))
    >>> batch.begin(None)
    >>> batch.draws(0).shape, batch.stream(0).normal((3,)).shape, batch.noise_factors(np.arange(1)).tolist()
    ((1, 2), (3,), [1.0])
    >>> batch.advance(Moments(*np.array([[0.0], [1], [0], [1], [0], [1]])))
    >>> batch.activations().tolist(), batch.answers()[1].tolist()
    ([[0.0, 1.0]], [[1]])
    >>> batch.diverged(), batch.best_harmony(), batch.proof()
    (False, -inf, None)
    """

    finished_at: int | None = None
    """The step after which no answer can change, once the batch knows it. A search then takes it no further."""

    def __init__(self, dynamics: Dynamics, start: np.ndarray | None, key: int, runs: range) -> None:
        self.dynamics, self.medium, self.landscape = dynamics, dynamics.medium, dynamics.landscape
        self.key, self.runs, self.steps_taken = key, runs, 0
        self.begin(start)

    @classmethod
    def nanoseconds(cls, dynamics: Dynamics) -> float:
        """Roughly, for one step of one run of ``dynamics``. Budgets count these, so no result depends on a clock."""
        medium, landscape = dynamics.medium, dynamics.landscape
        return (medium.cost + landscape.grammar.weights.nnz + 40 * (landscape.size + medium.rank)) / 10

    @classmethod
    def size(cls, dynamics: Dynamics) -> int:
        """The runs in a batch. It depends on the ``dynamics`` alone, since BLAS may round other shapes differently."""
        if isinstance(dynamics.medium, Neurons):
            return int(min(4 * LANES, max(1, 2.5e6 / cls.nanoseconds(dynamics))))
        return 4 * LANES if dynamics.landscape.size < 1 << 14 else LANES

    def first_state(self, start: np.ndarray | None) -> np.ndarray:
        if start is not None:
            return start
        own = returned_numbers(self.dynamics.start, self.dynamics.start(), (self.landscape.size,))
        return self.medium.encode(own.astype(np.float32)[None])

    def noise_factors(self, runs: np.ndarray) -> np.ndarray:
        """The dynamics' own for the ``runs`` with these numbers, checked."""
        factors = self.dynamics.noise_factors
        return returned_numbers(factors, factors(runs), runs.shape).astype(np.float32)

    def begin(self, start: np.ndarray | None) -> None:
        """Set up the runs, from the medium's state ``start`` or, if that is None, from the dynamics' own."""
        self.state = self.first_state(start).repeat(len(self.runs), axis=0)
        self.factors = self.noise_factors(np.array(self.runs))[:, None]
        self.memory: dict[str, Any] = {}

    def stream(self, step: int) -> Stream:
        """Draws that belong to this batch at this step."""
        return Stream(derive(self.key, self.runs.start, step))

    def draws(self, step: int) -> np.ndarray:
        """Standard normal, one run a row, for this ``step``. Where a kernel could run, these are the kernel's own."""
        rank = self.medium.rank
        if isinstance(self.medium, Neurons):
            return Stream(derive(self.key, self.runs.start, step, "noise")).normal((len(self.runs), rank))
        blocks = np.empty((-(-len(self.runs) // LANES), rank, LANES), np.float32)
        for place, block in enumerate(blocks):
            kernels.diffusion.fill_noise(block.reshape(-1), self.key, self.runs.start // LANES + place, step)
        return LaneBatch.by_run(blocks, (len(self.runs), rank))

    def advance(self, moments: Moments) -> None:
        """Take a step for each of the ``moments``. The first has the number `steps_taken`, which the caller raises."""
        with np.errstate(all="ignore"):  # a diverging run is reported afterwards
            for number, (*schedules, noise, rate) in enumerate(np.transpose(moments).tolist(), self.steps_taken):
                step = Step(*schedules, noise * self.factors, self.stream(number), self.memory)  # type: ignore[call-arg]
                activations = self.medium.activations(self.state, step.rng)
                if (updated := self.dynamics.update(activations, step)) is None:
                    self._diffuse(activations, step, rate, self.draws(number) * step.noise)
                else:
                    updated = returned_numbers(self.dynamics.update, updated, activations.shape)
                    self.state = self.medium.encode(np.asarray(updated, np.float32))

    def _diffuse(self, activations: np.ndarray, step: Step, rate: float, noise: np.ndarray) -> None:
        forces, dt, shape = self.dynamics.forces(activations, step.lam, step.temperature), step.dt, activations.shape
        if not (isinstance(forces, tuple) and len(forces) == 2):
            raise wrong_return(self.dynamics.forces, forces, f"two values, each None or of shape {shape}")
        checked = (returned_numbers(self.dynamics.forces, force, shape, or_none=True) for force in forces)
        gradient, flow = (None if force is None else (dt * force).astype(np.float32, copy=False) for force in checked)
        shift = np.zeros_like(activations) if flow is None else flow
        if not self.medium.exact:
            shift += dt * rate * activations
            self.state *= 1 - dt * rate
        self.medium.step(self.state, gradient, shift, noise)

    def diverged(self) -> bool:
        """Whether a run has left all bounds, which ends the search with an error."""
        return not np.abs(self.state).max() < _DIVERGED

    def activations(self) -> np.ndarray:
        """Of shape (runs, bindings)."""
        return self.medium.activations(self.state, self.stream(self.steps_taken))

    def answers(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the runs that have a discrete state to give, and for each the numbers of its bindings."""
        activations = self.activations()
        states = self.landscape.winners(activations)
        rows = np.flatnonzero(np.abs(activations - self.landscape.one_hot(states)).max(axis=1) < SETTLED_WITHIN)
        return rows, states[rows]

    def best_harmony(self) -> float:
        """In the grammar's units, the best that `answers` would give now, if that is known without looking."""
        return -math.inf

    def proof(self) -> Proof | None:
        """A bound on the Harmony of every legal state, in the grammar's units, if the runs give one."""
        return None


class LaneBatch(Batch):
    """For kernels of `vsa_bench.kernels.diffusion`: `state` is blocks of 16 runs, with one run in each lane.

    ``dynamics``, ``start``, ``key`` and ``runs`` are as for `Batch`.

    >>> blocks = LaneBatch.in_lanes(np.float32([[1, 2], [3, 4]]))
    >>> LaneBatch.by_run(blocks, (2, 2)).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    >>> from vsa_bench.harmony import Dynamics, HarmonicGrammar, Landscape, Medium
    >>> landscape = Landscape(HarmonicGrammar(["a", "b"], ["x"]))
    >>> LaneBatch(Dynamics(landscape, Medium(landscape), {}), None, 7, range(32, 48)).place()
    (7, 2, 0)
    """

    @classmethod
    def nanoseconds(cls, dynamics: Dynamics) -> float:
        return super().nanoseconds(dynamics) / 4

    @classmethod
    def size(cls, dynamics: Dynamics) -> int:
        return LANES if cls.nanoseconds(dynamics) > 1000 else 4 * LANES

    @staticmethod
    def in_lanes(rows: np.ndarray) -> np.ndarray:
        """From ``rows``, one for each run, to blocks."""
        blocks = kernels.diffusion.blank_blocks(-(-len(rows) // LANES), rows.shape[1])
        runs = np.arange(len(rows))
        blocks.reshape(len(blocks), -1, LANES)[runs // LANES, : rows.shape[1], runs % LANES] = rows
        return blocks

    @staticmethod
    def by_run(blocks: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """From blocks to rows of this shape."""
        rows = blocks.reshape(len(blocks), -1, LANES).transpose(0, 2, 1).reshape(len(blocks) * LANES, -1)
        return rows[: shape[0], : shape[1]]

    def begin(self, start: np.ndarray | None) -> None:
        runs = np.arange(self.runs.start, self.runs.start + -(-len(self.runs) // LANES) * LANES)
        self.factors = self.noise_factors(runs)
        self.state = self.in_lanes(np.broadcast_to(self.first_state(start), (len(runs), self.landscape.size)))

    def place(self) -> tuple[int, int, int]:
        """The key, the first block and the first step, as those kernels take them."""
        return self.key, self.runs.start // LANES, self.steps_taken

    def activations(self) -> np.ndarray:
        return self.medium.activations(self.by_run(self.state, (len(self.runs), self.landscape.size)), Stream(0))
