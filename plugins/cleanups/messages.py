"""Approximate message passing: soft interference cancellation that does not hear its own echo.

Each step scores the symbols of every slot against the residual, turns the scores into probabilities, and
predicts the sum. The Onsager term takes out the part of the prediction that those probabilities have only
fitted. The channel's residual then acts as Gaussian noise whose power is its own, so the decoder needs no
noise level, and knows which of its steps saw the symbols most clearly.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from vsa_bench import kernels

from .channels import Channel, Prediction
from .model import EXACT, f32

PATIENCE = 6
"""Steps without progress before a run counts as stuck."""
NEARLY_SURE = 0.1
"""The share of the sum's variance that may be left in doubt for an answer to be worth testing."""


class Iterate(NamedTuple):
    index: np.ndarray  # type: ignore[assignment]
    prediction: Prediction
    """Against which these symbols were seen, at a gain of 1."""
    misfit: float
    gain: float
    doubt: float
    """The share of the noise that comes from symbols still in doubt."""
    left: float
    """The share of the sum's variance that is still in doubt."""


def messages(channel: Channel, temperature: float = 1.0, damping: float = 0.8) -> Iterator[Iterate]:
    """Steps for ever, from the prior."""
    model, gain = channel.model, channel.gain
    posterior, terms = np.full(model.energies.shape, model.prior), np.zeros((len(model.energies), 1), f32)
    spread = model.spread(posterior, terms) * f32(gain**2 / model.width)
    prediction = Prediction(np.zeros_like(model.trace), float(spread.sum()))
    residual = channel.residual(prediction)
    scores = model.alone(residual, np.zeros((len(terms), len(residual)), f32), posterior, gain)
    least = EXACT * float(residual @ residual) / model.width + 1e-30
    while True:
        noise = max(float(residual @ residual) / model.width, least)
        # A slot's own error is no noise to it. In a bundle each symbol is a negligible part of the one slot.
        felt = np.full(1, noise, f32) if model.encoding.members else np.maximum(noise - spread, noise / 4)
        felt *= f32(temperature)
        posterior = model.posterior(scores, gain / 2, f32(gain) / felt)
        terms = model.terms(posterior)
        new_spread = model.spread(posterior, terms) * f32(gain**2 / model.width)
        doubt = float(new_spread.sum())
        yield Iterate(
            # Deciding by the cosine, as the nearest neighbour does, is safe when the gain is hard to tell.
            index=model.best(scores * model.inverse_lengths),
            prediction=Prediction(prediction.mean / gain, prediction.variance / gain**2),
            # A residual smaller than the doubt that is left has been fitted, not explained.
            misfit=channel.misfit(max(noise, doubt)),
            gain=gain,
            doubt=doubt / noise,
            left=doubt / gain**2 / model.variance,
        )

        channel.learn_gain(posterior, scores)
        echoes, gain = new_spread / felt * f32(channel.gain / gain), channel.gain
        prediction = Prediction(np.zeros_like(residual), doubt)
        kernels.beliefs.take_out_echoes(terms, gain, echoes, residual, prediction.mean)
        new_residual, share = channel.residual(prediction), f32(damping if doubt > 0.01 * noise else 1)
        scores = _damped(scores, model.alone(new_residual, terms, posterior, gain), share)
        residual, spread = _damped(residual, new_residual, share), _damped(spread, new_spread, share)


def _damped(old: np.ndarray, new: np.ndarray, share: np.floating) -> np.ndarray:
    """Made in the place of ``new``."""
    new -= old
    new *= share
    new += old
    return new


class Passage(NamedTuple):
    first: Iterate
    best: Iterate
    explained: bool


def clearest(steps: Iterator[Iterate], explains: Callable[[np.ndarray], bool], patience: int = PATIENCE) -> Passage:
    """The step that explains the trace or, once the messages have settled or are stuck, the one that fits best."""
    first = best = last = next(steps)
    stuck = 0
    for step in steps:
        if step.left < NEARLY_SURE and explains(step.index):
            return Passage(first, step, True)
        stuck = 0 if step.misfit < 0.998 * best.misfit else stuck + 1
        best = step if step.misfit < best.misfit else best
        if stuck >= patience or (step.doubt < 1e-3 and np.array_equal(step.index, last.index)):
            break
        last = step
    return Passage(first, best, False)
