"""Binding units and multiplier units, which together solve a linear programme over blends.

Nearly all binding units are silent, and far below threshold. So steps move only those that are *awake*, and a *survey*
of all the units now and then wakes those whose net input has come to beat their role's.
"""

from typing import Any, NamedTuple

import numpy as np

from vsa_bench.kernels.draws import word
from vsa_bench.kernels.jit import inline, kernel

u64 = np.uint64
WAKING = 8
"""The most units of one role that a survey wakes."""


class Programme(NamedTuple):
    """Role r has the units ``starts[r]:starts[r + 1]``, and unit j the links ``ends[j]:ends[j + 1]``."""

    starts: np.ndarray
    drive: np.ndarray
    """Of each unit: its score and input, or minus infinity if it is barred."""
    ends: np.ndarray
    rows: np.ndarray
    """The multiplier at the far end of each link."""
    links: np.ndarray
    targets: np.ndarray


class Awake(NamedTuple):
    """Role r has the entries ``firsts[r]:firsts[r + 1]`` of the other arrays."""

    firsts: np.ndarray
    units: np.ndarray
    activations: np.ndarray
    drive: np.ndarray
    """With the tilt."""


class Stride(NamedTuple):
    """What holds from one survey to the next."""

    live: np.ndarray
    """The multipliers that have a target, or a link to a unit that is awake."""
    rates: np.ndarray
    """The step size of each of those."""
    rate: float
    """The step size of the binding units."""
    first_activations: np.ndarray
    first_multipliers: np.ndarray
    steps: int


@inline
def _feedback(programme: Any, multipliers: Any, unit: Any) -> Any:
    total = 0.0
    for link in range(u64(programme.ends[u64(unit)]), u64(programme.ends[u64(unit + 1)])):
        total -= programme.links[link] * multipliers[u64(programme.rows[link])]
    return total


@inline
def _send(programme: Any, unit: Any, amount: Any, sums: Any) -> None:
    for link in range(u64(programme.ends[u64(unit)]), u64(programme.ends[u64(unit + 1)])):
        sums[u64(programme.rows[link])] += programme.links[link] * amount


@inline
def _tilted(programme: Any, unit: Any, tilt: Any, key: Any) -> Any:
    return programme.drive[u64(unit)] - tilt * (word(key, unit) >> u64(11)) * 2.0**-53


@inline
def _carry_over(programme: Any, multipliers: Any, old: Any, new: Any, role: Any, rule: Any) -> Any:
    """Keep a role's units that are active or near it. Gives their end, and the net input that wakes another."""
    is_awake, margin, tilt, key = rule
    count, threshold = new.firsts[role], -np.inf
    for at in range(old.firsts[role], old.firsts[role + 1]):
        if old.activations[at] > 0:
            unit = old.units[at]
            threshold = max(threshold, _tilted(programme, unit, tilt, key) + _feedback(programme, multipliers, unit))
    for at in range(old.firsts[role], old.firsts[role + 1]):
        unit = old.units[at]
        net = _tilted(programme, unit, tilt, key) + _feedback(programme, multipliers, unit)
        is_awake[unit] = old.activations[at] > 0 or net > threshold - margin
        if is_awake[unit]:
            new.units[count], new.activations[count] = unit, old.activations[at]
            count += 1
    return count, threshold


