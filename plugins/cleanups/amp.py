"""The cleanup `amp`: which channel a trace came through, and which answer of the messages to trust."""

import math
from itertools import islice

import numpy as np

from vsa_bench.plugin import Scheme, hookimpl, option

from .cancellation import Cancellation, cancelled_in_turn
from .channels import LUCK, Channel, FaultyChannel, Prediction
from .directions import Directions, adds_phasors, angles_of, circle
from .joint import JointDecoder, Question
from .messages import NEARLY_SURE, Passage, clearest, messages
from .model import EXACT, Model, model_of
from .thresholds import Thresholds, is_coarse, is_two_humped
from .unions import propagated

_TALLIED = ("modular", "sparse", "sparse block")
_COLDEST = 0.65, 0.6  # a temperature and a damping
_FURTHER_RUNS, _LONG_PATIENCE = ((1.0, 0.8), (0.8, 0.6), _COLDEST), 40
_FEWEST_COMPONENTS = 32
_MOST_PLACES = 1024  # in a block that holds a vote, whose channel takes their square
_MOST_SEARCHED = 500  # items; a search profits from the luck of small traces
# Past this many bits for each component, later steps only drift.
_MOST_BITS, _OVERLOADED_STEPS = 2.0, 4
_LATE_GAIN = 1.25  # how much more the rest of the sum may tell of a trace than the part that is known


def _crosstalk_is_noise(model: Model) -> bool:
    """Whether several symbols spread over the same many components, which is what makes the residual Gaussian."""
    return model.count > 1 and model.width >= _FEWEST_COMPONENTS and len(model.trace) == model.encoding.symbol_width


def _is_even(model: Model) -> bool:
    """Whether all components are about as uncertain, which a channel that treats them one by one assumes."""
    return model.width > 0.8 * len(model.trace)


def _is_overloaded(model: Model) -> bool:
    return model.bits >= _MOST_BITS * model.width


def _proven(model: Model, answer: np.ndarray, rival: np.ndarray) -> bool:
    """Whether an answer fits a plain sum far better than its rival, and better than any wrong one could.

    With R bits of choice for each component, a wrong answer can leave as little as 4^-R of the power.
    """
    return model.unexplained(answer) < max(EXACT, min(4 ** (-model.bits / model.width), model.unexplained(rival)) / 4)


def _gained(channel: Channel, run: Passage) -> bool:
    """Whether more of the trace was predicted than luck could. Taking out what symbols have in common counts."""
    model = channel.model
    uncommon = 1.0 if model.encoding.scheme.space.kind in _TALLIED else float(model.trace @ model.trace)
    return run.explained or uncommon * run.best.misfit / run.first.misfit < 1 - channel.luck


