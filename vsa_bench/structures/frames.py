"""Gayler's (2003) answers to the problem of 2, of variables, and of working and long-term memory."""

from vsa_bench.algebra.scheme import Scheme, Vectors
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import expected
from vsa_bench.errors import Unsupported, VsaError
from vsa_bench.structures.codec import a_scheme


def _scheme_of(vector: Vector) -> Scheme:
    return expected(vector, Vector, "a vector").scheme


def make_frame(contents: Vector) -> Vector:
    """The ``contents`` bound to their own quotation, which serves as the frame's identity. A batch gives a batch.

    >>> import vsa_bench as vsa
    >>> s = vsa.scheme("map", 1024)
    >>> little, red, star = s.symbols(3)
    >>> two_stars = make_frame(little + star) + make_frame(red + star)
    >>> two_stars == make_frame(little + red + star + star)
    False
    """
    scheme = _scheme_of(contents)
    return scheme.bind(scheme.quote(contents), contents)


def open_frame(cue: Vector, frames: Vector) -> Vector:
    """The contents of superposed ``frames``, each as strongly as it resembles the ``cue``. Batches go row by row.

    >>> import vsa_bench as vsa
    >>> book = vsa.scheme("map", 1024).codebook(["little", "red", "star", "moon"])
    >>> frames = make_frame(book["little"] + book["star"]) + make_frame(book["red"] + book["moon"])
    >>> sorted(book.names_at(book.scheme.cleanup(open_frame(book["red"], frames), book, top=2).index))
    ['moon', 'red']
    """
    scheme = _scheme_of(cue)
    return scheme.unbind(scheme.quote(cue), frames)


def check_substitutes(scheme: Scheme) -> None:
    """Raise `Unsupported` if the ``scheme`` cannot apply a substitution.

    >>> import vsa_bench as vsa
    >>> check_substitutes(vsa.scheme("vtb", 64))
    Traceback (most recent call last):
    vsa_bench.errors.Unsupported: a substitution is applied by binding it, which needs an associative binding
    """
    if not scheme.binding.associative:
        raise Unsupported("a substitution is applied by binding it, which needs an associative binding")


def make_substitution(old: Vector, new: Vector) -> Vector:
    """The one vector that puts ``new`` where ``old`` is a role. For two batches of n, it makes all n changes at once.

    It is ``bind(new, inverse(old))``, which in a self-inverse scheme is Gayler's ``bind(old, new)``.

    >>> import vsa_bench as vsa
    >>> x, size = vsa.scheme("map", 256).symbols(2)
    >>> make_substitution(x, size) == x * size
    True
    """
    scheme = _scheme_of(old)
    check_substitutes(scheme)
    join = scheme.bind if old.single and scheme.own(new).single else scheme.record
    return join(new, scheme.inverse(old))


def apply_substitution(substitution: Vector, structure: Vector) -> Vector:
    """A ``structure``, or each of a batch, after a ``substitution`` from `make_substitution`.

    Every occurrence changes alike. Terms without a replaced role become noise or, in a tensor product, zero.

    >>> import vsa_bench as vsa
    >>> x, size, little = vsa.scheme("map", 256).symbols(3)
    >>> apply_substitution(make_substitution(x, size), x * little) == size * little
    True
    """
    scheme = _scheme_of(substitution)
    check_substitutes(scheme)
    return scheme.bind(substitution, structure)


class Memory:
    """``working`` and ``long_term`` memory, each one vector of the ``scheme``, or None while it is empty.

    >>> import vsa_bench as vsa
    >>> w = vsa.scheme("map", 2048).codebook(["is-a", "colour", "star", "moon", "red", "grey"])
    >>> memory = Memory(w.scheme)
    >>> memory.hold(w[["is-a", "colour"]] * w[["star", "red"]])
    >>> memory.consolidate()
    >>> memory.store(w["is-a"] * w["moon"] + w["colour"] * w["grey"])
    >>> episode = memory.recall(w["colour"] * w["red"])
    >>> w.names_at(w.scheme.cleanup(w["is-a"] * episode, w).index)
    'star'
    """

    def __init__(self, scheme: Scheme) -> None:
        self.scheme = a_scheme(scheme)
        self.working: Vector | None = None
        self.long_term: Vector | None = None

    def hold(self, items: Vectors) -> None:
        """Superpose ``items``, one binding or a batch, on working memory."""
        self.working = self._joined(self.working, items)

    def store(self, episodes: Vectors) -> None:
        """Lay down ``episodes``, one vector or each of a batch, in one trial: their frames join long-term memory."""
        self.long_term = self._joined(self.long_term, make_frame(self.scheme.own(episodes)))

    def consolidate(self) -> None:
        """Store working memory as one episode, and empty it."""
        if self.working is None:
            raise VsaError("working memory is empty; hold something first")
        self.store(self.working)
        self.working = None

    def recall(self, cue: Vectors | None = None) -> Vector:
        """The whole episode of which a ``cue`` is part, with crosstalk; a batch for a batch.

        The cue defaults to working memory.
        """
        cue = self.working if cue is None else self.scheme.own(cue)
        if cue is None or self.long_term is None:
            raise VsaError("recall needs a stored episode, and a cue or something in working memory")
        return open_frame(cue, self.long_term)

    def _joined(self, held: Vector | None, more: Vectors) -> Vector:
        total = self.scheme.superpose(more)
        return total if held is None else held + total
