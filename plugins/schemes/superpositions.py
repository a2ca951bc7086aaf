"""The plain sum, and its sign."""

import math

from vsa_bench import kernels
from vsa_bench.plugin import Bits, Rows, SignSpace, Superposition, VsaError, hookimpl


class Sum(Superposition):
    linear = True

    def check(self) -> None:
        if not self.space.holds_sums:
            raise VsaError(f"a {self.space.kind} space cannot hold a plain sum; choose a thresholding superposition")

    def settle_rows(self, total: Rows) -> Rows:
        return total

    def member_similarity(self, items: int) -> float:
        return items**-0.5


class Sign(Superposition):
    """The sign of the sum, which for bits is the majority. A tie takes a bit hashed from the seed and the sum."""

    spaces = ("real", "binary")
    binary = True

    def settle_rows(self, total: Rows) -> Rows:
        values = total.values if isinstance(self.space, SignSpace) and not isinstance(total, Bits) else total.array()
        signs = Bits(kernels.bits.threshold(values, self.key), self.space.dim)
        return signs if isinstance(self.space, SignSpace) else self.space.wrap(signs.array())

    def member_similarity(self, items: int) -> float | None:
        if not isinstance(self.space, SignSpace):
            return None
        even = items - items % 2  # C(even, even / 2) / 2^even
        return math.exp(math.lgamma(even + 1) - 2 * math.lgamma(even / 2 + 1) - even * math.log(2))


@hookimpl
def vsa_superpositions() -> dict[str, type]:
    return {"sum": Sum, "sign": Sign, "majority": Sign}
