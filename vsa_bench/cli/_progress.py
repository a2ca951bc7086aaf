"""Progress on standard error: a bar in a terminal, and plain lines elsewhere."""

import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from vsa_bench.progress import Progress

# These commands stop when they find their answer, so the share that they report is no guide to the time.
_SEARCHES = ("size", "parse")
_WINDOW_SECONDS = 3.0
_AGREEMENT = 1.2


def _span(seconds: float) -> str:
    scale, unit = (3600, "h") if seconds >= 18_000 else (60, "min") if seconds >= 150 else (1, "s")
    return f"{max(1, round(seconds / scale))} {unit}"


class Forecast:
    """The time remaining, once the pace is steady. Compiling and unequal cells make the first pace misleading."""

    def __init__(self, start: float) -> None:
        self._start = start
        self._seen = deque([(start, 0.0)])  # times and shares, over the last half of the run
        self._now, self._share = start, 0.0

    def record(self, now: float, share: float) -> None:
        self._now, self._share = now, share
        if now - self._seen[-1][0] > (now - self._start) / 100:
            self._seen.append((now, share))
        while len(self._seen) > 1 and self._seen[1][0] <= self._start + (now - self._start) / 2:
            self._seen.popleft()

    def remaining(self) -> float | None:
        """Seconds, if the last two quarters of the run so far went at about one pace."""
        (first, then), now, share = self._seen[0], self._now, self._share
        middle, between = min(self._seen, key=lambda seen: abs(seen[0] - (first + now) / 2))
        if now - first < _WINDOW_SECONDS or not (first < middle < now and then < between < share < 1):
            return None
        if share < 0.1 and now - self._start < 60:
            return None
        ratio = (between - then) / (middle - first) / ((share - between) / (now - middle))
        return (1 - share) * (now - first) / (share - then) if 1 / _AGREEMENT <= ratio <= _AGREEMENT else None

    def phrase(self) -> str:
        left = self.remaining()
        return f"{_span(self._now - self._start)} so far" if left is None else f"about {_span(left)} remaining"


@contextmanager
def progress_bar(command: str, subject: str = "") -> Iterator[Progress]:
    """Yields a function that takes the share done. Progress, and whatever plugins print, goes to standard error."""
    from vsa_bench.kernels import jit

    def announce() -> None:
        print("Compiling kernels for this machine. Each is compiled once, at its first use.", file=sys.stderr)

    display = (_bar if sys.stderr.isatty() else _lines)(f"{command} {subject}".strip(), command not in _SEARCHES)
    with redirect_stdout(sys.stderr), display as report, jit.on_first_compile(announce):
        yield report


@contextmanager
def _bar(label: str, length_known: bool) -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    name, left = (progress.TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[left]}"))
    columns = name, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn(), left
    forecast = Forecast(time.monotonic())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(label, total=1 if length_known else None, left="")

        def report(share: float) -> None:
            if length_known:
                forecast.record(time.monotonic(), share)
                bar.update(task, completed=share, left=forecast.phrase() if forecast.remaining() else "")

        yield report


@contextmanager
def _lines(label: str, length_known: bool) -> Iterator[Progress]:
    start = last = time.monotonic()
    forecast = Forecast(start)

    def report(share: float) -> None:
        nonlocal last
        forecast.record(now := time.monotonic(), share if length_known else 0)
        if now - last > max(2, min(60, (last - start) / 4)):
            last = now
            state = f"{share:.0%} done" if length_known else "searching"
            print(f"{label}: {state}, {forecast.phrase()}", file=sys.stderr)

    yield report
