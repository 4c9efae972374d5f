"""A scan's progress on standard error: a bar on a terminal, and now and then a line in a log."""

import contextlib
import datetime
import logging
import sys
import time
from collections.abc import Iterator

from bcsurvey.execution.progress import Listener, Progress

_LINE_SECONDS = 30


def shown_progress() -> contextlib.AbstractContextManager[Listener]:
    return _bar() if sys.stderr.isatty() else contextlib.nullcontext(_Lines())


class _Clock:
    """Runs from the first report, so that listing does not count against the speed."""

    def __init__(self) -> None:
        self._start: float | None = None

    def describe(self, progress: Progress) -> str:
        self._start = self._start or time.monotonic()
        modules = f"{progress.modules:,} modules"
        if not progress.fraction:
            return modules
        seconds = time.monotonic() - self._start
        left = datetime.timedelta(seconds=round(seconds / progress.fraction - seconds))
        ending = "summing up" if progress.fraction == 1 else f"{left} left"
        speed = progress.bitcode_bytes / 1e6 / seconds
        return f"{progress.fraction:.0%}, {modules}, {speed:,.0f} MB/s, {ending}"


class _Lines:
    def __init__(self) -> None:
        self._clock = _Clock()
        self._last = time.monotonic()

    def __call__(self, progress: Progress) -> None:
        line = self._clock.describe(progress)
        if progress.fraction and time.monotonic() - self._last >= _LINE_SECONDS:
            print(line, file=sys.stderr, flush=True)
            self._last = time.monotonic()


@contextlib.contextmanager
def _bar() -> Iterator[Listener]:
    import rich.console
    import rich.progress

    clock = _Clock()
    columns = rich.progress.BarColumn(), rich.progress.TextColumn("{task.description}")
    console = rich.console.Console(stderr=True)
    # With no thread to redraw it, workers can be forked.
    bar = rich.progress.Progress(
        *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False
    )
    task = bar.add_task("listing", total=None)
    with bar, contextlib.ExitStack() as handlers:
        # The bar has replaced `sys.stderr` with a stream that prints above it.
        for handler in logging.getLogger("bcsurvey").handlers:
            if isinstance(handler, logging.StreamHandler):
                handlers.callback(handler.setStream, handler.stream)
                handler.setStream(sys.stderr)
        yield lambda now: bar.update(
            task, total=1, completed=now.fraction, description=clock.describe(now), refresh=True
        )
