"""The file beside the examples that says which of them `tune` worked on, and which it held out.

It belongs in version control with them. It holds only hashes, and is neither a cache nor part of any example.
"""

import hashlib
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from pydantic import Field

from skilljudge.files import write_atomically
from skilljudge.locks import locked
from skilljudge.models import Record, Text
from skilljudge.runs.storage.layouts import LABELS_ENDING, TUNING_ENDING
from skilljudge.suites.examples.stored_label import StoredLabel

_NUMBERED_COPY = re.compile(r"([0-9a-f]{16})(/.*|-\d+)", re.DOTALL)


class RecordedSplit(Record):
    """The examples of one grader or description, by their keys. An example has several: see `stored_key`."""

    working: tuple[str, ...] = ()
    held_out: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """For each, a hash of every comparison of two texts that it has been used in."""


class TuningRecord(Record):
    """The whole file."""

    schema_version: Literal[1] = 1
    tuned: dict[Text, RecordedSplit] = Field(default_factory=dict)
    """By the name of the grader, skill or agent."""


def record_path(examples: Path) -> Path:
    """`correct.tuning` for `correct.yaml`, and also for `correct.csv`, which holds more of the same examples."""
    return examples.with_name(examples.stem + TUNING_ENDING)


def stored_key(key: str) -> str:
    """How the file names a key, such as those of `example_keys`."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:16]


def example_keys(run_hash: str | None, fingerprint: str | None) -> list[str]:
    """The keys by which a label is found again. Identical runs, which `run_hash` numbers, have the same key."""
    copy = _NUMBERED_COPY.fullmatch(run_hash or "")
    keys = {"run": copy[1] if copy else run_hash, "example": fingerprint}
    return [f"{kind} {value}" for kind, value in keys.items() if value]


def holds_several_graders(examples: Path) -> bool:
    """The labels of rows do. Any other file is one grader's, though that may have been renamed or copied."""
    return examples.name.endswith(LABELS_ENDING)


def read_split(path: Path | None, name: str | None) -> RecordedSplit:
    """What is recorded under this name or, for None, under any.

    Raises LoadError for a file that is damaged or from a later release.
    """
    found = [sides for each, sides in (_read(path).tuned if path else {}).items() if name in (None, each)]
    uses: dict[str, tuple[str, ...]] = {}
    for sides in found:
        uses |= {key: (*uses.get(key, ()), *own) for key, own in sides.held_out.items()}
    return RecordedSplit(working=tuple(key for sides in found for key in sides.working), held_out=uses)


def change_split(path: Path, name: str, change: Callable[[RecordedSplit], RecordedSplit]) -> None:
    """Apply the change to what the file holds now, since another `tune` may have written to it."""
    with locked(path, wait_seconds=30):
        record = _read(path)
        changed = TuningRecord(tuned=record.tuned | {name: change(record.tuned.get(name, RecordedSplit()))})
        if changed.tuned != record.tuned:
            write_atomically(path, changed.model_dump_json(indent=1) + "\n")


def worked_on_by_tune(labels: Iterable[StoredLabel]) -> list[bool]:
    """For each label, whether `tune` fitted its grader to it, so that it no longer tests that grader fairly.

    A label that was only held out gives False. Raises LoadError for a damaged record.
    """
    working: dict[tuple[Path, str | None], set[str]] = {}
    answers = []
    for label in labels:
        place = (label.path, (label.grader or "") if holds_several_graders(label.path) else None)
        if place not in working:
            working[place] = set(read_split(record_path(label.path), place[1]).working)
        answers.append(not working[place].isdisjoint(map(stored_key, example_keys(label.run_hash, label.fingerprint))))
    return answers


def _read(path: Path) -> TuningRecord:
    return TuningRecord.read(path) if path.exists() else TuningRecord()
