"""The keyword arguments of `compare`, and those with which `run` and `triggers` compare with a baseline."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal, TypedDict

from skilljudge.engine.options import PROGRESS, Progress
from skilljudge.judges.options import JudgeOptions
from skilljudge.options import Option, Rule, lazy_type

if TYPE_CHECKING:
    from skilljudge.workflows.compare.sides import Comparable
else:
    Comparable = lazy_type("skilljudge.workflows.compare.sides", "Comparable")

_FAIL_ON = "with `new-failure`, also find what passed in the baseline and fails now, and run it again to confirm"
_TEXT = Rule("a criterion in words", lambda value: isinstance(value, str) and bool(value.strip()))
_PARTS = Rule("a list of texts", lambda parts: all(isinstance(part, str) and part.strip() for part in parts))
_FOCUS = "what the judge sees of each run: reply (the default), trace, files (their names), or a glob of files to read"


class CompareOptions(JudgeOptions, total=False):
    """The keyword arguments of `compare`."""

    prefer: Annotated[
        str | None,
        Option("show the judge the runs in pairs, and ask which is better by this", "CRITERION", valid=_TEXT),
    ]
    focus: Annotated[Sequence[str], Option(_FOCUS, "PART", valid=_PARTS)]
    progress: Annotated[Progress | None, PROGRESS]


class BaselineOptions(TypedDict, total=False):
    """Their flags are shared with the commands that make no runs, so the command line declares those."""

    baseline: Annotated[Comparable | None, Option("a result or its path: sets the result's `comparison`", flags=())]
    fail_on: Annotated[Literal["worse", "new-failure"] | None, Option(_FAIL_ON, flags=())]
