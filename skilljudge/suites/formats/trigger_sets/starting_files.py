"""The files that a row of a trigger set gives its agent."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skilljudge.models import without_surrogates
from skilljudge.parsing.disk import is_file, is_folder, leads_outside
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.validation import shown
from skilljudge.suites.case import UNREAD_INPUT, SourceLocation
from skilljudge.suites.formats.absent_inputs import absence_warnings
from skilljudge.suites.formats.entries import relative_to
from skilljudge.suites.formats.input_search import InputSearch
from skilljudge.suites.formats.trigger_sets.rows import BLANK_CELL, QueryRow

_FILE_COLUMNS = ("files", "input_files")
_SCAFFOLD_COLUMNS = ("scaffold", "scaffold_script")
PATH_COLUMNS = (*_FILE_COLUMNS, *_SCAFFOLD_COLUMNS)
_SEPARATORS = re.compile(r"[,;\n]|<br\s*/?>")


@dataclass
class StartingFiles:
    """Reads the files of one set's rows. Call `warn_of_absent` after the last row.

    What cannot be found is a warning here, since the set can still be replayed, and an error when it is run.
    """

    search: InputSearch
    log: LoadLog
    _named: list[tuple[str, SourceLocation]] = field(default_factory=list)

    def read(self, row: QueryRow) -> dict[str, Any]:
        """The `input_files` and `scaffold_script` of the row's query."""
        folder = row.place.path.parent
        files: dict[str, Path] = {}
        script = None
        is_refused = False
        for given in _paths(row, _SCAFFOLD_COLUMNS, self.log):
            if not (source := given and _find_scaffold(given, row, self.log)):
                is_refused = True
            elif is_file(source):
                script = relative_to(folder, source)
            else:
                files["."] = relative_to(folder, source)
        for given in _paths(row, _FILE_COLUMNS, self.log):
            if given is None:
                is_refused = True
            elif self.search.find(given).is_outside:
                _warn_of_outside(given, "the repository", row, self.log)
                is_refused = True
            else:
                self._named.append((given, row.place))
                files |= self.search.placed(given, taken=files)
        if is_refused:  # A file that is not there keeps the query from being run.
            files[UNREAD_INPUT] = relative_to(folder, self.search.free_fixture_path(UNREAD_INPUT))
        return {"input_files": tuple(files.items()), "scaffold_script": script}

    def warn_of_absent(self) -> None:
        self.log.warnings += absence_warnings(self._named, self.search)


def _paths(row: QueryRow, columns: Sequence[str], log: LoadLog) -> Iterator[str | None]:
    """None for an item that is not a path."""
    for column in columns:
        cell = row.cells.get(column) or []
        if isinstance(cell, str) and column in _FILE_COLUMNS and row.place.path.suffix.lower() != ".json":
            cell = _SEPARATORS.split(cell)
        for each in cell if isinstance(cell, list) else [cell]:
            if not isinstance(each, str):
                message = f"`{column}` holds {shown(each)}, which is not a path, so this query cannot be run."
                log.warn(row.place.path, message, "Give a file's or a folder's path.", row.place.line)
                yield None
            elif not BLANK_CELL.fullmatch(path := each.strip().strip("`")):
                yield without_surrogates(path).replace("\\", "/")


def _warn_of_outside(given: str, limit: object, row: QueryRow, log: LoadLog) -> None:
    message = f"{shown(given)} is outside {limit}, so this query cannot be run."
    log.warn(row.place.path, message, "Move it there.", row.place.line)


def _find_scaffold(given: str, row: QueryRow, log: LoadLog) -> Path | None:
    """None for a path outside the set's folder, since its contents could go to a model."""
    folder = row.place.path.parent
    paths = (folder / given, folder / "scaffolds" / given)
    if not (inside := [path for path in paths if not leads_outside(folder, str(path.absolute()))]):
        _warn_of_outside(given, folder, row, log)
        return None
    if found := next((path for path in inside if is_file(path) or is_folder(path)), None):
        return found
    message = f"There is no {shown(given)}, so this query cannot be run."
    log.warn(row.place.path, message, "Add it, or correct this.", row.place.line, rule="missing-file")
    return inside[0]
