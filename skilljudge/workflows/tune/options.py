"""The keyword arguments of `tune`."""

from collections.abc import Sequence
from typing import Annotated

from skilljudge.engine.options import CASES, PROGRESS, TAGS, Progress
from skilljudge.files import StrPath
from skilljudge.judges.options import JudgeOptions, WriterOptions
from skilljudge.options import Option, count_up_to
from skilljudge.workflows.triggers.options import QueryOptions

ROUNDS = Option("the most rewrites to try", "N", 3, count_up_to(20))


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
