"""Checking the type of what a user passes."""

from typing import Any, TypeVar

from vsa_bench.errors import VsaError

Value = TypeVar("Value")


def expected(value: Value, kind: Any, what: str) -> Value:
    if not isinstance(value, kind):
        raise VsaError(f"expected {what}, not {type(value).__name__}")
    return value
