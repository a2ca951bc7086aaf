"""From what a user asks for to runs that are ready to start."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vsa_bench.algebra.noise import NoiseStep
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.stream import derive
from vsa_bench.checks import LARGEST, checked_seed, expected, real_array
from vsa_bench.errors import VsaError
from vsa_bench.files import FilePath
from vsa_bench.harmony import schedules
from vsa_bench.harmony.annealing import Annealing
from vsa_bench.harmony.dynamics import find_dynamics
from vsa_bench.harmony.grammar import Amounts, HarmonicGrammar
from vsa_bench.harmony.landscape import Landscape
from vsa_bench.harmony.media import Medium, on_neurons
from vsa_bench.harmony.realization import Realization, realize
from vsa_bench.harmony.tally import Tally
from vsa_bench.host import assembly
from vsa_bench.host.noise_strings import parse_noise

Problem = HarmonicGrammar | Realization | FilePath
Input = Amounts | Callable[[float], Amounts | None]
"""External input beyond the grammar's own: constant, or a function of progress from 0 to 1."""

Damage = str | tuple[NoiseStep, ...] | None
"""A noise string, or the steps that a task has made of one."""

ANY_SCHEME = "the exact read-out gives the same network on every scheme"


def as_grammar(problem: Problem) -> HarmonicGrammar:
    """The grammar of a ``problem``: a grammar itself, a `Realization`, or the path of a problem file.

    >>> "noun" in as_grammar("examples/agreement.json").roles
    True
    """
    if isinstance(problem, str | os.PathLike):
        return HarmonicGrammar.load(problem)
    expected(problem, HarmonicGrammar | Realization, "a HarmonicGrammar or the path of a problem file")
    return problem.grammar if isinstance(problem, Realization) else problem


def describe_threshold(scheme: Scheme, threshold: bool) -> str | None:
    """What a reader must know to compare this scheme's results with another's.

    ``threshold`` is whether the neurons were read through the scheme's threshold. None if there is nothing to say.

    >>> describe_threshold(assembly.fitted_scheme("bsc", 64, 0, 1), True)
    'the state was thresholded at each step'
    """
    if threshold:
        return "the state was thresholded at each step"
    if scheme.superposition.linear:
        return None
    return "ran on the sum before the threshold: the same network as any scheme with these vectors and a plain sum"


def _steps(noise: Damage, scheme: Scheme | None = None) -> Sequence[NoiseStep]:
    ready = isinstance(noise, tuple) and all(isinstance(step, NoiseStep) for step in noise)
    steps: Any = noise if ready else parse_noise("" if noise is None else noise, scheme)  # type: ignore[arg-type]
    for step in steps:
        if step.target != "trace":
            raise VsaError(f"noise strikes a network's neurons, so {step.name}@{step.target} does not apply")
    return steps


class Preparation:
    """A dynamics on a medium. The arguments are those of `anneal`."""

    def __init__(
        self,
        problem: Problem,
        scheme: str | Scheme,
        dim: int | None,
        dynamics: str,
        readout: str | None,
        threshold: bool,
        noise: Damage,
        start: Any,
        seed: int,
    ) -> None:
        kind, settings = find_dynamics(dynamics)
        self.grammar, seed = as_grammar(problem), checked_seed(seed)
        self.tally = Tally(self.grammar)
        damaged, climbs, network = threshold or bool(_steps(noise)), kind.climbs_neurons(settings), None
        names_neurons = isinstance(scheme, Scheme) or dim is not None or start is not None
        if isinstance(problem, Realization):
            if readout not in (None, problem.readout):
                raise VsaError(f"this network has the {problem.readout} read-out already; give readout to realize")
            network = problem.of_free_roles()
        elif damaged or climbs or readout not in (None, "exact") or names_neurons:
            readout = "cleanup" if damaged and readout is None else readout
            network = realize(self.tally.free, scheme, dim, readout=readout, seed=seed)
        else:
            assembly.blueprint(str(scheme))
        note: str | None
        self.landscape = landscape = Landscape(self.tally.free)
        if network is None or (network.readout == "exact" and not (damaged or climbs)):
            medium, note = Medium(landscape), ANY_SCHEME
            _ = network and network.dual_factor  # raises unless these vectors have an exact read-out
        else:
            # In a thresholding scheme, what is stored, and so what noise strikes, is the thresholded vector.
            threshold = threshold or (damaged and not network.scheme.superposition.linear)
            medium = on_neurons(landscape, network, threshold, _steps(noise, network.scheme))
            note = describe_threshold(network.scheme, threshold)
        if network is not None and start is not None:
            start = real_array(start, "the start", network.neurons, (1,))
            if isinstance(problem, Realization) and self.grammar.clamp and network.readout == "exact":
                start = problem.activations(start)[self.tally.kept] @ network.vectors  # or clamped roles are crosstalk
            start = medium.hold(start[None], network)
        self.annealing = Annealing(kind(landscape, medium, settings), derive(seed, "anneal"), start=start)
        self.description: dict[str, Any] = {
            "scheme": network.scheme.name if network else scheme,
            "dim": network.scheme.dim if network else landscape.size,
            "readout": network.readout if network else "exact",
            "dynamics": dynamics,
            "note": note,
            "scheme_matters": medium.realization is not None,
            "seed": seed,
        }
        self._input = np.zeros(len(self.grammar))

    def scheduled(
        self,
        annealing: Annealing,
        lam: schedules.Schedule | None,
        temperature: schedules.Schedule | None,
        input: Input | None,
    ) -> Annealing:
        """With those of the user's schedules that are given."""
        if lam is not None:
            annealing = replace(annealing, lam=schedules.curve(lam, "lambda", 1))
        if temperature is not None:
            curve = schedules.curve(temperature, "the temperature", LARGEST, geometric=True)
            annealing = replace(annealing, temperature=curve)
        if callable(input):
            self.landscape.steered = True
            return replace(annealing, steer=lambda progress: self._give(input(progress)))
        if input is not None:
            self._give(input)
        return annealing

    def _give(self, input: Amounts | None) -> None:
        amounts, tally = self.grammar.amounts(input, "input"), self.tally
        if not np.array_equal(amounts, self._input):
            self._input, tally.grammar = amounts, self.grammar.with_input(amounts)
            self.landscape.steer(tally.free.with_input(amounts[tally.kept]))

    def per_binding(self, activations: np.ndarray) -> np.ndarray:
        """From the free roles' activations to those of the whole grammar, in which a clamped binding has 1."""
        whole = np.zeros((len(activations), len(self.grammar)), np.float32)
        whole[:, self.grammar.some_indices(self.grammar.clamp)] = 1
        whole[:, self.tally.kept] = activations
        return whole
