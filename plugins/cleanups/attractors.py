"""What the memories that settle step by step have in common."""

from collections.abc import Callable

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import Cleanup, Found, Rows, Scheme, Unsupported, check_memory, option

Update = Callable[[np.ndarray], np.ndarray]

_BLOCK_NUMBERS = 1 << 22


def signs(points: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return np.where(points == 0, otherwise, np.sign(points))


class Attractor(Cleanup):
    """Updates each query until it rests, or ``steps`` times. The answer is the pattern nearest to where it ends.

    The score is the similarity of that end state to the pattern, so one below 1 marks a spurious state.
    """

    steps: int = option(20, minimum=1, maximum=10_000)

    def patterns(self, points: np.ndarray) -> np.ndarray:
        """Embedded vectors, in the form in which the memory holds them."""
        raise NotImplementedError

    def memory(self, patterns: np.ndarray) -> Update:
        """The update of a batch of states, once these patterns are stored."""
        raise NotImplementedError

    def _stored(self, codebook: Rows) -> tuple[np.ndarray, Update]:
        """Vectors never change, so the memory of the latest codebook serves until another comes."""
        rows, *stored = getattr(self, "_latest", (None,))
        if rows is not codebook:
            patterns = self.patterns(self.space.embed(codebook))
            stored = [patterns, self.memory(patterns)]
            self._latest = (codebook, *stored)
        return stored[0], stored[1]

    def clean_rows(self, queries: Rows, codebook: Rows, top: int | None) -> Found:
        patterns, update = self._stored(codebook)
        check_memory(12 * len(queries) * (top or 1), "the symbols found", "ask for fewer")
        index, score = np.empty((len(queries), top or 1), np.int64), np.empty((len(queries), top or 1), np.float32)
        block = max(1, _BLOCK_NUMBERS // max(patterns.shape))
        for start in range(0, len(queries), block):
            part = slice(start, start + block)
            points = self.space.embed(queries.picked(part), codebook)
            similarities = kernels.cosine.matrix(self._rested(self.patterns(points), update), patterns, points.shape[1])
            best = np.argsort(-similarities, axis=1, kind="stable")[:, :top] if top else similarities.argmax(1)[:, None]
            empty = ~points.any(axis=1, keepdims=True)
            index[part], score[part] = np.where(empty, -1, best), np.take_along_axis(similarities, best, 1) * ~empty
        return Found(index, score) if top else Found(index[:, 0], score[:, 0])

    def _rested(self, states: np.ndarray, update: Update) -> np.ndarray:
        moving = np.arange(len(states))
        for _ in range(self.steps):
            before = states[moving]
            states[moving] = after = update(before)
            moving = moving[np.square(after - before).sum(axis=1) > 1e-8]
            if not len(moving):
                break
        return states


class BinaryAttractor(Attractor):
    """Holds the signs of the embedded vectors."""

    def check_scheme(self, scheme: Scheme) -> None:
        if not scheme.space.isotropic and np.mean(scheme.space.embed(scheme.reseeded(0).symbols(8).rows) > 0) < 0.25:
            raise Unsupported(
                f"{type(self).__name__} holds patterns with about as many +1 as -1, and symbols of a "
                f"{scheme.space.kind} space are nearly all one value; use cleanup=modern-hopfield"
            )

    def patterns(self, points: np.ndarray) -> np.ndarray:
        points = np.ascontiguousarray(points)
        return kernels.bits.unpack(kernels.bits.threshold(points, self.key), points.shape[1])
