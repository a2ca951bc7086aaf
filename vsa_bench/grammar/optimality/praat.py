"""Praat's OTGrammar and PairDistribution text, long or short: only its numbers, quoted strings and <names> count."""

import math
import re
from collections.abc import Callable
from dataclasses import replace

from vsa_bench.errors import VsaError
from vsa_bench.grammar.optimality.tableau import Tableau, Tableaux
from vsa_bench.grammar.optimality.tableau_groups import numbered
from vsa_bench.grammar.spelling import tidy

_TOKEN = re.compile(r'"(?:[^"]|"")*+"|![^\n]*|\S+')
_WEIGHT_OF: dict[str, Callable[[float], float]] = {
    "HarmonicGrammar": float,
    "MaximumEntropy": float,
    "LinearOT": lambda value: max(value, 0.0),
    "PositiveHG": lambda value: max(value, 1.0),
    "ExponentialHG": math.exp,
    "ExponentialMaximumEntropy": math.exp,
}


def is_praat(text: str) -> bool:
    return re.match(r'\s*(File type\s*=\s*)?"ooTextFile', text) is not None


class _Tokens:
    def __init__(self, text: str) -> None:
        self._text, self._place = text, 0
        self._found = (found for found in _TOKEN.finditer(text) if found[0][0] in '"<+-0123456789')

    def _next(self, what: str) -> str:
        found = next(self._found, None)
        if found is None:
            raise VsaError(f"it ends before {what}")
        self._place = found.start()
        return found[0]

    def _fault(self, token: str, what: str) -> VsaError:
        line, column = self._text.count("\n", 0, self._place) + 1, self._place - self._text.rfind("\n", 0, self._place)
        return VsaError(f"line {line}, column {column}: expected {what}, not {token[:40]}")

    def enclosed(self, what: str, marks: str = '""') -> str:
        token = self._next(what)
        if len(token) < 2 or token[0] + token[-1] != marks:
            raise self._fault(token, what)
        return tidy(token[1:-1].replace('""', '"'))

    def number(self, what: str, least: float = -math.inf) -> float:
        token = self._next(what)
        try:
            if math.isfinite(value := float(token)) and value >= least:
                return value
        except ValueError:
            pass
        raise self._fault(token, what)

    def count(self, what: str, least: int = 0, most: float = math.inf) -> int:
        value = self.number(what, least)
        if not (value.is_integer() and value <= most):
            raise self._fault(f"{value:g}", what)
        return int(value)

    def version_of(self, wanted: str, versions: tuple[str, ...]) -> str:
        """Reads the file's heading."""
        self.enclosed("the file type")
        held = self.enclosed("the object class")
        kind, _, version = held.partition(" ")
        if kind != wanted or version not in versions:
            hint = "; give it as the frequencies of an OTGrammar" * (held == "PairDistribution")
            raise VsaError(f"it holds a Praat {held}, and the reader takes {wanted} {versions[-1]}".strip() + hint)
        return version

    def finish(self) -> None:
        if found := next(self._found, None):
            self._place = found.start()
            raise self._fault(found[0], "the end of the file")


def praat_tableaux(text: str) -> Tableaux:
    tokens = _Tokens(text)
    version = tokens.version_of("OTGrammar", ("", "1", "2"))
    strategy = tokens.enclosed("the decision strategy", "<>") if version else "OptimalityTheory"
    if strategy != "OptimalityTheory" and strategy not in _WEIGHT_OF:
        raise VsaError(f"its decision strategy, {strategy!r}, is unknown")
    if version == "2":
        tokens.number("the leak")
    names, values = [], []
    for _ in range(tokens.count("the number of constraints", 1)):
        names.append(tokens.enclosed("the name of a constraint"))
        values.append(tokens.number(f"the ranking value of {names[-1]}"))
        for unused in ("disharmony", "plasticity")[: 1 + (version == "2")]:
            tokens.number(f"the {unused} of {names[-1]}")

    def constraint() -> str:
        return names[tokens.count("the number of a constraint in a fixed ranking", 1, len(names)) - 1]

    fixed = [(constraint(), constraint()) for _ in range(tokens.count("the number of fixed rankings"))]
    tableaux = [_tableau(tokens, names) for _ in range(tokens.count("the number of tableaus", 1))]
    tokens.finish()
    inputs, notes = numbered([each.input for each in tableaux])
    for tableau, name in zip(tableaux, inputs, strict=True):
        tableau.input = name
    valued = list(zip(names, values, strict=True))
    if strategy == "OptimalityTheory":
        strata: dict[float, list[str]] = {level: [] for level in sorted(values, reverse=True)}
        for name, value in valued:
            strata[value].append(name)
        return Tableaux(names, tableaux, fixed=fixed, ranking=list(strata.values()), notes=notes)
    try:
        weights = {name: _WEIGHT_OF[strategy](value) for name, value in valued}
    except OverflowError:
        raise VsaError(f"a ranking value is too large for {strategy}") from None
    return Tableaux(names, tableaux, fixed=fixed, weights=weights, notes=notes)


def _tableau(tokens: _Tokens, constraints: list[str]) -> Tableau:
    given, candidates, violations = tokens.enclosed("an input"), [], []
    for _ in range(tokens.count(f"the number of candidates for {given!r}", 1)):
        candidates.append(tokens.enclosed(f"a candidate for {given!r}"))
        violations.append([tokens.number(f"the violations of {name} by {candidates[-1]!r}") for name in constraints])
    return Tableau(given, candidates, violations)


def with_distribution(system: Tableaux, text: str) -> Tableaux:
    """The same tableaux, with a PairDistribution's weights as their frequencies."""
    if not is_praat(text):
        raise VsaError("it is not a Praat text file of a PairDistribution")
    tokens = _Tokens(text)
    tokens.version_of("PairDistribution", ("",))
    weights = {tableau.input: dict.fromkeys(tableau.candidates, 0.0) for tableau in system.tableaux}
    for _ in range(tokens.count("the number of pairs", 1)):
        given, output = tokens.enclosed("an input"), tokens.enclosed("an output")
        if weight := tokens.number(f"the weight of {output!r} for {given!r}", least=0):
            if output not in weights.get(given, ()):
                raise VsaError(f"no tableau has the input {given!r} and the candidate {output!r}")
            weights[given][output] += weight
    tokens.finish()
    tableaux = []
    for each in system.tableaux:
        frequencies = [0.0] * len(each.candidates)
        for row in (rows[0] for rows, _ in each.outputs()):  # a candidate that is listed twice is heard once
            frequencies[row] = weights[each.input].pop(each.candidates[row], 0.0)
        tableaux.append(Tableau(each.input, each.candidates, each.violations, frequencies, each.hidden))
    return replace(system, tableaux=tableaux)
