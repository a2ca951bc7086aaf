"""Interference cancellation: subtract the surest symbols from the trace, and look again for the rest."""

import math

import numpy as np

from vsa_bench.plugin import hookimpl, option

from .joint import JointDecoder, Question
from .model import EXACT, Model, f32, model_of


def _lead(model: Model, evidence: np.ndarray, index: np.ndarray) -> np.ndarray:
    """How far each symbol of an answer is ahead of its best rival."""
    if model.encoding.members:
        return evidence[0, index]
    rivals, best = np.partition(evidence, -2, axis=1)[:, -2:].T
    return best - rivals


def _evidence(model: Model, cancelled: np.ndarray, gain: float) -> tuple[np.ndarray, float]:
    """The evidence for each symbol once the others are cancelled, and the power that they leave."""
    terms = model.terms(cancelled) * f32(gain)
    residual = model.without_mean(model.trace - terms.sum(axis=0))
    scores = model.alone(residual, terms, cancelled, gain)
    return scores - f32(gain / 2) * model.energies, float(residual @ residual)


def _fitted_gain(model: Model, cancelled: np.ndarray) -> float:
    total = model.without_mean(model.terms(cancelled).sum(axis=0))
    return float(np.clip(total @ model.trace / max(total @ total, 1e-30), 0, model.full_gain))


def cancelled_in_turn(model: Model, rounds: int) -> np.ndarray:
    gain, stages = model.full_gain, min(rounds, model.count)
    evidence, _ = _evidence(model, np.zeros_like(model.energies), gain)
    index = model.best(evidence)
    for done in range(1, stages):
        surest = np.argsort(-_lead(model, evidence, index))[: math.ceil(model.count * done / stages)]
        cancelled = np.zeros_like(evidence)
        cancelled[surest % len(cancelled), index[surest]] = 1
        gain = _fitted_gain(model, cancelled)
        evidence, _ = _evidence(model, cancelled, gain)
        index, previous = model.best(evidence), index
        if np.array_equal(index, previous) and model.unexplained(index) < EXACT:
            return index
    kept, least = index, math.inf
    for _ in range(rounds):
        cancelled = model.chosen(index)
        evidence, left = _evidence(model, cancelled, _fitted_gain(model, cancelled))
        if left >= least:
            break
        kept, least, index = index, left, model.best(evidence)
    return kept


class Cancellation(JointDecoder):
    """Successive cancellation with hard decisions.

    Each of ``rounds`` rounds decides every symbol again and cancels a larger share of them, those furthest
    ahead of their rivals. Then all are cancelled, and decided again for as long as the residual shrinks.
    """

    rounds: int = option(24, minimum=1, maximum=100_000)

    def solve(self, question: Question) -> np.ndarray:
        model = model_of(question.trace, question.encoding)
        return cancelled_in_turn(model, self.rounds) if model.full_gain > 0 else question.nearest


@hookimpl
def vsa_cleanups() -> dict[str, type]:
    return {"cancellation": Cancellation}
