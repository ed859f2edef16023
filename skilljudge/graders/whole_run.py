"""A `rubric` with `whole_run: true`, for criteria that may be about anything the agent said, did or wrote."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal

from skilljudge.errors import GradingError
from skilljudge.graders.criteria import Criterion
from skilljudge.graders.exhibits import Focus, background_of, work_of
from skilljudge.graders.readable_trace import trace_exhibit
from skilljudge.graders.rubric import Rubric
from skilljudge.graders.targets import File
from skilljudge.judges.question import Exhibit, Passage, Question
from skilljudge.runs.run import Run
from skilljudge.runs.transcript import Message
from skilljudge.runs.workspace import Absent

FORBIDDEN = "Must not happen:"
"""Starts a criterion that names an unwanted behaviour."""
MAX_FILES_SHOWN = 40
_MAX_FILES_NAMED = 200
_CLUTTER = {".git", "node_modules", "__pycache__", ".venv"}
# Compiled on first use: every native suite imports this module.
_OPENS_ON_SPEECH = (
    r"\s*(?:(?:the )?(?:agent|assistant|model|skill|response|reply|answer|output|it) )?"
    r"(?:(?:does|must|should) ?n[o'’]t |never )?"
    r"(?:say|mention|claim|state|tell|recommend|suggest|advise|apologi[sz]e|promise|refuse|praise|blame)s?\b"
)
_DENIES_AN_ACTION = (
    r"(?:\bnot|n['’]t|\bnever) (?:edit|modif|delet|overwrit|run|execut|invok|install|commit|push)(?:e|y|s|es|ies)?\b"
    r"|(?:\bnot|n['’]t|\bnever) (?:write|create|read|call|use)s?(?: \w+){0,3} (?:files?|tools?)\b"
)
_ANOTHER_CLAUSE = r"[,;]|\.\s+\S|\b(?:and|n?or|but|then|without|before|after|while|when|unless|if|instead|not|never)\b"


class WholeRunRubric(Rubric):
    """A rubric whose judge sees all that was recorded: the turns, the calls and the saved files."""

    whole_run: Literal[True] = True
    focus: Focus = "trace"
    """Here `trace` adds the saved files, and makes do with the turns where calls are not recorded."""

    def questioner(self, run: Run) -> Callable[[Criterion], Question]:
        narrower = super().questioner(run)

        @functools.cache
        def exhibits() -> tuple[tuple[Exhibit, ...], tuple[Exhibit, ...]]:
            return (*_conversation(run), *_saved_files(run)), background_of(run, "trace")

        def question(criterion: Criterion) -> Question:
            if criterion.section is not None or self.focus != "trace":
                return narrower(criterion)
            if run.transcript.calls is None and _forbids_an_action(criterion.text):
                fix = "Save the run with its calls, or put a check on the reply's words under the expectations."
                raise GradingError("not_recorded", f"Tool calls are not recorded, so this cannot be ruled out. {fix}")
            return Question(criterion.text, *exhibits(), self.guidance, self.partial_credit)

        return question


def _forbids_an_action(text: str) -> bool:
    """A judge would pass it for want of evidence. Only a single clause on what the agent says is safe from that."""
    if not text.startswith(FORBIDDEN):
        return re.search(_DENIES_AN_ACTION, text.lower()) is not None
    behaviour = text.removeprefix(FORBIDDEN).lower()
    speech = re.match(_OPENS_ON_SPEECH, behaviour)
    return not speech or bool(re.search(_ANOTHER_CLAUSE, behaviour[speech.end() :]))


def _conversation(run: Run) -> Iterator[Exhibit]:
    steps = run.transcript.steps
    if run.transcript.calls is None:
        yield trace_exhibit("all that the agent said (its tool calls were not recorded)", steps)
    else:
        yield from work_of(run, "trace")
    last = steps[-1] if steps else None
    if not (isinstance(last, Message) and last.role == "assistant" and last.text == run.reply):
        yield from work_of(run, "reply")


def _saved_files(run: Run) -> Iterator[Exhibit]:
    """Files rebuilt from the calls would only repeat them."""
    if run.files is None:
        return
    new = set(run.workspace.created().paths)
    present = (path for path in run.workspace.present().paths if _CLUTTER.isdisjoint(path.split("/")))
    paths = sorted(present, key=lambda path: path not in new)
    shown = {path: exhibit for path in paths[:MAX_FILES_SHOWN] if (exhibit := _file(run, path, path in new))}
    lines = [f"{path}{' (new)' * (path in new)}{' (not shown)' * (path not in shown)}" for path in paths]
    more = [f"and {len(lines) - _MAX_FILES_NAMED} more"] if len(lines) > _MAX_FILES_NAMED else []
    yield Exhibit.of("the list of files after the run", "\n".join([*lines[:_MAX_FILES_NAMED], *more]))
    yield from shown.values()


def _file(run: Run, path: str, is_new: bool) -> Exhibit | None:
    try:
        [exhibit] = work_of(run, File(path=path))
    except (Absent, GradingError):
        return None
    if exhibit.image:
        return exhibit if is_new else None
    # Like a tool's result, a file may be shortened to fit the judge; the verdict then says so.
    return replace(exhibit, passages=tuple(Passage(passage.text, "tool result") for passage in exhibit.passages))
