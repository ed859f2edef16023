"""Making runs with `claude plugin eval`, which has the sandbox, the mocks, the history and both arms."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from skilljudge.process import scratch_folder
from skilljudge.runs.native_results import NativeResult, NativeRun, kept_workspace
from skilljudge.runs.run import Arm
from skilljudge.runs.transcript import Transcript
from skilljudge.runs.workspace import SavedWorkspace
from skilljudge.workflows.live.harness import MAX_CONCURRENCY, Harness, unseal
from skilljudge.workflows.live.options import DEFAULT_CONCURRENCY, RunOptions
from skilljudge.workflows.live.plan import Plan, Slot
from skilljudge.workflows.live.staging import TAG, Stage, Subjects

_Batch = dict[str, dict[Arm, list[Slot]]]
"""By the name that a case is staged under, its slots in each arm."""

_STOPS = {
    "auth_failed": "Claude Code's credentials were refused, so the other runs were not made. Log in, and use --resume.",
    "cost_ceiling": "The runs stopped at --max-cost-usd. Make the others with --resume.",
}


async def make_runs(plan: Plan, subjects: Subjects, options: RunOptions, report: Callable[[int], None]) -> None:
    import asyncio

    harness = await asyncio.to_thread(Harness.find)
    for arms, batch in _batches(plan):
        with scratch_folder() as folder:
            stage = Stage(folder, subjects, with_subject="with" in arms)
            for name, slots in batch.items():
                first = slots[arms[0]]
                stage.add(first[0].case, name, len(first))
            collector = _Collector(plan, batch, arms, stage)
            arguments = _arguments(stage, arms, batch, options, plan.spent)
            await harness.run(stage.root, arguments, collector.collect, collector.counting(report))
        if collector.stopped:
            plan.warn(_STOPS.get(collector.stopped, f"The native harness stopped early ({collector.stopped})."))
            return


def _batches(plan: Plan) -> Iterator[tuple[tuple[Arm, ...], _Batch]]:
    """The harness runs both arms equally often, so what is left over of either goes in a batch of its own."""
    by_case: _Batch = defaultdict(lambda: {"with": [], "without": []})
    for slot in plan.slots:
        by_case[f"case-{slot.folder.parents[1].name}"][slot.arm].append(slot)
    batches: dict[tuple[Arm, ...], _Batch] = {("with", "without"): {}, ("with",): {}, ("without",): {}}
    for name, slots in by_case.items():
        if pairs := min(map(len, slots.values())):
            batches["with", "without"][name] = {arm: own[:pairs] for arm, own in slots.items()}
        for arm, own in slots.items():
            if own[pairs:]:
                batches[(arm,)][name] = {arm: own[pairs:]}
    return ((arms, batch) for arms, batch in batches.items() if batch)


def _arguments(stage: Stage, arms: tuple[Arm, ...], batch: _Batch, options: RunOptions, spent: float) -> list[str]:
    concurrency = min(options.get("concurrency", DEFAULT_CONCURRENCY), MAX_CONCURRENCY)
    arguments = ["--eval-dir", stage.evals.as_posix(), "--tag", TAG, "--concurrency", str(concurrency)]
    arguments += ["--ablation", "with-without" if len(arms) == 2 else "none"]
    firsts = [slots[arms[0]] for slots in batch.values()]
    if len(counts := {len(slots) for slots in firsts}) == 1:
        arguments += ["--runs", str(counts.pop())]
    if model := options.get("model"):
        arguments += ["--model", model]
    if (limit := options.get("max_cost_usd")) is not None:
        arguments += ["--max-cost-usd", f"{max(limit - spent, 0):.6f}"]
    if options.get("trust_plugin"):
        arguments.append("--trust-plugin")
    # Input files are put in place by a script of ours. A suite's own is staged only if the user passed --scaffold.
    if options.get("scaffold") or any(slots[0].case.input_files for slots in firsts):
        arguments.append("--scaffold")
    if tools := options.get("allow_tools"):
        arguments += ["--allow-tools", *tools]
    return arguments


class _Collector:
    def __init__(self, plan: Plan, batch: _Batch, arms: tuple[Arm, ...], stage: Stage) -> None:
        self._plan, self._batch, self._arms, self._stage = plan, batch, arms, stage
        self.stopped: str | None = None

    def counting(self, report: Callable[[int], None]) -> Callable[[int], None]:
        earlier = self._plan.saved
        return lambda finished: report(earlier + finished)

    def collect(self, result: NativeResult, messages: str) -> None:
        self.stopped = result.partial_reason
        for case in result.cases:
            for arm, attempts in case.arms.items():
                slots = self._batch.get(case.name, {}).get(arm if len(self._arms) == 2 else self._arms[0], [])
                for slot, attempt in zip(slots, attempts, strict=False):
                    if attempt.error != "interrupted":
                        self._save(slot, attempt)
        for name in self._batch.keys() - {case.name for case in result.cases} if not self.stopped else ():
            said = " ".join(line.strip() for line in messages.splitlines() if name.removeprefix("case-") in line)
            self._plan.warn(f"The native harness did not run {name.removeprefix('case-')}. {said[:500]}")

    def _save(self, slot: Slot, attempt: NativeRun) -> None:
        ending, detail = attempt.ending
        trace = Path(attempt.trace_path)
        if not attempt.trace_path or not trace.is_file():
            self._plan.save(slot, None, ending=ending or "broken", detail=detail or attempt.error)
            return
        kept = trace.parents[1]
        unseal(kept)
        folder, listing = kept_workspace(kept, []), self._stage.listings / kept.name
        before = (
            [os.fsdecode(name)[2:] for name in listing.read_bytes().split(b"\0") if name] if listing.exists() else None
        )
        data = trace.read_bytes()
        if not data and not ending:
            ending, detail = "broken", attempt.error
        self._plan.save(
            slot,
            data,
            ending=ending,
            detail=detail,
            workspace=SavedWorkspace(folder, Transcript("unread"), None) if folder else None,
            files_before=before,
            cost_usd=attempt.cost_usd,
        )
