"""Evals that need a reference, a script or a fixture that is no longer there."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from skilljudge.engine.results.audit import Citation
from skilljudge.graders.base import Grader
from skilljudge.js import stringify
from skilljudge.workflows.audit.case_under_audit import CaseUnderAudit, RuleHit, matches, requires_a_match
from skilljudge.workflows.audit.rules.grader_parts import calls_of, selections_of
from skilljudge.workflows.audit.rules.sentences import about_what_exists, speaks_of_making
from skilljudge.workflows.audit.rules.workspace import starting_workspace
from skilljudge.workflows.audit.subject_text import SubjectText

_CITED_REFERENCE = re.compile(r"(?<![\w/.-])references/[\w./-]+\.md\b")
_A_SCRIPT = re.compile(r"(?:\bscripts/|(?<![\w/.*+)\]-]))[\w-]+\.(?:py|sh|js|ts|rb)\b")
_CITED_SCRIPT = re.compile(r"(?<![\w/.-])scripts/[\w.-]+")
_IN_A_SKILLS_FOLDER = re.compile(r"\b(references|scripts)\\?/")
_ENDS_IN_A_FILE = re.compile(r'([\w-]+)\\?\.([a-z]{1,5})(?:\\b|"|\$)?$')


def missing_reference(audited: CaseUnderAudit) -> Iterator[RuleHit]:
    subject = audited.subject
    if not subject or audited.lacks_fixtures or len(audited.case.plugins) > 1:
        return
    for what, at, grader in (*_unreadable(audited, subject), *_broken_citations(audited, subject)):
        message = f"Neither the subject nor the fixtures have {what}."
        fix = "Give the file's new name, or drop the check."
        hit = audited.hit(message, fix, at, audited.cite_subject(what), of=grader)
        # Outside the skill's own folders, or after a scaffold that we cannot follow, the run may make the file.
        is_the_subjects = grader and _IN_A_SKILLS_FOLDER.search(what) and starting_workspace(audited).is_known
        # A script that only a criterion names is as often one of the user's project.
        yield hit.hint_if(not is_the_subjects).downgrade_if(not grader and what.startswith("scripts/"), "gap")


def _paths(audited: CaseUnderAudit, subject: SubjectText) -> list[str]:
    found = [file.absolute for file in (*subject.files, *audited.fixtures)]
    return [*found, *(f"/workspace/{path}" for path in starting_workspace(audited).seeds)]


def _unreadable(audited: CaseUnderAudit, subject: SubjectText) -> Iterator[tuple[str, Citation, Grader | None]]:
    for grader in filter(requires_a_match, audited.case.graders):
        for key, tool, pattern in _call_patterns(grader):
            if tool == "Read" and _reads_nothing(audited, subject, pattern):
                yield f"a file that matches /{pattern}/", audited.cite(grader, key), grader
            elif tool == "Bash" and "|" not in pattern and (script := _missing_script(audited, subject, pattern)):
                yield script, audited.cite(grader, key), grader


def _call_patterns(grader: Grader) -> Iterator[tuple[str, object, str]]:
    """The key to cite, the tool and the pattern."""
    yield from ((key, call.tool, call.input_match) for key, call in calls_of(grader, "input_match") if call.input_match)
    for selection in selections_of(grader):
        yield from (("where", selection.tool, pattern) for pattern in selection.where.values())


def _reads_nothing(audited: CaseUnderAudit, subject: SubjectText, pattern: str) -> bool:
    paths = _paths(audited, subject)
    if any(matches(pattern, text) for path in paths for text in (path, stringify({"file_path": path}))):
        return False
    words = re.findall(r"[\w-]+", re.sub(r"\\[a-zA-Z]|\[[^\]]*\]|file_path", " ", pattern))
    stem = next((word for word in reversed(words) if word != "md"), None)
    if stem is None:
        return False
    name = f"{stem}.md" if words[-1] == "md" else None
    if not name and "|" not in pattern and (file := _ENDS_IN_A_FILE.search(pattern)):
        name = f"{file[1]}.{file[2]}"
    if audited.is_given(name or stem):
        return False
    folders = {file.path.parent.name for each in subject.offered for file in subject.references(each)}
    if any(f"{folder}/" in pattern.replace("\\/", "/") for folder in {"references", *folders}):
        return True
    # Elsewhere, the agent may be told to make the file, or to look whether it is there.
    return name is not None and starting_workspace(audited).is_known and not subject.says(name)


def _missing_script(audited: CaseUnderAudit, subject: SubjectText, text: str) -> str | None:
    found = _A_SCRIPT.search(re.sub(r"\\[bs][+*]?", " ", text).replace("\\", ""))
    if not found or not starting_workspace(audited).is_known:
        return None
    path = PurePosixPath(found[0])
    scripts = {file.path.suffix for file in subject.files if file.path.parent.name == "scripts"}
    # Without its folder, it may be a script that the agent is asked to write.
    is_the_subjects = (
        scripts if path.parent.name else path.suffix in scripts and not speaks_of_making(audited.case.prompt)
    )
    is_there = any(each.endswith(f"/{path.name}") for each in _paths(audited, subject))
    is_named = subject.says(path.name) or audited.is_given(path.name)
    return found[0] if is_the_subjects and not is_there and not is_named else None


def _broken_citations(audited: CaseUnderAudit, subject: SubjectText) -> Iterator[tuple[str, Citation, Grader | None]]:
    for _, criterion, at in audited.expectations:
        text = about_what_exists(criterion.text)
        for cited in _CITED_SCRIPT.findall(text):
            if script := _missing_script(audited, subject, cited):
                yield f"{script}, which the criterion cites", at, None
        for cited in _CITED_REFERENCE.findall(text):
            if not any(path.endswith(cited) for path in _paths(audited, subject)) and not audited.is_given(cited):
                yield f"{cited}, which the criterion cites", at, None
