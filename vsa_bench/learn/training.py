"""Training: choosing an encoder's settings on held-out rows, and then fitting a model."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vsa_bench.algebra.noise import NoiseStep
from vsa_bench.algebra.options import split_spec
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.stream import Stream, derive
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import Unsupported
from vsa_bench.host.assembly import fitted_scheme
from vsa_bench.learn.model import Encoded, TrainedModel
from vsa_bench.learn.parts import find_learner, find_part
from vsa_bench.learn.samples import Samples, block_rows, mixed
from vsa_bench.learn.scaling import Scaling
from vsa_bench.learn.search import climb
from vsa_bench.learn.tables import FOLDS, Table
from vsa_bench.returns import wrong_return

DEFAULT_ENCODERS = ("powers", "projection")
"""The first that the scheme can use."""
DEFAULT_LEARNER = "softmax"
_PREPARING_ROWS = 4096
_SCALING_ROWS = 20_000
_TUNING_ROWS = 8000
_ENOUGH_HELD_OUT = 250  # with fewer, a further fold is held out in turn
_TEMPERATURES = 2.0 ** np.arange(-3, 7, 0.25)  # inverse, and over the spread of the similarities


def suited_to_long_sums(scheme: Scheme, roles: int) -> tuple[Scheme, dict[str, Any]]:
    """The scheme with the options that its superposition needs for many terms, and those that the user had not set.

    Args:
        scheme: Any scheme.
        roles: How many roles will be bound, which sizes `tpr`.

    >>> import vsa_bench as vsa
    >>> suited_to_long_sums(vsa.scheme("bsdc-s", 256), roles=1)[1]
    {'max_density': 0.5}
    """
    given = split_spec(scheme.name, "scheme")[1]
    chosen = {key: value for key, value in scheme.superposition.for_long_sums().items() if key not in given}
    spec = ":".join([scheme.name, *(f"{key}={value}" for key, value in chosen.items())])
    return fitted_scheme(spec, scheme.dim, scheme.seed, roles) if chosen else scheme, chosen


def roles_for(table: Table, encoder: str | None) -> int:
    """How many roles an encoder, or with None the default one, binds for a table.

    >>> import vsa_bench as vsa
    >>> roles_for(vsa.learn.example_table("iris"), "levels")
    4
    """
    part = find_part("encoder", encoder or DEFAULT_ENCODERS[-1])[1]
    return part.roles_needed(table.values.shape[1] if part.takes_series else table.most_features)


def _log_loss(similarities: np.ndarray, labels: np.ndarray) -> float:
    """At the best temperature. Unlike the count of errors, it moves with every row, so it is steady on a few."""
    gaps = similarities - similarities.max(axis=1, keepdims=True)
    gaps = gaps.astype(np.float64) / (math.sqrt(np.mean(gaps.var(axis=1))) or 1)
    own = gaps[np.arange(len(labels)), labels]
    return min(float(np.mean(np.log(np.exp(gaps * each).sum(axis=1)) - own * each)) for each in _TEMPERATURES)


class Trainer:
    """An encoder and a learner, set to work on one table.

    Args:
        table: The data.
        scheme: Raises `Unsupported` if the encoder cannot use it.
        encoder, learner: Names with any options, or None for the defaults.
        noise: Its steps of ``quantize`` give the precision to train for.

    >>> import vsa_bench as vsa
    >>> table, s = vsa.learn.example_table("iris"), vsa.scheme("hrr", 256)
    >>> train, test = table.split(0)
    >>> trainer = Trainer(table, s)
    >>> model = trainer.fit(train, trainer.tuned(train), seed=0)
    >>> found = model.answers(table.values, test, lambda samples: s.cleanup(samples, model.class_vectors).index)
    >>> trainer.encoder_name, bool(np.mean(found == table.labels[test]) > 0.8)
    ('powers', True)
    """

    def __init__(
        self,
        table: Table,
        scheme: Scheme,
        encoder: str | None = None,
        learner: str | None = None,
        noise: Sequence[NoiseStep] = (),
    ) -> None:
        self.table, self.scheme, self.noise = table, scheme, noise
        self.learner_name = learner or DEFAULT_LEARNER
        self._learner = find_learner(self.learner_name)
        for spec in (specs := [encoder] if encoder else DEFAULT_ENCODERS):
            self.encoder_name, self._encoder, self._given = find_part("encoder", spec)
            try:
                self._encoder(scheme.reseeded(0), **self._given).check()
                break
            except Unsupported:
                if spec == specs[-1]:
                    raise
        if self._encoder.takes_series and table.values.ndim != 3:
            raise Unsupported(
                f"the encoder {self.encoder_name!r} needs series: an array of shape (rows, channels, steps)"
            )
        self.uses_binding = bool(self._encoder.uses_binding)

    def _scaled(self, rows: np.ndarray) -> tuple[Scaling, np.ndarray]:
        """The scaling, and the rows on which an encoder is prepared."""
        values = self.table.values
        rows = rows[mixed(self.table.labels[rows], Stream(0))]
        most = min(_SCALING_ROWS, 8 * block_rows(values[0].size))
        return Scaling.of(values[rows[:most]], list(self.table.columns.categories)), rows[: min(most, _PREPARING_ROWS)]

    def _prepared(self, scaling: Scaling, rows: np.ndarray, settings: Mapping[str, Any], seed: int) -> Encoded:
        encoded = Encoded(scaling, encoder := self._encoder(self.scheme.reseeded(seed), **settings))
        x = encoded.features(self.table.values[rows])
        state = encoder.prepare(x, self.table.labels[rows], Stream(derive(seed, "encoder")))
        if not isinstance(state, dict) or not all(isinstance(name, str) and _can_keep(state[name]) for name in state):
            raise wrong_return(encoder.prepare, state, "a dict of arrays of finite numbers and batches of vectors")
        encoder.state = state
        return encoded

    def _samples(self, encoded: Encoded, rows: np.ndarray, seed: int) -> Samples:
        values, key = self.table.values, derive(seed, "samples")
        return Samples(lambda index: encoded.vectors(values, rows[index]), self.table.labels[rows], self.noise, key)

    def _inner_folds(self, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        labels = self.table.labels
        rows = rows[mixed(labels[rows], Stream(1))[: max(_TUNING_ROWS, 4 * len(self.table.classes))]]
        folds = [self.table.held_out(rows, number) for number in range(FOLDS)]
        return [fold for fold in folds[: math.ceil(_ENOUGH_HELD_OUT * FOLDS / len(rows))] if len(fold[1])]

    def tuned(self, rows: np.ndarray) -> dict[str, Any]:
        """The encoder's settings, chosen by holding out some of these rows, of shape (rows,). No seed changes them."""
        settings = self._encoder.settings_from({}) | self._given
        open_options = {name: values for name, values in self._encoder.tuned.items() if name not in self._given}
        folds = [(*fold, self._scaled(fold[0])) for fold in self._inner_folds(rows)] if open_options else []

        def loss(tried: dict[str, Any]) -> float:
            scores = []
            try:
                for train, held, scaled in folds:
                    encoded = self._prepared(*scaled, tried, seed=1)
                    others = encoded.vectors(self.table.values, held)
                    scores.append(self._samples(encoded, train, 1).sketched(self._learner, others, Stream(1)))
            except Unsupported:  # if no setting works, `fit` says why
                return math.inf
            return _log_loss(np.concatenate(scores), self.table.labels[np.concatenate([fold[1] for fold in folds])])

        for name, values in open_options.items() if folds else ():
            tries = [settings | {name: value} for value in values]
            settings = climb(loss, tries, settings) if settings in tries else min(tries, key=loss)
        return settings

    def fit(self, rows: np.ndarray, settings: Mapping[str, Any], seed: int) -> TrainedModel:
        """A model of these rows, of shape (rows,), on the scheme with that seed. ``settings`` come from `tuned`."""
        encoded = self._prepared(*self._scaled(rows), settings, seed)
        samples = self._samples(encoded, rows, seed)
        return TrainedModel(encoded, samples.learnt(self._learner, Stream(derive(seed, "learner"))))


def _can_keep(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biufc" and bool(np.isfinite(value).all())
    return isinstance(value, Vector) and not value.single
