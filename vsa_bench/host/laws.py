"""The laws that a scheme must obey. Each takes a fresh scheme and raises `Violation` if it does not."""

import copy
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import TooLarge, Unsupported
from vsa_bench.host import assembly

Law = Callable[[Scheme], None]
LAWS: dict[str, Law] = {}
_COUNT = 16


class Violation(AssertionError):
    """``exact`` says that one wrong component shows it, so a smaller scheme will show it too."""

    def __init__(self, claim: str, exact: bool, **examples: object) -> None:
        shown = (f"\n  {name} = {_shown(value)}" for name, value in examples.items())
        super().__init__(claim + "".join(shown))
        self.exact = exact


class NotClaimed(Exception):
    """The law is about something that the scheme neither has nor claims."""


def _optional(operation: Callable[[], Vector]) -> Vector:
    try:
        return operation()
    except TooLarge:
        raise
    except Unsupported as lack:
        raise NotClaimed(str(lack)) from None


def _shown(value: object) -> str:
    array = np.asarray(value)
    return np.array2string(array, precision=3, threshold=16, edgeitems=4, separator=", ", max_line_width=200)


def _law(function: Law) -> Law:
    LAWS[function.__name__.replace("_", " ").replace("self inverse", "self-inverse")] = function
    return function


def _declared(scheme: Scheme, flag: str) -> None:
    if not getattr(scheme.binding, flag):
        raise NotClaimed(f"the binding does not declare {flag}")


def _same_arrays(claim: str, left: np.ndarray, right: np.ndarray, **inputs: Vector) -> None:
    error = np.linalg.norm(left - right, axis=1)
    wrong = ~(error <= 2e-3 * np.linalg.norm(right, axis=1))
    if wrong.any():
        row = int(wrong.argmax())
        examples = {name: vectors.as_batch()[min(row, len(vectors.rows) - 1)] for name, vectors in inputs.items()}
        raise Violation(f"expected {claim}", True, **examples, left=left[row], right=right[row])


def _same(claim: str, left: Vector, right: Vector, **inputs: Vector) -> None:
    both = np.asarray(left.scheme.stack([left, right]))
    _same_arrays(claim, both[: len(left.rows)], both[len(left.rows) :], **inputs)


def _alike(claim: str, left: Vector, right: Vector, low: float, high: float) -> None:
    scores = left.scheme.similarity(left, right, paired=True)
    if not low <= scores.mean() <= high:
        row = int(scores.argmin() if scores.mean() < low else scores.argmax())
        verdict = f"expected {claim}, but their mean similarity is {scores.mean():.3f}"
        raise Violation(verdict, False, left=left[row], right=right[row], similarity=scores[row])


def _unrelated(claim: str, left: Vector, right: Vector) -> None:
    _alike(claim, left, right, -0.15, 0.15)


def _found(claim: str, index: np.ndarray) -> None:
    if not np.array_equal(index, np.arange(len(index))):
        raise Violation(f"expected {claim}", False, wanted=np.arange(len(index)), found=index)


def _operations(scheme: Scheme) -> dict[str, Callable[[Vector, Vector], Vector]]:
    """Every operation that the scheme has, as a function of roles and symbols."""
    candidates: dict[str, Callable[[Vector, Vector], Vector]] = {
        "bind(a, b)": scheme.bind,
        "unbind(a, bind(a, b))": lambda a, b: scheme.unbind(a, a * b),
        "unbind(b, bind(a, b), side='filler')": lambda a, b: scheme.unbind(b, a * b, side="filler"),
        "inverse(a)": lambda a, b: scheme.inverse(a),
        "bind(a, b) + b": lambda a, b: a * b + b,
        "quote(b)": lambda a, b: scheme.quote(b),
        "unquote(b, 2)": lambda a, b: scheme.unquote(b, 2),
        "normalize(b + quote(b))": lambda a, b: scheme.normalize(b + scheme.quote(b)),
    }
    spare = scheme.reseeded(scheme.seed)
    for name, operation in list(candidates.items()):
        try:
            operation(spare.roles(1), spare.symbols(1))
        except Unsupported:
            del candidates[name]
    return candidates


@_law
def symbols_are_unrelated(scheme: Scheme) -> None:
    a, b = scheme.symbols(_COUNT), scheme.symbols(_COUNT)
    _alike("a symbol to match itself", a, a, 0.999, 1.001)
    _unrelated("fresh symbols to be unrelated", a, b)
    _unrelated("fresh roles to be unrelated", scheme.roles(_COUNT), scheme.roles(_COUNT))


@_law
def arrays_round_trip(scheme: Scheme) -> None:
    a, b = scheme.roles(2), scheme.symbols(2)
    _same("from_numpy(to_numpy(b)) == b", scheme.from_numpy(scheme.to_numpy(b)), b, b=b)
    for x in (a, a * b, b + b[::-1]):
        _same("from_numpy(to_numpy(x), like=x) == x", scheme.from_numpy(scheme.to_numpy(x), like=x), x, x=x)


