"""Loading a suite, whatever its format."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from skilljudge.errors import LoadError, UsageError
from skilljudge.files import StrPath
from skilljudge.parsing.disk import is_file
from skilljudge.suites.formats.native.suite import NoNativeCase, read_native
from skilljudge.suites.suite import Suite
from skilljudge.wording import option

if TYPE_CHECKING:
    from skilljudge.suites.formats.trigger_sets.loading import TriggerSet

Reader: TypeAlias = Callable[[Path], "Suite | TriggerSet | None"]


def _lazy_reader(module: str, name: str) -> Reader:
    """Imports its module on first use, so that a native suite loads without the other readers."""
    return lambda path: getattr(importlib.import_module(f"skilljudge.suites.formats.{module}"), name)(path)


FORMATS: tuple[Reader, ...] = (
    read_native,
    _lazy_reader("skill_creator.suite", "read_skill_creator"),
    _lazy_reader("skillwalker.suite", "read_skillwalker"),
    _lazy_reader("trigger_sets.loading", "read_triggers"),
)
"""Tried in order. A reader returns None for a path that is not in its format."""


def read_any(path: StrPath) -> "Suite | TriggerSet":
    """The suite or trigger set at the path. Raises LoadError if it holds neither."""
    given = Path(path)
    try:
        found = next(filter(None, (read(given) for read in FORMATS)), None)
    except NoNativeCase as error:
        from skilljudge.suites.formats.recognition import foreign_evals_near, suite_file_in
        from skilljudge.suites.formats.skill_creator.case_files import read_case_files

        if suite := read_case_files(given):
            return replace(suite, path=given)
        if file := suite_file_in(given):
            return read_any(file)
        if foreign := foreign_evals_near(given):
            raise NoNativeCase([foreign, *error.problems[1:]]) from None
        raise
    if found:
        return replace(found, path=given) if isinstance(found, Suite) else found
    from skilljudge.suites.formats.foreign import refuse_foreign

    refuse_foreign(given)
    message = "This file is not a suite." if is_file(given) else "There is no such file or folder."
    fix = "Give an evals folder, a plugin, a skill, one case, an evals.json, a tests.json or a trigger set."
    raise LoadError.at(given, message, fix)


def read_suite(path: StrPath, skill: str | None = None) -> Suite:
    """The cases that load, with `problems` for those that do not. `skill` is the one that a trigger set is for.

    Raises LoadError only if the path is not a suite, or holds no case.
    """
    found = read_any(path)
    if not isinstance(found, Suite):
        return replace(found.as_suite(skill), path=found.path)
    if skill:
        fix = "Leave it out, or give the set's file."
        raise UsageError(f"{option('skill')} is for a trigger set, and {path} is a suite. {fix}")
    return found


def load_suite(path: StrPath) -> Suite:
    """Load a suite in any supported format.

    Args:
        path: An evals folder, a plugin, a skill, one case, an evals.json, a tests.json or a trigger set.

    Returns:
        The suite. Its `warnings` list what loaded but looks like a mistake.

    Raises:
        LoadError: The path holds no suite, or some case does not load. Its `problems` list every cause.
    """
    suite = read_suite(path)
    if suite.problems:
        raise LoadError(suite.problems)
    return suite
