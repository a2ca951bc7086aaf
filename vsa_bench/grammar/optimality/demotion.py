"""Rankings by recursive constraint demotion, and the typology.

Each candidate is one bit of a large integer. Choosing winners gives every constraint a set of rivals that it
prefers to their winner and a set that it rejects, so a round of demotion is a few operations for each constraint.
"""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vsa_bench.checks import whole_number
from vsa_bench.errors import TooLarge, VsaError, check_memory
from vsa_bench.files import FilePath
from vsa_bench.grammar.optimality.evaluation import evaluate
from vsa_bench.grammar.optimality.tableau import Tableau, Tableaux
from vsa_bench.grammar.optimality.tableau_files import as_tableaux

MAX_LANGUAGES = 100_000
MAX_HIDDEN_CHOICES = 1_000_000
_MOST_CONFLICTS_SHOWN = 8
_MOST_REMEMBERED = 1024


def _bits(mask: int) -> list[int]:
    return [place for place, digit in enumerate(reversed(f"{mask:b}")) if digit == "1"]


class _Demands(NamedTuple):
    """What a choice of winners asks of a ranking."""

    rivals: int
    prefers: list[int]
    rejects: list[int]
    width: int
    """How many bits they take."""

    def joined(self, other: "_Demands") -> "_Demands":
        """These, and another's on the bits above."""
        shift = self.width
        prefers = [ours | theirs << shift for ours, theirs in zip(self.prefers, other.prefers, strict=True)]
        rejects = [ours | theirs << shift for ours, theirs in zip(self.rejects, other.rejects, strict=True)]
        return _Demands(self.rivals | other.rivals << shift, prefers, rejects, shift + other.width)

    def rankable(self, ranked: int) -> int:
        """The constraints, as bits, that prefer no rival which the ``ranked`` ones leave undefeated."""
        rivals = self._left_by(ranked)
        return sum(1 << column for column, preferred in enumerate(self.prefers) if not preferred & rivals)

    def _left_by(self, ranked: int) -> int:
        return self.rivals & ~functools.reduce(operator.or_, map(self.rejects.__getitem__, _bits(ranked)), 0)

    def undefeated(self) -> int:
        """The rivals that remain when every constraint that can be ranked has been."""
        return self._left_by(_demoted(self.rankable)[-1])


def _demoted(rankable: Callable[[int], int]) -> list[int]:
    """The constraints ranked before the first round of demotion, and after each. All are as high as they can be."""
    rounds = [0]
    while (ranked := rankable(rounds[-1])) != rounds[-1]:
        rounds.append(ranked)
    return rounds


class _Remembered(dict[int, int]):
    """The answers of a `rankable`. A search asks the same few questions many times over."""

    def __init__(self, rankable: Callable[[int], int]) -> None:
        self._rankable = rankable

    def __missing__(self, ranked: int) -> int:
        if len(self) == _MOST_REMEMBERED:
            self.clear()
        self[ranked] = answer = self._rankable(ranked)
        return answer


def _under_all(parts: tuple[_Remembered, ...]) -> _Remembered:
    return _Remembered(lambda ranked: functools.reduce(operator.and_, [part[ranked] for part in parts]))


def _all_joined(parts: Sequence[_Demands]) -> _Demands:
    """In halves, since joining one at a time would copy the first bits once for each part."""
    half = len(parts) // 2
    return _all_joined(parts[:half]).joined(_all_joined(parts[half:])) if half else parts[0]


class _Contest:
    """One tableau's candidates as bits."""

    def __init__(self, tableau: Tableau) -> None:
        check_memory(
            tableau.violations.size * len(tableau.candidates) / 4, f"comparing the candidates for {tableau.input!r}"
        )
        self.tableau, self.profiles = tableau, list(map(tuple, tableau.violations.tolist()))
        self._fewer_and_more = [self._sides(column) for column in tableau.violations.T.tolist()]

    @staticmethod
    def _sides(column: list[float]) -> dict[float, tuple[int, int]]:
        at = dict.fromkeys(sorted(column), 0)
        for row, marks in enumerate(column):
            at[marks] |= 1 << row
        sides, fewer, more = {}, 0, (1 << len(column)) - 1
        for marks, rows in at.items():
            more ^= rows
            sides[marks] = fewer, more
            fewer |= rows
        return sides

    def alike(self, rows: Iterable[int]) -> list[list[int]]:
        """These rows, in groups that have the same violations."""
        groups: dict[tuple[float, ...], list[int]] = {}
        for row in rows:
            groups.setdefault(self.profiles[row], []).append(row)
        return list(groups.values())

    def demands(self, winner: int, must_lose: int = 0) -> _Demands:
        """Candidates with the winner's violations win with it, unless their bits are in ``must_lose``."""
        prefers, rejects = zip(*map(operator.getitem, self._fewer_and_more, self.profiles[winner]), strict=True)
        for rows in (*prefers, *rejects):
            must_lose |= rows
        return _Demands(must_lose, list(prefers), list(rejects), len(self.profiles))


