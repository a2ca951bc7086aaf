"""Joint decoding of pairs by `amp`, through `recall`, beside the same algorithm in float32 NumPy.

The peer is given its arrays unpacked, multiplies by BLAS, and knows that roles and symbols are signs. Both fit the
channel to the trace, and stop as soon as they have explained it or are sure. Times are for one trace, of several.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

import vsa_bench as vsa
from benchmarks.harness import Case

f32 = np.float32

# Scheme, pairs, symbols, dim and the share of bits flipped. The first is the size that the target names.
SIZES = [
    ("bsc", 130, 1000, 2048, 0.0),
    ("map", 130, 1000, 1280, 0.0),
    ("bsc", 60, 1000, 2048, 0.1),
    ("bsc", 400, 3000, 8000, 0.0),
    ("map", 100, 100, 500, 0.0),
    ("bsc", 25, 50, 256, 0.0),
]
_TRACES = 3


class PlainSum:
    """A sum of known gain, plus white noise."""

    def __init__(self, trace: np.ndarray) -> None:
        self.trace = trace

    def residual(self, mean: np.ndarray, variance: float) -> np.ndarray:
        return self.trace - mean

    def explains(self, total: np.ndarray) -> bool:
        return np.array_equal(total, self.trace)


class Majority:
    """The sign of a sum, of which an unknown share is flipped."""

    def __init__(self, trace: np.ndarray, items: int) -> None:
        self.trace, self.flips, self.least = trace, 0.05, 0.01 * items

    def residual(self, mean: np.ndarray, variance: float) -> np.ndarray:
        spread = max(variance, self.least) ** 0.5
        lead = self.trace * mean / f32(spread)
        kept = ndtr(lead)
        slopes = self.flips * (1 - 2 * kept) / (self.flips + (1 - 2 * self.flips) * kept)
        self.flips = float(
            np.clip(self.flips * np.exp(np.clip(slopes.sum() / (slopes @ slopes + 4), -1, 1)), 5e-5, 0.45)
        )
        density = np.exp(-np.minimum(lead**2, 100) / 2) * f32((1 - 2 * self.flips) / (2 * np.pi) ** 0.5)
        slope = density / (self.flips + (1 - 2 * self.flips) * kept)
        return self.trace * slope * f32(spread / np.mean(slope * (slope + lead)))

    def explains(self, total: np.ndarray) -> bool:
        return bool((total * self.trace >= 0).all())


def numpy_amp(channel: PlainSum | Majority, roles: np.ndarray, words: np.ndarray, steps: int = 100) -> np.ndarray:
    """Message passing for roles and symbols of signs, bound by their product."""
    (items, dim), last = roles.shape, None
    residual, spread = channel.residual(np.zeros(dim, f32), items), np.ones(items, f32)
    scores = (roles * residual) @ words.T
    for _ in range(steps):
        noise, index = max(float(residual @ residual) / dim, 1e-9), scores.argmax(axis=1)
        felt = np.maximum(noise - spread, noise / 4)[:, None]
        posterior = np.exp(np.maximum((scores - scores.max(axis=1, keepdims=True)) / felt, -30))
        posterior /= posterior.sum(axis=1, keepdims=True)
        terms = (posterior @ words) * roles
        new_spread = np.maximum(1 - np.vecdot(terms, terms) / dim, 0)
        doubt = float(new_spread.sum())
        if doubt < 0.1 * items and channel.explains((roles * words[index]).sum(axis=0)):
            break
        if doubt < 1e-3 * noise and np.array_equal(index, last):
            break
        terms -= new_spread[:, None] / felt * residual
        new_residual, share, last = (
            channel.residual(terms.sum(axis=0), doubt),
            0.8 if doubt > 0.01 * noise else 1,
            index,
        )
        terms += new_residual
        terms *= roles
        scores += share * (terms @ words.T - scores)
        residual, spread = residual + share * (new_residual - residual), spread + share * (new_spread - spread)
    return index


def _case(name: str, items: int, symbols: int, dim: int, flips: float, target: float | None) -> Case:
    s, rng = vsa.scheme(f"{name}:cleanup=amp", dim), np.random.default_rng(0)
    roles, words, picks = s.roles(items), s.symbols(symbols), rng.integers(symbols, size=(_TRACES, items))
    arrays = [
        s.to_numpy(s.record(roles, words[each])) * np.where(rng.random(dim) < flips, f32(-1), 1) for each in picks
    ]
    traces, plain_roles, plain_words = [s.from_numpy(array) for array in arrays], s.to_numpy(roles), s.to_numpy(words)

    def ours() -> list[np.ndarray]:
        return [s.recall(trace, words, roles=roles).index for trace in traces]

    def theirs() -> list[np.ndarray]:
        channels = (PlainSum(array) if s.superposition.linear else Majority(array, items) for array in arrays)
        return [numpy_amp(channel, plain_roles, plain_words) for channel in channels]

    assert np.array_equal(ours(), picks) and np.array_equal(theirs(), picks)
    work = f"{name}, {items} pairs of {symbols:,} symbols at dim {dim:,}" + f", flip:{flips}" * (flips > 0)
    return Case(work, ours, "float32 NumPy", theirs, target, _TRACES, _TRACES)


def cases() -> Iterator[Case]:
    for size in SIZES:
        yield _case(*size, 3 if size == SIZES[0] else None)
