"""Maximum-entropy weights: a candidate's probability is proportional to the exponential of its Harmony."""

from dataclasses import dataclass, field

import numpy as np
import scipy

from vsa_bench.errors import VsaError
from vsa_bench.files import FilePath
from vsa_bench.grammar.optimality.priors import DEFAULT_SIGMA, PerConstraint, prior_of
from vsa_bench.grammar.optimality.tableau import Tableaux
from vsa_bench.grammar.optimality.tableau_files import as_tableaux

_STARTS_WITH_HIDDEN_STRUCTURE = 8


@dataclass(frozen=True)
class Fit:
    weights: dict[str, float]
    log_likelihood: float
    """Of the frequencies, without the prior."""
    probabilities: dict[str, list[float]]
    """For each input, of each candidate."""
    mu: dict[str, float] = field(default_factory=dict)
    sigma: dict[str, float] = field(default_factory=dict)
    """The prior that each constraint had."""


class _Groups:
    """Runs of candidates, each with a frequency: all those for an input, or those that sound like one output."""

    def __init__(self, tables: list[np.ndarray], frequencies: list[float]) -> None:
        self.marks, self.frequencies = np.concatenate(tables), np.array(frequencies)
        self.sizes = np.array([len(table) for table in tables])
        self.starts = np.cumsum(self.sizes) - self.sizes

    def shares(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """Each candidate's probability within its run, and the sum of frequency times log total over the runs."""
        harmony = -(self.marks @ weights)
        top = np.maximum.reduceat(harmony, self.starts)
        scores = np.exp(harmony - top.repeat(self.sizes))
        totals = np.add.reduceat(scores, self.starts)
        return scores / totals.repeat(self.sizes), float(self.frequencies @ (top + np.log(totals)))

    def value_and_slope(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        shares, value = self.shares(weights)
        return value, -(shares * self.frequencies.repeat(self.sizes)) @ self.marks

    def curvature(self, weights: np.ndarray) -> np.ndarray:
        shares = self.shares(weights)[0]
        centred = self.marks - np.add.reduceat(shares[:, None] * self.marks, self.starts).repeat(self.sizes, axis=0)
        return (centred.T * (shares * self.frequencies.repeat(self.sizes))) @ centred


class _Loss:
    """The negative log-likelihood plus the prior."""

    def __init__(self, system: Tableaux, mu: np.ndarray, sigma: np.ndarray) -> None:
        tables, totals, heard, frequencies = [], [], [], []
        for tableau in system.tableaux:
            # Marks relative to the likeliest candidate's keep large terms from cancelling.
            tables.append(tableau.violations - tableau.violations[tableau.frequencies.argmax()])
            outputs = [(rows, frequency) for rows, frequency in tableau.outputs() if frequency]
            heard += [tables[-1][rows] for rows, _ in outputs]
            frequencies += [frequency for _, frequency in outputs]
            totals.append(sum(frequency for _, frequency in outputs))
        if not frequencies:
            raise VsaError("no candidate has a frequency, so there is nothing to fit; Praat's come from --frequencies")
        self.possible, self.heard, self.precision = _Groups(tables, totals), _Groups(heard, frequencies), sigma**-2
        self.mu, self.likeliest = mu, np.maximum(mu, 0)

    def __call__(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        (total, slope), (part, part_slope) = self.possible.value_and_slope(weights), self.heard.value_and_slope(weights)
        # (w - mu)^2 less its lowest value, which would drown the rest where mu is negative and sigma small.
        prior = self.precision @ ((weights - self.likeliest) * (weights + self.likeliest - 2 * self.mu)) / 2
        return total - part + prior, slope - part_slope + self.precision * (weights - self.mu)

    def _newton_target(self, weights: np.ndarray, slope: np.ndarray) -> np.ndarray:
        """The lowest point of the loss's quadratic model at which no weight is negative.

        Cutting off an unbounded step instead would stall wherever weights can only fall together.
        """
        possible, heard = self.possible.curvature(weights), self.heard.curvature(weights)
        # In these units, one constraint's tight prior cannot round away the curvature along the others.
        units = (possible.diagonal() + heard.diagonal() + self.precision) ** -0.5
        sizes, axes = np.linalg.eigh((possible - heard + np.diag(self.precision)) * units * units[:, None])
        roots = np.sqrt(np.maximum(np.abs(sizes), 1e-15))  # hidden structure can make them negative
        # Capped, the slope that holds a weight at 0 still does, and no longer swamps the others.
        slope = np.where(weights > 0, slope * units, np.minimum(slope * units, 1e3))
        aim = roots * (weights / units @ axes) - slope @ axes / roots
        return units * scipy.optimize.nnls(roots[:, None] * axes.T, aim, maxiter=100 * len(weights))[0]

    def minimum_from(self, start: np.ndarray) -> np.ndarray:
        """``start`` is a move away from the weights that the prior likes best."""
        options = {"ftol": 1e-14, "gtol": 1e-10, "maxcor": 30}
        units = np.minimum(1, (self.heard.frequencies.sum() / self.precision) ** 0.5)

        def moved_by(move: np.ndarray) -> tuple[float, np.ndarray]:
            loss, slope = self(self.likeliest + move * units)
            return loss, slope * units

        bounds = scipy.optimize.Bounds(-self.likeliest / units, np.inf)
        move = scipy.optimize.minimize(moved_by, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
        weights = np.maximum(0, self.likeliest + move * units)
        # Under a weak prior the loss is too flat to compare values, so Newton's steps on the slope finish the job.
        for _ in range(100):
            loss, slope = self(weights)
            step = self._newton_target(weights, slope) - weights
            tries = (weights + step / 2**halvings for halvings in range(20))
            better = next((new for new in tries if self(new)[0] <= loss + 1e-12 * abs(loss)), weights)
            weights, moved = better, np.abs(better - weights).max()
            if moved < 1e-7:
                break
        return weights


def fit(
    system: Tableaux | FilePath,
    sigma: PerConstraint = DEFAULT_SIGMA,
    *,
    mu: PerConstraint = 0.0,
    prior: FilePath | None = None,
    encoding: str | None = None,
) -> Fit:
    """The non-negative weights that maximise the log-likelihood less ``sum((w - mu)^2 / (2 sigma^2))``.

    ``mu`` and ``sigma`` are each one number, a mapping from constraints, or a number for each constraint in order,
    as in ``fit(system, mu={"Max": 3}, sigma=0.5)``. ``prior`` is the path of a file, in the code page ``encoding``,
    whose rows give a constraint, its mu and its sigma, and override both.

    Hidden structure can make local optima; then the best of several fixed starting points is returned.

    >>> weights = fit("examples/syllables.txt").weights
    >>> weights["NoCoda"] > weights["Max"]
    True
    """
    system = as_tableaux(system)
    means, sigmas = prior_of(system, mu, sigma, prior, encoding)
    loss, count = _Loss(system, means, sigmas), len(system.constraints)
    starts = [np.zeros(count)]
    if loss.heard.sizes.max() > 1:
        starts += list(np.random.default_rng(0).exponential(2.0, (_STARTS_WITH_HIDDEN_STRUCTURE, count)))
    weights = min(map(loss.minimum_from, starts), key=lambda found: loss(found)[0])
    shares, total = loss.possible.shares(weights)
    by_input = zip(system.tableaux, np.split(shares, loss.possible.starts[1:]), strict=True)
    return Fit(
        dict(zip(system.constraints, weights.tolist(), strict=True)),
        loss.heard.shares(weights)[1] - total,
        {tableau.input: share.tolist() for tableau, share in by_input},
        dict(zip(system.constraints, means.tolist(), strict=True)),
        dict(zip(system.constraints, sigmas.tolist(), strict=True)),
    )
