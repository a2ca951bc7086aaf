"""Shannon's limit, open keys, and what a design costs."""

import math

import numpy as np
import pytest
from scipy import stats

import vsa_bench as vsa
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.limits import limit
from vsa_bench.plugin import Binding, Noise, Recipe, Trial, hookimpl


def kept(error):
    return 1 - stats.entropy([error, 1 - error], base=2)


@pytest.mark.parametrize(
    ("noise", "share"),
    [
        ("none", 1),
        ("flip:0.1", kept(0.1)),
        ("quantize:4+bitflip:0.1", kept(0.1)),
        ("quantize:4+flip:0.1", (3 + kept(0.1)) / 4),
        ("stuck:0.2+bitflip:0.1", kept(0.1 * 0.9 * 2)),
        ("erase:0.2", kept(0.1)),
        ("quantize:2+erase:0.2", 0.8),
        ("gauss:0", kept(stats.norm.sf(1))),
        ("quantize:8+gauss:0", 0.5 / 8),
        ("bitflip:0.5", 0),
        ("flip:0.3@cue+adc:2+variation:0.2", 1),
    ],
)
def test_the_limit_is_the_capacity_of_the_channel(noise, share):
    assert limit(256, noise, 1000) == pytest.approx(2048 * share / math.log2(1000))


def test_limits_count_what_there_is_to_tell_apart():
    most = int(limit(32, vocab=1000, task="bundle"))
    assert math.comb(1000, most) <= 2**256 < math.comb(1000, most + 1)
    most = int(limit(32, vocab=100, task="pairs:distinct=true"))
    assert math.perm(100, most) <= 2**256 < math.perm(100, most + 1)
    assert limit(125, vocab=1000, task="membership") == 1000  # a bitmap
    with pytest.raises(vsa.VsaError, match="no known limit"):
        limit(32, task="chain")


def test_rows_give_the_limit_and_the_share_of_it():
    clean, noisy = vsa.measure("pairs", "bsc", 2048, 25, 1000, ["none", "flip:0.1"], trials=50)
    assert [int(row["limit_items"]) for row in (clean, noisy)] == [205, 109]
    for row in (clean, noisy):
        assert row["limit_share"] == pytest.approx(25 / row["limit_items"], rel=0.04)
        assert row["limit_share_low"] < row["limit_share"] <= row["limit_share_high"]


@pytest.mark.parametrize("task", ["pairs", "sequence", "bundle", "membership"])
def test_no_load_passes_the_limit(task):
    rows = vsa.measure(
        task, ["bsc", "tpr"], 64, [1, 4, 16, 63], 64, ["quantize:1", "quantize:1+bitflip:0.1"], trials=40
    )
    assert max(row["limit_share_low"] for row in rows) < 1 and max(row["limit_share"] for row in rows) > 0.15


def test_no_limit_is_claimed_under_unknown_noise(register):
    class Fade(Noise):
        def corrupt(self, array, rng):
            return array / 2

    register(type("Own", (), {"vsa_noise_models": hookimpl(lambda self: {"fade": Fade})}))
    (row,) = vsa.measure("pairs", "map", 64, 2, 10, "fade:1", trials=2)
    assert row["limit_items"] is None is row["limit_share"] is limit(8, "fade:1")


def test_roles_are_counted():
    bsc, hrr, tpr = vsa.measure("pairs", ["bsc", "hrr", "tpr:role_dim=16"], 512, 20, 100, keys=1800, trials=1)
    assert [row["role_bytes"] for row in (bsc, hrr, tpr)] == [1800 * 64, 1800 * 2048, 1800 * 64]
    assert tpr["total_bytes"] == 2048 + 100 * 128 + 1800 * 64
    assert [row["query_operations"] for row in (bsc, tpr)] == [101 * 512, 100 * 32 + 512]
    (known,) = vsa.measure("pairs", "hrr", 512, 20, 100, "quantize:2@cue", trials=1)
    (bundle,) = vsa.measure("bundle", "bsc", 512, 20, 100, trials=1)
    assert (known["role_bytes"], bundle["role_bytes"], bundle["total_bytes"]) == (20 * 128, 0, 101 * 64)


