"""Running a case's scaffold again, to learn which files a run began with."""

import os
import tempfile
from pathlib import Path

from skilljudge.errors import GradingError
from skilljudge.process import run_program
from skilljudge.runs.workspace import walk_files
from skilljudge.suites.case import Case

TIME_LIMIT_SECONDS = 120


def seed(case: Case, workspace: Path) -> None:
    """Run the scaffold in the folder, as the native harness does. Raises GradingError if it fails."""
    if case.scaffold_script is None:
        return
    script = case.locate(case.scaffold_script).resolve()
    if case.origin.directory and not script.is_relative_to(case.origin.directory.resolve()):
        raise GradingError("scaffold_failed", f"The scaffold of {case.name} is outside the case's folder.")
    with tempfile.TemporaryDirectory(prefix="skilljudge-", ignore_cleanup_errors=True) as home:
        env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": home, "TMPDIR": home, "TERM": "dumb"}
        try:
            done = run_program(["bash", str(script)], cwd=workspace, env=env, timeout=TIME_LIMIT_SECONDS)
        except OSError as error:
            raise GradingError("scaffold_failed", f"The scaffold of {case.name} needs bash: {error}") from error
    if done.code != 0:
        how = "timed out" if done.code is None else f"exited {done.code}"
        raise GradingError("scaffold_failed", f"The scaffold of {case.name} {how}. {done.last_words()}".rstrip())


def seeded_files(case: Case) -> frozenset[str]:
    """The paths that the scaffold makes in an empty folder."""
    with tempfile.TemporaryDirectory(prefix="skilljudge-", ignore_cleanup_errors=True) as folder:
        seed(case, Path(folder))
        return frozenset(walk_files(Path(folder)))
