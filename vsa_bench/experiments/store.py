"""Stored results: one SQLite file in the output folder, written as each cell finishes."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from vsa_bench.algebra.task import Result
from vsa_bench.errors import VsaError
from vsa_bench.experiments import stored_json
from vsa_bench.experiments.folder import DATABASE, claim, folder_path
from vsa_bench.experiments.sweeps import Answer
from vsa_bench.files import FilePath
from vsa_bench.host.noise_strings import noise_terms

VERSION = 1

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, row TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS runs (key TEXT PRIMARY KEY, manifest TEXT NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""
# Made at the first write, so that a folder without it, as from 0.2.0, is read without being changed.
_CROSSINGS = "CREATE TABLE IF NOT EXISTS crossings (key TEXT PRIMARY KEY, record TEXT NOT NULL)"

Manifest = dict[str, Any]
"""One run of an experiment: its text, machine and sections, with a key and a fallback row for each cell."""


def distinct_machines(runs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Of the runs that share a machine, threads and versions, the last."""
    return list({repr((run["machine"], run["threads"], run["versions"])): run for run in runs}.values())


def cell_keys(manifest: Manifest) -> list[str]:
    return [cell["key"] for section in manifest["sections"] for cell in section["cells"]]


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def row(self, key: str) -> Result | None:
        found = self._connection.execute("SELECT row FROM results WHERE key = ?", (key,)).fetchone()
        return stored_json.row(found[0]) if found else None

    def add_row(self, key: str, row: Result) -> None:
        self._connection.execute("INSERT OR IGNORE INTO results VALUES (?, ?)", (key, json.dumps(row)))

    def crossings(self) -> dict[str, Result]:
        """What each `CrossingJob` found, by its key."""
        if not self._connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'crossings'").fetchone():
            return {}
        texts = self._connection.execute("SELECT key, record FROM crossings ORDER BY rowid")
        return {key: stored_json.crossings(text) for key, text in texts}

    def add_crossings(self, key: str, record: Result) -> None:
        self._connection.execute(_CROSSINGS)
        self._connection.execute("INSERT OR IGNORE INTO crossings VALUES (?, ?)", (key, json.dumps(record)))

    def manifests(self) -> list[Manifest]:
        """Every run, oldest first."""
        texts = self._connection.execute("SELECT manifest FROM runs ORDER BY rowid")
        return [stored_json.manifest(text) for (text,) in texts]

    def add_manifest(self, manifest: Manifest) -> None:
        """It replaces an earlier run of just the same cells."""
        key = hashlib.sha256(" ".join(cell_keys(manifest)).encode()).hexdigest()
        self._connection.execute("INSERT OR REPLACE INTO runs VALUES (?, ?)", (key, json.dumps(manifest)))


@contextmanager
def opened(folder: FilePath | None, create: bool = True) -> Iterator[Store]:
    """The store of a folder or, for None, one in memory. Each write is a transaction of its own."""
    path = ":memory:" if folder is None else (claim(folder) if create else folder_path(folder)) / DATABASE
    if not create and not os.path.isfile(path):
        raise VsaError(f"{folder} holds no stored results; name the folder that `vsa-bench run --out` wrote")
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
            version, tables = connection.execute(
                "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
            ).fetchone()
            if version == tables == 0:
                connection.executescript(_SCHEMA)
            elif version != VERSION:
                raise VsaError(f"{path} has format version {version}, and this release reads version {VERSION}")
            yield Store(connection)
    except sqlite3.OperationalError as error:
        raise VsaError(f"cannot use {path}: {error}. Cells stored earlier are kept; run again to go on") from None
    except sqlite3.DatabaseError as error:
        raise VsaError(f"{path} is damaged ({error}); restore it, or run into a new folder") from None


def answers(section: dict[str, Any], store: Store) -> list[Answer]:
    """The rows of a section of a manifest. One that another run stored takes this run's spelling."""
    found = []
    for cell in section["cells"]:
        asked, row = cell["row"], store.row(cell["key"]) or cell["row"]
        words = {key for key in ("scheme", *cell["at"]) if isinstance(asked.get(key), str)}
        if len(noise_terms(row["noise"])) != len(noise_terms(asked["noise"])):  # it names the quantisation chosen too
            words.discard("noise")
        row = row | {key: asked[key] for key in asked if key in words or (key in cell["at"] and key not in row)}
        found.append(Answer(cell["at"], row, tuple(dict.fromkeys([cell["key"], *cell.get("also", ())]))))
    return found
