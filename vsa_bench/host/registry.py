"""Finding plugins, and keeping a broken one from harming the rest."""

import os
import re
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

import pluggy

from vsa_bench.algebra.blueprint import PART_KINDS
from vsa_bench.algebra.task import Task
from vsa_bench.errors import VsaError, describe_failure, unknown_name
from vsa_bench.files import FilePath
from vsa_bench.host.hooks import API_VERSION, HOOK_SPECS, KINDS, PROJECT, Recipe
from vsa_bench.host.plugin_files import PluginFile

_NAME = re.compile(r"[a-z][a-z0-9_.-]*")
_TASK_ARGUMENTS = {"items", "vocab", "noise", "correlation", "vectors"}


@dataclass
class Plugin:
    name: str
    version: str | None
    origin: object = None
    """The module or object that holds the hooks."""
    source: PluginFile | None = None
    """The text of a plugin file, as it was loaded."""
    bundled: bool = False
    local: bool = False
    """Whether the user registered it, as opposed to installing it."""
    provides: dict[str, dict[str, Any]] = field(default_factory=dict)
    error: str | None = None
    details: str | None = None

    @property
    def package(self) -> str:
        """The top-level module that holds its code."""
        module = getattr(self.origin, "__module__", None) or getattr(self.origin, "__name__", "")
        return str(module).partition(".")[0]

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "version": self.version,
            "status": "failed" if self.error else "ok",
            "provides": {kind: list(things) for kind, things in self.provides.items()},
            "error": self.error,
            "traceback": self.details,
        }


class Registry:
    def __init__(self) -> None:
        self.plugins: dict[str, Plugin] = {}
        self.started = time.time()

    def discover(self) -> None:
        found = []
        for entry in metadata.entry_points(group=PROJECT):
            found.append((entry, _about(entry.dist) if entry.dist else ("", None)))
        # Ours load first, so that a clash fails the newcomer.
        for entry, (package, version) in sorted(found, key=lambda pair: (pair[1][0] != "vsa-bench", pair[0].name)):
            name = entry.name if entry.name not in self.plugins else f"{entry.name} ({entry.value})"
            self.plugins[name] = self._loaded(Plugin(name, version, bundled=package == "vsa-bench"), entry.load)

    def add(self, name: str, load: Callable[[], object], source: PluginFile | None = None) -> None:
        """Add a plugin that the user asked for, in place of any earlier one of theirs by that name."""
        if name in self.plugins and not self.plugins[name].local:
            name = f"{name} (local)"
        plugin = self._loaded(Plugin(name, None, source=source, local=True), load)
        if plugin.error:
            raise VsaError(f"the plugin {name!r} failed: {plugin.error}")
        self.plugins[name] = plugin

    def _loaded(self, plugin: Plugin, load: Callable[[], object]) -> Plugin:
        try:
            plugin.origin = load()
            provides = _call_hooks(plugin.origin, plugin.name)
            for kind, things in provides.items():
                for name in things:
                    owner = self.owner(kind, name)
                    if owner is not None and owner.name != plugin.name:
                        raise VsaError(f"the {kind} {name!r} is already provided by the plugin {owner.name!r}")
            plugin.provides = provides
        except (Exception, SystemExit) as error:
            plugin.error, plugin.details = describe_failure(error), traceback.format_exc()
        return plugin

    def owner(self, kind: str, name: str) -> Plugin | None:
        return next((plugin for plugin in self.plugins.values() if name in plugin.provides.get(kind, ())), None)

    def blame(self, error: BaseException) -> str | None:
        """The user's plugin, if any, through whose code an error passed."""
        frames = traceback.walk_tb(error.__traceback__)
        packages = {frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in frames}
        theirs = (plugin for plugin in self.plugins.values() if not plugin.bundled and not plugin.error)
        return next((plugin.name for plugin in theirs if plugin.package in packages), None)

    def names(self, kind: str) -> list[str]:
        return [name for plugin in self.plugins.values() for name in plugin.provides.get(kind, ())]

    def featured_schemes(self) -> list[str]:
        """The schemes to compare when the user names none."""
        return [name for name in self.names("scheme") if self.find("scheme", name).featured]

    def find(self, kind: str, name: str) -> Any:
        if owner := self.owner(kind, name):
            return owner.provides[kind][name]
        failures = [f"\nThe plugin {p.name!r} failed to load: {p.error}" for p in self.plugins.values() if p.error]
        raise VsaError(unknown_name(kind, name, self.names(kind)) + "".join(failures))


@cache
def _about(distribution: metadata.Distribution) -> tuple[str, str | None]:
    """Its name and version. Reading them parses a file, and one distribution has many plugins."""
    return distribution.name, distribution.version


