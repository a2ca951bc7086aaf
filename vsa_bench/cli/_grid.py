"""The flags that `measure` and `size` share."""

import argparse
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from vsa_bench.cli._progress import progress_bar
from vsa_bench.cli._shared import add_common, check_commas, comma_separated, folded, print_json, print_table
from vsa_bench.errors import VsaError

_AXES = ("scheme", "dim", "bytes", "items", "vocab", "noise", "trials", "seed", "correlation", "codebook")


def add_grid(parser: argparse.ArgumentParser, dim_help: str, bytes_help: str, trials_help: str) -> None:
    add = parser.add_argument
    add("task", help="bundle, pairs, sequence, chain, ...; `vsa-bench plugins list` shows them all")

    def axis(flag: str, kind: type, about: str, **more: Any) -> None:
        add(flag, action="extend", type=comma_separated(kind), help=about, **more)

    axis("--scheme", str, "such as map,hrr:roles=unitary (default: the four core ones and yours)")
    axis("--dim", int, dim_help)
    axis("--bytes", float, bytes_help)
    axis("--items", int, "k, the number of items stored")
    axis("--vocab", int, "M, the number of symbols to choose from")
    models = "flip:P, erase:P, gauss:DB, quantize:BITS, bitflip:P, stuck:P, variation:S or adc:BITS"
    axis("--noise", str, f"{models}; + chains them")
    add("--trials", type=int, help=trials_help)
    axis("--correlation", float, "the similarity of any two symbols", metavar="R")
    add("--codebook", metavar="FILE.npy", help="your own symbols, one a row")
    add("--data", metavar="PATH", help="the file or folder that the task reads")
    add("--test", metavar="PATH", help="for classify: the file of test rows (default: rows are held out)")
    add(
        "--set",
        action="append",
        default=[],
        metavar="OPTION=VALUES",
        help="an option of the task; may repeat. A comma within brackets or double quotes is part of the value",
    )
    add_common(parser)


def _values(text: str) -> list[str]:
    """The pieces between those commas that are outside brackets and double quotes."""
    pieces, depth = [""], 0
    for token in re.findall(r'"[^"]*"|.', text, re.DOTALL):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if token == "," and depth <= 0:
            pieces.append("")
        else:
            pieces[-1] += token
    return [re.sub(r'^"([^"]*)"$', r"\1", piece.strip()) for piece in pieces if piece.strip()]


def run_grid(
    call: Callable[..., Any], args: argparse.Namespace, ending: Callable[[Any], str] | None = None, **more: Any
) -> None:
    """Print the rows, then the settings that they all share, then any ``ending`` drawn from them."""
    options: dict[str, Any] = {name: [path] for name in ("data", "test") if (path := getattr(args, name)) is not None}
    for setting in args.set:
        name, _, text = (part.strip() for part in setting.partition("="))
        if not text or name in (*_AXES, *more, "task", "progress"):
            raise VsaError(f"--set takes an option of the task as OPTION=VALUES, not {setting!r}")
        if re.fullmatch(r"[-+\d.,eE ]+", text):
            try:
                with suppress(ValueError):  # no numbers after all, which the option itself will judge
                    check_commas(text)
            except argparse.ArgumentTypeError as error:
                raise VsaError(f"--set {name}: {error}") from None
        options.setdefault(name, []).extend(_values(text))
    with progress_bar(call.__name__, args.task) as progress:
        rows = call(args.task, **{name: getattr(args, name) for name in _AXES}, progress=progress, **more, **options)
    if args.json:
        print_json(rows)
        return
    print_table(rows.table())
    caption = rows.caption()
    for text in filter(None, [caption and f"All rows: {caption}.", ending and ending(rows)]):
        print("", *folded(text.replace("\n", " "), 80), sep="\n")
