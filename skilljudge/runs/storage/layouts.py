"""Finding the runs under a path, in every layout."""

import contextlib
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from skilljudge.errors import LoadError
from skilljudge.runs.formats.source import session_of_subagent
from skilljudge.runs.run import Arm
from skilljudge.runs.storage.kept_folders import is_kept_folder, kept_workspace
from skilljudge.runs.storage.record import RunRecord
from skilljudge.runs.storage.saved import ARMS, BEFORE_FILE, RECORD_FILE, TRACE_FILE, SavedRun, arm_of, folder_names
from skilljudge.runs.workspace.manifest import MANIFEST_FILE, WORKSPACE_FOLDER

NATIVE_RESULT = "aggregate-result.json"
TRIGGERS_PREFIX = "triggers-"
"""Keeps the runs of a trigger set apart from those of a suite in the same folder."""
MEASUREMENT_FILE = ".measurement"
"""The settings of a folder of trigger runs. Not `*.json`, so that nothing takes it for a transcript or a result."""
TUNING_ENDING = ".tuning"
"""Not `.json`, which would be taken for a run, a suite or rows in the folders where `tune` keeps its record."""
LABELS_ENDING = ".labels.jsonl"
"""Of the file in which `review` keeps an input's labels. The copies of its runs are in a folder named after it."""
_NUMBER = re.compile("[0-9]+")
_MAX_DEPTH = 8
_TRANSCRIPT_ENDINGS = (".jsonl", ".ndjson", ".json")
_SKILL_CREATOR_FILES = ("grading.json", "timing.json", "eval_metadata.json", "metrics.json")
_SIDE_FILES = (BEFORE_FILE, MANIFEST_FILE, "mock-calls.jsonl", "result.json", *_SKILL_CREATOR_FILES)
_SIDE_FOLDERS = (WORKSPACE_FOLDER, "subagents", "tool-results", "outputs", "mock-recordings", "__MACOSX")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.-]*")
_NATIVE_START = re.compile(r'"startedAt":\s*"([^"]+)"')
_TRIGGERS_RESULT = re.compile(r'"kind":\s*"triggers"')
_CHECKOUT_SECONDS = 60
"""Folders whose ages differ by less may have come from one clone."""
_STDERR_FILES = ("stderr", "stderr.txt", "stderr.log")
_NO_TRANSCRIPT = "The attempt left no transcript in {}. Make the run again, or remove its folder."


def find_runs(path: Path, warnings: list[str]) -> list[SavedRun]:
    """The runs in a results folder, a native result, a run folder or one transcript."""
    if not path.exists():
        raise LoadError.at(path, "There is no such file or folder.", "Give a folder of runs, or a transcript.")
    native = path / NATIVE_RESULT if path.is_dir() else path
    if native.is_file() and is_native_result(native):
        from skilljudge.runs.storage.native_results import native_runs

        return native_runs(native, warnings)
    names = folder_names(path)
    if not path.is_dir() and path.name != TRACE_FILE:
        return [SavedRun(str(path), path.stem, arm_of(names[-2:-1]))]
    try:
        if not path.is_dir():
            return [_run_of_trace(path, names[:-1], warnings)]
        is_a_run = (path / TRACE_FILE).exists() or (path / RECORD_FILE).exists()
        return list(_walk(path, (), arm_of(names[-2:] if is_a_run else names[-1:])))
    except OSError as error:
        raise LoadError.at(error.filename, f"Cannot read it: {error.strerror}.", "Check its permissions.") from error


def is_native_result(path: Path) -> bool:
    """Whether the file is what `claude plugin eval` saves, or prints with --json."""
    if path.name == NATIVE_RESULT:
        return True
    start = _start_of(path, 512) if path.suffix.lower() == ".json" else ""
    return '"schemaVersion"' in start and '"claudeVersion"' in start


