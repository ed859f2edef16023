"""Choosing tool calls by name, arguments, status and agent."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from skilljudge.errors import GradingError
from skilljudge.graders.targets.doubts import SelectedCalls
from skilljudge.graders.targets.jsonpath import JsonPath, find_values
from skilljudge.graders.targets.near_names import depth_warning, key_warning, names_in, tool_warning, tools_called
from skilljudge.js import Dialect, Pattern, compile_pattern, stringify
from skilljudge.models import Spec
from skilljudge.runs.run import Run
from skilljudge.runs.transcript import ALL_CALLS, MAIN_CALLS, Call
from skilljudge.wording import excerpt, list_names

StatusFilter = Literal["any", "succeeded", "failed", "denied"]


def as_text(value: Any) -> str:
    """A string as it is, and any other JSON value as its JSON text."""
    return value if isinstance(value, str) else stringify(value)


class CallSelection(Spec):
    """The keys that `tool_calls`, `expected_calls` and the tool target share."""

    tool: str | Annotated[list[str], Field(min_length=1)] = "*"
    """A tool's name or a glob, or a list of them."""
    where: dict[JsonPath, str] = Field(default_factory=dict)
    """For each JSONPath into the arguments, a pattern that must match there."""
    status: StatusFilter = "any"
    """Keep only the calls that ended this way."""
    scope: Literal["all", "main", "subagents"] = "all"
    """Keep the calls of all agents, of the main agent, or of subagents."""
    dialect: Dialect = "javascript"
    """Whether patterns are read as `javascript` or as `python`."""

    def select(self, run: Run) -> SelectedCalls:
        """The calls that meet every condition."""
        conditions = self._conditions()
        calls = self._named(run)
        if self.scope != "all":
            calls = [call for call in calls if (call.subagent is None) == (self.scope == "main")]
        # A lost subagent log says nothing about the main agent's calls, but a lost beginning does.
        parts = MAIN_CALLS if self.scope == "main" else ALL_CALLS
        selected = SelectedCalls(calls, run.transcript.gaps.reason(*parts))
        for path, pattern in conditions:
            selected.keep_by_arguments(run, partial(_matches_at, path, pattern))
        if self.status != "any":
            selected.keep_by_status(run, self.status)
        return selected

    def admits(self, call: Call) -> bool:
        """Whether a call that is only described meets `tool` and `where`. An `input` of None meets any `where`."""
        if not any(fnmatchcase(call.tool, glob) for glob in self._globs):
            return False
        return call.input is None or all(_matches_at(path, pattern, call) for path, pattern in self._conditions())

    def name_warning(self, run: Run, selected: SelectedCalls, other_paths: Iterable[str] = ()) -> str | None:
        """A warning if a tool or argument name matches nothing, and looks like a typo for one in the run."""
        named = selected.calls or self._named(run)
        if not named or not isinstance(self.tool, str):
            for glob in self._globs:
                is_called = any(fnmatchcase(call.tool, glob) for call in named)
                if not is_called and (warning := tool_warning(glob, run, is_glob=True)):
                    return warning
        for path in (*self.where, *other_paths) if named else ():
            # One key of a union such as `$['a','b']` can be wrong while the path still finds values.
            if "," in path or not (selected.calls or any(_has_path(path, call) for call in named)):
                calls = self._named(run)
                one_schema = {call.tool for call in calls} == set(self._globs)
                holder = f"the arguments of {'any call' if self.tool == '*' else ' or '.join(self._globs)}"
                inputs = [call.input for call in calls]
                warning = key_warning(names_in(path), inputs, holder, one_schema=one_schema)
                if warning := warning or depth_warning(path, inputs, holder):
                    return warning
        return None

    def describe_unselected(self, run: Run) -> str:
        """For when no call was selected: a sentence on the calls that the run did make."""
        if not (named := self._named(run)):
            return tools_called(run)
        shown = [f"{call.tool} {excerpt(stringify(call.input), 60)} ({call.status})" for call in named]
        return f" Not selected: {list_names(shown, 3)}."

    passed_over = describe_unselected  # Its name in version 0.1.

    def _conditions(self) -> list[tuple[str, Pattern]]:
        return [(path, compile_pattern(text, "", self.dialect)) for path, text in self.where.items()]

    def _named(self, run: Run) -> list[Call]:
        return [call for call in run.calls if any(fnmatchcase(call.tool, glob) for glob in self._globs)]

    @property
    def _globs(self) -> list[str]:
        return [self.tool] if isinstance(self.tool, str) else self.tool

    def described(self) -> str:
        """The conditions in words, to follow "calls to"."""
        words = ["any tool" if self.tool == "*" else " or ".join(self._globs)]
        words += [f"with {path} matching /{pattern}/" for path, pattern in self.where.items()]
        if self.scope != "all":
            words.append("by the main agent" if self.scope == "main" else "by subagents")
        if self.status != "any":
            words.append("that were denied" if self.status == "denied" else f"that {self.status}")
        return " ".join(words)


def _matches_at(path: str, pattern: Pattern, call: Call) -> bool:
    return any(pattern.search(as_text(value)) for value in find_values(path, call.input))


def _has_path(path: str, call: Call) -> bool:
    try:
        return bool(find_values(path, call.input))
    except GradingError:  # The call was not selected, so it must not change the verdict.
        return False
