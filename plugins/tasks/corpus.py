"""Labelled texts: a folder with ``train/`` and ``test/``, each holding one file for each class."""

import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vsa_bench.plugin import FilePath, VsaError, check_memory, read_text, unknown_name
from vsa_bench.structures.ngrams import character_codes

MAX_FILE_BYTES = 1 << 28
_LAYOUT = "it should hold train/ and test/, each with one text file for each class"

Listing = tuple[tuple[Path, int, int], ...]
"""Files with their sizes and times of change."""


class Texts(NamedTuple):
    """Text t is ``codes[bounds[t]:bounds[t + 1]]``, as places in the alphabet."""

    codes: np.ndarray
    bounds: np.ndarray


class Corpus(NamedTuple):
    classes: list[str]
    alphabet: list[str]
    train: Texts
    """One text for each class."""
    test: Texts
    labels: np.ndarray


def read_corpus(folder: FilePath, shortest: int) -> Corpus:
    """Texts with a space at either end, and padded with more to the ``shortest`` length."""
    if not Path(folder).is_dir():
        raise VsaError(f"the data {folder} is not a folder; {_LAYOUT}")
    return _read(_listing(Path(folder), "train"), _listing(Path(folder), "test"), shortest)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in ("desktop.ini", "thumbs.db")


def _listing(folder: Path, part: str) -> Listing:
    try:
        files = sorted(file for file in (folder / part).iterdir() if not _is_hidden(file.name))
        listing = tuple((file, (status := file.stat()).st_size, status.st_mtime_ns) for file in files)
    except OSError as error:
        raise VsaError(f"cannot read {error.filename}: {error.strerror}; the data is a folder, and {_LAYOUT}") from None
    if not files:
        raise VsaError(f"{folder / part} is empty; it should hold one text file for each class")
    for file in files:
        if not file.is_file():
            raise VsaError(f"{file} is not a file; {part}/ should hold one text file for each class")
    return listing


def _lines_by_class(listing: Listing) -> dict[str, list[str]]:
    """Lines that are not blank, in composed form and with single spaces, so that how a file was saved is unseen."""
    classes: dict[str, list[str]] = {}
    for file, _, _ in listing:
        name = unicodedata.normalize("NFC", file.stem)
        if name in classes:
            raise VsaError(f"{file.parent} has two files for the class {name!r}")
        text = read_text(file, "text file", MAX_FILE_BYTES, "UTF-8")  # a guess would garble most languages
        if "\0" in text:
            raise VsaError(f"the text file {file} holds NUL bytes, so it is not UTF-8 text; save it as UTF-8")
        lines = unicodedata.normalize("NFC", text).split("\n")
        classes[name] = [" ".join(words) for line in lines if (words := line.split())]
        if not classes[name]:
            raise VsaError(f"the text file {file} is empty")
    return classes


@lru_cache(maxsize=1)
def _read(train_files: Listing, test_files: Listing, shortest: int) -> Corpus:
    check_memory(16 * sum(size for _, size, _ in train_files + test_files), "the texts", "use less text")
    train, test = _lines_by_class(train_files), _lines_by_class(test_files)
    if len(train) < 2:
        raise VsaError(f"{train_files[0][0].parent} has one class, and telling texts apart needs at least two")
    for name in test:
        if name not in train:
            raise VsaError(f"test/ has a file that train/ lacks: {unknown_name('class', name, train)}")
    classes = list(train)
    texts = [*(" ".join(lines) for lines in train.values()), *(line for lines in test.values() for line in lines)]
    texts = [f" {text} ".ljust(shortest) for text in texts]
    (alphabet, codes), bounds = character_codes("".join(texts)), np.cumsum([0, *map(len, texts)])
    labels = np.repeat([classes.index(name) for name in test], [len(lines) for lines in test.values()])
    return Corpus(
        classes, alphabet, Texts(codes, bounds[: len(classes) + 1]), Texts(codes, bounds[len(classes) :]), labels
    )
