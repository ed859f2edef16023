"""A workflow's use of an engine. Workflows are sync code: only the waiting for the judge happens on an event loop."""

import functools
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

from skilljudge.concurrency import (
    caller_loop,
    named_loop,
    result_of,
    results_in_order,
    run_in_thread,
    run_on,
    run_sync,
    submit,
)
from skilljudge.engine.executors import check_on_executor, grade_on_executor
from skilljudge.engine.options import Progress
from skilljudge.engine.process_pool import grade_on_every_core
from skilljudge.engine.results.replay import RunResult
from skilljudge.engine.tasks import CheckedRun, GradingTask, check_overlapping
from skilljudge.errors import GradingError, UsageError
from skilljudge.judges.base import Judge, JudgeFunction
from skilljudge.judges.options import JudgeSettings
from skilljudge.judges.tally import JudgeTally, JudgeUsage
from skilljudge.models import compact
from skilljudge.wording import option

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from skilljudge.judges.runner import JudgeRunner, JudgeSession
    from skilljudge.judges.writing import Answer, WritingTask, Written

Item = TypeVar("Item")
Result = TypeVar("Result")

WRITER_TIMEOUT_SECONDS = 900.0
"""A long text takes longer than a vote. At its own default of 600, the Anthropic SDK refuses to wait for one."""

judge_loop = functools.partial(named_loop, "judge")
"""Where every engine's runner lives. Users' code never runs there, so it cannot be blocked."""


class SharedJudge:
    """An engine's judge and totals. The runner is made on first use, so grading without a judge starts nothing."""

    def __init__(self, settings: JudgeSettings, usage: JudgeUsage) -> None:
        self.settings, self.usage = settings, usage
        self.batch_lock = threading.Lock()
        """Jobs buy batches one at a time, so that they keep to the cost limit and never order the same vote."""
        self.is_closed = False
        self._runner: JudgeRunner | None = None
        self._is_started = False

    def loop(self) -> "AbstractEventLoop":
        self._is_started = True
        return judge_loop()

    def runner(self) -> "JudgeRunner":
        """Call this on the judge's loop."""
        from skilljudge.judges.runner import JudgeRunner

        self.require_open()
        self._runner = self._runner or JudgeRunner(self.settings, self.usage)
        return self._runner

    @property
    def runs_at_once(self) -> int:
        """Twice the number of slots, which keeps them full while some runs wait for their first vote."""
        return 2 * ((self._runner and self._runner.judge.calls_at_once) or self.settings.concurrency)

    def require_open(self) -> None:
        if self.is_closed:
            raise UsageError("This engine is closed. Use it inside its `with` block.")

    def close(self) -> None:
        self.is_closed = True
        if self._is_started:
            run_sync(self._close_runner(), judge_loop())

    async def aclose(self) -> None:
        self.is_closed = True
        if self._is_started:
            await run_on(judge_loop(), self._close_runner())

    async def _close_runner(self) -> None:
        runner, self._runner = self._runner, None
        if runner:
            await runner.close()


