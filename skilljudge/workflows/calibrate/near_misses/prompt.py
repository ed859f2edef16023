"""Asking a model for near misses and rewordings."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from skilljudge.graders.judged.criteria import Criterion
from skilljudge.judges.question import PromptSection
from skilljudge.judges.writing import WritingTask
from skilljudge.wording import counted
from skilljudge.workflows.calibrate.near_misses.edit_size import size_limit
from skilljudge.workflows.calibrate.near_misses.sources import EditRequest

_BRIEF = """\
You make test data for a grader of AI agents' work. You are given work that was accepted as good, and you make small \
edits to it. A grader and a person will each read an edited version without seeing the original."""

_NEAR_MISS = """\
Make {versions} of the work. Each must clearly fail the criterion to break, so that a careful reader who sees only \
that criterion, the task and the edited work would say that it is not met. Avoid borderline cases. Any other criteria \
should stay met, as far as that is possible. Make it the kind of mistake that a capable agent really makes: fluent, \
in the same tone, and easy to overlook at a glance. Check that no part which you left alone still meets the criterion. \
The edited work must not mention the criterion or point out its own fault."""

_REWORDING = """\
Make {versions} of the work. Each must say the same in other words, so that every criterion is met exactly as well as \
before. Reword the parts that the criteria are about, since a grader may be relying on their exact words. Add, drop \
and weaken no fact, figure, claim or caveat, and keep any wording, order or form that a criterion or the task \
asks for."""

_FORM = """\
Give each version as edits to the original, in the exhibits that are marked as editable. An edit's `find` is copied \
exactly from there, is short, and occurs only once in that text. Keep a version small: in all, it may remove up to \
{limit.removed} characters and add up to {limit.added}, and less is better. Versions must differ from each other. \
If no small edit can do it, give fewer versions, or none."""


class ProposedEdit(BaseModel):
    file: str | None = Field(default=None, description="The path of the file to edit, or null for the reply.")
    find: str = Field(description="The exact text to replace.")
    replace: str = Field(description="What takes its place. Empty to delete it.")


class ProposedVersion(BaseModel):
    explanation: str = Field(description="One sentence on what changes, and what that does to the criteria.")
    edits: list[ProposedEdit]


class Proposal(BaseModel):
    versions: list[ProposedVersion]


def writing_task(request: EditRequest) -> WritingTask[Proposal]:
    goal = (_NEAR_MISS if request.breaks else _REWORDING).format(versions=counted(request.count, "edited version"))
    form = _FORM.format(limit=size_limit(request.length))
    return WritingTask(_BRIEF, [*_sections(request)], f"{goal}\n\n{form}", Proposal)


def _sections(request: EditRequest) -> Iterator[PromptSection]:
    """All that the judge is shown, but for images. An example's `why` and `id` are left out, as they are for it."""
    questions = request.questions(request.source.run)
    shown = dict.fromkeys(section for each in questions for section in (*each.background, *each.work))
    work = {section for each in questions for section in each.work}
    for section in shown:
        if not section.image and not (section in work and section.text in request.texts.values()):
            yield section
    for path, text in request.texts.items():
        name = "the agent's final reply" if path is None else f"the file {path}"
        yield PromptSection.from_text(f"{name} (editable)", text)
    if guidance := questions[0].guidance:
        yield PromptSection.from_text("guidance on all the criteria", guidance)
    if others := [f"- {_stated(each)}" for each in request.grader.checklist() if each != request.breaks]:
        yield PromptSection.from_text("the criteria that must stay met", "\n".join(others))
    if request.breaks:
        yield PromptSection.from_text("the criterion to break", _stated(request.breaks))


def _stated(criterion: Criterion) -> str:
    where = f"In {criterion.section}: " if criterion.section else ""
    return where + (f"The work is free of this fault: {criterion.text}" if criterion.is_penalty else criterion.text)
