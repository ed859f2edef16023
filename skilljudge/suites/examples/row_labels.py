"""The labels file beside an input of `grade`. Each line has a label, and the columns of the row that it is of."""

from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict

from skilljudge.errors import LoadError
from skilljudge.parsing.validation import blame_line, validate
from skilljudge.runs.formats.source import json_or_none
from skilljudge.runs.storage.layouts import LABELS_ENDING, holds_labels
from skilljudge.suites.examples.example import LabelFacts
from skilljudge.suites.examples.files import check_version
from skilljudge.suites.examples.stored_label import Answer

ROW_LABELS_VERSION = 1


class _RowLabel(LabelFacts):
    model_config = ConfigDict(extra="ignore")

    grader: str | None = None
    label: Literal["pass", "fail", "skip"]
    run: str | None = None
    metadata: dict[str, Any] | None = None


def labels_path(rows: Path) -> Path:
    """`replies.labels.jsonl` for the file `replies.csv`, or for the folder `replies`."""
    if rows.name.endswith(LABELS_ENDING) and holds_labels(rows):
        return rows
    rows = rows.resolve() if rows.name in ("", "..") else rows
    return rows.with_name((rows.name if rows.is_dir() else rows.stem) + LABELS_ENDING)


def parse_row_label(line: str, path: Path, number: int) -> tuple[str | None, Answer, dict[str, Any]]:
    """The grader, the label and the other keys. Raises LoadError."""
    if not isinstance(fields := json_or_none(line), dict):
        raise LoadError.at(path, "This line is not a JSON object.", "Correct or remove it.", number)
    check_version(fields.pop("schema_version", 1), ROW_LABELS_VERSION, path, number)
    if isinstance(fields.get("label"), str):
        fields["label"] = fields["label"].strip().lower()
    if "grader" not in fields:
        fix = "If the file is your own, rename it, since labels are kept under this name."
        raise LoadError.at(path, "This line has no `grader`, which is null for a note.", fix, number)
    given = {key: value for key, value in fields.items() if value is not None}
    checked = validate(_RowLabel, given, blame_line(path, number))
    del fields["grader"], fields["label"]
    return checked.grader, checked.label, fields
