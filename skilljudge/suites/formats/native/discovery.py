"""Finding a suite's case folders, its root, and the plugin or skill that it tests."""

import os
from pathlib import Path
from typing import NamedTuple

from skilljudge.errors import Problem
from skilljudge.parsing.disk import (
    FolderListing,
    code_units,
    is_file,
    is_folder,
    list_folder,
    name_of,
    self_and_parents,
)
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.names import CASE_FILES, is_case_folder
from skilljudge.suites.subject.plugin import EVALS, Plugin, enclosing_plugin, is_subject

MAX_FOLDERS = 20_000

_SKIPPED = {"results", "mocks", "node_modules", ".git", ".claude"}
_MISNAMED = {
    **dict.fromkeys(["prompt.md", "prompt.markdown", "prompt.md.txt"], "prompt.md"),
    **dict.fromkeys(["case.yaml", "case.yml", "case.yaml.txt"], "case.yaml"),
}
_MAX_LEVELS_TO_RESULTS = 3
"""A `results/` folder more levels above a case than this probably belongs to something else."""


class Layout(NamedTuple):
    """Where a path sits in its suite. These paths are relative if the given one is."""

    start: Path
    """The folder whose cases are wanted."""
    root: Path
    """The evals folder: `start`, or one that encloses it."""
    subject: Path | None
    plugin: Plugin | None


def find_cases(start: Path, log: LoadLog) -> dict[Path, FolderListing]:
    """Each case folder at or under `start`, in the native order, with what it holds."""
    cases: dict[Path, FolderListing] = {}
    pending: list[tuple[Path, tuple[str, ...]]] = [(start, ())] if is_folder(start) else []
    for searched, (folder, enclosing) in enumerate(pending):
        if searched == MAX_FOLDERS:
            message = f"There are more than {MAX_FOLDERS:,} folders to search for cases."
            log.problems.append(Problem(str(start), None, message, "Give a smaller folder."))
            break
        if (real := os.path.realpath(folder)) in enclosing:
            continue
        with log.collecting():
            listing = list_folder(folder)
            _warn_of_misnamed_files(folder, listing, log)
            if any(name in listing.files for name in CASE_FILES):
                cases[folder] = listing
                _warn_of_inner_cases(folder, listing, log)
            else:
                pending += [(group, (*enclosing, real)) for group in _groups(folder, listing, log)]
    return dict(sorted(cases.items(), key=lambda item: code_units(item[0].as_posix())))


def _groups(folder: Path, listing: FolderListing, log: LoadLog) -> list[Path]:
    if "graders" in listing.folders and not is_case_folder(folder / "graders"):
        message = "This folder has graders but no `prompt.md` or `case.yaml`, so it is not a case."
        fix = "Add a `prompt.md`."
        if any(is_case_folder(folder / name) for name in listing.folders):
            message, fix = "No case reads the `graders/` of this folder.", "Give each case a `graders/` of its own."
        log.warn(folder, message, fix)
    for name in listing.folders:
        if name in _SKIPPED and is_case_folder(folder / name):
            log.warn(folder / name, f"A folder named `{name}` is never read as a case.", "Rename it.")
    return [folder / name for name in listing.folders if name not in _SKIPPED]


def _warn_of_misnamed_files(folder: Path, listing: FolderListing, log: LoadLog) -> None:
    for name in listing.files:
        if (meant := _MISNAMED.get(name.lower(), name)) != name:
            log.warn(folder / name, "A file of this name is not read.", f"Rename it to `{meant}`.")


def _warn_of_inner_cases(folder: Path, listing: FolderListing, log: LoadLog) -> None:
    for name in listing.folders:
        if name != "graders" and is_case_folder(inner := folder / name):
            message = "This looks like a case, but it is inside another, so it is not loaded."
            log.warn(inner, message, "If it is one, move it out.")


def find_layout(path: Path, log: LoadLog) -> Layout | None:
    """The layout around a folder or a file of a case; None for any other path."""
    if path.name in CASE_FILES and is_file(path):
        start = path.parent
    elif is_folder(path):
        start = _evals_folder(path, log) or path
    else:
        return None
    # A case may hold a plugin or skill of its own as a fixture, which is not the suite's subject.
    outside = self_and_parents(start)[1:] or [start]
    plugin = enclosing_plugin(outside[0], log)
    subject = next(filter(is_subject, outside), None)
    return Layout(start, _root(start, subject, plugin), subject, plugin)


def _evals_folder(folder: Path, log: LoadLog) -> Path | None:
    """The suite of a plugin, skill or project."""
    plugin = enclosing_plugin(folder, log)
    evals = plugin.evals if plugin and plugin.directory == folder else folder / EVALS
    if is_subject(folder):
        return None if is_case_folder(folder) and not is_folder(evals) else evals
    if not is_folder(evals) or is_case_folder(folder) or name_of(folder) == EVALS:
        return None
    return None if (plugin and plugin.evals in self_and_parents(folder)) or has_cases(folder) else evals


def has_cases(folder: Path) -> bool:
    """Whether it holds cases directly. If so, an `evals` folder beside them is only one group of the suite."""
    inside = (folder / name for name in list_folder(folder).folders if name != EVALS)
    return any(is_file(each / "case.yaml") or (is_folder(each / "graders") and is_case_folder(each)) for each in inside)


def _root(start: Path, subject: Path | None, plugin: Plugin | None) -> Path:
    chain = self_and_parents(start)
    if plugin and is_folder(plugin.evals):
        for folder in chain:
            if is_folder(folder) and folder.samefile(plugin.evals):
                return folder
    one_case = is_case_folder(start)
    groups = chain[1:] if one_case else chain
    for distance, folder in enumerate(groups):
        if folder == subject:
            break
        has_results = is_folder(folder / "results")
        if name_of(folder) == EVALS or (one_case and has_results and distance < _MAX_LEVELS_TO_RESULTS):
            return folder
        if has_results or is_folder(folder / ".git"):
            break
    return groups[0] if groups else start
