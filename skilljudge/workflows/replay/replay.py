"""`replay`: grade a suite's saved runs."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Unpack

from skilljudge.engine.case_grader import CaseGrader
from skilljudge.engine.case_warnings import result_warnings, unscored_prohibitions
from skilljudge.engine.engine import Engine, start_job
from skilljudge.engine.job import Job
from skilljudge.engine.options import threshold_of
from skilljudge.engine.results.about import About
from skilljudge.engine.results.replay import CaseResult, ReplayResult
from skilljudge.engine.scoring import overall
from skilljudge.engine.tasks import GradingTask
from skilljudge.engine.validity.check import ComponentCache, Provenance, Validity
from skilljudge.errors import GradingError, LoadError, UsageError
from skilljudge.files import StrPath
from skilljudge.judges.options import JudgeSettings
from skilljudge.models import CredentialScan, Outcome
from skilljudge.parsing.disk import is_file
from skilljudge.parsing.validation import suggestion
from skilljudge.runs.run import Run
from skilljudge.runs.storage.layouts import MEASUREMENT_FILE, newest_results
from skilljudge.runs.storage.saved import SavedRun
from skilljudge.suites.case import TRIGGER_TAGS, Case
from skilljudge.suites.loading import read_suite
from skilljudge.suites.suite import Suite
from skilljudge.wording import counted
from skilljudge.workflows.replay.matching import match_runs
from skilljudge.workflows.replay.options import ReplayOptions

Runs = StrPath | Iterable[StrPath] | Mapping[str, Iterable[Run]]
_Source = list[Path] | Mapping[str, Iterable[Run]]
_OnCase = Callable[[CaseResult], object] | None
_Found = Sequence[Sequence[Run | SavedRun]]


def replay(
    suite: Suite | StrPath, runs: Runs | None = None, *, engine: Engine | None = None, **options: Unpack[ReplayOptions]
) -> ReplayResult:
    """Grade a suite's saved runs.

    Args:
        suite: A Suite, or its path.
        runs: A path, several paths, or Run objects by case name. The default is the newest in the suite's results/.
        engine: Grade on this engine, and not on a new one. The judge's options then belong to the engine.

    Returns:
        Each case's outcome, score and graded runs. With `against`, also the verdicts that flipped.

    Raises:
        LoadError: The suite or the runs could not be loaded.
        UsageError: The options cannot work together.
        GradingError: The `executor` failed.
    """
    with start_job(engine, options, ReplayOptions) as job:
        return Replay.prepare(suite, runs, job.options).grade(job)


async def areplay(
    suite: Suite | StrPath, runs: Runs | None = None, *, engine: Engine | None = None, **options: Unpack[ReplayOptions]
) -> ReplayResult:
    """The async form of `replay`, with the same arguments, result and errors."""
    job = start_job(engine, options, ReplayOptions)
    return await job.run_async(lambda: Replay.prepare(suite, runs, job.options).grade(job))


def replay_on_every_core(
    suite: Suite, runs: Runs | None, on_case: _OnCase, **options: Unpack[ReplayOptions]
) -> ReplayResult:
    """`replay` for the command line, which owns its process and so may fork it. `on_case` gets each graded case."""
    with start_job(None, options, ReplayOptions) as job:
        return Replay.prepare(suite, runs, options).grade(job, fork=True, on_case=on_case)


@dataclass(frozen=True)
class Replay:
    """A replay whose runs have been found, and not yet read."""

    suite: Suite
    runs_by_case: Sequence[Sequence[GradingTask]]
    options: Mapping[str, Any]
    warnings: list[str]
    folder: Path | None = None
    subject: Path | None = None

    @classmethod
    def prepare(
        cls,
        suite: Suite | StrPath,
        runs: Runs | None,
        options: Mapping[str, Any],
        *,
        subject: Path | None = None,
        keep_unselected: bool = False,
    ) -> "Replay":
        """`subject` replaces the suite's own. `keep_unselected` also grades the other cases that have runs."""
        if not isinstance(suite, Suite | str | os.PathLike):
            raise UsageError("replay takes a Suite or its path. For cases built in Python, pass Suite([case, ...]).")
        whole, runs = (suite, runs) if isinstance(suite, Suite) else read_suite_and_runs(Path(suite), runs)
        if whole.problems and not isinstance(suite, Suite):
            raise LoadError(whole.problems)
        chosen = whole.select(options.get("cases", ()), options.get("tags", ()))
        warnings = [str(warning) for warning in whole.warnings]
        source = _source(whole, runs)
        if keep_unselected:
            selected = set(map(id, chosen.cases))
            pairs = zip(whole.cases, _find(whole, whole, source, []), strict=True)
            chosen = replace(whole, cases=[case for case, found in pairs if found or id(case) in selected])
        found_by_case = _find(whole, chosen, source, warnings)
        roots = source if isinstance(source, list) else []
        outputs = [*roots, *filter(None, [JudgeSettings(cache=options.get("cache", True)).cache_folder])]
        provenances = _provenances(whole, chosen, found_by_case, subject, outputs, warnings)
        tasks, cache = [], ComponentCache()
        for case, found, own in zip(chosen.cases, found_by_case, provenances, strict=True):
            two_arms = any(run.arm == "without" for run in found)
            warnings += unscored_prohibitions(case) if two_arms else ()
            # The given subject also replaces the plugins that a case names.
            tested = case.model_copy(update={"plugins": []}) if subject else case
            validity = Validity.for_case(tested, subject or whole.subject, cache, options.get("require_fresh", False))
            threshold = threshold_of(options, case.threshold)
            grader = CaseGrader(case, threshold, two_arms, options.get("allow_commands", False), validity)
            found = _with_seeded_files(case, found, warnings) if options.get("scaffold") else found
            tasks.append([GradingTask(grader, run, provenance) for run, provenance in zip(found, own, strict=True)])
        return cls(chosen, tasks, options, warnings, roots[0] if len(roots) == 1 else None, subject or whole.subject)

    @property
    def tasks(self) -> list[GradingTask]:
        return [task for tasks in self.runs_by_case for task in tasks]

    def grade(self, job: Job, *, fork: bool = False, on_case: _OnCase = None) -> ReplayResult:
        if self.options.get("against") is None:
            return self._graded(job, fork, on_case)
        from skilljudge.engine.against.earlier import EarlierResult
        from skilljudge.engine.against.labels import labels_of_cases

        earlier = EarlierResult.read(self.options["against"])
        result = self._graded(job, fork, on_case)
        labels = labels_of_cases(self.suite.cases, self.runs_by_case)
        return result if job.settings.dry_run else earlier.add_changes_to(result, labels)

    def _graded(self, job: Job, fork: bool, on_case: _OnCase) -> ReplayResult:
        job.usage.can_skip_judge = True
        cases, of_cases, scan = list[CaseResult](), list[str](), CredentialScan()
        for case in self._case_results(job, fork):  # As each comes, while other processes grade the next.
            cases.append(case)
            of_cases += result_warnings(case.name, case.runs)
            scan.add(case)
            if on_case:
                on_case(case)
        unloaded: list[Outcome] = ["error"] if self.suite.problems else []
        fields = {
            "outcome": "skipped" if job.settings.dry_run else overall([*(case.outcome for case in cases), *unloaded]),
            "about": About.today(self.suite.path, self.subject),
            "threshold": threshold_of(self.options),
            "judge": job.tally,
            "folder": str(self.folder) if self.folder else None,
            "problems": tuple(map(str, self.suite.problems)),
            "warnings": (*self.warnings, *of_cases, *job.usage.warnings),
            "cases": tuple(cases),
        }
        result = ReplayResult.model_validate(fields, context=scan)
        folders = (case.origin.examples for case in self.suite.cases)
        if job.settings.dry_run or not any(folder and folder.is_dir() for folder in folders):
            return result
        from skilljudge.workflows.replay.corrected import with_corrected_rates

        return with_corrected_rates(result, self.suite.cases, self.runs_by_case)

    def _case_results(self, job: Job, fork: bool) -> Iterator[CaseResult]:
        allow_missing = self.options.get("allow_missing", False)
        with contextlib.closing(job.grade_each(self.tasks, fork=fork)) as results:
            for case, tasks in zip(self.suite.cases, self.runs_by_case, strict=True):
                runs = list(islice(results, len(tasks)))
                yield CaseResult.from_runs(case, runs, threshold_of(self.options, case.threshold), allow_missing)
            next(results, None)  # Lets a pool end in its own time. Closing it early would kill its workers.


