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
from vsa_bench.structures.counted_sums import BATCH_BYTES, RecordSums
from vsa_bench.structures.ngrams import NgramSums, character_codes, check_ngrams
from vsa_bench.structures.powers import has_powers, powers

_NUMBER, _POSITIVE = option(0.0), option(1.0, minimum=1e-300)
_LEAST_FALL = 1e-5
"""The fall in similarity that a search in float32 is sure to see."""


class ValueEncoder(Protocol):
    scheme: Scheme

    def encode(self, values: Any) -> Vector: ...


def _numbers(values: Any, width: int = 1) -> np.ndarray:
    """One number or a list of them or, with a width above 1, one point or a list of points."""
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.array(None)
    if width == 1 and array.shape[1:] == (1,):  # a table of one column
        array = array[:, 0]
    if array.dtype.kind not in "biuf" or array.ndim > 1 + (width > 1) or (width > 1 and array.shape[-1:] != (width,)):
        wanted = "a number or a flat list of numbers" if width == 1 else f"{width} numbers, or rows of {width}"
        raise VsaError(f"expected {wanted}, not {repr(values)[:80]}")
    if not np.isfinite(array).all():
        raise VsaError("cannot encode NaN or infinity")
    return array.astype(np.float64)


def _fresh_stream(scheme: Scheme) -> Stream:
    """Draws that differ from one encoder to the next, as fresh symbols do."""
    scheme.symbols(1)
    return scheme.space.rng(("encoder", scheme.drawn[0]))


