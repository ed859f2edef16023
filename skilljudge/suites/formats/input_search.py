"""Finding the file that a path in an evals.json or a trigger set means."""

import os
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path, PurePosixPath

from skilljudge.errors import SkillJudgeError, UsageError
from skilljudge.parsing.disk import is_file, is_folder, name_of, read_source, self_and_parents, sorted_paths
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.case import stays_inside
from skilljudge.suites.checkout import ignored_by_git, is_private, repository_of
from skilljudge.suites.formats.entries import relative_to
from skilljudge.suites.subject.detection import skill_of
from skilljudge.suites.subject.plugin import EVALS, is_subject, manifest_of
from skilljudge.suites.subject.trees import tree

MAX_MATCHES = 2000
"""The most files that a glob, or a folder elsewhere in the repository, may stand for."""
_FIXTURE_FOLDERS = ("files", "fixtures")
_SCRIPTS = (".sh", ".py", ".js", ".mjs", ".ts")
_LEVELS_BELOW_EVALS = 3
_MAX_RENAMED_PARTS = 8


@dataclass(frozen=True)
class Found:
    """What a path stands for. If there are no `files` and no reason, nothing is there."""

    files: dict[str, Path] = field(default_factory=dict)
    """Each file or folder, by its path below the given one. That is "" for the given one itself."""
    is_own: bool = False
    """It is in the suite's own folders, and not elsewhere in the repository."""
    is_outside: bool = False
    is_withheld: bool = False
    """It is there, and an agent is not given it."""


