"""YAML as the native harness reads it: the 1.2 core schema, merge keys, and JavaScript's numbers."""

import functools
import math
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import events as kinds
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from skilljudge.errors import LoadError, Problem
from skilljudge.parsing.yaml_events import events

MAX_DEPTH = 64
MAX_VALUES = 50_000
MAX_CHARACTERS = 10_000_000
"""Like MAX_VALUES, counted as if every alias were written out. A longer file may hold its own length of each."""

Keys = tuple[str | int, ...]
"""The path from the top of a document to one of its values."""

_WORDS: dict[str, object] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
    **dict.fromkeys([".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF"], math.inf),
    **dict.fromkeys(["-.inf", "-.Inf", "-.INF"], -math.inf),
    **dict.fromkeys([".nan", ".NaN", ".NAN"], math.nan),
}
_NUMBER = re.compile(
    r"(?P<based>[-+]?0(?:x[0-9a-fA-F]{1,200}|o[0-7]{1,200}))|(?P<whole>[-+]?[0-9]{1,300})"
    r"|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}
_QUOTE_IT = "Check the indentation, and put a value with `: `, `\\` or a leading symbol in single quotes."


class _Node(NamedTuple):
    value: Any
    line: int
    children: Mapping[Any, tuple[int, "_Node"]] = {}
    """For each key or index, its line and its value."""
    depth: int = 0

    def line_of(self, keys: Keys) -> int:
        line, node = self.line, self
        for key in keys:
            if key not in node.children:
                break
            line, node = node.children[key]
        return line


class Document(NamedTuple):
    """A YAML or JSON value that knows where its parts are written."""

    path: Path
    value: Any = None
    """Shared by all documents of the same text, so never change it."""
    line: Callable[[Keys], int] = lambda keys: 1
    """The line of a key or item, or else of the nearest one that would hold it."""

    def problem(self, keys: Keys, message: str, fix: str) -> Problem:
        """A problem with one of the document's values."""
        return Problem(str(self.path), self.line(keys), message, fix)


class _YamlError(Exception):
    """Its arguments are a line, a message and a fix."""


def parse_yaml(text: str, path: Path, first_line: int = 1) -> Document:
    """Parse one document, which starts at `first_line` of the file. Raises LoadError."""
    try:
        root = _parse(text, first_line)
    except _YamlError as error:
        line, message, fix = error.args
        raise LoadError.at(path, message, fix, line) from None
    return Document(path, root.value, root.line_of)


@functools.lru_cache(maxsize=512)
def _parse(text: str, first_line: int) -> _Node:
    if "\0" in text:
        line = first_line + text.count("\n", 0, text.index("\0"))
        raise _YamlError(line, "The file holds a NUL character.", "Save it as UTF-8 text.")
    builder = _Builder(events(text), first_line, len(text))
    try:
        return builder.document()
    except MarkedYAMLError as error:
        raise _syntax_error(error, text, first_line) from None
    except UnicodeError:
        fix = "Write the character itself, or use single quotes."
        raise _YamlError(builder.line, "A `\\u` escape here is only half of a character.", fix) from None
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        # ruamel.yaml lets the last three out, for `"\UFFFFFFFF"` or `%YAML 1.9`.
        raise _YamlError(builder.line, f"This is not valid YAML: {error}.", _QUOTE_IT) from None


def _syntax_error(error: MarkedYAMLError, text: str, first_line: int) -> _YamlError:
    mark = error.problem_mark or error.context_mark
    # An open quote or bracket, or a key without its colon, is noticed only further down.
    if error.context_mark and re.search("quoted|flow|simple key", error.context or ""):
        mark = error.context_mark
    fix = "Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else _QUOTE_IT
    if ":\xa0" in text:
        fix = "Replace the no-break space after a colon with an ordinary one."
    line = first_line + min(mark.line, text.rstrip().count("\n"))
    return _YamlError(line, f"This is not valid YAML: {error.problem}.", fix)


class _Builder:
    """Builds values from events, and stops as soon as a limit is passed."""

    def __init__(self, stream: Iterator[Any], first_line: int, length: int) -> None:
        self._max_values, self._max_characters = max(MAX_VALUES, length), max(MAX_CHARACTERS, length)
        self.line = self._first_line = first_line
        self._stream = stream
        self._anchors: dict[str, tuple[_Node, int, int]] = {}
        self._values = self._characters = 0

    def document(self) -> _Node:
        root = None
        while not isinstance(event := self._next(), kinds.StreamEndEvent):
            if isinstance(event, kinds.DocumentStartEvent):
                if root:
                    raise _YamlError(self.line, "A second YAML document starts here.", "Remove this `---`.")
                root = self._node(self._next(), 0)
        return root or _Node(None, self._first_line)

    def _next(self) -> Any:
        event = next(self._stream)
        self.line = self._first_line + event.start_mark.line
        return event

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := self._next(), end):
            yield event

    def _node(self, event: Any, level: int) -> _Node:
        if isinstance(event, kinds.AliasEvent):
            return self._alias(event.anchor, level)
        values, characters = self._values, self._characters
        if isinstance(event, kinds.ScalarEvent):
            self._count(level, 1, len(event.value))
            node = _Node(_scalar(event), self.line)
        else:
            self._count(level, 1, 0)
            node = self._list(level) if isinstance(event, kinds.SequenceStartEvent) else self._mapping(level)
        if event.anchor:
            self._anchors[event.anchor] = node, self._values - values, self._characters - characters
        return node

    def _alias(self, name: str, level: int) -> _Node:
        if name not in self._anchors:
            message = f"`*{name}` is a YAML alias, and no finished value above is marked `&{name}`."
            raise _YamlError(self.line, message, "If it is meant as text, put it in single quotes.")
        node, values, characters = self._anchors[name]
        self._count(level + node.depth, values, characters)
        return node

    def _count(self, level: int, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if level > MAX_DEPTH:
            raise _YamlError(self.line, f"The YAML nests deeper than {MAX_DEPTH} levels.", "Flatten it.")
        if self._values > self._max_values or self._characters > self._max_characters:
            limit = f"{self._max_values:,} values or {self._max_characters:,} characters"
            message = f"With its aliases written out, the YAML is over the limit of {limit}."
            raise _YamlError(self.line, message, "Shorten it, or use fewer aliases.")

    def _list(self, level: int) -> _Node:
        line = self.line
        items = [(self.line, self._node(event, level + 1)) for event in self._until(kinds.SequenceEndEvent)]
        depth = 1 + max((node.depth for _, node in items), default=0)
        return _Node([node.value for _, node in items], line, dict(enumerate(items)), depth)

    def _mapping(self, level: int) -> _Node:
        line = self.line
        children: dict[str, tuple[int, _Node]] = {}
        for event in self._until(kinds.MappingEndEvent):
            key_line, key = self.line, self._node(event, level + 1).value
            node = self._node(self._next(), level + 1)
            if key == "<<" and not getattr(event, "style", None) and (sources := _merged(node)):
                for source in sources:
                    children.update({k: child for k, child in source.children.items() if k not in children})
            else:
                children[_key_text(key)] = key_line, node
        depth = 1 + max((node.depth for _, node in children.values()), default=0)
        return _Node({key: node.value for key, (_, node) in children.items()}, line, children, depth)


def _merged(node: _Node) -> list[_Node]:
    """The mappings that a `<<` key brings in."""
    sources = [item for _, item in node.children.values()] if isinstance(node.value, list) else [node]
    return [source for source in sources if isinstance(source.value, dict)]


def _scalar(event: Any) -> object:
    text: str = event.value
    if event.style == '"' and not text.isascii():
        # JSON writes an emoji as two escapes.
        return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le")
    if event.style or (event.tag and event.tag not in _TYPED_TAGS):
        return text
    if text in _WORDS:
        return _WORDS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if number["based"] or number["whole"]:
        return int(text, 0 if number["based"] else 10)
    return int(real) if (real := float(text)).is_integer() else real


def _key_text(key: object) -> str:
    """Keys are text, as in a JavaScript object."""
    if key is None or isinstance(key, bool):
        return "null" if key is None else str(key).lower()
    return str(key)
