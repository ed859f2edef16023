"""Making runs with `claude plugin eval`, which provides the sandbox, the mocks, the history and both arms."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator

from skilljudge.claude_code.harness import MAX_CONCURRENCY, Harness
from skilljudge.claude_code.staging import TAG, Stage
from skilljudge.process import temporary_folder
from skilljudge.runs.run import Arm
from skilljudge.suites.subject.locator import SubjectLocator
from skilljudge.wording import option
from skilljudge.workflows.run.collecting import Batch, Collector
from skilljudge.workflows.run.options import DEFAULT_CONCURRENCY, RunOptions
from skilljudge.workflows.run.plan import Plan
from skilljudge.workflows.run.preflight import withheld


async def make_runs(plan: Plan, subjects: SubjectLocator, options: RunOptions, report: Callable[[int], None]) -> None:
    harness = await asyncio.to_thread(Harness.find)
    for arms, batch in _batches(plan):
        with temporary_folder() as folder:
            stage = Stage(folder, subjects, with_subject="with" in arms, has_shell="Bash" not in withheld(options))
            for name, runs in batch.items():
                first = runs[arms[0]]
                stage.add(first[0].case, name, len(first))
            collector = Collector(plan, batch, stage.listings, report)
            arguments = _arguments(stage, arms, batch, options, plan.spent)
            await harness.run(stage.root, arguments, collector.collect, collector.save_finished, collector.is_stopped)
        for tool in sorted(collector.tools_tried.intersection(withheld(options))):
            fix = f"If it needs that, pass {option('allow_tools', [tool])}."
            plan.warn(f"The agent tried {tool}, which was not granted. {fix}")
        if (mocks := sum(collector.mock_costs.values())) >= 0.005:
            plan.warn(f"The model that plays the mocks cost ${mocks:,.2f}, which the agent's cost leaves out.")
        if collector.stopped:
            plan.warn(collector.stopped)
            return


def _batches(plan: Plan) -> Iterator[tuple[tuple[Arm, ...], Batch]]:
    """The harness runs both arms equally often, so one arm's extra runs go in a batch of their own."""
    by_case: Batch = defaultdict(lambda: {"with": [], "without": []})
    for planned in plan.runs:
        by_case[f"case-{planned.folder.parents[1].name}"][planned.arm].append(planned)
    batches: dict[tuple[Arm, ...], Batch] = {("with", "without"): {}, ("with",): {}, ("without",): {}}
    for name, runs in by_case.items():
        if pairs := min(map(len, runs.values())):
            batches["with", "without"][name] = {arm: own[:pairs] for arm, own in runs.items()}
        for arm, own in runs.items():
            if own[pairs:]:
                batches[(arm,)][name] = {arm: own[pairs:]}
    return ((arms, batch) for arms, batch in batches.items() if batch)


def _arguments(stage: Stage, arms: tuple[Arm, ...], batch: Batch, options: RunOptions, spent: float) -> list[str]:
    concurrency = min(options.get("concurrency", DEFAULT_CONCURRENCY), MAX_CONCURRENCY)
    arguments = ["--eval-dir", stage.evals.as_posix(), "--tag", TAG, "--concurrency", str(concurrency)]
    arguments += ["--ablation", "with-without" if len(arms) == 2 else "none"]
    first_arms = [runs[arms[0]] for runs in batch.values()]
    if len(counts := {len(runs) for runs in first_arms}) == 1:
        arguments += ["--runs", str(counts.pop())]
    if model := options.get("model"):
        arguments += ["--model", model]
    if (limit := options.get("max_cost_usd")) is not None:
        arguments += ["--max-cost-usd", f"{max(limit - spent, 0):.6f}"]
    if options.get("trust_plugin"):
        arguments.append("--trust-plugin")
    # Our own script copies the input files. A suite's script is staged only if the user allowed scaffolds.
    if options.get("scaffold") or any(runs[0].case.input_files or runs[0].case.input_texts for runs in first_arms):
        arguments.append("--scaffold")
    if tools := options.get("allow_tools"):
        arguments += ["--allow-tools", *tools]
    return arguments
