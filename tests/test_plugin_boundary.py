"""The bundled plugins use only what docs/plugin-api.md lists, so anyone's plugin can do what they do."""

import ast
import importlib
import inspect
import re
import shutil
import sys
from functools import cache
from importlib import metadata
from importlib.util import resolve_name
from pathlib import Path

import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench import kernels
from vsa_bench.host.registry import registry

ROOT = Path(__file__).resolve().parents[1]
OURS = ("vsa_bench", "vsa_bench_plugins")
NAMES, _, MEMBERS = (ROOT / "docs" / "plugin-api.md").read_text(encoding="utf-8").partition("\n## Members")
SOURCES = {path.relative_to(ROOT / "plugins"): path.read_text("utf-8") for path in (ROOT / "plugins").rglob("*.py")}


def table(text):
    """For each row of a page's tables: the names in its first column, and those in its second."""
    rows = re.findall(r"^\| (`.*?) \| (.*?) \|", text, re.MULTILINE)
    return [[re.findall(r"`([\w.]+)[^`]*`", cell) for cell in row] for row in rows]


PUBLIC = {f"{module}.{name}" for (module,), names in table(NAMES) for name in names}
PUBLIC_MEMBERS = {name for _, names in table(MEMBERS) for name in names if name.islower()}


def resolved(name):
    """The object at a dotted name, imported as a plugin's attributes would import it."""
    owner, _, last = name.rpartition(".")
    if owner and hasattr(resolved(owner), last):
        return getattr(resolved(owner), last)
    return importlib.import_module(name)


def members(tree):
    """The names that the classes in some code define, in their bodies or on `self`."""
    for owner in (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)):
        for node in owner.body:
            if isinstance(node, ast.FunctionDef):
                yield node.name
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                yield from (n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
        yield from (n.attr for n in ast.walk(owner) if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store))


@cache
def unlisted_members():
    """Attributes are told by name alone, so those that arrays, strings and the like have too are passed over."""
    hosts = {name for path in (ROOT / "vsa_bench").rglob("*.py") for name in members(ast.parse(path.read_bytes()))}
    kinds = np.ndarray, np.random.Generator, str, dict, list, set, slice, Path
    common = {name for kind in kinds for name in dir(kind)}
    return hosts - common - PUBLIC_MEMBERS


@cache
def own_members(folder):
    return {name for path, code in SOURCES.items() if path.parts[0] == folder for name in members(ast.parse(code))}


def trespasses(code, path):
    """What the code of a plugin at this path imports, or reaches by attribute, that is not public."""
    tree, package = ast.parse(code), ".".join(["vsa_bench_plugins", *path.parts[:-1]])
    own, bound, used = f"vsa_bench_plugins.{path.parts[0]}.", {}, set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                bound[alias.asname or top] = alias.name if alias.asname else top
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            names = {alias.asname or alias.name: f"{source}.{alias.name}" for alias in node.names}
            # Its own folder is a plugin's to use, by the relative imports that still hold in a copy.
            bound |= {name: full for name, full in names.items() if not (node.level and full.startswith(own))}
    used |= {name for name in bound.values() if name.startswith(OURS) and not inspect.ismodule(resolved(name))}
    used |= {name for name in bound.values() if name.partition(".")[0] == "importlib"}

    def visit(node):
        """The dotted name of a module that an expression stands for, or None."""
        if isinstance(node, ast.Name):
            name = bound.get(node.id, "")
            return name if name and (not name.startswith(OURS) or inspect.ismodule(resolved(name))) else None
        if not isinstance(node, ast.Attribute):
            # A module that is passed on, or given another name, could be reached unseen.
            used.update(name for name in map(visit, ast.iter_child_nodes(node)) if name and name.startswith(OURS))
        elif module := visit(node.value):
            name = f"{module}.{node.attr}"
            if not name.startswith(OURS) or inspect.ismodule(resolved(name)):
                return name
            used.add(name)
        elif node.attr in unlisted_members() - own_members(path.parts[0]):
            used.add(f".{node.attr}")
        return None

    visit(tree)
    return used - PUBLIC


