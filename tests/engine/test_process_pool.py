"""The pool that the command line forks for a large replay."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import skilljudge as sj
from tests.judges.jobs import wait_until
from tests.support.build import grader_file, stream, write_case, write_files
from tests.support.paths import ROOT

pytestmark = [
    pytest.mark.skipif(
        sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2,
        reason="replay forks only on Linux, with spare cores",
    ),
    pytest.mark.slow,
]

# The command line, with each forked worker leaving its id in a file and then doing `{action}`.
SCRIPT = """
import os, time
from skilljudge.cli import run_and_exit
os.register_at_fork(after_in_child=lambda: open(f"worker-{{os.getpid()}}", "w").close() or {action})
run_and_exit()
"""


@pytest.fixture(autouse=True)
def workload(isolated):
    write_case(hello=grader_file("Hello", type="regex"))
    write_files({f"runs/greet/{n}.jsonl": stream(reply="Hello" if n % 7 else "Bye") for n in range(450)})


def start(action):
    command = [sys.executable, "-c", SCRIPT.format(action=action), "replay", "evals", "runs", "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"PYTHONPATH": str(ROOT)})


def workers():
    return [path.name.removeprefix("worker-") for path in Path().glob("worker-*")]


def is_running(process_id):
    try:
        return Path("/proc", process_id, "stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("action", ["None", "os._exit(9)"], ids=["workers live", "workers die"])
def test_the_result_is_that_of_the_library(action):
    with start(action) as process:
        assert json.load(process.stdout) == sj.replay("evals", "runs").model_dump(mode="json")
    assert workers()


def test_runs_that_differ_in_size_graders_and_ending_keep_their_own_verdicts():
    write_case("part", bye=grader_file("Bye", type="regex"), hello=grader_file("Hello", type="regex"))
    replies = ["Bye", "Hello" + " again" * 200_000, "Bye Hello"]
    write_files({f"runs/part/{n}.jsonl": stream(reply=replies[n % 3]) for n in range(20)})
    write_files({f"runs/{case}/5.jsonl": "not JSON" for case in ("greet", "part")})
    with start("None") as process:
        assert json.load(process.stdout) == sj.replay("evals", "runs").model_dump(mode="json")
    assert workers()


@pytest.mark.parametrize(("number", "pause"), [(signal.SIGINT, 600), (getattr(signal, "SIGKILL", None), 1)])
def test_stopping_the_command_leaves_no_worker_behind(number, pause):
    with start(f"time.sleep({pause})") as process:
        threads = Path(f"/proc/{process.pid}/task")
        try:
            wait_until(lambda: workers() and len(list(threads.iterdir())) > 1)
            process.send_signal(number)
            process.wait(60)
        finally:
            process.kill()
    wait_until(lambda: not any(map(is_running, workers())))
