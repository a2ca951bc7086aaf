"""Replaces `<!-- api: PACKAGE -->` in a page with the docstrings of all that the package exports."""

import importlib
import inspect
import re
from functools import cache
from typing import Any

from sphinx.application import Sphinx
from sphinx.ext.napoleon import Config, GoogleDocstring

# Whatever two packages export is described under the first, and linked from the other.
PACKAGES = [f"vsa_bench{name}" for name in (".structures", ".harmony", ".grammar", ".learn", "", ".plugin")]
# Arguments that are described together stay on one line.
SECTIONS = Config(napoleon_use_param=False, napoleon_use_rtype=False, napoleon_use_ivar=True)


@cache
def exported(package: str) -> dict[str, Any]:
    module = importlib.import_module(package)
    things = {name: getattr(module, name) for name in sorted(dir(module), key=str.lower) if not name.startswith("_")}
    calls = {name: it for name, it in things.items() if inspect.isclass(it) or inspect.isfunction(inspect.unwrap(it))}
    return {name: call for name, call in calls.items() if call.__module__.startswith("vsa_bench")}


def reference(package: str) -> str:
    """A table of the package's calls, and then each one in full."""
    table, entries = "", ""
    for name, call in exported(package).items():
        home = next(other for other in PACKAGES if exported(other).get(name) is call)
        summary = re.split(r"(?<=\.)\s+(?=[A-Z`])|\n\n", inspect.getdoc(call) or "")[0].replace("\n", " ")
        table += f"   * - :py:obj:`~{home}.{name}`\n     - {summary}\n"
        if home == package and inspect.isclass(call):
            entries += f".. autoclass:: {name}\n   :members:\n"
            bases = [base.__name__ for base in call.__mro__[1:]]
            if bases[0].startswith("_"):  # which has no entry of its own
                entries += f"   :inherited-members: {', '.join(base for base in bases if not base.startswith('_'))}\n"
        elif home == package:
            entries += f".. autofunction:: {name}\n"
    return f"```{{eval-rst}}\n.. py:module:: {package}\n\n.. list-table::\n\n{table}\n{entries}```"


def fill(app: Sphinx, name: str, source: list[str]) -> None:
    source[0] = re.sub(r"^<!-- api: (\S+) -->$", lambda mark: reference(mark[1]), source[0], flags=re.MULTILINE)


def read_sections(app: Sphinx, kind: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    """Napoleon's own hook is not used, as it takes whatever precedes a colon in an attribute's text for a type."""
    if lines and lines[0].startswith("Alias for field number"):  # as Python describes a named tuple's fields
        lines.clear()
    else:
        lines[:] = GoogleDocstring(lines, SECTIONS).lines()


def skip_foreign(app: Sphinx, kind: str, name: str, thing: Any, skip: bool, options: Any) -> bool | None:
    """scikit-learn adds methods to its subclasses, whose docstrings link into its own manual."""
    return True if inspect.isfunction(thing) and not thing.__module__.startswith("vsa_bench") else None


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", fill)
    app.connect("autodoc-process-docstring", read_sections)
    app.connect("autodoc-skip-member", skip_foreign)
    return {"parallel_read_safe": True}
