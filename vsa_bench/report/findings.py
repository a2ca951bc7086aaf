"""What a section shows, in short sentences and small tables, computed from its rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from vsa_bench.experiments.cell import ANY_SCHEME
from vsa_bench.experiments.results import duration, listed
from vsa_bench.report.series import Figure, Panel, Spot, matches, published
from vsa_bench.report.standings import Standing, ranked_spots, standings
from vsa_bench.report.tables import FindingTable, TableEntry
from vsa_bench.report.words import briefly, capitalised, readable, to_precision

_CLOSE_TO_PUBLISHED = 0.15
_MOST_PLACES = 4
_MOST_CLAUSES = 3


class Finding(NamedTuple):
    sentence: str
    table: FindingTable | None = None


def _name(scheme: str) -> str:
    return "" if scheme == ANY_SCHEME else scheme


def _best_first(orders: Iterable[list[str]]) -> list[str]:
    """By mean place, over the cases in which each took part."""
    places = defaultdict(list)
    for order in orders:
        for place, rival in enumerate(order):
            places[rival].append(place)
    return sorted(places, key=lambda rival: sum(places[rival]) / len(places[rival]))


def _who_leads(table: FindingTable, claim: Callable[[list[str]], str]) -> str:
    """``claim`` words the lead of some rivals."""
    contested = [case for case in table.cases if sum(each == case for _, each in table.entries) > 1]
    leaders = {case: names for case in contested if (names := table.leaders(case))}
    if not leaders:
        return f"No {table.kind} is clearly ahead at these points." * bool(contested)
    groups = defaultdict(list)
    for case, names in leaders.items():
        groups[tuple(names)].append(case)
    if len(groups) == 1 and len(leaders) == len(table.cases):
        return claim(list(*groups)) + ", in every case" * (len(leaders) > 1) + "."
    if len(leaders) <= _MOST_CLAUSES and not any(", " in case for case in leaders):
        return "; ".join(f"{claim(list(names))} with {listed(each)}" for names, each in groups.items()) + "."
    wins = Counter(name for names in leaders.values() for name in names)
    most = [name for name in table.rivals if wins[name] == max(wins.values())]
    shared = " alone or tied," * any(len(names) > 1 for names in leaders.values())
    return f"{claim(most)},{shared} in {wins[most[0]]} of {len(table.cases)} cases."


def crossing_entry(panel: Panel, standing: Standing) -> TableEntry:
    crossing, curve = standing.crossing, panel.curves[standing.scheme]
    low, high = (None if end is None else readable(float(end), 3) for end in (crossing.low, crossing.high))
    span = f"{low} to {high}" if low and high else f"above {low}" if low else f"below {high}" if high else "unsure"
    if crossing.value is None:
        text = f"above {readable(curve[-1].x, 3)}" if crossing.outside > 0 else f"below {readable(curve[0].x, 3)}"
        span = f"{'surely ' * bool(low or high)}{span}" * (span != text)
    elif not crossing.located:
        text, span = f"between {low} and {high}" if low and high else span, ""
    elif crossing.low is None or crossing.high is None:
        text = f"about {readable(float(f'{crossing.value:.2g}'))}"
    else:
        text, low, high = to_precision(crossing.value, crossing.low, crossing.high, crossing.falling)
        span = f"{low} to {high}"
    dims = sorted(crossing.dims) if panel.dim and _name(standing.scheme) and crossing.dims != (panel.dim,) else []
    size = f"at dim {' to '.join(f'{dim:,}' for dim in dims)}" if dims else ""
    return TableEntry(text, ", ".join(filter(None, [span, size])))


def _crossings(figure: Figure, panels: list[tuple[Panel, list[Standing]]]) -> Finding | None:
    """For panels with one axis. None where the values say more."""
    level, every = figure.display.level, [each for _, ranked in panels for each in ranked]
    short = all(len(curve) < 3 for panel, _ in panels for curve in panel.curves.values())
    if all(each.never for each in every) or (short and all(each.crossing.outside for each in every)):
        return None
    first = panels[0][0]
    where = f"With {listed(panel.title for panel, _ in panels)}, " * (len(panels) < len(figure.panels))
    if all(each.place == math.inf for each in every):
        return Finding(capitalised(f"{where}the {figure.y_name} stays at {level:g} or more throughout."))
    entries = {}
    for panel, ranked in panels:
        decided = not all(each.leads for each in ranked)
        for each in ranked:
            entry = crossing_entry(panel, each)._replace(leads=decided and each.leads and not each.never)
            entries[_name(each.scheme), panel.title] = entry
    verb = "falls to" if every[0].crossing.falling else "reaches"
    caption = f"{capitalised(first.x_name)} at which the {figure.y_name} {verb} {level:g}"
    rivals = _best_first([_name(each.scheme) for each in ranked] for _, ranked in panels)
    table = FindingTable(caption, "scheme", rivals, [panel.title for panel, _ in panels], entries)
    sure = all(each.crossing.located for each in every if each.leads)

    def claim(names: list[str]) -> str:
        return f"{briefly(names)} " + ("does best" if len(names) == 1 else "do best" if sure else "cannot be ranked")

    sentence = _who_leads(table, claim)
    return Finding(where * bool(sentence) + (sentence[:1].lower() + sentence[1:] if where else sentence), table)


def value_entry(figure: Figure, spot: Spot) -> TableEntry:
    if figure.y.endswith("seconds"):
        return TableEntry(duration(float(f"{spot.y:.2g}")))
    if spot.low is None or spot.high is None:
        return TableEntry(readable(spot.y, 3))
    text, low, high = to_precision(spot.y, spot.low, spot.high)
    return TableEntry(readable(spot.y, 3) if spot.y % 1 == 0 else text, f"{low} to {high}")


def _peak(curve: list[Spot]) -> Spot | None:
    peak = max(curve, key=lambda spot: spot.y)
    return (
        peak if peak.low is not None and all((end.high or end.y) < peak.low for end in (curve[0], curve[-1])) else None
    )


def _chosen(panel: Panel, few: bool) -> list[tuple[str, str, Spot]]:
    """The scheme, place and spot of those to show. On a long axis of numbers they are its ends, and any peaks."""
    every = [(scheme, spot.place, spot) for scheme, curve in panel.curves.items() for spot in curve]
    if not panel.numeric:
        return every
    longest = max(panel.curves.values(), key=len)
    places = [spot.place for spot in longest]
    places = places if few and len(places) <= _MOST_PLACES else [places[0], places[-1]]
    chosen = sorted((each for each in every if each[1] in places), key=lambda each: places.index(each[1]))
    absent = panel.curves.keys() - {scheme for scheme, _, _ in chosen}
    chosen += [(scheme, curve[-1].place, curve[-1]) for scheme, curve in panel.curves.items() if scheme in absent]
    if len(places) < len(longest) and any(map(_peak, panel.curves.values())):
        return [(scheme, "its peak", max(curve, key=lambda spot: spot.y)) for scheme, curve in panel.curves.items()]
    return chosen


def _as_rivals(panels: list[Panel]) -> tuple[str, dict[str, str]]:
    """What kind of rival the panels are, and each one's name: "dynamics projected" is the dynamics "projected"."""
    split = {panel.title: panel.title.partition(" ") for panel in panels}
    kinds = {kind for kind, _, _ in split.values()}
    if len(kinds) == 1 and all(name[:1].isalpha() and " " not in name for _, _, name in split.values()):
        names = {title: name for title, (_, _, name) in split.items()}
        if set(names.values()) != {"on", "off"}:
            return kinds.pop(), names
    return "setting", {title: title for title in split}


