"""One file of labels: reading it again cheaply, and changing one label while every other byte stays."""

import codecs
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from skilljudge.errors import LoadError
from skilljudge.files import MEGABYTE, read_bytes, read_text, write_atomically
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.examples.example import Example
from skilljudge.suites.examples.files import MAX_EXAMPLES_BYTES, SCHEMA_VERSION, YAML_LISTS, checked_item, read_examples
from skilljudge.suites.examples.row_labels import ROW_LABELS_VERSION, parse_row_label
from skilljudge.suites.examples.stored_label import Answer, StoredLabel
from skilljudge.suites.examples.yaml_editing import edited
from skilljudge.suites.examples.yaml_outline import Item, Outline, Outliner

_YAML_START = f"schema_version: {SCHEMA_VERSION}\n"

_LabelParts = tuple[str | None, Answer, Mapping[str, Any]]
"""A grader, a label and the other keys."""


class ChangedMeanwhileError(Exception):
    """The file is no longer as it was read, so nothing was written."""


class LabelFile(ABC):
    """To change it, hold its lock and `read` it first. It need not exist."""

    is_editable = True

    def __init__(self, path: Path, case: str | None = None, grader: str | None = None) -> None:
        self.path, self._case, self._grader = path, case, grader
        self._data, self._text = b"", ""
        self._labels: list[StoredLabel] = []

    def read(self) -> list[StoredLabel]:
        """The labels that are in it now. Raises LoadError for a mistake in it."""
        if (data := self._on_disk()) != self._data:
            try:
                text = data.decode("utf-8-sig")
            except UnicodeDecodeError:
                text = read_text(self.path, MAX_EXAMPLES_BYTES) if self.is_editable else ""
            self._labels, self._data, self._text = self._parse(text), data, text
        return self._labels

    def put(self, old: StoredLabel | None, grader: str | None, label: Answer, fields: Mapping[str, Any]) -> StoredLabel:
        """Add a label, in place of `old` if that is given. Raises LoadError or ChangedMeanwhileError."""
        if old is not None and old.label == label and old.fields == fields:
            return old
        self._write(self._edited(old, (grader, label, fields)))
        meant = StoredLabel(None, grader, label, fields, self.path, 0)
        return next(filter(meant.says_the_same_as, self._labels[::-1]))

    def remove(self, old: StoredLabel) -> None:
        self._write(self._edited(old, None))

    def _write(self, text: str) -> None:
        data = codecs.BOM_UTF8 * self._data.startswith(codecs.BOM_UTF8) + text.encode()
        if len(data) > MAX_EXAMPLES_BYTES:
            message = f"With this label the file would be over the limit of {MAX_EXAMPLES_BYTES // MEGABYTE} MB."
            raise LoadError.at(self.path, message, "Remove some examples.")
        labels = self._parse(text)
        if self._on_disk() != self._data:
            raise ChangedMeanwhileError
        if not labels and self._is_bare(text) and not self.path.is_symlink():
            self.path.unlink(missing_ok=True)
            data, text = b"", ""
        else:
            write_atomically(self.path.resolve(), data)
        self._labels, self._data, self._text = labels, data, text

    def _on_disk(self) -> bytes:
        return read_bytes(self.path, MAX_EXAMPLES_BYTES) if self.path.exists() else b""

    def _is_bare(self, text: str) -> bool:
        """Whether it holds nothing that somebody else wrote."""
        return not text

    def _examples(self) -> list[Example]:
        log = LoadLog()
        examples = read_examples(self.path, log)
        log.raise_problems()
        return examples

    @abstractmethod
    def _parse(self, text: str) -> list[StoredLabel]: ...

    @abstractmethod
    def _edited(self, old: StoredLabel | None, new: _LabelParts | None) -> str: ...


class YamlLabelFile(LabelFile):
    """A grader's examples, or a case's notes."""

    def __init__(self, path: Path, case: str | None = None, grader: str | None = None) -> None:
        super().__init__(path, case, grader)
        self._outliner = Outliner(path)
        self._checked: dict[tuple[str, str], tuple[dict[str, Any], str | None]] = {}

    def _parse(self, text: str) -> list[StoredLabel]:
        try:
            outline = self._outliner.outline(text)
            return [
                self._label(cast("Answer", key.lower()), item, outline)
                for key, section in outline.sections.items()
                if key.lower() in YAML_LISTS
                for item in section.items
            ]
        except LoadError:
            if self.path.exists():
                self._examples()  # The reader names every mistake, each with its line.
            raise

    def _label(self, label: Answer, item: Item, outline: Outline) -> StoredLabel:
        key = label, outline.text[item.start : item.end]
        if not outline.items_stand_alone or (checked := self._checked.get(key)) is None:
            checked = self._checked[key] = checked_item(label, item.value, self.path, item.line)
        return StoredLabel(self._case, self._grader, label, checked[0], self.path, item.line, checked[1])

    def _edited(self, old: StoredLabel | None, new: _LabelParts | None) -> str:
        place = None
        if old:
            place = old.label, [each for each in self._labels if each.label == old.label].index(old)
        text = self._text if self._data else _YAML_START
        return edited(self._outliner, text, place, new and (new[1], dict(new[2])))

    def _is_bare(self, text: str) -> bool:
        return text.startswith(_YAML_START) and {*text.removeprefix(_YAML_START).split()} <= {"pass:", "fail:", "skip:"}


class TableLabelFile(LabelFile):
    """A grader's examples in CSV or JSON Lines, which are the user's own to edit."""

    is_editable = False

    def _parse(self, text: str) -> list[StoredLabel]:
        labels = []
        for each in self._examples():
            fields = each.model_dump(mode="json", exclude_defaults=True, exclude={"label"})
            line = each.place.line if each.place else 1
            labels.append(StoredLabel(self._case, self._grader, each.label, fields, self.path, line, each.fingerprint))
        return labels

    def _edited(self, old: StoredLabel | None, new: _LabelParts | None) -> str:
        message = f"This run is labelled `{old and old.label}` here, and only files of YAML are edited."
        raise LoadError.at(self.path, message, "Change or remove this row yourself.", old and old.line)


class RowLabelFile(LabelFile):
    """The labels and notes of one input of `grade`, one to a line."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._parsed: dict[str, _LabelParts] = {}

    def _parse(self, text: str) -> list[StoredLabel]:
        labels, parsed = [], {}
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                entry = parsed[line] = self._parsed.get(line) or parse_row_label(line, self.path, number)
                labels.append(StoredLabel(None, *entry, self.path, number))
        self._parsed = parsed
        return labels

    def _edited(self, old: StoredLabel | None, new: _LabelParts | None) -> str:
        lines = self._text.split("\n")
        end = "\r" if lines[0].endswith("\r") else ""
        written = []
        if new:
            record = {"schema_version": ROW_LABELS_VERSION, "grader": new[0], "label": new[1], **new[2]}
            # A lone surrogate, which UTF-8 cannot hold, becomes its JSON escape.
            written = [json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace").decode() + end]
        if old:
            lines[old.line - 1 : old.line] = written
        else:
            lines[-1:] = [*([lines[-1] + end] if lines[-1] else []), *written, ""]
        return "\n".join(lines)
