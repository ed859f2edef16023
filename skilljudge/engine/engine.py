"""`Engine`: one judge, one set of limits and one cache, shared by any number of calls."""

import time
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable, Mapping
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self, Unpack

from skilljudge.concurrency import result_of, results_in_order, run_on, submit
from skilljudge.engine.case_grader import CaseGrader, PendingVerdict
from skilljudge.engine.case_warnings import result_warnings, unscored_prohibitions
from skilljudge.engine.job import Job, SharedJudge
from skilljudge.engine.options import GradeOptions, threshold_of
from skilljudge.engine.results.replay import ReplayResult, RunResult
from skilljudge.engine.summarizing import summarize
from skilljudge.engine.tasks import CheckedRun, GradingTask
from skilljudge.engine.validity.check import ComponentCache, Validity, subject_around
from skilljudge.errors import UsageError
from skilljudge.graders.verdict import Verdict
from skilljudge.judges.options import JudgeOptions, JudgeSettings
from skilljudge.judges.tally import Estimate, JudgeTally, JudgeUsage
from skilljudge.runs.run import Run
from skilljudge.suites.case import Case

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from concurrent.futures import Future

AGENT_OPTIONS = ("concurrency", "max_cost_usd", "dry_run")
"""The judge's options that also apply to an agent. Beside an engine, they apply to the agent alone."""

_READ_AHEAD = 8
"""`grade_many` holds this many times as many runs as it judges at once, so that one slow call does not stall it."""
_RUNS_PER_BATCH = 10_000


