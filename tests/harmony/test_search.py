"""When a search stops, and what it costs."""

import time
import tracemalloc

import numpy as np
import pytest
import scipy

from vsa_bench import VsaError, kernels
from vsa_bench.harmony import HarmonicGrammar, anneal, optimum, random_grammar, search


@pytest.fixture
def slow_clock(monkeypatch):
    """Each look at the clock takes a hundredth of a second, so that no test depends on the machine."""
    looks = []

    def seconds(self):
        looks.append(len(looks) / 100)
        return looks[-1]

    monkeypatch.setattr(search.Clock, "seconds", seconds)
    return looks


def test_a_time_limit_is_used_in_full_and_no_further(dynamics, slow_clock):
    shares = []
    result = anneal(random_grammar("chain", 8, 8), dynamics=dynamics, time_limit=0.5, progress=shares.append)
    assert result.ended == "time_limit" and 0.5 <= slow_clock[-1] < 0.6
    assert shares == sorted(shares) and len(shares) > 3 and shares[-1] == 1


def test_a_deadline_cuts_short_a_run_that_is_too_long(slow_clock):
    result = anneal(random_grammar("chain", 8, 8), runs=2, steps=10**9, time_limit=0.2)
    assert result.ended == "time_limit" and result.best and result.steps < 10**6


def test_compiling_is_not_counted_against_the_limit():
    clock = search.Clock()
    for _ in range(2):
        clock.on_start(None)
    time.sleep(0.3)
    for _ in range(2):
        clock.on_end(None)
    assert clock.seconds() < 0.3


def test_stop_at_ends_the_search_at_that_harmony_and_not_before(dynamics):
    grammar = random_grammar("chain", 4, 5, 3).clamped({"r0": "f1"})
    best = optimum(grammar)
    result = anneal(grammar, dynamics=dynamics, stop_at=best, time_limit=60)
    assert result.ended == "stop_at" and result.best.harmony == pytest.approx(best)
    assert anneal(grammar, dynamics=dynamics, stop_at=best + 1e-6).ended in ("runs", "effort")


def test_a_lower_target_takes_less_work():
    grammar = random_grammar("chain", 30, 60)
    rough, close = (anneal(grammar, stop_at=share * optimum(grammar)) for share in (0.8, 0.99))
    assert rough.runs * rough.steps < close.runs * close.steps and rough.best.harmony < close.best.harmony


def test_a_search_that_pays_no_penalty_knows_that_it_is_done():
    grammar = HarmonicGrammar(["a", "b"], ["x", "y"], {"a/x": 5}, [("a/x", "a/y", -1)])
    result = anneal(grammar, time_limit=1000)
    assert (result.ended, result.best.harmony) == ("optimum", 5)


def test_the_default_search_is_the_same_on_any_number_of_threads():
    results = []
    for threads in (1, 3):
        with kernels.threads.limit(threads):
            results.append(anneal(random_grammar("dense", 4, 12)))
    assert results[0] == results[1] != anneal(random_grammar("dense", 4, 12), seed=1)


@pytest.mark.parametrize("fillers", [2, 10])
@pytest.mark.parametrize("dynamics", ["harmonium", "projected"])
def test_memory_follows_the_weights_that_exist(fillers, dynamics):
    def peak(roles):
        size = fillers * roles
        link = scipy.sparse.eye_array(size, k=fillers)
        grammar = HarmonicGrammar(map(str, range(fillers)), map(str, range(roles)), None, -link - link.T)
        tracemalloc.start()
        try:
            assert anneal(grammar, dynamics=dynamics, runs=2, steps=40).best.harmony > -0.2 * roles
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(200)
    assert peak(50_000 // fillers) < 12 * peak(5000 // fillers)


@pytest.mark.parametrize(
    "settings", [{"time_limit": 0}, {"time_limit": np.nan}, {"stop_at": np.inf}, {"stop_at": "high"}]
)
def test_bad_limits_are_refused(ldnet, settings):
    with pytest.raises(VsaError, match=next(iter(settings))):
        anneal(ldnet, **settings)


def test_the_command_takes_both_limits(cli):
    found = cli.json("anneal", "examples/agreement.json", "--stop-at", 5.5, "--time-limit", 30)
    assert (found["ended"], found["best"]["harmony"], found["scheme_matters"]) == ("stop_at", 5.5, False)
    assert "was not reached" in cli("anneal", "examples/agreement.json", "--stop-at", 6)[2]
