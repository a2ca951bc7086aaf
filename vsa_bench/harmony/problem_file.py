"""The JSON form of a Harmonic Grammar."""

import json
from collections import Counter
from typing import Any

import msgspec

from vsa_bench.errors import VsaError
from vsa_bench.files import FilePath, read_text


class _ProblemFile(msgspec.Struct, forbid_unknown_fields=True):
    fillers: list[str]
    roles: list[str]
    bias: dict[str, Any] = {}  # the grammar checks these numbers, and names the binding at fault
    weights: list[tuple[str, str, float]] = []
    allowed: dict[str, list[str]] = {}
    input: dict[str, Any] = {}
    clamp: dict[str, str] = {}
    description: str = ""


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(table := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} appears twice")
    return table


def read_problem(path: FilePath) -> dict[str, Any]:
    """The arguments of `HarmonicGrammar` that a file gives."""
    text = read_text(path, "problem file")
    try:
        problem = msgspec.convert(json.loads(text, object_pairs_hook=_without_repeats), _ProblemFile)
    except json.JSONDecodeError as error:
        raise VsaError(f"the problem file {path} is not JSON: {error}") from None
    except RecursionError:
        raise VsaError(f"the problem file {path} is nested too deeply") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise VsaError(f"in the problem file {path}: {error}") from None
    return {name: value for name, value in msgspec.structs.asdict(problem).items() if name != "description"}
