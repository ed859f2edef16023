"""LangChain's messages, and a LangGraph state that holds them."""

import json
from itertools import groupby
from typing import Any

from skilljudge.runs.formats.api_bodies import messages_in, set_ending, unwrapped
from skilljudge.runs.formats.builder import ROLES, TranscriptBuilder, number, output_text, set_tokens
from skilljudge.runs.formats.claude.conversation import server_tool_failed
from skilljudge.runs.formats.media import is_media
from skilljudge.runs.formats.source import Json, TranscriptSource
from skilljudge.runs.transcript import Call, Transcript

_CLASSES = {
    f"{name}Message{suffix}": name.lower()
    for name in ("Human", "AI", "System", "Tool", "Function", "Chat", "Remove")
    for suffix in ("", "Chunk")
}
_ROLES = {"human": "user", "ai": "assistant"}
_STOP_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
# A provider's own blocks for the calls that LangChain also lists in `tool_calls`.
_CLIENT_CALLS = ("tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call", "function_call", "custom_tool_call")
_SERVER_CALLS = ("server_tool_call", "server_tool_use", "mcp_tool_use")
_ARGUMENT_KEYS = ("args", "input", "arguments")


def recognises(record: Json) -> bool:
    return any(map(_is_langchain_message, messages_in(record)))


def _is_langchain_message(record: Json) -> bool:
    if "lc" in record:
        return isinstance(path := record.get("id"), list) and bool(path) and str(path[-1]) in _CLASSES
    if "type" not in record:
        return False
    kind, fields = str(record["type"]), record["data"] if isinstance(record.get("data"), dict) else record
    return "content" in fields and (kind in _ROLES or kind in _CLASSES or "additional_kwargs" in fields)


def read(source: TranscriptSource) -> Transcript:
    builder = TranscriptBuilder("langchain")
    messages = list(map(_flattened, unwrapped(source.records, "messages")))
    states = [record for record in source.records if "messages" in record]
    for system in filter(None, (state.get("system") for state in states)):
        builder.add_message("system", output_text(system))
    stop_reason, follows_a_chunk = None, False
    for message in messages:
        if message.get("is_chunk") and follows_a_chunk:
            raise ValueError("these are the chunks of a stream; add them up into one message first")
        _add_message(builder, message, joiner="" if stop_reason in ("length", "max_tokens") else "\n\n")
        stop_reason, follows_a_chunk = _stop_reason(message), bool(message.get("is_chunk"))
    transcript = set_ending(builder.finish(), stop_reason)
    _add_usage(transcript, [message for message in messages if message["role"] == "assistant"])
    for state in states:
        _apply_state(transcript, state)
    return transcript


def _flattened(record: Any) -> Json:
    """A message's fields and its `role`, whether from `dumpd`, `messages_to_dict`, `model_dump` or a pair."""
    if isinstance(record, list):
        role, content = record
        record = {"role": role, "content": content}
    if "lc" in record:
        kind, fields = record["id"][-1], record.get("kwargs") or {}
    else:
        kind, fields = record.get("type") or record.get("role"), record.get("data", record)
    if not isinstance(fields, dict) or not (fields.keys() & {"content", "tool_calls"}):
        return {"role": None, "type": kind, "record": record}
    role = _CLASSES.get(str(kind), str(kind))
    role = str(fields.get("role")) if role == "chat" else role
    return {**fields, "type": kind, "role": _ROLES.get(role, role), "is_chunk": str(kind).endswith("Chunk")}


def _add_message(builder: TranscriptBuilder, message: Json, joiner: str) -> None:
    role, extra = message["role"], message.get("additional_kwargs") or {}
    if role in ("tool", "function"):
        # "success" is only the field's default, so the result itself may still say that the call failed.
        key = message.get("tool_call_id") or builder.id_of_waiting(message.get("name"))
        builder.add_result(key, _result_content(message), "failed" if message.get("status") == "error" else None)
    elif role == "assistant":
        _add_answer(builder, message, joiner)
    elif role == "remove" or extra.get("lc_source") == "summarization":
        builder.note_missing_start("Earlier messages were removed from the history, or replaced by a summary.")
        if role != "remove":
            builder.add_message("system", message["content"])
    elif role in ROLES:
        builder.add_message(ROLES[role], _blocks(message))
    else:
        builder.note_unknown(message)


def _blocks(message: Json) -> list[Json]:
    content = message.get("content") or []
    blocks = content if isinstance(content, list) else [content]
    return [{"type": "text", "text": block} if isinstance(block, str) else _with_data(block) for block in blocks]


