"""The small print: what ran in place of what was asked, what did not run, and how theory fared."""

from collections import defaultdict
from collections.abc import Iterable

from vsa_bench.algebra.task import Result
from vsa_bench.experiments.cell import ANY_SCHEME
from vsa_bench.experiments.results import cheapest, listed
from vsa_bench.report.series import MAX_PANELS, Figure
from vsa_bench.report.words import briefly


def _span(values: Iterable[int]) -> str:
    values = sorted(set(values))
    return f"{values[0]:,}" + f" to {values[-1]:,}" * (len(values) > 1)


def _grouped(phrases: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """The schemes of which each phrase holds."""
    groups = defaultdict(list)
    for scheme, phrase in dict.fromkeys(phrases):
        groups[phrase].append(scheme)
    return groups


def _other_sizes(figure: Figure) -> list[str]:
    sizes = _grouped(
        (scheme, f"dim {_span(spot.row['dim'] for spot in curve)} in place of {panel.dim:,}")
        for panel in figure.panels
        for scheme, curve in panel.curves.items()
        if panel.dim
        and scheme != ANY_SCHEME
        and any(spot.row["real_dim"] != panel.dim != spot.row["dim"] for spot in curve)
    )
    return ["; ".join(f"{listed(names)} ran at {size}" for size, names in sizes.items()) + "."] if sizes else []


def _storage(figure: Figure) -> list[str]:
    widths = defaultdict(list)
    for row in figure.rows:
        if bits := cheapest(row).get("quantize"):
            widths[figure.name_of(row["scheme"])].append(bits)
    groups = _grouped((scheme, _span(bits)) for scheme, bits in widths.items())
    each = (f"{span} bit{'s' * (span != '1')} a cell for {listed(names)}" for span, names in groups.items())
    return [f"Where quantising did best, it took {'; '.join(each)}."] if groups else []


def _missing(figure: Figure) -> list[str]:
    reasons: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in figure.rows:
        if row["status"] != "ok":
            reasons[row["scheme"], row["status"]].append(row["reason"] or "")
    groups = _grouped(
        (scheme, f"{len(each)} cell{'s' * (len(each) > 1)} {status}" + (f" ({each[0]})." if each[0] else "."))
        for (scheme, status), each in reasons.items()
    )
    return [phrase if names == [ANY_SCHEME] else f"{listed(names)}: {phrase}" for phrase, names in groups.items()]


def notes(figure: Figure) -> list[str]:
    """Those of one section."""
    lines, cleanup = [], figure.display.cleanup
    if len(figure.panels) > MAX_PANELS:
        lines.append(f"There is no chart: it would have {len(figure.panels):,} panels, and the limit is {MAX_PANELS}.")
    schemes = dict.fromkeys(row["scheme"] for row in figure.rows)
    if cleanup and (own := [scheme for scheme in schemes if figure.name_of(scheme) == scheme != ANY_SCHEME]):
        lines.append(f"{briefly(own)} ran with {'its' if len(own) == 1 else 'their'} own cleanup, not with {cleanup}.")
    return lines + _other_sizes(figure) + _storage(figure) * (not figure.display.situation) + _missing(figure)


def on_theory(sections: Iterable[tuple[str, list[Result]]]) -> str:
    """One sentence for a whole report, from each section's title and rows."""
    ran = [(title, row) for title, rows in sections for row in rows if row["status"] == "ok"]
    gaps = [(abs(row["value"] - row["theory"]), title, row) for title, row in ran if row["theory"] is not None]
    if not gaps:
        return ""
    gap, title, row = max(gaps, key=lambda each: each[0])
    whose = f"for {row['scheme']} at dim {row['dim']:,} " * (row["scheme"] != ANY_SCHEME)
    return f'Theory covers {len(gaps):,} of {len(ran):,} points. The largest gap is {gap:.3f}, {whose}in "{title}".'
