"""Grading a large replay on every core, in a pool of forked processes. Only the command line does this."""

import contextlib
import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from skilljudge.engine.case_grader import PendingVerdict
from skilljudge.engine.results.replay import CaseResult, ReplayResult, RunResult
from skilljudge.engine.results.summary import Summary
from skilljudge.engine.tasks import GradingTask
from skilljudge.errors import LoadError
from skilljudge.files import MEGABYTE
from skilljudge.graders.registry import is_built_in
from skilljudge.graders.verdict import Verdict
from skilljudge.runs.formats.source import TranscriptSource
from skilljudge.runs.run import Run
from skilljudge.runs.storage.saved import SavedRun

if TYPE_CHECKING:
    from concurrent.futures import Future

_FORKED_CHUNK_SIZE = 128
_BYTES_IN_A_BATCH = 4 * MEGABYTE
_RUNS_WORTH_A_POOL = 400
_MAX_PROCESSES = 8
_CHUNKS_AHEAD = 3
"""For each forked worker."""
_SWITCH_SECONDS = 0.0005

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


def _shrinking_chunks(tasks: Sequence[GradingTask], processes: int) -> Iterator[Sequence[GradingTask]]:
    """A worker is given chunks ahead. The last are small, so that the processes finish together."""
    start = 0
    while start < len(tasks):
        size = min(max((len(tasks) - start) // (_CHUNKS_AHEAD * processes), 4), _FORKED_CHUNK_SIZE)
        yield tasks[start : start + size]
        start += size


def grade_in_batches(tasks: Sequence[GradingTask]) -> list[RunResult]:
    """`grade_without_judge` for each task, whose graders must all be built in.

    Each step, and each grader, takes a batch of runs in turn. Its code then stays in the processor's cache.
    """
    results, seen = [], dict[tuple[object, ...], Verdict]()
    unread = deque(tasks)
    while batch := _load_batch(unread):
        graders = [task.grader.graders_for(run) for task, run in batch]
        verdicts: list[list[Verdict]] = [[] for _ in batch]
        for position in range(max(map(len, graders))):
            for (task, run), own, found in zip(batch, graders, verdicts, strict=True):
                if position < len(own):
                    found.append(_shared(task.grader.check(own[position], run), seen))
        for (task, run), found in zip(batch, verdicts, strict=True):
            results.append(task.grader.score(run, found, task.provenance))
        batch.clear()  # Before the next is loaded, which can then use the same memory.
    return results


def _load_batch(unread: deque[GradingTask]) -> list[tuple[GradingTask, Run]]:
    """Take the next tasks, with their runs. A batch is in memory all at once, so a large transcript ends one."""
    sources, size = deque[tuple[GradingTask, TranscriptSource | None]](), 0
    while unread and size < _BYTES_IN_A_BATCH:
        task, source = unread.popleft(), None
        if isinstance(task.run, SavedRun):
            with contextlib.suppress(LoadError):  # Loading the run reports this.
                source = TranscriptSource.from_file(task.run.trace)
                size += len(source.data)
        sources.append((task, source))
    batch = []
    while sources:  # Each is let go once it is read, because it may hold all of its records.
        task, source = sources.popleft()
        batch.append((task, task.load_in_context(source)))
    return batch


def _shared(verdict: Verdict | PendingVerdict, seen: dict[tuple[object, ...], Verdict]) -> Verdict:
    """An equal verdict that has been seen, or else this one. Most repeat, and one object is less to keep and send."""
    assert not isinstance(verdict, PendingVerdict)  # No built-in grader is async.
    return verdict if verdict.position else seen.setdefault(tuple(verdict.__dict__.values()), verdict)
