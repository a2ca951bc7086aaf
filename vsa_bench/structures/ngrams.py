"""The superposition of all the n-grams of a text.

The n-gram a b c is ``bind(quote(a, 2), quote(b, 1), c)``. Packed bits are counted straight from the text. Any
other scheme binds each different n-gram once, and weights it by its count.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels
from vsa_bench.algebra.operations import Superposition
from vsa_bench.algebra.rows import Bits, Integers, Rows
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.signs import SignSpace
from vsa_bench.algebra.space import Space
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import whole_number
from vsa_bench.errors import check_memory
from vsa_bench.structures.products import check_product, check_sequence, is_xor

MAX_N = 32
_BATCH_BYTES = 1 << 26  # of sums
_PACKED_BATCH_BYTES = _BLOCK_BYTES = 1 << 23  # these stay in the cache


def check_ngrams(scheme: Scheme, n: int) -> None:
    """Raise `Unsupported`, with the reason, if this scheme cannot encode n-grams of that length."""
    check_product(scheme, whole_number(n, "the length of an n-gram", 1, MAX_N))
    check_sequence(scheme, n)


def _renumbered(keys: np.ndarray, bound: int, dtype: type = np.int64) -> tuple[np.ndarray, np.ndarray]:
    """``np.unique`` with the inverse, for keys below a bound; without sorting where a table is smaller."""
    if bound > 4 * len(keys):
        different, places = np.unique(keys, return_inverse=True)
        return different, places.astype(dtype, copy=False)
    present = np.zeros(bound, bool)
    present[keys] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=dtype) - 1)[keys]


def character_codes(text: str) -> tuple[list[str], np.ndarray]:
    """The different characters of a text, sorted, and the place among them of each in turn."""
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    alphabet, codes = _renumbered(points, int(points.max()) + 1, np.int32)
    return [chr(point) for point in alphabet], codes


class NgramSums:
    """Encodes texts over some symbols. Text t is ``codes[bounds[t]:bounds[t + 1]]``, and has at least n codes."""

    def __init__(self, symbols: Vector, n: int) -> None:
        self.scheme = scheme = symbols.scheme
        self.n, self.size = n, len(symbols)
        check_memory(2 * n * len(symbols) * symbols.rows.values.strides[0], "the quoted symbols")
        self.tables = [_held_like(symbols, scheme.quote(symbols, times)) for times in reversed(range(n))]
        self._gram = self._bound(np.zeros((1, n), np.int64))
        self._zero = scheme.superposition.add_up(self._lifted(self._gram), np.array([1]), np.zeros(1))
        self.text_bytes = self._zero.values.nbytes
        self._adds_plainly = all(
            getattr(type(scheme.superposition), name) is getattr(Superposition, name)
            for name in ("lift", "add_up", "add")
        )
        counts_signs = self._adds_plainly and type(scheme.space).add_up is SignSpace.add_up
        self._packed = counts_signs and all(isinstance(t.rows, Bits) for t in self.tables) and is_xor(scheme)

    def batches(self, codes: np.ndarray, bounds: np.ndarray) -> Iterator[Vector]:
        """The texts' vectors, a few at a time."""
        step = max(1, (_PACKED_BATCH_BYTES if self._packed else _BATCH_BYTES) // self.text_bytes)
        for first in range(0, len(bounds) - 1, step):
            part = bounds[first : first + step + 1]
            totals = self._packed_sums(codes, part) if self._packed else self._sums(codes, part)
            superposition = self.scheme.superposition
            if superposition.linear:
                yield Vector(self.scheme, totals)
            else:
                yield Vector(self.scheme, superposition.settle_rows(totals), False, totals)

    def _packed_sums(self, codes: np.ndarray, bounds: np.ndarray) -> Rows:
        tables = np.stack([table.rows.values for table in self.tables])
        longest = int(np.diff(bounds).max()) - self.n + 1
        sums = kernels.grams.xor_sums(tables, self.scheme.dim, codes, bounds)
        return Integers(sums.astype(Integers.dtype_for(longest), copy=False), longest)

    def _lifted(self, grams: Vector) -> Rows:
        superposition = self.scheme.superposition
        return grams.rows if superposition.linear else superposition.lift(grams.rows)

    def _bound(self, grams: np.ndarray) -> Vector:
        """The vectors of n-grams in sorted order, with each shared prefix bound once."""
        new = np.diff(grams[:, 0], prepend=-1) != 0
        prefixes = self.tables[0][grams[new, 0]]
        for place in range(1, self.n):
            parent = np.cumsum(new) - 1
            new |= np.diff(grams[:, place], prepend=-1) != 0
            prefixes = self.scheme.bind(prefixes[parent[new]], self.tables[place][grams[new, place]])
        return prefixes

    def _counted(self, codes: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, Any]:
        """The different n-grams, sorted, and a sparse matrix of their counts in each text."""
        lengths = np.diff(bounds) - self.n + 1
        check_memory(48 * lengths.sum(), "counting the n-grams", "use shorter texts")
        owner = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        starts = np.arange(len(owner)) + bounds[0] + owner * (self.n - 1)
        grams, ids = np.zeros((1, 0), np.int64), np.zeros(len(starts), np.int64)
        for place in range(self.n):
            keys, ids = _renumbered(ids * self.size + codes[place:][starts], len(grams) * self.size)
            grams = np.column_stack([grams[keys // self.size], keys % self.size])
        ones = np.ones(len(ids), np.int32)
        return grams, scipy.sparse.csc_array((ones, (owner, ids)), shape=(len(lengths), len(grams)))

    def _sums(self, codes: np.ndarray, bounds: np.ndarray) -> Rows:
        grams, counts = self._counted(codes, bounds)
        totals = self._zero.take(np.zeros(len(bounds) - 1, np.intp))
        step = max(1, _BLOCK_BYTES // self._gram.rows.values.nbytes)
        for first in range(0, len(grams), step):
            rows = self._lifted(self._bound(grams[first : first + step]))
            self._add(totals, rows, counts[:, first : first + step].tocsr())
        return totals

    def _add(self, totals: Rows, rows: Rows, counts: Any) -> None:
        """Add to each total its text's counts of these rows."""
        superposition, plain_space = self.scheme.superposition, type(self.scheme.space).add_up is Space.add_up
        if self._adds_plainly and plain_space and rows.values.dtype == totals.values.dtype:
            kernels.counted.product(counts, rows.values.view(np.float32), totals.values.view(np.float32))
            return
        texts = np.flatnonzero(np.diff(counts.indptr))
        ends = counts.indptr[texts + 1].astype(np.int64)
        sums = superposition.add_up(rows.take(counts.indices), ends, counts.data.astype(np.float64))
        totals.values[texts] = superposition.add(totals.take(texts), sums).values


def _held_like(symbols: Vector, quoted: Vector) -> Vector:
    """Adding zero brings quoted rows back to the symbols' form, such as spectra, which saves work in each binding."""
    if type(quoted.rows) is type(symbols.rows) or not symbols.scheme.space.holds_sums:
        return quoted
    space, count = symbols.scheme.space, len(symbols)
    return Vector(
        symbols.scheme, space.add(quoted.rows, space.add_up(symbols.rows, np.arange(1, count + 1), np.zeros(count)))
    )
