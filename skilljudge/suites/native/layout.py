"""Where a path sits in its suite, and which plugin or skill that suite tests."""

from dataclasses import dataclass
from pathlib import Path

from skilljudge.suites.disk import is_file, is_folder, name_of, upwards
from skilljudge.suites.findings import Findings
from skilljudge.suites.native.discovery import CASE_FILES, is_case
from skilljudge.suites.plugin import EVALS, Plugin, enclosing_plugin, is_subject


@dataclass(frozen=True, slots=True)
class Layout:
    """All of these paths are relative if the given one is."""

    start: Path
    """The folder whose cases are wanted."""
    root: Path
    """The evals folder: `start`, or one that encloses it."""
    subject: Path | None
    plugin: Plugin | None


def find_layout(path: Path, findings: Findings) -> Layout | None:
    """The layout around a folder or a file of a case; None for any other path."""
    if path.name in CASE_FILES and is_file(path):
        start = path.parent
    elif is_folder(path):
        start = _evals_of(path, findings) or path
    else:
        return None
    # A case may hold a plugin or skill of its own as a fixture, which is not the suite's subject.
    outside = upwards(start)[1:] or [start]
    plugin = enclosing_plugin(outside[0], findings)
    subject = next(filter(is_subject, outside), None)
    return Layout(start, _root(start, subject, plugin), subject, plugin)


def _evals_of(folder: Path, findings: Findings) -> Path | None:
    """The suite of a plugin, skill or project."""
    plugin = enclosing_plugin(folder, findings)
    evals = plugin.evals if plugin and plugin.directory == folder else folder / EVALS
    if is_subject(folder):
        return None if is_case(folder) and not is_folder(evals) else evals
    in_a_suite = is_case(folder) or name_of(folder) == EVALS or (plugin and plugin.evals in upwards(folder))
    return evals if is_folder(evals) and not in_a_suite else None


def _root(start: Path, subject: Path | None, plugin: Plugin | None) -> Path:
    chain = upwards(start)
    if plugin and is_folder(plugin.evals):
        for folder in chain:
            if is_folder(folder) and folder.samefile(plugin.evals):
                return folder
    groups = chain[1:] if is_case(start) else chain
    for folder in groups:
        if name_of(folder) == EVALS and folder != subject:
            return folder
        if folder == subject or is_folder(folder / ".git") or is_folder(folder / "results"):
            break
    return groups[0] if groups else start
