"""How lambda and the temperature change over a run. A schedule maps progress, from 0 to 1, to a value."""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from vsa_bench.checks import listed, real
from vsa_bench.errors import VsaError

Curve = Callable[[np.ndarray], np.ndarray]
Schedule = float | Sequence[float] | Callable[[float], float]
"""A constant, values to pass through at even intervals, or a function of progress."""


def through(*values: float, at: Sequence[float] | None = None, geometric: bool = False) -> Curve:
    """A schedule through the ``values``, which it reaches ``at`` these shares of a run, by default at even intervals.

    It goes in straight lines or, with ``geometric`` and positive values, in equal ratios.

    >>> through(4, 1, geometric=True)(np.array([0, 0.5, 1])).round(6).tolist()
    [4.0, 2.0, 1.0]
    """
    knots = np.linspace(0, 1, len(values)) if at is None else np.array(at)
    if geometric and min(values) > 0:
        return lambda progress: np.exp(np.interp(progress, knots, np.log(values)))
    return lambda progress: np.interp(progress, knots, values)


def curve(schedule: Any, name: str, highest: float, geometric: bool = False) -> Curve:
    """A user's schedule, whose values must lie between 0 and ``highest``."""

    def checked(values: Any) -> list[float]:
        for value in values:
            if not isinstance(value, bool | np.bool) and not 0 <= real(value, name) <= highest:
                raise VsaError(f"{name} must stay between 0 and {highest:g}, not {value!r}")
        return [float(value) for value in values]

    if callable(schedule):
        return lambda progress: np.array(checked([schedule(share) for share in progress.tolist()]))
    values = None if isinstance(schedule, Set | Mapping) else listed(schedule)
    if values == []:
        raise VsaError(f"the schedule of {name} is empty")
    return through(*checked(values or [schedule]), geometric=geometric)
