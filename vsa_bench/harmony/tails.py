"""Closed forms for P(S > x), where S sums ``ones`` draws of variance 1 and twice each of ``twos`` more."""

import decimal
import math
from fractions import Fraction


def gaussian(x: float, ones: int, twos: int) -> float:
    return math.erfc(x / math.sqrt(2 * (ones + 4 * twos))) / 2


def uniform(x: float, ones: int, twos: int) -> float:
    """The volume that a plane cuts from a box, by inclusion and exclusion over its corners."""
    reach = max(Fraction(ones + 2 * twos, 2) - Fraction(x / math.sqrt(12)), Fraction(0))
    corners = [1]
    for side in [1] * ones + [2] * twos:
        corners = [here - before for here, before in zip(corners + [0] * side, [0] * side + corners, strict=True)]
    power, top, bottom = ones + twos, reach.numerator, reach.denominator
    volume = sum(count * (top - at * bottom) ** power for at, count in enumerate(corners[: math.ceil(reach)]))
    return float(Fraction(volume, bottom**power * math.factorial(power) << twos))


def laplace(x: float, ones: int, twos: int) -> float:
    """Minus the residues of ``exp(-s x) / (s (1 - s^2)^ones (1 - 4 s^2)^twos)`` at its positive poles."""
    with decimal.localcontext(prec=40 + 2 * (ones + twos)):
        one = decimal.Decimal(1)
        reach, total = decimal.Decimal(x) * (2 * one).sqrt(), 0 * one
        poles = {one: ones, -one: ones, one / 2: twos, -one / 2: twos, 0 * one: 1}
        for pole in (pole for pole, order in poles.items() if pole > 0 and order):
            others = [(other - pole, order) for other, order in poles.items() if other != pole]
            # The Taylor series of the other factors, from that of their logarithmic derivative.
            slopes = [
                sum(order / gap ** (k + 1) for gap, order in others) - reach * (k == 0) for k in range(poles[pole])
            ]
            series = [(-pole * reach).exp() / math.prod((-gap) ** order for gap, order in others)]
            for k in range(1, poles[pole]):
                series.append(sum((a * b for a, b in zip(slopes, reversed(series), strict=False)), 0 * one) / k)
            total -= series[-1]
        return float(total * (-1) ** (ones + twos) / 4**twos)
