"""The rows of a trigger set, from JSON, CSV or Markdown, and what their cells mean."""

import functools
import operator
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from skilljudge.errors import LoadError, Problem
from skilljudge.files import read_text
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.tables import PipeTable, TableRow, column_name, named_rows, pipe_tables, read_csv
from skilljudge.parsing.yaml_text import Document, Keys
from skilljudge.suites.case import SourceLocation
from skilljudge.suites.formats.known_keys import NOTE_KEYS
from skilljudge.suites.formats.markdown_queries import listed_queries
from skilljudge.suites.formats.recognition import (
    CSV,
    QUERY_COLUMNS,
    QueryList,
    holds_cases,
    is_trigger_header,
    listed,
    queries_beside_cases,
    separate_lists,
)

_VERDICTS = {
    **dict.fromkeys(["trigger", "triggers", "shouldtrigger", "true", "yes", "y", "1", "1.0", "positive"], True),
    "shouldactivate": True,
    **dict.fromkeys(
        ["shouldnotactivate", "notrigger", "nottrigger", "nontrigger", "donttrigger", "donottrigger"], False
    ),
    **dict.fromkeys(["shouldnottrigger", "shouldnttrigger", "false", "no", "not", "n", "0", "0.0", "negative"], False),
}
_SYMBOLS = {**dict.fromkeys("✅✓✔", True), **dict.fromkeys("❌✗✘🚫", False)}
_JOINERS = re.compile(r"(?<=[a-z])(?:[\s'’\-‐-―−]|\\?_)+(?=[a-z])")
_CLOSERS = {'"': '"', "“": "”", "„": "“", "«": "»", "`": "`", "'": "'", "‘": "’"}
_REMARK = re.compile(r"\s*[*_]*(?:\(.*\)|\[.*\]|<!--.*-->)[*_.]*|\s+(?:[–—#←]|--? |//).*", re.DOTALL)
BLANK_CELL = re.compile(r"[-–—]*|n/a|none|null", re.IGNORECASE)
_HEADER_FIX = "Add a header with the columns `Query` and `Verdict`."


class QueryRow(NamedTuple):
    """One row, with its cells by the names that `column_name` gives."""

    cells: dict[str, Any]
    place: SourceLocation


def json_rows(document: Document, log: LoadLog) -> Iterator[QueryRow]:
    if lists := separate_lists(document.value):
        _warn_of_other_lists(document, [each.keys for each in lists], log)
        yield from (entry for each in lists for entry in _rows_of_list(document, each))
        return
    at, rows = listed(document.value)
    shape = 'Write `[{"query": "...", "should_trigger": true}]`.'
    if not isinstance(rows, list):
        raise LoadError([document.problem(at, "There is no list of queries.", shape)])
    _warn_of_other_lists(document, [at] if at else [], log)
    for index, row in enumerate(rows):
        if isinstance(row, dict):
            lines = {column_name(key): document.line((*at, index, key)) for key in row}
            place = SourceLocation(document.path, document.line((*at, index)), lines)
            yield QueryRow(_cells(row), place)
        else:
            log.problems.append(document.problem((*at, index), "This query is not an object.", shape))


def _cells(row: dict[str, Any]) -> dict[str, Any]:
    """A key that starts with `_` is a comment, unless it is one that is read, such as `_note`."""
    kept = (key for key in row if not key.startswith(("_", "$", "//")) or column_name(key) in NOTE_KEYS)
    return {column_name(key): row[key] for key in kept}


def rows_beside_cases(document: Document) -> list[QueryRow]:
    return [row for each in queries_beside_cases(document.value) for row in _rows_of_list(document, each)]


def _rows_of_list(document: Document, given: QueryList) -> Iterator[QueryRow]:
    for index, row in enumerate(given.rows):
        own = _cells(row) if isinstance(row, dict) else {"query": row}
        # The list's verdict gets its own column, so that a row which contradicts it is reported.
        cells = {"skill": given.skill, **own} | (
            {} if given.should_trigger is None else {"label": given.should_trigger}
        )
        line = document.line((*given.keys, index))
        yield QueryRow(cells, SourceLocation(document.path, line, dict.fromkeys(cells, line)))


def _warn_of_other_lists(document: Document, read: list[Keys], log: LoadLog) -> None:
    """Warn of queries, as objects or as sentences, in lists beside the ones that were read."""
    known = set(read)
    for at in dict.fromkeys(keys[:-1] for keys in read):
        for key, rows in functools.reduce(operator.getitem, at, document.value).items():
            has_sentences = isinstance(rows, list) and any(" " in row for row in rows if isinstance(row, str))
            if (has_sentences or holds_cases(rows)) and (*at, key) not in known and not key.startswith("_"):
                fix = "Move its queries to a list that is, or start its key with `_`."
                log.warnings.append(document.problem((*at, key), f"The list `{key}` is not read.", fix))


