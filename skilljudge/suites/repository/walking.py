"""One pass over a folder's tree, which notes where suites may be from names alone."""

import os
import re
from collections import deque
from dataclasses import dataclass, field, replace
from pathlib import Path

from skilljudge.errors import LoadError
from skilljudge.parsing.disk import FolderListing, is_file, list_folder, name_of
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.formats.foreign import YAML
from skilljudge.suites.formats.recognition import CSV, MARKDOWN
from skilljudge.suites.names import CASE_FILES
from skilljudge.suites.repository.left_out import LeftOut
from skilljudge.suites.subject.components import SKILL_FILE
from skilljudge.suites.subject.plugin import EVALS, is_subject, manifest_of, read_plugin
from skilljudge.wording import counted

MAX_FOLDERS = 200_000

_NAMED_LIKE_EVALS = re.compile(r"trigger|queries|^evals?\b|[-_.]evals?\.|^test[-_]?cases\.|^tests\.json")
_IN_A_WORKSPACE = re.compile(r"iteration-\d|skill-snapshot")
_NEVER_SEARCHED = {".git", ".hg", ".svn", "node_modules", "site-packages", "__pycache__", ".skilljudge"}
_DATA = {
    *("results", "examples", "scaffolds", "fixtures", "testdata", "mocks", "files", "references", "assets"),
    *("archive", "archived", "deprecated"),
}
_OTHER_EVALS_FOLDERS = re.compile(r"eval|evaluations?|evals[-_]\w+|\w+[-_]evals")
_DOCUMENTS = (".json", ".jsonl", ".txt", *MARKDOWN, *CSV, *YAML)
_HOLD_SUBJECTS = ("skills", "plugins")


@dataclass(frozen=True, slots=True)
class Place:
    """A folder, with what encloses it."""

    path: Path
    subject: Path | None = None
    """The nearest skill or plugin at or above it, within the search."""
    evals: Path | None = None
    """The evals folder at or above it."""
    data: Path | None = None
    """The folder of examples or fixtures at or above it."""
    named_like_evals: Path | None = None
    """The folder at or above it that the root or a subject has under such a name."""


@dataclass
class Tree:
    """What a search saw."""

    evals: list[Place] = field(default_factory=list)
    cases: list[Place] = field(default_factory=list)
    """The native cases that are in no evals folder."""
    files: dict[Path, Place] = field(default_factory=dict)
    """Only those that are named or placed like evals, so that a plugin's own data is not taken for a suite."""
    plugins: list[Path] = field(default_factory=list)
    written: dict[Path, None] = field(default_factory=dict)
    """The folders of the root or of a subject that are named like evals and hold documents, in any format."""
    left_out: list[LeftOut] = field(default_factory=list)


def walk(root: Path, *, is_recursive: bool = True) -> Tree:
    """Links are followed last, so a folder is known by its own name and is searched once."""
    tree, seen, declared = Tree(), set[str](), set[Path]()
    pending, links = deque([(Place(root), os.path.realpath(root))]), deque[tuple[Place, str]]()
    workspaces: list[Path] = []
    while pending or links:
        place, real = (pending or links).popleft()
        if real in seen:
            continue
        if len(seen) == MAX_FOLDERS:
            raise LoadError.at(root, f"There are more than {MAX_FOLDERS:,} folders to search.", "Give a smaller one.")
        seen.add(real)
        try:
            listing = list_folder(place.path)
        except LoadError as error:
            tree.left_out.append(LeftOut(place.path, error.problems[0].message))
            continue
        if len(seen) > 1 and _is_a_results_workspace(place.path, listing):
            workspaces.append(place.path)
            continue
        if not (entered := _enter(place, listing, tree, declared, is_root=len(seen) == 1)):
            continue
        for name in listing.folders if is_recursive else ():
            inner = replace(entered, path=place.path / name)
            if (name == EVALS or _OTHER_EVALS_FOLDERS.fullmatch(name)) and place.path in (root, entered.subject):
                inner = replace(inner, named_like_evals=inner.path)
            if name in _NEVER_SEARCHED:
                continue
            if name == "worktrees" and place.path.name == ".claude":
                tree.left_out.append(LeftOut(inner.path, "It holds other checkouts of the repository."))
            elif not inner.path.is_symlink():
                pending.append((inner, f"{real.rstrip(os.sep)}{os.sep}{name}"))
            elif name in (EVALS, *_HOLD_SUBJECTS) or inner.path in declared or is_subject(inner.path):
                links.append((inner, os.path.realpath(inner.path)))  # Any other link may lead to a whole disk.
    if workspaces:
        more = f" The same goes for {counted(len(workspaces) - 1, 'other folder')}." * (len(workspaces) > 1)
        tree.left_out.append(LeftOut(workspaces[0], f"It holds skill-creator's runs and snapshots of a skill.{more}"))
    return tree


