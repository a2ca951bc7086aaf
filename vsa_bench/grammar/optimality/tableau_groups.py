"""Which rows of a file form one tableau, and what each tableau is called."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vsa_bench.errors import VsaError


@dataclass
class Entry:
    """A candidate's row."""

    row: int
    candidate: str
    hidden: str
    frequency: float
    violations: list[float]

    @property
    def name(self) -> tuple[str, str]:
        return self.candidate, self.hidden


Group = tuple[str, list[Entry]]


def numbered(inputs: Sequence[str]) -> tuple[list[str], list[str]]:
    """A name of its own for each tableau, as in x, y, x (2), and notes on the inputs that head several."""
    taken, uses, names = set(inputs), Counter[str](), []
    for given in inputs:
        uses[given] += 1
        while uses[given] > 1 and f"{given} ({uses[given]})" in taken:
            uses[given] += 1
        names.append(f"{given} ({uses[given]})" if uses[given] > 1 else given)
    several = [given for given, count in uses.items() if count > 1]
    more = f", as do {len(several) - 1:,} other inputs" * (len(several) > 1)
    return names, [f"{name!r} heads several tableaux{more}, so the later ones are numbered" for name in several[:1]]


def _runs(rows: list[tuple[str, Entry | None]]) -> Iterator[Group]:
    """Neighbouring rows with one input. Restated after blanks, and with an earlier candidate, it starts afresh."""
    blocks: list[Group] = []
    continued = False
    for given, entry in rows:
        if given and (continued or not blocks or given != blocks[-1][0]):
            blocks.append((given, []))
        blocks[-1][1].extend([entry] if entry else [])
        continued = not given
    latest, run, names = "", list[Entry](), set[tuple[str, str]]()
    for given, entries in blocks:
        own = {entry.name for entry in entries}
        if latest and (given != latest or own & names):
            yield latest, run
            run, names = [], set()
        latest = given
        run += entries
        names |= own
    if latest:
        yield latest, run


def _copies(run: list[Entry]) -> list[list[Entry]]:
    """Several tableaux, if the run lists all its candidates equally often with the same violations."""
    if 2 * len({entry.name for entry in run}) > len(run):
        return [run]
    alike = defaultdict(list)
    for entry in run:
        alike[entry.name, tuple(entry.violations)].append(entry)
    whole = len(alike) > 1 and len(set(map(len, alike.values()))) == 1
    return list(map(list, zip(*alike.values(), strict=True))) if whole else [run]


def grouped(rows: list[tuple[str, Entry | None]]) -> list[Group]:
    """Each tableau's input and candidates, from each row's input, which may be blank, and its candidate, if any.

    Where every row names its input, rows may be in any order: they join an earlier tableau that lacks their candidates.
    """
    runs = [(given, copy) for given, run in _runs(rows) for copy in _copies(run)]
    if not all(given for given, _ in rows):
        return runs
    groups: dict[tuple[str, int], list[Entry]] = {}
    first_free: Counter[tuple[str, tuple[str, str]]] = Counter()
    for given, run in runs:
        place = max((first_free[given, entry.name] for entry in run), default=0)
        groups.setdefault((given, place), []).extend(run)
        for entry in run:
            first_free[given, entry.name] = place + 1
    for (given, place), entries in groups.items():
        if place and len(entries) == 1 < len(groups[given, 0]):
            raise VsaError(
                f"row {entries[0].row} lists {entries[0].candidate!r} for {given!r} again, with no rival. If it "
                "belongs to the earlier tableau, move it there; if to another, give that one its own input"
            )
    return [(given, entries) for (given, _), entries in groups.items()]
