"""Small tables of findings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

_MOST_COLUMNS = 4


class TableEntry(NamedTuple):
    text: str
    detail: str = ""
    """Its 95% interval, and anything else that goes in brackets."""
    leads: bool = False

    def __str__(self) -> str:
        return self.text + f" ({self.detail})" * bool(self.detail)


@dataclass
class FindingTable:
    """Rivals, best first, against the cases in which they were compared. Rivals are schemes, if there are several."""

    caption: str
    kind: str
    """What the rivals are."""
    rivals: list[str]
    cases: list[str]
    entries: Mapping[tuple[str, str], TableEntry]

    @property
    def _turned(self) -> bool:
        return len(self.cases) > max(_MOST_COLUMNS, len(self.rivals))

    @property
    def header(self) -> list[str]:
        return ["", *self.rivals] if self._turned else [self.kind, *(case or "value" for case in self.cases)]

    @property
    def lines(self) -> list[tuple[str, list[TableEntry]]]:
        """Each has a name, and an entry for each column."""
        grid = [[self.entries.get((rival, case), TableEntry("-")) for case in self.cases] for rival in self.rivals]
        if self._turned:
            return [(case, [line[n] for line in grid]) for n, case in enumerate(self.cases)]
        return list(zip(self.rivals, grid, strict=True))

    def leaders(self, case: str) -> list[str]:
        return [rival for rival in self.rivals if (rival, case) in self.entries and self.entries[rival, case].leads]

    def sentences(self) -> list[str]:
        """The same as text, with a sentence for each case."""

        def figures(case: str) -> str:
            present = (rival for rival in self.rivals if (rival, case) in self.entries)
            return ", ".join(f"{self.entries[rival, case]}" + f" for {rival}" * bool(rival) for rival in present)

        return [f"{', '.join(filter(None, [self.caption, case]))}: {figures(case)}." for case in self.cases]
