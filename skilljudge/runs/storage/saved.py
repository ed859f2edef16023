"""A run on disk, which is read only when it is graded."""

import os
import posixpath
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from skilljudge.errors import LoadError
from skilljudge.files import StrPath, read_text
from skilljudge.masking import MASK
from skilljudge.runs.case_context import NO_CONTEXT, CaseContext
from skilljudge.runs.formats import read_transcript
from skilljudge.runs.formats.source import TranscriptSource, json_or_none
from skilljudge.runs.run import Arm, Run
from skilljudge.runs.storage.harness_faults import mock_fault, sandbox_fault
from skilljudge.runs.storage.record import RunRecord
from skilljudge.runs.transcript import Ending, Transcript, apply_ending
from skilljudge.runs.workspace.file_history import FileHistory
from skilljudge.runs.workspace.manifest import MANIFEST_FILE, RECORD_FILE as RECORD_FILE, WORKSPACE_FOLDER, trace_hash

TRACE_FILE = "trace.jsonl"
BEFORE_FILE = "files-before.json"
ARMS: dict[str, Arm] = {"with": "with", "without": "without", "with_skill": "with", "without_skill": "without"}
"""The names of an arm's folder. The longer ones are skill-creator's."""
_TRACE_CHANGED = (
    f"{TRACE_FILE} was cut or changed after the run was saved. Restore it or, if you edited it on purpose, "
    f"remove `trace_hash` from {RECORD_FILE}."
)
_MANIFEST_LOST = (
    f"{MANIFEST_FILE} is missing, so the workspace cannot be checked. Restore it or, to grade the files as they are, "
    f"remove `files_listed` from {RECORD_FILE}."
)
_RECORD_LOST = f"{RECORD_FILE} is missing, so it is not known how the run ended. Restore it."


class SavedRun(NamedTuple):
    """Where the parts of one run are, and what is known of it without reading them."""

    trace: str
    id: str = "1"
    arm: Arm = "with"
    case_name: str | None = None
    """The case's real name, where it is recorded."""
    folders: tuple[str, ...] = ()
    """The folders that lead to it, one of which names its case."""
    workspace: Path | None = None
    workspace_was_saved: bool = False
    before_file: Path | None = None
    files_before: frozenset[str] | None = None
    ending: Ending | None = None
    ending_detail: str | None = None
    stopped_early: bool = False
    record: RunRecord | None = None
    """Its `run.json`, if it is in a run folder."""
    kept_folder: Path | None = None
    """Where the native harness made it, if its result is what is being read."""

    @classmethod
    def in_folder(cls, folder: Path, id: str = "1", arm: Arm = "with", folders: tuple[str, ...] = ()) -> "SavedRun":
        """The run that a run folder holds."""
        is_listed, has_a_record = (folder / MANIFEST_FILE).exists(), (folder / RECORD_FILE).exists()
        try:
            record = RunRecord.read(folder / RECORD_FILE) if has_a_record else RunRecord()
        except LoadError as error:
            record = RunRecord(ending="broken", ending_detail=str(error))
        lost = _MANIFEST_LOST if record.files_listed and not is_listed else None
        lost = _RECORD_LOST if is_listed and not has_a_record else lost
        if lost and record.ending not in ("broken", "aborted"):
            record = record.model_copy(update={"ending": "incomplete", "ending_detail": lost})
        workspace, before = folder / WORKSPACE_FOLDER, folder / BEFORE_FILE
        is_usable = (
            (is_listed or workspace.is_dir()) and not workspace.is_symlink() and record.workspace_saved is not False
        )
        return cls(
            str(folder / TRACE_FILE),
            id,
            record.arm or arm,
            record.case,
            folders,
            workspace=workspace if is_usable else None,
            workspace_was_saved=bool(record.workspace_saved) and (is_usable or not os.path.lexists(workspace)),
            before_file=before if before.exists() else None,
            ending=record.ending,
            ending_detail=record.ending_detail,
            stopped_early=bool(record.stopped_early),
            record=record,
        )

    def load(self, context: CaseContext = NO_CONTEXT, source: TranscriptSource | None = None) -> Run:
        """Read it, or use its `source` if that has been read. A run that cannot be read comes back `broken`."""
        before, saved_hash, is_changed = self.files_before, self.record and self.record.trace_hash, False
        try:
            source = source or TranscriptSource.from_file(self.trace)
            transcript = read_transcript(source)
            is_changed = bool(saved_hash) and saved_hash != trace_hash(source.data)
            before = _read_paths(self.before_file) if self.before_file else before
        except LoadError as error:
            transcript = Transcript.broken(str(error))
        if self.stopped_early and transcript.ending == "incomplete":
            transcript.end("completed")
            transcript.gaps.add("calls", "The run was stopped as soon as it had shown whether the skill fires.")
        if self.record and self.record.redacted:
            transcript.gaps.add("masked", f"A credential was replaced with {MASK} when the run was saved.")
            transcript.unaffected_by_masking = self.record.unaffected_by_masking or ()
        if self.kept_folder and (fault := sandbox_fault(transcript, self.kept_folder) or mock_fault(transcript)):
            apply_ending(transcript, "incomplete", fault)  # Not `broken`, so that it is still graded.
        if self.ending:
            apply_ending(transcript, self.ending, self.ending_detail)
        if is_changed:
            apply_ending(transcript, "incomplete", _TRACE_CHANGED)
        run = Run(transcript, self.id, self.arm, self.trace, self.workspace, before, context)
        if self.workspace_was_saved and not self.workspace and not before and not FileHistory(transcript).files:
            return replace(run, files={})
        return run


