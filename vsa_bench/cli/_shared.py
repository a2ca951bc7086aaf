"""Flags and output that commands share."""

import argparse
import json
import re
import sys
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, repeat, zip_longest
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


def folded(text: str, width: int) -> list[str]:
    """Text as lines of at most that many characters."""
    lines = re.sub(r"[\0-\x09\x0b-\x1f\x7f-\x9f]", " ", text).split("\n")  # names must not steer the terminal
    wrap = partial(textwrap.wrap, width=width, break_on_hyphens=False)
    return [piece for line in lines for piece in (wrap(line) if len(line) > width else [line])]


def _column_limits(lines: Sequence[Sequence[str]], width: int) -> list[int]:
    """Narrow the columns with the most to spare until all fit, and break no word while that can be helped."""
    columns = list(zip_longest(*lines, fillvalue=""))
    limits = [max(1, min(width, max(map(len, column)))) for column in columns]
    words = [max(map(len, " ".join(column).split()), default=1) for column in columns]
    for _ in range(sum(limits) + 2 * (len(limits) - 1) - width):
        spare = [number for number, word in enumerate(words) if limits[number] > word] or range(len(limits))
        limits[max(spare, key=limits.__getitem__)] -= max(limits) > 1
    return limits


def table_rows(lines: Sequence[Sequence[str]], width: int | None = None) -> list[list[str]]:
    """The printed lines of a header, with its rule, and of each row. Text is folded to fit, and never cut."""
    from rich.cells import cell_len  # rich's own tables take a millisecond a row

    limits = repeat(_WIDEST_COLUMN) if width is None else _column_limits(lines, width)
    rows = [list(zip_longest(*map(folded, line, limits), fillvalue="")) for line in lines]
    widths = [max(map(cell_len, column)) + 2 for column in zip_longest(*chain.from_iterable(rows), fillvalue="")]

    def padded(texts: Sequence[str]) -> str:
        return "".join(text + " " * (room - cell_len(text)) for text, room in zip(texts, widths, strict=False)).rstrip()

    shown = [list(map(padded, row)) for row in rows]
    shown[0].append(("─" if "utf" in str(sys.stdout.encoding).lower() else "-") * (sum(widths) - 2))
    return shown


def print_table(
    lines: Sequence[Sequence[str]], title: str | None = None, width: int | None = None, indent: int = 0
) -> None:
    """A header and rows of text, within ``width`` columns if that is given."""
    shown = chain.from_iterable(table_rows(lines, width and width - indent))
    print(*[title] * bool(title), *(" " * indent + line for line in shown), sep="\n")
