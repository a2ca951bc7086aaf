"""Resonator networks on packed signs and on complex numbers. `vsa_bench.structures.resonator` has the dynamics.

One loop makes the sweeps. Each of its three stages has a form for signs and one for complex numbers.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from vsa_bench.kernels.dense import inverse_length
from vsa_bench.kernels.draws import unit, word
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import at_least, broadcast, load, popcount, reinterpret, splat, store, where
from vsa_bench.kernels.threads import PIECE_NS, checkpoint

f32, i16, u64 = np.float32, np.int16, np.uint64
_TINY = f32(1e-36)


class SweepRule(NamedTuple):
    """How sweeps are made, and when they stop."""

    thresholds: np.ndarray
    """For each factor, in standard deviations of its scores. The classical network has none."""
    noise: float
    accept: float
    key: int
    period: int
    """The sweeps between fresh starts."""


class Circuit(NamedTuple):
    """A vector to factor, the codebooks, and the state of the search."""

    vector: np.ndarray
    rows: np.ndarray
    starts: np.ndarray
    """Where each factor's ``rows`` and ``scores`` start."""
    sizes: np.ndarray
    scores: np.ndarray
    estimates: np.ndarray
    query: np.ndarray
    spare: np.ndarray
    leaders: np.ndarray
    form: Any
    """`_SignForm`, or the gains of `complex_bytes`."""


class _SignForm(NamedTuple):
    dim: int
    panels: np.ndarray
    """The rows as (eight symbols, word, symbol), so that one vector holds a word of eight symbols."""
    distances: np.ndarray
    active: np.ndarray
    levels: np.ndarray


def _circuit(vector: np.ndarray, rows: np.ndarray, starts: np.ndarray, sizes: np.ndarray, form: Any) -> Circuit:
    scores, estimates = np.empty(len(rows), f32), np.zeros((len(sizes), len(vector)), vector.dtype)
    return Circuit(vector, rows, starts, sizes, scores, estimates, vector.copy(), vector.copy(), sizes.copy(), form)


