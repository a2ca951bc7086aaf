"""`run` and `redraw`: from an experiment, or from stored runs, to a report."""

from collections.abc import Mapping
from typing import Any

import msgspec

from vsa_bench.errors import VsaError
from vsa_bench.experiments import experiment, runner, store
from vsa_bench.experiments.grid import refuse_if_none_ran
from vsa_bench.experiments.own_vectors import with_files
from vsa_bench.experiments.repeating import Script
from vsa_bench.files import FilePath
from vsa_bench.progress import Progress
from vsa_bench.report import merging, output
from vsa_bench.report.assembled import Report


def run(
    source: FilePath | Mapping[str, Any] | None = None,
    out: FilePath | None = None,
    *,
    scheme: str | list[str] | None = None,
    trials: int | None = None,
    seed: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Run an experiment: a TOML file, the same keys as a mapping, a bundled name, or by default "default".

    Args:
        source: The experiment, with the keys that docs/experiments.md lists.
        out: A folder. Cells are stored there as they finish, a second run resumes, and the page is written.
        scheme, trials, seed: These replace the experiment's own, in every section.
        scheduler: The address of a Dask scheduler to send the cells to.
        progress: Called now and then with the share of the work that is done.

    Returns:
        The rows, as a list of dicts that also has ``verdicts``, ``sections`` and ``crossings``.

    >>> asked = {"situation": "A record", "task": "pairs", "bytes": 16, "vocab": 20, "items": [2, 40], "trials": 20}
    >>> (verdict,) = run(asked, scheme=["bsc", "tpr"]).verdicts
    >>> verdict.best, verdict.catch.partition(".")[0]
    ('tpr', 'Only with keys known in advance')
    """

    def claimed() -> FilePath | None:
        with store.opened(out):  # first, or the folder would be refused for holding a file
            return out

    with with_files(source, claimed) as source:
        checked = experiment.read(source, scheme=scheme, trials=trials, seed=seed)
        with store.opened(out) as stored:
            checked.script = checked.script.moved(None, out)
            made = Report(runner.run(checked, stored, scheduler, progress or (lambda share: None)), stored)
    refuse_if_none_ran(made)
    if out is not None:
        output.write(made, out)
    return made


def _moved(manifest: store.Manifest, start: FilePath, end: FilePath | None) -> store.Manifest:
    scripts = [each.moved(start, end) for each in msgspec.convert(manifest.get("scripts", []), list[Script])]
    return manifest | {"scripts": msgspec.to_builtins(scripts)} if scripts else manifest


def redraw(*folders: FilePath, out: FilePath | None = None) -> Report:
    """The report of everything stored in one folder or several. It runs nothing, and needs no plugin.

    Args:
        folders: Those that `run` wrote.
        out: Where to store the joined results and write the page; by default nothing is written.

    Returns:
        What `run` does.

    >>> rows = run({"task": "pairs", "scheme": "bsc", "items": 3, "trials": 5}, "first")
    >>> redraw("first") == rows
    True
    """
    manifests: list[store.Manifest] = []
    rows: dict[str, Any] = {}
    located: dict[str, Any] = {}
    for folder in folders:
        with store.opened(folder, create=False) as stored:
            manifests += (found := [_moved(each, folder, out) for each in stored.manifests()])
            keys = [key for manifest in found for key in store.cell_keys(manifest)]
            rows |= {key: row for key in keys if (row := stored.row(key))}
            located |= stored.crossings()
    if not manifests:
        raise VsaError("there are no stored results to draw")
    with store.opened(out) as stored:
        for key, row in rows.items():
            stored.add_row(key, row)
        for key in located.keys() - stored.crossings().keys():
            stored.add_crossings(key, located[key])
        known = stored.manifests()
        for manifest in manifests:
            if manifest not in known:
                stored.add_manifest(manifest)
        made = Report(merging.merged(manifests, rows), stored)
    if out is not None:
        output.write(made, out)
    return made