@kernel
def survey(
    programme: Programme, multipliers: np.ndarray, old: Awake, new: Awake, rule: tuple[np.ndarray, float, float, int]
) -> tuple[float, float]:
    """Fill ``new``, which is zeros with room for `WAKING` more units a role.

    ``rule`` is a flag for each unit that is awake, the margin below threshold at which one sleeps, and the size and key
    of a random tilt. Returns the sum over roles of the greatest net input, untilted, and of the greatest feedback.
    """
    is_awake, _, tilt, key = rule
    nets, feedbacks, waking = 0.0, 0.0, np.empty(WAKING)
    for role in range(len(programme.starts) - 1):
        count, threshold = _carry_over(programme, multipliers, old, new, role, rule)
        top, top_feedback, woken, last = -np.inf, -np.inf, 0, 0
        for unit in range(programme.starts[role], programme.starts[role + 1]):
            if programme.drive[u64(unit)] == -np.inf:
                continue
            feedback = _feedback(programme, multipliers, unit)
            net = programme.drive[u64(unit)] + feedback
            top, top_feedback = max(top, net), max(top_feedback, feedback)
            if net > threshold and not is_awake[unit] and _tilted(programme, unit, tilt, key) + feedback > threshold:
                waking[last], new.units[count + last] = _tilted(programme, unit, tilt, key) + feedback, unit
                last = woken = min(woken + 1, WAKING)
                if woken == WAKING:  # the next must beat the weakest, and takes its place
                    last = 0
                    for place in range(WAKING):
                        last = place if waking[place] < waking[last] else last
                    threshold = waking[last]
        new.firsts[role + 1] = count + woken
        nets, feedbacks = nets + top, feedbacks + top_feedback
    for at in range(new.firsts[-1]):
        is_awake[new.units[at]], new.drive[at] = True, _tilted(programme, new.units[at], tilt, key)
    return nets, feedbacks


@kernel
def add_up(
    programme: Programme, units: np.ndarray, activations: np.ndarray, sums: np.ndarray, sizes: np.ndarray
) -> float:
    """Add to each constraint what these units send, and their links' sizes. Gives one unit's greatest total."""
    widest = 1.0
    for at in range(len(units)):
        _send(programme, units[at], activations[at], sums)
        width = 0.0
        for link in range(programme.ends[units[at]], programme.ends[units[at] + 1]):
            sizes[programme.rows[link]] += abs(programme.links[link])
            width += abs(programme.links[link])
        widest = max(widest, width)
    return widest


@inline
def _level(values: Any, start: Any, stop: Any) -> Any:
    """The level above which these values add up to 1 (Michelot's projection onto the simplex)."""
    level, count = -np.inf, stop - start + 1
    while True:
        total, above = 0.0, 0
        for at in range(u64(start), u64(stop)):
            total, above = total + (values[at] if values[at] > level else 0.0), above + (values[at] > level)
        if above >= count or not above:
            return level
        level, count = (total - 1) / above, above


@kernel
def relax(
    programme: Programme, multipliers: np.ndarray, awake: Awake, stride: Stride, push: np.ndarray, first: int, last: int
) -> None:
    """The steps ``first:last`` of a stride. ``push`` is added to the activations in each.

    Every step but a stride's last is doubled, and drawn back toward the stride's start (Halpern's iteration).
    """
    now, raised, sums = awake.activations, np.empty(len(awake.units)), np.zeros(len(multipliers))
    for step in range(first, last):
        reach, back = (1.0, 0.0) if step == stride.steps - 1 else (2.0, 1 / (step + 2))
        for at in range(len(now)):
            net = awake.drive[at] + _feedback(programme, multipliers, awake.units[at])
            raised[at] = now[at] + push[at] + stride.rate * net
        for role in range(len(awake.firsts) - 1):
            level = _level(raised, awake.firsts[role], awake.firsts[role + 1])
            for at in range(u64(awake.firsts[role]), u64(awake.firsts[role + 1])):
                change = max(raised[at] - level, 0.0) - now[at]
                if now[at] + 2 * change != 0:
                    _send(programme, awake.units[at], now[at] + 2 * change, sums)
                now[at] = (1 - back) * (now[at] + reach * change) + back * stride.first_activations[at]
        for at in range(len(stride.live)):
            row = u64(stride.live[at])
            moved = multipliers[row] + reach * stride.rates[at] * (sums[row] - programme.targets[row])
            multipliers[row], sums[row] = (1 - back) * moved + back * stride.first_multipliers[at], 0.0
