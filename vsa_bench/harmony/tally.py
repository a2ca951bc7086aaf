"""The discrete states that runs gave, counted and ranked by their Harmony."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from vsa_bench.harmony.grammar import HarmonicGrammar
from vsa_bench.harmony.outcomes import Outcome


class Tally:
    """States of a grammar's free roles. `free` is the grammar of those roles, and `kept` its bindings' numbers."""

    def __init__(self, grammar: HarmonicGrammar) -> None:
        self.grammar, (self.free, self.kept) = grammar, grammar.free()
        self._clamped = grammar.some_indices(grammar.clamp)
        self._dtype = np.min_scalar_type(np.diff(self.free.starts).max())
        self._counts: Counter[bytes] = Counter()
        self._harmonies: dict[bytes, float] = {}
        self._origins: dict[bytes, Any] = {}
        self.best = -math.inf

    def _whole(self, states: np.ndarray) -> np.ndarray:
        if not len(self._clamped):
            return states
        grammar, whole = self.grammar, np.empty((len(states), len(self.grammar.roles)), np.int64)
        whole[:, grammar.role_index[self._clamped]] = self._clamped
        whole[:, grammar.role_index[self.kept[self.free.starts[:-1]]]] = self.kept[states]
        return whole

    def harmonies(self, states: np.ndarray) -> np.ndarray:
        """Of rows of the free roles' bindings, clamped roles included."""
        return self.grammar.harmonies(self._whole(states))

    def add(self, states: np.ndarray, origin: Callable[[int], Any] | None = None) -> np.ndarray:
        """Count these states, and give their Harmonies. ``origin`` says where a row came from, for `best_origin`."""
        harmonies = self.harmonies(states)
        places = (states - self.free.starts[:-1]).astype(self._dtype, order="C")
        keys = places.view(f"V{places.shape[1] * places.itemsize}").ravel().tolist()
        self._counts.update(keys)
        self._harmonies.update(zip(keys, harmonies.tolist(), strict=True))
        self.best = max(self.best, float(harmonies.max(initial=-math.inf)))
        for row in np.flatnonzero(harmonies == self.best).tolist() if origin else ():
            if origin and keys[row] not in self._origins:
                self._origins[keys[row]] = origin(row)
        return harmonies

    def __len__(self) -> int:
        return self._counts.total()

    def _rank(self, key: bytes) -> tuple[float, int]:
        return -self._harmonies[key], -self._counts[key]

    def best_origin(self) -> Any:
        return self._origins[min(self._counts, key=self._rank)]

    def ranking(self) -> Callable[[int | None], list[Outcome]]:
        """Naming thousands of roles in hundreds of states can take longer than finding them, so it is put off."""
        self._origins.clear()
        return self._outcomes

    def _outcomes(self, most: int | None = None) -> list[Outcome]:
        """By falling Harmony, and then by falling count."""
        keys = sorted(self._counts, key=self._rank)[:most]
        places = np.frombuffer(b"".join(keys), self._dtype).reshape(len(keys), len(self.free.roles))
        states = self._whole(places + self.free.starts[:-1])
        return [
            Outcome(self.grammar.state_of(state), self._harmonies[key], self._counts[key])
            for key, state in zip(keys, states, strict=True)
        ]
