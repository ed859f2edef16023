"""`init --from`: a case for each distinct prompt in some transcripts, which are kept as its first runs."""

import contextlib
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from skilljudge.errors import LoadError, Problem, UsageError
from skilljudge.locks import locked
from skilljudge.masking import MASK, mask
from skilljudge.models import PathText, Record, Text
from skilljudge.parsing.load_log import LoadLog
from skilljudge.runs.storage.ignored import left_out_of_commits
from skilljudge.runs.storage.record import RunRecord
from skilljudge.runs.storage.saved import RECORD_FILE
from skilljudge.runs.transcript import UNGRADED_ENDINGS
from skilljudge.suites.case import Case
from skilljudge.suites.formats.native.discovery import has_cases
from skilljudge.suites.formats.native.suite import NoNativeCase, read_native
from skilljudge.suites.formats.recognition import suite_file_in
from skilljudge.suites.loading import read_any
from skilljudge.suites.names import is_case_folder, slug
from skilljudge.suites.subject.plugin import EVALS, is_subject, read_plugin
from skilljudge.suites.suite import Suite
from skilljudge.wording import counted, list_names, option
from skilljudge.workflows.init.cases import Destination, Destinations
from skilljudge.workflows.init.kept_runs import RunMover, fingerprint, kept_before, stage_run
from skilljudge.workflows.init.naming import case_names
from skilljudge.workflows.init.recorded import RecordedRun, recorded_runs
from skilljudge.workflows.init.task import Task, task_of

_RESULTS = Path("results", "imported")
"""Every import goes to the one folder, because `replay` and `review` read only one."""


class ImportedRun(Record):
    """A run that was kept, and where it came from."""

    source: PathText
    folder: PathText


class ImportedCase(Record):
    """A case that got runs."""

    name: Text
    is_new: bool
    has_graders: bool
    runs: tuple[ImportedRun, ...]


class LeftOutRun(Record):
    """A run for which no case could be made."""

    source: PathText
    reason: Text


class ImportedRuns(Record):
    """What `init --from` wrote."""

    schema_version: Literal[1] = 1
    kind: Literal["init_from"] = "init_from"
    suite: PathText
    folder: PathText
    """Where the runs are kept."""
    cases: tuple[ImportedCase, ...]
    already_kept: tuple[PathText, ...]
    left_out: tuple[LeftOutRun, ...]
    warnings: tuple[Text, ...]


def import_runs(
    path: Path,
    sources: Sequence[Path],
    *,
    columns: Mapping[str, str],
    prompt: str | None = None,
    name: str | None = None,
) -> ImportedRuns:
    """Add the runs to the suite at `path`, which need not exist yet. It replaces nothing.

    `prompt` is for the runs that record none, and `name` is for the new cases. Raises LoadError or UsageError, with
    nothing written, if an input cannot be read or no run can be kept.
    """
    log = LoadLog()
    evals = _evals_folder(path, log)
    runs = recorded_runs(sources, columns, log)
    try:
        with locked(evals), _staging_folder(evals) as staging:
            job = _Import(evals, staging, _existing_cases(evals), prompt)
            for recorded in runs:
                job.stage(recorded)
            if not job.staged and not job.already_kept:
                problems = [Problem(each.source, None, each.reason, "") for each in job.left_out]
                raise LoadError(problems or [Problem(str(sources[0]), None, "There are no runs here.", "")])
            cases = job.commit(name)
    except OSError as error:
        raise UsageError(f"Cannot write in {evals}: {error}. Check the path and its permissions.") from error
    return ImportedRuns(
        suite=str(evals),
        folder=str(evals / _RESULTS),
        cases=cases,
        already_kept=tuple(job.already_kept),
        left_out=tuple(job.left_out),
        warnings=tuple(mask(str(each)) for each in (*dict.fromkeys(log.warnings), *job.warnings())),
    )


def _evals_folder(path: Path, log: LoadLog) -> Path:
    if is_case_folder(path) and not is_subject(path):
        raise UsageError(f"{path} is one case. Give its suite.")
    if os.path.lexists(path) and not path.is_dir():
        raise UsageError(f"{path} is not a folder. Give a plugin, a skill or a folder for the suite.")
    is_a_suite = path.resolve().name == EVALS or (path.is_dir() and has_cases(path))
    return path if is_a_suite and not is_subject(path) else read_plugin(path, log).evals


def _existing_cases(evals: Path) -> Sequence[Case]:
    try:
        suite = read_native(evals)
    except NoNativeCase:
        if (file := suite_file_in(evals)) and isinstance(read_any(file), Suite):
            fix = "Give another folder, or first save that suite as a native one with `save_suite`."
            raise UsageError(f"New cases in {evals} would hide the suite in {file}. {fix}") from None
        return ()
    if suite and suite.problems:  # A case that does not load could be made a second time.
        raise LoadError(suite.problems)
    return suite.cases if suite else ()


@contextlib.contextmanager
def _staging_folder(evals: Path) -> Iterator[Path]:
    """A hidden folder under results/, where neither cases nor runs are looked for."""
    folder = evals / _RESULTS.parent / f".init-{os.urandom(4).hex()}"
    created = [each for each in folder.parents if not each.exists()]
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        with contextlib.suppress(OSError):  # A folder that is not empty is kept.
            for each in created:
                each.rmdir()


class _StagedRun(NamedTuple):
    source: str
    folder: Path
    record: RunRecord


