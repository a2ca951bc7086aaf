"""Named vectors."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from vsa_bench.algebra import storage
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import VsaError, unknown_name
from vsa_bench.files import FilePath

if TYPE_CHECKING:
    from vsa_bench.algebra.scheme import Scheme, Vectors


class UnknownSymbol(VsaError, KeyError):
    __str__ = VsaError.__str__  # KeyError would put the message in quotes


class Codebook:
    """Named vectors. ``book["star"]`` is a vector and ``book[["a", "b"]]`` a batch. It serves wherever a batch does.

    Args:
        scheme: The scheme of the vectors. `Scheme.codebook` passes its own.
        names: Any n different strings.
        vectors: A batch of n; by default, fresh symbols.

    >>> import vsa_bench as vsa
    >>> book = vsa.scheme("map", 256).codebook(["size", "big"])
    >>> book.extend(["star"])
    >>> book["record"] = book["size"] * book["big"] + book["star"]
    >>> book.index("star")
    2
    >>> book.names_at(book.scheme.cleanup(book["size"] * book["record"], book).index)
    'big'
    """

    def __init__(self, scheme: Scheme, names: Iterable[str] = (), vectors: Vectors | None = None) -> None:
        self.scheme = scheme
        self._places: dict[str, int] = {}
        self._names: list[str] = []
        # Changes wait here until the whole batch is asked for, so that each costs only its own rows.
        self._parts: list[tuple[int, Vector]] = []  # each after the place of its first row
        self._replaced: dict[int, Vector] = {}
        self.extend(names, vectors)

    def extend(self, names: Iterable[str], vectors: Vectors | None = None) -> None:
        """Add n new ``names``, with a batch of n ``vectors`` or else with fresh symbols."""
        if isinstance(names, str) or not isinstance(names, Iterable):
            raise VsaError(f"expected a list of names, not {names!r}")
        if isinstance(names, set | frozenset):  # whose order changes from one run of Python to the next
            names = sorted(names, key=str)
        places: dict[str, int] = {}
        for name in names:
            if not isinstance(name, str):
                raise VsaError(f"a symbol's name must be a string, not {name!r}")
            if name in places or name in self._places:
                raise VsaError(f"the name {name!r} is used twice")
            places[str(name)] = len(self._places) + len(places)
        if hasattr(vectors, "ndim") and not isinstance(vectors, Vector):  # an array or a tensor
            vectors = self.scheme.from_numpy(vectors)
        batch = self.scheme.symbols(len(places)) if vectors is None else self.scheme.own(vectors).as_batch()
        if len(batch) != len(places):
            raise VsaError(f"got {len(places)} names for {len(batch)} vectors")
        if places:
            self._parts.append((len(self._names), batch))
            self._names += places
            self._places.update(places)

    @property
    def names(self) -> list[str]:
        return list(self._names)

    @property
    def vectors(self) -> Vector:
        if self._unjoined():
            parts, replaced = self._parts, self._replaced
            whole = self.scheme.stack([*(part for _, part in parts), *replaced.values()])
            if replaced:
                rows = np.arange(len(self))
                rows[list(replaced)] = len(self) + np.arange(len(replaced))
                whole = whole[rows]
            self._parts, self._replaced = [(0, whole)], {}
        return self._parts[0][1] if self._parts else self.scheme.symbols(0)

    def _unjoined(self) -> bool:
        return len(self._parts) > 1 or bool(self._replaced)

    def _named(self, name: str) -> Vector:
        place = self.index(name)
        if (vector := self._replaced.get(place)) is not None:
            return vector
        parts = self._parts
        start, part = parts[bisect_right(parts, place, key=itemgetter(0)) - 1]
        return part[place - start]

    def index(self, name: str) -> int:
        """The place of a ``name`` in `names` and `vectors`."""
        if name not in self:
            raise UnknownSymbol(unknown_name("symbol", name, self._names[:1000]))
        return self._places[name]

    def names_at(self, index: Any) -> Any:
        """The names at an ``index`` of any shape, such as `Found.index`, in lists of that shape; None for -1."""
        places = np.asarray(index)
        if (places.size and places.dtype.kind not in "iu") or ((places < -1) | (places >= len(self))).any():
            raise VsaError(f"{index!r} are not all places in a codebook of {len(self)}")
        names = [None if place < 0 else self._names[place] for place in places.ravel().tolist()]
        return np.array(names, object).reshape(places.shape).tolist()

    def __getitem__(self, key: Any) -> Vector:
        if isinstance(key, str):
            return self._named(key)
        if isinstance(key, np.ndarray) and key.dtype.kind in "UO":
            return self[key.tolist()]
        if isinstance(key, list | tuple):
            if self._unjoined() and all(isinstance(name, str) for name in key):
                return self.scheme.stack(map(self._named, key))
            key = [self.index(name) if isinstance(name, str) else name for name in key]
        return self.vectors[key]

    def __setitem__(self, name: str, vector: Vector) -> None:
        if name not in self:
            self.extend([name], vector)
            return
        vector = self.scheme.own(vector)
        if len(vector.rows) != 1:
            raise VsaError(f"{name!r} names one vector, not a batch")
        self._replaced[self._places[name]] = vector.as_batch()[0]

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._places

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Codebook) and self.names == other.names and self.vectors == other.vectors

    def __copy__(self) -> Codebook:
        return Codebook(self.scheme, self.names, self.vectors)

    def save(self, path: FilePath) -> None:
        """Write a file at ``path`` that `vsa_bench.load` reads. One that exists is replaced only by a whole new one.

        >>> import tempfile, vsa_bench as vsa
        >>> book = vsa.scheme("map", 256).codebook(["a", "b"])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     book.save(f"{folder}/letters.vsa")
        ...     vsa.load(f"{folder}/letters.vsa") == book
        True
        """
        storage.write(path, self.names, self.vectors)

    def __repr__(self) -> str:
        return f"<codebook of {len(self)} names, {self.scheme}>"
