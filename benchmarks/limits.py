"""What this machine can do at most, measured with loops that do nothing else."""

from functools import cache
from typing import Any

import numpy as np

from benchmarks.harness import seconds
from vsa_bench import kernels
from vsa_bench.kernels.draws import word
from vsa_bench.kernels.jit import inline, kernel
from vsa_bench.kernels.simd import dot4, load, popcount, splat, store

AT_BANDWIDTH = 0.7
"""The share of a plain copy's or read's speed from which an operation counts as bound by memory."""
_ROUNDS = 400_000


def _on_all_threads(work: Any) -> float:
    return seconds(lambda: kernels.threads.gather(work, range(kernels.threads.count())))[0]


@cache
def _copy_speed(size: int) -> float:
    source = np.ones(size // 2, np.uint8)

    def on_threads() -> None:
        out = np.empty_like(source)  # operations return new arrays, so the copy pays for its pages too
        shares = kernels.threads.ranges(len(source), 1e12)
        kernels.threads.gather(lambda share: np.copyto(out[slice(*share)], source[slice(*share)]), shares)

    return size / min(seconds(source.copy)[0], seconds(on_threads)[0])


@kernel
def _read_loop(words: np.ndarray) -> np.ndarray:
    """Four streams, since one alone leaves the memory system idle."""
    a = b = c = d = splat(np.uint64(0))
    quarter = len(words) // 32 * 8
    for at in range(0, quarter, 8):
        a, b = a ^ load(words, at), b ^ load(words, at + quarter)
        c, d = c ^ load(words, at + 2 * quarter), d ^ load(words, at + 3 * quarter)
    out = np.empty(8, np.uint64)
    store(out, 0, a ^ b ^ c ^ d)
    return out


@cache
def _read_speed(size: int) -> float:
    words = np.ones(size // 8, np.uint64)
    parts = np.array_split(words, kernels.threads.count())
    return size / min(
        seconds(lambda: _read_loop(words))[0], seconds(lambda: kernels.threads.gather(_read_loop, parts))[0]
    )


@inline
def _popcounts(totals: Any, lanes: Any, keys: Any) -> Any:
    return (
        totals[0] + popcount(lanes ^ keys[0]),
        totals[1] + popcount(lanes ^ keys[1]),
        totals[2] + popcount(lanes ^ keys[2]),
        totals[3] + popcount(lanes ^ keys[3]),
    )


@kernel
def _popcount_loop(out: np.ndarray) -> None:
    a = low = (splat(out[0]), splat(out[1]), splat(out[2]), splat(out[3]))
    b = high = (splat(out[4]), splat(out[5]), splat(out[6]), splat(out[7]))
    c = d = a
    lanes = splat(out[8])
    for _ in range(_ROUNDS):
        a, b = _popcounts(a, lanes, low), _popcounts(b, lanes, high)
        lanes = lanes + low[1]
        c, d = _popcounts(c, lanes, low), _popcounts(d, lanes, high)
        lanes = lanes + high[1]
    for i in range(4):
        store(out, 8 * i, a[i] ^ b[i] ^ c[i] ^ d[i])


@inline
def _dots(totals: Any, lanes: Any) -> Any:
    a, b, c, d = totals
    return dot4(a, lanes, lanes), dot4(b, lanes, lanes), dot4(c, lanes, lanes), dot4(d, lanes, lanes)


@inline
def _four(out: Any, at: Any) -> Any:
    return splat(out[at]), splat(out[at + 1]), splat(out[at + 2]), splat(out[at + 3])


@kernel
def _dot_loop(out: np.ndarray) -> None:
    a, b, c, d, lanes = _four(out, 0), _four(out, 4), _four(out, 8), _four(out, 12), splat(out[16])
    for _ in range(_ROUNDS):
        a, b, c, d = _dots(a, lanes), _dots(b, lanes), _dots(c, lanes), _dots(d, lanes)
    for i in range(4):
        store(out, 16 * i, a[i] ^ b[i] ^ c[i] ^ d[i])


@inline
def _products(totals: Any, lanes: Any) -> Any:
    a, b, c, d = totals
    return a * lanes + lanes, b * lanes + lanes, c * lanes + lanes, d * lanes + lanes


@kernel
def _multiply_add_loop(out: np.ndarray) -> None:
    a, b, c, d, lanes = _four(out, 0), _four(out, 4), _four(out, 8), _four(out, 12), splat(out[16])
    for _ in range(_ROUNDS):
        a, b, c, d = _products(a, lanes), _products(b, lanes), _products(c, lanes), _products(d, lanes)
    for i in range(4):
        store(out, 16 * i, a[i] + b[i] + c[i] + d[i])


@kernel
def _hash_loop(out: np.ndarray) -> None:
    total = np.uint64(0)
    for i in range(16 * _ROUNDS):
        total ^= word(out[0], i)
    out[1] = total


# Each loop, its scratch type, and the steps in one of its rounds.
_LOOPS = {
    "popcounts": (_popcount_loop, np.uint64, 16 + 2 / 3),  # with an XOR and an add each; two more adds vary the input
    "byte dots": (_dot_loop, np.int32, 16),
    "multiply-adds": (_multiply_add_loop, np.float32, 16),
    "random words": (_hash_loop, np.uint64, 16),
}
MEMORY = {"bytes copied": _copy_speed, "bytes read": _read_speed}


@cache
def _steps_per_second(kind: str) -> float:
    loop, dtype, steps = _LOOPS[kind]
    taken = _on_all_threads(lambda _: loop((np.arange(64) / 100).astype(dtype)))
    return steps * _ROUNDS * kernels.threads.count() / taken


def per_second(kind: str, amount: float) -> float:
    """The most bytes or steps on all threads. Bytes are timed at about that amount, and so in the same cache.

    A step is one 512-bit vector, except for random words, which have 64 bits.
    """
    return MEMORY[kind](int(float(f"{amount:.2g}"))) if kind in MEMORY else _steps_per_second(kind)
