"""The `command` grader."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field, PositiveFloat

from skilljudge.errors import GradingError
from skilljudge.graders.base import Grader
from skilljudge.graders.deterministic.command_files import misplaced_file, missing_own_file
from skilljudge.graders.targets.doubts import masked_doubt, require_whole
from skilljudge.graders.verdict import Verdict, with_warning
from skilljudge.models import without_surrogates
from skilljudge.runs.run import Run
from skilljudge.runs.workspace.base import walk_files

# SIGKILL and SIGTERM come from outside, as when memory runs out. A shell adds 128.
_KILLED = (-9, -15, 137, 143)
_CREDENTIALS = ("ANTHROPIC_", "CLAUDE", "OPENAI_")


class Command(Grader):
    """Passes when a program exits 0 in a copy of the workspace. It gets the reply on standard input."""

    type: Literal["command"] = "command"
    command: Annotated[str, Field(pattern=r"\S")] | Annotated[list[str], Field(min_length=1)]
    """A shell line, or a program and its arguments. `$SKILLJUDGE_CASE_DIR` is the case's folder."""
    timeout_seconds: PositiveFloat = 60
    """After this the program is stopped, and the verdict is an `error`."""

    body_field: ClassVar[str] = "command"
    runs_a_program: ClassVar[bool] = True

    def check(self, run: Run) -> Verdict:
        from skilljudge.process import run_program, temporary_folder

        shown = f"`{self.command if isinstance(self.command, str) else ' '.join(self.command)}`"
        require_whole(run.transcript.gaps.reason("reply"), f"{shown} would not get the whole reply.")
        # The program may run what the agent wrote, so it does not get the judge's keys.
        env = {name: value for name, value in os.environ.items() if not name.startswith(_CREDENTIALS)}
        case_folder = (run.setting.directory or Path()).resolve()
        env["SKILLJUDGE_CASE_DIR"] = str(case_folder)
        reply = without_surrogates(run.reply).encode()
        with temporary_folder() as folder:
            env["PWD"] = str(folder)
            try:
                run.workspace.copy_to(folder)
                require_whole(masked_doubt(run, _inputs(reply, folder)), f"{shown} would get masked text.")
                done = run_program(self.command, cwd=folder, env=env, timeout=self.timeout_seconds, stdin=reply)
            except (OSError, ValueError) as error:
                raise GradingError("command_not_started", f"{shown} could not start: {error}") from error
            output = done.stdout + done.stderr
            warning = misplaced_file(self.command, case_folder, folder, output) if done.code else None
        if done.code is None:
            raise GradingError("command_timeout", f"{shown} was stopped after {self.timeout_seconds:g} s.")
        if done.could_not_start:
            raise GradingError("command_not_started", f"{shown} could not start: {done.output_tail()}")
        if done.code in _KILLED:
            raise GradingError("command_killed", f"{shown} was killed ({done.code}). {done.output_tail()}".rstrip())
        if missing := missing_own_file(self.command, case_folder, done.code != 0, output):
            raise GradingError("command_not_started", f"{shown} {missing} {done.output_tail()}".rstrip())
        verdict = Verdict.of(done.code == 0, f"{shown} exited {done.code}. {done.output_tail()}".rstrip())
        return with_warning(verdict, warning)


def _inputs(reply: bytes, folder: Path) -> Iterator[bytes]:
    yield reply
    paths = (folder / name for name in walk_files(folder))
    yield from (path.read_bytes() for path in paths if path.is_file() and not path.is_symlink())
