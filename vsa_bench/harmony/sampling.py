"""`sample`: states in proportion to exp(H / T), from separate populations of runs that check each other.

Each role in turn redraws its filler, given the others (Gibbs sampling). That alone cannot cross a high barrier, so a
population starts at infinite temperature and cools by small steps. At each, its runs are copied or dropped in
proportion to the weight that they gain (population annealing), which keeps each peak's share right.
"""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels
from vsa_bench.algebra.stream import derive
from vsa_bench.checks import checked_seed, positive, whole_number
from vsa_bench.errors import check_memory
from vsa_bench.harmony.engine import anneal
from vsa_bench.harmony.grammar import HarmonicGrammar
from vsa_bench.harmony.outcomes import Outcome
from vsa_bench.harmony.preparation import Problem, as_grammar
from vsa_bench.harmony.search import MAX_RUNS
from vsa_bench.harmony.tally import Tally
from vsa_bench.progress import Progress

POPULATIONS = 16
_FEWEST_IN_A_POPULATION = 64
_KEPT_AT_A_STEP = 0.8  # the effective share of a population that one step of cooling leaves
_GOOD, _FAILED = 2.0, 10.0  # how many runs are worth one independent draw
_EFFORT = 6e9  # weights and bindings visited, beyond which longer runs are not tried
_WORK_A_CALL = 5e7


@dataclass(frozen=True)
class Sampled:
    """States drawn from a grammar's Boltzmann distribution, and how far to trust their counts.

    >>> from vsa_bench.harmony import HarmonicGrammar
    >>> drawn = sample(HarmonicGrammar(["a", "b"], ["x"]), temperature=1, runs=1000)
    >>> drawn.mixed, round(drawn.probability(0), 2)
    (True, 0.5)
    """

    outcomes: list[Outcome] = field(repr=False)
    """By falling Harmony."""
    runs: int
    temperature: float
    log_partition: float
    """An estimate of the log of Z, the sum of exp(H / T) over all states."""
    effective_runs: int
    """About how many independent draws the runs are worth, for whichever binding mixed worst."""
    mixed: bool
    note: str | None
    """Why the check of mixing failed, if it did."""

    def probability(self, harmony: float) -> float:
        """Of one state with this ``harmony``: exp(H / T) / Z, with Z as estimated."""
        return math.exp(min(0.0, harmony / self.temperature - self.log_partition))

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"outcomes": [outcome._asdict() for outcome in self.outcomes]}


