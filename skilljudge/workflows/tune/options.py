"""The keyword arguments of `tune` and `draft_rubric`."""

from collections.abc import Sequence
from typing import Annotated

from skilljudge.engine.options import CASES, PROGRESS, TAGS, Progress
from skilljudge.files import StrPath
from skilljudge.judges.options import JudgeOptions, WriterOptions
from skilljudge.options import Option, Rule, count_up_to
from skilljudge.workflows.triggers.options import QueryOptions

ROUNDS = Option("the most rewrites to try", "N", 3, count_up_to(20))
DRAFT_NAME = Option("the new grader's name", "NAME", "from-notes", Rule("text", lambda name: isinstance(name, str)))


class TuneOptions(JudgeOptions, WriterOptions, QueryOptions, total=False):
    """The keyword arguments of `tune`."""

    cases: Annotated[Sequence[str], CASES]
    tags: Annotated[Sequence[str], TAGS]
    graders: Annotated[Sequence[str], Option("the grader to tune, by name or glob", "NAME", flags=("--grader",))]
    using: Annotated[
        StrPath | Sequence[StrPath], Option("for labelled rows: the graders that `grade` was given", flags=())
    ]
    rounds: Annotated[int, ROUNDS]
    apply: Annotated[bool, Option("write the rewrite to its file, if it is `improved` or `promising`")]
    progress: Annotated[Progress | None, PROGRESS]


class DraftOptions(JudgeOptions, WriterOptions, total=False):
    """The keyword arguments of `draft_rubric`."""

    cases: Annotated[Sequence[str], CASES]
    tags: Annotated[Sequence[str], TAGS]
    grader: Annotated[str, DRAFT_NAME]
    apply: Annotated[bool, Option("add the rubric and its examples to the case")]
    progress: Annotated[Progress | None, PROGRESS]
