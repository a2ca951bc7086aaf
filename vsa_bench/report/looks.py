"""The colour, marker and line of each scheme, which follow from its name and so are the same in every report."""

import itertools
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from vsa_bench.experiments.cell import ANY_SCHEME
from vsa_bench.host.registry import registry

# All of middling lightness, to show on white and on black. The first four are apart for colour-blind readers too.
_COLOURS = (
    *("#2a78d6", "#e0620d", "#12a06b", "#c6489b", "#8b62d9", "#b8960c", "#17a8c4", "#dc3545"),
    *("#9a6a44", "#7a9c1e", "#7d8794", "#ee82aa", "#5d68c0", "#f0a030", "#2f8a82", "#b04a5a"),
)
_RESERVED = 4  # colours, which only bundled schemes take
_SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right")
_DASHES = ([1, 0], [8, 3], [8, 3, 2, 3])


class Look(NamedTuple):
    colour: str
    shape: str
    dash: list[int]

    def resembles(self, other: "Look") -> bool:
        return self.colour == other.colour and (self.shape == other.shape or self.dash == other.dash)


def _bundled() -> dict[str, Look]:
    plugins = [plugin for plugin in registry().plugins.values() if plugin.bundled]
    recipes = {name: recipe for plugin in plugins for name, recipe in plugin.provides.get("scheme", {}).items()}
    names = sorted(recipes, key=lambda name: (not recipes[name].featured, name))
    return {ANY_SCHEME: Look("#6b7a90", _SHAPES[0], _DASHES[0])} | {
        name: Look(_COLOURS[n % len(_COLOURS)], _SHAPES[n % len(_SHAPES)], _DASHES[n % 3 * (n >= _RESERVED)])
        for n, name in enumerate(names)
    }


def _hashed(name: str, attempt: int) -> Look:
    rest, colour = divmod(zlib.crc32(f"{attempt} {name}".encode(errors="replace")), len(_COLOURS) - _RESERVED)
    rest, shape = divmod(rest, len(_SHAPES))
    return Look(_COLOURS[_RESERVED + colour], _SHAPES[shape], _DASHES[rest % len(_DASHES)])


def looks(schemes: Iterable[str]) -> dict[str, Look]:
    """Only a scheme that would resemble another in the same report takes a second choice."""
    names, bundled = list(dict.fromkeys(schemes)), _bundled()
    given = {name: bundled[name] for name in names if name in bundled}
    for name in sorted(set(names) - given.keys()):
        choices = [_hashed(name, attempt) for attempt in range(50)]
        apart = (look for look in choices if not any(map(look.resembles, given.values())))
        unused = (look for look in choices if look not in given.values())
        given[name] = next(itertools.chain(apart, unused, choices))
    return {name: given[name] for name in names}
