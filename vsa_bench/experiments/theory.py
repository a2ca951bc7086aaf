"""Capacity in closed form, from what a scheme's parts declare. None means that no formula is known."""

import math
from itertools import groupby
from typing import Any

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench.algebra.noise import SIMILARITY, TARGETS, Noise, NoiseStep
from vsa_bench.algebra.rows import Dense, Integers
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.signs import SignSpace
from vsa_bench.algebra.space import Space
from vsa_bench.algebra.stream import Stream
from vsa_bench.algebra.task import Task
from vsa_bench.algebra.vector import Vector
from vsa_bench.returns import returned_numbers

_FLOAT32_ANGLE = 4e-4  # below it a cosine rounds to 1
_NODES = np.linspace(-8.0, 8.0, 641)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


def entropy(chance: float) -> float:
    """The bits in an event of that probability.

    >>> entropy(0.5), entropy(0)
    (1.0, 0.0)
    """
    return sum(-each * math.log2(each) for each in (chance, 1 - chance) if each > 0) + 0.0


def recall(sensitivity: float, vocab: int) -> float:
    """The integral of ``phi(h) Phi(h + s)^(M - 1)`` (Frady, Kleyko and Sommer 2018), for M = ``vocab`` symbols.

    >>> round(recall(0, 4), 3), round(recall(5.7, 1000), 2)
    (0.25, 0.99)
    """
    return min(1.0, float(_WEIGHTS @ np.exp((vocab - 1) * scipy.special.log_ndtr(_NODES + sensitivity))))


def members_found(sensitivity: float, items: int, vocab: int) -> float:
    """The chance that fewer than k symbols score above a given member, in the same Gaussian model.

    >>> round(members_found(0, 10, 40), 3)
    0.25
    """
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


def _gamma_nodes(mean: float, variance: float) -> tuple[np.ndarray, np.ndarray]:
    """A few values of a gamma variable, and their weights."""
    if variance < 1e-8 * mean**2 or not mean:
        return np.array([mean]), np.ones(1)
    places, weights = np.polynomial.hermite_e.hermegauss(7)
    values = scipy.special.gammainccinv(mean**2 / variance, scipy.special.ndtr(places)) * variance / mean
    return values, weights / weights.sum()


def tensor_errors(role_dim: int, size: int, items: int, keys: int, vocab: int, kept: float = 1.0) -> float:
    """The share of pairs that a tensor product gets wrong, if its roles come from a run of orthonormal bases.

    Args:
        role_dim, size: The components of a role and of a filler.
        items, keys, vocab: So many pairs are stored, of so many possible roles and fillers.
        kept: The similarity that noise leaves of the trace.

    >>> [round(tensor_errors(role_dim, 512 // role_dim, 20, 1800, 1000), 1) for role_dim in (16, 32, 64)]
    [0.1, 0.2, 0.4]
    """
    if size < 2 or kept <= 0:
        return 1 - min(size, 2) / max(vocab, 2)
    full, rest = divmod(keys, role_dim)
    apart = (keys**2 - full * role_dim**2 - rest**2) / max(1, keys * (keys - 1))  # two roles are of different bases
    overlap, fourth = apart / role_dim, 3 * apart / (role_dim * (role_dim + 2))
    noise = (items - 1) * overlap + (1 / kept**2 - 1) * items / role_dim + vocab ** (2 / (size - 1)) * _FLOAT32_ANGLE**2
    powers, power_weights = _gamma_nodes(noise, (items - 1) * (fourth - overlap**2))
    across, across_weights = _gamma_nodes(1, 2 / (size - 1))
    along, along_weights = _NODES[::16, None, None], _WEIGHTS[::16, None, None]
    powers, stored = powers[:, None], min(items, vocab) - 1
    # As in `recall_on_sphere`, for the symbols that are not stored.
    beaten = scipy.special.stdtr(size - 1, -(along + np.sqrt(size / np.maximum(powers, 1e-30))) / np.sqrt(across))
    # A stored symbol starts ahead of those by the overlap of its role with the cue.
    cosines, density = np.array([-1.0, 1.0]), np.ones(2)
    if role_dim > 1:
        angles = ((np.arange(48) + 0.5) / 24 - 1) * min(math.pi / 2, 9 / math.sqrt(role_dim))
        cosines, density = np.sin(angles), np.cos(angles) ** (role_dim - 2)
    lead = along + (1 - cosines) * np.sqrt(size / np.maximum(powers * (1 - overlap / max(noise, 1e-30)), 1e-30))
    normal = np.sign(lead) * np.sqrt((size - 1.5) * np.log1p(lead**2 / (size - 1)))  # Student's tail, quickly
    passed = np.average(scipy.special.ndtr(-normal), 2, density)[..., None]
    log_wins = scipy.special.xlog1py(vocab - 1 - apart * stored, -beaten)
    log_wins = log_wins + scipy.special.xlog1py(apart * stored, -np.minimum(passed, 1))
    weights = along_weights / along_weights.sum() * power_weights[:, None] * across_weights
    return min(1.0, float((-np.expm1(log_wins) * weights).sum()))


