"""A resonator network: which symbol of each codebook went into a product?

Each factor has an estimate, a blend of its codebook. A sweep updates them in turn: unbind the other estimates
from the vector, score the codebook against what is left, and blend the symbols again by their scores. The
classical network (Kent and others 2020) blends by the raw scores. The stochastic one adds noise to the scores
and keeps only those above a threshold, which searches a far larger space.

Where binding multiplies components or frequencies, an estimate keeps their angles alone. Its few largest would
otherwise grow at every sweep, and drown the rest.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from vsa_bench import kernels
from vsa_bench.algebra.options import option
from vsa_bench.algebra.rows import Bits
from vsa_bench.algebra.scheme import Scheme, Vectors
from vsa_bench.algebra.stream import Stream, derive
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import whole_number
from vsa_bench.errors import Unsupported, VsaError, check_memory
from vsa_bench.structures.products import Components, check_product, is_xor, multiplied_components, near_miss_variance

VARIANTS = ("stochastic", "classical")
MAX_FACTORS = 32
DEFAULT_JITTER = 0.4
_FEWEST_SWEEPS, _MOST_SWEEPS = 200, 100_000
_PERIOD = {"stochastic": 20, "classical": 1000}  # sweeps between fresh starts, which leave any limit cycle
_SWEEPS_IN_ONE_CALL = 10_000  # so that Ctrl-C is heard
_MOST_WALKERS = 16
_FALSE_ACCEPTS = 1e-4
_ROUNDING = 0.005  # of a similarity, where codebooks are held in bytes

Attempt = tuple[np.ndarray, float, int]
"""The best symbols seen, the similarity of their product to the vector, and the sweeps made."""
Attempter = Callable[[int], Attempt]
"""Makes the next attempt, given how many sweeps came before."""


class Factors(NamedTuple):
    index: np.ndarray  # type: ignore[assignment]
    """The place of each factor in its codebook: the best product seen."""
    similarity: float
    """Of that product to the vector."""
    converged: bool
    """Whether the similarity is high enough to accept."""
    iterations: int


def _blend(book: Vector, points: np.ndarray, weights: np.ndarray) -> Vector:
    return Vector(book.scheme, book.scheme.space.symbols_near(weights @ points, book.rows))


def _isolated(vector: Vector, others: Sequence[Vector], place: int) -> Vector:
    """What is left of a product for one factor: those after it are fillers, and those before it make its role."""
    scheme = vector.scheme
    for filler in others[:place:-1]:
        vector = scheme.unbind(filler, vector, side="filler")
    return scheme.unbind(reduce(scheme.bind, others[:place]), vector) if place else vector


def check_factoring(scheme: Scheme, factors: int) -> None:
    """Raise `Unsupported`, with the reason, if the ``scheme`` cannot factor a product of that many ``factors``.

    >>> import vsa_bench as vsa
    >>> check_factoring(vsa.scheme("map", 256), 3)
    """
    check_product(scheme, whole_number(factors, "the number of factors", 1, MAX_FACTORS))
    probe = scheme.reseeded(0)
    try:
        if factors > 1:
            _isolated(probe.symbols(1) * probe.symbols(1), [probe.symbols(1)] * 2, 0)
    except Unsupported as error:
        raise Unsupported(f"a resonator must unbind either factor of a product, and {error}") from None


def default_iterations(sizes: Sequence[int]) -> int:
    """As many sweeps as make the comparisons that trying every product would, within limits.

    Args:
        sizes: The length of each codebook.

    >>> default_iterations([100, 100, 100])
    3333
    """
    return min(max(math.prod(sizes) // sum(sizes), _FEWEST_SWEEPS), _MOST_SWEEPS)


class Resonator:
    """Factors products ``bind(a, b, c, ...)`` of one symbol from each codebook.

    Args:
        codebooks: A batch or `Codebook` for each factor, in the order of binding. Their lengths may differ.
        variant: ``stochastic`` or ``classical``.
        iterations: The most sweeps; see `default_iterations`.
        active: About how many symbols of a codebook pass the threshold; by default 0.45 times the root of dim.
        jitter: The noise on a score, in standard deviations of the scores.
        accept: The similarity of a product at which to stop: by default 0.5, or more where chance could reach that.

    >>> import vsa_bench as vsa
    >>> s = vsa.scheme("map", 1024)
    >>> shapes, colours, places = s.symbols(30), s.symbols(30), s.symbols(30)
    >>> found = Resonator([shapes, colours, places]).factor(shapes[7] * colours[0] * places[29])
    >>> found.index.tolist(), found.converged
    ([7, 0, 29], True)
    """

    def __init__(
        self,
        codebooks: Sequence[Vectors],
        variant: str = "stochastic",
        *,
        iterations: int | None = None,
        active: float | None = None,
        jitter: float = DEFAULT_JITTER,
        accept: float | None = None,
    ) -> None:
        if not isinstance(codebooks, list | tuple) or not codebooks or not hasattr(codebooks[0], "scheme"):
            raise VsaError("a resonator needs a list of codebooks, one for each factor")
        self.scheme: Scheme = codebooks[0].scheme
        self.codebooks = [self.scheme.own(book).as_batch() for book in codebooks]
        sizes = [len(book) for book in self.codebooks]
        if 0 in sizes:
            raise VsaError(f"codebook {sizes.index(0)} is empty, so there is nothing to find")
        check_factoring(self.scheme, len(sizes))
        self.variant = option("", choices=VARIANTS).parse("variant", variant)
        self.jitter = option(0.0, minimum=0, maximum=100).parse("jitter", jitter)
        dim = self.scheme.space.real_dim
        self.iterations = default_iterations(sizes) if iterations is None else whole_number(iterations, "iterations", 1)
        if accept is None:
            # Shared factors with uneven components leave fewer than dim that tell two products apart.
            variance = max(1 / dim, near_miss_variance(self.scheme, len(sizes)))
            chance = math.sqrt(2 * variance * (math.log(math.prod(sizes)) - math.log(_FALSE_ACCEPTS)))  # Hoeffding
            accept = min(max(0.5, chance), 0.999)
        self.accept = option(0.0, minimum=0, maximum=1).parse("accept", accept) - 1e-6
        active = option(0.0, minimum=0.01).parse("active", 0.45 * math.sqrt(dim) if active is None else active)
        self.thresholds = np.array([-NormalDist().inv_cdf(min(active / size, 0.5)) for size in sizes])
        self._sizes = np.array(sizes)
        self._bytes: list[np.ndarray] | None = None

    def factor(self, vector: Vector, seed: int = 0) -> Factors:
        """Search for the factors of a product.

        Args:
            vector: One vector, which may be noisy.
            seed: Fixes the network's own noise.

        Returns:
            `Factors`, whose ``index`` has the shape (codebooks,).
        """
        vector = self.scheme.own(vector).as_batch()
        if len(vector) != 1:
            raise VsaError(f"a resonator factors one vector, not a batch of {len(vector)}")
        rng = Stream(derive("resonator", whole_number(seed, "seed")))
        if all(isinstance(each.rows, Bits) for each in (vector, *self.codebooks)) and is_xor(self.scheme):
            attempt = self._on_signs(vector, rng)
        elif read := multiplied_components(self.scheme):
            attempt = self._on_complex(vector, rng, read)
        else:
            attempt = self._on_points(vector, rng)
        index, similarity, sweeps = self._searched(attempt)
        index, similarity = self._polished(vector, index, similarity)
        return Factors(index, similarity, similarity >= self.accept, sweeps)

    def _searched(self, attempt: Attempter) -> Attempt:
        """Make attempts until one is accepted or the sweeps run out."""
        best, highest, sweeps = np.zeros(0, np.int64), -math.inf, 0
        while sweeps < self.iterations and highest < self.accept:
            index, similarity, sweeps = attempt(sweeps)
            if similarity > highest:
                best, highest = index, similarity
        return best, highest, sweeps

    def _in_kernel(self, circuit: Any, accept: float, key: int, done: int) -> Attempt:
        thresholds = self.thresholds if self.variant == "stochastic" else np.empty(0)
        rule = kernels.resonance.SweepRule(thresholds, self.jitter, accept, key >> 1, _PERIOD[self.variant])
        return kernels.resonance.search(circuit, rule, done, min(done + _SWEEPS_IN_ONE_CALL, self.iterations))

    def _on_signs(self, vector: Vector, rng: Stream) -> Attempter:
        books = [book.rows.values for book in self.codebooks]
        circuit = kernels.resonance.on_signs(vector.rows.values[0], books, self._sizes, self.scheme.dim)
        return partial(self._in_kernel, circuit, self.accept, rng.key())

    def _on_complex(self, vector: Vector, rng: Stream, read: Components) -> Attempter:
        if self._bytes is None:
            check_memory(16 * self._sizes.sum() * self.scheme.space.real_dim, "the codebooks as complex numbers")
            books = (kernels.resonance.complex_bytes(read(book)) for book in self.codebooks)
            self._bytes = [np.concatenate(parts) for parts in zip(*books, strict=True)]
        values = read(vector)
        unit = kernels.dense.normalize(np.concatenate([values.real, values.imag], axis=1))[0]
        rows, gains = self._bytes
        circuit, key = kernels.resonance.on_complex(unit, rows, gains, self._sizes), rng.key()

        def attempt(done: int) -> Attempt:
            """The kernel's similarity is rounded, so the scheme has the last word."""
            index, _, sweeps = self._in_kernel(circuit, self.accept - _ROUNDING, key, done)
            return index, float(self.scheme.similarity(vector[0], self._products(index))), sweeps

        return attempt

    def _on_points(self, vector: Vector, rng: Stream) -> Attempter:
        """Independent walkers share each call to the scheme, and every sweep of every walker counts."""
        scheme, books, period = self.scheme, self.codebooks, _PERIOD[self.variant]
        check_memory(4 * sum(map(len, books)) * scheme.embed(books[0][0]).size, "the embedded codebooks")
        points = [scheme.space.embed(book.rows) for book in books]
        walkers = min(max(1, self.iterations // (4 * period)), _MOST_WALKERS)
        estimates: list[Vector] = []

        def attempt(done: int) -> Attempt:
            if done // walkers % period == 0:
                weights = (rng.uniform((walkers, len(book)), 1, 2) for book in books)
                estimates[:] = map(_blend, books, points, weights)
            leaders = np.empty((len(books), walkers), np.int64)
            for place, book in enumerate(books):
                query = scheme.space.embed(scheme.rescale(_isolated(vector, estimates, place)).rows, book.rows)
                scores = np.broadcast_to(query @ points[place].T, (walkers, len(book)))
                leaders[place] = (np.abs(scores) if self.variant == "classical" else scores).argmax(axis=1)
                estimates[place] = _blend(book, points[place], self._activated(scores, place, rng))
            similarities = scheme.similarity(vector[0], self._products(leaders))
            best = similarities.argmax()
            return leaders[:, best], float(similarities[best]), min(done + walkers, self.iterations)

        return attempt

    def _activated(self, scores: np.ndarray, place: int, rng: Stream) -> np.ndarray:
        if self.variant == "classical":
            return scores
        reach = self.jitter * math.sqrt(3)
        values = scores - scores.mean(axis=1, keepdims=True)
        values /= np.sqrt(np.vecdot(values, values)[:, None] / values.shape[1]) + np.float32(1e-30)
        values += rng.uniform(values.shape, -reach, reach)
        values *= values > self.thresholds[place]
        values[np.arange(len(values)), scores.argmax(axis=1)] += ~values.any(axis=1)
        return values

    def _products(self, index: np.ndarray) -> Vector:
        return reduce(self.scheme.bind, [book[chosen] for book, chosen in zip(self.codebooks, index, strict=True)])

    def _polished(self, vector: Vector, index: np.ndarray, similarity: float) -> tuple[np.ndarray, float]:
        """Improve one factor at a time. With similar symbols, a product that is partly right can pass."""
        improved = True
        while improved and similarity < 1 - 1e-5:
            improved = False
            for place, book in enumerate(self.codebooks):
                others = [each[chosen] for each, chosen in zip(self.codebooks, index, strict=True)]
                others[place] = book
                rival = self.scheme.nearest(vector, reduce(self.scheme.bind, others))
                if rival.score[0] > similarity + 1e-6 and rival.index[0] >= 0:
                    index[place], similarity, improved = rival.index[0], float(rival.score[0]), True
        return index, similarity