class Engine:
    """Grades runs with one judge, whose connections, limits and cache all calls share.

    Use it from any thread or event loop. `with` or `async with` closes it; one that lasts as long as the process
    needs neither. The other workflows take it as `engine=`.

        with Engine(concurrency=8, max_cost_usd=5) as engine:
            results = list(engine.grade_many((case, run) for run in runs))
        print(engine.tally.cost_usd)

    It takes the options of `grade`. `concurrency` and `max_cost_usd` hold for all calls together.

    Raises:
        UsageError: An option has a value that cannot work.
    """

    def __init__(self, **options: Unpack[GradeOptions]) -> None:
        self._options = options
        self._shared = SharedJudge(JudgeSettings.from_options(options, GradeOptions), JudgeUsage())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._shared.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._shared.aclose()

    @property
    def tally(self) -> JudgeTally:
        """The judge's `calls`, `cached` votes and `cost_usd` so far, or in a dry run its `estimate`."""
        return self._shared.usage.tally(self._shared.settings)

    @property
    def warnings(self) -> tuple[str, ...]:
        """The latest distinct warnings about the judge, its limits and the cache."""
        return self._shared.usage.warnings

    def grade(self, case: Case, run: Run) -> RunResult:
        """Grade one run against one case.

        Returns:
            The verdicts, the score and the warnings. What could not be graded is an `error` outcome.

        Raises:
            UsageError: The judge's options cannot work together, or the engine is closed.
        """
        task = self._task(case, run)
        if not self._needs_judge(task):
            return _with_warnings(task, task.grade_without_judge())
        if self._shared.settings.batch:
            return self._grade_in_batches([task])[0]
        return result_of(self._start_judging(task, time.perf_counter()))

    async def agrade(self, case: Case, run: Run) -> RunResult:
        """The async form of `grade`. Cancelling it leaves the engine's other calls alone."""
        return await self._agrade(self._task(case, run), time.perf_counter())

    def grade_many(self, pairs: Iterable[tuple[Case, Run]]) -> Generator[RunResult, None, None]:
        """Grade each `(case, run)`, judging several at a time.

        Yields:
            The results, in order. `pairs` is read only a little ahead, so it can be longer than memory allows.

        Raises:
            UsageError: As for `grade`. Any error from `pairs` is raised after the results that came before it.
        """
        started_at, errors = time.perf_counter(), list[Exception]()

        def read_tasks() -> Generator[GradingTask, None, None]:
            task = None
            try:
                for case, run in pairs:
                    yield (task := self._task(case, run, task))
            except Exception as error:
                errors.append(error)

        tasks = read_tasks()
        for task in tasks:
            if not self._needs_judge(task):
                yield _with_warnings(task, task.grade_without_judge())
            elif self._shared.settings.batch:
                yield from self._grade_in_batches([task, *islice(tasks, _RUNS_PER_BATCH - 1)])
            else:
                started = (self._start_judging(each, started_at) for each in chain([task], tasks))
                at_once = self._shared.runs_at_once
                yield from results_in_order(started, at_once, _READ_AHEAD * at_once)
        if errors:
            raise errors[0]

    async def agrade_many(
        self, pairs: Iterable[tuple[Case, Run]] | AsyncIterable[tuple[Case, Run]]
    ) -> AsyncGenerator[RunResult, None]:
        """The async form of `grade_many`, for `async for`. `pairs` may be async too."""
        import asyncio

        started_at, errors = time.perf_counter(), list[Exception]()
        room = asyncio.Semaphore(self._shared.runs_at_once)
        started: deque[asyncio.Task[RunResult]] = deque()
        batch: list[GradingTask] = []

        async def read_tasks() -> AsyncGenerator[GradingTask, None]:
            task = None
            try:
                async for case, run in pairs if isinstance(pairs, AsyncIterable) else _as_async(pairs):
                    yield (task := self._task(case, run, task))
            except Exception as error:
                errors.append(error)

        try:
            async for task in read_tasks():
                if self._shared.settings.batch:
                    batch.append(task)
                    if len(batch) == _RUNS_PER_BATCH:
                        for result in await self._agrade_in_batches(batch):
                            yield result
                        batch.clear()
                    continue
                await room.acquire()
                started.append(asyncio.create_task(self._agrade(task, started_at)))
                started[-1].add_done_callback(lambda _: room.release())
                while started and (started[0].done() or len(started) >= _READ_AHEAD * self._shared.runs_at_once):
                    yield await started.popleft()
            while started:
                yield await started.popleft()
            for result in await self._agrade_in_batches(batch):
                yield result
        finally:
            for unfinished in started:
                unfinished.cancel()
        if errors:
            raise errors[0]

    def summarize(self, graded: Iterable[tuple[Case, RunResult]]) -> ReplayResult:
        """Gather results of this engine into one, to `save` as a report or to `compare`. Nothing is graded again.

        Args:
            graded: Each case with a result of grading it. Results for cases of one name become that case's runs.

        Returns:
            What `replay` gives, with the judge's cost and warnings so far. The engine may already be closed.

        Raises:
            UsageError: A result is not of its case, two different cases have one name, or a run is of the
                `without` arm, which only `replay` scores fairly against the other.
        """
        return summarize(graded, self._options, self.tally, self.warnings)

    def _task(self, case: Case, run: Run, previous: GradingTask | None = None) -> GradingTask:
        self._shared.require_open()
        if not isinstance(case, Case) or not isinstance(run, Run):
            raise UsageError("grade takes a Case and a Run. Make the run with load_run(path) or Run.from_reply(text).")
        options, two_arms = self._options, run.arm == "without"
        if previous and previous.grader.case is case and previous.grader.two_arms == two_arms:
            return GradingTask(previous.grader, run)
        validity = Validity.for_case(case, subject_around(case), ComponentCache(), options.get("require_fresh", False))
        threshold = threshold_of(options, case.threshold)
        return GradingTask(CaseGrader(case, threshold, two_arms, options.get("allow_commands", False), validity), run)

    def _needs_judge(self, task: GradingTask) -> bool:
        return self._shared.settings.is_on and task.grader.needs_judge

    def _start_judging(self, task: GradingTask, started_at: float) -> "Future[RunResult]":
        return submit(self._judge(task, task.check(), None, started_at), self._shared.loop())

    async def _agrade(self, task: GradingTask, started_at: float) -> RunResult:
        import asyncio

        # Deterministic graders can be slow, and must not hold up the caller's loop.
        if not self._needs_judge(task):
            if not task.grader.runs_users_code:
                return _with_warnings(task, await asyncio.to_thread(task.grade_without_judge))
            run, verdicts = await _acheck(task, skip_judged=True)
            return _with_warnings(task, await asyncio.to_thread(task.grader.score, run, verdicts, task.provenance))
        if self._shared.settings.batch:
            return (await self._agrade_in_batches([task]))[0]
        only_judged = all(grader.asks_a_judge for grader in task.grader.case.graders)
        checked = task.check() if only_judged else await _acheck(task, skip_judged=False)
        return await run_on(self._shared.loop(), self._judge(task, checked, asyncio.get_running_loop(), started_at))

    async def _judge(
        self, task: GradingTask, checked: CheckedRun, caller_loop: "AbstractEventLoop | None", started_at: float
    ) -> RunResult:
        """Runs on the judge's loop."""
        usage = JudgeUsage(self._shared.usage, can_skip_judge=True)
        session = self._shared.runner().open_session(usage, caller_loop, started_at)
        usage.judge_name = session.judge.name
        try:
            return _with_warnings(task, await task.judge_and_score(checked, session), self._judge_warnings(usage))
        finally:
            await session.close()

    def _grade_in_batches(self, tasks: list[GradingTask]) -> list[RunResult]:
        with Job(self._shared, {}, owns_judge=False) as job:
            return self._grade_in(job, tasks)

    async def _agrade_in_batches(self, tasks: list[GradingTask]) -> list[RunResult]:
        job = Job(self._shared, {}, owns_judge=False)
        return await job.run_async(lambda: self._grade_in(job, tasks)) if tasks else []

    def _grade_in(self, job: Job, tasks: list[GradingTask]) -> list[RunResult]:
        job.usage.can_skip_judge = True
        graded = zip(tasks, job.grade(tasks), strict=True)
        return [_with_warnings(task, result, self._judge_warnings(job.usage)) for task, result in graded]

    def _judge_warnings(self, usage: JudgeUsage) -> tuple[str, ...]:
        estimate = usage.tally(self._shared.settings).estimate if self._shared.settings.dry_run else None
        return (*usage.warnings, _describe(estimate)) if estimate else usage.warnings


