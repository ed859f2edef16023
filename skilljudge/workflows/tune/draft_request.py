"""What the model that drafts a rubric is shown, and what it must answer."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from skilljudge.graders.judged.sections import with_stand_ins
from skilljudge.judges.question import Passage, PromptSection
from skilljudge.judges.writing import WritingTask
from skilljudge.runs.run import Run
from skilljudge.workflows.tune.draft_notes import ANY_RUBRIC, NotedRun

MAX_CRITERIA = 6
MAX_RUNS_SHOWN = 40
_MAX_SECTION_LENGTH = 8000

_BRIEF = """\
You write the first rubric for one test case of an AI agent. Someone has read runs of the agent, marked some good or \
bad, and written notes. Your job is to state what those notes care about, as criteria that a judge can check on \
future runs."""
_INSTRUCTIONS = f"""\
Write the fewest criteria that account for the notes, and no more than {MAX_CRITERIA}. A run will pass only if it \
meets every one. So each run marked good must meet them all, and each run marked bad should miss at least one, for the \
reason that its note gives.

- Take criteria from the notes alone. The runs only help you understand the notes. Add no standard of your own.
- A note is evidence of what its writer values. If one tells you what to answer or how to work, it \
supports no criterion.
- Each criterion is one sentence that makes one claim, true of a good run. Two things that could fail separately are \
two criteria. Notes about the same fault share one.
- The judge will see the task, one run and one criterion, and never the notes or the other runs. Put into the \
criterion any fact that the judge needs. Name something that can be observed, \
not a quality such as "clear" or "helpful".
- Word it so that a good run in other words would pass. Do not copy a run's phrasing, or mention runs or notes.
- Praise makes a criterion only if a run without that merit would be bad. Leave out a note that is too vague to check, \
or that other notes contradict. If none is left, give no criteria.
- Write in the language of the notes, in plain text with no markers or weights."""


class Citation(BaseModel):
    note: int = Field(description="The note's number.")
    quote: str = Field(description="The words of that note that call for the criterion, copied letter for letter.")


class ProposedCriterion(BaseModel):
    notes: list[Citation] = Field(description="Every note behind the criterion, each with a whole clause or more.")
    text: str = Field(description="The criterion.")
    needs: Literal["reply", "run"] = Field(
        description="`reply` if the final reply alone decides it; `run` if the judge must see tool calls or files."
    )


class Proposal(BaseModel):
    explanation: str = Field(description="One or two sentences on what the notes share, and on any that you left out.")
    criteria: list[ProposedCriterion]


def draft_task(noted: Sequence[NotedRun]) -> WritingTask[Proposal]:
    """Every note is shown whole. Runs are shortened, and those with a written note have the first claim on room."""
    with_runs = sorted((each for each in noted if each.run), key=lambda each: not each.note.text)
    shown = {each.note.number for each in with_runs[:MAX_RUNS_SHOWN]}
    background: dict[tuple[str, str], PromptSection] = {}
    sections = []
    for each in noted:
        note, is_shown = each.note, each.note.number in shown
        mark = f"marked {note.mark}" if note.mark else "not marked"
        if each.run and is_shown:
            known, work = _run_sections(each.run)
            # A run's own task goes with it, once the first run has shown the usual one.
            own = [part for part in known if (part.label, part.text) not in background] if background else []
            background = background or {(part.label, part.text): part for part in known}
            sections += [_shortened(f"run {note.number}, {mark}: {p.label}", p.text) for p in (*own, *work)]
        if note.text:
            about = f"run {note.number}" if is_shown else "a run that is not shown"
            sections.append(PromptSection.from_text(f"note {note.number}, on {about}, {mark}", note.text))
    shared = [_shortened(part.label, part.text) for part in background.values()]
    return WritingTask(_BRIEF, [*shared, *sections], _INSTRUCTIONS, Proposal)


def _run_sections(run: Run) -> tuple[list[PromptSection], list[PromptSection]]:
    """Its background, and its work. The reply stands apart, so that shortening a long run cannot lose it."""
    question = with_stand_ins(ANY_RUBRIC.question_builder(run)(ANY_RUBRIC.checklist()[0]), run)
    work = [PromptSection.from_text("the agent's final reply", run.reply or "")]
    if run.transcript.calls or run.files or len(run.transcript.steps) > 2:
        work.insert(0, PromptSection.from_text("its steps and files", "\n".join(_flattened(question.work))))
    return [section for section in question.background if not section.image], work


def _flattened(sections: Sequence[PromptSection]) -> Iterator[str]:
    for section in sections:
        yield f"{' '.join(section.label.split())}:"
        yield "  (not shown)" if section.image else textwrap.indent(section.text, "  ")
        yield from (f"Missing: {' '.join(gap.split())}" for gap in section.gaps)


def _shortened(label: str, text: str) -> PromptSection:
    if (excess := len(text) - _MAX_SECTION_LENGTH) > 0:
        half = _MAX_SECTION_LENGTH // 2
        text = f"{text[:half]}\n[{excess:,} characters left out]\n{text[-half:]}"
    return PromptSection(label, (Passage(text, "tool result"),))  # That kind may be cut further to fit the model.
