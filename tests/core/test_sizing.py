import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench.experiments.size_search import SizeSearch
from vsa_bench.plugin import Binding, Recipe, hookimpl


def plain_recall(dim, items, vocab, flip, one_bit, trials=1500):
    """An independent simulation of `map`, or with one bit `bsc`, in NumPy alone."""
    rng = np.random.default_rng(0)
    words, roles = (rng.integers(0, 2, (trials, n, dim), np.int8).astype(np.float32) * 2 - 1 for n in (vocab, items))
    picks = rng.integers(vocab, size=(trials, items))
    trace = (roles * np.take_along_axis(words, picks[..., None], 1)).sum(axis=1, keepdims=True)
    if one_bit:
        trace = np.sign(trace + rng.uniform(-0.5, 0.5, trace.shape))
    trace = np.where(rng.random(trace.shape) < flip, -trace, trace).astype(np.float32)
    return np.mean(((roles * trace) @ words.mT).argmax(axis=2) == picks)


def test_answers_hold_in_an_independent_simulation_and_are_tight(cli):
    rows = cli.json(*"size pairs --scheme map,bsc --items 11 --vocab 20 --noise flip:0.05 --target 0.95".split())
    by_scheme = {row["scheme"]: row for row in rows}
    narrow = by_scheme["map"]["best_quantized"]
    assert narrow["quantize"] == 1 and narrow["bytes"] == narrow["dim"] / 8 < by_scheme["map"]["bytes"]
    for row, one_bit in ((by_scheme["map"], False), (by_scheme["bsc"], True), (narrow, True)):
        assert row["low"] >= 0.95 and row["query_seconds"] > 0
        assert (
            plain_recall(row["dim"], 11, 20, 0.05, one_bit)
            >= 0.95
            > plain_recall(int(row["dim"] * 0.87), 11, 20, 0.05, one_bit)
        )
    assert rows[0]["best_quantized"]["bytes"] <= rows[1]["best_quantized"]["bytes"]


def test_the_most_items_for_a_size():
    (by_dim,) = vsa.size("pairs", "map", dim=256, vocab=20, target=0.9)
    assert (
        plain_recall(256, by_dim["items"], 20, 0, False) >= 0.9 > plain_recall(256, by_dim["items"] + 3, 20, 0, False)
    )
    (by_bytes,) = vsa.size("pairs", "map", bytes=32, vocab=20, target=0.9)
    assert (by_bytes["dim"], by_bytes["quantize"]) == (256, 1)
    assert (
        plain_recall(256, by_bytes["items"], 20, 0, True) >= 0.9 > plain_recall(256, by_bytes["items"] + 3, 20, 0, True)
    )


def test_a_plugin_without_theory_gets_a_valid_size(register):
    class Hundreds(Binding):
        size_rule = "a multiple of 100"
        accepts_dim = classmethod(lambda cls, dim, settings: dim % 100 == 0)
        bind = unbind = staticmethod(np.multiply)

    class Plugin:
        vsa_schemes = hookimpl(lambda self: {"hundreds": Recipe(base="map", binding=Hundreds)})

    register(Plugin)
    (row,) = vsa.size("pairs", "hundreds", items=11, vocab=20, target=0.95, quantize=False)
    assert (row["dim"], row["theory"]) == (200, None)
    assert plain_recall(100, 11, 20, 0, False) < 0.95
    with pytest.raises(vsa.VsaError, match="a multiple of 100, not 250; try 200 or 300"):
        vsa.scheme("hundreds", 250)


def test_a_target_out_of_reach_is_said_to_be(cli):
    (row,) = cli.json(*"size pairs --scheme bsc --items 5 --vocab 20 --noise flip:0.5".split())
    assert (row["status"], row["dim"]) == ("not reached", None) and "131,072" in row["reason"]


def test_few_trials_and_exact_schemes_still_get_an_answer():
    (few,) = vsa.size("pairs", "bsc", items=5, vocab=20, target=0.95, trials=10)
    assert few["dim"] < 300 and few["best_quantized"]["quantize"] is None
    (exact,) = vsa.size("chain", "map", items=3, target=0.9, quantize=False)
    assert exact["dim"] == 1
    with pytest.raises(vsa.Unsupported, match="any number of items"):
        vsa.size("chain", "map", dim=256)


@pytest.mark.parametrize("self_noise", [0.0, 20.0], ids=["right theory", "pessimistic theory"])
def test_theory_spares_the_search_only_where_simulation_agrees(register, monkeypatch, self_noise):
    class Product(Binding):
        bind = unbind = staticmethod(np.multiply)

    class Plugin:
        vsa_schemes = hookimpl(lambda self: {"product": Recipe(base="map", binding=Product)})

    Product.self_noise, searches, locate = self_noise, [], SizeSearch.locate
    monkeypatch.setattr(SizeSearch, "locate", lambda *given: searches.append(given) or locate(*given))
    register(Plugin)
    (row,) = vsa.size("pairs", "product", items=40, vocab=20, target=0.8, quantize=False)
    assert len(searches) == (self_noise > 0)
    assert (
        plain_recall(row["dim"], 40, 20, 0, False, 300)
        >= 0.8
        > plain_recall(int(row["dim"] * 0.85), 40, 20, 0, False, 300)
    )


def test_a_load_limited_by_the_task_is_found_exactly_and_says_so():
    (row,) = vsa.size("bundle", "bsc", dim=20_000, vocab=150, target=0.9)
    assert row["items"] == 150 and "raise vocab" in row["reason"]
