"""A scheme: the calls that users make, checked and passed to its parts."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np

from vsa_bench.algebra.blueprint import Blueprint
from vsa_bench.algebra.cleanup import Cleanup, cleaned
from vsa_bench.algebra.codebook import Codebook
from vsa_bench.algebra.groups import ends_of_runs, runs_by_label
from vsa_bench.algebra.operations import Binding, Quotation, Superposition
from vsa_bench.algebra.rows import Rows, plain_array, returned_rows
from vsa_bench.algebra.search import Found, nearest, paired_similarities, returned_found, similarities
from vsa_bench.algebra.space import Space, embedded
from vsa_bench.algebra.stream import KEY_MASK, Stream, derive
from vsa_bench.algebra.trace_map import Encoding
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import checked_seed, finite_numbers, flag, whole_number
from vsa_bench.errors import VsaError, check_memory

Vectors = Vector | Codebook | Sequence[Vector]

MAX_POSITIONS = 1 << 24
_DRAWING = threading.Lock()


class Scheme:
    """A space with its four operations, at one size and seed. Make one with `vsa_bench.scheme`.

    Where a call takes vectors, it takes a `Vector` (one, or a batch), a `Codebook`, or a list of them.

    >>> import vsa_bench
    >>> s = vsa_bench.scheme("map", 256)
    >>> role, words = s.roles(1)[0], s.symbols(5)
    >>> int(s.cleanup(s.unbind(role, s.bind(role, words[3])), words).index)
    3
    """

    def __init__(self, blueprint: Blueprint, dim: int, seed: int, drawn: Sequence[int] = (0, 0)) -> None:
        self.blueprint, self.seed, self.drawn = blueprint, checked_seed(seed), list(drawn)
        self._key = key = derive(self.seed)
        space, binding, superposition, quotation, cleanup = blueprint.choices
        self.space: Space = space.part(dim, space.settings, key ^ 1)
        self.binding: Binding = binding.part(self.space, binding.settings, key ^ 2)
        self.superposition: Superposition = superposition.part(self.space, superposition.settings, key ^ 3)
        self.quotation: Quotation = quotation.part(self.space, quotation.settings, key ^ 4)
        self.decoder: Cleanup = cleanup.part(self.space, cleanup.settings, key ^ 5)
        self.asked_dim, self.dim = dim, self.space.dim

    @property
    def name(self) -> str:
        """The scheme string, with its options and replaced parts."""
        return self.blueprint.spec

    def reseeded(self, seed: int) -> Scheme:
        """The same scheme with all its randomness drawn afresh.

        Args:
            seed: Fixes every draw.

        Returns:
            A scheme whose vectors mix with this one's only if the seed is the same.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> s.reseeded(7)
        scheme('map', dim=256, seed=7)
        """
        return Scheme(self.blueprint, self.asked_dim, seed)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scheme) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[str, int, int]:
        return self.blueprint.algebra, self.dim, self.seed

    def __reduce__(self) -> tuple[Any, ...]:
        return Scheme, (self.blueprint, self.asked_dim, self.seed, self.drawn)

    def __repr__(self) -> str:
        return f"scheme({self.name!r}, dim={self.dim}, seed={self.seed})"

    # Making and reading vectors

    def symbols(self, count: int) -> Vector:
        """Draw fresh symbols.

        Args:
            count: How many.

        Returns:
            A batch of that length.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> s.to_numpy(s.symbols(3)).shape
        (3, 256)
        """
        return self._draw(self.space.draw, 0, count)

    def roles(self, count: int) -> Vector:
        """Draw fresh roles. In some schemes these differ from symbols.

        Args:
            count: How many.

        Returns:
            A batch of that length.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> len(s.roles(4))
        4
        """
        return self._draw(self.binding.draw_roles, 1, count)

    def _draw(self, draw: Callable[[int, Stream], Any], kind: int, count: int) -> Vector:
        count = whole_number(count, "the number of vectors")
        check_memory(count * self.space.symbol_bytes, "the vectors drawn")
        with _DRAWING:
            position = self.drawn[kind]
            self.drawn[kind] += count
        key = (self._key + (2 * position + kind + 1) * 0x5851F42D4C957F2D) & KEY_MASK
        return Vector(self, self.space.held(draw, draw(count, Stream(key, position)), count))

    def codebook(self, names: Iterable[str] = (), vectors: Vectors | None = None) -> Codebook:
        """Give vectors names.

        Args:
            names: n different strings.
            vectors: A batch of n, or an array or tensor as for `from_numpy`. By default, fresh symbols.

        Returns:
            A `Codebook`, which gives a vector for a name.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> book = s.codebook(["cat", "dog"])
        >>> int(s.cleanup(book["dog"], book).index)
        1
        """
        return Codebook(self, names, vectors)

    def to_numpy(self, vectors: Vectors) -> np.ndarray:
        """Copy vectors into an array.

        Args:
            vectors: One vector, or a batch of n.

        Returns:
            A new, unpacked array of shape (components,) or (n, components). Bits are shown as -1 and +1 in a dense
            space, and as 0 and 1 in a sparse one.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> s.to_numpy(s.symbols(2)[0]).shape
        (256,)
        """
        vectors = self.own(vectors)
        array = vectors.rows.array()
        if np.may_share_memory(array, vectors.rows.values):
            array = array.copy()
        return array[0] if vectors.single else array

    def from_numpy(self, array: Any, like: Vector | None = None) -> Vector:
        """Undo `to_numpy`.

        Args:
            array: An array or tensor of finite numbers, of shape (components,) or (n, components). It is copied.
            like: Gives the layout where the length does not, as for tensor products.

        Returns:
            One vector, or a batch of n.

        >>> import vsa_bench
        >>> import numpy as np
        >>> s = vsa_bench.scheme("map", 256)
        >>> len(s.from_numpy(np.ones((2, 256))))
        2
        """
        given = finite_numbers(plain_array(array, "an array of vectors"), "an array of vectors", "iufc")
        if given.ndim not in (1, 2):
            raise VsaError(f"expected one vector or rows of vectors, not an array of shape {given.shape}")
        table = np.atleast_2d(given).copy()
        self.space.validate(table)
        return Vector(self, self.space.wrap(table, None if like is None else self.own(like).rows), given.ndim == 1)

    def embed(self, vectors: Vectors) -> np.ndarray:
        """Give the centred real embedding, in which `similarity` is the cosine.

        Args:
            vectors: One vector, or a batch of n.

        Returns:
            A new float32 array of shape (width,) or (n, width). A complex component takes two places.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("fhrr", 256)
        >>> s.embed(s.symbols(3)).shape
        (3, 512)
        """
        vectors = self.own(vectors)
        points = np.array(embedded(self.space, vectors.rows))
        return points[0] if vectors.single else points

    def stack(self, vectors: Iterable[Vector]) -> Vector:
        """Join vectors and batches.

        Args:
            vectors: Any number of either.

        Returns:
            One batch of them all, in order.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> len(s.stack([s.symbols(2), s.symbols(1)[0]]))
        3
        """
        parts = [self.own(vector) for vector in (vectors if isinstance(vectors, Iterable) else [vectors])]
        if not parts:
            return self.symbols(0)
        totals = None
        if any(part.totals is not None for part in parts):
            totals = self.space.join([self._totals(part) for part in parts])
        return Vector(self, self.space.join([part.rows for part in parts]), False, totals)

    def own(self, vectors: Vectors) -> Vector:
        """Check that vectors are of this scheme, and raise `VsaError` if not.

        Args:
            vectors: A `Vector`, a `Codebook`, or a list of them.

        Returns:
            The same as a `Vector`.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> len(s.own(s.codebook(["a", "b"])))
        2
        """
        if type(vectors) is not Vector:
            if isinstance(vectors, Codebook):
                return self.own(vectors.vectors)
            if isinstance(vectors, list | tuple):
                return self.stack(vectors)
            raise VsaError(f"expected vectors of {self}, not {type(vectors).__name__}; from_numpy takes arrays")
        if vectors.scheme is not self and vectors.scheme != self:
            raise VsaError(f"a vector of {vectors.scheme} cannot be used with {self}")
        return vectors

    def _rowwise(self, operation: Callable[[Rows, Rows], Rows], left: Vectors, right: Vectors) -> Vector:
        left, right = self.own(left), self.own(right)
        count = _paired_length(len(left.rows.values), len(right.rows.values))
        rows = self.space.held(operation, operation(left.rows, right.rows), count, right.rows)
        return Vector(self, rows, left.single and right.single)

    def _mapped(self, operation: Callable[[Rows], Rows], vectors: Vectors) -> Vector:
        rows = (vectors := self.own(vectors)).rows
        return Vector(self, self.space.held(operation, operation(rows), len(rows.values), rows), vectors.single)

    # Binding

    def bind(self, role: Vectors, filler: Vectors, *more: Vectors) -> Vector:
        """Bind row by row. One vector is repeated over a batch.

        Args:
            role, filler: Each is one vector, or a batch of n.
            more: Further operands, which bind from the left.

        Returns:
            One vector if all were single, and otherwise a batch of n.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> len(s.bind(s.roles(1)[0], s.symbols(3)))
        3
        """
        bound = self._rowwise(self.binding.bind_rows, role, filler)
        return reduce(self.bind, more, bound) if more else bound

    def unbind(self, cue: Vectors, trace: Vectors, side: Literal["role", "filler"] = "role") -> Vector:
        """Find what is bound to a cue, row by row. The result still holds the crosstalk of other pairs.

        Args:
            cue, trace: Each is one vector, or a batch of n.
            side: Whether the cue was the ``role`` or the ``filler``.

        Returns:
            One vector if both were single, and otherwise a batch of n.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> role, word = s.roles(1)[0], s.symbols(1)[0]
        >>> round(s.similarity(s.unbind(role, s.bind(role, word)), word), 3)
        1.0
        """
        if not isinstance(side, str) or side not in ("role", "filler"):
            raise VsaError(f"side must be 'role' or 'filler', not {side!r}")
        unbind = self.binding.unbind_rows if side == "role" else self.binding.unbind_filler_rows
        return self._rowwise(unbind, cue, trace)

    def inverse(self, vectors: Vectors) -> Vector:
        """Invert roles, so that ``bind(inverse(role), trace)`` is ``unbind(role, trace)``.

        Args:
            vectors: One vector, or a batch of n.

        Returns:
            As many vectors. A binding that has no inverse raises `Unsupported`.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> role, word = s.roles(1)[0], s.symbols(1)[0]
        >>> round(s.similarity(s.inverse(role) * (role * word), word), 3)
        1.0
        """
        return self._mapped(self.binding.inverse_rows, vectors)

    # Superposition

    def superpose(self, vectors: Vectors, weights: Any = None, groups: Any = None, labels: Any = None) -> Vector:
        """Make one vector that resembles each of a batch.

        Args:
            vectors: A batch of n.
            weights: Of shape (n,). They apply before any threshold.
            groups: The sizes of consecutive runs of the batch, which add up to n.
            labels: Or the class of each vector, of shape (n,): strings, or numbers from 0 with no gap.

        Returns:
            One vector; or a batch of one for each run, or for each label in sorted order.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> words = s.symbols(5)
        >>> s.nearest(s.superpose(words[:2], weights=[1, 2]), words, top=2).index.tolist()
        [[1, 0]]
        >>> len(s.superpose(words, groups=[2, 3]))
        2
        >>> s.superpose(words, labels=[1, 0, 1, 1, 0])[0] == words[1] + words[4]
        True
        """
        vectors = self.own(vectors)
        count = len(vectors.rows.values)
        ends = np.array([count]) if groups is None else ends_of_runs(groups, count)
        if not count:
            raise VsaError("cannot superpose no vectors")
        if weights is not None:
            weights = finite_numbers(weights, "weights", "biuf").astype(np.float64)
            if weights.shape != (count,):
                raise VsaError(f"expected {count} weights, one for each vector, not shape {weights.shape}")
        terms, add_up = self._totals(vectors), self.superposition.add_up
        if labels is not None:
            if groups is not None:
                raise VsaError("give groups or labels, not both")
            order, ends = runs_by_label(labels, count)
            terms, weights = terms.take(order), None if weights is None else weights[order]
        total = returned_rows(add_up, add_up(terms, ends, weights), len(ends))
        return self._settled(total, groups is None and labels is None)

    def record(self, roles: Vectors, fillers: Vectors) -> Vector:
        """``superpose(bind(roles, fillers))``, without making each binding where the scheme can avoid it.

        Args:
            roles, fillers: Batches of n.

        Returns:
            One vector.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> roles, words = s.roles(2), s.symbols(5)
        >>> s.recall(s.record(roles, words[[4, 1]]), words, roles=roles).index.tolist()
        [4, 1]
        """
        roles, fillers = self.own(roles), self.own(fillers)
        adds_plainly = self.superposition.linear and type(self.superposition).add_up is Superposition.add_up
        if adds_plainly and len(roles.rows.values) == len(fillers.rows.values) > 0:
            total = self.binding.bind_and_add(roles.rows, fillers.rows)
            if total is not None:
                return Vector(self, self.space.held(self.binding.bind_and_add, total, 1, fillers.rows), True)
        return self.superpose(self.bind(roles, fillers))

    def add(self, left: Vectors, right: Vectors) -> Vector:
        """Superpose row by row: ``left + right``.

        Args:
            left, right: Each is one vector, or a batch of n.

        Returns:
            One vector if both were single, and otherwise a batch of n.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> len(s.add(s.symbols(3), s.symbols(1)[0]))
        3
        """
        left, right = self.own(left), self.own(right)
        count = _paired_length(len(left.rows.values), len(right.rows.values))
        total = self.superposition.add(self._totals(left), self._totals(right))
        return self._settled(returned_rows(self.superposition.add, total, count), left.single and right.single)

    def scale(self, vectors: Vectors, weights: Any) -> Vector:
        """Weight each vector for a later superposition: ``weight * vectors``.

        Args:
            vectors: One vector, or a batch of n.
            weights: A number, or of shape (n,).

        Returns:
            As many vectors.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("bsc", 256)
        >>> a, b, c = s.symbols(3)
        >>> s.similarity(s.scale(a, 3) + b + c, a)
        1.0
        """
        vectors = self.own(vectors)
        if not vectors:
            return vectors
        ones = np.ones(len(vectors.rows), np.int64)
        scaled = self.superpose(vectors, np.full(len(ones), weights) if np.ndim(weights) == 0 else weights, ones)
        return scaled[0] if vectors.single else scaled

    def normalize(self, vectors: Vectors) -> Vector:
        """Rescale to the length of a symbol or, in a thresholding scheme, forget the counts.

        Args:
            vectors: One vector, or a batch of n.

        Returns:
            As many vectors, each of which counts as one term in a later superposition.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("bsc", 256)
        >>> a, b, c = s.symbols(3)
        >>> s.similarity(s.normalize(3 * a) + b + c, a) < 1
        True
        """
        vectors = self.own(vectors)
        return self.rescale(vectors) if self.superposition.linear else Vector(self, vectors.rows, vectors.single)

    def rescale(self, vectors: Vectors) -> Vector:
        """Give the same directions at the length of a symbol, in any scheme.

        Args:
            vectors: One vector, or a batch of n.

        Returns:
            As many vectors.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> round(float(s.to_numpy(s.rescale(5 * s.symbols(1))).max()), 3)
        1.0
        """
        return self._mapped(self.space.normalize, vectors)

    def _totals(self, vectors: Vector) -> Rows:
        if vectors.totals is not None:
            return vectors.totals
        if self.superposition.linear or (lifted := self.superposition.lift(vectors.rows)) is vectors.rows:
            return vectors.rows
        return returned_rows(self.superposition.lift, lifted, len(vectors.rows))

    def _settled(self, total: Rows, single: bool) -> Vector:
        if self.superposition.linear:
            return Vector(self, total, single)
        settle = self.superposition.settle_rows
        return Vector(self, self.space.held(settle, settle(total), len(total.values), total), single, total)

    # Quotation

    def quote(self, vectors: Vectors, times: Any = 1) -> Vector:
        """Protect vectors from the other operations.

        Args:
            vectors: One vector, or a batch of n.
            times: A whole number, or of shape (n,). A negative one unquotes.

        Returns:
            One vector from one vector and one number, and otherwise a batch of n.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> len(s.quote(s.symbols(1)[0], [0, 1, 2]))
        3
        """
        return self._quoted(vectors, times, 1)

    def unquote(self, vectors: Vectors, times: Any = 1) -> Vector:
        """Undo `quote`.

        Args:
            vectors: One vector, or a batch of n.
            times: A whole number, or of shape (n,).

        Returns:
            One vector from one vector and one number, and otherwise a batch of n.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> word = s.symbols(1)[0]
        >>> s.similarity(s.unquote(s.quote(word, 3), 3), word)
        1.0
        """
        return self._quoted(vectors, times, -1)

    def _quoted(self, vectors: Vectors, times: Any, direction: int) -> Vector:
        vectors, quote = self.own(vectors), self.quotation.quote_rows
        if type(times) is int and times == 1:  # the checks below would take as long as the quotation
            rows = quote(vectors.rows, np.array([direction]))
            return Vector(self, self.space.held(quote, rows, len(vectors.rows.values), vectors.rows), vectors.single)
        counts = np.asarray(times)
        if counts.dtype.kind not in "iu" or counts.ndim > 1:
            raise VsaError(f"times must be a whole number, or one for each vector, not {times!r}")
        count = _paired_length(len(vectors.rows), counts.size)
        check_memory(counts.size * vectors.rows.values[:1].nbytes, "the quoted vectors")
        steps = counts.astype(np.int64).reshape(-1)
        if np.count_nonzero(steps < 0 if counts.dtype.kind == "u" else steps == -(1 << 63)):
            raise VsaError("times must lie within 2^63 - 1 of zero")
        rows = self.space.held(quote, quote(vectors.rows, steps if direction > 0 else -steps), count, vectors.rows)
        return Vector(self, rows, vectors.single and counts.ndim == 0)

    @cached_property
    def keeps_order(self) -> bool:
        """Whether ``bind(a, quote(b))`` differs from ``bind(quote(a), b)``, which some tasks need."""
        probe = self.reseeded(0)
        a, b = probe.symbols(8), probe.symbols(8)
        return bool(probe.similarity(a * probe.quote(b), probe.quote(a) * b, paired=True).min() < 0.99)

    # Comparing and decoding

    def similarity(self, left: Vectors, right: Vectors, paired: bool = False) -> Any:
        """Compare vectors: 1 for equal ones and about 0 for unrelated ones.

        Args:
            left, right: One vector each, or batches of n and m.
            paired: Compare row with row, in batches of one length.

        Returns:
            A float for two single vectors. Each batch adds an axis, up to (n, m); with ``paired``, the shape is (n,).

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> s.similarity(s.symbols(2), s.symbols(3)).shape
        (2, 3)
        """
        left, right = self.own(left), self.own(right)
        if flag(paired, "paired"):
            _paired_length(len(left.rows), len(right.rows))
            scores = paired_similarities(self.space, left.rows, right.rows)
            return float(scores[0]) if left.single and right.single else scores
        check_memory(4 * len(left.rows) * len(right.rows), "the matrix of similarities", "use cleanup")
        scores = similarities(self.space, left.rows, right.rows)
        if left.single:
            return float(scores[0, 0]) if right.single else scores[0]
        return scores[:, 0] if right.single else scores

    def nearest(self, queries: Vectors, codebook: Vectors, top: int | None = None) -> Found:
        """Find the most similar symbols, whatever cleanup the scheme has.

        Args:
            queries: A batch of n. A single query counts as a batch of one.
            codebook: The symbols to search.
            top: How many to find for each query.

        Returns:
            A `Found`, whose ``index`` and ``score`` have shape (n,) or, best first, (n, top).

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> words = s.symbols(5)
        >>> s.nearest(words[[4, 2]], words).index.tolist()
        [4, 2]
        """
        codebook = self._candidates(codebook, top)
        return nearest(self.space, self.own(queries).rows, codebook.rows, top)

    def cleanup(self, queries: Vectors, codebook: Vectors, top: int | None = None) -> Found:
        """Find the symbol that each query stands for, by the scheme's cleanup.

        Args:
            queries: One vector, or a batch of n.
            codebook: The symbols to search.
            top: How many to find for each query.

        Returns:
            A `Found`, whose ``index`` (-1 for no match) and ``score`` have an axis of n for a batch, and a last axis of
            ``top`` if that is given.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> words = s.symbols(5)
        >>> s.cleanup(words[3] + 0.5 * words[0], words, top=2).index.tolist()
        [3, 0]
        """
        queries = self.own(queries)
        found = cleaned(self.decoder, queries.rows, self._candidates(codebook, top).rows, top)
        return Found(found.index[0], found.score[0]) if queries.single else found

    def recall(
        self,
        trace: Vector,
        codebook: Vectors,
        roles: Vectors | None = None,
        positions: int | None = None,
        members: int | None = None,
        weights: Any = None,
    ) -> Found:
        """Decode one trace. Give exactly one of ``roles``, ``positions`` and ``members``.

        Args:
            trace: One vector.
            codebook: The symbols that it may hold.
            roles: A batch of k, to find the filler of each.
            positions: The length k of a sequence, whose i-th symbol was quoted i times.
            members: The number k of different symbols in a bundle.
            weights: Of shape (k,), and positive: those with which the pairs or positions were superposed. Only their
                ratios matter, and only to a joint decoder.

        Returns:
            A `Found`, whose ``index`` and ``score`` have shape (k,). Members come best first.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map:cleanup=amp", 256)
        >>> roles, words, weights = s.roles(3), s.symbols(50), [1, 0.1, 0.01]
        >>> trace = s.superpose(roles * words[[7, 8, 9]], weights)
        >>> s.recall(trace, words, roles=roles, weights=weights).index.tolist()
        [7, 8, 9]
        """
        if (roles is not None) + (positions is not None) + (members is not None) != 1:
            raise VsaError("recall needs exactly one of roles=, positions= and members=")
        trace = self.own(trace)
        if len(trace.rows.values) != 1:
            raise VsaError(f"recall decodes one trace, not a batch of {len(trace.rows)}")
        encoding = Encoding(
            self._candidates(codebook, members),
            None if roles is None else self.own(roles).as_batch(),
            None if positions is None else whole_number(positions, "positions", 1, MAX_POSITIONS),
            members,
        )
        if weights is not None:
            encoding.weights = finite_numbers(weights, "weights", "biuf").astype(np.float64)
            if members is not None or encoding.weights.shape != (encoding.slots,) or not (encoding.weights > 0).all():
                raise VsaError("recall takes one positive weight for each role or position")
        found = self.decoder.decode(trace if trace.single else trace[0], encoding)
        return returned_found(self.decoder.decode, found, (members or encoding.slots,))

    def _candidates(self, codebook: Vectors, wanted: int | None) -> Vector:
        codebook = self.own(codebook).as_batch()
        if not len(codebook.rows.values):
            raise VsaError("the codebook is empty, so there is nothing to find")
        if wanted is not None:
            whole_number(wanted, "the number of symbols asked for", 1, len(codebook.rows))
        return codebook


def _paired_length(left: int, right: int) -> int:
    if left != right and left != 1 and right != 1:
        raise VsaError(f"batches of {left} and {right} do not match; use equal lengths, or one vector")
    return right if left == 1 else left
