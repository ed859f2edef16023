"""OpenAI Chat Completions: a list of messages, a request body or a response."""

from typing import Any

from skilljudge.runs.formats.api_bodies import conclude, is_api_error, messages_in, request_and_response, unwrapped
from skilljudge.runs.formats.steps import ROLES, Steps, call_like_keys, decoded, note_unknown, output_text
from skilljudge.runs.source import Json, Source
from skilljudge.runs.transcript import Transcript

_CALL_KEYS = {"tool_calls", "function_call"}


def recognises(record: Json) -> bool:
    return isinstance(record.get("choices"), list) or any(
        message.get("role") in ("tool", "function") or ("role" in message and not _CALL_KEYS.isdisjoint(message))
        for message in messages_in(record)
    )


def read(source: Source) -> Transcript:
    steps = Steps("openai-chat")
    steps.transcript.model = next((r["model"] for r in source.records if isinstance(r.get("model"), str)), None)
    stop_reason = None
    for record in unwrapped(list(request_and_response(source.records, "messages", "choices")), "messages"):
        stop_reason = "error" if is_api_error(record) else _add_record(steps, record)
    return conclude(steps.finish(), stop_reason)


def _add_record(steps: Steps, record: Json) -> Any:
    """Add a message or a response, and return why the model stopped."""
    choice = record["choices"][0] if "choices" in record else {"message": record}
    message = choice["message"]
    role = message.get("role")
    if role in ("tool", "function"):
        flagged = message.get("is_error") or message.get("error") or message.get("status") == "error"
        # The older `function` messages, and those of some servers, have no id and name their function instead.
        if (key := message.get("tool_call_id")) is None:
            key = steps.id_of_waiting(message.get("name") or message.get("tool_name"))
        steps.answer(key, output_text(message.get("content")), "failed" if flagged else None)
    elif role in ROLES:
        steps.say(ROLES[role], steps.text_of(message.get("content") or message.get("refusal")))
        _add_calls(steps, message)
    else:
        note_unknown(steps.transcript, role or message.get("type"))
    return "refusal" if message.get("refusal") else choice.get("finish_reason")


def _add_calls(steps: Steps, message: Json) -> None:
    for call in message.get("tool_calls") or ():
        if custom := call.get("custom"):
            steps.call(call.get("id"), custom.get("name"), custom.get("input"))
        else:
            named = call if "function" not in call and "arguments" in call else call["function"]
            steps.call(call.get("id"), named.get("name"), decoded(named.get("arguments")))
    if function := message.get("function_call"):
        steps.call(function.get("name"), function.get("name"), decoded(function.get("arguments")))
    for key in sorted(call_like_keys(message) - _CALL_KEYS):
        note_unknown(steps.transcript, key)
