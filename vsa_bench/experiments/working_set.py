"""The memory that a trial holds at once, estimated from what a scheme's parts declare, before any is taken."""

from vsa_bench.algebra.cleanup import Cleanup
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.task import Task
from vsa_bench.errors import TooLarge, check_memory

_COPIES_TO_DAMAGE = 3  # unpacked: the vectors, the random draws and the result
_COPIES_OF_TRACE = 4
_BYTES_OF_SCORES = 40  # for each symbol and item: scores, lengths and places


class TrialTooLarge(TooLarge):
    """The task is set up, and its theory holds, but a trial would not fit."""


def unpacked_bytes(scheme: Scheme) -> float:
    """One symbol as an array. Where binding makes a vector longer, a symbol has fewer components than ``dim``."""
    held = scheme.space.symbol_bytes
    return held if scheme.binding.bytes_at_depth(1) > held else max(held, 4 * scheme.space.real_dim)


def codebook_bytes(task: Task, scheme: Scheme, symbols: int) -> float:
    """So many symbols, with what the task's noise and a search among them take."""
    held, unpacked = scheme.space.symbol_bytes, unpacked_bytes(scheme)
    if task.correlation or task.vectors is not None or any(step.target == "codebook" for step in task.noise):
        numbered = any(step.target == "codebook" and step.model.defines("cells") for step in task.noise[:-1])
        return symbols * (held + (1 + numbered) * _COPIES_TO_DAMAGE * unpacked + _BYTES_OF_SCORES)
    searched_in_place = held <= unpacked / 16 or held >= 4 * scheme.space.real_dim  # packed bits, or whole arrays
    return symbols * ((1 if searched_in_place else 2) * held + _BYTES_OF_SCORES)


def item_bytes(task: Task, scheme: Scheme, copies: int, queried: bool = False) -> float:
    """So many vectors for each item and, if each is ``queried``, what the trace yields for it."""
    held, unpacked = scheme.space.symbol_bytes, unpacked_bytes(scheme)
    each = copies * held + _BYTES_OF_SCORES
    if queried:
        each += unpacked if scheme.superposition.linear else held
    if queried and type(scheme.decoder).decode is not Cleanup.decode:  # jointly, with a belief in every symbol
        each += 32 * (task.vocab + scheme.space.real_dim) + task.vocab * unpacked / task.items
    if any(step.target == "cue" for step in task.noise):
        each += _COPIES_TO_DAMAGE * unpacked
    return task.items * each


def trace_bytes(scheme: Scheme, depth: int = 1) -> float:
    """A trace of bindings that are ``depth`` roles deep, with the copies that are made of it."""
    return _COPIES_OF_TRACE * max(4 * scheme.space.real_dim, scheme.binding.bytes_at_depth(depth))


def check_trial(size: float, way_out: str = "use a smaller dim, vocab or number of items") -> None:
    """Refuse a trial of ``size`` bytes if it passes the memory limit, with ``way_out`` in the message.

    >>> import vsa_bench as vsa
    >>> task, scheme = Task(items=20, vocab=1000), vsa.scheme("hrr", 1024)
    >>> check_trial(codebook_bytes(task, scheme, task.vocab) + item_bytes(task, scheme, 2) + trace_bytes(scheme))
    """
    try:
        check_memory(size, "one trial", way_out)
    except TooLarge as error:
        raise TrialTooLarge(*error.args) from None
