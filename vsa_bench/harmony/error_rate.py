"""How often disrupted weights let an error beat its target (Goldrick and Daland 2009, Appendix B)."""

import math
from collections.abc import Callable, Hashable, Mapping, Set
from dataclasses import astuple, dataclass, fields
from typing import Any, NamedTuple

import numpy as np
import scipy

from vsa_bench import kernels
from vsa_bench.algebra.stream import derive
from vsa_bench.checks import LARGEST, as_array, check_finite, checked_seed, expected, positive, real, whole_number
from vsa_bench.errors import VsaError, unknown_name
from vsa_bench.harmony import tails
from vsa_bench.progress import Progress

MAX_WEIGHTS = 10**7
MAX_SAMPLES = 10**14
MOST_WEIGHTS_FOR_SERIES = 400
"""The closed forms for uniform and Laplace noise are long alternating sums, worked out up to this many weights."""
_DRAWS_PER_ROUND = 1 << 27  # between chances to report progress and to take Ctrl-C
_DRAWS_PER_CALL = 1 << 18  # of a user's function
_DRAWS_JUDGED = 1000
_FACTORS = (1, 2, -1, -2)


def _elements(representation: Any, name: str) -> set[Any]:
    if isinstance(representation, Set):
        return set(representation)
    if isinstance(representation, Mapping) and all(isinstance(each, Hashable) for each in representation.values()):
        return set(representation.items())
    units = np.asarray(representation, object)
    if not units.ndim or not all(np.isscalar(unit) and unit in (0, 1) for unit in units.flat):
        raise VsaError(f"the {name} must be an array of 0 and 1, a set of elements, or a mapping of roles to fillers")
    return set(np.flatnonzero(units).tolist())


@dataclass(frozen=True)
class Overlap:
    """How many active elements the input has, and how the target's and the error's overlap.

    Args:
        underlying: The input's elements.
        unique_target, unique_error: Those that only the target has, and only the error.
        common: Those that both have.

    >>> Overlap(3, 2, 1, 2).weight_counts()
    (6, 5, 3, 2)
    """

    underlying: int
    unique_target: int
    unique_error: int
    common: int

    def __post_init__(self) -> None:
        for each in fields(self):
            object.__setattr__(self, each.name, whole_number(getattr(self, each.name), each.name.replace("_", "-")))
        if not self.unique_target + self.unique_error:
            raise VsaError("the target and the error are the same; at least one needs an element of its own")

    @classmethod
    def of(cls, underlying: Any, target: Any, error: Any) -> "Overlap":
        """From the ``underlying`` form, the ``target`` and the ``error``.

        Each is an array of 0 and 1, a set of elements, or a mapping of roles to fillers.

        >>> Overlap.of({"b", "a"}, {"b", "a"}, {"p", "a"})
        Overlap(underlying=2, unique_target=1, unique_error=1, common=1)
        """
        wanted, produced = _elements(target, "target"), _elements(error, "error")
        if isinstance(target, Mapping) != isinstance(error, Mapping) or np.shape(target) != np.shape(error):
            raise VsaError("the target and the error must be of one kind and, as arrays, of one shape")
        given = len(_elements(underlying, "underlying representation"))
        return cls(given, len(wanted - produced), len(produced - wanted), len(wanted & produced))

    def weight_counts(self) -> tuple[int, int, int, int]:
        """The faithfulness and markedness weights that only the target uses, then those that only the error does."""
        underlying, target, error, common = astuple(self)
        marked = [math.comb(unique + common, 2) - math.comb(common, 2) for unique in (target, error)]
        return underlying * target, marked[0], underlying * error, marked[1]


class ErrorRate(NamedTuple):
    estimate: float
    low: float
    high: float
    """Clopper and Pearson's 95% interval, which holds for rare errors too."""
    exact: float | None
    errors: int
    samples: int


_TAILS = {"gaussian": tails.gaussian, "uniform": tails.uniform, "laplace": tails.laplace}
DISTRIBUTIONS = tuple(_TAILS)


def _checked(overlap: Any, advantage: Any, sigma: Any) -> tuple[float, float]:
    expected(overlap, Overlap, "an Overlap")
    return real(advantage, "the advantage"), positive(sigma, "sigma", or_zero=True)


def _known(distribution: str) -> str:
    name = str(distribution).lower().replace("normal", "gaussian")
    if name not in _TAILS:
        raise VsaError(unknown_name("distribution", distribution, _TAILS))
    return name


def exact_error_rate(overlap: Overlap, advantage: float, sigma: float, distribution: str = "gaussian") -> float | None:
    """The closed form, or None for uniform or Laplace noise on more than `MOST_WEIGHTS_FOR_SERIES` weights.

    The arguments are those of `error_rate`.

    >>> exact_error_rate(Overlap(3, 2, 1, 2), advantage=0, sigma=1)
    0.5
    """
    advantage, sigma = _checked(overlap, advantage, sigma)
    name, counts = _known(distribution), overlap.weight_counts()
    ones, twos = sum(counts[::2]), sum(counts[1::2])
    if not sigma * (ones + twos) or abs(advantage) > 1e4 * sigma * (ones + twos):
        return float(advantage < 0)
    if name != "gaussian" and ones + twos > MOST_WEIGHTS_FOR_SERIES:
        return None
    tail = _TAILS[name](abs(advantage) / sigma, ones, twos)
    return tail if advantage >= 0 else 1 - tail


