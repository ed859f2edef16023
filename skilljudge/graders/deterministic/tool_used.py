"""The native `tool_used` grader."""

import re
from collections.abc import Iterator
from typing import Literal

from pydantic import NonNegativeInt

from skilljudge.graders.base import Grader
from skilljudge.graders.targets.doubts import SelectedCalls, count_is_within
from skilljudge.graders.targets.near_names import component_warning, key_warning, tool_warning, tools_called
from skilljudge.graders.verdict import Verdict, with_warning
from skilljudge.js import Dialect, compile_pattern, stringify
from skilljudge.models import Spec
from skilljudge.runs.case_context import CaseContext
from skilljudge.runs.run import Run
from skilljudge.wording import counted

_KEY_IN_A_PATTERN = re.compile(r'"([A-Za-z_][\w-]*)\\?"(?:(?:\\s| )[*?])?:')
_SPACE_AFTER_A_KEY = re.compile(r'^[^|]*(?<!\\)"\w+": (?![*?{])[^|]*$')
_ANCHORED_AT_A_WORD = re.compile(r"\^\w(?![*?{])[^|]*")
_PLAIN_NAME = re.compile(r"[\w:-]+")
_NAMING_ARGUMENTS = {"Skill": ("skill", "skill"), "Agent": ("agent", "subagent_type")}
"""For a tool that loads something: what it loads, and the argument with the name."""


class CallMatch(Spec):
    """The native way to pick calls: an exact name, and a pattern over the arguments' JSON text."""

    tool: str
    """The tool's exact name."""
    input_match: str | None = None
    """A pattern that must be found in the arguments, written as compact JSON."""

    def attempts(self, run: Run, dialect: Dialect, limit: int | None = None) -> SelectedCalls:
        """The matching attempts, in order. The search may stop at the `limit`."""
        tool = self.tool
        selected = SelectedCalls([call for call in run.calls if call.tool == tool], run.transcript.missing_calls)
        # As in the native harness, a bad pattern goes unnoticed while no call has the name.
        if selected.calls and self.input_match:
            pattern = compile_pattern(self.input_match, "", dialect)
            selected.keep_by_arguments(run, lambda call: pattern.search(stringify(call.input)), limit)
        return selected

    def positions(self, run: Run, dialect: Dialect) -> Iterator[int]:
        """Where the matching attempts are among the run's calls. Kept from version 0.1."""
        matching = set(map(id, self.attempts(run, dialect).calls))
        return (index for index, call in enumerate(run.calls) if id(call) in matching)

    def name_warning(self, run: Run) -> str | None:
        """For when no call matches: a warning if a name looks like a typo for one in the run."""
        named = [call for call in run.calls if call.tool == self.tool] if self.input_match else []
        if not named or not self.input_match:
            return tool_warning(self.tool, run)
        if self.tool in _NAMING_ARGUMENTS and _PLAIN_NAME.fullmatch(self.input_match):
            kind, argument = _NAMING_ARGUMENTS[self.tool]
            offered = (run.transcript.offer.skills if kind == "skill" else run.transcript.offer.agents) or ()
            if any(self.input_match in name for name in offered):
                return None
            return component_warning(kind, self.input_match, (call.argument(argument) or "" for call in named))
        if _ANCHORED_AT_A_WORD.fullmatch(self.input_match) and all(isinstance(call.input, dict) for call in named):
            return "`input_match` sees the arguments as JSON, which starts with `{`. For a value's start, write `\"`."
        if not (keys := _KEY_IN_A_PATTERN.findall(self.input_match)):
            return None
        if _SPACE_AFTER_A_KEY.match(self.input_match):
            return "`input_match` sees compact JSON, which has no space after a key's colon. Remove the space."
        return key_warning(keys, (call.input for call in named), f"the arguments of {self.tool}", one_schema=True)

    def described(self) -> str:
        return f"{self.tool} matching /{self.input_match}/" if self.input_match else self.tool


def describe_bounds(low: int, high: int | None) -> str:
    """The bounds in words."""
    if high is None:
        return f"at least {low}"
    if low > high:
        return f"at least {low} and at most {high}, which nothing can meet; set `min`"
    if low == high:
        return f"exactly {low}" if low else "none"
    return f"{low} to {high}" if low else f"at most {high}"


class ToolUsed(Grader, CallMatch):
    """Passes when the number of calls to the tool, failed and denied ones included, is within bounds."""

    type: Literal["tool_used"] = "tool_used"
    min: NonNegativeInt = 1
    """The fewest calls that pass. To forbid a tool, set both `min` and `max` to 0."""
    max: NonNegativeInt | None = None
    """The most calls that pass."""
    dialect: Dialect = "javascript"
    """Whether patterns are read as `javascript` or as `python`."""

    def check(self, run: Run) -> Verdict:
        selected = self.attempts(run, self.dialect)
        count = len(selected.calls)
        passed = count_is_within(count, self.min, self.max, extra=selected.extra, doubt=selected.doubt)
        found = f"{counted(count, 'call')} to {self.described()}, expected {describe_bounds(self.min, self.max)}."
        verdict = Verdict.of(passed, found if passed or count else found + tools_called(run))
        return verdict if count else with_warning(verdict, self.name_warning(run))

    def needs_subject(self, setting: CaseContext) -> bool:
        return self.tool == "Skill"
