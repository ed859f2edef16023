"""The keyword arguments of `audit`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from skilljudge.engine.options import CASES, PROGRESS, Progress
from skilljudge.files import StrPath
from skilljudge.judges.options import JudgeOptions
from skilljudge.options import Option, lazy_type

if TYPE_CHECKING:
    from skilljudge.engine.results.audit import AuditResult
else:
    AuditResult = lazy_type("skilljudge.engine.results.audit", "AuditResult")


class AuditOptions(JudgeOptions, total=False):
    """The keyword arguments of `audit`. Only a `judge`, or `judge=True`, adds a model's findings."""

    subject: Annotated[StrPath | None, Option("the plugin or skill, if the suite is not inside it", "PATH")]
    cases: Annotated[Sequence[str], CASES]
    against: Annotated[AuditResult | StrPath | None, Option("only the findings that this audit lacks", "OLD.json")]
    ignore: Annotated[Sequence[str], Option("leave out the findings of these rules", "RULE", config="audit_ignore")]
    fail_on: Annotated[Literal["breaks", "weakens", "gap"], Option("the mildest finding that fails", default="breaks")]
    progress: Annotated[Progress | None, PROGRESS]
