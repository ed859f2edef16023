"""Which runs to make, and the folder that they go in."""

import contextlib
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from skilljudge.engine.engine import grade
from skilljudge.engine.results.replay import PlannedRuns
from skilljudge.errors import LoadError, UsageError
from skilljudge.runs.formats import read_transcript
from skilljudge.runs.formats.source import TranscriptSource
from skilljudge.runs.run import Arm
from skilljudge.runs.storage.record import RunRecord
from skilljudge.runs.storage.saved import ARMS, RECORD_FILE, TRACE_FILE, SavedRun, load_run
from skilljudge.runs.storage.saving import save_run
from skilljudge.runs.transcript import UNGRADED_ENDINGS, Ending, Transcript, apply_ending
from skilljudge.runs.workspace.base import Workspace
from skilljudge.suites.case import Case
from skilljudge.suites.names import slug
from skilljudge.suites.subject.locator import SubjectLocator
from skilljudge.wording import option

NOT_MADE = "This run has not been made. Make it with `skilljudge run --resume`."


@dataclass(frozen=True)
class PlannedRun:
    """One run of one case, and its folder."""

    case: Case
    folder: Path
    record: RunRecord
    """What is known before the run."""

    @property
    def arm(self) -> Arm:
        return self.record.arm or "with"


@dataclass
class Plan:
    """The runs that are still to be made. Each is saved as soon as it finishes."""

    out: Path
    runs: list[PlannedRun]
    warnings: list[str] = field(default_factory=list)
    chosen: dict[str, PlannedRun] = field(default_factory=dict)
    """A `with` run of each selected case, by name, even if none is still to be made."""
    case_folders: dict[str, str] = field(default_factory=dict)
    """The name of each case's folder, whether or not the case is selected."""
    _costs: dict[Path, float] = field(default_factory=dict)
    _placeholders: list[Path] = field(default_factory=list)

    @property
    def cases(self) -> list[Case]:
        return list({id(planned.case): planned.case for planned in self.runs}.values())

    @property
    def saved(self) -> int:
        return len(self._costs)

    @property
    def spent(self) -> float:
        return sum(self._costs.values())

    @property
    def summary(self) -> tuple[PlannedRuns, ...]:
        counts = Counter((planned.case.name, planned.arm) for planned in self.runs)
        return tuple(PlannedRuns(case=case, arm=arm, runs=runs) for (case, arm), runs in counts.items())

    def reserve(self) -> None:
        """Save a broken placeholder for each run, so that a half-finished folder can never pass."""
        for planned in self.runs:
            if not planned.folder.exists():
                record = planned.record.model_copy(update={"ending": "broken", "ending_detail": NOT_MADE})
                save_run(planned.folder, record)
                self._placeholders.append(planned.folder)

    def discard_if_empty(self) -> None:
        """Remove the placeholders if no run was made, or they would hide the last real results from `replay`."""
        if not self.saved and self.out.is_dir() and not any(self.out.rglob(TRACE_FILE)):
            for folder in self._placeholders:
                shutil.rmtree(folder, ignore_errors=True)
                with contextlib.suppress(OSError):  # A folder that is not empty is kept.
                    for above in folder.parents[:3]:
                        above.rmdir()

    def save(
        self,
        planned: PlannedRun,
        trace: bytes | None,
        *,
        ending: Ending | None = None,
        detail: str | None = None,
        workspace: Workspace | None = None,
        files_before: Iterable[str] | None = None,
        cost_usd: float | None = None,
    ) -> None:
        transcript = (
            Transcript.broken("No agent started.") if trace is None else read_transcript(TranscriptSource(trace))
        )
        if ending:
            apply_ending(transcript, ending, detail)
        cost = transcript.usage.cost_usd if cost_usd is None else cost_usd
        is_new = planned.folder not in self._costs
        self._costs[planned.folder] = cost or 0
        if is_new and transcript.ending == "broken" and SavedRun.in_folder(planned.folder).ending == "incomplete":
            self.warn(f"{planned.case.name}: an incomplete run is kept, as its redo broke. {transcript.ending_detail}")
            return
        measured = {
            "ending": transcript.ending,
            "ending_detail": transcript.ending_detail,
            "model": transcript.model,
            "cli_version": transcript.cli_version,
            "cost_usd": cost,
        }
        record = RunRecord.model_validate(planned.record.model_dump() | measured)
        save_run(planned.folder, record, trace, workspace, files_before, partial(_deterministic_outcomes, planned.case))

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)


def cost_limit_message() -> str:
    return f"The runs stopped at {option('max_cost_usd')}. Make the others with {option('resume', True)}."


def _deterministic_outcomes(case: Case, folder: Path) -> dict[str, str]:
    """The outcome for each grader's fingerprint on a run folder, without the judge."""
    outcomes = {verdict.grader: verdict.outcome for verdict in grade(case, load_run(folder), judge=False).verdicts}
    return {grader.fingerprint: outcomes.get(grader.name or "", "skipped") for grader in case.graders}


def folder_names(cases: Sequence[Case]) -> list[str]:
    """A distinct folder name for each case. No case gets the name of an arm."""
    taken = Counter(ARMS.keys())
    names = []
    for case in cases:
        name = slug(case.name)
        while taken[name]:
            taken[name] += 1
            name = f"{name}-{taken[name]}"
        taken[name] += 1
        names.append(name)
    return names


def still_to_make(runs: Sequence[PlannedRun], subjects: SubjectLocator) -> list[PlannedRun]:
    """The runs that are missing, broken or incomplete. Raises UsageError if the saved ones had other inputs."""
    for folder, planned in {planned.folder.parents[1]: planned for planned in runs}.items():
        for path in sorted(folder.glob(f"*/[!.]*/{RECORD_FILE}")):
            _require_unchanged(path, planned, subjects)
    return [planned for planned in runs if SavedRun.in_folder(planned.folder).load().ending in UNGRADED_ENDINGS]


def _require_unchanged(path: Path, planned: PlannedRun, subjects: SubjectLocator) -> None:
    try:
        earlier = RunRecord.read(path)
    except LoadError:
        return  # It counts as broken, and is made again.
    must_match = {
        "agent": "the kind of agent",
        "case_hash": f"its prompt, its settings, {option('allow_tools')} or {option('agent_command')}",
        "fixtures_hash": "its fixtures",
        "requested_model": option("model"),
    }
    changed = [what for key, what in must_match.items() if getattr(earlier, key) != getattr(planned.record, key)]
    if not subjects.matches(subjects.for_case(planned.case), earlier):
        changed.append("the subject")
    if changed and earlier.ending not in UNGRADED_ENDINGS:
        raise UsageError(
            f"Cannot resume: {changed[0]} changed since {path.parent} was made for {planned.case.name}. "
            "Start a new folder."
        )
