"""The checkout that a suite lies in, and the files there that are one person's own."""

import os
from collections.abc import Iterable
from pathlib import Path

from skilljudge.parsing.disk import self_and_parents
from skilljudge.suites.subject.plugin import is_subject


def repository_of(folder: Path) -> Path | None:
    """The nearest folder at or above this one that has a `.git`."""
    return next((each for each in self_and_parents(folder) if os.path.lexists(each / ".git")), None)


def is_private(path: Path) -> bool:
    """Whether it is git's own, or the `.env` of a repository, plugin or skill. A fixture's `.env` is made up."""
    real = Path(os.path.realpath(path))
    if ".git" in map(str.casefold, real.parts):  # A worktree may be kept inside another's `.git`.
        inside = real.relative_to(repository_of(real.parent) or real.anchor)
        if ".git" in map(str.casefold, inside.parts):
            return True
    is_env_file = real.name.casefold().startswith(".env") and real.suffix != ".example"
    return is_env_file and (is_subject(real.parent) or os.path.lexists(real.parent / ".git"))


def ignored_by_git(paths: Iterable[str], folder: Path) -> set[str]:
    """Which of these real paths git ignores, as it never does a tracked file. Empty without git or a repository."""
    from skilljudge.process import run_program

    if not (asked := b"".join(os.fsencode(path) + b"\0" for path in paths)) or not repository_of(folder):
        return set()
    command = ["git", "-c", "core.fsmonitor=false", "check-ignore", "--stdin", "-z"]
    try:
        answer = run_program(command, cwd=folder, env=os.environ, timeout=20, stdin=asked).stdout
    except OSError:
        return set()
    return {os.fsdecode(name) for name in answer.split(b"\0") if name}
