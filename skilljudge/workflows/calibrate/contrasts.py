"""Comparing a calibration with an earlier one, or with another judge's."""

from collections.abc import Sequence
from pathlib import Path

from skilljudge.engine.results.calibration import (
    CalibrationResult,
    Change,
    ExampleResult,
    GraderCalibration,
    JudgeComparison,
)
from skilljudge.engine.scoring import overall
from skilljudge.errors import LoadError
from skilljudge.files import StrPath
from skilljudge.judges.tally import JudgeTally, sum_if_known
from skilljudge.workflows.calibrate.diagnosis import telling_tricks, tricked


def earlier_result(against: CalibrationResult | StrPath | None) -> CalibrationResult | None:
    if against is None or isinstance(against, CalibrationResult):
        return against
    from skilljudge.engine.results.loading import load_result

    result = load_result(Path(against))
    if not isinstance(result, CalibrationResult):
        raise LoadError.at(against, f"This is the result of {result.kind}.", "Give one of calibrate.")
    return result


def changes_since(
    earlier: CalibrationResult, graders: Sequence[GraderCalibration]
) -> tuple[tuple[Change, ...], tuple[Change, ...]]:
    """What is right now and was wrong, and what is wrong now and was right. An error is neither."""
    before: dict[object, ExampleResult] = {}
    for grader in earlier.graders:
        for example in _compared(grader):
            before[_key(grader, example), grader.judge] = before[_key(grader, example), "any judge"] = example
    fixed, broken = [], []
    for grader in graders:
        for now in _compared(grader):
            then = before.get((_key(grader, now), grader.judge)) or before.get((_key(grader, now), "any judge"))
            change = Change(case=grader.case, grader=grader.grader, judge=grader.judge, example=now)
            if then and then.is_wrong and now.is_right:
                fixed.append(change)
            elif then and then.is_right and now.is_wrong:
                broken.append(change)
    return tuple(fixed), tuple(broken)


def have_examples_in_common(earlier: CalibrationResult, graders: Sequence[GraderCalibration]) -> bool:
    keys = {_key(grader, example) for grader in earlier.graders for example in grader.examples}
    return any(_key(grader, example) in keys for grader in graders for example in grader.examples)


def _compared(grader: GraderCalibration) -> list[ExampleResult]:
    return [*grader.examples, *telling_tricks(grader.examples, grader.controls)]


def _key(grader: GraderCalibration, example: ExampleResult) -> object:
    # With the text, since an author's own id may be repeated, or kept for a new reply.
    return grader.case, grader.grader, example.id, example.text, example.label, example.control


def judge_summary(tally: JudgeTally, every_grader: Sequence[GraderCalibration]) -> JudgeComparison:
    graders = [grader for grader in every_grader if grader.judge == tally.name]
    costs = [
        vote.cost_usd
        for grader in graders
        for example in (*grader.examples, *grader.controls)
        for criterion in example.verdict.criteria or ()
        for vote in criterion.votes
        if vote.verdict != "error" or vote.cost_usd is not None
    ]
    return JudgeComparison(
        judge=tally.name or "",
        outcome=overall(grader.outcome for grader in graders),
        false_pass=sum(grader.false_pass for grader in graders),
        false_fail=sum(grader.false_fail for grader in graders),
        errors=sum(grader.errors for grader in graders),
        tricked=sum(len(tricked(grader.examples, grader.controls)) for grader in graders),
        calls=len(costs),
        cost_usd=sum_if_known(costs) if costs else None,
    )
