"""Experiment files: TOML, checked in full before any work starts."""

import os
import shlex
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from vsa_bench.algebra.options import split_spec
from vsa_bench.checks import one_of
from vsa_bench.errors import Unsupported, VsaError, unknown_name
from vsa_bench.experiments import grid, spelling
from vsa_bench.experiments.jobs import Job
from vsa_bench.experiments.repeating import Script
from vsa_bench.experiments.results import plain
from vsa_bench.files import FilePath, read_text
from vsa_bench.host import assembly
from vsa_bench.host.registry import register_files, registry

MAX_FILE_BYTES = 1 << 20
_SIZES = ("dim", "real_dim", "bytes")

# What a chart can show, beside a task's own options and measures.
COLUMNS = (
    *("scheme", "dim", "real_dim", "items", "vocab", "noise", "correlation", "value", "theory", "bytes"),
    *("codebook_bytes", "quantized_bytes", "seconds", "trial_seconds", "query_seconds"),
)


class Reference(msgspec.Struct, forbid_unknown_fields=True):
    """A published figure, to show beside ours."""

    scheme: str
    y: Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)]
    x: Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)] | str | None = None


class Display(msgspec.Struct, kw_only=True):
    """How a section is shown."""

    title: str = ""
    text: str = ""
    x: str | None = None
    y: str | None = None
    log_x: bool | None = None
    log_y: bool | None = None
    level: Annotated[float, msgspec.Meta(ge=-1, le=1)] = 0.95
    reference: list[Reference] = []
    situation: str = ""
    """If given, the section has a row by this name in the table of verdicts."""
    catch: str = ""
    """What holds against any winner there."""
    cleanup: str = ""
    """For every scheme that names none, and can work with it."""


class Section(Display, kw_only=True):
    task: str
    scheme: str | list[str] | None = None
    add_scheme: str | list[str] = []
    drop_scheme: str | list[str] = []
    dim: int | list[int] | None = None
    real_dim: int | list[int] | None = None
    bytes: float | list[float] | None = None
    items: int | list[int] | None = None
    vocab: int | list[int] | None = None
    noise: str | list[str] = "none"
    correlation: float | list[float] = 0.0
    codebook: str | None = None
    options: dict[str, Any] = {}
    trials: int | None = None
    seed: int | list[int] = 0
    target: float | None = None
    max_dim: int | None = None
    quantize: bool = False
    locate: bool = True


@dataclass
class PlacedJob:
    job: Job
    at: dict[str, Any]
    """What the file asked for here. Those of these that vary make a chart's axis and panels."""


@dataclass
class Experiment:
    title: str
    text: str
    sections: list[tuple[Section, list[PlacedJob]]]
    script: Script


def _bundled() -> dict[str, Path]:
    return {file.stem: file for file in Path(str(resources.files("vsa_bench_reports"))).glob("*.toml")}


def read(source: FilePath | Mapping[str, Any] | None = None, **overrides: Any) -> Experiment:
    """An experiment from a file, a bundled name or a mapping. ``overrides`` replace keys in every section."""
    overrides = {key: value for key, value in overrides.items() if value is not None}
    if isinstance(source, Mapping):
        arguments = "".join(f", {key}={plain(value)!r}" for key, value in overrides.items())
        return _checked(dict(source), Path(), "experiment", overrides, f"vsa.run({{...}}{arguments})")
    if not isinstance(source, str | os.PathLike | None):
        raise VsaError(f"an experiment is a TOML file, a bundled name or a mapping, not {source!r:.80}")
    path = Path("default" if source is None else source)
    command = _command(path.name, overrides)
    if source is None or not os.path.exists(path) or os.path.isdir(path):
        if str(path) in _bundled():
            path = _bundled()[str(path)]
        elif not path.suffix:
            raise VsaError(f"there is no file {path}, and {unknown_name('bundled experiment', str(path), _bundled())}")
    try:
        table = tomllib.loads(read_text(path, "experiment", MAX_FILE_BYTES))
    except ValueError as error:
        raise VsaError(f"{path.name} is not valid TOML: {error}") from None
    except RecursionError:
        raise VsaError(f"{path.name} is nested too deeply") from None
    try:
        return _checked(table, path.parent, path.stem, overrides, command)
    except VsaError as error:
        raise VsaError(f"{path.name}: {error}") from None


