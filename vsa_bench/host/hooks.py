"""The hooks. Each returns a mapping from names to classes (or recipes), and runs once, as its plugin loads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pluggy

from vsa_bench.algebra.cleanup import Cleanup
from vsa_bench.algebra.noise import Noise
from vsa_bench.algebra.operations import Binding, Quotation, Superposition
from vsa_bench.algebra.options import Configurable
from vsa_bench.algebra.space import Space
from vsa_bench.algebra.task import Task

API_VERSION = 1
PROJECT = "vsa_bench"

hookimpl = pluggy.HookimplMarker(PROJECT)


@dataclass(frozen=True)
class Recipe:
    """A named scheme. Each part is a registered name or a class; those left out come from ``base``.

    Args:
        base: A scheme string.
        space, binding, superposition, quotation, cleanup: The parts.
        options: Values for the parts' options, which users may replace.
        featured: Whether commands and experiments that name no schemes include this one.

    >>> Recipe(base="map", superposition="sign").featured
    True
    """

    base: str | None = None
    space: str | type[Space] | None = None
    binding: str | type[Binding] | None = None
    superposition: str | type[Superposition] | None = None
    quotation: str | type[Quotation] | None = None
    cleanup: str | type[Cleanup] | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    featured: bool = True


# For each kind of thing: its hook, and the class that it must derive from (a recipe is an instance).
KINDS: dict[str, tuple[str, type]] = {
    "scheme": ("vsa_schemes", Recipe),
    "space": ("vsa_spaces", Space),
    "binding": ("vsa_bindings", Binding),
    "superposition": ("vsa_superpositions", Superposition),
    "quotation": ("vsa_quotations", Quotation),
    "cleanup": ("vsa_cleanups", Cleanup),
    "noise": ("vsa_noise_models", Noise),
    "task": ("vsa_tasks", Task),
    # The base classes of these lie in later packages, which check for them.
    "dynamics": ("vsa_dynamics", Configurable),
    "encoder": ("vsa_encoders", Configurable),
    "learner": ("vsa_learners", Configurable),
}

# No hook takes arguments, which is all that pluggy reads from a specification. docs/hooks.md describes them.
HOOK_SPECS = type("Hooks", (), {hook: pluggy.HookspecMarker(PROJECT)(lambda self: None) for hook, _ in KINDS.values()})
