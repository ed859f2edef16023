"""Loading a suite, whatever its format."""

from collections.abc import Callable
from pathlib import Path

from skilljudge.errors import LoadError
from skilljudge.files import StrPath
from skilljudge.reading.disk import is_file
from skilljudge.suites.native.suite import read_native
from skilljudge.suites.suite import Suite

FORMATS: tuple[Callable[[Path], Suite | None], ...] = (read_native,)
"""Tried in order. A reader returns None for a path that is not in its format."""


def read_suite(path: StrPath) -> Suite:
    """The cases that load, with `problems` for those that do not.

    Raises LoadError only if the path is not a suite, or holds no case.
    """
    given = Path(path)
    for read in FORMATS:
        if suite := read(given):
            return suite
    message = "This file is not a suite." if is_file(given) else "There is no such file or folder."
    raise LoadError.at(given, message, "Give an evals folder, a plugin, a skill or one case.")


def load_suite(path: StrPath) -> Suite:
    """The suite in an evals folder, a plugin, a skill or one case. Raises LoadError with every problem."""
    suite = read_suite(path)
    if suite.problems:
        raise LoadError(suite.problems)
    return suite
