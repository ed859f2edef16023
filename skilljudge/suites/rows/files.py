"""The rows in a file, and the runs that a result's `PATH:LINE` sources name."""

import contextlib
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from skilljudge.errors import LoadError, Problem
from skilljudge.models import portable_path
from skilljudge.parsing.rows import NoHeaderError, is_table, read_json_rows, read_table_rows
from skilljudge.runs.formats import is_transcript_record
from skilljudge.runs.formats.inspect.log import is_sample
from skilljudge.runs.run import Run
from skilljudge.runs.storage.several import held_runs_at
from skilljudge.suites.rows.columns import Columns
from skilljudge.suites.rows.row import COLUMNS, WORK_COLUMNS, Row
from skilljudge.wording import list_names, option

_RECORDS_SAMPLED = 20


def rows_in(path: Path, columns: Columns, warn: Callable[[Problem], None] = lambda problem: None) -> Iterator[Row]:
    """Every row, also those that cannot be read. Raises LoadError if the file cannot be read at all."""
    name, is_csv = portable_path(str(path)), is_table(path)
    previous = 0
    try:
        written = (
            read_table_rows(path, lambda names: has_work(names, columns), warn, keeps_spaces=True)
            if is_csv
            else read_json_rows(path)
        )
        for number, (line, values, problem) in enumerate(written, 1):
            place = f"{name}:{line}"
            # A JSON array may have all its rows on one line, and each needs a source of its own.
            source, previous = f"{name}#{number}" if line == previous else place, line
            if problem:
                yield Row(place, source, fault=f"{problem.message} {problem.fix}")
            else:
                yield Row.from_values(place, source, values, columns, is_csv)
    except NoHeaderError as error:
        raise LoadError.at(path, *no_work_column(error.headings, columns), 1) from error


def has_work(headings: Iterable[str], columns: Columns) -> bool:
    return any(column in WORK_COLUMNS for heading in headings for column in columns.under(heading))


def no_work_column(headings: Collection[str], columns: Columns) -> tuple[str, str]:
    """The message and the fix for rows that have neither `reply` nor `messages`."""
    sought = " or ".join(f"`{columns.renamed.get(column, column)}`" for column in WORK_COLUMNS)
    found = f" The columns are: {list_names([heading[:40] for heading in headings], 20)}." if headings else ""
    return f"No column is named {sought}.{found}", f"Name the one to grade with {renaming('reply', 'NAME')}."


def renaming(column: str, heading: str) -> str:
    """The option that reads a column from another heading, as this user would write it."""
    flag = option("columns")
    return f"{flag} {column}={heading}" if flag.startswith("-") else option("columns", {column: heading})


def holds_rows(path: Path, columns: Columns) -> bool | None:
    """True for a file of rows, False for one transcript, and None if its first records look like neither."""
    if is_table(path):
        return True
    try:
        records = [row.values for row in itertools.islice(read_json_rows(path), _RECORDS_SAMPLED) if not row.problem]
    except LoadError:
        return None
    if records and all(map(is_sample, records)):  # As rows, Inspect's samples would lose their errors and limits.
        return False
    others = [record for record in records if not has_work(record, columns)]
    if len(records) == 1 and _is_one_conversation(path, records[0], columns):
        others = records
    if 2 * len(others) >= len(records) and any(map(is_transcript_record, others)):
        return False
    return any(has_work(record, columns) for record in records) or None


def _is_one_conversation(path: Path, record: Mapping[str, object], columns: Columns) -> bool:
    """Whether a file's only record is a request body or a saved session, which holds more than its `messages`."""
    if columns.renamed or {column for heading in record for column in columns.under(heading)} - {"messages", "id"}:
        return False
    with path.open("rb") as file:
        return path.suffix.lower() == ".json" or file.readline(100).strip().endswith(b"{")


def runs_at(sources: Iterable[str], columns: Mapping[str, str] | None = None) -> dict[str, Run]:
    """The runs of the rows at these `PATH:LINE` sources, each with its prompt and reference as its `setting`.

    `columns` is the renaming that they were graded with. Each file is read once.
    A `PATH#PLACE` source gives that run of a file that holds several.
    Any other source, or one that can no longer be read, is left out.
    """
    wanted: defaultdict[str, dict[str, str]] = defaultdict(dict)
    sources = list(sources)
    runs = dict(held_runs_at(sources))
    for source in sources:
        path, place = split_source(source)
        if place and source not in runs:
            wanted[path][place] = source
    for path, by_place in wanted.items():
        with contextlib.suppress(LoadError):
            for row in rows_in(Path(path), Columns(COLUMNS, columns)):
                if found := by_place.get(split_source(row.source)[1]):
                    row.source = row.place = found
                    loaded = row.load()
                    runs[found] = loaded.run.within(loaded.context)
    return runs


def split_source(source: str) -> tuple[str, str]:
    """The path, and the `:LINE` or `#PLACE` after it, which is empty if there is none."""
    found = re.fullmatch(r"(.+)([:#][0-9]+)", source, re.DOTALL)
    return (found[1], found[2]) if found else (source, "")