def test_bundled_plugins_use_only_public_names():
    assert {str(path): found for path, code in SOURCES.items() if (found := trespasses(code, path))} == {}


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("from vsa_bench.algebra.task import Task", "vsa_bench.algebra.task.Task"),
        ("def late():\n from vsa_bench.host.registry import registry", "vsa_bench.host.registry.registry"),
        ("import vsa_bench as vsa\nvsa.harmony.search.Search", "vsa_bench.harmony.search.Search"),
        ("import vsa_bench.kernels.screen\nvsa_bench.kernels.screen.nearest", "vsa_bench.kernels.screen.nearest"),
        ("from vsa_bench import kernels\nloops = kernels.screen", "vsa_bench.kernels.screen"),
        ("from vsa_bench.plugin import theory\ntheory._NODES", "vsa_bench.plugin.theory._NODES"),
        ("from ..schemes.hrr import unitary", "vsa_bench_plugins.schemes.hrr.unitary"),
        ("from vsa_bench_plugins.tasks.solve import queens", "vsa_bench_plugins.tasks.solve.queens"),
        ("from importlib import import_module", "importlib.import_module"),
        ("trial.scheme.blueprint", ".blueprint"),
        ("trial._exposed(trace, 'trace')", "._exposed"),
    ],
)
def test_a_trespass_is_noticed(code, name):
    assert trespasses(code, Path("tasks/new.py")) == {name}


def test_all_that_is_listed_exists():
    assert all(resolved(name) is not None for name in PUBLIC)
    offered = {f"vsa_bench.plugin.{name}" for name in vars(resolved("vsa_bench.plugin")) if name[0] != "_"}
    assert {name for name in offered if not inspect.ismodule(resolved(name))} <= PUBLIC
    hosts = {name for path in (ROOT / "vsa_bench").rglob("*.py") for name in members(ast.parse(path.read_bytes()))}
    assert PUBLIC_MEMBERS - hosts == set()


def test_each_kind_has_its_folder():
    folders = {"noise": "noise", "dynamics": "dynamics"} | {
        k: f"{k}s" for k in ("cleanup", "encoder", "learner", "task")
    }
    for plugin in (plugin for plugin in registry().plugins.values() if plugin.bundled):
        homes = {f"vsa_bench_plugins.{folders.get(kind, 'schemes')}" for kind in plugin.provides}
        assert homes == {".".join(plugin.origin.__name__.split(".")[:2])}


def measured_with_calls(cases):
    """The rows without their times, and the functions of the host and the plugins that ran."""
    called = set()

    def note(frame, event, _):
        package, _, module = frame.f_globals.get("__name__", "").partition(".")
        if event == "call" and package in (*OURS, "copied") and not module.startswith("experiments.trials"):
            called.add((module, frame.f_code.co_qualname))

    def rows():
        found = [row for task, settings in cases for row in vsa.measure(task, "map", 512, trials=2, **settings)]
        return [{key: value for key, value in row.items() if "seconds" not in key} for row in found]

    with kernels.threads.limit(1):
        rows()  # what only a first run does, such as compiling, is left out
        sys.setprofile(note)
        try:
            return rows(), called
        finally:
            sys.setprofile(None)


def test_tasks_and_dynamics_run_unchanged_from_a_package_of_their_own(tmp_path, monkeypatch):
    """In place of a timing: a copy must run the very functions that the original does, fast batches included."""
    for split in ("train", "test"):
        (tmp_path / split).mkdir()
        for name, text in {"en": "the cat sat on the mat", "de": "die Katze sitzt auf der Matte"}.items():
            (tmp_path / split / name).write_text(text)
    small = {"text": {"data": tmp_path}, "anneal": {"steps": 20}, "solve": {"problem": "max-cut", "steps": 20}}
    small |= {"parse": {"items": 2}, "disruption": {"items": 2}, "factor": {"vocab": 5}}
    cases = [(task, small.get(task, {})) for task in registry().names("task")]
    every = {"dynamics": registry().names("dynamics"), "readout": ["exact", "cleanup"], "steps": 20, "runs": 16}
    cases.append(("anneal", every))
    rows, called = measured_with_calls(cases)
    assert {row["status"] for row in rows} == {"ok"} and ("dynamics.diffusion", "Fused.advance") in called

    for folder in ("tasks", "dynamics"):
        shutil.copytree(ROOT / "plugins" / folder, tmp_path / "copied" / folder)
    (tmp_path / "copied" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry(), "plugins", dict(registry().plugins))
    for entry in metadata.entry_points(group="vsa_bench"):
        if entry.value.startswith(("vsa_bench_plugins.tasks", "vsa_bench_plugins.dynamics")):
            vsa.unregister(entry.name)
            vsa.register(importlib.import_module(entry.value.replace("vsa_bench_plugins", "copied")), entry.name)
    moved = [registry().find(kind, name) for kind in ("task", "dynamics") for name in registry().names(kind)]
    assert {each.__module__.partition(".")[0] for each in moved} == {"copied"}
    assert measured_with_calls(cases) == (rows, called)
