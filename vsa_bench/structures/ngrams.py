"""The superposition of all the n-grams of a text.

The n-gram a b c is ``bind(quote(a, 2), quote(b, 1), c)``. Packed bits are counted straight from the text. Any
other scheme binds each different n-gram once, and weights it by its count.
"""

from collections.abc import Iterator

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import whole_number
from vsa_bench.errors import check_memory
from vsa_bench.structures.counted_sums import CountedSums, renumbered
from vsa_bench.structures.products import check_product, check_sequence

MAX_N = 32


def check_ngrams(scheme: Scheme, n: int) -> None:
    """Raise `Unsupported`, with the reason, if this scheme cannot encode n-grams of that length.

    >>> import vsa_bench as vsa
    >>> check_ngrams(vsa.scheme("bsc", 256), 3)
    """
    check_product(scheme, whole_number(n, "the length of an n-gram", 1, MAX_N))
    check_sequence(scheme, n)


def character_codes(text: str) -> tuple[list[str], np.ndarray]:
    """The different characters of a text, sorted, and the place among them of each in turn.

    >>> character_codes("baa")
    (['a', 'b'], array([1, 0, 0], dtype=int32))
    """
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    alphabet, codes = renumbered(points, int(points.max()) + 1, np.int32)
    return [chr(point) for point in alphabet], codes


class NgramSums:
    """Encodes many texts over one alphabet.

    Args:
        symbols: A batch with one for each character.
        n: The length of an n-gram.

    >>> import vsa_bench as vsa
    >>> s = vsa.scheme("map", 256)
    >>> a, b = symbols = s.symbols(2)
    >>> (texts,) = NgramSums(symbols, 2).batches(np.array([0, 1, 1, 0], np.int32), np.array([0, 2, 4]))
    >>> texts[0] == s.quote(a) * b
    True
    """

    def __init__(self, symbols: Vector, n: int) -> None:
        self.scheme = scheme = symbols.scheme
        self.n, self.size = n, len(symbols)
        check_memory(2 * n * len(symbols) * symbols.rows.values.strides[0], "the quoted symbols")
        self.tables = [_held_like(symbols, scheme.quote(symbols, times)) for times in reversed(range(n))]
        self._sums = CountedSums(self._bound(np.zeros((1, n), np.int64)), self.tables)
        self.text_bytes = self._sums.sum_bytes

    def batches(self, codes: np.ndarray, bounds: np.ndarray) -> Iterator[Vector]:
        """The texts' vectors, a few at a time.

        Args:
            codes: Places among the symbols, of shape (characters,).
            bounds: Of shape (texts + 1,). Text t is ``codes[bounds[t]:bounds[t + 1]]``, and has at least n codes.
        """
        for first in range(0, len(bounds) - 1, self._sums.step):
            part = bounds[first : first + self._sums.step + 1]
            yield self._packed(codes, part) if self._sums.packed else self._counted(codes, part)

    def _packed(self, codes: np.ndarray, bounds: np.ndarray) -> Vector:
        tables = np.stack([table.rows.values for table in self.tables])
        longest = int(np.diff(bounds).max()) - self.n + 1
        return self._sums.of_signs(kernels.grams.xor_sums(tables, self.scheme.dim, codes, bounds), longest)

    def _bound(self, grams: np.ndarray) -> Vector:
        """The vectors of n-grams in sorted order, with each shared prefix bound once."""
        new = np.diff(grams[:, 0], prepend=-1) != 0
        prefixes = self.tables[0][grams[new, 0]]
        for place in range(1, self.n):
            parent = np.cumsum(new) - 1
            new |= np.diff(grams[:, place], prepend=-1) != 0
            prefixes = self.scheme.bind(prefixes[parent[new]], self.tables[place][grams[new, place]])
        return prefixes

    def _counted(self, codes: np.ndarray, bounds: np.ndarray) -> Vector:
        lengths = np.diff(bounds) - self.n + 1
        check_memory(48 * lengths.sum(), "counting the n-grams", "use shorter texts")
        owner = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        starts = np.arange(len(owner)) + bounds[0] + owner * (self.n - 1)
        grams, ids = np.zeros((1, 0), np.int64), np.zeros(len(starts), np.int64)
        for place in range(self.n):
            keys, ids = renumbered(ids * self.size + codes[place:][starts], len(grams) * self.size)
            grams = np.column_stack([grams[keys // self.size], keys % self.size])
        return self._sums.of_terms(lambda some: self._bound(grams[some]), owner, ids)


def _held_like(symbols: Vector, quoted: Vector) -> Vector:
    """Adding zero brings quoted rows back to the symbols' form, such as spectra, which saves work in each binding."""
    if type(quoted.rows) is type(symbols.rows) or not symbols.scheme.space.holds_sums:
        return quoted
    space, count = symbols.scheme.space, len(symbols)
    return Vector(
        symbols.scheme, space.add(quoted.rows, space.add_up(symbols.rows, np.arange(1, count + 1), np.zeros(count)))
    )
