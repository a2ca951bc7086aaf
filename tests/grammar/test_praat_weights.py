"""The weight that each of Praat's decision strategies gives a ranking value, as its OTGrammar.cpp computes them."""

import numpy as np
import pytest

import vsa_bench as vsa

VALUES = [-2, 0.5, 3]


@pytest.mark.parametrize(
    ("strategy", "weights"),
    [
        ("HarmonicGrammar", VALUES),
        ("MaximumEntropy", VALUES),
        ("LinearOT", [0, 0.5, 3]),
        ("PositiveHG", [1, 1, 3]),
        ("ExponentialHG", np.exp(VALUES)),
        ("ExponentialMaximumEntropy", np.exp(VALUES)),
    ],
)
def test_each_strategy_has_its_own_weights(tmp_path, strategy, weights):
    constraints = " ".join(f'"C{number}" {value} {value} 1' for number, value in enumerate(VALUES))
    text = f'"ooTextFile"\n"OTGrammar 2"\n<{strategy}>\n0\n3 {constraints}\n0\n1 "in" 2 "a" 1 0 0 "b" 0 1 1\n'
    (path := tmp_path / "grammar.txt").write_text(text)
    assert list(vsa.read_tableaux(path).weights.values()) == pytest.approx(list(weights))