class Job:
    """One call of a workflow, with its own tally and warnings. Use it in `with`, or in `async with`.

    Async callers run its sync methods in a thread. Leaving the block cancels what is left, which ends that thread.
    """

    def __init__(self, shared: SharedJudge, options: Mapping[str, Any], *, owns_judge: bool) -> None:
        self._shared, self.options, self._owns_judge = shared, options, owns_judge
        self.settings = shared.settings
        self.usage = JudgeUsage(shared.usage)
        self._progress: Progress | None = options.get("progress")
        self._position: tuple[str, int, int] | None = None
        """The stage under way, how much of it is done, and its total."""
        self._reported_pace: str | None = None
        self._caller_loop: AbstractEventLoop | None = None
        self._session: JudgeSession | None = None
        self._siblings: list[Job] = []
        self._writer: Job | None = None
        self._draw = 0
        self._is_started = self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_closed = True
        if self._is_started:
            run_sync(self._close(), judge_loop())

    async def __aenter__(self) -> Self:
        import asyncio

        self._caller_loop = asyncio.get_running_loop()
        self._outer_loop = caller_loop.get()
        caller_loop.set(self._caller_loop)
        return self

    async def __aexit__(self, *exception: object) -> None:
        caller_loop.set(self._outer_loop)
        self._is_closed = True
        if self._is_started:
            await run_on(judge_loop(), self._close())

    async def run_async(self, work: Callable[[], Result]) -> Result:
        """The async form of `with job: return work()`."""
        async with self:
            return await run_in_thread(work)

    @property
    def tally(self) -> JudgeTally:
        return self.usage.tally(self.settings)

    def with_judge(self, judge: Judge | JudgeFunction | str) -> "Job":
        """A job for another judge, under the same cost limit. It ends when this one does."""
        shared = SharedJudge(replace(self.settings, judge=judge), self._shared.usage)
        return self._sibling(shared, owns_judge=True)

    def with_fresh_votes(self, draw: int = 1) -> "Job":
        """A job whose votes are independent of this one's, even on a cached question. They count in this one's tally.

        Each `draw`, from 1 up, has its own place in the cache, so the same command run again buys nothing.
        """
        job = self._sibling(self._shared, owns_judge=False)
        job._draw, job.usage.parent = draw, self.usage
        return job

    def writer(self) -> "Job":
        """The job for the `writer` option, or else for the judge without batches. Its calls count in this one's tally.

        Raises UsageError if that model cannot write, so call it before anything is paid for.
        """
        from skilljudge.judges.writing import require_writer

        if self._writer is None:
            timeout = self.settings.judge_timeout or WRITER_TIMEOUT_SECONDS
            settings = replace(self.settings, batch=False, judge_timeout=timeout)
            if (named := self.options.get("writer")) and named != settings.judge:
                settings = replace(settings, judge=named, judge_context=None, is_writer=True)
            elif not settings.is_on:
                raise UsageError(f"This needs a model. Drop {option('judge', False)}, or give {option('writer')}.")
            job = self._sibling(SharedJudge(settings, self._shared.usage), owns_judge=True)
            job.usage.parent = self.usage
            require_writer(job.open_judge().judge)
            self._writer = job
        return self._writer

    def write(
        self, tasks: "Sequence[WritingTask[Answer]]", answers: int = 1, stage: str = "Writing"
    ) -> "list[list[Written[Answer]] | None]":
        """For each task, that many independent answers from the writer. None stands for what a dry run did not buy."""
        writer = self.writer()
        self.usage.judge_name = self.usage.judge_name or writer.open_judge().judge.name
        return writer.ask_each(lambda: tasks, len(tasks), lambda task, model: model.write(task, answers), stage)

    def _sibling(self, shared: SharedJudge, *, owns_judge: bool) -> "Job":
        job = Job(shared, self.options, owns_judge=owns_judge)
        job._caller_loop, self._is_started = self._caller_loop, True
        self._siblings.append(job)
        return job

    def count_agent_cost(self, cost_usd: float) -> None:
        """The limit of `run` covers the agent too. That of an engine which the user gave covers only its judge."""
        if self._owns_judge:
            self._shared.usage.add(spent=cost_usd)

    @property
    def judge_cost_in_limit(self) -> float:
        """What the judge has spent of the limit that it shares with the agent."""
        return self.usage.spent if self._owns_judge else 0

    def wait_for_agent(self, work: Coroutine[Any, Any, Result]) -> Result:
        """The result of an agent's runs, which stop if the job is cancelled."""
        return run_sync(work, while_waiting=self._require_not_cancelled)

    def open_judge(self) -> "JudgeSession":
        """Raises UsageError for settings that cannot work, so call it before anything else is paid for."""

        async def open_session() -> "JudgeSession":
            self._require_not_cancelled()
            runner, every_vote = self._shared.runner(), self.options.get("unanimous", False)
            self._session = runner.open_session(
                self.usage, self._caller_loop, time.perf_counter(), every_vote, self._draw
            )
            return self._session

        self._is_started = True
        return self._session or result_of(submit(open_session(), self._shared.loop()))

    def prepare_judge(self) -> None:
        """Like `open_judge`, and also raises UsageError for a judge that has no key, package or program."""
        try:
            self._wait(self.open_judge().client.prepare)
        except GradingError as error:
            raise UsageError(error.message) from error

    def grade(self, tasks: Sequence[GradingTask]) -> list[RunResult]:
        return list(self.grade_each(tasks))

    def grade_each(self, tasks: Sequence[GradingTask], *, fork: bool = False) -> Generator[RunResult, None, None]:
        """The results, in order. With `fork`, runs that need no judge may be graded in a process pool."""
        is_judged = [self.settings.is_on and task.grader.needs_judge for task in tasks]
        plain = [task for task, needs_judge in zip(tasks, is_judged, strict=True) if not needs_judge]
        judged = [task for task, needs_judge in zip(tasks, is_judged, strict=True) if needs_judge]
        plain_results = self._grade_without_judge(plain, fork)
        if not judged:
            yield from plain_results
            return
        # The pool must be done before the judge's threads start.
        results = {False: iter(list(plain_results)), True: iter(self._grade_with_judge(judged))}
        yield from (next(results[needs_judge]) for needs_judge in is_judged)

    def grade_lazily(
        self, tasks: Callable[[], Iterable[GradingTask]], count: int, *, needs_judge: bool
    ) -> list[RunResult]:
        """The results of `count` tasks that are too many to hold. With batches, `tasks` is called for each pass."""
        at_once = self.settings.concurrency
        if not (needs_judge and self.settings.is_on):
            checked = check_overlapping(tasks(), at_once, skip_judged=True)
            results = (compact(task.grader.score(*each, task.provenance)) for task, each in checked)
            return list(self._reporting("Grading", results, count))

        async def judge_and_score(item: tuple[GradingTask, CheckedRun], judge: "JudgeSession") -> RunResult:
            return compact(await item[0].judge_and_score(item[1], judge))

        self._buy_batches(tasks, count)
        return self.ask_each(lambda: check_overlapping(tasks(), at_once, skip_judged=False), count, judge_and_score)

    def ask_each(
        self,
        items: Callable[[], Iterable[Item]],
        count: int,
        ask: Callable[[Item, "JudgeSession"], Awaitable[Result]],
        stage: str = "Judging",
    ) -> list[Result]:
        """The result of `ask` for each of `count` items, which are made in this thread as the judge has room.

        With batches, a pass over the items orders the votes that are missing, and passes repeat until none are.
        """
        session, at_once = self.open_judge(), self._shared.runs_at_once
        self.usage.judge_name = session.judge.name

        def one_pass() -> list[Result]:
            started = (submit(session.run(functools.partial(ask, item, session)), judge_loop()) for item in items())
            return list(self._reporting(stage, results_in_order(started, at_once, count, self._report_pace), count))

        if not (batcher := session.batcher):
            return one_pass()
        with self._shared.batch_lock:
            while True:
                judge_loop().call_soon_threadsafe(session.start_pass)
                results = one_pass()
                if (batches := self._wait(batcher.send_rest)) is None:
                    return results
                collected = (self._wait(functools.partial(batcher.collect, batch)) for batch in batches)
                list(self._reporting("Waiting for batches", collected, len(batches)))

    def _wait(self, work: Callable[[], Awaitable[Result]]) -> Result:
        return result_of(submit(self.open_judge().run(work), judge_loop()), self._report_pace)

    def _grade_without_judge(self, tasks: Sequence[GradingTask], fork: bool) -> Iterator[RunResult]:
        if executor := self.options.get("executor"):
            results = grade_on_executor(tasks, executor)
        else:
            results = grade_on_every_core(tasks) if fork else (task.grade_without_judge() for task in tasks)
        return self._reporting("Grading", results, len(tasks))

    def _grade_with_judge(self, tasks: Sequence[GradingTask]) -> list[RunResult]:
        self._buy_batches(lambda: tasks, len(tasks))
        executor = self.options.get("executor")
        return self.ask_each(
            lambda: zip(
                tasks,
                check_on_executor(tasks, executor) if executor else map(GradingTask.check, tasks),
                strict=True,
            ),
            len(tasks),
            lambda item, judge: item[0].judge_and_score(item[1], judge),
        )

    def _buy_batches(self, tasks: Callable[[], Iterable[GradingTask]], count: int) -> None:
        """Buy the votes first, so that the deterministic graders do not run on every pass."""
        if self.settings.batch:
            self.ask_each(
                lambda: ((task.grader, task.load_in_context()) for task in tasks()),
                count,
                lambda item, judge: item[0].judged_verdicts(item[1], judge),
            )

    def _reporting(self, stage: str, results: Iterable[Result], total: int) -> Iterator[Result]:
        if total:
            self._report(stage, 0, total)
        for done, result in enumerate(results, 1):
            self._require_not_cancelled()
            self._report(stage, done, total)
            yield result
        self._position = None

    def _report(self, stage: str, done: int, total: int) -> None:
        if self._progress:
            self._position, self._reported_pace = (stage, done, total), self._pace if done < total else None
            self._progress(f"{stage} ({self._reported_pace})" if self._reported_pace else stage, done, total)

    def _report_pace(self) -> None:
        """Show a wait for the rate limit, during which no result comes to move the progress."""
        if self._position and self._pace != self._reported_pace:
            self._report(*self._position)

    @property
    def _pace(self) -> str | None:
        return self._session.client.pacer.status if self._session else None

    def _require_not_cancelled(self) -> None:
        if self._is_closed:
            raise UsageError("This job was cancelled.")

    async def _close(self) -> None:
        self._is_closed = True
        for sibling in self._siblings:
            await sibling._close()
        if self._session:
            await self._session.close()
        if self._owns_judge:
            await self._shared.aclose()
