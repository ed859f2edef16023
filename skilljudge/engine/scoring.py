"""From verdicts to scores and outcomes. A score is a range, so that errors are never averaged away."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skilljudge.graders.base import Grader
from skilljudge.graders.verdict import Verdict
from skilljudge.models import Outcome
from skilljudge.runs.case_context import CaseContext
from skilljudge.runs.transcript import UNGRADED_ENDINGS, Ending
from skilljudge.stats.rates import FLOAT_NOISE

_ALMOST_ONE = math.nextafter(1, 0)


class Score(NamedTuple):
    """`low` counts each error as a fail, and `high` counts each as a pass."""

    low: float
    high: float

    @property
    def high_if_higher(self) -> float | None:
        return self.high if self.high > self.low else None


def subject_indicators(graders: Sequence[Grader], setting: CaseContext) -> frozenset[str | None]:
    """The graders that two arms leave out of the score, because they would inflate the delta."""
    names = frozenset(
        grader.name
        for grader in graders
        if grader.arm == "with-only" or (grader.arm is None and grader.needs_subject(setting))
    )
    return frozenset() if len(names) == len(graders) else names


def score_run(verdicts: Iterable[Verdict], ending: Ending) -> Score | None:
    """The weighted share of the scored verdicts that passed, or None if there are none."""
    if ending == "aborted":
        return Score(0, 0)
    if ending in UNGRADED_ENDINGS:
        return Score(0, 1)
    weights = {"pass": 0.0, "fail": 0.0, "error": 0.0, "skipped": 0.0}
    for verdict in verdicts:
        if verdict.scored:
            weights[verdict.outcome] += verdict.weight
    passed, erred, failed = weights["pass"], weights["error"], weights["fail"]
    total = passed + erred + failed
    return Score(_share(passed, total, erred + failed), _share(passed + erred, total, failed)) if total else None


def credit_of_run(verdicts: Sequence[Verdict], ending: Ending, score: Score | None) -> Score | None:
    """Like the run's `score`, but counting the part of each grader that was met."""
    if score is None or ending in ("aborted", "incomplete", "broken") or all(v.credit is None for v in verdicts):
        return score
    counted = [verdict for verdict in verdicts if verdict.scored]
    weights = [verdict.weight for verdict in counted]
    ends = zip(*map(credit_of_verdict, counted), strict=True)
    return Score(*(math.fsum(map(operator.mul, weights, end)) / math.fsum(weights) for end in ends))


def credit_of_verdict(verdict: Verdict) -> Score:
    if verdict.credit is None:
        return Score(float(verdict.outcome == "pass"), float(verdict.outcome != "fail"))
    return Score(verdict.credit, verdict.credit if verdict.credit_max is None else verdict.credit_max)


def with_credit(verdict: Verdict) -> Verdict:
    """The verdict of a rubric that version 0.1 stored, with the credit of its criteria. Any other is unchanged."""
    if verdict.credit is not None or verdict.score is None or not verdict.criteria:
        return verdict
    from skilljudge.graders.judged.rubric import rubric_score

    low, high = rubric_score(verdict.criteria)
    return verdict.model_copy(update={"credit": low, "credit_max": high})


def _share(earned: float, total: float, lost: float) -> float:
    """Exactly 1 only if nothing was lost, so that rounding cannot hide a grader of tiny weight."""
    if not lost:
        return 1.0
    return min(earned / total, _ALMOST_ONE)


def mean(scores: Iterable[Score | None]) -> Score | None:
    """The mean of each end, over the scores that there are."""
    known = [score for score in scores if score]
    if not known:
        return None
    return Score(*(_share(math.fsum(ends), len(ends), 1 - min(ends)) for ends in zip(*known, strict=True)))


def outcome_of(score: Score | None, threshold: float) -> Outcome:
    """Pass if even the low end reaches the threshold, and fail if even the high end does not."""
    if score is None:
        return "skipped"
    if score == (0, 1):
        return "error"  # Nothing is known, and that does not pass even a threshold of 0.
    if _reaches(score.low, threshold):
        return "pass"
    return "error" if _reaches(score.high, threshold) else "fail"


def _reaches(score: float, threshold: float) -> bool:
    # A full score is exact, so the tolerance cannot hide a failed grader of tiny weight.
    return score >= (threshold if threshold == 1 else threshold * (1 - FLOAT_NOISE))


def overall(outcomes: Iterable[Outcome]) -> Outcome:
    """A failure outranks an error, and grading nothing at all is an error."""
    seen = set(outcomes)
    if "fail" in seen:
        return "fail"
    return "pass" if "pass" in seen and "error" not in seen else "error"
