"""Refusing a hopeless search at once. Left to run, it would find that out only after its largest and slowest trials."""

import bisect
from dataclasses import replace

from vsa_bench.errors import MAX_DIM, TooLarge, Unsupported
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.size_search import NotReached, dim_search, untold
from vsa_bench.experiments.trials import theory_of

_QUICK_TO_SEARCH = 1 << 26  # items and symbols, times dim
_THEORY_MARGIN = 2
_MODEL_MARGINS = {64: 1.5, 512: 1.15, 4096: 1.05}  # by the items; small loads stray further from proportion


def _refusal(cell: Cell, dim: int) -> Unsupported | None:
    try:
        replace(cell, dim=dim).prepare()
    except Unsupported as error:
        return error
    return None


def _against_by_theory(cell: Cell, target: float, reach: int) -> str | None:
    try:
        predicted = theory_of(*replace(cell, dim=min(_THEORY_MARGIN * reach, MAX_DIM)).prepare(any_size=True))
    except Unsupported:
        return None
    if predicted is None or predicted >= target:
        return None
    if (dim := dim_search(cell, target, MAX_DIM, untold).guess()) is not None:
        return f"theory puts {target:.12g} near dim {float(f'{dim:.2g}'):,.0f}"
    return (
        f"theory gives only {predicted:.3g}, at twice the size in reach" if 1 - predicted > 2 * (1 - target) else None
    )


def _against_by_scale_model(cell: Cell, target: float, reach: int) -> str | None:
    """Fewer items need no more components for each, so a small load that fails rules out the large one."""
    task = cell.make_task()
    for items in (each for each in _MODEL_MARGINS if 8 * each <= task.items and task.bits_recalled(1.0) is not None):
        scale = items / task.items
        vocab = task.vocab * items // task.items if task.vocab >= task.items else task.vocab
        dim = max(1, int(_MODEL_MARGINS[items] * reach * scale))
        model = replace(cell, items=items, vocab=min(vocab, 64 * items), trials=None)
        try:
            search = dim_search(model, min(target, 0.99), dim, untold)
            if (value := search.value_if_short(dim)) is not None:
                return f"even {items:,} items, with more components for each than are in reach, score only {value:.3g}"
        except Unsupported:
            continue
    return None


def refuse_if_hopeless(cell: Cell, target: float, max_dim: int) -> None:
    """Raise if the target lies far past ``max_dim``, or past the largest size whose trials fit in memory."""
    task = cell.make_task()
    if (task.items + task.vocab) * max_dim < _QUICK_TO_SEARCH:
        return
    sizes, past = range(cell.smallest_dim(task), max_dim + 1), _refusal(cell, max_dim)
    if isinstance(past, TooLarge):
        sizes = sizes[: bisect.bisect(sizes, False, key=lambda dim: isinstance(_refusal(cell, dim), TooLarge))]
        past = _refusal(cell, sizes.stop)
    elif past:  # the search will say why, with no trial
        return
    if past and not sizes:
        raise past
    claim = _against_by_theory(cell, target, sizes[-1]) or _against_by_scale_model(cell, target, sizes[-1])
    if claim and past:
        raise TooLarge(f"{claim}, and at dim {sizes.stop:,} {past}")
    if claim:
        raise NotReached(f"{claim}; max_dim is {max_dim:,}")
