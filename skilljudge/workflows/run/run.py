"""`run`: make the runs, save them, and grade them as `replay` does."""

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Unpack, cast

from skilljudge.concurrency import run_in_thread, run_sync
from skilljudge.engine.engine import AGENT_OPTIONS, Engine, start_job
from skilljudge.engine.job import Job
from skilljudge.engine.options import threshold_of
from skilljudge.engine.results.about import About
from skilljudge.engine.results.replay import RESULT_FILE, ReplayResult
from skilljudge.errors import LoadError, UsageError
from skilljudge.files import StrPath
from skilljudge.judges.options import JudgeSettings
from skilljudge.models import portable_path, write_record
from skilljudge.runs.run import Arm
from skilljudge.runs.storage.claiming import claim_results_folder
from skilljudge.runs.storage.ignored import git_ignore_warning
from skilljudge.runs.storage.record import RunRecord
from skilljudge.suites.case import Case
from skilljudge.suites.loading import read_suite
from skilljudge.suites.provenance import case_hash, fixtures_hash, prompt_hash, settings_hash
from skilljudge.suites.subject.answer_key import AnswerKey
from skilljudge.suites.subject.locator import SubjectLocator
from skilljudge.suites.subject.plugin import is_subject
from skilljudge.suites.suite import Suite
from skilljudge.wording import option
from skilljudge.workflows.compare.new_failures_gate import Gate
from skilljudge.workflows.replay.replay import Replay
from skilljudge.workflows.run import claude_agent, other_agents
from skilljudge.workflows.run.confirming import ExtraRuns
from skilljudge.workflows.run.estimating import judge_estimate, runs_to_go_by, with_agent_costs
from skilljudge.workflows.run.options import RunOptions
from skilljudge.workflows.run.plan import Plan, PlannedRun, folder_names, still_to_make
from skilljudge.workflows.run.preflight import check_options, grants, obstacles, unstarted_servers


def run(suite: Suite | StrPath, *, engine: Engine | None = None, **options: Unpack[RunOptions]) -> ReplayResult:
    """Run an agent on each case, save the runs, and grade them.

    Args:
        suite: A Suite, or its path.
        engine: Grade on this engine, and not on a new one. The judge's options then belong to the engine, and
            `concurrency` and `max_cost_usd` apply to the agent alone.

    Returns:
        Each case's outcome, score and graded runs, and the folder that holds the runs.

    Raises:
        LoadError: The suite could not be loaded.
        UsageError: The options cannot work together, or the agent or the judge cannot be started.
    """
    return run_sync(arun(suite, engine=engine, **options))


async def arun(suite: Suite | StrPath, *, engine: Engine | None = None, **options: Unpack[RunOptions]) -> ReplayResult:
    """The async form of `run`, with the same arguments, result and errors."""
    import asyncio

    job = start_job(engine, options, RunOptions, AGENT_OPTIONS)
    options = cast(RunOptions, job.options)
    check_options(options)
    whole = suite if isinstance(suite, Suite) else await asyncio.to_thread(read_suite, suite, options.get("skill"))
    if whole.problems:
        raise LoadError(whole.problems)
    resume, dry_run = options.get("resume", False), job.settings.dry_run or options.get("dry_run", False)
    # What is missing is worked out under the lock, or another job could make it in the meantime.
    with claim_results_folder("run", whole.directory, options.get("out"), resume=resume, dry_run=dry_run) as out:
        return await _run_in(out, whole, job, dry_run=dry_run)


async def _run_in(out: Path, whole: Suite, job: Job, *, dry_run: bool) -> ReplayResult:
    import asyncio

    settings, options = job.settings, cast(RunOptions, job.options)
    gate = await asyncio.to_thread(Gate.from_options, options, "graded runs")
    plan, subjects = await asyncio.to_thread(_plan, whole, out, settings, options)
    to_fix = obstacles(plan.cases, subjects, options)
    if dry_run:
        dry = await job.run_async(lambda: _dry_result(whole, plan, to_fix, job))
        return gate.with_estimate(dry, {name: name for name in plan.chosen}) if gate else dry
    if to_fix:
        raise UsageError("\n".join(to_fix))
    async with job:
        judge = (await run_in_thread(job.open_judge)).judge if settings.is_on else None
        preparing = None
        if (
            judge
            and not settings.offline
            and any(grader.asks_a_judge for case in plan.cases for grader in case.graders)
        ):
            preparing = asyncio.ensure_future(run_in_thread(job.prepare_judge))
            # With a key, preparing only imports the SDK. That takes a second or two, so the agent starts meanwhile.
            if not (judge.name.startswith("anthropic:") and os.environ.get("ANTHROPIC_API_KEY")):
                await preparing
        try:
            await _make(plan, subjects, options)
            if preparing:
                await preparing
        finally:
            if preparing:
                preparing.cancel()
        replay, result = await run_in_thread(lambda: _grade(whole, plan, subjects.override, job))
        if not gate:
            return result
        extra = ExtraRuns(plan, replay, subjects, job, _make)
        result = await gate.check(result, extra.make, extra.folder)
        warnings = dict.fromkeys((*result.warnings, *extra.warnings, *job.usage.warnings))
        result = result.model_copy(update={"judge": job.tally, "warnings": tuple(warnings)})
        await asyncio.to_thread(_save, result, plan.out, options.get("resume", False))
        return result


