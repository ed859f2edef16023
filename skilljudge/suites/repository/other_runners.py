"""Telling evals that are written for a runner of their own from those that have a mistake."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from skilljudge.errors import LoadError, Problem
from skilljudge.files import read_text
from skilljudge.parsing.disk import is_file, is_folder
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.formats.native.discovery import find_cases
from skilljudge.suites.formats.recognition import MARKDOWN
from skilljudge.suites.names import CASE_FILES
from skilljudge.suites.repository.left_out import LeftOut

UNREAD = "unread"
"""The `rule` of a problem that is skilljudge's limit, and not the author's fault."""
SKILLWALKERS_FILE = "tests.json"

_MOST_SLIPS = 2
_NATIVE_CASE_YAML = re.compile(r"""^(?:schema_version:\s*["']?1\.\d|execution:)""", re.MULTILINE)
_FILE_NOT_READ = "Nothing loads from it, so it may be for another runner. "
_NOT_NATIVE = "No case loads from this folder, whose layout may be another runner's."


def attribute(path: Path, problems: Sequence[Problem]) -> list[Problem]:
    """The problems of a file or folder from which nothing loaded, as UNREAD unless its format is known to be meant."""
    if not problems or not _may_have_its_own_runner(path):
        return [*problems]
    if is_file(path):
        return [each.under(UNREAD) for each in problems]
    first = next((each for each in problems if not each.rule), problems[0])
    fix = f"If it is for skilljudge or `claude plugin eval`, start with {first}"
    return [Problem(str(path), None, _NOT_NATIVE, fix, UNREAD)]


def attribute_habits(path: Path, problems: Sequence[Problem]) -> tuple[Problem, ...]:
    """The problems of a file's rows. One or two alike are slips, but more are the file's own form."""
    counts = Counter(each.fix for each in problems if not each.rule)
    habits = {fix for fix, count in counts.items() if count > _MOST_SLIPS}
    if not (habits and is_file(path) and (path.suffix.lower() in MARKDOWN or _may_have_its_own_runner(path))):
        return tuple(problems)
    return tuple(each.under("unchecked") if each.fix in habits and not each.rule else each for each in problems)


def as_left_out(problems: Sequence[Problem]) -> list[LeftOut]:
    """Each file or folder that is UNREAD, with its first problem."""
    firsts = {Path(each.path): each for each in reversed(problems) if each.rule == UNREAD}
    return [
        LeftOut(path, f"{_FILE_NOT_READ if is_file(path) else ''}{each.message} {each.fix}")
        for path, each in sorted(firsts.items())
    ]


def _may_have_its_own_runner(path: Path) -> bool:
    if is_folder(path):
        return not any(map(_is_surely_native, find_cases(path, LoadLog())))
    return path.suffix.lower() == ".json" and path.name not in (SKILLWALKERS_FILE, *CASE_FILES) and _is_json(path)


def _is_surely_native(case: Path) -> bool:
    """Other runners have a `prompt.md`, a `case.yaml` or a `graders/` of scripts too."""
    graders = case / "graders"
    if is_folder(graders) and (any(graders.glob("*.md")) or not any(graders.glob("[!.]*"))):
        return True
    return _NATIVE_CASE_YAML.search(_text(case / "case.yaml")) is not None


def _is_json(path: Path) -> bool:
    try:
        json.loads(_text(path))
    except (ValueError, RecursionError):
        return False
    return True


def _text(path: Path) -> str:
    try:
        return read_text(path)
    except LoadError:
        return ""
