"""Grading many saved runs a step at a time, which is faster: the step's code stays in the processor's cache."""

import contextlib
from collections import deque
from collections.abc import Iterable, Iterator

from skilljudge.engine.case_grader import PendingVerdict
from skilljudge.engine.results.replay import RunResult
from skilljudge.engine.tasks import GradingTask
from skilljudge.errors import LoadError
from skilljudge.files import MEGABYTE
from skilljudge.graders.verdict import Verdict
from skilljudge.runs.formats.source import TranscriptSource
from skilljudge.runs.run import Run
from skilljudge.runs.storage.saved import SavedRun

_BYTES_IN_A_BATCH = 4 * MEGABYTE
"""A batch is in memory all at once, so it ends once its transcripts reach this size."""

_ReadTask = tuple[GradingTask, TranscriptSource | None]


def grade_in_batches(tasks: Iterable[GradingTask]) -> list[RunResult]:
    """`grade_without_judge` for each task, whose graders must all be built in."""
    results, seen = [], dict[tuple[object, ...], Verdict]()
    read_tasks = _read_ahead(tasks)
    while batch := _load_batch(read_tasks):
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


def _read_ahead(tasks: Iterable[GradingTask]) -> Iterator[_ReadTask]:
    """Each task with its transcript's bytes. The files of a whole batch are read before the first is given."""
    read, size = deque[_ReadTask](), 0
    for task in tasks:
        source = None
        if isinstance(task.run, SavedRun):
            with contextlib.suppress(LoadError):  # Loading the run reports this.
                source = TranscriptSource.from_file(task.run.trace)
                size += source.size
        read.append((task, source))
        if size >= _BYTES_IN_A_BATCH:
            yield from _drained(read)
            size = 0
    yield from _drained(read)


def _drained(read: deque[_ReadTask]) -> Iterator[_ReadTask]:
    """A source is not kept after its turn, because by then it may hold all of its records."""
    while read:
        yield read.popleft()


def _load_batch(read_tasks: Iterator[_ReadTask]) -> list[tuple[GradingTask, Run]]:
    batch, size = [], 0
    for task, source in read_tasks:
        batch.append((task, task.load_in_context(source)))
        size += source.size if source else 0  # It now includes the logs of subagents.
        if size >= _BYTES_IN_A_BATCH:
            break
    return batch


def _shared(verdict: Verdict | PendingVerdict, seen: dict[tuple[object, ...], Verdict]) -> Verdict:
    """An equal verdict that has been seen, or else this one. From here on, it must never be changed in place.

    Most verdicts repeat, and one object is less to keep and to send. Those that quote a match seldom do.
    """
    assert not isinstance(verdict, PendingVerdict)  # No built-in grader is async.
    return verdict if verdict.position else seen.setdefault(tuple(verdict.__dict__.values()), verdict)
