"""Timing two ways of doing the same work, in turns, so that a busy machine slows both alike."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from vsa_bench.kernels import threads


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
    """The time of each call at its fastest. Compiling and disturbances only ever add time.

    Each runs twice, and then, if they are quick, in bursts of about 20 ms.
    """
    best = [min(_burst(call, 1), _burst(call, 1)) for call in calls]
    rounds = 5 if sum(best) < 1e-4 else 3 if sum(best) < 0.01 else 2 if sum(best) < 0.2 else 1 if sum(best) < 0.6 else 0
    for _ in range(rounds):
        for place, call in enumerate(calls):
            if len(calls) > 1 and best[place] > 1e-4 and threads.count() > 1:
                time.sleep(0.12)  # OpenMP and OpenBLAS threads spin for a while after their work
            best[place] = min(best[place], _burst(call, max(1, round(0.02 / best[place]))))
    return best
