"""How symbols make a trace, as a linear map with its adjoint. Joint decoders and the engine build on it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels
from vsa_bench.algebra.rows import Rows
from vsa_bench.algebra.space import embedded
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import VsaError, check_memory


class Encoding:
    """Slots that each hold a symbol of a codebook: bound to roles, quoted by position, or one plain bundle.

    Write E for the matrix with one row for each slot and symbol: the embedding of that symbol in that slot.
    `forward` and `adjoint` multiply by E and its transpose. They go through the scheme's own operations,
    without forming E, wherever a numerical probe shows that this gives the same result.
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
        """Put filler i in slot ``slots[i]``, by default in slot i."""
        if self.roles is not None:
            return self.scheme.bind(self.roles if slots is None else self.roles[slots], fillers)
        if self.members is not None:
            return fillers
        return self.scheme.quote(fillers, np.arange(self.slots) if slots is None else slots)

    def queries(self, trace: Vector, slots: np.ndarray | None = None) -> Vector:
        """What the scheme's own unbinding or unquoting finds in each slot."""
        if self.roles is not None:
            return self.scheme.unbind(self.roles if slots is None else self.roles[slots], trace)
        if self.members is not None:
            return trace.as_batch()
        return self.scheme.unquote(trace, np.arange(self.slots) if slots is None else slots)

    @cached_property
    def symbols(self) -> np.ndarray:
        """The embedded codebook."""
        return embedded(self.scheme.space, self.codebook.rows)

    def _each_slot(self, symbol: int) -> Vector:
        """One symbol for every slot, in the layout of the whole codebook."""
        return Vector(self.scheme, self.codebook.rows.take(np.full(self.slots, symbol)))

    @cached_property
    def _first(self) -> Rows:
        """The first symbol in every slot, which also fixes the layout of a trace."""
        return self.place(self._each_slot(0)).rows

    def embed(self, trace: Vector) -> np.ndarray:
        """A trace in the coordinates of `forward`."""
        points = self.scheme.space.embed(trace.rows, self._first)
        return points[0] if trace.single else points

    @cached_property
    def matrix(self) -> np.ndarray:
        """E, of shape (slots, symbols, components)."""
        size, width = len(self.codebook), self.scheme.space.embed(self._first).shape[1]
        check_memory(4 * self.slots * size * width, "the vectors of every symbol in every slot")
        return np.stack([self.embed(self.place(self.codebook, np.array([slot]))) for slot in range(self.slots)])

    def forward(self, activations: np.ndarray) -> np.ndarray:
        """From (..., slots, symbols) to (..., components): the weighted sum of the rows of E."""
        flat = np.asarray(activations, np.float32).reshape(-1, self.slots, len(self.codebook))
        if self.is_linear:
            blends = kernels.products.matmul(flat.reshape(-1, flat.shape[2]), self.symbols)
            points = self._place_points(blends).sum(axis=1)
        else:
            points = np.tensordot(flat, self.matrix, 2)
        return points.reshape(*np.shape(activations)[:-2], -1)

    def adjoint(self, points: np.ndarray) -> np.ndarray:
        """From (..., components) to (..., slots, symbols): the dot product with every row of E."""
        if self.unbinding_is_adjoint:
            return self.read(points)
        return np.tensordot(np.asarray(points, np.float32), self.matrix, (-1, -1))

    def read(self, points: np.ndarray) -> np.ndarray:
        """Like `adjoint`, but by the scheme's own unbinding. Needs `is_linear`."""
        flat = np.asarray(points, np.float32).reshape(-1, np.shape(points)[-1])
        scores = kernels.products.matmul(self._query_points(flat), self.symbols.T)
        return scores.reshape(*np.shape(points)[:-1], self.slots, -1)

    def forward_each(self, activations: np.ndarray) -> np.ndarray:
        """From (slots, symbols) to (slots, components): each slot's own term of `forward`."""
        if not self.is_linear:
            return (activations[:, None] @ self.matrix)[:, 0]
        if activations.size * self.symbols.shape[1] > 1 << 24 and np.count_nonzero(activations) < activations.size / 16:
            return self._place_points(kernels.counted.product(scipy.sparse.csr_array(activations), self.symbols))[0]
        return self._place_points(kernels.products.matmul(activations, self.symbols))[0]

    def adjoint_each(self, points: np.ndarray) -> np.ndarray:
        """From (slots, components) to (slots, symbols): `adjoint`, with a point of its own for each slot."""
        if self.unbinding_is_adjoint:
            queries = self.queries(self._unembedded(points, self._first))
            return kernels.products.matmul(self.scheme.space.embed(queries.rows, self.codebook.rows), self.symbols.T)
        return (self.matrix @ points[:, :, None])[:, :, 0]

    def _unembedded(self, points: np.ndarray, like: Rows) -> Vector:
        return Vector(self.scheme, self.scheme.space.unembed(np.ascontiguousarray(points, np.float32), like))

    def _repeated_slots(self, times: int) -> np.ndarray | None:
        return None if times == 1 else np.tile(np.arange(self.slots), times)

    def _place_points(self, fillers: np.ndarray) -> np.ndarray:
        times = len(fillers) // self.slots
        placed = self.place(self._unembedded(fillers, self.codebook.rows), self._repeated_slots(times))
        return self.embed(placed).reshape(times, self.slots, -1)

    def _query_points(self, points: np.ndarray) -> np.ndarray:
        traces = self._unembedded(points if len(points) == 1 else points.repeat(self.slots, axis=0), self._first)
        queries = self.queries(traces, self._repeated_slots(len(points)))
        return self.scheme.space.embed(queries.rows, self.codebook.rows)

    @cached_property
    def is_linear(self) -> bool:
        """Whether placing a blend of symbols gives the blend of their placings."""

        def sides() -> tuple[np.ndarray, np.ndarray]:
            last = self.place(self._each_slot(-1))
            expected = 0.3 * self.scheme.space.embed(self._first) - 1.7 * self.embed(last)
            blend = np.tile(0.3 * self.symbols[0] - 1.7 * self.symbols[-1], (self.slots, 1))
            return self._place_points(blend)[0], expected

        return _agree(sides)

    @cached_property
    def unbinding_is_adjoint(self) -> bool:
        def sides() -> tuple[np.ndarray, np.ndarray]:
            rng = self.scheme.space.rng("adjoint")
            fillers = rng.normal((self.slots, self.symbols.shape[1]))
            placed = self._place_points(fillers)[0]
            point = rng.normal((1, placed.shape[1])) + placed.sum(axis=0)
            return np.vecdot(self._query_points(point), fillers), placed @ point[0]

        return self.is_linear and _agree(sides)


def _agree(sides: Callable[[], tuple[np.ndarray, np.ndarray]]) -> bool:
    try:
        found, expected = sides()
    except (VsaError, TypeError, ValueError, IndexError):  # a plugin need not accept points outside its space
        return False
    return bool(np.linalg.norm(found - expected) <= 1e-4 * np.linalg.norm(expected))
