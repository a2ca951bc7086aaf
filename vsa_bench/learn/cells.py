"""What the text of one cell means."""

import math
import numbers
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

MISSING = frozenset(["", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "<na>"])
MISSING |= {"#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
"""In lower case, with the errors that spreadsheets show."""
_PLAIN = {0x200B: None, 0xFEFF: None} | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # full-width letters
_CURRENCY = r"[$€£¥]? ?"
_NUMBER = {
    mark: re.compile(
        rf"(?P<open>\()?(?P<sign>[-+]?){_CURRENCY}(?P<later>-?)"
        rf"(?P<whole>[1-9]\d?\d?(?:[ '’{group}]\d\d\d)+|\d*)(?:[{mark}](?P<part>\d*))?(?P<power>[eE][-+]?\d+)?"
        rf" ?(?P<last>-?)(?P<percent>%?){_CURRENCY}(?(open)\))"
    )
    for mark, group in (".,", ",.")
}


def text_of(cell: Any) -> str:
    """One spelling for a name, so that 3, 3.0 and " 3" are one category, and so are True and "TRUE"."""
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    text = " ".join(unicodedata.normalize("NFC", text).translate(_PLAIN).split())
    if text.lower() in ("true", "false"):
        return text.lower()
    return whole[1] if (whole := re.fullmatch(r"(-?\d+)[.,]0+", text)) else text


def number_of(cell: Any, mark: str = ".") -> float | None:
    """NaN for a missing cell, and None for one that is no number. ``mark`` is the decimal mark."""
    if isinstance(cell, numbers.Number):
        return None if isinstance(cell, complex) else float(cell)  # type: ignore[arg-type]
    text = " ".join(str(cell).translate(_PLAIN).split()).replace("−", "-").lower()
    if text in MISSING:
        return math.nan
    if text in ("true", "false"):
        return float(text == "true")
    if text.lstrip("+-") in ("inf", "infinity"):
        return math.inf
    if len(text) > 100 or not (found := _NUMBER[mark].fullmatch(text)) or not (found["whole"] or found["part"]):
        return None
    digits = re.sub(r"\D", "", found["whole"])
    value = float(f"{digits}.{found['part'] or 0}{found['power'] or ''}") / (100 if found["percent"] else 1)
    return -value if found["open"] or "-" in (found["sign"], found["later"], found["last"]) else value


def decimal_marks(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The decimal mark that more of the cells need, if any do; and a cell, such as 1,234, that could have either."""
    votes, unclear = {".": 0, ",": 0}, None
    for cell in {cell for cell in cells if "." in cell or "," in cell}:
        point, comma = number_of(cell, "."), number_of(cell, ",")
        if (point is None) != (comma is None):
            votes["," if point is None else "."] += 1
        elif point is not None and point == point and point != comma:
            unclear = min(cell, unclear or cell)
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None, unclear
