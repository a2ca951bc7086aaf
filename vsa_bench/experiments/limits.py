"""Shannon's limit: the most that any code could keep in some bytes, under some noise."""

from collections.abc import Sequence

from vsa_bench.algebra.noise import NoiseStep
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.task import Result, Task
from vsa_bench.checks import positive
from vsa_bench.errors import VsaError
from vsa_bench.experiments.cell import Cell
from vsa_bench.experiments.theory import entropy
from vsa_bench.host.noise_strings import NO_NOISE
from vsa_bench.returns import returned_numbers


def reliable_share(noise: Sequence[NoiseStep], cell_bits: float, reals: int = 1) -> float | None:
    """The capacity of one stored bit, in cells of ``cell_bits`` bits for so many real numbers; None if unknown.

    Only noise on the trace counts, since a code need have no cues, codebook or similarities. Wrong bits add up
    exactly. Otherwise a chain carries no more than its weakest step.
    """
    contrast, share = 1.0, 1.0
    for model in (step.model for step in noise if step.target == "trace"):
        errors = returned_numbers(model.bit_errors, model.bit_errors(), or_none=True)
        if errors is not None and (cell_bits == 1 or model.defines("corrupt_bits")):
            contrast *= 1 - 2 * errors
            continue
        if (bits := returned_numbers(model.cell_capacity, model.cell_capacity(cell_bits, reals), or_none=True)) is None:
            return None
        share = min(share, bits / cell_bits)
    return max(0.0, min(share, 1 - entropy((1 - contrast) / 2)))


def columns(task: Task, scheme: Scheme, row: Result) -> Result:
    """A finished row's ``limit_items``, and its ``limit_share`` with an interval; none if the task has no limit."""
    if not row["bytes"] or returned_numbers(task.items_within, task.items_within(0.0), or_none=True) is None:
        return {}
    share = reliable_share(task.noise, 8 * row["bytes"] / scheme.dim, scheme.space.real_dim // scheme.dim)
    bits = None if share is None else 8 * row["bytes"] * share
    found = {"limit_items": None if bits is None else task.items_within(bits)}
    for end, key in (("", "value"), ("_low", "low"), ("_high", "high")):
        recalled = returned_numbers(task.bits_recalled, task.bits_recalled(row[key]), or_none=True)
        found[f"limit_share{end}"] = recalled / bits if bits and recalled is not None else None
    return found


def limit(
    bytes: float, noise: str = NO_NOISE, vocab: int = 1000, *, task: str = "pairs", cell_bits: float | None = None
) -> float | None:
    """The most items that any code could recall, without error, from a trace of that size.

    Args:
        bytes: The size of the trace.
        noise: As for `measure`.
        vocab: The number of symbols to choose from.
        task: ``pairs``, ``sequence``, ``bundle``, ``membership``, or a plugin's task that defines `Task.items_within`.
        cell_bits: The bits of one cell, which matter to noise that strikes whole cells. By default those of the
            noise's ``quantize``, or else 1.

    Returns:
        A number of items, not rounded; None if the capacity under that noise is unknown.

    >>> [int(limit(256, noise, vocab=1000)) for noise in ("none", "bitflip:0.1")]
    [205, 109]
    """
    made = Cell(task, "", vocab=vocab, noise=noise).make_task()
    if made.items_within(0.0) is None:
        raise VsaError(f"the task {task!r} has no known limit at a vocab of {made.vocab:,}")
    widths = (step.model.level for step in made.noise if (step.name, step.target) == ("quantize", "trace"))
    cell_bits = min(widths, default=1) if cell_bits is None else positive(cell_bits, "cell_bits")
    share = reliable_share(made.noise, cell_bits)
    return None if share is None else made.items_within(8 * positive(bytes, "bytes", or_zero=True) * share)
