from pathlib import Path

import pytest

from tests.reports.samples import HOSTILE, quoting_judge
from tests.support.model_server import verdict


@pytest.fixture
def report(cli, server):
    """Runs a command with the quoting judge, and returns the text of its report."""
    server.respond = quoting_judge

    def make(arguments, ending):
        path = Path(f"report.{ending}")
        printed = cli(*arguments, "--report", path)
        assert path.exists(), printed.err
        return path.read_text(encoding="utf-8")

    return make


@pytest.fixture
def hostile_judge(server, report):
    def respond(request):
        if "Criterion:\nOk." in request.text:
            return verdict("fail", HOSTILE, [HOSTILE[:40], f"Invented {HOSTILE}"])
        return quoting_judge(request)

    server.respond = respond
