"""Optimality Theory on a file of tableaux: winners, ranking, typology and weights.

Reads the layouts of OTSoft, OT-Help, the MaxEnt Grammar Tool, maxent.ot and HGR, as text or .xlsx, and Praat's
OTGrammar and PairDistribution text.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from vsa_bench import grammar
from vsa_bench.cli._progress import progress_bar
from vsa_bench.cli._shared import add_common, comma_separated, print_json, print_table
from vsa_bench.errors import VsaError

if TYPE_CHECKING:
    from vsa_bench.grammar import Tableaux

_RANKING_HELP = "such as 'Onset, NoCoda >> Max >> Dep'; constraints left out come last"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def action(function: Callable[[Tableaux, argparse.Namespace], None], vectors: bool = False) -> Any:
        each = actions.add_parser(function.__name__.strip("_"), help=function.__doc__, description=function.__doc__)
        each.add_argument("file", metavar="FILE", help="the tableaux")
        each.add_argument("--sheet", help="of a workbook (default: the first with tableaux)")
        each.add_argument("--encoding", help="such as mac-roman or cp1250 (default: UTF-8, UTF-16 or Windows-1252)")
        each.add_argument("--frequencies", metavar="FILE", help="a Praat PairDistribution, in place of the file's own")
        each.add_argument(
            "--constraint",
            action="append",
            metavar="NAME",
            help="a column that holds violations, though it could pass for frequencies or a result; may repeat",
        )
        add_common(each, seed=vectors, plugin=vectors)
        each.set_defaults(action=function)
        return each

    winners = action(_winners)
    action(_rank)
    action(_typology).add_argument("--limit", type=int, default=100_000, help="most languages (default 100000)")
    action(_weights).add_argument("--ranking", help=f"{_RANKING_HELP} (default: the one that rank finds)")
    fit = action(_fit)
    fit.add_argument("--mu", help="of the prior (w - mu)^2 / (2 sigma^2): a number, or 'Max=2, Dep=1' (default 0)")
    fit.add_argument("--sigma", help="of that prior, written as --mu is (default 2236: w^2 / 1e7)")
    fit.add_argument("--prior", metavar="FILE", help="rows of constraint, mu and sigma, as in maxent.ot's bias files")
    engine = action(_anneal, vectors=True)
    for each in (winners, engine):
        given = each.add_mutually_exclusive_group()
        given.add_argument("--ranking", help=f"{_RANKING_HELP} (default: the file's own, or the one that rank finds)")
        given.add_argument("--weights", help="such as 'Onset=2, Max=0.5'; constraints left out weigh 0")
    engine.add_argument("--scheme", default="hrr", help="default hrr")
    engine.add_argument("--dim", type=int, help="default: from the tableau")
    engine.add_argument("--runs", type=int, help="in each search (default: 1, or with --roles from the tableau)")
    engine.add_argument(
        "--roles", type=comma_separated(str), help="such as subject,verb,object: one word of a candidate each"
    )


def run(args: argparse.Namespace) -> None:
    system = grammar.read_tableaux(
        args.file, args.sheet, encoding=args.encoding, frequencies=args.frequencies, constraints=args.constraint or ()
    )
    _note(system.notes)
    args.action(system, args)


def _note(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"vsa-bench: note: {note}", file=sys.stderr)


def _learned(system: Tableaux) -> list[list[str]]:
    found = grammar.rank(system)
    _note(found.notes)
    if not found.consistent:
        raise VsaError(f"no ranking picks the file's winners, so give one with --ranking: {found.reason}")
    return found.strata


def _grammar(system: Tableaux, args: argparse.Namespace) -> tuple[Any, Any]:
    """The ranking and the weights, one of them None: the user's, the file's, or those that its winners imply."""
    for ranking, weights in ((args.ranking, args.weights), (system.ranking, system.weights)):
        if ranking is not None or weights is not None:
            return ranking, weights
    return _learned(system), None


def _winners(system: Tableaux, args: argparse.Namespace) -> None:
    """Show the tableaux and their winners, under a ranking or weights."""
    from vsa_bench.grammar.optimality import display
    from vsa_bench.grammar.optimality.evaluation import strata_of, weights_of

    ranking, weights = _grammar(system, args)
    if args.json:
        print_json({"winners": grammar.winners(system, ranking, weights)})
        return
    if ranking is None:
        by_column = weights_of(system, weights)
        strata = [sorted(range(len(by_column)), key=lambda column: -by_column[column])]
        print(", ".join(f"{system.constraints[column]}={display.number(by_column[column])}" for column in strata[0]))
    else:
        strata = strata_of(system, ranking)
        print(display.ranking_text([[system.constraints[column] for column in stratum] for stratum in strata]))
    for each in grammar.evaluate(system, ranking, weights):
        print()
        print_table(display.tableau_lines(system, each, strata))


def _rank(system: Tableaux, args: argparse.Namespace) -> None:
    """Find a ranking that picks the most frequent candidates, by constraint demotion."""
    found = grammar.rank(system)
    _note(found.notes)
    if args.json:
        why = {"reason": found.reason, "conflicts": [each._asdict() for each in found.conflicts]}
        print_json({"consistent": found.consistent, "strata": found.strata} | ({} if found.consistent else why))
    elif found.consistent:
        lines = [[str(level), ", ".join(stratum)] for level, stratum in enumerate(found.strata, 1)]
        print_table([["stratum", "constraints"], *lines])
    else:
        print(f"No ranking picks these winners: {found.reason}.")


def _typology(system: Tableaux, args: argparse.Namespace) -> None:
    """List every language that some ranking gives."""
    from vsa_bench.grammar.optimality.display import ranking_text

    languages = grammar.typology(system, args.limit)
    if args.json:
        print_json({"languages": [vars(language) for language in languages]})
        return
    print(f"{len(languages):,} language{'s' * (len(languages) > 1)}")
    for number, language in enumerate(languages, 1):
        print(f"\n{number}. {ranking_text(language.strata)}")
        print("\n".join(f"   {given} -> {' ~ '.join(names)}" for given, names in language.winners.items()))


def _weights(system: Tableaux, args: argparse.Namespace) -> None:
    """Turn a ranking into Harmonic Grammar weights, in exact integers, that pick the same winners."""
    weights = grammar.ranking_weights(system, args.ranking or system.ranking or _learned(system))
    limit = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        if args.json:
            print_json({"weights": weights})
        else:
            print_table([["constraint", "weight"], *([name, str(weight)] for name, weight in weights.items())])
    finally:
        sys.set_int_max_str_digits(limit)


def _fit(system: Tableaux, args: argparse.Namespace) -> None:
    """Fit maximum-entropy weights to the frequencies."""
    prior = {name: value for name in ("mu", "sigma", "prior") if (value := getattr(args, name)) is not None}
    found = grammar.fit(system, encoding=args.encoding, **prior)
    if args.json:
        print_json(vars(found))
        return
    lines = [["constraint", "weight", "mu", "sigma"]]
    lines += [[name, f"{w:.4f}", f"{found.mu[name]:g}", f"{found.sigma[name]:g}"] for name, w in found.weights.items()]
    print_table([line if prior else line[:2] for line in lines])
    print(f"\nlog-likelihood {found.log_likelihood:.6f}\n")
    lines = [["input", "output", "frequency", "observed", "predicted"]]
    for tableau in system.tableaux:
        outputs = tableau.outputs()
        total = sum(frequency for _, frequency in outputs)
        for rows, frequency in outputs:
            predicted = sum(found.probabilities[tableau.input][row] for row in rows)
            shares = f"{frequency / total:.4f}" if total else "", f"{predicted:.4f}"
            lines.append([tableau.input * (not rows[0]), tableau.candidates[rows[0]], f"{frequency:g}", *shares])
    print_table(lines)


def _anneal(system: Tableaux, args: argparse.Namespace) -> None:
    """Find the winners with a network, which weighs the violations."""
    ranking, weights = _grammar(system, args)
    settings = {name: getattr(args, name) for name in ("roles", "scheme", "dim", "runs", "seed")}
    with progress_bar("ot anneal") as progress:
        results = grammar.anneal_tableaux(system, ranking, weights, progress=progress, **settings)
    if args.json:
        print_json({"winners": {each.input: each.winners for each in results}, "tableaux": list(map(vars, results))})
        return
    lines = [["input", "winner", "runs on it", "dim", "optimal"]]
    for each in results:
        share = f"{sum(each.counts[name] for name in each.winners)} of {each.runs}"
        names = " ~ ".join(each.winners) or "(no run settled)"
        lines.append([each.input, names, share, str(each.dim), "yes" if each.correct else "no"])
    print_table(lines)
