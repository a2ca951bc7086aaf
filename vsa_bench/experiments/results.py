"""Rows of results."""

import math
from collections.abc import Mapping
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


class Results(list[Result]):
    """A list of plain dicts, so ``pandas.DataFrame(results)`` and ``json.dumps(results)`` take it as it is."""

    def table(self) -> list[list[str]]:
        """A header and a line of text for each different row, for people."""
        hidden = _HIDDEN - {key for key in ("task", "seed") if len({row[key] for row in self}) > 1}
        lines = [_readable(row, hidden) for row in {repr(row): row for row in self}.values()]
        header = [key for key in dict.fromkeys(key for line in lines for key in line) if any(n.get(key) for n in lines)]
        header.sort(key="note".__eq__)
        return [header, *([line.get(key, "") for key in header] for line in lines)]

    def _repr_html_(self) -> str:
        from html import escape

        header, *lines = ([escape(text) for text in line] for line in self.table())
        body = "".join(f"<tr><td>{'</td><td>'.join(line)}</td></tr>" for line in lines)
        return f"<table><thead><tr><th>{'</th><th>'.join(header)}</th></tr></thead><tbody>{body}</tbody></table>"


_HIDDEN = {"task", "seed", "asked_dim", "real_dim", "low", "high", "status", "reason", "codebook_bytes"}
_HIDDEN |= {"target", "codebook", "section", "trial_seconds"}


def number(value: Any) -> str:
    """A value as people read it."""
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if abs(value) >= 1000 or value % 1 == 0:
        return f"{value:,}" if isinstance(value, int) else f"{value:,.0f}"
    return f"{value:.6g}" if 0.9999 < value < 0.9999995 else f"{value:.4g}"  # nearly 1 must not read as 1


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = next(((s, u) for s, u in ((1, "s"), (1e-3, "ms"), (1e-6, "us")) if seconds >= s), (1e-9, "ns"))
    return f"{number(float(f'{seconds / scale:.3g}'))} {unit}"


def _readable(row: Result, hidden: set[str]) -> dict[str, str]:
    line: dict[str, str] = {}
    for key, value in row.items():
        if key == "value" and value is not None:
            digits = 6 if row["low"] > 0.999 else 4
            line |= {key: f"{value:.{digits}f}", "95% interval": f"{row['low']:.{digits}f} to {row['high']:.{digits}f}"}
        elif key == "value":
            line |= {key: "", "95% interval": ""}
        elif key == "best_quantized" and value and value["quantize"]:
            line["fewest bytes"] = f"{number(value['bytes'])} at dim {value['dim']:,}, quantize:{value['quantize']}"
        elif key in ("seconds", "query_seconds"):
            line["time" if key == "seconds" else "query"] = duration(value)
        elif not (key in hidden or key.endswith(("_low", "_high")) or isinstance(value, dict | list)):
            line[key] = "" if key == "noise" and value == "none" else number(value)
    return line | {"note": row["reason"] or "" if row["status"] == "ok" else f"{row['status']}: {row['reason'] or ''}"}
