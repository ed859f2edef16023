"""The good examples that can be edited, and how many edits to ask for on each."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from skilljudge.errors import GradingError
from skilljudge.graders.judged.base import JudgedGrader
from skilljudge.graders.judged.criteria import Criterion
from skilljudge.graders.judged.rubric import Rubric, rubric_outcome
from skilljudge.graders.verdict import CriterionVerdict
from skilljudge.judges.question import Question
from skilljudge.masking import holds_secret
from skilljudge.models import without_surrogates
from skilljudge.runs.run import Run
from skilljudge.runs.workspace.base import MissingOutputError
from skilljudge.suites.examples.edits import as_text, whole_workspace
from skilljudge.suites.examples.example import Label
from skilljudge.workflows.calibrate.trials import Trial

MOST_IN_A_REQUEST = 5
_SHOWS_THE_REPLY = ("reply", "last_message", "trace")

Texts = Mapping[str | None, str]
"""What can be edited: files by their path, and the reply under None."""


@dataclass(frozen=True, eq=False)
class EditRequest:
    """A request for edits to one example."""

    source: Trial
    breaks: Criterion | None
    """None for rewordings."""
    texts: Texts
    count: int = 1

    @property
    def grader(self) -> JudgedGrader:
        return cast("JudgedGrader", self.source.grader)

    @property
    def length(self) -> int:
        return sum(map(len, self.texts.values()))

    def questions(self, run: Run) -> list[Question]:
        """What the judge would be asked about this run: on the criterion to break, or else on each."""
        build = self.grader.question_builder(run.within(self.source.case_grader.context))
        return [*map(build, [self.breaks] if self.breaks else self.grader.checklist())]

    @property
    def label(self) -> Label:
        """A rubric with a threshold below 1 may rightly pass work that breaks one criterion."""
        if self.breaks is None:
            return "pass"
        if not isinstance(self.grader, Rubric):
            return "fail"
        verdicts = [
            CriterionVerdict(**each.model_dump(), outcome="pass", credit=credit, credit_max=credit, explanation="")
            for each in self.grader.checklist()
            for credit in [int(each != self.breaks)]
        ]
        return "pass" if rubric_outcome(verdicts, self.grader.threshold) == "pass" else "fail"


def requests_for(trials: Sequence[Trial], near_misses: int) -> list[EditRequest]:
    """That many near misses and half as many rewordings, if the examples have room for them."""
    breaking: list[EditRequest] = []
    rewording: list[EditRequest] = []
    for trial in filter(_may_be_a_source, trials):
        criteria = cast("JudgedGrader", trial.grader).checklist()
        own = [request for criterion in criteria if (request := _with_texts(EditRequest(trial, criterion, {})))]
        breaking += own
        rewording += filter(None, [_with_texts(EditRequest(trial, None, {}))] if own else [])
    return [*_spread(breaking, near_misses), *_spread(rewording, math.ceil(near_misses / 2))]


def _may_be_a_source(trial: Trial) -> bool:
    """An edit of an edit would drift from any real run."""
    example = trial.example
    if trial.control or example.label != "pass" or example.variation_of or example.edits:
        return False
    return _may_be_copied(json.dumps(example.evidence, ensure_ascii=False))


def _may_be_copied(text: str) -> bool:
    """A credential must not spread to more files, and YAML cannot hold half of a surrogate pair."""
    return not holds_secret(text) and text == without_surrogates(text)


def _with_texts(request: EditRequest) -> EditRequest | None:
    """None if the judge is shown nothing that can be edited."""
    run = request.source.run
    try:
        shown = [section for question in request.questions(run) for section in question.work if not section.image]
    except (GradingError, MissingOutputError):
        return None
    texts: dict[str | None, str] = {}
    if any(section.focus in _SHOWS_THE_REPLY for section in shown):
        texts[None] = run.reply
    if of_files := {section.text for section in shown if section.focus not in _SHOWS_THE_REPLY}:
        try:
            files = whole_workspace(run)
        except (GradingError, MissingOutputError):
            files = {}
        texts |= {path: text for path, content in files.items() if (text := as_text(content)) in of_files}
    texts = {path: text for path, text in texts.items() if text.strip() and _may_be_copied(text)}
    return replace(request, texts=texts) if texts else None


def _spread(requests: Sequence[EditRequest], total: int) -> list[EditRequest]:
    """Evenly over the criteria, and then over the examples. A larger total keeps the choices of a smaller one."""
    counts: Counter[EditRequest] = Counter()
    by_criterion: Counter[Criterion | None] = Counter()
    by_example: Counter[int] = Counter()
    for _ in range(min(total, len(requests) * MOST_IN_A_REQUEST)):
        request = min(
            requests, key=lambda each: (counts[each], by_criterion[each.breaks], by_example[each.source.number])
        )
        counts[request] += 1
        by_criterion[request.breaks] += 1
        by_example[request.source.number] += 1
    return [replace(request, count=count) for request, count in counts.items()]