def read_suite_and_runs(path: Path, runs: Runs | None, skill: str | None = None) -> tuple[Suite, Runs | None]:
    """The suite at the path. For trigger sets that were measured together, it depends on which runs are graded."""
    if isinstance(runs, Mapping):
        return read_suite(path, skill), runs
    roots = None if runs is None else _paths(runs)
    if roots is not None and not any(is_file(root / MEASUREMENT_FILE) for root in roots):
        return read_suite(path, skill), roots
    with contextlib.suppress(LoadError, UsageError):  # A folder of several sets is no suite by itself.
        suite = read_suite(path, skill)
        if roots is None and not (suite.cases and _is_of_triggers(suite)):
            return suite, None
    from skilljudge.workflows.triggers.replaying import measured_together

    return measured_together(path, roots or [], skill) or (read_suite(path, skill), roots)


def _source(whole: Suite, runs: Runs | None) -> _Source:
    if isinstance(runs, Mapping):
        return runs
    if runs is None:
        if whole.directory is None:
            raise UsageError("This suite has no results folder. Say which runs to grade.")
        runs = newest_results(whole.directory, of_triggers=_is_of_triggers(whole))
    return _paths(runs)


def _paths(runs: StrPath | Iterable[StrPath]) -> list[Path]:
    return [Path(runs)] if isinstance(runs, str | os.PathLike) else [Path(root) for root in runs]


