"""Runs that advance together: through the fused kernel where there is one, and otherwise in NumPy."""

from __future__ import annotations

from typing import Any

import numpy as np

from vsa_bench import kernels
from vsa_bench.errors import VsaError
from vsa_bench.harmony.dynamics import Dynamics, Moments
from vsa_bench.harmony.media import Span

LANES = 16
_FEWEST_IN_BYTES = 32


class Batch:
    """Consecutive runs, in NumPy. What a run does depends on its number and the key alone."""

    def __init__(self, dynamics: Dynamics, start: np.ndarray, key: int, runs: range) -> None:
        self.dynamics, self.medium, self.key, self.runs = dynamics, dynamics.medium, key, runs
        self.factors = np.asarray(dynamics.noise_factors(np.array(runs)), np.float32)[:, None]
        self.state = start.repeat(len(runs), axis=0)

    def draws(self, step: int) -> np.ndarray:
        """Standard normal, one run a row. In the span these are the kernel's own."""
        if isinstance(self.medium, Span):
            blocks = np.empty((-(-len(self.runs) // LANES), self.medium.rank, LANES), np.float32)
            for place, block in enumerate(blocks):
                kernels.diffusion.fill_noise(block.reshape(-1), self.key, self.runs.start // LANES + place, step)
            return _by_run(blocks)[: len(self.runs)]
        rows = np.empty((len(self.runs), self.medium.rank + self.medium.rank % 2), np.float32)
        kernels.diffusion.fill_noise(rows.reshape(-1), self.key, self.runs.start, step)
        return rows[:, : self.medium.rank]

    def _checked(self, forces: Any) -> tuple[np.ndarray | None, np.ndarray | None]:
        shape = (len(self.runs), self.medium.landscape.size)
        if not (
            isinstance(forces, tuple) and len(forces) == 2 and all(f is None or np.shape(f) == shape for f in forces)
        ):
            raise VsaError(f"{type(self.dynamics).__name__}.forces must return two values, each None or {shape}")
        return forces

    def advance(self, moments: Moments, first_step: int) -> None:
        medium, state = self.medium, self.state
        with np.errstate(all="ignore"):  # a diverging run is reported after the round
            for step, (lam, temperature, dt, noise, rate) in enumerate(np.transpose(moments).tolist(), first_step):
                activations = medium.activations(state)
                gradient, flow = self._checked(self.dynamics.forces(activations, lam, temperature))
                shift = np.zeros_like(activations) if flow is None else (dt * flow).astype(np.float32, copy=False)
                climb = None if gradient is None else (dt * gradient).astype(np.float32, copy=False)
                if not medium.exact:
                    shift += dt * rate * activations
                    state *= 1 - dt * rate
                medium.step(state, climb, shift, self.draws(step) * (noise * self.factors))

    def largest(self) -> float:
        return float(np.abs(self.state).max())

    def activations(self) -> np.ndarray:
        return self.medium.activations(self.state)


def _by_run(blocks: np.ndarray) -> np.ndarray:
    return blocks.transpose(0, 2, 1).reshape(-1, blocks.shape[1])


class Fused(Batch):
    """The same runs, in `vsa_bench.kernels.diffusion`."""

    def __init__(
        self, dynamics: Dynamics, start: np.ndarray, key: int, runs: range, arguments: tuple[Any, ...]
    ) -> None:
        self.medium, self.key, self.runs, self.arguments = dynamics.medium, key, runs, arguments
        blocks, self.size = -(-len(runs) // LANES), dynamics.landscape.size
        self.factors = np.asarray(dynamics.noise_factors(runs.start + np.arange(blocks * LANES)), np.float32)
        self.state, self.work = (kernels.diffusion.blank_blocks(rows, self.size) for rows in (blocks, 12))
        self.state[:, : self.size * LANES] = start.repeat(LANES)

    def advance(self, moments: Moments, first_step: int) -> None:
        table, block = np.stack(moments, axis=1), self.runs.start // LANES
        kernels.diffusion.advance(
            self.state, self.factors, self.work, *self.arguments, table, self.key, block, first_step
        )

    def activations(self) -> np.ndarray:
        rows = _by_run(self.state.reshape(len(self.state), -1, LANES))
        return self.medium.activations(rows[: len(self.runs), : self.size])


def fused_arguments(dynamics: Dynamics) -> tuple[Any, ...] | None:
    """What the kernel needs to know of the dynamics, landscape and medium; None if it cannot run them."""
    medium, landscape, form = dynamics.medium, dynamics.landscape, dynamics.fused()
    if form is None or not isinstance(medium, Span):
        return None
    tiles = kernels.tiles
    writes, unused = form.climbs or not medium.exact, np.ones((1, 1), np.float32)
    # Where the read-out magnifies some directions of noise much more than others, bytes would blur the weak ones.
    in_bytes = kernels.simd.HAS_DOT4 and not writes and landscape.size >= _FEWEST_IN_BYTES and medium.noise_gain < 3
    write = tiles.of_dense(medium.write if writes else unused)
    read = tiles.of_dense(unused if in_bytes else medium.read)
    mix = tiles.mixer(medium.read if in_bytes else unused)
    return (
        (form.kind, form.climbs, form.bias.astype(np.float32), float(form.gain), float(form.bowl)),
        (landscape.starts, tiles.of_sparse(landscape.weights)),
        (0.0 if medium.exact else medium.realization.sharpness, write, read, medium.rank, in_bytes, mix),
    )
