"""The `rubric` grader."""

import functools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationInfo, model_validator

from skilljudge.graders.judged.background import background_sections
from skilljudge.graders.judged.base import JudgedGrader
from skilljudge.graders.judged.checklist import read_checklist
from skilljudge.graders.judged.criteria import Criterion, parse_criterion, unread_marker
from skilljudge.graders.judged.penalties import about_the_fault
from skilljudge.graders.judged.rubric_files import find_rubric, read_rubric
from skilljudge.graders.judged.sections import Focus, Sections, graded_sections
from skilljudge.graders.targets.evidence import File
from skilljudge.graders.verdict import CriterionVerdict, Verdict
from skilljudge.judges.question import Question
from skilljudge.models import Outcome, without_surrogates
from skilljudge.runs.run import Run
from skilljudge.stats.rates import FLOAT_NOISE
from skilljudge.wording import counted, excerpt

_NAMED_IN_AN_EXPLANATION = 3


class Rubric(JudgedGrader):
    """Passes when every required criterion passes, and the weighted share of all reaches the threshold."""

    type: Literal["rubric"] = "rubric"
    criteria: str | Sequence[str | Criterion] = ()
    """Markdown with a bullet for each criterion, or a list. Once built, it is a tuple of Criterion."""
    use: str | None = None
    """The name or path of a rubric file, whose criteria come first and whose keys are the defaults."""
    threshold: float = Field(default=1, ge=0, le=1)
    """The share of the positive weight that must be earned after penalties, from 0 to 1."""
    partial_credit: bool = False
    """Whether the judge may answer `partial`, which earns half, or costs half of a penalty."""
    focus: Focus = "reply"
    """What the judge is shown: a target, or a list of targets."""
    guidance: str = ""
    """What the judge is told with each criterion. The prose outside the bullets is added to it."""
    description: str | None = None
    """For people; never shown to the judge."""

    @model_validator(mode="before")
    @classmethod
    def _gather_criteria(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict):
            return given
        layers = [given]
        if isinstance(use := given.get("use"), str):
            path = find_rubric(use, (info.context or {}).get("folder", Path()))
            layers = [{"name": path.stem, **read_rubric(path)}, {**given, "use": None}]
        parts = [_criteria_and_guidance(layer) for layer in layers]
        criteria = tuple(criterion for listed, _ in parts for criterion in listed)
        if not criteria:
            raise ValueError("a rubric needs a criterion; start each with `- `, or name a rubric with `use`")
        guidance = "\n".join(filter(None, (prose for _, prose in parts)))
        return layers[0] | layers[-1] | {"criteria": criteria, "guidance": guidance}

    def checklist(self) -> Sequence[Criterion]:
        return [criterion for criterion in self.criteria if isinstance(criterion, Criterion)]

    def question_builder(self, run: Run) -> Callable[[Criterion], Question]:
        work_and_background = functools.cache(functools.partial(self._work_and_background, run))

        def question(criterion: Criterion) -> Question:
            work, background = work_and_background(criterion.section)
            text, heading, as_written = criterion.text, criterion.heading, self._as_written(criterion)
            asked = Question(text, work, background, self.guidance, self.partial_credit, as_written, heading=heading)
            return about_the_fault(asked, criterion) if criterion.is_penalty else asked

        return question

    def _work_and_background(self, run: Run, section: str | None) -> tuple[Sections, Sections]:
        focus = self.focus if section is None else File(path=section)
        return graded_sections(run, focus), background_sections(run, focus)

    def _as_written(self, criterion: Criterion) -> str | None:
        return f"{self.guidance}\n\n{criterion.text}".strip()

    @functools.cached_property
    def warning(self) -> str | None:
        markers = (unread_marker(criterion, may_be_outweighed=self.threshold < 1) for criterion in self.checklist())
        if marker := next(filter(None, markers), None):
            return (
                f"`{marker}` was read as part of a criterion's text. A marker is `[required]` or `[weight=N]`. "
                "A penalty, such as `[-8]`, goes at the start."
            )
        return None

    def conclude(self, criteria: tuple[CriterionVerdict, ...]) -> Verdict:
        outcome, (low, high) = rubric_outcome(criteria, self.threshold), rubric_score(criteria)
        score = f"{low:.2f}" if low == high else f"{low:.2f} to {high:.2f}"
        passed = sum(criterion.outcome == "pass" for criterion in criteria)
        summary = (
            f"{passed} of {counted(len(criteria), 'criterion', 'criteria')} passed: {score}, needs {self.threshold:g}."
        )
        deciding = deciding_criteria(criteria, outcome)
        by_text = {without_surrogates(criterion.text): criterion for criterion in self.checklist()}
        reasons = [
            f"{'Required ' * c.required}{'Penalty ' * (c.weight < 0)}{_short_name(by_text[c.text])}: {c.explanation}"
            for c in deciding[:_NAMED_IN_AN_EXPLANATION]
        ]
        if not deciding and (cuts := next((criterion.cuts for criterion in criteria if criterion.cuts), None)):
            reasons = [f"(To fit the judge: {'; '.join(cuts)}.)"]
        return Verdict(
            outcome=outcome,
            explanation=" ".join([summary, *reasons]),
            cause=deciding[0].cause if outcome == "error" else None,
            score=low,
            credit=low,
            credit_max=high if high > low else None,
            warning=self.warning,
            criteria=criteria,
        )


