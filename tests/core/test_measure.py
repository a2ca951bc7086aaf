"""Tasks against theory, intervals against known probabilities, and the command."""

import json
import math
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy import integrate, stats

import vsa_bench as vsa
from vsa_bench import kernels
from vsa_bench.algebra.stream import Stream
from vsa_bench.algebra.task import Trial
from vsa_bench.cli._grid import _values
from vsa_bench.experiments import intervals, theory
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.results import Results
from vsa_bench.host.noise_strings import parse_noise
from vsa_bench.plugin import Task, hookimpl, option

TIMES = ("seconds", "trial_seconds", "query_seconds")


def without_times(rows):
    return [{key: value for key, value in row.items() if not key.startswith(TIMES)} for row in rows]


@pytest.mark.parametrize("task", ["pairs", "sequence", "bundle"])
def test_simulation_agrees_with_theory(task):
    for row in vsa.measure(task, ["map", "hrr", "bsc"], dim=300, items=[20, 41], vocab=100, trials=600):
        assert row["value"] == pytest.approx(row["theory"], abs=0.02), row


@pytest.mark.parametrize("noise", ["flip:0.1", "erase:0.3", "gauss:0", "quantize:2+flip:0.05", "flip:0.1@codebook"])
def test_theory_holds_under_noise(noise):
    for row in vsa.measure("pairs", ["map", "hrr", "bsc"], dim=400, items=25, vocab=50, noise=noise, trials=500):
        assert row["value"] == pytest.approx(row["theory"], abs=0.02), row


def test_tensor_products_follow_their_own_theory():
    for row in vsa.measure(
        "pairs", ["tpr", "tpr:role_dim=30"], dim=240, items=20, vocab=100, noise="gauss:3", trials=500
    ):
        assert 0.5 < row["theory"] < 0.97 and row["value"] == pytest.approx(row["theory"], abs=0.02)


def test_the_integral_and_the_published_sizes():
    exact = integrate.quad(lambda h: stats.norm.pdf(h) * stats.norm.cdf(h + 3) ** 999, -10, 10, points=[0])[0]
    assert theory.recall(3, 1000) == pytest.approx(exact, abs=1e-8)
    for scheme, dim in (("map", 2053), ("bsc", 3266)):
        below, above = vsa.measure("pairs", scheme, [dim - 2, dim + 1], 40, 1000, "flip:0.1", trials=1)
        assert below["theory"] < 0.99 < above["theory"]


@pytest.mark.parametrize("length", [1, 5])
def test_hrr_chains_match_plain_numpy(length):
    spectra = np.fft.fft(np.random.default_rng(0).normal(size=(length + 1, 400, 256)))
    symbol, back = spectra[0], spectra[0] * np.prod(abs(spectra[1:]) ** 2, axis=0)
    cosines = np.vecdot(symbol, back).real / np.linalg.norm(symbol, axis=1) / np.linalg.norm(back, axis=1)
    assert vsa.measure("chain", "hrr", 256, length, trials=400)[0]["value"] == pytest.approx(cosines.mean(), abs=0.02)


@pytest.mark.parametrize(
    ("share", "probes", "trials", "spread"),
    [(0.5, 1, 100, 0), (0.9, 40, 200, 0), (0.99, 40, 200, 0), (0.8, 40, 60, 5), (0.97, 100, 300, 10)],
)
def test_intervals_cover_a_known_probability(share, probes, trials, spread):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1500):
        chance = rng.beta(share * spread, (1 - share) * spread, trials) if spread else np.full(trials, share)
        found = intervals.estimate(rng.binomial(probes, chance) / probes, probes)
        covered += found.low <= share <= found.high
    assert 0.93 <= covered / 1500 <= 0.975


