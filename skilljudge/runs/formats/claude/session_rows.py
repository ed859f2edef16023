"""The rows of a Claude Code session log, with its subagents' rows from wherever they are kept."""

import heapq
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from skilljudge.errors import LoadError
from skilljudge.runs.formats.claude.blocks import ApiMessage, Block
from skilljudge.runs.formats.claude.conversation import Detail, ResultDetail
from skilljudge.runs.formats.claude.records import Records
from skilljudge.runs.formats.source import TranscriptSource, session_of_subagent

INJECTED = ("<task-notification>", "<local-command-", "<system-reminder>", "<bash-", "<command-")
"""The prefixes of text that Claude Code itself writes in a user's row."""
INTERRUPTED = "[Request interrupted by user"
_READ_ROWS = ("cost-state", "queue-operation", "call-started")
_READ_ATTACHMENTS = ("max_turns_reached", "skill_listing", "queued_command")
# Rows that hold nothing of the run, or only a copy of what other rows hold.
_HARMLESS_ROWS = frozenset(
    {"summary", "last-prompt", "mode", "permission-mode", "ai-title", "custom-title", "tag", "agent-name", "pr-link"}
    | {"file-history-snapshot", "attribution-snapshot", "content-replacement", "atis-latch", "tools-used"}
    | {"api-request", "api-request-route", "api-request-shape", "api-request-blob"}
)
_HARMLESS_SUBTYPES = {
    "system": frozenset(
        {"api_error", "compact_boundary", "microcompact_boundary", "informational", "local_command", "away_summary"}
        | {"stop_hook_summary", "turn_duration", "bridge_status"}
    ),
    "attachment": frozenset(
        {"prompt_snapshot", "environment", "session_context", "date", "model", "structured_output", "invoked_skills"}
        | {"agent_listing_delta", "deferred_tools_delta", "mcp_instructions_delta", "command_permissions"}
        | {"hook_success", "hook_additional_context", "hook_system_message", "task_reminder", "todo_reminder"}
    ),
    "progress": frozenset(
        {"hook_progress", "bash_progress", "mcp_progress", "query_update", "search_results_received"}
    ),
}


class LoggedMessage(ApiMessage, gc=False):
    usage: Any = None


class ProgressRow(msgspec.Struct, gc=False, rename="camel"):
    type: Any = None
    agent_id: str | None = None
    message: "SessionRow | str | None" = None


class Attachment(msgspec.Struct, gc=False, rename="camel"):
    type: Any = None
    names: list[str] | None = None
    # Only in a message that came in the middle of a turn:
    prompt: Any = None
    command_mode: Any = None
    origin: Any = None
    is_meta: Any = None
    source_uuid: Any = msgspec.field(default=None, name="source_uuid")