def _values(figure: Figure, panels: list[Panel]) -> Finding:
    """With one scheme, the rivals are the categories along the axis, or else the panels."""
    schemes = {scheme for panel in panels for scheme in panel.curves}
    categories = len(schemes) == 1 and not any(panel.numeric or panel.x_name == "scheme" for panel in panels)
    by_panel = len(schemes) == 1 and not categories and len(panels) > 1
    titles = " ".join(panel.title for panel in panels)
    # A word such as "sudoku" needs no "problem" before it, unless the panels use it too.
    bare = all(isinstance(spot.x, str) and spot.x not in titles for panel in panels for spot in panel.spots)
    cases: dict[str, dict[str, Spot]] = defaultdict(dict)
    setting, settings = _as_rivals(panels)
    for panel in panels:
        for scheme, place, spot in _chosen(panel, few=by_panel or len(panels) == 1):
            if categories:
                cases[panel.title][readable(spot.x)] = spot
            elif by_panel:
                cases[place][settings[panel.title]] = spot
            else:
                cases[", ".join(filter(None, [panel.title, spot.x if bare and place else place]))][_name(scheme)] = spot
    entries, orders = {}, []
    for case, spots in cases.items():
        ranked = ranked_spots(figure, spots)
        orders.append(list(ranked))
        for rival, leads in ranked.items():
            entry = value_entry(figure, spots[rival])._replace(leads=leads and not all(ranked.values()))
            if case.endswith("its peak"):
                entry = entry._replace(detail=", ".join(filter(None, [entry.detail, f"at {spots[rival].place}"])))
            entries[rival, case] = entry
    kind = panels[0].x_name if categories else setting if by_panel else "scheme"
    table = FindingTable(capitalised(figure.y_name), kind, _best_first(orders), list(cases), entries)
    if len(table.rivals) == 1 < len(table.cases):
        values = (f"{entries[table.rivals[0], case]} with {case}" for case in table.cases)
        return Finding(f"{table.caption}{f' for {table.rivals[0]}' * bool(table.rivals[0])}: {listed(values)}.")
    return Finding(_who_leads(table, partial(_value_claim, figure)), table)


