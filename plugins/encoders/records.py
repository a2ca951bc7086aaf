"""Encoders that bind a role for each feature to a code for its value, and superpose the results."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import ClassVar

import numpy as np

from vsa_bench.plugin import Encoder, Stream, Unsupported, Vector, hookimpl, option
from vsa_bench.structures import counted_sums, encoders, ngrams

_USUAL_LEVELS = (64, 32, 16, 8, 4)
_BLOCK_NUMBERS = 1 << 22


class LevelRecords(Encoder):
    """A record of level codes, whose similarity falls in a straight line to 0 between the two ends of the range."""

    uses_binding = True
    levels: int | None = option(None, int, minimum=2, maximum=4096)
    """By default 64, or as many as the scheme can keep apart."""
    span: float = option(2.5, minimum=0.01, maximum=4)
    """The range, in standard deviations to each side of the mean. A narrow one sets rows further apart."""
    tuned: ClassVar[Mapping[str, Sequence[float]]] = {"span": (0.4, 0.6, 0.85, 1.2, 1.7, 2.5, 3.5)}

    @classmethod
    def roles_needed(cls, features: int) -> int:
        return features

    def _codes(self, rng: Stream) -> Vector:
        for levels in () if self.levels else _USUAL_LEVELS:
            with suppress(Unsupported):
                return encoders.LevelEncoder(self.scheme, levels=levels).vectors
        return encoders.LevelEncoder(self.scheme, levels=self.levels or 2).vectors

    def prepare(self, x: np.ndarray, labels: np.ndarray, rng: Stream) -> dict:
        return {"roles": self.scheme.roles(x.shape[1]), "codes": self._codes(rng)}

    @cached_property
    def _records(self) -> "counted_sums.RecordSums":
        return counted_sums.RecordSums(self.state["roles"], self.state["codes"])

    def encode(self, x: np.ndarray) -> Vector:
        last = len(self.state["codes"]) - 1
        places = x * np.float32(last / (2 * self.span))
        places += np.float32(last / 2 + 0.5)
        return self._records.encode(np.clip(places, 0, last, out=places).astype(np.int32))


class ThermometerRecords(LevelRecords):
    """A record of thermometer codes: each level negates more of one symbol, so that the two ends are opposite."""

    def _codes(self, rng: Stream) -> Vector:
        space, symbol = self.scheme.space, self.scheme.symbols(1).rows
        point = space.embed(symbol)
        risen = np.arange(point.size) < np.linspace(0, point.size, self.levels or _USUAL_LEVELS[0])[:, None]
        return Vector(self.scheme, space.symbols_near(np.where(risen, -point, point), symbol))


class TemporalNgrams(LevelRecords):
    """Each step of a series is a record over its channels. The series is the superposition of their n-grams."""

    takes_series = True
    n: int = option(2, minimum=1, maximum=ngrams.MAX_N)
    tuned = {"n": (1, 2, 3, 4, 5), **LevelRecords.tuned}

    def prepare(self, x: np.ndarray, labels: np.ndarray, rng: Stream) -> dict:
        if self.n > x.shape[2]:
            raise Unsupported(f"a series of {x.shape[2]} steps holds no n-gram of {self.n}; use encoder=ngrams:n=1")
        ngrams.check_ngrams(self.scheme, self.n)
        if self.n > 1 and self.scheme.binding.bytes_at_depth(2) > self.scheme.binding.bytes_at_depth(1):
            raise Unsupported("a product of records grows with each step under this binding; use encoder=ngrams:n=1")
        return super().prepare(x, labels, rng)

    def _series(self, x: np.ndarray) -> Vector:
        scheme, (count, channels, steps) = self.scheme, x.shape
        records = scheme.normalize(super().encode(x.swapaxes(1, 2).reshape(-1, channels)))
        starts = (steps * np.arange(count)[:, None] + np.arange(steps - self.n + 1)).ravel()
        grams = scheme.quote(records[starts], self.n - 1) if self.n > 1 else records
        for place in range(1, self.n):
            grams = scheme.normalize(scheme.bind(grams, scheme.quote(records[starts + place], self.n - 1 - place)))
        return scheme.superpose(grams, groups=np.full(count, steps - self.n + 1))

    def encode(self, x: np.ndarray) -> Vector:
        step = max(1, _BLOCK_NUMBERS // (x.shape[2] * self.width))
        return self.scheme.stack(self._series(x[first : first + step]) for first in range(0, len(x), step))


@hookimpl
def vsa_encoders() -> dict[str, type]:
    return {"levels": LevelRecords, "thermometer": ThermometerRecords, "ngrams": TemporalNgrams}
