"""The objects of LangChain, Pydantic AI, OpenTelemetry and Inspect, as the JSON that those packages save."""

import json
import sys
from typing import Any

from pydantic_core import to_jsonable_python


def framework_json(value: Any) -> object | None:
    """The JSON of a message, a span, a state or a result. None for any other object."""
    classes = {(cls.__module__.partition(".")[0], cls.__name__) for cls in type(value).__mro__}
    if ("langchain_core", "BaseMessage") in classes:
        return _jsonable(value.model_dump(exclude={"artifact"}, warnings=False))  # The model never sees an artifact.
    if classes & {("pydantic_ai", "ModelRequest"), ("pydantic_ai", "ModelResponse")}:
        saved: list[object] = json.loads(
            sys.modules["pydantic_ai.messages"].ModelMessagesTypeAdapter.dump_json([value])
        )
        return saved[0]
    if any(package == "pydantic_ai" for package, _ in classes) and hasattr(value, "all_messages"):
        return {"messages": value.all_messages()}
    if ("opentelemetry", "ReadableSpan") in classes:
        dropped = {"droppedAttributesCount": value.dropped_attributes, "droppedEventsCount": value.dropped_events}
        return {**json.loads(value.to_json()), **dropped}
    if ("langgraph", "StateSnapshot") in classes:
        return {**value.values, "__interrupt__": list(value.next)}
    if ("inspect_ai", "TaskState") in classes:
        sample = {"epoch": value.epoch, "id": value.sample_id, "input": None, "target": None}
        return {**sample, "messages": value.messages, "output": value.output}
    return None


def graph_state(state: Any) -> object:
    """A LangGraph state without the user's own keys, which may hold anything."""
    if not isinstance(state, dict) or not isinstance(messages := state.get("messages"), list):
        return state
    if not any(cls.__module__.startswith("langchain_core.") for m in messages for cls in type(m).__mro__):
        return state
    answer = _jsonable(state.get("structured_response"))
    return {"messages": messages, "__interrupt__": bool(state.get("__interrupt__")), "structured_response": answer}


def _jsonable(value: Any) -> object:
    return to_jsonable_python(value, bytes_mode="base64", serialize_unknown=True)
