"""Lambda-diffusion, with 16 runs in the lanes of each vector.

A block of runs is a flat float32 array in which entry ``16 * i + lane`` belongs to binding i. Each block has
its own stream of noise, so the number of threads cannot change a result.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic

from vsa_bench.kernels.draws import normal_pair, side_by_side, word
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import aligned, at_least, broadcast, load, maximum, reinterpret, splat, store, where
from vsa_bench.kernels.states import Wiring

f32, u64 = np.float32, np.uint64

LANES = 16
TILE = 8
MEAN_FIELD, LOTKA_VOLTERRA, POLYNOMIAL = range(3)
_ROUNDING = 1.5 * 2**23  # adding it to a float32 leaves the nearest integer in the low bits


class Tiles(NamedTuple):
    """A matrix cut into strips of ``height`` rows, of which only the columns that are not all zero are kept."""

    height: int
    ends: np.ndarray
    offsets: np.ndarray
    """Where each kept column's binding starts in a block."""
    values: np.ndarray


class Forces(NamedTuple):
    """Which dynamics to run, on which landscape."""

    kind: int
    climbs: bool
    """Whether gradients are taken with respect to the neurons."""
    gain: float
    bowl: float
    starts: np.ndarray
    bias: np.ndarray
    weights: Tiles


class Readout(NamedTuple):
    """The matrices of `vsa_bench.harmony.Medium`. Where the state is the activations themselves, ``rank`` is 0."""

    sharpness: float
    """Of the cleanup, or 0 for the exact read-out."""
    write: Tiles
    read: Tiles
    rank: int


class Scratch(NamedTuple):
    """Two zeroed blocks each."""

    activations: np.ndarray
    net: np.ndarray
    flow: np.ndarray
    kick: np.ndarray


