"""Resonator networks on packed signs and on complex numbers. `vsa_bench.structures.resonator` has the dynamics."""

from typing import Any

import numpy as np

from vsa_bench.kernels.dense import inverse_length
from vsa_bench.kernels.draws import unit, word
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import at_least, broadcast, load, popcount, reinterpret, splat, store, where
from vsa_bench.kernels.threads import PIECE_NS, checkpoint

f32, i16, u64 = np.float32, np.int16, np.uint64
_TINY = f32(1e-36)


def panels(codebooks: list[np.ndarray]) -> np.ndarray:
    """Codebooks as (factor, eight symbols, word, symbol), so that one vector holds a word of eight symbols."""
    longest, width = -(-max(map(len, codebooks)) // 8) * 8, codebooks[0].shape[1]
    padded = np.zeros((len(codebooks), longest, width), u64)
    for rows, codebook in zip(padded, codebooks, strict=True):
        rows[: len(codebook)] = codebook
    return np.ascontiguousarray(padded.reshape(len(codebooks), -1, 8, width).swapaxes(2, 3))


@inline
def _compare(query: Any, book: Any, dim: Any, distances: Any, scores: Any) -> None:
    width = len(query)
    for panel in range((len(scores) + 7) // 8):
        total = splat(u64(0))
        for i in range(width):
            total = total + popcount(load(book, 8 * (panel * width + i)) ^ broadcast(query, i))
        store(distances, 8 * panel, total)
    for i in range(len(scores)):
        scores[i] = f32(dim - 2 * np.int64(distances[i]))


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


@inline
def _blend(weights: Any, rows: Any, leader: Any, active: Any, levels: Any, out: Any) -> None:
    """The signs of the weighted sum of the rows, or the leader if no weight is left."""
    count, total = 0, f32(0)
    for i in range(len(weights)):
        active[count] = i
        count += weights[i] != 0
        total += abs(weights[i])
    for j in range(count):
        levels[j] = i16(weights[active[j]] * (f32(32000) / total))  # so that no sum can wrap
    if not count:
        active[0], levels[0], count = leader, 1, 1
    # A sign is negative where the set bits hold more than half of the weight.
    whole = 0
    for j in range(count):
        whole += levels[j]
    zero, bar = splat(i16(0)), splat(i16(whole // 2 + 1))
    for i in range(len(out)):
        low = high = zero
        for j in range(count):
            bits, level = rows[active[j], i], broadcast(levels, j)
            low = low + where(bits, level, zero)
            high = high + where(bits >> u64(32), level, zero)
        out[i] = at_least(low, bar) | at_least(high, bar) << u64(32)


def _in_pieces(
    loop: Any, sweep_ns: float, accept: float, first: int, last: int, factors: int, *arguments: Any
) -> tuple[np.ndarray, float, int]:
    """Run sweeps a few at a time, so that Ctrl-C is heard. The arguments hold the state in between."""
    best, similarity, sweep = np.zeros(factors, np.int64), -2.0, first
    while sweep < last and similarity < accept:
        checkpoint()
        stop = min(last, sweep + 1 + int(PIECE_NS / sweep_ns))
        similarity, sweep = loop(*arguments, best, similarity, accept, first, sweep, stop)
    return best, similarity, sweep


def on_signs(
    vector: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    books: np.ndarray,
    dim: int,
    thresholds: np.ndarray,
    noise: float,
    accept: float,
    key: int,
    first: int,
    last: int,
    period: int,
) -> tuple[np.ndarray, float, int]:
    """Sweeps ``first:last``, with a fresh start every ``period``, until a product is as similar as ``accept``.

    Factor f owns ``rows[starts[f]:starts[f + 1]]``; ``books`` is their `panels`. With no thresholds this is the
    classical network. Returns the best leaders seen, their similarity, and the number of the next sweep.
    """
    state = np.empty(len(vector), u64), np.empty((len(books), len(vector)), u64)
    network = vector, rows, starts, books, dim, thresholds, noise, key, period
    return _in_pieces(_sweep_signs, rows.size * 10.0, accept, first, last, len(books), *network, *state)


@kernel
def _sweep_signs(
    vector: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    books: np.ndarray,
    dim: int,
    thresholds: np.ndarray,
    noise: float,
    key: int,
    period: int,
    query: np.ndarray,
    estimates: np.ndarray,
    best: np.ndarray,
    best_similarity: float,
    accept: float,
    first: int,
    start: int,
    stop: int,
) -> tuple[float, int]:
    factors, width, room, used = len(books), len(vector), 8 * books.shape[1], ~u64(0) >> u64(-dim % 64)
    rest, leaders = np.empty(width, u64), np.empty(factors, np.int64)
    distances, all_scores = np.empty(room, u64), np.empty(room, f32)
    active, levels = np.empty(room + 1, np.int64), np.empty(room, i16)
    classical = len(thresholds) == 0
    for sweep in range(start, stop):
        if sweep == first or sweep % period == 0:
            for i in range(width):
                query[i] = vector[i]
            for factor in range(factors):
                own = rows[starts[factor] : starts[factor + 1]]
                for i in range(len(own)):
                    all_scores[i] = 1 + unit(word(word(key + 1, sweep), factor * room + i))
                _blend(all_scores[: len(own)], own, 0, active, levels, estimates[factor])
                estimates[factor, width - 1] &= used
                for i in range(width):
                    query[i] ^= estimates[factor, i]
        for i in range(width):
            rest[i] = vector[i]
        for factor in range(factors):
            own, estimate = rows[starts[factor] : starts[factor + 1]], estimates[factor]
            scores = all_scores[: len(own)]
            for i in range(width):
                query[i] ^= estimate[i]
            _compare(query, books[factor], dim, distances, scores)
            # Classical estimates may settle on the negatives of their symbols. One maximum finds score and place.
            top: Any = -(1 << 62)
            for i in range(len(scores)):
                top = max(top, np.int64(abs(scores[i]) if classical else scores[i]) << 32 | i)
            leaders[factor] = leader = top & 0xFFFFFFFF
            if not classical:
                _activate(scores, thresholds[factor], noise, word(word(key, sweep), factor))
            _blend(scores, own, leader, active, levels, estimate)
            estimate[width - 1] &= used
            for i in range(width):
                query[i] ^= estimate[i]
                rest[i] ^= own[leader, i]
        distance = u64(0)
        for i in range(width):
            distance += popcount(rest[i])
        similarity = 1 - 2 * np.int64(distance) / dim
        if similarity > best_similarity:
            best_similarity = similarity
            for factor in range(factors):
                best[factor] = leaders[factor]
            if similarity >= accept:
                return similarity, sweep + 1
    return best_similarity, stop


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
def _blend_angles(weights: Any, rows: Any, gains: Any, leader: Any, out: Any) -> None:
    """The weighted sum of the rows, or the leader if no weight is left, with every magnitude set to 1."""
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


def on_complex(
    vector: np.ndarray,
    rows: np.ndarray,
    gains: np.ndarray,
    starts: np.ndarray,
    thresholds: np.ndarray,
    noise: float,
    accept: float,
    key: int,
    first: int,
    last: int,
    period: int,
) -> tuple[np.ndarray, float, int]:
    """`on_signs` for codebooks of `complex_bytes` that bind by multiplying, and a float32 vector of length 1."""
    factors = len(starts) - 1
    network, estimates = (
        (vector, rows, gains, starts, thresholds, noise, key, period),
        np.empty((factors, len(vector)), f32),
    )
    sweep_ns = (len(rows) + factors * (factors + 8)) * len(vector) * 0.4
    return _in_pieces(_sweep_complex, sweep_ns, accept, first, last, factors, *network, estimates)


@kernel
def _sweep_complex(
    vector: np.ndarray,
    rows: np.ndarray,
    gains: np.ndarray,
    starts: np.ndarray,
    thresholds: np.ndarray,
    noise: float,
    key: int,
    period: int,
    estimates: np.ndarray,
    best: np.ndarray,
    best_similarity: float,
    accept: float,
    first: int,
    start: int,
    stop: int,
) -> tuple[float, int]:
    factors, width, classical = len(starts) - 1, len(vector), len(thresholds) == 0
    query, product = np.empty(width, f32), np.empty(width, f32)
    all_scores, leaders = np.empty(len(rows), f32), np.empty(factors, np.int64)
    for sweep in range(start, stop):
        if sweep == first or sweep % period == 0:
            for i in range(len(rows)):
                all_scores[i] = 1 + unit(word(word(key + 1, sweep), i))
            for factor in range(factors):
                own = slice(starts[factor], starts[factor + 1])
                _blend_angles(all_scores[own], rows[own], gains[own], 0, estimates[factor])
        for i in range(width):
            product[i] = i < width // 2
        for factor in range(factors):
            own = slice(starts[factor], starts[factor + 1])
            book, gain, scores = rows[own], gains[own], all_scores[own]
            for i in range(width):
                query[i] = vector[i]
            for other in range(factors):
                if other != factor:
                    _multiply(query, estimates[other], f32(1), -1)
            leader = 0
            for j in range(len(book)):
                scores[j] = _dot(query, book[j]) * gain[j]
                if abs(scores[j]) > abs(scores[leader]) if classical else scores[j] > scores[leader]:
                    leader = j
            leaders[factor] = leader
            if not classical:
                _activate(scores, thresholds[factor], noise, word(word(key, sweep), factor))
            _blend_angles(scores, book, gain, leader, estimates[factor])
            _multiply(product, book[leader], gain[leader], 1)
        similarity = _dot(vector, product) * inverse_length(product)
        if similarity > best_similarity:
            best_similarity = similarity
            for factor in range(factors):
                best[factor] = leaders[factor]
            if similarity >= accept:
                return similarity, sweep + 1
    return best_similarity, stop
