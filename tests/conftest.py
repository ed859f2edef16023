import gc
import io
import itertools
import json
import os
import re
import shutil
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest

from skilljudge.cli import main
from tests.support.claude_cli import CLI, DUMMY_KEY, cli_environment, needs_cli
from tests.support.model_server import ModelServer, verdict
from tests.support.paths import EXAMPLE

_FOLDER_NUMBERS = itertools.count()


def pytest_configure():
    gc.set_threshold(50_000)  # By default, a quarter of the time to collect goes on searching modules for garbage.


def pytest_collection_finish():
    gc.freeze()  # The modules and the tests live to the end.


def pytest_collection_modifyitems(items):
    for item in items:
        if needs_cli.mark in item.iter_markers("skipif"):  # Each start of the real CLI takes about a second.
            item.add_marker("slow")


@pytest.fixture
def tmp_path(request, tmp_path_factory):
    """As pytest's own, which finds a free name by listing the folders of all the earlier tests."""
    name = re.sub(r"\W", "_", request.node.name)[:30]
    return tmp_path_factory.mktemp(f"{name}-{next(_FOLDER_NUMBERS)}", numbered=False)


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """No test sees the machine's credentials, its Claude Code, its home or the checkout's settings."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "CLAUDE", "OPENAI_", "XDG_")) or name in ("NO_COLOR", "FORCE_COLOR"):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp(f"home-{next(_FOLDER_NUMBERS)}", numbered=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    # Tests speak plain HTTP on loopback, and loading the machine's certificates would be most of a judged test's time.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(home))
    monkeypatch.setenv("SKILLJUDGE_CLAUDE", str(tmp_path / "no-claude-here"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server(monkeypatch):
    """A loopback model that both SDKs are pointed at. It passes everything until `respond` is set."""
    with ModelServer(lambda request: verdict("pass")) as model:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", DUMMY_KEY)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
        yield model


@pytest.fixture
def claude(server, monkeypatch):
    """The loopback model, with the real CLI pointed at it."""
    for name, value in cli_environment(server, Path.home()).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("SKILLJUDGE_CLAUDE", str(CLI))
    return server


@pytest.fixture
def example(tmp_path):
    """A copy of docs/example."""
    return shutil.copytree(EXAMPLE, tmp_path / "example")


@dataclass
class Printed:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli():
    """Runs the command line in this process."""

    def run(*arguments):
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            try:
                code = main([str(argument) for argument in arguments])
            except SystemExit as stop:
                code = stop.code
        return Printed(code, out.getvalue(), err.getvalue())

    return run
