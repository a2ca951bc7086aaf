"""Reading stored rows and manifests. Folders are shared and may be damaged, so what a report relies on is checked."""

import json
import sqlite3
from typing import Annotated, Any, NotRequired, TypedDict

import msgspec

from vsa_bench.experiments.crossing import Crossing
from vsa_bench.experiments.experiment import Display
from vsa_bench.experiments.repeating import Script


class _StoredRow(TypedDict):
    task: str
    scheme: str
    noise: str
    status: str
    reason: str | None
    seed: int
    trials: int
    dim: int | None
    items: int | None
    value: float | None
    theory: float | None
    bytes: float | None
    seconds: float | None


class _Quantized(TypedDict):
    dim: int
    bytes: float | None
    quantize: int | None


class _StoredResult(TypedDict):
    value: float
    low: float
    high: float
    dim: int
    real_dim: int
    items: int
    seconds: float
    query_seconds: NotRequired[float]
    best_quantized: NotRequired[_Quantized]


class _StoredCell(TypedDict):
    key: str
    at: dict[str, Any]
    row: _StoredRow
    spelt: NotRequired[dict[str, str]]
    inputs: NotRequired[dict[str, str]]
    code: NotRequired[str]


class _StoredSection(TypedDict):
    display: Display
    names: dict[str, str]
    cells: Annotated[list[_StoredCell], msgspec.Meta(min_length=1)]
    conclusions: list[str]
    unlocated: NotRequired[list[str]]


class _Run(TypedDict):
    machine: str
    threads: int
    versions: dict[str, str]
    seconds: NotRequired[float]


class _StoredManifest(TypedDict):
    title: str
    text: str
    runs: list[_Run]
    sections: list[_StoredSection]
    scripts: NotRequired[list[Script]]
    schemes: NotRequired[dict[str, str]]


class _Rung(TypedDict):
    position: NotRequired[float]
    dim: int
    items: int
    bytes: NotRequired[float | None]
    query_seconds: NotRequired[float]


class _Crossings(TypedDict):
    cells: Annotated[list[str], msgspec.Meta(min_length=1)]
    along: str
    x: str
    level: float
    trials: int
    crossings: list[Crossing]
    rungs: list[_Rung]


def _checked(text: str, shape: type) -> dict[str, Any]:
    try:
        value = json.loads(text, parse_constant=lambda _: None)
        msgspec.convert(value, shape)
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise sqlite3.DatabaseError(error) from None
    return value


def row(text: str) -> dict[str, Any]:
    found = _checked(text, _StoredRow)
    return found if found["status"] != "ok" and found["value"] is None else _checked(text, _StoredResult)


def crossings(text: str) -> dict[str, Any]:
    return _checked(text, _Crossings)


def manifest(text: str) -> dict[str, Any]:
    return _checked(text, _StoredManifest)
