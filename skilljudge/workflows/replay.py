"""Grading saved runs: `grade` for one, and `replay` for a suite."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, cast

from skilljudge.errors import GradingError, UsageError
from skilljudge.files import StrPath
from skilljudge.judges.options import JudgeOptions, JudgeSettings
from skilljudge.judges.tally import JudgeTally
from skilljudge.models import Outcome
from skilljudge.runs.layouts import newest_results
from skilljudge.runs.run import Run
from skilljudge.runs.saved import SavedRun
from skilljudge.scoring import overall
from skilljudge.suites.case import TRIGGER_TAGS, Case
from skilljudge.suites.loading import load_suite
from skilljudge.suites.suite import Suite
from skilljudge.workflows.attempts import Attempt, Progress, judge_all, mark_all
from skilljudge.workflows.blocking import wait_for
from skilljudge.workflows.judging import open_panel
from skilljudge.workflows.marking import Marker
from skilljudge.workflows.matching import match_runs
from skilljudge.workflows.results import CaseResult, ReplayResult, RunResult

if TYPE_CHECKING:
    from concurrent.futures import Executor


Runs = StrPath | Iterable[StrPath] | Mapping[str, Iterable[Run]]


class GradeOptions(JudgeOptions, total=False):
    """The keyword arguments of `grade`."""

    threshold: float
    """The score that passes, from 0 to 1. The default is the case's own, or else 1."""
    allow_commands: bool
    """Let `command` graders run their programs."""


class ReplayOptions(GradeOptions, total=False):
    """The keyword arguments of `replay`."""

    cases: Sequence[str]
    """Only the cases whose name matches one of these globs."""
    tags: Sequence[str]
    """Only the cases that have one of these tags."""
    allow_missing: bool
    """Skip a case that has no runs, instead of calling it an error."""
    scaffold: bool
    """Run scaffold scripts, to learn which files were there before a run."""
    executor: "Executor | None"
    """Where to read runs and apply the deterministic graders."""
    progress: Progress | None


def grade(case: Case, run: Run, **options: Unpack[GradeOptions]) -> RunResult:
    """Grade one run against one case."""
    return Replay.of_one(case, run, options).finish().cases[0].runs[0]


async def agrade(case: Case, run: Run, **options: Unpack[GradeOptions]) -> RunResult:
    """`grade`, for async code."""
    return (await Replay.of_one(case, run, options).afinish()).cases[0].runs[0]


def replay(suite: Suite | StrPath, runs: Runs | None = None, **options: Unpack[ReplayOptions]) -> ReplayResult:
    """Grade a suite's runs: paths, or Run objects by case name. The default is the newest in its results/."""
    return Replay.of(suite, runs, options).finish()


async def areplay(suite: Suite | StrPath, runs: Runs | None = None, **options: Unpack[ReplayOptions]) -> ReplayResult:
    """`replay`, for async code."""
    import asyncio

    return await (await asyncio.to_thread(Replay.of, suite, runs, options)).afinish()


