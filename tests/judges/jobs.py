"""Small judged jobs, in this process or in their own."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections import Counter

import skilljudge as sj
from tests.support.build import grader_file, stream, write_case, write_files
from tests.support.paths import ROOT

CRITERIA = ("It greets.", "It is brief.")


def grade(reply="Hello.", **options):
    """The verdict of one `llm` grader."""
    case = sj.Case(name="greet", graders=[sj.Llm(criteria="It greets.")])
    return sj.grade(case, sj.Run.from_reply(reply), **options).verdicts[0]


def write_job(runs=5, criteria=CRITERIA, padding=""):
    """Writes a rubric and distinct runs, and returns the arguments that replay them."""
    write_case(quality=grader_file("".join(f"- {text}\n" for text in criteria), type="rubric"))
    write_files({f"runs/greet/{n}.jsonl": stream(reply=f"Hello, guest {n}.{padding}") for n in range(runs)})
    return ["replay", "evals", "runs", "--json"]


def verdicts(document):
    return [verdict for case in document["cases"] for run in case["runs"] for verdict in run["verdicts"]]


def outcomes(document):
    return [criterion["outcome"] for verdict in verdicts(document) for criterion in verdict["criteria"]]


def causes(document):
    return {criterion.get("cause") for verdict in verdicts(document) for criterion in verdict["criteria"]}


def in_turn(*answers):
    """Gives each distinct request these answers in order, and then repeats the last."""
    asked, lock = Counter(), threading.Lock()

    def respond(request):
        with lock:
            asked[request.text] += 1
            return answers[min(asked[request.text], len(answers)) - 1]

    return respond


@contextlib.contextmanager
def running(*arguments):
    """The command line in a process of its own."""
    command = [sys.executable, "-m", "skilljudge", *map(str, arguments)]
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
