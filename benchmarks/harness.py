"""Timing two ways of doing the same work, in turns, so that a busy machine slows both alike."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Case:
    """One line of the table. Each module of this package yields some from ``cases()``."""

    work: str
    ours: Callable[[], object]
    peer: str | None = None
    theirs: Callable[[], object] | None = None
    target: float | None = None
    """The ratio of the peer's time to ours that we aim for."""
    our_units: float = 1
    their_units: float = 1
    """How many units of work one call does. Times are shown for one unit."""
    bound_by: tuple[str, float] | None = None
    """What limits the speed, as `limits.per_second` names it, and how much of that one unit needs."""


def _burst(call: Callable[[], object], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def seconds(*calls: Callable[[], object]) -> list[float]:
    """The time of each call in its fastest burst of about 40 ms, after warm-up. Disturbances only ever add time."""
    for call in calls:
        call()
    first = [_burst(call, 1) for call in calls]
    rounds = 5 if sum(first) < 0.5 else 3 if sum(first) < 8 else 1
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, once, taken in zip(calls, first, times, strict=True):
            if len(calls) > 1 and once > 1e-4:
                time.sleep(0.12)  # OpenMP and OpenBLAS threads spin for a while after their work
            taken.append(_burst(call, max(1, round(0.04 / once))))
    return [min(taken) for taken in times]