def _fixed_demands(system: Tableaux) -> _Demands:
    """A fixed ranking acts as a rival that the lower constraint prefers and only the higher rejects."""
    prefers, rejects = [0] * len(system.constraints), [0] * len(system.constraints)
    for bit, (higher, lower) in enumerate(system.fixed):
        rejects[system.column(higher)] |= 1 << bit
        prefers[system.column(lower)] |= 1 << bit
    demands = _Demands((1 << len(system.fixed)) - 1, prefers, rejects, len(system.fixed))
    if demands.undefeated():
        raise VsaError("the fixed rankings contradict each other")
    return demands


def _consistent_choices(
    start: _Demands, options: Sequence[Sequence[_Remembered]], exhaustive: bool
) -> Iterator[tuple[tuple[int, ...], list[int]]]:
    """Each way to take one option from every list that some ranking allows, with that ranking's rounds.

    The start and each option can be met alone. Lists are ``exhaustive`` if every ranking meets an option of each.
    Then a sole option left asks nothing new.
    """
    first, everything = _Remembered(start.rankable), (1 << len(start.prefers)) - 1
    waiting: list[tuple[int, int, tuple[_Remembered, ...], _Remembered]] = [(0, 0, (first,), first)]
    chosen, tries = [0] * (len(options) + 1), 0
    while waiting:
        depth, place, parts, rankable = waiting.pop()
        chosen[depth] = place
        if depth == len(options):
            yield tuple(chosen[1:]), _demoted(rankable.__getitem__)
            continue
        if not exhaustive and (tries := tries + len(options[depth])) > MAX_HIDDEN_CHOICES:
            raise TooLarge(f"no ranking was found in {MAX_HIDDEN_CHOICES:,} choices of hidden structure; use fit")
        allowed = []
        for place, option in enumerate(options[depth]):
            ranked = 0
            while (more := rankable[ranked] & option[ranked]) != ranked:
                ranked = more
            if ranked == everything:
                allowed.append(place)
        if exhaustive and len(allowed) == 1:
            waiting.append((depth + 1, allowed[0], parts, rankable))
        else:
            for place in reversed(allowed):
                joined = (*parts, options[depth][place])
                waiting.append((depth + 1, place, joined, _under_all(joined)))


def _strata(system: Tableaux, rounds: list[int]) -> list[list[str]]:
    return [[system.constraints[column] for column in _bits(new ^ old)] for old, new in itertools.pairwise(rounds)]


class Conflict(NamedTuple):
    input: str
    winner: str
    loser: str


@dataclass(frozen=True)
class Ranked:
    consistent: bool
    strata: list[list[str]]
    """Highest first. Any order within the strata picks the same winners. Empty if there is no ranking."""
    reason: str | None = None
    conflicts: list[Conflict] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _observed(system: Tableaux) -> tuple[list[list[int]], list[str]]:
    """The rows of each tableau's most frequent output, none where it has none, and notes on ties."""
    if not any(tableau.frequencies.any() for tableau in system.tableaux):
        if system.ranking is None and system.weights is None:
            raise VsaError("no candidate has a frequency; mark each winner with 1 in the third column")
        note = "there are no frequencies, so the winners are those of the file's own grammar, where it picks just one"
        return [each.rows if len(each.rows) == 1 else [] for each in evaluate(system)], [note]
    observed, notes = [], []
    for tableau in system.tableaux:
        outputs = tableau.outputs()
        rows, highest = max(outputs, key=lambda output: output[1])
        observed.append(rows if highest else [])
        if highest and sum(frequency == highest for _, frequency in outputs) > 1:
            first = tableau.candidates[rows[0]]
            notes.append(f"outputs of {tableau.input!r} tie in frequency; the first, {first!r}, is taken as the winner")
    return observed, notes


def rank(system: Tableaux | FilePath) -> Ranked:
    """A ranking under which each input's most frequent output wins alone, or the reason that there is none.

    ``system`` is the tableaux, or the path of their file.

    >>> rank("examples/syllables.txt").strata
    [['Onset', 'NoCoda'], ['Dep'], ['Max']]
    """
    observed, notes = _observed(system := as_tableaux(system))
    parts, known, open_options = [_fixed_demands(system)], [], []
    for tableau, rows in zip(system.tableaux, observed, strict=True):
        if rows:
            contest, losers = _Contest(tableau), (1 << len(tableau.candidates)) - 1 - sum(1 << row for row in rows)
            options = [contest.demands(group[0], losers) for group in contest.alike(rows)]
            if len(options) == 1:
                parts += options
                known.append((tableau, rows[0]))
            else:
                open_options.append([_Remembered(each.rankable) for each in options if not each.undefeated()])
    demands = _all_joined(parts)
    if undefeated := demands.undefeated():
        return Ranked(False, [], *_explained(system.fixed, known, demands._replace(rivals=undefeated)), notes)
    for _, rounds in _consistent_choices(demands, open_options, exhaustive=False):
        return Ranked(True, _strata(system, rounds), notes=notes)
    return Ranked(False, [], "no choice of hidden structures lets every observed output win", notes=notes)


