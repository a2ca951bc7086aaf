"""Lambda-diffusion in which each role's activations stay non-negative and sum to 1."""

from functools import cached_property
from typing import Any

import numpy as np

from vsa_bench import kernels
from vsa_bench.harmony import Batch, Dynamics, LaneBatch, Moments, Step, through
from vsa_bench.plugin import hookimpl, option


class ProjectedBatch(LaneBatch):
    dynamics: "Projected"

    def begin(self, start: np.ndarray | None) -> None:
        super().begin(start)
        self.velocities = np.zeros_like(self.state)

    def advance(self, moments: Moments) -> None:
        self.dynamics.move(self.state, self.velocities, self.factors, moments, *self.place())


class Projected(Dynamics):
    """Roles take turns to follow ``lambda (W c + b - q c) + (1 - lambda) c``, with inertia and noise.

    The first term is the gradient of Harmony in a bowl, whose curvature q falls to 0. The second drives a blend to its
    nearest corner. After its turn, a role is projected onto its simplex, which equation 6.1.2 does not do.
    """

    default_steps = 4000
    inertia: float | None = option(None, float, minimum=0, maximum=0.99)
    """The share of its last move that a role repeats: by default 0.2, or none under a cleanup."""

    @property
    def _inertia(self) -> float:
        return 0.2 * self.medium.exact if self.inertia is None else self.inertia

    def move(
        self, blocks: np.ndarray, velocities: np.ndarray, factors: np.ndarray, moments: Moments, *place: int
    ) -> None:
        rule = self.wiring._replace(bias=self.landscape.bias), moments, self.bowl(moments.progress), self._inertia
        kernels.diffusion.advance_projected(blocks, velocities, factors, *rule, *place)

    def update(self, activations: np.ndarray, step: Step) -> np.ndarray:
        blocks = LaneBatch.in_lanes(activations)
        velocities = step.memory.setdefault("velocities", np.zeros_like(blocks))
        moments = Moments(*np.array([[step.progress, step.lam, step.temperature, step.dt, 1, 0]]).T.copy())
        self.move(blocks, velocities, LaneBatch.in_lanes(step.noise)[:, :16].ravel(), moments, step.rng.key(), 0, 0)
        return LaneBatch.by_run(blocks, activations.shape)

    def kernel(self) -> type[Batch] | None:
        return ProjectedBatch if self.medium.realization is None else None

    @cached_property
    def wiring(self) -> Any:
        wiring = self.landscape.grammar.wiring()
        scaled = wiring._replace(bias=self.landscape.bias, weights=wiring.weights / self.landscape.scale)
        return kernels.tiles.in_lanes(scaled, kernels.diffusion.LANES, np.float32)

    def bowl(self, progress: np.ndarray) -> np.ndarray:
        """q."""
        return through(self._steepest, 0.0, at=(0, 0.8))(progress)

    @cached_property
    def _steepest(self) -> float:
        # A cleanup pulls blends apart, so that little of the bowl is felt, and it takes long steps to move at all.
        return max(self.landscape.curvatures[1], 0) * (0.5 if self.medium.exact else 0.15)

    def lam(self, progress: np.ndarray) -> np.ndarray:
        return through(1, 0, at=(0.92, 0.97))(progress)

    def _haste(self, progress: np.ndarray) -> np.ndarray:
        """Once the bowl is flat, steps of any length are stable, and long ones let the smallest weights decide."""
        longest = 10 / self.landscape.fine_scale
        return through(1, longest, longest, 1e6 * longest, at=(0.8, 0.9, 0.97, 1), geometric=True)(progress)

    def temperature(self, progress: np.ndarray) -> np.ndarray:
        return through(0.06, 0.02, at=(0, 0.8), geometric=True)(progress) / self._haste(progress) ** 1.2

    def step_size(self, progress: np.ndarray, lam: np.ndarray) -> np.ndarray:
        return (1.4 if self.medium.exact else 3) / max(1, self._steepest / 5) * self._haste(progress)

    def noise(self, progress: np.ndarray, lam: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        return lam * np.sqrt(2 * temperature * (1 - self._inertia))


@hookimpl
def vsa_dynamics() -> dict[str, type]:
    return {"projected": Projected}
