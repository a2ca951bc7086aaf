import itertools

import numpy as np
import pytest

from vsa_bench.harmony import HarmonicGrammar


@pytest.fixture(params=["harmonium", "projected", "mean-field", "lotka-volterra", "polynomial"])
def dynamics(request):
    return request.param


@pytest.fixture
def ldnet():
    """The example of LDNet's manual, with two legal trees."""
    fillers, roles = ["Al", "Is", "S", "S2"], ["left", "right", "root"]
    bias = {(filler, role): -2 if role == "root" else -1 for filler in fillers for role in roles}
    pairs = [("Al/left", "S/root"), ("Is/right", "S/root"), ("Is/left", "S2/root"), ("Al/right", "S2/root")]
    return HarmonicGrammar(fillers, roles, bias, [(*pair, 2) for pair in pairs])


class Listed:
    """A random grammar of 3 fillers and 3 roles, with every state's Harmony summed from the lists."""

    def __init__(self):
        rng, fillers, roles = np.random.default_rng(4), ["a", "b", "c"], ["x", "y", "z"]
        names = [f"{filler}/{role}" for role in roles for filler in fillers]
        self.bias = {name: rng.normal() for name in names}
        self.weights = [(*pair, rng.normal()) for pair in itertools.combinations_with_replacement(names, 2)]
        self.grammar = HarmonicGrammar(fillers, roles, self.bias, self.weights)
        self.states = [dict(zip(roles, choice, strict=True)) for choice in itertools.product(fillers, repeat=3)]
        self.harmonies = [self.harmony(state) for state in self.states]

    def harmony(self, state):
        held = {f"{filler}/{role}" for role, filler in state.items()}
        return sum(self.bias[name] for name in held) + sum(w for a, b, w in self.weights if {a, b} <= held)


@pytest.fixture(scope="session")
def listed():
    return Listed()
