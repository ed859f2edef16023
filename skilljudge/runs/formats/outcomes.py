"""Whether a call failed, in the formats that have no flag for it."""

import json
import re
from typing import Any

from skilljudge.runs.source import Json
from skilljudge.runs.transcript import Status

_EDGE = 300
_EXIT_CODE = re.compile(
    r"^(?:\[?(?:(?:the )?(?:process|command) (?:exited|completed|finished|failed) with (?:exit )?(?:code|status)"
    r"|exit[ _](?:code|status)):? ?|<returncode>)(-?\d{1,10})\b",
    re.IGNORECASE | re.MULTILINE,
)
_ERROR = re.compile(
    r"\s*(?:[\w.]{0,60}(?:error|exception)(?::|\s+-|\(|!|\s*$)|fatal:|\[error\]|<(?:tool_use_)?error>"
    r"|error (?:executing|calling|running|invoking|reading|writing|while|in|code)\b|an error occurred"
    r"|traceback \(most recent|failed(?::| to )|(?:[\w-]+ ){1,3}failed:|command timed out|aborted\b|unsupported call"
    r"|script (?:failed|terminated)\n)",
    re.IGNORECASE,
)
_DENIAL = re.compile(
    r"\s*(?:(?:exec command|patch) rejected|(?:tool execution was )?(?:not approved|rejected by))", re.I
)


def stated_status(output: str) -> Status:
    """`failed` or `denied` if the result plainly says so, and otherwise `succeeded`."""
    if (data := _json_object(output)) is not None:
        return "failed" if reports_failure(data) else "succeeded"
    if _DENIAL.match(output):
        return "denied"
    # The exit code outranks the words: a command may print an error and succeed.
    if (code := _exit_code(output)) is not None:
        return "failed" if code else "succeeded"
    return "failed" if _ERROR.match(output) else "succeeded"


def _exit_code(output: str) -> int | None:
    """Tools put it in a header or a trailer. In between, it is the command's own output."""
    if found := _EXIT_CODE.search(output[:_EDGE].partition("Output:\n")[0]):
        return int(found[1])
    if output.startswith(("Chunk ID:", "Wall time:")):  # Codex's header, for a command that is still running.
        return None
    codes = _EXIT_CODE.findall(output, max(0, len(output) - _EDGE))
    return int(codes[-1]) if codes else None


def _json_object(output: str) -> Json | None:
    try:
        data: Json | None = json.loads(output) if output.lstrip().startswith("{") else None
    except (ValueError, RecursionError):
        return None
    return data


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
