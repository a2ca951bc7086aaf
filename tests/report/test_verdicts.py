"""Verdicts, findings and looks, and the file that repeats a run."""

import itertools
import math
import re
import shutil
import subprocess
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import optimize

import vsa_bench as vsa
from vsa_bench.experiments import experiment, runner, theory, warming
from vsa_bench.host.registry import registry
from vsa_bench.plugin import Task, hookimpl, option
from vsa_bench.report import output
from vsa_bench.report.looks import looks
from vsa_bench.report.standings import ranked_spots
from vsa_bench.report.words import to_precision

ROOT = Path(__file__).resolve().parents[2]
RECORD = {"situation": "A record", "task": "pairs", "bytes": 64, "vocab": 100, "items": [4, 16, 64], "trials": 60}
PLUGIN = '''"""Slots: a tensor product by another name."""
from vsa_bench.plugin import Recipe, hookimpl

@hookimpl
def vsa_schemes():
    return {"slots": Recipe(base="tpr")}
'''


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr("vsa_bench.report.drawing.pictures", lambda specs: [b""] * len(specs))
    monkeypatch.setattr("vsa_bench.report.drawing.script", lambda: "")
    monkeypatch.setattr(registry(), "plugins", dict(registry().plugins))


def values(report):
    return [[row[key] for key in ("section", "scheme", "dim", "items", "seed", "trials", "value")] for row in report]


def test_a_verdict_agrees_with_theory_and_prefers_the_cheaper_of_a_tie():
    (verdict,) = vsa.run(RECORD, scheme=["map", "bsc"]).verdicts
    items = int(re.fullmatch(r"(\d+) items in 64 bytes", verdict.holds)[1])
    truth = optimize.brentq(lambda k: theory.recall(math.sqrt(2 / math.pi * 512 / k), 100) - 0.95, 4, 64)
    assert (verdict.best, verdict.runner_up, verdict.set_up) == ("bsc", "map ties", "dim 512")
    assert 0.8 * truth < items <= truth
    assert int(verdict.share[:-1]) / 100 == pytest.approx(items * math.log2(100) / 512, rel=0.12)


def test_a_plugins_scheme_can_win_and_is_introduced_in_80_columns(tmp_path, cli):
    (tmp_path / "slots.py").write_text(PLUGIN)
    text = "task = 'pairs'\nbytes = 64\nvocab = 100\nitems = [4, 16, 64]\ntrials = 30\n[[section]]\n"
    (tmp_path / "e.toml").write_text(f"{text}situation = '{'long ' * 20}'\ncatch = '{'x' * 99}'\n[[section]]\ndim = 64")
    flags = "--plugin", tmp_path / "slots.py", "--scheme", "bsc,slots", "--out", tmp_path / "out"
    status, out, _ = cli("run", tmp_path / "e.toml", *flags)
    *lines, _ = out.splitlines()
    assert status == 0 and max(map(len, lines)) <= 80 and re.match(r"(long )+ +slots +\d+ items", lines[2])
    assert "Only with keys known in advance." in out and "slots: Slots: a tensor product by another name." in out
    vsa.unregister("slots")
    assert cli("report", tmp_path / "out")[1] == out


def test_other_kinds_of_section_give_verdicts_too():
    sections = [
        {"bytes": 2, "items": [30, 60]},
        {"bytes": 256, "items": [1, 2, 3], "trials": 100},
        {"dim": 256, "items": [4, 16, 64]},
        {"bytes": [8, 256], "items": 10},
        {"bytes": None, "items": 5, "target": 0.9, "y": "bytes"},
    ]
    hopeless, easy, unequal, budget, sized = vsa.run(RECORD | {"section": sections}, scheme=["bsc", "map"]).verdicts
    assert hopeless.best == "none" and easy.holds == "at least 3 items in 256 bytes"
    assert unequal.best == "map" and re.fullmatch(r"It takes [\d.]+ times the bytes of bsc\.", unequal.catch)
    assert 30 < int(re.fullmatch(r"10 items in (\d+) bytes", budget.holds)[1]) < 50
    (row,) = vsa.size("pairs", "bsc", items=5, vocab=100, target=0.9, trials=60)
    assert (sized.best, sized.holds) == ("bsc", f"5 items in {math.ceil(row['bytes'])} bytes")


