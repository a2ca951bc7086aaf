"""Labelled rows, from files, arrays or scikit-learn's examples, and their split into training and test rows."""

from __future__ import annotations

import atexit
import hashlib
import io
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vsa_bench.algebra.stream import Stream
from vsa_bench.checks import one_of
from vsa_bench.errors import VsaError, note
from vsa_bench.files import FilePath
from vsa_bench.learn.cells import number_of, text_of
from vsa_bench.learn.columns import (
    BadData,
    TableColumns,
    Whereabouts,
    distinct,
    note_near_twins,
    numbered,
    numbered_array,
)
from vsa_bench.learn.scaling import MAX_CATEGORIES
from vsa_bench.learn.table_files import LABEL_NAMES, READERS, Saved, column_named, format_of, naming

if TYPE_CHECKING:
    import pandas as pd

FOLDS = 5
MAX_CLASSES = 4096
EXAMPLES = ("digits", "breast-cancer", "iris", "wine")
_ROW_NAME = re.compile(r"unnamed: \d+|id|index|row|no\.?|nr\.?|#|.*[ _.]id", re.IGNORECASE)
_NO_LABEL = ("", "?", "NA", "N/A", "#N/A", "NaN", "nan", "NULL")


@dataclass(eq=False)
class Table:
    """Labelled rows.

    Args:
        values: Of shape (rows, columns) or (rows, channels, steps), with NaN for missing cells.
        columns: Their names, and those of their categories.
        labels: The class of each row, as a place among ``classes``, of shape (rows,).
        classes: Their names.
        test_rows: How many of the last rows are for testing only.

    >>> table = example_table("iris")
    >>> train, test = table.split(0)
    >>> len(train), len(test), [len(rows) for rows in table.held_out(train, 0)]
    (120, 30, [96, 24])
    """

    values: np.ndarray
    columns: TableColumns
    labels: np.ndarray
    classes: list[Any]
    test_rows: int = 0

    def __post_init__(self) -> None:
        if len(self.classes) > MAX_CLASSES:
            raise BadData(
                f"there are {len(self.classes):,} different labels, and at most {MAX_CLASSES:,} classes are allowed; "
                "is that the label column?"
            )

    @cached_property
    def most_features(self) -> int:
        """The features that scaling can make of a row."""
        if self.values.ndim == 3:
            return self.values[0].size
        sizes = 1 + np.isnan(self.values.min(axis=0))
        for place, names in self.columns.categories.items():
            sizes[place] = min(len(names), MAX_CATEGORIES)
        return max(1, int(sizes.sum()))

    @property
    def splits(self) -> int:
        """How many different results `split` has."""
        return 1 if self.test_rows else min(FOLDS, len(self.labels))

    def split(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """The places of the training and test rows: as given, or else those of the stratified fold of that number."""
        rows = np.arange(len(self.labels))
        if self.test_rows:
            return rows[: -self.test_rows], rows[-self.test_rows :]
        return self.held_out(rows, number % self.splits)

    def as_xy(self) -> tuple[Any, np.ndarray]:
        """All rows and their labels, for `Classifier`.

        Returns:
            A DataFrame with the headings and categories, or an array for series; and labels of shape (rows,).

        >>> x, y = example_table("iris").as_xy()
        >>> x.shape, y[[0, -1]].tolist()
        ((150, 4), ['0', '2'])
        """
        import pandas as pd

        labels = np.array(self.classes)[self.labels]
        if self.values.ndim == 3:
            return self.values.copy(), labels
        frame = pd.DataFrame(self.values, columns=self.columns.names, copy=True)
        for place, names in self.columns.categories.items():
            codes = np.nan_to_num(self.values[:, place], nan=-1).astype(int)
            frame.isetitem(place, pd.Categorical.from_codes(codes, names))
        return frame, labels

    def held_out(self, rows: np.ndarray, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """Some rows without one of their five stratified folds, and that fold. The only row of a class is in none."""
        rows = rows[Stream(len(rows)).permutation(len(rows))]
        labels = self.labels[rows := rows[np.argsort(self.labels[rows], kind="stable")]]
        held = (np.arange(len(rows)) % FOLDS == fold) & (np.bincount(labels)[labels] > 1)
        return np.sort(rows[~held]), np.sort(rows[held])


def _labelled(
    values: np.ndarray, columns: TableColumns, column: pd.Series, test_rows: int, where: Whereabouts
) -> Table:
    places, cells = distinct(column)
    texts = [text_of(cell) for cell in cells]
    for row in np.flatnonzero(np.isin(texts, _NO_LABEL)[places]).tolist():
        raise VsaError(f"{where(row)} has no label ({texts[places[row]] or 'empty'}); label the row or delete it")
    classes, numbers = np.unique(texts[:-1], return_inverse=True)
    labels, names = numbers[places], classes.tolist()
    counts = np.bincount(labels[: len(labels) - test_rows], minlength=len(names))
    if np.count_nonzero(counts) < 2:
        raise VsaError(f"every training row has the label {names[labels[0]]!r}; classifying needs two classes or more")
    for row in np.flatnonzero(counts[labels] < 2).tolist():
        lone = int(np.sum(counts == 1))
        if lone > len(names) / 2 > 2:
            raise VsaError(f"{lone:,} of the {len(names):,} labels have only one row each; is that the label column?")
        cause = "only one training row" if counts[labels[row]] else "no training row"
        raise VsaError(f"the class {names[labels[row]]!r}, in {where(row)}, has {cause}; correct it, or give it two")
    note_near_twins(names, "among the labels")
    return Table(values, columns, labels, names, test_rows)


def _from_arrays(parts: list[tuple[str, np.ndarray, np.ndarray]]) -> Table:
    """From the name, rows and labels of a training part and, if there is one, of a test part."""
    import pandas as pd

    for name, x, y in parts:
        if x.ndim not in (2, 3) or not x.size or y.shape not in ((len(x),), (len(x), 1)):
            raise VsaError(
                f"in {name}, x must have the shape (rows, columns) or (rows, channels, steps), and y the shape "
                f"(rows,), not {x.shape} and {y.shape}"
            )
        if x.shape[1:] != (first := parts[0][1].shape[1:]):
            raise VsaError(f"the columns differ: a training row has the shape {first}, and a test row {x.shape[1:]}")
    size = len(parts[0][1])
    x = parts[0][1] if len(parts) == 1 else np.concatenate([part[1] for part in parts])
    labels = pd.concat([pd.Series(part[2].reshape(-1)) for part in parts])
    values, columns = numbered_array(x)
    return _labelled(
        values, columns, labels, len(x) - size, lambda row: f"row {row % size} of {parts[int(row >= size)][0]}"
    )


def _arrays_in(path: Path) -> list[tuple[str, np.ndarray, np.ndarray]]:
    with naming(path), np.load(path, allow_pickle=False) as archive:
        keys = {key.lower(): key for key in archive}
        ends = [end for end in ("_train", "_test", "") if {f"x{end}", f"y{end}"} <= keys.keys()]
        halves = any((f"x{end}" in keys) != (f"y{end}" in keys) for end in ("_train", "_test"))
        if halves or ends not in (["_train", "_test"], ["_train"], ["_test"], [""]):
            raise VsaError(f"it must hold x and y, or x_train, y_train, x_test and y_test, not {', '.join(archive)}")
        return [(f"{path.name} (x{end})", archive[keys[f"x{end}"]], archive[keys[f"y{end}"]]) for end in ends]


def _listed(text: str | None, names: list[str]) -> list[str]:
    """The columns that ``a+b`` names."""
    pieces = [] if not text else [text] if text in names else text.split("+")
    return [names[column_named(piece.strip(), names)] for piece in pieces]


def _numbers_rows(column: pd.Series) -> bool:
    """In a file that is sorted by class, such a column would give the label away."""
    if _ROW_NAME.fullmatch(str(column.name)) and column.is_unique:
        return not any(isinstance(cell, float) and cell % 1 for cell in column.head(20))
    numbers = np.array([number_of(cell) for cell in column.head(50)], float)
    return len(numbers) >= 20 and bool((np.diff(numbers) == 1).all()) and column.is_unique


def _matched(train: Saved, test: Saved, ignored: list[str], paths: list[Path]) -> pd.DataFrame:
    """The test file's columns under the training file's headings, in any order and letter case."""
    spelt = {name.lower(): name for name in train.frame.columns}
    frame = test.frame.rename(columns=lambda name: train.label if name == test.label else spelt.get(name.lower(), name))
    ours, theirs = ([name for name in each.columns if name not in ignored] for each in (train.frame, frame))
    only = [(paths[0], [name for name in ours if name not in theirs]), (paths[1], [n for n in theirs if n not in ours])]
    if causes := [f"only {path.name} has {', '.join(map(repr, names[:10]))}" for path, names in only if names]:
        raise VsaError(f"the columns of the training and test files differ: {'; '.join(causes)}")
    return frame[ours]


def _features_of(file: Saved, path: Path, ignore: list[str]) -> Saved:
    names = [name for name in file.frame.columns if name != file.label and name not in ignore]
    if counters := [name for name in names if _numbers_rows(file.frame[name])]:
        note(f"left out {', '.join(map(repr, counters))} of {path.name}, which only numbers or names the rows")
    return file._replace(frame=file.frame.drop(columns=[*counters, *ignore]))


def _from_files(paths: list[Path], formats: list[str], label: Any, ignore: Any, categories: Any, mark: Any) -> Table:
    import pandas as pd

    files: list[Saved] = []
    for path, kind in zip(paths, formats, strict=True):
        with naming(path):
            files.append(file := READERS[kind](path, label, mark))
            if not len(file.frame):
                raise VsaError("it has headings, but no rows")
    names = list(files[0].frame.columns)
    declared, ignored = _listed(categories, names), _listed(ignore, names)
    if files[0].label in ignored:
        raise VsaError(f"the column {files[0].label!r} holds the labels, so it cannot be ignored")
    train = _features_of(files[0], paths[0], ignored)
    frame, dropped = train.frame, [name for name in names if name not in train.frame.columns]
    if len(files) > 1:
        test = _matched(train, files[1], dropped, paths)
        if files[1].mark != train.mark:  # numbers that are still text must be read by their own file's mark
            test = test.apply(lambda cells: cells if cells.name == train.label else _remarked(cells, files[1].mark))
        frame = pd.concat([frame, test])
    size, rows = len(train.frame), frame.index

    def where(row: int) -> str:
        return f"row {rows[row]} of {paths[int(row >= size)].name}"

    values, columns = numbered(frame.drop(columns=train.label), None, declared, train.mark, where)
    return _labelled(values, columns, frame[train.label], len(frame) - size, where)


def _remarked(column: pd.Series, mark: str) -> pd.Series:
    if column.dtype.kind in "biuf":
        return column
    return column.astype(object).map(lambda cell: cell if (number := number_of(cell, mark)) is None else number)


@lru_cache(maxsize=4)
def _read(stamps: tuple[tuple[Path, int, int], ...], *settings: str | None) -> Table:
    paths, formats = [stamp[0] for stamp in stamps], []
    for path in paths:
        with naming(path):
            formats.append(format_of(path))
    if "npz" not in formats:
        return _from_files(paths, formats, *settings)
    if set(formats) != {"npz"} or any(settings):
        raise VsaError("an .npz file has no headings: it takes no options for columns, and no other kind of test file")
    if len(parts := [part for path in paths for part in _arrays_in(path)]) > 2:
        raise VsaError("an .npz file holds both training and test rows already, so it takes no second file")
    return _from_arrays(parts)


def read_table(
    data: FilePath,
    test: FilePath | None = None,
    label: str | None = None,
    ignore: str | None = None,
    categories: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Read delimited text, an ``.xlsx`` workbook, Parquet or ``.npz``. Files that have not changed are read once.

    Args:
        data: The training rows or, without ``test``, all rows.
        test: The test rows, with the same columns in any order.
        label: The heading or number of the column of labels, unless it is headed label, class, target or y.
        ignore, categories: The columns to leave out, and those whose numbers name categories, as ``a+b``.
        decimal: ``point`` or ``comma``, where the file does not show which.

    >>> _ = Path("fruit.csv").write_text("grams;class\\n4,5;fig\\n5;fig\\n90;pear\\n;pear\\n")
    >>> table = read_table("fruit.csv")
    >>> table.values[:, 0].tolist(), table.classes
    ([4.5, 5.0, 90.0, nan], ['fig', 'pear'])
    """
    stamps = []
    for path in (Path(each).absolute() for each in (data, test) if each is not None):
        with naming(path):
            stamps.append((path, (status := path.stat()).st_size, status.st_mtime_ns))
    if len(stamps) > 1 and os.path.samefile(stamps[0][0], stamps[1][0]):
        raise VsaError("the test file is the training file; leave it out, and rows are held out instead")
    mark = decimal and {"point": ".", "comma": ","}[one_of(decimal, "decimal mark", ("point", "comma"))]
    return _read(tuple(stamps), label, ignore, categories, mark)


@cache
def example_table(name: str) -> Table:
    """A data set that scikit-learn ships, by name: ``digits``, ``breast-cancer``, ``iris`` or ``wine``.

    >>> example_table("wine").values.shape
    (178, 13)
    """
    from sklearn import datasets

    x, y = getattr(datasets, f"load_{one_of(name, 'example', EXAMPLES).replace('-', '_')}")(return_X_y=True)
    return _from_arrays([(name, x, y)])


@cache
def _private_folder() -> Path:
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix="vsa-bench-"), ignore_errors=True)
    return Path(folder)


def as_file(x: Any, y: Any = None) -> Path:
    """A temporary file of rows in memory, to pass as ``data`` or ``test``. It is deleted as Python exits.

    Args:
        x: A DataFrame, or an array of shape (rows, columns) or (rows, channels, steps).
        y: The labels, of shape (rows,). A DataFrame may hold them in a column instead.

    >>> read_table(as_file(np.eye(4), ["a", "a", "b", "b"])).classes
    ['a', 'b']
    """
    buffer, is_frame = io.BytesIO(), hasattr(x, "columns")
    if y is None and not is_frame:
        raise VsaError("an array of rows needs its labels, y")
    if y is not None and np.shape(y)[:1] != np.shape(x)[:1]:
        raise VsaError(f"there must be a label for each row, and the shapes are {np.shape(x)} and {np.shape(y)}")
    if is_frame:
        frame = x.rename(columns=str).reset_index(drop=True)
        if y is not None:
            frame = frame.rename(columns=lambda name: name + "_" * (name.lower() in LABEL_NAMES))
            frame["label"] = np.ravel(y)
        mixed = [name for name, kind in frame.dtypes.items() if kind.name == "object"]
        frame.astype(dict.fromkeys(mixed, "string")).to_parquet(buffer)
    else:
        arrays = (np.asarray(each) for each in (x, y))
        x, y = (each.astype(str) if each.dtype == object else each for each in arrays)
        np.savez(buffer, x=x, y=y)
    digest = hashlib.sha256(buffer.getbuffer()).hexdigest()[:12]
    if not (path := _private_folder() / f"{digest}.{'parquet' if is_frame else 'npz'}").exists():
        path.write_bytes(buffer.getbuffer())
    return path
