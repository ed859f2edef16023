"""Reading runs and applying deterministic graders on the user's executor."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import TypeAdapter

from skilljudge.concurrency import results_in_order
from skilljudge.engine.results.replay import RunResult
from skilljudge.engine.tasks import CheckedRun, GradingTask
from skilljudge.errors import GradingError

if TYPE_CHECKING:
    from concurrent.futures import Executor

Result = TypeVar("Result")

_CHUNK_SIZE = 40
_CHECKED_CHUNKS_AHEAD = 8
"""These hold whole transcripts until the judge has seen them."""


def grade_on_executor(tasks: Sequence[GradingTask], executor: "Executor") -> Iterator[RunResult]:
    for document in _on_executor(_grade_chunk, tasks, executor, ahead=max(len(tasks), 1)):
        yield from _result_list().validate_json(document)


def check_on_executor(tasks: Sequence[GradingTask], executor: "Executor") -> Iterator[CheckedRun]:
    """Each run comes back with its verdicts, so that the judge sees the same reading of it."""
    for checked in _on_executor(_check_chunk, tasks, executor, ahead=_CHECKED_CHUNKS_AHEAD):
        yield from checked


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
    # JSON crosses between processes faster than pickled models.
    return _result_list().dump_json([task.grade_without_judge() for task in chunk.tasks()])


def _check_chunk(chunk: _Chunk) -> list[CheckedRun]:
    return [task.check() for task in chunk.tasks()]


def _chunks(tasks: Sequence[GradingTask]) -> list[Sequence[GradingTask]]:
    return [tasks[start : start + _CHUNK_SIZE] for start in range(0, len(tasks), _CHUNK_SIZE)]


def _current_folder() -> Path | None:
    try:
        return Path.cwd()
    except FileNotFoundError:
        return None


@functools.cache
def _result_list() -> TypeAdapter[list[RunResult]]:
    return TypeAdapter(list[RunResult])
