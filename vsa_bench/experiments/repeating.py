"""The experiment as it ran, with every override and default scheme written in, so that a file can repeat it."""

import json
import os
import statistics
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from vsa_bench.files import FilePath

FILE_NAME = "experiment.toml"
_SHARED = ("scheme", "trials", "seed", "vocab")  # their commonest value goes at the top, as the default


class Script(msgspec.Struct):
    """What was asked. Its paths are absolute until it is stored, and then relative to the folder that holds it."""

    command: str
    plugins: list[str]
    sections: list[dict[str, Any]]
    """The keys of each that differ from the defaults, without ``codebook`` and the options that name files."""
    files: list[dict[str, list[str]]]
    """For each section, the paths given for those."""

    def moved(self, start: FilePath | None, end: FilePath | None) -> "Script":
        """The same, for a file in the folder ``end`` in place of ``start``. None is the working directory."""

        def path(old: str) -> str:
            whole = Path(os.path.normpath(Path(start or "").resolve() / old))
            whole, home = whole.parent.resolve() / whole.name, Path(end or "").resolve()
            return Path(os.path.relpath(whole, home) if whole.anchor == home.anchor else whole).as_posix()

        files = [{key: list(map(path, paths)) for key, paths in each.items()} for each in self.files]
        return Script(self.command, list(map(path, self.plugins)), self.sections, files)


def _with_files(keys: dict[str, Any], files: dict[str, list[str]]) -> dict[str, Any]:
    named = {key: paths[0] if len(paths) == 1 else paths for key, paths in files.items()}
    own = {"codebook": named.pop("codebook")} if "codebook" in named else {}
    return keys | own | ({"options": keys.get("options", {}) | named} if named else {})


def _unique(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def as_toml(title: str, text: str, scripts: list[Script]) -> str | None:
    """One file for all these runs. None if an option holds what TOML cannot, as a None in a list from Python."""
    sections = [_with_files(*pair) for each in scripts for pair in zip(each.sections, each.files, strict=False)]
    sections = _unique(sections) if len(scripts) > 1 else sections
    shared = {
        key: json.loads(statistics.mode(json.dumps(each[key]) for each in sections))
        for key in _SHARED
        if sections and all(key in each for each in sections)
    }
    top = {"title": title, "text": text, "plugins": _unique(path for each in scripts for path in each.plugins)}
    own = [
        {key: value for key, value in each.items() if key not in shared or shared[key] != value} for each in sections
    ]
    try:
        return tomli_w.dumps({key: value for key, value in top.items() if value} | shared | {"section": own})
    except TypeError:
        return None
