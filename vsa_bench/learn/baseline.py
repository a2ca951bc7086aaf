"""The plain linear classifier that rows show for scale."""

import warnings

import numpy as np

from vsa_bench.algebra.stream import Stream
from vsa_bench.learn.samples import block_rows, mixed
from vsa_bench.learn.scaling import Scaling
from vsa_bench.learn.tables import Table

_MOST_ROWS = 50_000


def linear_hits(table: Table, train: np.ndarray, test: np.ndarray) -> int:
    """How many test rows scikit-learn's logistic regression gets right, from the features that an encoder is given.

    Args:
        table: The data.
        train, test: Row numbers, each of shape (rows,). It trains on at most 50,000.

    >>> import vsa_bench as vsa
    >>> table = vsa.learn.example_table("iris")
    >>> linear_hits(table, *table.split(0)) > 25
    True
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    step = block_rows(table.most_features)
    train = train[mixed(table.labels[train], Stream(0))[: max(min(_MOST_ROWS, 16 * step), len(table.classes))]]
    scaling = Scaling.of(table.values[train], list(table.columns.categories))

    def features(rows: np.ndarray) -> np.ndarray:
        return scaling.features(table.values[rows]).reshape(len(rows), -1)

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(max_iter=200).fit(features(train), table.labels[train])
    blocks = (test[first : first + step] for first in range(0, len(test), step))
    return sum(int(np.sum(model.predict(features(rows)) == table.labels[rows])) for rows in blocks)
