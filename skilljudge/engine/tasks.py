"""One run to grade, and the steps of grading it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from skilljudge.concurrency import free_caller_loop, results_in_order, submit
from skilljudge.engine.case_grader import CaseGrader, PendingVerdict
from skilljudge.engine.results.replay import RunResult
from skilljudge.engine.validity.check import Provenance
from skilljudge.graders.verdict import Verdict
from skilljudge.runs.formats.source import TranscriptSource
from skilljudge.runs.run import Run
from skilljudge.runs.storage.saved import SavedRun

if TYPE_CHECKING:
    from skilljudge.judges.runner import JudgeSession

CheckedRun = tuple[Run, list[Verdict]]
"""A run that has been read, and its deterministic verdicts."""
_Started = tuple["GradingTask", Run, list[Verdict | PendingVerdict]]
_READ_AHEAD = 8


class GradingTask(NamedTuple):
    """A run, and how to grade it: `grade_without_judge`, or else `check` and then `judge_and_score`."""

    grader: CaseGrader
    run: Run | SavedRun
    provenance: Provenance | None = None

    def load(self) -> Run:
        return self.run if isinstance(self.run, Run) else self.run.load()

    def load_in_context(self, source: TranscriptSource | None = None) -> Run:
        """The run within its case's context, as graders see it. `source` is its transcript, if that has been read."""
        context = self.grader.context
        return self.run.within(context) if isinstance(self.run, Run) else self.run.load(context, source)

    def grade_without_judge(self) -> RunResult:
        return self.grader.grade_without_judge(self.load(), self.provenance)

    def check(self) -> CheckedRun:
        """Read the run and apply the deterministic graders."""
        run = self.load_in_context()
        return run, self.grader.deterministic_verdicts(run)

    async def judge_and_score(self, checked: CheckedRun, judge: "JudgeSession") -> RunResult:
        run, deterministic = checked
        by_name = {each.grader: each for each in (*deterministic, *await self.grader.judged_verdicts(run, judge))}
        verdicts = [by_name[grader.name] for grader in self.grader.case.graders if grader.name in by_name]
        return self.grader.score(run, verdicts, self.provenance)

    def relative_to(self, folder: Path) -> "GradingTask":
        """A copy whose relative paths start at the folder. A saved run is read now, and keeps its `source`."""
        run = self.run
        if isinstance(run, SavedRun):
            moved = run._replace(
                trace=run.trace and str(folder / run.trace),
                workspace=run.workspace and folder / run.workspace,
                before_file=run.before_file and folder / run.before_file,
            )
            run = replace(moved.load(), source=run.trace)
        elif isinstance(run.files, Path):
            run = replace(run, files=folder / run.files)
        return GradingTask(self.grader.relative_to(folder), run, self.provenance)


def check_overlapping(
    tasks: Iterable[GradingTask], at_once: int, *, skip_judged: bool
) -> Iterator[tuple[GradingTask, CheckedRun]]:
    """Each task, checked, in order. The async graders of up to `at_once` runs are awaited together."""

    def start(task: GradingTask) -> _Started:
        run = task.load_in_context()
        return task, run, task.grader.start_checks(run, skip_judged=skip_judged)

    async def finish(each: _Started) -> tuple[GradingTask, CheckedRun]:
        task, run, checks = each
        return task, (run, await task.grader.finish_checks(run, checks))

    started = map(start, tasks)
    for task, run, checks in started:
        if task.grader.runs_users_code and any(isinstance(check, PendingVerdict) for check in checks):
            futures = (submit(finish(each), free_caller_loop()) for each in chain([(task, run, checks)], started))
            yield from results_in_order(futures, at_once, _READ_AHEAD * at_once)
        else:
            yield task, (run, cast("list[Verdict]", checks))
