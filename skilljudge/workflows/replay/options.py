"""The keyword arguments of `replay`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from skilljudge.engine.options import (
    AGAINST,
    CASES,
    DEFAULT_THRESHOLD,
    PROGRESS,
    TAGS,
    TRUST_GROUP,
    GradeOptions,
    Progress,
)
from skilljudge.files import StrPath
from skilljudge.options import Option, lazy_type

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from skilljudge.engine.results.replay import ReplayResult
else:
    Executor = lazy_type("concurrent.futures", "Executor")
    ReplayResult = lazy_type("skilljudge.engine.results.replay", "ReplayResult")


class SuiteOptions(GradeOptions, total=False):
    """The keyword arguments that `replay` and `run` share."""

    default_threshold: Annotated[float, DEFAULT_THRESHOLD]
    cases: Annotated[Sequence[str], CASES]
    tags: Annotated[Sequence[str], TAGS]
    allow_missing: Annotated[bool, Option("skip a case that has no runs, instead of calling it an error", config=True)]
    scaffold: Annotated[bool, Option("run the scaffold scripts, which make a case's first files", group=TRUST_GROUP)]
    executor: Annotated[Executor | None, Option("where to read runs and apply the deterministic graders", flags=())]
    progress: Annotated[Progress | None, PROGRESS]


class ReplayOptions(SuiteOptions, total=False):
    """The keyword arguments of `replay`."""

    against: Annotated[ReplayResult | StrPath | None, AGAINST]
