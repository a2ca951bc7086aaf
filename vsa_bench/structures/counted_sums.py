"""Many superpositions of terms that recur, as n-grams and the fields of records do. Each term is bound once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels
from vsa_bench.algebra.operations import Superposition
from vsa_bench.algebra.rows import Bits, Integers, Rows
from vsa_bench.algebra.signs import SignSpace
from vsa_bench.algebra.space import Space
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import VsaError, check_memory
from vsa_bench.structures.products import is_xor

BATCH_BYTES = 1 << 26  # of sums
BLOCK_BYTES = 1 << 23  # these stay in the cache


def renumbered(keys: np.ndarray, bound: int, dtype: type = np.int64) -> tuple[np.ndarray, np.ndarray]:
    """``np.unique`` with the inverse, for keys below a bound; without sorting where a table is smaller."""
    if bound > 4 * len(keys):
        different, places = np.unique(keys, return_inverse=True)
        return different, places.astype(dtype, copy=False)
    present = np.zeros(bound, bool)
    present[keys] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=dtype) - 1)[keys]


class CountedSums:
    """Adds up terms that have the form of ``term``, and are bindings of rows of the ``factors``."""

    def __init__(self, term: Vector, factors: list[Vector]) -> None:
        self.scheme = scheme = term.scheme
        self._term_bytes = term.rows.values.nbytes
        self._zero = scheme.superposition.add_up(self._lifted(term), np.array([1]), np.zeros(1))
        self.sum_bytes = self._zero.values.nbytes
        self._adds_plainly = all(
            getattr(type(scheme.superposition), name) is getattr(Superposition, name)
            for name in ("lift", "add_up", "add")
        )
        counts_signs = self._adds_plainly and type(scheme.space).add_up is SignSpace.add_up
        self.packed = counts_signs and all(isinstance(each.rows, Bits) for each in factors) and is_xor(scheme)
        """Whether the sums may be counted straight from packed bits."""
        self.step = max(1, (BLOCK_BYTES if self.packed else BATCH_BYTES) // self.sum_bytes)
        """How many sums to make at a time."""

    def _lifted(self, terms: Vector) -> Rows:
        superposition = self.scheme.superposition
        return terms.rows if superposition.linear else superposition.lift(terms.rows)

    def settled(self, totals: Rows) -> Vector:
        superposition = self.scheme.superposition
        if superposition.linear:
            return Vector(self.scheme, totals)
        return Vector(self.scheme, superposition.settle_rows(totals), False, totals)

    def of_signs(self, sums: np.ndarray, longest: int) -> Vector:
        return self.settled(Integers(sums.astype(Integers.dtype_for(longest), copy=False), longest))

    def of_terms(self, terms: Callable[[slice], Vector], owners: np.ndarray, ids: np.ndarray) -> Vector:
        """Sum ``owners[i]`` holds the term ``ids[i]``. Both count up from 0, and leave no number out."""
        counts = scipy.sparse.csc_array((np.ones(len(ids), np.int32), (owners, ids)))
        totals = self._zero.take(np.zeros(counts.shape[0], np.intp))
        step = max(1, BLOCK_BYTES // self._term_bytes)
        for first in range(0, counts.shape[1], step):
            some = slice(first, first + step)
            self._add(totals, self._lifted(terms(some)), counts[:, some].tocsr())
        return self.settled(totals)

    def _add(self, totals: Rows, rows: Rows, counts: Any) -> None:
        """Add to each total its counts of these rows."""
        superposition, plain_space = self.scheme.superposition, type(self.scheme.space).add_up is Space.add_up
        if self._adds_plainly and plain_space and rows.values.dtype == totals.values.dtype:
            kernels.counted.product(counts, rows.values.view(np.float32), totals.values.view(np.float32))
            return
        owners = np.flatnonzero(np.diff(counts.indptr))
        pieces = 1 + counts.nnz * self._term_bytes // BATCH_BYTES  # since each entry takes a copy of its row
        for some in np.array_split(owners, min(pieces, len(owners))):
            part = counts[some]
            sums = superposition.add_up(
                rows.take(part.indices), part.indptr[1:].astype(np.int64), part.data.astype(np.float64)
            )
            totals.values[some] = superposition.add(totals.take(some), sums).values


class RecordSums:
    """Records whose values come from one batch of codes: the superposition of ``bind(role, code)`` over fields.

    Args:
        roles: A batch with one for each field.
        codes: A batch with one for each value.

    >>> import vsa_bench as vsa
    >>> s = vsa.scheme("map", 256)
    >>> roles, codes = s.roles(2), s.symbols(3)
    >>> RecordSums(roles, codes).encode(np.array([[2, 0]]))[0] == s.record(roles, codes[[2, 0]])
    True
    """

    def __init__(self, roles: Vector, codes: Vector) -> None:
        self.scheme, self.roles, self.codes = roles.scheme, roles, codes
        self._sums = CountedSums(self.scheme.bind(roles[:1], codes[:1]), [roles, codes])

    def encode(self, places: np.ndarray) -> Vector:
        """A batch from each record's places among the codes, of shape (records, fields).

        The place -1 leaves a field out. Each record fills at least one.
        """
        if places.shape[1:] != (len(self.roles),) or places.max() >= len(self.codes):
            raise VsaError(f"a record needs {len(self.roles):,} places, each below {len(self.codes):,}")
        check_memory(len(places) * self._sums.sum_bytes, "the records' vectors", "encode fewer at a time")
        step = max(1, min(self._sums.step, BLOCK_BYTES // 4 // len(self.roles)))
        encode = self._packed if self._sums.packed else self._counted
        parts = [encode(places[first : first + step]) for first in range(0, len(places), step)]
        return parts[0] if len(parts) == 1 else self.scheme.stack(parts)

    def _counted(self, places: np.ndarray) -> Vector:
        owners, fields = np.nonzero(places >= 0)
        size = len(self.codes)
        pairs, ids = renumbered(fields * size + places[owners, fields], len(self.roles) * size)

        def terms(some: slice) -> Vector:
            return self.scheme.bind(self.roles[pairs[some] // size], self.codes[pairs[some] % size])

        return self._sums.of_terms(terms, owners, ids)

    def _packed(self, places: np.ndarray) -> Vector:
        roles, codes = self.roles.rows.values, self.codes.rows.values
        sums = kernels.records.xor_sums(roles, codes, self.scheme.dim, np.ascontiguousarray(places, np.int32))
        longest = places.shape[1] if places.min() >= 0 else np.count_nonzero(places >= 0, axis=1).max()
        return self._sums.of_signs(sums, int(longest))
