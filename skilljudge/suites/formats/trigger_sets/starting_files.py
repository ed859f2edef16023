"""The files that a row of a trigger set gives its agent."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from skilljudge.parsing.disk import is_file, is_folder, leads_outside, name_of
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.validation import shown
from skilljudge.suites.case import stays_inside
from skilljudge.suites.formats.entries import relative_to
from skilljudge.suites.formats.trigger_sets.rows import BLANK_CELL, QueryRow

_FILE_COLUMNS = ("files", "input_files")
_SCAFFOLD_COLUMNS = ("scaffold", "scaffold_script")
PATH_COLUMNS = (*_FILE_COLUMNS, *_SCAFFOLD_COLUMNS)
_SEPARATORS = re.compile(r"[,;\n]|<br\s*/?>")


def starting_files(row: QueryRow, subject: Path | None, log: LoadLog) -> dict[str, Any]:
    """The `input_files` and `scaffold_script` of the row's query.

    What cannot be found is a warning here, since the set can still be replayed, and an error when it is run.
    """
    folder = row.place.path.parent
    roots = [folder, *([subject] if subject else [])]
    files: dict[str, Path] = {}
    script = None
    for given in _paths(row, _SCAFFOLD_COLUMNS, log):
        source = _find(given, [folder, folder / "scaffolds"], [folder], row, log)
        if source and is_file(source):
            script = relative_to(folder, source)
        elif source:
            files["."] = relative_to(folder, source)
    for given in _paths(row, _FILE_COLUMNS, log):
        if source := _find(given, roots, roots, row, log):
            files[str(PurePosixPath(given)) if stays_inside(given) else name_of(source)] = relative_to(folder, source)
    return {"input_files": tuple(files.items()), "scaffold_script": script}


def _paths(row: QueryRow, columns: Sequence[str], log: LoadLog) -> Iterator[str]:
    for column in columns:
        cell = row.cells.get(column) or []
        if isinstance(cell, str) and column in _FILE_COLUMNS and row.place.path.suffix.lower() != ".json":
            cell = _SEPARATORS.split(cell)
        for each in cell if isinstance(cell, list) else [cell]:
            if not isinstance(each, str):
                message = f"`{column}` holds {shown(each)}, which is not a path, so the agent is not given it."
                log.warn(row.place.path, message, "Give a file's or a folder's path.", row.place.line)
            elif not BLANK_CELL.fullmatch(path := each.strip().strip("`")):
                yield path.replace("\\", "/")


def _find(given: str, bases: Sequence[Path], allowed: Sequence[Path], row: QueryRow, log: LoadLog) -> Path | None:
    """None for a path outside the allowed folders, since its contents could go to a model."""
    paths = [base / given for base in bases]
    inside = [path for path in paths if not all(leads_outside(each, str(path.absolute())) for each in allowed)]
    if not inside:
        message = f"{shown(given)} is outside {' and '.join(map(str, allowed))}, so the agent is not given it."
        log.warn(row.place.path, message, "Move it there.", row.place.line)
        return None
    if found := next((path for path in inside if is_file(path) or is_folder(path)), None):
        return found
    message = f"There is no {shown(given)}, so this query cannot be run."
    log.warn(row.place.path, message, "Add it, or correct this.", row.place.line, rule="missing-file")
    return inside[0]