def _typical_levels(task: Task, scheme: Scheme, quantizer: Noise | None) -> np.ndarray | None:
    """The lowest and highest level of a trace's cells, over the root mean square of those in use; and their bits."""
    count = min(scheme.dim, 8192)
    shares, signs = (np.arange(count)[None] + 0.5) / count, isinstance(scheme.space, SignSpace)
    values = scipy.special.ndtri(shares)
    if signs:
        values = 2 * np.clip(np.rint((task.items + values * math.sqrt(task.items)) / 2), 0, task.items) - task.items
    rows = Integers(values.astype(np.int32), task.items) if signs else Dense(values.astype(np.float32))
    if quantizer is not None:
        cells = quantizer.cells(Vector(scheme, rows), Stream(0))
    else:
        cells = scheme.space.cells(rows) if signs else None
    if cells is None or not (size := math.sqrt(np.mean(np.square(cells[2](cells[0]))))):
        return None
    return np.append(cells[2](np.array([[0, 2 ** cells[1] - 1]]))[0] / size, cells[1])


def _kept_by_faults(task: Task, scheme: Scheme, run: list[NoiseStep], after: Noise | None, bits: bool) -> float | None:
    """`similarity_kept` for a run of faults of stored bits, which follows the model ``after``."""
    errors = [step.model.bit_errors() for step in run]
    if None in errors:
        return None
    contrast, target = math.prod(1 - 2 * each for each in errors if each is not None), run[0].target
    bits |= after is None and target != "trace" and isinstance(scheme.space, SignSpace)
    if target == "codebook" and any(step.model.fixed for step in run):
        # A bit that is stuck in every symbol adds the same to every score, so it is only left out.
        return math.sqrt(contrast) if bits and len(run) == 1 else None
    if bits:
        return contrast
    if target != "trace" or (levels := _typical_levels(task, scheme, after)) is None:
        return None
    # Wrong bits pull a number toward the middle of its range, and scatter it as a uniform draw would.
    lowest, highest, width = levels
    scatter = (highest - lowest) ** 2 / 12 * (2**width + 1) / (2**width - 1)
    return contrast / math.sqrt(
        contrast**2 + ((1 - contrast) * (lowest + highest) / 2) ** 2 + (1 - contrast**2) * scatter
    )


def _kept_at(target: str, task: Task, scheme: Scheme) -> float | None:
    signs, steps = scheme.space.unit_components, [step for step in task.noise if step.target == target]
    if steps and target == "cue" and not signs:
        return None
    kept, bits, last = 1.0, scheme.superposition.binary, None
    # The formula for quantisation is for real components.
    gaussian = (not signs or (target == "trace" and task.items >= 8)) and scheme.space.real_dim == scheme.space.dim
    for on_bits, run in groupby(steps, lambda step: step.model.defines("corrupt_bits")):
        if on_bits:
            if (factor := _kept_by_faults(task, scheme, list(run), last, bits)) is None:
                return None
            kept, gaussian = kept * factor, False
            continue
        for _, last, _ in run:
            declared = last.similarity_kept
            if (factor := returned_numbers(declared, declared(bits, gaussian), or_none=True)) is None:
                return None
            kept, gaussian = kept * factor, gaussian and last.keeps_shape
            bits = (bits or last.makes_bits) and not last.analogue
    return kept


def similarity_kept(task: Task, scheme: Scheme) -> float | None:
    """The factor by which all of a task's noise on vectors scales the similarity of a match."""
    factors: Any = [_kept_at(target, task, scheme) for target in TARGETS]
    return None if None in factors else math.prod(factors)


def _applies(task: Task, scheme: Scheme) -> bool:
    return scheme.space.isotropic and scheme.decoder.plain_nearest and not task.correlation and task.vectors is None


def _symbol_size(scheme: Scheme) -> int:
    """The real components of a symbol, which may be fewer than those of a bound pair."""
    if type(scheme.space).embed is Space.embed and type(scheme.space).wrap is Space.wrap:
        return scheme.space.real_dim  # drawing one takes seconds at the largest sizes
    return scheme.embed(scheme.reseeded(0).symbols(1)).size


