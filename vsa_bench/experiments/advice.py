"""One sentence of advice from the rows of `size`."""

from vsa_bench.algebra.task import Result
from vsa_bench.experiments.results import COSTS, Results, cheapest, listed, number, percent

_LEVEL = 1.05  # an answer lies up to so far past its true threshold, so closer ones cannot be ranked
_UNITS = {"trace": "bytes for a trace", "total": "bytes in all", "operations": "operations for a query"}


def _set_up(row: Result) -> str:
    best = cheapest(row)
    shape = "".join(f":{key}={value}" for key, value in best.get("shape", {}).items())
    quantize = f" with quantize:{best['quantize']}" if best.get("quantize") else ""
    return f"{row['scheme']}{shape} at dim {best['dim']:,}{quantize}"


def advice(rows: Results) -> str:
    """What to use, what it costs or holds, and how the others compare.

    >>> import vsa_bench as vsa
    >>> advice(vsa.size("pairs", "bsc", items=3, vocab=10, target=0.9)).startswith("Use bsc at dim ")
    True
    """
    answered = [row for row in rows if row["status"] == "ok"]
    if not answered:
        return f"No scheme was found to reach {rows[0]['target']:.12g}, so ease the target or the other settings."
    key = COSTS.get(rows.rank, "items")
    if len(rows) > len({row["scheme"] for row in rows}):
        return "These rows answer different questions, so compare the schemes within one load, size and noise."
    best, *others = answered
    unit = _UNITS.get(rows.rank, "items")
    if not all(cheapest(row).get(key) for row in answered):
        best, key, unit = min(answered, key=lambda row: row["dim"]), "dim", "components"
        others = [row for row in answered if row is not best]
    amount = cheapest(best)[key]

    def ratio(row: Result) -> float:
        return max(cheapest(row)[key] / amount, amount / cheapest(row)[key])

    level = [row["scheme"] for row in others if ratio(row) <= _LEVEL]
    sentence = f"Use {_set_up(best)}, which {'holds' if key == 'items' else 'needs'} {number(amount)} {unit}"
    if key in ("bytes", "items") and cheapest(best).get("limit_share"):  # the limit is that of the trace's bytes
        sentence += f" ({percent(cheapest(best)['limit_share'])} of the limit)"
    if best.get("assumes"):
        sentence += f", but only with {best['assumes']}"
    if level:
        sentence += f"; {listed(level)} {'is' if len(level) == 1 else 'are'} within 5% of that"
    elif others:
        sentence += f"; next is {others[0]['scheme']}, with {number(cheapest(others[0])[key])}"
    if untried := [row["scheme"] for row in rows if row["status"] == "not supported"]:
        sentence += f"; {listed(untried)} could not be compared"
    return sentence + "."
