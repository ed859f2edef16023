"""Finding the runs under a path, in every layout."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from skilljudge.errors import LoadError
from skilljudge.runs.formats.session_rows import session_of_subagent
from skilljudge.runs.run import Arm
from skilljudge.runs.saved import BEFORE_FILE, RECORD_FILE, TRACE_FILE, WORKSPACE_FOLDER, SavedRun

NATIVE_RESULT = "aggregate-result.json"
_MAX_DEPTH = 8
_TRANSCRIPT_ENDINGS = (".jsonl", ".ndjson", ".json")
_SIDE_FILES = (
    BEFORE_FILE,
    "result.json",
    "grading.json",
    "timing.json",
    "eval_metadata.json",
    "metrics.json",
)
_SIDE_FOLDERS = (WORKSPACE_FOLDER, "subagents", "tool-results", "outputs", "mock-recordings", "__MACOSX")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT")


def find_runs(path: Path, warnings: list[str]) -> list[SavedRun]:
    """The runs in a results folder, a native result, a run folder or one transcript."""
    if not path.exists():
        raise LoadError.at(path, "There is no such file or folder.", "Give a folder of runs, or a transcript.")
    native = path / NATIVE_RESULT if path.is_dir() else path
    if native.is_file() and is_native_result(native):
        from skilljudge.runs.native_results import native_runs

        return native_runs(native, warnings)
    if path.is_file() and path.name != TRACE_FILE:
        return [SavedRun(str(path), path.stem, _arm(path.absolute().parts[-2:-1]))]
    root = path.parent if path.is_file() else path
    try:
        return list(_walk(root, (), _arm(root.absolute().parts[-2:])))
    except OSError as error:
        raise LoadError.at(error.filename, f"Cannot read it: {error.strerror}.", "Check its permissions.") from error


def is_native_result(path: Path) -> bool:
    """Whether the file is what `claude plugin eval` saves, or prints with --json."""
    if path.name == NATIVE_RESULT or path.suffix.lower() != ".json" or not os.access(path, os.R_OK):
        return path.name == NATIVE_RESULT
    with path.open("rb") as file:
        start = file.read(512)
    return b'"schemaVersion"' in start and b'"claudeVersion"' in start


def newest_results(suite_directory: Path) -> Path:
    """The latest folder in results/: by the time in its name, which survives a copy, or else by its age."""
    folders = [folder for folder in (suite_directory / "results").glob("[!.]*") if folder.is_dir()]
    if not folders:
        raise LoadError.at(suite_directory / "results", "There are no saved runs.", "Give their folder as RUNS.")
    dated = [folder for folder in folders if _TIMESTAMP.match(folder.name)]
    return max(dated) if dated else max(folders, key=lambda folder: folder.stat().st_mtime)


def _walk(folder: Path, trail: tuple[str, ...], arm: Arm) -> Iterator[SavedRun]:
    with os.scandir(folder) as found:
        entries = sorted((e for e in found if not e.name.startswith(".")), key=lambda e: _natural_order(e.name))
    names = {entry.name for entry in entries}
    if TRACE_FILE in names or RECORD_FILE in names:
        yield SavedRun.in_folder(folder, trail[-1] if len(trail) > 1 else "1", arm, trail)
    sessions = {entry.name.removesuffix(".jsonl") for entry in entries if entry.name.endswith(".jsonl")}
    has_a_session = any(not name.startswith("agent-") for name in sessions)
    is_run_folder = RECORD_FILE in names or (TRACE_FILE in names and (WORKSPACE_FOLDER in names or len(trail) > 1))
    for entry in entries:
        if entry.is_dir():
            is_beside_a_run = entry.name in _SIDE_FOLDERS and (trail or TRACE_FILE in names or RECORD_FILE in names)
            if is_beside_a_run or is_run_folder or entry.name == "__MACOSX" or len(trail) >= _MAX_DEPTH:
                continue
            if entry.name.lower() in ("with", "without") and folder.name.lower() not in ("with", "without"):
                yield from _walk(folder / entry.name, trail, _arm((entry.name,)))
            else:
                yield from _walk(folder / entry.name, (*trail, entry.name), arm)
        elif not is_run_folder and _is_bare_transcript(entry, has_a_session):
            yield SavedRun(entry.path, entry.name.rpartition(".")[0], arm, folders=trail)
    if WORKSPACE_FOLDER in names and trail and not sessions and RECORD_FILE not in names:
        yield SavedRun.in_folder(folder, trail[-1], arm, trail)  # Its trace is lost: a broken run, not no run.


def _is_bare_transcript(entry: os.DirEntry[str], beside_a_session: bool) -> bool:
    name = entry.name.lower()
    if not name.endswith(_TRANSCRIPT_ENDINGS) or name in (TRACE_FILE, *_SIDE_FILES) or name.endswith(".meta.json"):
        return False
    return not (beside_a_session and name.startswith("agent-") and session_of_subagent(Path(entry.path)))


def _arm(folders: tuple[str, ...]) -> Arm:
    return "without" if "without" in map(str.lower, folders) else "with"


def _natural_order(name: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), name)
