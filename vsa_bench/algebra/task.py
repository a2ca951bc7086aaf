"""Tasks, and the trial that each one is run on."""

import math
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from vsa_bench.algebra.conversion import Conversion
from vsa_bench.algebra.noise import NoiseStep, damaged, is_bits
from vsa_bench.algebra.options import Configurable
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.search import Found
from vsa_bench.algebra.stream import KEY_MASK, Stream
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import Unsupported, check_memory
from vsa_bench.returns import returned_numbers

Result = dict[str, Any]
"""One row of a table of results, with the keys that docs/commands.md lists."""


class Task(Configurable):
    """One question at one load. Trials run on several threads at once, so `run` must not change the task."""

    value_name: ClassVar[str] = "share recovered"
    items_name: ClassVar[str] = "items"
    default_items: ClassVar[int] = 20
    default_vocab: ClassVar[int] = 1000
    default_trials: ClassVar[int] = 200
    lowest: ClassVar[float] = 0.0
    """The least that a trial can score. The most is 1."""
    noise_targets: ClassVar[tuple[str, ...]] = ("trace", "cue", "codebook")
    """Which of `Trial.stored`, `Trial.cues` and `Trial.codebook` the task calls."""
    draws_symbols: ClassVar[bool] = True
    """Whether the task calls `Trial.symbols`, so that correlated symbols or the user's own take effect."""
    columns: ClassVar[tuple[str, ...]] = ()
    """The names of further measures and `extras`, which an experiment may then chart."""
    input_options: ClassVar[tuple[str, ...]] = ()
    """The options that name a file or folder. Stored results are recomputed when it changes."""

    def __init__(
        self,
        items: int,
        vocab: int,
        noise: tuple[NoiseStep, ...] = (),
        correlation: float = 0.0,
        vectors: np.ndarray | None = None,
        **settings: Any,
    ) -> None:
        self.items, self.vocab, self.noise = items, vocab, noise
        self.correlation, self.vectors = correlation, vectors
        vars(self).update(settings)

    @cached_property
    def _conversions(self) -> dict[tuple[str, int], Conversion]:
        return {}

    def conversion(self, scheme: Scheme) -> Conversion:
        """How the user's own ``vectors`` become symbols of a scheme."""
        if (key := (scheme.blueprint.algebra, scheme.dim)) not in self._conversions:
            self._conversions[key] = Conversion(np.asarray(self.vectors), scheme)
        return self._conversions[key]

    def roles_needed(self) -> int:
        """For schemes whose size depends on it."""
        return self.items

    def check(self, scheme: Scheme) -> None:
        """Before any trial: raise `Unsupported` if this scheme cannot do the task, `VsaError` if none can."""

    def run(self, trial: "Trial") -> float | Mapping[str, float]:
        """The trial's score, or a mapping of "value" to it and of further names to shares."""
        raise NotImplementedError

    def probes(self, measure: str) -> int | None:
        """How many yes-or-no probes a trial's score is the share of, or None if it is no such share."""
        return self.items

    def theory(self, scheme: Scheme) -> float | None:
        return None

    def ignores_load(self, scheme: Scheme) -> bool:
        """Whether the score is the same for any number of items, so that there is no greatest load to find."""
        return False

    def ignores_scheme(self) -> bool:
        """Whether the score is the same on any scheme at any size, so that one row stands for them all."""
        return False

    def extras(self, row: Result) -> Mapping[str, Any]:
        """Further columns for a finished row."""
        return {}

    def widened(self, value: float, low: float, high: float) -> tuple[float, float]:
        """The interval of the value, with any uncertainty that all trials share, such as one test set."""
        return low, high

    @classmethod
    def conclusions(cls, rows: Sequence[Result]) -> list[str]:
        """Sentences for a report, computed from the rows of one section."""
        return []


class Trial:
    """A scheme with a seed of its own, and the places where noise strikes."""

    __slots__ = ("number", "query_seconds", "rng", "scheme", "sizes", "task")

    def __init__(self, task: Task, scheme: Scheme, key: int, number: int) -> None:
        seed = (int(key) + int(number)) & KEY_MASK
        self.task, self.number = task, number
        self.scheme = scheme.reseeded(seed)
        self.rng = Stream(seed)
        self.sizes: dict[str, float] | None = None
        """The bytes of the trace and codebook, in the one trial that measures them."""
        self.query_seconds = math.inf

    def symbols(self, count: int) -> Vector:
        """Symbols as the user asked: independent, correlated, or drawn from their own vectors."""
        scheme, own = self.scheme, self.task.vectors
        if own is None and not self.task.correlation:
            return scheme.symbols(count)
        check_memory(4 * count * scheme.space.real_dim, "the symbols")
        if own is None:
            drawn = scheme.space.draw_correlated(count, self.task.correlation, self.rng)
            return Vector(scheme, scheme.space.held(scheme.space.draw_correlated, drawn, count))
        if count > len(own):
            raise Unsupported(f"the task needs {count} symbols, and the codebook holds {len(own)}; lower vocab")
        return self.task.conversion(scheme).symbols(own[self.rng.distinct(len(own), count)], scheme, self.rng)

    def stored(self, trace: Vector) -> Vector:
        """A trace as it comes back from memory."""
        return self._exposed(trace, "trace")

    def cues(self, roles: Vector) -> Vector:
        return self._exposed(roles, "cue")

    def codebook(self, symbols: Vector) -> Vector:
        return self._exposed(symbols, "codebook")

    def recall(self, trace: Vector, codebook: Vector, **slots: Any) -> Found:
        """`Scheme.recall`, timed for the column ``query_seconds``."""
        start = time.perf_counter()
        found = self.scheme.recall(trace, codebook, **slots)
        self.query_seconds = (time.perf_counter() - start) / (1 if "members" in slots else len(found.index))
        return found

    def _exposed(self, vectors: Vector, target: str) -> Vector:
        if self.sizes is None and not self.task.noise:
            return vectors
        steps = [step for step in self.task.noise if step.target == target]
        if self.sizes is not None:
            own = self.scheme.space.stored_bits
            bits = self.scheme.dim if is_bits(vectors) else returned_numbers(own, own(vectors.rows))
            for after in (step.model.stored_bits for step in steps):
                bits = bits if math.isnan(changed := returned_numbers(after, after(vectors))) else changed
            self.sizes[target] = bits / 8 * (len(vectors.rows) if target == "codebook" else 1)
        return damaged(vectors, steps, self.rng)
