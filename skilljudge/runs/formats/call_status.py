"""Whether a call failed, in the formats that have no flag for it."""

import re
from typing import Any

from skilljudge.runs.formats.source import Json, json_or_none
from skilljudge.runs.transcript import Status

_HEADER_LENGTH = 300
_EXIT_CODE = re.compile(
    r"^(?:\[?(?:(?:the )?(?:process|command) (?:exited|completed|finished|failed) with (?:exit )?(?:code|status)"
    r"|exit[ _](?:code|status)):? ?|<returncode>)(-?\d{1,10})\b",
    re.IGNORECASE | re.MULTILINE,
)
# How programs begin the result of a call that failed.
_FAILURE_FORMATS = (
    r"[\w.]{0,60}(?:error|exception)(?::|\s+-|\(|!|\s*$)",  # The label `Error:`, or an exception by its name.
    r"fatal:|\[error\]|<(?:tool_use_)?error>|traceback \(most recent call last\)",
    r"error (?:executing|calling|invoking) tool\b|error code: \d",  # MCP servers, LangGraph; API clients.
    r"an error occurred while (?:running the tool|parsing tool arguments)",  # The OpenAI Agents SDK.
    # Codex.
    r"(?:apply_patch verification|exec_command|write_stdin|unified exec|collab \w+) failed\b",
    r"failed to parse function arguments:",
    r"command timed out after \d|aborted(?: by user\b|\s*$)|unsupported call:|script (?:failed|terminated)\n",
)
_FAILURE = re.compile(rf"\s*(?:{'|'.join(_FAILURE_FORMATS)})", re.IGNORECASE)
# Codex and the OpenAI Agents SDK.
_DENIAL = re.compile(r"\s*(?:(?:exec command|patch) rejected|rejected by user|tool execution was not approved)", re.I)
# Prose proves nothing: "Failed to find a fault" is good news. So a hint makes the status `unknown`.
_FAILURE_HINT = re.compile(
    r"\s*(?:error (?:executing|calling|running|invoking|reading|writing|while|in|code)\b|an error occurred"
    r"|traceback \(most recent|failed(?::| to )|(?:[\w-]+ ){1,3}failed:|command timed out|aborted\b|unsupported call"
    r"|(?:tool execution was )?(?:not approved|rejected by))",
    re.IGNORECASE,
)


def stated_status(output: str) -> Status:
    """`failed` or `denied` if the result says so in a program's fixed format, `unknown` if only prose hints at it."""
    if output.lstrip().startswith("{") and (data := json_or_none(output)) is not None:
        return "failed" if reports_failure(data) else "succeeded"
    if _DENIAL.match(output):
        return "denied"
    # The exit code outranks the rest: a command may print an error and succeed.
    if (code := _exit_code(output)) is not None:
        return "failed" if code else "succeeded"
    if _FAILURE.match(output):
        return "failed"
    return "unknown" if _FAILURE_HINT.match(output) else "succeeded"


def _exit_code(output: str) -> int | None:
    """Tools put it in a header or a trailer. In between, it is the command's own output."""
    if found := _EXIT_CODE.search(output[:_HEADER_LENGTH].partition("Output:\n")[0]):
        return int(found[1])
    if output.startswith(("Chunk ID:", "Wall time:")):  # Codex's header, for a command that is still running.
        return None
    codes = _EXIT_CODE.findall(output, max(0, len(output) - _HEADER_LENGTH))
    return int(codes[-1]) if codes else None


def reports_failure(data: Json) -> bool:
    """Whether a result, or what is recorded about it, has a flag or an exit code that says so."""
    holders: list[Any] = [data, data.get("metadata")]
    codes = [h.get(key) for h in holders if isinstance(h, dict) for key in ("exit_code", "exitCode", "returncode")]
    return (
        any(data.get(key) for key in ("error", "is_error", "isError"))
        or any(data.get(key) is False for key in ("success", "ok"))
        or data.get("status") == "error"
        or any(isinstance(code, int) and code != 0 for code in codes)
    )
