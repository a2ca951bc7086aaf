"""The smallest size, or the greatest load, that meets a target, with the best quantisation."""

from dataclasses import replace

from vsa_bench.algebra.cells import NoCells
from vsa_bench.algebra.task import Result
from vsa_bench.errors import Unsupported
from vsa_bench.experiments import budget
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.reach import refuse_if_hopeless
from vsa_bench.experiments.sign_model import NotEstimated
from vsa_bench.experiments.size_search import SizeSearch, dim_search, size_search
from vsa_bench.experiments.trials import Sample
from vsa_bench.progress import Progress

MAX_ITEMS = 1 << 16


def _ticker(progress: Progress | None) -> Progress:
    """A search's length is unknown, so this reports as if a few more samples remained."""
    finished = 0

    def tick(share: float) -> None:
        nonlocal finished
        finished += share == 1
        if progress:
            progress(finished / (finished + 12))

    return tick


def _room(cell: Cell, dim: int, cost: str, most: float) -> int:
    """About the largest ``dim`` at which a cell costs no more than ``most``, from its cost at another."""
    if cost == "bytes":
        return budget.within_bytes(cell, most).dim
    sample = Sample(replace(cell, dim=dim), "bytes")
    return int(sample.scheme.dim * most / sample.costs()[cost])


def _cheapest(cell: Cell, own: Result | None, target: float, max_dim: int, cost: str, tick: Progress) -> Result:
    """``own``, the row for the scheme's own storage, with the cheapest of it and each quantisation added."""
    best, refusal = own and own | {"quantize": None}, None
    notes, start = budget.untried(cell), own["dim"] if own else 256
    # Fewer bits need a larger dim, unless they also leave fewer bits to go wrong.
    only_loses = not any(step.model.defines("corrupt_bits") for step in cell.make_task().noise)
    for bits in budget.bit_widths(replace(cell, dim=start)):
        narrow, room = budget.quantized(cell, bits), max_dim
        try:
            if best is None:
                dim_search(narrow, target, max_dim, tick)  # which says if the target cannot be estimated
                refuse_if_hopeless(narrow, target, max_dim)
            elif best.get(cost):
                # One look at the size that would just save something rules most settings out.
                room = _room(narrow, start, cost, best[cost] * 0.98)
                if only_loses and room < start * (0.95 if cost == "bytes" else 1):
                    break
                if room <= 4 * start and not dim_search(narrow, target, max_dim, tick).passes(room):
                    continue
            else:
                break
            found = dim_search(narrow, target, min(room, max_dim), tick).solve(start) | {"quantize": bits}
            best = found if best is None or found[cost] < best[cost] else best
            start = start if own else best["dim"]
        except Unsupported as error:
            refusal = refusal or error
            notes += budget.untriable(bits, error)
    if best is None:
        raise refusal or AssertionError
    return budget.noted(own or best, notes) | {"best_quantized": best}


def smallest_dim(
    cell: Cell, target: float, max_dim: int, quantize: bool, cost: str, progress: Progress | None
) -> Result:
    """The row at the smallest ``dim`` found. Its ``best_quantized`` is the row that is least in the column ``cost``.

    Where the noise can strike only a quantised trace, that row is both.
    """
    tick = _ticker(progress)
    try:
        search = dim_search(cell, target, max_dim, tick)
        refuse_if_hopeless(cell, target, max_dim)
        row = search.solve(256)
    except (NoCells, NotEstimated) as error:
        if not (quantize and budget.bit_widths(cell)):
            raise
        return budget.noted(_cheapest(cell, None, target, max_dim, cost, tick), budget.untriable(None, error))
    if not quantize:
        return row
    if not row["bytes"]:
        return row | {"best_quantized": row | {"quantize": None}}
    return _cheapest(cell, row, target, max_dim, cost, tick)


def most_items(cell: Cell, target: float, size: float | None, progress: Progress | None) -> Result:
    """The row at the most items found for the cell's ``dim`` or, with the best quantisation, for ``size`` bytes."""
    tick = _ticker(progress)

    def search_at(bits: int | None) -> SizeSearch:
        def cell_at(items: int) -> Cell:
            loaded = budget.quantized(replace(cell, items=items), bits)
            return loaded if size is None else budget.within_bytes(loaded, size)

        like = budget.quantized(replace(cell, items=3), bits)  # the load at which repeats matter most
        return size_search(cell_at, MAX_ITEMS, 1, like, target, tick)

    task, scheme = replace(cell, items=1).prepare()
    if task.ignores_load(scheme):
        raise Unsupported("its score on this task is the same for any number of items; use measure to see it")
    if size is None:
        search = search_at(None)
        return _noting_limit(search, search.solve(8))
    best, refusal, notes = None, None, budget.untried(cell)
    for bits in (None, *budget.bit_widths(replace(cell, items=min(8, task.vocab)))):
        try:
            search = search_at(bits)
            if best is None or search.passes(best[0] + 1):
                best = (search.locate(best[0] + 1 if best else max(1, int(size / 16)), 2.0), search, bits)
        except Unsupported as error:
            refusal = refusal or error
            notes += budget.untriable(bits, error)
    if best is None:
        raise refusal or AssertionError
    return budget.noted(_noting_limit(best[1], best[1].confirm(best[0])), notes) | {"quantize": best[2]}


def _noting_limit(search: SizeSearch, row: Result) -> Result:
    limit = search.limit_at(row["items"])
    return row | {"reason": f"more items were not tried: {limit}"} if limit else row
