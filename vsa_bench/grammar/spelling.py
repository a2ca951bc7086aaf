"""One spelling for names and words that look the same."""

import re
import unicodedata

_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u2060\ufeff]")


def tidy(text: str) -> str:
    """Accents composed, nothing invisible, and single spaces only between words."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))
