"""Pydantic AI's message history: requests and responses, each made of parts."""

import json
from itertools import groupby
from typing import Any

from skilljudge.runs.formats.api_bodies import messages_in, set_ending, unwrapped
from skilljudge.runs.formats.builder import TranscriptBuilder, number, output_text, set_tokens
from skilljudge.runs.formats.source import Json, TranscriptSource
from skilljudge.runs.transcript import Call, Status, Transcript

_OUTCOMES: dict[str, Status] = {"failed": "failed", "retried": "failed", "denied": "denied", "skipped": "denied"}
_ACCEPTED = "Final result processed."
# Releases that had no `outcome` wrote only these fixed results.
_NOT_RUN = ("Tool not executed - ", "Output tool not used - ", "Result tool not used - ", "The tool call was denied.")
_FROM_THE_PROGRAM = ("system-prompt", "retry-prompt", "retry-feedback", "instruction-delta", "capability")
_HARMLESS = (
    *("thinking", "instruction", "instruction-baseline"),
    *("tool-availability-delta", "capability-load-delta", "model-settings-delta"),
)
_MEDIA = ("binary", "image-url", "audio-url", "video-url", "document-url", "uploaded-file")
_STANDARD_BASE64 = str.maketrans("-_", "+/")


def recognises(record: Json) -> bool:
    return any("parts" in m and m.get("kind") in ("request", "response") for m in messages_in(record))


def read(source: TranscriptSource) -> Transcript:
    builder = TranscriptBuilder("pydantic-ai")
    messages = list(unwrapped(source.records, "messages"))
    instructions, accepted = None, None
    for message in messages:
        if message.get("kind") not in ("request", "response"):
            builder.note_unknown(message, message.get("kind"))
            accepted = None
            continue
        if message.get("instructions") not in (None, instructions):
            builder.add_message("system", instructions := message["instructions"])
        accepted = _add_parts(builder, message["parts"])
    last = messages[-1]
    stop_reason = "tool_calls" if last.get("finish_reason") == "tool_call" else last.get("finish_reason")
    transcript = set_ending(builder.finish(), stop_reason)
    if last.get("state") not in (None, "complete"):
        transcript.end("incomplete", f"The last message is {last['state']!s:.40}.")
    elif accepted:
        transcript.reply = transcript.last_message = json.dumps(accepted.input, ensure_ascii=False)
        transcript.end("completed")
    responses = [message for message in messages if message.get("kind") == "response"]
    transcript.model = next((str(r["model_name"]) for r in responses if r.get("model_name")), None)
    transcript.usage.turns = len(responses)
    keys = ("input_tokens", "output_tokens", "request_tokens", "response_tokens")
    set_tokens(transcript, [number(response.get("usage"), *keys) or None for response in responses])
    return transcript


def _add_parts(builder: TranscriptBuilder, parts: list[Json]) -> Call | None:
    """Add one message's parts. If it ends by accepting an output tool's call as the run's answer, return that call."""
    accepted, joiner = None, None
    for kind, group in groupby(parts, lambda part: part.get("part_kind")):
        if kind == "text":
            builder.add_message("assistant", [part["content"] for part in group], joiner=joiner)
            joiner = ""
            continue
        for part in group:
            if kind in ("tool-return", "builtin-tool-return") or (kind == "retry-prompt" and part.get("tool_name")):
                call = _add_result(builder, part)
                accepted = call if part.get("content") == _ACCEPTED else accepted
            else:
                _add_part(builder, kind, part)
                accepted = None if kind == "user-prompt" else accepted
    return accepted


def _add_part(builder: TranscriptBuilder, kind: object, part: Json) -> None:
    content = part.get("content")
    if kind in ("tool-call", "builtin-tool-call"):
        builder.add_function_call(part.get("tool_call_id"), part.get("tool_name"), part, "args")
    elif kind == "user-prompt":
        builder.add_message("user", _content_parts(content))
    elif kind == "file":
        builder.add_message("assistant", _content_parts(content), joiner="")
    elif kind == "speech" and isinstance(part.get("transcript"), str):
        builder.add_message("user" if part.get("speaker") == "user" else "assistant", part["transcript"])
    elif kind == "compaction":
        builder.note_missing_start("Earlier messages may have been replaced by a summary.")
        builder.add_message("system", content)
    elif kind in _FROM_THE_PROGRAM:
        builder.add_message("system", output_text(content))
    elif kind not in _HARMLESS:
        builder.note_unknown(part, kind)


def _add_result(builder: TranscriptBuilder, part: Json) -> Call | None:
    content, outcome = part["content"], part.get("outcome")
    status: Status | None = None  # "success" means only that the tool did not raise.
    if part["part_kind"] == "retry-prompt":
        status = "failed"
    elif outcome not in (None, "success"):
        status = _OUTCOMES.get(outcome, "unknown")
    elif isinstance(content, str) and content.startswith(_NOT_RUN):
        status = "denied"
    elif isinstance(content, dict) and str(content.get("type")).endswith("_tool_result_error"):
        status = "failed"
    items = content if isinstance(content, list) else [content]
    if any(map(_is_media, items)):
        content = _content_parts([item if _is_media(item) else output_text(item) for item in items])
    return builder.add_result(part.get("tool_call_id"), content, status)


def _is_media(item: object) -> bool:
    return isinstance(item, dict) and item.get("kind") in _MEDIA


def _content_parts(content: Any) -> list[Json]:
    parts: list[Json] = []
    for item in content if isinstance(content, list) else [content]:
        if isinstance(item, str):
            parts.append({"type": "text", "text": item})
        elif _is_media(item):
            parts.append({"type": "file", "data": str(item.get("data") or "").translate(_STANDARD_BASE64)})
        elif item.get("kind") in ("text-content", "structured-content"):
            parts.append({"type": "text", "text": item.get("content") or output_text(item.get("value"))})
        elif item.get("kind") != "cache-point":
            parts.append({"type": item.get("kind"), "item": item})
    return parts
