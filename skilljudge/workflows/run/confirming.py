"""Making and grading extra runs of the cases that newly fail."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from skilljudge.concurrency import run_in_thread
from skilljudge.engine.job import Job
from skilljudge.engine.results.replay import RunResult
from skilljudge.engine.tasks import GradingTask
from skilljudge.errors import UsageError
from skilljudge.runs.storage.saved import SavedRun
from skilljudge.suites.subject.locator import SubjectLocator
from skilljudge.workflows.compare.new_failures import SuspectRuns
from skilljudge.workflows.compare.new_failures_gate import EXTRA_RUNS_FOLDER, ExtraRun
from skilljudge.workflows.compare.sides import UNKNOWN
from skilljudge.workflows.replay.replay import Replay
from skilljudge.workflows.run.options import RunOptions
from skilljudge.workflows.run.plan import NOT_MADE, Plan, PlannedRun, cost_limit_message, still_to_make
from skilljudge.workflows.run.preflight import obstacles

_NOT_SELECTED = "This case was not selected."


@dataclass
class ExtraRuns:
    """More runs of the `with` arm, in a folder of their own, within what is left of the cost limit."""

    first: Plan
    replay: Replay
    subjects: SubjectLocator
    job: Job
    run_agent: Callable[[Plan, SubjectLocator, RunOptions, str], Awaitable[None]]
    warnings: list[str] = field(default_factory=list)
    _spent: float = 0

    @property
    def folder(self) -> Path:
        return self.first.out / EXTRA_RUNS_FOLDER

    async def make(self, wanted: Mapping[SuspectRuns, range]) -> dict[SuspectRuns, list[ExtraRun]]:
        """A case that is not selected gets no new run, but those that an earlier job made for it still count."""
        folders = {each: [self._folder_of(each.name, number) for number in own] for each, own in wanted.items()}
        runs = [(each.name, folder) for each, own in folders.items() for folder in own]
        chosen = self.first.chosen
        why_not = await self._run_agent([replace(chosen[name], folder=at) for name, at in runs if name in chosen])
        tasks = {folder: self._task(name, folder) for name, folder in runs if _is_made(folder)}
        results = await run_in_thread(lambda: self.job.grade(list(tasks.values())))
        extra = {folder: ExtraRun(UNKNOWN, why_not if name in chosen else _NOT_SELECTED) for name, folder in runs}
        extra |= zip(tasks, map(_as_extra, results), strict=True)
        return {each: [extra[folder] for folder in own] for each, own in folders.items()}

    def _folder_of(self, case: str, number: int) -> Path:
        return self.folder / self.first.case_folders[case] / "with" / str(number)

    async def _run_agent(self, runs: list[PlannedRun]) -> str:
        """Make those that an earlier job did not. Returns the reason to give for any that are still missing."""
        options, plan = cast(RunOptions, dict(self.job.options)), Plan(self.folder, runs)
        if (limit := options.get("max_cost_usd")) is not None:
            options["max_cost_usd"] = limit - self.first.spent - self._spent - self.job.judge_cost_in_limit
        try:
            plan.runs = still_to_make(runs, self.subjects)
            if plan.runs and (left := options.get("max_cost_usd")) is not None and left <= 0:
                plan.warn(cost_limit_message())
            elif plan.runs and (to_fix := obstacles(plan.cases, self.subjects, options)):
                plan.warn(" ".join(to_fix))  # A resumed job with no run of its own to make has not been checked.
            else:
                await self.run_agent(plan, self.subjects, options, "Confirming")
        except UsageError as error:  # The first runs are paid for, so their result must still be given.
            plan.warn(str(error))
        self._spent += plan.spent
        self.job.count_agent_cost(plan.spent)
        self.warnings += plan.warnings
        return plan.warnings[-1] if plan.warnings else NOT_MADE

    def _task(self, name: str, folder: Path) -> GradingTask:
        """Graded exactly as the case's first runs were: which graders count depends on whether those had two arms."""
        cases = zip(self.replay.suite.cases, self.replay.runs_by_case, strict=True)
        tasks = next(tasks for case, tasks in cases if case.name == name)
        like = next(task for task in tasks if task.run.arm == "with")
        return GradingTask(like.grader, SavedRun.in_folder(folder, folder.name), like.provenance)


def _is_made(folder: Path) -> bool:
    record = SavedRun.in_folder(folder).record
    return folder.is_dir() and record is not None and record.ending_detail != NOT_MADE


def _as_extra(run: RunResult) -> ExtraRun:
    verdicts = (f"{v.grader}: {v.explanation}" for v in run.verdicts if v.scored and v.outcome == run.outcome)
    why = (run.explanation or run.ending_detail) if run.is_invalid else next(verdicts, run.ending_detail)
    return ExtraRun(run.score_range or UNKNOWN, why or "", run.source, run.cost_usd)
