"""A `rubric` with `whole_run: true`, for criteria that may be about anything the agent said, did or wrote."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from skilljudge.errors import GradingError
from skilljudge.graders.judged.background import background_sections
from skilljudge.graders.judged.criteria import Criterion
from skilljudge.graders.judged.readable_trace import trace_sections
from skilljudge.graders.judged.rubric import Rubric
from skilljudge.graders.judged.sections import Focus, Sections, graded_sections
from skilljudge.graders.targets.evidence import File
from skilljudge.judges.question import Passage, PromptSection
from skilljudge.runs.run import Run
from skilljudge.runs.transcript import Gap, Message
from skilljudge.runs.workspace.base import MissingOutputError
from skilljudge.wording import list_names

FORBIDDEN = "Must not happen:"
"""Starts a criterion that names an unwanted behaviour."""
MAX_FILES_SHOWN = 40
_MAX_FILES_NAMED = 200
_IGNORED_FOLDERS = {".git", "node_modules", "__pycache__", ".venv"}
_NO_CALLS = "The agent's tool calls were not recorded, so what it ran, read, changed or deleted is not known."


class WholeRunRubric(Rubric):
    """A rubric whose judge sees all that was recorded: the turns, the calls and the saved files."""

    whole_run: Literal[True] = True
    focus: Focus = "trace"
    """Here `trace` adds the saved files, and shows only the turns if calls are not recorded."""

    def _work_and_background(self, run: Run, section: str | None) -> tuple[Sections, Sections]:
        if section is not None or self.focus != "trace":
            return super()._work_and_background(run, section)
        return (*_conversation(run), *_saved_files(run)), background_sections(run, "trace")

    def _as_written(self, criterion: Criterion) -> str | None:
        """The native harness's judge cannot be shown a whole run."""
        return None if criterion.section is None and self.focus == "trace" else super()._as_written(criterion)


def _conversation(run: Run) -> Iterator[PromptSection]:
    steps = run.transcript.steps
    if run.transcript.calls is None:
        gaps = [Gap("calls", _NO_CALLS), *run.transcript.gaps]
        yield from trace_sections("all that the agent said (its tool calls were not recorded)", steps, gaps)
    else:
        yield from graded_sections(run, "trace")
    last = steps[-1] if steps else None
    if not (isinstance(last, Message) and last.role == "assistant" and last.text == run.reply):
        yield from graded_sections(run, "reply")


def _saved_files(run: Run) -> Iterator[PromptSection]:
    """Only files that were saved with the run. Files rebuilt from the calls would only repeat the trace."""
    if run.files is None:
        return
    new = set(run.workspace.created().paths)
    present = (path for path in run.workspace.present().paths if _IGNORED_FOLDERS.isdisjoint(path.split("/")))
    paths = sorted(present, key=lambda path: path not in new)
    shown = {path: section for path in paths[:MAX_FILES_SHOWN] if (section := _file(run, path, path in new))}
    lines = [f"{path}{' (new)' * (path in new)}{' (not shown)' * (path not in shown)}" for path in paths]
    more = [f"and {len(lines) - _MAX_FILES_NAMED} more"] if len(lines) > _MAX_FILES_NAMED else []
    listed = PromptSection.from_text("the list of files after the run", "\n".join([*lines[:_MAX_FILES_NAMED], *more]))
    hidden = [path for path in paths if path not in shown]
    gaps = [f"The contents of these files are not shown: {list_names(hidden)}." if hidden else None]
    gaps.append(run.workspace.present().why_more_may_match("**"))
    yield replace(listed, gaps=tuple(filter(None, gaps)))
    yield from shown.values()


def _file(run: Run, path: str, is_new: bool) -> PromptSection | None:
    try:
        [section] = graded_sections(run, File(path=path))
    except (MissingOutputError, GradingError):
        return None
    if section.image:
        return replace(section, may_be_left_out=True) if is_new else None
    # Like a tool's result, a file may be shortened to fit the judge; the verdict then says so.
    return replace(section, passages=tuple(Passage(passage.text, "tool result") for passage in section.passages))
