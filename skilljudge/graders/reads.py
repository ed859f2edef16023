"""Which parts of a run a grader looks at."""

from skilljudge.graders.base import Grader
from skilljudge.graders.deterministic.file_exists import FileExists
from skilljudge.graders.deterministic.json_value import Json
from skilljudge.graders.deterministic.regex import Regex
from skilljudge.graders.judged.base import JudgedGrader
from skilljudge.graders.judged.sections import targets_in
from skilljudge.graders.judged.whole_run import WholeRunRubric
from skilljudge.graders.targets.evidence import File, Glob, Target

REPLY_TARGETS = ("reply", "last_message")


def targets_of(grader: Grader) -> list[Target]:
    """The grader's targets. Empty if it has none, as with one that counts calls."""
    if isinstance(grader, Regex | Json):
        return [grader.target]
    if isinstance(grader, JudgedGrader):
        sections = dict.fromkeys(criterion.section for criterion in grader.checklist())
        return [target for path in sections for target in (_focus_of(grader) if path is None else [File(path=path)])]
    return ["files"] if isinstance(grader, FileExists) else []


def _focus_of(grader: JudgedGrader) -> list[Target]:
    sees_every_file = isinstance(grader, WholeRunRubric) and grader.focus == "trace"
    return ["trace", Glob(path="**")] if sees_every_file else targets_in(grader.focus)