def test_open_keys_cost_a_tensor_product_its_lead():
    schemes = ["map", "tpr", *(f"tpr:role_dim={size}" for size in (16, 32, 64))]
    plain, best, *fixed = rows = vsa.measure("pairs", schemes, 512, 20, 1000, keys=1800, trials=200)
    assert [row["value"] for row in (plain, *fixed)] == pytest.approx([0.95, 0.90, 0.81, 0.58], abs=0.04)
    assert [row["value"] for row in rows] == pytest.approx([row["theory"] for row in rows], abs=0.025)
    assert 10 <= best["shape"]["role_dim"] <= 22 and best["high"] > max(row["low"] for row in fixed)
    assert "shape" not in fixed[0] and "assumes" not in best


def test_keys_that_fit_get_a_role_each_and_known_keys_are_as_before():
    few, known = vsa.measure("pairs", "tpr", 512, 20, 100, keys=[40, 20], trials=20)
    assert (few["shape"], few["value"], few["theory"]) == ({"role_dim": 40}, 1, 1)
    assert (known["dim"], known["assumes"]) == (500, "keys known in advance")
    with pytest.raises(vsa.Unsupported, match="raise keys"):
        vsa.measure("pairs", "map", items=20, keys=19)


def test_a_trillion_keys_take_no_memory():
    rows = vsa.measure("pairs", ["tpr", "hrr", "vtb", "bsc", "mcr", "bsdc-s"], 1024, 3, 10, keys=10**12, trials=10)
    assert min(row["value"] for row in rows) > 0.9


def test_a_plugin_that_fits_its_roles_together_is_not_told_the_keys(register):
    class Slots(Binding):
        bind = unbind = staticmethod(np.multiply)

        def draw_roles(self, count, rng):
            return np.arange(self.space.dim) % count == np.arange(count)[:, None]

    register(type("Own", (), {"vsa_schemes": hookimpl(lambda self: {"slots": Recipe(base="map", binding=Slots)})}))
    task, s = Cell("pairs", "slots", 600, 3, options={"keys": 60}).prepare()
    drawn = [np.asarray(Trial(task, s, 0, number).keys(3)) for number in range(2)]
    assert drawn[0].sum(axis=1).tolist() == [10] * 3 and not np.array_equal(*drawn)


def test_size_ranks_by_the_cost_asked_for(cli):
    words = "size pairs --scheme hrr,bsc --items 9 --vocab 20 --target 0.8 --set keys=100 --rank".split()
    total, operations = (cli.json(*words, rank) for rank in ("total", "operations"))
    assert [row["scheme"] for row in total] == ["bsc", "hrr"] and total[1]["best_quantized"]["quantize"] is None
    assert operations[0]["query_operations"] < operations[1]["query_operations"]
    text = cli(*words, "total")[1]
    assert f"Use bsc at dim {total[0]['dim']}, which needs" in text and "bytes in all" in text.replace("\n", " ")
    assert max(map(len, text.splitlines())) <= 90 and "keys 100, vocab 20" in text
    assert "did you mean 'total'" in cli.error(*words, "totl")
    assert "ranked by their items" in cli.error("size", "pairs", "--dim", 64, "--rank", "total")


def test_advice_gives_the_catch_and_does_not_rank_different_questions(cli):
    words = "size pairs --scheme tpr,bsc --vocab 20 --target 0.8 --no-quantize --trials 30".split()
    ending = " ".join(cli(*words, "--dim", 64)[1].split("\n\n")[-1].split())
    assert ending.startswith("Use tpr") and "only with keys known in advance; next is bsc" in ending
    assert "bsdc-cdt could not be" in " ".join(cli(*words, "--items", 2, "--scheme", "bsdc-cdt")[1].split())
    assert "different questions" in cli(*words, "--items", "2,3")[1]
