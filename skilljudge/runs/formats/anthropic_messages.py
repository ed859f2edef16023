"""The Anthropic Messages API: a list of messages, a request body or a response."""

import msgspec

from skilljudge.runs.formats.api_bodies import MID_TURN, conclude, is_api_error, messages_in, parts_in, unwrapped
from skilljudge.runs.formats.conversation import CALL_BLOCKS, ApiMessage, Conversation
from skilljudge.runs.formats.steps import ROLES, call_like_keys, note_delegation, note_unknown
from skilljudge.runs.source import Json, Source
from skilljudge.runs.transcript import Transcript

_NOT_CALLS = (
    *("text", "thinking", "redacted_thinking", "image", "document", "search_result", "container_upload"),
    *("compaction", "fallback", "mcp_tool_listing", "tool_addition", "tool_removal", "tool_reference"),
)


def recognises(record: Json) -> bool:
    is_response = any(m.get("type") == "message" and "stop_reason" in m for m in messages_in(record))
    has_turns = "role" in record or "messages" in record
    return is_response or (has_turns and any(p.get("type") in (*CALL_BLOCKS, "tool_result") for p in parts_in(record)))


def read(source: Source) -> Transcript:
    conversation = Conversation(transcript := Transcript("anthropic-messages"))
    transcript.model = next((r["model"] for r in source.records if isinstance(r.get("model"), str)), None)
    stop_reason = None
    for place, record in enumerate(unwrapped(source.records, "messages")):
        stop_reason = "error" if is_api_error(record) else record.get("stop_reason")
        if stop_reason != "error":
            _add(conversation, record, str(place))
        if stop_reason is None and any(part.get("type") in ("tool_use", "tool_result") for part in parts_in(record)):
            stop_reason = MID_TURN
    note_delegation(conversation.finish())
    return conclude(transcript, stop_reason)


def _add(conversation: Conversation, record: Json, place: str) -> None:
    message = msgspec.convert({"id": place, "content": record.get("content")}, ApiMessage)
    role = ROLES.get(record.get("role", ""))
    for kind in _unknown_kinds(record, message) if role else [record.get("role") or record.get("type")]:
        note_unknown(conversation.transcript, kind)
    if role == "assistant":
        if message.content:  # An empty turn is no reply.
            conversation.add_assistant(message)
    elif role:
        conversation.add_user(message, injected=role == "system")


def _unknown_kinds(record: Json, message: ApiMessage) -> list[str]:
    blocks = message.content if isinstance(message.content, list) else []
    calls = CALL_BLOCKS if record["role"] == "assistant" else ()
    return sorted(call_like_keys(record)) + [
        block.type
        for block in blocks
        if not (block.type in _NOT_CALLS or block.type.endswith("tool_result") or (block.type in calls and block.name))
    ]