def _is_a_results_workspace(folder: Path, listing: FolderListing) -> bool:
    """Whether skill-creator made it. A skill or plugin may have such a name too, as `google-workspace` does."""
    if not folder.name.endswith("-workspace") or is_subject(folder):
        return False
    return any(map(_IN_A_WORKSPACE.match, listing.folders))


def _enter(place: Place, listing: FolderListing, tree: Tree, declared: set[Path], *, is_root: bool) -> Place | None:
    """Note what the folder holds. Returns None if nothing below it is a suite."""
    folder, name = place.path, name_of(place.path)
    if "pyvenv.cfg" in listing.files:
        return None
    is_plugin = (".claude-plugin" in listing.folders or "plugin.json" in listing.files) and manifest_of(folder)
    is_a_subject = bool(is_plugin or SKILL_FILE in listing.files)
    is_data = name in _DATA and not is_root and not (is_a_subject and folder.parent.name in _HOLD_SUBJECTS)
    if is_data and folder not in declared:
        if place.evals:
            return None
        place = replace(place, data=place.data or folder)
    if is_a_subject:
        is_a_fixture = place.subject and place.evals
        place = Place(folder, subject=folder, data=place.data or (folder if is_a_fixture else None))
    elif not place.evals and (name == EVALS or folder in declared):
        place = replace(place, evals=folder)
        tree.evals.append(place)
    if is_plugin:
        declared.add(read_plugin(folder, LoadLog()).evals)
        tree.plugins.append(folder)
    if place.named_like_evals and not place.data and any(map(_is_a_document, listing.files)):
        tree.written[place.named_like_evals] = None
    # Outside an evals folder, a lone prompt.md is more often some program's prompt than a case.
    is_sure = place.evals or "graders" in listing.folders or "case.yaml" in listing.files
    if is_sure and not is_a_subject and any(each in listing.files for each in CASE_FILES):
        tree.cases += [] if place.evals else [place]
        return None
    for file in (folder / each for each in listing.files if _looks_like_evals(each.lower(), place)):
        is_a_table = place.data == folder and name == "references" and file.suffix == ".md" and "trigger" in file.name
        if is_file(file):
            tree.files[file] = replace(place, data=None) if is_a_table else place
    return place


def _is_a_document(name: str) -> bool:
    return name.lower().endswith(_DOCUMENTS) and not name.lower().startswith((".", "readme.", "requirements."))


def _looks_like_evals(name: str, place: Place) -> bool:
    is_among_evals = place.evals == place.path or bool(_OTHER_EVALS_FOLDERS.fullmatch(name_of(place.path)))
    if name.startswith("promptfooconfig.") or (place.evals and name == "criteria.json"):
        return True
    if name.startswith((".", "~$")) or not name.endswith((".json", *MARKDOWN, *CSV, *YAML)):
        return False
    if name.endswith(CSV):  # Any such file would be read as a trigger set.
        return "trigger" in name or (is_among_evals and "queries" in name)
    # Some sort their files into folders, as in `evals/cases/`.
    is_among_evals |= place.evals == place.path.parent and not place.path.name.startswith(("_", "."))
    return bool(_NAMED_LIKE_EVALS.search(name)) or (is_among_evals and name.endswith((".json", *YAML)))
