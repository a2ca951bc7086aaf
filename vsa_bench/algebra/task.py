"""Tasks, and the trial that each one is run on."""

import math
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from vsa_bench.algebra.conversion import Conversion
from vsa_bench.algebra.noise import SIMILARITY, NoiseStep, damaged, is_bits
from vsa_bench.algebra.options import Configurable
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.search import Found
from vsa_bench.algebra.stream import KEY_MASK, Stream, derive
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import Unsupported, check_memory
from vsa_bench.returns import returned_numbers

Result = dict[str, Any]
"""One row of a table of results, with the keys that docs/commands.md lists."""


class Task(Configurable):
    """One question at one load. Trials run on several threads at once, so `run` must not change the task.

    Args:
        items, vocab: The load, and the number of symbols to choose from.
        noise: Its steps, in order.
        correlation: The similarity of any two symbols.
        vectors: The user's own symbols, of shape (symbols, width).
        settings: The value of each option.

    >>> import vsa_bench as vsa
    >>> class Find(Task):
    ...     def run(self, trial):
    ...         words = trial.symbols(self.vocab)
    ...         return float(trial.scheme.cleanup(trial.stored(words[0]), trial.codebook(words)).index == 0)
    >>> task = Find(items=1, vocab=10)
    >>> task.run(Trial(task, vsa.scheme("bsc", 256), key=0, number=0))
    1.0

    The bundled ``pairs`` shows the other methods:

    >>> from vsa_bench_plugins.tasks.capacity import Pairs
    >>> pairs, s = Pairs(items=4, vocab=16, keys=50), vsa.scheme("bsc", 256)
    >>> pairs.check(s)
    >>> pairs.open_keys(), pairs.roles_needed(), pairs.roles_kept(), pairs.probes("value"), pairs.recalls_by()
    (50, 50, 50, 4, 'roles')
    >>> pairs.items_within(256), pairs.bits_recalled(1.0), pairs.query_operations(s), round(pairs.theory(s), 2)
    (64.0, 16.0, 4352, 1.0)
    >>> pairs.ignores_load(s), pairs.ignores_scheme(), pairs.assumes(s), pairs.conclusions([])
    (False, False, None, [])
    >>> pairs.widened(0.5, 0.4, 0.6), pairs.extras({"value": 1, "low": 1, "high": 1, "real_dim": 256})["bits_per_dim"]
    ((0.4, 0.6), 0.0625)
    >>> Pairs(4, 16, vectors=np.sign(np.eye(16) - 0.5)).conversion(s).how
    'resampled from 16 to 256 components'
    """

    value_name: ClassVar[str] = "share recovered"
    items_name: ClassVar[str] = "items"
    default_items: ClassVar[int] = 20
    default_vocab: ClassVar[int] = 1000
    default_trials: ClassVar[int] = 200
    default_max_dim: ClassVar[int] = 1 << 17
    choosing: bool = False
    """Set for the trials by which a precision is chosen, which a task with one test set must keep away from it."""
    lowest: ClassVar[float] = 0.0
    """The least that a trial can score. The most is 1."""
    noise_targets: ClassVar[tuple[str, ...]] = ("trace", "cue", "codebook", "similarity")
    """Which of `Trial.stored`, `Trial.cues` and `Trial.codebook` the task calls; and "similarity" if it compares
    only through the similarity, searches and cleanup of `Trial.scheme`."""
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
        """How the user's own ``vectors`` become symbols of a ``scheme``."""
        if (key := (scheme.blueprint.algebra, scheme.dim)) not in self._conversions:
            self._conversions[key] = Conversion(np.asarray(self.vectors), scheme)
        return self._conversions[key]

    def roles_needed(self) -> int:
        """How many different roles a trial uses, for schemes whose size depends on it."""
        return self.items

    def open_keys(self) -> int | None:
        """How many keys there are, if a trace holds only some of them, and the scheme is not told which."""
        return None

    def roles_kept(self) -> int | None:
        """How many roles must be stored beside the trace and codebook, if that is known."""
        return None

    def query_operations(self, scheme: Scheme) -> float | None:
        """The multiply-adds, or their like, in which a ``scheme`` answers one query, if that is known."""
        return None

    def items_within(self, bits: float) -> float | None:
        """The most items that any code could hold, without error, in so many reliable bits; if that is known."""
        return None

    def bits_recalled(self, value: float) -> float | None:
        """The information that answers of that ``value`` carry about one trace, if that is known."""
        return None

    def recalls_by(self) -> str | None:
        """The keyword of `Trial.recall`, if the score is the share of equally weighted symbols that one call finds.

        Rare errors can then be estimated. A subclass that overrides `run` must say so again.
        """
        return None

    def assumes(self, scheme: Scheme) -> str | None:
        """What this scheme's result rests on, and others' do not, to follow "only with"."""
        return None

    def check(self, scheme: Scheme) -> None:
        """Before any trial: raise `Unsupported` if this scheme cannot do the task, `VsaError` if none can."""

    def run(self, trial: "Trial") -> float | Mapping[str, float]:
        """The trial's score, or a mapping of "value" to it and of further names to shares."""
        raise NotImplementedError

    def probes(self, measure: str) -> int | None:
        """How many yes-or-no probes a trial's ``measure`` is the share of, or None if it is no such share."""
        return self.items

    def theory(self, scheme: Scheme) -> float | None:
        """The score that a formula predicts for a ``scheme``, if one holds."""
        return None

    def ignores_load(self, scheme: Scheme) -> bool:
        """Whether a ``scheme`` scores the same for any number of items, so that there is no greatest load to find."""
        return False

    def ignores_scheme(self) -> bool:
        """Whether the score is the same on any scheme at any size, so that one row stands for them all."""
        return False

    def extras(self, row: Result) -> Mapping[str, Any]:
        """Further columns for a finished row."""
        return {}

    def widened(self, value: float, low: float, high: float) -> tuple[float, float]:
        """The interval of a ``value``, from ``low`` to ``high``, with any uncertainty that all trials share.

        One test set is such an uncertainty.
        """
        return low, high

    @classmethod
    def conclusions(cls, rows: Sequence[Result]) -> list[str]:
        """Sentences for a report, computed from the rows of one section."""
        return []


