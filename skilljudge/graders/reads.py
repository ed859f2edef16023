"""Which parts of a run a grader looks at."""

from skilljudge.graders.base import Grader
from skilljudge.graders.baseline import Baseline
from skilljudge.graders.exhibits import targets_in
from skilljudge.graders.file_exists import FileExists
from skilljudge.graders.json_value import Json
from skilljudge.graders.llm import Llm
from skilljudge.graders.regex import Regex
from skilljudge.graders.rubric import Rubric
from skilljudge.graders.targets import File, Target

REPLY_TARGETS = ("reply", "last_message")


def targets_of(grader: Grader) -> list[Target]:
    """Its targets. Empty for a grader that has none, such as one that counts calls."""
    if isinstance(grader, Regex | Json):
        return [grader.target]
    if isinstance(grader, Llm | Baseline):
        return targets_in(grader.focus)
    if isinstance(grader, Rubric):
        sections = dict.fromkeys(criterion.section for criterion in grader.checklist())
        return [
            target for path in sections for target in (targets_in(grader.focus) if path is None else [File(path=path)])
        ]
    return ["files"] if isinstance(grader, FileExists) else []