def newest_results(suite_directory: Path, *, of_triggers: bool = False) -> Path:
    """The latest folder in results/, by the times that it records, which survive a clone, or else by its age."""
    folders = [folder for folder in (suite_directory / "results").glob("[!.]*") if folder.is_dir()]
    trigger_folders = [folder for folder in folders if holds_trigger_runs(folder)]
    other_folders = [folder for folder in folders if folder not in trigger_folders]
    folders = trigger_folders if of_triggers and trigger_folders else other_folders
    if not folders:
        raise LoadError.at(suite_directory / "results", "There are no saved runs.", "Give the folder that holds them.")
    if len(folders) == 1 or all(map(time_in_name, folders)):
        return max(folders, key=lambda folder: (time_in_name(folder), folder))
    times = {folder: max(time_in_name(folder), *_recorded_times(folder)) for folder in folders}
    newest = max(folders, key=lambda folder: (times[folder], folder.stat().st_mtime))
    since = newest.stat().st_mtime + _CHECKOUT_SECONDS
    later = [f for f in folders if not times[f] and f.stat().st_mtime > since and any(f.rglob("*.jsonl"))]
    return max(later, key=lambda folder: folder.stat().st_mtime, default=newest)


def holds_trigger_runs(folder: Path) -> bool:
    return folder.name.startswith(TRIGGERS_PREFIX) or bool(_TRIGGERS_RESULT.search(_start_of(folder / "result.json")))


def holds_labels(file: Path) -> bool:
    """Whether `review` wrote the file. Users' own rows and examples may have any name."""
    start = _start_of(file) if file.suffix.lower() == ".jsonl" else ""
    return all(f'"{key}"' in start for key in ("schema_version", "grader", "label"))


def _start_of(file: Path, size: int = 1024) -> str:
    try:
        with file.open("rb") as opened:
            return opened.read(size).decode(errors="replace")
    except OSError:
        return ""


def time_in_name(folder: Path) -> str:
    """The digits of a UTC time, which sort as times do. Empty if there is none."""
    found = _TIMESTAMP.match(folder.name.removeprefix(TRIGGERS_PREFIX))
    return re.sub(r"\D", "", found[0]) if found else ""


def _recorded_times(folder: Path) -> Iterator[str]:
    started = _NATIVE_START.search(_start_of(folder / NATIVE_RESULT))
    yield _time_digits(started[1] if started else "")
    for file in (*folder.glob(f"*/*/{RECORD_FILE}"), *folder.glob(f"*/with*/*/{RECORD_FILE}")):
        with contextlib.suppress(LoadError):
            yield _time_digits(RunRecord.read(file).finished_at or "")


def _time_digits(iso_time: str) -> str:
    try:
        return f"{datetime.fromisoformat(iso_time).astimezone(UTC):%Y%m%d%H%M%S%f}"
    except (ValueError, OverflowError):
        return ""


def _run_of_trace(trace: Path, names: tuple[str, ...], warnings: list[str]) -> SavedRun:
    run = SavedRun.in_folder(trace.parent, names[-1] if names[-1].isdigit() else "1", arm_of(names[-2:]))
    if names[-1] == "out" and is_kept_folder(names[-2]):
        return run._replace(workspace=kept_workspace(Path(*names[:-1]), warnings))
    return run


def _walk(folder: Path, parents: tuple[str, ...], arm: Arm) -> Iterator[SavedRun]:
    with os.scandir(folder) as found:
        entries = sorted((e for e in found if not e.name.startswith(".")), key=lambda e: _natural_order(e.name))
    if labels := [e.name for e in entries if e.name.endswith(LABELS_ENDING) and holds_labels(Path(e.path))]:
        entries = [e for e in entries if e.name not in labels and f"{e.name}.jsonl" not in labels]
    names = {entry.name for entry in entries}
    is_numbered = folder.name.isdigit()
    holds_a_run = TRACE_FILE in names or RECORD_FILE in names
    sessions = {entry.name.removesuffix(".jsonl") for entry in entries if entry.name.endswith(".jsonl")}
    side_folders = names.intersection(_SIDE_FOLDERS)
    if side_folders and not (holds_a_run or sessions or is_numbered or BEFORE_FILE in names):
        side_folders = {name for name in side_folders if not _is_a_case(folder / name)}
    # A run whose trace is lost must be reported as broken, not skipped.
    has_a_workspace = WORKSPACE_FOLDER in side_folders and (parents or is_numbered)
    lost_its_trace = not sessions and (BEFORE_FILE in names or MANIFEST_FILE in names or has_a_workspace)
    if holds_a_run or lost_its_trace:
        is_named = is_numbered or (len(parents) > 1 and folder.name == parents[-1])
        yield SavedRun.in_folder(folder, folder.name if is_named else "1", arm, parents)
    if RECORD_FILE in names or (TRACE_FILE in names and (WORKSPACE_FOLDER in names or is_numbered)):
        return
    has_a_session = any(not name.startswith("agent-") for name in sessions)
    for entry in entries:
        if entry.is_symlink() and _is_a_link_loop(entry.path):
            continue
        if entry.is_dir():
            is_beside_a_run = entry.name in side_folders and (parents or holds_a_run or lost_its_trace)
            if not is_beside_a_run and entry.name != "__MACOSX" and len(parents) < _MAX_DEPTH:
                runs = list(_enter(folder / entry.name, parents, arm))
                if not runs and not (holds_a_run or lost_its_trace) and _is_a_failed_run(entry, entries, parents):
                    runs = [_without_a_transcript(folder / entry.name, parents, arm)]
                yield from runs
        elif _is_bare_transcript(entry, has_a_session):
            yield SavedRun(entry.path, entry.name.rpartition(".")[0], arm, folders=parents)


