"""Grading a large replay on every core, in a pool of forked processes. Only the command line does this."""

import contextlib
import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

from skilljudge.engine.batches import grade_in_batches
from skilljudge.engine.results.replay import CaseResult, ReplayResult, RunResult
from skilljudge.engine.results.summary import Summary
from skilljudge.engine.tasks import GradingTask
from skilljudge.files import MEGABYTE
from skilljudge.graders.verdict import Verdict
from skilljudge.models import Record
from skilljudge.runs.storage.saved import SavedRun

if TYPE_CHECKING:
    from concurrent.futures import Future, ProcessPoolExecutor

_MAX_CHUNK_SIZE = 128
_RUNS_WORTH_A_POOL = 400
_MAX_PROCESSES = 8
_CHUNKS_PER_WORKER = 3
"""How many a worker is given at a time, so that it has work while this process is busy with its own."""

_inherited_chunks: list[Sequence[GradingTask]] = []
"""Forked workers inherit these, so only their numbers are sent."""


def grade_on_every_core(tasks: Sequence[GradingTask]) -> Iterator[RunResult]:
    """Grade in a pool of forked processes where that is safe and worth its start-up time, and otherwise here."""
    graded = 0
    if (processes := _pool_size(tasks)) > 1:
        from concurrent.futures.process import BrokenProcessPool

        with contextlib.suppress(BrokenProcessPool, OSError):  # What the pool could not do is done below.
            for results in _on_forked_pool(tasks, processes):
                yield from results
                graded += len(results)
    yield from (task.grade_without_judge() for task in tasks[graded:])


def _pool_size(tasks: Sequence[GradingTask]) -> int:
    """0 where forking is unsafe: off Linux, beside other threads, or with users' own graders and programs."""
    if len(tasks) < _RUNS_WORTH_A_POOL or sys.platform != "linux" or threading.active_count() > 1:
        return 0
    if any(task.grader.runs_users_code for task in tasks):
        return 0
    are_saved = all(isinstance(task.run, SavedRun) for task in tasks)
    return min(len(os.sched_getaffinity(0)), _MAX_PROCESSES) if are_saved else 0


class _SentChunk(NamedTuple):
    """A chunk that a worker grades.

    Its results come back in a file. In the pool's own pipe, half a message from a killed worker would hang the pool.
    """

    future: "Future[None]"
    descriptor: int

    def results(self) -> list[RunResult]:
        import pickle

        self.future.result()
        with open(self.descriptor, "rb", closefd=False) as file:
            file.seek(0)
            return cast("list[RunResult]", pickle.load(file))


def _grade_inherited_chunk(number: int, descriptor: int) -> None:
    import pickle

    with open(descriptor, "wb", closefd=False) as file:
        file.seek(0)
        pickle.dump(grade_in_batches(_inherited_chunks[number]), file)


def _on_forked_pool(tasks: Sequence[GradingTask], processes: int) -> Iterator[list[RunResult]]:
    """Each chunk's results, in order. This process grades a chunk too whenever the workers have enough to do."""
    import tempfile

    _inherited_chunks[:] = _shrinking_chunks(tasks, processes)
    with contextlib.ExitStack() as stack:
        stack.callback(_inherited_chunks.clear)
        files = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(_CHUNKS_PER_WORKER * (processes - 1)))
        free_descriptors = [file.fileno() for file in files]
        pool = stack.enter_context(_forked_pool(processes - 1))
        started: deque[list[RunResult] | _SentChunk] = deque()

        def take_oldest() -> list[RunResult]:
            if isinstance(oldest := started.popleft(), list):
                return oldest
            free_descriptors.append(oldest.descriptor)
            return oldest.results()

        for number, chunk in enumerate(_inherited_chunks):
            if free_descriptors:
                descriptor = free_descriptors.pop()
                started.append(_SentChunk(pool.submit(_grade_inherited_chunk, number, descriptor), descriptor))
            else:
                _build_models(CaseResult, Summary, ReplayResult)  # Not at the end, when the workers would be idle.
                started.append(grade_in_batches(chunk))
            while started and (isinstance(started[0], list) or started[0].future.done()):
                yield take_oldest()
        while started:
            yield take_oldest()


@contextlib.contextmanager
def _forked_pool(workers: int) -> "Iterator[ProcessPoolExecutor]":
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    _build_models(Verdict, RunResult)  # Before the fork, so that each is built once.
    gc.freeze()  # Otherwise each collection, in any of the processes, would touch and so copy the shared memory.
    # Once it has freed a block this large, glibc stops handing each batch's memory back to the system: see mallopt(3).
    bytes(16 * MEGABYTE)
    earlier_children = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), initializer=_start_worker)
    try:
        yield pool
    except BaseException:
        for worker in set(multiprocessing.active_children()) - earlier_children:
            worker.kill()  # Otherwise Ctrl-C would wait for the chunks that have started.
        raise
    finally:
        pool.shutdown()


def _build_models(*models: type[Record]) -> None:
    """pydantic would otherwise build each on its first use. One that is built already is left alone."""
    for model in models:
        model.model_rebuild()


def _start_worker() -> None:
    import multiprocessing

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _shrinking_chunks(tasks: Sequence[GradingTask], processes: int) -> Iterator[Sequence[GradingTask]]:
    """The last chunks are small, so that the processes finish together."""
    start = 0
    while start < len(tasks):
        size = min(max((len(tasks) - start) // (_CHUNKS_PER_WORKER * processes), 4), _MAX_CHUNK_SIZE)
        yield tasks[start : start + size]
        start += size
