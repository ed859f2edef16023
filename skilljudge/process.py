"""Child processes with a time limit, which are stopped together with their process group."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

MAX_OUTPUT_BYTES = 256 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Finished:
    """What a program did. `code` is None if it was stopped at the time limit."""

    code: int | None
    stdout: bytes
    stderr: bytes

    def last_words(self, limit: int = 500) -> str:
        """The end of what it printed, for a message."""
        ends = (stream[-4 * limit :].decode(errors="replace").strip() for stream in (self.stdout, self.stderr))
        return "\n".join(filter(None, ends))[-limit:]


def run_program(
    command: str | Sequence[str], *, cwd: Path, env: Mapping[str, str], timeout: float, stdin: bytes = b""
) -> Finished:
    """Run a shell line or an argument list to its end. Raises OSError if it cannot start."""
    with started(command, cwd=cwd, env=env, stdin=stdin) as child:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.process.wait(timeout)
        return child.finish()


@dataclass(frozen=True, slots=True)
class Child:
    """A running program. Its output goes to files, so it can never block on a full pipe."""

    process: subprocess.Popen[bytes]
    stdout: IO[bytes]
    stderr: IO[bytes]

    def finish(self) -> Finished:
        """Stop whatever still runs, and collect the output."""
        code = self.process.poll()
        _stop_tree(self.process)
        self.stdout.seek(0)
        self.stderr.seek(0)
        return Finished(code, self.stdout.read(MAX_OUTPUT_BYTES), self.stderr.read(MAX_OUTPUT_BYTES))


@contextlib.contextmanager
def started(command: str | Sequence[str], *, cwd: Path, env: Mapping[str, str], stdin: bytes = b"") -> Iterator[Child]:
    """Start a program, and stop it with its process group on the way out."""
    if not isinstance(command, str):
        # `which` finds the .cmd shims that npm installs on Windows.
        command = [shutil.which(command[0], path=env.get("PATH")) or command[0], *command[1:]]
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin)
        given.seek(0)
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=cwd,
            env=env,
            stdin=given,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        try:
            yield Child(process, out, err)
        finally:
            _stop_tree(process)


def _stop_tree(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
