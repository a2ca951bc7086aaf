"""From a noise string, such as ``quantize:3+flip:0.1@cue``, to its steps."""

import re
from collections.abc import Iterable
from typing import Any

from vsa_bench.algebra.noise import SIMILARITY, TARGETS, Noise, NoiseStep
from vsa_bench.algebra.options import refuse_unknown, split_spec
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.checks import one_of
from vsa_bench.errors import Unsupported, VsaError
from vsa_bench.host.registry import registry

NO_NOISE = "none"


def noise_terms(spec: str) -> list[tuple[str, str, str]]:
    """``quantize:3+flip:0.1@cue`` as the name, level and target of each step."""
    if not isinstance(spec, str):
        raise VsaError(f"noise is written as a string such as 'flip:0.1', not {spec!r}")
    text = re.sub(r" ?([:+@]) ?", r"\1", " ".join(spec.lower().split()))
    terms = []
    for term in [] if text in ("", NO_NOISE) else re.split(r"\+(?=[a-z])", text):
        model, _, target = term.partition("@")
        name, _, level = model.partition(":")
        terms.append((name, level, target or "trace"))
    return terms


def noise_string(terms: Iterable[tuple[str, str | None, str]]) -> str:
    """Undo `noise_terms`. A level of None is left out."""
    steps = (name + f":{level}" * (level is not None) + f"@{at}" * (at != "trace") for name, level, at in terms)
    return "+".join(steps) or NO_NOISE


def level_and_settings(model: type[Noise], name: str, text: str) -> tuple[Any, dict[str, Any]]:
    """``4:range=0.5``, which follows a model's name, as its level and those options that are not at their defaults."""
    level, given = split_spec(text, f"level of {name}") if model.options else (text, {})
    refuse_unknown(given, model.options, name)
    settings = {key: model.options[key].parse(key, value) for key, value in given.items()}
    changed = {key: value for key, value in settings.items() if value != model.options[key].default}
    return model.levels.parse(f"the level of {name}", level), changed


def parse_noise(spec: str, scheme: Scheme | None = None) -> tuple[NoiseStep, ...]:
    """The steps of a noise string, with the meanings that they have in the scheme's space."""
    steps = []
    for name, level, target in noise_terms(spec):
        if not name[:1].isalpha():
            raise VsaError(f"the noise {spec!r} needs a model's name, as in flip:0.1,flip:0.2")
        model = registry().find("noise", name)
        one_of(target, "noise target", TARGETS)
        if not level:
            raise VsaError(f"the noise {name!r} needs a level, as in {name}:{model.levels.default}")
        if scheme is not None:
            model = model.in_space(name, scheme.space)
            if not any(map(model.defines, ("corrupt", "apply", "corrupt_bits", "convert"))):
                raise Unsupported(f"the noise {name!r} must define corrupt")
        if model.defines("convert"):
            if target != "trace":
                raise VsaError(f"the noise {name!r} acts on similarities, so leave out @{target}")
            target = SIMILARITY
        parsed, settings = level_and_settings(model, name, level)
        steps.append(NoiseStep(name, model(parsed, **settings), target))
    return tuple(steps)
