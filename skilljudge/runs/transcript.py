"""What an agent said and did, the same whichever program recorded it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeGuard

from msgspec import Struct

from skilljudge.errors import UsageError

Ending = Literal["completed", "max_turns", "refused", "aborted", "incomplete", "broken"]
"""How a run ended: the agent finished, reached its turn limit, refused, or was stopped by a mock's guard; or the run
was cut off or is partly lost (`incomplete`); or it failed for a reason that is not the agent's (`broken`)."""
UNGRADED_ENDINGS: tuple[Ending, ...] = ("broken", "incomplete")
"""A run with one of these neither passes nor fails."""
Role = Literal["user", "assistant", "system"]
Status = Literal["succeeded", "failed", "denied", "unknown"]
Part = Literal[
    "calls",  # Calls of any agent.
    "subagent_calls",  # Calls of subagents only.
    "nested_calls",  # Calls that even a whole stream leaves out, so that the native graders do not count them.
    "arguments",  # The arguments of one call.
    "result",  # The output of one call. A status that is not known is `unknown` on the call itself.
    "turns",  # Text that the user, the agent or the program added before the reply.
    "media",  # An image, a document or audio whose bytes are not in the transcript.
    "reply",  # The final message, or some of it.
    "usage",  # Turns, tokens, cost or time: the recorded totals are only lower bounds.
    "masked",  # The text behind each mask, in a run that was saved with its credentials masked.
    "file",  # One path of the workspace, or all that lies under it; or a call's change that may have been undone.
]

MAIN_CALLS: tuple[Part, ...] = ("calls",)
COUNTED_CALLS: tuple[Part, ...] = (*MAIN_CALLS, "subagent_calls")
"""The parts that hold the calls which the native graders count."""
ALL_CALLS: tuple[Part, ...] = (*COUNTED_CALLS, "nested_calls")


class InlineImage(Struct, frozen=True, gc=False):
    """An image whose bytes are in the transcript."""

    media_type: str
    base64: str


class Call(Struct, gc=False):
    """One tool call, whether it succeeded, failed or was denied."""

    tool: str
    """The tool's name, as the agent's program spells it."""
    input: Any
    """The decoded arguments: nearly always a dict."""
    status: Status = "unknown"
    """`unknown` when no result was recorded."""
    output: str = ""
    """The result, as text."""
    subagent: str | None = None
    """Which subagent made the call; None for the main agent."""
    loaded: str | None = None
    """The full name of the skill or agent that this call started, where the transcript says."""
    images: tuple[InlineImage, ...] = ()
    """The images in its result."""

    def argument(self, *names: str) -> str | None:
        """The first of these arguments that is text."""
        if isinstance(self.input, dict):
            for name in names:
                if isinstance(value := self.input.get(name), str):
                    return value
        return None


class Message(Struct, gc=False):
    """One turn of text. `system` is text that the program put in, such as a skill's body."""

    role: Role
    text: str
    subagent: str | None = None
    images: tuple[InlineImage, ...] = ()


def is_user_turn(step: Message | Call) -> TypeGuard[Message]:
    return isinstance(step, Message) and step.role == "user" and step.subagent is None


@dataclass(slots=True)
class Usage:
    """Totals over the whole run, subagents included. None means not recorded."""

    turns: int | None = None
    tokens: int | None = None
    cost_usd: float | None = None
    seconds: float | None = None


@dataclass(slots=True)
class AvailableComponents:
    """What the agent could use, from the start-up event. None means not recorded."""

    skills: list[str] | None = None
    agents: list[str] | None = None
    commands: list[str] | None = None
    servers: list[str] | None = None
    tools: list[str] | None = None
    plugins: list[str] | None = None


class Gap(Struct, frozen=True):
    """Something that a transcript or a workspace may be missing.

    Readers add one for each record or file that they neither read nor know to be harmless. A grader looks only at
    the gaps in the parts that it reads, and gives `error` if one of them could change its verdict.
    """

    part: Part
    reason: str
    """A sentence for the user."""
    call: Call | None = None
    """The call that it is about, for `arguments` and `result`."""
    path: str | None = None
    """The path that it is about, for `file`."""


class Gaps:
    """The gaps of one run, in the order found, each once."""

    __slots__ = ("_found",)

    def __init__(self, gaps: Iterable[Gap] = ()) -> None:
        self._found = {_identity(gap): gap for gap in gaps}

    def add(self, part: Part, reason: str, *, call: Call | None = None, path: str | None = None) -> None:
        gap = Gap(part, reason, call, path)
        self._found.setdefault(_identity(gap), gap)

    def discard(self, *parts: Part) -> None:
        self._found = {key: gap for key, gap in self._found.items() if gap.part not in parts}

    def reason(self, *parts: Part) -> str | None:
        """The reason for the first gap in these parts, trying them in the order given. None if there is no gap."""
        if not self._found:
            return None
        return next((gap.reason for part in parts for gap in self if gap.part == part), None)

    def by_call(self, part: Part) -> dict[int, str]:
        """The reason for each call that lacks this part, by the call's `id()`."""
        return {id(gap.call): gap.reason for gap in self if gap.part == part and gap.call is not None}

    def __iter__(self) -> Iterator[Gap]:
        return iter(self._found.values())

    def __len__(self) -> int:
        return len(self._found)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Gaps) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"Gaps({list(self)!r})"

    def __reduce__(self) -> tuple[type["Gaps"], tuple[list[Gap]]]:
        return Gaps, (list(self),)  # A copy's calls have other ids.


