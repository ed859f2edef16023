"""Writing a run folder, whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from skilljudge.runs.record import RunRecord
from skilljudge.runs.redaction import redact_folder
from skilljudge.runs.saved import BEFORE_FILE, RECORD_FILE, TRACE_FILE, WORKSPACE_FOLDER
from skilljudge.runs.workspace import Workspace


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
) -> None:
    """Put the run in the folder, in place of any that is there."""
    draft, old = (folder.with_name(f".{folder.name}.{os.urandom(4).hex()}.{end}") for end in ("new", "old"))
    draft.mkdir(parents=True)
    try:
        if trace is not None:
            (draft / TRACE_FILE).write_bytes(trace)
        if workspace:
            record = record.model_copy(update={"workspace_saved": _copied(workspace, draft / WORKSPACE_FOLDER)})
        if files_before is not None:
            (draft / BEFORE_FILE).write_text(json.dumps(sorted(files_before)) + "\n", encoding="utf-8")
        (draft / RECORD_FILE).write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")
        redact_folder(draft)
        if folder.exists():
            folder.rename(old)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def _copied(workspace: Workspace, folder: Path) -> bool:
    """A workspace that cannot be copied whole is left out, so that the transcript is still kept."""
    try:
        folder.mkdir()
        workspace.copy_to(folder)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        return False
    return True