class SessionRow(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    subtype: Any = None
    uuid: str | None = None
    parent_uuid: str | msgspec.UnsetType | None = msgspec.UNSET
    logical_parent_uuid: str | None = None
    forked_from: Any = None
    request_id: str | None = None
    api_block_index: int | None = None
    call_row: str | None = msgspec.field(default=None, name="sourceToolAssistantUUID")
    tool_use_id: Any = None
    operation: Any = None
    content: Any = None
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
    data: ProgressRow | None = None
    parent_call: str | None = msgspec.field(default=None, name="parentToolUseID")
    attachment: Attachment | None = None
    total_cost: float | None = msgspec.field(default=None, name="totalCostUSD")
    total_duration: float | None = None
    model_usage: dict[str, Any] | None = None
    is_last_in_file: bool = False
    """Set on the last row of a subagent's own file."""
    unknown_record: Any = None
    """Set to the whole record, if it is of no known kind."""


_ROWS = msgspec.json.Decoder(SessionRow)
_TURNS = ("user", "assistant")


def session_rows(source: TranscriptSource) -> list[SessionRow]:
    """All rows, each once, in the order of time. A subagent's rows have `is_sidechain` set."""
    own = list(_unwrap_progress(_decode(source, vital=(*_TURNS, "progress"))))
    if all(row.is_sidechain for row in own if row.type in _TURNS):
        for row in own:  # A subagent's file, read alone, is its own main thread.
            row.is_sidechain = False
        return _deduplicated(own)
    files = _subagent_files(Path(source.path), own) if source.path else []
    threads = [own, *(_subagent_rows(path, source) for path in files)]
    for rows in threads:
        latest = ""
        for row in rows:  # A row with no time takes that of the row before it.
            latest = row.timestamp = row.timestamp if isinstance(row.timestamp, str) else latest
    return _deduplicated(heapq.merge(*threads, key=lambda row: row.timestamp))


def subagent_logs(path: Path) -> list[Path]:
    """The files that hold the subagents of the session in this file."""
    return _subagent_files(path, Records(TranscriptSource.from_file(path), _ROWS, vital=()).decoded)


def _decode(source: TranscriptSource, vital: tuple[str, ...]) -> list[SessionRow]:
    records = Records(source, _ROWS, vital)
    for index, row in enumerate(records.decoded):
        row.unknown_record = None if _is_known(row) else records.raw(index)
    return records.decoded


def _is_known(row: SessionRow) -> bool:
    if row.type in _TURNS:
        return isinstance(row.message, LoggedMessage)
    if row.type not in _HARMLESS_SUBTYPES:
        return row.type in _READ_ROWS or row.type in _HARMLESS_ROWS
    inner = row.attachment or row.data
    subtype = str(inner.type if inner else row.subtype)
    is_read = subtype in _READ_ATTACHMENTS if row.attachment else _wrapped_turn(row) is not None
    return is_read or subtype in _HARMLESS_SUBTYPES[row.type]


def _wrapped_turn(row: SessionRow) -> SessionRow | None:
    """The subagent's turn that a `progress` row holds."""
    if row.data and row.data.type in ("agent_progress", "skill_progress") and isinstance(row.data.message, SessionRow):
        inner = row.data.message
        return inner if inner.type in _TURNS and isinstance(inner.message, LoggedMessage) else None
    return None


def _unwrap_progress(rows: list[SessionRow]) -> Iterator[SessionRow]:
    for row in rows:
        if row.data and (inner := _wrapped_turn(row)):
            inner.is_sidechain, inner.agent_id = True, row.data.agent_id or row.parent_call
            inner.timestamp = row.timestamp
            yield inner
        else:
            yield row


def _subagent_files(path: Path, rows: list[SessionRow]) -> list[Path]:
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


def _starts_a_subagent(row: SessionRow) -> bool:
    return isinstance(row.message, ApiMessage) and any(block.name in ("Agent", "Task") for block in row.message.blocks)


def _subagent_rows(path: Path, parent: TranscriptSource) -> list[SessionRow]:
    try:
        source = TranscriptSource.from_file(path)
    except LoadError:
        parent.damage.append(path.name)
        return []
    parent.size += source.size
    rows = [row for row in _decode(source, vital=_TURNS) if row.type in _TURNS or row.unknown_record]
    parent.damage += [f"{place} of {path.name}" for place in source.damage]
    for row in rows:
        row.is_sidechain, row.agent_id = True, row.agent_id or path.stem.removeprefix("agent-")
    turns = [row for row in rows if row.type in _TURNS]
    if turns:
        turns[-1].is_last_in_file = True
    # Version 2.0 starts idle agents with this prompt; they are not part of the run.
    is_warmup = turns and isinstance(turns[0].message, ApiMessage) and turns[0].message.text == "Warmup"
    return [] if is_warmup or not turns else rows


def _deduplicated(rows: Iterable[SessionRow]) -> list[SessionRow]:
    """A resume after compaction appends old rows again. A row that only shares an id with another is kept."""
    first: dict[object, SessionRow] = {}
    kept = []
    for row in rows:
        earlier = first.setdefault(row.uuid or id(row), row)
        if earlier is row or _content_key(earlier) != _content_key(row):
            kept.append(row)
    return kept


def _content_key(row: SessionRow) -> object:
    content = row.message.content if isinstance(row.message, ApiMessage) else None
    if isinstance(content, str):  # A `progress` row has in a block what the subagent's own file has as a string.
        content = [Block("text", text=content)]
    return row.type, content, row.attachment, row.unknown_record
