"""Copying a saved run into a run folder of its own."""

import json
import shutil
from pathlib import Path

from skilljudge.runs.formats.session_rows import subagent_logs
from skilljudge.runs.record import RunRecord
from skilljudge.runs.run import Run
from skilljudge.runs.saved import BEFORE_FILE, RECORD_FILE, TRACE_FILE, WORKSPACE_FOLDER


def copy_run(run: Run, folder: Path, *, with_files: bool) -> None:
    """Fill a new folder with the run's transcript, its subagents' logs and, if asked, its files."""
    folder.mkdir(parents=True)
    shutil.copyfile(run.source, folder / TRACE_FILE)
    if run.transcript.format == "claude-session":
        for log in subagent_logs(Path(run.source)):
            logs = folder / Path(TRACE_FILE).stem / "subagents"
            logs.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(log, logs / log.name)
    saves_files = with_files and run.files is not None
    if saves_files:
        run.workspace.copy_to(folder / WORKSPACE_FOLDER)
    if run.files_before is not None:
        (folder / BEFORE_FILE).write_text(json.dumps(sorted(run.files_before)) + "\n", encoding="utf-8")
    record = RunRecord(ending=run.ending, workspace_saved=saves_files)
    (folder / RECORD_FILE).write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")
