"""Representational formats and relational faithfulness (Smolensky 2012, 3.1, 3.2 and 5.3.3)."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.vector import Vector
from vsa_bench.checks import expected, one_of
from vsa_bench.errors import VsaError
from vsa_bench.structures.codec import a_scheme
from vsa_bench.structures.products import check_sequence

Arguments = tuple[Hashable, ...]
Constituent = tuple[Arguments, str]
"""A filler and its role: some arguments, and the name of the relation in which they stand."""


@dataclass(frozen=True)
class Relation:
    """A relation that holds within structures. Call it on a structure for its elements.

    Args:
        name: Different from the others in a `Format`.
        holds: Gives a structure's arguments that stand in the relation: tuples or, at arity 1, bare values.
        input_weight, output_weight: The cost of an element that only the input has, and that only the output has.

    >>> next_to = Relation("next-to", lambda string: zip(string, string[1:]))
    >>> next_to("CAB")
    [('A', 'B'), ('C', 'A')]
    >>> next_to.weighted(3, 1).input_weight
    3
    """

    name: str
    holds: Callable[[Any], Iterable[Hashable]]
    input_weight: float = 1.0
    """The cost of each element that the input has and the output lacks."""
    output_weight: float = 1.0
    """The cost of each element that the output has and the input lacks."""

    def __post_init__(self) -> None:
        expected(self.holds, Callable, "a function that gives a relation's tuples")
        for weight in (self.input_weight, self.output_weight):
            if not (isinstance(weight, Real) and 0 < float(weight) < math.inf):
                raise VsaError(f"the weights of the relation {self.name!r} must be positive and finite, not {weight!r}")

    def __call__(self, structure: Any) -> list[Arguments]:
        """R(s): each element once, in a repeatable order."""
        return sorted({each if isinstance(each, tuple) else (each,) for each in self.holds(structure)}, key=repr)

    def weighted(self, input_weight: float, output_weight: float) -> "Relation":
        """A copy with another ``input_weight`` and ``output_weight``."""
        return replace(self, input_weight=input_weight, output_weight=output_weight)


def _string(structure: Any) -> list[Any]:
    symbols = expected(structure, Iterable, "a string or a list of symbols")
    return [expected(symbol, Hashable, "a symbol") for symbol in symbols]


# The relations of 3.1.2 on any sequence. Positions count from 1.
OCCURS = Relation("occurs", lambda string: zip(_string(string)))
FROM_LEFT = Relation("from-left", lambda string: enumerate(_string(string), 1))
FROM_RIGHT = Relation("from-right", lambda string: enumerate(_string(string)[::-1], 1))


class Violations(NamedTuple):
    deleted: int
    inserted: int


class Format:
    """A filler-role decomposition whose roles are ``relations`` (3.1.1), each a `Relation`.

    >>> letters = Format([OCCURS.weighted(3, 1), FROM_LEFT])
    >>> letters.bindings("A")
    [(('A',), 'occurs'), ((1, 'A'), 'from-left')]
    >>> letters.violations("CAB", "AB")["from-left"]
    Violations(deleted=3, inserted=2)
    >>> letters.harmony("CAB", "AB")
    -8.0
    """

    def __init__(self, relations: Iterable[Relation]) -> None:
        self.relations: dict[str, Relation] = {}
        for relation in expected(relations, Iterable, "a list of relations"):
            if expected(relation, Relation, "a Relation").name in self.relations:
                raise VsaError(f"two relations are named {relation.name!r}")
            self.relations[relation.name] = relation
        if not self.relations:
            raise VsaError("a format needs at least one relation")

    def bindings(self, structure: Any) -> list[Constituent]:
        """The constituents of a ``structure``: each some arguments, and the name of their relation."""
        return [(arguments, name) for name, relation in self.relations.items() for arguments in relation(structure)]

    def violations(self, given: Any, output: Any) -> dict[str, Violations]:
        """By relation, its two faithfulness constraints (3.1.3) for the input ``given`` and an ``output``."""
        sets = {name: (set(relation(given)), set(relation(output))) for name, relation in self.relations.items()}
        return {name: Violations(len(wanted - made), len(made - wanted)) for name, (wanted, made) in sets.items()}

    def harmony(self, given: Any, output: Any) -> float:
        """Relational faithfulness Harmony (3.1.4): 0 if the ``output`` is faithful to ``given``, else negative."""
        counts = zip(self.relations.values(), self.violations(given, output).values(), strict=True)
        return 0.0 - sum(r.input_weight * count.deleted + r.output_weight * count.inserted for r, count in counts)

    def rewards(self, given: Any, constituents: Iterable[Constituent]) -> np.ndarray:
        """What each constituent adds to an output's Harmony. An output's sum is `harmony` + `network_offset`."""
        wanted, rewards = set(self.bindings(given)), []
        for arguments, name in constituents:
            one_of(name, "relation", self.relations)
            relation = self.relations[name]
            rewards.append(relation.input_weight if (arguments, name) in wanted else -relation.output_weight)
        return np.array(rewards, float)

    def distance_offset(self, given: Any) -> float:
        """The kappa of Theorem 3.2.3."""
        relations = self.relations.values()
        return sum(len(r(given)) * (r.input_weight - r.output_weight) ** 2 / r.output_weight for r in relations) / 4

    def network_offset(self, given: Any) -> float:
        """The kappa prime of Theorem 5.3.3."""
        return sum(relation.input_weight * len(relation(given)) for relation in self.relations.values())


class FormatCodec:
    """The realisation that a format induces (3.2.1), scaled as in Theorem 3.2.3.

    It is orthonormal (3.2.2), and the theorems exact, in ``tpr:fillers=orthonormal`` with a role for each
    relation. In other schemes they hold up to crosstalk. Each argument gets a fresh symbol when first met.

    Args:
        scheme: Holds the vectors.
        relations: A `Format`, or its relations.

    >>> import vsa_bench as vsa
    >>> codec = FormatCodec(vsa.scheme("tpr:fillers=orthonormal:role_dim=1", 8), [OCCURS.weighted(3, 1)])
    >>> codec.encode("CAB") == codec.encode("ABC")
    True
    >>> [points.shape for points in codec.points("CAB", ["AB", "A"])]
    [(8,), (2, 8)]
    >>> round(codec.harmony_by_distance("CAB", "AB"), 3), round(codec.harmony_by_network("CAB", "AB"), 3)
    (-3.0, -3.0)
    """

    def __init__(self, scheme: Scheme, relations: Format | Iterable[Relation]) -> None:
        self.scheme = a_scheme(scheme)
        self.format = relations if isinstance(relations, Format) else Format(relations)
        self.roles = scheme.codebook(self.format.relations, scheme.roles(len(self.format.relations)))
        self._symbols: dict[Hashable, Vector] = {}

    def constituent(self, arguments: Arguments, relation: str) -> Vector:
        """The relation's role bound to each argument, quoted by its place so that (a, b) differs from (b, a)."""
        scheme, bound = self.scheme, self.roles[relation]
        if len(arguments) > 1:
            check_sequence(scheme, 1 + len(arguments))
        for place, argument in enumerate(arguments):
            if argument not in self._symbols:
                self._symbols[argument] = scheme.symbols(1)[0]
            bound = scheme.bind(bound, scheme.quote(self._symbols[argument], place))
        return bound

    def encode(self, structure: Any) -> Vector:
        """One vector: the plain superposition of the constituents of a ``structure``."""
        return self.scheme.superpose([self.constituent(*each) for each in self.format.bindings(structure)])

    def points(self, given: Any, outputs: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Points of the real embedding, before any threshold.

        Returns t for the input ``given``, of shape (components,), and s for n ``outputs``, of shape (n, components).
        """
        structures = [self.format.bindings(structure) for structure in (given, *outputs)]
        columns = {each: place for place, each in enumerate(dict.fromkeys(c for one in structures for c in one))}
        lengths = np.zeros((len(structures), len(columns)))
        for row, constituents in enumerate(structures):
            for each in constituents:
                relation = self.format.relations[each[1]]
                scaling = 1.0 if row else (relation.input_weight / relation.output_weight + 1) / 2  # 2.2.6
                lengths[row, columns[each]] = scaling * math.sqrt(2 * relation.output_weight)
        units = self.scheme.embed([self.constituent(*each) for each in columns]).astype(np.float64)
        points = lengths @ (units / np.maximum(np.linalg.norm(units, axis=1, keepdims=True), 1e-30))
        return points[0], points[1:]

    def harmony_by_distance(self, given: Any, output: Any) -> float:
        """Theorem 3.2.3: ``-|t - s|^2 / 2 + kappa``, for the `points` of the input ``given`` and an ``output``."""
        target, (state,) = self.points(given, [output])
        return float(-np.sum((target - state) ** 2) / 2 + self.format.distance_offset(given))

    def harmony_by_network(self, given: Any, output: Any) -> float:
        """Theorem 5.3.3: a linear network's faithfulness Harmony, ``s . t - |s|^2 / 2``, less kappa prime.

        t and s are the `points` of the input ``given`` and an ``output``.
        """
        target, (state,) = self.points(given, [output])
        return float(state @ target - state @ state / 2 - self.format.network_offset(given))