def _plan(suite: Suite, out: Path, settings: JudgeSettings, options: RunOptions) -> tuple[Plan, SubjectLocator]:
    override = Path(given) if (given := options.get("subject")) else None
    if override and not is_subject(override):
        raise UsageError(f"{option('subject')} {override} is neither a plugin nor a skill's folder.")
    subjects = SubjectLocator(suite, override, AnswerKey(suite, filter(None, [out, settings.cache_folder])))
    chosen = {id(case) for case in suite.select(options.get("cases", ()), options.get("tags", ())).cases}
    agent = "function" if options.get("agent") else "command" if options.get("agent_command") else "claude"
    planned, folders = [], list(zip(suite.cases, folder_names(suite.cases), strict=True))
    for case, name in folders:
        if id(case) not in chosen:
            continue
        plugins = tuple(subjects.for_case(case))
        record = RunRecord(
            case=case.name,
            agent=agent,
            requested_model=options.get("model"),
            prompt_hash=prompt_hash(case),
            case_hash=case_hash(case, options.get("agent_command") or grants(options)),
            fixtures_hash=fixtures_hash(case, suite),
            subject_hash=subjects.hash(plugins),
            cloned_subject_hash=subjects.cloned_hash(plugins),
            settings_hash=settings_hash(case),
        )
        limited = case.model_copy(update={"timeout_seconds": math.ceil(options.get("timeout") or case.timeout_seconds)})
        planned += [
            PlannedRun(limited, out / name / arm / str(number), record.model_copy(update={"arm": arm}))
            for arm in _arms(case, bool(plugins), agent, options.get("ablation"))
            for number in range(1, (options.get("runs") or case.runs) + 1)
        ]
    plan = Plan(out, still_to_make(planned, subjects) if options.get("resume") else planned)
    plan.chosen = {run.case.name: run for run in planned if run.arm == "with"}
    plan.case_folders = {case.name: name for case, name in folders}
    if agent == "claude":
        plan.warnings += unstarted_servers(plan.cases, subjects)
    return plan, subjects


def _arms(case: Case, has_subject: bool, agent: str, ablation: str | None) -> list[Arm]:
    """Two by default where the native harness has two."""
    if ablation == "with-without" and not has_subject and agent == "claude":
        raise UsageError(
            f"{case.name} tests no plugin or skill, so it has no `without` arm. Give one with {option('subject')}."
        )
    by_default = has_subject and agent == "claude" and not case.history_file
    return ["with", "without"] if ablation == "with-without" or (ablation is None and by_default) else ["with"]


def _dry_result(suite: Suite, plan: Plan, to_fix: list[str], job: Job) -> ReplayResult:
    earlier = runs_to_go_by(suite, plan)
    judge = judge_estimate(plan, earlier, job)
    return ReplayResult(
        kind="run",
        outcome="skipped",
        about=About.today(suite.path, Path(given) if (given := job.options.get("subject")) else suite.subject),
        threshold=threshold_of(job.options),
        judge=judge,
        folder=str(plan.out),
        planned=with_agent_costs(plan, earlier),
        warnings=(*map(str, suite.warnings), *plan.warnings, *to_fix),
        cases=(),
    )


async def _make(plan: Plan, subjects: SubjectLocator, options: RunOptions, stage: str = "Running") -> None:
    progress = options.get("progress")

    def report(finished: int) -> None:
        if progress:
            progress(stage, finished, len(plan.runs))

    if not plan.runs:
        return
    maker = other_agents if options.get("agent") or options.get("agent_command") else claude_agent
    report(0)
    plan.reserve()
    try:
        await maker.make_runs(plan, subjects, options, report)
    except BaseException:
        plan.discard_if_empty()
        raise


def _grade(suite: Suite, plan: Plan, subject: Path | None, job: Job) -> tuple[Replay, ReplayResult]:
    job.count_agent_cost(plan.spent)
    if ignored := git_ignore_warning(plan.out):
        plan.warn(ignored)
    resume = job.options.get("resume", False)
    found = Replay.prepare(suite, plan.out, {**job.options, "scaffold": False}, subject=subject, keep_unselected=resume)
    result = replace(found, warnings=[*found.warnings, *plan.warnings]).grade(job)
    result = result.model_copy(update={"kind": "run", "folder": portable_path(str(plan.out)), "planned": plan.summary})
    _save(result, plan.out, resume)
    return found, result


def _save(result: ReplayResult, folder: Path, resume: bool) -> None:
    write_record(folder / RESULT_FILE, _with_earlier_cases(result, folder) if resume else result)


def _with_earlier_cases(result: ReplayResult, folder: Path) -> ReplayResult:
    """A resumed job may be given one case of a suite, and the folder's result must still cover the others."""
    try:
        earlier = ReplayResult.read(folder / RESULT_FILE).cases
    except LoadError:
        return result
    cases = {case.name: case for case in (*earlier, *result.cases)}
    # A corrected rate is of the runs that were graded together, so it holds only if no case is added.
    return result if len(cases) == len(result.cases) else result.with_cases(cases.values())
