"""The files after a run, and how much of that is known."""

import contextlib
import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from skilljudge.errors import GradingError, SkillJudgeError
from skilljudge.files import MEGABYTE
from skilljudge.js import code_unit_key, glob_matches
from skilljudge.models import without_surrogates
from skilljudge.runs.transcript import Gap, Gaps
from skilljudge.runs.workspace.manifest import ManifestEntry

MAX_FILE_BYTES = 10 * MEGABYTE
_MAX_NAMED = 8
UNKNOWN_SCAFFOLD_FILES = (
    "The case has a scaffold, and the run has no files-before.json to say what it made. "
    "To run it again and find out, use `skilljudge replay --scaffold`, or `scaffold=True` in Python."
)
"""The judge may be told this, so it is the same text for every caller."""


class MissingOutputError(SkillJudgeError):
    """The agent did not make what a grader looks at. That is a fail, not an error."""


@dataclass(slots=True)
class FileListing:
    """The paths that are known to be in a list of files, and the gaps that could add more."""

    paths: list[str]
    gaps: Gaps
    """Each has a path that may be missing from `paths`. One that ends in `/` is a folder, and None is any path."""

    @classmethod
    def from_paths(cls, paths: Iterable[str], gaps: Iterable[Gap] = ()) -> "FileListing":
        return cls(sorted(paths, key=code_unit_key), Gaps(gaps))

    def why_more_may_match(self, glob: str) -> str | None:
        """Why more paths than the known ones may match the glob."""
        return describe_gaps(gap for gap in self.gaps if _may_match(glob, gap.path))


def describe_gaps(gaps: Iterable[Gap]) -> str | None:
    """The reason for the first gap, and the paths of the others."""
    found = list(gaps)
    if not found:
        return None
    others = [gap.path for gap in found[1:] if gap.path]
    return without_surrogates(found[0].reason + (f" Also in doubt: {_named(others)}." if others else ""))


def _named(paths: list[str]) -> str:
    return ", ".join(paths[:_MAX_NAMED]) + (", …" if len(paths) > _MAX_NAMED else "")


def _may_match(glob: str, path: str | None) -> bool:
    if path is None:
        return True
    if not path.endswith("/"):
        return glob_matches(glob, path)
    patterns, folders = glob.split("/"), path.split("/")[:-1]
    for pattern, folder in zip(patterns, folders, strict=False):
        if "**" in pattern or "?" in pattern:  # Both can match a slash.
            return True
        if not glob_matches(pattern, folder):
            return False
    return len(patterns) > len(folders)


class Workspace(ABC):
    """The files after a run. Paths are relative, with forward slashes."""

    note = ""
    """A remark to append to the explanation of a verdict on these files."""

    @abstractmethod
    def present(self) -> FileListing:
        """Every file."""

    @abstractmethod
    def created(self) -> FileListing:
        """The files that were not there before the run."""

    @abstractmethod
    def copy_to(self, folder: Path) -> None:
        """Put a copy of every file in the folder. Raises GradingError if there is a gap."""

    @abstractmethod
    def save_to(self, folder: Path) -> dict[str, ManifestEntry]:
        """Copy what can be copied, and return an entry for every path. Hashes are added later, after redaction."""

    @abstractmethod
    def _contents(self, path: str) -> bytes | None: ...

    def read(self, path: str) -> bytes:
        """A file's bytes. Raises MissingOutputError if there is no such file, and GradingError if that is not known."""
        contents = self._contents(workspace_path(path))
        if contents is None:
            others = _named(self.present().paths) or "none"
            raise MissingOutputError(f"There is no file {path}. Files: {others}.{self.note}")
        return contents


def workspace_path(path: str) -> str:
    """The normal form of a path, which must stay in the workspace."""
    normal = posixpath.normpath(path)
    if normal.split("/")[0] in ("", "..") or "\0" in normal or Path(normal).drive:
        raise GradingError("outside_workspace", f"{path} is outside the workspace. Use a relative path.")
    return normal


def walk_files(root: Path) -> list[str]:
    """The files under a folder. A symlink counts as a file and is not followed."""
    found, folders = [], [""]
    while folders:
        prefix = folders.pop()
        with os.scandir(root / prefix) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{prefix}{entry.name}/")
                else:
                    found.append(prefix + entry.name)
    return found


def discard_copy(folder: Path, path: str, error: OSError) -> ManifestEntry:
    """Remove what a failed copy left in the folder, and return the entry that says why the file is not there."""
    with contextlib.suppress(OSError):
        (folder / path).unlink()
    reason = error.strerror or "it is not a regular file"
    return ManifestEntry(not_saved=f"{path} could not be saved with the run: {reason}.")


class MemoryWorkspace(Workspace):
    """Files given by their contents."""

    def __init__(self, files: Mapping[str, str | bytes], before: frozenset[str]) -> None:
        self._files = {
            workspace_path(path): without_surrogates(data).encode() if isinstance(data, str) else data
            for path, data in files.items()
        }
        self._before = before

    def present(self) -> FileListing:
        return FileListing.from_paths(self._files)

    def created(self) -> FileListing:
        return FileListing.from_paths(self._files.keys() - self._before)

    def copy_to(self, folder: Path) -> None:
        for path, data in self._files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)

    def save_to(self, folder: Path) -> dict[str, ManifestEntry]:
        entries = {}
        for path, data in self._files.items():
            try:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(data)
                entries[path] = ManifestEntry()
            except OSError as error:
                entries[path] = discard_copy(folder, path, error)
        return entries

    def _contents(self, path: str) -> bytes | None:
        return self._files.get(path)
