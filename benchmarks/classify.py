"""Classifying, fit and predict, against torchhd. Its `Vanilla` is fastest on two rows at a time, which fit the cache.

The tables are `isolet1` and `letter` from ``../shared/data/tables`` or, without them, random ones of the same shapes.
torchhd gets its features already scaled, and chooses no setting, so ours is given its span or bandwidth too.
"""

import itertools
from collections.abc import Iterator
from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from pathlib import Path

import numpy as np

from benchmarks.harness import Case
from vsa_bench import learn

TABLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "tables"
DIM, CLASSES, EPOCHS = 2048, 26, 30


def _split(files: list[str], train: int, test: int, features: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Training rows, their labels, and test rows."""
    if TABLES.is_dir():
        table = learn.read_table(*(TABLES / name for name in files))
        x, y = table.values, table.labels
    else:
        rng = np.random.default_rng(0)
        y = rng.integers(CLASSES, size=train + test)
        x = rng.normal(size=(CLASSES, features))[y] + rng.normal(size=(train + test, features))
    x = ((x - x[:train].mean(axis=0)) / x[:train].std(axis=0) / 3).astype(np.float32)
    return x[:train], y[:train], x[train:]


def _ours(data: tuple, scheme: str, **settings: str) -> object:
    x, y, test = data
    return learn.Classifier(scheme, DIM, **settings).fit(x, y).predict(test)


def _theirs(data: tuple, name: str, batch: int, **settings: int) -> object:
    import torch
    import torchhd

    x, y, test = map(torch.from_numpy, data)
    with redirect_stderr(StringIO()), torch.no_grad():  # its progress bar
        model = getattr(torchhd.classifiers, name)(x.shape[1], DIM, CLASSES, **settings)
        model.fit(list(zip(x.split(batch), y.split(batch), strict=True)))
        return [model.predict(rows) for rows in test.split(batch)]


def cases() -> Iterator[Case]:
    isolet = _split(["isolet1.npz"], 1144, 416, 617)
    for (scheme, target), batch in itertools.product((("bsc", 100), ("map", 30)), (2, 32)):
        yield Case(
            f"{scheme}, 100 levels and centroids, 1,560 rows of 617, dim {DIM:,}",
            partial(_ours, isolet, scheme, encoder="levels:levels=100:span=2.5", learner="centroid"),
            f"torchhd Vanilla, {batch} rows at a time,",
            partial(_theirs, isolet, "Vanilla", batch),
            target,
        )
    letter = _split(["letter-train.csv", "letter-test.csv"], 16_000, 4000, 16)
    yield Case(
        f"map, {EPOCHS} epochs of retraining, 20,000 rows of 16, dim {DIM:,}",
        partial(_ours, letter, "map", encoder="projection:bandwidth=0.5", learner=f"perceptron:epochs={EPOCHS}"),
        "torchhd OnlineHD",
        partial(_theirs, letter, "OnlineHD", 256, epochs=EPOCHS),
        5,
    )
