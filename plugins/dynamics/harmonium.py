"""Stochastic winner-take-all roles, after the harmonium of Smolensky (1986)."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from vsa_bench import kernels
from vsa_bench.harmony import Batch, Dynamics, Moments, Step
from vsa_bench.plugin import Stream, hookimpl, option

from .easier import merged, unpenalised
from .terrain import Terrain

_FATIGUE = 0.125
_READS_IN_A_ROW = 10
_SQUEEZES = (0, 2)


class _Discrete(Batch):
    """Runs that hold one filler in each role, and give the best state that they held after any sweep."""

    dynamics: "Harmonium"
    runs_now: Any

    def first_states(self, start: np.ndarray | None, count: int) -> np.ndarray:
        if start is not None:
            found = self.medium.similarities(start, self.stream(0))
            return self.landscape.winners(found + self.stream(-1).uniform((count, found.shape[1]), 0, 1e-5))
        starts = self.dynamics.terrain.wiring.starts
        return self.stream(-1).numpy().integers(starts[:-1], starts[1:], (count, len(starts) - 1))

    def heat(self, moments: Moments) -> list[tuple[np.ndarray, int]]:
        """The temperatures of each stretch of sweeps, and its first step. At lambda 0, roles keep their fillers."""
        heat = moments.lam * moments.temperature
        hot = moments.lam > 0
        edges = [0, len(heat)] if hot.all() else np.flatnonzero(np.diff(hot, prepend=0, append=0)).tolist()
        return [
            (heat[start:stop], self.steps_taken + start) for start, stop in zip(edges[::2], edges[1::2], strict=True)
        ]

    def diverged(self) -> bool:
        return False


class InLanes(_Discrete):
    """Two fillers a role, so that a vector holds up to 64 runs."""

    @classmethod
    def nanoseconds(cls, dynamics: Any) -> float:
        wiring = dynamics.terrain.two_valued[0]
        return (0.7 * len(wiring.weights) + 8 * len(wiring.bias) + 200) / cls.size(dynamics)

    @classmethod
    def size(cls, dynamics: Any) -> int:
        return 64 // dynamics.terrain.two_valued[1].itemsize

    def begin(self, start: np.ndarray | None) -> None:
        wiring, levels, *_ = self.dynamics.terrain.two_valued
        lanes, roles = self.size(self.dynamics), len(wiring.bias)
        units = kernels.simd.aligned(roles * lanes, levels.dtype).reshape(roles, lanes)
        if start is None:
            units[:] = self.stream(-1).integers(2, units.shape, np.int8)
        else:
            units[:] = (self.first_states(start, lanes) - self.landscape.starts[:-1]).T
        units *= levels[0]
        harmony = np.zeros(lanes, np.int32 if levels[0] < 0 else np.float64)
        self.runs_now = kernels.harmonium.Lanes(units, harmony, units.copy(), harmony.copy())
        kernels.harmonium.start_lanes(wiring, self.runs_now)

    def advance(self, moments: Moments) -> None:
        terrain, key = self.dynamics.terrain, self.stream(-2).key()
        wiring, levels, unit, _ = terrain.two_valued
        for heat, first in self.heat(moments):
            kernels.harmonium.sweep_lanes(wiring, self.runs_now, levels, heat / unit, terrain.pool, key, first)

    def _states(self, units: np.ndarray) -> np.ndarray:
        return (units[:, : len(self.runs)] != 0).T * (self.landscape.sizes - 1) + self.landscape.starts[:-1]

    def activations(self) -> np.ndarray:
        return self.landscape.one_hot(self._states(self.runs_now.units))

    def answers(self) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(len(self.runs)), self._states(self.runs_now.best_units)

    def best_harmony(self) -> float:
        terrain = self.dynamics.terrain
        *_, unit, all_off = terrain.two_valued
        best = float(self.runs_now.best_harmony[: len(self.runs)].max())
        return (best * unit + all_off + terrain.offset) * self.landscape.scale


class OneByOne(_Discrete):
    """Any number of fillers. Under a cleanup, the winners are written to the neurons and read back at each step."""

    @classmethod
    def nanoseconds(cls, dynamics: Any) -> float:
        terrain, medium = dynamics.terrain, dynamics.medium
        units, roles = len(terrain.wiring.bias), len(terrain.sizes)
        moves = len(terrain.wiring.weights) * roles / units * (0.7 if terrain.felt or dynamics.fatigue else 0.4)
        reading = 0 if medium.exact else 1500 + (units * roles / 30 if medium.matrices else medium.cost / 25)
        return 8 * roles + 0.2 * units + moves + reading + 20

    @classmethod
    def size(cls, dynamics: Any) -> int:
        if dynamics.medium.exact:
            return int(np.clip((1000 if dynamics.fatigue else 6000) / cls.nanoseconds(dynamics), 1, 64))
        return int(np.clip(2e6 / cls.nanoseconds(dynamics), 1, 16))

    def begin(self, start: np.ndarray | None) -> None:
        held = self.first_states(start, len(self.runs))
        self._wire(held)
        self._read = None if self.medium.exact else self.medium.reader(held)

    def _wire(self, held: np.ndarray) -> None:
        self.terrain = terrain = self.dynamics.terrain
        self.runs_now, self.felt = (
            terrain.runs_from(held, terrain.wiring),
            terrain.felt_by(held, self.dynamics.fatigue or 0.0),
        )
        if self.medium.exact:
            self.runs_now.best_harmony[:] = self.runs_now.harmony

    def advance(self, moments: Moments) -> None:
        if self.terrain is not self.dynamics.terrain:  # the input has changed, and with it what is best
            self._wire(self.runs_now.held)
        pool, key = self.terrain.pool, self.stream(-2).key()
        network = self.terrain.wiring, self.runs_now, self.felt
        if self._read is None:
            for heat, first in self.heat(moments):
                kernels.harmonium.sweep_runs(*network, heat, pool, key, first, True)
            return
        heat = moments.lam * moments.temperature
        for at, step in enumerate(range(self.steps_taken, self.steps_taken + len(heat))):
            if moments.lam[at]:
                kernels.harmonium.sweep_runs(*network, heat[at : at + 1], pool, key, step, False)
            kernels.harmonium.move_to(*network, *self._read_back(self._read, self.stream(step)))

    def _read_back(self, read: Callable[..., np.ndarray], rng: Stream) -> tuple[np.ndarray, np.ndarray]:
        """What the neurons give back, and which runs have a new best state that they give back whole."""
        runs = self.runs_now
        found = read(runs.held, rng)
        steady = (runs.harmony > runs.best_harmony) & (found == runs.held).all(axis=1)
        # Noise can hide crosstalk for one read, and would then seem to save neurons.
        for _ in range(_READS_IN_A_ROW - 1 if self.medium.noisy else 0):
            if not steady.any():
                break
            steady &= (read(runs.held, rng) == runs.held).all(axis=1)
        return found, steady

    def _states(self, held: np.ndarray) -> np.ndarray:
        return self.terrain.restore(held) if self.terrain.restore else held

    def activations(self) -> np.ndarray:
        return self.landscape.one_hot(self._states(self.runs_now.held))

    def answers(self) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(self.runs_now.best_harmony > -np.inf)
        return rows, self._states(self.runs_now.best_held)[rows]

    def best_harmony(self) -> float:
        return (float(self.runs_now.best_harmony.max()) + self.terrain.offset) * self.landscape.scale


class Harmonium(Dynamics):
    """Each role holds one filler. In its turn, the others get noise on their net inputs, and the highest wins.

    A search shares its effort among plain cooling and those of these that the grammar allows: steady heat with
    penalties that grow while they are paid, weights whose scales are drawn together, and tied roles moved as one.
    """

    restarts = True
    fatigue: float | None = option(None, float, minimum=0, maximum=10)
    """The share by which a penalty grows in each step that it is paid. By default 0.125 in some runs, else 0."""

    _terrain: Terrain | None = None
    _wired: Any = None

    @property
    def default_steps(self) -> int:  # type: ignore[override]
        if self.fatigue:  # such a run learns as it goes, and a restart forgets
            return min(2000, 100 * len(self.landscape.sizes))
        return int(np.clip(4 * len(self.landscape.sizes), 32, 160))

    @property
    def terrain(self) -> Terrain:
        if self._terrain is None or self._wired is not self.landscape.grammar:
            self._terrain = Terrain.of(self.landscape.grammar, self.landscape.scale)
            self._wired = self.landscape.grammar
        return self._terrain

    def update(self, activations: np.ndarray, step: Step) -> np.ndarray:
        terrain, held = self.terrain, self.landscape.winners(activations + step.rng.uniform(activations.shape, 0, 1e-5))
        runs, heat = terrain.runs_from(held, terrain.wiring), np.full(int(step.lam > 0), step.lam * step.temperature)
        felt = terrain.felt_by(held, 0.0)
        kernels.harmonium.sweep_runs(terrain.wiring, runs, felt, heat, terrain.pool, step.rng.key(), 0, False)
        return self.landscape.one_hot(held)

    def kernel(self) -> type[Batch]:
        terrain = self.terrain
        plain = self.medium.exact and not (self.landscape.steered or self.fatigue or terrain.felt or terrain.restore)
        return InLanes if plain and terrain.sizes.max() <= 2 else OneByOne

    def variants(self) -> list[Dynamics]:
        if "kernel" not in vars(type(self)):  # `update` knows plain cooling alone
            return [self]
        plain, fatigue = self.terrain, self.fatigue or 0.0
        many = plain.sizes.max() > 2
        recast = many and self.medium.exact  # neurons hold the grammar's own bindings
        pairs = []
        for terrain in filter(None, [plain, plain.recast(merged) if recast else None]):
            squeezed = terrain.squeezed(*_SQUEEZES)
            pairs += [(form, fatigue) for form in (terrain, *squeezed)]
            if self.fatigue is None and many and terrain.wiring.weights.min(initial=0) < 0:
                lean = terrain.recast(unpenalised) if recast and terrain is plain and not squeezed else None
                pairs.append((lean or [*squeezed, terrain][0], _FATIGUE))
        return [self._variant(*pair) for pair in pairs]

    def _variant(self, terrain: Terrain, fatigue: float) -> Dynamics:
        variant = copy.copy(self)
        variant._terrain, variant.fatigue = terrain, fatigue
        return variant

    def lam(self, progress: np.ndarray) -> np.ndarray:
        return np.ones(len(progress))

    def temperature(self, progress: np.ndarray) -> np.ndarray:
        temperatures, reached, freezing = self.terrain.cooling
        if self.fatigue:
            return np.full(len(progress), 0.7 * freezing)
        return np.exp(np.interp(progress / 0.97, reached, np.log(temperatures)))


@hookimpl
def vsa_dynamics() -> dict[str, type]:
    return {"harmonium": Harmonium}
