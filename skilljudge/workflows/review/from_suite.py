"""The runs of a suite, from their folders or from a result."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from skilljudge.engine.case_grader import CaseGrader
from skilljudge.engine.results.replay import CaseResult
from skilljudge.engine.results.sources import is_same_prompt
from skilljudge.engine.tasks import GradingTask
from skilljudge.errors import LoadError, UsageError
from skilljudge.models import portable_path
from skilljudge.runs.run import Arm
from skilljudge.runs.storage.layouts import find_runs
from skilljudge.runs.storage.saved import SavedRun
from skilljudge.suites.case import Case
from skilljudge.suites.suite import Suite
from skilljudge.wording import list_names
from skilljudge.workflows.replay.replay import Replay, Runs
from skilljudge.workflows.review.entry import Entry, Material, MissingRunError, by_name
from skilljudge.workflows.review.saved_result import SavedResult, take_verdicts

_RunKey = tuple[str, Arm, str]
"""A run's case, arm and id."""


def from_folders(suite: Suite, path: Path, runs: Runs | None, options: Mapping[str, Any]) -> Material:
    """The runs that `replay` would grade. If `run` left its result with them, that gives the verdicts."""
    replay = Replay.prepare(suite, runs, options)
    warnings = [*map(str, suite.problems), *replay.warnings]
    found = {(task.grader.case.name, task.run.arm, task.run.id): task for task in replay.tasks}
    entries = {key: _entry(task) for key, task in found.items()}
    if saved := replay.folder and SavedResult.in_folder(replay.folder, warnings):
        # The result also knows of the runs whose folders have gone.
        graded = _graded_entries(replay.suite.cases, saved, found, options)
        entries |= {(entry.case_name, entry.arm, entry.run_id): entry for entry in graded}
    title = f"{path}, runs in {replay.folder}" if replay.folder else str(path)
    return Material(title, [*entries.values()], warnings, [*replay.suite.cases], bool(saved), path)


def from_result(suite: Suite, path: Path, saved: SavedResult, options: Mapping[str, Any]) -> Material:
    """The runs that the result lists. None is read yet."""
    warnings = [*map(str, suite.problems), *map(str, suite.warnings)]
    names = {case.name for case in suite.cases}
    strays = [case.name for case in saved.result.cases if case.runs and case.name not in names]
    if strays and names.isdisjoint(case.name for case in saved.result.cases):
        raise UsageError(f"{path} has none of the cases in {saved.path}: {list_names(strays)}.")
    if strays:
        warnings.append(f"These cases of {saved.path} are not in {path}, and are left out: {list_names(strays)}.")
    cases = suite.select(options.get("cases", ()), options.get("tags", ())).cases
    entries = _graded_entries(cases, saved, {}, options)
    return Material(f"{path}, runs in {saved.path}", entries, warnings, [*cases], is_graded=True, suite=path)


def _entry(task: GradingTask) -> Entry:
    case, run = task.grader.case, task.run
    return Entry(case.name, run.id, run.arm, _source(task), case, by_name(case), lambda: task, case.prompt or None)


def _source(task: GradingTask) -> str:
    return portable_path(task.run.trace) if isinstance(task.run, SavedRun) else task.run.source


def _graded_entries(
    cases: Sequence[Case], saved: SavedResult, found: Mapping[_RunKey, GradingTask], options: Mapping[str, Any]
) -> list[Entry]:
    """A run is read from where it was `found`, or else from where the result says that it is."""
    results = {case.name: case for case in saved.result.cases}
    entries = []
    for case in cases:
        if (graded := results.get(case.name)) is None:
            continue
        grader = CaseGrader(case, allow_commands=options.get("allow_commands", False))
        graders, hashes = by_name(case), _present_hashes(case, graded)
        for run in graded.runs:
            task = found.get((case.name, run.arm, run.id))
            source = _source(task) if task else saved.locate(run.source)
            entry = saved.entry(graded, run, source, case, graders, partial(_read, grader, source, task))
            take_verdicts(entry, graded, run, hashes)
            entries.append(entry)
    return entries


def _present_hashes(case: Case, graded: CaseResult) -> dict[str, str]:
    """A judge is shown the prompt, so a judged grader is not what it was once that has changed."""
    same_prompt = is_same_prompt(case.prompt, graded)
    return {each.name or "": each.fingerprint for each in case.graders if same_prompt or not each.asks_a_judge}


def _read(grader: CaseGrader, source: str, known: GradingTask | None) -> GradingTask:
    if known:
        return known
    try:
        found = find_runs(Path(source), [])
    except LoadError as error:
        raise MissingRunError(f"The transcript is no longer at {source}.") from error
    if len(found) != 1:
        raise MissingRunError(f"{source} is no longer one transcript.")
    return GradingTask(grader, found[0])
