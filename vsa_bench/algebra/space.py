"""Vector spaces: how symbols are drawn, held, added and compared."""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.cells import Cells
from vsa_bench.algebra.part import Part
from vsa_bench.algebra.rows import Bits, Dense, Integers, Rows, returned_rows
from vsa_bench.algebra.stream import Stream
from vsa_bench.errors import VsaError, check_memory
from vsa_bench.returns import returned_numbers, wrong_return


class Space(Part):
    """Rows of ``dim`` real or complex numbers, compared by cosine. A subclass need only `draw`.

    Args:
        dim: The components of a vector. An array of vectors has the shape (count, dim).
        settings: The value of each option.
        key: Fixes `rng`.

    >>> import vsa_bench as vsa
    >>> class Normal(Space):
    ...     def draw(self, count, rng):
    ...         return rng.normal((count, self.dim))
    >>> space = Normal(8, {}, 0)
    >>> rows = space.wrap(space.draw(3, Stream(0)))
    >>> space.similarities(rows, rows).shape, space.stored_bits(rows)
    ((3, 3), 256.0)
    >>> space.validate(points := space.embed(rows))
    >>> space.nearest(space.symbols_near(points, rows), space.unembed(points, rows))[0].tolist()
    [0, 1, 2]
    >>> twice = space.add(rows, space.hold(points))
    >>> len(space.normalize(space.add_up(space.join([rows, twice]), np.array([3, 6]), None)))
    2
    >>> alike = space.held(space.draw_correlated, space.draw_correlated(5, 0.5, Stream(0)), 5)
    >>> space.comparable(rows, alike)[2], space.comparison_operations(), space.cells(rows)
    (8, 8, None)
    >>> type(vsa.scheme("tpr").space).shape_for(512, items=20, keys=40, vocab=1000, kept=1.0)
    {'role_dim': 40}
    """

    kind: ClassVar[str] = "real"
    """Operations and noise models say which kinds they work on."""
    dtype: ClassVar[type] = np.float32
    """The type of the array form. Any real type becomes float32, and any complex one complex64."""
    forms: ClassVar[tuple[type[Rows], ...]] = (Dense,)
    """The forms that a saved codebook may hold."""
    holds_sums: ClassVar[bool] = True
    """Whether a plain sum of vectors is a vector of the space."""
    isotropic: bool = True
    """Whether symbols are dense, independent and of about one length, as capacity theory assumes."""
    unit_components: ClassVar[bool] = False
    """Whether every component of a symbol has magnitude 1."""
    noise_models: ClassVar[Mapping[str, type]] = {}
    """This space's own meanings for noise models, by name."""
    by_cosine: ClassVar[bool] = True
    """Whether `similarities` is the cosine of `comparable`. It is worked out for each subclass."""

    _shortcuts = {"nearest": ("embed", "comparable", "similarities")}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if np.issubdtype(cls.dtype, np.inexact):  # kernels read single precision
            cls.dtype = np.complex64 if np.issubdtype(cls.dtype, np.complexfloating) else np.float32
        measures = (method for _, method in cls._definitions("similarities") if not hasattr(method, "stands_for"))
        cls.by_cosine = next(measures) is Space.similarities

    def __init__(self, dim: int, settings: dict[str, Any], key: int) -> None:
        super().__init__(settings, key)
        self.dim = dim

    @classmethod
    def shape_for(cls, dim: int, items: int, keys: int, vocab: int, kept: float) -> dict[str, Any]:
        """Options that suit a ``dim`` for ``items`` pairs, of so many possible ``keys`` and a ``vocab`` of fillers.

        ``kept`` is the similarity that noise leaves. These replace `defaults_for`, and the user's own come first.
        """
        return {}

    @property
    def real_dim(self) -> int:
        """The size that charts show, where a complex component counts as two."""
        return self.dim * (2 if issubclass(self.dtype, np.complexfloating) else 1)

    @property
    def dense(self) -> bool:
        """Whether any row of real or complex numbers is a vector here, and stands for itself, as noise assumes."""
        plain = type(self).embed is Space.embed and type(self).validate is Space.validate
        return plain and self.holds_sums and issubclass(self.dtype, np.inexact)

    @property
    def independent(self) -> bool:
        """Whether each symbol is drawn without regard to the others."""
        return self.isotropic

    @property
    def symbol_bytes(self) -> float:
        """The memory that one drawn symbol takes."""
        return self.dim * np.dtype(self.dtype).itemsize

    @property
    def symbol_length(self) -> float:
        """The length that `normalize` gives."""
        return math.sqrt(self.dim) if self.unit_components else 1.0

    def draw(self, count: int, rng: Stream) -> Rows | np.ndarray:
        """``count`` fresh symbols, by draws from ``rng``."""
        raise NotImplementedError

    def draw_correlated(self, count: int, correlation: float, rng: Stream) -> Rows | np.ndarray:
        """``count`` symbols whose expected similarity is ``correlation``: each copies part of one prototype.

        The draws come from ``rng``.
        """
        own = self.wrap(self.draw(count + 1, rng))
        array = own.array()
        shared = rng.uniform(array[1:].shape) < math.sqrt(correlation)
        return self.wrap(np.where(shared, array[0], array[1:]), own)

    def wrap(self, result: Rows | np.ndarray, like: Rows | None = None) -> Rows:
        """Hold a ``result`` that a plugin returned. ``like`` gives the layout, in a space that has several."""
        if isinstance(result, Rows):
            return result
        array = np.asarray(result)
        if array.ndim != 2 or array.shape[1] != self.dim:
            raise VsaError(f"expected rows of {self.dim} components, not an array of shape {array.shape}")
        if array.dtype.kind == "c" and not issubclass(self.dtype, np.complexfloating):
            raise VsaError(f"a {self.kind} space cannot hold complex numbers")
        ready = array.dtype == self.dtype and array.flags.carray
        held = self.hold(array if ready else np.array(array, self.dtype, order="C"))
        return returned_rows(self.hold, held, len(array))

    def held(self, method: Any, result: Any, count: int, like: Rows | None = None) -> Rows:
        """`wrap`, with its ``like``, for the ``count`` vectors in the ``result`` of a plugin's ``method``.

        An error names the method.
        """
        if isinstance(result, Rows):
            shape = count, (self.dim + 63) // 64 if type(result) is Bits else self.dim
            if result.values.shape == shape:
                return result
            # A space's own form has any width, and so has a point of its embedding, which is passed in as Dense.
            fixed = type(result) in (Dense, Integers, Bits) and type(self).wrap is Space.wrap
            if fixed and (like is None or result.values.shape[1:] != like.values.shape[1:]):
                raise wrong_return(method, result, f"values of shape {shape}")
            return returned_rows(method, result, count)
        try:
            if len(rows := self.wrap(result, like)) == count:
                return rows
            reason = ""
        except (VsaError, TypeError, ValueError) as error:
            reason = f": {error}"
        raise wrong_return(method, result, f"one row for each vector, {count:,} in all{reason}")

    def hold(self, array: np.ndarray) -> Rows:
        """The best form for an array of the right shape and type."""
        return Dense(array)

    def validate(self, array: np.ndarray) -> None:
        """Raise `VsaError` if a user's finite array is not in this space."""

    def join(self, parts: list[Rows]) -> Rows:
        """One batch from several ``parts``."""
        form = type(parts[0])
        if all(type(part) is form for part in parts):
            return form.join(parts)
        return self.wrap(np.concatenate([part.array() for part in parts]))

    def embed(self, rows: Rows, like: Rows | None = None) -> np.ndarray:
        """The centred real embedding of ``rows``, in which similarity is the cosine.

        It is float32 of shape (count, width). ``like`` gives the layout, in a space that has several.
        """
        array = rows.array()
        return array.view(np.float32) if array.dtype == np.complex64 else array.astype(np.float32, copy=False)

    def unembed(self, points: np.ndarray, like: Rows) -> Rows:
        """Any ``points`` of the embedding, of shape (count, width), as rows that a linear binding accepts.

        They have the layout of ``like``, and `embed` gives the points back.
        """
        return Dense(points.view(np.complex64) if issubclass(self.dtype, np.complexfloating) else points)

    def symbols_near(self, points: np.ndarray, like: Rows) -> Rows:
        """The symbols nearest to ``points`` of the embedding, which are laid out as those of ``like`` are."""
        return self.normalize(self.unembed(points, like))

    def comparable(self, left: Rows, right: Rows) -> tuple[np.ndarray, np.ndarray, int]:
        """``left`` and ``right`` as `vsa_bench.kernels.cosine` takes them, and the components in a row."""
        points = embedded(self, left)
        return points, embedded(self, right), points.shape[1]

    def similarities(self, left: Rows, right: Rows) -> np.ndarray:
        """The cosine of every pair, of shape (len(``left``), len(``right``)).

        An override is the space's measure of similarity, in searches too.
        """
        return kernels.cosine.matrix(*compared(self, left, right))

    def nearest(self, queries: Rows, codebook: Rows) -> tuple[np.ndarray, np.ndarray] | None:
        """For each of the ``queries``, the first row of the ``codebook`` with the highest cosine, and that cosine.

        Both have the shape (queries,), and a zero query gets the index -1. Return None to have the codebook searched in
        blocks, by `similarities`.
        """
        return kernels.cosine.nearest(*compared(self, queries, codebook)) if self.by_cosine else None

    def add(self, left: Rows, right: Rows) -> Rows:
        """``left`` plus ``right``, row by row; a batch of one row is repeated."""
        if type(left) is type(right):
            return left.like(kernels.batches.elementwise(np.add, left.values, right.values))
        return Dense(left.array() + right.array())

    def add_up(self, rows: Rows, ends: np.ndarray, weights: np.ndarray | None) -> Rows:
        """The sum of each run of ``rows``, with any ``weights`` of shape (count,). Run g is ``ends[g - 1]:ends[g]``."""
        kind = np.complex64 if rows.values.dtype.kind == "c" else np.float32
        if weights is None and len(rows) == 1 == len(ends) and rows.values.dtype == kind:
            return rows
        values = rows.values.astype(kind, copy=False).view(np.float32)
        return rows.like(weighted_sums(values, values.shape[1], ends, weights).view(kind))

    def normalize(self, rows: Rows) -> Rows:
        """The ``rows``, each rescaled to the length of a symbol."""
        units = kernels.dense.normalize(rows.values.view(np.float32))
        if self.symbol_length != 1:
            units *= np.float32(self.symbol_length)
        return rows.like(units.view(rows.values.dtype))

    def stored_bits(self, rows: Rows) -> float:
        """The bits that one of these ``rows`` needs, whatever type holds it here."""
        return 8.0 * rows.values.shape[1] * np.dtype(self.dtype).itemsize

    def cells(self, rows: Rows) -> Cells | None:
        """The code in which these ``rows`` take `stored_bits`, for faults of bits; None if they are reals.

        It has three parts: whole numbers of shape (vectors, cells), the bits of each, and a function from any such
        numbers to an array of vectors.
        """
        return None

    def comparison_operations(self) -> float:
        """The multiply-adds, or their like, that compare a query with one symbol."""
        return self.real_dim

    def read_through(self, convert: Callable[[np.ndarray], np.ndarray]) -> None:
        """Pass every similarity that this one instance gives through a function, in searches too."""
        exact = self.similarities

        def similarities(left: Rows, right: Rows) -> np.ndarray:
            scores = exact(left, right)
            return returned_numbers(convert, convert(scores), np.shape(scores)).astype(np.float32, copy=False)

        vars(self).update(similarities=similarities, by_cosine=False, nearest=lambda queries, codebook: None)


def embedded(space: Space, rows: Rows) -> np.ndarray:
    """`Space.embed`, checked."""
    if not (getattr(points := space.embed(rows), "ndim", 0) == 2 and len(points) == len(rows.values)):
        raise wrong_return(space.embed, points, f"an array with one row for each vector, {len(rows):,} in all")
    return points


def compared(space: Space, left: Rows, right: Rows) -> tuple[np.ndarray, np.ndarray, int]:
    """`Space.comparable`, checked."""
    if not (isinstance(found := space.comparable(left, right), tuple) and len(found) == 3):
        raise wrong_return(space.comparable, found, "two arrays and the number of components")
    return found


def weighted_sums(values: np.ndarray, width: int, ends: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """float32 sums of runs of packed or unpacked rows, added in float64."""
    check_memory(4 * len(ends) * width, "the sums")
    out = np.empty((len(ends), width), np.float32)
    if weights is None and values.dtype == np.float32:
        kernels.sums.plain(values, ends, out)
    else:
        kernels.sums.weighted(values, np.ones(len(values)) if weights is None else weights, ends, out)
    return out
