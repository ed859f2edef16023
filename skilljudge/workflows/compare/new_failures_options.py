"""The keyword arguments with which `run` and `triggers` compare themselves with a baseline."""

from typing import TYPE_CHECKING, Annotated, Literal, TypedDict

from skilljudge.options import Option, lazy_type

if TYPE_CHECKING:
    from skilljudge.workflows.compare.sides import Comparable
else:
    Comparable = lazy_type("skilljudge.workflows.compare.sides", "Comparable")

_FAIL_ON = "with `new-failure`, also find what passed in the baseline and fails now, and run it again to confirm"


class BaselineOptions(TypedDict, total=False):
    """Their flags are shared with the commands that make no runs, so the command line declares those."""

    baseline: Annotated[Comparable | None, Option("a result or its path: sets the result's `comparison`", flags=())]
    fail_on: Annotated[Literal["worse", "new-failure"] | None, Option(_FAIL_ON, flags=())]
