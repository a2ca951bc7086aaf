"""One spelling for each setting, so that ``flip:0.10`` and ``flip:0.1`` are one value, one cell and one line."""

import re
from contextlib import suppress
from typing import Any

from vsa_bench.algebra.options import split_spec
from vsa_bench.errors import VsaError
from vsa_bench.host import assembly
from vsa_bench.host.hooks import KINDS
from vsa_bench.host.noise_strings import level_and_settings, noise_terms
from vsa_bench.host.registry import registry

_LOADS = (None, 2, 1000)  # a part's defaults may follow the number of roles


def of_value(value: Any) -> str:
    """A parsed value. Whole numbers have no point, and zero no sign."""
    return repr(value + 0.0).removesuffix(".0") if isinstance(value, float) else str(value)


def _joined(name: str, settings: dict[str, Any]) -> str:
    return ":".join([name, *(f"{key}={of_value(value)}" for key, value in sorted(settings.items()))])


def of_scheme(spec: str) -> str:
    """The name, then in order the options that change anything."""
    name, given = split_spec(spec, "scheme")
    if not given:
        return name
    plans = [assembly.blueprint(spec, roles).choices for roles in _LOADS]
    parsed = {key: value for choice in plans[0] for key, value in choice.settings.items()}
    settings = {key: parsed.get(key, text.lower()) for key, text in given.items()}
    for key in sorted(given):
        rest = {other: value for other, value in settings.items() if other != key}
        with suppress(VsaError):  # another option needs this one
            same = [assembly.blueprint(_joined(name, rest), roles).choices for roles in _LOADS] == plans
            if same and key not in assembly.example_scheme(spec).superposition.for_long_sums():
                settings = rest
    return _joined(name, settings)


def of_option(key: str, value: Any) -> Any:
    """A task's option, once parsed. One called after a kind of plugin, as ``dynamics`` is, may hold options too."""
    if isinstance(value, float):
        return value + 0.0
    if key in KINDS and key != "scheme" and isinstance(value, str):
        with suppress(VsaError, AttributeError):  # it means something else by that word
            name, given = split_spec(value, key)
            part = registry().find(key, name)
            usual, settings = part.settings_from({}), given | part.settings_from(given)
            return _joined(name, {option: each for option, each in settings.items() if each != usual.get(option)})
    return value


def by_text(spec: str) -> str:
    """A scheme or noise string, as far as can be told with no plugin at hand."""

    def number(found: re.Match[str]) -> str:
        return of_value(float(found[0]))

    text = re.sub(r"(?<=[:=])[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?(?=$|[:+@])", number, "".join(spec.lower().split()))
    name, *options = text.replace("@trace", "").split(":")
    return ":".join([name, *(sorted(options) if "=" in text else options)]) or "none"


def of_noise(noise: str) -> list[tuple[str, str, str]]:
    """`noise_terms`, with each level in its one spelling."""
    terms = []
    for name, text, target in noise_terms(noise):
        level, settings = level_and_settings(registry().find("noise", name), name, text)
        terms.append((name, _joined(of_value(level), settings), target))
    return terms