@dataclass(frozen=True)
class Replay:
    """A replay whose runs have been found, and not yet read."""

    suite: Suite
    runs_by_case: Sequence[Sequence[Attempt]]
    options: ReplayOptions
    judge: JudgeSettings
    warnings: list[str]

    @classmethod
    def of_one(cls, case: Case, run: Run, options: GradeOptions) -> "Replay":
        if not isinstance(case, Case) or not isinstance(run, Run):
            raise UsageError("grade takes a Case and a Run. Make the run with load_run(path) or Run.from_reply(text).")
        return cls.of(Suite([case]), {case.name: [run]}, cast(ReplayOptions, options), known=GradeOptions)

    @classmethod
    def of(
        cls, suite: Suite | StrPath, runs: Runs | None, options: ReplayOptions, known: type = ReplayOptions
    ) -> "Replay":
        judge = JudgeSettings.of(options, known)
        threshold = options.get("threshold", 1)
        if not 0 <= threshold <= 1:
            raise UsageError(f"The threshold is a score from 0 to 1, not {threshold}.")
        if not isinstance(suite, Suite | str | os.PathLike):
            raise UsageError("replay takes a Suite or its path. For cases built in Python, pass Suite([case, ...]).")
        whole = suite if isinstance(suite, Suite) else load_suite(suite)
        chosen = whole.select(options.get("cases", ()), options.get("tags", ()))
        warnings = [str(warning) for warning in whole.warnings]
        attempts = []
        for case, found in zip(chosen.cases, _find(whole, chosen, runs, warnings), strict=True):
            two_arms = any(run.arm == "without" for run in found)
            marker = Marker(case, _threshold(case, options), two_arms, options.get("allow_commands", False))
            found = _with_seeded_files(case, found, warnings) if options.get("scaffold") else found
            attempts.append([Attempt(marker, run) for run in found])
        return cls(chosen, attempts, options, judge, warnings)

    def finish(self) -> ReplayResult:
        marked = self._mark()
        return wait_for(self._judged(marked)) if self._needs_judge else self._result(marked, JudgeTally())

    async def afinish(self) -> ReplayResult:
        import asyncio

        marked = await asyncio.to_thread(self._mark)
        return await self._judged(marked) if self._needs_judge else self._result(marked, JudgeTally())

    @property
    def attempts(self) -> list[Attempt]:
        return [attempt for attempts in self.runs_by_case for attempt in attempts]

    @property
    def _needs_judge(self) -> bool:
        return self.judge.is_on and any(runs and runs[0].marker.needs_judge for runs in self.runs_by_case)

    def _mark(self) -> list[RunResult]:
        return mark_all(self.attempts, self.options.get("progress"), self.options.get("executor"))

    async def _judged(self, marked: list[RunResult]) -> ReplayResult:
        async with open_panel(self.judge) as panel:
            results = await judge_all(self.attempts, marked, panel, self.options.get("progress"))
        self.warnings.extend(panel.warnings)
        return self._result(results, panel.tally())

    def _result(self, results: list[RunResult], tally: JudgeTally) -> ReplayResult:
        threshold, allow_missing = self.options.get("threshold", 1), self.options.get("allow_missing", False)
        remaining = iter(results)
        cases = tuple(
            CaseResult.of(case, list(islice(remaining, len(attempts))), _threshold(case, self.options), allow_missing)
            for case, attempts in zip(self.suite.cases, self.runs_by_case, strict=True)
        )
        unloaded: list[Outcome] = ["error"] if self.suite.problems else []
        return ReplayResult(
            outcome="skipped" if self.judge.dry_run else overall([*(case.outcome for case in cases), *unloaded]),
            threshold=threshold,
            judge=tally,
            problems=tuple(map(str, self.suite.problems)),
            warnings=tuple(self.warnings),
            cases=cases,
        )


def _threshold(case: Case, options: ReplayOptions) -> float:
    return options.get("threshold", 1 if case.threshold is None else case.threshold)


def _find(whole: Suite, chosen: Suite, runs: Runs | None, warnings: list[str]) -> Sequence[Sequence[Run | SavedRun]]:
    if isinstance(runs, Mapping):
        if unknown := runs.keys() - {case.name for case in whole.cases}:
            raise UsageError(f"The suite has no case named {min(unknown)!r}.")
        return [_numbered(runs.get(case.name, ())) for case in chosen.cases]
    if runs is None:
        if whole.directory is None:
            raise UsageError("This suite has no results folder. Say which runs to grade.")
        runs = newest_results(
            whole.directory, of_triggers=all({*TRIGGER_TAGS.values()} & {*case.tags} for case in whole.cases)
        )
    roots = [Path(runs)] if isinstance(runs, str | os.PathLike) else [Path(root) for root in runs]
    found = match_runs(whole, chosen.cases, roots, warnings)
    for case, saved in zip(chosen.cases, found, strict=True):
        if any(run.prompt_hash for run in saved):
            from skilljudge.workflows.live.provenance import staleness

            warnings += staleness(case, whole, saved)
    return found


def _numbered(given: Iterable[Run]) -> list[Run]:
    runs = list(given) if isinstance(given, Iterable) else None
    if runs is None or not all(isinstance(run, Run) for run in runs):
        raise UsageError("Give each case's name a list of Run objects. `load_run` makes one from a path.")
    distinct = len({(run.arm, run.id) for run in runs}) == len(runs)
    return runs if distinct else [replace(run, id=str(number)) for number, run in enumerate(runs, 1)]


def _with_seeded_files(case: Case, runs: Sequence[Run | SavedRun], warnings: list[str]) -> Sequence[Run | SavedRun]:
    from skilljudge.workflows.scaffolds import seeded_files

    def lacks_the_list(run: Run | SavedRun) -> bool:
        return run.files_before is None and not (isinstance(run, SavedRun) and run.before_file)

    if not case.setting.seeded or not any(map(lacks_the_list, runs)):
        return runs
    try:
        before = seeded_files(case)
    except GradingError as error:
        warnings.append(error.message)
        return runs
    return [replace(run, files_before=before) if lacks_the_list(run) else run for run in runs]
