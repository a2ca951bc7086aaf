"""What commands say on standard error: how commas were read, and the time remaining."""

import itertools
import sys

import numpy as np
import pytest

from vsa_bench.cli import _progress
from vsa_bench.cli._progress import Forecast

QUICK = ("measure", "pairs", "--scheme", "bsc", "--trials", 1)


@pytest.mark.parametrize(
    ("flag", "text", "reading", "number"),
    [
        ("--vocab", "1,500", "2 values, 1 and 500", "1500"),
        ("--dim", "16,384", "2 values, 16 and 384", "16384"),
        ("--dim", "1024,16,384", "3 values, 1024, 16 and 384", "16384"),
        ("--vocab", "1,250,500", "3 values, 1, 250 and 500", "1250500"),
        ("--items", "1,200", "2 values, 1 and 200", "1200"),
        ("--bytes", "2,500.5", "2 values, 2 and 500.5", "2500"),
    ],
)
def test_a_comma_that_may_group_digits_is_said_to_separate_values(cli, flag, text, reading, number):
    status, _, note = cli(*QUICK, flag, text)
    assert status == 0 and f"{text} is read as {reading}; for one number, write {number}" in note


@pytest.mark.parametrize("text", ["20,40", "5,20,100", "512,1024", "16, 384", "1024,256"])
def test_a_plain_list_gets_no_note(cli, text):
    status, _, note = cli(*QUICK, "--dim", text)
    assert status == 0 and "note" not in note


@pytest.mark.parametrize(
    "words",
    ["--dim 1,024", "--dim 512,2,048", "--vocab 1,00,000", "--bytes 1,024.5", "--correlation 0,05", "--set n=10,000"],
)
def test_a_comma_that_must_group_digits_is_refused(cli, words):
    assert "commas separate values" in cli.error(*QUICK, *words.split())


def test_options_get_the_same_note(cli):
    status, _, note = cli(*"measure factor --scheme map --dim 64 --vocab 2 --trials 1 --set iterations=1,500".split())
    assert status == 0 and "2 values, 1 and 500" in note


def forecasts(times, shares):
    forecast, shown = Forecast(0.0), []
    for now, share in zip(times, shares, strict=True):
        forecast.record(now, share)
        if (left := forecast.remaining()) is not None:
            shown.append((left, times[-1] - now))
    return np.array(shown).reshape(-1, 2).T


@pytest.mark.parametrize("compiling", [0, 5, 20])
def test_the_time_remaining_is_near_the_truth_whenever_it_is_shown(compiling):
    """Cells of unequal cost, of which the first few also compile."""
    rng, errors = np.random.default_rng(0), []
    for _ in range(20):
        costs = rng.lognormal(0, 1, 600)
        costs *= 40 / costs.sum()
        costs[:12] += compiling * rng.dirichlet(np.ones(12))
        shown, true = forecasts(costs.cumsum(), np.arange(1, 601) / 600)
        assert len(shown) > 50
        errors += list(abs(np.log(shown / true))[true > 5])
    assert np.median(errors) < 0.15 and max(errors) < np.log(2.5)


@pytest.mark.parametrize("power", [0.3, 2, 3])
def test_a_pace_that_keeps_changing_gets_no_forecast(power):
    times = np.arange(1, 501) / 10
    assert forecasts(times, (times / 50) ** power).size == 0


@pytest.mark.parametrize("terminal", [False, True], ids=["lines", "bar"])
@pytest.mark.parametrize(("command", "forecast"), [("run", True), ("measure", True), ("size", False), ("parse", False)])
def test_only_work_of_known_length_shows_a_time_remaining(command, forecast, terminal, monkeypatch, capsys):
    clock = itertools.count()
    monkeypatch.setattr(_progress, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    with _progress.progress_bar(command, "parse") as report:
        for step in range(1, 51):
            report(step / 100)
    shown = capsys.readouterr().err
    assert f"{command} parse" in shown and ("remaining" in shown) == ("%" in shown) == forecast
    assert not forecast or terminal or "3% done, 3 s so far" in shown
