"""The files after a run, and how much of that is known."""

import errno
import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

from skilljudge.errors import GradingError, LoadError, SkillJudgeError
from skilljudge.files import MEGABYTE, read_bytes
from skilljudge.js import code_unit_key, glob_matches
from skilljudge.models import well_formed
from skilljudge.runs.file_history import FileHistory
from skilljudge.runs.transcript import Transcript

MAX_FILE_BYTES = 10 * MEGABYTE
UNKNOWN_SEED = (
    "The case has a scaffold, and the run has no files-before.json to say what it made. "
    "Pass --scaffold to run it again and find out."
)


class Absent(SkillJudgeError):
    """The agent did not make what a grader looks at. That is a fail, not an error."""


@dataclass(slots=True)
class Listing:
    """The paths that are known, and those that may belong too."""

    paths: list[str]
    unsure: Mapping[str, str]
    """For each path that may or may not belong, why."""
    doubt: str | None = None
    """Why there may be paths that are not named at all."""

    @classmethod
    def of(cls, paths: Iterable[str], unsure: Mapping[str, str] | None = None, doubt: str | None = None) -> "Listing":
        return cls(sorted(paths, key=code_unit_key), unsure or {}, doubt)

    def doubt_about(self, glob: str) -> str | None:
        """Why more paths than the known ones may match the glob."""
        return self.doubt or next((why for path, why in self.unsure.items() if glob_matches(glob, path)), None)


class Workspace(ABC):
    """The files after a run. Paths are relative, with forward slashes."""

    note = ""
    """What a verdict adds when it rests on these files."""

    @abstractmethod
    def present(self) -> Listing:
        """Every file."""

    @abstractmethod
    def created(self) -> Listing:
        """The files that were not there before the run."""

    @abstractmethod
    def copy_to(self, folder: Path) -> None:
        """Put a copy of every file in the folder."""

    @abstractmethod
    def _contents(self, path: str) -> bytes | None: ...

    def read(self, path: str) -> bytes:
        """A file's bytes. Raises Absent if there is no such file, and GradingError if that is not known."""
        contents = self._contents(inside(path))
        if contents is None:
            paths = self.present().paths
            others = ", ".join(paths[:8]) + (", …" if len(paths) > 8 else "") or "none"
            raise Absent(f"There is no file {path}. Files: {others}.{self.note}")
        return contents


def inside(path: str) -> str:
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


class SavedWorkspace(Workspace):
    """A folder that was kept after the run. `before` is None if what a scaffold made is not known."""

    def __init__(self, root: Path, transcript: Transcript, before: frozenset[str] | None) -> None:
        self._root, self._transcript, self._before = root, transcript, before

    @cached_property
    def _paths(self) -> list[str]:
        try:
            return walk_files(self._root)
        except OSError as error:
            raise GradingError("unreadable_file", f"Cannot list the workspace: {error}") from error

    def present(self) -> Listing:
        # A pipe or a link to a folder has no contents. A link that leads outside stays, for `read` to refuse.
        files = ((path, self._root / path) for path in self._paths)
        return Listing.of(path for path, file in files if file.is_file() or not self._holds(file))

    def created(self) -> Listing:
        if self._before is not None:
            # A trip through macOS can respell an accented name, which does not make the file new.
            gone = {normalize("NFC", path) for path in self._before.difference(self._paths)}
            return Listing.of(path for path in set(self._paths) - self._before if normalize("NFC", path) not in gone)
        touched = FileHistory(self._transcript).files
        was_new = {path: touched[path].is_new if path in touched else None for path in self._paths}
        unsure = {path: UNKNOWN_SEED for path, new in was_new.items() if new is None}
        return Listing.of((path for path, new in was_new.items() if new), unsure)

    def copy_to(self, folder: Path) -> None:
        import shutil

        def unsafe(parent: str, names: list[str]) -> list[str]:
            return [name for name in names if not self._stays_inside_when_copied(Path(parent, name))]

        shutil.copytree(self._root, folder, symlinks=True, ignore=unsafe, dirs_exist_ok=True)

    def _stays_inside_when_copied(self, path: Path) -> bool:
        if not path.is_symlink():
            return path.is_file() or path.is_dir()
        written = os.path.normpath(path.parent.relative_to(self._root) / path.readlink())
        return not Path(written).is_absolute() and not written.startswith("..") and self._holds(path)

    def _holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self._root))

    def _contents(self, path: str) -> bytes | None:
        file = self._root / path
        if not self._holds(file):
            raise GradingError("outside_workspace", f"{path} is a link that leads outside the workspace.")
        try:
            return read_bytes(file, MAX_FILE_BYTES) if file.is_file() else None
        except LoadError as error:
            raise GradingError("unreadable_file", f"{path}: {error.problems[0].message}") from error
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG and path not in self._paths:
                return None
            raise GradingError("unreadable_file", f"{path}: Cannot read it: {error.strerror}.") from error


class MemoryWorkspace(Workspace):
    """Files given by their contents."""

    def __init__(self, files: Mapping[str, str | bytes], before: frozenset[str]) -> None:
        self._files = {
            inside(path): well_formed(data).encode() if isinstance(data, str) else data for path, data in files.items()
        }
        self._before = before

    def present(self) -> Listing:
        return Listing.of(self._files)

    def created(self) -> Listing:
        return Listing.of(self._files.keys() - self._before)

    def copy_to(self, folder: Path) -> None:
        for path, data in self._files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)

    def _contents(self, path: str) -> bytes | None:
        return self._files.get(path)