def test_a_sections_cleanup_goes_to_every_scheme_that_can_take_it():
    asked = {"task": "pairs", "dim": 64, "vocab": 5, "items": [1, 2], "trials": 1, "locate": False}
    report = vsa.run(asked | {"cleanup": "cancellation"}, scheme=["map", "bsdc-s"])
    assert [row["scheme"] for row in report[::2]] == ["map:cleanup=cancellation", "bsdc-s"]
    assert list(report.looks) == ["map", "bsdc-s"] and "bsdc-s ran with its own cleanup" in report.sections[0].notes[0]


def test_a_section_can_leave_a_scheme_out():
    def schemes(dropped, **overrides):
        asked = experiment.read({"task": "pairs", "drop_scheme": dropped}, **overrides)
        return {each.job.cell.scheme for each in asked.sections[0][1]}

    assert schemes(["HRR", "tpr"]) == {"bsc", "map"} and schemes("hrr", scheme="hrr") == {"hrr"}
    with pytest.raises(vsa.VsaError, match="hrrr"):
        schemes("hrrr")


def test_the_experiment_file_repeats_a_run_from_anywhere(tmp_path, cli, monkeypatch):
    (home := tmp_path / "project").mkdir()
    (home / "slots.py").write_text(PLUGIN)
    np.save(home / "own.npy", np.random.default_rng(0).normal(size=(20, 64)))
    (home / "e.toml").write_text(
        "task = 'pairs'\ndim = 64\nadd_scheme = 'hrr'\nlocate = false\n[[section]]\ncodebook = 'own.npy'\ntrials = 90\n"
        "[[section]]\nbytes = 8\nitems = [3, 9]\noptions = { distinct = true }\nreference = [{ scheme = 'bsc', y = 1 }]"
    )
    monkeypatch.chdir(home)
    first = cli.json(*"run e.toml --plugin slots.py --scheme bsc,slots --trials 7 --seed 3 --out out".split())
    assert "vsa-bench run e.toml --scheme bsc,slots --trials 7 --seed 3" in (home / "out" / "index.html").read_text()
    vsa.redraw("out", out="deep/er")
    vsa.unregister("slots")
    monkeypatch.chdir(tmp_path)
    moved = shutil.move(home, tmp_path / "moved")
    for file in (moved / "out" / "experiment.toml", moved / "deep" / "er" / "experiment.toml"):
        assert str(tmp_path) not in file.read_text() and values(vsa.run(file)) == values(first)
    file.write_text(edited := "# mine\n" + file.read_text())
    assert values(vsa.run(file, file.parent)) == values(first)
    assert file.read_text() == edited and not list(file.parent.glob("*kept*"))


class Schemeless(Task):
    method: str = option("slow", choices=("slow", "quick", "tiny"))
    hard: bool = option(False)
    rate: float = option(1e-6)

    def ignores_scheme(self):
        return True

    def run(self, trial):
        return {"slow": 0.5, "quick": 0.9, "tiny": 7.6e-06}[self.method] / (1 + self.hard)


@pytest.mark.parametrize("x", ["method", "rate"])
def test_findings_read_naturally_with_no_scheme_and_show_no_raw_values(register, x):
    register(type("Plugin", (), {"vsa_tasks": hookimpl(lambda self: {"schemeless": Schemeless})}))
    options = {"method": ["slow", "quick", "tiny"], "hard": [False, True]} | (
        {"rate": [1e-6, 1e-5]} if x == "rate" else {}
    )
    report = vsa.run({"task": "schemeless", "options": options, "x": x, "trials": 200})
    summary = output.render("summary.md", report=report, figures={1: ""}).partition("## How")[0]
    assert not re.search(r"\bany\b|\bdim\b|True|False|None|null|e-0", summary) and report.switches == {}
    ((sentence, table),) = report.sections[0].found
    assert "quick" in sentence and "quick" in table.lines[0][0] and "tiny" in table.lines[-1][0]


