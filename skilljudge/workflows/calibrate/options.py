"""The keyword arguments of `calibrate`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from skilljudge.engine.options import ALLOW_COMMANDS, CASES, PROGRESS, TAGS, Progress
from skilljudge.files import StrPath
from skilljudge.judges.options import JudgeOptions, WriterOptions
from skilljudge.options import FRACTION, Option, count_up_to, lazy_type

if TYPE_CHECKING:
    from skilljudge.engine.results.calibration import CalibrationResult
    from skilljudge.judges.base import Judge, JudgeFunction
else:
    CalibrationResult = lazy_type("skilljudge.engine.results.calibration", "CalibrationResult")
    Judge = lazy_type("skilljudge.judges.base", "Judge")
    JudgeFunction = lazy_type("skilljudge.judges.base", "JudgeFunction")

_GATE = "the gate (by default, any disagreement fails)"
_NEAR_MISSES = "for each judged grader, also try N small edits of good examples that break a criterion, and rewordings"
_NO_CONTROLS = "leave out the empty, off-topic and trick replies"


class CalibrateOptions(JudgeOptions, WriterOptions, total=False):
    """The keyword arguments of `calibrate`."""

    judges: Annotated[
        Judge | JudgeFunction | str | Sequence[Judge | JudgeFunction | str],
        Option("judges to compare, in place of `judge`", flags=()),
    ]
    cases: Annotated[Sequence[str], CASES]
    tags: Annotated[Sequence[str], TAGS]
    graders: Annotated[Sequence[str], Option("only the graders whose name matches a glob", "GLOB", flags=("--grader",))]
    using: Annotated[
        StrPath | Sequence[StrPath], Option("for labelled rows: the graders that `grade` was given", flags=())
    ]
    unanimous: Annotated[bool, Option("request every vote, and require each to agree with the label", group=_GATE)]
    max_false_pass_rate: Annotated[float, Option("the share of bad examples that may pass", "RATE", 0, FRACTION, _GATE)]
    max_false_fail_rate: Annotated[
        float, Option("the share of good examples that may fail", "RATE", 0, FRACTION, _GATE)
    ]
    require_examples: Annotated[bool, Option("fail a judged grader that lacks good or bad examples", group=_GATE)]
    controls: Annotated[bool, Option("also try empty, off-topic and trick replies", flags=(), off=_NO_CONTROLS)]
    near_misses: Annotated[int, Option(_NEAR_MISSES, "N", valid=count_up_to(200))]
    against: Annotated[
        CalibrationResult | StrPath | None, Option("list what was fixed and broken since this result", "OLD.json")
    ]
    allow_commands: Annotated[bool, ALLOW_COMMANDS]
    progress: Annotated[Progress | None, PROGRESS]
