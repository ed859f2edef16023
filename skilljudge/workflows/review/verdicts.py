"""Getting the verdicts that a review lacks, from the deterministic graders and the cache."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from skilljudge.engine.engine import start_job
from skilljudge.engine.tasks import GradingTask
from skilljudge.judges.tally import JudgeTally
from skilljudge.wording import option
from skilljudge.workflows.review.entry import Entry, MissingRunError, ending_problem
from skilljudge.workflows.review.options import ReviewOptions


class JudgeReport(NamedTuple):
    warnings: list[str]
    tally: JudgeTally


def judge_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options, changed so that no vote is bought unless `buy_votes` asks for it."""
    if given.get("buy_votes"):
        return {**given, "offline": False}
    without_buying = {"offline": True} if given.get("cache", True) else {"offline": False, "judge": False}
    return {**given, **without_buying, "batch": False}


def add_missing_verdicts(entries: Iterable[Entry], options: Mapping[str, Any]) -> JudgeReport:
    """Apply each grader that has no `pass` or `fail` for a run, once."""
    tasks = {entry: task for entry in entries if (task := _task_for_missing(entry))}
    if not tasks:
        return JudgeReport([], JudgeTally())
    with start_job(None, judge_options(options), ReviewOptions) as job:
        results = job.grade([*tasks.values()])
    for entry, result in zip(tasks, results, strict=True):
        entry.problem = ending_problem(entry.source, result.ending, result.ending_detail)
        for verdict in result.verdicts:
            # An error in the result says more than that the cache has no vote.
            saved = entry.verdicts.get(verdict.grader)
            if verdict.outcome in ("pass", "fail") or saved is None or saved.outcome == "skipped":
                entry.verdicts[verdict.grader] = verdict
    return JudgeReport([*job.usage.warnings], job.tally)


def why_no_verdict(entry: Entry, grader: str) -> str | None:
    """None if the grader passed or failed the run."""
    if entry.outcome(grader):
        return None
    changed = "The grader has changed since the result was made. " if grader in entry.outdated else ""
    verdict = entry.verdicts.get(grader)
    if verdict and verdict.cause == "cache_miss":
        return f"{changed}The cache has no vote on this run. {option('buy_votes', True)} asks the judge."
    return changed + (verdict.explanation if verdict and verdict.explanation else "It has no verdict on this run.")


def _task_for_missing(entry: Entry) -> GradingTask | None:
    if entry.problem or not entry.may_grade or not entry.lacks_verdicts:
        return None
    entry.may_grade = False
    try:
        task = entry.read()
    except MissingRunError as error:
        entry.problem = str(error)
        return None
    case = task.grader.case
    missing = tuple(grader for grader in case.graders if entry.outcome(grader.name or "") is None)
    # As one arm, so that every grader is applied to a run of the `without` arm too.
    grader = replace(task.grader, case=case.model_copy(update={"graders": missing}), two_arms=False, validity=None)
    return task._replace(grader=grader)
