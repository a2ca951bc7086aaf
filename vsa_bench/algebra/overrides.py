"""The rule that an override always runs: an inherited shortcut is dropped once what it stands for is overridden."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


def shortcut(*names: str) -> Callable[[Method], Method]:
    """Mark a method as only a faster way to what the inherited one gives.

    Args:
        names: The methods that it stands for. A subclass that overrides one gets the inherited method back.

    Returns:
        A decorator.

    >>> from vsa_bench.plugin import Space
    >>> class Fast(Space):
    ...     @shortcut("embed")
    ...     def comparable(self, left, right): ...
    >>> class Mine(Fast):
    ...     def embed(self, rows, like=None): ...
    >>> Mine.comparable is Space.comparable
    True
    """

    def mark(method: Method) -> Method:
        vars(method)["stands_for"] = names
        return method

    return mark


class Overridable:
    """Chooses each subclass's shortcuts by the order of its bases, so mixins count as any other class does."""

    _shortcuts: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """Members that stand for other methods wherever they are defined. Their fallback is the last definition."""
    _chosen: ClassVar[set[str]] = set()
    """What was put into this class by `_choose`, and not written there."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._chosen = set()
        marked = [name for base in cls.__mro__ for name, member in vars(base).items() if hasattr(member, "stands_for")]
        for name in {*cls._shortcuts, *marked}:
            if definitions := list(cls._definitions(name)):
                holding = (member for place, member in definitions if cls._holds(name, place, member))
                cls._choose(name, next(holding, definitions[-1][1]))

    @classmethod
    def _holds(cls, name: str, place: int, member: Any) -> bool:
        others = (*cls._shortcuts.get(name, ()), *getattr(member, "stands_for", ()))
        return all(cls._place(other) >= place for other in others)

    @classmethod
    def _definitions(cls, name: str) -> Iterator[tuple[int, Any]]:
        """Each definition that was written, nearest first, after its place in the order of bases."""
        for place, base in enumerate(cls.__mro__[: cls.__mro__.index(Overridable)]):
            if name in vars(base) and name not in vars(base).get("_chosen", ()):
                yield place, vars(base)[name]

    @classmethod
    def _place(cls, name: str) -> int:
        return next(cls._definitions(name), (len(cls.__mro__),))[0]

    @classmethod
    def _choose(cls, name: str, member: Any) -> None:
        if member is not next(vars(base)[name] for base in cls.__mro__ if name in vars(base)):
            setattr(cls, name, member)
            cls._chosen.add(name)