class MessagePassing(JointDecoder):
    """Approximate message passing through the storage channel, which is estimated from the trace."""

    steps: int = option(100, minimum=1, maximum=100_000)
    search: int = option(300, minimum=0, maximum=1_000_000)
    """Further steps for a trace that is just too full, whose answer counts only if it proves itself."""

    def check_scheme(self, scheme: Scheme) -> None:
        if scheme.space.kind not in _TALLIED:
            super().check_scheme(scheme)

    def solve(self, question: Question) -> np.ndarray:
        tallied = self.space.kind in _TALLIED
        answer = self._tallies(question) if tallied else self._dense(question)
        # A misjudged channel shows when the answer is stored again. A dense cell's faults can be large, and the
        # nearest neighbours then fit them better than the truth does, so there the test is lenient.
        least = (1 - question.left_by_nearest) * (1 if tallied else 0.25)
        return question.nearest if answer is None or 1 - question.left_by(answer) < least else answer

    # Each of these gives None where it has nothing better than the nearest neighbours.

    def _dense(self, question: Question) -> np.ndarray | None:
        model = model_of(question.trace, question.encoding)
        if not model.full_gain > 0:
            return None
        if not _crosstalk_is_noise(model):
            return self._proven_only(question, model)
        if _is_even(model):
            if self.space.kind == "complex" and (angles := angles_of(model.point)) is not None:
                return self._through(question, Directions(model, angles))
            if question.trace.scheme.superposition.binary or is_two_humped(model.point):
                return self._through(question, Thresholds(model, np.sign(model.point)))
            if is_coarse(model.point):
                return self._through(question, Thresholds(model, model.point))
        return self._plain_sum(question, model)

    def _tallies(self, question: Question) -> np.ndarray | None:
        encoding = question.encoding.tallied()
        tally = encoding.embed(question.trace)
        if not np.isin(tally, (0, 1)).all():
            return None
        places = len(tally) // int(tally.sum())
        one_in_each = len(tally) % places == 0 and (tally.reshape(-1, places).sum(axis=1) == 1).all()
        if self.space.kind == "sparse" or not one_in_each:
            return self._union(question, model_of(question.trace, encoding))
        phasors = self.space.kind == "modular" and adds_phasors(encoding.scheme, places)
        if phasors:
            encoding = question.encoding.tallied(directions := circle(places))
        elif places <= _MOST_PLACES:
            directions = np.eye(places)
        else:
            return None
        model = model_of(question.trace, encoding)
        usable = model.full_gain > 0 and _crosstalk_is_noise(model)
        answer = self._through(question, Directions(model, directions)) if usable else None
        if answer is None or phasors or self.space.kind != "modular":
            return answer
        # Votes count exact matches alone. Where cues are jittered, the nearest neighbours profit from near misses too.
        return answer if 1 - question.left_by(answer) > min(0.5, 2 * (1 - question.left_by_nearest)) else None

    def _union(self, question: Question, model: Model) -> np.ndarray | None:
        answer, likelihood = propagated(model, self.steps, question.is_explained)
        # Where only the largest counts were kept, the trace is a threshold on a sum of many.
        if likelihood < 0 and model.common.mean() > 1 and model.full_gain > 0 and _crosstalk_is_noise(model):
            run = self._run(question, threshold := Thresholds(model, model.point + model.point.max()))
            if _gained(threshold, run) and (answer is None or threshold.fit(run.best.prediction) > likelihood):
                return run.best.index
        return answer

    def _proven_only(self, question: Question, model: Model) -> np.ndarray | None:
        run = clearest(islice(messages(Channel(model)), self.steps), question.is_explained)
        if _proven(model, run.best.index, question.nearest):
            return run.best.index
        successive = cancelled_in_turn(model, Cancellation.rounds)
        return successive if _proven(model, successive, question.nearest) else None

    def _plain_sum(self, question: Question, model: Model) -> np.ndarray:
        run = self._run(question, plain := Channel(model))
        best, answer = run.best, run.best.index if _gained(plain, run) else question.nearest
        if run.explained or best.doubt < 1e-3 or _is_overloaded(model):
            return answer
        if _is_even(model):  # faults such as flips do not show in a trace's values, only beside a prediction
            again = self._run(question, faulty := Thresholds(model, model.point))
            if _gained(faulty, again) and faulty.fit(again.best.prediction) > faulty.fit(best.prediction) + LUCK:
                answer = again.best.index
                if again.best.left < NEARLY_SURE:
                    return answer
        if best.gain > 0.85 * model.full_gain and best.doubt > 0.3:
            # Colder messages wander instead of settling, and often come upon the answer.
            for step in islice(messages(Channel(model, learns_gain=False), *_COLDEST), self._searched(model)):
                if step.doubt < 0.01:
                    return step.index if _proven(model, step.index, answer) else answer
        return answer

    def _through(self, question: Question, channel: FaultyChannel) -> np.ndarray | None:
        run, model = self._run(question, channel), channel.model
        blind, needed = channel.log_likelihood_at(run.first.misfit), model.bits * math.log(2) + LUCK
        told = channel.log_likelihood_at(run.best.misfit) - blind
        hopeful = run.best.left > NEARLY_SURE and _LATE_GAIN * told > needed * (1 - run.best.left)
        if hopeful and not run.explained and self._searched(model) >= len(_FURTHER_RUNS):
            for temperature, damping in _FURTHER_RUNS:
                channel.fit(run.best.prediction)
                steps = islice(messages(channel, temperature, damping), self._searched(model) // len(_FURTHER_RUNS))
                further = clearest(steps, question.is_explained, _LONG_PATIENCE)
                # A wrong answer cannot tell more about the trace than it takes to name.
                hard = Prediction(model.sum_of(further.best.index), 0)
                if further.explained or channel.fit(hard) - blind > needed:
                    return further.best.index
        return run.best.index if _gained(channel, run) else None

    def _run(self, question: Question, channel: Channel) -> Passage:
        steps = min(self.steps, _OVERLOADED_STEPS) if _is_overloaded(channel.model) else self.steps
        return clearest(islice(messages(channel), steps), question.is_explained)

    def _searched(self, model: Model) -> int:
        return self.search if model.count <= _MOST_SEARCHED and not _is_overloaded(model) else 0


@hookimpl
def vsa_cleanups() -> dict[str, type]:
    return {"amp": MessagePassing}
