"""JSON that knows on which line each of its values is written."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from skilljudge.errors import LoadError
from skilljudge.files import read_text
from skilljudge.parsing.yaml_text import Document, Keys

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]|\r\n?|\n|[^\s\[\]{},:"]+')
_MAX_LOCATED_DEPTH = 8
_FIXES = {
    r",[\]}]|.,\s*[\]}]": "Remove the comma after the last item.",
    r".(?:/[/*]|#)": "Remove the comment, which JSON does not allow.",
    ".```": "Remove the Markdown fence around it.",
    ".['‘“]": "Use straight double quotes.",
    r".\Z": "The file is empty or cut off, so complete it.",
}
"""The fix for each common mistake. A pattern matches from the last character before the error."""


def parse_json(text: str, normalise_key: Callable[[str], str]) -> Any:
    """The value, with each key as `normalise_key` gives it."""
    return json.loads(text, object_pairs_hook=lambda pairs: {normalise_key(key): value for key, value in pairs})


def read_json(path: Path, normalise_key: Callable[[str], str] = str) -> Document:
    """Read a JSON file. Raises LoadError, also for a repeated key, which would drop the first value in silence."""
    text = read_text(path)
    try:
        value = parse_json(text, normalise_key)
    except (ValueError, RecursionError) as error:
        reason, line = getattr(error, "msg", "too large"), getattr(error, "lineno", None)
        raise LoadError.at(path, f"This is not valid JSON ({reason}).", _fix(error), line) from error
    return Document(path, value, partial(_nearest_line, _lines(path, text, normalise_key)))


def _nearest_line(lines: dict[Keys, int], keys: Keys) -> int:
    return next(lines[keys[:end]] for end in range(len(keys), -1, -1) if keys[:end] in lines)


def _fix(error: Exception) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "Correct it."
    around = (error.doc[: error.pos].rstrip()[-1:] or " ") + error.doc[error.pos :]
    return next((fix for mistake, fix in _FIXES.items() if re.match(mistake, around)), "Correct it.")


def _lines(path: Path, text: str, normalise_key: Callable[[str], str]) -> dict[Keys, int]:
    lines: dict[Keys, int] = {}
    # For each open list, the index of its next item; for each open object, the key whose value is due, if any.
    trail: list[Any] = []
    line = 1
    for token in _TOKEN.findall(text):
        if token[0] in "\r\n":
            line += 1
        elif trail and trail[-1] is None and token != "}":
            key = trail[-1] = normalise_key(json.loads(token))
            if len(trail) <= _MAX_LOCATED_DEPTH and tuple(trail) in lines and not key.startswith(("_", "//")):
                raise LoadError.at(path, f"The key {token} is given twice.", "Merge the two, or remove one.", line)
            _note(lines, trail, line)
        elif token in ("[", "{"):
            _note(lines, trail, line)
            trail.append(0 if token == "[" else None)
        else:
            if token in ("]", "}"):
                trail.pop()
            else:
                _note(lines, trail, line)
            if trail:
                trail[-1] = trail[-1] + 1 if isinstance(trail[-1], int) else None
    return lines


def _note(lines: dict[Keys, int], trail: list[Any], line: int) -> None:
    if len(trail) <= _MAX_LOCATED_DEPTH:
        lines.setdefault(tuple(trail), line)