def _with_data(block: Any) -> Any:
    """A media block, with its bytes where the other formats have them."""
    return {"data": block["base64"], **block} if is_media(block) and "base64" in block else block


def _result_content(message: Json) -> Any:
    content = message.get("content")
    return list(map(_with_data, content)) if isinstance(content, list) else content


def _add_answer(builder: TranscriptBuilder, message: Json, joiner: str) -> None:
    extra = message.get("additional_kwargs") or {}
    listed = [*(message.get("tool_calls") or ()), *(message.get("invalid_tool_calls") or ())]
    blocks = _blocks(message) or _blocks({"content": extra.get("refusal")})
    for is_action, group in groupby([*blocks, *(extra.get("tool_outputs") or ())], _is_action):
        if not is_action:
            builder.add_message("assistant", list(group), joiner=joiner)
            continue
        for block in group:
            if block["type"] not in _CLIENT_CALLS:
                _add_hosted(builder, block)
    in_blocks = [block for block in blocks if block.get("type") in _CLIENT_CALLS]
    copies = [*in_blocks, *(extra.get("tool_calls") or ())]
    if not listed and not copies and extra.get("function_call"):
        copies = [extra["function_call"]]
    known = set(map(_call_id, listed))
    for call in listed:
        _add_call(builder, call)
    for call in copies:
        if _call_id(call) not in known:
            known.add(_call_id(call))
            _add_call(builder, call)
    builder.note_hidden_calls(extra, "tool_calls", "function_call")
    builder.note_hidden_calls({**message, "role": None}, "tool_calls", "invalid_tool_calls")


def _is_action(block: Json) -> bool:
    kind = str(block.get("type"))
    return kind in _CLIENT_CALLS or kind in _SERVER_CALLS or kind.endswith(("_tool_result", "_call"))


def _call_id(call: Json) -> object:
    return call.get("call_id") or call.get("id")


def _add_call(builder: TranscriptBuilder, call: Json) -> Call:
    named = call.get("function") or call
    key = next((key for key in _ARGUMENT_KEYS if named.get(key) is not None), "")
    return builder.add_function_call(_call_id(call), named.get("name"), named, key)


def _add_hosted(builder: TranscriptBuilder, block: Json) -> None:
    """A call that the provider ran, or its result."""
    kind = block["type"]
    if kind in _SERVER_CALLS:
        _add_call(builder, block)
    elif kind.endswith("_tool_result"):
        output = block.get("output", block.get("content"))
        is_error = isinstance(output, dict) and server_tool_failed(output)
        failed = is_error or block.get("is_error") or block.get("status") == "error"
        key = block.get("tool_call_id") or block.get("tool_use_id")
        if (call := builder.add_result(key, output, "failed" if failed else None)) and output is None:
            builder.note_missing_output(call)
    else:  # An item of OpenAI's Responses API, which is both the call and its result.
        details = {key: block[key] for key in ("action", "code", "queries") if key in block}
        call = builder.add_call(_call_id(block), block.get("name") or kind.removesuffix("_call"), None)
        builder.set_arguments(call, block.get("arguments", details))
        if (output := block.get("output") or block.get("outputs") or block.get("results")) is None:
            builder.note_missing_output(call)
        if block.get("error") or block.get("status") == "failed":
            builder.add_result(_call_id(block), output or block.get("error"), "failed")
        elif "call_id" not in block and (output or block.get("status") == "completed"):
            builder.add_result(_call_id(block), output)


def _stop_reason(message: Json) -> Any:
    if message["role"] != "assistant":
        return None
    if (message.get("additional_kwargs") or {}).get("refusal"):
        return "refusal"
    return next(filter(None, map((message.get("response_metadata") or {}).get, _STOP_KEYS)), None)


def _add_usage(transcript: Transcript, answers: list[Json]) -> None:
    details = [answer.get("response_metadata") or {} for answer in answers]
    transcript.model = next((str(name) for d in details if (name := d.get("model_name") or d.get("model"))), None)
    transcript.usage.turns = len(answers)
    counts = [number(answer.get("usage_metadata"), "input_tokens", "output_tokens") for answer in answers]
    set_tokens(transcript, counts)


def _apply_state(transcript: Transcript, state: Json) -> None:
    if state.get("__interrupt__"):
        transcript.end("incomplete", "The graph was interrupted, and is waiting to be resumed.")
    elif (answer := state.get("structured_response")) is not None:
        transcript.reply = transcript.last_message = json.dumps(answer, ensure_ascii=False)
        if isinstance(last := transcript.last_main_step(), Call) and last.status == "succeeded":
            transcript.end("completed")
