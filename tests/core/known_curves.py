"""Random experiments whose true crossing is known.

`python tests/core/known_curves.py 2000 200` measures coverage on that many of each shape, and of each `pairs` axis.
"""

import math
import sys
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

import vsa_bench as vsa
from vsa_bench.experiments.crossing import Point, bracket, stretches
from vsa_bench.experiments.intervals import estimate
from vsa_bench.experiments.ladder import locate

# Each rises from 0 to 1, and is at ``level`` where t is 0.
SHAPES = {
    "probit": lambda t, level: special.ndtr(special.ndtri(level) + t),
    "exponential": lambda t, level: max(0.0, 1 - (1 - level) * math.exp(min(30, -2 * t))),
    "heavy tail": lambda t, level: 0.5 + math.atan(math.tan(math.pi * (level - 0.5)) * math.exp(t) + t) / math.pi,
    "stairs": lambda t, level: special.ndtr(special.ndtri(level) + (math.floor(t * 20) + 0.5) / 20),
    "kink": lambda t, level: min(1.0, max(0.0, level + t * (0.05 if t > 0 else 0.25))),
    "jump": lambda t, level: 1.0 if t >= 0 else level / 2,
}


@dataclass
class Known:
    """A `ladder.Curve` whose trials are binomial draws."""

    chance: object
    whole: bool
    probes: int
    clustering: float
    trials: int
    rng: np.random.Generator
    lowest = 0.0
    shared_error = False
    spent = 0

    def snapped(self, place):
        return None if place < self.whole else math.floor(place) if self.whole else place

    def point(self, place, trials):
        self.spent += trials
        chance = np.full(trials, self.chance(place))
        if self.clustering and 0 < chance[0] < 1:
            chance = self.rng.beta(chance / self.clustering, (1 - chance) / self.clustering)
        return Point(place, *estimate(self.rng.binomial(self.probes, chance) / self.probes, self.probes), trials)

    def pilot(self, place):
        return self.point(place, self.trials // 6)

    def fresh(self, place):
        return self.point(place, self.trials)


def experiment(shape, rng):
    """The truth, the located crossing, the bracket and the further trials, on a grid of two to five points."""
    level, whole, sign = rng.choice([0.5, 0.9, 0.95, 0.99]), rng.random() < 0.5, rng.choice([-1, 1])
    probes = rng.choice([1, 10, 40, 200] if level < 0.99 else [10, 40, 200])
    grid = [round(rng.uniform(4, 300))]
    grid += [round(grid[0] * ratio) for ratio in rng.choice([2, 4, 8]) ** np.arange(1, rng.integers(2, 6))]
    truth = math.exp(rng.uniform(math.log(grid[0] * 1.1), math.log(grid[-1] / 1.1)))
    slope = math.exp(rng.uniform(0, 2))

    def chance(place):
        return SHAPES[shape](max(-30, min(30, sign * slope * math.log(max(place, 1e-9) / truth))), level)

    trials = rng.choice([100, 200, 1000])
    curve = Known(
        chance,
        whole,
        probes,
        rng.choice([0, 0.05]),
        max(trials, min(4 * trials, math.ceil(40 / (1 - level) / probes))),
        rng,
    )
    points = [curve.point(place, trials) for place in grid]
    stretch, curve.spent = stretches(points, level, sign < 0)[0], 0
    found = locate(stretch, curve)
    if whole and shape not in ("jump", "stairs"):  # between whole numbers, the curve is the line that joins them
        ends = [math.floor(truth), math.floor(truth) + 1]
        truth = optimize.brentq(lambda place: np.interp(place, ends, [chance(end) for end in ends]) - level, *ends)
    return truth, found, bracket(stretch), curve.spent / trials


def covers(truth, low, high):
    return (low is None or low <= truth) and (high is None or truth <= high)


# For each axis: a coarse grid, and places close about the crossing from which many trials give the truth.
PAIRS = {
    "dim, bsc": ({"scheme": "bsc", "items": 15}, "dim", [64, 256, 1024, 4096], [370, 390, 410, 430]),
    "items, bsc": ({"scheme": "bsc", "dim": 1024}, "items", [5, 20, 80], range(36, 43)),
    "items, map": ({"scheme": "map", "dim": 512}, "items", [4, 16, 64], range(29, 34)),
    "noise, map": ({"scheme": "map", "dim": 512, "items": 15}, "noise", [0, 0.25, 0.5], [0.14, 0.15, 0.16, 0.17]),
    "bytes, map": ({"scheme": "map", "items": 15}, "bytes", [16, 128, 1024], [46, 49, 52, 55]),
}


def pairs(name, experiments, trials_for_truth=10_000):
    """Whether the interval covered the truth, in each of that many experiments on real vectors."""
    fixed, axis, grid, near = PAIRS[name]

    def along(places):
        return fixed | {"task": "pairs", "vocab": 50, axis: [f"flip:{p}" if axis == "noise" else p for p in places]}

    values = np.array([row["value"] for row in vsa.measure(**along(near), trials=trials_for_truth, seed=10**6)])
    (step,) = np.flatnonzero(np.diff(values >= 0.95))
    truth = near[step] + (near[step + 1] - near[step]) * (values[step] - 0.95) / (values[step] - values[step + 1])
    found = [vsa.run(along(grid), trials=100, seed=seed).crossings[0] for seed in range(experiments)]
    return [covers(truth, each["low"], each["high"]) for each in found]


if __name__ == "__main__":
    generator = np.random.default_rng(1)
    for name in SHAPES:
        seen = defaultdict(list)
        for _ in range(int(sys.argv[1])):
            truth, found, rough, cells = experiment(name, generator)
            seen["covered"].append(covers(truth, found.low, found.high))
            seen["by bracket"].append(covers(truth, rough.low, rough.high))
            seen["open"].append(found.low is None or found.high is None)
            seen["cells' worth of trials"].append(cells)
            seen["width"] += [] if seen["open"][-1] else [(found.high - found.low) / truth]
        print(name, *(f"{key} {(np.median if key == 'width' else np.mean)(each):.3f};" for key, each in seen.items()))
    for name in PAIRS:
        print(f"pairs by {name}: covered {np.mean(pairs(name, int(sys.argv[2]))):.3f}", flush=True)
