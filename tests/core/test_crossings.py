"""Crossings against known truth, and what findings say of them."""

import json
import math
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from core import known_curves
from scipy import optimize, special

import vsa_bench as vsa
from vsa_bench.experiments import theory
from vsa_bench.experiments.crossing import Point, bracket, stretches
from vsa_bench.experiments.trials import Sample
from vsa_bench.plugin import Task, hookimpl, option

COARSE = {"task": "pairs", "scheme": "bsc", "items": 40, "dim": [256, 1024, 4096, 16384], "trials": 100}


class Known(Task):
    """Each of 50 probes passes with a chance of Phi(margin), which is 0.95 where `margin` is 1.645."""

    width: int = option(100, minimum=1)
    heat: float = option(0.0, minimum=0)
    grade: int = option(1, choices=(1, 2, 8))
    shape: str = option("plain")

    def run(self, trial):
        flips = sum(step.model.level for step in self.noise if step.name == "flip")
        load = self.items * self.grade * math.log(self.vocab, 1000) / (1 - self.correlation)
        margin = math.sqrt(trial.scheme.dim * self.width / 100 / load) * (1 - 2 * flips) / 2 - self.heat
        if self.shape == "peak":
            margin = 3 - 2 * abs(self.heat - 2)
        elif self.shape == "faulty" and self.heat not in (0, 8):
            raise ZeroDivisionError
        return trial.rng.numpy().binomial(50, special.ndtr(margin)) / 50

    def probes(self, measure):
        return 50

    def extras(self, row):
        return {"ease": 1000 - self.width}

    columns = ("ease",)


MARGIN, USUAL = special.ndtri(0.95), math.sqrt(1024 / 20) / 2
RATIO = (MARGIN / USUAL) ** 2


@pytest.fixture
def known(register):
    register(type("Plugin", (), {"vsa_tasks": hookimpl(lambda self: {"known": Known})}))
    return {"task": "known", "scheme": "bsc", "trials": 60}


@pytest.fixture
def no_drawing(monkeypatch):
    monkeypatch.setattr("vsa_bench.report.drawing.pictures", lambda specs: [b""] * len(specs))
    monkeypatch.setattr("vsa_bench.report.drawing.script", lambda: "")


@pytest.mark.parametrize(
    ("shape", "least", "most"),
    [("probit", 0.91, 0.98), ("exponential", 0.91, 0.98), ("heavy tail", 0.91, 0.98), ("jump", 0.99, 1)],
)
def test_intervals_cover_the_truth_on_coarse_grids(shape, least, most):
    """Three standard errors of 400 experiments are 0.033."""
    rng = np.random.default_rng(0)
    truths, found, rough, _ = zip(*(known_curves.experiment(shape, rng) for _ in range(400)), strict=True)

    def coverage(crossings):
        return np.mean([known_curves.covers(t, c.low, c.high) for t, c in zip(truths, crossings, strict=True)])

    assert least <= coverage(found) <= most and coverage(rough) >= 0.95
    assert np.median([(each.high or math.inf) / (each.low or 1e-9) for each in found]) < 1.1


def test_intervals_cover_the_truth_on_real_vectors():
    assert sum(known_curves.pairs("dim, bsc", 20, trials_for_truth=2000)) >= 16


@pytest.mark.parametrize(
    ("grid", "x", "truth", "falling"),
    [
        ({"dim": [16, 4096]}, "dim", 1024 * RATIO, False),
        ({"dim": [16, 4096], "scheme": "vtb"}, "dim", 1024 * RATIO, False),
        ({"dim": [16, 4096], "scheme": "fhrr"}, "dim", 1024 * RATIO, False),
        ({"dim": [16, 4096], "scheme": "fhrr", "x": "real_dim"}, "real_dim", 2048 * RATIO, False),
        ({"items": [2, 20, 2000]}, "items", 20 / RATIO, True),
        ({"vocab": [2, 10**5], "items": 400}, "vocab", 1000 ** (0.05 / RATIO), True),
        ({"correlation": [0, 0.9]}, "correlation", 1 - RATIO, True),
        ({"noise": ["flip:0", "flip:0.5"]}, "noise", (1 - MARGIN / USUAL) / 2, True),
        ({"noise": ["flip:0+gauss:3", "flip:0.5+gauss:3"]}, "noise", (1 - MARGIN / USUAL) / 2, True),
        ({"options": {"heat": [0, 1, 8]}}, "heat", USUAL - MARGIN, True),
        ({"options": {"width": [1, 500]}}, "width", 100 * RATIO, False),
        ({"options": {"width": [1, 500]}, "x": "ease"}, "ease", 1000 - 100 * RATIO, True),
    ],
    ids=str,
)
def test_any_axis_of_numbers_is_searched(known, grid, x, truth, falling):
    (found,) = vsa.run(known | grid).crossings
    width = found["high"] - found["low"]
    assert (found["x"], found["falling"], found["located"]) == (x, falling, True)
    assert found["low"] <= found["value"] <= found["high"] and abs(found["value"] - truth) < width < 0.4 * truth


def test_a_coarse_grid_of_dims_or_bytes_finds_what_theory_does(tmp_path, no_drawing):
    rho = math.comb(40, 20) / 2**40
    dim = optimize.brentq(lambda dim: theory.recall(rho * math.sqrt(dim), 1000) - 0.95, 256, 16384)
    budget = {"title": "budget", "bytes": [32, 128, 2048], "scheme": "map"}
    report = vsa.run(COARSE | {"section": [{}, budget, {"title": "size", "x": "bytes"}]}, tmp_path)
    assert json.loads((tmp_path / "findings.json").read_text()) == report.crossings
    for found, truth in zip(report.crossings, (dim, dim / 8, dim / 8), strict=True):
        assert found.keys() >= {"section", "scheme", "x", "level", "value", "low", "high"}
        assert [found["low"], found["value"], found["high"]] == pytest.approx([truth] * 3, rel=0.07)