def test_intervals_of_whole_simulations_cover_chance():
    """At flip:0.5 a trace holds nothing, so each probe is right once in M."""
    rows = vsa.measure("pairs", "bsc", 64, 10, 4, "flip:0.5", trials=40, seed=range(300))
    assert 0.91 <= np.mean([row["low"] <= 0.25 <= row["high"] for row in rows]) <= 0.985


@pytest.mark.parametrize("task", ["pairs", "chain"])
def test_an_interval_does_not_collapse(task):
    (row,) = vsa.measure(task, "map", 2048, 3, trials=50)
    assert row["value"] == pytest.approx(1) and 0.8 < row["low"] < 0.95


def test_bytes_are_what_a_trace_needs():
    rows = vsa.measure("pairs", ["bsc", "map", "hrr", "tpr"], 1024, 40, 100, ["none", "quantize:3"], trials=1)
    assert [row["bytes"] for row in rows] == [128, 128, 768, 384, 4096, 384, 4000, 375]
    assert [row["codebook_bytes"] for row in rows[::2]] == [12_800, 12_800, 409_600, 10_000]
    assert rows[-1]["dim"] == 1000


def test_equal_bytes_names_the_best_quantisation():
    rows = vsa.measure("pairs", ["bsc", "hrr", "tpr"], bytes=64, items=20, vocab=200, trials=100)
    assert [(row["quantize"], row["dim"]) for row in rows] == [(None, 512), (1, 512), (1, 500)]
    assert all(row["bytes"] <= 64 for row in rows)


def test_bits_per_dim():
    (row,) = vsa.measure("sequence", "map", 500, 60, 100, trials=100)
    a = row["value"]
    assert row["bits_per_dim"] == pytest.approx(
        0.12 * (a * math.log2(100 * a) + (1 - a) * math.log2(100 * (1 - a) / 99))
    )
    assert 0.33 < row["bits_per_dim_low"] < row["bits_per_dim"] < row["bits_per_dim_high"] < 0.45


def test_noise_models_do_what_they_say(core):
    s = vsa.scheme(core, 40_000)
    trace = s.superpose(s.roles(21) * s.symbols(21))
    before = s.to_numpy(trace)

    def after(noise):
        return s.to_numpy(parse_noise(noise, s)[0].model.apply(trace, Stream(1)))

    if core == "bsc":
        assert np.mean(after("erase:0.3") != before) == pytest.approx(0.15, abs=0.01)
        assert np.mean(after("gauss:0") != before) == pytest.approx(stats.norm.cdf(-1), abs=0.01)
        assert set(after("gauss:0")) == {-1, 1} and np.array_equal(after("quantize:3"), before)
    else:
        assert np.mean(after("erase:0.3") == 0) == pytest.approx(0.3, abs=0.01)
        assert np.var(after("gauss:10") - before) / np.var(before) == pytest.approx(0.1, rel=0.03)
        assert len(set(after("quantize:3"))) == 8


def test_a_seed_gives_the_same_rows_on_any_number_of_threads():
    def rows(threads, seed=5):
        with kernels.threads.limit(threads):
            return without_times(vsa.measure("pairs", dim=3000, items=150, noise="gauss:0", trials=24, seed=seed))

    assert rows(1) == rows(3)
    assert [row["value"] for row in rows(1)] != [row["value"] for row in rows(1, seed=6)]


def test_correlated_symbols(core):
    task, scheme = Cell("bundle", core, 4096, correlation=0.4).prepare()
    words = Trial(task, scheme, 0, 0).symbols(30)
    assert words.scheme.similarity(words[:15], words[15:]).mean() == pytest.approx(0.4, abs=0.04)
    free, tied = vsa.measure("pairs", core, 400, 20, 100, "gauss:6", correlation=[0, 0.7], trials=30)
    assert tied["high"] < free["low"] and tied["theory"] is None


