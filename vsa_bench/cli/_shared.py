"""Flags and output that commands share."""

import argparse
import json
import re
import sys
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import Any

_WIDEST_COLUMN = 60


def add_common(parser: argparse.ArgumentParser, seed: bool = True, plugin: bool = True) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON value and nothing else")
    if seed:
        parser.add_argument("--seed", type=int, default=0, help="seed of all random draws (default 0)")
    if plugin:
        parser.add_argument("--plugin", action="append", metavar="FILE.py", help="load a plugin file; may repeat")


def check_commas(text: str) -> None:
    """Commas separate values. Where they could be grouping a number's digits, say so, or refuse if they must be."""
    text = text.strip()
    if re.search(r"\d,0\d", text):
        raise argparse.ArgumentTypeError(f"commas separate values, so write the numbers of {text} without them")
    grouped = re.search(r"(?<![\d.])[1-9]\d{0,2}(,\d{3})+(?!\d)", text)
    if not grouped:
        return
    pieces = [piece.strip() for piece in text.split(",") if piece.strip()]
    sizes = [float(piece) for piece in pieces]
    if not text[: grouped.start()].strip("+-") or sizes != sorted(sizes):  # 5,20,100 can only be a list
        print(
            f"vsa-bench: note: {text} is read as {len(pieces)} values, {', '.join(pieces[:-1])} and {pieces[-1]}; "
            f"for one number, write {grouped[0].replace(',', '')}",
            file=sys.stderr,
        )


def comma_separated(kind: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    """An argument type for values separated by commas."""

    def parse(text: str) -> list[Any]:
        try:
            values = [kind(piece.strip()) for piece in text.split(",") if piece.strip()]
        except ValueError:
            wanted = "whole numbers" if kind is int else "numbers"
            raise argparse.ArgumentTypeError(f"expected {wanted} separated by commas, not {text!r}") from None
        if kind is not str:
            check_commas(text)
        return values

    return parse


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def _folded(text: str) -> list[str]:
    lines = re.sub(r"[\0-\x09\x0b-\x1f\x7f-\x9f]", " ", text).split("\n")  # names must not steer the terminal
    wrap = partial(textwrap.wrap, width=_WIDEST_COLUMN, break_on_hyphens=False)
    return [piece for line in lines for piece in (wrap(line) if len(line) > _WIDEST_COLUMN else [line])]


def print_table(lines: Sequence[Sequence[str]], title: str | None = None) -> None:
    """A header and rows of text, with nothing cut to fit. rich's own tables take a millisecond a row."""
    from rich.cells import cell_len

    header, *body = (list(zip_longest(*map(_folded, line), fillvalue="")) for line in lines)
    rows = [*header, *chain.from_iterable(body)]
    widths = [max(map(cell_len, column)) + 2 for column in zip_longest(*rows, fillvalue="")]
    shown = [
        "".join(text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=False)).rstrip()
        for row in rows
    ]
    shown.insert(len(header), ("─" if "utf" in str(sys.stdout.encoding).lower() else "-") * (sum(widths) - 2))
    print(*[title] * bool(title), *shown, sep="\n")
