"""Files of rows: JSON Lines, a JSON list, or CSV. They are read a row at a time, and a bad row spoils no other."""

import csv
import itertools
import json
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from skilljudge.errors import LoadError, Problem
from skilljudge.files import MEGABYTE, read_text
from skilljudge.parsing.disk import is_file
from skilljudge.parsing.tables import (
    QUOTING_FIX,
    ROWS_ABOVE_A_HEADER,
    SEPARATORS,
    CodeFence,
    column_name,
    require_distinct,
)

MAX_ROW_CHARACTERS = 100 * MEGABYTE
MAX_DOCUMENT_BYTES = 256 * MEGABYTE
"""A JSON list is read whole, unlike the other formats."""
TABLE_SUFFIXES = (".csv", ".tsv")

_NOT_UTF8 = ("The file is not UTF-8 text.", "Save it as UTF-8.")
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_BETWEEN_ITEMS = re.compile(r"[\s,]*")


class WrittenRow(NamedTuple):
    """A row's values by their headings, or else why it cannot be read."""

    line: int
    """Where it starts."""
    values: dict[str, Any]
    problem: Problem | None = None


class NoHeaderError(LoadError):
    """No row of a table has the columns that were sought. `headings` are those of the likeliest header."""

    headings: Collection[str] = ()


class _BadRow(Exception):
    """Its arguments are a message and a fix."""


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def read_json_rows(path: Path) -> Iterator[WrittenRow]:
    """The objects of a JSON Lines file, or of a JSON list. Raises LoadError if the file cannot be read at all."""
    with _open(path) as file:
        lines = _Lines(file)
        is_first = True
        while True:
            start = lines.start_row()
            try:
                if not (text := next(lines, "")):
                    return
                if not text.strip():
                    continue
                if is_first and "\0" in text:
                    raise LoadError.at(path, *_NOT_UTF8, start)
                if is_first and text.lstrip()[0] in "[{" and (items := _whole_document(path, text)) is not None:
                    yield from items
                    return
                is_first = False
                _require_utf8(text)
                yield WrittenRow(start, _object_in(text))
            except _BadRow as error:
                yield WrittenRow(start, {}, Problem(str(path), start, *error.args))


def _whole_document(path: Path, first_line: str) -> Iterator[WrittenRow] | None:
    """The rows, if the file is one JSON value and not a value on each line."""
    if first_line.lstrip().startswith("{") and first_line.strip() != "{":
        return None
    text = re.sub(r"\r\n?", "\n", read_text(path, MAX_DOCUMENT_BYTES))
    try:
        is_list = isinstance(json.loads(text), list)
    except (ValueError, RecursionError) as error:
        reason, line = getattr(error, "msg", "too deep"), getattr(error, "lineno", None)
        if path.suffix.lower() != ".json" and first_line.strip() not in ("[", "{"):
            return None
        fix = "Correct it, or write one object to a line."
        raise LoadError.at(path, f"This is not valid JSON ({reason}).", fix, line) from error
    return _items(path, text, text.index("[") + 1 if is_list else 0)


def _items(path: Path, text: str, end: int) -> Iterator[WrittenRow]:
    decoder, line, counted_to = json.JSONDecoder(), 1, 0
    while (gap := _BETWEEN_ITEMS.match(text, end)) and text[(start := gap.end()) : start + 1] not in ("]", ""):
        line, counted_to = line + text.count("\n", counted_to, start), start
        end = decoder.raw_decode(text, start)[1]
        try:
            yield WrittenRow(line, _object_in(text[start:end]))
        except _BadRow as error:
            yield WrittenRow(line, {}, Problem(str(path), line, *error.args))


