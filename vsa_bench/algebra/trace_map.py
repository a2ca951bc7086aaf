"""How symbols make a trace, as a linear map with its adjoint. Joint decoders and the engine build on it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels
from vsa_bench.algebra.rows import Bits, Rows
from vsa_bench.algebra.space import Space, embedded
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import VsaError, check_memory

_BLOCK_NUMBERS = 1 << 16
_FEWEST_FLAG_SLOTS, _FEWEST_FLAG_SYMBOLS = 8, 48  # below these, BLAS is as fast as tables of sums


class Encoding:
    """Slots that each hold a symbol of a codebook: bound to roles, quoted by position, or one plain bundle.

    Write E for the matrix with one row for each slot and symbol: the embedding of that symbol in that slot.
    `forward` and `adjoint` multiply by E and its transpose. They go through the scheme's own operations,
    without forming E, wherever a numerical probe shows that this gives the same result.

    Args:
        codebook: A batch of the symbols.
        roles: A batch with one role for each slot.
        positions: Or the length of a sequence.
        members: Or the number of symbols in a bundle.

    >>> import vsa_bench
    >>> s = vsa_bench.scheme("map", 64)
    >>> e = Encoding(s.symbols(5), s.roles(3))
    >>> e.matrix.shape
    (3, 5, 64)
    """

    def __init__(
        self, codebook: Vector, roles: Vector | None = None, positions: int | None = None, members: int | None = None
    ) -> None:
        self.scheme = codebook.scheme
        self.codebook = codebook
        self.roles = roles
        self.members = members
        """How many symbols the one slot of a bundle holds; None where each slot holds one."""
        self.slots = len(roles.rows.values) if roles is not None else positions or 1
        self.weights: np.ndarray | None = None
        """Of shape (slots,), if the slots were superposed with unequal weights. `forward` leaves them out."""

    def place(self, fillers: Vector, slots: np.ndarray | None = None) -> Vector:
        """Bind or quote fillers into slots.

        Args:
            fillers: A batch of n, or one vector for all.
            slots: Of shape (n,): where each goes. By default, filler i goes in slot i.

        Returns:
            A batch of n.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 64)
        >>> e = Encoding(s.symbols(5), s.roles(3))
        >>> len(e.place(e.codebook[:2], np.array([2, 0])))
        2
        """
        if self.roles is not None:
            return self.scheme.bind(self.roles if slots is None else self.roles[slots], fillers)
        if self.members is not None:
            return fillers
        return self.scheme.quote(fillers, np.arange(self.slots) if slots is None else slots)

    def queries(self, trace: Vector, slots: np.ndarray | None = None) -> Vector:
        """Look into slots, by the scheme's own unbinding or unquoting.

        Args:
            trace: One vector.
            slots: Of shape (n,). By default, all.

        Returns:
            A batch of n.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 64)
        >>> e = Encoding(s.symbols(5), s.roles(3))
        >>> len(e.queries(s.superpose(e.place(e.codebook[:3]))))
        3
        """
        if self.roles is not None:
            return self.scheme.unbind(self.roles if slots is None else self.roles[slots], trace)
        if self.members is not None:
            return trace.as_batch()
        return self.scheme.unquote(trace, np.arange(self.slots) if slots is None else slots)

    @cached_property
    def symbols(self) -> np.ndarray:
        """The embedded codebook, of shape (symbols, `symbol_width`)."""
        return self._points(self.codebook.rows)

    def _each_slot(self, symbol: int) -> Vector:
        """One symbol for every slot, in the layout of the whole codebook."""
        return Vector(self.scheme, self.codebook.rows.take(np.full(self.slots, symbol)))

    @cached_property
    def _first(self) -> Rows:
        """The first symbol in every slot, which also fixes the layout of a trace."""
        return self.place(self._each_slot(0)).rows

    def embed(self, trace: Vector) -> np.ndarray:
        """Give a trace in the coordinates of `forward`.

        Args:
            trace: One vector, or a batch of n.

        Returns:
            Of shape (components,) or (n, components).

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 64)
        >>> e = Encoding(s.symbols(5), s.roles(3))
        >>> e.embed(s.symbols(1)[0]).shape
        (64,)
        """
        points = self._points(trace.rows, self._first)
        return points[0] if trace.single else points

    @cached_property
    def matrix(self) -> np.ndarray:
        """E, of shape (slots, symbols, components)."""
        size, width = len(self.codebook), self._points(self._first).shape[1]
        check_memory(4 * self.slots * size * width, "the vectors of every symbol in every slot")
        return np.stack([self.embed(self.place(self.codebook, np.array([slot]))) for slot in range(self.slots)])

    def forward(self, activations: np.ndarray) -> np.ndarray:
        """Add up the rows of E.

        Args:
            activations: Of shape (..., slots, symbols): the weight of each row.

        Returns:
            Of shape (..., components).

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 64)
        >>> e = Encoding(s.symbols(5), s.roles(3))
        >>> np.array_equal(e.forward(np.eye(3, 5)), e.embed(s.record(e.roles, e.codebook[:3])))
        True
        """
        flat = np.asarray(activations, np.float32).reshape(-1, self.slots, len(self.codebook))
        if self.is_linear:
            blends = kernels.products.matmul(flat.reshape(-1, flat.shape[2]), self.symbols)
            points = self._place_points(blends).sum(axis=1)
        else:
            points = np.tensordot(flat, self.matrix, 2)
        return points.reshape(*np.shape(activations)[:-2], -1)

    def adjoint(self, points: np.ndarray) -> np.ndarray:
        """Take the dot product with every row of E.

        Args:
            points: Of shape (..., components).

        Returns:
            Of shape (..., slots, symbols).

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 64)
        >>> e = Encoding(s.symbols(5), s.roles(3))
        >>> e.adjoint(e.forward(np.eye(3, 5))).argmax(axis=1).tolist()
        [0, 1, 2]
        """
        if self.unbinding_is_adjoint:
            return self.read(points)
        return np.tensordot(np.asarray(points, np.float32), self.matrix, (-1, -1))

    def read(self, points: np.ndarray) -> np.ndarray:
        """Like `adjoint`, and with its shapes, but by the scheme's own unbinding. Needs `is_linear`."""
        flat = np.asarray(points, np.float32).reshape(-1, np.shape(points)[-1])
        scores = kernels.products.matmul(self._query_points(flat), self.symbols.T)
        return scores.reshape(*np.shape(points)[:-1], self.slots, -1)

    def forward_each(self, activations: np.ndarray, rough: bool = False) -> np.ndarray:
        """Give each slot's own term of `forward`.

        Args:
            activations: float32 of shape (slots, symbols), or (1, symbols) for the same in each slot.
            rough: Allow errors of about a hundredth, which is several times as fast for symbols of two values.

        Returns:
            Of shape (slots, components).

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 64)
        >>> e = Encoding(s.symbols(5), s.roles(3))
        >>> e.forward_each(np.ones((1, 5), np.float32)).shape
        (3, 64)
        """
        if not self.is_linear:
            return (activations[:, None] @ self.matrix)[:, 0]
        if len(activations) == 1:
            return self._in_each_slot(self.blend(activations[0])[None])
        if rough and self._flags:
            return self._place_points(kernels.flag_products.product(activations, self._flags[0]))[0]
        if activations.size * self.symbols.shape[1] > 1 << 24 and np.count_nonzero(activations) < activations.size / 16:
            return self._place_points(kernels.counted.product(scipy.sparse.csr_array(activations), self.symbols))[0]
        return self._place_points(kernels.products.matmul(activations, self.symbols))[0]

    def adjoint_each(self, points: np.ndarray, rough: bool = False) -> np.ndarray:
        """`adjoint`, with a point of its own for each slot.

        Args:
            points: float32 of shape (slots, components).
            rough: Allow errors of about a hundredth, which is several times as fast for symbols of two values.

        Returns:
            Of shape (slots, symbols).

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 64)
        >>> e = Encoding(s.symbols(5), s.roles(3))
        >>> e.adjoint_each(e.matrix[:, 4])[:, 4].tolist()
        [64.0, 64.0, 64.0]
        """
        if not self.unbinding_is_adjoint:
            return (self.matrix @ points[:, :, None])[:, :, 0]
        queries = self._points(self.queries(self._unembedded(points, self._first)).rows, self.codebook.rows)
        if rough and self._flags:
            return kernels.flag_products.product(queries, self._flags[1])
        return kernels.products.matmul(queries, self.symbols.T)

    @cached_property
    def _flags(self) -> Any:
        """`symbols` and its transpose as flags, if it holds two values and they pay."""
        if self.slots < _FEWEST_FLAG_SLOTS or len(self.codebook) < _FEWEST_FLAG_SYMBOLS:
            return None
        if self._packed_signs():
            return kernels.flag_products.of_bits(self.codebook.rows.values, self.symbol_width)
        return kernels.flag_products.of_numbers(self.symbols)

    def _packed_signs(self) -> bool:
        return type(self.codebook.rows) is Bits and type(self.scheme.space).embed is Space.embed

    def blend(self, weights: np.ndarray) -> np.ndarray:
        """``weights @ symbols``, without unpacking a large codebook of signs.

        Args:
            weights: Of shape (symbols,).

        Returns:
            Of shape (`symbol_width`,).

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 64)
        >>> e = Encoding(s.symbols(5), s.roles(3))
        >>> np.array_equal(e.blend(np.eye(5)[2]), e.symbols[2])
        True
        """
        if self._packed_signs() and self._flags:
            return kernels.flag_products.exact_product(weights, self._flags[0])
        return np.asarray(weights, np.float32) @ self.symbols

    @cached_property
    def symbol_energies(self) -> np.ndarray:
        """Of shape (symbols,): the squared distance of each of `symbols` from their mean."""
        mean = self.blend(np.full(len(self.codebook), 1 / len(self.codebook), np.float32))
        if self._packed_signs() and self._flags:
            return np.maximum(
                len(mean) + mean @ mean - 2 * kernels.flag_products.exact_product(mean, self._flags[1]), 0
            )
        blocks = np.array_split(self.symbols, min(len(self.symbols), 1 + self.symbols.size // _BLOCK_NUMBERS))
        return np.concatenate([np.vecdot(centred := block - mean, centred) for block in blocks])

    @cached_property
    def _end_symbols(self) -> np.ndarray:
        return self._points(self.codebook.rows.take(np.array([0, -1])))

    @property
    def symbol_width(self) -> int:
        """The components of a row of `symbols`. A trace has more where binding makes vectors longer."""
        return self._end_symbols.shape[1]

    def tallied(self, basis: np.ndarray | None = None) -> "Encoding":
        """The same slots, in the coordinates in which a superposition that is no plain sum counts its terms.

        A sparse vector is then its bits, and a residue is a one among as many places as the modulus.

        Args:
            basis: Of shape (places, width). It takes each component's places to that many coordinates.

        Returns:
            An `Encoding`.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("cgr:modulus=8", 10)
        >>> Encoding(s.symbols(5), s.roles(3)).tallied().matrix.shape
        (3, 5, 80)
        """
        return _TallyEncoding(self, basis)

    def _points(self, rows: Rows, like: Rows | None = None) -> np.ndarray:
        return embedded(self.scheme.space, rows) if like is None else self.scheme.space.embed(rows, like)

    def _unembedded(self, points: np.ndarray, like: Rows) -> Vector:
        return Vector(self.scheme, self.scheme.space.unembed(np.ascontiguousarray(points, np.float32), like))

    def _repeated_slots(self, times: int) -> np.ndarray | None:
        return None if times == 1 else np.tile(np.arange(self.slots), times)

    def _place_points(self, fillers: np.ndarray) -> np.ndarray:
        times = len(fillers) // self.slots
        placed = self.place(self._unembedded(fillers, self.codebook.rows), self._repeated_slots(times))
        return self.embed(placed).reshape(times, self.slots, -1)

    def _in_each_slot(self, filler: np.ndarray) -> np.ndarray:
        return self.embed(self.place(self._unembedded(filler, self.codebook.rows)))

    def _query_points(self, points: np.ndarray) -> np.ndarray:
        traces = self._unembedded(points if len(points) == 1 else points.repeat(self.slots, axis=0), self._first)
        queries = self.queries(traces, self._repeated_slots(len(points)))
        return self._points(queries.rows, self.codebook.rows)

    @cached_property
    def is_linear(self) -> bool:
        """Whether placing a blend of symbols gives the blend of their placings."""

        def sides() -> tuple[np.ndarray, np.ndarray]:
            last = self.place(self._each_slot(-1))
            expected = 0.3 * self._points(self._first) - 1.7 * self.embed(last)
            return self._in_each_slot(0.3 * self._end_symbols[:1] - 1.7 * self._end_symbols[1:]), expected

        return _agree(sides)

    @cached_property
    def unbinding_is_adjoint(self) -> bool:
        """Whether the scheme's own unbinding multiplies by the transpose of E."""

        def sides() -> tuple[np.ndarray, np.ndarray]:
            rng = self.scheme.space.rng("adjoint")
            filler = rng.normal((1, self.symbol_width))
            placed = self._in_each_slot(filler)
            point = rng.normal((1, placed.shape[1])) + placed.sum(axis=0)
            return self._query_points(point) @ filler[0], placed @ point[0]

        return self.is_linear and _agree(sides)


class _TallyEncoding(Encoding):
    def __init__(self, source: Encoding, basis: np.ndarray | None) -> None:
        super().__init__(source.codebook, source.roles, source.slots, source.members)
        self.weights = source.weights
        self._basis = None if basis is None else np.asarray(basis, np.float32)
        self._inverse = None if basis is None else np.linalg.pinv(basis, 1e-6).astype(np.float32)
        self._form = self._totals(source.codebook.rows.take(slice(1)))

    def _packed_signs(self) -> bool:
        return False

    def _totals(self, rows: Rows) -> Rows:
        superposition = self.scheme.superposition
        return superposition.add_up(superposition.lift(rows), np.arange(1, len(rows) + 1), np.ones(len(rows)))

    def _points(self, rows: Rows, like: Rows | None = None) -> np.ndarray:
        return _by_component((rows if type(rows) is type(self._form) else self._totals(rows)).values, self._basis)

    def _unembedded(self, points: np.ndarray, like: Rows) -> Vector:
        values = _by_component(np.ascontiguousarray(points, np.float32), self._inverse)
        return Vector(self.scheme, self._form.like(values))


def _by_component(values: np.ndarray, matrix: np.ndarray | None) -> np.ndarray:
    return values if matrix is None else (values.reshape(-1, len(matrix)) @ matrix).reshape(len(values), -1)


def _agree(sides: Callable[[], tuple[np.ndarray, np.ndarray]]) -> bool:
    try:
        found, expected = sides()
    except (VsaError, TypeError, ValueError, IndexError):  # a plugin need not accept points outside its space
        return False
    return bool(np.linalg.norm(found - expected) <= 1e-4 * np.linalg.norm(expected))
