"""`compare --prefer`: show a judge the runs of each case two at a time, and test which side it prefers."""

from collections.abc import Iterator
from dataclasses import replace

from skilljudge.engine.job import Job
from skilljudge.engine.results.about import About
from skilljudge.engine.results.comparison import Comparison
from skilljudge.engine.results.preference import Preference
from skilljudge.errors import UsageError
from skilljudge.wording import counted, option
from skilljudge.workflows.compare.arms import compare_arms
from skilljudge.workflows.compare.new_failures import compare_without_extra_runs
from skilljudge.workflows.compare.prefer_judging import judge_pair, read_pair
from skilljudge.workflows.compare.prefer_pairs import Pairing
from skilljudge.workflows.compare.prefer_runs import RunSide
from skilljudge.workflows.compare.prefer_summary import length_warnings, summarise
from skilljudge.workflows.compare.sides import Comparable, side_of_result


def compare_by_preference(
    baseline: Comparable, candidate: Comparable | None, job: Job, finds_new_failures: bool
) -> Comparison:
    """With no candidate, the baseline's `without` arm against its `with` arm."""
    criterion, focus = job.options["prefer"], [*dict.fromkeys(job.options.get("focus") or ["reply"])]
    if candidate is None and finds_new_failures:
        raise UsageError(f"{option('fail_on', 'new-failure')} needs an earlier result. Give two results.")
    if candidate is None:
        before, after = _arms(RunSide.read(baseline, "the result"), focus)
    else:
        before, after = RunSide.read(baseline, "the baseline"), RunSide.read(candidate, "the candidate")
    pairing = Pairing(before, after)
    _require_a_judge(job)
    scores, not_compared = _compare_scores(before, after, finds_new_failures)
    if finds_new_failures and not scores:
        raise UsageError(
            " ".join([f"{option('fail_on', 'new-failure')} needs both sides graded alike.", *not_compared])
        )
    judged = job.ask_each(
        lambda: (read_pair(pair, criterion, focus) for pair in pairing.pairs),
        len(pairing.pairs),
        lambda pair, judge: judge_pair(pair, judge, job.settings.votes),
        "Judging pairs",
    )
    preference = summarise(judged, criterion, scores.outcome if scores else None, job.tally)  # type: ignore[arg-type]
    base = scores or _unknown_scores(after, pairing, preference)
    warnings = [
        *base.warnings,
        *not_compared,
        *(warning for side in (before, after) if not side.is_graded for warning in side.result.warnings),
        *dict.fromkeys([*before.warnings(), *after.warnings()]),
        *pairing.warnings(),
        *_evidence_warnings(preference),
        *length_warnings(preference.pairs),
        *job.usage.warnings,
    ]
    fields = {"baseline": before.name, "candidate": after.name, "added": pairing.added, "removed": pairing.removed}
    return Comparison.model_validate(
        {**dict(base), **fields, "outcome": _outcome(preference), "preference": preference, "warnings": warnings}
    )


def _arms(side: RunSide, focus: list[str]) -> tuple[RunSide, RunSide]:
    if not any(run.arm == "without" for _, run in side.file.runs()):
        raise UsageError(f"{side.name} has no runs without the skill. Give a second result to compare it with.")
    if "trace" in focus:
        raise UsageError(f"A trace shows which arm had the skill, so drop {option('focus', 'trace')}.")
    return replace(side, name=f"{side.name} without the skill", arm="without"), replace(
        side, name=f"{side.name} with the skill"
    )


def _require_a_judge(job: Job) -> None:
    if not job.settings.is_on:
        raise UsageError(f"{option('prefer')} needs a judge, so drop {option('judge', False)}.")
    if not (judge := job.open_judge().judge).can_write:
        raise UsageError(
            f"{judge.name} can only pass or fail one run. Choose another {option('judge')} to compare two."
        )


def _compare_scores(before: RunSide, after: RunSide, finds_new_failures: bool) -> tuple[Comparison | None, list[str]]:
    """The comparison of the graders' scores, if there can be one, or else any warning that says why not."""
    if not all(map(_has_scores, (before, after))):
        return None, []
    if before.arm == "without":
        return compare_arms(after.result), []
    sides = side_of_result(before.result, before.name), side_of_result(after.result, after.name)
    try:
        return compare_without_extra_runs(*sides, finds_new_failures), []
    except UsageError as error:
        return None, [f"The scores were not compared. {error}"]


def _has_scores(side: RunSide) -> bool:
    runs = (run for case in side.cases.values() for run in side.runs_of(case))
    return side.is_graded and any(verdict.outcome != "skipped" for run in runs for verdict in run.verdicts)


def _unknown_scores(after: RunSide, pairing: Pairing, preference: Preference) -> Comparison:
    """The change in score could be anything, as it is when no run could be graded."""
    today = About.today()
    return Comparison(
        about=(after.result.about or today).model_copy(update={"date": today.date}),
        outcome="error",
        delta=0,
        delta_range=(-1, 1),
        interval=(-1, 1),
        p_value=1,
        cases=preference.cases,
        detectable=None,
        baseline="",
        candidate="",
        flipped=(),
        added=(),
        removed=(),
        errors=2 * len(pairing.pairs),
        fewest_runs=0,
    )


def _outcome(preference: Preference) -> str:
    """A loss in score is `worse` too, so that asking for a preference never hides it."""
    if preference.outcome in ("skipped", "worse"):
        return preference.outcome
    return preference.scores if preference.scores in ("worse", "error") else preference.outcome


def _evidence_warnings(preference: Preference) -> Iterator[str]:
    asked = [pair for pair in preference.pairs if pair.outcome != "error"]
    if unprompted := sum(pair.prompt is None for pair in asked):
        yield f"No prompt is recorded for {counted(unprompted, 'pair')}, so the judge does not see what was asked."
    sources = [(pair.baseline.source, pair.candidate.source) for pair in asked if pair.baseline and pair.candidate]
    if same := sum(old is not None and old == new for old, new in sources):
        yield f"In {counted(same, 'pair')}, both sides are the same saved run."
    if errors := [pair for pair in preference.pairs if pair.outcome == "error"]:
        yield f"{counted(len(errors), 'pair')} could not be judged. {errors[0].case}: {errors[0].explanation}"
