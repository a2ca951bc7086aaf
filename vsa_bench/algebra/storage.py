"""The codebook file: a NumPy ``.npz`` archive of plain arrays with a JSON header, and never a pickle."""

from __future__ import annotations

import json
import os
import zipfile
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from vsa_bench.algebra.blueprint import PART_KINDS
from vsa_bench.algebra.rows import Rows
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import whole_number
from vsa_bench.errors import VsaError, check_memory
from vsa_bench.files import FilePath, replacing

if TYPE_CHECKING:
    from vsa_bench.algebra.scheme import Scheme

FORMAT = "vsa-bench codebook"
VERSION = 1


def write(path: FilePath, names: list[str], vectors: Vector) -> None:
    scheme = vectors.scheme
    batches = {"rows": vectors.rows} | ({} if vectors.totals is None else {"totals": vectors.totals})
    # Every part and option is kept, so that a later change of defaults cannot alter a stored scheme.
    settings = {part_kind: choice.name for part_kind, choice in zip(PART_KINDS, scheme.blueprint.choices, strict=True)}
    for choice in scheme.blueprint.choices:
        settings |= choice.settings
    header = {
        "format": FORMAT,
        "version": VERSION,
        "scheme": scheme.name,
        "settings": settings,
        "dim": scheme.asked_dim,
        "seed": scheme.seed,
        "drawn": scheme.drawn,
        "forms": {label: type(rows).__name__ for label, rows in batches.items()},
        "names": names,
    }
    arrays: dict[str, Any] = {"header": np.frombuffer(json.dumps(header, default=str).encode(), np.uint8)}
    for label, rows in batches.items():
        arrays |= {f"{label}.{name}": array for name, array in rows.to_stored().items()}
    with replacing(path) as file:
        np.savez(file, **arrays)


def read(path: FilePath, assemble: Callable[[dict[str, Any]], Scheme]) -> tuple[list[str], Vector]:
    """The names and vectors in a file. ``assemble`` makes the scheme that a header describes."""
    if not isinstance(path, str | os.PathLike):
        raise VsaError(f"expected the path of a codebook, not {path!r:.80}")
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            entries = zipfile.ZipFile(file).infolist()
            check_memory(sum(entry.file_size for entry in entries), "its contents", "split it")
            return _unpack(archive, assemble)
    except OSError as error:
        raise VsaError(f"cannot read the codebook {path}: {error.strerror or error}") from None
    except VsaError as error:
        raise VsaError(f"cannot load the codebook {path}: {error}") from None
    except Exception as error:  # zipfile and NumPy raise a dozen kinds for damage
        raise VsaError(f"{path} is not a codebook file, or is damaged ({error})") from None


def _unpack(archive: Mapping[str, np.ndarray], assemble: Callable[..., Scheme]) -> tuple[list[str], Vector]:
    header = json.loads(archive["header"].tobytes())
    if header["format"] != FORMAT:
        raise ValueError(f"its format is {header['format']!r}")
    if header["version"] != VERSION:
        raise VsaError(f"it has format version {header['version']}, and this release reads {VERSION}; upgrade")
    if not isinstance(header["names"], list):
        raise ValueError("its names are not a list")
    scheme = assemble(header)
    symbol = scheme.reseeded(0).symbols(1).rows
    symbols, roles = header["drawn"]
    scheme.drawn = [whole_number(count, "the count of vectors drawn") for count in (symbols, roles)]
    forms = {form.__name__: form for form in scheme.space.forms}

    def batch(label: str, template: Rows) -> Rows:
        arrays = {name.partition(".")[2]: archive[name] for name in archive if name.startswith(f"{label}.")}
        rows = forms[header["forms"][label]].from_stored(arrays, template)
        if len(rows) != len(header["names"]):
            raise ValueError(f"{len(header['names'])} names for {len(rows)} vectors")
        return rows

    totals = batch("totals", scheme.superposition.lift(symbol)) if "totals" in header["forms"] else None
    return header["names"], Vector(scheme, batch("rows", symbol), False, totals)
