"""Messages that the caller holds, as dicts or as the objects of an SDK, which is never imported."""

import dataclasses
import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from os import PathLike
from typing import Any, get_args

from skilljudge.errors import UsageError
from skilljudge.runs.formats import read_transcript
from skilljudge.runs.formats.claude import stream as claude_stream
from skilljudge.runs.formats.framework_objects import framework_json, graph_state
from skilljudge.runs.formats.source import Json, TranscriptSource
from skilljudge.runs.transcript import Ending, Transcript, apply_ending

_FIX = "Give a list of messages, a request body or a response; `load_run` reads files, and `Run.from_reply` text."
# The dataclasses of claude-agent-sdk have no `type` field: the class's name is all that tells them apart.
_AGENT_SDK_TYPES = {
    "TextBlock": "text",
    "ThinkingBlock": "thinking",
    "ToolUseBlock": "tool_use",
    "ToolResultBlock": "tool_result",
    "ServerToolUseBlock": "server_tool_use",
    "ServerToolResultBlock": "server_tool_result",
    "UserMessage": "user",
    "AssistantMessage": "assistant",
    "SystemMessage": "system",
    "ResultMessage": "result",
    "StreamEvent": "stream_event",
    "RateLimitEvent": "rate_limit_event",
}


def read_messages(messages: object, ending: Ending | None) -> Transcript:
    """The transcript, which shares nothing with the messages. Raises UsageError if they cannot be read."""
    if ending is not None and ending not in get_args(Ending):
        raise UsageError(f"{ending!r} is not an ending. Use one of {', '.join(get_args(Ending))}.")
    records = _records(messages)
    source = TranscriptSource(json.dumps(records).encode())
    transcript = read_transcript(source)
    if transcript.format == "unknown" or source.damage:
        raise UsageError(f"Cannot read the messages. {transcript.ending_detail} {_FIX}")
    if transcript.ending == "incomplete" and not any(record.get("type") == "result" for record in records):
        # A caller who kept only the SDK's turns may know how the run ended.
        transcript.ending_is_inferred |= transcript.format == "claude-json" and not records[-1].get("error")
    if ending:
        apply_ending(transcript, ending)
    return transcript


def _records(messages: object) -> list[Json]:
    messages = graph_state(framework_json(messages) or messages)
    is_one = isinstance(messages, str | bytes | Mapping) or hasattr(messages, "model_dump")
    items = list(messages) if isinstance(messages, Iterable) and not is_one else [messages]
    try:
        records = json.loads(json.dumps(items, default=_as_json))
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"Cannot read the messages: {error}. {_FIX}") from error
    if not records or not all(isinstance(record, dict) for record in records):
        raise UsageError(f"These are not messages: {items!r:.80}. {_FIX}")
    return list(map(_as_event, records)) if any(map(claude_stream.recognises, records)) else list(records)


def _as_json(value: Any) -> object:
    if (saved := framework_json(value)) is not None:
        return saved
    if isinstance(value, datetime):
        return value.isoformat()
    if hasattr(value, "model_dump"):
        return value.model_dump(by_alias=True, warnings=False)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _dataclass_fields(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, PathLike):
        return str(value)
    if isinstance(value, bytes) or hasattr(value, "read"):  # An image or a document.
        return "[data]"
    if isinstance(value, Sequence):
        return list(value)
    raise TypeError(f"a {type(value).__name__} is not JSON data or an SDK's object")


def _dataclass_fields(value: Any) -> Json:
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    names = [cls.__name__ for cls in type(value).__mro__]
    kind = next((_AGENT_SDK_TYPES[name] for name in names if name in _AGENT_SDK_TYPES), None)
    if kind in ("user", "assistant"):
        return {**fields, "type": kind, "message": {**fields, "id": fields.get("message_id")}}
    if kind == "system":
        return {**fields["data"], "type": kind, "subtype": fields["subtype"]}
    if kind == "result":
        fields["modelUsage"] = fields.pop("model_usage", None)
    if kind is None and names[0].endswith("Block") and "type" not in fields:
        raise TypeError(f"{names[0]} is an unknown kind of block, and may be a call")
    return {"type": kind, **fields} if kind else fields


def _as_event(record: Json) -> Json:
    """A plain message among the agent SDK's, such as the prompt, becomes an event like them."""
    if record.get("role") in ("user", "assistant") and not (record.get("tool_calls") or record.get("function_call")):
        return {"type": record["role"], "message": record}
    if record.get("role") == "system":
        return {"type": "user", "message": record, "isSynthetic": True}
    if record.keys() & {"role", "choices", "output", "messages"} or str(record.get("type")).endswith("_call"):
        raise UsageError("The messages mix claude-agent-sdk's with another API's. Give one conversation.")
    return record