def _is_a_failed_run(entry: os.DirEntry[str], siblings: list[os.DirEntry[str]], parents: tuple[str, ...]) -> bool:
    """Whether a folder with no transcript was meant to hold a run: it has a run's number, or an agent's errors."""
    if (entry.name.isdigit() and parents) or any(Path(entry.path, name).is_file() for name in _STDERR_FILES):
        return True
    stem = entry.name.rstrip("0123456789")
    alike = (other for other in siblings if stem != entry.name and other.name.rstrip("0123456789") == stem)
    return any(os.access(Path(other.path, name), os.F_OK) for other in alike for name in (TRACE_FILE, RECORD_FILE))


def _without_a_transcript(folder: Path, parents: tuple[str, ...], arm: Arm) -> SavedRun:
    name = folder.name
    if name.lower() in ARMS:
        name, arm = "1", arm_of((name,))
    else:
        parents = (*parents, name)
    why = _NO_TRANSCRIPT.format(folder)
    return SavedRun(str(folder / TRACE_FILE), name, arm, folders=parents, ending="broken", ending_detail=why)


def _is_a_case(folder: Path) -> bool:
    """Whether a folder with a name such as `outputs` holds the runs of a case in a group."""
    if folder.parent.name.lower() in ARMS:
        return False
    holders = [folder, *(folder / arm for arm in ARMS)]
    files = (file for holder in holders for glob in ("*.*json*", f"*/{TRACE_FILE}") for file in holder.glob(glob))
    return any(file.name == TRACE_FILE or _is_a_transcript(file) for file in files)


def _is_a_transcript(file: Path) -> bool:
    return not file.name.startswith("agent-") and SavedRun(str(file)).load().transcript.format != "unknown"


def _enter(folder: Path, parents: tuple[str, ...], arm: Arm) -> Iterator[SavedRun]:
    name = folder.name
    if name.lower() in ARMS and folder.parent.name.lower() not in ARMS:
        arm = arm_of((name,))
    else:
        parents = (*parents, name)
    try:
        yield from _walk(folder, parents, arm)
    except OSError as error:
        why = f"Cannot read {error.filename}: {error.strerror}."
        yield SavedRun(str(folder), name, arm, folders=parents, ending="broken", ending_detail=why)


def _is_a_link_loop(link: str) -> bool:
    """Whether the link leads to itself or to a folder that holds it."""
    real = Path(os.path.realpath(link))
    return real.is_symlink() or Path(link).parent.resolve().is_relative_to(real)


def _is_bare_transcript(entry: os.DirEntry[str], beside_a_session: bool) -> bool:
    name = entry.name.lower()
    if not name.endswith(_TRANSCRIPT_ENDINGS) or name in (TRACE_FILE, *_SIDE_FILES) or name.endswith(".meta.json"):
        return False
    return not (beside_a_session and name.startswith("agent-") and session_of_subagent(Path(entry.path)))


def _natural_order(name: str) -> str:
    return _NUMBER.sub(lambda digits: digits[0].zfill(12), name)
