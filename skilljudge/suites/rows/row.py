"""One row: the run that it holds, and what it says about how to grade it."""

import contextlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from skilljudge.errors import LoadError, UsageError
from skilljudge.graders.base import Grader
from skilljudge.parsing.tables import column_name
from skilljudge.parsing.validation import blame_line, shown, suggestion, validate
from skilljudge.runs.case_context import CaseContext
from skilljudge.runs.run import Run
from skilljudge.runs.storage.saved import SavedRun
from skilljudge.runs.transcript import Ending, Message, Transcript, apply_ending, is_user_turn
from skilljudge.suites.rows.cells import (
    CellError,
    as_json,
    as_name,
    as_text,
    decoded,
    is_blank,
    kind_of,
    plain,
    reference_text,
)
from skilljudge.suites.rows.columns import Columns

WORK_COLUMNS = ("reply", "messages")
COLUMNS = (*WORK_COLUMNS, "prompt", "reference", "ending", "id", "case", "tags", "criteria", "expected_calls")
_ENDINGS = get_args(Ending)
_NO_WORK_FIX = "If the agent did answer with nothing, give the row the `ending` completed."


@dataclass(slots=True)
class Row:
    """A row whose names have been read. The rest, which takes longer, is read by `load`."""

    place: str
    """`PATH:LINE`, or `row N` for one that came from no file."""
    source: str = ""
    id: str | None = None
    case: str | None = None
    tags: tuple[str, ...] = ()
    values: Mapping[str, Any] = field(default_factory=dict)
    """Those of the known columns that are not empty."""
    present: Collection[str] = ()
    """The known columns that it has, empty or not."""
    others: Mapping[str, Any] = field(default_factory=dict)
    fault: str | None = None
    """Why it cannot be graded."""
    transcript: Run | SavedRun | None = None
    """The run, if it was given as a transcript and not as columns."""

    @classmethod
    def from_values(cls, place: str, source: str, given: Mapping[Any, Any], columns: Columns, is_csv: bool) -> "Row":
        row = cls(place, source)
        try:
            known, others = columns.split(given)
            row.others = {heading: value or None for heading, value in others.items()} if is_csv else others
            values: dict[str, Any] = {}
            row.present, row.values = known.keys(), values
            for column, written in known.items():
                value = written if isinstance(written, list | dict) else plain(written)
                # Only CSV cannot tell an empty reply from a missing one.
                if not is_blank(value) or (column == "reply" and value is not None and not is_csv):
                    values[column] = value
            row.case = as_name("case", values["case"]) if "case" in values else None
            row.id = as_name("id", values["id"]) if "id" in values else None
            row.tags = _tags(values["tags"]) if "tags" in values else ()
        except CellError as error:
            row.fault = " ".join(error.args)
        return row

    def load(self) -> "LoadedRow":
        """A row that cannot be read gives a run whose ending is `broken`."""
        if given := self.transcript:
            run = given if isinstance(given, Run) else given.load()
            return LoadedRow(run, run.setting)
        metadata, context, rubric = None, CaseContext(), None
        try:
            metadata = as_json(self.others) or None
            if self.fault:
                raise CellError(self.fault)
            # In this order, a row that lacks only its reply keeps its prompt and rubric, which `compare` checks.
            values = plain(self.values)
            asked = None if values.get("messages") else _messages_in(values.get("prompt"))
            if asked is not None:
                del values["prompt"]
            context = _context(values)
            rubric = _rubric(values["criteria"]) if "criteria" in values else None
            run = _run(values, context.prompt, asked)
        except CellError as error:
            run = Run(Transcript.broken(f"{self.place}: {' '.join(error.args)}"))
        return LoadedRow(replace(run, source=self.source, metadata=metadata), context, rubric)


@dataclass(frozen=True, slots=True)
class LoadedRow:
    run: Run
    context: CaseContext = field(default_factory=CaseContext)
    rubric: Grader | None = None
    """Made from its `criteria`."""


def _context(values: dict[str, Any]) -> CaseContext:
    prompt, reference, calls = values.get("prompt"), values.get("reference"), values.get("expected_calls")
    return CaseContext(
        prompt=None if prompt is None else as_text("prompt", prompt),
        reference=None if reference is None else reference_text(reference),
        expected_calls=None if calls is None else _expected_calls(calls),
    )


def _messages_in(prompt: Any) -> list[Any] | None:
    """A prompt that is a list of messages, or a cell that spells one out. Any other JSON is the prompt's text."""
    if isinstance(prompt, list):
        return prompt
    with contextlib.suppress(CellError):
        listed = decoded("prompt", prompt)
        items = listed if isinstance(listed, list) else []
        if items and all(isinstance(item, dict) and item.keys() >= {"role", "content"} for item in items):
            return items
    return None


