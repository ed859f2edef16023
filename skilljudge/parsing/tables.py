"""CSV and Markdown tables as people type or save them: with any common separator, a title above, or empty rows."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from skilljudge.errors import LoadError

SEPARATORS = ",;\t|"
ROWS_ABOVE_A_HEADER = 30
QUOTING_FIX = 'Put the whole cell in double quotes, and write each quote inside it as "".'
Line = tuple[int, list[str]]

_FENCE = re.compile(r"(`{3,})[^`]*|(~{3,}).*")
_PIPE = re.compile(r"(?<!\\)\|")
_CODE_SPAN = re.compile(r"`[^`]*`")
_DELIMITER_CELL = re.compile(r":?[-–—=]+:?")
_QUOTE_MARKS = re.compile(r"^(?:\s*>)*")
# One that is never closed matches to the end, or each later opening would search all the text again.
_COMMENT = re.compile(r"^ *<!--.*?(?:(-->)|\Z)", re.DOTALL | re.MULTILINE)


class TableRow(NamedTuple):
    line: int
    cells: dict[str, str]
    """By the column's name, as `column_name` spells it."""


class CodeFence:
    """Follows a text line by line, to know whether a Markdown code fence is open."""

    def __init__(self) -> None:
        self.opened_by = ""

    def toggles_at(self, line: str) -> bool:
        """Whether this next line opens or closes a fence."""
        line, before = line.strip(), self.opened_by
        if before:
            self.opened_by = "" if line.startswith(before) and not line.strip(before[0]) else before
        elif fence := _FENCE.fullmatch(line):
            self.opened_by = fence[1] or fence[2]
        return self.opened_by != before


def column_name(heading: str) -> str:
    """`Should trigger?` as `should_trigger`."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def read_csv(path: Path, text: str, is_header: Callable[[Collection[str]], bool]) -> list[TableRow] | None:
    """The rows below the first one whose names make a header, or None if none does. Raises LoadError."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    for separator in SEPARATORS:
        rows, fence = _rows(path, text, separator), CodeFence()
        try:
            first_rows = itertools.islice(rows, ROWS_ABOVE_A_HEADER)
            candidates = (row for row in first_rows if not fence.toggles_at("".join(row[1])))
            header = next((row for row in candidates if is_header([*map(column_name, row[1])])), None)
        except LoadError:
            continue  # Quotes rarely balance under the wrong separator.
        if header:
            below = _within(fence, path, rows) if fence.opened_by else rows
            return named_rows(path, header, below, f"Put a cell that holds `{separator}` in double quotes.")
    return None


def _within(fence: CodeFence, path: Path, rows: Iterator[Line]) -> Iterator[Line]:
    for line, cells in rows:
        if fence.toggles_at(text := "".join(cells)):
            continue
        if not fence.opened_by and text.strip():
            raise LoadError.at(path, "This is outside the table's code fence.", "Remove it, or the fence.", line)
        yield line, cells


def named_rows(path: Path, header: Line, rows: Iterator[Line], overflow_fix: str) -> list[TableRow]:
    """The rows that are neither empty nor a repeat of the header, with their cells named."""
    names = [column_name(heading) for heading in header[1]]
    require_distinct(names, path, header[0])
    named = []
    for line, cells in rows:
        if any(cell.strip() for cell in cells[len(names) :]):
            message = f"This row has {len(cells)} cells, and the header {len(names)}."
            raise LoadError.at(path, message, overflow_fix, line)
        if any(cell.strip() for cell in cells) and [*map(column_name, cells)] != names:
            named.append(TableRow(line, dict(itertools.zip_longest(names, cells[: len(names)], fillvalue=""))))
    return named


def require_distinct(headings: list[str], path: Path, line: int) -> None:
    if repeated := next((name for name, count in Counter(headings).items() if name and count > 1), None):
        raise LoadError.at(path, f"Two columns are named `{repeated}`.", "Remove or rename one.", line)


def _rows(path: Path, text: str, separator: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise LoadError.at(path, f"The quotes in this row do not balance ({error}).", QUOTING_FIX, line) from error


@dataclass
class PipeTable:
    header: Line
    rows: list[Line] = field(default_factory=list)


def pipe_tables(text: str, is_header: Callable[[Collection[str]], bool]) -> list[PipeTable]:
    """Every Markdown table outside code blocks. One starts above a `---` row, or at a row that makes a header."""
    tables: list[PipeTable] = []
    lines = list(_lines_of_tables(text))
    for (number, cells), (_, below) in zip(lines, [*lines[1:], (0, [])], strict=False):
        if _is_delimiter_row(cells):
            continue
        starts_a_block = not tables or number - (tables[-1].rows or [tables[-1].header])[-1][0] > 1
        if not tables or is_header([*map(column_name, cells)]) or (starts_a_block and _is_delimiter_row(below)):
            tables.append(PipeTable((number, cells)))
        else:
            tables[-1].rows.append((number, cells))
    return tables


def _is_delimiter_row(cells: list[str]) -> bool:
    return bool(cells) and all(map(_DELIMITER_CELL.fullmatch, cells))


def _lines_of_tables(text: str) -> Iterator[Line]:
    for number, line in _outside_code(text):
        cells = [cell.strip().replace("\\|", "|") for cell in _PIPE.split(line)]
        if line.startswith("|") or _PIPE.search(_CODE_SPAN.sub("", line)):
            yield number, cells[line.startswith("|") : len(cells) - (not cells[-1])]


def _outside_code(text: str) -> Iterator[tuple[int, str]]:
    text = re.sub(r"\r\n?", "\n", text)
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n") if comment[1] else comment[0], text)
    fence = CodeFence()
    for number, written in enumerate(text.split("\n"), 1):
        line = _QUOTE_MARKS.sub("", written).strip()
        if not fence.toggles_at(line) and not fence.opened_by:
            yield number, line
