"""The law of one component of a query, in schemes of signs whose components are independent; and when that holds."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench.algebra.noise import NoiseStep
from vsa_bench.algebra.operations import Binding
from vsa_bench.algebra.rows import Dense
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.signs import SignSpace
from vsa_bench.algebra.task import Task
from vsa_bench.errors import Unsupported

_PROBED = 64  # items, or positions
_MOST_FROM_REPEATS = 0.03  # of the error rate


class NotEstimated(Unsupported):
    """The estimator of rare errors assumes something that does not hold here."""

    @classmethod
    def because(cls, reason: str) -> "NotEstimated":
        return cls(f"rare errors (a target above 0.99999) can be estimated only {reason}")


class ComponentLaw(NamedTuple):
    """The states of one component, each field of shape (states,)."""

    lead: np.ndarray
    """The query times the sign of the symbol that it should find: whole numbers with no common factor."""
    differs: np.ndarray
    """In a bundle, the chance that another member has the opposite sign."""
    chance: np.ndarray


def _check_task(task: Task) -> None:
    owners = [next(base for base in type(task).__mro__ if name in vars(base)) for name in ("recalls_by", "run")]
    if task.recalls_by() is None or not issubclass(*owners):
        raise NotEstimated.because("for pairs of equal weight, sequence and bundle")
    if task.correlation or task.vectors is not None:
        raise NotEstimated.because("for independent symbols")


def _check_operations(task: Task, scheme: Scheme) -> None:
    """By what the parts declare, and by what they do to some vectors."""
    space = scheme.space
    plain = type(space).draw is SignSpace.draw and type(space).comparable is SignSpace.comparable and space.by_cosine
    if not (plain and space.isotropic):
        raise NotEstimated.because("where symbols are random signs, as in map, map-b and bsc")
    if not scheme.decoder.plain_nearest:
        raise NotEstimated.because("for the cleanup 'nearest'")
    words = scheme.symbols(min(task.items, _PROBED))
    trace, total = scheme.superpose(words), np.asarray(words).sum(axis=0)
    expected = np.where(total == 0, np.asarray(trace), np.sign(total)) if scheme.superposition.binary else total
    declared = scheme.superposition.linear or scheme.superposition.member_similarity(task.items) is not None
    if not (declared and np.array_equal(trace, expected)):
        raise NotEstimated.because("for a sum or a majority")
    if task.recalls_by() == "roles":
        roles = scheme.roles(len(words))
        products = (scheme.bind(roles, words), words), (scheme.unbind(roles, trace), trace)
        multiplies = all(np.array_equal(found, np.asarray(roles) * np.asarray(given)) for found, given in products)
        if not (multiplies and type(scheme.binding).draw_roles is Binding.draw_roles):
            raise NotEstimated.because("for a binding that multiplies by random signs")
    if task.recalls_by() == "positions":
        places = np.arange(scheme.dim, dtype=np.float32)
        moved = scheme.quotation.quote_rows(Dense(places[None]), np.arange(1, _PROBED)).array()
        if (np.sort(moved) != places).any() or (moved == places).any():
            raise NotEstimated.because("for a quotation that moves every component")


def check_repeats(task: Task, error: float) -> None:
    """In a sequence, a symbol that recurs at one distance before and after itself ties components together.

    The model leaves that out. In the Gaussian model, this is about the share of the errors that it would add.
    """
    if task.recalls_by() == "positions" and task.items > 2 and task.vocab > 1:
        added = task.items / 4 / task.vocab**2 * (max(error, 1e-30) ** (-2 / (task.items + 2)) - 1)
        if added > _MOST_FROM_REPEATS:
            least = task.vocab * math.sqrt(added / _MOST_FROM_REPEATS)
            raise NotEstimated.because(
                f"where a sequence seldom repeats a symbol: here, for a vocab of {least:,.0f} up"
            )


def _factors(step: NoiseStep, bits: bool) -> Mapping[int, float]:
    errors = step.model.bit_errors() if bits else None
    factors = step.model.factors() if not bits else None if errors is None else {1: 1 - errors, -1: errors}
    if factors is None or step.target not in ("trace", "cue"):
        raise NotEstimated.because(
            f"under flip and erase or, at one bit a cell, gauss, bitflip and stuck, on the trace or cue; "
            f"not under {step.name}:{step.model.level:g} on this {step.target}"
        )
    return factors


def _times(law: ComponentLaw, factors: Mapping[int, float]) -> ComponentLaw:
    parts = [(law.lead * factor, law.differs, law.chance * chance) for factor, chance in factors.items()]
    return _merged(ComponentLaw(*map(np.concatenate, zip(*parts, strict=True))))


def _signs(law: ComponentLaw) -> ComponentLaw:
    up = (np.sign(law.lead) + 1) / 2  # a tie goes either way
    chance = np.concatenate([law.chance * up, law.chance * (1 - up)])
    return _merged(ComponentLaw(np.repeat([1, -1], len(up)), np.tile(law.differs, 2), chance))


def _merged(law: ComponentLaw) -> ComponentLaw:
    states, which = np.unique(np.stack([law.lead, law.differs]), axis=1, return_inverse=True)
    chance = np.bincount(which.ravel(), law.chance)
    lead, differs = states[:, chance > 0]
    return ComponentLaw(lead.astype(np.int64), differs, chance[chance > 0])


def component_law(task: Task, example: Scheme) -> ComponentLaw:
    """For a prepared task, and its scheme at a size in the hundreds or more. Raises `NotEstimated` if none holds."""
    _check_task(task)
    _check_operations(task, example)
    others, reach = task.items - 1, 6 * math.isqrt(task.items) + 6  # twelve standard deviations
    against = np.arange(max(0, others // 2 - reach), min(others, others // 2 + reach) + 1)
    chance = scipy.special.softmax(-scipy.special.gammaln(against + 1) - scipy.special.gammaln(others - against + 1))
    differs = against / max(others, 1) * (task.recalls_by() == "members")
    law, binary = ComponentLaw(task.items - 2 * against, differs, chance), example.superposition.binary
    law, bits = _signs(law) if binary else law, dict.fromkeys(("trace", "cue"), binary)
    for step in sorted(task.noise, key=lambda step: step.target != "trace"):
        quantizes = step.model.defines("cells") and step.target in bits
        if quantizes and (bits[step.target] or step.model.makes_bits):
            law, bits[step.target] = _signs(law) if step.target == "trace" else law, True
        else:
            law = _times(law, _factors(step, bits.get(step.target, False)))
    return law._replace(lead=law.lead // max(1, np.gcd.reduce(law.lead)))
