"""A line that introduces a scheme, from the docstrings of its plugin."""

import inspect

from vsa_bench.algebra.blueprint import PART_KINDS
from vsa_bench.algebra.options import split_spec
from vsa_bench.host import assembly
from vsa_bench.host.registry import registry


def _summary(thing: object) -> str:
    """The first paragraph of its own docstring, as plain text."""
    text = inspect.cleandoc(thing.__doc__ if isinstance(thing.__doc__, str) else "")
    return " ".join(text.partition("\n\n")[0].replace("`", "").split())


def introduction(spec: str) -> tuple[str, str]:
    """The name in a scheme string, and its line: that of its plugin's docstring, or else of the parts it replaces.

    Where one plugin has several schemes, each adds the parts that set it apart.

    >>> introduction("bsc:cleanup=amp")[1].startswith("Binary spatter code")
    True
    """
    name = split_spec(spec, "scheme")[0]
    plugin, recipe = registry().owner("scheme", name), registry().find("scheme", name)
    assert plugin is not None
    parts = dict(zip(PART_KINDS, assembly.blueprint(name).choices, strict=True))
    line, siblings = _summary(plugin.origin), list(plugin.provides["scheme"].values())
    if line and len(siblings) == 1:
        return name, line
    own = [kind for kind in PART_KINDS if getattr(recipe, kind)]
    if line:
        own = [kind for kind in own if any(getattr(each, kind) != getattr(recipe, kind) for each in siblings)]
    kind = next((kind for kind in ("binding", "superposition", *own) if kind in own), None)
    about = f"Its {kind} is {parts[kind].name.rpartition('/')[2]}." if kind else ""
    if line:
        return name, f"{line} {about}".strip()
    pieces = [recipe.base and f"Based on {recipe.base}.", about, kind and _summary(parts[kind].part)]
    return name, " ".join(filter(None, pieces))
