"""The graders that every row is graded with: objects, functions, files, folders of files, and shipped rubrics."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from skilljudge.errors import LoadError, UsageError
from skilljudge.files import StrPath
from skilljudge.graders.base import Grader
from skilljudge.graders.judged.rubric_files import shipped_rubrics
from skilljudge.parsing.disk import is_file, is_folder, list_folder, self_and_parents
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.validation import closest
from skilljudge.runs.run import Run
from skilljudge.suites.case import Case, Origin, SourceLocation
from skilljudge.suites.formats.native.graders import read_lone_grader
from skilljudge.suites.names import is_case_folder

_OneGrader = Grader | Callable[[Run], Any] | StrPath
Graders = _OneGrader | Iterable[_OneGrader]

_NOT_GRADER_FILES = (".markdown", ".txt", ".yaml", ".yml")


def shared_case(given: Graders, log: LoadLog, *, with_places: bool = False) -> Case:
    """A case that holds the graders and, if asked, where each is written. Raises LoadError or UsageError."""
    is_one = isinstance(given, Grader | str | os.PathLike) or not isinstance(given, Iterable)
    items: list[Any] = [given] if is_one else [*given]  # type: ignore[misc]
    graders, folders, places = [], {}, {}
    for item in items:
        if isinstance(item, Grader) or callable(item):
            graders.append(item)
            continue
        if not isinstance(item, str | os.PathLike):
            raise UsageError(f"A grader is a Grader, a function, a path or a shipped rubric's name, not {item!r:.80}.")
        for path in _files(Path(item), log):
            with log.collecting():
                graders.append(grader := read_lone_grader(path).grader)
                places[grader.name or ""] = SourceLocation(path)
                if grader.type in ("command", "baseline"):
                    folders[_folder_of(path).resolve()] = _folder_of(path)
    log.raise_problems()
    if len(folders) > 1:
        first, second, *_ = folders.values()
        raise UsageError(f"Graders in both {first} and {second} use files beside them. Put them in one folder.")
    names = Counter(grader.name for grader in graders if isinstance(grader, Grader) and grader.name)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise UsageError(f"Two graders are named {repeated[0]!r}. Rename one.")
    origin = Origin(next(iter(folders.values()), None), graders=places if with_places else {})
    return Case(name="rows", graders=graders, origin=origin)


def reads_expected_calls(grader: Grader) -> bool:
    """Whether it takes its list from the row."""
    return grader.type == "expected_calls" and getattr(grader, "calls", None) is None


def _folder_of(path: Path) -> Path:
    """Where a grader's own paths start: at its case, if it is in one."""
    above = self_and_parents(path.absolute().parent)[1:3] if "graders" in path.absolute().parts[-3:-1] else ()
    return next(filter(is_case_folder, above), path.parent)


def _files(path: Path, log: LoadLog) -> list[Path]:
    if is_file(path):
        return [path]
    if not is_folder(path):
        shipped = shipped_rubrics()
        if str(path) in shipped:
            return [shipped[str(path)]]
        meant = closest(path, shipped)
        fix = f"Did you mean `{meant}`?" if meant else f"The shipped rubrics are: {', '.join(shipped)}."
        raise LoadError.at(path, "There is no such grader file, folder or shipped rubric.", fix)
    if is_case_folder(path) and is_folder(path / "graders"):
        log.warn(path, "Only the files in this case's `graders/` are used.", "`replay` grades by the whole case.")
        path = path / "graders"
    if not (files := _files_in(path, log)):
        raise LoadError.at(path, "This folder holds no grader.", "A grader is a file whose name ends in `.md`.")
    return files


def _files_in(folder: Path, log: LoadLog) -> list[Path]:
    listing, files = list_folder(folder), []
    for path in (folder / name for name in listing.files):
        if path.suffix.lower() == ".md" and path.stem.upper() != "README":
            files.append(path)
        elif path.suffix.lower() in _NOT_GRADER_FILES:
            log.warn(path, "This is not read as a grader, because its name does not end in `.md`.", "")
    for name in listing.folders:
        if name == "extra":
            files += _files_in(folder / name, log)
        elif any(file.endswith(".md") for file in list_folder(folder / name).files):
            log.warn(folder / name, "Graders in this folder are not read.", "Name it too.")
    return files
