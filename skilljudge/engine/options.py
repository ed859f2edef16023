"""The keyword arguments of `grade`, and the options that several workflows share."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from skilljudge.judges.options import JudgeOptions
from skilljudge.options import FRACTION, Option

Progress = Callable[[str, int, int], None]
"""Called with the stage, how much of it is done, and how much there is."""

AGENT_GROUP = "the agent"
TRUST_GROUP = "what only you can grant"

PROGRESS = Option("a function that is called with the stage, how much of it is done, and the total", flags=())
AGAINST = Option("list the verdicts that flipped since this result of the same runs", "OLD.json")
CASES = Option("only the cases whose name matches a glob", "GLOB", flags=("--case",))
TAGS = Option("only the cases that have one of these tags", "TAG", flags=("--tag",))
ALLOW_COMMANDS = Option("let `command` and `python` graders run their code", group=TRUST_GROUP, pytest=True)
DEFAULT_THRESHOLD = Option(
    "the threshold of a case that has none", default=1, valid=FRACTION, flags=(), config="threshold"
)
_THRESHOLD = Option("the score that passes (default: the case's own, or 1)", "SCORE", valid=FRACTION, pytest=True)


class GradeOptions(JudgeOptions, total=False):
    """The keyword arguments of `grade`."""

    threshold: Annotated[float, _THRESHOLD]
    allow_commands: Annotated[bool, ALLOW_COMMANDS]
    require_fresh: Annotated[
        bool,
        Option("a run made from another prompt, subject, settings or fixtures is an error", config=True, pytest=True),
    ]


def threshold_of(options: Mapping[str, Any], own: float | None = None) -> float:
    """The `threshold` option, or else a case's own threshold, or else the default."""
    threshold: float = options.get("threshold", options.get("default_threshold", 1) if own is None else own)
    return threshold
