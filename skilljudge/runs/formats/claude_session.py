"""The session log that Claude Code keeps on disk."""

import re
from datetime import datetime

from skilljudge.runs.formats.conversation import Conversation, ResultDetail, count_tokens
from skilljudge.runs.formats.session_rows import LoggedMessage, Row, session_rows
from skilljudge.runs.source import Json, Source
from skilljudge.runs.transcript import Ending, Message, Transcript, Usage

_INJECTED = ("<task-notification>", "<local-command-", "<system-reminder>", "<bash-", "<command-")
_COMMAND_NAME = re.compile(r"<command-name>/?([^<]*)</command-name>")
_COMMAND_ARGUMENTS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)


def recognises(record: Json) -> bool:
    in_a_session = "sessionId" in record or "parentUuid" in record
    return in_a_session and record.get("type") in ("user", "assistant") and isinstance(record.get("message"), dict)


def read(source: Source) -> Transcript:
    rows = session_rows(source)
    session = _Session()
    for row in rows:
        session.add(row)
    transcript = session.conversation.finish()
    transcript.cwd = next((row.cwd for row in rows if row.cwd), None)
    transcript.cli_version = next((str(row.version) for row in rows if row.version), None)
    transcript.usage = _usage(rows)
    transcript.missing_calls = transcript.missing_calls or _unrecorded_subagent(rows, transcript)
    if session.ending:
        transcript.end(*session.ending)
    else:
        transcript.infer_ending()
    return transcript


class _Session:
    def __init__(self) -> None:
        self.transcript = Transcript("claude-session")
        self.conversation = Conversation(self.transcript, ids_are_unique=True)
        self.ending: tuple[Ending, str] | None = None
        self._command: Message | None = None

    def add(self, row: Row) -> None:
        subagent = (row.agent_id or "subagent") if row.is_sidechain else None
        if isinstance(row.message, LoggedMessage) and row.type == "assistant":
            self._add_assistant(row, row.message, subagent)
        elif isinstance(row.message, LoggedMessage) and row.type == "user":
            self._add_user(row, row.message, subagent)
        elif row.attachment and not subagent:
            if row.attachment.type == "max_turns_reached":
                self.ending = ("max_turns", "The run reached its turn limit.")
            elif row.attachment.type == "skill_listing" and row.attachment.names:
                self.transcript.offer.skills = [*(self.transcript.offer.skills or ()), *row.attachment.names]

    def _add_assistant(self, row: Row, message: LoggedMessage, subagent: str | None) -> None:
        from_the_cli = message.model == "<synthetic>" or row.is_api_error_message
        if not from_the_cli or message.stop_reason == "refusal":
            self.conversation.add_assistant(message, subagent)
        if subagent:
            return
        if message.stop_reason == "refusal":
            self.ending = ("refused", message.text[:500])
        elif row.is_api_error_message or (from_the_cli and message.text.startswith("API Error")):
            self.ending = ("broken", f"The run failed: {message.text[:500]}")
        elif not from_the_cli:
            self._command_reached_the_model()
            self.transcript.model = message.model
            cut_off = message.stop_reason in ("tool_use", "max_tokens")
            self.ending = ("incomplete", "The log stops in the middle of a turn.") if cut_off else None

    def _add_user(self, row: Row, message: LoggedMessage, subagent: str | None) -> None:
        text = message.text.lstrip()
        interrupted = text.startswith("[Request interrupted by user")
        injected = bool(row.is_meta or row.is_compact_summary or interrupted or text.startswith(_INJECTED))
        self.conversation.add_user(message, subagent, injected=injected, detail=row.tool_use_result)
        if row.tool_denial_kind and isinstance(message.content, list):
            for block in message.content:
                self.conversation.deny(block.tool_use_id)
        if subagent or not text:
            return
        if interrupted:
            self.ending = ("incomplete", "The user interrupted the run.")
        elif text.startswith("<command-") and isinstance(step := self.transcript.steps[-1], Message):
            self._command = step
        elif row.is_meta and not text.startswith("<local-command-"):
            self._command_reached_the_model()
        else:
            self._command = None
            self.ending = self.ending if injected else None

    def _command_reached_the_model(self) -> None:
        """Unlike `/exit`, a command that goes on to the model is a turn of the user's."""
        command, self._command = self._command, None
        if command and (name := _COMMAND_NAME.search(command.text)):
            arguments = _COMMAND_ARGUMENTS.search(command.text)
            command.role, command.text = "user", f"/{name[1]} {arguments[1] if arguments else ''}".rstrip()
            self.transcript.offer.commands = [*(self.transcript.offer.commands or ()), name[1]]
            self.ending = None


def _unrecorded_subagent(rows: list[Row], transcript: Transcript) -> str | None:
    recorded = {row.agent_id for row in rows if row.is_sidechain}
    results = (row.tool_use_result for row in rows)
    named = {result.agent_id for result in results if isinstance(result, ResultDetail) and result.agent_id}
    started = any(c.tool in ("Agent", "Task") and c.status == "succeeded" for c in transcript.calls or ())
    if started and (not recorded or (None not in recorded and len(named) > len(recorded))):
        return "A subagent's calls are not in this log. Keep the session's `subagents` folder beside it."
    return None


def _usage(rows: list[Row]) -> Usage:
    replies = {
        row.message.id or id(row): row
        for row in rows
        if row.type == "assistant" and isinstance(row.message, LoggedMessage) and row.message.model != "<synthetic>"
    }
    usages = [row.message.usage for row in replies.values() if isinstance(row.message, LoggedMessage)]
    totals = next((row for row in reversed(rows) if row.type == "cost-state"), Row())
    usages = list(totals.model_usage.values()) if totals.model_usage else [usage for usage in usages if usage]
    return Usage(
        turns=sum(not row.is_sidechain for row in replies.values()),
        tokens=sum(map(count_tokens, usages)) if usages else None,
        cost_usd=totals.total_cost,
        seconds=_span(rows) if totals.total_duration is None else totals.total_duration / 1000,
    )


def _span(rows: list[Row]) -> float | None:
    times = [row.timestamp for row in rows if row.timestamp and row.message]
    try:
        return (datetime.fromisoformat(max(times)) - datetime.fromisoformat(min(times))).total_seconds()
    except (ValueError, TypeError):
        return None