def _value_claim(figure: Figure, names: list[str]) -> str:
    if figure.y.endswith("seconds"):
        one, many, rest = "is", "are", "fastest"
    elif "target" in figure.rows[0]:
        one, many, rest = ("holds", "hold", "the most") if figure.higher_is_better else ("needs", "need", "the least")
    else:
        one, many, rest = "is", "are", f"{'highest' if figure.higher_is_better else 'lowest'} in {figure.y_name}"
    return f"{briefly(names)} {one if len(names) == 1 else many} {rest}"


def _against_published(figure: Figure) -> list[str]:
    lines = []
    if pairs := [pair for panel in figure.panels for pair in published(figure, panel)]:
        far = [(spot, y) for spot, y in pairs if abs(spot.y - y) > _CLOSE_TO_PUBLISHED * abs(y)]
        others = "; ".join(f"{spot.row['scheme']} {readable(spot.y, 3)} against {readable(y, 3)}" for spot, y in far)
        lines.append(
            f"{len(pairs) - len(far)} of {len(pairs)} points are within {_CLOSE_TO_PUBLISHED:.0%} of the published "
            + (f"figure. The others: {others}." if far else "figure.")
        )
    references = figure.display.reference
    if unmatched := [each for each in references if not any(matches(figure, panel, each) for panel in figure.panels)]:
        names = listed(dict.fromkeys(each.scheme for each in unmatched))
        lines.append(f"{len(unmatched)} of the published figures, for {names}, match no point here.")
    return lines


def _as_shown(finding: Finding) -> Finding:
    """One figure needs no table."""
    table = finding.table
    return Finding(table.sentences()[0]) if table and len(table.entries) == 1 else finding


def findings(figure: Figure) -> list[Finding]:
    """A table of crossings for each kind of axis, one of values for the other panels, and then plain sentences."""
    axes, others, found = defaultdict(list), [], []
    for panel in figure.panels:
        if ranked := standings(panel, figure.display.level):
            axes[panel.x_name, ranked[0].crossing.falling].append((panel, ranked))
        else:
            others.append(panel)
    for panels in axes.values():
        if finding := _crossings(figure, panels):
            found.append(finding)
        else:
            others += [panel for panel, _ in panels]
    found += [_values(figure, others)] if others else []
    lines = _against_published(figure)
    if failed := sum(row["status"] in ("failed", "not run") for row in figure.rows):
        lines.append(f"{failed} of {len(figure.rows)} cells failed or have not run.")
    if not found + lines:
        ran = any(row["status"] == "ok" for row in figure.rows)
        lines.append(f"No row has both {figure.x} and {figure.y}." if ran else "No cell gave a result.")
    return [*map(_as_shown, found), *map(Finding, lines)]
