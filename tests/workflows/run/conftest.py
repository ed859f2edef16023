import os
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.claude_cli import CLI


@pytest.fixture(autouse=True)
def temporary(monkeypatch):
    """The folder for temporary files, which every test must leave empty."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield Path(folder)
        assert not list(Path(folder).iterdir())


@dataclass
class Claude:
    """The real CLI, behind a wrapper that logs how skilljudge starts it."""

    log: Path
    home: Path

    @property
    def evals(self):
        """The arguments of each `plugin eval` that ran a suite."""
        return [line for line in self.lines if line[:2] == ["plugin", "eval"] and "--help" not in line]

    @property
    def lines(self):
        return [line.split() for line in self.log.read_text().splitlines()]

    def natively(self, target, *arguments):
        command = [CLI, "plugin", "eval", target, "--no-publish", "--trust-plugin", "--json", *arguments]
        env = os.environ | {"TMPDIR": str(self.home)}
        return subprocess.run(command, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout


@pytest.fixture
def claude(claude, tmp_path_factory, monkeypatch):
    """The shared fixture, with a log."""
    folder = tmp_path_factory.mktemp("claude")
    logged, wrapper = Claude(folder / "log", Path.home()), folder / "claude"
    logged.log.touch()
    wrapper.write_text(f'#!/bin/sh\necho "$@" >> {shlex.quote(str(logged.log))}\nexec {shlex.quote(str(CLI))} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("SKILLJUDGE_CLAUDE", str(wrapper))
    yield logged
    assert all("--no-publish" in line for line in logged.lines if line[:2] == ["plugin", "eval"])
