"""From a noise string, such as ``quantize:3+flip:0.1@cue``, to its steps."""

import re
from collections.abc import Iterable

from vsa_bench.algebra.noise import TARGETS, Noise, NoiseStep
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
            if model.corrupt is Noise.corrupt and model.apply is Noise.apply:
                raise Unsupported(f"the noise {name!r} must define corrupt")
        steps.append(NoiseStep(name, model(model.levels.parse(f"the level of {name}", level)), target))
    return tuple(steps)