def _least_conflict(stuck: _Demands) -> int:
    """Rivals that no ranking defeats, with none to spare. Ever smaller blocks are left out while that holds."""
    for power in reversed(range(stuck.width.bit_length())):
        for block in dict.fromkeys(bit >> power for bit in _bits(stuck.rivals)):
            left_out = ((1 << (1 << power)) - 1) << (block << power)
            if rest := stuck._replace(rivals=stuck.rivals & ~left_out).undefeated():
                stuck = stuck._replace(rivals=rest)
    return stuck.rivals


def _explained(
    fixed: Sequence[tuple[str, str]], winners: list[tuple[Tableau, int]], stuck: _Demands
) -> tuple[str, list[Conflict]]:
    """Losers that nothing rejects or, failing those, a set of pairs that conflict with none to spare."""
    in_order = (
        Conflict(tableau.input, tableau.label(winner), tableau.label(row))
        for tableau, winner in winners
        for row in range(len(tableau.candidates))
    )
    pairs = dict(enumerate(in_order, len(fixed)))
    hopeless = stuck.rivals
    for rejected in stuck.rejects:
        hopeless &= ~rejected
    twins = hopeless
    for preferred in stuck.prefers:
        twins &= ~preferred
    if hopeless:
        blamed, lead = _bits(twins) + _bits(hopeless & ~twins), ""
    else:
        blamed, lead = _bits(_least_conflict(stuck)), "these cannot all hold: "

    def described(bit: int) -> str:
        if bit not in pairs:
            return "{} is fixed above {}".format(*fixed[bit])
        given, winner, loser = pairs[bit]
        if not hopeless:
            return f'for "{given}", "{winner}" beats "{loser}"'
        relation = "has the same violations as" if twins >> bit & 1 else "is on no constraint worse than"
        return f'for "{given}", the loser "{loser}" {relation} the winner "{winner}"'

    more = f"; and {len(blamed) - _MOST_CONFLICTS_SHOWN} more" * (len(blamed) > _MOST_CONFLICTS_SHOWN)
    reason = lead + "; ".join(map(described, blamed[:_MOST_CONFLICTS_SHOWN])) + more
    return reason, [pairs[bit] for bit in blamed if bit in pairs]


@dataclass(frozen=True)
class Language:
    winners: dict[str, list[str]]
    """For each input. Candidates with the same violations win together."""
    strata: list[list[str]]
    """A ranking that gives this language."""


def typology(system: Tableaux | FilePath, limit: int = MAX_LANGUAGES) -> list[Language]:
    """Every language that some ranking gives. Winners are added one input at a time, while a ranking exists.

    ``system`` is the tableaux, or the path of their file. More languages than ``limit`` are an error.

    >>> {"/ap/": ["ʔa"], "/ʃat/": ["ʃa"]} in [language.winners for language in typology("examples/syllables.txt")]
    True
    """
    system, limit = as_tableaux(system), whole_number(limit, "the limit on languages", 1, 10**12)
    options, labels = [], []
    for contest in map(_Contest, system.tableaux):
        demanded = ((rows, contest.demands(rows[0])) for rows in contest.alike(range(len(contest.profiles))))
        contenders = [(rows, demands) for rows, demands in demanded if not demands.undefeated()]
        options.append([_Remembered(demands.rankable) for _, demands in contenders])
        labels.append([[contest.tableau.label(row) for row in rows] for rows, _ in contenders])
    fixed, depth = _fixed_demands(system), 0
    # More inputs never give fewer languages, so a typology that is too large shows itself on the first few.
    while depth < len(options):
        depth = min(len(options), 2 * depth + 1)
        found = list(itertools.islice(_consistent_choices(fixed, options[:depth], exhaustive=True), limit + 1))
        if len(found) > limit:
            raise TooLarge(f"the typology has more than {limit:,} languages; use fewer inputs, or raise the limit")
        check_memory(50 * len(found) * len(options), "the typology", "use fewer inputs")
    inputs = [tableau.input for tableau in system.tableaux]
    return [
        Language(dict(zip(inputs, map(operator.getitem, labels, chosen), strict=True)), _strata(system, rounds))
        for chosen, rounds in found
    ]
