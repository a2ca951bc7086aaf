"""Gayler's (2003) answers to the problem of 2, of variables, and of working and long-term memory."""

from vsa_bench.algebra.scheme import Scheme, Vectors
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import expected
from vsa_bench.errors import Unsupported, VsaError
from vsa_bench.structures.codec import a_scheme


def _scheme_of(vector: Vector) -> Scheme:
    return expected(vector, Vector, "a vector").scheme


def make_frame(contents: Vector) -> Vector:
    """Contents bound to their own quotation, which serves as the frame's identity. A batch gives a batch."""
    scheme = _scheme_of(contents)
    return scheme.bind(scheme.quote(contents), contents)


def open_frame(cue: Vector, frames: Vector) -> Vector:
    """The contents of superposed frames, each as strongly as it resembles the cue."""
    scheme = _scheme_of(cue)
    return scheme.unbind(scheme.quote(cue), frames)


def check_substitutes(scheme: Scheme) -> None:
    if not scheme.binding.associative:
        raise Unsupported("a substitution is applied by binding it, which needs an associative binding")


def make_substitution(old: Vector, new: Vector) -> Vector:
    """The vector that puts ``new`` where ``old`` is a role. Batches give one that makes every change at once.

    It is ``bind(new, inverse(old))``, which in a self-inverse scheme is Gayler's ``bind(old, new)``.
    """
    scheme = _scheme_of(old)
    check_substitutes(scheme)
    join = scheme.bind if old.single and scheme.own(new).single else scheme.record
    return join(new, scheme.inverse(old))


def apply_substitution(substitution: Vector, structure: Vector) -> Vector:
    """Every occurrence changes alike. Terms without a replaced role become noise or, in a tensor product, zero."""
    scheme = _scheme_of(substitution)
    check_substitutes(scheme)
    return scheme.bind(substitution, structure)


class Memory:
    """Working and long-term memory, each one vector of the same scheme, or None while it is empty."""

    def __init__(self, scheme: Scheme) -> None:
        self.scheme = a_scheme(scheme)
        self.working: Vector | None = None
        self.long_term: Vector | None = None

    def hold(self, items: Vectors) -> None:
        """Superpose bindings on working memory."""
        self.working = self._joined(self.working, items)

    def store(self, episodes: Vectors) -> None:
        """Lay down an episode, or each of a batch, in one trial: its frame joins long-term memory."""
        self.long_term = self._joined(self.long_term, make_frame(self.scheme.own(episodes)))

    def consolidate(self) -> None:
        """Store working memory as one episode, and empty it."""
        if self.working is None:
            raise VsaError("working memory is empty; hold something first")
        self.store(self.working)
        self.working = None

    def recall(self, cue: Vectors | None = None) -> Vector:
        """The whole episode of which a cue is part, with crosstalk. The cue defaults to working memory."""
        cue = self.working if cue is None else self.scheme.own(cue)
        if cue is None or self.long_term is None:
            raise VsaError("recall needs a stored episode, and a cue or something in working memory")
        return open_frame(cue, self.long_term)

    def _joined(self, held: Vector | None, more: Vectors) -> Vector:
        total = self.scheme.superpose(more)
        return total if held is None else held + total
