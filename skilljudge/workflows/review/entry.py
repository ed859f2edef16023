"""A run in a review, with all that the session may withhold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from skilljudge.engine.tasks import GradingTask
from skilljudge.graders.base import Grader
from skilljudge.graders.verdict import Verdict
from skilljudge.runs.run import Arm, Run
from skilljudge.runs.transcript import Ending
from skilljudge.suites.case import Case
from skilljudge.suites.examples.example import UNFINISHED
from skilljudge.suites.examples.variations import KeptVariation

Home = Case | Path
"""Where a run's labels belong: the case of a suite, or the input that holds its row."""


def home_key(home: Home) -> object:
    return home if isinstance(home, Path) else home.name


def by_name(case: Case) -> dict[str, Grader | None]:
    return {grader.name or "": grader for grader in case.graders}


class MissingRunError(Exception):
    """The run cannot be read as it was graded. The message names its path."""


def ending_problem(source: str, ending: Ending, detail: str | None) -> str | None:
    """Why a run that ended this way cannot be labelled."""
    if ending not in UNFINISHED:
        return None
    why = (detail or "").removeprefix(f"{source}: ")
    return f"{source or 'The run'} is {ending}, so it is no example for a grader. {why}".rstrip()


@dataclass(eq=False, slots=True)
class Entry:
    """One run, which is read only when it is needed."""

    case_name: str
    run_id: str
    arm: Arm
    source: str
    home: Home
    graders: Mapping[str, Grader | None]
    """By name. None for one that only a result knows."""
    read: Callable[[], GradingTask]
    """Raises MissingRunError."""
    prompt: str | None = None
    saved_reply: str | None = None
    problem: str | None = None
    """Why it cannot be labelled, as far as that is known without reading it."""
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    """Those of the graders as they are now."""
    outdated: frozenset[str] = frozenset()
    """The graders whose verdicts in the result were left out, because they have changed."""
    may_grade: bool = True
    """False once its graders have been applied to it, or tried."""
    variation: KeptVariation | None = None
    """What it is, if it is a model's edit of an example and no real run."""

    def load(self) -> Run:
        """The run as its graders see it. Raises MissingRunError."""
        return self.read().load_in_context()

    @property
    def lacks_verdicts(self) -> bool:
        return any(grader and self.outcome(name) is None for name, grader in self.graders.items())

    def has_a_hint(self, grader: str) -> bool:
        """Whether labelling it shows what somebody else thought: the grader, or the writer of its edit."""
        return bool(self.outcome(grader) or self.variation)

    def outcome(self, grader: str) -> str | None:
        """`pass` or `fail`, or None if the grader has said neither."""
        verdict = self.verdicts.get(grader)
        return verdict.outcome if verdict and verdict.outcome in ("pass", "fail") else None


@dataclass
class Material:
    """What there is to review."""

    title: str
    entries: list[Entry]
    warnings: list[str]
    homes: list[Home]
    """Those of the entries, and of the cases that have no run here."""
    is_graded: bool = False
    """Whether the verdicts came from a result."""
    suite: Path | None = None
    """None for rows."""
    columns: Mapping[str, str] | None = None
    """For rows: the heading that each renamed column is read from."""
