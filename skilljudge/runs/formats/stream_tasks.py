"""What the `task_*` events of a Claude Code stream say about its subagents."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

from skilljudge.runs.transcript import Call

if TYPE_CHECKING:
    from skilljudge.runs.formats.claude_stream import Event

_OUTAGE = re.compile(r"\(error type (server_error|overloaded|rate_limit|authentication_failed|billing_error)\b")


@dataclass(slots=True)
class _Task:
    type: str | None
    call_id: str | None
    calls: int
    outage: str | None = None


class Tasks:
    """The subagents that one stream started."""

    def __init__(self, events: "list[Event]") -> None:
        self.any_completed = False
        self._by_id: dict[str | None, _Task] = {}
        for event in events:
            if event.subtype == "task_started" and event.subagent_type:
                self._start(event)
            elif task := self._by_id.get(event.task_id):
                self._update(task, event)

    @property
    def outage(self) -> str | None:
        """The API error that ended a subagent, unless one of its type was started again."""
        return next((task.outage for task in self._by_id.values() if task.outage), None)

    def made_more_than(self, calls: list[Call]) -> bool:
        """Whether a subagent made calls that are not among these. The stream leaves out those of a nested one."""
        listed = Counter(call.subagent for call in calls)
        return any(listed[task.call_id] < task.calls for task in self._by_id.values() if task.call_id)

    def _start(self, event: "Event") -> None:
        for task in self._by_id.values():
            if task.type == event.subagent_type:
                task.outage = None
        # Some tasks never give a count, so a nested one is taken to make a call until it says otherwise.
        is_nested = (event.spawn_depth or 1) > 1
        self._by_id[event.task_id] = _Task(event.subagent_type, event.tool_use_id, calls=int(is_nested))

    def _update(self, task: _Task, event: "Event") -> None:
        if isinstance(event.usage, dict) and isinstance(count := event.usage.get("tool_uses"), int):
            task.calls = count
        self.any_completed |= event.status == "completed"
        if event.status == "failed" and _OUTAGE.search(str(event.summary)):
            task.outage = str(event.summary)
