"""Writing a new plugin package."""

import os
import re
from pathlib import Path

import jinja2

from vsa_bench.errors import VsaError
from vsa_bench.files import FilePath, write_text
from vsa_bench.host.hooks import API_VERSION
from vsa_bench.host.registry import registry


def write_package(name: str, folder: FilePath) -> list[Path]:
    """An installable package, with tests and a README, that provides the scheme ``name``."""
    name = name.lower()
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise VsaError(f"the name {name!r} must start with a letter and hold only letters, digits, '-' and '_'")
    if owner := registry().owner("scheme", name):
        raise VsaError(f"the scheme {name!r} is already provided by the plugin {owner.name!r}; choose another name")
    root, module = Path(folder), f"vsa_scheme_{name.replace('-', '_')}"
    templates = jinja2.Environment(loader=jinja2.PackageLoader("vsa_bench.host"), keep_trailing_newline=True)
    paths = {
        "pyproject.toml": root / "pyproject.toml",
        "README.md": root / "README.md",
        "module.py": root / f"{module}.py",
        "test.py": root / "tests" / f"test_{module}.py",
    }
    if taken := [str(path) for path in paths.values() if os.path.lexists(path)]:
        raise VsaError(f"{', '.join(taken)} would be overwritten; choose another folder with --out")
    try:
        (root / "tests").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise VsaError(f"cannot make the folder {root}: {error.strerror}") from None
    for template, path in paths.items():
        write_text(path, templates.get_template(f"{template}.jinja").render(name=name, module=module, api=API_VERSION))
    return list(paths.values())
