import numpy as np
import pytest
from vsa_bench_plugins.tasks.structure.growth import growth_verdicts

import vsa_bench as vsa
from vsa_bench.experiments import theory
from vsa_bench.host.registry import registry
from vsa_bench.plugin import Binding, Recipe, hookimpl

SMALL = {
    "tree": {"items": 7, "vocab": 10, "depth": 3, "trees": 2},
    "transform": {"items": 5, "vocab": 10, "depth": 2},
    "sentence": {"items": 30, "vocab": 200, "relations": 7},
    "frames": {"items": 1},
    "substitution": {"items": 3},
    "episodes": {"items": 3},
}


def one(task, scheme, dim, trials, **settings):
    return vsa.measure(task, scheme, dim, trials=trials, **SMALL[task] | settings)[0]


@pytest.mark.parametrize("task", SMALL)
def test_tasks_succeed_with_room_and_fail_without(task, core):
    assert one(task, core, (3000 if task == "sentence" else 384) if core == "tpr" else 16384, 4)["value"] == 1
    assert one(task, core, 30 if task == "sentence" else 6, 30, noise="gauss:-20")["value"] < 0.7


@pytest.mark.parametrize("task", SMALL)
def test_every_scheme_runs_or_says_why_not(task):
    rows = vsa.measure(task, list(registry().names("scheme")), 256, trials=1, **SMALL[task])
    assert all(row["status"] == "ok" or (row["status"] == "not supported" and row["reason"]) for row in rows)
    assert sum(row["status"] == "ok" for row in rows) >= 12


def test_a_plain_numpy_scheme_runs_every_task(register):
    class Negated(Binding):
        commutative = associative = distributive = exact = True

        def bind(self, role, filler):
            return -role * filler

        unbind = bind

        def inverse(self, role):
            return np.array(role)

    class Plugin:
        @hookimpl
        def vsa_schemes(self):
            return {"negated": Recipe(base="map", binding=Negated)}

    register(Plugin(), "negated")
    assert [one(task, "negated", 4096, 2)["value"] for task in SMALL] == [1] * len(SMALL)


def test_a_joint_decoder_reads_labels_that_nearest_neighbour_cannot():
    nearest, joint = (one("tree", s, 768, 6, items=15, vocab=2000)["nodes"] for s in ("map", "map:cleanup=amp"))
    assert joint > nearest


def test_the_naive_encoding_is_at_chance(core):
    assert one("frames", core, 384, 20, encoding="naive")["value"] == 0.5


def test_the_sentence_follows_capacity_theory():
    row = vsa.measure("sentence", "map", 4096, trials=8)[0]
    assert (row["items"], row["bytes"]) == (130, 4096 * (290).bit_length() / 8)
    assert row["value"] == pytest.approx(theory.recall((4096 / 290) ** 0.5, 1130), abs=0.03)


def test_recursive_thresholding_loses_deep_nodes():
    flat, nested = (one("tree", "bsc", 4096, 6, items=15, depth=8, encoding=e) for e in ("composed", "cons"))
    assert (flat["value"], nested["value"]) == (1, 0)
    assert 0 < nested["nodes"] < 0.7


def test_a_treebank_takes_each_tree_once(cli, tmp_path):
    path = tmp_path / "bank.ptb"
    path.write_text("(S (NP a) (VP b c d))\n" * 150 + ("(X " * 30 + "a" + ")" * 30) * 50)
    compressed, tensor = cli.json("measure", "tree", "--data", path, "--scheme", "bsc,tpr", "--dim", 8192)
    assert (compressed["value"], compressed["items"], compressed["vocab"], compressed["trials"]) == (1, 31, 8, 3)
    assert (tensor["trees_that_fit"], tensor["bytes"]) == (150, 4 * 2730 * (1 + 3 + 9))
    assert tensor["value"] == pytest.approx(0.75, abs=0.001)
    assert tensor["too_large"] == "50 trees would need about 10^19 bytes each"
    assert "would need" in cli.error("measure", "tree", "--data", path, "--scheme", "tpr", "--set", "tensor_mib=0")
    assert "no tree" in cli.error("measure", "tree", "--data", path, "--set", "depth=5")
    assert "cannot read the treebank" in cli.error("measure", "tree", "--data", tmp_path / "absent")


def test_real_trees_come_back_whole(shared_data):
    row = vsa.measure("tree", "bsc", 32768, data=shared_data / "trees" / "gum-news.ptb", trials=2)[0]
    assert (row["treebank_trees"], row["items"], row["vocab"]) == (765, 242, 3929)
    assert row["value"] > 0.98


def test_impossible_loads_say_so():
    for task, settings, message in [
        ("tree", {"items": 40, "depth": 2}, "is 5 to 39 deep"),
        ("tree", {"items": 200, "depth": 100, "scheme": "tpr"}, "a tensor of about"),
        ("transform", {"function": "ex7(s)"}, "unknown function"),
        ("sentence", {"items": 2}, "need more items or kinds"),
        ("substitution", {"scheme": "mbat"}, "associative"),
        ("episodes", {"cued": 4}, "lower cued"),
        ("episodes", {"items": 1000, "vocab": 1000, "fields": 1000, "scheme": "map"}, "1,000 frames of 1,000 fields"),
        ("sentence", {"items": 10**7, "kinds": 1000, "dim": 64, "scheme": "bsc"}, "choosing the relations"),
    ]:
        with pytest.raises(vsa.VsaError, match=message):
            vsa.measure(task, **settings)


def test_the_verdict_on_growth_follows_the_rows():
    sizes = {"map": (100, 121), "bsc": (100, None), "hrr": (100, 900), "tpr": (100, 400)}
    load = {"target": 0.99, "items": 15, "vocab": 20, "noise": "none", "encoding": "cons"}
    rows = [
        load | {"scheme": name, "depth": depth, "bytes": size, "status": "ok" if size else "not reached"}
        for name, pair in sizes.items()
        for depth, size in zip((3, 5), pair, strict=True)
    ]
    (verdict,) = growth_verdicts(rows)
    assert "For the claim: map (1.10 times the bytes for each level from 3 to 5)." in verdict
    assert "Against it: bsc (no size in range suffices at depth 5), hrr (3.00 times" in verdict
    assert "The tensor product: tpr (2.00 times" in verdict
    too_small = [row | {"bytes": None, "status": "not reached"} for row in rows]
    assert growth_verdicts(too_small) == []
    assert len(growth_verdicts(rows + [row | {"target": 0.9} for row in rows])) == 2


def test_a_treebank_in_labelled_square_brackets(tmp_path):
    (tmp_path / "bank").write_text("[S [NP a] [VP b]]")
    rows = vsa.measure("tree", "map", data=tmp_path / "bank", labelled=[True, False])
    assert [row["items"] for row in rows] == [5, 8]
