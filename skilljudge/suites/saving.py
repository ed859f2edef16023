"""Saving cases as a native suite."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skilljudge.errors import LoadError, UsageError
from skilljudge.files import StrPath
from skilljudge.graders.base import Grader
from skilljudge.graders.deterministic.function import Function
from skilljudge.graders.deterministic.python_file import PythonFile
from skilljudge.graders.installed import is_installed
from skilljudge.graders.judged.baseline import Baseline
from skilljudge.graders.registry import is_built_in
from skilljudge.parsing.disk import (
    code_units,
    is_file,
    is_folder,
    leads_outside,
    name_of,
    self_and_parents,
    sorted_paths,
)
from skilljudge.suites.case import Case, stays_inside
from skilljudge.suites.formats.entries import relative_to
from skilljudge.suites.formats.native.writing import case_yaml
from skilljudge.suites.loading import load_suite
from skilljudge.suites.names import CASE_FILES, RESERVED_FOLDERS, distinct, slug
from skilljudge.suites.scaffolds import write_texts
from skilljudge.suites.suite import Suite

_RESERVED_NAMES = (*CASE_FILES, "graders", "examples", "mocks", "copied")
_TEXTS = Path("copied", "texts")


def save_suite(suite: Suite | Case | Iterable[Case], folder: StrPath) -> Path:
    """Write cases, with their files, as a native suite. Nothing is left behind if it fails.

    Args:
        suite: A suite, one case, or several.
        folder: A new or empty folder.

    Returns:
        The folder.

    Raises:
        UsageError: The folder is not empty or writable, or a case would not load back equal (a function grader, say).
        LoadError: The suite has `problems`.
    """
    if isinstance(suite, Suite) and suite.problems:
        raise LoadError(suite.problems)
    cases = list(suite.cases if isinstance(suite, Suite) else [suite] if isinstance(suite, Case) else suite)
    _check(cases)
    target = Path(os.path.realpath(folder))
    draft = target.parent / f".skilljudge-{os.urandom(4).hex()}.tmp"
    try:
        if target.exists() and (not is_folder(target) or any(target.iterdir())):
            raise UsageError(f"{folder} already exists, and is never overwritten. Give a new or empty folder.")
        written = [_write(case, draft / name, target / name) for case, name in zip(cases, _folders(cases), strict=True)]
        _verify(written, draft)
        if target.exists():
            target.rmdir()  # This fails if something has been put there since.
        draft.rename(target)
    except OSError as error:
        raise UsageError(f"Cannot save the suite in {folder}: {error}. Check the path and its permissions.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return Path(folder)


def _check(cases: Sequence[Case]) -> None:
    if not cases or not all(isinstance(case, Case) for case in cases):
        raise UsageError("save_suite takes a Suite, or at least one Case.")
    for case in cases:
        if type(case) is not Case:
            raise UsageError(f"Cannot save the case {case.name!r}: it is a {type(case).__name__}. Use a plain Case.")
        for grader in case.graders:
            if not (is_built_in(type(grader)) or isinstance(grader, PythonFile) or is_installed(grader)):
                what = "a function" if isinstance(grader, Function) else f"of your class {type(grader).__name__}"
                raise UsageError(
                    f"Cannot save the case {case.name!r}: its grader {grader.name!r} is {what}, "
                    "which a file cannot hold. Use a built-in grader, such as Command."
                )


def _folders(cases: Sequence[Case]) -> list[str]:
    """Cases load in the order of their folders, so the folders are numbered if their names would sort otherwise."""
    names = distinct(slug(case.name)[:50] for case in cases)
    if names == sorted(names, key=code_units) and not any(map(RESERVED_FOLDERS.fullmatch, names)):
        return names
    return [f"{number:0{len(str(len(names)))}}-{name}" for number, name in enumerate(names, 1)]


def _write(case: Case, folder: Path, final: Path) -> Case:
    folder.mkdir(parents=True)
    moved = _copy_case_files(folder, case, final)
    (folder / "case.yaml").write_bytes(case_yaml(moved).encode())
    return moved


def _verify(written: Sequence[Case], draft: Path) -> None:
    try:
        loaded = load_suite(draft).cases
    except LoadError as error:
        first = error.problems[0]
        names = dict(zip(_folders(written), (case.name for case in written), strict=True))
        name = names.get(Path(first.path).parent.name, first.path)
        raise UsageError(f"Cannot save the case {name!r}: {first.message} {first.fix}") from error
    for case, back in zip(written, loaded, strict=True):
        if field := next((f for f in Case.model_fields if _value(case, f) != _value(back, f)), None):
            raise UsageError(f"Cannot save the case {case.name!r}: its `{field}` would not load back the same.")


def _value(case: Case, field: str) -> object:
    # Whether a mocked server is a plugin's own depends on where the suite lies.
    return {(mock.server, mock.tool) for mock in case.mocks} if field == "mocks" else getattr(case, field)


def _copy_case_files(folder: Path, case: Case, final: Path) -> Case:
    """Copy the case's files into the folder, which will be renamed to `final`. Returns the case with its new paths."""
    copier = _Copier(case, folder)
    if case.origin.examples and is_folder(case.origin.examples) and not case.origin.shares_examples:
        _copy(case.origin.examples, folder / "examples")
    _copy_mocks(case, folder)
    write_texts(case, folder / _TEXTS)
    inputs = {name: copier.copy(path) for name, path in case.input_files.items()}
    return case.model_copy(
        update={
            "history_file": case.history_file and copier.copy_inside(case.history_file),
            "scaffold_script": case.scaffold_script and copier.copy_inside(case.scaffold_script),
            "add_dirs": [copier.copy_inside(path) for path in case.add_dirs],
            "input_files": inputs | {name: _TEXTS / name for name in case.input_texts},
            "input_texts": {},
            "plugins": [path if path.is_absolute() else relative_to(final, case.locate(path)) for path in case.plugins],
            "graders": tuple(map(copier.copy_files_of, case.graders)),
        }
    )


