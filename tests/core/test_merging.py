"""One setting however it is spelt, and merges that keep different questions apart."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench.experiments import spelling
from vsa_bench.host.registry import registry

SMALL = {"task": "pairs", "scheme": "map", "dim": 64, "items": 8, "vocab": 20, "trials": 20}


@pytest.fixture(autouse=True)
def rows_only(monkeypatch):
    monkeypatch.setattr("vsa_bench.report.output.write", lambda report, folder: None)


def as_stored_by_0_2_0(folder):
    with closing(sqlite3.connect(folder / "results.sqlite")) as database, database:
        database.execute("DROP TABLE IF EXISTS crossings")
        for key, text in database.execute("SELECT * FROM runs").fetchall():
            manifest = json.loads(text)
            for cell in (cell for section in manifest["sections"] for cell in section["cells"]):
                del cell["spelt"], cell["inputs"], cell["code"]
            database.execute("UPDATE runs SET manifest = ? WHERE key = ?", (json.dumps(manifest), key))


SPELLINGS = [
    ("noise", "flip:0.1", "flip:0.10"),
    ("noise", "flip:0.1", " FLIP : 1e-1 @trace"),
    ("noise", "gauss:0", "gauss:-0.0"),
    ("noise", "quantize:2+gauss:3", "quantize:02 + gauss:+3.0"),
    ("noise", "none", ""),
    ("scheme", "map", "MAP"),
    ("scheme", "map", "map:cleanup=nearest"),
    ("scheme", "tpr:role_dim=4:roles=oblique", "tpr: Roles=Oblique :role_dim=04"),
    ("scheme", "map:threshold=0.1", "map:threshold=.10"),
    ("correlation", 0.0, -0.0),
]


@pytest.mark.parametrize(("key", "one", "other"), SPELLINGS, ids=str)
def test_two_spellings_are_one_value_cell_and_line(key, one, other, tmp_path):
    (first,), (second,) = (vsa.measure(**SMALL | {key: each}) for each in (one, other))
    assert first["value"] == second["value"] < 1
    both = vsa.measure(**SMALL | {key: [one, other]})
    assert both[0] == both[1] and len(both.table()) == 2
    assert len(vsa.run(SMALL | {key: [one, other]}, tmp_path)) == 1
    again = vsa.run(SMALL | {key: other}, tmp_path)
    assert again.runs[0]["computed"] == 0 and again[0].get(key) == second.get(key)
    vsa.run(SMALL | {key: other}, tmp_path, trials=21)
    assert [(row.get(key), row["trials"]) for row in vsa.redraw(tmp_path)] == [(again[0].get(key), 21)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"options": {"distinct": True}}, {"task": "Pairs:distinct=yes"}),
        ({"options": {"distinct": "no"}}, {}),
        ({"task": "membership:cutoff=0.40"}, {"task": "membership", "options": {"cutoff": 0.4}}),
        ({"dim": None, "bytes": 8}, {"dim": None, "bytes": 8.0}),
        ({"vocab": None, "trials": None}, {"vocab": 1000, "trials": 200}),
    ],
    ids=str,
)
def test_options_numbers_and_defaults_share_their_cells(one, other, tmp_path):
    vsa.run(SMALL | one, tmp_path)
    assert vsa.run(SMALL | other, tmp_path).runs[0]["computed"] == 0


def test_settings_that_differ_are_not_taken_for_one():
    schemes = ["tpr", "tpr:role_dim=8", "tpr:role_dim=2", "bsdc-s", "bsdc-s:max_density=1", "map", "map:cleanup=amp"]
    assert len(set(map(spelling.of_scheme, schemes))) == len(schemes)
    spelt = [spelling.of_option("dynamics", each) for each in ("mean-field:dt=0.1", "Mean-Field:dt=.10", "mean-field")]
    assert spelt[0] == spelt[1] != spelt[2] and spelling.of_option("label", "Sum") == "Sum"


@pytest.mark.parametrize("old", [False, True], ids=["now", "0.2.0"])
@pytest.mark.parametrize("order", [(300, 3), (3, 300)], ids=str)
def test_the_better_estimate_stays(tmp_path, order, old):
    for trials, noise in zip(order, ("flip:0.1", "flip:0.10"), strict=True):
        vsa.run(SMALL | {"noise": noise, "items": [1, 4, 16]}, tmp_path / str(trials), trials=trials)
        if old:
            as_stored_by_0_2_0(tmp_path / str(trials))
    merged = vsa.redraw(*(tmp_path / str(trials) for trials in order))
    assert [row["trials"] for row in merged] == [300] * 3
    assert merged.crossings == vsa.redraw(tmp_path / "300").crossings and merged.crossings[0]["located"] != old


def test_a_size_that_was_found_outlives_a_search_that_fell_short(tmp_path):
    sized = {"task": "pairs", "scheme": "bsc", "items": 3, "vocab": 10, "target": 0.8}
    found = vsa.run(sized, tmp_path)
    assert vsa.run(sized | {"max_dim": 4}, tmp_path)[0]["status"] == "not reached"
    assert vsa.redraw(tmp_path) == found


@pytest.mark.parametrize("old", [False, True], ids=["now", "0.2.0"])
@pytest.mark.parametrize("kind", ["codebook", "data"])
def test_files_that_share_a_name_stay_apart(tmp_path, kind, old):
    runs = []
    for seed, name in enumerate("ab"):
        rng, path = np.random.default_rng(seed), tmp_path / name / "own"
        path.parent.mkdir()
        if kind == "codebook":
            np.save(path, rng.normal(size=(20, 64)) + seed)
            asked = SMALL | {"codebook": path.with_suffix(".npy")}
        else:
            for file in (path / part / f"{label}.txt" for part in ("train", "test") for label in "xy"):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text("".join(rng.choice(list("abc"), 40)))
            asked = {"task": "text", "scheme": "bsc", "dim": 64, "options": {"data": str(path)}}
        runs += vsa.run(asked, tmp_path / name / "out")
        vsa.run(asked | {"dim": [64, 128]}, tmp_path / name / "out")
        if old:
            as_stored_by_0_2_0(tmp_path / name / "out")
    merged = vsa.redraw(tmp_path / "a" / "out", tmp_path / "b" / "out", out=tmp_path / "both")
    assert len(merged) == 4 and [row["value"] for row in merged[::2]] == [row["value"] for row in runs]
    assert len({row[kind] for row in merged}) == 2 == len(merged.sections[0].figure.panels)
    assert vsa.redraw(tmp_path / "both") == merged


def test_one_file_in_two_places_is_one_question(tmp_path):
    for trials, name in enumerate("ab", 5):
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / "own.npy", np.random.default_rng(0).normal(size=(20, 64)))
        vsa.run(SMALL | {"codebook": tmp_path / name / "own.npy"}, tmp_path / "out", trials=trials)
    assert [(row["codebook"], row["trials"]) for row in vsa.redraw(tmp_path / "out")] == [("own.npy", 6)]


def test_a_dim_and_a_real_dim_are_different_questions(tmp_path):
    for size in ({"dim": 64}, {"dim": None, "real_dim": 64}):
        vsa.run(SMALL | size, tmp_path, scheme=["map", "fhrr"])
    assert [(row["scheme"], row["dim"]) for row in vsa.redraw(tmp_path)] == [("map", 64), ("fhrr", 64), ("fhrr", 32)]


def test_many_trials_of_a_plugin_do_not_stand_for_its_edited_self(tmp_path, monkeypatch):
    monkeypatch.setattr(registry(), "plugins", dict(registry().plugins))
    for base, trials in (("bsc", 200), ("map", 5)):
        hook = f"@hookimpl\ndef vsa_schemes():\n    return {{'mine': Recipe(base='{base}')}}"
        (tmp_path / "mine.py").write_text(f"from vsa_bench.plugin import *\n{hook}")
        vsa.run(SMALL | {"plugins": [str(tmp_path / "mine.py")]}, tmp_path / "out", scheme="mine", trials=trials)
    earlier, now = vsa.redraw(tmp_path / "out")
    assert earlier["scheme"].startswith("mine (earlier code") and (now["scheme"], now["trials"]) == ("mine", 5)
