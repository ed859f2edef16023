"""What a plan would cost, going by earlier runs of the same cases."""

from collections import Counter
from dataclasses import replace

from skilljudge.engine.job import Job, SharedJudge
from skilljudge.engine.results.replay import PlannedRuns
from skilljudge.judges.tally import JudgeTally, JudgeUsage
from skilljudge.runs.run import Arm
from skilljudge.runs.storage.earlier import EarlierRuns, earlier_runs
from skilljudge.runs.storage.saved import SavedRun
from skilljudge.runs.transcript import UNGRADED_ENDINGS
from skilljudge.suites.suite import Suite
from skilljudge.wording import list_names
from skilljudge.workflows.replay.replay import Replay
from skilljudge.workflows.run.plan import Plan

Earlier = dict[tuple[str, Arm], EarlierRuns]


def runs_to_go_by(suite: Suite, plan: Plan) -> Earlier:
    """Runs by another kind of agent or another model say little about the cost, so they are left out."""
    if not plan.runs:
        return {}
    now = plan.runs[0].record

    def is_alike(run: SavedRun) -> bool:
        # A run with no record was most likely made by the native harness, with the case's own model.
        agent, model = (run.record.agent, run.record.requested_model) if run.record else (None, None)
        return (agent or "claude", model) == (now.agent, now.requested_model)

    return earlier_runs(plan.out, suite.directory, {(each.case, each.arm) for each in plan.summary}, is_alike)


def with_agent_costs(plan: Plan, earlier: Earlier) -> tuple[PlannedRuns, ...]:
    return tuple(
        each.estimated(found.mean_cost(), len(found.runs), found.folder)
        if (found := earlier.get((each.case, each.arm)))
        else each
        for each in plan.summary
    )


def judge_estimate(plan: Plan, earlier: Earlier, job: Job) -> JudgeTally:
    """Price the judging of one earlier run for each planned one, with no cache, as new runs will not be in it."""
    if not job.settings.is_on:
        return JudgeTally()
    settings = replace(job.settings, dry_run=True, cache=False, offline=False, batch=False, max_cost_usd=None)
    cases, total, unknown = {case.name: case for case in plan.cases}, JudgeUsage(), set()
    for planned in plan.summary:
        case = cases[planned.case]
        if not (graders := [grader for grader in case.graders if grader.asks_a_judge]):
            continue
        found = earlier.get((planned.case, planned.arm))
        loaded = (each.load() for each in (found.runs if found else ()))
        if not (sample := next((run for run in loaded if run.ending not in UNGRADED_ENDINGS), None)):
            unknown.add(case.name)
            continue
        with Job(SharedJudge(settings, JudgeUsage()), {}, owns_judge=True) as trial:
            judged = Suite([case.model_copy(update={"graders": graders})])
            Replay.prepare(judged, {case.name: [sample]}, {}).grade(trial)
        total.judge_name = total.judge_name or trial.tally.name
        total.estimate.update(Counter({name: amount * planned.runs for name, amount in trial.usage.estimate.items()}))
    if unknown and total.judge_name:
        plan.warn(
            f"The judge's estimate leaves out runs with no earlier one to go by, of {list_names(sorted(unknown))}."
        )
    return total.tally(settings)