def _call_hooks(origin: Any, name: str) -> dict[str, dict[str, Any]]:
    wanted = getattr(origin, "VSA_API_VERSION", API_VERSION)
    if wanted != API_VERSION:
        raise VsaError(f"it wants plugin API version {wanted!r}, and this release has version {API_VERSION}")
    # A manager of its own tells us which plugin each result, and each mistake, came from.
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(HOOK_SPECS)
    manager.register(origin, name)
    hooks = [hook for hook, _ in KINDS.values()]
    callers = manager.get_hookcallers(origin) or []
    implemented = [caller.name for caller in callers]
    for caller in callers:  # as in pluggy's check_pending: an optional hook may be meant for another release
        if not caller.has_spec() and not all(each.optionalhook for each in caller.get_hookimpls()):
            raise VsaError(unknown_name("hook", caller.name, hooks))
    for hook in dir(origin):
        if hook in hooks and hook not in implemented:
            raise VsaError(f"{hook} lacks the @hookimpl decorator")
    if not implemented:
        raise VsaError("it implements no hook; mark one, such as vsa_schemes, with @hookimpl")
    provides: dict[str, dict[str, Any]] = {}
    for kind, (hook, _) in KINDS.items():
        for things in getattr(manager.hook, hook)() if hook in implemented else ():
            if not isinstance(things, Mapping):
                raise VsaError(f"{hook} must return a dict of names, not {type(things).__name__}")
            for label, thing in things.items():
                _check_provided(kind, label, thing)
                provides.setdefault(kind, {})[label] = thing
    return provides


def _check_provided(kind: str, name: object, thing: Any) -> None:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise VsaError(f"the {kind} name {name!r} must be lower-case letters, digits, '-', '_' and '.'")
    if kind != "scheme":
        _check_class(kind, name, thing)
    elif not isinstance(thing, Recipe):
        raise VsaError(f"the scheme {name!r} must be a Recipe, not {type(thing).__name__}")
    elif not (isinstance(thing.base, str | None) and isinstance(thing.options, Mapping)):
        raise VsaError(f"in the scheme {name!r}, base must be a scheme string and options a dict")
    else:
        for part_kind in PART_KINDS:
            if not isinstance(getattr(thing, part_kind), str | None):
                _check_class(part_kind, name, getattr(thing, part_kind))


def _check_class(kind: str, name: str, thing: Any) -> None:
    base = KINDS[kind][1]
    if not (isinstance(thing, type) and issubclass(thing, base)):
        raise VsaError(f"the {kind} of {name!r} must be a subclass of {base.__name__}, not {thing!r}")
    if issubclass(thing, Task) and thing.run is Task.run:
        raise VsaError(f"the task {name!r} must define run")
    if issubclass(thing, Task) and (taken := _TASK_ARGUMENTS & set(thing.options)):
        raise VsaError(f"the task {name!r} cannot call an option {min(taken)!r}, since every task has that already")


_registry: Registry | None = None
_discovering = threading.RLock()


def registry() -> Registry:
    """The plugins of this process, found at first use."""
    global _registry
    with _discovering:
        if _registry is None:
            _registry = Registry()
            _registry.discover()
        return _registry


def register(plugin: object, name: str | None = None) -> str:
    """Add a plugin: the path of a Python file, or a module, class or object with hooks. Returns its name.

    Registering again under the same name replaces it, so a notebook cell can be run twice.

    >>> from vsa_bench.plugin import hookimpl
    >>> class Mine:
    ...     @hookimpl
    ...     def vsa_schemes(self):
    ...         return {"signed": Recipe(base="hrr", superposition="sign")}
    >>> register(Mine)
    'Mine'
    >>> unregister("Mine")
    """
    if isinstance(plugin, str | os.PathLike):
        return register(PluginFile.read(plugin), name or Path(plugin).stem)
    name = name or getattr(plugin, "__name__", type(plugin).__name__)
    if isinstance(plugin, PluginFile):
        registry().add(name, partial(plugin.load, name), plugin)
    else:
        registry().add(name, plugin if isinstance(plugin, type) else lambda: plugin)
    return name


def register_files(paths: Iterable[FilePath]) -> None:
    """Add several files. A plugin takes its file's name, so one would replace another of the same name."""
    files: dict[str, Path] = {}
    for path in map(Path, paths):
        if os.path.abspath(other := files.setdefault(path.stem, path)) != os.path.abspath(path):
            raise VsaError(f"the plugins {other} and {path} have the same name; rename one")
    for path in files.values():
        register(path)


def unregister(name: str) -> None:
    """Remove a plugin, by the name that `register` returned.

    >>> from vsa_bench.plugin import hookimpl
    >>> class Empty:
    ...     @hookimpl
    ...     def vsa_schemes(self):
    ...         return {}
    >>> unregister(register(Empty))
    """
    plugins = registry().plugins
    if plugins.pop(f"{name} (local)", None) is None and plugins.pop(str(name), None) is None:
        raise VsaError(unknown_name("plugin", name, plugins))
