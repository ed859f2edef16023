"""The prompt sections that show a judge the work to be graded."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from skilljudge.errors import GradingError
from skilljudge.graders.judged.readable_trace import trace_sections
from skilljudge.graders.targets.doubts import STAND_IN, require_whole
from skilljudge.graders.targets.evidence import Target, TargetValue, read_target
from skilljudge.judges.question import Image, PromptSection, Question
from skilljudge.masking import MASK
from skilljudge.runs.file_types import image_type, is_binary
from skilljudge.runs.run import Run
from skilljudge.runs.transcript import ALL_CALLS

Focus = Target | Annotated[list[Target], Field(min_length=1)]
Sections = tuple[PromptSection, ...]

_PARTIAL = "The judge would see only part of the focus."
_LABELS = {
    "reply": "the agent's final reply",
    "last_message": "the agent's final reply",
    "files": "the list of files that the agent made",
    "mock_calls": "the agent's calls to its services, one to a line",
}
_TOLD_TO_THE_JUDGE = (
    "Credentials were taken out of this run after the agent finished, and one made-up key, which starts with "
    f"{STAND_IN[:18]}, was put in the place of each. Wherever it stands, the run had a real secret in full, not "
    "hidden by the agent. Which secret it was, its kind and its characters are not known."
)


def targets_in(focus: Focus) -> list[Target]:
    return focus if isinstance(focus, list) else [focus]


def graded_sections(run: Run, focus: Focus) -> Sections:
    """Raises MissingOutputError if the agent did not make the focus, and GradingError if part of it is missing."""
    # Whatever the focus, a lost turn or image may have been part of the task.
    lost = tuple(gap.reason for gap in run.transcript.gaps if gap.part in ("turns", "media") and gap.call is None)
    return tuple(
        replace(
            section,
            focus=target if isinstance(target, str) else target.source,
            path=getattr(target, "path", ""),
            gaps=(*section.gaps, *lost),
        )
        for target in targets_in(focus)
        for section in _target_sections(run, target)
    )


def _target_sections(run: Run, target: Target) -> Iterator[PromptSection]:
    if target == "trace":
        run.calls  # noqa: B018  (raises if they are not recorded)
        require_whole(run.transcript.gaps.reason(*ALL_CALLS, "reply"), _PARTIAL)
        yield from trace_sections("all that the agent said and did", run.transcript.steps, run.transcript.gaps)
        return
    evidence = read_target(target, run)
    require_whole(evidence.doubt, _PARTIAL)
    if isinstance(target, str):
        yield PromptSection.from_text(_LABELS[target], evidence.values[0].text)
    elif evidence.values:
        yield from map(_value_section, evidence.values)
    else:
        yield PromptSection.from_text(evidence.label, "")


def _value_section(value: TargetValue) -> PromptSection:
    if isinstance(value.content, str):
        return PromptSection.from_text(value.label, value.content)
    if media_type := image_type(value.content):
        return PromptSection(f"the image {value.label}", image=Image(media_type, value.content))
    if is_binary(value.content):
        raise GradingError("not_text", f"{value.label} is neither text nor an image, so a judge cannot read it.")
    return PromptSection.from_text(f"the file {value.label}", value.text)


def with_stand_ins(question: Question, run: Run) -> Question:
    """The question with a made-up key for each mask, which a judge would take for the agent's own discretion."""
    if not run.transcript.gaps.reason("masked"):
        return question
    work, background = (tuple(map(_with_stand_in, sections)) for sections in (question.work, question.background))
    return replace(question, work=work, background=background)


def _with_stand_in(section: PromptSection) -> PromptSection:
    if MASK not in section.text:
        return section
    passages = tuple(passage._replace(text=passage.text.replace(MASK, STAND_IN)) for passage in section.passages)
    return replace(section, passages=passages, gaps=(_TOLD_TO_THE_JUDGE, *section.gaps))
