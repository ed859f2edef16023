"""Files, folders of transcripts, or dicts, as rows that can be read more than once."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from skilljudge.errors import LoadError, UsageError
from skilljudge.files import StrPath
from skilljudge.models import portable_path
from skilljudge.parsing.disk import is_file, is_folder, list_folder, name_of
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.rows import is_table
from skilljudge.parsing.validation import suggestion
from skilljudge.runs.run import Run
from skilljudge.runs.storage.layouts import LABELS_ENDING, find_runs, holds_labels, is_native_result
from skilljudge.runs.storage.saved import TRACE_FILE, SavedRun
from skilljudge.runs.storage.several import load_runs, runs_held_in
from skilljudge.suites.rows.columns import Columns
from skilljudge.suites.rows.files import holds_rows, rows_in
from skilljudge.suites.rows.row import COLUMNS, Row
from skilljudge.wording import option


class DataFrame(Protocol):
    def to_dict(self, orient: Any) -> Any: ...


Rows = StrPath | Iterable[StrPath] | Iterable[Mapping[Any, Any] | Run] | DataFrame

_OTHER_TABLES = (".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".feather", ".arrow", ".gz", ".zip")


class Input(NamedTuple):
    """One file of rows, the rows in memory, or some transcripts."""

    path: Path | None
    read: Callable[[], Iterable[Row]]
    has_columns: bool = True


def find_inputs(given: Rows, columns: Columns, log: LoadLog) -> list[Input]:
    """Raises LoadError for a path that holds nothing to grade, and UsageError for what is not rows."""
    items = _listed(given)
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return [Input(None, lambda: _in_memory(items, columns), not all(isinstance(item, Run) for item in items))]
    inputs = []
    for path in {os.path.realpath(item): Path(item) for item in items}.values():
        with log.collecting():
            inputs += _inputs_at(path, columns, log, is_alone=len(items) == 1)
    log.raise_problems()
    return inputs


def checked_columns(renamed: object) -> Columns:
    if not isinstance(renamed, Mapping) or not all(isinstance(name, str) for pair in renamed.items() for name in pair):
        raise UsageError("`columns` gives your heading for a column, as in columns={'reply': 'output'}.")
    for column, heading in renamed.items():
        if column not in COLUMNS:
            fix = f"Put `{heading}` first, and your heading second." if heading in COLUMNS else None
            raise UsageError(f"{option('columns')}: `{column}` is not a column. {fix or suggestion(column, COLUMNS)}")
    return Columns(COLUMNS, renamed)


def _listed(given: Any) -> list[Any]:
    if isinstance(given, str | os.PathLike):
        return [given]
    if hasattr(given, "columns") and hasattr(given, "to_dict"):  # A DataFrame of polars, or of pandas.
        given = given.to_dicts() if hasattr(type(given), "to_dicts") else given.to_dict("records")
    if isinstance(given, Mapping | bytes) or not isinstance(given, Iterable):
        raise UsageError(f"The rows are a path, a list of dicts or a DataFrame, not a {type(given).__name__}.")
    if not (items := list(given)):
        raise UsageError("There are no rows to grade.")
    return items


def _in_memory(items: list[Any], columns: Columns) -> Iterator[Row]:
    for number, item in enumerate(items, 1):
        if isinstance(item, Mapping):
            yield Row.from_values(f"row {number}", "", item, columns, is_csv=False)
        elif isinstance(item, Run):
            run_id = None if item.case is None else item.id
            yield Row(f"row {number}", id=run_id, case=item.case, transcript=replace(item, arm="with"))
        else:
            yield Row(f"row {number}", fault=f"A row is a dict, not {item!r:.40}.")


def _inputs_at(path: Path, columns: Columns, log: LoadLog, is_alone: bool) -> list[Input]:
    def of_rows(file: Path) -> Input:
        return Input(file, lambda: rows_in(file, columns, log.warnings.append))

    if not os.path.lexists(path):
        raise LoadError.at(path, "There is no such file or folder.", "Give a file of rows, a transcript or a folder.")
    if path.name.endswith(LABELS_ENDING) and holds_labels(path):
        if is_alone:
            raise LoadError.at(path, "This file holds labels, not rows.", "Give it to `skilljudge calibrate`.")
        log.warn(path, "This file holds labels, so it is not graded.", "")
        return []
    if path.suffix.lower() in _OTHER_TABLES and is_file(path):
        raise LoadError.at(path, f"A `{path.suffix}` file is not read.", "Save its rows as CSV or JSON Lines.")
    if path.suffix.lower() == ".md" and is_file(path):
        raise LoadError.at(
            path, "A Markdown file holds no rows.", f"If it is a grader, give it as {option('graders')}."
        )
    if not is_folder(path) and not is_native_result(path) and _is_read_as_rows(path, columns):
        return [of_rows(path)]
    notes: list[str] = []
    inputs, transcripts = [], []
    for saved in find_runs(path, notes):
        file = Path(saved.trace)
        if is_folder(path) and file.name != TRACE_FILE and holds_rows(file, columns):
            inputs.append(of_rows(file))
        elif _holds_named_runs(file):
            # The samples of two logs are different cases, though both count from 1.
            prefix = "" if is_alone and not is_folder(path) else f"{portable_path(str(file))} "
            inputs.append(Input(file, partial(_held_rows, file, prefix), has_columns=False))
        else:
            transcripts.append(_transcript_row(saved, path))
    for note in notes:
        log.warn(path, note, "")
    tables = [path / name for name in list_folder(path).files if is_table(Path(name))] if is_folder(path) else []
    if not inputs and not transcripts:
        inputs, tables = [*map(of_rows, tables)], []
    for table in tables:
        log.warn(table, "This table is not read with the transcripts beside it.", "To read it, name it too.")
    if not inputs and not transcripts:
        raise LoadError.at(path, "There are no rows or transcripts here.", "They are in .jsonl, .json or .csv files.")
    return [*inputs, Input(path, lambda: transcripts, has_columns=False)] if transcripts else inputs


def _is_read_as_rows(path: Path, columns: Columns) -> bool:
    """A file that is neither rows nor a transcript is read as rows, whose error lists the columns."""
    if (found := holds_rows(path, columns)) is not None:
        return found
    return path.name != TRACE_FILE and SavedRun(str(path)).load().transcript.format == "unknown"


def _holds_named_runs(file: Path) -> bool:
    """Whether it has several runs, or one that belongs to a case."""
    try:
        held = runs_held_in(file)
    except LoadError:  # It is graded as one run, which is broken.
        return False
    return len(held) > 1 or any(run.case is not None for run in held)


def _held_rows(file: Path, prefix: str) -> Iterator[Row]:
    for run in load_runs(file):
        case = None if run.case is None else prefix + run.case
        yield Row(run.source, run.source, run.id, case, transcript=run)


def _transcript_row(saved: SavedRun, root: Path) -> Row:
    """Run folders keep their case. Any other transcript is a case, named by its path below the root."""
    place, is_in_a_run_folder = portable_path(saved.trace), Path(saved.trace).name == TRACE_FILE
    folders = saved.folders[:-1] if is_in_a_run_folder and saved.folders[-1:] == (saved.id,) else saved.folders
    if saved.case_name or is_in_a_run_folder:
        case = saved.case_name or "/".join(folders) or name_of(root if is_folder(root) else root.parent)
        return Row(place, place, saved.id, case, transcript=saved)
    return Row(place, place, "/".join([*folders, saved.id]), transcript=saved._replace(arm="with"))
