"""Turning Anthropic messages, which several formats wrap, into a transcript's steps."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from skilljudge.runs.formats.claude.blocks import (
    CALL_BLOCKS,
    CLEARED_RESULT,
    HARMLESS_BLOCKS,
    MEDIA_BLOCKS,
    ApiMessage,
    Block,
    images_in,
    is_cut,
    read_result_blocks,
    result_text,
)
from skilljudge.runs.formats.claude.call_pairing import CallPairing
from skilljudge.runs.formats.thinking import without_thinking
from skilljudge.runs.transcript import Call, InlineImage, Message, Part, Transcript, unknown_item

# Older versions of Claude Code mark a denial only in the result's text.
DENIAL = re.compile(
    r"Permission (to use .{0,2000}? has been denied|prompt was aborted)|The user doesn't want to proceed"
    r"|Claude requested permissions? to",
    re.DOTALL,
)
# Claude Code's fixed notice, which is all that a stream shows of an answer that goes on in the next message.
_OUTPUT_LIMIT = "Output token limit hit."
_UNPARSED = "__unparsedToolInput"
_LOADING_TOOLS = frozenset({"Skill", "Agent", "Task"})
_TOKEN_KEYS = (
    *("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"),
    *("inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"),
)
_MAY_BE: dict[Part, str] = {
    "calls": "a call",
    "turns": "a turn",
    "reply": "part of the final message",
    "media": "an image or a document",
    "usage": "usage that the totals leave out",
}


class ResultDetail(Struct, gc=False, rename="camel"):
    """The structured copy of a tool result that Claude Code adds."""

    success: Any = None
    command_name: Any = None
    agent_type: Any = None
    agent_id: Any = None


Detail = ResultDetail | list[Any] | str | bool | float | None


def count_tokens(usage: Any) -> int:
    """All the tokens in one usage object, in the API's spelling or the CLI's."""
    if not isinstance(usage, dict):
        return 0
    total = sum(count for count in map(usage.get, _TOKEN_KEYS) if isinstance(count, int))
    if not isinstance(iterations := usage.get("iterations"), list):
        return total
    # The top-level counts leave out an advisor's work, a compaction, and a try that another model took over.
    beside = (i for i in iterations if isinstance(i, dict) and i.get("type") not in ("message", "fallback_message"))
    return max(total + sum(map(count_tokens, beside)), sum(map(count_tokens, iterations)))


def server_tool_failed(result: dict[str, Any]) -> bool:
    return str(result.get("type")).endswith("_error") or bool(result.get("return_code"))


class Conversation:
    """Adds messages to a transcript, pairing each result with its call and adding a gap for each block not read."""

    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self._pairing = CallPairing()
        self.calls_by_id = self._pairing.latest
        self.results: list[tuple[str | None, Call, Detail]] = []
        """Each call that got a result, with its id."""
        self.reply_pieces: list[str] = []
        """The text blocks of the main agent's last message."""
        self._calls = transcript.calls = []
        self._open_text: dict[str | None, tuple[object, list[str], Message]] = {}
        self._split_texts: list[tuple[list[str], Message]] = []
        self._reply_start: list[str] = []
        self._reply_step = -1
        self._continued_at = -1
        self._reply_gap: tuple[int, str] | None = None

    def add_assistant(
        self, message: ApiMessage, subagent: str | None = None, record: str | None = None, place: object = None
    ) -> None:
        """Add a reply, or one of the records that a reply is spread over. `place` tells those records apart."""
        content = message.content
        if message.tool_calls or message.function_call:
            self.note_unknown("tool_calls" if message.tool_calls else "function_call", ("calls",), subagent)
        elif content is None:
            self.note_unknown("a message with no content", ("calls", "turns", "reply"), subagent)
        for block in [Block("text", text=content)] if isinstance(content, str) else content or ():
            kind = block.type
            if kind in CALL_BLOCKS:
                arguments = block.input
                call = Call(block.name or "", {} if arguments is None else arguments, "unknown", "", subagent)
                if not self._pairing.add(block.id, call, message, record, place):
                    continue
                self._calls.append(call)
                self.transcript.steps.append(call)
                if self._open_text:
                    self._open_text.pop(subagent, None)
                if not call.tool or type(arguments) is not dict or _UNPARSED in arguments:
                    self._note_malformed_call(call, block)
            elif kind == "text" and block.text is not None:
                self._add_text(block.text, message.id or id(message), subagent)
            elif kind.endswith("tool_result"):
                self._add_result(block, message, subagent)
            elif kind in MEDIA_BLOCKS:
                self.transcript.gaps.add("media", f"The agent's message has media that is not read ({kind}).")
            elif kind not in HARMLESS_BLOCKS:
                is_a_call = block.name and block.text is None
                self.note_unknown(kind, ("calls",) if is_a_call else ("calls", "turns", "reply"), subagent)

    def add_user(
        self,
        message: ApiMessage,
        subagent: str | None = None,
        detail: Detail = None,
        injected: bool | None = False,
        call_record: str | None = None,
    ) -> None:
        """Add tool results, and any text from the user or (`injected`) from the program."""
        content = message.content
        images: tuple[InlineImage, ...] = ()
        if isinstance(content, list):
            only_results = True
            for block in content:
                if block.type == "tool_result":
                    self._add_result(block, message, subagent, detail, call_record)
                else:
                    only_results = False
                    images += self._read_user_block(block, subagent)
            if only_results:
                return
        text = message.text
        self._open_text.pop(subagent, None)
        if injected and subagent is None and text.startswith(_OUTPUT_LIMIT):
            self.continue_reply()
        self.transcript.steps.append(Message("system" if injected else "user", text, subagent, images))

    def continue_reply(self) -> None:
        """Record that the main agent's last message was cut off, and that its next one goes on from there."""
        if self._reply_step >= 0:
            self._continued_at = self._reply_step

    def deny(self, call_id: str | None, arguments: Any = None) -> None:
        """Record that a call was refused permission."""
        for call in self._pairing.denied(call_id, arguments):
            call.status = "denied"

    def note_unknown(self, kind: str, parts: Iterable[Part], subagent: str | None = None) -> None:
        """Record a gap in each part that a record or block which was not understood may belong to."""
        for part in sorted(parts):
            reason = unknown_item(kind, _MAY_BE[part])
            if part != "reply":
                self.transcript.gaps.add("subagent_calls" if subagent and part == "calls" else part, reason)
            elif subagent is None:
                self.note_reply_gap(reason)

    def note_reply_gap(self, reason: str) -> None:
        """Record that text may be missing here, which matters to the reply unless another turn follows."""
        self._reply_gap = (len(self.transcript.steps), reason)

    def finish(self) -> Transcript:
        """Join the replies that came in pieces, and return the transcript."""
        transcript = self.transcript
        for pieces, message in self._split_texts:
            message.text = "".join(pieces)
        transcript.reply = "".join(self._reply_start + self.reply_pieces)
        self._pairing.note_guessed_results(transcript.gaps)
        if self._reply_gap and not self._turn_ends_between(self._reply_gap[0], self._reply_step):
            transcript.gaps.add("reply", self._reply_gap[1])
        return transcript

    def _turn_ends_between(self, start: int, end: int) -> bool:
        steps = self.transcript.steps[start : max(end, 0)]
        return any(step.subagent is None and (isinstance(step, Call) or step.role == "user") for step in steps)

    def _read_user_block(self, block: Block, subagent: str | None) -> tuple[InlineImage, ...]:
        if block.type in MEDIA_BLOCKS:
            return images_in(block.type, block.source, self.transcript.gaps)
        if block.type == "search_result":
            self.transcript.gaps.add("turns", "A turn has search results, which are not read.")
        elif block.type not in HARMLESS_BLOCKS and not (block.type == "text" and block.text is not None):
            is_plain = block.text is not None or block.tool_use_id in self.calls_by_id
            self.note_unknown(block.type, ("turns",) if is_plain else ("calls", "turns"), subagent)
        return ()

    def _note_malformed_call(self, call: Call, block: Block) -> None:
        if not block.name:
            self.note_unknown(f"{block.type} with no name", ("calls",), call.subagent)
        # Claude Code does not run a call whose JSON is invalid, and the native graders search the text that it keeps.
        if not isinstance(block.input, dict) or (_UNPARSED in block.input and self.transcript.stream is None):
            self.transcript.gaps.add("arguments", f"The arguments of a call to {call.tool} cannot be read.", call=call)

    def _add_text(self, text: str, reply_id: object, subagent: str | None) -> None:
        self.transcript.last_message = text
        opened = self._open_text.get(subagent)
        if opened and opened[0] == reply_id:
            if len(opened[1]) == 1:
                self._split_texts.append(opened[1:])
            opened[1].append(text)
            return
        message, pieces, steps = Message("assistant", text, subagent), [text], self.transcript.steps
        self._open_text[subagent] = (reply_id, pieces, message)
        if subagent is None:
            was_cut_off = self._continued_at == self._reply_step >= 0
            if was_cut_off and not self._turn_ends_between(self._reply_step, len(steps)):
                self._reply_start += self.reply_pieces
            elif self._reply_start:
                self._reply_start = []
            self.reply_pieces, self._reply_step = pieces, len(steps)
        steps.append(message)

    def _add_result(
        self,
        block: Block,
        message: ApiMessage,
        subagent: str | None,
        detail: Detail = None,
        call_record: str | None = None,
    ) -> None:
        content = block.content
        output = content if isinstance(content, str) else result_text(content)
        call = self._pairing.take(block.tool_use_id, subagent, message, call_record)
        if call is None and (call := self._call_of_unmatched_result(block, output, subagent)) is None:
            return
        call.output = output
        self.results.append((block.tool_use_id, call, detail))
        failed = block.is_error
        if output is not content:
            read_result_blocks(content, call, self.transcript.gaps)
            failed = failed or (isinstance(content, dict) and server_tool_failed(content))
        if is_cut(output):
            why = f"The output of a call to {call.tool} was cut, or stored elsewhere."
            self.transcript.gaps.add("result", why, call=call)
        if call.status == "denied":
            return
        if failed:
            call.status = "denied" if DENIAL.match(output) else "failed"
            return
        call.status = "succeeded"
        if call.tool in _LOADING_TOOLS and isinstance(detail, ResultDetail):
            if detail.success is False:
                call.status = "failed"
            elif isinstance(name := detail.command_name or detail.agent_type, str):
                call.loaded = name

    def _call_of_unmatched_result(self, block: Block, output: str, subagent: str | None) -> Call | None:
        """Handle a result that no call of this agent awaits: it is a repeat, another agent's, or a lost call's."""
        call = self.calls_by_id.get(block.tool_use_id)
        if call and call.subagent != subagent:
            return None if call.output or call.status in ("succeeded", "failed") else call
        if call is None or not (output == CLEARED_RESULT or self._pairing.has_output(block.tool_use_id, output)):
            self.transcript.gaps.add("calls", "The transcript has the result of a call that it does not hold.")
        return None


def drop_thinking(transcript: Transcript) -> None:
    """Take a leading `<think>` block off the final message. A stream's `last_message` stays as the native one is."""
    reply, last = transcript.reply, transcript.last_message
    transcript.reply = without_thinking(reply)
    if transcript.stream is None:
        began_earlier = reply.endswith(last) and len(transcript.reply) < len(last)
        transcript.last_message = transcript.reply if began_earlier else without_thinking(last)
