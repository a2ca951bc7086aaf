"""Approximate message passing: soft interference cancellation that does not hear its own echo.

Each step scores the symbols of every slot against the residual, turns the scores into probabilities, and
cancels the expected trace. The Onsager term adds back the part of the residual that those probabilities have
only fitted. What remains acts as Gaussian noise whose power is the residual's own, so the decoder needs no
noise level, and knows which of its steps saw the symbols most clearly.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vsa_bench.plugin import hookimpl, option

from .cancellation import Cancellation, cancelled_in_turn
from .joint import EXACT, JointDecoder, Model, f32

_PATIENCE = 6  # steps without progress before a run counts as stuck
_SEARCH_TEMPERATURE = 0.65
_FEWEST_COMPONENTS = 32
_MOST_SEARCHED = 500  # items; a search profits from the luck of small traces
# Past this many bits for each component, later steps only drift.
_MOST_BITS, _OVERLOADED_STEPS = 2.0, 4


class Iterate(NamedTuple):
    index: np.ndarray  # type: ignore[assignment]
    noise: float
    """The power of the noise in which these symbols were seen."""
    doubt: float
    """The share of that noise that comes from symbols still in doubt."""
    gain: float


def _steps(model: Model, gain: float, learn: bool, temperature: float, damping: float) -> Iterator[Iterate]:
    """Messages for ever. With ``learn``, the gain follows by expectation maximisation."""
    residual, energies = model.trace, model.energies
    posterior = np.full(energies.shape, model.prior)
    terms = np.zeros((len(energies), 1), f32)
    scores = model.alone(residual, terms, f32(gain) * posterior)
    spread = model.spread(posterior, terms) * f32(gain**2 / model.width)
    least = EXACT * float(residual @ residual) / model.width
    per_length = 1 / np.sqrt(energies + f32(1e-6) * energies.mean())
    while True:
        noise = max(float(residual @ residual) / model.width, least)
        # A slot's own error is no noise to it. In a bundle each symbol is a negligible part of the one slot.
        felt = np.full(1, noise, f32) if model.encoding.members else np.maximum(noise - spread, noise / 4)
        felt = felt[:, None] * f32(temperature)
        evidence = scores - f32(gain / 2) * energies
        posterior = model.posterior(evidence * (f32(gain) / felt))
        terms = model.terms(posterior)
        new_spread = model.spread(posterior, terms) * f32(gain**2 / model.width)
        # Deciding by the cosine, as the nearest neighbour does, is safe when the gain is hard to tell.
        # A residual smaller than the doubt that is left has been fitted, not explained.
        doubt = float(new_spread.sum())
        yield Iterate(model.best(scores * per_length), max(noise, doubt), doubt / noise, gain)

        echo, used = new_spread[:, None] / felt, f32(gain)
        if learn:
            gain = float(np.clip(np.vdot(posterior, scores) / np.vdot(posterior, energies), gain / 2, 2 * gain))
        terms *= f32(gain)
        echo *= f32(gain) / used
        new = model.without_mean(model.trace - terms.sum(axis=0)) + echo.sum() * residual
        terms -= echo * residual
        share = f32(damping if doubt > 0.01 * noise else 1)
        scores = scores + share * (model.alone(new, terms, f32(gain) * posterior) - scores)
        residual = residual + share * (new - residual)
        spread = spread + share * (new_spread - spread)


def _clearest(steps: Iterator[Iterate]) -> Iterate:
    """The step with the least noise, once the messages have settled or stopped making progress."""
    best = last = next(steps)
    stuck = 0
    for step in steps:
        stuck = 0 if step.noise < 0.998 * best.noise else stuck + 1
        best = step if step.noise < best.noise else best
        if stuck >= _PATIENCE or (step.doubt < 1e-3 and np.array_equal(step.index, last.index)):
            break
        last = step
    return best


def _proven(model: Model, answer: np.ndarray, rival: np.ndarray) -> bool:
    """Whether an answer fits far better than its rival, and better than any wrong one could.

    With R bits of choice for each component, a wrong answer can leave as little as 4^-R of the power.
    """
    return model.unexplained(answer) < max(EXACT, min(4 ** (-model.bits / model.width), model.unexplained(rival)) / 4)


def _crosstalk_is_noise(model: Model) -> bool:
    """Whether several symbols spread over the same many components, which is what makes the residual Gaussian."""
    return model.count > 1 and model.width >= _FEWEST_COMPONENTS and len(model.trace) == model.encoding.symbols.shape[1]


class MessagePassing(JointDecoder):
    """Approximate message passing, with the gain and the noise estimated from the trace."""

    steps: int = option(100, minimum=1, maximum=100_000)
    search: int = option(300, minimum=0, maximum=1_000_000)
    """Further steps for a clean trace that is just too full, whose answer counts only if it proves itself."""

    def solve(self, model: Model, nearest: np.ndarray) -> np.ndarray:
        gaussian, overloaded = _crosstalk_is_noise(model), model.bits >= _MOST_BITS * model.width
        steps = min(self.steps, _OVERLOADED_STEPS) if gaussian and overloaded else self.steps
        best = _clearest(itertools.islice(_steps(model, model.full_gain, True, 1.0, 0.8), steps))
        if not gaussian:
            if _proven(model, best.index, nearest):
                return best.index
            successive = cancelled_in_turn(model, Cancellation.rounds)
            return successive if _proven(model, successive, nearest) else nearest
        # The trace has a power of 1. A step that removed no more of it than luck could has gained nothing.
        answer = best.index if best.noise * model.width < 1 - 1.5 / math.sqrt(model.width) else nearest
        clean = best.gain > 0.85 * model.full_gain and best.doubt > 0.3
        if clean and model.count <= _MOST_SEARCHED and not overloaded:
            # Colder messages wander instead of settling, and often come upon the answer.
            for step in itertools.islice(_steps(model, model.full_gain, False, _SEARCH_TEMPERATURE, 0.6), self.search):
                if step.doubt < 0.01:
                    return step.index if _proven(model, step.index, answer) else answer
        return answer


@hookimpl
def vsa_cleanups() -> dict[str, type]:
    return {"amp": MessagePassing}