@dataclass
class _Copier:
    case: Case
    folder: Path
    copies: dict[Path, Path] = field(default_factory=dict)

    def copy_files_of(self, grader: Grader) -> Grader:
        if isinstance(grader, PythonFile):
            return grader.model_copy(update={"file": self.copy(grader.path).as_posix()})
        if not isinstance(grader, Baseline):
            return grader
        given = Path(grader.baseline_file)
        copied = self.copy_inside(given)
        return grader if copied == given else grader.model_copy(update={"baseline_file": copied.as_posix()})

    def copy_inside(self, path: Path) -> Path:
        """Copy a file that must be in the case's folder. Saving must not make an outside file readable."""
        if (home := self.case.origin.directory) and leads_outside(home, str(path)):
            raise UsageError(f"Cannot save the case {self.case.name!r}: {path} is outside its folder. Move it there.")
        return self.copy(path)

    def copy(self, path: Path) -> Path:
        """Copy a file or folder and return its new path, which changes only if it leaves the folder or is reserved."""
        if path not in self.copies:
            source = self.case.locate(path)
            fits = stays_inside(str(path)) and bool(path.parts) and path.parts[0].lower() not in _RESERVED_NAMES
            self.copies[path] = path if fits else Path("copied", str(len(self.copies) + 1), name_of(source))
            if is_folder(source) and not leads_outside(source, str(self.folder.absolute())):
                raise UsageError(f"Cannot save the case {self.case.name!r} inside its own {source}. Choose elsewhere.")
            _copy(source, self.folder / self.copies[path])
        return self.copies[path]


def _copy_mocks(case: Case, folder: Path) -> None:
    """Copies from the outermost folder inwards, so that the nearest file of each name wins."""
    servers = {mock.server for mock in case.mocks}
    chain = self_and_parents(case.origin.directory) if case.origin.directory and servers else []
    for parent in reversed(chain):
        for file in sorted_paths(parent.glob("mocks/*/*")):
            server = next((s for s in servers if file.parent.name == s or file.parent.name.endswith(f"_{s}")), None)
            tools = {mock.tool for mock in case.mocks if mock.server == server}
            if server and (file.suffix != ".md" or file.stem in (*tools, "_server")):
                _copy(file, folder / file.relative_to(parent))


def _copy(source: Path, target: Path) -> None:
    """A missing source is skipped, and the saved case warns of it as the original did."""
    if is_folder(source):
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    elif is_file(source):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
