"""Word-by-word parsing: early commitment leads down a garden path, and moderate commitment does not.

"Horses raced past" usually goes on as a main clause ("... quickly"), and rarely as a noun phrase with a reduced
relative clause ("... fell"). The network hears one word at a time. Its *commitment*, 1 - lambda, is the pull toward
one discrete analysis. Run it with ``python examples/garden_path.py``.
"""

import itertools

import numpy as np

from vsa_bench.harmony import HarmonicGrammar, Simulation

MAIN_CLAUSE = {
    "word 1": "horses",
    "word 2": "raced",
    "word 3": "past",
    "word 4": "quickly",
    "verb": "past tense",
    "subject": "N",
    "predicate": "V P Adv",
}
REDUCED_RELATIVE = MAIN_CLAUSE | {"word 4": "fell", "verb": "participle", "subject": "N V P", "predicate": "V"}
LINKS = [
    ("word 2", "verb"),
    ("verb", "subject"),
    ("verb", "predicate"),
    ("subject", "predicate"),
    ("predicate", "word 4"),
]
PREFERENCE = 0.2
"""The Harmony that the commoner analysis has beyond the other."""

MODERATE, EARLY = 0.7, 0.95
"""The commitment from the second word on. After the last word, it rises to 1."""
STEPS_A_WORD = 100
INPUT = 2.0


def attachment_grammar() -> HarmonicGrammar:
    """Each link that either analysis has earns 1."""
    analyses = MAIN_CLAUSE, REDUCED_RELATIVE
    allowed = {role: list(dict.fromkeys(each[role] for each in analyses)) for role in MAIN_CLAUSE}
    links = {((each[one], one), (each[other], other), 1) for each in analyses for one, other in LINKS}
    fillers = dict.fromkeys(itertools.chain(*allowed.values()))
    return HarmonicGrammar(fillers, allowed, {"past tense/verb": PREFERENCE}, sorted(links), allowed=allowed)


def listen(sentence: dict[str, str], commitment: float, runs: int = 200, seed: int = 0) -> tuple[list[float], float]:
    """The right reading's share of the verb's activation after each word, and the share of runs that end right."""
    grammar, heard, course = attachment_grammar(), {}, []
    network = Simulation(grammar, runs=runs, dynamics="lotka-volterra", temperature=0.005, seed=seed)
    readings = {filler: grammar.index((filler, "verb")) for filler in ("past tense", "participle")}
    for number in range(1, 5):
        heard[sentence[f"word {number}"], f"word {number}"] = INPUT
        network.advance(STEPS_A_WORD, input=heard, lam=1 - commitment if number > 1 else 0.5)
        mean = np.mean(network.activations, axis=0)
        course.append(float(mean[readings[sentence["verb"]]] / mean[list(readings.values())].sum()))
    network.advance(3 * STEPS_A_WORD, lam=(1 - commitment, 0, 0))
    return course, sum(count for state, _, count in network.result().outcomes if state == sentence) / runs


if __name__ == "__main__":
    print(f"{'commitment':<12}{'last word':<11}{'right reading, after each word':<32}parsed")
    for commitment, sentence in itertools.product((0.5, MODERATE, 0.9, EARLY, 0.98), (MAIN_CLAUSE, REDUCED_RELATIVE)):
        course, parsed = listen(sentence, commitment)
        print(f"{commitment:<12}{sentence['word 4']:<11}{'  '.join(f'{each:.2f}' for each in course):<32}{parsed:.0%}")
