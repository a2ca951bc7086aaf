"""Lambda-diffusion, with 16 runs in the lanes of each vector.

A block of runs is a flat float32 array in which entry ``16 * i + lane`` belongs to binding i. Each block has
its own stream of noise, so the number of threads cannot change a result.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic, overload

from vsa_bench.kernels.draws import normal_pair, side_by_side, word
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import (
    HAS_DOT4,
    aligned,
    broadcast,
    dot4,
    load,
    maximum,
    minimum,
    reinterpret,
    splat,
    store,
    to_float,
)

f32, u64 = np.float32, np.uint64

LANES = 16
TILE = 8
MEAN_FIELD, LOTKA_VOLTERRA, POLYNOMIAL = range(3)
LEVELS = 24  # of a byte, for each standard deviation
_ROUNDING = 1.5 * 2**23  # adding it to a float32 leaves the nearest integer in the low bits


class Tiles(NamedTuple):
    """A matrix cut into strips of ``height`` rows, of which only the columns that are not all zero are kept."""

    height: int
    ends: np.ndarray
    offsets: np.ndarray
    """Where each kept column's binding starts in a block."""
    values: np.ndarray


class Mixer(NamedTuple):
    """A square matrix for mixing noise: its diagonal in float32, and the rest in bytes, which is 4 times as fast.

    Rounding the rest and the draws that meet it changes the noise's variance by a few parts in 10,000.
    """

    rest: Tiles
    """Four columns to an int32."""
    diagonal: np.ndarray
    scales: np.ndarray
    offsets: np.ndarray
    """Undoes the 128 that makes each draw an unsigned byte."""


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


def _add_product(total: Any, value: Any, x: Any) -> Any:
    """``total + value * x``, or in int32 lanes the same over four signed and four unsigned bytes."""


@overload(_add_product)
def _by_type(total, value, x):  # type: ignore[no-untyped-def]
    if total.is_float or not HAS_DOT4:  # without the instruction, no caller passes a mixer
        return lambda total, value, x: total + value * x
    return lambda total, value, x: dot4(total, x, value)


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
        _add_product(strip[0], broadcast(values, at), x),
        _add_product(strip[1], broadcast(values, at + 1), x),
        _add_product(strip[2], broadcast(values, at + 2), x),
        _add_product(strip[3], broadcast(values, at + 3), x),
        _add_product(strip[4], broadcast(values, at + 4), x),
        _add_product(strip[5], broadcast(values, at + 5), x),
        _add_product(strip[6], broadcast(values, at + 6), x),
        _add_product(strip[7], broadcast(values, at + 7), x),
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
def _as_byte(draws: Any, at: Any, place: Any) -> Any:
    level = minimum(maximum(load(draws, at + place * LANES) * _all(LEVELS), _all(-128)), _all(127))
    bits = reinterpret(level + _all(_ROUNDING + 128), np.int32) & splat(np.int32(255))
    return bits << splat(np.int32(8 * place))


@kernel
def _add_mixed(mix: Mixer, draws: np.ndarray, spreads: np.ndarray, work: np.ndarray, state: np.ndarray) -> None:
    count, width = state.shape
    packed, totals = work[:count].view(np.int32), work[2 : 2 + count].view(np.int32)
    for block in range(0, count * width, width):
        for i in range(0, width, 4 * LANES):
            at = block + i
            four = _as_byte(draws, at, 0) | _as_byte(draws, at, 1) | _as_byte(draws, at, 2) | _as_byte(draws, at, 3)
            store(packed, block + i // 4, four)
        for i in range(len(mix.offsets)):
            store(totals, block + i * LANES, broadcast(mix.offsets, i))
    _multiply_add(mix.rest, packed, totals)
    for block in range(count):
        spread = load(spreads, block * LANES)
        for i in range(len(mix.offsets)):
            at = block * width + i * LANES
            noise = broadcast(mix.diagonal, i) * load(draws, at) + broadcast(mix.scales, i) * to_float(load(totals, at))
            store(state, at, load(state, at) + spread * noise)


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


@kernel
def advance(
    blocks: np.ndarray,
    noise_factors: np.ndarray,
    work: np.ndarray,
    dynamics: tuple[int, bool, np.ndarray, float, float],
    landscape: tuple[np.ndarray, Tiles],
    medium: tuple[float, Tiles, Tiles, int, bool, Mixer],
    moments: np.ndarray,
    key: int,
    first_block: int,
    first_step: int,
) -> None:
    """Take one step for each row of ``moments``, as `vsa_bench.harmony.media.Span.step` does.

    ``dynamics`` is a `vsa_bench.harmony.dynamics.Fusion`. ``work`` is twelve zeroed blocks.
    A ``sharpness`` of 0 means the exact read-out.
    """
    kind, climbs, bias, gain, bowl = dynamics
    starts, weights = landscape
    sharpness, write, read, rank, in_bytes, mix = medium
    spreads = np.zeros(2 * LANES, f32)
    size, width, writes = len(bias) * LANES, blocks.shape[1], sharpness > 0 or climbs
    for first in range(0, len(blocks), 2):
        state = blocks[first : first + 2]
        count = len(state)
        c = work[:count] if sharpness else state
        net, flow, kick = work[2 : 2 + count], work[4 : 4 + count], work[6 : 6 + count]
        for step in range(len(moments)):
            lam, temperature, dt, noise = moments[step, 0], moments[step, 1], _all(moments[step, 2]), moments[step, 3]
            leak, slope = dt * _all(moments[step, 4]), _all(0) if kind == MEAN_FIELD else dt
            for block in range(count):
                if sharpness:
                    _softmax(state, block * width, starts, sharpness, c)
                for i in range(len(bias)):
                    store(net, block * width + i * LANES, broadcast(bias, i))
            if lam > 0:
                _multiply_add(weights, c, net)
            for block in range(count):
                at = block * width
                if kind == MEAN_FIELD:
                    _mean_field(c, net, at, starts, lam, temperature, gain, flow)
                else:
                    _in_bowl(kind, c, net, at, starts, lam, _all(lam * gain), _all(bowl), flow)
                if noise > 0:
                    fill_noise(kick[block, : rank * LANES], key, first_block + first + block, first_step + step)
                spread = load(noise_factors, (first + block) * LANES) * _all(noise)
                store(spreads, block * LANES, spread)
                for i in range(at, at if in_bytes else at + rank * LANES, LANES):
                    store(kick, i, load(kick, i) * spread)
                for i in range(at, at + size, LANES):
                    if sharpness:
                        store(net, i, slope * load(net, i) + dt * load(flow, i) + leak * load(c, i))
                        store(state, i, load(state, i) - leak * load(state, i))
                    elif climbs:
                        store(net, i, slope * load(net, i))
                        store(state, i, load(state, i) + dt * load(flow, i))
                    else:
                        store(state, i, load(state, i) + slope * load(net, i) + dt * load(flow, i))
            if writes:
                _multiply_add(write, net, kick)
            if in_bytes and noise > 0:
                _add_mixed(mix, kick, spreads, work[8:], state)
            elif writes or noise > 0:
                _multiply_add(read, kick, state)