@dataclass
class _Import:
    """Writes every case and run to the staging folder, and only then moves them into the suite."""

    evals: Path
    staging: Path
    existing: Sequence[Case]
    default_prompt: str | None
    staged: dict[Destination, list[_StagedRun]] = field(default_factory=dict)
    already_kept: list[str] = field(default_factory=list)
    left_out: list[LeftOutRun] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._results = self.evals / _RESULTS
        self._destinations = Destinations(self.existing, self.staging)
        self._kept = kept_before(self._results, {case.name for case in self.existing})
        self._count = 0
        self._given_to: set[str] = set()
        self._written: list[Path] = []

    def stage(self, recorded: RecordedRun) -> None:
        if Path(recorded.place).resolve().is_relative_to(self._results.resolve()):
            return  # The input is a folder that holds the suite too.
        named = self._destinations.named(recorded.case_name)
        task = task_of(recorded.run, None) or (None if named and recorded.is_case_recorded else self._given(recorded))
        target = (self._destinations.find(task, recorded) or task) if task else named
        if target is None:
            self._leave_out(recorded, _why_no_prompt(recorded))
            return
        self._count += 1
        folder = self.staging / f"run-{self._count}"
        stage_run(recorded, folder, is_of_same_case=target is named)
        if copies := self._kept.get(fingerprint(folder)):
            copies.pop()  # Two runs that are alike both count, so each earlier copy stands for only one.
            self.already_kept.append(recorded.place)
            shutil.rmtree(folder)
            return
        try:
            destination = self._destinations.add(target, recorded) if isinstance(target, Task) else target
        except LoadError as error:
            self._leave_out(recorded, error.problems[0].message)
            return
        destination.add_tags(recorded.tags)
        staged = _StagedRun(recorded.place, folder, RunRecord.read(folder / RECORD_FILE))
        self.staged.setdefault(destination, []).append(staged)

    def _given(self, recorded: RecordedRun) -> Task | None:
        """The task with the user's prompt, for a run that records none."""
        task = task_of(recorded.run, self.default_prompt)
        if task and recorded.is_case_recorded:
            self._given_to.add(recorded.case_name or "")
        if len(self._given_to) > 1:
            fix = "Give the runs of one case at a time."
            raise UsageError(f"{option('prompt')} cannot be that of both {' and '.join(sorted(self._given_to))}. {fix}")
        return task

    def _leave_out(self, recorded: RecordedRun, reason: str) -> None:
        self.left_out.append(LeftOutRun(source=recorded.place, reason=mask(reason)))

    def commit(self, name: str | None) -> tuple[ImportedCase, ...]:
        new = [each for each in self.staged if each.staged]
        on_disk = [each.name for folder in (self.evals, self._results) for each in folder.glob("*")]
        taken = [*on_disk, *(case.name for case in self.existing)]
        for each, chosen in zip(new, case_names([name or each.title for each in new], taken), strict=True):
            each.case = each.case.model_copy(update={"name": chosen})
            each.write()
        mover = RunMover(self._results)
        return tuple(self._move(destination, mover) for destination in self.staged)

    def _move(self, destination: Destination, mover: RunMover) -> ImportedCase:
        case = destination.case
        if destination.staged:
            self._written.append(destination.staged.rename(self.evals / case.name))
        folder = case.name if destination.staged else _folder_of(case)
        runs = [(run.source, mover.move(run.folder, case.name, folder)) for run in self.staged[destination]]
        self._written += [moved for _, moved in runs]
        return ImportedCase(
            name=case.name,
            is_new=bool(destination.staged),
            has_graders=bool(case.graders),
            runs=tuple(ImportedRun(source=source, folder=str(moved)) for source, moved in runs),
        )

    def warnings(self) -> Iterator[str]:
        runs = [run for own in self.staged.values() for run in own]
        invalid = defaultdict(list)
        for source, _, record in runs:
            if record.ending in UNGRADED_ENDINGS:
                invalid[record.ending, (record.ending_detail or "").removeprefix(f"{source}: ")].append(source)
        for (ending, why), sources in invalid.items():
            yield f"Kept, but {ending}, so never a pass: {list_names(sources)}. {why}".rstrip()
        if masked := [run.source for run in runs if run.record.redacted]:
            yield f"Credentials are replaced with {MASK} in {counted(len(masked), 'run')}: {list_names(masked)}."
        if names := [each.case.name for each in self.staged if each.has_images]:
            yield f"A case cannot hold an image, so new runs of these will lack the prompt's: {list_names(names)}."
        others = [each for each in self._results.parent.glob("[!.]*") if each.is_dir() and each != self._results]
        if runs and others:
            yield (
                f"`review` and `replay` read the newest folder of results, which is now {self._results}. "
                "To use another, give its path after the suite's."
            )
        if ignored := left_out_of_commits(self.evals, self._written):
            yield (
                f"git ignores {counted(len(ignored), 'file')} of the kept runs and their cases, so a clone will lack "
                f"them: {list_names(ignored, 3)}. If they are fit to share, commit them with `git add --force`."
            )


def _folder_of(case: Case) -> str:
    """An earlier import gave a case and the folder of its runs the same name."""
    return case.name if case.locate(Path()).name == case.name else slug(case.name)


def _why_no_prompt(recorded: RecordedRun) -> str:
    transcript = recorded.run.transcript
    if transcript.ending == "broken" and not transcript.steps:
        return f"It is broken. {(transcript.ending_detail or '').removeprefix(f'{recorded.place}: ')}".rstrip()
    return f"It records no prompt ({transcript.format}). Say what the agent was asked with {option('prompt')}."
