"""Scaling the columns of a table."""

from typing import NamedTuple

import numpy as np

from vsa_bench.kernels.draws import log
from vsa_bench.kernels.jit import kernel
from vsa_bench.kernels.threads import over_rows

f32 = np.float32


class Squash(NamedTuple):
    """``(arcsinh((x - centre) / spread) - mean) * gain``, with a float64 for each column in each."""

    centre: np.ndarray
    spread: np.ndarray
    mean: np.ndarray
    gain: np.ndarray


class Middles(NamedTuple):
    """For each column: how many numbers it has, their median, and the median of their other distances from that."""

    counts: np.ndarray
    centre: np.ndarray
    deviation: np.ndarray


@kernel
def _middles(ordered: np.ndarray, out: Middles) -> None:
    for place in range(len(ordered)):
        column, count, central = ordered[place], 0, 0
        for i in range(len(column)):
            count += column[i] == column[i]
        centre = column[count // 2] if count else 0.0
        for i in range(count):
            central += column[i] == centre
        # The numbers nearest to the centre are neighbours, so their reach needs no second sort.
        more, reach = (central + count) // 2, np.inf
        for i in range(count - more):
            reach = min(reach, max(centre - column[i], column[i + more] - centre))
        out.counts[place], out.centre[place], out.deviation[place] = count, centre, reach if central < count else 0


def middles(values: np.ndarray) -> Middles:
    """Of ``values`` of shape (rows, columns), with NaN for missing cells. A median of nothing is 0."""
    ordered, size = values.T.copy(), values.shape[1]
    ordered.sort()  # NaN goes last
    _middles(ordered, out := Middles(np.empty(size, np.int64), np.empty(size), np.empty(size)))
    return out


@kernel
def _squash(values: np.ndarray, by: Squash, limit: float, out: np.ndarray, start: int, stop: int) -> None:
    centre, scale, mean, gain = by.centre, 1 / by.spread, by.mean.astype(f32), by.gain.astype(f32)
    for row in range(start, stop):
        source, target = values[row], out[row]
        for i in range(len(target)):
            target[i] = (source[i] - centre[i]) * scale[i]  # a large offset needs float64
        for i in range(len(target)):
            size = min(abs(target[i]), f32(1e15))
            scaled = (np.copysign(log(size + np.sqrt(size * size + f32(1))), target[i]) - mean[i]) * gain[i]
            target[i] = min(max(scaled, f32(-limit)), f32(limit)) if target[i] == target[i] else f32(0)


def squashed(values: np.ndarray, by: Squash, limit: float) -> np.ndarray:
    """float32 of the shape of ``values``, (rows, columns), clipped to ``limit``. NaN becomes 0."""
    if any(each.shape != values.shape[1:] for each in by):
        raise ValueError(f"the scaling does not have {values.shape[1]} columns")
    out, by = np.empty(values.shape, f32), Squash(*(np.array(each, np.float64) for each in by))
    over_rows(_squash, len(out), out.size * 1.5, np.require(values, None, ["C", "W"]), by, limit, out)
    return out
