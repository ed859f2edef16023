"""Targets: the parts of a run that a grader can look at."""

import codecs
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Struct
from pydantic import Field

from skilljudge.errors import GradingError
from skilljudge.graders.targets.jsonpath import JsonPath, find_values
from skilljudge.graders.targets.mock_calls import read_mock_calls
from skilljudge.graders.targets.selection import CallSelection, StatusFilter, as_text
from skilljudge.js import glob_matches
from skilljudge.models import Spec
from skilljudge.runs.file_types import image_type, is_binary
from skilljudge.runs.run import Run
from skilljudge.runs.transcript import Call
from skilljudge.runs.workspace.base import MissingOutputError
from skilljudge.wording import counted, list_names

_UTF_16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class TargetValue(NamedTuple):
    """One text of a target, or the bytes of one file."""

    label: str
    content: str | bytes

    @property
    def text(self) -> str:
        """The content as text. Raises GradingError for an image."""
        if isinstance(self.content, bytes) and self.content.startswith(_UTF_16_BOMS):
            return self.content.decode("utf-16", errors="replace")
        return self.native_text

    @property
    def native_text(self) -> str:
        """The content as the native harness reads it: always as UTF-8."""
        if isinstance(self.content, str):
            return self.content
        if image_type(self.content):
            raise GradingError("not_text", f"{self.label} is an image. Use an `llm` grader on it.")
        return self.content.decode("utf-8-sig", errors="replace")

    def hides_words(self, text: str, pattern: str) -> bool:
        """Whether the decoded `text` may lack words that the file holds, as with a PDF or a .docx."""
        if isinstance(self.content, str):
            return False
        # An older encoding, such as Latin-1, loses only the letters beyond ASCII.
        if not pattern.isascii() and text.count("\ufffd") > self.content.count("\ufffd".encode()):
            return True
        return "\0" in text if self.content.startswith(_UTF_16_BOMS) else is_binary(self.content)


class Evidence(Struct):
    """All that a target holds in one run."""

    label: str
    values: list[TargetValue]
    doubt: str | None = None
    """Why there may be more than `values` holds."""
    note: str = ""
    """A remark for the end of the explanation."""
    warning: str | None = None
    """Why the target may not be the one that its author meant."""


class File(Spec):
    """A target: the final contents of one file, new or not."""

    source: Literal["file"] = "file"
    path: str = Field(min_length=1)
    """Relative to the workspace."""

    def read(self, run: Run) -> Evidence:
        value = TargetValue(self.path, run.workspace.read(self.path))
        return Evidence(self.path, [value], note=run.workspace.note)


class Glob(Spec):
    """A target: the final contents of every file that matches, new or not."""

    source: Literal["glob"] = "glob"
    path: str = Field(min_length=1)
    """A glob, relative to the workspace."""

    def read(self, run: Run) -> Evidence:
        workspace = run.workspace
        present = workspace.present()
        doubt = present.why_more_may_match(self.path)
        values = []
        for path in present.paths:
            if glob_matches(self.path, path):
                try:
                    values.append(TargetValue(path, workspace.read(path)))
                except MissingOutputError:
                    continue  # A link to a folder or to nothing has no contents.
                except GradingError as error:
                    doubt = error.message
        if not values and not doubt:
            raise MissingOutputError(
                f"No file matches {self.path}. Files: {list_names(present.paths)}.{workspace.note}"
            )
        label = f"{counted(len(values), 'file')} matching {self.path} ({list_names([value.label for value in values])})"
        return Evidence(label, values, doubt, workspace.note)


class ToolInput(CallSelection):
    """A target: one decoded argument of each selected call."""

    source: Literal["tool"] = "tool"
    field: JsonPath = "$"
    """A JSONPath to the argument. The default is all of them, as JSON text."""
    status: StatusFilter = "succeeded"
    """Keep only the calls that ended this way."""

    def read(self, run: Run) -> Evidence:
        selected = self.select(run)
        selected.keep_by_arguments(run)
        numbers = _numbers_within_each_tool(run.calls)
        values = [
            TargetValue(f"{self.field} of {call.tool} call {numbers[id(call)]}", as_text(value))
            for call in selected.calls
            for value in find_values(self.field, call.input)
        ]
        label = f"{self.field} of {counted(len(selected.calls), 'call')} to {self.described()}"
        if selected.calls and not values:
            keys = {key for call in selected.calls if isinstance(call.input, dict) for key in call.input}
            raise GradingError("missing_field", f"There is no {label}. They have: {list_names(sorted(keys))}.")
        note = "" if selected.calls else self.describe_unselected(run)
        return Evidence(label, values, selected.doubt, note, self.name_warning(run, selected, [self.field]))


class Argument(NamedTuple):
    call: Call
    field: str
    value: Any


def arguments_labelled(label: str, run: Run) -> list[Argument]:
    """The values to which `ToolInput` gives this label."""
    if not (found := re.fullmatch(r"(.+) of (.+) call ([1-9][0-9]{0,8})", label, re.DOTALL)):
        return []
    field, tool, number = found[1], found[2], int(found[3])
    calls = [call for call in run.transcript.calls or () if call.tool == tool][number - 1 : number]
    return [Argument(call, field, value) for call in calls for value in find_values(field, call.input)]


def _numbers_within_each_tool(calls: list[Call]) -> dict[int, int]:
    """Calls that were not selected count too, so that a reader can find "Write call 3" in the transcript."""
    counters: defaultdict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))
    return {id(call): next(counters[call.tool]) for call in calls}


Target = (
    Literal["reply", "last_message", "trace", "files", "mock_calls"]
    | Annotated[File | Glob | ToolInput, Field(discriminator="source")]
)
TARGETS_BY_LABEL: dict[str, Target] = {
    "the reply": "reply",
    "the last message": "last_message",
    "the trace": "trace",
    "the mocked calls": "mock_calls",
    "the list of new files": "files",
}
"""Stored results name a match's target by these labels, so they must not change."""
_LABELS = {target: label for label, target in TARGETS_BY_LABEL.items() if isinstance(target, str)}


def read_target(target: Target, run: Run) -> Evidence:
    """What it holds. Raises MissingOutputError if the agent did not make it, or GradingError if that is unknown."""
    note = ""
    match target:
        case "reply":
            text, doubt = run.reply, run.transcript.gaps.reason("reply")
        case "last_message":
            text, doubt = run.transcript.last_message, run.transcript.gaps.reason("reply")
        case "trace":
            text, doubt = run.trace, _doubt_about_the_trace(run)
        case "mock_calls":
            text, doubt = read_mock_calls(run)
        case "files":
            new = run.workspace.created()
            text, doubt, note = "\n".join(new.paths), new.why_more_may_match("**"), run.workspace.note
        case _:
            return target.read(run)
    return Evidence(_LABELS[target], [TargetValue(_LABELS[target], text)], doubt, note)


def _doubt_about_the_trace(run: Run) -> str | None:
    """Why events may be missing from the trace. Events that a stream never records do not count."""
    if doubt := run.transcript.gaps.reason("calls", "arguments", "reply"):
        return doubt
    if run.ending == "completed":
        for call in run.transcript.calls or ():
            if call.status == "unknown" and call.subagent is None and not call.output:
                return f"A call to {call.tool} has no recorded result."
    return None
