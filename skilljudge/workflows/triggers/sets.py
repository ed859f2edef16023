"""The trigger sets of one measurement: one file, or several whose skills load together."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from skilljudge.errors import LoadError, UsageError
from skilljudge.files import StrPath
from skilljudge.parsing.disk import is_folder, name_of
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.formats.recognition import format_of
from skilljudge.suites.formats.trigger_sets.loading import TriggerSet, load_triggers, read_call_tests, read_triggers
from skilljudge.suites.formats.trigger_sets.queries import Query, query_name
from skilljudge.suites.repository.copies import path_of
from skilljudge.suites.repository.finding import find_under
from skilljudge.suites.repository.left_out import LeftOut
from skilljudge.suites.subject.components import components_of, plugin_root
from skilljudge.suites.subject.plugin import manifest_of, read_plugin
from skilljudge.wording import list_names, option

GivenSets: TypeAlias = TriggerSet | StrPath | Sequence[TriggerSet | StrPath]


@dataclass(frozen=True)
class TriggerSets:
    """Sets that share one subject, one folder of runs and one result."""

    parts: Sequence[TriggerSet]
    path: Path
    """The only set's file, or the folder that holds them all."""
    directory: Path
    """Where `results/` goes, and what the paths of the queries' files start from."""
    subject: Path
    warnings: Sequence[str]

    @property
    def places(self) -> list[str] | None:
        """Each set's path from `directory`, if there are several."""
        return [place_in(self.directory, part) for part in self.parts] if len(self.parts) > 1 else None

    @property
    def queries(self) -> list[Query]:
        return [query for part in self.parts for query in part.queries]


def load_sets(given: GivenSets, subject: StrPath | None, skill: str | None) -> TriggerSets:
    """Raises LoadError or UsageError, before anything is paid for, if any of the sets cannot be tried."""
    left_out: list[LeftOut] = []
    listed = [given] if isinstance(given, TriggerSet | str | os.PathLike) else given
    found = [each for one in listed for each in sets_at(one, left_out)]
    sets = list({each.path.resolve(): each for each in found}.values())
    if not sets:
        raise UsageError("Give at least one trigger set.")
    if skill and len(sets) > 1:
        sets = about_skill(skill, sets, subject)
    if problems := [problem for each in sets for problem in each.problems]:
        raise LoadError(problems)
    warnings = [*map(str, left_out), *(str(warning) for each in sets for warning in each.warnings)]
    if len(sets) == 1:
        return TriggerSets(sets, sets[0].path, sets[0].path.parent, subject_for(sets[0], subject), warnings)
    shared = subject_for(sets[0], subject) if subject else _shared_subject(sets)
    folder = shared if manifest_of(shared) and not subject else _common_folder(sets)
    directory = read_plugin(folder, LoadLog()).evals if manifest_of(folder) else folder
    return TriggerSets([seen_from(directory, each) for each in sets], folder, directory, shared, warnings)


def subject_for(loaded: TriggerSet, given: StrPath | None) -> Path:
    """The plugin or skill to try the set on. Raises LoadError or UsageError if the set cannot be tried."""
    if loaded.problems:
        raise LoadError(loaded.problems)
    subject = Path(given) if given else loaded.subject
    if subject is None or not subject.is_dir():
        raise UsageError(f"Give the plugin or the skill's folder as {option('subject')}.")
    return subject


def sets_at(given: TriggerSet | StrPath, left_out: list[LeftOut]) -> list[TriggerSet]:
    if isinstance(given, TriggerSet):
        return [given]
    if not is_folder(given):
        return [load_triggers(given)]
    found = find_under(Path(given))
    files = [path for path in map(path_of, found.suites) if path.is_file()]
    # A set from which nothing loads is read again for its error: the others must not pass without it.
    unloaded = dict.fromkeys(Path(each.path) for each in found.problems)
    files += [path for path in unloaded if format_of(path) == "triggers"]
    sets = [*found.trigger_sets, *(each for each in map(read_triggers, files) if each)]  # A suite may hold queries too.
    call_tests = [each for each in map(read_call_tests, files) if each and each.queries]
    if sets:
        left_out += [LeftOut(each.path, "To try its call tests too, give its path.") for each in call_tests]
    sets = sets or call_tests
    left_out += found.left_out
    copies = {each.path: found.copies[each.path] for each in sets if each.path in found.copies}
    left_out += [LeftOut(copy, f"It is a copy of {first.as_posix()}.") for copy, first in copies.items()]
    return [each for each in sets if each.path not in copies] or [load_triggers(given)]


def about_skill(skill: str, sets: list[TriggerSet], subject: StrPath | None) -> list[TriggerSet]:
    """The sets that name the skill, and those that name none."""

    def is_about(each: TriggerSet) -> bool:
        names = {name for query in each.queries if (name := query.skill or each.skill)}
        offered = components_of(subject_for(replace(each, problems=()), subject))
        return any(one.is_named(skill) and (not names or any(map(one.is_named, names))) for one in offered)

    if kept := list(filter(is_about, sets)):
        return kept
    known = list_names(sorted({each.skill for each in sets if each.skill}))
    raise UsageError(f"No trigger set here is for {skill!r}. They are for: {known or 'no named skill'}.")


def _shared_subject(sets: Sequence[TriggerSet]) -> Path:
    """The plugin of all the sets. Lone skills in one `skills` folder load together, so the first stands for all."""
    homes: dict[Path, Path] = {}
    for each in sets:
        if each.subject is None:
            raise UsageError(f"No skill was found for {each.path}. Give the plugin as {option('subject')}.")
        home = plugin_root(each.subject) or each.subject
        is_a_sibling = not manifest_of(home) and name_of(home.resolve().parent) == "skills"
        homes.setdefault(home.resolve().parent if is_a_sibling else home.resolve(), home)
    if len(homes) > 1:
        places = [home if home.resolve() == shared else home.parent for shared, home in homes.items()]
        names = list_names([place.as_posix() for place in places])
        raise UsageError(f"These sets are for skills that do not load together. Give one of these at a time: {names}.")
    return next(iter(homes.values()))


def _common_folder(sets: Sequence[TriggerSet]) -> Path:
    common = os.path.commonpath([each.path.parent.resolve() for each in sets])
    return Path(common) if sets[0].path.is_absolute() else Path(os.path.relpath(common))


def place_in(directory: Path, part: TriggerSet) -> str:
    return Path(os.path.relpath(part.path.resolve(), directory.resolve())).as_posix()


def seen_from(directory: Path, part: TriggerSet) -> TriggerSet:
    """The set as seen from the shared folder. Two sets may hold the same query, so each name depends on its set."""
    home, place = part.path.parent.resolve(), place_in(directory, part)
    queries = [
        replace(
            query,
            name=query_name(query.query, f"{place}\n{query.name}"),
            input_files=tuple((name, home / path) for name, path in query.input_files),
            scaffold_script=query.scaffold_script and home / query.scaffold_script,
        )
        for query in part.queries
    ]
    return replace(part, queries=queries)
