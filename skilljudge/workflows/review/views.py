"""What a review shows. These objects hold no verdict, and no hint of one, that the person has yet to answer."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from skilljudge.graders.verdict import Verdict
from skilljudge.models import Record, Text
from skilljudge.runs.run import Arm, Run
from skilljudge.suites.examples.stored_label import Answer
from skilljudge.suites.examples.variations import Variation

Mark = Literal["good", "bad"]


@dataclass(frozen=True)
class GraderQuestion:
    """What one grader asks about a run, and the answer so far."""

    grader: str
    type: str
    asks: tuple[str, ...]
    """Its criteria, or a sentence on what it checks, worded so that `pass` means that they hold."""
    reads: str | None = None
    """The part of the run that it looks at, such as `the reply`."""
    answer: Answer | None = None
    why: str | None = None
    verdict: Verdict | None = None
    """The grader's own, once the answer is `pass` or `fail`."""
    no_verdict: str | None = None
    """Why the grader has no verdict on this run, once the answer is `pass` or `fail`."""
    changed_after_verdict: bool = False

    @property
    def agrees(self) -> bool | None:
        """None unless the person and the grader both said `pass` or `fail`."""
        outcome = self.verdict and self.verdict.outcome
        return outcome == self.answer if outcome in ("pass", "fail") else None


@dataclass(frozen=True)
class RunNote:
    """What the person thought of a whole run."""

    mark: Mark | None
    text: str


@dataclass(frozen=True)
class ReviewItem:
    """One run, and what is asked about it."""

    index: int
    """Its place in the review, from 0."""
    case: str
    run_id: str
    arm: Arm
    source: str
    prompt: str | None
    reference: str | None
    run: Run | None
    """None if its transcript has gone."""
    problem: str | None
    """Why it cannot be labelled, such as a transcript that has gone. It can still be skipped."""
    saved_reply: str | None
    """The reply that the result kept, if the transcript has gone."""
    questions: tuple[GraderQuestion, ...]
    """Empty if the case has no grader. A mark then answers it."""
    note: RunNote | None
    is_done: bool
    reason: str | None
    """Why it came early in the order, once every question is labelled."""
    variation: Variation | None = None
    """For a model's edit of an example: the edit and what it was meant to do, once it is labelled."""

    @property
    def verdicts(self) -> list[Verdict]:
        """Those that may be shown, and so highlighted."""
        return [question.verdict for question in self.questions if question.verdict]


@dataclass(frozen=True)
class Agreement:
    """One grader's verdicts against the labels, on the runs that have both."""

    grader: str
    agreed: int = 0
    false_passes: int = 0
    false_fails: int = 0

    @property
    def compared(self) -> int:
        return self.agreed + self.false_passes + self.false_fails


@dataclass(frozen=True)
class ReviewProgress:
    """How far the review has come, counting earlier sittings."""

    runs: int
    runs_done: int
    questions: int
    labelled: int
    skipped: int
    notes: int
    agreement: tuple[Agreement, ...]
    disagreements: tuple[tuple[int, str], ...]
    """The item and the grader of each label that differs from the verdict."""

    @property
    def agreed(self) -> int:
        return sum(each.agreed for each in self.agreement)

    @property
    def compared(self) -> int:
        return sum(each.compared for each in self.agreement)


class ListedNote(Record):
    """A note, in the list of them all."""

    case: Text
    run: Text
    mark: Mark | None
    text: Text
    index: int | None = Field(default=None, exclude=True)
    """The item that it is about. None if that run is not in this review."""
