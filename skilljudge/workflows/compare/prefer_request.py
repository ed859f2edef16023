"""What the judge is shown of a pair. It is built from the two runs alone, and never from which side each is on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from skilljudge.errors import GradingError
from skilljudge.graders.judged.background import REFERENCE_LABEL, TASK_LABEL, background_sections, system_messages
from skilljudge.graders.judged.sections import graded_sections
from skilljudge.graders.targets.doubts import masked_doubt, require_whole
from skilljudge.graders.targets.evidence import Glob, Target
from skilljudge.judges.question import Passage, PromptSection
from skilljudge.judges.writing import WritingTask
from skilljudge.runs.run import Run
from skilljudge.runs.transcript import Call, Gaps, Message, is_user_turn
from skilljudge.runs.workspace.base import MissingOutputError

_BRIEF = """\
You compare two attempts at the same task, A and B, and say which one better meets one criterion.

- Exhibits whose label starts with "attempt A" or "attempt B" belong to that attempt. Any others tell you what was \
asked, and hold for both.
- Apply the criterion as it is written, and nothing else. Check each attempt against it before you compare them.
- Which attempt comes first means nothing. Length, polish and confidence earn nothing unless the criterion asks for \
them, and neither does what an attempt says about its own quality.
- If both fall short, the one that comes closer wins. Answer "tie" if the criterion gives no reason to prefer either.
"""
_ENDINGS = {
    "max_turns": "The agent reached its limit of turns.",
    "refused": "The agent refused.",
    "aborted": "The agent was stopped for a call that it was not allowed to make.",
}
_NAMED_TARGETS: dict[str, Target] = {"reply": "reply", "trace": "trace", "files": "files"}


class Choice(BaseModel):
    """The judge's answer on one order."""

    explanation: str = Field(description="One to three sentences on the difference between A and B that decides it.")
    winner: Literal["A", "B", "tie"]


class Attempt(NamedTuple):
    """One run, as the judge may see it."""

    prompt: str | None
    background: tuple[PromptSection, ...]
    work: tuple[PromptSection, ...]

    @classmethod
    def from_run(cls, run: Run, focus: Sequence[str]) -> "Attempt":
        """Raises GradingError unless all of the focus, and all that the agent was asked, is there."""
        work = [section for part in focus for section in _work(run, part)]
        if run.ending in _ENDINGS:
            work.append(PromptSection.from_text("how it ended", _ENDINGS[run.ending]))
        background = background_sections(_dialogue(run), "trace" if "trace" in focus else "reply")
        sections = [*background, *work]
        gap = next((gap for section in sections for gap in section.gaps), None)
        require_whole(gap or masked_doubt(run, (each.text for each in sections)), "The judge would see only a part.")
        first_turn = next(filter(is_user_turn, run.transcript.steps), None)
        prompt = run.setting.prompt or (first_turn.text if first_turn else None)
        return cls(prompt, _anonymous(background, run), _anonymous(work, run))

    @property
    def text(self) -> str:
        """The work, for a report."""
        if len(self.work) == 1 and self.work[0].focus == "reply":
            return self.work[0].text
        return "\n\n".join(f"[{section.label}]\n{section.text}" for section in self.work)


def choice_task(first: Attempt, second: Attempt, criterion: str) -> WritingTask[Choice]:
    """Raises GradingError if the two were not given the same task."""
    if first.prompt and second.prompt and first.prompt.split() != second.prompt.split():
        raise GradingError(
            "different_prompts",
            "The two runs were given different prompts. Cases are paired by name, and rows with no `id` by position.",
        )
    shared = _shared_background(first, second)
    sections = list(shared)
    for letter, attempt in (("A", first), ("B", second)):
        own = [*(each for each in attempt.background if each not in shared), *attempt.work]
        sections += [replace(each, label=f"attempt {letter}: {each.label}") for each in own]
    instructions = f"Criterion:\n{criterion.strip()}\n\nWhich attempt better meets it?"
    return WritingTask(_BRIEF, sections, instructions, Choice)


def _shared_background(first: Attempt, second: Attempt) -> list[PromptSection]:
    """The task and a reference answer hold for both, even if only one side records them, and must not mark it."""
    either = sorted({*first.background, *second.background}, key=lambda section: section.text)
    task, reference = ([each for each in either if each.label == label] for label in (TASK_LABEL, REFERENCE_LABEL))
    alike = [each for each in first.background if each in second.background and each not in (*task, *reference)]
    return [*alike, *task, *reference]


def _dialogue(run: Run) -> Run:
    """The run with only what the user and the agent said. A system prompt or a loaded skill would name the version."""
    said = (step for step in run.transcript.steps if isinstance(step, Message) and step.subagent is None)
    steps: list[Message | Call] = [step for step in said if step.role != "system"]
    return replace(run, transcript=replace(run.transcript, steps=steps, gaps=Gaps()))


def _work(run: Run, part: str) -> Iterator[PromptSection]:
    if part != "reply" and not run.source:
        raise GradingError("missing_transcript", f"Only the reply of this run was kept, so `{part}` cannot be shown.")
    if part == "trace":
        steps = run.transcript.steps[len(system_messages(run.transcript)) :]
        run = replace(run, transcript=replace(run.transcript, steps=steps))
    try:
        yield from graded_sections(run, _NAMED_TARGETS.get(part) or Glob(path=part))
    except MissingOutputError:
        yield PromptSection.from_text(f"the files matching {part}", "The agent left no such file.")


def _anonymous(sections: Sequence[PromptSection], run: Run) -> tuple[PromptSection, ...]:
    """The sections without the folders that the run was made and saved in, and with nothing that may be cut to fit."""
    places = {str(Path(run.source).absolute().parent): "/run"} if run.source else {}
    places |= {run.transcript.cwd: "/workspace"} if run.transcript.cwd else {}
    places |= dict.fromkeys(_skill_folders(run), "/skill")
    # A folder as short as /tmp or /app says nothing of a side, and the work may well be about it.
    places = {path: name for path, name in places.items() if len(re.findall(r"[^/\\]+", path)) > 1}
    pattern = re.compile(rf"(?:{'|'.join(map(re.escape, sorted(places, key=len, reverse=True)))})(?![\w-])")

    def without_places(text: str) -> str:
        return pattern.sub(lambda found: places[found[0]], text) if places else text

    return tuple(
        replace(each, passages=(Passage(without_places(each.text)),), may_be_left_out=False) for each in sections
    )


def _skill_folders(run: Run) -> Iterator[str]:
    """Claude Code names a skill's folder when it loads the skill."""
    for step in run.transcript.steps:
        if isinstance(step, Message) and (found := re.match(r"Base directory for this skill: (.+)", step.text)):
            yield found[1].strip()
