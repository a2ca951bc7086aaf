"""Binding, superposition and quotation.

Each method comes twice. The plain one (`Binding.bind`) takes and returns NumPy arrays with one vector a
row, all of one length. The one ending in ``_rows`` takes the space's own forms, such as packed bits, where
a batch of one row stands for that row repeated. Define either: the nearer in the order of bases runs, and
``super()`` reaches a parent whichever it has.
"""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from itertools import chain, repeat
from typing import Any, ClassVar, Literal, NamedTuple, NoReturn

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.part import Part
from vsa_bench.algebra.rows import Rows, returned_rows
from vsa_bench.algebra.space import Space
from vsa_bench.algebra.stream import Stream
from vsa_bench.errors import Unsupported, check_memory
from vsa_bench.returns import returned


class _PlainCall(NamedTuple):
    """The rows behind the arrays of a plain method, for when it passes them on through ``super()``."""

    arguments: list[tuple[np.ndarray, Rows]]
    layouts: dict[tuple[int, ...], Rows]
    """For the result, by the shape of one of its rows."""


_plain_call: ContextVar[_PlainCall | None] = ContextVar("plain_call", default=None)


def _twins(*names: str) -> tuple[str, ...]:
    return (*names, *(f"{name}_rows" for name in names))


def _as_rows(space: Space, array: np.ndarray, given: Any = None, like: Any = None) -> Rows:
    """An array that is passed where ``given`` stood for ``like``, in its form: `Space.wrap` may round a total."""
    if array is given and len(array) == len(like):
        return like
    if like is not None and type(like).array is Rows.array and np.shape(array)[1:] == like.values.shape[1:]:
        return like.like(np.array(array, like.values.dtype, order="C"))
    return space.wrap(array)


def _plain_twin(fast: Any, declared: Any) -> Callable[..., np.ndarray]:
    """The plain method of a class that has only the fast one."""

    def plain(self: "Operation", *arguments: Any, **keywords: Any) -> np.ndarray:
        if keywords:
            arguments = inspect.signature(declared).bind(self, *arguments, **keywords).args[1:]
        call = _plain_call.get() or _PlainCall([], {})
        sources = zip(arguments, chain(call.arguments, repeat(())), strict=False)
        other = np.atleast_1d if isinstance(self, Quotation) else lambda top: top  # quote_rows takes times in an array
        batches = [_as_rows(self.space, each, *source) if np.ndim(each) else other(each) for each, source in sources]
        if not isinstance(rows := fast.__get__(self)(*batches), Rows):
            return rows
        array = np.array(rows.array())
        call.layouts[array.shape[1:]] = rows
        return array

    vars(plain)["derived"] = True
    return plain


class Operation(Part):
    spaces: ClassVar[tuple[str, ...] | None] = None
    """The kinds of space on which this works, or None for any."""

    def __init__(self, space: Space, settings: dict[str, Any], key: int) -> None:
        super().__init__(settings, key)
        self.space = space

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for fast in (name for name in cls._shortcuts if name.endswith("_rows")):
            plain = fast.removesuffix("_rows")
            written = [method for _, method in cls._definitions(plain)]
            derived = cls._place(fast) < cls._place(plain)
            cls._choose(plain, _plain_twin(inspect.getattr_static(cls, fast), written[-1]) if derived else written[0])

    def _plainly(self, name: str, *batches: Rows, **arguments: Any) -> Rows:
        """Call a plain method on arrays of one length, and hold its result."""
        count = kernels.batches.paired_length(batches[0], batches[-1])
        result, layouts = self._call_plain(name, [(rows, count) for rows in batches], *arguments.values())
        return self.space.held(getattr(self, name), result, count, layouts.get(getattr(result, "shape", ())[1:]))

    def _call_plain(self, name: str, batches: list[tuple[Rows, int]], *arguments: Any) -> tuple[Any, dict]:
        """What a plain method gives for read-only arrays of these lengths, and `_PlainCall.layouts`."""
        views = [np.broadcast_to(array := rows.array(), (count, array.shape[1])) for rows, count in batches]
        method = getattr(self, name)
        if hasattr(method, "derived"):  # the fast twin has handed over through super()
            method = next(self._definitions(name))[1].__get__(self)
        given = [(view, rows) for view, (rows, _) in zip(views, batches, strict=True)]
        token = _plain_call.set(call := _PlainCall(given, {views[-1].shape[1:]: given[-1][1]}))
        try:
            return method(*views, *arguments), call.layouts
        finally:
            _plain_call.reset(token)

    def _lacks(self, what: str) -> NoReturn:
        raise Unsupported(f"{type(self).__name__} has no {what}")


