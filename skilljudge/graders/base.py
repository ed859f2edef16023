"""What all graders share."""

import hashlib
import json
from typing import ClassVar, Literal

from pydantic import Field, PositiveFloat

from skilljudge.graders.returned import Returned
from skilljudge.models import Spec
from skilljudge.runs.case_context import CaseContext
from skilljudge.runs.run import Run


class Grader(Spec):
    """Looks at one part of a run and gives a verdict. Subclass it and write `check`."""

    type: str = "custom"
    """The grader's type, as a suite file names it."""
    name: str | None = Field(default=None, min_length=1)
    """Unique within its case; `<type>-<n>` if left out."""
    weight: PositiveFloat = 1
    """Its share of the case's score, relative to the other graders."""
    arm: Literal["with-only", "both"] | None = None
    """With two arms, a `with-only` grader is shown for the `with` arm and scored in neither."""

    body_field: ClassVar[str | None] = None
    """The field that the body of a grader file fills."""

    asks_a_judge: ClassVar[bool] = False
    runs_a_program: ClassVar[bool] = False
    """If true, the grader is applied only when the user allows commands."""

    def check(self, run: Run) -> Returned:
        """Grade the run. It may be `async`. Raise GradingError if the run cannot be graded.

        Return a Verdict, a bool, or a number from 0 to 1 as credit. Only 1 passes, unless your subclass has a
        `threshold` field.
        """
        raise NotImplementedError(f"{type(self).__name__} must define check(self, run).")

    @property
    def fingerprint(self) -> str:
        """A hash of all that affects its verdicts. Defaults are left out, so that a new field changes no hash.

        For a Python grader, the hash of its code follows a `+`.
        """
        fields = self.model_dump(exclude_defaults=True, exclude={"name", "arm", "description"}, warnings=False)
        text = json.dumps([self.type, type(self).__name__, fields], sort_keys=True, default=qualified_name)
        settings = hashlib.sha256(text.encode()).hexdigest()[:12]
        if type(self).__module__.startswith(f"{__package__}.") and self.type != "function":
            return settings
        from skilljudge.graders.code_hash import code_hash

        return f"{settings}+{code_hash(self)}"

    def needs_subject(self, setting: CaseContext) -> bool:
        """Whether only a run with the subject could pass, so that `arm` defaults to `with-only`."""
        return False


def may_be_alike(one: str, other: str) -> bool:
    """Whether two fingerprints may be of the same grader. Code counts only where both hashed it in the same way.

    Results of version 0.1 have no hash of code.
    """
    (settings, _, code), (other_settings, _, other_code) = one.partition("+"), other.partition("+")
    return settings == other_settings and (code == other_code or code.partition(":")[0] != other_code.partition(":")[0])


def qualified_name(value: object) -> str:
    return str(getattr(value, "__qualname__", type(value).__qualname__))