def grade(case: Case, run: Run, *, engine: Engine | None = None, **options: Unpack[GradeOptions]) -> RunResult:
    """Grade one run against one case. To grade many under shared limits, keep an `Engine`.

    Args:
        case: The prompt and its graders.
        run: From `load_run`, `Run.from_reply` or `Run.from_messages`.
        engine: Grade on this engine, and not on a new one. The judge's options then belong to the engine.

    Returns:
        The verdicts, the score and the warnings. What could not be graded is an `error` outcome.

    Raises:
        UsageError: The options cannot work together.
    """
    if engine is not None:
        return _with_options(engine, options).grade(case, run)
    with Engine(**options) as own:
        return own.grade(case, run)


async def agrade(case: Case, run: Run, *, engine: Engine | None = None, **options: Unpack[GradeOptions]) -> RunResult:
    """The async form of `grade`, with the same arguments, result and errors."""
    if engine is not None:
        return await _with_options(engine, options).agrade(case, run)
    async with Engine(**options) as own:
        return await own.agrade(case, run)


def start_job(engine: Engine | None, options: Mapping[str, Any], known: type, for_agent: Iterable[str] = ()) -> Job:
    """A workflow's job, on the given engine or on one of its own.

    `known` is the workflow's TypedDict of options. `for_agent` names the judge's options that may go with an engine.
    """
    settings = JudgeSettings.from_options(options, known)
    if engine is None:
        return Job(SharedJudge(settings, JudgeUsage()), options, owns_judge=True)
    if not isinstance(engine, Engine):
        raise UsageError(f"`engine` is an Engine, not {engine!r:.80}.")
    engine._shared.require_open()
    if clashes := options.keys() & {*JudgeOptions.__annotations__, "judges"} - {*for_agent}:
        raise UsageError(f"`{min(clashes)}` cannot be given with `engine`, which has its own judge and limits.")
    names = known.__annotations__.keys() - {*for_agent}
    inherited = {name: value for name, value in engine._options.items() if name in names}
    return Job(engine._shared, {**inherited, **options}, owns_judge=False)


async def _acheck(task: GradingTask, *, skip_judged: bool) -> CheckedRun:
    """Graders are called in a thread, and the async ones are then awaited on the caller's loop, holding no thread."""
    import asyncio

    def start() -> tuple[Run, list[Verdict | PendingVerdict]]:
        run = task.load_in_context()
        return run, task.grader.start_checks(run, skip_judged=skip_judged)

    run, started = await asyncio.to_thread(start)
    return run, await task.grader.finish_checks(run, started)


def _with_options(engine: Engine, options: GradeOptions) -> Engine:
    """An engine with the same judge and limits, and these grading options."""
    combined = Engine(**start_job(engine, options, GradeOptions).options)
    combined._shared = engine._shared
    return combined


def _with_warnings(task: GradingTask, result: RunResult, of_judge: Iterable[str] = ()) -> RunResult:
    case = task.grader.case
    of_case = unscored_prohibitions(case) if task.grader.two_arms else ()
    warnings = (*of_case, *result_warnings(case.name, [result]), *of_judge)
    result = result.model_copy(update={"warnings": ()}).with_warnings(warnings) if warnings else result
    return result.with_credentials_masked()


def _describe(estimate: Estimate) -> str:
    calls = f"{estimate.calls} to {estimate.calls_max} judge calls"
    if estimate.cost_usd is None:
        return f"Dry run: this would take {calls}, at an unknown price."
    return f"Dry run: this would take {calls}, for about ${estimate.cost_usd:.4f} to ${estimate.cost_usd_max:.4f}."


async def _as_async(pairs: Iterable[tuple[Case, Run]]) -> AsyncGenerator[tuple[Case, Run], None]:
    for pair in pairs:
        yield pair
