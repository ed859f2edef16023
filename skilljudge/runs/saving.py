"""Writing a run folder, whole or not at all."""

import json
import os
import shutil
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path

from skilljudge.runs.record import RunRecord
from skilljudge.runs.redaction import files_with_secrets, redact
from skilljudge.runs.saved import BEFORE_FILE, RECORD_FILE, TRACE_FILE, WORKSPACE_FOLDER
from skilljudge.runs.workspace import Workspace

_REDACTION_MATTERS = (
    "A verdict changed when a credential was taken out of this run. If it is no secret, such as a test "
    "password, unset its variable or change the value, and make the run again."
)


def timestamp() -> str:
    """Now, as a folder name that sorts by time among the native harness's."""
    now = datetime.now(UTC)
    return f"{now:%Y-%m-%dT%H-%M-%S}-{now.microsecond // 1000:03}Z"


def save_run(
    folder: Path,
    record: RunRecord,
    trace: bytes | None = None,
    workspace: Workspace | None = None,
    files_before: Iterable[str] | None = None,
    verdicts: Callable[[Path], object] = lambda folder: None,
) -> None:
    """Put the run in the folder, in place of any that is there. `verdicts` grades a run folder."""
    draft, old = (folder.with_name(f".{folder.name}.{os.urandom(4).hex()}.{end}") for end in ("new", "old"))
    draft.mkdir(parents=True)
    try:
        if trace is not None:
            (draft / TRACE_FILE).write_bytes(trace)
        if workspace:
            record = record.model_copy(update={"workspace_saved": _copied(workspace, draft / WORKSPACE_FOLDER)})
        if files_before is not None:
            (draft / BEFORE_FILE).write_text(json.dumps(sorted(files_before)) + "\n", encoding="utf-8")
        _write_record(draft, record)
        _redact(draft, record, verdicts)
        if folder.exists():
            folder.rename(old)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def _write_record(folder: Path, record: RunRecord) -> None:
    (folder / RECORD_FILE).write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _redact(folder: Path, record: RunRecord, verdicts: Callable[[Path], object]) -> None:
    """Redaction changes the evidence, and must not make a run that leaked a key pass a check for leaks."""
    if not (names := files_with_secrets(folder)):
        return
    before = verdicts(folder)
    for name in names:
        redact(folder / name)
    changes: dict[str, object] = {"redacted": tuple(names)}
    if verdicts(folder) != before:
        changes |= {"ending": "incomplete", "ending_detail": _REDACTION_MATTERS}
    _write_record(folder, record.model_copy(update=changes))
    redact(folder / RECORD_FILE)


def _copied(workspace: Workspace, folder: Path) -> bool:
    """A workspace that cannot be copied whole is left out, so that the transcript is still kept."""
    try:
        folder.mkdir()
        workspace.copy_to(folder)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        return False
    return True
