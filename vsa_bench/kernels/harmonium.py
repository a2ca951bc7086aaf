"""Stochastic winner-take-all roles, updated one at a time.

In a role's turn, each filler but the one that it holds gets exponential noise of mean T on its net input, and the
highest wins. For two fillers that is Metropolis's rule. The noise is read from a pool, at a random place each turn.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, overload

from vsa_bench.kernels.draws import word
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import aligned, at_least, broadcast, load, splat, store, where
from vsa_bench.kernels.states import Wiring

u64 = np.uint64
POOL = 1 << 14
"""The places in a pool of noise. It needs as many more as a role has fillers, and at least 2,048."""
_WINDOW = 512


@inline
def _next(draw: Any) -> Any:
    """Knuth's linear congruential step, whose high bits are enough to pick a place in the pool."""
    return draw * u64(6364136223846793005) + u64(1442695040888963407)


@inline
def _passes(draw: Any) -> Any:
    """One turn in 16 is skipped. Were every free change taken in order, a chain's faults would march and never meet."""
    return draw >> u64(46) & u64(15) == 0


# Two fillers a role: one unit for each role, and one run in each lane of a vector


class Lanes(NamedTuple):
    """Runs side by side. A unit is 0 when off, and when on -1 in integers or 1 in reals."""

    units: np.ndarray
    harmony: np.ndarray
    best_units: np.ndarray
    best_harmony: np.ndarray


def _if_on(unit: Any, weight: Any) -> Any:
    """The weight, in the lanes where the unit is on."""


@overload(_if_on)
def _by_type(unit, weight):  # type: ignore[no-untyped-def]
    return (lambda unit, weight: unit * weight) if unit.is_float else (lambda unit, weight: unit & weight)


@intrinsic
def _add_lanes(_: Any, totals: Any, vector: Any) -> Any:
    """Add each lane to its entry in an array of a wider type."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        wide = ir.VectorType(context.get_value_type(totals.dtype), vector.lanes)
        address = builder.bitcast(context.make_array(totals)(context, builder, arguments[0]).data, wide.as_pointer())
        widen, add = (builder.fpext, builder.fadd) if vector.is_float else (builder.sext, builder.add)
        builder.store(add(builder.load(address, align=1), widen(arguments[1], wide)), address, align=1)

    return types.void(totals, vector), emit


@inline
def _net_input(wiring: Any, units: Any, unit: Any, zero: Any) -> Any:
    """``others`` gives where a unit's lanes start, and each unit has an even number of weights."""
    even, odd = broadcast(wiring.bias, unit), zero
    for k in range(wiring.ends[u64(unit)], wiring.ends[u64(unit + 1)], 2):
        even = even + _if_on(load(units, wiring.others[u64(k)]), broadcast(wiring.weights, k))
        odd = odd + _if_on(load(units, wiring.others[u64(k + 1)]), broadcast(wiring.weights, k + 1))
    return even + odd


@kernel
def start_lanes(wiring: Wiring, runs: Lanes) -> None:
    """Fill in the Harmonies, which are zero, of the units as they are."""
    zero, lanes = splat(np.zeros(1, wiring.bias.dtype)[0]), len(runs.harmony)
    for unit in range(len(wiring.bias)):
        now = load(runs.units, unit * lanes)
        _add_lanes(runs.harmony, _if_on(now, _net_input(wiring, runs.units, unit, zero)))
        _add_lanes(runs.harmony, _if_on(now, broadcast(wiring.bias, unit)))
    for lane in range(lanes):
        runs.harmony[lane] = runs.best_harmony[lane] = runs.harmony[lane] / 2


@inline
def _keep_best_lanes(runs: Any) -> None:
    better, lanes = u64(0), len(runs.harmony)
    for lane in range(lanes):
        better |= u64(runs.harmony[lane] > runs.best_harmony[lane]) << u64(lane)
        runs.best_harmony[lane] = max(runs.best_harmony[lane], runs.harmony[lane])
    if better:
        for at in range(0, runs.units.size, lanes):
            store(runs.best_units, at, where(better, load(runs.units, at), load(runs.best_units, at)))


