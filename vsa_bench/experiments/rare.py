"""Error rates too low to count, by importance sampling of the query and exact sums over the symbols that rival it."""

import math
from typing import Self

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench.algebra.task import Result
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.intervals import Estimate
from vsa_bench.experiments.sign_model import ComponentLaw, NotEstimated, check_repeats, component_law
from vsa_bench.experiments.trials import Sample
from vsa_bench.progress import Progress

DEFAULT_DRAWS = 16_000
_BATCH = 1000
_NEGLIGIBLE = 1e-30  # below it, only a bound is given
_TRIALS_TO_TIME = 3
_COMMON = 0.05


def _tilted(law: ComponentLaw, dim: int, rivals: int) -> tuple[np.ndarray, float]:
    """The log of a weight for each state, and of a bound on the error rate that also bounds every weighted draw.

    A query errs with a chance of at most ``(rivals * E exp(t margin)) ** r`` for any t > 0 and r in [0, 1]
    (Gallager's bound). Draws are made in proportion to that, at the t and r for which its mean is least.
    """
    usual = 2 * max(0.0, law.chance @ law.lead) / max(law.chance @ law.lead**2, 1e-300)
    slopes, powers = usual * 2 ** np.linspace(-3, 3, 49), np.linspace(0, 1, 21)
    weights = powers[:, None, None] * (np.logaddexp(0, -slopes[:, None] * law.lead) - math.log(2))
    means = scipy.special.logsumexp(weights + np.log(law.chance), axis=2)
    bounds = powers[:, None] * math.log(rivals) + dim * means
    best = np.unravel_index(bounds.argmin(), bounds.shape)
    return weights[best] - means[best], float(bounds[best])


def _beyond(counts: np.ndarray, steps: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of counts, the chances that a sum is above zero, and that it is zero.

    The sum has ``counts[:, j]`` terms that are each ``steps[j]`` with the chance ``chances[j]``, or else 0. Its
    generating function is inverted on a circle near the saddle point, so small chances keep their precision.
    """
    usual, means = counts.mean(axis=0), counts @ (steps * chances)
    variance = max(0.25, usual @ (steps**2 * chances * (1 - chances)) + means.var())
    spread = math.sqrt(variance)
    slope, period = max(-means.mean() / variance, 1 / spread), 2 * math.ceil(32 * spread) + 1
    # A sum this wide has a smooth law, so high frequencies hold nothing.
    points = slope + 2j * math.pi / period * np.arange(period // 2 + 1 if period < 4096 else 256)
    logs = np.log(1 - chances[:, None] + chances[:, None] * np.exp(np.minimum(steps[:, None] * points, 600)))
    felt = usual @ (logs.real - logs.real[:, :1]) > -80
    exponents = counts @ logs[:, felt]
    terms = np.exp(np.minimum(exponents, 600)) * np.where(points.imag > 0, 2, 1)[felt] / period
    above, level = (terms @ (1 / np.expm1(points[felt]))).real, terms.sum(axis=1).real
    above = np.where(means > 8 * spread, 1, np.clip(above, 0, 1))  # there the terms cancel to rounding error
    return above, np.clip(level, 0, 1 - above)


def _outranked(above: np.ndarray, level: np.ndarray, rivals: int) -> np.ndarray:
    """The chance that any of so many independent rivals comes first, with ties in random order."""
    places = rivals + 1
    with np.errstate(divide="ignore", invalid="ignore"):
        none_above, tied = rivals * np.log1p(-above), np.minimum(level / (1 - above), 1)
        exact = np.log(-np.expm1(places * np.log1p(-tied)) / (places * tied))
        first_of_ties = np.where(places * tied < 1e-5, -rivals * tied / 2, exact)
    return np.where(above < 1, -np.expm1(none_above + first_of_ties), 1.0)


class RareSample:
    """A cell's estimate so far. It raises `NotEstimated` where its assumptions fail."""

    def __init__(self, cell: Cell, purpose: object = "measure") -> None:
        self.cell = cell
        self.task, self.scheme = task, scheme = cell.prepare()
        self._law = component_law(task, cell.example_scheme(task))
        self._members = task.items if task.recalls_by() == "members" else 1
        self._rivals = task.vocab - self._members
        self._log_weights, log_bound = _tilted(self._law, scheme.dim, max(1, self._rivals))
        self._bound = math.exp(log_bound) * (self._rivals > 0)
        self._rng = np.random.default_rng(cell.key(task, scheme, ("rare", purpose)))
        self._draws = np.empty((3, 0))  # the error, and two that it lies between

    def _errors(self, counts: np.ndarray) -> np.ndarray:
        """Given how many components of a query are in each state."""
        lead, differs, _ = self._law
        beaten = _outranked(*_beyond(counts, -lead, np.full(len(lead), 0.5)), self._rivals)
        beaten[counts @ np.abs(lead) == 0] = 1  # a query of zeros matches nothing
        if self._members == 1:
            return np.tile(beaten, (3, 1))
        # A member that is beaten still counts as found if another member ranks below it, and goes in its place.
        lower, level = _beyond(counts, lead, differs)
        others = self._members - 1
        return beaten * np.stack(
            [(1 - lower - level / 2) ** others, np.maximum(0, 1 - others * (lower + level)), np.ones(len(counts))]
        )

    def extend(self, draws: int, progress: Progress | None = None) -> Self:
        """Draw queries until there are that many, in whole batches."""
        chance = self._law.chance * np.exp(self._log_weights)
        while self._draws.shape[1] < draws and self._bound > _NEGLIGIBLE:
            counts = self._rng.multinomial(self.scheme.dim, chance / chance.sum(), _BATCH).astype(np.float64)
            self._draws = np.hstack([self._draws, self._errors(counts) * np.exp(-counts @ self._log_weights)])
            if progress:
                progress(min(1.0, self._draws.shape[1] / draws))
        return self

    def errors(self) -> Estimate:
        """The error rate, with its 95% interval."""
        if not (count := self._draws.shape[1]):
            return Estimate(0.0, 0.0, self._bound)
        means, halves = self._draws.mean(axis=1), 1.96 * self._draws.std(axis=1) / math.sqrt(count)
        return Estimate(*np.clip([means[0], means[1] - halves[1], means[2] + halves[2]], 0, 1).tolist())

    def estimate(self) -> Estimate:
        value, least, most = self.errors()
        return Estimate(1 - value, 1 - most, 1 - least)

    def row(self) -> Result:
        """Bytes and times come from a few ordinary trials."""
        errors = self.errors()
        check_repeats(self.task, errors.value)
        if self._members > 1 and errors.high > _COMMON:
            raise NotEstimated(
                "errors are too common here for the bounds on a bundle to meet; count them, without rare"
            )
        row = Sample(self.cell, "sizes").extend(_TRIALS_TO_TIME).row(self.estimate())
        rates = dict(zip(("error_rate", "error_rate_low", "error_rate_high"), errors, strict=True))
        return row | rates | {"trials": self._draws.shape[1]}


def estimated(cell: Cell, progress: Progress | None = None) -> Result:
    return RareSample(cell).extend(cell.trials or DEFAULT_DRAWS, progress).row()
