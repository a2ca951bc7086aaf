"""Experiments: checking, resuming, the page, and a cluster."""

import csv
import json
import multiprocessing
import random
import re
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import vsa_bench as vsa
from vsa_bench.experiments import experiment
from vsa_bench.experiments.folder import publish
from vsa_bench.experiments.sweeps import Answer
from vsa_bench.harmony.outcomes import Trace
from vsa_bench.host.registry import registry
from vsa_bench.plugin import Task, hookimpl
from vsa_bench.report import drawing, findings, output, series, trace

SMALL = {"task": "pairs", "scheme": ["map", "bsc"], "dim": 256, "items": [4, 8, 16, 32], "vocab": 50, "trials": 100}
HOSTILE = "=1+1</script><img src=x onerror=console.error(1)>"
PLUGIN = """
import time
from vsa_bench.plugin import Binding, Recipe, hookimpl

class Slow(Binding):
    def bind(self, role, filler):
        time.sleep(0.004)
        return role * filler

    unbind = bind

@hookimpl
def vsa_schemes():
    return {"slow": Recipe(base="map", binding=Slow)}
"""


def values(rows):
    return [(row["scheme"], row["items"], row["value"], row["low"], row["high"]) for row in rows]


def stored(folder):
    if not (folder / "results.sqlite").exists():
        return {}
    with closing(sqlite3.connect(folder / "results.sqlite", timeout=30)) as database:
        ready = database.execute("PRAGMA user_version").fetchone()[0]
        return dict(database.execute("SELECT key, row FROM results")) if ready else {}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def slow(tmp_path):
    """An experiment of 24 cells that each take a moment, on a single-file plugin."""
    (tmp_path / "slow.py").write_text(PLUGIN)
    text = (
        f'plugins = ["slow.py"]\ntask = "pairs"\nscheme = "slow"\ndim = 128\nitems = {list(range(1, 25))}\ntrials = 5'
    )
    (tmp_path / "slow.toml").write_text(text)
    yield tmp_path / "slow.toml"
    registry().plugins.pop("slow", None)


@pytest.fixture
def rows_only(monkeypatch):
    """Skips drawing, which other tests cover."""
    monkeypatch.setattr("vsa_bench.report.output.write", lambda report, folder: None)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    sections = [{"title": HOSTILE}, {"title": "Noise", "items": 8, "noise": ["flip:0", "flip:0.1", "flip:0.2", "none"]}]
    return folder, vsa.run(SMALL | {"title": HOSTILE, "section": sections}, folder)


