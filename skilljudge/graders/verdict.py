"""What a grader says about a run."""

from typing import TYPE_CHECKING, Literal

from skilljudge.errors import GradingError
from skilljudge.judges.vote import Vote
from skilljudge.models import Outcome, Record, Share, Text, optional, without_surrogates


class CriterionVerdict(Record):
    """What the judge said about one criterion."""

    text: Text
    section: Text | None = None
    """The file that the criterion is about, if it stands under `## File:`."""
    heading: Text | None = optional()
    """The headings and lead-in of its list, with which `text` starts."""
    weight: float = 1
    """Below 0 for a penalty. Its outcome, credit and votes then pass if the work is free of the fault."""
    required: bool = False
    outcome: Literal["pass", "partial", "fail", "error"]
    credit: float
    """1 for a pass, 0.5 for partial credit and 0 for a fail, with each `error` vote counted as a fail."""
    credit_max: float
    """The same, with each `error` vote counted as a pass."""
    explanation: Text = ""
    cause: str | None = optional()
    cuts: tuple[str, ...] | None = optional()
    """What was shortened to fit the judge's model."""
    votes: tuple[Vote, ...] = ()

    @property
    def requirement(self) -> str:
        """The text, worded so that `pass` means that it is met."""
        return as_requirement(self.text, self.weight)


class MatchPosition(Record):
    """Where a pattern's match is. The text around it finds it again if masking has moved it."""

    target: Text
    """What was searched, as the explanation names it: `the reply`, a file's path, `$.command of Bash call 2`."""
    start: int
    """In characters, from 0."""
    end: int
    before: Text
    after: Text


class Verdict(Record):
    """One grader's outcome on one run, and why. In your own grader, return `Verdict.of(passed, explanation)`."""

    grader: Text = ""
    """The grader's name, which is filled in for you."""
    outcome: Outcome
    """`pass`, `fail`, `error` (it could not be graded) or `skipped`."""
    weight: float = 1
    """The grader's weight in the run's score."""
    scored: bool = True
    """False if it is shown but left out of the score."""
    explanation: Text = ""
    """Why, in a sentence or two."""
    cause: str | None = optional()
    """For an `error`: what broke, in a word that programs can match."""
    warning: Text | None = optional()
    """Why this outcome may not mean what the author expects, as for a check that could not have failed."""
    matched: Text | None = optional()
    """The text that a pattern found."""
    position: MatchPosition | None = optional()
    """Where it found that text."""
    files: tuple[Text, ...] | None = optional()
    """For a judged grader that did not pass: the paths and globs in its focus."""
    score: float | None = optional()
    """For a rubric: the share of the weight that was earned, less its penalties."""
    credit: Share | None = optional()
    """How much of the grader was met, from 0 to 1. If it is left out, a pass earns 1 and a fail 0."""
    credit_max: Share | None = optional()
    """The most that `credit` could be, if a part could not be graded."""
    criteria: tuple[CriterionVerdict, ...] | None = optional()
    """For a judged grader: the verdict and votes on each criterion."""
    judge: Text | None = optional()
    """For a grader that names its own `model`: the `BACKEND:MODEL` that judged it."""

    if not TYPE_CHECKING:

        def __new__(cls, /, **given: object) -> "Verdict":
            # Catches a mistyped keyword. Loading JSON passes no keywords, so a later release's fields are ignored.
            for key in given:
                if key not in cls.__pydantic_fields__:
                    raise TypeError(f"Verdict has no `{key}`. Give `outcome`, and say why in `explanation`.")
            return object.__new__(cls)

    @property
    def passages(self) -> list[str]:
        """What it points at in the run: the matched text, and those of the judge's quotes that are there."""
        votes = (vote for criterion in self.criteria or () for vote in criterion.votes)
        quotes = (quote for vote in votes for quote in vote.evidence if quote not in vote.unverified)
        return list(dict.fromkeys(filter(None, (self.matched, *quotes))))

    @classmethod
    def of(cls, passed: bool, explanation: str = "") -> "Verdict":
        """A pass or a fail."""
        fields = {"outcome": "pass" if passed else "fail", "explanation": explanation}
        verdict: Verdict = cls.__pydantic_validator__.validate_python(fields)  # Quicker than `cls(**fields)`.
        return verdict

    @classmethod
    def error(cls, cause: str, explanation: str) -> "Verdict":
        """The run could not be graded, which says nothing about the agent."""
        return cls(outcome="error", cause=cause, explanation=explanation)

    @classmethod
    def of_exception(cls, error: Exception) -> "Verdict":
        """The `error` verdict for something that was raised while grading."""
        if isinstance(error, GradingError):
            return cls.error(error.cause, error.message)
        return cls.error("grader_crashed", f"The grader raised {type(error).__name__}: {error}")


def as_requirement(text: str, weight: float) -> str:
    """Beside `pass`, a penalty's own text would seem to say that the fault is there."""
    return f"Avoids the penalty [{weight:g}]: {text}" if weight < 0 else text


def with_warning(verdict: Verdict, warning: str | None) -> Verdict:
    """The verdict, with the warning if there is one."""
    return verdict.model_copy(update={"warning": without_surrogates(warning)}) if warning else verdict