@kernel
def sweep_lanes(
    wiring: Wiring, runs: Lanes, levels: np.ndarray, temperatures: np.ndarray, pool: np.ndarray, key: int, first: int
) -> None:
    """One sweep for each temperature, from step ``first``. ``levels`` is a unit when on, and the loudest noise."""
    units, lanes = runs.units, len(runs.harmony)
    noise = aligned(_WINDOW + lanes, wiring.bias.dtype)
    zero, on, loudest = splat(noise[0]), broadcast(levels, 0), np.float32(levels[1])
    for step in range(len(temperatures)):
        draw = word(word(key, 0), first + step)
        window, temperature = pool[draw % u64(POOL) :], np.float32(temperatures[step])
        for i in range(len(noise)):
            noise[i] = np.float32(min(np.float32(window[i]) * temperature, loudest))
        for unit in range(len(wiring.bias)):
            draw = _next(draw)
            if _passes(draw):
                continue
            net, now = _net_input(wiring, units, unit, zero), load(units, unit * lanes)
            gain = net - _if_on(now, net + net)
            flips = at_least(gain + load(noise, np.int64(draw >> u64(55))), zero)
            store(units, unit * lanes, where(flips, on - now, now))
            _add_lanes(runs.harmony, where(flips, gain, zero))
        _keep_best_lanes(runs)


# Any number of fillers: one run at a time, with net inputs that change only when a winner does


class Runs(NamedTuple):
    """One run a row."""

    held: np.ndarray
    """The unit that each role holds."""
    net: np.ndarray
    """Of each unit, with room for a vector past the last."""
    harmony: np.ndarray
    best_held: np.ndarray
    best_harmony: np.ndarray


class Felt(NamedTuple):
    """What the roles choose by, where that differs from the wiring. One run a row, or no rows."""

    bias: np.ndarray
    weights: np.ndarray
    """Without fatigue, all runs share one row."""
    net: np.ndarray
    rested_bias: np.ndarray
    rested_weights: np.ndarray
    fatigue: float
    """The share of its rested value that a penalty gains in each sweep that it is paid."""


_REST_EVERY = 128  # sweeps
_LEFT_AFTER_REST = 0.9


@inline
def _winner(net: Any, start: Any, stop: Any, held: Any, temperature: Any, pool: Any, draw: Any) -> Any:
    shift = np.int64(draw >> u64(50)) - start
    top, winner = net[u64(held)], held
    for at in range(start, stop, 8):
        rivals = at_least(load(net, at) + splat(temperature) * load(pool, shift + at), splat(top))
        rivals &= (u64(1) << u64(min(8, stop - at))) - u64(1)
        rivals &= ~(u64(u64(held - at) < u64(8)) << u64((held - at) & 7))
        while rivals:
            rival = at + np.int64(trailing_zeros(rivals))
            rivals &= rivals - u64(1)
            score = net[u64(rival)] + temperature * pool[u64(shift + rival)]
            top, winner = max(top, score), rival if score >= top else winner
    return winner


@inline
def _send(wiring: Any, weights: Any, unit: Any, sign: Any, net: Any) -> None:
    for k in range(wiring.ends[u64(unit)], wiring.ends[u64(unit + 1)]):
        net[wiring.others[u64(k)]] += sign * weights[u64(k)]


@inline
def _move(wiring: Any, runs: Any, felt: Any, run: Any, role: Any, new: Any) -> None:
    old, net, felt_net, felt_weights = runs.held[run, role], runs.net, felt.net, felt.weights
    runs.harmony[run] += net[run, u64(new)] - net[run, u64(old)]
    runs.held[run, role], row = new, min(run, len(felt_weights) - 1)
    for unit, sign in ((old, -1.0), (new, 1.0)):
        for k in range(wiring.ends[u64(unit)], wiring.ends[u64(unit + 1)]):
            other = wiring.others[u64(k)]
            net[u64(run), other] += sign * wiring.weights[u64(k)]
            if len(felt_net):
                felt_net[u64(run), other] += sign * felt_weights[u64(row), u64(k)]


