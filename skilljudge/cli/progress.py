"""Progress on long work, on standard error: a bar in a terminal, and otherwise a line now and then."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_BAR_AFTER_SECONDS = 0.4
_BAR_EVERY_SECONDS = 0.1
_LINE_EVERY_SECONDS = 10


@contextlib.contextmanager
def showing_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Gives the function that a workflow reports to."""
    is_live = sys.stderr.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    bar: Progress | None = None
    due = time.monotonic() + (_BAR_AFTER_SECONDS if is_live else _LINE_EVERY_SECONDS)

    def report(stage: str, done: int, total: int) -> None:
        nonlocal bar, due
        starts_a_wait = done == 0 and (is_live or stage.startswith("Waiting"))
        if time.monotonic() < due and not starts_a_wait:
            return
        due = time.monotonic() + (_BAR_EVERY_SECONDS if is_live else _LINE_EVERY_SECONDS)
        if not is_live:
            print(f"{stage}: {done} of {total}", file=sys.stderr, flush=True)
            return
        bar = bar or _start_bar()
        bar.update(bar.task_ids[0], description=stage, completed=done, total=total, refresh=True)

    try:
        yield report
    finally:
        if bar:
            bar.stop()


def _start_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("")
    bar.start()
    return bar