@_law
def saving_round_trips(scheme: Scheme) -> None:
    a, b = scheme.symbols(2)
    book = scheme.codebook(["a", "b", "a + b"], [a, b, a + b])
    with tempfile.TemporaryDirectory() as folder:
        book.save(Path(folder, "book"))
        loaded = assembly.load(Path(folder, "book"))
    for other in (loaded, copy.deepcopy(book)):
        _same("a saved or copied codebook to be the same", other.vectors, book.vectors)
        _same("a saved or copied sum to keep its counts", other["a + b"] + b, a + b + b, a=a, b=b)


@_law
def rows_leave_a_batch_as_they_joined(scheme: Scheme) -> None:
    role, (a, b) = scheme.roles(1)[0], scheme.symbols(2)
    parts = {"a": a, "bind(role, b)": role * b, "a + b": a + b}
    for (name, part), taken in zip(parts.items(), scheme.stack(parts.values()), strict=True):
        claim, before, after = f"{name} to come out of a stack as it went in", np.asarray(part), np.asarray(taken)
        if before.shape != after.shape:
            raise Violation(f"expected {claim}", True, before=before, after=after)
        _same_arrays(claim, after[None], before[None])


@_law
def unbinding_round_trips(scheme: Scheme) -> None:
    a, b = scheme.roles(_COUNT), scheme.symbols(_COUNT)
    back = _optional(lambda: scheme.unbind(a, a * b))
    if scheme.binding.exact:
        _same("unbind(a, bind(a, b)) == b, since the binding is declared exact", back, b, a=a, b=b)
    _alike("unbind(a, bind(a, b)) to resemble b", back, b, 0.3, 1.001)


@_law
def unbinding_by_the_filler_round_trips(scheme: Scheme) -> None:
    a, b = scheme.roles(_COUNT), scheme.symbols(_COUNT)
    back = _optional(lambda: scheme.unbind(b, a * b, side="filler"))
    _alike("unbind(b, bind(a, b), side='filler') to resemble a", back, a, 0.2, 1.001)


@_law
def the_inverse_unbinds(scheme: Scheme) -> None:
    a, b = scheme.roles(_COUNT), scheme.symbols(_COUNT)
    _alike("bind(inverse(a), bind(a, b)) to resemble b", _optional(lambda: scheme.inverse(a)) * (a * b), b, 0.3, 1.001)
    if scheme.binding.two_sided_inverse and not scheme.binding.commutative:
        claim = "bind(bind(b, a), inverse(a)) to resemble b, since the inverse is declared two-sided"
        _alike(claim, (b * a) * scheme.inverse(a), b, 0.3, 1.001)


@_law
def commutative(scheme: Scheme) -> None:
    _declared(scheme, "commutative")
    a, b = scheme.roles(_COUNT), scheme.symbols(_COUNT)
    _same("bind(a, b) == bind(b, a)", a * b, b * a, a=a, b=b)


@_law
def associative(scheme: Scheme) -> None:
    _declared(scheme, "associative")
    a, b, c = scheme.roles(4), scheme.roles(4), scheme.symbols(4)
    _same("bind(bind(a, b), c) == bind(a, bind(b, c))", (a * b) * c, a * (b * c), a=a, b=b, c=c)


@_law
def self_inverse(scheme: Scheme) -> None:
    _declared(scheme, "self_inverse")
    a, b = scheme.roles(_COUNT), scheme.symbols(_COUNT)
    _same("bind(a, bind(a, b)) == b", a * (a * b), b, a=a, b=b)


@_law
def distributive(scheme: Scheme) -> None:
    _declared(scheme, "distributive")
    a, b, c, space = scheme.roles(_COUNT), scheme.symbols(_COUNT), scheme.symbols(_COUNT), scheme.space
    plain_sum = Vector(scheme, space.unembed(scheme.embed(b) + scheme.embed(c), b.rows))
    apart = scheme.embed(a * b) + scheme.embed(a * c)
    claim = "bind(a, b + c) == bind(a, b) + bind(a, c), as plain sums"
    _same_arrays(claim, scheme.embed(a * plain_sum), apart, a=a, b=b, c=c)


@_law
def binding_destroys_similarity(scheme: Scheme) -> None:
    _declared(scheme, "destroys_similarity")
    a, b = scheme.roles(_COUNT), scheme.symbols(_COUNT)
    _unrelated("bind(a, b) to be unlike b", a * b, b)
    _unrelated("bind(a, b) to be unlike a", a * b, a)
    _unrelated("a filler to look different in two roles", a * b, a[::-1] * b)
    _unrelated("a role to look different with two fillers", a * b, a * b[::-1])


