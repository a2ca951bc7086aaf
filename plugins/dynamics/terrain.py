"""What the harmonium measures of a grammar, and the forms in which its kernels take one."""

import math
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels

from .easier import Scales

_MELTED = 0.21
"""Cooling starts where heat costs this share of what a quench gains over a random state."""
_FROZEN = 0.05
"""Below this heat capacity for each role, cooling speeds up in proportion."""
_QUENCHED_ROLES = 512
_WIDEST_GAP = 30  # octaves, past which running totals in float64 would lose the smaller weights


@cache
def noise_pool(spare: int = 2048) -> np.ndarray:
    """Evenly spaced quantiles of the exponential distribution, shuffled."""
    size = kernels.harmonium.POOL + spare
    return -np.log((np.random.default_rng(0).permutation(size) + 0.5) / size)


def _common_unit(values: np.ndarray, reach: float) -> float | None:
    """By Euclid's method, what all are multiples of, unless net inputs of this reach would overflow 16 bits of it."""
    rest, unit = np.abs(values), reach or 1.0
    while len(rest := rest[rest > 1e-11 * reach]):
        if (unit := float(rest.min())) < reach / (1 << 14):
            return None
        rest = np.abs(values - unit * np.rint(values / unit))
    return unit


class Terrain:
    """Weights between roles, and biases of at most 0. A discrete state's Harmony is theirs plus `offset`.

    ``felt`` has the same connections, with the weights that roles choose by.
    """

    def __init__(self, wiring: Any, offset: float = 0.0, felt: Any = None, restore: Any = None) -> None:
        self.sizes = np.diff(wiring.starts)
        tops = np.maximum.reduceat(wiring.bias, wiring.starts[:-1])
        self.wiring = wiring._replace(bias=wiring.bias - tops.repeat(self.sizes))
        self.offset, self.felt = offset + float(tops.sum()), felt
        self.restore = restore
        """If it was recast: from states here to the grammar's."""
        self.pool = noise_pool(max(2048, 1 << int(self.sizes.max() + 8).bit_length()))

    @classmethod
    def of(cls, grammar: Any, scale: float) -> "Terrain":
        """In units of ``scale``."""
        made = cls(kernels.tiles.wiring_of(grammar.starts, grammar.bias + grammar.input, grammar.weights))
        scaled = made.wiring._replace(bias=made.wiring.bias / scale, weights=made.wiring.weights / scale)
        scales = Scales(scaled)
        wide = len(scales.used) and np.ptp(scales.used) > _WIDEST_GAP
        return cls((wide and scales.squeezed(_WIDEST_GAP)) or scaled, made.offset / scale)

    def squeezed(self, *gaps: int) -> list["Terrain"]:
        """The same, but felt with the weights' scales drawn together, for each of these gaps that changes them."""
        scales = Scales(self.wiring)
        felt = [scales.squeezed(gap) for gap in gaps]
        return [Terrain(self.wiring, self.offset, each, self.restore) for each in felt if each]

    def recast(self, way: Callable[[Any], Any]) -> "Terrain | None":
        """By `merged` or `unpenalised`, if it applies."""
        found = way(self.wiring)
        return found and Terrain(found[0], self.offset, restore=found[1])

    # Temperature

    def runs_from(self, held: np.ndarray, wiring: Any) -> Any:
        """Runs that start in these states."""
        net = np.zeros((len(held), len(wiring.bias) + 8))
        kernels.harmonium.fill_net_inputs(wiring, held, net)
        harmony = (np.take_along_axis(net, held, 1) + wiring.bias[held]).sum(axis=1) / 2
        return kernels.harmonium.Runs(held, net, harmony, held.copy(), np.full(len(held), -math.inf))

    def felt_by(self, held: np.ndarray, fatigue: float) -> Any:
        """What the roles of runs that start in these states choose by."""
        felt = self.felt or self.wiring
        held = held if self.felt or fatigue else held[:0]
        own = (np.tile(each, (len(held), 1)) if fatigue else each[None] for each in (felt.bias, felt.weights))
        return kernels.harmonium.Felt(*own, self.runs_from(held, felt).net, felt.bias, felt.weights, fatigue)

    @cached_property
    def _excitations(self) -> tuple[np.ndarray, np.ndarray, float]:
        """What single changes cost in quenched states, how many of each a role has, and a role's gain in the quench."""
        wiring, count = self.felt or self.wiring, min(16, -(-_QUENCHED_ROLES // len(self.sizes)))
        held = np.random.default_rng(0).integers(wiring.starts[:-1], wiring.starts[1:], (count, len(self.sizes)))
        runs = self.runs_from(held, wiring)
        before, plain = runs.harmony.mean(), self.felt_by(held[:0], 0.0)
        kernels.harmonium.sweep_runs(wiring, runs, plain, np.zeros(8), self.pool, 0, 0, False)
        costs = np.take_along_axis(runs.net, held, 1).repeat(self.sizes, axis=1) - runs.net[:, :-8]
        costs = costs[costs > 1e-13 * np.abs(runs.net).max()]
        bins, counts = np.unique(np.rint(8 * np.log2(costs)), return_counts=True)
        return 2 ** (bins / 8), counts / held.size, (runs.harmony.mean() - before) / len(self.sizes)

    @cached_property
    def cooling(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Falling temperatures, the progress at which each is reached, and that at which the roles freeze.

        Each change of one role is taken as a two-level system. Time goes evenly to each factor of temperature at which
        some of them are in play, and hardly any to those between a penalty's scale and that of the other weights.
        """
        costs, counts, gain = self._excitations
        if not len(costs):
            return np.ones(2), np.array([0.0, 1.0]), 1.0
        temperatures = np.exp(np.arange(math.log(costs[-1]), math.log(costs[0] / 20), -0.1))
        ratios = np.minimum(costs / temperatures[:, None], 700)
        excited = scipy.special.expit(-ratios)
        first = np.argmax((excited * costs) @ counts <= max(_MELTED * gain, costs[0] * counts[0] * 1e-3))
        capacity = ((ratios**2 * excited * (1 - excited)) @ counts)[first:]
        pace = np.minimum(capacity / min(_FROZEN, capacity.max()), 1) + 1e-3
        progress = np.cumsum(pace) - pace[0]
        return temperatures[first:], progress / (progress[-1] or 1), temperatures[first:][pace >= 1][-1]

    @cached_property
    def two_valued(self) -> tuple[Any, np.ndarray, float, float]:
        """One unit for each role, on where it holds its second filler, in the narrowest type that is exact.

        Also the `levels` of `kernels.harmonium.sweep_lanes`, the Harmony of a step of that type, and that of all off.
        """
        wiring, firsts = self.wiring, self.wiring.starts[:-1]
        roles, matrix = len(firsts), kernels.tiles.matrix_of(wiring)
        signs = np.full(len(wiring.bias), 1.0)
        signs[firsts] = 1 - self.sizes
        change = scipy.sparse.csr_array((signs, np.arange(len(signs)), wiring.starts))
        off = (signs <= 0).astype(float)
        net, weights = wiring.bias + matrix @ off, change @ matrix @ change.T
        joined = kernels.tiles.wiring_of(np.arange(roles + 1), change @ net, weights)
        reach = float((np.abs(joined.bias + weights.sum(axis=1) / 2) + abs(weights).sum(axis=1) / 2).max())
        if unit := _common_unit(np.concatenate([joined.weights, joined.bias]), reach):
            dtype = np.int8 if reach / unit < 96 else np.int16
            joined = joined._replace(bias=np.rint(joined.bias / unit), weights=np.rint(joined.weights / unit))
            levels = np.array([-1, np.iinfo(dtype).max - round(reach / unit)], dtype)
        else:
            # float32 would lose a change that a few weights dwarf, and the rare best state that a small run passes by.
            precise = roles <= 64 or reach > 1e5 * self.cooling[2]
            unit, levels = 1.0, np.array([1, 1e30], np.float64 if precise else np.float32)
        lanes = kernels.tiles.in_lanes(joined, 64 // levels.itemsize, levels.dtype)
        return lanes, levels, unit, float(off @ (net + wiring.bias) / 2)
