"""Telling a lost fixture from a file of an imagined project, which many suites name and never ship."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from skilljudge.errors import Problem
from skilljudge.parsing.validation import shown
from skilljudge.suites.case import SourceLocation
from skilljudge.suites.formats.input_search import InputSearch

# The tags of the warnings, which the audit reads.
LOST = "missing-file"
LOST_OR_GENERATED = "generated-input"
LONE = "lone-input"
"""The only absent file of its suite. Only the other suites of the repository show whether that is a habit."""
UNSHIPPED = "unshipped-input"

_LONE_FILES_OF_A_HABIT = 3
_TO_SHIP = "It may be only imagined. To run this here, put it in `files/`, beside this file."
A_FILES_PATH = re.compile(r"[^:*{}<>~\n]{1,1000}\.[A-Za-z]\w{0,9}")


def absence_warnings(named: Sequence[tuple[str, SourceLocation]], search: InputSearch) -> Iterator[Problem]:
    """A warning for each path that gives no file. `named` has all the paths of one suite file."""
    absent = {given for given, _ in named if not search.find(given).files}
    uses = Counter(given for given, _ in named)
    surplus = Counter(PurePosixPath(given).parent for given in dict(named) if _is_shipped(given, search))
    surplus.subtract(PurePosixPath(given).parent for given in absent)
    for given, place in named:
        if given in absent:
            is_among_shipped = surplus[PurePosixPath(given).parent] > 0
            # A bare name that case after case gives is that of the user's own file, such as a project's settings.
            is_alone = len(absent) == 1 and ("/" in given or uses[given] < _LONE_FILES_OF_A_HABIT)
            message, fix, tag = _diagnosis(given, search, is_among_shipped=is_among_shipped, is_alone=is_alone)
            yield Problem(str(place.path), place.line, message, fix, tag)


def _is_shipped(given: str, search: InputSearch) -> bool:
    """A bare name such as `README.md` may be the skill's own file by chance."""
    found = search.find(given)
    return found.is_own and ("/" in given or all(map(search.is_a_fixture, found.files.values())))


def _diagnosis(given: str, search: InputSearch, *, is_among_shipped: bool, is_alone: bool) -> tuple[str, str, str]:
    """The message, the fix and the tag."""
    if search.find(given).is_withheld:
        message = f"The agent is not given {shown(given)}, which may be private, holds a link out, or is too large."
        return message, "Put a copy that is safe to share in `files/`, beside this file.", UNSHIPPED
    message, fix = f"There is no input file {shown(given)}.", "Add it, or correct this."
    is_a_file = A_FILES_PATH.fullmatch(given)
    is_a_path = is_a_file or len(given.split()) == 1
    if is_a_path and (moved := search.moved(given)):
        return f"{message} There is {shown(moved)}.", "Give that path.", LOST
    is_lost = (is_a_file and is_among_shipped) or (is_a_path and search.leads_to_fixtures(given))
    if not (is_lost or (is_alone and is_a_file and search.has_folder_of(given))):
        return message, _TO_SHIP, UNSHIPPED
    if script := search.script_that_names(given):
        fix = f"If {script.name} makes it, run that first. If not, add it."
        return message, fix, LOST_OR_GENERATED
    return message, fix, LOST if is_lost else LONE


def is_a_habit(warnings: Sequence[Problem]) -> bool:
    """Whether a repository's warnings show that it names files and does not ship them. Then a lone one is no loss."""
    lone = {warning.path for warning in warnings if warning.rule == LONE}
    return len(lone) >= _LONE_FILES_OF_A_HABIT or any(warning.rule == UNSHIPPED for warning in warnings)


def lone_as_unshipped(warnings: Sequence[Problem]) -> tuple[Problem, ...]:
    return tuple(replace(each, rule=UNSHIPPED, fix=_TO_SHIP) if each.rule == LONE else each for each in warnings)