def test_settings_are_named_as_rivals_and_a_conclusion_is_drawn_once(register):
    concluding = type("Concluding", (Schemeless,), {"conclusions": lambda self, rows: ["So it goes."]})
    register(type("Plugin", (), {"vsa_tasks": hookimpl(lambda self: {"schemeless": concluding})}))
    options = {"method": ["slow", "quick"], "rate": [1e-6, 1e-5]}
    asked = {"task": "schemeless", "options": options, "trials": 200, "section": [{"x": "rate"}, {"x": "method"}]}
    first, second = vsa.run(asked).sections
    assert first.headlines[0].startswith("quick is highest") and first.found[0].table.header[0] == "method"
    assert "So it goes." in first.findings and "So it goes." not in second.findings


@given(st.floats(-1e9, 1e9), st.floats(1e-7, 1e6), st.floats(0, 1))
def test_a_rounded_interval_holds_the_true_one_and_has_no_idle_digits(low, width, share):
    high = low + (width := max(width, abs(low) * 1e-6))
    value, first, last = (float(text.replace(",", "")) for text in to_precision(low + share * width, low, high))
    assert first <= low + width / 1000 and high - width / 1000 <= last and last - first <= 2.01 * width
    assert abs(value - low - share * width) <= width / 2


def test_digits_follow_the_interval():
    assert to_precision(51.4567, 51.4321, 51.4789) == ("51.46", "51.43", "51.48")
    assert to_precision(51.96, 49.2, 54.1, falling=True) == ("51", "49", "55")


def test_schemes_look_apart_and_the_same_in_every_report():
    names = registry().names("scheme")
    variants = [f"{name}:cleanup=amp" for name in names]
    assert len({look.colour for look in looks(names).values()}) == len(names) == 16
    assert not any(
        one.resembles(other) for one, other in itertools.combinations(looks(names + variants[:8]).values(), 2)
    )
    assert all(looks([name])[name] == looks(variants + names[::-1])[name] for name in names)
    assert looks(["mine", "bsc"])["mine"] == looks(["tpr", "map", "mine"])["mine"]


def test_kernels_compiled_ahead_change_no_result(monkeypatch):
    started = []

    def at_once(announce):
        announce()
        return monkeypatch.context()

    asked = {"task": "pairs", "scheme": ["bsc", "map"], "dim": 64, "vocab": 9, "items": range(1, 33), "locate": False}
    plain, start = vsa.run(asked, trials=2), subprocess.Popen
    monkeypatch.setattr("vsa_bench.kernels.jit.on_first_compile", at_once)
    monkeypatch.setattr(runner.kernels.threads, "count", lambda: 2)
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    assert values(vsa.run(asked, trials=2)) == values(plain)
    assert len(started) == 1 and started[0].poll() is not None
    warming.Warmer(each.job for each in experiment.read(RECORD, scheme="map").sections[0][1]).start()
    assert started[1].wait(120) == 0


def test_the_guide_and_the_readme_agree_with_the_default_reports_table():
    table = re.search(r"(?m)^\| Situation .*\n(\|.*\n)+", (ROOT / "reports/default/summary.md").read_text("utf-8"))[0]
    asked = tomllib.loads((ROOT / "reports/default.toml").read_text("utf-8"))["section"]
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]
    assert [row[0] for row in rows] == [each["situation"] for each in asked if "situation" in each]
    assert table in (ROOT / "README.md").read_text("utf-8")
    guide = (ROOT / "docs/choosing.md").read_text("utf-8")
    assert all(f"| {situation} | `{best}` | {holds} |" in guide for situation, best, holds, *_ in rows)


def test_a_rival_that_is_surely_behind_the_second_does_not_tie_with_a_vague_first():
    ends = {"vague": (1.0, 0.8, 1.0), "sure": (0.99, 0.98, 1.0), "behind": (0.85, 0.82, 0.88)}
    spots = {name: SimpleNamespace(y=y, low=low, high=high) for name, (y, low, high) in ends.items()}
    assert ranked_spots(SimpleNamespace(higher_is_better=True), spots) == {"vague": True, "sure": True, "behind": False}
