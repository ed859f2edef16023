"""Setting up a workspace with a case's input files and scaffold."""

import os
from pathlib import Path

from skilljudge.concurrency import run_sync
from skilljudge.errors import GradingError, UsageError
from skilljudge.process import start_program, temporary_folder
from skilljudge.runs.workspace.base import walk_files, workspace_path
from skilljudge.suites.case import Case
from skilljudge.suites.checkout import is_private
from skilljudge.suites.subject.answer_key import AnswerKey
from skilljudge.suites.subject.trees import Hidden, copy_fixture
from skilljudge.suites.suite import Suite

TIME_LIMIT_SECONDS = 120
LACKS_AN_INPUT = "has an input that its agent cannot be given. `skilljudge show` says which, and what to do."
# Many Windows programs do not start without these.
_WINDOWS_VARIABLES = ("SYSTEMROOT", "COMSPEC", "PATHEXT")


def copy_inputs(case: Case, workspace: Path, hidden: Hidden = lambda path: False) -> None:
    """Put the case's input files where the agent is to find them. A folder goes without answer keys and secrets."""
    key = AnswerKey(Suite([case], case.origin.directory))

    def is_left_out(path: Path) -> bool:
        return hidden(path) or path in key or is_private(path)

    try:
        for name, source in case.input_files.items():
            copy_fixture(case.locate(source), workspace / workspace_path(name), is_left_out)
            workspace.mkdir(parents=True, exist_ok=True)
        write_texts(case, workspace)
    except GradingError as error:
        raise UsageError(f"{case.name}: the input file {error.message}") from error
    except OSError as error:
        raise UsageError(f"{case.name}: its input files cannot be copied: {error}. Correct their paths.") from error


def write_texts(case: Case, folder: Path) -> None:
    """Write the input files that the case spells out."""
    for name, text in case.input_texts.items():
        path = folder / workspace_path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="replace"))


async def seed(case: Case, workspace: Path) -> None:
    """Run the scaffold in the folder, as the native harness does. Raises GradingError if it fails."""
    if case.scaffold_script is None:
        return
    script = case.locate(case.scaffold_script).resolve()
    if case.origin.directory and not script.is_relative_to(case.origin.directory.resolve()):
        raise GradingError("scaffold_failed", f"The scaffold of {case.name} is outside the case's folder.")
    with temporary_folder() as home:
        env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(home), "TMPDIR": str(home), "TERM": "dumb"}
        env |= {name: os.environ[name] for name in _WINDOWS_VARIABLES if name in os.environ}
        try:
            with start_program(["bash", str(script)], cwd=workspace, env=env) as child:
                await child.wait(TIME_LIMIT_SECONDS)
                done = child.finish()
        except OSError as error:
            raise GradingError("scaffold_failed", f"The scaffold of {case.name} needs bash: {error}") from error
    if done.code != 0:
        how = "timed out" if done.code is None else f"exited {done.code}"
        raise GradingError("scaffold_failed", f"The scaffold of {case.name} {how}. {done.output_tail()}".rstrip())


def seeded_files(case: Case) -> frozenset[str]:
    """The paths that the scaffold makes in an empty folder."""
    with temporary_folder() as folder:
        copy_inputs(case, folder)
        run_sync(seed(case, folder))
        return frozenset(walk_files(folder))
