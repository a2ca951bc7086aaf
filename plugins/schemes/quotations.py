"""Quotation by reordering components."""

from functools import cached_property
from typing import Any

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import Quotation, Rows, hookimpl


class Shift(Quotation):
    """``np.roll`` by one place. Convolution commutes with it, so there it does not keep order."""

    def quote_rows(self, rows: Rows, times: np.ndarray) -> Rows:
        return rows.rolled(times)


class Permutation(Quotation):
    """A random permutation of one cycle, so that no component is back in place before ``dim`` quotations."""

    def order(self, size: int) -> np.ndarray:
        """The components, in the order in which the cycle visits them."""
        return self.rng(size).permutation(size)

    @cached_property
    def _cycles(self) -> dict[int, Any]:
        return {}

    def _cycle(self, size: int) -> Any:
        if size not in self._cycles:
            self._cycles[size] = kernels.cycles.Cycle(self.order(size))
        return self._cycles[size]

    def quote_rows(self, rows: Rows, times: np.ndarray) -> Rows:
        return rows.cycled(self._cycle, times)


@hookimpl
def vsa_quotations() -> dict[str, type]:
    return {"shift": Shift, "permutation": Permutation}
