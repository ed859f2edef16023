"""A transcript as turns and calls that a judge can read."""

from collections.abc import Iterable, Iterator

from skilljudge.graders.selection import as_text
from skilljudge.judges.question import Exhibit, Passage
from skilljudge.runs.transcript import Call, Message

_SPEAKERS = {"user": "User", "assistant": "Agent", "system": "Added by the program"}
_RESULTS = {
    "succeeded": "Result",
    "failed": "Failed",
    "denied": "Permission denied",
    "unknown": "No result recorded",
}


def trace_exhibit(label: str, steps: Iterable[Message | Call]) -> Exhibit:
    """Every step, whole. All content is indented, so that no text can pose as a call or its result."""
    passages = tuple(passage for step in steps for passage in _passages(step))
    return Exhibit(f"{label}; each step has an unindented heading", passages)


def _passages(step: Message | Call) -> Iterator[Passage]:
    if isinstance(step, Message):
        speaker = _SPEAKERS[step.role] + (" (in a subagent)" if step.subagent else "")
        yield Passage(f"[{speaker}]\n")
        yield Passage(_indented(step.text), "tool result" if step.role == "system" else "text")
        return
    yield Passage(f"[{'Subagent' if step.subagent else 'Agent'} calls {' '.join(step.tool.split())}]\n")
    arguments = step.input if isinstance(step.input, dict) else {"input": step.input}
    for name, value in arguments.items():
        yield Passage(_indented(f"{name}: {as_text(value)}"), "tool argument")
    yield Passage(f"[{_RESULTS[step.status]}]\n")
    yield Passage(_indented(step.output), "tool result")


def _indented(text: str) -> str:
    return "".join(f"  {line}\n" for line in text.splitlines())
