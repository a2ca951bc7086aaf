"""What spaces and operations have in common."""

from typing import Any, ClassVar

from vsa_bench.algebra.options import Configurable
from vsa_bench.algebra.overrides import Overridable
from vsa_bench.algebra.stream import Stream, derive


class Part(Configurable, Overridable):
    """One part of a scheme: the base class of spaces and operations.

    Every trial builds its parts anew, so keep costly state in a ``functools.cached_property``, and draw
    it from `rng`.

    Args:
        settings: The value of each option.
        key: Fixes `rng`. It follows from the scheme's seed.

    >>> from vsa_bench.plugin import VsaError, option
    >>> class Blocked(Part):
    ...     blocks: int = option(4, minimum=1)
    ...     size_rule = "a multiple of blocks"
    ...     @classmethod
    ...     def accepts_dim(cls, dim, settings):
    ...         return dim % settings["blocks"] == 0
    ...     @classmethod
    ...     def defaults_for(cls, roles):
    ...         return {"blocks": roles}
    ...     def check(self):
    ...         if self.blocks == 1:
    ...             raise VsaError("one block cannot be shuffled")
    >>> Blocked({"blocks": 8}, key=0).rng("order").permutation(8).shape
    (8,)
    """

    size_rule: ClassVar[str] = ""
    """Which sizes `accepts_dim` allows, to finish the sentence "dim must be ..."."""

    def __init__(self, settings: dict[str, Any], key: int) -> None:
        if settings:
            vars(self).update(settings)
        self.key = key

    def rng(self, label: object = "") -> Stream:
        """A `Stream` fixed by the scheme's seed and the ``label``: every call starts the same one again."""
        return Stream(derive(self.key, label))

    @classmethod
    def accepts_dim(cls, dim: int, settings: dict[str, Any]) -> bool:
        """Whether this part works at the size ``dim``, with the options in ``settings``."""
        return True

    @classmethod
    def defaults_for(cls, roles: int) -> dict[str, Any]:
        """Options, by name, that suit a task with this many ``roles``. The user's own come first."""
        return {}

    def check(self) -> None:
        """Raise `VsaError` with the reason if this part cannot work as set up. Runs once, at assembly."""
