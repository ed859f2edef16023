"""Reading a native suite: find its cases, then load each one."""

from collections.abc import Sequence
from pathlib import Path

from skilljudge.errors import LoadError, Problem
from skilljudge.parsing.disk import is_file, is_folder
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.case import Case
from skilljudge.suites.formats.native.case import read_case
from skilljudge.suites.formats.native.discovery import find_cases, find_layout
from skilljudge.suites.formats.native.mocks import MockFinder
from skilljudge.suites.suite import Suite

_OTHER_FORMATS_FOLDERS = {
    "prompts": "tests.json",
    "scaffolds": "tests.json",
    "files": "evals.json",
    "fixtures": "evals.json",
}


class NoNativeCase(LoadError):
    """The folder holds no native case, though it may hold a suite of another format."""


def read_native(path: Path) -> Suite | None:
    """The suite at the path, or None if it is neither a folder nor a file of a case."""
    log = LoadLog()
    if not (layout := find_layout(path, log)):
        return None
    found = find_cases(layout.start, log)
    folders = {
        folder: listing for folder, listing in found.items() if not _belongs_to_other_format(folder, layout.start)
    }
    if not folders:
        fix = "A case is a folder with a `prompt.md` or a `case.yaml`."
        none = Problem(str(layout.start), None, "There is no case here.", fix)
        raise NoNativeCase([none, *log.problems, *log.warnings])
    mocks = MockFinder(layout, log)
    cases = []
    for folder, listing in folders.items():
        own = LoadLog()
        if case := read_case(folder, listing, mocks, own):
            cases.append(case)
            log.warnings += own.warnings
        else:
            # A warning is often the cause, as when the prompt is under the wrong key.
            warned = [each.under(each.rule or "load-warning") for each in own.warnings]
            log.problems += sorted(own.problems + warned, key=lambda p: (p.path, p.line or 0))
    _warn_of_repeated_names(cases, log)
    warnings, problems = (tuple(dict.fromkeys(each)) for each in (log.warnings, log.problems))
    return Suite(tuple(cases), layout.root, layout.subject, warnings, problems)


def _belongs_to_other_format(folder: Path, start: Path) -> bool:
    """A `prompt.md` among the prompts or input files of another format's suite is no case."""
    parts = folder.parts
    return any(
        is_file(Path(*parts[:depth], _OTHER_FORMATS_FOLDERS[name])) and not is_folder(folder / "graders")
        for depth, name in enumerate(parts)
        if name in _OTHER_FORMATS_FOLDERS and depth >= len(start.parts) and not is_file(folder / "case.yaml")
    )


def _warn_of_repeated_names(cases: Sequence[Case], log: LoadLog) -> None:
    firsts: dict[str, Case] = {}
    for case in cases:
        if (first := firsts.setdefault(case.name, case)) is not case:
            message = f"The case in {first.origin.directory} is also named `{case.name}`."
            log.warn(case.locate(Path()), message, "Rename one, or their runs cannot be told apart.")
