"""The estimator of rare errors, against exact counting, closed forms and plain simulation."""

import itertools

import numpy as np
import pytest
from scipy import stats

import vsa_bench as vsa
from benchmarks.rare_errors import compare
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.rare import RareSample
from vsa_bench.host.registry import registry
from vsa_bench.plugin import Binding, Recipe, hookimpl


def every_array(*shape):
    return np.array(list(itertools.product([1, -1], repeat=np.prod(shape))), np.int8).reshape(-1, *shape)


def stored(total, name):
    return np.sign(total) if name == "bsc" else total


def majority_errors(dim, items, vocab, flip=0.0):
    """Pairs in `bsc`, for odd k: the distance to the symbol is binomial, as is that to each rival."""
    wrong = stats.binom.cdf((items - 1) // 2 - 1, items - 1, 0.5)
    distances = np.arange(dim + 1)
    nearer, level = stats.binom.cdf(distances - 1, dim, 0.5), stats.binom.pmf(distances, dim, 0.5)
    earlier = np.arange(vocab)[:, None]  # those rivals win a tie
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = earlier * np.log1p(-np.minimum(nearer + level, 1)) + (vocab - 1 - earlier) * np.log1p(-nearer)
    lost = -np.expm1(np.nan_to_num(logs, nan=-np.inf)).mean(axis=0)
    return stats.binom.pmf(distances, dim, wrong * (1 - flip) + (1 - wrong) * flip) @ lost


def assert_covers(row, exact):
    """With twice the interval's reach, so that chance alone seldom fails one of many cases."""
    value, low, high = (row[f"error_rate{end}"] for end in ("", "_low", "_high"))
    assert 2 * low - value <= exact * (1 + 1e-9) and exact * (1 - 1e-9) <= 2 * high - value


@pytest.mark.parametrize("name", ["map", "bsc"])
def test_pairs_agree_with_counting_every_case(name):
    words, roles, wrong = every_array(3, 3)[:, None], every_array(2, 3), []
    for picks in itertools.product(range(3), repeat=3):  # the first role is all ones, which loses no generality
        query = stored(words[:, :, picks[0]] + (roles * words[:, :, picks[1:]]).sum(axis=2), name)
        wrong.append(np.mean((words * query[:, :, None]).sum(axis=3).argmax(axis=2) != picks[0]))
    (row,) = vsa.measure("pairs", name, 3, 3, 3, rare=True)
    assert_covers(row, np.mean(wrong))
    assert row["error_rate"] == pytest.approx(np.mean(wrong), rel=0.02)


@pytest.mark.parametrize("name", ["map", "bsc"])
def test_the_bounds_for_a_bundle_hold_what_counting_gives(name):
    words, wrong = every_array(4, 4), []
    for members in itertools.combinations(range(4), 3):
        scores = (words * stored(words[:, members].sum(axis=1, keepdims=True), name)).sum(axis=2)
        wrong.append(1 - np.isin(np.argsort(-scores, kind="stable")[:, :3], members).mean())
    value, low, high = RareSample(Cell("bundle", name, 4, 3, 4)).extend(8000).errors()
    assert low < np.mean(wrong) < high and value == pytest.approx(np.mean(wrong), rel=0.25)


@pytest.mark.parametrize(
    ("name", "dim", "items", "vocab", "noise", "flip"),
    [
        ("bsc", 6000, 41, 1000, "none", 0),
        ("bsc", 40, 1, 100, "none", 0),
        ("bsc", 600, 3, 2, "stuck:0.2", 0.1),
        ("map", 3000, 9, 500, "quantize:1+bitflip:0.1", 0.1),
        ("map-b", 3000, 9, 500, "erase:0.2@cue", 0.1),
    ],
)
def test_far_tails_agree_with_a_closed_form(name, dim, items, vocab, noise, flip):
    (row,) = vsa.measure("pairs", name, dim, items, vocab, noise, rare=True)
    assert 0 < row["error_rate_high"] < min(1e-8, 1.2 * row["error_rate_low"])
    assert_covers(row, majority_errors(dim, items, vocab, flip))


def test_far_tails_of_a_sum_agree_with_a_convolution():
    """One rival. Where it differs from the symbol, the margin gains 1 and four random signs."""
    component = np.zeros(9)
    component[::2], margin = stats.binom.pmf(np.arange(5), 4, 0.5) / 2, np.ones(1)
    component[3] += 0.5
    for _ in range(400):
        margin = np.convolve(margin, component)
    (row,) = vsa.measure("pairs", "map", 400, 5, 2, rare=True)
    assert row["error_rate"] < 1e-9
    assert_covers(row, margin[:1200].sum() + margin[1200] / 2)


def test_intervals_cover_the_truth():
    rows, exact = (
        vsa.measure("pairs", "bsc", 900, 7, 50, rare=True, trials=1, seed=range(60)),
        majority_errors(900, 7, 50),
    )
    assert max(row["error_rate_high"] / row["error_rate_low"] for row in rows) < 1.1
    assert np.mean([row["error_rate_low"] <= exact <= row["error_rate_high"] for row in rows]) >= 0.85


@pytest.mark.parametrize(
    ("task", "name"), [("sequence", "bsc"), ("sequence", "map"), ("bundle", "bsc"), ("bundle", "map")]
)
def test_estimates_agree_with_errors_counted_on_vectors(task, name):
    row, count, probes = compare(task, name, 1e-3, 200)
    assert count / probes == pytest.approx(row["error_rate"], rel=0.25)


def test_flips_and_erasures_of_a_sum_agree_with_simulation():
    counted, rare = (
        vsa.measure("pairs", "map", 150, 6, 30, "flip:0.1+erase:0.2@cue", rare=r, trials=2000)[0] for r in (0, 1)
    )
    assert rare["error_rate"] == pytest.approx(1 - counted["value"], rel=0.15)


def test_one_error_in_a_billion_is_sized_tightly(cli):
    words = "size pairs --scheme bsc,hrr --items 41 --target 0.999999999".split()
    row, refused = cli.json(*words)
    assert row["error_rate_high"] <= 1e-9 and row["low"] >= 0.999999999
    assert majority_errors(row["dim"], 41, 1000) < 1e-9 < majority_errors(int(row["dim"] * 0.95), 41, 1000)
    assert refused["status"] == "not supported" and "random signs" in refused["reason"]


def test_the_most_items_for_a_rare_error():
    (row,) = vsa.size("pairs", "map", bytes=128, vocab=100, noise="bitflip:0.01", target=1 - 1e-7)
    most = row["items"] | 1  # a majority of an even number does as well as that of the next odd one
    assert row["quantize"] == 1 and "wider cells were not tried" in row["reason"]
    assert majority_errors(1024, most, 100, 0.01) < 1e-7 < majority_errors(1024, most + 2, 100, 0.01)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("pairs --scheme fhrr", "random signs"),
        ("pairs --scheme map:cleanup=amp", "'nearest'"),
        ("pairs --scheme map:superposition=clipped", "a sum or a majority"),
        ("pairs --scheme map:binding=matrix", "multiplies by random signs"),
        ("pairs --scheme map --correlation 0.1", "independent symbols"),
        ("pairs --scheme map --set weighting=graded", "equal weight"),
        ("pairs --scheme map --noise quantize:3", "not under quantize:3"),
        ("pairs --scheme bsc --noise flip:0.1@codebook", "not under flip:0.1"),
        ("pairs --scheme bsc --noise adc:4", "not under adc:4"),
        ("pairs --scheme bsc --noise variation:0.1", "not under variation"),
        ("sequence --scheme map:quotation=spectrum-shift", "moves every component"),
        ("sequence --scheme map --vocab 10 --items 5", "seldom repeats"),
        ("bundle --scheme map --dim 64", "too common"),
        ("membership --scheme map", "sequence and bundle"),
    ],
)
def test_it_is_refused_where_its_assumptions_fail(cli, words, message):
    assert message in cli.error("measure", *words.split(), "--rare", "--trials", 1)


def test_a_plugin_is_judged_by_what_it_does(register):
    class Times(Binding):
        bind = unbind = staticmethod(np.multiply)

    class Harder(registry().find("task", "pairs")):
        def run(self, trial):
            return super().run(trial) / 2

    class Plugin:
        vsa_schemes = hookimpl(lambda self: {"times": Recipe(base="map", binding=Times)})
        vsa_tasks = hookimpl(lambda self: {"harder": Harder})

    register(Plugin)
    own, bundled = vsa.measure("pairs", ["times", "map"], 512, 5, rare=True, trials=4000)
    assert own["error_rate"] == pytest.approx(bundled["error_rate"], rel=0.2)
    with pytest.raises(vsa.Unsupported, match="only for pairs"):
        vsa.measure("harder", "map", rare=True)