def rubric_score(criteria: Sequence[CriterionVerdict]) -> tuple[float, float]:
    """The rubric's credit, with errors counted as fails and as passes."""
    weights = [criterion.weight for criterion in criteria]
    return share_earned(weights, [c.credit for c in criteria]), share_earned(weights, [c.credit_max for c in criteria])


def share_earned(weights: Sequence[float], credits: Sequence[float]) -> float:
    """The weight earned, less the penalties, over the positive weight, and not below 0.

    With only penalties, it is the share of their weight that was avoided.
    """
    largest = max(map(abs, weights))
    unit = math.ldexp(1, math.frexp(largest)[1] - 1)  # Dividing by a power of two is exact, and no sum can overflow.
    pairs = [(weight / unit, credit) for weight, credit in zip(weights, credits, strict=True)]
    if positive := sum(weight for weight, _ in pairs if weight > 0):
        share = sum(weight * (credit if weight > 0 else 1 - credit) for weight, credit in pairs) / positive
    else:
        share = sum(weight * credit for weight, credit in pairs) / sum(weight for weight, _ in pairs)
    # Exactly 1 only if nothing was lost, so that rounding cannot hide a criterion of tiny weight.
    return 1.0 if min(credits) == 1 else min(max(0.0, share), math.nextafter(1, 0))


def rubric_outcome(criteria: Sequence[CriterionVerdict], threshold: float) -> Outcome:
    """An error counts only if it could have changed the outcome."""
    low, high = rubric_score(criteria)
    bar = threshold if threshold == 1 else threshold - FLOAT_NOISE
    required = [criterion for criterion in criteria if criterion.required]
    if high < bar or any(criterion.credit_max < 1 for criterion in required):
        return "fail"
    nothing_is_known = all(criterion.outcome == "error" for criterion in criteria) and (low, high) == (0, 1)
    return "pass" if low >= bar and all(c.credit == 1 for c in required) and not nothing_is_known else "error"


def deciding_criteria(criteria: Sequence[CriterionVerdict], outcome: Outcome) -> list[CriterionVerdict]:
    """The criteria that caused a fail or an error: required ones first, then by weight."""
    if outcome == "pass":
        return []
    deciding = [c for c in criteria if (c.outcome == "error" if outcome == "error" else c.credit_max < 1)]
    return sorted(deciding, key=lambda criterion: (not criterion.required, -abs(criterion.weight)))


def _short_name(criterion: Criterion) -> str:
    under = f" under {excerpt(criterion.heading, 60)}" if criterion.heading else ""
    return excerpt(criterion.own_text, 80) + under


def _criteria_and_guidance(fields: dict[str, Any]) -> tuple[list[Criterion], str]:
    criteria, guidance = fields.get("criteria", ()), fields.get("guidance", "")
    if not isinstance(guidance, str) or not isinstance(criteria, str | list | tuple):
        raise ValueError("`criteria` is text or a list, and `guidance` is text")
    if isinstance(criteria, str):
        listed, prose = read_checklist(criteria)
        return listed, "\n".join(filter(None, [guidance, prose]))
    return [parse_criterion(c) if isinstance(c, str) else Criterion.model_validate(c) for c in criteria], guidance
