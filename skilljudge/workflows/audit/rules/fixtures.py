"""Fixtures and mocks that are not there, or will not be in a fresh clone."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from skilljudge.graders.judged.baseline import Baseline
from skilljudge.graders.reads import targets_of
from skilljudge.parsing.disk import sorted_paths
from skilljudge.suites.checkout import ignored_by_git, repository_of
from skilljudge.suites.formats.absent_inputs import LONE, LOST, LOST_OR_GENERATED
from skilljudge.workflows.audit.case_under_audit import CaseUnderAudit, RuleHit
from skilljudge.workflows.audit.rules.structure import load_warnings
from skilljudge.workflows.audit.rules.workspace import starting_workspace
from skilljudge.workflows.audit.scope import Scope
from skilljudge.workflows.audit.texts import SourceFile

_FIXED_FIXTURE = re.compile(r"\{\{file:([^{}]+)\}\}")
_JUNK_FILE = re.compile(
    r"(^|/)(__pycache__|node_modules|\.venv|\.\w+_cache|\.replay)/|(\.DS_Store|Thumbs\.db|\.pyc|\.swp|~)$"
)


def lost(scope: Scope) -> Iterator[RuleHit]:
    for tag in (LOST, LONE, LOST_OR_GENERATED):
        yield from (hit.hint_if(tag == LOST_OR_GENERATED) for hit in load_warnings(tag)(scope))


def missing_source(audited: CaseUnderAudit) -> Iterator[RuleHit]:
    for what, at in starting_workspace(audited).missing:
        fix = 'Restore it, or correct the path. The script\'s own folder is `"$(dirname "$0")"`.'
        yield audited.hit(f"The scaffold reads {what}.", fix, at)


def missing_mock(audited: CaseUnderAudit) -> Iterator[RuleHit]:
    for grader in audited.case.graders:
        if "mock_calls" in targets_of(grader) and not audited.case.mocks:
            message = f"`{grader.name}` reads `mock_calls`, and the case has no mocks, so it can never pass."
            yield audited.hit(message, "Add `mocks/<server>/<tool>.md`.", audited.cite(grader, "target", "focus"))
    for folder in audited.mock_folders:
        for path in sorted_paths(folder.glob("*/*.md")):
            yield from _missing_answers(audited.texts.of(path))


def _missing_answers(mock: SourceFile) -> Iterator[RuleHit]:
    for found in _FIXED_FIXTURE.finditer(mock.text):
        if not os.path.lexists(mock.path.parent / found[1].strip()):
            message = f"This mock answers with {found[1]}, which does not exist, so each call fails."
            yield RuleHit(None, message, "Add the file, or correct its path.", mock.cite_at(found.start()))


def ignored_fixture(scope: Scope) -> Iterator[RuleHit]:
    where = scope.evals.where.resolve()
    folder = where if where.is_dir() else where.parent
    if not repository_of(folder):
        return
    users = {path: audited for audited in scope.cases for path in _needed_files(audited)}
    needed = {os.path.realpath(path): (audited, path) for path, audited in users.items()}
    ignored = ignored_by_git([str(folder), *needed], folder) if needed else set()
    # If the whole suite is ignored, it is a scratch copy, and its fixtures are not worth reporting.
    for name in () if str(folder) in ignored else sorted(needed.keys() & ignored):
        audited, path = needed[name]
        message = "Git ignores this file, so a fresh clone runs the case without it."
        yield audited.hit(message, f"Add it with `git add -f {path}`.", scope.texts.of(path).cite())


def _needed_files(audited: CaseUnderAudit) -> Iterator[Path]:
    case = audited.case
    baselines = [Path(grader.baseline_file) for grader in audited.graders(Baseline)]
    named = (audited.script, *map(audited.own_file, (case.history_file, *baselines)))
    yield from (file.path for file in named if file and file.text)
    folders = [*map(case.locate, case.add_dirs), *audited.mock_folders]
    inputs = {file for name, file in audited.inputs.items() if name not in case.input_texts}
    for file in audited.fixtures:
        is_handed_over = file in inputs or any(file.path.is_relative_to(folder) for folder in folders)
        if (is_handed_over or _is_copied(audited, file.path)) and not _JUNK_FILE.search(file.path.as_posix()):
            yield file.path


def _is_copied(audited: CaseUnderAudit, path: Path) -> bool:
    """Whether the scaffold names the file, or the folder of the case that holds it."""
    script, home = audited.script, audited.case.origin.directory
    if not (script and home and path.is_relative_to(home)):
        return False
    return f"/{path.relative_to(home).parts[0]}" in script.text