def _plugin_files() -> list[str]:
    return [plugin.source.path for plugin in registry().plugins.values() if plugin.source]


def _command(name: str, overrides: Mapping[str, Any]) -> str:
    """Reports get shared, so this names files without the user's folders."""
    flags = [(f"--{key}", ",".join(map(str, grid.one_or_many(value)))) for key, value in overrides.items()]
    flags += [("--plugin", Path(path).name) for path in _plugin_files()]
    return shlex.join(["vsa-bench", "run", name, *(word for flag in flags for word in flag)])


def _known_keys(table: Any, *more: str) -> dict[str, Any]:
    if not isinstance(table, Mapping):
        raise VsaError("each section must be a table, written under [[section]]")
    keys = {str(key).lower().replace("-", "_"): value for key, value in table.items()}
    if len(keys) < len(table):
        raise VsaError("a key is given twice, in different letter case")
    for key in keys:
        one_of(key, "key", (*Section.__struct_fields__, *more))
    return keys


def _checked(table: dict[str, Any], folder: Path, name: str, overrides: dict[str, Any], command: str) -> Experiment:
    shared = _known_keys(table, "section", "plugins")
    title, text = str(shared.pop("title", name)), str(shared.pop("text", ""))
    register_files(folder / str(plugin) for plugin in grid.one_or_many(shared.pop("plugins", [])))
    tables = shared.pop("section", {})
    if "scheme" in overrides:
        overrides |= {"add_scheme": [], "drop_scheme": []}
    sections, room, script = [], grid.MAX_CELLS, Script(command, _plugin_files(), [], [])
    spellings: dict[tuple[str, Any], Any] = {}
    for number, own in enumerate(tables if isinstance(tables, list | tuple) else [tables], 1):
        try:
            section = _section(shared, _known_keys(own) | overrides)
            files = _input_files(section, folder)
            sections.append((section, placed := _placed_jobs(section, files, room, spellings)))
            script.sections.append(_keys_given(section, files))
            script.files.append(files)
            room -= len(placed)
        except (VsaError, msgspec.ValidationError) as error:
            raise VsaError(f"in section {number}, {str(error).replace('$.', '')}") from None
    if not sections:
        raise VsaError("there is no section to run")
    return Experiment(title, text, sections, script)


def _section(shared: dict[str, Any], own: dict[str, Any]) -> Section:
    if own.keys() & _SIZES:  # a section's size replaces the default, in whichever unit that is given
        shared = {key: value for key, value in shared.items() if key not in _SIZES}
    keys = shared | own
    if len(sizes := [key for key in _SIZES if keys.get(key) is not None]) > 1:
        raise VsaError(f"give {sizes[0]} or {sizes[1]}, not both")
    for key, value in keys.items():  # a mapping from Python may hold ranges, arrays and paths
        if isinstance(value, range | np.ndarray | np.generic | os.PathLike):
            keys[key] = grid.one_or_many(value) if np.iterable(value) else grid.one_or_many(value)[0]
    section = msgspec.convert(keys, Section)
    section.title = section.title or section.situation or section.task
    section.scheme = registry().featured_schemes() if section.scheme is None else section.scheme
    return section


def _input_files(section: Section, folder: Path) -> dict[str, list[str]]:
    """The absolute paths of the section's codebook, and of each option that names files."""
    task, inline = split_spec(section.task, "task")
    given = inline | section.options
    named = {name: given[name] for name in registry().find("task", task).input_options if name in given}
    named |= {"codebook": section.codebook} if section.codebook else {}
    return {key: [str((folder / str(path)).absolute()) for path in grid.one_or_many(named[key])] for key in named}


