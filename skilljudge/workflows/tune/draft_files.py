"""Adding a drafted rubric and its examples to a case. Only new files are made, and all of them or none."""

import contextlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from skilljudge.engine.results.draft import DraftResult
from skilljudge.errors import LoadError, UsageError
from skilljudge.files import write_atomically
from skilljudge.graders.judged.rubric import Rubric
from skilljudge.locks import locked
from skilljudge.parsing.disk import is_file, is_folder
from skilljudge.parsing.yaml_writing import yaml_text
from skilljudge.process.temporary import remove_tree
from skilljudge.suites.case import Case
from skilljudge.suites.examples.example import SAMPLE_FACTS
from skilljudge.suites.examples.files import SCHEMA_VERSION, example_files
from skilljudge.suites.examples.labels import notes_path
from skilljudge.suites.examples.stored_label import StoredLabel
from skilljudge.suites.formats.native.additions import PLACEHOLDER
from skilljudge.suites.loading import load_suite
from skilljudge.suites.names import CASE_FILES, slug
from skilljudge.wording import option
from skilljudge.workflows.tune.draft_notes import notes_hash, stored_notes

_LOCK_WAIT_SECONDS = 120
_PLACEHOLDER_FILE = f"""\
---
# The native harness refuses a case that has no grader of its own, and it does not read graders/extra/.
# This one always fails there, and skilljudge ignores it. Delete it once the case has a native grader.
{yaml_text(PLACEHOLDER)}---
"""
NOT_NATIVE = "Only a native case has grader files, so copy the criteria into this suite yourself."


class DraftPaths(NamedTuple):
    rubric: Path
    examples: Path
    placeholder: Path | None
    """Only for a case with no grader."""

    def created(self, has_examples: bool) -> list[Path]:
        return [*filter(None, [self.rubric, self.examples if has_examples else None, self.placeholder])]


def draft_paths(case: Case, name: str) -> DraftPaths | None:
    """None if the case is not a native one. Raises UsageError if the name cannot be used."""
    rename = f"Give the draft another name with {option('grader')}."
    if not name or slug(name) != name or name == PLACEHOLDER["name"]:
        raise UsageError(f"{name!r} cannot name a grader's file: use lower-case letters, digits and hyphens. {rename}")
    folder, examples = case.origin.directory, case.origin.examples
    if folder is None or examples != folder / "examples" or not any(is_file(folder / file) for file in CASE_FILES):
        return None
    placeholder = folder / "graders" / f"{PLACEHOLDER['name']}.md"
    is_needed = not case.graders and not placeholder.exists()
    paths = DraftPaths(
        folder / "graders/extra" / f"{name}.md", examples / f"{name}.yaml", placeholder if is_needed else None
    )
    taken = {each.casefold() for each in (*(grader.name or "" for grader in case.graders), *example_files(examples))}
    if name in taken or os.path.lexists(paths.rubric):
        raise UsageError(f"{case.name} already has a grader or examples named `{name}`. {rename}")
    return paths


def apply_draft(draft: DraftResult) -> DraftResult:
    """Write its files. Raises UsageError or LoadError, and leaves nothing behind, if that cannot be done safely."""
    if draft.outcome != "drafted" or draft.text is None:
        raise UsageError(f"There is no draft to apply. {draft.explanation}")
    if draft.path is None or len(Path(draft.path).parents) < 3:
        raise UsageError(NOT_NATIVE)
    folder = Path(draft.path).parents[2]
    if not is_folder(folder):
        raise LoadError.at(folder, "The draft's case is not here.", "Apply it from the folder where it was made.")
    with locked(notes_path(folder / "examples"), wait_seconds=_LOCK_WAIT_SECONDS):
        case = _load_case(folder, draft.case)
        if (paths := draft_paths(case, draft.name)) is None:
            raise UsageError(NOT_NATIVE)
        notes = stored_notes(case)
        if notes_hash(notes) != draft.notes_hash or len(notes) != len(draft.notes):
            raise UsageError(
                f"The notes of {case.name} have changed since this draft, so nothing was written. Draft again."
            )
        marked = [stored for stored, note in zip(notes, draft.notes, strict=True) if note.is_example]
        with contextlib.ExitStack() as undo:
            try:
                _write(draft.text, paths, marked, undo)
            except OSError as error:
                raise LoadError.at(folder, f"Cannot write the draft: {error}.", "Nothing was changed.") from error
            added = [grader for grader in _load_case(folder, draft.case).graders if grader.name == draft.name]
            if not added or not isinstance(added[0], Rubric):
                raise UsageError("The draft's `text` is not a rubric, so nothing was written.")
            undo.pop_all()
    return draft.model_copy(
        update={"applied": True, "apply_error": None, "files": tuple(p.as_posix() for p in paths.created(bool(marked)))}
    )


def _load_case(folder: Path, name: str) -> Case:
    for case in load_suite(folder).cases:
        if case.name == name:
            return case
    raise LoadError.at(folder, f"There is no case named {name!r} here any more.", "Draft again.")


def _write(rubric: str, paths: DraftPaths, marked: Sequence[StoredLabel], undo: contextlib.ExitStack) -> None:
    def create(path: Path, text: str) -> None:
        _make_folders(path.parent, undo)
        write_atomically(path, text)
        undo.callback(path.unlink)

    examples: dict[str, list[dict[str, Any]]] = {}
    for note in marked:
        # The rubric was written from these runs, so for it they are no random sample.
        fields = {key: value for key, value in note.fields.items() if key not in SAMPLE_FACTS}
        if "run" in fields:
            fields["run"] = _run_for_example(note, paths.examples, undo)
        examples.setdefault(note.label, []).append(fields)
    if examples:
        create(paths.examples, yaml_text({"schema_version": SCHEMA_VERSION, **examples}))
    create(paths.rubric, rubric)
    if paths.placeholder:
        create(paths.placeholder, _PLACEHOLDER_FILE)


def _run_for_example(note: StoredLabel, examples: Path, undo: contextlib.ExitStack) -> str:
    """The run's path from the file of examples. A copy that `review` made goes with its note, so it is copied again."""
    source = note.path.parent / note.fields["run"]
    if source.parent != note.path.parent / "saved" or not is_folder(source):
        return Path(os.path.normpath(Path(note.path.parent.name, note.fields["run"]))).as_posix()
    name = f"saved/{examples.stem}-{source.name.rpartition('-')[2]}"
    copy = examples.parent / name
    _make_folders(copy.parent, undo)
    remove_tree(copy)  # What an interrupted attempt left. The grader has no examples yet, so none names it.
    undo.callback(remove_tree, copy)
    shutil.copytree(source, copy, symlinks=True)
    return name


def _make_folders(folder: Path, undo: contextlib.ExitStack) -> None:
    if not is_folder(folder):
        _make_folders(folder.parent, undo)
        folder.mkdir()
        undo.callback(folder.rmdir)
