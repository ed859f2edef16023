"""Counting judge calls and their cost: the running totals, and the tally that a result holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from skilljudge.judges.options import JudgeSettings
from skilljudge.models import Record, Text, optional


class Estimate(Record):
    """The judge calls that a dry run would have made, and their cost."""

    calls: int
    """If the votes agree."""
    calls_max: int
    """If every vote is needed."""
    cost_usd: float | None
    """None if the price is unknown."""
    cost_usd_max: float | None


class JudgeTally(Record):
    """The judge calls that a job paid for, and the votes that it reused."""

    calls: int = 0
    cached: int = 0
    """Votes that came from the cache, or from an identical request in the same job."""
    cost_usd: float | None = 0
    """None if a call's price is unknown."""
    name: Text | None = optional()
    """`BACKEND:MODEL`, if a judge was used."""
    votes: int | None = optional()
    estimate: Estimate | None = optional()

    @classmethod
    def total(cls, tallies: Sequence["JudgeTally"]) -> "JudgeTally":
        """The sum over several judges."""
        if len(tallies) < 2:
            return tallies[0] if tallies else cls()
        estimates = [tally.estimate for tally in tallies if tally.estimate]
        estimate = {
            field: sum_if_known([getattr(each, field) for each in estimates]) for field in Estimate.model_fields
        }
        return cls(
            calls=sum(tally.calls for tally in tallies),
            cached=sum(tally.cached for tally in tallies),
            cost_usd=sum_if_known([tally.cost_usd for tally in tallies]),
            name=", ".join(tally.name or "" for tally in tallies),
            votes=tallies[0].votes,
            estimate=Estimate.model_validate(estimate) if estimates else None,
        )


def sum_if_known(amounts: Sequence[float | None]) -> float | None:
    return None if None in amounts else sum(amount or 0 for amount in amounts)


_MAX_WARNINGS = 100


@dataclass
class JudgeUsage:
    """The totals of an engine, or of one call to it. What is added to a call's is added to its engine's too."""

    parent: "JudgeUsage | None" = None
    judge_name: str | None = None
    calls: int = 0
    cached: int = 0
    spent: float = 0
    """What counts toward the cost limit, in USD."""
    has_unknown_cost: bool = False
    estimate: Counter[str] = field(default_factory=Counter)
    """In a dry run, the fields of an `Estimate`."""
    warnings: tuple[str, ...] = ()
    can_skip_judge: bool = False
    """Whether the call is of any use without a judge, as grading is and tuning is not."""

    def add(self, *, calls: int = 0, cached: int = 0, spent: float = 0, is_priced: bool = True) -> None:
        self.calls += calls
        self.cached += cached
        self.spent += spent
        self.has_unknown_cost |= not is_priced
        if self.parent:
            self.parent.add(calls=calls, cached=cached, spent=spent, is_priced=is_priced)

    def add_estimate(self, least: int, most: int, costs: tuple[float, float] | None) -> None:
        """Count the fewest and the most calls that a dry run did not make, and what each number would cost."""
        priced = {"unpriced": 1} if costs is None else {"cost_usd": costs[0], "cost_usd_max": costs[1]}
        self.estimate.update({"calls": least, "calls_max": most, **priced})
        if self.parent:
            self.parent.add_estimate(least, most, costs)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings = (*self.warnings, message)[-_MAX_WARNINGS:]
        if self.parent:
            self.parent.warn(message)

    def tally(self, settings: JudgeSettings) -> JudgeTally:
        if self.judge_name is None:
            return JudgeTally()
        estimate: dict[str, float | None] = {name: self.estimate[name] for name in Estimate.model_fields}
        if self.estimate["unpriced"]:
            estimate |= {"cost_usd": None, "cost_usd_max": None}
        return JudgeTally(
            calls=self.calls,
            cached=self.cached,
            cost_usd=None if self.has_unknown_cost else round(self.spent, 9),
            name=self.judge_name,
            votes=settings.votes,
            estimate=Estimate.model_validate(estimate) if settings.dry_run else None,
        )
