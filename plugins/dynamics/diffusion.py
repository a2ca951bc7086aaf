"""Lambda-diffusion (Smolensky 2012, 6.1.2) with two quantisers, and a mean-field network on the same schedules."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from vsa_bench import kernels
from vsa_bench.harmony import Batch, Drift, Dynamics, LaneBatch, Moments, Realization, through
from vsa_bench.plugin import VsaError, hookimpl, option

_WINNER_TAKES_ALL = 1e6
_WIDEST_RANGE = 1e30  # that float32 holds with room to spare


class Fused(LaneBatch):
    """The runs of a `Fusible` dynamics, in `vsa_bench.kernels.diffusion`."""

    dynamics: "Fusible"

    def begin(self, start: np.ndarray | None) -> None:
        super().begin(start)
        blank = kernels.diffusion.blank_blocks(8, self.landscape.size)
        self.scratch = kernels.diffusion.Scratch(*np.split(blank, 4))

    def advance(self, moments: Moments) -> None:
        forces, readout = self.dynamics.for_kernel(), self.dynamics.readout
        kernels.diffusion.advance(self.state, self.factors, self.scratch, forces, readout, moments, *self.place())


class Fusible(Dynamics):
    """A dynamics whose forces the kernel knows."""

    def kernel(self) -> type[Batch] | None:
        return Fused if self.medium.realization is None or self.medium.matrices else None

    def for_kernel(self) -> Any:
        raise NotImplementedError

    def _described(self, kind: int, bias: np.ndarray, gain: float, bowl: float = 0.0, climbs: bool = False) -> Any:
        bias, starts = bias.astype(np.float32), self.landscape.starts
        return kernels.diffusion.Forces(kind, climbs, float(gain), float(bowl), starts, bias, self._weights)

    @cached_property
    def _weights(self) -> Any:
        return kernels.tiles.of_sparse(self.landscape.weights)

    @cached_property
    def readout(self) -> Any:
        medium = self.medium
        write, read = map(kernels.tiles.of_dense, medium.matrices or np.ones((2, 1, 1)))
        sharpness = 0.0 if medium.exact else Realization.sharpness
        return kernels.diffusion.Readout(sharpness, write, read, medium.rank if medium.matrices else 0)


class MeanField(Fusible):
    """A network like the quasi-linear one of 1.2.1, whose activation is a softmax of ``(W c + b) / T`` over each role.

    Quantisation is a pull toward the cleaned-up state, in which each role's most active filler takes all.
    """

    jitter: float | None = option(None, float, minimum=0, maximum=1e3)
    """The strength of the noise in every run. By default the runs share a range, since no one value suits all."""

    def forces(self, activations: np.ndarray, lam: float, temperature: float) -> Drift:
        landscape = self.landscape
        target = landscape.softmax(landscape.net_input(activations), 1 / max(temperature, 1e-20))
        if lam < 1:
            target = lam * target + (1 - lam) * landscape.softmax(activations, _WINNER_TAKES_ALL)
        return None, target - activations

    kernel = Fusible.kernel

    def for_kernel(self) -> Any:
        return self._described(kernels.diffusion.MEAN_FIELD, self.landscape.bias, _WINNER_TAKES_ALL)

    def step_size(self, progress: np.ndarray, lam: np.ndarray) -> np.ndarray:
        # Long steps explore faster, but let roles flip back and forth in time once the noise is gone.
        # All roles move at once, so where they inhibit each other more than they excite, they swing together.
        least, greatest = self.landscape.curvatures
        longest = 0.75 * min(1, 1.5 * greatest / -least) if least < -1e-6 else 0.75
        return through(max(longest, 0.02), np.clip(longest / 2, 0.01, 0.25), 0.75, at=(0.7, 0.8, 0.95))(progress)

    def _cooling(self, hot: float, cool: float, progress: np.ndarray) -> np.ndarray:
        """Slowly while the large weights sort the states, then fast, so that the smallest decide what is left."""
        fine = self.landscape.fine_scale
        first, last = hot * max(fine, 0.01) ** 0.5, cool * min(1e-4, fine / 100)
        return through(first, cool * fine, last, at=(0, 0.75, 0.88), geometric=True)(progress)

    def temperature(self, progress: np.ndarray) -> np.ndarray:
        # A cleanup sharpens blends, which is like cooling, and so it takes more heat and noise to explore.
        cooling = self._cooling(0.4, 0.08, progress) if self.medium.exact else self._cooling(0.6, 0.3, progress)
        return cooling * through(3, 1, at=(0, 0.15), geometric=True)(progress)  # hot enough to forget the start

    def noise(self, progress: np.ndarray, lam: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        if not self.medium.exact:
            return lam * self._cooling(1.5, 0.75, progress) / self.medium.noise_gain
        fillers = self.landscape.size / len(self.landscape.sizes)  # each adds its noise to every net input
        return lam * self._cooling(3.5, 1.0, progress) / (self.medium.noise_gain * fillers**0.5)

    def noise_factors(self, runs: np.ndarray) -> np.ndarray:
        if self.jitter is not None:
            return np.full(len(runs), self.jitter)
        return through(0.15, 0.45, geometric=True)((0.5 + runs * 0.6180339887498949) % 1)


class InBowl(Fusible):
    """Gradient ascent of Harmony plus the bowl ``-(q / 2) |c - z| ** 2``, which is level on discrete states."""

    default_steps = 4000
    bowl: float | None = option(None, float, minimum=0, maximum=1e100)
    """q, in the grammar's units."""
    centre: float | None = option(None, float, minimum=0, maximum=1)
    """z. By default each role has its own, which holds it at the even blend on average."""
    gradient: str = option("activations", choices=["activations", "neurons"])
    """What gradients are taken with respect to. The two agree where binding vectors are orthonormal."""

    _CURVATURE = 6.0  # Harmony is scaled to give the bowl this, as in the example of LDNet's manual
    _HEAT: ClassVar[float]

    @classmethod
    def climbs_neurons(cls, settings: dict[str, Any]) -> bool:
        return settings["gradient"] == "neurons"

    def _in_bowl(self, kind: int) -> Any:
        return self._described(kind, self.landscape.bias + self.lift, self.gain, self.steepness, self.climbs)

    @property
    def climbs(self) -> bool:
        return self.gradient == "neurons"

    @property
    def stiffness(self) -> float:
        return self.medium.stiffness if self.climbs else 1.0

    @cached_property
    def _common_input(self) -> np.ndarray:
        """What all of a role's fillers receive alike at the start, which cannot favour any of them."""
        landscape = self.landscape
        if self.centre is not None:
            return np.zeros(landscape.size, np.float32)
        return landscape.by_role(np.add, landscape.net_input(landscape.uniform[None])[0]) * landscape.uniform

    @cached_property
    def lift(self) -> np.ndarray:
        """q z."""
        return self.steepness * self.start() - self._common_input

    @cached_property
    def _usual_steepness(self) -> float:
        """Enough to bound Harmony, and that no bias alone takes an activation far from the unit interval."""
        pull = np.abs(self.landscape.net_input(self.start()[None]) - self._common_input).max()
        return max(1.25 * self.landscape.top_eigenvalue, float(pull)) or 1.0

    @cached_property
    def steepness(self) -> float:
        """q, in the landscape's units."""
        landscape, top = self.landscape, self.landscape.top_eigenvalue
        if self.bowl is None:
            return self._usual_steepness
        if self.bowl / landscape.scale <= max(0, top * (1 + 1e-6)):
            raise VsaError(
                f"Harmony is unbounded with bowl={self.bowl:g}: it must exceed the top eigenvalue of the weights, "
                f"{top * landscape.scale:.6g}"
            )
        if not 1 / _WIDEST_RANGE < self.bowl / landscape.scale < _WIDEST_RANGE:
            raise VsaError(f"bowl={self.bowl:g} is out of all proportion to a grammar of scale {landscape.scale:.3g}")
        return self.bowl / landscape.scale

    @cached_property
    def gain(self) -> float:
        return self._CURVATURE / self.steepness

    def harmony_gradient(self, activations: np.ndarray) -> np.ndarray:
        return self.gain * (self.landscape.net_input(activations) + self.lift - self.steepness * activations)

    def start(self) -> np.ndarray:
        uniform = self.landscape.uniform
        return uniform if self.centre is None else np.full_like(uniform, self.centre)

    def _odds(self) -> tuple[float, float]:
        """The first and last ``lambda / (1 - lambda)``, between which blends break up."""
        raise NotImplementedError

    def lam(self, progress: np.ndarray) -> np.ndarray:
        # A cleanup quantises too, so under that read-out blends break up at a much higher lambda.
        odds = through(*(self._odds() if self.medium.exact else (200, 3)), at=(0, 0.8), geometric=True)(progress)
        return np.where(progress < 0.8, odds / (1 + odds), 0)

    def temperature(self, progress: np.ndarray) -> np.ndarray:
        heat = self._HEAT if self.medium.exact else 0.12
        heat *= min(1, self._usual_steepness / self.steepness) ** 2  # a steep bowl mutes the grammar
        return through(heat, heat / 4, geometric=True)(progress) / self.gain

    def noise(self, progress: np.ndarray, lam: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        return lam * np.sqrt(2 * self.gain * temperature)

    def _harmony_rate(self, lam: np.ndarray) -> np.ndarray:
        return lam * self.gain * (self.steepness - self.landscape.bottom_eigenvalue) * self.stiffness


class LotkaVolterra(InBowl):
    """Equation 6.1.2, with the quantiser ``c (1 - c - 2 * sum of the role's other c)``.

    That quantiser is for populations, and would drive a negative one to infinity. Here it decays instead.
    """

    _HEAT = 0.6

    def forces(self, activations: np.ndarray, lam: float, temperature: float) -> Drift:
        c = np.maximum(activations, 0)
        quantiser = c * (1 + c - 2 * self.landscape.by_role(np.add, c)) + (c - activations)
        gradient, flow = lam * self.harmony_gradient(activations), (1 - lam) * quantiser
        return (gradient, flow) if self.climbs else (None, gradient + flow)

    kernel = Fusible.kernel

    def for_kernel(self) -> Any:
        return self._in_bowl(kernels.diffusion.LOTKA_VOLTERRA)

    def _odds(self) -> tuple[float, float]:
        return 0.8 / self.landscape.sizes.max(), 0.01 / self.landscape.sizes.max()

    def relaxation(self, lam: np.ndarray) -> np.ndarray:
        return lam * self._CURVATURE + (1 - lam)

    def step_size(self, progress: np.ndarray, lam: np.ndarray) -> np.ndarray:
        crowding = np.sqrt(8 * self.landscape.by_role(np.add, self.start()).max() * self._CURVATURE * lam * (1 - lam))
        return 1 / (self._harmony_rate(lam) + crowding + 2 * (1 - lam))


class Polynomial(InBowl):
    """Quantisation climbs ``-sum c^2 (1 - c)^2 - sum over roles (sum c^2 - 1)^2`` (Cho, Goldrick and Smolensky).

    Its strength against Harmony, ``(1 - lambda) / lambda``, rises through the run.
    """

    _HEAT = 0.15

    def forces(self, activations: np.ndarray, lam: float, temperature: float) -> Drift:
        c = activations
        descent = 2 * c * ((1 - c) * (1 - 2 * c) + 2 * (self.landscape.by_role(np.add, c * c) - 1))
        gradient = lam * self.harmony_gradient(c) - (1 - lam) * descent
        return (gradient, None) if self.climbs else (None, gradient)

    kernel = Fusible.kernel

    def for_kernel(self) -> Any:
        return self._in_bowl(kernels.diffusion.POLYNOMIAL)

    def _odds(self) -> tuple[float, float]:
        return 2.0, 0.003

    def relaxation(self, lam: np.ndarray) -> np.ndarray:
        return lam * self._CURVATURE + (1 - lam) * 10

    def step_size(self, progress: np.ndarray, lam: np.ndarray) -> np.ndarray:
        crowding = 20 * lam * np.sqrt(self.landscape.sizes.max())
        return 1.5 / (self._harmony_rate(lam) + (1 - lam) * (11 + crowding) * self.stiffness)


@hookimpl
def vsa_dynamics() -> dict[str, type]:
    return {"mean-field": MeanField, "lotka-volterra": LotkaVolterra, "polynomial": Polynomial}