@dataclass
class InputSearch:
    """The search for the input files of one suite file."""

    file: Path
    subject: Path | None
    is_file_relative: bool = False
    """Whether the format's paths start from the file's folder, and not from the skill's."""
    _found: dict[str, Found] = field(default_factory=dict)

    @cached_property
    def roots(self) -> list[Path]:
        """The suite's own folders. People write paths from each, whatever the format says."""
        folder = self.file.parent
        above = self_and_parents(folder)[1:2] if name_of(folder) == EVALS else []
        subject = [self.subject] if self.subject else []
        return [folder, *subject, *above] if self.is_file_relative else [*above, folder, *subject]

    @cached_property
    def _evals(self) -> Path | None:
        nearest = self_and_parents(self.file.parent)[:_LEVELS_BELOW_EVALS]
        return next((each for each in nearest if name_of(each) == EVALS), None)

    @cached_property
    def _fixture_roots(self) -> list[Path]:
        homes = [self.file.parent, *([self._evals] if self._evals else [])]
        return [home / name for home in dict.fromkeys(homes) for name in ("", *_FIXTURE_FOLDERS)]

    @cached_property
    def _project_roots(self) -> list[Path]:
        """The plugin, project and repository around the suite. A home folder is none, though it may have a `.git`."""
        roots: list[Path] = []
        chain, repository = self_and_parents(self.file.parent), repository_of(self.file.parent)
        home = _home()
        for folder in chain[: chain.index(repository) + 1] if repository else chain:
            if home.is_relative_to(_real(folder)):
                return [root for root in roots if _is_a_plugin(root)]
            holds_skills = any(is_folder(folder / each / "skills") for each in ("", ".claude", ".agents"))
            if _is_a_plugin(folder) or folder == repository or (repository and holds_skills):
                roots.append(folder)
        return roots

    @cached_property
    def _shared_folders(self) -> list[Path]:
        """Where files may come from, besides the suite's own folders. Without a `.git`, that is still the skills."""
        above = self_and_parents(self.subject)[1:2] if self.subject else []
        return [*self._project_roots, *(folder for folder in above if name_of(folder) == "skills")]

    def find(self, given: str) -> Found:
        if given not in self._found:
            self._found[given] = self._search(given) if given.strip() and "\0" not in given else Found(is_outside=True)
        return self._found[given]

    def _search(self, given: str) -> Found:
        is_withheld = False
        for path in filter(os.path.exists, self._candidates(given)):
            is_own = _is_in(path, *self.roots, self._evals)
            if not (is_own or _is_in(path, *self._shared_folders)):
                return Found(is_outside=True)
            is_safe = (is_file(path) or is_folder(path)) and not is_private(path) and not _is_in(path, self.file)
            if is_safe and (files := self._own_files(path) if is_own else self._shared_files(path)):
                return Found(files, is_own)
            is_withheld = True
        is_inside = any(_is_in(root / given, *self.roots, *self._shared_folders) for root in self.roots)
        return Found(is_outside=not is_inside, is_withheld=is_withheld)

    def _candidates(self, given: str) -> Iterator[Path]:
        yield from (root / given for root in self.roots)
        if stays_inside(given):
            yield from (root / given for root in (*self._fixture_roots, *self._project_roots))
            yield from self._through_own_name(given)

    def _through_own_name(self, given: str) -> Iterator[Path]:
        """A path from some folder above that leads back into the suite's own, as `skills/NAME/evals/a` does."""
        parts = PurePosixPath(given).parts
        for root in self.roots:
            own = Path(os.path.abspath(root)).parts  # noqa: PTH100
            lengths = range(1, min(len(parts), len(own)))
            yield from (root.joinpath(*parts[length:]) for length in lengths if parts[:length] == own[-length:])
        # Or from wherever the skill is installed, as in `.agents/skills/NAME/evals/a`.
        for at, pair in enumerate(pairwise(parts), 1):
            if self.subject and pair[1] == EVALS and pair[0] in (name_of(self.subject), self._skill):
                yield self.subject.joinpath(*parts[at:])

    @cached_property
    def _skill(self) -> str | None:
        return skill_of(self.file, self.subject)

    def _own_files(self, path: Path) -> dict[str, Path]:
        """The file or folder, whole unless some of it is personal. Nothing if it holds a link that leads out."""
        links_out = []

        def leads_out(each: Path) -> bool:
            is_a_link_out = each.is_symlink() and each.exists() and not _is_in(each, *self.roots, self._evals)
            if is_a_link_out and not self._is_shared_whole(each):
                links_out.append(each)
            return bool(links_out)

        try:
            files = list(filter(is_file, tree(path, leads_out, linked=()))) if is_folder(path) else [path]
        except (OSError, UsageError):
            return {}
        if links_out:
            return {}
        if not (personal := self._personal(files)):
            return {"": path}
        kept = {"/".join(each.relative_to(path).parts): each for each in files if each not in personal}
        return kept if len(kept) <= MAX_MATCHES else {}

    def _is_shared_whole(self, path: Path) -> bool:
        if not _is_in(path, *self._shared_folders):
            return False
        files = filter(is_file, tree(path, linked=()) if is_folder(path) else [path])
        return {*self._shared_files(path).values()}.issuperset(files)

    def _personal(self, files: list[Path]) -> set[Path]:
        """The suite's own folder may be a whole checkout or a home, with ignored or hidden files that are secret."""
        fixtures = [self._evals, *(self.file.parent / name for name in _FIXTURE_FOLDERS)]
        personal: set[Path] = set()
        for root in dict.fromkeys(map(_real, self.roots)):
            is_a_home = _home().is_relative_to(root)
            if is_a_home or os.path.lexists(root / ".git"):
                real = {each: _real(each) for each in files if _is_in(each, root) and not _is_in(each, *fixtures)}
                ignored = ignored_by_git(map(str, real.values()), root)
                hidden = (each for each in real if any(name[0] == "." for name in real[each].relative_to(root).parts))
                personal.update(hidden if is_a_home else (), (each for each in real if str(real[each]) in ignored))
        return personal

    def _shared_files(self, path: Path) -> dict[str, Path]:
        """What may be taken from elsewhere in the repository, where the name of an imagined file may match by chance.

        That leaves out what is hidden or ignored by git, which may be secret, and evals, which are answer keys.
        """
        root = next(root for root in self._shared_folders if _is_in(path, root))

        def is_left_out(each: Path) -> bool:
            if not _is_in(each, root) or _is_in(each, self.file) or is_private(each):
                return True
            parts = _real(each).relative_to(_real(root)).parts
            # `.github/workflows/ci.yml` and `.claude/skills/NAME` are published, unlike `.aws/credentials`.
            folders = pairwise((*parts, ""))
            is_hidden = any(name[0] == "." and name != ".github" and inner != "skills" for name, inner in folders)
            return is_hidden or (each != path and each.name == EVALS)

        files: list[Path] = []
        with suppress(OSError, UsageError):
            below = [] if is_left_out(path) else tree(path, is_left_out) if is_folder(path) else [path]
            files = list(islice(filter(is_file, below), MAX_MATCHES + 1))
        if len(files) > MAX_MATCHES:
            return {}
        ignored = ignored_by_git(map(os.path.realpath, files), root)
        kept = (each for each in files if os.path.realpath(each) not in ignored)
        return {"/".join(each.relative_to(path).parts): each for each in kept}

    def placed(self, given: str, destination: str | None = None, taken: Container[str] = ()) -> dict[str, Path]:
        """What the path adds to a case's `input_files`."""
        found = self.find(given)
        files = found.files or {"": self._vacant_path(given)}
        place = destination or given
        if not stays_inside(place):  # A path that leads up loses its `..`, and an own file keeps only its name.
            name = name_of(files.get("", Path(given)))
            is_name_enough = Path(given).is_absolute() or (found.is_own and name not in taken)
            place = name if is_name_enough else "/".join(filter(stays_inside, given.split("/")))
        return {str(PurePosixPath(place, below)): relative_to(self.file.parent, path) for below, path in files.items()}

    def _vacant_path(self, given: str) -> Path:
        """Where a file that was not found belongs. Nothing is there, so a case that has this path cannot be run."""
        if not self.find(given).is_withheld:
            return self.roots[0] / given
        return self.free_fixture_path(given)

    def free_fixture_path(self, given: str) -> Path:
        """A path among the fixtures at which there is nothing."""
        path = self.file.parent / _FIXTURE_FOLDERS[0] / (given if stays_inside(given) else name_of(Path(given)))
        while os.path.lexists(path):
            path = path.with_name(f"copy-of-{path.name}")
        return path

    def matches(self, pattern: str) -> list[str]:
        """The paths that a glob stands for in the suite's own folders."""
        for root in self.roots if "*" in pattern and stays_inside(pattern) else ():
            with suppress(OSError, ValueError):
                paths = sorted_paths(islice(root.glob(pattern), MAX_MATCHES + 1))
                if paths and len(paths) <= MAX_MATCHES:
                    return [path.relative_to(root).as_posix() for path in paths if not _is_in(path, self.file)]
        return []

    def is_a_fixture(self, path: Path) -> bool:
        """Whether the path is among the evals, and not just in the skill."""
        folder = self.file.parent
        holds_more = is_subject(folder) or os.path.lexists(folder / ".git")
        return _is_in(path, self._evals, None if holds_more else folder)

    def leads_to_fixtures(self, given: str) -> bool:
        """Whether a path at which nothing is found names a place where this suite keeps its files."""
        if len(parts := PurePosixPath(given).parts) < 2 or not stays_inside(given):
            return False
        first = parts[0]
        folders = [root / first for root in (*self.roots, *self._fixture_roots) if is_folder(root / first)]
        is_in_fixtures = any(first in (*_FIXTURE_FOLDERS, EVALS) or self.is_a_fixture(each) for each in folders)
        return is_in_fixtures or any(_is_in(path, self._evals) for path in self._through_own_name(given))

    def has_folder_of(self, given: str) -> bool:
        """Whether only the file is absent, or with it a folder of fixtures, and not a whole project."""
        path = PurePosixPath(given)
        return path.parts[0] in (*_FIXTURE_FOLDERS, EVALS) or any(is_folder(root / path.parent) for root in self.roots)

    def script_that_names(self, given: str) -> Path | None:
        """A script among the evals that has the file's name, and so may be what makes it."""
        name = re.compile(rf"(?<![\w.-]){re.escape(PurePosixPath(given).name)}(?![\w-])")
        return next((path for path, text in self._scripts.items() if name.search(text)), None)

    @cached_property
    def _scripts(self) -> dict[Path, str]:
        folders = [*self._fixture_roots, self.file.parent / "scripts"]
        scripts = {}
        for path in sorted_paths(path for folder in folders for path in folder.glob("*") if path.suffix in _SCRIPTS):
            with suppress(SkillJudgeError):
                scripts[path] = read_source(path, LoadLog()) if is_file(path) else ""
        return scripts

    def moved(self, given: str) -> str | None:
        """The end of the path, if that is a fixture: what comes before it was renamed, or is from another folder."""
        parts = PurePosixPath(given).parts
        for end in ("/".join(parts[start:]) for start in range(1, min(len(parts) - 1, _MAX_RENAMED_PARTS))):
            if stays_inside(end) and (path := self.find(end).files.get("")) and self.is_a_fixture(path):
                return end
        return None


def _is_a_plugin(folder: Path) -> bool:
    return bool(manifest_of(folder)) or is_file(folder / ".claude-plugin/marketplace.json")


def _home() -> Path:
    return _real(Path(os.path.expanduser("~")))  # noqa: PTH111  (`Path.home` raises if there is none.)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_in(path: Path, *folders: Path | None) -> bool:
    """Whether the path, with links followed, is at or below one of the folders."""
    real = _real(path)
    return any(real.is_relative_to(_real(folder)) for folder in folders if folder)
