"""The problem file and the table of states, which `anneal` and `sample` share."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING

from vsa_bench.cli._shared import print_table
from vsa_bench.errors import VsaError

if TYPE_CHECKING:
    from vsa_bench.harmony import HarmonicGrammar, Outcome

_MOST_STATES = 10
_MOST_BINDINGS = 300  # beyond the first state's


def add_problem(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("problem", metavar="PROBLEM.json", help="fillers, roles, bias and weights; optionally allowed, input and clamp")
    add("--input", action="append", default=[], metavar="FILLER/ROLE=X", help="external input; may repeat")
    add("--clamp", action="append", default=[], metavar="FILLER/ROLE", help="hold a role at a filler; may repeat")


def _input(text: str) -> tuple[str, float]:
    binding, _, amount = text.rpartition("=")
    try:
        return binding, float(amount)
    except ValueError:
        raise VsaError(f"--input is written FILLER/ROLE=NUMBER, not {text!r}") from None


def read_problem(args: argparse.Namespace) -> HarmonicGrammar:
    from vsa_bench.harmony.grammar import HarmonicGrammar

    grammar = HarmonicGrammar.load(args.problem)
    for binding, amount in map(_input, args.input):
        grammar = grammar.with_input({binding: amount})
    clamps = grammar.state_of([grammar.index(binding) for binding in args.clamp])
    if len(clamps) < len(set(args.clamp)):
        raise VsaError(f"--clamp holds one role at two fillers: {', '.join(args.clamp)}")
    return grammar.clamped(clamps)


def print_outcomes(outcomes: list[Outcome], runs: int, expected: Callable[[float], float] | None = None) -> None:
    """The first few. ``expected`` gives the share that a state of some Harmony should have."""
    shown = min(_MOST_STATES, 1 + _MOST_BINDINGS // len(outcomes[0].state))
    lines = [["harmony", "runs", "share", *["exp(H / T) / Z"] * bool(expected), "state"]]
    for state, harmony, count in outcomes[:shown]:
        shares = [count / runs, expected(harmony)] if expected else [count / runs]
        bindings = " ".join(f"{filler}/{role}" for role, filler in state.items())
        lines.append([f"{harmony:.10g}", f"{count:,}", *(f"{share:.1%}" for share in shares), bindings])
    print_table(lines)
    if rest := outcomes[shown:]:
        print(f"{sum(outcome.count for outcome in rest):,} runs ended in {len(rest):,} more states; --json lists them.")
