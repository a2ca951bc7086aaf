"""Bindings that climb their scores, and one multiplier unit for each constraint, which prices what it lacks."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from vsa_bench import kernels
from vsa_bench.harmony import Batch, Dynamics, Moments, Proof
from vsa_bench.plugin import hookimpl

_STRIDE = 16
"""The steps from one survey to the next, at first."""
_PATIENCE = 40
"""After each so many surveys, the stride, the margin and the greatest gain have grown by their first values."""
_BALANCE = 0.1
"""The gain drifts toward that at which the bindings' squared movement is this share of the multipliers'."""

# In the unit of the scores
_LEAST_GAIN, _MOST_GAIN = 0.3, 10.0
_MARGIN = 0.07
_TILT = 0.02
_TOLERANCE = 1e-7


class Priced(Batch):
    """One run. It gives the best legal state that its winners formed at a survey, or else their last state."""

    dynamics: "Multipliers"

    @classmethod
    def nanoseconds(cls, dynamics: Any) -> float:
        landscape, medium = dynamics.landscape, dynamics.medium
        awake = min(landscape.size, 15 * len(landscape.sizes))
        reading = 0 if medium.exact else 20_000 + (awake**2 / 20 if medium.matrices else medium.cost / 2)
        return 8000 + 10 * awake + 7 * landscape.size / _STRIDE + reading

    @classmethod
    def size(cls, dynamics: Any) -> int:
        return 1

    def begin(self, start: np.ndarray | None) -> None:
        first = np.zeros(self.landscape.size) if start is None else self.medium.similarities(start, self.stream(0))[0]
        self._wire(first)
        constraints = self.wired.constraints
        given = None if constraints is None else constraints.multipliers
        self.multipliers = np.zeros(len(self.programme.targets)) if given is None else given.copy()
        self.tilt_key = self.stream(-2).key()

    def _wire(self, activations: np.ndarray) -> None:
        """Take up the present input, which makes stale all that was known of the best state."""
        self.wired, (self.programme, unit) = self.landscape.grammar, self.dynamics.programme()
        self.unit = self.gain = unit or 1.0
        self.tilt = _TILT * unit or 1.0  # where all states score alike, the tilt alone chooses
        self.is_awake = (activations > 0) & (self.programme.drive > -math.inf)
        units = np.flatnonzero(self.is_awake)
        now = activations[units].astype(float)
        self.awake = kernels.multipliers.Awake(units.searchsorted(self.programme.starts), units, now, now.copy())
        self.held, self.best = np.zeros((0, len(self.landscape.sizes)), int), -math.inf
        self.bound = float(np.maximum.reduceat(self.programme.drive, self.programme.starts[:-1]).sum())
        self.surveys, self.finished_at = 0, None

    def advance(self, moments: Moments) -> None:
        if self.wired is not self.landscape.grammar:
            self._wire(self.activations()[0])
        step, stop = self.steps_taken, self.steps_taken + len(moments.progress)
        if not self.surveys:
            self._survey(step)
        alone = self.medium.exact and self.wired.constraints is not None
        while step < stop and self.finished_at is None:
            first = step - self.surveyed_at
            last = min(self.stride.steps, first + (stop - step if alone else 1))
            kernels.multipliers.relax(
                self.programme, self.multipliers, self.awake, self.stride, self._push(step), first, last
            )
            step += last - first
            if last == self.stride.steps:
                self._look(step)
                self._adapt()
                self._survey(step)

    def _push(self, step: int) -> np.ndarray:
        """What moves the units besides their drive and the multipliers: weights on pairs, and crosstalk."""
        _, units, now, _ = self.awake
        push = np.zeros(len(units))
        if self.wired.constraints is None:
            push += self.stride.rate * (self.wired.weights @ self.activations()[0])[units]
        if not self.medium.exact:
            push += (self._read(self.activations(), step)[0, units] if self.echo is None else now @ self.echo) - now
        return push

    def _read(self, activations: np.ndarray, step: int) -> np.ndarray:
        return self.medium.similarities(self.medium.encode(activations), self.stream(step))

    def _sums(self, units: np.ndarray, activations: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """By how much each constraint is missed, the sizes of its links, and the most that one unit's come to."""
        misses, sizes = -self.programme.targets, np.zeros(len(self.multipliers))
        return misses, sizes, kernels.multipliers.add_up(self.programme, units, activations, misses, sizes)

    def _look(self, step: int) -> None:
        """Take the winners as the run's answer, if the neurons give them back whole and it has no better."""
        firsts, units, now, _ = self.awake
        held = units[kernels.states.winners(firsts, now.astype(np.float32)[None])]
        if not self.medium.exact:
            read = self.landscape.winners(self._read(self.landscape.one_hot(held), step))
            if not np.array_equal(read, held):
                return
        if self._sums(held[0], np.ones(held.size))[0].any():
            self.held = held if self.best == -math.inf else self.held
        elif (harmony := float(self.wired.harmonies(held)[0])) > self.best:
            self.held, self.best = held, harmony

    @property
    def _age(self) -> float:
        """A run that is slow to finish may be waking units in a cycle, or have far to go."""
        return 1 + self.surveys / _PATIENCE

    def _adapt(self) -> None:
        """The tilt and the least gain fall with what may still be gained, so no difference of scores is too fine."""
        stride, gap = self.stride, max(self.bound - self.best, _TOLERANCE * self.unit)
        priced = np.square(self.multipliers[stride.live] - stride.first_multipliers) @ (1 / stride.rates)
        moved = np.square(self.awake.activations - stride.first_activations).sum() / stride.rate
        ratio = min(max((_BALANCE * priced + 1e-30) / (moved + 1e-30), 1e-4), 1e4)
        if self.wired.constraints is not None:
            least, most = min(_LEAST_GAIN * self.unit, 3 * gap), _MOST_GAIN * self.unit * self._age
            self.gain = min(max(self.gain * ratio**0.1, least), most)
        self.tilt = min(self.tilt, gap / (4 * len(self.landscape.sizes)))

    def _survey(self, step: int) -> None:
        """Wake units and put others to sleep, and see what the multipliers prove."""
        roles = len(self.landscape.sizes)
        room = len(self.awake.units) + roles * kernels.multipliers.WAKING
        new = kernels.multipliers.Awake(np.zeros(roles + 1, int), np.zeros(room, int), np.zeros(room), np.zeros(room))
        rule = self.is_awake, _MARGIN * self.unit * self._age**2, self.tilt, self.tilt_key
        nets, feedbacks = kernels.multipliers.survey(self.programme, self.multipliers, self.awake, new, rule)
        self.awake = kernels.multipliers.Awake(new.firsts, *(each[: new.firsts[-1]] for each in new[1:]))
        self.surveys, self.surveyed_at = self.surveys + 1, step
        self._set_steps()
        if self.wired.constraints is not None:
            # A legal state's feedback cancels what the targets pay, and no role can add more than its greatest.
            paid = self.programme.targets @ self.multipliers + 4e-15 * roles * np.abs(self.multipliers).max(initial=0)
            self.bound = min(self.bound, float(nets + paid)) if feedbacks + paid >= 0 else -math.inf
            if self.bound <= self.best + _TOLERANCE * self.unit:
                self.finished_at = step

    def _set_steps(self) -> None:
        """The longest steps that are stable for the units now awake (Pock and Chambolle's diagonal rule)."""
        _, units, now, _ = self.awake
        _, sizes, widest = self._sums(units, now)
        live = np.flatnonzero(sizes + np.abs(self.programme.targets))
        rates = self.gain / np.maximum(sizes[live], 1), 1 / (widest * self.gain)
        firsts = now.copy(), self.multipliers[live]
        self.stride = kernels.multipliers.Stride(live, *rates, *firsts, _STRIDE * int(self._age))
        terms = self.medium.terms if self.medium.matrices and not self.medium.exact else None
        self.echo = None if terms is None else terms[np.ix_(units, units)].astype(float)

    def diverged(self) -> bool:
        return False

    def activations(self) -> np.ndarray:
        activations = np.zeros((1, self.landscape.size), np.float32)
        activations[0, self.awake.units] = self.awake.activations
        return activations

    def answers(self) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(len(self.held)), self.held

    def best_harmony(self) -> float:
        return self.best

    def proof(self) -> Proof | None:
        return None if self.wired.constraints is None else Proof(self.bound, _TOLERANCE * self.unit, self.multipliers)


