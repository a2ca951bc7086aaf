"""Numbers and lists as people read them."""

import math
from collections.abc import Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal, localcontext
from typing import Any

from vsa_bench.experiments.results import listed, number

_MOST_NAMED = 4


def briefly(names: Iterable[str]) -> str:
    """A list that names only the first few of many."""
    names = list(names)
    return listed(names if len(names) <= _MOST_NAMED else [*names[:3], f"{len(names) - 3} more"])


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def readable(value: Any, digits: int | None = None) -> str:
    """With no exponent, ``True`` or ``None``. ``digits`` are significant ones, and apply below 1,000.

    >>> [readable(each, 3) for each in (7.6e-06, 12345.6, 0.123456, True, None)]
    ['0.0000076', '12,346', '0.123', 'yes', '']
    """
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float) or (digits and abs(value) >= 1000):
        return number(value)
    rounded = float(f"{value:.{digits or 12}g}")
    if digits and value < 1 == rounded:  # nearly 1 must not read as 1
        rounded = float(f"{value:.6g}")
    return f"{Decimal(repr(rounded + 0.0)).normalize():,f}"


def to_precision(value: float, low: float, high: float, falling: bool | None = None) -> tuple[str, str, str]:
    """An estimate and its interval, to the digit in which half the interval's width shows, and two digits at least.

    The ends are rounded outward. So that 128.9 items do not read as 129, which are too many, a crossing that is
    rounded to a whole number goes to the side above the level, which ``falling`` gives.

    >>> to_precision(21.43, 21.12, 21.68), to_precision(128.9, 126.2, 131.1, True), to_precision(3266, 3181, 3349)
    (('21.4', '21.1', '21.7'), ('128', '126', '132'), ('3,270', '3,180', '3,350'))
    """
    if not high > low:
        return readable(float(value), 4), readable(float(low), 4), readable(float(high), 4)
    power = math.floor(math.log10((high - low) / 2) + 1e-9)
    power = min(power, math.floor(math.log10(abs(value))) - 1) if abs(value) > 10**power / 10 else power
    if all(each % 1 == 0 for each in (value, low, high)):
        power = max(power, 0)
    middle = ROUND_HALF_EVEN if power or falling is None else ROUND_FLOOR if falling else ROUND_CEILING
    with localcontext(prec=700):  # room for any float
        found, first, last = (
            f"{Decimal(f'{each:.12g}').quantize(Decimal(1).scaleb(power), way) + 0:,f}"
            for each, way in ((value, middle), (low, ROUND_FLOOR), (high, ROUND_CEILING))
        )
    found = readable(float(value), 1) if value and not found.strip("0.") else found
    return found, first if first.strip("0.") else "0", last