def unknown_item(kind: object, may_be: str) -> str:
    """The reason for the gap that a record or a block leaves when no reader understands it."""
    return f"The transcript has an item of an unknown kind ({str(kind)[:60]}), which may be {may_be}."


def _identity(gap: Gap) -> tuple[str, str, int, str | None]:
    return gap.part, gap.reason, id(gap.call), gap.path


class _NotGiven(list[Call]):
    """The default of `Transcript.calls`."""


@dataclass(slots=True)
class Transcript:
    """The messages and calls of one run, in order, and how it ended. To make one, use `Run.from_steps`."""

    format: str
    """What it was read from, such as `claude-stream` or `openai-chat`."""
    steps: list[Message | Call] = field(default_factory=list)
    calls: list[Call] | None = field(default_factory=_NotGiven)
    """None if the format does not record tool calls."""
    gaps: Gaps = field(default_factory=Gaps)
    """What may be missing from it."""
    started_agents: list[str] = field(default_factory=list)
    """The subagents that started, including those started by a skill or by a call that the stream omits."""
    reply: str = ""
    """The main agent's whole final message."""
    last_message: str = ""
    """The last text block of any agent, which is what the native harness grades."""
    ending: Ending = "completed"
    ending_detail: str | None = None
    """Why the run did not complete, for the user."""
    ending_is_inferred: bool = False
    """True if the format does not record the ending, so that an `ending` argument may override this guess."""
    cwd: str | None = None
    model: str | None = None
    cli_version: str | None = None
    usage: Usage = field(default_factory=Usage)
    offer: AvailableComponents = field(default_factory=AvailableComponents)
    stream: bytes | None = field(default=None, repr=False)
    """The events as saved, for stream-json only."""
    unaffected_by_masking: tuple[str, ...] = field(default=(), repr=False)
    """The fingerprints of the graders that gave the same verdict before and after credentials were masked."""

    def __post_init__(self) -> None:
        if isinstance(self.calls, _NotGiven):
            if self.steps:  # It would be graded as a run with no calls and no reply.
                raise UsageError("Use Run.from_steps, which works out the calls and the reply from the steps.")
            self.calls = []

    @classmethod
    def broken(cls, why: str) -> "Transcript":
        """A placeholder for a transcript that could not be read."""
        return cls("unknown", calls=None, ending="broken", ending_detail=why)

    @classmethod
    def refused_format(cls, name: str) -> "Transcript":
        """A placeholder for a transcript in a format that is known and not read."""
        return cls.broken(f"This is {name}, a format that skilljudge does not read.")

    @property
    def is_from_claude_code(self) -> bool:
        """Whether the tools are Claude Code's, so that their names and results can be relied on."""
        return self.format.startswith("claude-")

    @property
    def prompt(self) -> str | None:
        """The user's last message, in the formats that record it."""
        return next((step.text for step in reversed(self.steps) if is_user_turn(step)), None)

    @property
    def missing_calls(self) -> str | None:
        """Why there may have been more calls than `calls` holds."""
        return self.gaps.reason(*COUNTED_CALLS)

    @property
    def only_subagent_calls_missing(self) -> bool:
        """Whether, despite `missing_calls`, the main agent's calls are all there."""
        return self.missing_calls is not None and self.gaps.reason(*MAIN_CALLS) is None

    @property
    def unlisted_calls(self) -> str | None:
        """Why subagents made calls that even a whole stream leaves out. The native graders do not count those."""
        return self.gaps.reason("nested_calls")

    def lacks_calls(self, why: str, *, only_in_subagents: bool = False) -> None:
        """Record that there may have been more calls. Kept from version 0.1."""
        self.gaps.add("subagent_calls" if only_in_subagents else "calls", why)

    def stops_mid_turn(self) -> None:
        """Record that the last message, though it looks final, is not."""
        if self.ending == "completed":
            self.end("incomplete", "The transcript stops in the middle of a turn.")
            self.ending_is_inferred = True

    def end(self, ending: Ending, detail: str | None = None) -> None:
        """Record an ending that the transcript itself shows."""
        self.ending, self.ending_detail, self.ending_is_inferred = ending, detail, False

    def last_main_step(self) -> Message | Call | None:
        """The last call or message of the main agent or the user."""
        steps = (step for step in reversed(self.steps) if step.subagent is None)
        return next((step for step in steps if isinstance(step, Call) or step.role != "system"), None)

    def infer_ending(self) -> None:
        """For a format with no end marker: only a final message of the main agent completes a run."""
        last = self.last_main_step()
        if last is None:
            self.end("broken", "The transcript holds no turns.")
        elif isinstance(last, Call) or last.role == "user":
            where = "a tool call" if isinstance(last, Call) else "a user turn"
            self.end("incomplete", f"The transcript stops on {where}, with no final reply.")
            self.ending_is_inferred = True


def apply_ending(transcript: Transcript, ending: Ending, detail: str | None = None) -> None:
    """Set an ending that the user or `run.json` gives. It cannot override damage that the transcript shows."""
    is_damaged = transcript.ending in ("incomplete", "broken") and not transcript.ending_is_inferred
    if ending in ("aborted", "broken") or (ending == "incomplete" and transcript.ending != "broken"):
        transcript.end(ending, detail or transcript.ending_detail)
    elif ending == "incomplete":
        transcript.end("broken", detail or transcript.ending_detail)
    elif not is_damaged and (ending != "completed" or transcript.ending_is_inferred):
        transcript.end(ending, detail)
