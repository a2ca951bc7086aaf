"""Records and strings as filler-role bindings (Smolensky 2012, 2.1.1 and 2.2.1)."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import takewhile

import numpy as np

from vsa_bench.algebra.codebook import Codebook
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import expected, whole_number
from vsa_bench.errors import VsaError
from vsa_bench.structures.codec import fixed_roles, fixed_symbols, grows, named


class RecordCodec:
    """Records that fill any of some named fields with symbols of a codebook.

    An empty field holds a null filler: zero in a tensor product, and elsewhere a symbol of its own.

    Args:
        codebook: The symbols that can fill a field.
        fields: Their names. Each gets a role that depends on its place and the scheme's seed alone.

    >>> import vsa_bench as vsa
    >>> records = RecordCodec(vsa.scheme("map", 1024).codebook(["star", "red"]), ["is-a", "size", "colour"])
    >>> records.decode(records.encode({"is-a": "star", "colour": "red"}))
    {'is-a': 'star', 'colour': 'red'}
    """

    def __init__(self, codebook: Codebook, fields: Iterable[str]) -> None:
        self.codebook = named(codebook)
        self.scheme = scheme = codebook.scheme
        order = partial(sorted, key=str) if isinstance(fields, set | frozenset) else list  # a set has no fixed order
        if isinstance(fields, str) or not (names := order(expected(fields, Iterable, "a list of fields"))):
            raise VsaError(f"expected a list of at least one field, not {fields!r}")
        self.roles = scheme.codebook(names, fixed_roles(scheme, len(names), "fields"))
        self._null = None if grows(scheme) else fixed_symbols(scheme, 1, "null")

    def encode(self, record: Mapping[str, str]) -> Vector:
        """One vector for a ``record``, which maps some of the fields to the names of symbols."""
        expected(record, Mapping, "a record, as a dict from fields to symbols")
        return self._bound(record, [field for field in self.roles if field not in record])

    def _bound(self, record: Mapping[str, str], empty: list[str]) -> Vector:
        scheme, roles = self.scheme, self.roles
        fields = [roles.index(field) for field in record]
        symbols = [self.codebook.index(expected(name, str, "the name of a symbol")) for name in record.values()]
        terms = [scheme.bind(roles[fields], self.codebook[symbols])] if record else []
        if empty and self._null is not None:
            terms.append(scheme.bind(roles[empty], self._null))
        return scheme.superpose(terms) if terms else 0 * scheme.bind(roles[0], self.codebook[0])

    def decode(self, vector: Vector) -> dict[str, str]:
        """The fields that one ``vector`` fills, with the names of their symbols."""
        scheme = self.scheme
        candidates = self.codebook.vectors if self._null is None else scheme.stack([self.codebook.vectors, self._null])
        found = scheme.recall(vector, candidates, roles=self.roles).index
        empty = found == len(self.codebook)
        if self._null is None:
            queries, symbols = scheme.unbind(self.roles, vector), candidates[found]
            lengths = np.linalg.norm(scheme.embed(queries), axis=1) / scheme.space.symbol_length
            empty = lengths * scheme.similarity(queries, symbols, paired=True) < 0.5
        names = self.codebook.names_at(np.where(empty, -1, found))
        return {field: name for field, name in zip(self.roles, names, strict=True) if name is not None}


class StringCodec:
    """Strings with a role for each position, and the null filler after the last.

    For the recursive decomposition of a string, encode `Tree.from_string` as a tree.

    Args:
        codebook: The alphabet.
        length: The most symbols in a string.

    >>> import vsa_bench as vsa
    >>> strings = StringCodec(vsa.scheme("map", 1024).codebook(["A", "B", "C"]), length=8)
    >>> strings.decode(strings.encode("CAB"))
    ['C', 'A', 'B']
    """

    def __init__(self, codebook: Codebook, length: int) -> None:
        positions = range(1, whole_number(length, "length", 1, 1 << 20) + 1)
        self._record = RecordCodec(codebook, map(str, positions))
        self.roles = self._record.roles

    def encode(self, symbols: Sequence[str]) -> Vector:
        """One vector for a string of ``symbols``: the characters of a ``str``, or a list of longer names."""
        positions = self.roles.names
        if len(expected(symbols, Sequence | np.ndarray, "a string or a list of symbols")) > len(positions):
            raise VsaError(f"the string has {len(symbols)} symbols, and the codec takes {len(positions)}; raise length")
        return self._record._bound(dict(zip(positions, symbols, strict=False)), positions[len(symbols) :][:1])

    def decode(self, vector: Vector) -> list[str]:
        """The names of the symbols in one ``vector``, up to the first empty position."""
        record = self._record.decode(vector)
        return [record[position] for position in takewhile(record.__contains__, self.roles)]