class Multipliers(Dynamics):
    """For a `ConstrainedGrammar`: a primal-dual network, with activations c, scores w and multipliers y.

        c' = each role's nearest blend to  c + (w - A'y) / (m r)        y += r (A (2c' - c) - b) / n

    Here n adds up a constraint's links to units that are awake, m is the most that a unit's come to, and r is the gain.
    Where the best blend that meets the constraints is a discrete state, the run finds it, and y proves it best.
    A grammar with no constraints gets plain ascent to a local optimum. Lambda and the temperature play no part.
    """

    restarts = True
    proves = True

    @cached_property
    def default_steps(self) -> int:  # type: ignore[override]
        return int(np.clip(1e10 / Priced.nanoseconds(self), _STRIDE, 6400 if self.medium.exact else 480))

    def programme(self) -> tuple[Any, float]:
        """The grammar as the kernels take it, and the unit of its scores, which is 0 if all states score alike."""
        grammar, constraints = self.landscape.grammar, self.landscape.grammar.constraints
        if constraints is None:
            drive, none, ends = grammar.bias + grammar.input, np.zeros(0), np.zeros(len(grammar) + 1, np.int32)
            return kernels.multipliers.Programme(
                grammar.starts, drive, ends, ends[:0], none, none
            ), self.landscape.scale
        drive, matrix = constraints.scores + grammar.input, constraints.matrix
        gaps = self.landscape.by_role(np.maximum, drive) - drive
        drive[constraints.barred] = -math.inf
        links = matrix.indptr, matrix.indices, matrix.data, constraints.targets
        unit = float(gaps.sum() / max(1, np.count_nonzero(gaps))) / 4
        return kernels.multipliers.Programme(grammar.starts, drive, *links), unit

    def kernel(self) -> type[Batch]:
        return Priced


@hookimpl
def vsa_dynamics() -> dict[str, type]:
    return {"multipliers": Multipliers}
