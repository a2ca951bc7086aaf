"""The user's own vectors, from a ``.npy`` file or an array."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from tokenize import TokenError
from typing import Any

import numpy as np

from vsa_bench.algebra.codebook import Codebook
from vsa_bench.algebra.conversion import is_dense_bits
from vsa_bench.algebra.rows import plain_array
from vsa_bench.errors import VsaError, check_memory
from vsa_bench.files import FilePath, replacing

_BLOCK_NUMBERS = 1 << 20


@lru_cache(maxsize=2)
def _read_vectors(path: str, _stamp: tuple[int, int]) -> np.ndarray:
    return _scaled(np.lib.format.open_memmap(path, "r"), f"the codebook {path}")


def _scaled(stored: np.ndarray, name: str) -> np.ndarray:
    if stored.ndim != 2 or stored.dtype.kind not in "biuf" or not stored.size:
        raise VsaError(f"{name} must hold real rows of vectors, not {stored.dtype} of shape {stored.shape}")
    check_memory(4 * stored.size, name)
    vectors, step = np.empty(stored.shape, np.float32), max(1, _BLOCK_NUMBERS // stored.shape[1])
    for start in range(0, len(stored), step):
        block = stored[start : start + step].astype(np.result_type(stored.dtype, np.float64))
        peaks = np.abs(block).max(axis=1, keepdims=True)
        if not (finite := np.isfinite(peaks)).all():
            raise VsaError(f"row {start + finite.argmin()} of {name} holds NaN or infinity")
        vectors[start : start + step] = block / np.where(peaks, peaks, 1)
    if not (filled := vectors.any(axis=1)).all() and not is_dense_bits(vectors):
        raise VsaError(f"row {filled.argmin()} of {name} is all zeros")
    return vectors


def read_vectors(path: str) -> np.ndarray:
    """The user's own symbols, from a ``.npy`` file of one vector a row, each scaled to a peak of 1."""
    try:
        status = os.stat(path)
        return _read_vectors(path, (status.st_mtime_ns, status.st_size))
    except OSError as error:
        raise VsaError(f"cannot read the codebook {path}: {error.strerror}") from None
    except (ValueError, EOFError, SyntaxError, TypeError, OverflowError, TokenError):  # the header is Python text
        raise VsaError(f"the codebook {path} is not a whole .npy file of numbers; write one with numpy.save") from None


@contextmanager
def as_file(codebook: Any, kept_in: Callable[[], FilePath | None] = lambda: None) -> Iterator[Any]:
    """A path or None as it is. An array or tensor goes to a file, since jobs know their inputs by path.

    The name follows from the numbers, so that rows tell two arrays apart, and a stored run resumes. The file
    is temporary, unless ``kept_in`` gives a folder.
    """
    if isinstance(codebook, str | os.PathLike | None):
        yield codebook
        return
    given = codebook.vectors if isinstance(codebook, Codebook) else codebook
    vectors = _scaled(plain_array(given, "the codebook"), "the codebook")
    digest = hashlib.sha256(repr(vectors.shape).encode())
    digest.update(vectors.data)
    with TemporaryDirectory(prefix="vsa-bench-") as folder:
        with replacing(path := Path(kept_in() or folder, f"array-{digest.hexdigest()[:8]}.npy")) as file:
            np.save(file, vectors)
        del vectors
        yield path


@contextmanager
def with_files(experiment: Any, kept_in: Callable[[], FilePath | None]) -> Iterator[Any]:
    """An experiment with `as_file` applied to its codebook, and to those of its sections."""
    with ExitStack() as files:

        def saved(table: Any) -> Any:
            if not isinstance(table, Mapping):
                return table
            changed = dict(table)
            if "codebook" in table:
                changed["codebook"] = files.enter_context(as_file(table["codebook"], kept_in))
            if "section" in table and table is experiment:
                sections = table["section"]
                changed["section"] = list(map(saved, sections if isinstance(sections, list | tuple) else [sections]))
            return changed

        yield saved(experiment)
