"""Options that users set by name, as in ``tpr:role_dim=40``."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from vsa_bench.checks import one_of
from vsa_bench.errors import VsaError, unknown_name

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_KIND_NAMES = {int: "a whole number", float: "a number", bool: "true or false"}


@dataclass(frozen=True)
class Option:
    default: Any
    kind: type
    choices: tuple[Any, ...]
    minimum: float
    maximum: float

    def parse(self, name: str, value: object) -> Any:
        text = str(value).strip()
        if self.choices:
            choices = {str(choice).lower(): choice for choice in self.choices}
            if text.lower() not in choices:
                raise VsaError(unknown_name(f"value of {name}", text, choices))
            return choices[text.lower()]
        try:
            parsed = _TRUTH[text.lower()] if self.kind is bool else self.kind(text)
        except (KeyError, ValueError):
            raise VsaError(f"{name} must be {_KIND_NAMES.get(self.kind, self.kind)}, not {text!r}") from None
        if self.kind in (int, float) and not (self.minimum <= parsed <= self.maximum and abs(parsed) < math.inf):
            bounds = [f"at least {self.minimum:,.12g}"] * (self.minimum > -math.inf)
            bounds += [f"at most {self.maximum:,.12g}"] * (self.maximum < math.inf)
            raise VsaError(f"{name} must be {' and '.join(bounds) or 'finite'}, not {text}")
        return parsed


def option(
    default: Any,
    kind: type | None = None,
    *,
    choices: Iterable[Any] = (),
    minimum: float = -math.inf,
    maximum: float = math.inf,
) -> Any:
    """Declare a class attribute of a `Configurable` that users can set.

    Args:
        default: Its value unless it is set.
        kind: int, float, bool or str; by default the type of ``default``, and str for None.
        choices: The only values allowed, if any are given.
        minimum, maximum: The range of a number, with both ends.

    Returns:
        A declaration, which the class replaces by the value.

    >>> class Blocks(Configurable):
    ...     size: int = option(16, minimum=2)
    >>> Blocks.settings_from({"size": "1"})
    Traceback (most recent call last):
    vsa_bench.errors.VsaError: size must be at least 2, not 1
    """
    return Option(default, kind or (str if default is None else type(default)), tuple(choices), minimum, maximum)


class Configurable:
    """A class whose `option` attributes can be set by name. ``options`` holds them all, the inherited ones too.

    >>> class Blocks(Configurable):
    ...     size: int = option(16)
    ...     order: str = option("plain", choices=("plain", "shuffled"))
    >>> Blocks.settings_from({"size": "4"})
    {'size': 4, 'order': 'plain'}
    """

    options: ClassVar[dict[str, Option]] = {}
    _declared: ClassVar[dict[str, Option]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._declared = {name: value for name, value in vars(cls).items() if isinstance(value, Option)}
        cls.options = {}
        for base in reversed(cls.__mro__):  # a mixin that is not `Configurable` still holds its own options
            members = vars(base).get("_declared", vars(base))
            cls.options |= {name: value for name, value in members.items() if isinstance(value, Option)}
        for name in cls.options:
            if isinstance(value := getattr(cls, name), Option):
                setattr(cls, name, value.default)

    @classmethod
    def settings_from(cls, given: Mapping[str, object]) -> dict[str, Any]:
        """The value of each of this class's options: as given, or else its default."""
        return {
            name: getattr(cls, name) if given.get(name) is None else declared.parse(name, given[name])
            for name, declared in cls.options.items()
        }


def split_spec(spec: object, kind: str) -> tuple[str, dict[str, str]]:
    """A string such as ``name:key=value:key=value``, as its name and a dict of its settings as text.

    Args:
        spec: The string. Its name and keys are put in lower case.
        kind: What it names, for messages.

    >>> split_spec("TPR:role_dim=40", "scheme")
    ('tpr', {'role_dim': '40'})
    """
    if not isinstance(spec, str):
        raise VsaError(f"a {kind} is named by a string, not {spec!r}")
    name, *pieces = (piece.strip() for piece in spec.split(":"))
    settings: dict[str, str] = {}
    for piece in pieces:
        key, _, value = (part.strip() for part in piece.partition("="))
        if not key or not value:
            raise VsaError(f"in the {kind} {spec!r}, {piece!r} should have the form option=value")
        if key.lower() in settings:
            raise VsaError(f"the {kind} {spec!r} sets {key} twice")
        settings[key.lower()] = value
    return name.lower(), settings


def refuse_unknown(given: Iterable[str], known: Collection[str], owner: str) -> None:
    for name in given:
        one_of(name, f"option of {owner}:", set(known))
