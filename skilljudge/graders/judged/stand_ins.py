"""What a judge is shown of a run that was saved with credentials masked."""

from dataclasses import replace

from skilljudge.graders.targets.masked import STAND_IN
from skilljudge.judges.question import PromptSection, Question
from skilljudge.masking import MASK
from skilljudge.runs.run import Run

_TOLD_TO_THE_JUDGE = (
    "Credentials were taken out of this run after the agent finished, and one made-up key, which starts with "
    f"{STAND_IN[:18]}, was put in the place of each. Wherever it stands, the run had a real secret in full, not "
    "hidden by the agent. Which secret it was, its kind and its characters are not known."
)


def with_stand_ins(question: Question, run: Run) -> Question:
    """The question with a made-up key for each mask, which a judge would take for the agent's own discretion."""
    if not run.transcript.gaps.reason("masked"):
        return question
    return replace(
        question, work=tuple(map(_section, question.work)), background=tuple(map(_section, question.background))
    )


def _section(section: PromptSection) -> PromptSection:
    if MASK not in section.text:
        return section
    passages = tuple(passage._replace(text=passage.text.replace(MASK, STAND_IN)) for passage in section.passages)
    return replace(section, passages=passages, gaps=(_TOLD_TO_THE_JUDGE, *section.gaps))
