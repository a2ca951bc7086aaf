"""A saved file: a NumPy ``.npz`` archive of plain arrays with a JSON header, and never a pickle."""

from __future__ import annotations

import json
import os
import zipfile
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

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

Loaded = TypeVar("Loaded")


def described(scheme: Scheme) -> dict[str, Any]:
    """A scheme for a header. Every part and option is kept, so that a later change of defaults cannot alter it."""
    settings = {part_kind: choice.name for part_kind, choice in zip(PART_KINDS, scheme.blueprint.choices, strict=True)}
    for choice in scheme.blueprint.choices:
        settings |= choice.settings
    return {"scheme": scheme.name, "settings": settings, "dim": scheme.asked_dim, "seed": scheme.seed}


def write_archive(path: FilePath, header: dict[str, Any], batches: Mapping[str, Rows], others: dict[str, Any]) -> None:
    """``batches`` are for `stored_rows` to read, and ``others`` are arrays."""
    header = header | {"forms": {label: type(rows).__name__ for label, rows in batches.items()}}
    arrays: dict[str, Any] = others | {"header": np.frombuffer(json.dumps(header, default=str).encode(), np.uint8)}
    for label, rows in batches.items():
        arrays |= {f"{label}.{name}": array for name, array in rows.to_stored().items()}
    with replacing(path) as file:
        np.savez(file, **arrays)


def read_archive(path: FilePath, unpack: Callable[[dict[str, Any], Mapping[str, np.ndarray]], Loaded]) -> Loaded:
    """What ``unpack`` makes of a file's header and arrays."""
    if not isinstance(path, str | os.PathLike):
        raise VsaError(f"expected the path of a codebook or model, not {path!r:.80}")
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            entries = zipfile.ZipFile(file).infolist()
            check_memory(sum(entry.file_size for entry in entries), "its contents", "split it")
            return unpack(json.loads(archive["header"].tobytes()), archive)
    except OSError as error:
        raise VsaError(f"cannot read {path}: {error.strerror or error}") from None
    except VsaError as error:
        raise VsaError(f"cannot load {path}: {error}") from None
    except Exception as error:  # zipfile and NumPy raise a dozen kinds for damage
        raise VsaError(f"{path} is not a codebook or model file, or is damaged ({error})") from None


def check_format(header: dict[str, Any], name: str, version: int) -> None:
    if header["format"] != name:
        raise ValueError(f"its format is {header['format']!r}")
    if header["version"] != version:
        raise VsaError(f"it has format version {header['version']}, and this release reads {version}; upgrade")


def stored_rows(
    header: dict[str, Any], archive: Mapping[str, np.ndarray], label: str, scheme: Scheme, template: Rows
) -> Rows:
    """One of the batches of `write_archive`, checked against a row of its kind."""
    arrays = {name.partition(".")[2]: archive[name] for name in archive if name.startswith(f"{label}.")}
    return {form.__name__: form for form in scheme.space.forms}[header["forms"][label]].from_stored(arrays, template)


def write(path: FilePath, names: list[str], vectors: Vector) -> None:
    """A codebook file."""
    scheme = vectors.scheme
    header = {"format": FORMAT, "version": VERSION, **described(scheme), "drawn": scheme.drawn, "names": names}
    write_archive(
        path, header, {"rows": vectors.rows} | ({} if vectors.totals is None else {"totals": vectors.totals}), {}
    )


def unpack(
    header: dict[str, Any], archive: Mapping[str, np.ndarray], assemble: Callable[[dict[str, Any]], Scheme]
) -> tuple[list[str], Vector]:
    """The names and vectors in a codebook file. ``assemble`` makes the scheme that a header describes."""
    check_format(header, FORMAT, VERSION)
    if not isinstance(header["names"], list):
        raise ValueError("its names are not a list")
    scheme = assemble(header)
    symbol = scheme.reseeded(0).symbols(1).rows
    symbols, roles = header["drawn"]
    scheme.drawn = [whole_number(count, "the count of vectors drawn") for count in (symbols, roles)]

    def batch(label: str, template: Rows) -> Rows:
        if len(rows := stored_rows(header, archive, label, scheme, template)) != len(header["names"]):
            raise ValueError(f"{len(header['names'])} names for {len(rows)} vectors")
        return rows

    totals = batch("totals", scheme.superposition.lift(symbol)) if "totals" in header["forms"] else None
    return header["names"], Vector(scheme, batch("rows", symbol), False, totals)
