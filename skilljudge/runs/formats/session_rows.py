"""The rows of a Claude Code session log, with its subagents' rows from wherever they are kept."""

import heapq
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from skilljudge.errors import LoadError
from skilljudge.runs.formats.conversation import ApiMessage, Detail, ResultDetail
from skilljudge.runs.source import Source

_SESSION_ID = re.compile(rb'"sessionId":\s*"([^"]+)"')


class LoggedMessage(ApiMessage, gc=False):
    usage: Any = None


class Progress(msgspec.Struct, gc=False, rename="camel"):
    type: Any = None
    agent_id: str | None = None
    message: "Row | str | None" = None


class Attachment(msgspec.Struct, gc=False):
    type: Any = None
    names: list[str] | None = None


class Row(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    uuid: str | None = None
    session_id: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    version: Any = None
    message: LoggedMessage | str | None = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    tool_use_result: Detail = None
    tool_denial_kind: Any = None
    data: Progress | None = None
    parent_call: str | None = msgspec.field(default=None, name="parentToolUseID")
    attachment: Attachment | None = None
    total_cost: float | None = msgspec.field(default=None, name="totalCostUSD")
    total_duration: float | None = None
    model_usage: dict[str, Any] | None = None
    ends_a_file: bool = False
    """Set on the last row of a subagent's own file."""


_ROWS = msgspec.json.Decoder(Row)
_TURNS = ("user", "assistant")


def session_rows(source: Source) -> list[Row]:
    """All rows, each once, in the order of time. A subagent's rows have `is_sidechain` set."""
    own = list(_unwrap_progress(source.decode(_ROWS, vital=(*_TURNS, "progress"))))
    if all(row.is_sidechain for row in own if row.type in _TURNS):
        for row in own:  # A subagent's file, read alone, is its own main thread.
            row.is_sidechain = False
        return _each_once(own)
    files = _subagent_files(Path(source.path), own) if source.path else []
    threads = [own, *(_subagent_rows(path, source) for path in files)]
    for rows in threads:
        _fill_timestamps(rows)
    return _each_once(heapq.merge(*threads, key=lambda row: row.timestamp))


def subagent_logs(path: Path) -> list[Path]:
    """The files that hold the subagents of the session in this file."""
    return _subagent_files(path, Source.of_file(path).decode(_ROWS, vital=()))


def _unwrap_progress(rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        if row.data and row.data.type == "agent_progress" and isinstance(inner := row.data.message, Row):
            inner.is_sidechain, inner.agent_id = True, row.data.agent_id or row.parent_call
            inner.timestamp = row.timestamp
            yield inner
        else:
            yield row


def _subagent_files(path: Path, rows: list[Row]) -> list[Path]:
    session = next((row.session_id for row in rows if row.session_id), None)
    folders = {path.stem, Path(session or path.stem).name} - {"", ".."}
    nested = [file for name in folders for file in (path.parent / name / "subagents").rglob("agent-*.jsonl")]
    if nested or not any(map(_starts_a_subagent, rows)):
        return sorted(nested)
    # Version 2.0 keeps the agents of all sessions side by side.
    results = (row.tool_use_result for row in rows)
    named = {f"agent-{result.agent_id}" for result in results if isinstance(result, ResultDetail)}
    beside = sorted(file for file in path.parent.glob("agent-*.jsonl") if file != path)
    return [file for file in beside if file.stem in named or (session and session_of_subagent(file) == session)]


def _starts_a_subagent(row: Row) -> bool:
    content = row.message.content if isinstance(row.message, ApiMessage) else None
    return isinstance(content, list) and any(block.name in ("Agent", "Task") for block in content)


def session_of_subagent(path: Path) -> str | None:
    """The session that this file is a subagent's log of, if it is one."""
    try:
        if not path.is_file():  # Opening a named pipe would wait for ever.
            return None
        with path.open("rb") as file:
            first = file.readline(1 << 20)
    except OSError:
        return None
    found = _SESSION_ID.search(first) if re.search(rb'"isSidechain":\s*true', first) else None
    return found[1].decode(errors="replace") if found else None


def _subagent_rows(path: Path, parent: Source) -> list[Row]:
    try:
        source = Source.of_file(path)
    except LoadError:
        parent.damage.append(path.name)
        return []
    rows = [row for row in source.decode(_ROWS, vital=_TURNS) if row.type in _TURNS]
    parent.damage += [f"{place} of {path.name}" for place in source.damage]
    for row in rows:
        row.is_sidechain, row.agent_id = True, row.agent_id or path.stem.removeprefix("agent-")
    if rows:
        rows[-1].ends_a_file = True
    # Version 2.0 starts idle agents with this prompt; they are no part of the run.
    is_warmup = rows and isinstance(rows[0].message, ApiMessage) and rows[0].message.text == "Warmup"
    return [] if is_warmup else rows


def _fill_timestamps(rows: list[Row]) -> None:
    latest = ""
    for row in rows:
        latest = row.timestamp = row.timestamp if isinstance(row.timestamp, str) else latest


def _each_once(rows: Iterable[Row]) -> list[Row]:
    """A resume after compaction appends old rows again."""
    unique: dict[object, Row] = {}
    for row in rows:
        unique.setdefault(row.uuid or id(row), row)
    return list(unique.values())