def blank_blocks(rows: int, size: int) -> np.ndarray:
    """Zeroed blocks, with room for whole strips, that start on a cache line."""
    width = -(-size // TILE) * TILE * LANES
    return aligned(rows * width, f32).reshape(rows, width)


@intrinsic
def _divide(_: Any, left: Any, right: Any) -> Any:
    return left(left, left), lambda _, builder, __, arguments: builder.fdiv(*arguments)


@inline
def _all(value: Any) -> Any:
    return splat(f32(value))


@inline
def _exp2(x: Any) -> Any:
    """2 ** x to 2e-7, for x from -126 to 0."""
    shifted = x + _all(_ROUNDING)
    rest = x - (shifted - _all(_ROUNDING))
    series = _all(5.5507132735e-2) + rest * (_all(9.6755413344e-3) + rest * _all(1.3276471979e-3))
    series = _all(1.0000000717) + rest * (_all(0.69314696706) + rest * (_all(0.24022119724) + rest * series))
    return reinterpret(reinterpret(series, np.int32) + (reinterpret(shifted, np.int32) << splat(np.int32(23))), f32)


@inline
def _load_strip(block: Any, at: Any) -> Any:
    first = load(block, at), load(block, at + 16), load(block, at + 32), load(block, at + 48)
    return first + (load(block, at + 64), load(block, at + 80), load(block, at + 96), load(block, at + 112))


@inline
def _store_strip(block: Any, at: Any, strip: Any) -> None:
    for row in range(TILE):
        store(block, at + row * LANES, strip[row])


@inline
def _add_column(strip: Any, values: Any, k: Any, x: Any) -> Any:
    at = k * TILE
    return (
        strip[0] + broadcast(values, at) * x,
        strip[1] + broadcast(values, at + 1) * x,
        strip[2] + broadcast(values, at + 2) * x,
        strip[3] + broadcast(values, at + 3) * x,
        strip[4] + broadcast(values, at + 4) * x,
        strip[5] + broadcast(values, at + 5) * x,
        strip[6] + broadcast(values, at + 6) * x,
        strip[7] + broadcast(values, at + 7) * x,
    )


@kernel
def _multiply_add(matrix: Tiles, x: np.ndarray, out: np.ndarray) -> None:
    """For one block or two. Two share each load of the matrix, and round just as one does."""
    height, ends, offsets, values = matrix
    x_next, out_next = x.shape[1] * (len(x) - 1), out.shape[1] * (len(x) - 1)
    for strip in range(len(ends) - 1):
        at, columns = strip * height * LANES, range(ends[strip], ends[strip + 1])
        if height == 1:
            a, b = load(out, at), load(out, out_next + at)
            for k in columns:
                a = a + broadcast(values, k) * load(x, offsets[u64(k)])
                b = b + broadcast(values, k) * load(x, x_next + offsets[u64(k)])
            store(out, at, a)
            store(out, out_next + at, b)
        elif len(x) == 1:
            first = _load_strip(out, at)
            for k in columns:
                first = _add_column(first, values, k, load(x, offsets[u64(k)]))
            _store_strip(out, at, first)
        else:
            first, second = _load_strip(out, at), _load_strip(out, out_next + at)
            for k in columns:
                first = _add_column(first, values, k, load(x, offsets[u64(k)]))
                second = _add_column(second, values, k, load(x, x_next + offsets[u64(k)]))
            _store_strip(out, at, first)
            _store_strip(out, out_next + at, second)


@kernel
def _softmax(x: np.ndarray, at: int, starts: np.ndarray, gain: float, out: np.ndarray) -> None:
    factor, floor = _all(gain * np.log2(np.e)), _all(-40 * np.log2(np.e))
    for role in range(len(starts) - 1):
        start, stop = at + starts[role] * LANES, at + starts[role + 1] * LANES
        top, total = load(x, start), _all(0)
        for i in range(start + LANES, stop, LANES):
            top = maximum(top, load(x, i))
        for i in range(start, stop, LANES):
            power = _exp2(maximum((load(x, i) - top) * factor, floor))
            store(out, i, power)
            total = total + power
        share = _divide(_all(1), total)
        for i in range(start, stop, LANES):
            store(out, i, load(out, i) * share)


@kernel
def fill_noise(out: np.ndarray, key: int, block: int, step: int) -> None:
    """The standard normal draws of one block at one step."""
    pairs, base = out.view(u64), word(word(word(key, 0), block), step)
    for i in range(len(pairs)):
        x, y = normal_pair(word(base, i))
        pairs[i] = side_by_side(x, y)


@inline
def _mean_field(c: Any, net: Any, at: Any, starts: Any, lam: Any, temperature: Any, sharpness: Any, flow: Any) -> None:
    _softmax(net, at, starts, 1 / max(temperature, 1e-20), flow)
    if lam < 1:
        _softmax(c, at, starts, sharpness, net)
    optimising, quantising = _all(lam), _all(1 - lam)
    for i in range(at, at + starts[-1] * LANES, LANES):
        store(flow, i, optimising * load(flow, i) + quantising * load(net, i) - load(c, i))


@inline
def _in_bowl(kind: Any, c: Any, net: Any, at: Any, starts: Any, lam: Any, gain: Any, bowl: Any, flow: Any) -> None:
    """Turns ``net`` into the gradient."""
    zero, one, two, quantising = _all(0), _all(1), _all(2), _all(1 - lam)
    for role in range(len(starts) - 1):
        start, stop = at + starts[role] * LANES, at + starts[role + 1] * LANES
        total = zero
        for i in range(start, stop, LANES):
            total = total + (maximum(load(c, i), zero) if kind == LOTKA_VOLTERRA else load(c, i) * load(c, i))
        for i in range(start, stop, LANES):
            x = load(c, i)
            gradient = gain * (load(net, i) - bowl * x)
            if kind == LOTKA_VOLTERRA:
                present = maximum(x, zero)
                store(flow, i, quantising * (present * (one + present - two * total) + present - x))
            else:
                gradient = gradient - quantising * two * x * ((one - x) * (one - two * x) + two * (total - one))
            store(net, i, gradient)


@inline
def _find_forces(forces: Any, sharpness: Any, state: Any, scratch: Any, lam: Any, temperature: Any) -> None:
    """Leaves the gradient in ``scratch.net`` and the flow in ``scratch.flow``."""
    count, width = state.shape
    c, net = scratch.activations[:count] if sharpness else state, scratch.net[:count]
    for at in range(0, count * width, width):
        if sharpness:
            _softmax(state, at, forces.starts, sharpness, c)
        for i in range(len(forces.bias)):
            store(net, at + i * LANES, broadcast(forces.bias, i))
    if lam > 0:
        _multiply_add(forces.weights, c, net)
    for at in range(0, count * width, width):
        if forces.kind == MEAN_FIELD:
            _mean_field(c, net, at, forces.starts, lam, temperature, forces.gain, scratch.flow)
        else:
            gain, bowl = _all(lam * forces.gain), _all(forces.bowl)
            _in_bowl(forces.kind, c, net, at, forces.starts, lam, gain, bowl, scratch.flow)


@inline
def _displace(forces: Any, readout: Any, state: Any, scratch: Any, dt: Any, leak: Any) -> None:
    """Add the forces, and the noise in ``scratch.kick``, as `vsa_bench.harmony.Medium.step` does."""
    count, width = state.shape
    c, net, flow, kick = scratch.activations, scratch.net[:count], scratch.flow, scratch.kick[:count]
    slope = _all(0) if forces.kind == MEAN_FIELD else dt
    for at in range(0, count * width, width):
        for i in range(at, at + len(forces.bias) * LANES, LANES):
            climb, drift = slope * load(net, i), dt * load(flow, i)
            if not readout.rank:
                store(state, i, load(state, i) + climb + drift + load(kick, i))
            elif readout.sharpness:
                store(net, i, climb + drift + leak * load(c, i))
                store(state, i, load(state, i) - leak * load(state, i))
            else:
                store(net, i, climb)
                store(state, i, load(state, i) + drift)
    if readout.rank:
        _multiply_add(readout.write, net, kick)
        _multiply_add(readout.read, kick, state)


@inline
def _draw_kick(kick: Any, spread: Any, noisy: Any, key: Any, block: Any, step: Any) -> None:
    if noisy:
        fill_noise(kick, key, block, step)
    for i in range(0, len(kick), LANES):
        store(kick, i, load(kick, i) * spread)


@kernel
def advance(
    blocks: np.ndarray,
    noise_factors: np.ndarray,
    scratch: Scratch,
    forces: Forces,
    readout: Readout,
    moments: Any,
    key: int,
    first_block: int,
    first_step: int,
) -> None:
    """Take a step for each of the `vsa_bench.harmony.Moments`."""
    draws = (readout.rank or len(forces.bias)) * LANES
    for first in range(0, len(blocks), 2):
        state = blocks[first : first + 2]
        for step in range(len(moments.dt)):
            _find_forces(forces, readout.sharpness, state, scratch, moments.lam[step], moments.temperature[step])
            noise, dt = moments.noise[step], _all(moments.dt[step])
            for block in range(first, first + len(state)):
                kick, spread = scratch.kick[block - first, :draws], load(noise_factors, block * LANES) * _all(noise)
                _draw_kick(kick, spread, noise > 0, key, first_block + block, first_step + step)
            _displace(forces, readout, state, scratch, dt, dt * _all(moments.relaxation[step]))


@inline
def _simplex_level(x: Any, start: Any, stop: Any) -> Any:
    """Lower the entries until the greatest is 0. Then, by Michelot's method, the level above which they sum to 1."""
    zero, one, top, level = _all(0), _all(1), load(x, start), _all(-1)
    for i in range(start + LANES, stop, LANES):
        top = maximum(top, load(x, i))
    for i in range(start, stop, LANES):
        store(x, i, load(x, i) - top)
    while True:
        total, count = zero - one, zero
        for i in range(start, stop, LANES):
            above = at_least(load(x, i), level)
            total, count = total + where(above, load(x, i), zero), count + where(above, one, zero)
        raised = _divide(total, count)
        if not at_least(raised, level + _all(1e-4)):
            return raised
        level = maximum(level, raised)


@inline
def _net_input(wiring: Any, c: Any, unit: Any) -> Any:
    even, odd = broadcast(wiring.bias, unit), _all(0)
    for k in range(wiring.ends[unit], wiring.ends[unit + 1], 2):
        even = even + broadcast(wiring.weights, k) * load(c, wiring.others[u64(k)])
        odd = odd + broadcast(wiring.weights, k + 1) * load(c, wiring.others[u64(k + 1)])
    return even + odd


@kernel
def advance_projected(
    blocks: np.ndarray,
    velocities: np.ndarray,
    noise_factors: np.ndarray,
    wiring: Wiring,
    moments: Any,
    bowls: np.ndarray,
    inertia: float,
    key: int,
    first_block: int,
    first_step: int,
) -> None:
    """Move each role in turn, and project it onto its simplex. ``bowls`` gives the bowl's curvature at each step."""
    moved, zero = aligned(len(wiring.bias) * LANES, f32), _all(0)
    for block in range(len(blocks)):
        c, velocity, factors = blocks[block], velocities[block], load(noise_factors, block * LANES)
        for step in range(len(bowls)):
            lam, dt, noise = moments.lam[step], moments.dt[step], moments.noise[step]
            climb, keep = _all(dt * lam), _all(1 + dt * (1 - lam - lam * bowls[step]))
            _draw_kick(moved, factors * _all(noise), noise > 0, key, first_block + block, first_step + step)
            for role in range(len(wiring.starts) - 1):
                start, stop = wiring.starts[role], wiring.starts[role + 1]
                for unit in range(start, stop):
                    at, net = unit * LANES, _net_input(wiring, c, unit)
                    coasting = keep * load(c, at) + _all(inertia) * load(velocity, at)
                    store(moved, at, load(moved, at) + coasting + climb * net)
                level = _simplex_level(moved, start * LANES, stop * LANES)
                for at in range(start * LANES, stop * LANES, LANES):
                    new = maximum(load(moved, at) - level, zero)
                    store(velocity, at, new - load(c, at))
                    store(c, at, new)