def _read_paths(path: Path) -> frozenset[str]:
    paths = json_or_none(read_text(path))
    if not isinstance(paths, list) or not all(isinstance(item, str) for item in paths):
        raise LoadError.at(path, "This is not a JSON list of paths.", 'Write it like ["README.md"].')
    normal = frozenset(posixpath.normpath(item.replace("\\", "/")) for item in paths)
    # Such a path matches no file, so a file that was there before would count as new.
    if outside := [item for item in normal if item.startswith(("/", "../")) or item[1:3] == ":/"]:
        raise LoadError.at(path, f"{min(outside)} is not a path within the workspace.", "Make it relative.")
    return normal


def load_run(path: StrPath, *, workspace: StrPath | None = None, ending: Ending | None = None) -> Run:
    """Read one saved run, in any transcript format that skilljudge knows.

    Args:
        path: A transcript file, or a run folder (one that holds `trace.jsonl` or `run.json`).
        workspace: The folder of final files. By default, the run folder's own, or else they are rebuilt from the calls.
        ending: How the run ended, for a format that does not say. It cannot make a damaged transcript `completed`.

    Returns:
        The run. If the file cannot be understood, its ending is `broken`, and `transcript.ending_detail` says why.

    Raises:
        LoadError: There is no run at `path`, or `workspace` is not a folder.
    """
    path = Path(path)
    folder = path.parent if path.name == TRACE_FILE else path
    if not path.exists() or (path.is_dir() and not any((path / n).exists() for n in (TRACE_FILE, RECORD_FILE))):
        raise LoadError.at(path, "There is no run here.", f"Give a transcript, or a folder with {TRACE_FILE}.")
    if workspace is not None and not Path(workspace).is_dir():
        raise LoadError.at(workspace, "There is no such folder.", "Give the folder of the run's final files.")
    names = folder_names(folder)[-2:]
    run_id = "1" if names[-1].lower() in ARMS else names[-1]
    saved = SavedRun.in_folder(folder, run_id, arm_of(names)) if folder.is_dir() else SavedRun(str(path), path.stem)
    chosen = saved.workspace if workspace is None else Path(workspace)
    return saved._replace(workspace=chosen, ending=ending or saved.ending).load()


def folder_names(path: Path) -> tuple[str, ...]:
    """The names that lead to the path as it was given: `..` is undone, and links are not followed."""
    return Path(os.path.normpath(path.absolute())).parts


def arm_of(folders: tuple[str, ...]) -> Arm:
    """The arm that these folder names give."""
    return "without" if any(ARMS.get(name.lower()) == "without" for name in folders) else "with"
