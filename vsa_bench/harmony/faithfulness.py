"""Relational faithfulness to an input structure, as biases and weights (Smolensky 2012, 5.3.3)."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from vsa_bench.checks import one_of
from vsa_bench.errors import VsaError
from vsa_bench.harmony.grammar import HarmonicGrammar
from vsa_bench.structures.relations import Arguments, Format, Relation

MAX_BINDINGS = 1000
_BLANK = "\0"
_TRIED = 16  # whole states, on which the pieces must add up


def _elements(relation: Relation, string: Sequence[str]) -> Iterator[Arguments]:
    """With any repeats, and without those that rest on a blank."""
    elements = (each if isinstance(each, tuple) else (each,) for each in relation.holds(string))
    return (each for each in elements if _BLANK not in each)


def _terms(
    grammar: HarmonicGrammar, relation: Relation, given: Sequence[str], empty: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """One relation's biases and weights, found by showing it each binding, and each pair, among blanks."""
    wanted = Counter(_elements(relation, given))
    for element, count in wanted.most_common(1):
        if count > 1:
            raise VsaError(
                f"the input has {element} {count} times in the relation {relation.name!r}, and a network's "
                "faithfulness needs each element once; give repeats their own names, or leave the relation out"
            )
    roles = grammar.role_index.tolist()
    fillers = [_BLANK if name == empty else name for name in map(grammar.fillers.__getitem__, grammar.filler_index)]

    def supplied(*bindings: int) -> set[Arguments]:
        string = [_BLANK] * len(grammar.roles)
        for binding in bindings:
            string[roles[binding]] = fillers[binding]
        return set(_elements(relation, string))

    def reward(elements: set[Arguments]) -> float:
        return sum(relation.input_weight if each in wanted else -relation.output_weight for each in elements)

    always = supplied()
    alone = [supplied(binding) - always for binding in range(len(grammar))]
    bias, weights = np.array([reward(each) for each in alone], float), np.zeros((len(grammar), len(grammar)))
    tried = np.random.default_rng(0).integers(grammar.starts[:-1], grammar.starts[1:], (_TRIED, len(grammar.roles)))
    states = [(state, always.union(*(alone[i] for i in state))) for state in map(set, tried.tolist())]
    for i in range(len(grammar)):
        for j in range(grammar.starts[roles[i] + 1], len(grammar)):
            weights[i, j] = -2 * relation.output_weight * len(alone[i] & alone[j])
            if joint := supplied(i, j).difference(always, alone[i], alone[j]):
                weights[i, j] += reward(joint)
                for state, counted in states:
                    if i in state and j in state:
                        counted |= joint
    for state, counted in states:
        if wrong := counted ^ supplied(*state):
            raise VsaError(
                f"the relation {relation.name!r} is beyond a second-order grammar: each element must rest on one "
                f"filler or two, whatever the others are, and {min(wrong, key=repr)} does not"
            )
    bias[: grammar.starts[1]] += reward(always) - reward(set(wanted))  # kappa prime, so that a faithful state gains 0
    return bias, weights + weights.T


def faithful(
    grammar: HarmonicGrammar, relations: Format, given: Sequence[str], empty: str | None = None
) -> HarmonicGrammar:
    """The grammar with faithfulness to ``given`` added to its Harmony.

    A state is read as the string of its fillers, in the order of the roles; the filler ``empty`` holds a place
    and stands in no relation. What a state gains is ``relations.harmony(given, string)``, if each element of a
    relation arises once. An element that two fillers each supply is a vector of twice the length, and costs what
    it would in the network.

    >>> from vsa_bench.structures import FROM_LEFT
    >>> copying = faithful(HarmonicGrammar(["A", "B"], ["1", "2"]), Format([FROM_LEFT]), "AB")
    >>> copying.harmony({"1": "A", "2": "B"}) > copying.harmony({"1": "B", "2": "A"})
    True
    """
    if not (isinstance(grammar, HarmonicGrammar) and isinstance(relations, Format) and isinstance(given, Sequence)):
        raise VsaError("faithful takes a HarmonicGrammar, a Format, and a string or list of symbols")
    if len(grammar) > MAX_BINDINGS:
        raise VsaError(f"faithfulness looks at every pair of bindings, so it takes at most {MAX_BINDINGS:,}")
    if empty is not None:
        one_of(empty, "filler", grammar.fillers)
    given = [_BLANK if symbol == empty else symbol for symbol in given]
    terms = [_terms(grammar, relation, given, empty) for relation in relations.relations.values()]
    bias, weights = (np.sum(parts, axis=0) for parts in zip(*terms, strict=True))
    return grammar.reweighted(grammar.bias, grammar.weights + weights).with_input(bias)