def on_signs(vector: np.ndarray, codebooks: list[np.ndarray], sizes: np.ndarray, dim: int) -> Circuit:
    """For packed signs, which bind by XOR."""
    room, width = -(-max(map(len, codebooks)) // 8) * 8, len(vector)
    rows, starts = np.zeros((len(sizes) * room, width), u64), np.arange(0, len(sizes) * room, room)
    for factor, codebook in enumerate(codebooks):
        rows[factor * room : factor * room + len(codebook)] = codebook
    panels = rows.reshape(-1, 8, width).swapaxes(1, 2).copy()
    form = _SignForm(dim, panels, np.empty(room, u64), np.empty(room + 1, np.int64), np.empty(room, i16))
    return _circuit(vector, rows, starts, sizes, form)


def on_complex(vector: np.ndarray, rows: np.ndarray, gains: np.ndarray, sizes: np.ndarray) -> Circuit:
    """For codebooks of `complex_bytes` that bind by multiplying, and a float32 vector of length 1."""
    return _circuit(vector, rows, np.add.accumulate(sizes) - sizes, sizes, gains)


# With signs, `Circuit.query` is always the vector with every estimate unbound.


@inline
def _score_signs(circuit: Any, factor: Any, scores: Any, classical: Any) -> Any:
    query, form, width = circuit.spare, circuit.form, len(circuit.vector)
    for i in range(width):
        query[i] = circuit.query[i] ^ circuit.estimates[factor, i]
    for panel in range((len(scores) + 7) // 8):
        total, first = splat(u64(0)), (circuit.starts[factor] + 8 * panel) * width
        for i in range(width):
            total = total + popcount(load(form.panels, first + 8 * i) ^ broadcast(query, i))
        store(form.distances, 8 * panel, total)
    for i in range(len(scores)):
        scores[i] = f32(form.dim - 2 * np.int64(form.distances[i]))
    top: Any = -(1 << 62)  # one maximum finds score and place
    for i in range(len(scores)):
        top = max(top, np.int64(abs(scores[i]) if classical else scores[i]) << 32 | i)
    return top & 0xFFFFFFFF


@inline
def _to_levels(weights: Any, leader: Any, active: Any, levels: Any) -> Any:
    """List the weights that are not zero, as integers whose sum cannot wrap, and return how many."""
    count, total = 0, f32(0)
    for i in range(len(weights)):
        active[count] = i
        count += weights[i] != 0
        total += abs(weights[i])
    for j in range(count):
        levels[j] = i16(weights[active[j]] * (f32(32000) / total))
    if not count:
        active[0], levels[0], count = leader, 1, 1
    return count


@inline
def _blend_signs(circuit: Any, factor: Any, weights: Any, leader: Any) -> None:
    form, rows, estimate = circuit.form, circuit.rows[circuit.starts[factor] :], circuit.estimates[factor]
    count, whole = _to_levels(weights, leader, form.active, form.levels), 0
    for j in range(count):
        whole += form.levels[j]
    # A sign is negative where the set bits hold more than half of the weight.
    zero, bar, used = splat(i16(0)), splat(i16(whole // 2 + 1)), ~u64(0) >> u64(-form.dim % 64)
    for i in range(len(estimate)):
        low = high = zero
        for j in range(count):
            bits, level = rows[form.active[j], i], broadcast(form.levels, j)
            low = low + where(bits, level, zero)
            high = high + where(bits >> u64(32), level, zero)
        signs = (at_least(low, bar) | at_least(high, bar) << u64(32)) & (used if i + 1 == len(estimate) else ~u64(0))
        circuit.query[i] ^= estimate[i] ^ signs
        estimate[i] = signs


@inline
def _judge_signs(circuit: Any, leaders: Any) -> Any:
    rest, distance = circuit.spare, u64(0)
    for i in range(len(rest)):
        rest[i] = circuit.vector[i]
    for factor in range(len(leaders)):
        row = circuit.rows[circuit.starts[factor] + leaders[factor]]
        for i in range(len(rest)):
            rest[i] ^= row[i]
    for i in range(len(rest)):
        distance += popcount(rest[i])
    return 1 - 2 * np.int64(distance) / circuit.form.dim


# A complex row holds its real parts, then its imaginary parts. A codebook's are bytes, so that it stays in cache.


@kernel
def complex_bytes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of complex64 as bytes, and for each the gain that brings its mean power to 1."""
    half = values.shape[1]
    out, gains = np.empty((len(values), 2 * half), np.int8), np.empty(len(values), f32)
    for row in range(len(values)):
        source, real, imaginary = values[row].view(f32), out[row], out[row, half:]
        magnitudes, largest = source.view(np.int32), np.int32(0)
        for i in range(len(source)):  # as integers, since a maximum of floats is not vectorised
            largest = max(largest, np.int32(magnitudes[i] & 0x7FFFFFFF))
        scale = f32(127) / max(reinterpret(np.int32(largest), f32), _TINY)
        for i in range(half):
            real[i] = np.int32(np.rint(source[2 * i] * scale))
            imaginary[i] = np.int32(np.rint(source[2 * i + 1] * scale))
        gains[row] = np.sqrt(half) * inverse_length(real)
    return out, gains


@inline
def _multiply(values: Any, by: Any, gain: Any, turn: Any) -> None:
    """In place. A ``turn`` of -1 multiplies by the conjugate."""
    half = len(values) // 2
    imaginary, sines = values[half:], by[half:]
    for i in range(half):
        x, y, cosine, sine = values[i], imaginary[i], f32(by[i]) * gain, f32(sines[i]) * (gain * f32(turn))
        values[i], imaginary[i] = x * cosine - y * sine, y * cosine + x * sine


@inline
def _dot(values: Any, row: Any) -> Any:
    total = f32(0)
    for i in range(len(values)):
        total += values[i] * f32(row[i])
    return total


@inline
def _score_complex(circuit: Any, factor: Any, scores: Any, classical: Any) -> Any:
    query, first, leader = circuit.query, circuit.starts[factor], 0
    for i in range(len(query)):
        query[i] = circuit.vector[i]
    for other in range(len(circuit.estimates)):
        if other != factor:
            _multiply(query, circuit.estimates[other], f32(1), -1)
    for j in range(len(scores)):
        scores[j] = _dot(query, circuit.rows[first + j]) * circuit.form[first + j]
        if abs(scores[j]) > abs(scores[leader]) if classical else scores[j] > scores[leader]:
            leader = j
    return leader


@inline
def _blend_complex(circuit: Any, factor: Any, weights: Any, leader: Any) -> None:
    first, out = circuit.starts[factor], circuit.estimates[factor]
    rows, gains = circuit.rows[first:], circuit.form[first:]
    for i in range(len(out)):
        out[i] = f32(rows[leader, i]) * f32(1e-9)
    for j in range(len(weights)):
        if weights[j] != 0:
            row, weight = rows[j], weights[j] * gains[j]
            for i in range(len(out)):
                out[i] += weight * f32(row[i])
    imaginary = out[len(out) // 2 :]
    for i in range(len(imaginary)):
        scale = f32(1) / np.sqrt(out[i] * out[i] + imaginary[i] * imaginary[i] + _TINY)
        out[i], imaginary[i] = out[i] * scale, imaginary[i] * scale


@inline
def _judge_complex(circuit: Any, leaders: Any) -> Any:
    product = circuit.spare
    for i in range(len(product)):
        product[i] = i < len(product) // 2
    for factor in range(len(leaders)):
        place = circuit.starts[factor] + leaders[factor]
        _multiply(product, circuit.rows[place], circuit.form[place], 1)
    return _dot(circuit.vector, product) * inverse_length(product)


def _stage(for_signs: Any, for_complex: Any) -> Any:
    """One name for both forms. The circuit's type chooses between them as the loop is compiled."""

    def stage(circuit: Any, *rest: Any) -> Any:
        raise NotImplementedError("only kernels call this")

    @overload(stage, strict=False, jit_options={"forceinline": True})
    def _(circuit: Any, *rest: Any) -> Any:
        chosen = for_signs if circuit[0].dtype == types.uint64 else for_complex
        return lambda circuit, *rest: chosen(circuit, *rest)

    return stage


_score = _stage(_score_signs, _score_complex)
"""Unbind the other estimates, score a codebook, and return its leader. Classical estimates may be its negative."""
_blend = _stage(_blend_signs, _blend_complex)
"""Set an estimate to the signs or angles of its weighted codebook, or to the leader if no weight is left."""
_judge = _stage(_judge_signs, _judge_complex)
"""The similarity of the leaders' product to the vector."""


@inline
def _activate(scores: Any, threshold: Any, noise: Any, base: Any) -> None:
    """Standardise, add uniform noise, and keep what passes the threshold."""
    mean = power = f32(0)
    for i in range(len(scores)):
        mean += scores[i]
    mean /= f32(len(scores))
    for i in range(len(scores)):
        power += (scores[i] - mean) * (scores[i] - mean)
    scale, step = f32(np.sqrt(len(scores) / (power + 1e-9))), f32(noise * np.sqrt(3) / 2**31)
    for i in range(len(scores)):
        value = (scores[i] - mean) * scale + f32(np.int32(word(base, i))) * step
        scores[i] = value if value > f32(threshold) else f32(0)


@kernel
def _sweep(
    circuit: Circuit, rule: SweepRule, best: np.ndarray, highest: float, first: int, start: int, stop: int
) -> tuple[float, int]:
    leaders, classical = circuit.leaders, len(rule.thresholds) == 0
    for sweep in range(start, stop):
        if sweep == first or sweep % rule.period == 0:
            for factor in range(len(best)):
                weights = circuit.scores[circuit.starts[factor] :][: circuit.sizes[factor]]
                for i in range(len(weights)):
                    weights[i] = 1 + unit(word(word(rule.key + 1, sweep), circuit.starts[factor] + i))
                _blend(circuit, factor, weights, np.int64(0))
        for factor in range(len(best)):
            scores = circuit.scores[circuit.starts[factor] :][: circuit.sizes[factor]]
            leaders[factor] = _score(circuit, factor, scores, classical)
            if not classical:
                _activate(scores, rule.thresholds[factor], rule.noise, word(word(rule.key, sweep), factor))
            _blend(circuit, factor, scores, leaders[factor])
        similarity = _judge(circuit, leaders)
        if similarity > highest:
            highest = similarity
            for factor in range(len(best)):
                best[factor] = leaders[factor]
            if similarity >= rule.accept:
                return similarity, sweep + 1
    return highest, stop


# The loop allocates nothing. Counting references to the circuit's arrays would double the time of a short sweep.
_sweep.targetoptions["_nrt"] = False


def search(circuit: Circuit, rule: SweepRule, first: int, last: int) -> tuple[np.ndarray, float, int]:
    """Sweeps ``first:last``, a few at a time so that Ctrl-C is heard, until a product is accepted.

    Returns the best leaders seen, their similarity, and the number of the next sweep.
    """
    factors, width = circuit.estimates.shape
    sweep_ns = (len(circuit.rows) + factors * (factors + 8)) * width * (10 if circuit.rows.dtype == u64 else 0.4)
    best, similarity, sweep = np.zeros(factors, np.int64), -2.0, first
    while sweep < last and similarity < rule.accept:
        checkpoint()
        stop = min(last, sweep + 1 + int(PIECE_NS / sweep_ns))
        similarity, sweep = _sweep(circuit, rule, best, similarity, first, sweep, stop)
    return best, similarity, sweep
