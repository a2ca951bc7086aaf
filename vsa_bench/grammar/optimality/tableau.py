"""An Optimality-Theoretic system (Smolensky 2012, 5.1.3), listed: inputs, their candidates, and violations."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from vsa_bench.checks import list_of
from vsa_bench.errors import VsaError, unknown_name
from vsa_bench.grammar.spelling import tidy

MAX_CONSTRAINTS = 2000
MAX_NUMBER = 1e15
"""Up to here, a float64 holds every whole number."""


def check_constraint_count(count: int) -> None:
    if not 1 <= count <= MAX_CONSTRAINTS:
        raise VsaError(f"there must be 1 to {MAX_CONSTRAINTS:,} constraints, not {count:,}")


def _numbers(values: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    """A read-only float64 array. A size of -1 in ``shape`` is free."""
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise VsaError(f"{what} must be numbers, in rows of one length") from None
    if array.ndim != len(shape) or len(array) != shape[0]:
        raise VsaError(
            f"{what} must have one {'row' if len(shape) > 1 else 'number'} for each of {shape[0]} candidates"
        )
    if not (np.abs(array) <= MAX_NUMBER).all():
        raise VsaError(f"{what} must be finite and at most {MAX_NUMBER:g}")
    array.flags.writeable = False
    return array


class Tableau:
    """The candidates for one input, with a row of violations for each.

    Where candidates have ``hidden`` structure, those with the same name sound alike: they are one observed
    output, and each carries that output's frequency.

    ``violations`` has shape (candidates, constraints), and ``frequencies`` (candidates,).

    >>> Tableau("/at/", ["a", "tat"], [[1, 0], [0, 1]], hidden=["[a]", "[tat]"]).label(1)
    'tat [tat]'
    """

    def __init__(
        self,
        input: str,
        candidates: Iterable[str],
        violations: Any,
        frequencies: Any = None,
        hidden: Iterable[str] | None = None,
    ) -> None:
        self.input, self.candidates = input, tuple(list_of(candidates, str, f"the candidates for {input!r}"))
        count = len(self.candidates)
        if not count:
            raise VsaError(f"the input {input!r} has no candidates")
        self.violations = _numbers(violations, (count, -1), f"the violations for {input!r}")
        given = np.zeros(count) if frequencies is None else frequencies
        self.frequencies = _numbers(given, (count,), f"the frequencies for {input!r}")
        if (self.frequencies < 0).any():
            raise VsaError(f"the frequencies for {input!r} cannot be negative")
        self.hidden = None if hidden is None else tuple(list_of(hidden, str, f"the hidden structures for {input!r}"))
        if self.hidden is not None and len(self.hidden) != count:
            raise VsaError(f"the input {input!r} needs one hidden structure for each of {count} candidates")

    def __repr__(self) -> str:
        return f"<Tableau for {self.input!r} with {len(self.candidates)} candidates>"

    def label(self, row: int) -> str:
        """The name of the candidate in this ``row``, with its hidden structure."""
        return self.candidates[row] if self.hidden is None else f"{self.candidates[row]} {self.hidden[row]}".strip()

    def outputs(self) -> list[tuple[list[int], float]]:
        """The rows of each observable output, and its frequency."""
        groups: dict[object, list[int]] = {}
        for row, name in enumerate(self.candidates):
            groups.setdefault(row if self.hidden is None else name, []).append(row)
        frequencies, outputs = self.frequencies.tolist(), []
        for rows in groups.values():
            stated = {frequencies[row] for row in rows} - {0}
            if len(stated) > 1:
                raise VsaError(
                    f"the hidden structures of {self.candidates[rows[0]]!r} for {self.input!r} have different "
                    "frequencies; give each the frequency of the output"
                )
            outputs.append((rows, max(stated, default=0.0)))
        return outputs


@dataclass(frozen=True, eq=False)
class Tableaux:
    """Tableaux that share their constraints.

    Args:
        constraints, short_names: In the order of the columns of violations.
        tableaux: One for each input.
        fixed, ranking, weights, notes: What a file may come with; see the attributes.

    >>> Tableaux(["Max", "Dep"], [Tableau("/at/", ["a", "tat"], [[1, 0], [0, 1]])]).column("Dep")
    1
    """

    constraints: Sequence[str]
    tableaux: Sequence[Tableau]
    short_names: Sequence[str] = ()
    fixed: Sequence[tuple[str, str]] = ()
    """Pairs of constraints, higher then lower, that every ranking must respect."""
    ranking: Sequence[Sequence[str]] | None = None
    weights: Mapping[str, float] | None = None
    """The ranking or the weights that a file came with, which serve when none are given."""
    notes: Sequence[str] = field(default=(), repr=False)
    """What the reader had to decide about the file."""

    def __post_init__(self) -> None:
        for field_name, kind_of in (("constraints", str), ("tableaux", Tableau), ("short_names", str)):
            object.__setattr__(self, field_name, list_of(getattr(self, field_name), kind_of, field_name))
        if not self.tableaux:
            raise VsaError("there are no tableaux")
        check_constraint_count(len(self.constraints))
        if len(self.short_names) > len(self.constraints):
            raise VsaError("there are more short names than constraints")
        if any(len(pair) != 2 for pair in self.fixed):
            raise VsaError("a fixed ranking is two constraints: the higher, then the lower")
        for kind, names in (
            ("constraint", map(tidy, self.constraints)),
            ("input", [each.input for each in self.tableaux]),
        ):
            name, count = Counter(names).most_common(1)[0]
            if count > 1:
                raise VsaError(f"the {kind} {name!r} is listed {count} times; give each its own name")
        for tableau in self.tableaux:
            if tableau.violations.shape[1] != len(self.constraints):
                raise VsaError(
                    f"the input {tableau.input!r} has violations of {tableau.violations.shape[1]} constraints, "
                    f"and {len(self.constraints)} are named"
                )

    @cached_property
    def _columns(self) -> dict[str, int]:
        uses = Counter(self.short_names)
        short = [(name, column) for column, name in enumerate(self.short_names) if name and uses[name] == 1]
        full = [(name, column) for column, name in enumerate(self.constraints)]
        return {tidy(name): column for name, column in short + full}

    def knows(self, name: str) -> bool:
        return tidy(name) in self._columns

    def column(self, name: str) -> int:
        """The place of a constraint, by its full or short name."""
        if not isinstance(name, str) or not self.knows(name):
            raise VsaError(unknown_name("constraint", name, self.constraints))
        return self._columns[tidy(name)]