def _keys_given(section: Section, files: dict[str, list[str]]) -> dict[str, Any]:
    usual, keys = Section(task="", seed=[]), {}  # so that the seed is always written
    for key in Section.__struct_fields__:
        if (value := getattr(section, key)) != getattr(usual, key) and key not in ("options", "reference", *files):
            keys[key] = value
    options = {key: plain(grid.one_or_many(each)) for key, each in section.options.items() if key not in files}
    options = {key: values[0] if len(values) == 1 else values for key, values in options.items() if values != [None]}
    references = [{k: v for k, v in msgspec.to_builtins(each).items() if v is not None} for each in section.reference]
    return keys | {key: each for key, each in (("options", options), ("reference", references)) if each}


def _with_cleanup(spec: str, cleanup: str) -> str:
    """A scheme that names a cleanup, or cannot work with this one, keeps its own."""
    if "cleanup" in split_spec(spec, "scheme")[1]:
        return spec
    try:
        assembly.example_scheme(changed := f"{spec}:cleanup={cleanup}")
    except Unsupported:
        return spec
    return changed


def _schemes(section: Section) -> list[str]:
    named = [*grid.one_or_many(section.scheme), *grid.one_or_many(section.add_scheme)]
    schemes = dict.fromkeys(piece.strip() for each in named for piece in each.split(","))
    dropped = set(map(spelling.of_scheme, grid.one_or_many(section.drop_scheme)))
    for each in dropped:
        assembly.recipe_names(each)  # a misspelt name would drop nothing
    kept = [each for each in schemes if not dropped or spelling.of_scheme(each) not in dropped]
    return [_with_cleanup(each, section.cleanup) if section.cleanup else each for each in kept]


def _placed_jobs(
    section: Section, files: dict[str, list[str]], room: int, spellings: dict[tuple[str, Any], Any]
) -> list[PlacedJob]:
    kind = registry().find("task", split_spec(section.task, "task")[0])
    options = section.options | {name: files[name] for name in kind.input_options if name in files}
    axes: dict[str, Any] = {"scheme": _schemes(section)}
    axes["dim"] = section.dim if section.real_dim is None else section.real_dim
    for name in ("task", "bytes", "items", "vocab", "noise", "correlation", "trials", "seed"):
        axes[name] = getattr(section, name)
    axes["codebook"] = section.codebook and files["codebook"][0]
    question: dict[str, Any] = {"timed": (section.y or "").endswith("seconds")}
    if section.target is not None:
        question |= {"target": section.target, "solve": grid.unknown_size(axes), "max_dim": section.max_dim}
        question["quantize"] = section.quantize or section.y == "quantized_bytes"
    elif section.y == "quantized_bytes":
        raise VsaError("y = 'quantized_bytes' needs a target")
    jobs = dict(grid.spelt_alike(grid.expand(axes, options, room, **question), spellings))
    placed = [_placed(job, section) for job in jobs.values()]
    known = [*COLUMNS, *kind.options, *kind.columns]
    for column in (each for each in (section.x, section.y) if each is not None):
        one_of(column, "column", known)
    if section.y in ("scheme", "noise") or (section.y in kind.options and kind.options[section.y].kind is str):
        raise VsaError(f"y must be a column of numbers, and {section.y} is text")
    for name in set(kind.input_options) & set(options):  # rows know a file by its name alone
        if len({Path(path).name for path in options[name]}) < len(set(options[name])):
            raise VsaError(f"the files given as {name} must have different names")
    return placed


def _placed(job: Job, section: Section) -> PlacedJob:
    row = job.blank_row()
    options = split_spec(job.cell.task, "task")[1] | job.cell.options
    at = {"dim": row["asked_dim"], "bytes": job.bytes}
    at |= {"items": job.cell.items, "vocab": job.cell.vocab, "noise": job.cell.noise}
    at |= {"correlation": job.cell.correlation} | {key: row.get(key) for key in (*options, "codebook", "seed")}
    if section.real_dim is not None:
        scheme = assembly.example_scheme(job.cell.scheme)
        job = replace(job, cell=replace(job.cell, dim=max(1, job.cell.dim * scheme.dim // scheme.space.real_dim)))
    return PlacedJob(job, {key: value for key, value in at.items() if value is not None})
