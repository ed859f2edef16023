"""The `llm` grader."""

import functools
from collections.abc import Callable
from typing import Literal

from pydantic import Field

from skilljudge.graders.judged.background import background_sections
from skilljudge.graders.judged.base import JudgedGrader
from skilljudge.graders.judged.criteria import Criterion, unread_marker
from skilljudge.graders.judged.sections import Focus, graded_sections
from skilljudge.judges.question import Question
from skilljudge.runs.run import Run


class Llm(JudgedGrader):
    """Passes when most of the judge's votes say that the focus meets the criteria, taken as one."""

    type: Literal["llm"] = "llm"
    criteria: str = Field(min_length=1, pattern=r"\S")
    """What the work must meet, in plain words. It is judged as one claim."""
    focus: Focus = "reply"
    """What the judge is shown: a target, or a list of targets."""

    def question_builder(self, run: Run) -> Callable[[Criterion], Question]:
        return lambda criterion: Question(
            criterion.text,
            graded_sections(run, self.focus),
            background_sections(run, self.focus),
            as_written=self.criteria,
        )

    @functools.cached_property
    def warning(self) -> str | None:
        if marker := unread_marker(self.checklist()[0], may_be_outweighed=False):
            return f"`{marker}` is only text in an `llm` grader, which is judged as a whole. Use `type: rubric`."
        return None