def _object_in(text: str) -> dict[str, Any]:
    outermost: list[tuple[str, Any]] = []

    def note(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal outermost
        outermost = pairs
        return dict(pairs)

    try:
        value = json.loads(text.lstrip("\ufeff"), object_pairs_hook=note)  # Files that were joined have several BOMs.
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise _BadRow("This line is not a JSON object.", "Write one to a line.")
    if len(value) < len(outermost):
        [(repeated, _)] = Counter(key for key, _ in outermost).most_common(1)
        raise _BadRow(f"The key `{repeated}` is given twice.", "Remove one.")
    return value


def read_table_rows(
    path: Path,
    is_header: Callable[[Collection[str]], bool],
    warn: Callable[[Problem], None],
    *,
    keeps_spaces: bool = False,
) -> Iterator[WrittenRow]:
    """The rows below the first one whose names make a header. Raises LoadError if the file cannot be read at all.

    With `keeps_spaces`, a space after a separator is part of the cell, unless the header has such spaces too.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    likeliest: list[str] = []
    for separator in sorted(SEPARATORS, key=lambda each: (each == "\t") != (path.suffix.lower() == ".tsv")):
        with _open(path) as file:
            lines, above, fence = _Lines(file), list[int](), CodeFence()
            for line, cells, _ in itertools.islice(_records(lines, separator, True), ROWS_ABOVE_A_HEADER):
                if fence.toggles_at("".join(cells)):
                    continue
                if is_header([*map(column_name, cells)]):
                    if above:
                        message = f"This is above the header on line {line}, so it is not read as a row."
                        warn(Problem(str(path), above[0], message))
                    trims = not keeps_spaces or f"{separator} " in "".join(lines.of_row)
                    records = _records(lines, separator, trims)
                    records = _within(fence, path, records, warn) if fence.opened_by else records
                    require_distinct(headings := [cell.strip() for cell in cells], path, line)
                    yield from _named(path, headings, records, separator)
                    return
                if line == 1 and "\0" in "".join(lines.of_row):
                    raise LoadError.at(path, *_NOT_UTF8, 1)
                filled = [cell for cell in cells if cell.strip()]
                above += [line] * (len(filled) > 2)
                likeliest = filled if len(filled) > len(likeliest) and (line == 1 or len(likeliest) < 2) else likeliest
    error = NoHeaderError([Problem(str(path), 1, "No row names the columns.")])
    error.headings = likeliest
    raise error


_Record = tuple[int, list[str], tuple[str, ...]]
"""Its first line, its cells, and a message and a fix if it cannot be read."""


def _records(lines: "_Lines", separator: str, trims: bool) -> Iterator[_Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=trims, strict=True)
    while True:
        start = lines.start_row()
        try:
            if (cells := next(reader, None)) is None:
                return
            for text in lines.of_row:
                _require_utf8(text)
            yield start, cells, ()
        except _BadRow as error:
            yield start, [], error.args
        except csv.Error as error:
            lines.read_again_after(start)  # An open quote takes in the rows below it.
            extent = f", which ends on line {lines.number}," if lines.number > start else ""
            yield start, [], (f"The quotes in this row{extent} do not balance ({error}).", QUOTING_FIX)


def _within(
    fence: CodeFence, path: Path, records: Iterator[_Record], warn: Callable[[Problem], None]
) -> Iterator[_Record]:
    """A table that was pasted from Markdown has its rows in code fences, and may have prose between and below them."""
    has_warned = False
    for line, cells, fault in records:
        if fence.toggles_at(text := "".join(cells)):
            has_warned = False
        elif fence.opened_by:
            yield line, cells, fault
        elif (fault or text.strip()) and not has_warned:
            warn(Problem(str(path), line, "From here the text is outside the code fence, so it is not read as rows."))
            has_warned = True


def _named(path: Path, headings: list[str], records: Iterator[_Record], separator: str) -> Iterator[WrittenRow]:
    names, width = [*map(column_name, headings)], len(headings)
    follows_damage = False
    for line, cells, fault in records:
        is_empty = not any(map(str.strip, cells)) and not (width == 1 and cells == [""])  # A lone `""` is a cell.
        if not fault and (is_empty or _repeats(names, cells)):
            continue
        # What is left of a damaged row's cell must not be taken for a row that leaves its last cells out.
        is_a_fragment = follows_damage and (len(cells) != width or any(cell.count('"') % 2 for cell in cells))
        follows_damage = bool(fault) or is_a_fragment
        if not fault and is_a_fragment:
            fault = ("This line seems to be part of the damaged row above.", "Correct that row.")
        elif not fault and any(map(str.strip, cells[width:])):
            fix = f"Put a cell that holds `{separator}` in double quotes."
            fault = (f"This row has {len(cells)} cells, and the header {width}.", fix)
        if fault:
            yield WrittenRow(line, {}, Problem(str(path), line, *fault))
            continue
        numbered = enumerate(itertools.zip_longest(headings, cells[:width], fillvalue=""), 1)
        yield WrittenRow(line, {name or f"column {n}": cell for n, (name, cell) in numbered if name or cell.strip()})


def _repeats(names: list[str], cells: list[str]) -> bool:
    """Whether this is the header again, as in files that were joined. One word alone may be a reply."""
    return len(cells) == len(names) > 1 and all(map(str.__eq__, names, map(column_name, cells)))


class _Lines:
    """A file's lines, with a limit on the size of a row."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._again = file, deque[str]()
        self.number = self._size = self._read_twice_until = 0
        self.of_row: list[str] = []

    def start_row(self) -> int:
        """The number of the next line."""
        self.of_row, self._size = [], 0
        return self.number + 1

    def read_again_after(self, start: int) -> None:
        """Go back to the second line of the row. No line is read more than twice, so that time stays linear."""
        if self.number > start >= self._read_twice_until:
            self._again.extend(self.of_row[1:])
            self._read_twice_until, self.number = self.number, start

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        text = self._again.popleft() if self._again else self._file.readline(MAX_ROW_CHARACTERS + 1)
        if not text:
            raise StopIteration
        self.number += 1
        self._size += len(text)
        if self._size > MAX_ROW_CHARACTERS:
            while text and not text.endswith("\n"):
                text = self._file.readline(MEGABYTE)
            raise _BadRow(f"This row is over the limit of {MAX_ROW_CHARACTERS // MEGABYTE} MB.", "Shorten it.")
        self.of_row.append(text)
        return text


def _open(path: Path) -> TextIO:
    try:
        if path.stat() and not is_file(path):
            raise LoadError.at(path, "This is not a regular file.", "Give the path of a file.")
        return path.open(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise LoadError.at(path, f"Cannot read it: {error.strerror}.", "Check the path.") from error


def _require_utf8(text: str) -> None:
    if not text.isascii() and _ESCAPED_BYTE.search(text):
        raise _BadRow("This row is not UTF-8 text.", "Save the file as UTF-8.")
