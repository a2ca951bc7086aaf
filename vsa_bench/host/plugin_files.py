"""A plugin file and the modules beside it, run from a copy of their text.

What ran is then exactly what is hashed and sent to workers. They load as a package of their own, so two plugins can
each have a ``helper.py``, and registering again picks up an edit.
"""

import ast
import builtins
import hashlib
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from vsa_bench.files import FilePath, read_bytes, read_text


def imported_names(code: str | bytes) -> set[str]:
    """The top-level modules that code imports anywhere, with a leading dot where the import is relative."""
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError):  # running it says so, with the place
        return set()
    names: list[tuple[int, str]] = []
    for node in nodes:
        match node:
            case ast.Import(names=aliases):
                names += [(0, alias.name) for alias in aliases]
            case ast.ImportFrom(module=module, names=aliases, level=level):
                names += [(level, module or alias.name) for alias in aliases]
            case ast.Call(func=called, args=[ast.Constant(value=str(name)), *_]):
                names += [(0, name)] * ast.unparse(called).endswith(("import_module", "__import__"))
    return {"." * bool(level) + top for level, name in names if (top := name.partition(".")[0]).isidentifier()}


def python_files(spec: ModuleSpec) -> list[tuple[Path, Path]]:
    """Each file of a top-level module or package, after the folder that holds that module."""
    if spec.submodule_search_locations is None:
        return [(Path(spec.origin).parent, Path(spec.origin))] if spec.origin and spec.has_location else []
    folders = map(Path, spec.submodule_search_locations)
    return [(folder.parent, file) for folder in folders for file in sorted(folder.rglob("*.py")) if file.is_file()]


def _is_beside(name: str, beside: ModuleSpec) -> bool:
    """Whether ``import name`` means that module. One that is loaded, or that Python finds elsewhere, comes first."""
    if name in sys.modules:
        return False
    found = find_spec(name)
    return found is None or os.path.realpath(found.origin or "") == os.path.realpath(beside.origin or "")


@dataclass(frozen=True)
class PluginFile:
    path: str
    text: str
    neighbours: dict[str, bytes]
    """The Python files that it imports from its folder, directly or not, by their paths from there."""
    plain_imports: frozenset[str]
    """The names by which ``import NAME`` reaches them."""

    @classmethod
    def read(cls, path: FilePath) -> "PluginFile":
        text, folder = read_text(path, "plugin"), os.path.dirname(os.path.realpath(path))
        neighbours: dict[str, bytes] = {}
        plain: set[str] = set()
        seen: set[str] = set()
        waiting = imported_names(text)
        PathFinder.invalidate_caches()
        while waiting:
            seen.add(name := waiting.pop())
            spec = PathFinder.find_spec(name.lstrip("."), [folder])
            if spec is None or not (name.startswith(".") or _is_beside(name, spec)):
                continue
            plain |= set() if name.startswith(".") else {name}
            for root, file in python_files(spec):
                neighbours[file.relative_to(root).as_posix()] = code = read_bytes(file, "module")
                waiting |= imported_names(code) - seen
        return cls(os.path.realpath(path), text, neighbours, frozenset(plain))

    def digest(self) -> str:
        return hashlib.sha256(repr((self.text, sorted(self.neighbours.items()))).encode()).hexdigest()

    def other_imports(self) -> set[str]:
        """The top-level modules that come from elsewhere."""
        names = imported_names(self.text).union(*map(imported_names, self.neighbours.values()))
        return {name for name in names - self.plain_imports if not name.startswith(".")}

    def load(self, name: str) -> ModuleType:
        importer = _Importer("vsa_bench_file_" + re.sub(r"\W", "_", name), self)
        sys.meta_path[:] = [importer, *(each for each in sys.meta_path if not importer.replaces(each))]
        for loaded in [each for each in list(sys.modules) if each.partition(".")[0] == importer.package]:
            del sys.modules[loaded]
        root = ModuleSpec(importer.package, None, is_package=True)
        root.submodule_search_locations = [str(importer.folder)]
        sys.modules[importer.package] = module_from_spec(root)
        return import_module(importer.main)


class _Importer(SourceLoader):
    """Finds and loads the modules of one `PluginFile`."""

    def __init__(self, package: str, file: PluginFile) -> None:
        self.package, self.file, self.folder = package, file, Path(file.path).parent
        self.main = package + "." + re.sub(r"\W", "_", Path(file.path).stem)
        self.paths = {
            ".".join([package, *path.removesuffix(".py").removesuffix("/__init__").split("/")]): path
            for path in file.neighbours
            if path.endswith(".py")
        }
        if self.paths.get(self.main, Path(file.path).name) != Path(file.path).name:  # a package of the same name
            self.main += "_file"

    def replaces(self, other: object) -> bool:
        return isinstance(other, _Importer) and other.package == self.package

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        if name == self.main or name in self.paths:
            return spec_from_loader(name, self)
        if any(each.startswith(f"{name}.") for each in self.paths):  # a folder without __init__.py
            return ModuleSpec(name, None, is_package=True)
        return None

    def get_filename(self, name: str) -> str:
        return self.file.path if name == self.main else str(self.folder / self.paths[name])

    def get_data(self, path: str) -> bytes:
        kept = self.file.neighbours.get(Path(os.path.relpath(path, self.folder)).as_posix())
        return Path(path).read_bytes() if kept is None else kept

    def exec_module(self, module: ModuleType) -> None:
        path = self.get_filename(module.__name__)
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        code = self.file.text if module.__name__ == self.main else self.get_data(path)
        exec(compile(code, path, "exec", dont_inherit=True), vars(module))

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if level or (top := name.partition(".")[0]) not in self.file.plain_imports:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{top}"]
