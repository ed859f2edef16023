"""Finding the runs of sets that were measured together, which are saved under other names than a single set's."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from skilljudge.errors import LoadError
from skilljudge.parsing.load_log import LoadLog
from skilljudge.runs.storage.layouts import holds_trigger_runs, time_in_name
from skilljudge.suites.formats.trigger_sets.loading import TriggerSet, read_call_tests, read_triggers
from skilljudge.suites.loading import read_any
from skilljudge.suites.repository.finding import find_under
from skilljudge.suites.subject.components import plugin_root
from skilljudge.suites.subject.plugin import manifest_of, read_plugin
from skilljudge.suites.suite import Suite
from skilljudge.workflows.triggers.resuming import MeasurementSettings, queries_in
from skilljudge.workflows.triggers.sets import about_skill, place_in, seen_from, sets_at


@dataclass(frozen=True)
class MeasuredSuite(Suite):
    """All the sets of a measurement, as they decide the subject's hash. Only those that were asked for are graded."""

    asked_for: frozenset[str] = frozenset()
    """The names of their cases."""

    def select(self, *filters: Any, **named: Any) -> Suite:
        cases = [case for case in self.cases if case.name in self.asked_for]
        return Suite.select(replace(self, cases=cases), *filters, **named)


class _Measured(NamedTuple):
    """A folder of runs, and the folder that its sets' paths start from."""

    runs: Path
    directory: Path
    settings: MeasurementSettings


def measured_together(path: Path, runs: Sequence[Path], skill: str | None) -> tuple[Suite, list[Path]] | None:
    """The suite and its runs, if the given runs, or else the newest, are of several sets, with one at the path."""
    try:
        sets = sets_at(path, [])
    except LoadError:
        return None
    if skill and len(sets) > 1:
        sets = about_skill(skill, sets, None)
    found = [
        each
        for directory in _possible_directories(sets)
        for folder in runs or (directory / "results").glob("[!.]*")
        if (each := _measured(folder, directory, sets))
    ]
    if not found:
        return None
    newest = max(found, key=lambda each: _time(each.runs))
    if not runs and len(sets) == 1 and any(_time(own) > _time(newest.runs) for own in _measured_alone(sets[0])):
        return None
    if not runs and _may_mean_cases(path):
        return None
    return replace(_suite(newest, sets, skill), path=path), list(runs or [newest.runs])


def _may_mean_cases(path: Path) -> bool:
    """Whether a folder also has cases, or a file has some that do not load. The queries must not pass for those."""
    if path.is_dir():
        others = find_under(path)
        return bool(others.suites or others.problems)
    try:
        found = read_any(path)
    except LoadError:
        return True
    return isinstance(found, Suite) and bool(found.problems)


def _possible_directories(sets: Sequence[TriggerSet]) -> list[Path]:
    """Where `triggers` may have put `results/`: in a plugin's evals folder, or in any folder above the sets."""
    above = dict.fromkeys(folder for each in sets for folder in reversed(each.path.resolve().parents))
    evals = [read_plugin(folder, LoadLog()).evals for folder in above if manifest_of(folder)]
    here = Path.cwd()
    return [each.relative_to(here) if each.is_relative_to(here) else each for each in dict.fromkeys([*evals, *above])]


def _measured(folder: Path, directory: Path, sets: Sequence[TriggerSet]) -> _Measured | None:
    with contextlib.suppress(LoadError, OSError):  # It may be anyone's `results/`.
        settings = MeasurementSettings.in_folder(folder)
        if settings and any(place_in(directory, each) in (settings.sets or ()) for each in sets):
            return _Measured(folder, directory, settings)
    return None


def _measured_alone(loaded: TriggerSet) -> Iterator[Path]:
    names = {query.name for query in loaded.queries}
    folders = (loaded.path.parent / "results").glob("[!.]*")
    return (folder for folder in folders if holds_trigger_runs(folder) and names & queries_in(folder))


def _time(folder: Path) -> tuple[str, float]:
    """The time in its name survives a clone, so it comes first."""
    changed = folder.stat().st_mtime
    return time_in_name(folder) or datetime.fromtimestamp(changed, UTC).strftime("%Y%m%d%H%M%S"), changed


def _suite(measured: _Measured, asked_for: Sequence[TriggerSet], skill: str | None) -> Suite:
    """A set that was asked for and not measured is kept too, so that its queries are reported as having no runs."""
    directory, places = measured.directory, measured.settings.sets or []
    own = {place_in(directory, each): each for each in asked_for}
    together = {place: each for place in places if (each := own.get(place) or _read(directory / place))}
    parts = {place: _as_suite(each, measured, skill) for place, each in (together | own).items()}
    cases = [case for part in parts.values() for case in part.cases]
    subjects = list(dict.fromkeys(each.subject.resolve() for each in together.values() if each.subject))
    if subjects and not plugin_root(subjects[0]):  # Lone skills were loaded, and hashed, together.
        cases = [case.model_copy(update={"plugins": subjects}) for case in cases]
    return MeasuredSuite(
        cases,
        directory,
        next(iter(together.values())).subject,
        warnings=[warning for place in own for warning in parts[place].warnings],
        problems=[problem for place in own for problem in parts[place].problems],
        asked_for=frozenset(case.name for place in own for case in parts[place].cases),
    )


def _read(file: Path) -> TriggerSet | None:
    return read_triggers(file) or read_call_tests(file)


def _as_suite(loaded: TriggerSet, measured: _Measured, skill: str | None) -> Suite:
    """A set that names no skill is about the one that it was measured on."""
    moved = seen_from(measured.directory, loaded)
    if moved.skill or any(query.skill or query.instead for query in moved.queries):
        return moved.as_suite()
    recorded = (name for query in moved.queries for name in measured.settings.skills.get(query.name, ()))
    return moved.as_suite(next(recorded, skill))
