"""Finding what an earlier measurement left, and checking that it measured the same thing."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from skilljudge.errors import LoadError, UsageError
from skilljudge.models import Record, Text, optional, write_record
from skilljudge.runs.storage.layouts import MEASUREMENT_FILE, newest_results
from skilljudge.runs.storage.record import RunRecord
from skilljudge.runs.storage.saved import ARMS, RECORD_FILE
from skilljudge.suites.formats.trigger_sets.queries import Query
from skilljudge.suites.subject.components import Component
from skilljudge.suites.subject.locator import SubjectLocator
from skilljudge.wording import option
from skilljudge.workflows.triggers.options import DEFAULT_MAX_TURNS, TriggerOptions
from skilljudge.workflows.triggers.workspaces import Workspaces

NOT_REPLAYABLE = "The skill fired by a Read or under its frontmatter's name, which only `triggers` can tell."


class MeasurementSettings(Record):
    """What a folder's runs were made with. The subject's hash is in each run's own record."""

    schema_version: Literal[1] = 1
    model: Text | None
    max_turns: int
    skills: dict[Text, list[Text]]
    """For each query's name, the skills that it is about. The name changes with the query's text."""
    setups: dict[Text, str] | None = optional()
    """For each query that has its own files or model, a hash of them."""
    sets: list[Text] | None = optional()
    """If several sets were measured together, their paths from the folder that holds the default `results/`."""

    @classmethod
    def from_options(
        cls, options: TriggerOptions, queries: Sequence[tuple[Query, Component]], workspaces: Workspaces
    ) -> "MeasurementSettings":
        skills: dict[str, list[str]] = {}
        for query, component in queries:
            skills.setdefault(query.name, []).append(component.full_name)
        setups = {query.name: digest for query, _ in queries if (digest := workspaces.setup_hash(query))}
        turns = options.get("max_turns", DEFAULT_MAX_TURNS)
        return cls(model=options.get("model"), max_turns=turns, skills=skills, setups=setups or None)

    @classmethod
    def in_folder(cls, folder: Path) -> "MeasurementSettings | None":
        """None for a folder from a release that did not record them."""
        return cls.read(folder / MEASUREMENT_FILE) if (folder / MEASUREMENT_FILE).exists() else None

    def save(self, folder: Path) -> None:
        write_record(folder / MEASUREMENT_FILE, self)


def newest_measurement(directory: Path) -> Path:
    with contextlib.suppress(LoadError):
        if not _holds_a_suites_runs(folder := newest_results(directory, of_triggers=True)):
            return folder
    raise UsageError(f"There is no measurement to resume in {directory / 'results'}. Name one with {option('out')}.")


def queries_in(folder: Path) -> set[str]:
    """The names of the queries that the folder's measurement ran, or was going to."""
    settings = MeasurementSettings.in_folder(folder)
    return {*(settings.skills if settings else ()), *(path.parts[-3] for path in folder.glob(f"*/*/{RECORD_FILE}"))}


def is_measured(record: RunRecord) -> bool:
    """Whether the run showed, for each skill that was watched, if it fires."""
    return record.ending not in (None, "broken", "incomplete") or record.ending_detail == NOT_REPLAYABLE


def require_unchanged(
    folder: Path, now: MeasurementSettings, subjects: SubjectLocator, tested: Sequence[Path]
) -> list[str]:
    """Raise UsageError if the folder's runs had other inputs. Returns warnings about what cannot be checked."""
    names = queries_in(folder)
    if _holds_a_suites_runs(folder) or (names and names.isdisjoint(now.skills)):
        raise UsageError(f"Cannot resume: {folder} holds no run of these queries. Name another with {option('out')}.")
    records = []
    for path in folder.glob(f"*/[!.]*/{RECORD_FILE}"):
        with contextlib.suppress(LoadError):  # It counts as broken, and is made again.
            records.append(RunRecord.read(path))
    if not (kept := list(filter(is_measured, records))):
        return []
    changed = {"the subject": any(each.subject_hash and not subjects.matches(tested, each) for each in kept)}
    unknown = [] if all(each.subject_hash for each in kept) else ["the subject"]
    if earlier := MeasurementSettings.in_folder(folder):
        changed[option("model")] = earlier.model != now.model
        changed[option("max_turns")] = earlier.max_turns != now.max_turns
        changed["the skill under test"] = any(
            set(skills) != set(earlier.skills.get(name, skills)) for name, skills in now.skills.items()
        )
    else:
        unknown += [option("skill"), option("model"), option("max_turns")]
    before, after = (earlier and earlier.setups) or {}, now.setups or {}
    changed["a query's files or model"] = any(
        before.get(name) != after.get(name) for name in now.skills.keys() & {record.case for record in kept}
    )
    if what := next((what for what, has_changed in changed.items() if has_changed), None):
        raise UsageError(f"Cannot resume: {what} changed since the runs in {folder} were made. Start a new folder.")
    return [f"{folder} does not record these, so they are taken as unchanged: {', '.join(unknown)}."] if unknown else []


def _holds_a_suites_runs(folder: Path) -> bool:
    return any(path.name in ARMS for path in folder.glob("*/*"))
