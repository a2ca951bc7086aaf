"""Discrete states of a sparse network: their Harmony, the winners that a read-out finds, and Gibbs sampling."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from vsa_bench.kernels.draws import unit, word
from vsa_bench.kernels.jit import inline, kernel

u64 = np.uint64


class Wiring(NamedTuple):
    """Role r has the units ``starts[r]:starts[r + 1]``, and unit i the weights ``ends[i]:ends[i + 1]``."""

    starts: np.ndarray
    bias: np.ndarray
    ends: np.ndarray
    others: np.ndarray
    """The unit at the far end of each weight, as uint32, rising within each unit's."""
    weights: np.ndarray


@kernel
def harmonies(wiring: Wiring, states: np.ndarray) -> np.ndarray:
    """``bias . c + c . W c / 2`` for each row of units. Each weight is read once for 64 states."""
    totals, holders = np.zeros(len(states)), np.zeros(len(wiring.bias), u64)
    for first in range(0, len(states), 64):
        group, sums = states[first : first + 64], totals[first : first + 64]
        holders[:] = 0
        for row in range(len(group)):
            for i in group[row]:
                holders[i] |= u64(1) << u64(row)
                sums[row] += wiring.bias[i]
        for i in range(len(holders)):
            for k in range(wiring.ends[i], wiring.ends[i + 1] if holders[i] else 0):
                other = wiring.others[u64(k)]
                if other > i:
                    break
                both, weight = holders[i] & holders[other], wiring.weights[u64(k)] * (0.5 if other == i else 1.0)
                while both:
                    sums[trailing_zeros(both)] += weight
                    both &= both - u64(1)
    return totals


@kernel
def coupling(wiring: Wiring, roles: np.ndarray) -> float:
    """The root mean square, over units with any weight, of the spread of net input in random states."""
    largest = np.abs(wiring.weights).max()  # dividing by it, no square underflows
    shares, squares, means, linked = 1 / np.diff(wiring.starts), 0.0, 0.0, 0
    for i in range(len(wiring.bias)):
        role, mean = -1, 0.0
        linked += wiring.ends[i + 1] > wiring.ends[i]
        for k in range(wiring.ends[i], wiring.ends[i + 1]):
            other, weight = roles[wiring.others[u64(k)]], wiring.weights[u64(k)] / largest
            if other != role:
                role, mean, means = other, 0.0, means + mean * mean
            mean += weight * shares[u64(other)]
            squares += weight * weight * shares[u64(other)]
        means += mean * mean
    return largest * np.sqrt((squares - means) / linked) if squares - means > 1e-9 * squares else largest


@kernel
def winners(starts: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each row of scores, the first unit with the highest in each role."""
    found = np.empty((len(scores), len(starts) - 1), np.int64)
    for row in range(len(scores)):
        own = scores[row]
        for role in range(len(starts) - 1):
            top, winner = own[u64(starts[role])], starts[role]
            for i in range(starts[role] + 1, starts[role + 1]):
                top, winner = max(top, own[u64(i)]), i if own[u64(i)] > top else winner
            found[row, role] = winner
    return found


@kernel
def replace_terms(terms: np.ndarray, old: np.ndarray, new: np.ndarray, sums: np.ndarray) -> None:
    """Each row of ``sums`` holds the ``terms`` that ``old`` picks. Make both follow ``new``."""
    for row in range(len(sums)):
        for role in range(old.shape[1]):
            if old[row, role] != new[row, role]:
                total, leaving, coming = sums[row], terms[old[row, role]], terms[new[row, role]]
                for i in range(len(total)):
                    total[i] += coming[i] - leaving[i]
                old[row, role] = new[row, role]


@kernel
def gibbs(wiring: Wiring, states: np.ndarray, coldness: float, sweeps: int, key: int) -> None:
    """Redraw each role in turn, in proportion to ``exp(coldness * net input)``. Weights join different roles only.

    Net inputs are summed afresh at each turn, so that a vast penalty leaves no rounding error behind it.
    """
    starts, active = wiring.starts, np.zeros(len(wiring.bias))
    odds = np.empty(np.diff(starts).max())
    for row in range(len(states)):
        held, base = states[row], word(word(key, 0), row)
        for i in held:
            active[u64(i)] = 1
        for sweep in range(sweeps):
            for role in range(len(held)):
                start, size, top, total = starts[role], starts[role + 1] - starts[role], -np.inf, 0.0
                for filler in range(size):
                    net = wiring.bias[u64(start + filler)]
                    for k in range(wiring.ends[u64(start + filler)], wiring.ends[u64(start + filler + 1)]):
                        net += wiring.weights[u64(k)] * active[wiring.others[u64(k)]]
                    odds[u64(filler)], top = net, max(top, net)
                for filler in range(size):
                    total += np.exp(np.float32(coldness * (odds[u64(filler)] - top)))
                    odds[u64(filler)] = total
                drawn, new = total * unit(word(base, sweep * len(held) + role)), start
                for filler in range(size - 1):
                    new += odds[u64(filler)] <= drawn
                active[u64(held[role])] = 0
                held[role], active[u64(new)] = new, 1
        for i in held:
            active[u64(i)] = 0


@kernel
def ties(wiring: Wiring, roles: np.ndarray) -> np.ndarray:
    """Pairs of units that belong together, where two roles of three or more fillers favour one one-to-one match.

    A match is favoured if its weights alone lie in the upper half of the range of those between the two roles.
    """
    starts, most = wiring.starts, len(wiring.bias)
    found, count = np.empty((most, 2), np.int64), 0
    lows, highs, seen = np.zeros(len(starts)), np.zeros(len(starts)), np.zeros(len(starts), np.int64)
    for role in range(len(starts) - 1):
        start, size = starts[role], starts[role + 1] - starts[role]
        entries, linked = range(wiring.ends[start], wiring.ends[start + size] if size > 2 else 0), []
        for k in entries:
            other, weight = roles[wiring.others[k]], wiring.weights[k]
            if other > role:
                if not seen[other]:
                    linked.append(other)
                    lows[other] = highs[other] = weight
                lows[other], highs[other], seen[other] = (
                    min(lows[other], weight),
                    max(highs[other], weight),
                    seen[other] + 1,
                )
        for other in linked:
            full, possible = (
                seen[other] == size * size,
                seen[other] >= (size if highs[other] > 0 else size * size - size),
            )
            middle = (lows[other] + highs[other] if full else min(lows[other], 0) + max(highs[other], 0)) / 2
            seen[other] = 0
            if possible and starts[other + 1] - starts[other] == size:
                match = _match(wiring, start, starts[other], size, middle)
                if count + len(match) > most:  # more ties than roles, so they are no rare hard constraint
                    return found[:0]
                for filler in range(len(match)):
                    found[count, 0], found[count, 1], count = start + filler, starts[other] + match[filler], count + 1
    return found[:count]


@inline
def _match(wiring: Any, start: Any, other: Any, size: Any, middle: Any) -> Any:
    """For each filler, the other role's only one with a weight above the middle; empty unless one-to-one."""
    match, taken, row = np.empty(size, np.int64), np.zeros(size, np.bool_), np.empty(size)
    for filler in range(size):
        row[:] = 0
        for k in range(wiring.ends[start + filler], wiring.ends[start + filler + 1]):
            if other <= wiring.others[k] < other + size:
                row[wiring.others[k] - other] = wiring.weights[k]
        above = 0
        for place in range(size):
            if row[place] > middle:
                match[filler], above = place, above + 1
        if above != 1 or taken[match[filler]]:
            return match[:0]
        taken[match[filler]] = True
    return match
