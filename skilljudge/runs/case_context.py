"""What a case knows about its runs, and a transcript does not record."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Mock:
    """One mocked MCP tool."""

    server: str
    tool: str
    plugin: str | None = None
    """The plugin whose own server this replaces. Such a mock is absent from the `without` arm."""

    @cached_property
    def _any_prefix(self) -> re.Pattern[str]:
        # Any plugin prefix is accepted, so that a suite still grades when copied away from its plugin.
        server, tool = (re.sub(r"[^A-Za-z0-9_-]", "_", part) for part in (self.server, self.tool))
        return re.compile(f"mcp__(?:plugin_.+_)?{server}__{tool}")

    @property
    def full_name(self) -> str:
        """The tool's name in a run."""
        server = f"plugin_{self.plugin}_{self.server}" if self.plugin else self.server
        return re.sub(r"[^A-Za-z0-9_-]", "_", f"mcp__{server}__{self.tool}")

    def answers(self, tool_name: str) -> bool:
        """Whether a call by this name goes to this mock."""
        return self._any_prefix.fullmatch(tool_name) is not None


@dataclass(frozen=True, slots=True)
class CaseContext:
    """The parts of a case that graders need beside the run."""

    prompt: str | None = None
    history_file: Path | None = None
    reference: str | None = None
    mocks: tuple[Mock, ...] = ()
    seeded: bool = False
    """Whether the workspace held files before the run."""
    directory: Path | None = None
    """Where the case's own files are."""
    expected_calls: Sequence[Mapping[str, Any]] | None = None
    """A row's own list for the `expected_calls` grader, as it was given: each has `tool` and `input`."""


NO_CONTEXT = CaseContext()
