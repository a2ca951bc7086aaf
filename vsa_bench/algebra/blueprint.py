"""The parts chosen for a scheme, before it has a seed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from vsa_bench.algebra.stream import native

PART_KINDS = ("space", "binding", "superposition", "quotation", "cleanup")


class ChosenPart(NamedTuple):
    name: str
    part: Any
    settings: dict[str, Any]


@dataclass(frozen=True)
class Blueprint:
    spec: str
    """The scheme string, as the user wrote it."""
    choices: tuple[ChosenPart, ...]
    """One for each of `PART_KINDS`."""

    @cached_property
    def algebra(self) -> str:
        """What must agree for vectors to mix: everything but the cleanup."""
        return repr(native([(choice.name, sorted(choice.settings.items())) for choice in self.choices[:-1]]))

    def accepts_dim(self, dim: int) -> bool:
        return all(choice.part.accepts_dim(dim, choice.settings) for choice in self.choices)

    def valid_dim(self, start: int, step: int) -> int | None:
        """The first valid size from ``start``, going up (``step`` 1) or down (-1)."""
        sizes = range(start, 2 * start + 65536 if step > 0 else 0, step)
        return next((dim for dim in sizes if self.accepts_dim(dim)), None)
