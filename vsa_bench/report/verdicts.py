"""The table of verdicts: for each situation that an experiment names, the scheme to use and what it gives."""

import math
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from vsa_bench.algebra.task import Result
from vsa_bench.experiments.cell import ANY_SCHEME
from vsa_bench.experiments.results import cheapest, percent
from vsa_bench.report.findings import value_entry
from vsa_bench.report.series import Figure, Panel
from vsa_bench.report.standings import Standing, ranked_spots, standings
from vsa_bench.report.words import briefly, readable

HEADINGS = ("Situation", "Best", "Holds", "Of the limit", "Runner-up", "The catch")
_SLOW = 10  # times as long as is usual among the winners of the same task
_LARGER = 1.1


@dataclass(frozen=True)
class Verdict:
    """One row of the table, as text."""

    situation: str
    best: str
    holds: str
    share: str = "-"
    runner_up: str = "-"
    catch: str = ""
    set_up: str = ""
    """The size, shape and quantisation at which the best scheme does so."""
    section: int = 0
    """The number of its section, from 1."""

    @property
    def cells(self) -> tuple[str, ...]:
        """In the order of `HEADINGS`."""
        return self.situation, self.best, self.holds, self.share, self.runner_up, self.catch or "-"


@dataclass
class _Entrant:
    """A scheme at the hardest point that it surely manages."""

    name: str
    leads: bool
    amount: str
    """How far along the axis that is, or else its value."""
    holds: str
    row: Result
    """The nearest that ran."""
    share: float | None = None
    fails: bool = False


def _load(figure: Figure, items: str, size: float | None) -> str:
    return f"{items} {figure.items_name}" + (f" in {readable(math.ceil(size))} bytes" if size else "")


def _at_crossing(figure: Figure, panel: Panel, standing: Standing) -> _Entrant:
    crossing, sign = standing.crossing, 1 if standing.crossing.falling else -1
    (crossed,) = (each for each in panel.crossings if each.sweep.scheme == standing.scheme)
    ran = sorted(crossed.rows, key=lambda pair: sign * pair[0])
    sure = crossing.low if crossing.falling else crossing.high
    if standing.never:
        return _Entrant(standing.scheme, False, "none", "", ran[0][1], fails=True)
    guess = crossing.value if crossing.value is not None and crossing.located else ran[0][0]
    place = guess if sure is None else sure
    if figure.x in ("items", "vocab", "dim", "real_dim", "bytes"):
        place = sign * math.floor(sign * place + 1e-9)
    row = next((row for at, row in reversed(ran) if sign * at <= sign * place), ran[0][1])

    def there(column: str) -> float | None:
        known = [(sign * at, each[column]) for at, each in ran if isinstance(each.get(column), int | float)]
        return float(np.interp(sign * place, np.array(known)[:, 0], np.array(known)[:, 1])) if known else None

    bounded = crossing.value is None or not crossing.located
    doubt = "perhaps " if sure is None else ("at least " if crossing.falling else "at most ") * bounded
    amount = doubt + readable(place, 3)
    size = place if figure.x == "bytes" else row.get("budget_bytes") or there("bytes")
    holds = _load(figure, amount if figure.x == "items" else readable(row["items"]), size)
    holds += f", with {panel.x_name} {amount}" * (
        figure.x not in ("items", "bytes") or (figure.x == "bytes" and bool(doubt))
    )
    return _Entrant(standing.scheme, standing.leads, amount, holds, row, there("limit_share"))


def _at_last_place(figure: Figure, panel: Panel) -> Iterator[_Entrant]:
    """Where nothing crosses a level, as in a search for sizes, schemes are compared at the end of the axis."""
    place = max(panel.curves.values(), key=len)[-1].place
    spots = {name: spot for name, curve in panel.curves.items() for spot in curve if spot.place == place}
    for name, leads in ranked_spots(figure, spots).items():
        row = cheapest(spots[name].row) if figure.y == "quantized_bytes" else spots[name].row
        amount, holds = value_entry(figure, spots[name]).text, _load(figure, readable(row["items"]), row["bytes"])
        holds += f", with {figure.y_name} {amount}" * ("target" not in spots[name].row)
        holds += f", at {place}" * (bool(place) and figure.x not in ("items", "bytes"))
        yield _Entrant(name, leads, amount, holds, row, row.get("limit_share"))