def _is_of_triggers(suite: Suite) -> bool:
    return all({*TRIGGER_TAGS.values()} & {*case.tags} for case in suite.cases)


def _find(whole: Suite, chosen: Suite, source: _Source, warnings: list[str]) -> _Found:
    if isinstance(source, list):
        return match_runs(whole, chosen.cases, source, warnings)
    names = [case.name for case in whole.cases]
    if unknown := source.keys() - set(names):
        raise UsageError(f"The suite has no case named {min(unknown)!r}. {suggestion(min(unknown), names)}")
    return [_numbered(source.get(case.name, ())) for case in chosen.cases]


def _provenances(
    whole: Suite, chosen: Suite, found: _Found, subject: Path | None, outputs: Sequence[Path], warnings: list[str]
) -> list[list[Provenance | None]]:
    records = [[run.record if isinstance(run, SavedRun) else None for run in runs] for runs in found]
    for case, own in zip(chosen.cases, records, strict=True):
        if count := sum(bool(record and record.redacted) for record in own):
            runs = counted(count, "run")
            warnings.append(f"{case.name}: {runs} held a credential. A verdict that it could change is an error.")
    hashes = ((r.prompt_hash, r.subject_hash, r.settings_hash, r.fixtures_hash) for own in records for r in own if r)
    if not any(map(any, hashes)):
        return [[None] * len(own) for own in records]
    from skilljudge.workflows.replay.freshness import Freshness

    freshness = Freshness(whole, subject, outputs)
    provenances = [freshness.check(case, own) for case, own in zip(chosen.cases, records, strict=True)]
    warnings += freshness.warnings
    return provenances


def _numbered(given: Iterable[Run]) -> list[Run]:
    runs = list(given) if isinstance(given, Iterable) else None
    if runs is None or not all(isinstance(run, Run) for run in runs):
        raise UsageError("Give each case's name a list of Run objects. `load_run` makes one from a path.")
    distinct = len({(run.arm, run.id) for run in runs}) == len(runs)
    return runs if distinct else [replace(run, id=str(number)) for number, run in enumerate(runs, 1)]


def _with_seeded_files(case: Case, runs: Sequence[Run | SavedRun], warnings: list[str]) -> Sequence[Run | SavedRun]:
    from skilljudge.suites.scaffolds import seeded_files

    def lacks_the_list(run: Run | SavedRun) -> bool:
        return run.files_before is None and not (isinstance(run, SavedRun) and run.before_file)

    if not case.setting.seeded or not any(map(lacks_the_list, runs)):
        return runs
    try:
        before = seeded_files(case)
    except GradingError as error:
        warnings.append(error.message)
        return runs

    def with_the_list(run: Run | SavedRun) -> Run | SavedRun:
        return replace(run, files_before=before) if isinstance(run, Run) else run._replace(files_before=before)

    return [with_the_list(run) if lacks_the_list(run) else run for run in runs]
