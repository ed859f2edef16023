"""The keyword arguments of `grade_rows`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

from skilljudge.engine.options import AGAINST, ALLOW_COMMANDS, CASES, DEFAULT_THRESHOLD, PROGRESS, TAGS, Progress
from skilljudge.files import StrPath
from skilljudge.judges.options import JudgeOptions
from skilljudge.options import FRACTION, Option, lazy_type

if TYPE_CHECKING:
    from skilljudge.engine.results.replay import ReplayResult
else:
    ReplayResult = lazy_type("skilljudge.engine.results.replay", "ReplayResult")

COLUMNS = Option("your own heading for a column, such as reply=output", "COLUMN=HEADING", flags=("--column",))
SAMPLED_LABELS = Option("the column that holds people's labels for a random sample of the rows", "COLUMN")


class RowOptions(JudgeOptions, total=False):
    """The keyword arguments of `grade_rows`."""

    columns: Annotated[Mapping[str, str], COLUMNS]
    sampled_labels: Annotated[str, SAMPLED_LABELS]
    threshold: Annotated[float, Option("the score that passes (default: 1)", "SCORE", valid=FRACTION)]
    default_threshold: Annotated[float, DEFAULT_THRESHOLD]
    cases: Annotated[Sequence[str], CASES]
    tags: Annotated[Sequence[str], TAGS]
    allow_commands: Annotated[bool, ALLOW_COMMANDS]
    against: Annotated[ReplayResult | StrPath | None, AGAINST]
    progress: Annotated[Progress | None, PROGRESS]
