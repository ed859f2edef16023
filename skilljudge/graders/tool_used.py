"""The native `tool_used` grader."""

from collections.abc import Iterator
from typing import Literal

from pydantic import NonNegativeInt

from skilljudge.graders.base import Grader
from skilljudge.graders.counting import expected, within
from skilljudge.graders.describe import counted, listing
from skilljudge.graders.verdict import Verdict
from skilljudge.js import Dialect, compile_pattern, stringify
from skilljudge.models import Spec
from skilljudge.runs.run import Run
from skilljudge.runs.setting import Setting


class CallMatch(Spec):
    """The native way to pick calls: an exact name, and a pattern over the arguments' JSON text."""

    tool: str
    input_match: str | None = None

    def positions(self, run: Run, dialect: Dialect) -> Iterator[int]:
        """Where the matching attempts are among the run's calls."""
        calls, tool = run.calls, self.tool
        named = [index for index, call in enumerate(calls) if call.tool == tool]
        # As in the native harness, a bad pattern goes unnoticed while no call has the name.
        if not named or not self.input_match:
            return iter(named)
        pattern = compile_pattern(self.input_match, "", dialect)
        return (index for index in named if pattern.search(stringify(calls[index].input)))

    def described(self) -> str:
        return f"{self.tool} matching /{self.input_match}/" if self.input_match else self.tool


def tools_called(run: Run) -> str:
    """A sentence on what was called instead."""
    return f" Tools called: {listing(list(dict.fromkeys(call.tool for call in run.calls)))}."


class ToolUsed(Grader, CallMatch):
    """Passes when the number of attempts to call the tool is within bounds."""

    type: Literal["tool_used"] = "tool_used"
    min: NonNegativeInt = 1
    max: NonNegativeInt | None = None
    dialect: Dialect = "javascript"

    def check(self, run: Run) -> Verdict:
        count = len([*self.positions(run, self.dialect)])
        doubt = run.transcript.missing_calls
        passed = within(count, self.min, self.max, extra=float("inf") if doubt else 0, doubt=doubt)
        found = f"{counted(count, 'call')} to {self.described()}, expected {expected(self.min, self.max)}."
        return Verdict.of(passed, found if passed or count else found + tools_called(run))

    def needs_subject(self, setting: Setting) -> bool:
        return self.tool == "Skill"
