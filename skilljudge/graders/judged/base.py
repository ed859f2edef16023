"""What the graders that ask a judge share."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from skilljudge.concurrency import gather
from skilljudge.errors import GradingError, UsageError
from skilljudge.graders.base import Grader
from skilljudge.graders.judged.criteria import Criterion
from skilljudge.graders.judged.penalties import reversed_votes
from skilljudge.graders.judged.sections import Focus, targets_in, with_stand_ins
from skilljudge.graders.targets.evidence import File, Glob
from skilljudge.graders.targets.mock_calls import only_the_subject_is_mocked
from skilljudge.graders.verdict import CriterionVerdict, Verdict
from skilljudge.judges.question import Question
from skilljudge.judges.vote import CANNOT_TELL
from skilljudge.judges.voting import CREDIT, VoteResult
from skilljudge.runs.case_context import CaseContext
from skilljudge.runs.run import Run
from skilljudge.runs.workspace.base import MissingOutputError

if TYPE_CHECKING:
    from skilljudge.judges.runner import JudgeSession

_OUTCOMES: dict[float, Any] = {credit: outcome for outcome, credit in CREDIT.items()}


class JudgedGrader(Grader):
    """A grader that asks a judge about each of its criteria separately."""

    model: str | None = Field(default=None, pattern=r"^\S+$")
    """The model that judges it, on the chosen backend. By default, the judge's own."""

    if TYPE_CHECKING:  # Each subclass declares these with its own defaults, in the order that its files show.
        criteria: str | Sequence[str | Criterion]
        focus: Focus

    body_field: ClassVar[str] = "criteria"
    asks_a_judge: ClassVar[bool] = True

    def checklist(self) -> Sequence[Criterion]:
        """The criteria. Unless a subclass divides its text, that is one criterion."""
        return [Criterion(text=str(self.criteria).replace("\r\n", "\n"))]

    def needs_subject(self, setting: CaseContext) -> bool:
        return self.focus == "mock_calls" and only_the_subject_is_mocked(setting)

    @abstractmethod
    def question_builder(self, run: Run) -> Callable[[Criterion], Question]:
        """A function that gives the question on this run for each criterion."""

    @functools.cached_property
    def warning(self) -> str | None:
        """Says so if part of its text may not have been read as the author meant it."""
        return None

    def check(self, run: Run) -> Verdict:
        return Verdict(outcome="skipped", explanation="The judge was not asked.", warning=self.warning)

    async def judge(self, run: Run, session: "JudgeSession") -> Verdict:
        """Grade the run."""
        try:
            judge = session.judge_for(self.model)
        except UsageError as error:
            return Verdict.error("model_not_available", str(error))
        build_question = self.question_builder(run)

        async def ask(criterion: Criterion) -> CriterionVerdict | None:
            try:
                result = await session.ask(with_stand_ins(build_question(criterion), run), self.model)
            except MissingOutputError as missing:  # A penalty fails too, or writing nothing would avoid it.
                return _verdict(criterion, 0, 0, explanation=str(missing))
            except GradingError as error:
                return _verdict(criterion, 0, 1, explanation=error.message, cause=error.cause)
            return _verdict_from_votes(criterion, result) if result else None

        answers = await gather([ask(criterion) for criterion in self.checklist()])
        criteria = tuple(answer for answer in answers if answer)
        if len(criteria) < len(answers):
            return self.check(run)
        verdict = self.conclude(criteria)
        files = tuple(target.path for target in targets_in(self.focus) if isinstance(target, File | Glob))
        if files and verdict.outcome != "pass":
            verdict = verdict.model_copy(update={"files": files})
        if self.model is None:
            return verdict
        explanation = f"{verdict.explanation} (Judged by {judge.name}.)"
        return verdict.model_copy(update={"judge": judge.name, "explanation": explanation})

    def conclude(self, criteria: tuple[CriterionVerdict, ...]) -> Verdict:
        """The verdict of a grader that has one criterion."""
        [only] = criteria
        outcome = "fail" if only.outcome == "partial" else only.outcome
        return Verdict(
            outcome=outcome, explanation=only.explanation, cause=only.cause, criteria=criteria, warning=self.warning
        )


def _verdict_from_votes(criterion: Criterion, result: VoteResult) -> CriterionVerdict:
    if criterion.is_penalty:
        result = reversed_votes(result)
    outcome = _OUTCOMES[result.low] if result.is_decided else "error"
    agreeing = [vote for vote in result.votes if vote.verdict == outcome]
    explanation = next((vote.explanation for vote in agreeing if vote.explanation), "The judge gave no reason.")
    if any(vote.is_answer for vote in result.votes):
        answers = (CANNOT_TELL if vote.cause == CANNOT_TELL else vote.verdict for vote in result.votes)
        explanation += f" (Votes: {', '.join(answers)}.)"
    if any(vote.unverified for vote in agreeing):
        explanation += " (The judge quoted text that is not there.)"
    if result.cuts:
        explanation += f" (To fit the judge: {'; '.join(result.cuts)}.)"
    if result.gaps:
        explanation += f" (The evidence is partial: {' '.join(result.gaps[:3])})"
    cause = (agreeing[0].cause or "judge_error") if outcome == "error" else None
    details = {"explanation": explanation, "cause": cause, "cuts": result.cuts or None, "votes": result.votes}
    return _verdict(criterion, result.low, result.high, **details)


def _verdict(criterion: Criterion, low: float, high: float, **fields: Any) -> CriterionVerdict:
    outcome: Any = _OUTCOMES[low] if low == high else "error"
    return CriterionVerdict(**vars(criterion), outcome=outcome, credit=low, credit_max=high, **fields)
