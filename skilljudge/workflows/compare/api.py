"""`compare` and `acompare`: by the graders' scores, and with `prefer` also by a judge that sees both sides."""

from typing import Literal, Unpack

from skilljudge.engine.engine import Engine, start_job
from skilljudge.engine.job import Job
from skilljudge.engine.results.comparison import Comparison
from skilljudge.errors import UsageError
from skilljudge.options import check_options
from skilljudge.wording import option
from skilljudge.workflows.compare.new_failures import compare_without_extra_runs
from skilljudge.workflows.compare.options import BaselineOptions, CompareOptions
from skilljudge.workflows.compare.sides import Comparable, side_of


def compare(
    baseline: Comparable,
    candidate: Comparable | None = None,
    *,
    fail_on: Literal["worse", "new-failure"] | None = None,
    engine: Engine | None = None,
    **options: Unpack[CompareOptions],
) -> Comparison:
    """Say whether the candidate is better or worse than the baseline by more than noise.

        compare("old.json", "new.json", prefer="The reply is easier to act on.").preference.win_rate

    Args:
        baseline: A result of `replay`, `run`, `grade` or `triggers`, or the path of one. A path may also name a result
            of the native harness, or another tool's trigger baseline; or, with `prefer`, a file of rows.
        candidate: The result to compare with it, in any of the same forms. With `prefer` it may be left out, to compare
            the baseline's runs without the skill to its runs with the skill.
        fail_on: With `new-failure`, also list what passed in the baseline and fails now, in `new_failures`.
        engine: With `prefer`, judge on this engine, and not on a new one. The judge's options then belong to it.

    Returns:
        The change in mean score over the cases that both have, with its interval and the cases that flipped.
        Where credit differs from the score, its change is tested too. With `prefer`, `preference` has the judge's
        answer on each pair of runs, and on all of them.

    Raises:
        LoadError: A path does not hold a result that can be compared.
        UsageError: The results have no case in common, or differ in their kind. Without `prefer`, also if they differ
            in their graders or their judge.
    """
    with start_job(engine, options, CompareOptions) as job:
        return _compare(baseline, candidate, fail_on, job)


async def acompare(
    baseline: Comparable,
    candidate: Comparable | None = None,
    *,
    fail_on: Literal["worse", "new-failure"] | None = None,
    engine: Engine | None = None,
    **options: Unpack[CompareOptions],
) -> Comparison:
    """The async form of `compare`, with the same arguments, result and errors."""
    job = start_job(engine, options, CompareOptions)
    return await job.run_async(lambda: _compare(baseline, candidate, fail_on, job))


def _compare(baseline: Comparable, candidate: Comparable | None, fail_on: str | None, job: Job) -> Comparison:
    check_options({"fail_on": fail_on}, BaselineOptions)
    finds_new_failures = fail_on == "new-failure"
    if job.options.get("prefer"):
        from skilljudge.workflows.compare.prefer import compare_by_preference

        return compare_by_preference(baseline, candidate, job, finds_new_failures)
    if candidate is None:
        raise UsageError(f"Give a second result, or {option('prefer')} to have a judge compare this one's two arms.")
    sides = side_of(baseline, "the baseline"), side_of(candidate, "the candidate")
    return compare_without_extra_runs(*sides, finds_new_failures)
