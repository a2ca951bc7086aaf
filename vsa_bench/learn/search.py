"""Choosing among settings that lie in order."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeVar

Candidate = TypeVar("Candidate")

_BETTER, _WORSE = 0.995, 1.03
_NEGLIGIBLE = 1e-3


def climb(
    loss: Callable[[Candidate], float], values: Sequence[Candidate], start: Candidate, smooth: bool = False
) -> Candidate:
    """The value of least loss, found in a few tries.

    It strides each way until the loss is clearly worse, which carries it over level ground, and then looks between.

    Args:
        loss: Of one value; 0 or more, and 1 or so for a useless one.
        values: In order.
        start: One of them, which stays unless another is better.
        smooth: Whether the loss has one valley and no noise, so that single steps downhill are enough.

    >>> climb(lambda x: (x - 7) ** 2, range(20), start=12)
    7
    """
    at = cache(lambda place: loss(values[place]))
    best = first = list(values).index(start)
    for step in (-1, 1) if smooth else (-2, 2):
        for place in range(first + step, len(values) if step > 0 else -1, step):
            if at(place) < at(best) * _BETTER - _NEGLIGIBLE:
                best = place
            elif smooth or at(place) > at(best) * _WORSE or at(best) < _NEGLIGIBLE:
                break
        if best != first and (smooth or at(best) < at(first) / _WORSE**2):  # so the other way is uphill
            break
    for place in () if smooth else (best - 1, best + 1):
        if 0 <= place < len(values) and at(place) < at(best) * _BETTER - _NEGLIGIBLE:
            return values[place]
    return values[best]
