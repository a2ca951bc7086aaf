"""Making sure that Ctrl-C comes out as `KeyboardInterrupt`.

Python raises it in whatever code runs next. In a callback from C or a finaliser it is dropped, and in an
extension module's import or a numba function's return it becomes another error.
"""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def _handled_by(handler: Any) -> Iterator[None]:
    """Within the block, Ctrl-C calls ``handler`` with a call of the handler that it replaces."""
    previous = signal.getsignal(signal.SIGINT)
    if not callable(previous) or threading.current_thread() is not threading.main_thread():
        yield
        return
    try:
        signal.signal(signal.SIGINT, lambda number, frame: handler(lambda: previous(number, frame)))
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def heard() -> Iterator[None]:
    """If Ctrl-C is raised within the block, the block ends with it, whatever became of it on the way."""
    raised: list[BaseException] = []
    repeats: list[threading.Timer] = []
    report = sys.unraisablehook

    def repeat_if_dropped(dropped: Any) -> None:
        if dropped.exc_value not in raised:
            report(dropped)
            return
        repeats.append(threading.Timer(0.02, _thread.interrupt_main))  # by then this hook has returned
        repeats[-1].start()

    def remember(handle: Any) -> None:
        try:
            handle()
        except BaseException as interrupt:
            raised.append(interrupt)
            sys.unraisablehook = repeat_if_dropped
            raise

    try:
        with _handled_by(remember):
            yield
    finally:
        if raised:
            sys.unraisablehook = report
            for repeat in repeats:
                repeat.cancel()
            raise raised[-1] from None


@contextmanager
def deferred() -> Iterator[None]:
    """Ctrl-C waits for the end of a short block that must not be left half done."""
    waiting: list[Any] = []
    try:
        with _handled_by(waiting.append):
            yield
    finally:
        if waiting:
            waiting[0]()