@inline
def _keep_best(runs: Any, run: Any) -> None:
    if runs.harmony[run] > runs.best_harmony[run]:
        runs.best_harmony[run] = runs.harmony[run]
        for role in range(runs.held.shape[1]):
            runs.best_held[run, role] = runs.held[run, role]


@kernel
def fill_net_inputs(wiring: Wiring, held: np.ndarray, net: np.ndarray) -> None:
    for run in range(len(held)):
        for i in range(len(wiring.bias)):
            net[run, i] = wiring.bias[i]
        for unit in held[run]:
            _send(wiring, wiring.weights, unit, 1.0, net[run])


@inline
def _tire(wiring: Any, held: Any, felt: Any, run: Any, active: Any) -> None:
    bias, weights, net = felt.bias[run], felt.weights[run], felt.net[run]
    for unit in held:
        active[u64(unit)] = True
    for unit in held:
        if net[u64(unit)] > -1e-9:  # it pays no penalty, or has rewards that make up for them
            continue
        more = felt.fatigue * felt.rested_bias[u64(unit)]
        bias[u64(unit)] += more
        net[u64(unit)] += more
        for k in range(wiring.ends[u64(unit)], wiring.ends[u64(unit + 1)]):
            other = wiring.others[u64(k)]
            if active[other]:
                more = felt.fatigue * min(felt.rested_weights[u64(k)], 0.0)
                weights[u64(k)] += more
                net[other] += more
    for unit in held:
        active[u64(unit)] = False


@inline
def _rest(wiring: Any, held: Any, felt: Any, run: Any) -> None:
    bias, weights, net = felt.bias[run], felt.weights[run], felt.net[run]
    for k in range(len(weights)):
        weights[k] = felt.rested_weights[k] + _LEFT_AFTER_REST * (weights[k] - felt.rested_weights[k])
    for i in range(len(bias)):
        net[i] = bias[i] = felt.rested_bias[i] + _LEFT_AFTER_REST * (bias[i] - felt.rested_bias[i])
    for unit in held:
        _send(wiring, weights, unit, 1.0, net)


@kernel
def sweep_runs(
    wiring: Wiring, runs: Runs, felt: Felt, temperatures: np.ndarray, pool: np.ndarray, key: int, first: int, keep: bool
) -> None:
    """One sweep for each temperature, from step ``first``. With ``keep``, a run's best is noted after each."""
    starts, active = wiring.starts, np.zeros(len(wiring.bias), np.bool_)
    for run in range(len(runs.held)):
        held, net = runs.held[run], felt.net[run] if len(felt.net) else runs.net[run]
        for step in range(first, first + len(temperatures)):
            draw, temperature = word(word(word(key, 0), run), step), temperatures[step - first]
            for role in range(len(held)):
                draw = _next(draw)
                if _passes(draw):
                    continue
                new = _winner(net, starts[role], starts[role + 1], held[role], temperature, pool, draw)
                if new != held[role]:
                    _move(wiring, runs, felt, run, role, new)
            if keep:
                _keep_best(runs, run)
            if felt.fatigue:
                _tire(wiring, held, felt, run, active)
                if step % _REST_EVERY == _REST_EVERY - 1:
                    _rest(wiring, held, felt, run)


@kernel
def move_to(wiring: Wiring, runs: Runs, felt: Felt, found: np.ndarray, steady: np.ndarray) -> None:
    """Take the units that a read-out found. Only the ``steady`` runs' states count toward their best."""
    for run in range(len(found)):
        if steady[run]:
            _keep_best(runs, run)
        for role in range(found.shape[1]):
            if found[run, role] != runs.held[run, role]:
                _move(wiring, runs, felt, run, role, found[run, role])
