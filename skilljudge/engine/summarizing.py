"""Gathering runs that were graded one at a time into the result that reports and comparisons take."""

from collections.abc import Iterable

from skilljudge.engine.options import GradeOptions, threshold_of
from skilljudge.engine.results.about import About
from skilljudge.engine.results.replay import CaseResult, ReplayResult, RunResult
from skilljudge.engine.scoring import overall
from skilljudge.errors import UsageError
from skilljudge.judges.tally import JudgeTally
from skilljudge.suites.case import Case


def summarize(
    graded: Iterable[tuple[Case, RunResult]], options: GradeOptions, judge: JudgeTally, warnings: Iterable[str]
) -> ReplayResult:
    cases = tuple(
        CaseResult.from_runs(case, _numbered(runs), threshold_of(options, case.threshold), allow_missing=False)
        for case, runs in _by_case(graded)
    )
    of_runs = (warning for case in cases for run in case.runs for warning in run.warnings)
    return ReplayResult(
        outcome="skipped" if options.get("dry_run") else overall(case.outcome for case in cases),
        about=About.today(),
        threshold=threshold_of(options),
        judge=judge,
        warnings=tuple(dict.fromkeys([*of_runs, *warnings])),
        cases=cases,
    )


def _by_case(graded: Iterable[tuple[Case, RunResult]]) -> Iterable[tuple[Case, list[RunResult]]]:
    groups: dict[str, tuple[Case, list[RunResult]]] = {}
    for pair in graded:
        case, result = _checked(pair)
        first, runs = groups.setdefault(case.name, (case, []))
        if first is not case and _definition(first) != _definition(case):
            raise UsageError(f"Two different cases are named {case.name!r}. Give each its own name.")
        runs.append(result)
    return groups.values()


def _checked(pair: object) -> tuple[Case, RunResult]:
    match pair:
        case (Case() as case, RunResult() as result):
            if result.arm == "without":
                raise UsageError("To score two arms alike, grade them together with `replay(suite, runs, engine=...)`.")
            # A broken or aborted run has no verdicts.
            if result.verdicts and {each.grader for each in result.verdicts} != {each.name for each in case.graders}:
                raise UsageError(f"A result that is paired with the case {case.name!r} came from other graders.")
            return case, result
    raise UsageError("summarize takes pairs of a Case and its RunResult, such as zip(cases, results).")


def _definition(case: Case) -> object:
    return case.prompt, case.threshold, {grader.name: grader.fingerprint for grader in case.graders}


def _numbered(runs: list[RunResult]) -> list[RunResult]:
    """Reports tell a case's runs apart by their ids, and runs that were made in memory all have the same one."""
    if len({run.id for run in runs}) == len(runs):
        return runs
    return [run.model_copy(update={"id": str(number)}) for number, run in enumerate(runs, 1)]