class Trial:
    """A scheme with a seed of its own, and the places where noise strikes.

    Args:
        task: Gives the noise and the kind of symbols.
        scheme: Is drawn afresh for the trial.
        key, number: Their sum is the trial's seed.

    >>> import vsa_bench as vsa
    >>> trial = Trial(Task(items=2, vocab=10), vsa.scheme("bsc", 256), key=0, number=0)
    >>> words, roles = trial.symbols(10), trial.keys(2)
    >>> trace = trial.stored(trial.scheme.record(roles, words[[7, 3]]))
    >>> trial.recall(trace, trial.codebook(words), roles=trial.cues(roles)).index.tolist()
    [7, 3]
    """

    __slots__ = ("number", "query_seconds", "rng", "scheme", "sizes", "task")

    def __init__(self, task: Task, scheme: Scheme, key: int, number: int) -> None:
        seed = (int(key) + int(number)) & KEY_MASK
        self.task, self.number = task, number
        self.scheme = scheme.reseeded(seed)
        self.rng = Stream(seed)
        self.sizes: dict[str, float] | None = None
        """The bytes of one trace, one cue and the codebook, in the one trial that measures them."""
        self.query_seconds = math.inf
        for step in task.noise:
            if step.target == SIMILARITY:
                self.scheme.space.read_through(step.model.convert)

    def keys(self, count: int) -> Vector:
        """``count`` roles: fresh ones or, if the task has `Task.open_keys`, a random choice of those."""
        if (keys := self.task.open_keys()) is None:
            return self.scheme.roles(count)
        draw = self.scheme.binding.draw_keys
        return Vector(
            self.scheme, self.scheme.space.held(draw, draw(count, keys, Stream(derive(self.rng.key()))), count)
        )

    def symbols(self, count: int) -> Vector:
        """``count`` symbols as the user asked: independent, correlated, or drawn from their own vectors."""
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
        """The ``roles``, or other cues, as they are presented for a query."""
        return self._exposed(roles, "cue")

    def codebook(self, symbols: Vector) -> Vector:
        """A batch of symbols as the cleanup memory holds it."""
        return self._exposed(symbols, "codebook")

    def recall(self, trace: Vector, codebook: Vector, **slots: Any) -> Found:
        """`Scheme.recall` of a ``trace`` by a ``codebook``, with its keywords as ``slots``; timed for the row."""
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
