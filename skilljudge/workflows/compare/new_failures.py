"""Finding the cases and queries that passed in a baseline and fail now, and deciding what extra runs say of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import get_args

from skilljudge.engine.results.comparison import Comparison
from skilljudge.engine.results.new_failures import NewFailures, Status, Suspect
from skilljudge.engine.results.rates import Counts
from skilljudge.engine.scoring import Score, mean, outcome_of
from skilljudge.models import Outcome
from skilljudge.wording import counted, list_names
from skilljudge.workflows.compare.compare import compare_sides
from skilljudge.workflows.compare.sides import UNKNOWN, QueryRow, Sample, Side

MAX_EXTRA_RUNS = 6
FAILURES_TO_CONFIRM = 4
"""Most of the extra runs. At a threshold of 1, one bad run fails a case, and would confirm any that is a bit flaky."""
_USUAL_TRIGGER_THRESHOLD = 0.5
_JUST_ABOVE = 1e-6


@dataclass(eq=False)
class SuspectRuns:
    """One case, or one query and skill, with its scores on both sides and in the extra runs so far."""

    name: str
    threshold: float
    """The mean score that passes. Both sides are held to the same one, so that raising it breaks nothing."""
    before: Sequence[Score]
    now: Sequence[Score]
    skill: str | None = None
    position: int = 0
    """For a query: its place in the result."""
    extra: list[Score] = field(default_factory=list)
    why_error: str | None = None
    why_failed: str | None = None

    def outcome(self, scores: Sequence[Score]) -> Outcome:
        return outcome_of(mean(scores) or UNKNOWN, self.threshold)

    @property
    def is_new_failure(self) -> bool:
        return (self.outcome(self.before), self.outcome(self.now)) == ("pass", "fail")

    @property
    def status(self) -> Status:
        if not self.is_new_failure:
            return "error"
        return self._settled_by(self.extra) if self.extra else "unconfirmed"

    @property
    def runs_needed(self) -> int:
        """The fewest more runs that could settle it, or 0 if it is settled or none could."""
        for count in range(MAX_EXTRA_RUNS - len(self.extra) + 1):
            if any(self._settled_by([*self.extra, *[Score(end, end)] * count]) != "error" for end in (0, 1)):
                return count
        return 0

    def _settled_by(self, extra: Sequence[Score]) -> Status:
        """Only the extra runs count, as the first ones were picked for being bad. Those not yet made are unknown."""
        scores = [*extra, *[UNKNOWN] * (MAX_EXTRA_RUNS - len(extra))]
        together, counts = self.outcome(scores), self._counts(scores)
        if together == "pass" or counts.runs - counts.passed < FAILURES_TO_CONFIRM:
            return "cleared"
        failed = counts.runs - counts.passed - counts.errors
        return "confirmed" if together == "fail" and failed >= FAILURES_TO_CONFIRM else "error"

    def _counts(self, scores: Sequence[Score]) -> Counts:
        outcomes = [outcome_of(score, self.threshold) for score in scores]
        return Counts(passed=outcomes.count("pass"), runs=len(outcomes), errors=outcomes.count("error"))

    def as_suspect(self) -> Suspect:
        status = self.status
        explanation = self.why_failed if status == "confirmed" else None
        if status == "error" and self.extra:
            explanation = f"Too few of the extra runs could be made and graded. {self.why_error or ''}".rstrip()
        elif status == "error":
            side = "now" if self.outcome(self.now) == "error" else "in the baseline"
            explanation = f"Too few runs were graded to tell whether it passes {side}."
        return Suspect(
            case=self.name,
            skill=self.skill,
            status=status,
            baseline=self._counts(self.before),
            candidate=self._counts(self.now),
            extra=self._counts(self.extra) if self.extra else None,
            explanation=explanation,
        )


def find_suspects(before: Side, after: Side) -> list[SuspectRuns]:
    """What did not fail in the baseline and does not pass now."""
    names = (name for name in {**after.samples, **before.samples} if before.covers(name) and after.covers(name))
    pairs = ((name, before.samples.get(name, Sample()), after.samples.get(name, Sample())) for name in names)
    candidates = (each for pair in pairs for each in _by_skill(*pair))
    return [each for each in candidates if each.outcome(each.before) != "fail" and each.outcome(each.now) != "pass"]


def may_become_suspect(baseline: Side, name: str) -> bool:
    sample = baseline.samples.get(name)
    return sample is not None and any(each.outcome(each.before) == "pass" for each in _by_skill(name, sample, sample))


def unchecked_warnings(before: Side, after: Side) -> Iterator[str]:
    """What passed and has no partner now may have been renamed, and be failing under its new name."""
    lost = []
    for name, old in before.samples.items():
        new = after.samples.get(name, Sample())
        paired = {id(row.scores) for row, _ in _paired_rows(old.rows, new.rows)}
        for each in _by_skill(name, old, old):
            is_lost = not after.covers(name) or (new.rows and id(each.before) not in paired)
            if is_lost and each.outcome(each.before) == "pass":
                lost.append(f"{name} for {each.skill}" if each.skill else name)
    if lost:
        yield (
            f"Not checked for new failures: {list_names(lost)} passed in the baseline, and {after.name} has no such "
            "case or query. One that was renamed or reworded needs a new baseline."
        )


def _by_skill(name: str, before: Sample, after: Sample) -> Iterator[SuspectRuns]:
    threshold = before.threshold if after.threshold is None else after.threshold
    if not after.rows:
        yield SuspectRuns(name, 1 if threshold is None else threshold, before.scores, after.scores)
        return
    threshold = _USUAL_TRIGGER_THRESHOLD if threshold is None else threshold
    if not after.should_trigger:  # It passes when it fires less often than the threshold.
        threshold = min(1 - threshold + _JUST_ABOVE, 1)
    for old, new in _paired_rows(before.rows, after.rows):
        skill = new.skill if len(after.rows) > 1 else None
        yield SuspectRuns(name, threshold, old.scores, new.scores, skill, new.position)


def _paired_rows(before: Sequence[QueryRow], after: Sequence[QueryRow]) -> Iterator[tuple[QueryRow, QueryRow]]:
    """A query may be tried against several skills, and those that behave must not hide one that does not."""
    unpaired = list(before)
    for new in after:
        for old in unpaired:
            if len(before) == len(after) == 1 or old.skill == new.skill or None in (old.skill, new.skill):
                unpaired.remove(old)
                yield old, new
                break


def summarise(candidates: Sequence[SuspectRuns]) -> NewFailures:
    suspects = sorted((each.as_suspect() for each in candidates), key=lambda each: get_args(Status).index(each.status))
    seen = {suspect.status for suspect in suspects}
    outcome: Outcome = "fail" if seen & {"confirmed", "unconfirmed"} else "error" if "error" in seen else "pass"
    return NewFailures(outcome=outcome, suspects=tuple(suspects))


def compare_without_extra_runs(before: Side, after: Side, finds_new_failures: bool) -> Comparison:
    """For a command that cannot make runs, so that any new failure stays unconfirmed."""
    comparison = compare_sides(before, after)
    if not finds_new_failures:
        return comparison
    found = summarise(find_suspects(before, after))
    count = sum(suspect.status == "unconfirmed" for suspect in found.suspects)
    answer = f"{counted(count, 'new failure')} may be bad luck" if count else "it rests on the given runs alone"
    warning = f"This answer is unconfirmed: {answer}. Only `run` and a measured `triggers` make more runs to check."
    warnings = (*comparison.warnings, *unchecked_warnings(before, after), warning)
    return comparison.model_copy(update={"new_failures": found, "warnings": warnings})
