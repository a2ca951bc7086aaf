"""The scikit-learn estimator."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from vsa_bench.algebra.noise import damaged
from vsa_bench.algebra.stream import Stream, derive
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import whole_number
from vsa_bench.errors import check_memory, note
from vsa_bench.files import FilePath
from vsa_bench.host.assembly import DEFAULT_DIM, fitted_scheme
from vsa_bench.host.noise_strings import NO_NOISE, parse_noise
from vsa_bench.learn import model_file
from vsa_bench.learn.columns import BadData, TableColumns, numbered, numbered_array
from vsa_bench.learn.tables import Table
from vsa_bench.learn.training import Trainer, roles_for, suited_to_long_sums


class Classifier(ClassifierMixin, BaseEstimator):
    """Encodes each row as a vector, and gives it the class whose vector is most similar.

    Args:
        scheme: A name with any options.
        dim: The size, which is rounded down to one that the scheme allows.
        seed: Fixes every draw.
        encoder, learner: Names with any options, as in ``levels:levels=16``; None for the defaults.
        bits: Train and store the class vectors at this precision, as ``quantize:BITS`` does.

    Attributes:
        classes_: The labels, of shape (classes,).
        class_vectors_: A batch with a vector for each.
        encoder_, encoder_settings_: The encoder's name, and its options as held-out training rows chose them.

    >>> from sklearn.datasets import load_iris
    >>> x, y = load_iris(return_X_y=True)
    >>> model = Classifier(scheme="bsc", dim=512).fit(x[::2], y[::2])
    >>> model.score(x[1::2], y[1::2]) > 0.85
    True
    >>> model.predict(x[:2]).tolist(), model.similarities(x[:2]).shape, len(model.encode(x[:2]))
    ([0, 0], (2, 3), 2)
    >>> model.save("iris.vsa")
    """

    def __init__(
        self,
        scheme: str = "hrr",
        dim: int = DEFAULT_DIM,
        seed: int = 0,
        *,
        encoder: str | None = None,
        learner: str | None = None,
        bits: int | None = None,
    ) -> None:
        self.scheme, self.dim, self.seed = scheme, dim, seed
        self.encoder, self.learner, self.bits = encoder, learner, bits

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.three_d_array = True
        return tags

    def _values(self, x: Any, known: TableColumns | None) -> tuple[np.ndarray, TableColumns]:
        if not hasattr(x, "iloc") or x.ndim != 2:
            x = check_array(x, dtype=None, ensure_all_finite=False, allow_nd=True, estimator=self)
        validate_data(self, x, reset=known is None, skip_check_array=True)
        if known and x.shape[1:] != self._row_shape:
            raise BadData(f"the model was trained on rows of shape {self._row_shape}, not {x.shape[1:]}")
        return numbered_array(x, known) if isinstance(x, np.ndarray) else numbered(x, known)

    def _table(self, x: Any, y: Any) -> Table:
        if y is None:
            raise BadData("Classifier requires y to be passed, but the target y is None")
        values, columns = self._values(x, None)
        y = check_array(column_or_1d(y, warn=True), dtype=None, ensure_2d=False, input_name="y")
        check_classification_targets(y)
        if len(y) != len(values):
            raise BadData(f"there are {len(values):,} rows and {len(y):,} labels")
        classes, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        if len(classes) < 2:
            raise BadData("every row has the same label, and one class leaves nothing to tell apart")
        if counts.min() == 1:
            note(f"the class {classes.tolist()[counts.argmin()]!r} has only one row; is its label mistyped?")
        self.classes_ = classes
        return Table(values, columns, labels, classes.tolist())

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the encoder's settings on held-out rows, and then train on all.

        Args:
            X: A DataFrame, or an array of shape (rows, columns) or (rows, channels, steps). Cells may be missing.
            y: The labels, of shape (rows,).

        Returns:
            This estimator.
        """
        self.__dict__.pop("_model", None)
        table = self._table(X, y)
        roles, rows = roles_for(table, self.encoder), np.arange(len(table.labels))
        scheme = suited_to_long_sums(fitted_scheme(self.scheme, self.dim, self.seed, roles), roles)[0]
        noise = parse_noise(NO_NOISE if self.bits is None else f"quantize:{whole_number(self.bits, 'bits', 1)}", scheme)
        trainer = Trainer(table, scheme, self.encoder, self.learner, noise)
        model = trainer.fit(rows, trainer.tuned(rows), scheme.seed)
        model.class_vectors = damaged(model.class_vectors, noise, Stream(derive(scheme.seed, "stored")))
        self._columns, self._row_shape = table.columns, table.values.shape[1:]
        self._commonest = int(np.bincount(table.labels).argmax())
        return self._holding(model, trainer.encoder_name)

    def _holding(self, model: Any, encoder_name: str) -> Self:
        encoder = model.encoded.encoder
        self._model, self.class_vectors_, self.encoder_ = model, model.class_vectors, encoder_name
        self.encoder_settings_ = {name: getattr(encoder, name) for name in encoder.options}
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _answers(self, x: Any, ask: Callable[[Vector], np.ndarray]) -> np.ndarray:
        check_is_fitted(self)
        values = self._values(x, self._columns)[0]
        return self._model.answers(values, np.arange(len(values)), ask)

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row, of shape (rows,). ``X`` has the columns that `fit` was given."""
        found = self._answers(X, lambda samples: samples.scheme.cleanup(samples, self.class_vectors_).index)
        return self.classes_[np.where(found < 0, self._commonest, found)]

    def similarities(self, X: Any) -> np.ndarray:
        """The similarity of each row of ``X`` to each class vector, of shape (rows, classes)."""
        return self._answers(X, lambda samples: samples.scheme.similarity(samples, self.class_vectors_))

    def encode(self, X: Any) -> Vector:
        """The rows of ``X``, which has the columns that `fit` was given, as a batch of the scheme's vectors."""
        check_is_fitted(self)
        values = self._values(X, self._columns)[0]
        first = self._model.encoded.vectors(values, np.arange(1))
        check_memory(2 * len(values) * first.rows.values.nbytes, "the rows' vectors", "encode fewer at a time")
        return self._model.encoded.vectors(values, np.arange(len(values)))

    def save(self, path: FilePath) -> None:
        """Write the model to ``path``, for `vsa_bench.load`. The file holds numbers and names, and no code."""
        check_is_fitted(self)
        parameters = {
            key: each.item() if isinstance(each, np.generic) else each for key, each in self.get_params().items()
        }
        about: dict[str, Any] = {
            "parameters": parameters,
            "columns": asdict(self._columns),
            "row_shape": self._row_shape,
        }
        about |= {"classes": self.classes_.tolist(), "commonest": self._commonest}
        about["feature_names"] = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        model_file.write(path, self._model, self.encoder_, about)


def unpack(header: dict[str, Any], archive: Mapping[str, np.ndarray]) -> Classifier:
    """The estimator in an open model file."""
    model, about = model_file.unpack(header, archive), header["about"]
    made = Classifier(**about["parameters"])._holding(model, header["encoder"]["name"])
    categories = {int(place): names for place, names in about["columns"]["categories"].items()}
    made._columns = TableColumns(**about["columns"] | {"categories": categories})
    made._row_shape = tuple(about["row_shape"])
    made.classes_, made.n_features_in_ = np.array(about["classes"]), made._row_shape[0]
    made._commonest = whole_number(about["commonest"], "the commonest class", 0, len(made.classes_) - 1)
    if about["feature_names"] is not None:
        made.feature_names_in_ = np.array(about["feature_names"], object)
    if made.classes_.shape != (len(model.class_vectors),):
        raise ValueError(f"{len(made.classes_)} labels for {len(model.class_vectors)} class vectors")
    # Arrays that do not fit together should fail here, and not at the first prediction.
    check_memory(32 * np.prod(made._row_shape, dtype=float), "one of its rows")
    blank = model.encoded.vectors(np.zeros((1, *made._row_shape)), np.arange(1))
    blank.scheme.similarity(blank, model.class_vectors)
    return made
