"""Comparing a live job with its baseline, and making extra runs of what newly fails."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

from skilljudge.engine.results.comparison import Comparison
from skilljudge.engine.results.replay import PlannedRuns, ReplayResult
from skilljudge.engine.results.triggers import TriggerResult
from skilljudge.engine.scoring import Score
from skilljudge.errors import UsageError
from skilljudge.models import portable_path
from skilljudge.wording import option
from skilljudge.workflows.compare.new_failures import (
    MAX_EXTRA_RUNS,
    SuspectRuns,
    compare_without_extra_runs,
    find_suspects,
    may_become_suspect,
    summarise,
    unchecked_warnings,
)
from skilljudge.workflows.compare.sides import Side, side_of, side_of_result

EXTRA_RUNS_FOLDER = ".confirming"
"""In a folder of runs. Nothing that looks for runs enters a hidden folder, so these never join the others."""

Live = TypeVar("Live", ReplayResult, TriggerResult)


class ExtraRun(NamedTuple):
    """One extra run, graded."""

    score: Score
    explanation: str = ""
    """Why it failed, or could not be graded."""
    source: str | None = None
    """Where it is saved. None if it was never started."""
    cost_usd: float | None = None


MakeRuns = Callable[[Mapping[SuspectRuns, range]], Awaitable[Mapping[SuspectRuns, Sequence[ExtraRun]]]]
"""Makes and grades each suspect's extra runs of those numbers."""


class NotComparableError(UsageError):
    """The runs were made and graded, but cannot be compared with the baseline."""

    def __init__(self, message: str, result: ReplayResult | TriggerResult) -> None:
        super().__init__(message)
        self.result = result


@dataclass(frozen=True)
class Gate:
    """A job's baseline, and whether to look for new failures."""

    baseline: Side
    finds_new_failures: bool

    @classmethod
    def from_options(cls, options: Mapping[str, Any], gives: str) -> "Gate | None":
        """Raises LoadError or UsageError for a baseline that cannot work, so call it before anything is paid for."""
        if (given := options.get("baseline")) is None:
            if options.get("fail_on"):
                raise UsageError(f"{option('fail_on')} gates a comparison, so add {option('baseline')}.")
            return None
        baseline = given if isinstance(given, Side) else side_of(given, "the baseline")
        if baseline.measures != gives:
            raise UsageError(f"{option('baseline')} holds {baseline.measures}, and this gives {gives}.")
        return cls(baseline, options.get("fail_on") == "new-failure")

    async def check(self, result: Live, make_runs: MakeRuns | None = None, folder: Path | None = None) -> Live:
        """The result with its comparison. Without `make_runs`, new failures stay unconfirmed."""
        try:
            now = side_of_result(result, "this result")
            comparison = compare_without_extra_runs(self.baseline, now, self.finds_new_failures and not make_runs)
        except UsageError as error:
            raise NotComparableError(str(error), result) from error
        if self.finds_new_failures and make_runs:
            comparison = await with_confirmed_failures(comparison, self.baseline, now, make_runs, folder)
        return result.model_copy(update={"comparison": comparison})

    def with_estimate(self, result: Live, names: Mapping[str, str]) -> Live:
        """A dry run's result, with the most that it could add. `names` maps planned names to those of a comparison."""
        if not self.finds_new_failures:
            return result
        known = {
            p.case: p.cost_usd / p.runs for p in result.planned or () if p.arm == "with" and p.cost_usd is not None
        }
        planned = []
        for case, name in names.items():
            if may_become_suspect(self.baseline, name):
                costs = [known[case]] if case in known else self.baseline.samples[name].costs
                cost = round(fmean(costs) * MAX_EXTRA_RUNS, 9) if costs else None
                planned.append(PlannedRuns(case=case, arm="with", runs=MAX_EXTRA_RUNS, cost_usd=cost))
        return result.model_copy(update={"planned_extra": tuple(planned)})


async def with_confirmed_failures(
    comparison: Comparison, before: Side, after: Side, make_runs: MakeRuns, folder: Path | None = None
) -> Comparison:
    """Run each suspect again, in rounds, until it is settled. If the whole is worse, no run could change the answer."""
    suspects = find_suspects(before, after)
    unsettled = [each for each in suspects if each.is_new_failure and comparison.outcome != "worse"]
    costs: dict[str, float | None] = {}
    while wanted := {
        each: range(len(each.extra) + 1, len(each.extra) + 1 + count)
        for each in unsettled
        if (count := each.runs_needed)
    }:
        for suspect, runs in (await make_runs(wanted)).items():
            suspect.extra += [run.score for run in runs]
            costs |= {run.source: run.cost_usd for run in runs if run.source}
            reasons = {suspect.outcome([run.score]): run.explanation for run in reversed(runs)}
            suspect.why_error = suspect.why_error or reasons.get("error")
            suspect.why_failed = suspect.why_failed or reasons.get("fail")
            if len(runs) > 1 and reasons.keys() == {"error"}:  # An outage, or the cost limit.
                unsettled.remove(suspect)
    known = [cost for cost in costs.values() if cost is not None]
    made = {
        "extra_runs": len(costs),
        "cost_usd": round(sum(known), 9) if known and len(known) == len(costs) else None,
        "folder": portable_path(str(folder)) if folder and costs else None,
    }
    found, warnings = summarise(suspects).model_copy(update=made), unchecked_warnings(before, after)
    return comparison.model_copy(update={"new_failures": found, "warnings": (*comparison.warnings, *warnings)})
