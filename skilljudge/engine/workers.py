"""Reading runs and applying deterministic graders in other processes: the user's executor, or a forked pool."""

import contextlib
import functools
import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import TypeAdapter

from skilljudge.concurrency import results_in_order
from skilljudge.engine.results.replay import CaseResult, ReplayResult, RunResult
from skilljudge.engine.results.summary import Summary
from skilljudge.engine.tasks import CheckedRun, GradingTask, grade_in_batches
from skilljudge.errors import GradingError
from skilljudge.files import MEGABYTE
from skilljudge.graders.registry import is_built_in
from skilljudge.graders.verdict import Verdict
from skilljudge.runs.storage.saved import SavedRun

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Result = TypeVar("Result")

_CHUNK_SIZE = 40
_FORKED_CHUNK_SIZE = 128
_CHECKED_CHUNKS_AHEAD = 8
"""These hold whole transcripts until the judge has seen them."""
_RUNS_WORTH_A_POOL = 400
_MAX_PROCESSES = 8
_CHUNKS_AHEAD = 3
"""For each forked worker."""
_SWITCH_SECONDS = 0.0005

_inherited_chunks: list[Sequence[GradingTask]] = []
"""Forked workers inherit these, so only their numbers are sent."""


def grade_on_executor(tasks: Sequence[GradingTask], executor: "Executor") -> Iterator[RunResult]:
    for document in _on_executor(_grade_chunk, tasks, executor, ahead=max(len(tasks), 1)):
        yield from _result_list().validate_json(document)


def check_on_executor(tasks: Sequence[GradingTask], executor: "Executor") -> Iterator[CheckedRun]:
    """Each run comes back with its verdicts, so that the judge sees the same reading of it."""
    for checked in _on_executor(_check_chunk, tasks, executor, ahead=_CHECKED_CHUNKS_AHEAD):
        yield from checked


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
    cases = {id(task.grader): task.grader.case for task in tasks}.values()
    if any(grader.runs_a_program or not is_built_in(type(grader)) for case in cases for grader in case.graders):
        return 0
    are_saved = all(isinstance(task.run, SavedRun) for task in tasks)
    return min(len(os.sched_getaffinity(0)), _MAX_PROCESSES) if are_saved else 0


def _on_forked_pool(tasks: Sequence[GradingTask], processes: int) -> Iterator[list[RunResult]]:
    import multiprocessing
    import pickle
    from concurrent.futures import ProcessPoolExecutor

    _inherited_chunks[:] = _shrinking_chunks(tasks, processes)
    for record in (Verdict, RunResult):
        record.model_rebuild()  # Before the fork, so that each is built once, and the larger models reuse it.
    gc.freeze()  # Otherwise each collection, in any of the processes, would touch and so copy the shared memory.
    # Once it has freed a block this large, glibc stops handing each batch's memory back to the system: see mallopt(3).
    bytes(16 * MEGABYTE)
    # A worker waits while a thread here reads its results, and that thread waits this long for each of its turns.
    switch_interval = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    earlier_children = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(processes - 1, multiprocessing.get_context("fork"), initializer=_start_worker)
    try:
        taken: deque[list[RunResult] | Future[bytes]] = deque()
        for number, chunk in enumerate(_inherited_chunks):
            waiting = sum(not isinstance(each, list) and not each.done() for each in taken)
            if waiting < _CHUNKS_AHEAD * (processes - 1):
                taken.append(pool.submit(_grade_inherited_chunk, number))
            else:  # The workers have enough to do, so this process grades a chunk.
                for model in (CaseResult, Summary, ReplayResult):
                    model.model_rebuild()  # Once: now, and not at the end, when the workers are idle.
                taken.append(grade_in_batches(chunk))
            while taken and (isinstance(taken[0], list) or taken[0].done() or chunk is _inherited_chunks[-1]):
                first = taken.popleft()
                yield first if isinstance(first, list) else pickle.loads(first.result())
    except BaseException:
        for worker in set(multiprocessing.active_children()) - earlier_children:
            worker.kill()  # Otherwise Ctrl-C would wait for the chunks that have started.
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        _inherited_chunks.clear()
        sys.setswitchinterval(switch_interval)


def _start_worker() -> None:
    import multiprocessing

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _grade_inherited_chunk(number: int) -> bytes:
    import pickle

    # Left to the pool, the results would be unpickled in another thread, at twice the cost.
    return pickle.dumps(grade_in_batches(_inherited_chunks[number]))


class _Chunk:
    """Tasks on their way to an executor. Dask would take a list or a tuple apart, but leaves a plain object whole."""

    def __init__(self, tasks: Sequence[GradingTask]) -> None:
        self._tasks = tasks
        self._folder = _current_folder()
        # Dask answers equal calls from memory, though the files may have changed since.
        self._nonce = os.urandom(16)

    def tasks(self) -> Iterator[GradingTask]:
        """With the sender's relative paths. Changing to its folder would disturb the worker's other threads."""
        if self._folder is None or self._folder == _current_folder():
            return iter(self._tasks)
        return (task.relative_to(self._folder) for task in self._tasks)


def _on_executor(
    work: Callable[[_Chunk], Result], tasks: Sequence[GradingTask], executor: "Executor", ahead: int
) -> Iterator[Result]:
    try:
        yield from results_in_order((executor.submit(work, _Chunk(chunk)) for chunk in _chunks(tasks)), ahead, ahead)
    except Exception as error:  # Grading turns its own faults into verdicts, so this came from the executor.
        raise GradingError(
            "executor_failed",
            f"The runs were not graded: a worker was lost, or the work could not be sent to it "
            f"({type(error).__name__}: {error!s:.300}). "
            "Another process needs graders that it can unpickle, such as functions at the top level of a module.",
        ) from error


def _grade_chunk(chunk: _Chunk) -> bytes:
    # JSON crosses between processes several times faster than pickled models.
    return _result_list().dump_json([task.grade_without_judge() for task in chunk.tasks()])


def _check_chunk(chunk: _Chunk) -> list[CheckedRun]:
    return [task.check() for task in chunk.tasks()]


def _chunks(tasks: Sequence[GradingTask]) -> list[Sequence[GradingTask]]:
    return [tasks[start : start + _CHUNK_SIZE] for start in range(0, len(tasks), _CHUNK_SIZE)]


def _shrinking_chunks(tasks: Sequence[GradingTask], processes: int) -> Iterator[Sequence[GradingTask]]:
    """A worker is given chunks ahead. The last are small, so that the processes finish together."""
    start = 0
    while start < len(tasks):
        size = min(max((len(tasks) - start) // (_CHUNKS_AHEAD * processes), 4), _FORKED_CHUNK_SIZE)
        yield tasks[start : start + size]
        start += size


def _current_folder() -> Path | None:
    try:
        return Path.cwd()
    except FileNotFoundError:
        return None


@functools.cache
def _result_list() -> TypeAdapter[list[RunResult]]:
    return TypeAdapter(list[RunResult])
