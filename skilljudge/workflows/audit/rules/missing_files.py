"""Evals that cite a file or a line that the subject, or the fixture, no longer has."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from skilljudge.graders.base import Grader
from skilljudge.js import stringify
from skilljudge.workflows.audit.examined import Examined, Fault, demands, matches
from skilljudge.workflows.audit.results import Citation
from skilljudge.workflows.audit.rules.grader_parts import calls_of, selections_of
from skilljudge.workflows.audit.rules.sentences import about_what_exists
from skilljudge.workflows.audit.rules.workspace import Seed, starting_workspace
from skilljudge.workflows.audit.subject_text import SubjectText

_PATH = r"(?<![\w/.-])(?P<path>(?:[\w.-]+/)*[\w-]+\.[a-z]{1,5})\b"
_CITED_LINES = (
    re.compile(rf"{_PATH}`?(?::|#L|,? \(?(?:at |on |around )?lines? )(?P<line>\d{{1,9}})\b"),
    re.compile(rf"\b[Ll]ines? (?P<line>\d{{1,9}})(?:[-–]\d+)? (?:of|in) `?{_PATH}"),
)
_CITED_FILE = re.compile(r"(?<![\w/.:-])(?:[\w.-]+/)+[\w-]+\.[a-z]{1,5}\b")
_CITED_REFERENCE = re.compile(r"(?<![\w/.-])references/[\w./-]+\.md\b")
_A_SCRIPT = re.compile(r"\bscripts/([\w-]+\.(?:py|sh|js|ts|rb))\b")


def missing_reference(examined: Examined) -> Iterator[Fault]:
    subject = examined.subject
    if not subject or examined.lacks_fixtures or len(examined.case.plugins) > 1:
        return
    for what, at, grader in (*_unreadable(examined, subject), *_cited_in_vain(examined, subject)):
        message = f"Neither the subject nor the fixtures have {what}."
        fix = "Give the file's new name, or drop the check."
        yield examined.fault(message, fix, at, subject.cite(subject.own[0]), of=grader)


def _paths(examined: Examined, subject: SubjectText) -> list[str]:
    found = [file.path.absolute().as_posix() for file in (*subject.files, *examined.fixtures)]
    return [*found, *(f"/workspace/{path}" for path in examined.inputs)]


def _unreadable(examined: Examined, subject: SubjectText) -> Iterator[tuple[str, Citation, Grader | None]]:
    for grader in filter(demands, examined.case.graders):
        for key, tool, pattern in _call_patterns(grader):
            if tool == "Read" and _reads_nothing(examined, subject, pattern):
                yield f"a file that matches /{pattern}/", examined.cite(grader, key), grader
            elif tool == "Bash" and (script := _lost_script(examined, subject, pattern)):
                yield script, examined.cite(grader, key), grader


def _call_patterns(grader: Grader) -> Iterator[tuple[str, object, str]]:
    """The key to cite, the tool and the pattern."""
    yield from ((key, call.tool, call.input_match) for key, call in calls_of(grader, "input_match") if call.input_match)
    for selection in selections_of(grader):
        yield from (("where", selection.tool, pattern) for pattern in selection.where.values())


def _reads_nothing(examined: Examined, subject: SubjectText, pattern: str) -> bool:
    paths = _paths(examined, subject)
    if any(matches(pattern, text) for path in paths for text in (path, stringify({"file_path": path}))):
        return False
    words = re.findall(r"[\w-]+", re.sub(r"\\[a-zA-Z]|\[[^\]]*\]|file_path", " ", pattern))
    stem = next((word for word in reversed(words) if word != "md"), None)
    if stem is None:
        return False
    is_a_document = words[-1] == "md"
    if examined.is_given(f"{stem}.md" if is_a_document else stem):
        return False
    folders = {file.path.parent.name for each in subject.offered for file in subject.references(each)}
    if any(f"{folder}/" in pattern.replace("\\/", "/") for folder in {"references", *folders}):
        return True
    # Elsewhere, the agent may be told to make the file, or to look whether it is there.
    return is_a_document and starting_workspace(examined).is_known and not subject.says(f"{stem}.md")


def _lost_script(examined: Examined, subject: SubjectText, pattern: str) -> str | None:
    found = _A_SCRIPT.search(pattern.replace("\\", ""))
    if not found or "|" in pattern or not starting_workspace(examined).is_known:
        return None
    is_there = any(path.endswith(f"/{found[1]}") for path in _paths(examined, subject))
    has_scripts = any(file.path.parent.name == "scripts" for file in subject.files)
    return found[0] if has_scripts and not (is_there or subject.says(found[1]) or examined.is_given(found[1])) else None


def _cited_in_vain(examined: Examined, subject: SubjectText) -> Iterator[tuple[str, Citation, Grader | None]]:
    for _, criterion, at in examined.criteria:
        for cited in _CITED_REFERENCE.findall(about_what_exists(criterion.text)):
            if not any(path.endswith(cited) for path in _paths(examined, subject)) and not examined.is_given(cited):
                yield f"{cited}, which the criterion cites", at, None


def missing_line(examined: Examined) -> Iterator[Fault]:
    workspace = starting_workspace(examined)
    if not workspace.seeds or not workspace.is_known:
        return
    for _, criterion, at in examined.criteria:
        for path, line in _citations_in(about_what_exists(criterion.text)):
            seeds = [seed for name, seed in workspace.seeds.items() if f"/{name}".endswith(f"/{path}")]
            if seeds:
                yield from _past_the_end(examined, max(seeds, key=_length), path, line, at)
            elif path != criterion.section and (kin := _kin_of(path, line, workspace.seeds)):
                yield from _not_among_them(examined, kin, path, at)


def _citations_in(text: str) -> list[tuple[str, int]]:
    """Each path and its line, which is 0 for a whole file."""
    lines = [(found["path"], int(found["line"])) for form in _CITED_LINES for found in form.finditer(text)]
    files = [(path, 0) for path in _CITED_FILE.findall(text) if path not in dict(lines)]
    return [(path.removeprefix("./"), line) for path, line in (*lines, *files)]


def _length(seed: Seed) -> int:
    return seed.text.removesuffix("\n").count("\n") + 1


def _past_the_end(examined: Examined, seed: Seed, path: str, line: int, at: Citation) -> Iterator[Fault]:
    if seed.text and line > _length(seed):
        message = f"The criterion cites line {line} of {path}, which has {_length(seed)}."
        yield examined.fault(message, "Cite the line where it is now.", at, seed.cite(_length(seed)))


def _kin_of(path: str, line: int, seeds: dict[str, Seed]) -> Seed | None:
    """A file of its kind, which shows that the path is meant to be one of the workspace's."""
    cited = PurePosixPath(path)
    alike = (name for name in map(PurePosixPath, seeds) if name.suffix == cited.suffix)
    return next((seeds[name.as_posix()] for name in alike if line or name.parent == cited.parent), None)


def _not_among_them(examined: Examined, kin: Seed, path: str, at: Citation) -> Iterator[Fault]:
    name, subject = PurePosixPath(path).name, examined.subject
    may_be_made = name in examined.case.prompt or (subject and subject.says(name))
    is_the_subjects = subject and any(file.path.name == name for file in subject.files)
    if not may_be_made and not is_the_subjects:
        message = f"The criterion cites {path}, which is not among the case's files."
        yield examined.fault(message, "Restore the file, or cite another.", at, kin.cite())
