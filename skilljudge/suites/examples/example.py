"""An example: a reply or a run that is labelled `pass` or `fail` for one grader."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, InstanceOf, JsonValue, model_validator

from skilljudge.models import Spec
from skilljudge.runs.formats.written import written_transcript
from skilljudge.runs.run import Run
from skilljudge.runs.storage.saved import load_run
from skilljudge.runs.transcript import Call, Ending, Message, apply_ending
from skilljudge.suites.case import CasePath, SourceLocation
from skilljudge.suites.examples.edits import TextEdit, edited_run
from skilljudge.suites.rows.cells import CellError
from skilljudge.suites.rows.row import conversation_run

Label = Literal["pass", "fail"]
Labeller = Literal["person", "model", "unknown"]
SAMPLE_FACTS = ("random_sample", "earlier_samples", "skipped_in_sample")
"""The fields that tie a label to the random samples of `review`."""
UNFINISHED = ("broken", "incomplete", "aborted")
"""The endings of runs that cannot be examples."""


class LabelFacts(Spec):
    """What is known of how a label was given. No grader sees any of it."""

    why: str | None = None
    labelled_by: Labeller = "unknown"
    changed_after_verdict: bool = False
    blind_label: Label | None = None
    run_hash: str | None = None
    random_sample: str | None = None
    earlier_samples: list[str] | None = None
    skipped_in_sample: str | None = None
    variation_of: str | None = None


class ExampleCall(Spec):
    """A tool call in an example."""

    tool: str = Field(min_length=1)
    input: dict[str, JsonValue] = Field(default_factory=dict)
    output: str = ""
    status: Literal["succeeded", "failed", "denied"] = "succeeded"


class Turn(Spec):
    """A message that came before the prompt."""

    role: Literal["user", "assistant"]
    content: str


class Example(LabelFacts):
    """A reply or a run with the verdict that a grader should give it, for `calibrate`.

    Give `run`, or `messages`, or any of `reply`, `calls` and `files`. `messages` may go with `files`, and with the
    `reply` to the last of them. Anything else raises pydantic's ValidationError.

    Attributes:
        label: The right verdict, `pass` or `fail`.
        reply: The agent's final reply.
        calls: The agent's tool calls, each with `tool` and optionally `input`, `output` and `status`.
        files: The text of each file that the agent made, by path.
        messages: The conversation, in any form that `Run.from_messages` reads.
        ending: How the conversation ended, if its messages do not say.
        run: A run folder or a transcript.
        edits: Changes to the reply or a file of any of those, each with `find`, `replace` and optionally `file`.
        prompt: Replaces the case's prompt and reference answer.
        reference: Replaces the case's reference answer.
        history: Replaces the case's history: messages with a `role` and `content`.
        criterion: Replaces a judged grader's criteria.
        id: The example's name in reports.
        why: A note for people. The judge never sees it.
        labelled_by: Who gave the label: `person`, `model` or `unknown`.
        changed_after_verdict: Whether the label was changed once the grader's verdict had been shown.
        blind_label: The label from before the verdict was shown, if it has been changed or undone since.
        run_hash: Which run it was made from, if `label` or `review` made it.
        random_sample: The name of the random sample that its run was drawn in.
        earlier_samples: The names of the samples that its run was drawn in before that one.
        skipped_in_sample: The name of a random sample in which its run was skipped, which left this label as it was.
        variation_of: The `id` or `fingerprint` of the example that it is an edit of. `tune` keeps the two together.
        place: Where the example is written, if it was loaded from a file.
    """

    label: Label
    reply: str | None = None
    calls: list[ExampleCall] | None = None
    files: dict[str, str] | None = None
    messages: list[dict[str, JsonValue]] | dict[str, JsonValue] | None = None
    ending: Ending | None = None
    run: CasePath | None = None
    edits: list[TextEdit] | None = None
    prompt: str | None = None
    reference: str | None = None
    history: list[Turn] | None = None
    criterion: str | None = Field(default=None, pattern=r"\S")
    id: str | None = None
    place: InstanceOf[SourceLocation] | None = Field(default=None, exclude=True, repr=False)

    @model_validator(mode="after")
    def _has_evidence_of_one_kind(self) -> Self:
        is_written = not (self.reply is None and self.calls is None and self.files is None and self.messages is None)
        if is_written == (self.run is not None):
            raise ValueError("give `run`, or else any of `reply`, `calls` and `files`, or `messages`")
        if self.messages is not None:
            if self.calls is not None or self.history is not None:
                raise ValueError("`messages` holds the calls and the history, so leave out `calls` and `history`")
            try:
                conversation_run(self.messages, self.reply)
            except CellError as error:
                raise ValueError(" ".join(error.args)) from None
        return self

    @property
    def evidence(self) -> dict[str, Any]:
        """Its keys as they would be written, without its label, its name and the facts about the label."""
        return self.model_dump(mode="json", exclude={"label", "id", *LabelFacts.model_fields}, exclude_defaults=True)

    @property
    def fingerprint(self) -> str:
        """The same for two examples that a grader cannot tell apart."""
        shown = self.model_dump(exclude={"label", "id", *LabelFacts.model_fields}, exclude_none=True)
        return hashlib.sha256(json.dumps(shown, sort_keys=True, default=Path.as_posix).encode()).hexdigest()[:16]

    def as_run(self, case_prompt: str | None = None) -> Run:
        """The example as a run to grade. Raises LoadError if its `run` is missing, and GradingError for a bad edit."""
        if self.run:
            run = load_run(folder_of(self) / self.run)
        elif self.messages is not None:
            run = replace(conversation_run(self.messages, self.reply), files=self.files)
        elif self.calls is None:
            run = Run.from_reply(self.reply or "", files=self.files)
        else:
            calls = [Call(call.tool, call.input, call.status, call.output) for call in self.calls]
            run = Run(written_transcript(calls, self.reply or ""), files=self.files, files_before=frozenset())
        if self.ending:
            apply_ending(run.transcript, self.ending)
        if self.history:
            earlier = [Message(turn.role, turn.content) for turn in self.history]
            run.transcript.steps[:0] = [*earlier, Message("user", self.prompt or case_prompt or "")]
        return edited_run(run, self.edits) if self.edits else run


def source_of(example: Example) -> str | None:
    """`FILE:LINE`, if it was loaded from a file."""
    return f"{example.place.path}:{example.place.line}" if example.place else None


def folder_of(example: Example) -> Path:
    """Where the path of its `run` starts."""
    return example.place.path.parent if example.place else Path()
