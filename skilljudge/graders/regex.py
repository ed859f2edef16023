"""The `regex` grader."""

import re
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator

from skilljudge.errors import GradingError
from skilljudge.graders.base import Grader
from skilljudge.graders.counting import within
from skilljudge.graders.describe import counted, excerpt
from skilljudge.graders.mock_calls import only_the_subject_is_mocked
from skilljudge.graders.pattern import Flags
from skilljudge.graders.targets import Evidence, Target, read_target
from skilljudge.graders.verdict import Verdict
from skilljudge.js import Dialect, Pattern, compile_pattern
from skilljudge.runs.run import Run
from skilljudge.runs.setting import Setting

MAX_MATCHED_CHARACTERS = 300


def _known_mode(match: str) -> str:
    if not re.fullmatch(r"contains|not_contains|count:[0-9]{1,18}", match):
        raise ValueError("use `contains`, `not_contains` or `count:N` with no space")
    return match


class Regex(Grader):
    """Passes when the pattern is in the target, is not in it, or is in it an exact number of times."""

    type: Literal["regex"] = "regex"
    pattern: str
    flags: Flags = ""
    match: Annotated[str, AfterValidator(_known_mode)] = "contains"
    target: Target = "reply"
    dialect: Dialect = "javascript"

    body_field: ClassVar[str] = "pattern"

    def check(self, run: Run) -> Verdict:
        pattern = compile_pattern(self.pattern, self.flags, self.dialect)
        evidence = read_target(self.target, run)
        if evidence.doubt and isinstance(self.target, str):
            self._require_a_match_that_more_lines_cannot_undo(pattern, evidence)
        if self.match.startswith("count:"):
            return self._count(pattern, evidence)
        return self._search(pattern, evidence)

    def needs_subject(self, setting: Setting) -> bool:
        return self.target == "mock_calls" and only_the_subject_is_mocked(setting)

    @property
    def _shown(self) -> str:
        return f"/{self.pattern}/{self.flags}"

    def _search(self, pattern: Pattern, evidence: Evidence) -> Verdict:
        wanted = self.match == "contains"
        unreadable: GradingError | None = None
        for value in evidence.values:
            try:
                found = pattern.search(value.text)
            except GradingError as error:
                unreadable = error  # A match in another value still decides.
                continue
            if found:
                remark = "" if wanted else f", where {self._shown} must not match"
                return Verdict(
                    outcome="pass" if wanted else "fail",
                    explanation=f"Found {excerpt(found.text)} in {value.label}{remark}.{evidence.note}",
                    matched=found.text[:MAX_MATCHED_CHARACTERS],
                )
        if unreadable:
            raise unreadable
        missed = f"No match for {self._shown} in {evidence.label}"
        if evidence.doubt:
            raise GradingError("not_recorded", f"{missed}, but there may be more. {evidence.doubt}")
        if wanted and len(evidence.values) == 1 and self.target != "trace":
            missed += f": {excerpt(evidence.values[0].text)}"
        return Verdict.of(not wanted, f"{missed}.{evidence.note}")

    def _count(self, pattern: Pattern, evidence: Evidence) -> Verdict:
        wanted = int(self.match.removeprefix("count:"))
        count = sum(pattern.count(value.text) for value in evidence.values)
        extra = float("inf") if evidence.doubt else 0
        return Verdict.of(
            within(count, wanted, wanted, extra=extra, doubt=evidence.doubt),
            f"{counted(count, 'match', 'matches')} for {self._shown} in {evidence.label}, "
            f"expected {wanted}.{evidence.note}",
        )

    def _require_a_match_that_more_lines_cannot_undo(self, pattern: Pattern, evidence: Evidence) -> None:
        """In a list that may lack lines, `^$` or a negative lookahead can match only because they are missing."""
        text = evidence.values[0].text
        padded = "\0\n" + text.replace("\n", "\n\0\n") + "\n\0"
        looks_for_absence = "(?!" in self.pattern or "(?<!" in self.pattern
        if pattern.search(text) and (looks_for_absence or not pattern.search(padded)):
            raise GradingError(
                "not_recorded", f"{self._shown} depends on what {evidence.label} lacks. {evidence.doubt}"
            )
