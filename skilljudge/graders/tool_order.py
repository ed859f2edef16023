"""The native `tool_order` grader."""

from typing import Literal

from skilljudge.errors import GradingError
from skilljudge.graders.base import Grader
from skilljudge.graders.tool_used import CallMatch, tools_called
from skilljudge.graders.verdict import Verdict
from skilljudge.js import Dialect
from skilljudge.runs.run import Run


class ToolOrder(Grader):
    """Passes when the first `before` call comes earlier than the first `after` call."""

    type: Literal["tool_order"] = "tool_order"
    before: str | CallMatch
    after: str | CallMatch
    dialect: Dialect = "javascript"

    def check(self, run: Run) -> Verdict:
        if doubt := run.transcript.missing_calls:
            raise GradingError("not_recorded", f"The order of the calls is not known. {doubt}")
        firsts = []
        for side in (self.before, self.after):
            wanted = CallMatch(tool=side) if isinstance(side, str) else side
            first = next(wanted.positions(run, self.dialect), None)
            if first is None:
                return Verdict.of(False, f"No call to {wanted.described()}.{tools_called(run)}")
            firsts.append((first + 1, wanted.described()))
        (early, before), (late, after) = firsts
        relation = "before" if early < late else "not before"
        return Verdict.of(early < late, f"{before} (call {early}) came {relation} {after} (call {late}).")
