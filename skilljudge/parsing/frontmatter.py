"""Markdown files with YAML frontmatter, split where the native harness splits them."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from skilljudge.errors import LoadError, Problem
from skilljudge.parsing.disk import read_source
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.yaml_text import Document, parse_yaml

BLANK = (
    " \t\n\v\f\r\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
"""What JavaScript trims, which is not quite what Python does."""

_OPENING = re.compile(f"---[{BLANK}]*\n")
_UNREAD_OPENINGS = (
    (r"---[ \t]*\r(?!\n)", "its lines end in a bare CR", "Save it with LF or CRLF line ends."),
    (r"\ufffd{2}\0?-\0-\0-", "it is saved as UTF-16", "Save it as UTF-8."),
)


class Markdown(NamedTuple):
    """A file's frontmatter and its trimmed body."""

    front: Document
    has_frontmatter: bool
    body: str
    body_line: int
    lost: Problem | None = None
    """Why frontmatter that an editor shows is not read."""

    @property
    def fields(self) -> dict[str, Any]:
        """A fresh copy of the frontmatter's top level."""
        return dict(self.front.value or {})


def read_markdown(path: Path, log: LoadLog) -> Markdown:
    """Read and split a file that the native harness does not read. Raises LoadError, also for lost frontmatter."""
    file = read_native_markdown(path, log)
    if file.lost:
        raise LoadError([file.lost])
    return file


def read_native_markdown(path: Path, log: LoadLog) -> Markdown:
    """Read and split the file. Raises LoadError."""
    text = read_source(path, log)
    if not (span := frontmatter_span(text)):
        return Markdown(Document(path), False, *_body(text, 0), _why_unread(path, text))
    start, end = span
    if end < 0:
        raise LoadError.at(path, "The frontmatter never ends.", "Add a line `---` after its last key.", 1)
    if text[end - 1] not in "\r\n":
        message = "The frontmatter ends at the `---` inside this line, and the rest is read as the body."
        fix = "Write the dashes another way, such as `-{3}` in a pattern."
        log.warn(path, message, fix, _line_at(text, end))
    front = parse_yaml(text[start:end], path, _line_at(text, start))
    if not isinstance(front.value, dict | None):
        fix = "Write one `key: value` to a line, with a space after the colon."
        raise LoadError([front.problem((), "The frontmatter is not a mapping.", fix)])
    return Markdown(front, True, *_body(text, end + 3))


def frontmatter_span(text: str) -> tuple[int, int] | None:
    """Where the YAML between the dashes starts and ends. The end is -1 if the dashes never close."""
    opening = _OPENING.match(text)
    return (opening.end(), text.find("---", opening.end())) if opening else None


def _why_unread(path: Path, text: str) -> Problem | None:
    for opening, cause, fix in _UNREAD_OPENINGS:
        if re.match(opening, text):
            return Problem(str(path), 1, f"The frontmatter of this file is not read, because {cause}.", fix)
    return None


def _body(text: str, start: int) -> tuple[str, int]:
    rest = text[start:].lstrip(BLANK)
    return rest.rstrip(BLANK), _line_at(text, len(text) - len(rest) if rest else start)


def _line_at(text: str, index: int) -> int:
    return text.count("\n", 0, index) + 1