def _cost(entrant: _Entrant) -> tuple[float, bool]:
    """Of schemes that tie, the best has the smallest codebook and roles, and then needs no quantising."""
    stored = sum(entrant.row.get(key) or 0 for key in ("codebook_bytes", "role_bytes"))
    return round(math.log2(1 + stored)), bool(entrant.row.get("quantize"))


def _runner_up(others: list[_Entrant]) -> str:
    tied, behind = [each.name for each in others if each.leads], [each for each in others if not each.leads]
    phrases = [f"{briefly(tied)} tie{'s' * (len(tied) == 1)}"] if tied else []
    if behind and not behind[0].fails:
        phrases.append(f"{behind[0].name} ({behind[0].amount})")
    return ", then ".join(phrases) or "-"


def _set_up(row: Result) -> str:
    shape = [f"{key}={value}" for key, value in (row.get("shape") or {}).items()]
    return ", ".join([f"dim {row['dim']:,}", *shape, *[f"quantize:{row.get('quantize')}"] * bool(row.get("quantize"))])


def _catches(figure: Figure, best: _Entrant, others: list[_Entrant]) -> Iterator[str]:
    if best.row.get("assumes"):
        yield f"Only with {best.row['assumes']}."
    if figure.display.catch:
        yield figure.display.catch
    if others and "budget_bytes" not in best.row and best.row["bytes"]:
        smallest = min(others, key=lambda each: each.row["bytes"] or math.inf)
        if (ratio := best.row["bytes"] / (smallest.row["bytes"] or math.inf)) > _LARGER:
            yield f"It takes {readable(ratio, 2)} times the bytes of {smallest.name}."


def _verdict(figure: Figure, panel: Panel) -> tuple[Verdict, Result | None]:
    situation = ", ".join(filter(None, [figure.display.situation, panel.title]))
    ranked = standings(panel, figure.display.level)
    entrants = [_at_crossing(figure, panel, each) for each in ranked] or list(_at_last_place(figure, panel))
    if entrants[0].fails:
        return Verdict(situation, "none", f"no scheme reaches {figure.display.level:g} in this range"), None
    best = min((each for each in entrants if each.leads), key=_cost)
    others = [each for each in entrants if each is not best]
    spec = next(row["scheme"] for row in figure.rows if figure.name_of(row["scheme"]) == best.name)
    share = "-" if best.share is None else percent(best.share)
    catch, set_up = " ".join(_catches(figure, best, others)), _set_up(best.row) * (spec != ANY_SCHEME)
    return Verdict(situation, spec, best.holds, share, _runner_up(others), catch, set_up), best.row


def _slowness(row: Result, winners: list[Result]) -> str:
    """As a power of ten, since times differ from run to run."""
    timed = [each["query_seconds"] for each in winners if each["task"] == row["task"] and each.get("query_seconds")]
    if not row.get("query_seconds"):
        return ""
    ratio = row["query_seconds"] / statistics.median_low(timed)
    return f"Queries are over {10 ** math.floor(math.log10(ratio)):,} times slower." if ratio >= _SLOW else ""


def verdicts(figures: Iterable[Figure]) -> list[Verdict]:
    """One for each panel of each section that names a ``situation``."""
    found: list[tuple[Verdict, Result | None]] = []
    for number, figure in enumerate(figures, 1):
        if figure.display.situation:
            nothing = Verdict(figure.display.situation, "none", "no cell gave a result"), None
            own = [_verdict(figure, panel) for panel in figure.panels] or [nothing]
            found += [(replace(verdict, section=number), row) for verdict, row in own]
    winners = [row for _, row in found if row]
    return [
        replace(each, catch=f"{each.catch} {_slowness(row, winners) if row else ''}".strip()) for each, row in found
    ]


def explained(figures: Iterable[Figure], found: list[Verdict]) -> str:
    """What the columns of these verdicts mean."""
    crossed = (each for each in figures if each.display.situation and any(panel.crossings for panel in each.panels))
    levels = " or ".join(f"{level * 100:g}%" for level in sorted({figure.display.level for figure in crossed}))
    sentences = [
        f"A scheme holds what it recalls with a score of {levels}, at the safe end of its interval." * bool(levels),
        "The limit is Shannon's: the most that any code could keep there. Without noise, a plain table reaches it."
        * any(each.share != "-" for each in found),
        "Of schemes that tie, the best has the smallest codebook and roles, and then needs no quantising."
        * any(" tie" in each.runner_up for each in found),
    ]
    return " ".join(filter(None, sentences))
