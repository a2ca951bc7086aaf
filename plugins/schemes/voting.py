"""Superposition by a vote in each component, for codes whose components each take one of a few places."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import Rows, Superposition, VsaError, checked_values, shortcut


class Choices(Rows):
    """The base of forms in which each component has ``size`` places to choose from."""

    __slots__ = ("size",)

    def __init__(self, values: np.ndarray, size: int) -> None:
        self.values = values
        self.size = size

    def like(self, values: np.ndarray) -> Self:
        return type(self)(values, self.size)

    @classmethod
    def checked(cls, arrays: Mapping[str, np.ndarray], template: Any, terms: int = 1) -> Self:
        """Stored places, of so many symbols like the ``template`` in each row."""
        if not isinstance(template, Choices):
            raise VsaError("it holds places, which do not fit its scheme")
        values = checked_values(arrays["values"], terms * template.values.shape[1], template.values.dtype)
        if int(values.max(initial=0)) >= template.size:
            raise VsaError(f"it holds residues beyond the modulus, {template.size}")
        return cls(values, template.size)


class TwoTerms(Choices):
    """The total of two symbols, as the places of one and then of the other. A count for each place takes far more."""

    __slots__ = ()

    def array(self) -> np.ndarray:
        """The count of each place of each component."""
        terms = self.values.reshape(-1, self.values.shape[1] // 2)
        return kernels.votes.tally(terms, self.size, np.ones(len(terms)), np.arange(2, len(terms) + 1, 2))

    @classmethod
    def from_stored(cls, arrays: Mapping[str, np.ndarray], template: Rows) -> Rows:
        return cls.checked(arrays, template, 2)


class Vote(Superposition):
    """The commonest place in each component. A tie is hashed from the seed and the counts."""

    symbols: type[Choices]
    """The form in which a row is one place for each component."""

    def counts(self) -> int:
        """How many counts a total has."""
        raise NotImplementedError

    def settle_counts(self, total: Rows) -> Rows:
        raise NotImplementedError

    @cached_property
    def _blank(self) -> np.uint64:
        return kernels.votes.blank_digest(self.counts(), self.key)

    @shortcut("settle", "settle_rows")
    def add(self, left: Rows, right: Rows) -> Rows:
        if not (isinstance(left, self.symbols) and isinstance(right, self.symbols)):
            return super().add(left, right)
        width = left.values.shape[1]
        both = np.empty((kernels.batches.paired_length(left.values, right.values), 2 * width), left.values.dtype)
        both[:, :width], both[:, width:] = left.values, right.values
        return TwoTerms(both, left.size)

    def settle_rows(self, total: Rows) -> Rows:
        if isinstance(total, TwoTerms):
            return self.symbols(
                kernels.votes.winners_of_two(total.values, total.size, self.key, self._blank), total.size
            )
        return total if isinstance(total, self.symbols) else self.settle_counts(total)