class _Populations:
    """States of shape (populations, runs, roles), with Harmonies less that of the roles' greatest biases."""

    def __init__(self, wiring: Any, size: int, key: int) -> None:
        self.wiring, self.rng = wiring, np.random.default_rng(key)
        self.states = self.rng.integers(
            wiring.starts[:-1], wiring.starts[1:], (POPULATIONS, size, len(wiring.starts) - 1)
        )
        self.coldness, self.work = 0.0, 0.0
        self.log_partitions = np.full(POPULATIONS, np.log(np.diff(wiring.starts)).sum())

    def harmonies(self) -> np.ndarray:
        return np.array(self._each(lambda number: kernels.states.harmonies(self.wiring, self.states[number])))

    def _each(self, function: Any) -> list[Any]:
        return kernels.threads.spread(function, range(POPULATIONS), min(POPULATIONS, kernels.threads.count()))

    def _sweep(self, sweeps: int) -> None:
        wiring, work = self.wiring, len(self.wiring.weights) + 10 * len(self.wiring.bias)
        step = max(1, int(_WORK_A_CALL / (work * sweeps)))
        keys, firsts = self.rng.integers(1 << 62, size=POPULATIONS).tolist(), range(0, self.states.shape[1], step)

        def redraw(number: int) -> None:
            for first in firsts:
                kernels.threads.checkpoint()
                kernels.states.gibbs(
                    wiring, self.states[number, first : first + step], self.coldness, sweeps, keys[number] + first
                )

        self._each(redraw)
        self.work += work * sweeps * self.states.shape[0] * self.states.shape[1]

    def _step(self, below: np.ndarray, longest: float) -> float:
        """The greatest rise of 1 / T that keeps enough of the runs, whose Harmonies lie this far below the best."""
        some = below.ravel()[:: 1 + below.size // 4096]

        def excess(log_step: float) -> float:
            weights = np.exp((some - some.max()) * math.exp(log_step))
            return weights.mean() ** 2 / (weights**2).mean() - _KEPT_AT_A_STEP

        if excess(math.log(longest)) >= 0:
            return longest
        return math.exp(scipy.optimize.brentq(excess, math.log(0.01 / np.ptp(some)), math.log(longest), xtol=0.05))

    def cool(self, coldness: float, sweeps: int) -> Iterator[float]:
        """Yields the share of the way that is done."""
        size = self.states.shape[1]
        while (left := coldness - self.coldness) > 1e-12 * coldness:
            harmonies = self.harmonies()
            tops = harmonies.max(axis=1)
            step = self._step(harmonies - tops[:, None], left)
            totals = np.exp((harmonies - tops[:, None]) * step).cumsum(axis=1)
            self.log_partitions += tops * step + np.log(totals[:, -1] / size)
            for number, total in enumerate(totals):
                marks = (np.arange(size) + self.rng.random()) * (total[-1] / size)
                self.states[number] = self.states[number, total[:-1].searchsorted(marks, "right")]
            self.coldness += step
            self._sweep(sweeps)
            yield min(1.0, self.coldness / coldness)
        self._sweep(4 * sweeps)

    @cached_property
    def inflation(self) -> float:
        """By what factor the populations disagree more than independent draws would, on their worst binding."""
        size, harmonies = self.states.shape[1], self.harmonies()
        shares = np.array([np.bincount(each.ravel(), minlength=len(self.wiring.bias)) for each in self.states]) / size
        mean = shares.mean(axis=0)
        common = np.minimum(mean, 1 - mean) * size > 3  # a rarer binding's counts are far from normal
        ratios = shares.var(axis=0, ddof=1)[common] / (mean * (1 - mean))[common]
        if (spread := harmonies.var()) * self.coldness**2 * size > 3:
            ratios = np.append(ratios, harmonies.mean(axis=1).var(ddof=1) / spread)
        chance = scipy.special.chdtri(POPULATIONS - 1, 1 / (len(ratios) + 1)) / (POPULATIONS - 1)
        return max(1.0, float(ratios.max(initial=0)) * size / chance) if len(ratios) else 1.0


def sample(
    grammar: Problem, temperature: float = 1.0, runs: int = 10_000, *, seed: int = 0, progress: Progress | None = None
) -> Sampled:
    """Draw states with probability proportional to exp(H / T), as a maximum-entropy grammar does at T = 1.

    Args:
        grammar: A `HarmonicGrammar`, or the path of a problem file.
        temperature: T, in the grammar's units.
        runs: How many states to draw.
        seed: Fixes every draw.
        progress: Called now and then with the share of the work that is done.

    Returns:
        A `Sampled`. Trust the counts of its ``outcomes`` only if ``mixed`` is true.

    >>> from vsa_bench.harmony import HarmonicGrammar
    >>> drawn = sample(HarmonicGrammar(["a", "b"], ["x"], {"a/x": 1.0986}), runs=100_000)
    >>> drawn.mixed, [round(outcome.count / drawn.runs, 2) for outcome in drawn.outcomes]
    (True, [0.75, 0.25])
    """
    temperature, runs = positive(temperature, "the temperature"), whole_number(runs, "runs", 1, MAX_RUNS)
    tally, seed = Tally(as_grammar(grammar)), checked_seed(seed)
    free, size = tally.free, max(_FEWEST_IN_A_POPULATION, -(-runs // POPULATIONS))
    check_memory(POPULATIONS * size * (24 * len(free.roles) + 100), "the runs", "ask for fewer")
    wiring = kernels.tiles.wiring_of(free.starts, free.bias + free.input, free.weights)
    tops = np.maximum.reduceat(wiring.bias, free.starts[:-1])
    wiring = wiring._replace(bias=wiring.bias - tops.repeat(np.diff(free.starts)))

    drawn = _mixed_as_well_as_affordable(wiring, size, temperature, seed, progress or (lambda share: None))
    # Copies of one run lie side by side, so a smaller sample takes them at random.
    tally.add(drawn.rng.choice(drawn.states.reshape(-1, len(free.roles)), runs, replace=False, shuffle=False))
    log_partition = float(scipy.special.logsumexp(drawn.log_partitions)) - math.log(POPULATIONS)
    if note := _fault(drawn, free, float(tops.sum()) + temperature * log_partition, seed):
        logging.getLogger("vsa_bench").warning(
            "vsa-bench: the samples did not mix: %s. Raise the temperature, or soften the largest weights", note
        )
    effective = max(1, round(runs / (1 + (drawn.inflation - 1) * runs / (POPULATIONS * size))))
    log_partition += (float(tops.sum()) + tally.grammar.clamped_harmony(tally.kept)) / temperature
    return Sampled(tally.ranking()(None), runs, temperature, log_partition, effective, note is None, note)


def _mixed_as_well_as_affordable(
    wiring: Any, size: int, temperature: float, seed: int, progress: Progress
) -> _Populations:
    """Start again with four times the sweeps, while the populations disagree."""
    for attempt, sweeps in enumerate((2, 8, 32, 128, 512)):
        drawn = _Populations(wiring, size, derive(seed, "sample", sweeps))
        for share in drawn.cool(1 / max(temperature, 1e-200), sweeps):
            progress(1 - (2 - share) / 2 ** (attempt + 1))
        if drawn.inflation <= _GOOD or 4 * drawn.work > _EFFORT:
            break
    progress(1.0)
    return drawn


def _fault(drawn: _Populations, grammar: HarmonicGrammar, t_log_z: float, seed: int) -> str | None:
    """Populations can all miss a narrow peak and still agree, so a search looks for one."""
    if drawn.inflation > _FAILED:
        return f"separate populations of runs disagree {drawn.inflation:.0f} times as much as chance allows"
    state, harmony, _ = anneal(grammar, runs=64, seed=seed).outcomes[0]
    rounding, count = 1e-12 * abs(harmony), drawn.states[..., 0].size
    expected = math.exp(min(50.0, (harmony - t_log_z - rounding) * drawn.coldness)) * count
    seen = np.all(drawn.states == grammar.indices(state), axis=2).sum()
    if expected > max(3 * seen + 10 * drawn.inflation, count / 100):
        return "a search found a state that should be common, and the runs seldom reached it"
    return None
