"""Joining stored runs. Different questions stay apart, and of two answers to one question the better stays."""

import copy
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from vsa_bench.algebra.task import Result
from vsa_bench.experiments import spelling
from vsa_bench.experiments.store import Manifest, cell_keys

ListedCell = dict[str, Any]

_FILE_SETTINGS = ("codebook", "data")
_STATUSES = ("not run", "failed", "not supported", "not reached", "ok")


def _cells(manifest: Manifest) -> Iterator[ListedCell]:
    return (cell for section in manifest["sections"] for cell in section["cells"])


def _fill_in(manifests: list[Manifest]) -> None:
    """Give cells from 0.2.0 what later ones hold. Its files are known to be the same only if two runs share a cell."""
    known: dict[tuple[str, str], str] = {}
    for manifest in manifests:
        cells = [cell for cell in _cells(manifest) if not cell.keys() >= {"spelt", "inputs", "code"}]
        run = hashlib.sha256(" ".join(cell_keys(manifest)).encode()).hexdigest()
        named = ((cell, name) for cell in cells for name in _FILE_SETTINGS if name in cell["at"])
        files = [(cell, name, repr((name, cell["at"][name]))) for cell, name in named]
        shared = {file: known[cell["key"], name] for cell, name, file in files if (cell["key"], name) in known}
        for cell in cells:
            cell |= {"spelt": {key: spelling.by_text(cell["row"][key]) for key in ("scheme", "noise")}}
            cell |= {"inputs": {}, "code": ""}
        for cell, name, file in files:
            cell["inputs"][name] = known[cell["key"], name] = shared.get(file, run)


def _label(cell: ListedCell, key: str, text: str) -> None:
    for place in (cell["at"], cell["row"]):
        if key in place:
            place[key] = text


def _name_apart(cells: list[ListedCell]) -> None:
    """One label for each setting, and one setting for each label."""
    first: dict[tuple[str, str], str] = {}
    files: dict[tuple[str, str], set[str]] = defaultdict(set)
    for cell in cells:
        for key, spelt in cell["spelt"].items():
            _label(cell, key, first.setdefault((key, spelt), cell["row"].get(key)))
        for key, digest in cell["inputs"].items():
            files[key, str(cell["at"].get(key))].add(digest)
    for cell in cells:
        for key, digest in cell["inputs"].items():
            if len(files[key, str(cell["at"].get(key))]) > 1:
                _label(cell, key, f"{cell['at'].get(key)} ({digest[:8]})")


def _set_old_code_apart(cells: list[ListedCell]) -> None:
    """After a plugin is edited, its earlier results answer another question, however many trials they have."""

    def parts(cell: ListedCell) -> tuple[str, ...]:
        noise = [step.partition(":")[0] for step in cell["spelt"].get("noise", "").split("+")]
        return *noise, *(str(spelt) for key, spelt in sorted(cell["spelt"].items()) if key != "noise")

    latest = {parts(cell): cell["code"] for cell in cells}
    for cell in cells:
        if cell["code"] != latest[parts(cell)]:
            version = f"earlier code {cell['code'][-6:]}".strip()
            cell["row"]["scheme"] += f" ({version})"


def _best(cells: list[ListedCell], rows: Mapping[str, Result]) -> list[ListedCell]:
    """For each question, the cell with the most trials or, of equals, the last."""

    def worth(cell: ListedCell) -> tuple[int, bool, int]:
        row = rows.get(cell["key"], cell["row"])
        status = _STATUSES.index(row["status"]) if row["status"] in _STATUSES else 0
        return status, bool(row.get("best_quantized")), row["trials"]

    rivals: dict[str, list[ListedCell]] = defaultdict(list)
    for cell in cells:
        at = sorted((key, spelling.of_value(value)) for key, value in cell["at"].items())
        rivals[repr((cell["row"]["scheme"], cell["row"].get("asked_dim"), at))].append(cell)
    return [max(reversed(each), key=worth) | {"also": [cell["key"] for cell in each]} for each in rivals.values()]


def _joined(sections: list[dict[str, Any]], rows: Mapping[str, Result]) -> dict[str, Any]:
    every = [cell for section in sections for cell in section["cells"]]
    _name_apart(every)
    _set_old_code_apart(every)
    cells = _best(every, rows)
    keys = {cell["key"] for cell in cells}
    # Conclusions hold only for just the rows that they were drawn from.
    whole = [section for section in sections if {cell["key"] for cell in section["cells"]} == keys]
    names = {key: name for section in sections for key, name in section["names"].items()}
    return sections[-1] | {"cells": cells, "names": names, "conclusions": whole[-1]["conclusions"] if whole else []}


def merged(manifests: list[Manifest], rows: Mapping[str, Result]) -> Manifest:
    """One run in which sections that ask one question are one. ``rows`` are those stored, by key."""
    _fill_in(manifests := copy.deepcopy(manifests))
    groups: dict[object, list[dict[str, Any]]] = defaultdict(list)
    for manifest in manifests:
        seen: list[object] = []
        for section in manifest["sections"]:
            first, display = section["cells"][0], section["display"]
            timed = str(display.get("y")).endswith("seconds")
            question = first["row"]["task"], repr(first["row"].get("target")), timed, *sorted(first["at"])
            seen.append((display.get("title"), display.get("cleanup", ""), *question))
            groups[seen[-1], seen.count(seen[-1])].append(section)
    scripts = [script for manifest in manifests for script in manifest.get("scripts", ())]
    return {
        "scripts": scripts if all(manifest.get("scripts") for manifest in manifests) else [],
        "schemes": {name: line for manifest in manifests for name, line in manifest.get("schemes", {}).items()},
        "title": "; ".join(dict.fromkeys(manifest["title"] for manifest in manifests)),
        "text": " ".join(dict.fromkeys(manifest["text"] for manifest in manifests)),
        "runs": list({repr(run): run for manifest in manifests for run in manifest["runs"]}.values()),
        "sections": [_joined(sections, rows) for sections in groups.values()],
    }
