"""What the hook ``vsa_dynamics`` returns: a rule that moves activations, and its schedules."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from vsa_bench.algebra.options import Configurable, option, refuse_unknown, split_spec
from vsa_bench.checks import listed
from vsa_bench.errors import VsaError
from vsa_bench.harmony.batches import Batch, Step
from vsa_bench.harmony.landscape import Landscape
from vsa_bench.harmony.media import Medium
from vsa_bench.harmony.schedules import through
from vsa_bench.host.registry import registry
from vsa_bench.returns import wrong_return

Drift = tuple[np.ndarray | None, np.ndarray | None]


class Dynamics(Configurable):
    """A subclass defines `forces` for a lambda-diffusion (Smolensky 2012, 6.1.2), or `update` for any other rule.

    Activations are float32, of shape (runs, bindings). Temperatures are in the units of ``self.landscape``.
    Schedules take and return arrays with one entry a step.

    >>> class Greedy(Dynamics):
    ...     def update(self, activations, step):
    ...         return self.landscape.one_hot(self.landscape.winners(self.landscape.net_input(activations)))

    The defaults, any of which a subclass may replace:

    >>> from vsa_bench.harmony import HarmonicGrammar
    >>> landscape = Landscape(HarmonicGrammar(["a", "b"], ["x"]))
    >>> rule, now = Greedy(landscape, Medium(landscape), {}), np.zeros(1)
    >>> rule.start().tolist(), rule.kernel(), rule.variants() == [rule], rule.climbs_neurons({})
    ([0.5, 0.5], None, True, False)
    >>> lam, heat = rule.lam(now), rule.temperature(now)
    >>> np.ravel([rule.step_size(now, lam), rule.relaxation(lam), rule.noise(now, lam, heat), rule.noise_factors(now)])
    array([0.5, 1. , 1. , 1. ])
    """

    default_steps: ClassVar[int] = 600
    restarts: ClassVar[bool] = False
    """Whether short runs are worth trying, so that a search begins with them and lengthens them as it needs to."""
    proves: ClassVar[bool] = False
    """Whether its batches give a `Proof` for a `ConstrainedGrammar`, so that one run can settle a question."""
    dt: float | None = option(None, float, minimum=1e-12)
    """A fixed step size, in place of `step_size`."""

    def __init__(self, landscape: Landscape, medium: Medium, settings: dict[str, Any]) -> None:
        vars(self).update(settings)
        self.landscape, self.medium = landscape, medium

    @classmethod
    def climbs_neurons(cls, settings: dict[str, Any]) -> bool:
        """Whether, with these ``settings``, gradients and noise are over the neurons under the exact read-out too."""
        return False

    def forces(self, activations: np.ndarray, lam: float, temperature: float) -> Drift:
        """A gradient and a flow, each shaped like the activations or None. Their sum is the drift.

        The gradient is that of some function of the activations. The flow is a velocity of the activations
        themselves. The two differ only under `climbs_neurons`.

        ``lam`` and ``temperature`` are those of this step.

        >>> class Climbing(Dynamics):
        ...     def forces(self, activations, lam, temperature):
        ...         return lam * self.landscape.net_input(activations), -activations
        """
        raise VsaError(f"the dynamics {type(self).__name__} defines neither forces() nor update()")

    def update(self, activations: np.ndarray, step: Step) -> np.ndarray | None:
        """The activations after one step, noise included, which the neurons then hold. None follows `forces`."""
        return None

    def kernel(self) -> type[Batch] | None:
        """A faster way to run the same rule, if there is one here.

        It is used only for the class that defines it, so that any override in a subclass runs. A subclass that keeps
        the rule opts in with ``kernel = Parent.kernel``.
        """
        return None

    def variants(self) -> list[Dynamics]:
        """Forms of this dynamics among which a search shares its effort, favouring those that do best."""
        return [self]

    def start(self) -> np.ndarray:
        """The activations that the first state encodes, of shape (bindings,)."""
        return self.landscape.uniform

    def lam(self, progress: np.ndarray) -> np.ndarray:
        """The weight of optimisation against quantisation, as ``progress`` goes from 0 to 1."""
        return through(1, 0, at=(0.9, 0.95))(progress)

    def temperature(self, progress: np.ndarray) -> np.ndarray:
        """T, as ``progress`` goes from 0 to 1."""
        return through(0.5, 0.05, geometric=True)(progress)

    def step_size(self, progress: np.ndarray, lam: np.ndarray) -> np.ndarray:
        """The step dt at each ``progress`` and its ``lam``."""
        return np.full(len(lam), 0.5)

    def relaxation(self, lam: np.ndarray) -> np.ndarray:
        """The rate at which forces restore an activation, at each ``lam``. Under ``cleanup``, neurons leak at it."""
        return np.ones(len(lam))

    def noise(self, progress: np.ndarray, lam: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        """The coefficient of dB at each ``progress``, ``lam`` and ``temperature``, for binding vectors of length 1."""
        return lam * np.sqrt(2 * temperature)

    def noise_factors(self, runs: np.ndarray) -> np.ndarray:
        """What the noise is multiplied by in the runs with these numbers."""
        return np.ones(len(runs))


def batch_class(dynamics: Dynamics) -> type[Batch]:
    kind = dynamics.kernel() if "kernel" in vars(type(dynamics)) else None
    if not (kind is None or (isinstance(kind, type) and issubclass(kind, Batch))):
        raise wrong_return(dynamics.kernel, kind, "a subclass of Batch, or None")
    return kind or Batch


def variants_of(dynamics: Dynamics) -> list[Dynamics]:
    found = listed(given := dynamics.variants())
    if not (found and all(isinstance(each, Dynamics) for each in found)):
        raise wrong_return(dynamics.variants, given, "a list of at least one Dynamics")
    return found


def find_dynamics(spec: str) -> tuple[type[Dynamics], dict[str, Any]]:
    """The class and settings that a string ``spec`` names.

    >>> find_dynamics("lotka-volterra:bowl=6")[1]["bowl"]
    6.0
    """
    name, given = split_spec(spec, "dynamics")
    kind = registry().find("dynamics", name)
    if not issubclass(kind, Dynamics):
        raise VsaError(f"the dynamics {name!r} must be a subclass of vsa_bench.harmony.Dynamics")
    refuse_unknown(given, kind.options, name)
    return kind, kind.settings_from(given)