@pytest.mark.parametrize("dim", [500, 2000])
def test_the_users_own_vectors_are_used(core, dim, tmp_path, cli):
    """Every vector comes twice, so at best half of the symbols can be told from their twins."""
    np.save(tmp_path / "own.npy", np.tile(np.random.default_rng(0).normal(size=(20, 500)), (2, 1)))
    (row,) = cli.json(
        "measure", "pairs", "--scheme", core, "--dim", dim, "--items", 5, "--codebook", tmp_path / "own.npy"
    )
    assert row["vocab"] == 40 and row["value"] == pytest.approx(0.5, abs=0.06)


def test_membership_errors_follow_the_gaussian_model():
    (row,) = vsa.measure("membership", "hrr", 400, 50, 200, trials=200)
    expected = stats.norm.cdf(-math.sqrt(400 / 50) / 2)
    assert (row["false_accepts"], row["false_rejects"]) == pytest.approx((expected, expected), abs=0.01)


def test_the_command_makes_a_grid(cli):
    words = "measure pairs --scheme map --scheme bsc --dim 256,512 --items 10 --noise flip:0.1,none --trials 20".split()
    rows = cli.json(*words)
    keys = "task scheme dim items vocab noise trials value low high theory bytes seconds".split()
    assert len(rows) == 8 and pd.DataFrame(rows)[keys].notna().all().all()
    assert f"{rows[0]['value']:.4f}" in cli(*words)[1]


def test_one_unsupported_cell_does_not_stop_a_grid(cli):
    tpr, other = cli.json("measure", "chain", "--scheme", "tpr,map", "--items", 12, "--trials", 2)
    assert (tpr["status"], tpr["value"], other["status"]) == ("not supported", None, "ok")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("measure pairs --scheme mpa", "available: "),
        ("measure pair", "did you mean 'pairs'"),
        ("measure pairs --dim 0", "dim must be at least 1"),
        ("measure pairs --dim 10,000", "commas separate values"),
        ("measure pairs --dim 1e3", "whole numbers"),
        ("measure pairs --dim 99999999999", "at most"),
        ("measure pairs --scheme hrr --dim 60000000", "VSA_BENCH_MAX_GIB"),
        ("measure pairs --trials 0", "trials must be at least 1"),
        ("measure pairs --seed -1", "seed must be at least 0"),
        ("measure pairs --noise flip:10", "at most 1"),
        ("measure pairs --noise flip:nan", "at most 1"),
        ("measure pairs --noise flip:0.1,0.2", "flip:0.1,flip:0.2"),
        ("measure pairs --scheme mine.py", "--plugin mine.py"),
        ("measure pairs --noise flip", "needs a level"),
        ("measure bundle --noise flip:0.1@cue", "has no cue"),
        ("measure bundle --items 20 --vocab 10", "raise vocab"),
        ("measure pairs --scheme tpr:role_dim=99999999999", "no dim was found"),
        ("measure sequence --items 100000000", "at most 16,777,216"),
        ("measure pairs --set depth=3", "unknown option"),
        ("measure pairs --codebook absent.npy", "cannot read"),
        ("measure chain --scheme tpr --items 12", "fixed-size scheme"),
        ("measure chain --scheme tpr --items 1000", "fixed-size scheme"),
        ("size pairs --target 99", "write 99% as 0.99"),
        ("size pairs --items 5 --dim 100", "not both"),
    ],
)
def test_bad_input_names_the_cause(cli, words, message):
    assert message in cli.error(*words.split())


def test_signs_of_a_real_sum_are_bits():
    real, packed = vsa.measure("pairs", ["hrr:superposition=sign", "bsc"], 512, 11, 100, "erase:0.5", trials=200)
    assert real["bytes"] == 64 and real["value"] == pytest.approx(packed["value"], abs=0.06)


def test_theory_of_bundles_equals_the_sum_over_every_rank():
    def found(h):
        members = stats.binom.pmf(above := np.arange(300), 299, stats.norm.sf(h))
        return stats.norm.pdf(h) * members @ stats.binom.cdf(299 - above, 700, stats.norm.sf(h + 2))

    assert theory.members_found(2, 300, 1000) == pytest.approx(integrate.quad(found, -7, 7)[0], abs=1e-6)