def table_rows(path: Path, log: LoadLog) -> Iterator[QueryRow]:
    text = read_text(path)
    rows = read_csv(path, text, is_trigger_header) if path.suffix.lower() in CSV else _markdown(path, text, log)
    if rows is None:
        raise LoadError.at(path, "No row names the columns of a trigger set.", _HEADER_FIX, 1)
    for line, cells in rows:
        if any(cell.strip() for name, cell in cells.items() if name not in ("", "id", "no", "number")):
            queries = {name: _query(cells[name], path, line, log) for name in QUERY_COLUMNS if name in cells}
            yield QueryRow(cells | queries, SourceLocation(path, line, dict.fromkeys(cells, line)))


def parse_verdict(cell: object) -> bool | None:
    """The cell's verdict. None unless the whole cell is understood, so that a negation is never dropped."""
    text = str(cell).casefold().replace("\ufe0f", "")
    verdicts: set[bool | None] = {_SYMBOLS[symbol] for symbol in text if symbol in _SYMBOLS}
    words = "".join(letter for letter in text if letter not in _SYMBOLS).strip().strip("*_`\"'. ")
    if words:
        verdicts.add(_VERDICTS.get(_JOINERS.sub("", words)))
    return verdicts.pop() if len(verdicts) == 1 else None


def _markdown(path: Path, text: str, log: LoadLog) -> list[TableRow]:
    rows: list[TableRow] = []
    for table in pipe_tables(text, is_trigger_header):
        if not is_trigger_header([*map(column_name, table.header[1])]):
            log.problems += _stray_rows(path, table)
            continue
        for row in table.rows:
            with log.collecting():
                rows += named_rows(path, table.header, iter([row]), "Write a pipe inside a cell as `\\|`.")
    return rows or _listed_rows(path, text, log)


def _listed_rows(path: Path, text: str, log: LoadLog) -> list[TableRow]:
    items = listed_queries(text)
    first = next((item.line for item in items if item.should_trigger is not None), 0)
    for item in [item for item in items if item.should_trigger is None and item.line > first][:1]:
        message = "This list is not read, because its heading is not `Should trigger` or `Should not trigger`."
        log.warn(path, message, "If it holds queries, move them under one of those.", item.line)
    labelled = (item for item in items if item.should_trigger is not None)
    return [TableRow(line, {"query": query, "verdict": str(fires)}) for line, query, fires in labelled]


def _stray_rows(path: Path, table: PipeTable) -> Iterator[Problem]:
    """A table with another header is skipped, unless it seems to hold queries."""
    has_queries = bool(table.rows) and "query" in map(column_name, table.header[1])
    rows = (cells for _, cells in [table.header, *table.rows] if len(cells) > 2)
    if has_queries or any(column_name(cell) in ("trigger", "no_trigger") for cells in rows for cell in cells[1:]):
        yield Problem(str(path), table.header[0], "This table seems to hold queries, but is not read.", _HEADER_FIX)


def _query(cell: str, path: Path, line: int, log: LoadLog) -> str:
    """The text inside the quotes, without a remark after them."""
    text = cell.strip()
    if not (closer := _CLOSERS.get(text[:1])):
        return text
    ends = [end for end in range(1, len(text)) if text[end] == closer and text[end - 1] != "\\"]
    for end in ends:
        if end + 1 == len(text) or _REMARK.fullmatch(text, end + 1):
            inner = text[1:end].replace(f"\\{closer}", closer)
            if _quotes_pair_up(inner, text[0], closer):
                return inner
    if closer in '"”':
        fix = "Put the whole query in quotes, and a remark after it in parentheses."
        log.warn(path, "The query starts with a quote, but the whole cell is taken as the query.", fix, line)
    return text


def _quotes_pair_up(inner: str, opener: str, closer: str) -> bool:
    """Whether the quotes inside pair up, unlike those left of `"a" or "b"`. An apostrophe is no quote."""
    opens = [found.start() for found in re.finditer(rf"(?<!\w){opener}(?=\S)", inner)]
    closes = [found.start() for found in re.finditer(rf"(?<=\S){closer}(?!\w)", inner)]
    return not opens or (bool(closes) and opens[0] <= closes[0] and opens[-1] <= closes[-1])