def _run(values: dict[str, Any], prompt: str | None, asked: list[Any] | None) -> Run:
    """`asked` is a prompt that was given as messages. An answer among them is not the agent's work."""
    ending = as_ending(values["ending"]) if "ending" in values else None
    reply = as_text("reply", values["reply"]) if "reply" in values else None
    if messages := decoded("messages", values.get("messages")):
        run = conversation_run(messages, reply)
    elif reply is None and ending is None:
        raise CellError("The row has no `reply` and no `messages`.", _NO_WORK_FIX)
    elif asked:
        run = conversation_run(asked, reply or "")
        if run.reply.strip() != (reply or "").strip():
            raise CellError("The messages in `prompt` end with an answer.", "End them on the user's turn.")
    else:
        run = Run.from_reply(reply or "", prompt=prompt)
    if ending:
        apply_ending(run.transcript, ending, None if ending == "completed" else f"The row's `ending` is {ending}.")
    return run


def _tags(value: Any) -> tuple[str, ...]:
    value = decoded("tags", plain(value))
    listed = re.split(r"[,;\n]", value) if isinstance(value, str) else value if isinstance(value, list) else [value]
    return tuple(dict.fromkeys(as_name("tags", tag) for tag in listed if not is_blank(tag)))


def as_ending(value: Any) -> Any:
    if (ending := column_name(as_text("ending", value))) not in _ENDINGS:
        raise CellError(f"{shown(value)} is not an `ending`.", suggestion(ending, _ENDINGS))
    return ending


def _expected_calls(value: Any) -> list[Any]:
    calls = decoded("expected_calls", value)
    calls = [calls] if isinstance(calls, dict) else calls
    if not isinstance(calls, list):
        fix = 'Write it like [{"tool": "search", "input": {"query": "Oslo"}}].'
        raise CellError(f"`expected_calls` must be a list, not {kind_of(calls)}.", fix)
    return calls


def _rubric(value: Any) -> Grader | None:
    from skilljudge.graders.judged.checklist import read_checklist
    from skilljudge.graders.judged.rubric import Rubric

    criteria = decoded("criteria", value)
    if criteria == []:
        return None
    try:
        if not isinstance(criteria, list) and not (isinstance(criteria, str) and read_checklist(criteria)[0]):
            criteria = [criteria]
        if isinstance(criteria, list):
            criteria = [_criterion(number, each) for number, each in enumerate(criteria, 1)]
        return validate(Rubric, {"name": "criteria", "criteria": criteria}, blame_line())
    except LoadError as error:
        raise CellError(f"`criteria`: {error.problems[0].message}", error.problems[0].fix) from error
    except ValueError as error:
        raise CellError(f"`criteria`: {error}.") from error


def _criterion(number: int, given: Any) -> object:
    from skilljudge.graders.judged.criteria import Criterion

    if isinstance(given, str | Criterion):
        return given
    if not isinstance(given, dict):
        raise CellError(f"Criterion {number} is {kind_of(given)}.", "Give text, or an object with `text` and `weight`.")
    # Parquet gives every object of a column the same keys, with nulls for those that it lacked.
    return validate(Criterion, {key: value for key, value in given.items() if value is not None}, blame_line())


def conversation_run(messages: Any, reply: str | None) -> Run:
    """A `reply` either answers the last message, or repeats it, or is left empty. Raises CellError."""
    if isinstance(messages, str | int | float):
        fix = "Write them as a JSON list, or put plain text in `reply`."
        raise CellError(f"`messages` must be a list of messages, not {kind_of(messages)}.", fix)
    try:
        run = Run.from_messages(messages)
    except UsageError as error:
        # Its advice, which is about Python's functions, does not fit a file.
        raise CellError(str(error).partition(" Give a list")[0], "Give each a `role` and `content`.") from error
    transcript = run.transcript
    if reply is None:
        return run
    last = transcript.last_main_step()
    if last and is_user_turn(last) and transcript.ending_is_inferred:
        transcript.steps.append(Message("assistant", reply))
        transcript.reply = transcript.last_message = reply
        transcript.end("completed")
        transcript.gaps.add("calls", "The `reply` does not record the calls that led to it.")
    elif reply and reply.strip() != run.reply.strip():
        fix = "Give only one of them, or end the messages on the user's turn."
        raise CellError("`reply` is not the reply that `messages` ends with.", fix)
    return run