@_law
def superposition_keeps_similarity(scheme: Scheme) -> None:
    a, b, c, outsider = (scheme.symbols(_COUNT) for _ in range(4))
    for member in (a, b, c):
        _alike("a + b + c to resemble each of the three", a + b + c, member, 0.2, 0.9)
    _unrelated("a + b + c to be unlike a fourth symbol", a + b + c, outsider)
    together = scheme.superpose([a[0], b[0], c[0]])
    _same("superpose([a, b, c]) == a + b + c", together, a[0] + b[0] + c[0], a=a, b=b, c=c)


@_law
def ties_are_unbiased(scheme: Scheme) -> None:
    a, b, c, d = (scheme.symbols(_COUNT) for _ in range(4))
    _same("a + b to be the same on every call", a + b, a + b, a=a, b=b)
    first, second = (scheme.similarity(a + b, member, paired=True).mean() for member in (a, b))
    if abs(first - second) > 0.1:
        raise Violation("expected a + b to be equally similar to a and b", False, to_a=first, to_b=second)
    # Any preference among tied values makes unrelated sums agree with each other.
    scores = scheme.similarity(a + b, c + d, paired=True)
    if abs(scores.mean()) > 0.03 + 4 * scores.std() / np.sqrt(_COUNT):
        raise Violation("expected a + b to be unrelated to c + d", False, similarity=scores.mean(), sum=(a + b)[0])


@_law
def quotation_inverts(scheme: Scheme) -> None:
    a = scheme.symbols(3)
    for x in (a, scheme.roles(3) * a):
        _same("unquote(quote(x)) == x", scheme.unquote(scheme.quote(x)), x, x=x)
    _same("quote(x, 2) == quote(quote(x))", scheme.quote(a, 2), scheme.quote(scheme.quote(a)), x=a)
    _same("quote(x, 0) == x", scheme.quote(a, 0), a, x=a)


@_law
def quotation_protects(scheme: Scheme) -> None:
    a, b = scheme.symbols(_COUNT), scheme.symbols(_COUNT)
    _unrelated("quote(a) to be unlike a", scheme.quote(a), a)
    _unrelated("bind(quote(a), a) not to cancel, and so to differ for b", scheme.quote(a) * a, scheme.quote(b) * b)


@_law
def quotation_keeps_order(scheme: Scheme) -> None:
    a, b = scheme.symbols(_COUNT), scheme.symbols(_COUNT)
    _unrelated("bind(a, quote(b)) to be unlike bind(quote(a), b)", a * scheme.quote(b), scheme.quote(a) * b)


@_law
def recall_finds_what_was_stored(scheme: Scheme) -> None:
    words = scheme.symbols(_COUNT)
    sequence = scheme.superpose(scheme.quote(words[:2], np.arange(2)))
    _found("recall of a sequence of two", scheme.recall(sequence, words, positions=2).index)
    roles = scheme.roles(2)
    try:
        found = scheme.recall(scheme.superpose(roles * words[:2]), words, roles=roles)
    except Unsupported:
        return
    _found("recall of two pairs", found.index)


@_law
def batches_equal_loops(scheme: Scheme) -> None:
    a, b = scheme.roles(3), scheme.symbols(3)
    for name, operation in _operations(scheme).items():
        looped = scheme.stack([operation(x, y) for x, y in zip(a, b, strict=True)])
        _same(f"{name} on a batch to equal a loop", operation(a, b), looped, a=a, b=b)
    _same("one role to repeat over a batch", a[0] * b, scheme.stack([a[0] * y for y in b]), a=a[0], b=b)
    looped = scheme.stack([scheme.quote(b[i], 2 - i) for i in range(3)])
    _same("quote with times for each row to equal a loop", scheme.quote(b, [2, 1, 0]), looped, b=b)


@_law
def inputs_stay_unchanged(scheme: Scheme) -> None:
    a, b = scheme.roles(3), scheme.symbols(3)
    before = scheme.to_numpy(a), scheme.to_numpy(b)
    operations = _operations(scheme) | {"superpose(b)": lambda a, b: scheme.superpose(b)}
    for name, operation in operations.items():
        operation(a, b)
        for label, vectors, original in zip("ab", (a, b), before, strict=True):
            _same_arrays(f"{name} to leave {label} as it was", scheme.to_numpy(vectors), original)


@_law
def seeds_repeat(scheme: Scheme) -> None:
    def results(seed: int) -> dict[str, np.ndarray]:
        fresh = scheme.reseeded(seed)
        a, b = fresh.roles(3), fresh.symbols(3)
        made = {"roles": a, "symbols": b} | {name: call(a, b) for name, call in _operations(fresh).items()}
        return {name: fresh.to_numpy(vectors) for name, vectors in made.items()}

    first, again, other = results(0), results(0), results(1)
    for name in first:
        _same_arrays(f"one seed to give the same {name} twice", first[name], again[name])
    if (first["symbols"][:, None] == other["symbols"]).all(axis=2).any():
        raise Violation("expected seeds 0 and 1 to give different symbols", False, symbols=first["symbols"][0])
