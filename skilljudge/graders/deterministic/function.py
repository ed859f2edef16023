"""A plain Python function as a grader."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import field_serializer, model_validator

from skilljudge.graders.base import Grader, qualified_name
from skilljudge.graders.returned import Returned
from skilljudge.models import Share
from skilljudge.runs.run import Run


class Function(Grader):
    """Passes when the function returns True, a passing Verdict, or a number that reaches the threshold.

    A bare function is a grader already. Wrap it in this to give it a `threshold`, a `weight` or another name.
    """

    type: Literal["function"] = "function"
    function: Callable[[Run], Returned]
    """Takes a Run, and returns a bool, a number from 0 to 1 or a Verdict. It may be `async`."""
    threshold: Share = 1
    """The least number that passes."""

    @model_validator(mode="before")
    @classmethod
    def _name_after_the_function(cls, given: Any) -> Any:
        function = given.get("function") if isinstance(given, dict) else None
        if isinstance(function, type):
            raise ValueError(f"{function.__name__} is a class; pass an instance of it")
        name = getattr(function, "__name__", "")
        return {"name": name, **given} if name.isidentifier() else given

    @field_serializer("function", when_used="json")
    def _qualified_name(self, function: object) -> str:
        return qualified_name(function)

    def check(self, run: Run) -> Returned:
        return self.function(run)