def _finite_draws(values: Any) -> np.ndarray:
    draws = as_array(values, "the distribution")
    if draws.dtype.kind not in "biuf" or not draws.size:
        raise VsaError("a distribution is a name, a list of numbers, or a function or one of SciPy's that gives some")
    check_finite(draws, "the distribution")
    return draws.astype(np.float64, copy=False).ravel()


def _past_ties(bar: float, draws: np.ndarray, weights: int) -> float:
    """A few values can sum to exactly the advantage. That tie is no error, however rounding falls."""
    sizes = np.abs(draws[:: 1 + draws.size // _DRAWS_JUDGED])
    typical = np.median(sizes[sizes > 0]) if sizes.any() else 0.0  # a mean would follow a heavy tail
    return float(bar - 1e-11 * (min(abs(bar), LARGEST) + typical * math.sqrt(weights)))


Counter = Callable[[int, int], int]
"""The errors among the samples of a range."""


def _kernel_counter(distribution: Any, counts: tuple[int, ...], bar: float, key: int) -> Counter:
    loop, table = kernels.disruption, np.zeros(1)
    if isinstance(distribution, str):
        kind = getattr(loop, _known(distribution).upper())
    else:
        kind, table = loop.TABLE, _finite_draws(distribution)
        bar = _past_ties(bar, table, sum(counts))
    arguments = key, kind, table, np.cumsum(counts), np.array(_FACTORS, np.float32), bar

    def count(start: int, stop: int) -> int:
        shares = kernels.threads.ranges(-((start - stop) // loop.BLOCK), (stop - start) * sum(counts) / 2)
        spans = [(start + first * loop.BLOCK, min(stop, start + last * loop.BLOCK)) for first, last in shares]
        return sum(kernels.threads.gather(lambda span: loop.count_below(*arguments, *span), spans))

    return count


def _function_counter(distribution: Any, counts: tuple[int, ...], bar: float, key: int) -> Counter:
    rng, factors = np.random.default_rng(key), np.repeat(np.array(_FACTORS, float), counts)
    rows = max(1, _DRAWS_PER_CALL // len(factors))

    def count(start: int, stop: int) -> int:
        errors = 0
        for first in range(start, stop, rows):
            size = min(rows, stop - first) * len(factors)
            drawn = distribution(rng, size) if callable(distribution) else distribution.rvs(size=size, random_state=rng)
            if (draws := _finite_draws(drawn)).size != size:
                raise VsaError(f"the distribution was asked for {size} numbers and gave {draws.size}")
            sums = draws.reshape(-1, len(factors)) @ factors
            errors += int(np.count_nonzero(sums < _past_ties(bar, draws, len(factors))))
        return errors

    return count


def error_rate(
    overlap: Overlap,
    advantage: float,
    sigma: float = 1.0,
    samples: int = 1_000_000,
    distribution: Any = "gaussian",
    seed: int = 0,
    progress: Progress | None = None,
) -> ErrorRate:
    """Estimate the chance that disruption overturns the target's Harmony ``advantage``.

    Each weight is disrupted by ``sigma`` times a draw from ``distribution``: "gaussian", "uniform" or "laplace",
    all of variance 1; numbers to resample; a frozen SciPy distribution; or a function ``(rng, size)``.

    ``overlap`` gives the weights that count, ``samples`` is the number of disruptions, ``seed`` fixes them, and
    ``progress`` is called with the share that is done.

    >>> found = error_rate(Overlap(3, 2, 1, 2), advantage=2, sigma=0.4, samples=10_000)
    >>> round(found.exact, 2), abs(found.estimate - found.exact) < 0.02
    (0.21, True)
    """
    advantage, sigma = _checked(overlap, advantage, sigma)
    samples, counts = whole_number(samples, "samples", 1, MAX_SAMPLES), overlap.weight_counts()
    if sum(counts) > MAX_WEIGHTS:
        raise VsaError(f"these counts involve {sum(counts):,} weights, and the limit is {MAX_WEIGHTS:,}")
    exact = exact_error_rate(overlap, advantage, sigma, distribution) if isinstance(distribution, str) else None
    key, errors = derive("error-rate", checked_seed(seed)), 0
    if sigma and sum(counts):
        own = callable(distribution) or hasattr(distribution, "rvs")
        count = (_function_counter if own else _kernel_counter)(distribution, counts, -advantage / sigma, key)
        block = kernels.disruption.BLOCK
        step = block * max(1, _DRAWS_PER_ROUND // (block * sum(counts)))
        for start in range(0, samples, step):
            errors += count(start, min(samples, start + step))
            if progress:
                progress(min(1.0, (start + step) / samples))
    elif advantage < 0:
        errors = samples
    low = float(scipy.special.betaincinv(errors, samples - errors + 1, 0.025)) if errors else 0.0
    high = float(scipy.special.betaincinv(errors + 1, samples - errors, 0.975)) if errors < samples else 1.0
    return ErrorRate(errors / samples, low, high, exact, errors, samples)
