"""Tongue twisters: an error keeps a trace of the sound that was meant.

A speaker plans "pin bin bin pin", and a habit of alternating pulls toward "pin bin pin bin". Speech starts before the
network has become fully discrete, so each onset is a blend, and the blend sets its voice onset time (VOT). A [p] said
for a /b/ comes out a little more like [b] than a [p] that was meant. Run it with ``python examples/tongue_twister.py``.
"""

import itertools

import numpy as np

from vsa_bench.harmony import HarmonicGrammar, Simulation

TWISTERS = ("pbbp", "bppb")
VOT = {"b": 10.0, "p": 70.0}
"""In milliseconds: round figures for English."""
ONSETS = ["1", "2", "3", "4"]
PLAN, ALTERNATION = 0.5, 0.5
"""The input to each sound that is meant, and the reward for neighbours that differ."""


def speak(twister: str, discrete: bool, runs: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The sound heard at each onset, and its VOT, both of shape (runs, onsets)."""
    habit = [((a, one), (b, other), ALTERNATION) for one, other in itertools.pairwise(ONSETS) for a, b in ("pb", "bp")]
    grammar = HarmonicGrammar(VOT, ONSETS, weights=habit, input=dict.fromkeys(zip(twister, ONSETS, strict=True), PLAN))
    network = Simulation(grammar, runs=runs, dynamics="lotka-volterra", seed=seed)
    network.advance(100, lam=1, temperature=0.3)  # noisy planning
    network.advance(400, lam=0.02, temperature=0.02)  # in fast speech, commitment comes all at once
    if discrete:
        network.advance(400, lam=0)
    blends = network.activations.reshape(runs, len(ONSETS), len(VOT))
    return np.array(list(VOT))[blends.argmax(axis=2)], blends @ list(VOT.values()) / blends.sum(axis=2)


def productions(discrete: bool = False, runs: int = 500, seed: int = 0) -> dict[tuple[str, str], np.ndarray]:
    """The VOTs over both twisters, by the sound that was meant and the sound that was heard."""
    spoken = [speak(twister, discrete, runs, seed + number) for number, twister in enumerate(TWISTERS)]
    heard, times = map(np.array, zip(*spoken, strict=True))
    meant = np.array(list(map(list, TWISTERS)))[:, None]
    return {(a, b): times[(meant == a) & (heard == b)] for a, b in itertools.product(VOT, VOT)}


if __name__ == "__main__":
    for name, discrete in (("Speaking from a blend", False), ("Control: from a discrete state", True)):
        print(f"{name}\n  meant  heard  onsets  VOT in ms, with its 95% interval")
        for (meant, heard), times in productions(discrete).items():
            spread = 1.96 * times.std() / np.sqrt(len(times))
            print(f"  {meant:<7}{heard:<7}{len(times):<8}{times.mean():.1f} ± {spread:.1f}")
