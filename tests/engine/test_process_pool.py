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
from tests.support.build import call, grader_file, stream, write_case, write_files
from tests.support.model_server import verdict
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
import os, resource, signal, time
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
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, **pipes)


def printed(action="None"):
    """The JSON of a replay that used the pool, and printed nothing else but its summary."""
    with start(action) as process:
        document, summary = process.communicate()
    assert workers()
    assert (summary[:6], summary.count("\n")) == ("FAIL: ", 1)
    return document


def from_the_library():
    return sj.replay("evals", "runs").model_dump_json(ensure_ascii=True) + "\n"


def workers():
    return [path.name.removeprefix("worker-") for path in Path().glob("worker-*")]


def is_running(process_id):
    try:
        return Path("/proc", process_id, "stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


NO_ROOM = "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)) or resource.setrlimit(resource.RLIMIT_CORE, (0, 0))"
FATES = {
    "live": "None",
    "die": "os._exit(9)",
    "have no room for their results": NO_ROOM,
    "die while they write their results": f"{NO_ROOM} or signal.signal(signal.SIGXFSZ, signal.SIG_DFL)",
}


@pytest.mark.parametrize("fate", FATES)
def test_the_result_is_that_of_the_library_if_the_workers(fate):
    assert printed(FATES[fate]) == from_the_library()


def test_runs_that_differ_in_size_graders_and_ending_keep_their_own_verdicts():
    write_case("part", bye=grader_file("Bye", type="regex"), hello=grader_file("Hello", type="regex"))
    replies = ["Bye", "Hello" + " again" * 200_000, "Bye Hello"]
    write_files({f"runs/part/{n}.jsonl": stream(reply=replies[n % 3]) for n in range(20)})
    write_files({f"runs/{case}/5.jsonl": "not JSON" for case in ("greet", "part")})
    assert printed() == from_the_library()


def test_verdicts_that_differ_only_in_grader_or_weight_stay_apart():
    for case, weight in (("light", 1), ("heavy", 3)):
        write_case(case, **dict.fromkeys(("one", "two"), grader_file(type="tool_used", tool="Read", weight=weight)))
        write_files({f"runs/{case}/{n}.jsonl": stream(call("Read")) for n in range(3)})
    assert printed() == from_the_library()


def test_judged_cases_keep_their_place_among_those_of_the_pool(server):
    server.respond = lambda request: verdict("pass")
    for case in ("before", "later"):
        write_case(case, kind=grader_file("It is kind.", type="llm"))
        write_files({f"runs/{case}/1.jsonl": stream(reply=case)})
    cases = json.loads(printed())["cases"]
    assert [(case["name"], len(case["runs"]), case["runs"][0]["verdicts"][0]["grader"]) for case in cases] == [
        ("before", 1, "kind"),
        ("greet", 450, "hello"),
        ("later", 1, "kind"),
    ]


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
