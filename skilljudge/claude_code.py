"""Finding and starting the user's Claude Code program."""

import os
import shutil

from skilljudge.errors import UsageError

PROGRAM_VARIABLE = "SKILLJUDGE_CLAUDE"
# Set inside a Claude Code session. A child that inherits them takes itself for part of that session.
_SESSION_VARIABLES = (
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_CODE_SESSION_ID",
)


def find_claude() -> str:
    """The path of `claude`. Raises UsageError if there is none."""
    name = os.environ.get(PROGRAM_VARIABLE) or "claude"
    found = shutil.which(name)
    if found is None:
        raise UsageError(
            f"Claude Code (`{name}`) was not found. Install it with `npm install -g @anthropic-ai/claude-code`, "
            f"or set {PROGRAM_VARIABLE} to its path."
        )
    return os.path.abspath(found)  # noqa: PTH100  (resolving would leave npm's link for its target)


def child_environment() -> dict[str, str]:
    """The user's environment, which holds their login, for a child that is its own session."""
    inherited = {name: value for name, value in os.environ.items() if name not in _SESSION_VARIABLES}
    return inherited | {"DISABLE_AUTOUPDATER": "1"}
