"""From data to vectors: numbers, texts and records. Every encoder draws fresh symbols from its scheme."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from vsa_bench.algebra.codebook import Codebook
from vsa_bench.algebra.options import option
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.stream import Stream
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import expected, one_of, whole_number
from vsa_bench.errors import Unsupported, VsaError, check_memory
from vsa_bench.structures.codec import a_scheme
from vsa_bench.structures.ngrams import NgramSums, character_codes, check_ngrams

_NUMBER, _POSITIVE = option(0.0), option(1.0, minimum=1e-300)
_LEAST_FALL = 1e-5
"""The fall in similarity that a search in float32 is sure to see."""


class Encoder(Protocol):
    scheme: Scheme

    def encode(self, values: Any) -> Vector: ...


def _numbers(values: Any) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "biuf" or array.ndim > 1:
        raise VsaError(f"expected a number or a flat list of numbers, not {repr(values)[:80]}")
    if not np.isfinite(array).all():
        raise VsaError("cannot encode NaN or infinity")
    return array.astype(np.float64)


def _fresh_stream(scheme: Scheme) -> Stream:
    """Draws that differ from one encoder to the next, as fresh symbols do."""
    scheme.symbols(1)
    return scheme.space.rng(("encoder", scheme.drawn[0]))


def _values_at(index: np.ndarray, values: np.ndarray, single: bool) -> Any:
    found = np.where(index < 0, np.nan, values[index])
    return float(found[0]) if single else found


def _neighbours_differ(codes: Vector) -> bool:
    return len(codes) < 2 or codes.scheme.similarity(codes[:-1], codes[1:], paired=True).max() < 1 - _LEAST_FALL


def _unsaturated(vectors: Vector, what: str) -> Vector:
    """An OR of very many terms is all ones, whatever they were."""
    scheme = vectors.scheme
    if not (scheme.space.isotropic or scheme.superposition.linear):
        for place in np.flatnonzero(scheme.similarity(vectors, vectors, paired=True) == 0):
            raise Unsupported(
                f"{what} {place} saturates a superposition in {scheme.name!r}, which then says nothing of it; "
                "raise dim or, for an OR, set max_density=0.5"
            )
    return vectors


class _Levels:
    """Each level takes some components from one symbol, and the rest from another."""

    def __init__(self, scheme: Scheme, values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> None:
        """The components stand in a random order from 0 to 1. Level i takes ``starts[i]:stops[i]`` from the second."""
        self.scheme, self.values = scheme, values
        space, ends = scheme.space, scheme.symbols(2).rows
        first, second = ends.array()[0], ends.array()[1]
        block = getattr(space, "block_size", 1)  # a block code stays one only if blocks move whole
        gaps = (np.abs(second.astype(np.complex128) - first) ** 2).reshape(-1, block).sum(axis=1)
        ranks = _fresh_stream(scheme).permutation(len(gaps))
        # Only where the two symbols differ does a step change anything, so the other components take up no room.
        room = gaps > 0.05 * gaps.mean()
        most = int(room.sum()) * (2 if starts.any() else 1) + (not starts.any())
        gradual = len(values) > most and space.holds_sums and not space.unit_components
        widths = (gaps if gradual else room) + 1e-12
        widths /= widths.sum()
        middles, widths = (np.cumsum(widths[np.argsort(ranks)])[ranks] - widths / 2).repeat(block), widths.repeat(block)
        if gradual:  # real components can move part of the way
            passed = [np.clip((edge[:, None] - middles) / widths + 0.5, 0, 1) for edge in (starts, stops)]
            array = first + (passed[1] - passed[0]) * (second - first)
        else:
            array = np.where((starts[:, None] <= middles) & (middles < stops[:, None]), second, first)
        self.vectors = Vector(scheme, space.wrap(array, ends))
        some = np.arange(0, len(values), 1 + len(values) // 128)
        if not (
            _neighbours_differ(self.vectors) and (scheme.nearest(self.vectors[some], self.vectors).index == some).all()
        ):
            fewer = f"{most:,} or fewer" if 2 <= most < len(values) else "fewer"
            raise Unsupported(
                f"{scheme.name!r} at dim {scheme.dim:,} cannot keep {len(values):,} levels apart, since two of its "
                f"symbols differ in only {room.sum():,} places; use {fewer} levels, or raise dim"
            )

    @staticmethod
    def _count(scheme: Scheme, levels: int) -> int:
        levels = whole_number(levels, "levels", 2)
        check_memory(8 * levels * a_scheme(scheme).space.real_dim, "the levels", "use fewer")
        return levels

    def decode(self, vectors: Vector) -> Any:
        """The value of the nearest level: a number, or an array for a batch."""
        vectors = self.scheme.own(vectors)
        return _values_at(self.scheme.nearest(vectors, self.vectors).index, self.values, vectors.single)


class LevelEncoder(_Levels):
    """Numbers from ``low`` to ``high``. Similarity falls in a straight line, to 0 between the two ends."""

    def __init__(self, scheme: Scheme, low: float = 0.0, high: float = 1.0, levels: int = 100) -> None:
        self.low, self.high = _NUMBER.parse("low", low), _NUMBER.parse("high", high)
        if not 0 < self.high - self.low < math.inf:
            raise VsaError(f"low must be below high, not {low} and {high}")
        shares = np.linspace(0, 1, self._count(scheme, levels))
        super().__init__(scheme, np.linspace(self.low, self.high, levels), np.zeros(levels), shares)

    def encode(self, values: Any) -> Vector:
        """The nearest level to a number, or to each of a list. Numbers out of range take the end levels."""
        shares = (np.clip(_numbers(values), self.low, self.high) - self.low) / (self.high - self.low)
        return self.vectors[np.rint(shares * (len(self.values) - 1)).astype(np.intp)]


class CircularEncoder(_Levels):
    """Numbers that repeat with a ``period``. Similarity falls in a straight line, to 0 at half a period."""

    def __init__(self, scheme: Scheme, period: float = 2 * math.pi, levels: int = 100) -> None:
        self.period = _POSITIVE.parse("period", period)
        turns = np.arange(self._count(scheme, levels)) / levels
        super().__init__(scheme, turns * self.period, np.maximum(2 * turns - 1, 0), np.minimum(2 * turns, 1))

    def encode(self, values: Any) -> Vector:
        count = len(self.values)
        return self.vectors[np.rint(_numbers(values) % self.period / self.period * count).astype(np.intp) % count]


def _phasors(scheme: Scheme, angles: np.ndarray) -> np.ndarray:
    return np.exp(1j * angles)


def _spectra(scheme: Scheme, angles: np.ndarray) -> np.ndarray:
    dim = angles.shape[1]
    spectrum = np.ones((len(angles), dim // 2 + 1), complex)  # the real frequencies cannot turn
    spectrum[:, 1 : (dim + 1) // 2] = np.exp(1j * angles[:, 1 : (dim + 1) // 2])
    return np.fft.irfft(spectrum, dim) * scheme.space.symbol_length


def _residues(scheme: Scheme, angles: np.ndarray) -> np.ndarray:
    modulus = getattr(scheme.space, "modulus", 1)
    return np.rint(angles * (modulus / (2 * math.pi))) % modulus


class FractionalPowerEncoder:
    """Any real number, as a power of one base vector, so that ``encode(a) * encode(b)`` is ``encode(a + b)``.

    The similarity of two numbers d apart is ``sinc(d / scale)`` or, with ``kernel="gaussian"``,
    ``exp(-(d / scale)^2 / 2)``. The binding must add angles: of components, of frequencies, or of residues.
    """

    def __init__(self, scheme: Scheme, scale: float = 1.0, kernel: str = "sinc") -> None:
        self.scheme, self.scale = a_scheme(scheme), _POSITIVE.parse("scale", scale)
        self.kernel = option("", choices=["sinc", "gaussian"]).parse("kernel", kernel)
        rng, dim = _fresh_stream(scheme), scheme.dim
        self._rates = rng.uniform(dim, -math.pi, math.pi) if self.kernel == "sinc" else rng.normal(dim)
        for self._form in (_phasors, _spectra, _residues):
            if self._adds():
                return
        raise Unsupported(
            f"{scheme.name!r} has no fractional powers, since its binding does not add angles; "
            "use a LevelEncoder, or a scheme such as fhrr or hrr"
        )

    def _powers(self, exponents: np.ndarray) -> Vector:
        check_memory(32 * exponents.size * self.scheme.dim, "the powers")
        array = self._form(self.scheme, np.outer(exponents, self._rates))
        return Vector(self.scheme, self.scheme.space.wrap(array), exponents.ndim == 0)

    def _adds(self) -> bool:
        """Whether binding adds exponents in this form, and different exponents give different vectors."""
        left, right = np.array([0.7, -12.3, 31.4]), np.array([9.1, 2.6, -7.9])
        try:
            total, first = self._powers(left + right), self._powers(left)
            added = self.scheme.similarity(first * self._powers(right), total, paired=True)
        except VsaError:  # the space does not hold this form
            return False
        return bool(added.min() > 0.85 > self.scheme.similarity(first, total, paired=True).min())

    def encode(self, values: Any) -> Vector:
        numbers = _numbers(values)
        if np.abs(numbers).max(initial=0) > 1e12 * self.scale:
            raise VsaError("past 1e12 times scale, an angle loses its precision; raise scale, or shift the numbers")
        return self._powers(numbers / self.scale)

    def decode(self, vectors: Vector, candidates: Any) -> Any:
        """The most similar of some numbers, such as ``np.linspace(0, 10, 101)``."""
        values, vectors = np.unique(_numbers(candidates)), self.scheme.own(vectors)
        codes = self.encode(values)
        if _neighbours_differ(codes):
            return _values_at(self.scheme.nearest(vectors, codes).index, values, vectors.single)
        # Similarity is flat at its peak, so close candidates are compared in float64.
        queries, points = (self.scheme.embed(each).astype(np.float64) for each in (vectors.as_batch(), codes))
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        check_memory(8 * len(queries) * len(points), "the similarities", "decode fewer at a time")
        index = np.where(queries.any(axis=1), (queries @ points.T).argmax(axis=1), -1)
        twins = np.flatnonzero(np.linalg.norm(np.diff(points, axis=0), axis=1) < 1e-6)
        for place in twins[np.isin(twins, index) | np.isin(twins + 1, index)]:
            raise Unsupported(
                f"{self.scheme.name!r} at dim {self.scheme.dim:,} gives {values[place]} and {values[place + 1]} the "
                "same vector; space the candidates more widely, or lower scale"
            )
        return _values_at(index, values, vectors.single)


class NgramEncoder:
    """A text as the superposition of its n-grams, where a b c is ``bind(quote(a, 2), quote(b, 1), c)``.

    A text is a string of characters or a tuple of words. `symbols` gains a fresh symbol for each new one.
    """

    def __init__(self, scheme: Scheme, n: int = 3, symbols: Codebook | None = None) -> None:
        check_ngrams(a_scheme(scheme), n)
        if symbols is not None and not isinstance(symbols, Codebook):
            raise VsaError(f"symbols must come from scheme.codebook(names), not be a {type(symbols).__name__}")
        self.scheme, self.n = scheme, int(n)
        self.symbols = scheme.codebook() if symbols is None else symbols
        scheme.own(self.symbols)

    def encode(self, texts: str | tuple[str, ...] | Iterable[str | Sequence[str]]) -> Vector:
        """One vector for a text, or a batch for a list of texts."""
        single = isinstance(texts, str | tuple)
        batch: list[Any] = [texts] if single or not isinstance(texts, Iterable) else list(texts)
        for place, text in enumerate(batch):
            if len(expected(text, str | tuple | list, "a text, as a string or a tuple of words")) < self.n:
                raise VsaError(f"text {place}, {text!r}, is too short to hold an n-gram of {self.n}")
        if not batch:
            return self.scheme.symbols(0)
        names, codes = _coded(batch)
        self.symbols.extend([name for name in names if name not in self.symbols])
        sums = NgramSums(self.symbols[names], self.n)
        check_memory(len(batch) * sums.text_bytes, "the texts' vectors", "encode fewer at a time")
        vectors = _unsaturated(self.scheme.stack(sums.batches(codes, np.cumsum([0, *map(len, batch)]))), "text")
        return vectors[0] if single else vectors


def _coded(texts: list[Any]) -> tuple[list[str], np.ndarray]:
    """The different characters or words, sorted, and the place among them of each in turn."""
    if all(isinstance(text, str) for text in texts):
        return character_codes("".join(texts))
    words = [word for text in texts for word in text]
    for word in words:
        if not isinstance(word, str):
            raise VsaError(f"a word must be a string, not {word!r}")
    places = {word: place for place, word in enumerate(sorted(set(words)))}
    return list(places), np.array([places[word] for word in words], np.int32)


class RecordEncoder:
    """A record as the superposition of ``bind(role of field, code of value)``.

    ``fields`` gives each field an encoder, or a codebook of its possible values. Fields may share one.
    """

    def __init__(self, scheme: Scheme, fields: Mapping[str, Encoder | Codebook]) -> None:
        if not isinstance(fields, Mapping) or not fields:
            raise VsaError("fields must be a dict from each field's name to an encoder or a codebook")
        for name, coder in fields.items():
            if getattr(coder, "scheme", None) != scheme or isinstance(coder, Vector):
                raise VsaError(f"the field {name!r} needs an encoder or a codebook of {scheme}")
        self.scheme, self.fields = scheme, dict(fields)
        self.roles = scheme.codebook(fields, scheme.roles(len(fields)))

    def encode(self, records: Mapping[str, Any] | Iterable[Mapping[str, Any]]) -> Vector:
        """One vector for a dict, or a batch for a list of them. A field that is absent or None is left out."""
        single = isinstance(records, Mapping)
        batch: list[Any] = [records] if single or not isinstance(records, Iterable) else list(records)
        columns: dict[str, dict[int, Any]] = {name: {} for name in self.fields}
        for place, record in enumerate(batch):
            expected(record, Mapping, "a record, as a dict from fields to values")
            filled = [(name, value) for name, value in record.items() if value is not None]
            if not filled:
                raise VsaError(f"record {place} fills no field")
            for name, value in filled:
                columns[self._known(name)][place] = value
        if not batch:
            return self.scheme.symbols(0)
        owners = np.array([place for column in columns.values() for place in column])
        check_memory(2 * len(owners) * self.scheme.binding.bytes_at_depth(1), "the fields", "encode fewer records")
        terms = self.scheme.stack(self._bound(name, [*column.values()]) for name, column in columns.items() if column)
        vectors = self.scheme.superpose(terms[np.argsort(owners, kind="stable")], groups=np.bincount(owners))
        return _unsaturated(vectors, "record")[0 if single else slice(None)]

    def _known(self, field: str) -> str:
        return one_of(expected(field, str, "the name of a field"), "field", self.fields)

    def _bound(self, field: str, values: list[Any]) -> Vector:
        coder = self.fields[field]
        try:
            codes = coder[[str(value) for value in values]] if isinstance(coder, Codebook) else coder.encode(values)
        except VsaError as error:
            raise VsaError(f"in the field {field!r}: {error}") from None
        return self.scheme.bind(self.roles[field], codes)

    def decode(self, vectors: Vector, field: str, *more: Any) -> Any:
        """The value of one field, for a vector or each of a batch. ``more`` goes to its encoder's ``decode``."""
        coder = self.fields[self._known(field)]
        filler = self.scheme.unbind(self.roles[field], vectors)
        if isinstance(coder, Codebook):
            return coder.names_at(self.scheme.nearest(filler, coder).index[0 if filler.single else slice(None)])
        if not hasattr(coder, "decode"):
            raise Unsupported(f"the encoder of the field {field!r} cannot decode")
        return coder.decode(filler, *more)
