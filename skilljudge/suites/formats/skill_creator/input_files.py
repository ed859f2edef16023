"""The `files` of the cases of an evals.json."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from skilljudge.graders.deterministic.file_exists import FileExists
from skilljudge.js import glob_matches
from skilljudge.models import without_surrogates
from skilljudge.parsing.disk import is_folder
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.validation import shown
from skilljudge.suites.case import UNREAD_INPUT, SourceLocation, stays_inside
from skilljudge.suites.formats.absent_inputs import A_FILES_PATH, absence_warnings
from skilljudge.suites.formats.entries import Node
from skilljudge.suites.formats.input_search import InputSearch
from skilljudge.suites.formats.native.graders import LocatedGrader
from skilljudge.suites.formats.skill_creator.checks import not_read
from skilljudge.suites.formats.skill_creator.keys import FILE_KEYS
from skilljudge.suites.subject.trees import tree

_SOURCE_KEYS = ("source", "src", "from")
_DESTINATION_KEYS = ("dest", "destination", "target", "to")
_PATH_KEYS = ("path", "file", "filepath", "filename", "name")
_CONTENT_KEYS = ("content", "contents", "text")
_LABEL_KEYS = ("description", "note", "notes", "comment", "purpose", "role", "type", "language")
_KEYS = {*_SOURCE_KEYS, *_DESTINATION_KEYS, *_PATH_KEYS, *_CONTENT_KEYS, *_LABEL_KEYS}
_A_PLACEHOLDER = re.compile(r"\{\{|\$\{")
_MAX_PATH_LENGTH = 4096


class _Refusal(NamedTuple):
    why: str
    fix: str


_OUTSIDE = _Refusal("which is not a path inside the skill's folder", "Put it there, and give its path from there.")
_UNKNOWN_FORM = _Refusal("which is in no form that it knows", 'Give a path, or `{"path": "...", "content": "..."}`.')
_BAD_DESTINATION = _Refusal("which has no plain path in the workspace", "Give a relative path, with no placeholder.")
_TAKEN = _Refusal("which would replace another", 'Place it with `{"source": "...", "dest": "..."}`.')


@dataclass
class Inputs:
    """What one case gives its agent."""

    files: dict[str, Path] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    refused: list[LocatedGrader] = field(default_factory=list)
    """An erring grader for each item that cannot be given to the agent."""


class _Item(NamedTuple):
    """One input as it is written. With neither a source nor a text, it is in no form that we know."""

    node: Node
    source: str | None = None
    destination: str | None = None
    text: str | None = None


@dataclass
class InputReader:
    """Reads the input files of one suite file's cases. Call `warn_of_absent` after the last case."""

    search: InputSearch
    log: LoadLog
    _named: list[tuple[str, SourceLocation]] = field(default_factory=list)

    def read(self, entry: Node, defaults: Node) -> Inputs:
        inputs = Inputs()
        holder = entry if any(entry[key].value is not None for key in FILE_KEYS) else defaults
        for item in (item for key in FILE_KEYS for node in holder[key].items() for item in self._items(node)):
            if refusal := self._add(item, inputs):
                what = f"the input file {shown(item.source or item.destination or item.node.value)}, {refusal.why}"
                inputs.refused.append(not_read(what, item.node, self.log, refusal.fix, UNREAD_INPUT))
        return inputs

    def _items(self, node: Node) -> Iterator[_Item]:
        if isinstance(node.value, str):
            given = _as_path(node.value)
            matches = [] if self.search.find(given).files else self.search.matches(given)
            yield from (_Item(node, each) for each in matches or [given])
        elif not isinstance(node.value, dict):
            yield _Item(node)
        elif _KEYS.isdisjoint(node.value) and any("." in name or "/" in name for name in node.value):
            yield from (self._named_item(node[name]) for name in node.value)
        else:
            yield _described_item(node)

    def _named_item(self, node: Node) -> _Item:
        """`{"a.py": VALUE}`, where the value is the file's text or the path of a file to copy."""
        name, value = _as_path(node.key), node.value
        if not isinstance(value, str):
            return _Item(node)
        source = _as_path(value)
        is_a_path = len(value.split()) == 1 and (A_FILES_PATH.fullmatch(value) or self.search.find(source).files)
        return _Item(node, source, name) if is_a_path else _Item(node, destination=name, text=value)

    def _add(self, item: _Item, inputs: Inputs) -> _Refusal | None:
        """Returns why the item is refused, if it is."""
        if item.destination is not None and not _is_a_destination(item.destination, is_a_file=item.source is None):
            return _BAD_DESTINATION
        if item.source is None:
            if item.text is None or item.destination is None:
                return _UNKNOWN_FORM
            name, text = str(PurePosixPath(item.destination)), without_surrogates(item.text)
            return _TAKEN if name in inputs.files or inputs.texts.setdefault(name, text) != text else None
        if self.search.find(item.source).is_outside:
            return _OUTSIDE
        self._named.append((item.source, item.node.place))
        for name, path in self.search.placed(item.source, item.destination, inputs.files).items():
            if name in inputs.texts or inputs.files.setdefault(name, path) != path:
                return _TAKEN
        return None

    def unless_about_an_input(self, check: LocatedGrader, inputs: Inputs, entry: Node) -> LocatedGrader:
        """`file_exists` sees only new files, so it cannot tell whether an input was kept or deleted."""
        grader = check.grader
        if not isinstance(grader, FileExists) or (grader.exists and "*" in grader.path):
            return check
        if not any(glob_matches(grader.path, name) for name in self._names(inputs)):
            return check
        return not_read(f"a check of whether the input file {shown(grader.path)} is still there", entry, self.log)

    def _names(self, inputs: Inputs) -> Iterator[str]:
        """Each file in the workspace at the start."""
        yield from inputs.texts
        for name, source in inputs.files.items():
            path = self.search.file.parent / source
            below = tree(path) if is_folder(path) else [path]
            yield from (PurePosixPath(name, *each.relative_to(path).parts).as_posix() for each in below)

    def warn_of_absent(self) -> None:
        self.log.warnings += absence_warnings(self._named, self.search)


def _described_item(node: Node) -> _Item:
    """An object such as `{"path": ..., "content": ...}` or `{"source": ..., "dest": ...}`."""
    spelled = {re.sub(r"(?<=.)[ _-]", "", key.lower()): value for key, value in node.value.items()}
    given = {key: value for key, value in spelled.items() if key not in _LABEL_KEYS and not key.startswith("_")}
    if not given.keys() <= _KEYS or not all(isinstance(value, str) for value in given.values()):
        return _Item(node)

    def first(keys: tuple[str, ...]) -> str | None:
        return next((given[key] for key in keys if key in given), None)

    paths = (first(keys) for keys in (_SOURCE_KEYS, _DESTINATION_KEYS, _PATH_KEYS))
    source, destination, path = (each and _as_path(each) for each in paths)
    if (text := first(_CONTENT_KEYS)) is not None:
        return _Item(node) if source else _Item(node, destination=destination or path, text=text)
    return _Item(node, source, destination or path) if source else _Item(node, path, destination)


def _as_path(text: str) -> str:
    return without_surrogates(text).replace("\\", "/")[:_MAX_PATH_LENGTH]


def _is_a_destination(path: str, *, is_a_file: bool) -> bool:
    """A `.git` can name programs to run, and a placeholder is for the suite's own runner to fill in."""
    parts = PurePosixPath(path.casefold()).parts
    is_plain = stays_inside(path) and ".git" not in parts and not _A_PLACEHOLDER.search(path)
    return is_plain and not (is_a_file and (not parts or path.endswith("/")))
