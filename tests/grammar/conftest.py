import nltk
import pytest

from vsa_bench.grammar.rewriting import chart


@pytest.fixture
def no_chart(monkeypatch):
    """Makes every chart parser fail."""

    def refuse(*_, **__):
        raise AssertionError("a chart parser was called")

    monkeypatch.setattr(chart, "accepts", refuse)
    monkeypatch.setattr(nltk.parse.chart.Chart, "__init__", refuse)
    monkeypatch.setattr(nltk.ViterbiParser, "parse", refuse)
