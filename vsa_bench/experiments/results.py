"""Rows of results."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from vsa_bench.algebra.task import Result


def plain(value: Any) -> Any:
    """What a plugin gives, such as NumPy's numbers, as JSON holds it: NaN becomes None."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)


COSTS = {"trace": "bytes", "total": "total_bytes", "operations": "query_operations"}
"""The column behind each way to rank sizes."""


def cheapest(row: Result) -> Result:
    """The best quantisation of a row of `size`, or else the row."""
    return row.get("best_quantized") or row


class Results(list[Result]):
    """A list of plain dicts, so ``pandas.DataFrame(results)`` and ``json.dumps(results)`` take it as it is.

    Args:
        rows: With the keys that docs/commands.md lists.
        rank: For rows of `size`, what orders them: a key of `COSTS`, or "items".

    >>> import vsa_bench as vsa
    >>> rows = vsa.measure("pairs", ["bsc", "map"], 256, items=3, vocab=10, trials=5)
    >>> [line[:2] for line in rows.table()], rows.caption()
    ([['scheme', 'dim'], ['bsc', '256'], ['map', '256']], 'items 3, vocab 10, trials 5')
    """

    def __init__(self, rows: Iterable[Result] = (), rank: str = "trace") -> None:
        super().__init__(rows)
        self.rank = rank

    def _lines(self) -> list[dict[str, str]]:
        hidden = _HIDDEN - {key for key in ("task", "seed") if len({row[key] for row in self}) > 1}
        if any("target" in row for row in self):
            hidden |= _HIDDEN_IN_SIZES
            hidden -= {"total_bytes", COSTS.get(self.rank)}
        elif any(row.get("keys") for row in self):
            hidden -= {"total_bytes"}
        lines = []
        for row in {repr(row): row for row in self}.values():
            best = cheapest(row)
            if best is not row and best["quantize"] != row.get("quantize"):  # a line of its own, above the row's
                lines.append(_readable(best, hidden))
            lines.append(_readable(row, hidden))
        return lines

    def _shared(self, lines: list[dict[str, str]]) -> dict[str, str]:
        """The settings that every line has alike. A load that `size` found is no setting."""
        worded = (key for row in self[:1] for key, value in row.items() if isinstance(value, str | bool))
        named = dict.fromkeys([*_SETTINGS, *(key for key in worded if key not in _PLACES)])
        settings = [key for key in named if lines and key != self.rank]
        ran = [line for line in lines if line["95% interval"]]
        texts = {key: {line.get(key, "") for line in (ran if key == "trials" else lines)} for key in settings}
        return {key: text for key in settings if len(texts[key]) == 1 and (text := min(texts[key]))}

    def table(self) -> list[list[str]]:
        """A header and lines of text for people, without what `caption` says."""
        shared = self._shared(lines := self._lines())
        keys = dict.fromkeys(key for line in lines for key in line if key not in shared)
        header = sorted((key for key in keys if any(line.get(key) for line in lines)), key=lambda k: _PLACES.get(k, 0))
        return [header, *([line.get(key, "") for key in header] for line in lines)]

    def caption(self) -> str:
        """The settings that all rows share."""
        return ", ".join(f"{key} {text}" for key, text in self._shared(self._lines()).items())

    def _repr_html_(self) -> str:
        from html import escape

        header, *lines = ([escape(text) for text in line] for line in self.table())
        body = "".join(f"<tr><td>{'</td><td>'.join(line)}</td></tr>" for line in lines)
        head = f"<caption>{escape(self.caption())}</caption><thead><tr><th>{'</th><th>'.join(header)}</th></tr></thead>"
        return f"<table>{head}<tbody>{body}</tbody></table>"


_HIDDEN = {"task", "seed", "asked_dim", "real_dim", "low", "high", "status", "reason", "codebook_bytes"}
_HIDDEN |= {
    "target",
    "codebook",
    "section",
    "trial_seconds",
    "role_bytes",
    "total_bytes",
    "query_operations",
    "assumes",
    "error_rate",
}
_HIDDEN_IN_SIZES = {"trials", "theory", "seconds", "bits_per_dim"}
_SETTINGS = ("items", "keys", "vocab", "noise", "correlation", "budget", "trials")
_HEADINGS = {"total_bytes": "total", "query_operations": "operations", "budget_bytes": "budget"}
_HEADINGS |= {"bits_per_dim": "bits/dim"}
_PLACES = {"task": -4, "scheme": -3, "shape": -2, "quantize": -2, "dim": -1, "time": 1, "query": 1, "note": 2}


def number(value: Any) -> str:
    """A value as people read it."""
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if abs(value) >= 1000 or value % 1 == 0:
        return f"{value:,}" if isinstance(value, int) else f"{value:,.0f}"
    return f"{value:.6g}" if 0.9999 < value < 0.9999995 else f"{value:.4g}"  # nearly 1 must not read as 1


def listed(phrases: Iterable[str]) -> str:
    *first, last = phrases
    return f"{', '.join(first)} and {last}" if first else last


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 else f"{share:.1%}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = next(((s, u) for s, u in ((1, "s"), (1e-3, "ms"), (1e-6, "us")) if seconds >= s), (1e-9, "ns"))
    return f"{number(float(f'{seconds / scale:.3g}'))} {unit}"


def _readable(row: Result, hidden: set[str]) -> dict[str, str]:
    line: dict[str, str] = {}
    for key, value in row.items():
        if key == "value" and "error_rate" in row:
            ends = f"{row['error_rate_low']:.3g} to {row['error_rate_high']:.3g}"
            line |= {"value": "", "errors": f"{row['error_rate']:.3g}", "95% interval": ends}
        elif key == "theory" and "error_rate" in row and key not in hidden:
            line[key] = f"{1 - value:.3g}" if value is not None and value < 1 - 1e-13 else ""
        elif key == "value" and value is not None:
            digits = 6 if row["low"] > 0.999 else 4
            line |= {key: f"{value:.{digits}f}", "95% interval": f"{row['low']:.{digits}f} to {row['high']:.{digits}f}"}
        elif key == "value":
            line |= {key: "", "95% interval": ""}
        elif key == "noise":  # less any quantisation that was chosen, which has its own column
            line[key] = "" if value == "none" else value.partition("+")[2] if row.get("quantize") else value
        elif key == "shape":
            line[key] = ":".join(f"{option}={each}" for option, each in value.items())
        elif key in hidden or key.endswith(("_low", "_high")) or isinstance(value, dict | list):
            continue
        elif key == "limit_items" and value is not None:
            line["limit"] = f"{math.floor(value):,}"
        elif key == "limit_share" and value is not None:
            line["share"] = percent(value)
        elif key in ("seconds", "query_seconds"):
            line["time" if key == "seconds" else "query"] = duration(value)
        else:
            line[_HEADINGS.get(key, key)] = number(value)
    return line | {"note": row["reason"] or "" if row["status"] == "ok" else f"{row['status']}: {row['reason'] or ''}"}