class Binding(Operation):
    """Joins a role and a filler into a vector unlike both. The flags are laws that the kit checks.

    Every array, given or returned, has the shape (count, dim).

    >>> import vsa_bench as vsa
    >>> class Times(Binding):
    ...     def bind(self, role, filler):
    ...         return role * filler
    >>> s = vsa.scheme("map", 2)
    >>> Times(s.space, {}, 0).bind_rows(s.from_numpy([1, -1]).rows, s.from_numpy([3, 4]).rows).array().tolist()
    [[3.0, -4.0]]
    >>> product, role, filler = s.binding, np.float32([[1, -1]]), np.float32([[3, 4]])
    >>> trace = product.bind(role, filler)
    >>> product.unbind(role, trace).tolist(), product.inverse(role).tolist(), product.unbind_filler(filler, trace).shape
    ([[3.0, 4.0]], [[1.0, -1.0]], (1, 2))
    >>> outer = vsa.scheme("tpr:role_dim=4", 32).binding
    >>> roles = outer.draw_roles(3, Stream(0))
    >>> total = outer.bind_and_add(roles, outer.space.draw(3, Stream(1)))
    >>> outer.unbind_rows(roles, total).values.shape, outer.draw_keys(3, 100, Stream(0)).values.shape
    ((3, 8), (3, 4))
    >>> outer.separates(4), outer.bytes_at_depth(2), outer.unbinding_operations()
    (True, 512, 32)
    """

    commutative: bool = False
    associative: bool = False
    self_inverse: bool = False
    distributive: bool = False
    """Whether binding a role to a plain sum gives the sum of the bindings."""
    exact: bool = False
    """Whether unbinding one role from one binding returns the filler itself."""
    destroys_similarity: bool = True
    self_noise: float | None = None
    """The power of the error in unbinding one pair, over the filler's, if capacity theory holds."""
    fuses_as: Literal["product", "outer"] | None = None
    """Lets structures run kernels of their own in its place: for the product of components (or of frequencies),
    or for the outer product."""

    _shortcuts = {
        **{f"{name}_rows": (name,) for name in ("bind", "unbind", "unbind_filler", "inverse")},
        "bind_and_add": _twins("bind"),
        "raised": _twins("bind"),
        "fuses_as": _twins("bind", "unbind", "unbind_filler"),
        "self_noise": _twins("bind", "unbind"),
        "separates": (*_twins("bind", "unbind"), "draw_roles"),
        "draw_keys": ("draw_roles",),
    }

    @property
    def two_sided_inverse(self) -> bool:
        """Whether ``bind(bind(a, b), inverse(b))`` resembles a. If not, only ``bind(inverse(a), trace)`` unbinds."""
        return self.commutative

    def draw_roles(self, count: int, rng: Stream) -> Rows | np.ndarray:
        """``count`` fresh roles. ``rng.position`` is how many the scheme has drawn before."""
        return self.space.draw(count, rng)

    def draw_keys(self, count: int, keys: int, rng: Stream) -> Rows | np.ndarray:
        """Any ``count`` of the scheme's first ``keys`` roles, by ``rng``. If roles are independent, fresh ones do."""
        if self.space.independent and type(self).draw_roles is Binding.draw_roles:
            return self.draw_roles(count, rng)
        check_memory(keys * self.space.symbol_bytes, "the roles of all keys", "use fewer keys")
        return self.space.held(self.draw_roles, self.draw_roles(keys, rng), keys).take(rng.distinct(keys, count))

    def bind(self, role: np.ndarray, filler: np.ndarray) -> np.ndarray:
        """Each ``role`` bound to its ``filler``."""
        self._lacks("binding")

    def unbind(self, role: np.ndarray, trace: np.ndarray) -> np.ndarray:
        """What each ``trace`` holds for its ``role``."""
        self._lacks("unbinding")

    def unbind_filler(self, filler: np.ndarray, trace: np.ndarray) -> np.ndarray:
        """The role that holds each ``filler`` in its ``trace``. A commutative binding needs only `unbind`."""
        return self.unbind(filler, trace) if self.commutative else self._lacks("unbinding by the filler")

    def inverse(self, role: np.ndarray) -> np.ndarray:
        """The vector whose binding unbinds ``role``. A self-inverse binding needs none."""
        return role if self.self_inverse else self._lacks("inverse")

    def bind_rows(self, role: Rows, filler: Rows) -> Rows:
        """`bind`, for ``role`` and ``filler`` in the space's own forms."""
        return self._plainly("bind", role, filler)

    def unbind_rows(self, role: Rows, trace: Rows) -> Rows:
        """`unbind`, for ``role`` and ``trace`` in the space's own forms."""
        return self._plainly("unbind", role, trace)

    def unbind_filler_rows(self, filler: Rows, trace: Rows) -> Rows:
        if self.commutative and type(self).unbind_filler is Binding.unbind_filler:
            return self.unbind_rows(filler, trace)
        return self._plainly("unbind_filler", filler, trace)

    def inverse_rows(self, role: Rows) -> Rows:
        if self.self_inverse and type(self).inverse is Binding.inverse:
            return role
        return self._plainly("inverse", role)

    def bind_and_add(self, role: Rows, filler: Rows) -> Rows | None:
        """The plain sum of each ``role`` bound to its ``filler``, as one row, if there is a way to skip the terms."""
        return None

    def raised(self, rows: Rows, exponents: np.ndarray) -> Rows | None:
        """The ``rows`` to the power of ``exponents``, of shape (count,) and none negative, if any real ones will do.

        By default, whole powers are made by binding, and there are no others.

        >>> import vsa_bench as vsa
        >>> s = vsa.scheme("fhrr", 1)
        >>> s.binding.raised(s.from_numpy([4]).rows, np.array([0.5])).array().tolist()
        [[(2+0j)]]
        """
        return None

    def bytes_at_depth(self, depth: int) -> float:
        """The memory that a symbol takes once bound to ``depth`` roles in turn."""
        return self.space.symbol_bytes

    def unbinding_operations(self) -> float:
        """The multiply-adds, or their like, that unbind one role."""
        return self.space.real_dim

    def separates(self, roles: int) -> bool:
        """Whether pairs with that many ``roles`` unbind from their superposition with no crosstalk at all."""
        return False


