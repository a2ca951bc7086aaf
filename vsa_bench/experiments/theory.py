"""Capacity in closed form, from what a scheme's parts declare. None means that no formula is known."""

import math
from typing import Any

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench.algebra.noise import TARGETS
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.task import Task
from vsa_bench.returns import returned_numbers

_FLOAT32_ANGLE = 4e-4  # below it a cosine rounds to 1
_NODES = np.linspace(-8.0, 8.0, 641)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


def recall(sensitivity: float, vocab: int) -> float:
    """The integral of ``phi(h) Phi(h + s)^(M - 1)`` (Frady, Kleyko and Sommer 2018)."""
    return min(1.0, float(_WEIGHTS @ np.exp((vocab - 1) * scipy.special.log_ndtr(_NODES + sensitivity))))


def members_found(sensitivity: float, items: int, vocab: int) -> float:
    """The chance that fewer than k symbols score above a given member, in the same Gaussian model."""
    rivals, chance = items - 1, scipy.special.ndtr(-_NODES)[:, None]
    # The count of members above it is binomial, so only counts near the mean need adding up.
    width = min(items, 8 * math.isqrt(items) + 8)
    above = np.clip(np.round(rivals * chance).astype(int) - width // 2, 0, items - width) + np.arange(width)
    mass = np.diff(scipy.special.bdtr(above, rivals, chance), prepend=0)
    allowed = np.minimum(rivals - above, vocab - items)
    room = scipy.special.bdtr(allowed, vocab - items, scipy.special.ndtr(-_NODES - sensitivity)[:, None])
    return min(1.0, float((mass * room).sum(axis=1) @ _WEIGHTS))


def recall_on_sphere(similarity: float, size: int, vocab: int) -> float:
    """Recall of a unit vector among others of ``size`` components, under white noise and no crosstalk."""
    if abs(similarity) >= 1:
        return float(similarity > 0)
    shift = similarity * math.sqrt(size / (1 - similarity**2))
    # The cotangent of the angle to the symbol is a noncentral t; to each other symbol, a central t.
    spread = np.sqrt(scipy.special.chdtri(size - 1, scipy.special.ndtr(_NODES[80:-80:4])) / (size - 1))
    wins = scipy.special.stdtr(size - 1, (_NODES[::4, None] + shift) / spread) ** (vocab - 1)
    return float(np.average(np.average(wins, 0, _WEIGHTS[::4]), weights=_WEIGHTS[80:-80:4]))


def similarity_kept(task: Task, scheme: Scheme) -> float | None:
    """The factor by which all of a task's noise scales the similarity of a match."""
    kept, bits = 1.0, dict.fromkeys(TARGETS, scheme.superposition.binary)
    signs = scheme.space.unit_components
    gaussian = {"trace": not signs or task.items >= 8, "cue": not signs, "codebook": not signs}
    if scheme.space.real_dim > scheme.space.dim:  # the formula for quantisation is for real components
        gaussian = dict.fromkeys(TARGETS, False)
    for step in task.noise:
        factor: Any = step.model.similarity_kept(bits[step.target], gaussian[step.target])
        if returned_numbers(step.model.similarity_kept, factor, or_none=True) is None or (
            step.target == "cue" and not signs
        ):
            return None
        kept *= factor
        gaussian[step.target] &= step.model.keeps_shape
        bits[step.target] |= step.model.makes_bits
    return kept


def _applies(task: Task, scheme: Scheme) -> bool:
    return scheme.space.isotropic and scheme.decoder.plain_nearest and not task.correlation and task.vectors is None


def _symbol_size(scheme: Scheme) -> int:
    """The real components of a symbol, which may be fewer than those of a bound pair."""
    return scheme.embed(scheme.reseeded(0).symbols(1)).size


def sensitivity(task: Task, scheme: Scheme, self_noise: float | None = 0.0) -> float | None:
    """How many standard deviations of crosstalk a stored symbol stands above the others."""
    declared = scheme.superposition.member_similarity
    member, kept = returned_numbers(declared, declared(task.items), or_none=True), similarity_kept(task, scheme)
    if member is None or kept is None or self_noise is None or not _applies(task, scheme):
        return None
    return member * kept * math.sqrt(_symbol_size(scheme) / (1 + self_noise * (member * kept) ** 2))


def separated_recall(task: Task, scheme: Scheme) -> float | None:
    """Recall of pairs that do not interfere with each other, with no noise or white noise."""
    kept, size = similarity_kept(task, scheme), _symbol_size(scheme)
    white = all(step.target == "trace" and step.model.white for step in task.noise)
    if kept is None or size < 2 or not (white and scheme.superposition.linear and _applies(task, scheme)):
        return None
    # Noise falls evenly on every role, and the signal only on those in use.
    noise = (1 / kept**2 - 1) * task.items * size / scheme.dim
    if noise < 1e-5 and task.vocab * _FLOAT32_ANGLE ** (size - 1) > 0.01:
        return None  # some symbols lie too close for their cosines to differ
    return recall_on_sphere((1 + noise) ** -0.5, size, task.vocab)
