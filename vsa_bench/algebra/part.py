"""What spaces and operations have in common."""

from typing import Any, ClassVar

from vsa_bench.algebra.options import Configurable
from vsa_bench.algebra.overrides import Overridable
from vsa_bench.algebra.stream import Stream, derive


class Part(Configurable, Overridable):
    """One part of a scheme.

    Every trial builds its parts anew, so keep costly state in a ``functools.cached_property``, and draw
    it from `rng`.
    """

    size_rule: ClassVar[str] = ""
    """Which sizes `accepts_dim` allows, to finish the sentence "dim must be ..."."""

    def __init__(self, settings: dict[str, Any], key: int) -> None:
        if settings:
            vars(self).update(settings)
        self.key = key

    def rng(self, label: object = "") -> Stream:
        """Draws fixed by the scheme's seed and the label: every call starts the same stream again."""
        return Stream(derive(self.key, label))

    @classmethod
    def accepts_dim(cls, dim: int, settings: dict[str, Any]) -> bool:
        return True

    @classmethod
    def defaults_for(cls, roles: int) -> dict[str, Any]:
        """Options that suit a task with this many roles. The user's own come first."""
        return {}

    def check(self) -> None:
        """Raise `VsaError` with the reason if this part cannot work as set up. Runs once, at assembly."""