class Superposition(Operation):
    """Joins vectors into one that resembles each: `lift` them, add them up, and `settle` the total.

    Unless the superposition is ``linear``, a vector keeps its total, so that later terms join the same sum.
    Every array, given or returned, has the shape (count, dim).

    >>> import vsa_bench as vsa
    >>> class Clip(Superposition):
    ...     def settle(self, total):
    ...         return np.clip(total, -2, 2)
    >>> s = vsa.scheme("map", 2)
    >>> Clip(s.space, {}, 0).settle_rows(s.from_numpy([5, -1]).rows).array().tolist()
    [[2.0, -1.0]]
    >>> majority = vsa.scheme("bsc", 2).superposition
    >>> terms = majority.lift(majority.space.wrap(np.array([[1, -1], [1, 1]])))
    >>> total = majority.add_up(terms, np.array([2]), None)
    >>> majority.add(total, total).array().tolist(), round(majority.member_similarity(3), 2), majority.for_long_sums()
    ([[4.0, 0.0]], 0.5, {})
    """

    linear: bool = False
    """Whether the result is the plain sum, so that `lift` and `settle` are never called."""
    binary: bool = False
    """Whether the result is bits, which noise must leave as bits."""

    _shortcuts = {
        "settle_rows": ("settle",),
        "linear": (*_twins("settle"), "lift"),
        "member_similarity": (*_twins("settle"), "lift", "add", "add_up"),
    }

    def settle(self, total: np.ndarray) -> np.ndarray:
        """The vector that each ``total`` stands for."""
        self._lacks("way to settle a total")

    def settle_rows(self, total: Rows) -> Rows:
        return self._plainly("settle", total)

    def lift(self, rows: Rows) -> Rows:
        """The ``rows`` in the form in which they are added."""
        return rows

    def add(self, left: Rows, right: Rows) -> Rows:
        """The total of ``left`` and ``right``, row by row."""
        total = self.space.add(left, right)
        return total if isinstance(total, Rows) else returned(self.space.add, total, Rows, "Rows")

    def add_up(self, rows: Rows, ends: np.ndarray, weights: np.ndarray | None) -> Rows:
        """The total of each run of ``rows``, with ``ends`` and ``weights`` as in `Space.add_up`."""
        return returned_rows(self.space.add_up, self.space.add_up(rows, ends, weights), len(ends))

    def for_long_sums(self) -> dict[str, Any]:
        """Options without which a superposition of thousands of terms says nothing. The user's own come first."""
        return {}

    def member_similarity(self, items: int) -> float | None:
        """The expected similarity of a superposition of so many independent ``items`` to each, if it is known."""
        return None


class Quotation(Operation):
    """A reversible change that protects a vector from the other operations. Arrays have the shape (count, dim).

    >>> import vsa_bench as vsa
    >>> class Roll(Quotation):
    ...     def quote(self, vectors, times):
    ...         return np.roll(vectors, times, axis=1)
    >>> s = vsa.scheme("map", 3)
    >>> Roll(s.space, {}, 0).quote_rows(s.from_numpy([1, 2, 3]).rows, np.array([1])).array().tolist()
    [[3.0, 1.0, 2.0]]
    """

    _shortcuts = {"quote_rows": ("quote",)}

    def quote(self, vectors: np.ndarray, times: int) -> np.ndarray:
        """The ``vectors``, quoted ``times`` times; a negative number unquotes."""
        self._lacks("quotation")

    def quote_rows(self, rows: Rows, times: np.ndarray) -> Rows:
        """``times`` has one entry, or one for each row."""
        if len(times) == 1:
            return self._plainly("quote", rows, times=int(times[0]))
        source = np.arange(len(times)) % len(rows)
        counts, order = np.unique(times), np.argsort(times, kind="stable")
        parts = [self._plainly("quote", rows.take(source[times == n]), times=int(n)) for n in counts]
        return self.space.join(parts).take(np.argsort(order))
