"""The `baseline` grader."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from skilljudge.errors import GradingError
from skilljudge.graders.judged.background import background_sections, case_transcript
from skilljudge.graders.judged.base import JudgedGrader
from skilljudge.graders.judged.criteria import Criterion
from skilljudge.graders.judged.sections import Focus, graded_sections
from skilljudge.judges.question import PromptSection, Question
from skilljudge.runs.run import Run
from skilljudge.runs.workspace.base import MissingOutputError


class Baseline(JudgedGrader):
    """Passes when the judge finds the run no worse, by the criteria, than a saved one."""

    type: Literal["baseline"] = "baseline"
    baseline_file: str = Field(min_length=1)
    """A transcript in the case's folder."""
    criteria: str = Field(min_length=1, pattern=r"\S")
    """The respect in which the two runs are compared."""
    focus: Focus = "trace"
    """What the judge is shown: a target, or a list of targets."""

    def question_builder(self, run: Run) -> Callable[[Criterion], Question]:
        return lambda criterion: Question(
            f"The work is at least as good as the baseline run, in this respect:\n{criterion.text}",
            graded_sections(run, self.focus),
            (*background_sections(run, self.focus), *self._baseline(run)),
        )

    def _baseline(self, run: Run) -> list[PromptSection]:
        path = (run.setting.directory or Path()) / self.baseline_file
        transcript = case_transcript(path, run)
        if transcript.ending == "broken":  # Any run would be as good as that.
            raise GradingError("unreadable_file", f"The baseline {path} is a broken run: {transcript.ending_detail}")
        try:
            sections = graded_sections(Run(transcript, setting=run.setting), self.focus)
        except MissingOutputError as missing:
            raise GradingError("not_recorded", f"The baseline lacks the focus. {missing}") from missing
        return [replace(section, label=f"in the baseline run, {section.label}") for section in sections]
