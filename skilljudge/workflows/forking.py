"""A pool of forked workers, which start at once and need no `__main__` guard in the user's script."""

import contextlib
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Executor

_MAX_PROCESSES = 8


@contextlib.contextmanager
def forked_pool() -> Iterator["Executor | None"]:
    """A worker for each core but this process's own. None where forking is unsafe: off Linux, or beside threads."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    cores = min(len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1, _MAX_PROCESSES)
    if cores < 2 or threading.active_count() > 1 or multiprocessing.current_process().daemon:
        yield None
        return
    pool = ProcessPoolExecutor(cores - 1, multiprocessing.get_context("fork"), initializer=_start_worker)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.freeze()  # Or each collection would walk, and so copy, all that was inherited.