@pytest.fixture
def echo(register):
    class Echo(Task):
        text: str = option("")
        width: int = option(2, choices=(2, 4))

        def run(self, trial):
            return {"other": 1} if self.text == "no value" else 1 / self.width

    class Plugin:
        vsa_tasks = hookimpl(lambda self: {"echo": Echo})

    register(Plugin)
    return "measure", "echo", "--scheme", "bsc", "--trials", 1


def test_set_keeps_commas_within_brackets_and_quotes_and_repeats(cli, echo):
    rows = cli.json(*echo, "--set", 'text=cons(a, b),"x, y"', "--set", "text=[1,2]", "--set", "width=4")
    assert [(row["text"], row["value"]) for row in rows] == [("cons(a, b)", 0.25), ("x, y", 0.25), ("[1,2]", 0.25)]


def test_a_table_holds_no_control_codes_and_a_bad_score_is_named(cli, echo):
    assert "a [2Jb" in cli(*echo, "--set", "text=a\x1b[2Jb")[1]
    assert "Echo.run returned" in cli.error(*echo, "--set", "text=no value")


def test_a_table_tells_nearly_perfect_from_perfect():
    (row,) = vsa.measure("pairs", "bsc", 64, 1, 2, trials=1)
    lines = Results([row | {"value": 0.99997, "low": 0.99996}]).table()
    assert "0.999960 to 1.000000" in lines[1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"noise": "flip:0.1 5"}, "must be a number"),
        ({"dim": range(1, 10**15)}, "the limit is 100,000"),
        ({"dim": [np.array(1.0)]}, "whole number"),
        ({"task": None}, "named by a string"),
        ({"bytes": [8, "a"]}, "not 'a'"),
    ],
)
def test_odd_arguments_name_the_cause(changes, message):
    with pytest.raises(vsa.VsaError, match=message):
        vsa.measure(**{"task": "pairs"} | changes)


def strings(*words):
    return st.lists(st.sampled_from([*words, *":=,+@ ", "0", "1", "-3", "0.2", "nan"]), max_size=4).map("".join)


@settings(max_examples=200)
@given(strings(":cleanup=", ":role_dim=", "nearest"), strings("flip:", "gauss:", "@cue"), strings('"', "(", "true"))
def test_any_string_is_measured_or_refused(scheme, noise, values):
    for changes in ({"scheme": "tpr" + scheme}, {"noise": noise}, {"distinct": _values(values)}):
        with suppress(vsa.VsaError):
            rows = vsa.measure("pairs", **{"scheme": "map", "dim": 16, "items": 2, "vocab": 3, "trials": 1} | changes)
            assert json.loads(json.dumps(rows, allow_nan=False)) == rows


@pytest.mark.parametrize(("noise", "kept"), [("erase:0.5", 0.5), ("gauss:-3", math.erf(math.sqrt(10**-0.3 / 2)))])
def test_one_bit_of_a_sum_suffers_as_a_majority_does(noise, kept):
    (majority,) = vsa.measure("pairs", "bsc", 1024, 21, noise=noise)
    (quantized,) = vsa.measure("pairs", "map", 1024, 21, noise=f"quantize:1+{noise}")
    expected = theory.recall(kept * math.comb(20, 10) / 2**20 * 32, 1000)
    for row in (majority, quantized):
        assert row["bytes"] == 128
        assert [row["value"], row["theory"]] == pytest.approx([expected] * 2, abs=0.03)


def test_no_theory_where_float32_cannot_tell_fillers_apart():
    crowded, roomy = vsa.measure("pairs", "tpr", [40, 80], 20)
    assert crowded["high"] < 1 and crowded["theory"] is None
    assert roomy["value"] == 1 == roomy["theory"]
