"""Loading every suite and trigger set under a folder, and naming what is left out."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from skilljudge.errors import LoadError, Problem
from skilljudge.files import read_text
from skilljudge.parsing.disk import is_file, is_folder, sorted_paths
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.formats.absent_inputs import is_a_habit, lone_as_unshipped
from skilljudge.suites.formats.foreign import foreign_format
from skilljudge.suites.formats.native.discovery import find_layout, has_cases
from skilljudge.suites.formats.native.suite import NoNativeCase, read_native
from skilljudge.suites.formats.recognition import format_of
from skilljudge.suites.formats.skill_creator.case_files import files_of, is_case_file, read_case_files, suite_folder_of
from skilljudge.suites.formats.trigger_sets.loading import TriggerSet
from skilljudge.suites.loading import read_any
from skilljudge.suites.names import is_case_folder
from skilljudge.suites.repository.copies import Source, distance_from_sight, find_copies, path_of
from skilljudge.suites.repository.left_out import LeftOut
from skilljudge.suites.repository.other_runners import UNREAD, attribute, attribute_habits
from skilljudge.suites.repository.walking import Tree, walk
from skilljudge.suites.subject.components import reading_once
from skilljudge.suites.subject.plugin import EVALS, is_subject
from skilljudge.suites.suite import Suite

_LONGEST_LINK = 1024


@dataclass
class FoundEvals:
    """The evals at or under a path."""

    where: Path
    suites: list[Suite] = field(default_factory=list)
    trigger_sets: list[TriggerSet] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    """Why a file did not load at all. Those that are no fault of its author have the rule UNREAD."""
    left_out: list[LeftOut] = field(default_factory=list)
    copies: dict[Path, Path] = field(default_factory=dict)
    """The suites and sets that are kept although they repeat another, each with the first of its kind."""

    @property
    def sources(self) -> list[Source]:
        return [*self.suites, *self.trigger_sets]

    def add(self, path: Path, read: Callable[[Path], Source | None] = read_any) -> None:
        try:
            found = read(path)
        except LoadError as error:
            self.problems += attribute(path, error.problems[1:] if isinstance(error, NoNativeCase) else error.problems)
            return
        if found is None:
            return
        is_empty = not (found.queries if isinstance(found, TriggerSet) else found.cases)
        problems = attribute(path, found.problems) if is_empty else []
        if any(each.rule == UNREAD for each in problems):
            self.problems += problems
            return
        found = replace(found, problems=attribute_habits(path, found.problems))
        if isinstance(found, TriggerSet):
            self.trigger_sets.append(found)
        else:
            self.suites.append(replace(found, path=found.path or path))


def find_under(root: Path) -> FoundEvals:
    """Every suite and trigger set under the folder. Raises LoadError if the folder is too large to search."""
    tree = walk(root)
    found = FoundEvals(root, left_out=[*tree.left_out, *_among_data(tree)])
    with reading_once():
        for folder in _native_folders(root, tree):
            found.add(folder, read_native)
        files = sorted_paths(file for file, place in tree.files.items() if not place.data)
        joined = _add_case_folders(files, found)
        for file in _without_links([file for file in files if file not in joined]):
            if target := _link_saved_as_text(file):
                found.left_out.append(LeftOut(file, f"It is a link to {target} that was checked out as plain text."))
            elif format_of(file):
                found.add(file)
        found.left_out += _foreign(files)
        if not (found.sources or found.problems or found.left_out):
            found.add(root)  # The user chose this folder, so a suite in it need not be named like one.
        found.left_out += _in_no_known_format(tree, found)
        _leave_out_installed_copies(found)
    if is_a_habit([warning for source in found.sources for warning in source.warnings]):
        found.suites = [replace(each, warnings=lone_as_unshipped(each.warnings)) for each in found.suites]
        found.trigger_sets = [replace(each, warnings=lone_as_unshipped(each.warnings)) for each in found.trigger_sets]
    return found


def _add_case_folders(files: list[Path], found: FoundEvals) -> set[Path]:
    """Add each folder that has one case to a file, and return the files that this took."""
    taken: set[Path] = set()
    for folder in dict.fromkeys(suite_folder_of(file) for file in files if is_case_file(file)):
        is_inside = folder.resolve().is_relative_to(found.where.resolve())
        if is_inside and (suite := read_case_files(folder)) and taken.isdisjoint(files_of(suite)):
            found.suites.append(suite)
            taken |= files_of(suite)
    return taken


def _foreign(files: list[Path]) -> Iterator[LeftOut]:
    for file in files:
        if not format_of(file) and (name := foreign_format(file)):
            yield LeftOut(file, f"It is {name}, a format that skilljudge does not read.")


def _native_folders(root: Path, tree: Tree) -> list[Path]:
    layout = find_layout(root, LoadLog())
    is_inside_a_suite = layout and layout.start == root and layout.root.resolve() in root.resolve().parents
    if not is_subject(root) and (is_inside_a_suite or is_case_folder(root)):
        return [root]
    evals, cases = ([place for place in each if not place.data] for each in (tree.evals, tree.cases))
    is_one_suite = cases and not any(place.subject for place in (*evals, *cases)) and (not evals or has_cases(root))
    if is_one_suite:
        return [root]
    folders = {*(place.path for place in evals), *(_group_of(place.path) for place in cases)}
    return sorted_paths(folder for folder in folders if folders.isdisjoint(folder.parents))


def _group_of(case: Path) -> Path:
    """Given a subject or a project, the native reader looks only in its evals folder."""
    return case if is_subject(case.parent) or is_folder(case.parent / EVALS) else case.parent


def _among_data(tree: Tree) -> Iterator[LeftOut]:
    cases = (place.data for place in tree.cases)
    evals = (place.data for place in tree.evals if place.data and any(map(is_case_folder, place.path.iterdir())))
    files = (place.data for file, place in tree.files.items() if place.data and format_of(file))
    for folder in sorted_paths({each for each in (*cases, *evals, *files) if each and each.name != "results"}):
        where = "a skill or plugin among another's evals" if is_subject(folder) else "a folder of this name"
        yield LeftOut(folder, f"Evals in {where} are usually samples, or no longer used. To read them, give its path.")


def _without_links(files: list[Path]) -> Iterator[Path]:
    """A file that several subjects link to is read for each, since it tests each."""
    real = {os.path.realpath(file): file for file in files if not file.is_symlink()}
    for file in files:
        first = real.setdefault(os.path.realpath(file), file)
        if first is file or _skill_beside(file) != _skill_beside(first):
            yield file


def _link_saved_as_text(file: Path) -> str | None:
    """Where links are turned off, as is usual on Windows, git writes a link as a file that holds its target."""
    with suppress(LoadError, ValueError):
        text = read_text(file, _LONGEST_LINK)
        return text if text.endswith(file.suffix) and is_file(file.parent / text) else None
    return None


def _skill_beside(file: Path) -> str | None:
    subject = next(filter(is_subject, file.parents), None)
    return os.path.realpath(subject / "SKILL.md") if subject else None


def _in_no_known_format(tree: Tree, found: FoundEvals) -> list[LeftOut]:
    """The folders of evals in which nothing was read or named."""
    known = [*map(path_of, found.sources), *(Path(each.path) for each in found.problems)]
    known += [each.path for each in found.left_out]
    known += [case.origin.directory for suite in found.suites for case in suite.cases if case.origin.directory]
    holding = {folder for path in known for folder in (path, *path.parents)}
    reason = "Nothing in it is in a format that skilljudge reads."
    return [LeftOut(folder, reason) for folder in tree.written if folder not in holding]


def _leave_out_installed_copies(found: FoundEvals) -> None:
    """A copy that is further from sight than its original was installed there. Others may each be shipped and run."""
    installed = set()
    for copy, original in find_copies(found.sources, found.where).items():
        distance = distance_from_sight(copy, found.where)
        if distance > min(distance_from_sight(original, found.where), 1):
            installed.add(copy)
            found.left_out.append(LeftOut(copy, f"It is a copy of {original.as_posix()}.", "copy"))
        else:
            found.copies[copy] = original
    found.suites = [each for each in found.suites if path_of(each) not in installed]
    found.trigger_sets = [each for each in found.trigger_sets if path_of(each) not in installed]