def test_a_run_writes_rows_figures_and_findings(page):
    folder, report = page
    assert json.loads((folder / "results.json").read_text()) == report
    assert values(report[:8]) == values(vsa.measure(**SMALL))
    assert list(pd.read_csv(folder / "results.csv")["value"]) == pytest.approx(list(pd.DataFrame(report)["value"]))
    with open(folder / "results.csv") as file:
        assert next(csv.DictReader(file))["section"] == "'" + HOSTILE
    first, _ = sorted((folder / "figures").iterdir())
    assert HOSTILE in "".join(ElementTree.parse(first).getroot().itertext())
    assert report.sections[0].headlines == ["map does best."]
    assert report.sections[0].findings[1].startswith("Items at which the share recovered falls to 0.95: ")
    assert "data:image/svg+xml" in report._repr_html_() and "<img src=x" not in report._repr_html_()


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).resolve().parents[2].glob("reports/*.toml")), ids=lambda p: p.stem
)
def test_bundled_experiments_are_valid(path):
    assert all(points for _, points in experiment.read(path.stem).sections)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('task = "pairs"\ntrails = 5', "did you mean 'trials'"),
        ('[[section]]\ntask = "pairs"\n[[section]]\ntask = "pairs"\nscheme = "mapp"', "in section 2, unknown scheme"),
        ('task = "pairs"\ndim = "big"', "dim"),
        ('task = "pairs"\ndim = []', "empty list"),
        ('task = "pairs"\ny = "valu"', "did you mean 'value'"),
        ('task = "pairs"\ny = "quantized_bytes"', "needs a target"),
        ('task = "pairs"\nreal_dim = 8\nbytes = 8', "give real_dim or bytes"),
        ('task = "pairs"\nreference = [{ scheme = "map", y = nan }]', "reference"),
        ('task = "pairs"\nplugins = ["a/mine.py", "b/mine.py"]', "the same name"),
        ("dim = 5", "task"),
        ("task = pairs", "line 1"),
        ("x = " + "[" * 5000, "nested too deeply"),
        (f'task = "pairs"\ndim = {list(range(1, 999))}\nitems = {list(range(1, 999))}', "the limit is 100,000"),
    ],
    ids=range(13),
)
def test_a_bad_experiment_is_refused_before_any_work(tmp_path, cli, text, message):
    (tmp_path / "e.toml").write_text(text)
    assert message in cli.error("run", tmp_path / "e.toml", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "e.toml").write_bytes(
        b'\xef\xbb\xbfTask = "Pairs"\r\n\r\nScheme = "map"\r\nItems = 9\r\ntrials = 9\r\n'
    )
    assert values(vsa.run(tmp_path / "e.toml")) == values(vsa.measure("pairs", "map", items=9, trials=9))


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(vsa.VsaError, match="holds other files"):
        vsa.run(SMALL, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_only_new_or_edited_cells_are_computed(slow, tmp_path, rows_only):
    def computed(**changes):
        return vsa.run(slow, tmp_path / "out", **{"trials": 1} | changes).runs[0]["computed"]

    assert [computed(), computed(), computed(scheme=["slow", "map"])] == [24, 0, 24]
    (tmp_path / "slow.py").write_text(PLUGIN.replace("role * filler", "filler * role"))
    assert [computed(scheme=["slow", "map"]), computed(scheme="map", seed=1)] == [24, 24]


def test_a_failed_cell_is_shown_and_not_stored(slow, tmp_path, cli, rows_only):
    (tmp_path / "slow.py").write_text(PLUGIN.replace("time.sleep(0.004)", "1 / (len(role) - 3)"))
    status, out, _ = cli("run", slow, "--out", tmp_path / "out")
    assert status == 1 and "ZeroDivisionError" in out and len(stored(tmp_path / "out")) == 23
    assert [row["items"] for row in vsa.redraw(tmp_path / "out") if row["status"] == "failed"] == [3]


def test_runs_merge_without_computing(tmp_path, cli, rows_only):
    runs = [vsa.run(SMALL, tmp_path / name, scheme=name) for name in ("map", "hrr")]
    merged = cli.json("report", tmp_path / "map", tmp_path / "hrr", "--out", tmp_path / "both")
    assert merged == runs[0] + runs[1] == cli.json("report", tmp_path / "both")
    assert "no stored results" in cli.error("report", tmp_path)


def test_redrawing_keeps_earlier_runs_and_different_questions(tmp_path, rows_only):
    def interrupt(share):
        raise KeyboardInterrupt

    sized = {"task": "pairs", "scheme": "bsc", "items": 3, "vocab": 10}
    rows = vsa.run(SMALL, tmp_path, scheme="map") + vsa.run(SMALL, tmp_path, scheme="bsc")
    rows += vsa.run(sized | {"target": 0.7}, tmp_path) + vsa.run(sized | {"target": 0.8}, tmp_path)
    with pytest.raises(KeyboardInterrupt):
        vsa.run(SMALL, tmp_path, trials=500, progress=interrupt)
    assert vsa.redraw(tmp_path) == rows


def test_findings_see_past_wide_intervals_and_short_curves():
    sweep = {"task": "pairs", "dim": 512, "vocab": 30, "items": [2, 10, 16, 22, 28, 34, 40, 50], "trials": 50}
    assert vsa.run(sweep, scheme=["map", "bsc"]).sections[0].headlines[0].startswith("map does best")
    line, places = vsa.run(sweep, scheme=["tpr:fillers=orthonormal", "map"]).sections[0].findings
    assert line.startswith("No scheme is clearly ahead") and re.search("above 16 .*for tpr:fillers=orthonormal", places)


def test_results_of_format_version_1_still_open(tmp_path):
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as database:
        database.executescript(Path(__file__).with_name("version-1").joinpath("results.sql").read_text())
    report = vsa.redraw(tmp_path)
    assert [(row["items"], row["status"]) for row in report] == [(4, "ok"), (32, "ok")] and report.sections[0].spec
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(vsa.VsaError, match="format version 2"):
        vsa.redraw(tmp_path)


def test_killed_and_rival_runs_lose_nothing(slow, tmp_path, rows_only):
    out, kept = tmp_path / "out", {}
    for rivals in (1, 2):
        command = [sys.executable, "-m", "vsa_bench", "run", slow, "--out", out]
        processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(rivals)]
        wait_until(lambda before=kept: len(stored(out)) >= len(before) + 4)
        time.sleep(random.Random(rivals).uniform(0, 0.05))
        for process in processes:
            process.kill()
            assert process.wait() == -signal.SIGKILL
        assert kept.items() <= stored(out).items()
        kept = stored(out)
    resumed = vsa.run(slow, out)
    assert resumed.runs[0]["reused"] == len(kept) < 24 and kept.items() <= stored(out).items()
    assert values(resumed) == values(vsa.run(slow))


