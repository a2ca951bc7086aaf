"""From a scheme string to a working scheme."""

from collections.abc import Mapping
from typing import Any

from vsa_bench.algebra import storage
from vsa_bench.algebra.blueprint import PART_KINDS, Blueprint, ChosenPart
from vsa_bench.algebra.codebook import Codebook
from vsa_bench.algebra.options import refuse_unknown, split_spec
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.checks import checked_seed, whole_number
from vsa_bench.errors import MAX_DIM, Unsupported, VsaError
from vsa_bench.files import FilePath
from vsa_bench.host.registry import registry
from vsa_bench.returns import returned, returned_numbers

DEFAULT_DIM = 1024


def recipe_names(spec: str) -> list[str]:
    """The scheme that a string names, then the schemes that it is based on."""
    names: list[str] = []
    base: str | None = spec
    while base is not None:
        name = split_spec(base, "scheme")[0]
        if name in names:
            raise VsaError(f"the scheme {name!r} is based on itself")
        names.append(name)
        base = registry().find("scheme", name).base
    return names


def _inherited(spec: str) -> dict[str, Any]:
    """The parts and options that a string's recipe gives, bases first."""
    settings: dict[str, Any] = {}
    for name in reversed(recipe_names(spec)):
        recipe = registry().find("scheme", name)
        settings |= split_spec(recipe.base, "scheme")[1] if recipe.base else {}
        for part_kind in PART_KINDS:
            if (part := getattr(recipe, part_kind)) is not None:
                settings[part_kind] = part if isinstance(part, str) else (f"{name}/{part.__name__}", part)
        settings |= recipe.options
    return settings


def blueprint(spec: str, roles: int | None = None, stored: Mapping[str, Any] | None = None) -> Blueprint:
    """Choose a scheme's parts. ``roles`` is how many a task needs; ``stored`` comes from a saved file."""
    name, given = split_spec(spec, "scheme")
    if "," in spec:
        raise VsaError(f"one scheme is needed here, not {spec!r}; options are joined by colons")
    if name.endswith(".py"):
        raise VsaError(f"{spec} is a file; load it with --plugin {spec}, and name the scheme that it provides")
    # A part that a recipe gives as a class has no registered name, so it comes from the recipe again.
    kept = {key: value for key, value in (stored or {}).items() if not (key in PART_KINDS and "/" in value)}
    settings = _inherited(spec) | kept | given
    choices = []
    for part_kind in PART_KINDS:
        if part_kind not in settings:
            raise VsaError(f"the scheme {name!r} names no {part_kind}; give it one, or a base scheme")
        chosen = settings[part_kind]
        label, part = (
            chosen if isinstance(chosen, tuple) else (chosen.lower(), registry().find(part_kind, chosen.lower()))
        )
        suited = {} if roles is None else returned(part.defaults_for, part.defaults_for(roles), dict, "a dict")
        choices.append(ChosenPart(label, part, part.settings_from(suited | settings)))
    # A recipe's options may be meant for a part that the string replaces.
    own = {} if (kept | given).keys() & PART_KINDS else registry().find("scheme", name).options
    refuse_unknown([*given, *own], [*PART_KINDS, *(key for choice in choices for key in choice.settings)], name)
    space = choices[0]
    for part_kind, choice in zip(PART_KINDS[1:], choices[1:], strict=True):
        if choice.part.spaces is not None and space.part.kind not in choice.part.spaces:
            raise VsaError(
                f"{spec!r} cannot work: the {part_kind} {choice.name!r} needs a {' or '.join(choice.part.spaces)} "
                f"space, and the space {space.name!r} is {space.part.kind}"
            )
    return Blueprint(spec.strip(), tuple(choices))


def build(plan: Blueprint, dim: int, seed: int = 0) -> Scheme:
    dim = whole_number(dim, "dim", 1, MAX_DIM)
    for choice in plan.choices:
        if not choice.part.accepts_dim(dim, choice.settings):
            near = " or ".join(str(size) for step in (-1, 1) if (size := plan.valid_dim(dim, step)))
            hint = f"; try {near}" if near else ""
            raise Unsupported(f"for {plan.spec!r}, dim must be {choice.part.size_rule}, not {dim}{hint}")
    made = Scheme(plan, dim, checked_seed(seed))
    try:
        for part in (made.space, made.binding, made.superposition, made.quotation, made.decoder):
            part.check()
        made.decoder.check_scheme(made)
        returned_numbers(made.binding.bytes_at_depth, made.binding.bytes_at_depth(1))
        returned(made.superposition.for_long_sums, made.superposition.for_long_sums(), Mapping, "a dict")
    except VsaError as error:
        raise type(error)(f"{plan.spec!r} cannot work: {error}") from None
    return made


def fitted_scheme(spec: str, dim: int, seed: int = 0, roles: int | None = None) -> Scheme:
    """The scheme that ``spec`` names, at the largest valid size up to ``dim``, with that ``seed`` and ``roles``.

    >>> fitted_scheme("vtb", 1000).dim
    961
    """
    plan = blueprint(spec, roles)
    return build(plan, plan.valid_dim(whole_number(dim, "dim", 1, MAX_DIM), -1) or dim, seed)


def example_scheme(spec: str, roles: int | None = None) -> Scheme:
    """The scheme that ``spec`` names, at some valid size for ``roles``, which shows that it can be assembled.

    >>> example_scheme("hrr").space.kind
    'real'
    """
    plan = blueprint(spec, roles)
    if not plan.accepts_dim(dim := plan.valid_dim(DEFAULT_DIM, 1) or MAX_DIM):
        rules = " and ".join(choice.part.size_rule for choice in plan.choices if choice.part.size_rule)
        raise Unsupported(f"no dim was found that suits {plan.spec!r}; it must be {rules}, and at most {MAX_DIM:,}")
    return build(plan, dim)


def scheme(spec: str, dim: int = DEFAULT_DIM, seed: int = 0) -> Scheme:
    """A scheme by name.

    Args:
        spec: The name, with any options and replaced operations, joined by colons.
        dim: The components in one bound pair.
        seed: Fixes every draw.

    Returns:
        A `Scheme`, which makes vectors and computes with them.

    >>> scheme("map:superposition=sign", 2048)
    scheme('map:superposition=sign', dim=2048, seed=0)
    """
    return build(blueprint(spec), dim, seed)


def stored_scheme(header: Mapping[str, Any]) -> Scheme:
    """The scheme that a saved file describes."""
    return build(blueprint(header["scheme"], stored=header["settings"]), header["dim"], header["seed"])


def stored_codebook(header: dict[str, Any], archive: Mapping[str, Any]) -> Codebook:
    names, vectors = storage.unpack(header, archive, stored_scheme)
    return Codebook(vectors.scheme, names, vectors)


def load(path: FilePath) -> Codebook:
    """Read a codebook file. `vsa_bench.load` reads models too."""
    return storage.read_archive(path, stored_codebook)