def _values_at(index: np.ndarray, values: np.ndarray, single: bool) -> Any:
    found = np.where(index < 0, np.nan, values[index].T).T
    return found[0].tolist() if single else found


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

    def _places(self, numbers: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def encode(self, values: Any) -> Vector:
        """The level nearest to one number, or a batch for ``values`` of shape (count,)."""
        return self.vectors[self._places(_numbers(values))]

    def decode(self, vectors: Vector) -> Any:
        """The value of the nearest level: a number for one vector, or of shape (count,) for a batch of ``vectors``."""
        vectors = self.scheme.own(vectors)
        return _values_at(self.scheme.nearest(vectors, self.vectors).index, self.values, vectors.single)


class LevelEncoder(_Levels):
    """Numbers from ``low`` to ``high``. Similarity falls in a straight line, to 0 between the two ends.

    Args:
        scheme: Gives the two symbols between which the levels lie.
        low, high: The range. Numbers out of it take the end levels.
        levels: How many there are. ``vectors`` holds them, and ``values`` their numbers.

    >>> import vsa_bench as vsa
    >>> heat = LevelEncoder(vsa.scheme("bsc", 1024), -20, 40, levels=13)
    >>> heat.decode(heat.encode([4, 99])).tolist()
    [5.0, 40.0]
    """

    def __init__(self, scheme: Scheme, low: float = 0.0, high: float = 1.0, levels: int = 100) -> None:
        self.low, self.high = _NUMBER.parse("low", low), _NUMBER.parse("high", high)
        if not 0 < self.high - self.low < math.inf:
            raise VsaError(f"low must be below high, not {low} and {high}")
        shares = np.linspace(0, 1, self._count(scheme, levels))
        super().__init__(scheme, np.linspace(self.low, self.high, levels), np.zeros(levels), shares)

    def _places(self, numbers: np.ndarray) -> np.ndarray:
        shares = (np.clip(numbers, self.low, self.high) - self.low) / (self.high - self.low)
        return np.rint(shares * (len(self.values) - 1)).astype(np.intp)


class CircularEncoder(_Levels):
    """Numbers that repeat with a ``period``. Similarity falls in a straight line, to 0 at half a period.

    Args:
        scheme: Gives the two symbols between which the levels lie.
        period: The distance at which numbers are the same.
        levels: How many there are in a period.

    >>> import vsa_bench as vsa
    >>> hour = CircularEncoder(vsa.scheme("bsc", 1024), period=24, levels=24)
    >>> hour.decode(hour.encode(25))
    1.0
    """

    def __init__(self, scheme: Scheme, period: float = 2 * math.pi, levels: int = 100) -> None:
        self.period = _POSITIVE.parse("period", period)
        turns = np.arange(self._count(scheme, levels)) / levels
        super().__init__(scheme, turns * self.period, np.maximum(2 * turns - 1, 0), np.minimum(2 * turns, 1))

    def _places(self, numbers: np.ndarray) -> np.ndarray:
        count = len(self.values)
        return np.rint(numbers % self.period / self.period * count).astype(np.intp) % count


class FractionalPowerEncoder:
    """Any real number, as a power of one base vector, so that ``encode(a) * encode(b)`` is ``encode(a + b)``.

    Args:
        scheme: Its binding must add angles: of components, of frequencies, or of residues.
        scale, kernel: The similarity of two numbers d apart is ``sinc(d / scale)`` or, with ``"gaussian"``,
            ``exp(-(d / scale)^2 / 2)``.
        dimensions: The coordinates of a point. Each has its own base, and their powers are bound, so their
            similarities multiply.

    >>> import vsa_bench as vsa
    >>> place = FractionalPowerEncoder(vsa.scheme("fhrr", 1024), dimensions=2)
    >>> place.decode(place.encode([1, 2]) * place.encode([3, 0.5]), [[1, 2], [4, 2.5], [2.5, 4]])
    [4.0, 2.5]
    """

    def __init__(self, scheme: Scheme, scale: float = 1.0, kernel: str = "sinc", dimensions: int = 1) -> None:
        self.scheme, self.scale = a_scheme(scheme), _POSITIVE.parse("scale", scale)
        self.kernel = option("", choices=["sinc", "gaussian"]).parse("kernel", kernel)
        self.dimensions = whole_number(dimensions, "dimensions", 1)
        check_memory(12 * self.dimensions * scheme.dim, "the bases")
        rng, shape = _fresh_stream(scheme), (self.dimensions, scheme.dim)
        self._rates = rng.uniform(shape, -math.pi, math.pi) if self.kernel == "sinc" else rng.normal(shape)
        if not has_powers(scheme):
            raise Unsupported(
                f"{scheme.name!r} has no fractional powers, since its binding does not add angles; "
                "use a LevelEncoder, or a scheme such as fhrr or hrr"
            )

    def encode(self, values: Any) -> Vector:
        """One vector for a number or a point, or a batch for ``values`` of shape (count,) or (count, dimensions)."""
        numbers = _numbers(values, self.dimensions)
        if np.abs(numbers).max(initial=0) > 1e12 * self.scale:
            raise VsaError("past 1e12 times scale, an angle loses its precision; raise scale, or shift the numbers")
        exponents = numbers.reshape(-1, self.dimensions) / self.scale
        check_memory(2 * len(exponents) * self.scheme.space.symbol_bytes, "the powers")
        step = max(1, BATCH_BYTES // 32 // self.scheme.dim)
        blocks = (exponents[first : first + step] for first in range(0, len(exponents), step))
        vectors = self.scheme.stack(powers(self.scheme, block @ self._rates) for block in blocks)
        return vectors[0] if numbers.ndim == (self.dimensions > 1) else vectors

    def decode(self, vectors: Vector, candidates: Any) -> Any:
        """The most similar candidate for one vector, or an array of them for a batch.

        Args:
            vectors: One vector or a batch.
            candidates: Of shape (count,), such as ``np.linspace(0, 10, 101)``, or (count, dimensions).
        """
        values = np.array(_numbers(candidates, self.dimensions), ndmin=1 + (self.dimensions > 1))
        values, vectors = np.unique(values, axis=0), self.scheme.own(vectors)
        codes = self.encode(values)
        if self.dimensions == 1 and _neighbours_differ(codes):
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

    Args:
        scheme: Its quotation must keep order.
        n: The length of an n-gram.
        symbols: The codebook of characters or words, which gains a fresh symbol for each new one.

    >>> import vsa_bench as vsa
    >>> grams = NgramEncoder(s := vsa.scheme("map", 1024), n=3)
    >>> int(s.cleanup(grams.encode("a brown box"), grams.encode(["the brown fox", "der braune Fuchs"])).index)
    0
    """

    def __init__(self, scheme: Scheme, n: int = 3, symbols: Codebook | None = None) -> None:
        check_ngrams(a_scheme(scheme), n)
        if symbols is not None and not isinstance(symbols, Codebook):
            raise VsaError(f"symbols must come from scheme.codebook(names), not be a {type(symbols).__name__}")
        self.scheme, self.n = scheme, int(n)
        self.symbols = scheme.codebook() if symbols is None else symbols
        scheme.own(self.symbols)

    def encode(self, texts: str | tuple[str, ...] | Iterable[str | Sequence[str]]) -> Vector:
        """One vector for a text, or a batch for many.

        Args:
            texts: A string or a tuple of words; or a list, array or column of those.
        """
        single = isinstance(texts, str | tuple)
        if hasattr(texts, "__array__"):  # in a table, the cells of a row are its words
            cells = np.asarray(texts)
            texts = (cells[:, 0] if cells.shape[1:] == (1,) else cells).tolist()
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


def _cells(column: Any) -> np.ndarray:
    """A column of a DataFrame, with None or NaN wherever it is missing."""
    cells = column.to_numpy()
    return np.where(column.isna(), np.array(None), cells) if cells.dtype == object else cells


def _is_filled(cells: np.ndarray) -> np.ndarray:
    if cells.dtype != object:
        return cells == cells
    return np.array([not (cell is None or (isinstance(cell, float | np.floating) and cell != cell)) for cell in cells])


def _name_in(codebook: Codebook, value: Any) -> str:
    """In an array, or beside a missing cell, a whole number has become a float."""
    whole = isinstance(value, float) and value.is_integer() and str(value) not in codebook
    return str(int(value) if whole else value)


class RecordEncoder:
    """A record as the superposition of ``bind(role of field, code of value)``.

    Args:
        scheme: Gives a fresh role to each field.
        fields: For each field's name, an encoder, or a codebook of its possible values. Fields may share one.

    >>> import vsa_bench as vsa
    >>> level = LevelEncoder(s := vsa.scheme("bsc", 4096), 0, 4, levels=5)
    >>> sensors = RecordEncoder(s, {"x": level, "y": level, "z": level})
    >>> sensors.decode(sensors.encode(np.array([[0, 4, 2], [3, 1, np.nan]])), "y").tolist()
    [4.0, 1.0]
    """

    def __init__(self, scheme: Scheme, fields: Mapping[str, ValueEncoder | Codebook]) -> None:
        if not isinstance(fields, Mapping) or not fields:
            raise VsaError("fields must be a dict from each field's name to an encoder or a codebook")
        for name, coder in fields.items():
            if getattr(coder, "scheme", None) != scheme or isinstance(coder, Vector):
                raise VsaError(f"the field {name!r} needs an encoder or a codebook of {scheme}")
        self.scheme, self.fields = scheme, dict(fields)
        self.roles = scheme.codebook(fields, scheme.roles(len(fields)))

    def encode(self, records: Any) -> Vector:
        """One vector for a dict, or a batch for many. A field that is absent, None or NaN is left out.

        Args:
            records: A dict, a list of dicts, a DataFrame, or an array of shape (records, fields) or (fields,).
        """
        single = isinstance(records, Mapping) or (isinstance(records, np.ndarray) and records.ndim == 1)
        count, columns = self._columns(records)
        filled = np.zeros((count, len(self.fields)), bool)
        for place, name in enumerate(self.fields):
            filled[:, place] = _is_filled(columns[name]) if name in columns else False
        for place in np.flatnonzero(~filled.any(axis=1)).tolist():
            raise VsaError(f"record {place} fills no field")
        check_memory(8 * count * self.scheme.space.real_dim, "the records' vectors", "encode fewer at a time")
        fresh = sum(not isinstance(coder, _Levels | Codebook) for coder in self.fields.values())  # a code for each cell
        step = max(1, int(BATCH_BYTES // max(fresh * self.scheme.space.symbol_bytes, 16 * len(self.fields))))
        blocks = (slice(first, first + step) for first in range(0, count, step))
        vectors = self.scheme.stack(self._encoded(columns, filled, block) for block in blocks)
        return _unsaturated(vectors, "record")[0 if single else slice(None)]

    def _columns(self, records: Any) -> tuple[int, dict[str, np.ndarray]]:
        """The number of records, and an array of that length for each field that is given."""
        if hasattr(records, "columns"):
            frame = records.rename(columns=str)
            return len(frame), {self._known(name): _cells(frame[name]) for name in frame.columns}
        if isinstance(records, np.ndarray) and not (records.size and isinstance(records.flat[0], Mapping)):
            if records.ndim not in (1, 2) or records.shape[-1] != len(self.fields):
                raise VsaError(
                    f"expected a column for each of the {len(self.fields)} fields, not shape {records.shape}"
                )
            return len(table := np.atleast_2d(records)), dict(zip(self.fields, table.T, strict=True))
        batch = [records] if isinstance(records, Mapping) or not isinstance(records, Iterable) else list(records)
        columns = {name: np.full(len(batch), None, object) for name in self.fields}
        for place, record in enumerate(batch):
            for name, value in expected(record, Mapping, "a record, as a dict from fields to values").items():
                if value is not None:
                    columns[self._known(name)][place] = value
        return len(batch), columns

    def _known(self, field: str) -> str:
        return one_of(expected(field, str, "the name of a field"), "field", self.fields)

    def _encoded(self, columns: dict[str, np.ndarray], filled: np.ndarray, block: slice) -> Vector:
        places = np.full(filled[block].shape, -1, np.int32)
        codes: list[Vector] = []
        starts: dict[int, int] = {}  # of each batch of codes among them all
        size = 0
        for field, (name, present) in enumerate(zip(self.fields, filled[block].T, strict=True)):
            if present.any():
                own, index = self._coded(name, columns[name][block][present])
                if id(own) not in starts:
                    starts[id(own)], size = size, size + len(own)
                    codes.append(own)
                places[present, field] = starts[id(own)] + index
        return RecordSums(self.roles.vectors, self.scheme.stack(codes)).encode(places)

    def _coded(self, field: str, cells: np.ndarray) -> tuple[Vector, Any]:
        """A batch of codes, and the place in it of each value."""
        coder, values = self.fields[field], cells.tolist() if cells.dtype.kind in "OU" else cells
        try:
            if isinstance(coder, Codebook):
                return coder.vectors, np.array([coder.index(_name_in(coder, value)) for value in cells.tolist()])
            if isinstance(coder, _Levels) and type(coder).encode is _Levels.encode:
                return coder.vectors, coder._places(_numbers(values))
            return coder.encode(cells.tolist()), np.arange(len(cells))
        except VsaError as error:
            raise VsaError(f"in the field {field!r}: {error}") from None

    def decode(self, vectors: Vector, field: str, *more: Any) -> Any:
        """The value of one field, or a list or array of them for a batch.

        Args:
            vectors: One record or a batch.
            field: Its name.
            more: Goes to the ``decode`` of the field's encoder.
        """
        coder = self.fields[self._known(field)]
        filler = self.scheme.unbind(self.roles[field], vectors)
        if isinstance(coder, Codebook):
            return coder.names_at(self.scheme.nearest(filler, coder).index[0 if filler.single else slice(None)])
        if not hasattr(coder, "decode"):
            raise Unsupported(f"the encoder of the field {field!r} cannot decode")
        return coder.decode(filler, *more)
