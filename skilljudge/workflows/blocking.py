"""Waiting for async work from plain code, even inside a notebook's running loop."""

import contextlib
import functools
import os
import threading
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import asyncio

Result = TypeVar("Result")

_STARTING = threading.Lock()
_CLEAN_UP_SECONDS = 15


def wait_for(work: Coroutine[Any, Any, Result]) -> Result:
    """The result of the work. On Ctrl-C it is cancelled, and gets a moment to clean up."""
    import asyncio

    ended = threading.Event()

    async def watched() -> Result:
        try:
            return await work
        finally:
            ended.set()

    with _STARTING:
        loop = _background_loop(os.getpid())
    future = asyncio.run_coroutine_threadsafe(watched(), loop)
    try:
        while not ended.wait(0.2):  # On Windows, Ctrl-C cannot break a wait that has no limit.
            pass
        return future.result()
    except BaseException:
        future.cancel()
        with contextlib.suppress(KeyboardInterrupt):
            ended.wait(_CLEAN_UP_SECONDS)
        raise


@functools.cache
def _background_loop(process_id: int) -> "asyncio.AbstractEventLoop":
    """One loop for the life of a process, because an async client stays bound to its first loop."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="skilljudge", daemon=True).start()
    return loop