def test_a_curve_that_rises_and_falls_has_two_crossings(known):
    found = vsa.run(known | {"options": {"shape": "peak", "heat": [0, 2, 4]}}).crossings
    assert [each["value"] for each in found] == pytest.approx([0.5 + MARGIN / 2, 3.5 - MARGIN / 2], abs=0.06)
    assert [each["falling"] for each in found] == [False, True]


def test_a_wobble_about_the_level_is_one_crossing():
    points = [Point(x, y, y - 0.01, y + 0.01, 100) for x, y in enumerate([0.99, 0.948, 0.953, 0.947, 0.8], 1)]
    (rough,) = map(bracket, stretches(points, 0.95, True))
    assert (rough.low, rough.high, rough.located) == (1, 5, False)


@pytest.mark.parametrize(
    ("changes", "ends", "note"),
    [
        ({"options": {"grade": [1, 2, 8]}}, (2, 8), "grade takes no values between those given"),
        ({"options": {"heat": [0, 8], "shape": "faulty"}}, (0, 8), "ZeroDivisionError"),
        ({"items": [2, 20, 2000], "locate": False}, (20, 2000), ""),
    ],
)
def test_where_no_further_trial_runs_there_is_a_bracket(known, changes, ends, note):
    (part,) = vsa.run(known | changes | {"trials": 100}).sections
    (found,) = part.crossings
    assert (found["low"], found["high"], found["located"]) == (*ends, False) and note in " ".join(part.notes)
    assert part.findings[0].endswith(f"between {ends[0]} and {ends[1]:,} for bsc.")


def test_a_crossing_out_of_range_has_no_value(known):
    sections = [{"items": [1, 2, 4]}, {"items": [400, 800, 900]}, {"dim": [2048, 4096, 8192]}]
    found = vsa.run(known | {"trials": 10, "section": sections}).crossings
    ends = [(None, 4, None), (None, None, 400), (None, None, 2048)]
    assert [(each["value"], each["low"], each["high"]) for each in found] == ends


def test_only_true_ties_are_named_together():
    sweep = {"task": "pairs", "dim": 1024, "vocab": 100, "items": [5, 10, 20, 40, 80, 100], "trials": 10}
    assert vsa.run(sweep, scheme=["fhrr", "tpr", "bsc"]).sections[0].headlines[0].startswith("tpr does best.")
    (line,) = vsa.run(sweep, scheme=["map", "map:quotation=permutation", "bsc"]).sections[0].headlines
    assert " do best." in line and "bsc" not in line.partition(" do best.")[0]
    (line,) = vsa.run(sweep | {"locate": False, "items": [5, 10, 100]}, scheme=["map", "bsc"]).sections[0].headlines
    assert line.startswith("No scheme is clearly ahead at these points.")


def test_a_finding_names_the_size_that_it_rests_on():
    """Up to 170 roles leave fillers of three components at dim 512; beyond, two, which recall 0.949."""
    sweep = {"task": "pairs", "scheme": "tpr", "dim": 512, "items": [96, 128, 192, 256], "trials": 100}
    (part,) = vsa.run(sweep).sections
    assert re.search(r": 170 \(.*, at dim 510\) for tpr", part.headlines[0]) and part.crossings[0]["dims"] == [510]
    (part,) = vsa.run(sweep | {"y": "bytes", "trials": 1}).sections
    assert part.notes == ["tpr ran at dim 384 to 512 in place of 512."]


def test_further_trials_are_stored_and_resumed_and_report_runs_none(tmp_path, monkeypatch, no_drawing):
    def stop_among_crossings(share):
        with closing(sqlite3.connect(tmp_path / "a" / "results.sqlite")) as database:
            if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'crossings'").fetchone():
                raise KeyboardInterrupt

    sweep, shares = {"task": "pairs", "scheme": ["bsc", "map"], "dim": [64, 4096], "vocab": 20, "trials": 30}, []
    with pytest.raises(KeyboardInterrupt):
        vsa.run(sweep, tmp_path / "a", progress=stop_among_crossings)
    assert sorted(each["located"] for each in vsa.redraw(tmp_path / "a").crossings) == [False, True]
    resumed, whole = vsa.run(sweep, tmp_path / "a"), vsa.run(sweep, progress=shares.append)
    assert (resumed.runs[0]["computed"], resumed.runs[0]["curves"]) == (0, 1) and resumed.crossings == whole.crossings
    assert shares == sorted(shares) and shares[0] >= 0 and shares[-1] == 1
    monkeypatch.setattr(Sample, "__init__", lambda *_: pytest.fail("a trial ran"))
    assert vsa.run(sweep, tmp_path / "a").crossings == whole.crossings
    assert vsa.redraw(tmp_path / "a", out=tmp_path / "b").crossings == whole.crossings
    assert vsa.redraw(tmp_path / "b").crossings == whole.crossings


def test_a_folder_from_before_further_trials_gets_brackets_and_is_not_changed(tmp_path):
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as database:
        database.executescript(Path(__file__).with_name("version-1").joinpath("results.sql").read_text())
    before = (tmp_path / "results.sqlite").read_bytes()
    (found,) = vsa.redraw(tmp_path).crossings
    assert (found["low"], found["high"], found["located"]) == (4, 32, False)
    assert (tmp_path / "results.sqlite").read_bytes() == before