def _converters(task: Task) -> list[Noise]:
    return [step.model for step in task.noise if step.target == SIMILARITY]


def _sensitivity(task: Task, scheme: Scheme, self_noise: float | None) -> float | None:
    declared = scheme.superposition.member_similarity
    member, kept = returned_numbers(declared, declared(task.items), or_none=True), similarity_kept(task, scheme)
    if member is None or kept is None or self_noise is None or not _applies(task, scheme):
        return None
    return member * kept * math.sqrt(_symbol_size(scheme) / (1 + self_noise * (member * kept) ** 2))


def sensitivity(task: Task, scheme: Scheme, self_noise: float | None = 0.0) -> float | None:
    """How many standard deviations of crosstalk a stored symbol stands above the others, in exact similarities.

    Args:
        task: Gives the number of items, and the noise.
        scheme: At the size in question.
        self_noise: As `Binding.self_noise`, if the symbol is unbound first.

    >>> import vsa_bench as vsa
    >>> sensitivity(Task(items=16, vocab=100), vsa.scheme("map", 1024))
    8.0
    """
    return None if _converters(task) else _sensitivity(task, scheme, self_noise)


def symbol_recall(task: Task, scheme: Scheme, self_noise: float | None = 0.0) -> float | None:
    """`recall` at the task's `sensitivity`, which has the same arguments; through a converter too.

    >>> import vsa_bench as vsa
    >>> round(symbol_recall(Task(items=40, vocab=1000), vsa.scheme("map", 1314)), 2)
    0.99
    """
    if (lead := _sensitivity(task, scheme, self_noise)) is None:
        return None
    if not _converters(task):
        return recall(lead, task.vocab)
    if any(step.target == "codebook" and step.model.fixed for step in task.noise):
        return None  # it moves every score alike, which only exact comparison ignores
    edges = np.linspace(-8, 8 + max(lead, 0), 8001)
    read = (edges[1:] + edges[:-1]) / 2 / math.sqrt(_symbol_size(scheme))
    for model in _converters(task):
        read = model.convert(read)
    edges = np.concatenate([[-np.inf], edges[1:-1][np.diff(read) != 0], [np.inf]])
    # Within the step that the symbol reaches, it wins against an equal share of the others there.
    below = scipy.special.ndtr(edges)
    others = np.diff(below)
    wins = np.where(
        others > 1e-10, np.diff(below**task.vocab) / task.vocab / np.maximum(others, 1e-10), below[1:] > 0.5
    )
    return min(1.0, float(np.diff(scipy.special.ndtr(edges - lead)) @ wins))


def overlapping_recall(task: Task, scheme: Scheme, keys: int) -> float | None:
    """Recall of pairs in a tensor product whose ``keys`` roles do not all fit, and so overlap.

    >>> import vsa_bench as vsa
    >>> round(overlapping_recall(Task(items=20, vocab=1000), vsa.scheme("tpr:role_dim=16", 512), 1800), 1)
    0.9
    """
    kept, size = similarity_kept(task, scheme), _symbol_size(scheme)
    tensor = scheme.binding.fuses_as == "outer" and scheme.binding.separates(1) and scheme.superposition.linear
    if kept is None or not (tensor and _applies(task, scheme)) or any(step.target != "trace" for step in task.noise):
        return None
    return 1 - tensor_errors(scheme.dim // size, size, task.items, keys, task.vocab, kept)


def separated_recall(task: Task, scheme: Scheme) -> float | None:
    """Recall of pairs that do not interfere with each other, with no noise or white noise.

    >>> import vsa_bench as vsa
    >>> separated_recall(Task(items=16, vocab=100), vsa.scheme("tpr:role_dim=16", 512))
    1.0
    """
    kept, size = similarity_kept(task, scheme), _symbol_size(scheme)
    white = all(step.target == "trace" and step.model.white for step in task.noise)
    if kept is None or size < 2 or not (white and scheme.superposition.linear and _applies(task, scheme)):
        return None
    # Noise falls evenly on every role, and the signal only on those in use.
    noise = (1 / kept**2 - 1) * task.items * size / scheme.dim
    if noise < 1e-5 and task.vocab * _FLOAT32_ANGLE ** (size - 1) > 0.01:
        return None  # some symbols lie too close for their cosines to differ
    return recall_on_sphere((1 + noise) ** -0.5, size, task.vocab)