def test_a_full_disk_loses_nothing(tmp_path, rows_only):
    resource = pytest.importorskip("resource")
    vsa.run(SMALL, tmp_path)
    kept, limits = stored(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, ((tmp_path / "results.sqlite").stat().st_size, limits[1]))
    try:
        with pytest.raises(vsa.VsaError, match="stored earlier are kept"):
            vsa.run(SMALL | {"items": list(range(1, 40))}, tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert kept.items() <= stored(tmp_path).items()
    assert vsa.run(SMALL, tmp_path).runs[0]["computed"] == 0


def test_a_cluster_that_loses_a_worker_gives_the_same_values(slow, tmp_path, rows_only):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--no-nanny"]
        command += "--nthreads 1 --host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0".split()
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            wait_until(lambda: len(cluster.scheduler.workers) == 2)
            killer = threading.Thread(target=lambda: (wait_until(lambda: stored(tmp_path / "out")), workers[0].kill()))
            killer.start()
            report = vsa.run(slow, tmp_path / "out", scheduler=cluster.scheduler_address)
            killer.join()
            assert len(cluster.scheduler.workers) == 1
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert values(report) == values(vsa.run(slow))


def test_a_limit_on_address_space_leaves_the_page_without_figure_files(tmp_path):
    resource = pytest.importorskip("resource")
    (tmp_path / "e.toml").write_text('task = "pairs"\nscheme = "bsc"\nitems = [2, 4]\ntrials = 3')
    done = subprocess.run(
        [sys.executable, "-m", "vsa_bench", "run", tmp_path / "e.toml", "--out", tmp_path / "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 35, 1 << 35)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "ulimit -v" in done.stderr
    assert "chart-0" in (tmp_path / "out" / "index.html").read_text(encoding="utf-8")


def test_files_that_a_user_changed_or_added_are_kept(tmp_path):
    def contents():
        return sorted(path.read_text() for path in tmp_path.rglob("*.*") if path.name != ".vsa-bench")

    publish(tmp_path, {"summary.md": b"old", "figures/01-a.svg": b"old", "figures/02-b.svg": b"old", "a.csv": b"old"})
    for name in ("summary.md", "figures/01-a.svg", "figures/01-c.svg", "notes.txt"):
        (tmp_path / name).write_text("mine")
    for _ in range(2):
        publish(tmp_path, {"summary.md": b"new", "figures/01-c.svg": b"new", "a.csv": b"new"})
        assert contents() == ["mine"] * 4 + ["new"] * 3
    assert (tmp_path / "summary.md").read_text() == "new"


def test_names_stay_text_in_every_format(register):
    name = 'ends in \\" \0 and\na line\\'

    class Odd(Task):
        value_name = items_name = name

        def run(self, trial):
            return np.float32(0.5)

        def theory(self, scheme):
            return np.nan

        def extras(self, row):
            return {"=count": np.int64(3), "note": "a\r=1"}

    class Plugin:
        vsa_tasks = hookimpl(lambda self: {"odd": Odd})

    register(Plugin)
    sections = [{"title": "a\x1b\udc80b", "text": "~~~ $x$"}, {"text": "1. > no"}]
    report = vsa.run({"task": "odd", "scheme": "bsc", "items": [1, 2], "trials": 2, "section": sections})
    shown = list(ElementTree.fromstring(report.pictures[1]).itertext())
    assert "a  b" in shown and 'ends in \\"   and a line\\' in shown
    summary = output.render("summary.md", report=report, figures={}).splitlines()
    assert r"\~\~\~ \$x\$" in summary and r"1\. > no" in summary
    row = next(csv.DictReader(output.to_csv(report).splitlines()))
    assert (row["'=count"], row["note"], row["theory"]) == ("3", "a =1", "")
    assert report.sections[0].chart.to_dict()["title"]["text"] == "a  b"


def test_a_plot_of_a_run_keeps_names_out_of_its_script(tmp_path, monkeypatch):
    monkeypatch.setattr(drawing, "script", lambda: "")
    ones = np.ones(2)
    run = Trace(
        run=0, bindings=[HOSTILE], step=ones, activations=ones[:, None], harmony=ones, lam=ones, temperature=ones
    )
    trace.save(run, tmp_path / "run.html")
    text = (tmp_path / "run.html").read_text()
    assert "onerror" in text and "<img" not in text


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_child_draws_after_its_parent_did(page):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        drawn = pool.apply_async(drawing.pictures, ([page[1].sections[0].spec],)).get(60)
    assert drawn == [page[1].pictures[1]]


def test_a_section_replaces_the_default_size_and_takes_what_python_gives():
    sections = [{"bytes": 8, "items": np.array([2])}, {"items": 2, "seed": range(2)}]
    report = vsa.run(SMALL | {"scheme": "bsc", "trials": 2, "section": sections})
    assert [(row["dim"], row["seed"]) for row in report] == [(64, 0), (256, 0), (256, 1)]


def test_limits_count_over_all_sections_and_panels(monkeypatch):
    report = vsa.run(SMALL | {"scheme": "bsc", "trials": 1, "items": 2, "x": "items", "vocab": range(2, 103)})
    assert report.sections[0].spec is None and "101 panels" in report.sections[0].notes[0]
    monkeypatch.setattr("vsa_bench.experiments.grid.MAX_CELLS", 20)
    with pytest.raises(vsa.VsaError, match="in section 3, there are too many cells"):
        experiment.read(SMALL | {"section": [{}, {}, {}]})


def test_findings_do_not_call_a_curve_low_throughout_if_it_recovers():
    def cell(scheme, items, value):
        row = {"scheme": scheme, "value": value, "low": value - 0.01, "high": value + 0.01, "status": "ok"}
        return Answer({"items": items}, row | {"trials": 100, "dim": 64}, (f"{scheme} {items}",))

    curves = {"falls": [0.99, 0.7, 0.1], "recovers": [0.6, 0.5, 0.98]}
    cells = [cell(name, *point) for name, curve in curves.items() for point in enumerate(curve, 1)]
    display = experiment.Display(reference=[experiment.Reference("misspelt", 1.0)])
    curve, published = findings.findings(series.figure(display, {"items": "items"}, cells))
    assert [entry.text for entry in dict(curve.table.lines)["recovers"]] == ["0.60", "0.50", "0.98"]
    assert "for misspelt, match no point" in published.sentence


ODD = st.sampled_from([None, True, -1, 0, 0.5, float("nan"), 10**30, "", "a", "dim", "noise", [], [1, "a"], {"a": {}}])


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from([*experiment.Section.__struct_fields__, "section", "plugins"]), ODD, max_size=2))
def test_any_experiment_runs_or_is_refused(changes):
    with suppress(vsa.VsaError):
        report = vsa.run({"task": "pairs", "scheme": "bsc", "vocab": 5, "trials": 2, "max_dim": 64} | changes)
        assert "<h1>" in output.render("page.html", report=report, script="")
        assert "failed" not in [row["status"] for row in report]


def test_a_damaged_store_is_drawn_or_refused(tmp_path):
    script, rng = Path(__file__).with_name("version-1").joinpath("results.sql").read_text(), random.Random(0)
    values, refused = list(re.finditer(r'(?<=": )[^,{}\[\]]+', script)), 0
    for number, old in enumerate(rng.sample(values, 80)):
        (folder := tmp_path / str(number)).mkdir()
        damaged = script[: old.start()] + rng.choice(["null", '"a"', "[]", "NaN", "}"]) + script[old.end() :]
        with closing(sqlite3.connect(folder / "results.sqlite")) as database:
            database.executescript("PRAGMA synchronous = OFF;" + damaged)
        try:
            output.render("page.html", report=vsa.redraw(folder), script="")
        except vsa.VsaError as error:
            refused += "is damaged" in str(error)
    assert 20 < refused < 80


def test_a_run_resumed_elsewhere_names_both_machines(tmp_path, monkeypatch, rows_only):
    vsa.run(SMALL, tmp_path, trials=2)
    monkeypatch.setattr("platform.machine", lambda: "another")
    for _ in range(2):
        assert ["another" in run["machine"] for run in vsa.run(SMALL, tmp_path, trials=2).runs] == [True, False]


def test_a_cell_that_did_not_run_is_not_charted():
    experiment = {"task": "pairs", "scheme": ["map", "bsdc-cdt"], "dim": [64, 100], "trials": 2, "y": "vocab"}
    (part,) = vsa.run(experiment).sections
    assert [list(panel.curves) for panel in part.figure.panels] == [["map"]]
