"""Each test runs pytest in a project of its own."""

import os
import subprocess
import sys
import tomllib
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

from tests.support.build import grader_file, stream, write_case, write_files
from tests.support.model_server import HttpError, verdict
from tests.support.paths import ROOT

RUNS = "evals/results/latest"
HELLO = grader_file("Hello", type="regex")
KIND = grader_file("The reply is kind.", type="llm")


class Session(NamedTuple):
    code: int
    out: str
    tests: dict[str, str]
    """What JUnit XML says of each."""


def run_pytest(*arguments):
    plugin = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["pytest11"]["skilljudge"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", plugin, "--junitxml=junit.xml", *arguments],
        env={**env, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    tests = {
        test.get("name"): "+".join(part.tag for part in test if part.tag != "properties") or "pass"
        for test in ElementTree.parse("junit.xml").iter("testcase")
    }
    return Session(done.returncode, done.stdout + done.stderr, tests)


def add_case(name, trace, grader=HELLO, examples=None):
    write_case(name, check=grader)
    write_files({f"{RUNS}/{name}/1.jsonl": trace} if trace is not None else {})
    write_files({f"evals/{name}/examples/check.yaml": examples} if examples else {})


@pytest.mark.slow
def test_a_project_that_names_no_suite_imports_only_the_plugin_and_its_options():
    add_case("greet", stream())
    loaded = "[name for name in sys.modules if name.startswith(('skilljudge', 'pydantic'))]"
    hook = f"import sys\ndef pytest_unconfigure(): print(*{loaded})"
    write_files({"conftest.py": hook, "test_own.py": "def test_own(): assert False"})
    session = run_pytest()
    assert session.tests == {"test_own": "failure"}
    modules = {name.removeprefix("skilljudge.") for name in session.out.splitlines()[-1].split()}
    light = {"skilljudge", "pytest_plugin", "errors", "masking", "files", "wording", "options", "engine", "judges"}
    assert modules == light | {"engine.options", "judges.options"}


@pytest.mark.slow
@pytest.mark.parametrize("workers", [(), ("-p", "xdist", "-n", "2")], ids=["alone", "xdist"])
def test_what_an_assertion_could_not_grade_is_an_error_even_under_xfail(workers):
    tests = """
import unittest, pytest, skilljudge as sj
from skilljudge.testing import ScriptedJudge, assert_passes
def check(answer):
    case = sj.Case(name="x", graders=[sj.Llm(criteria="Kind.")])
    assert_passes(case, sj.Run.from_reply("Hi"), judge=ScriptedJudge(answer))
def test_pass(): check("pass")
def test_fail(): check("fail")
def test_outage(): check("error")
@pytest.mark.xfail
def test_xfail(): check("error")
class Old(unittest.TestCase):
    def test_unittest(self): check("error")
"""
    write_files({"test_own.py": tests})
    session = run_pytest(*workers)
    errors = dict.fromkeys(["test_outage", "test_xfail", "test_unittest"], "error")
    assert session.tests == {"test_pass": "pass", "test_fail": "failure", **errors}
    assert "1 failed, 1 passed, 3 errors" in session.out


@pytest.mark.slow
def test_each_case_and_each_grader_with_examples_is_a_test():
    add_case("good", stream(reply="Hello"), examples="pass: [Hello]\nfail: [Bye]")
    add_case("bad", stream(reply="Bye"), examples="fail: [Hello fool]")
    add_case("broken", "")
    add_case("unrun", None)
    session = run_pytest("--skilljudge=evals")
    assert session.tests == {
        "runs[good]": "pass",
        "runs[bad]": "failure",
        "runs[broken]": "error",
        "runs[unrun]": "error",
        "examples[good/check]": "pass",
        "examples[bad/check]": "failure",
    }
    assert "FAIL check:" in session.out
    assert "False pass" in session.out
    assert "collection.py" not in session.out


@pytest.mark.slow
def test_a_judge_outage_is_an_error_with_a_failing_exit(server):
    server.respond = lambda request: HttpError(401)
    add_case("greet", stream(), KIND, "pass: [Hello]")
    session = run_pytest("--skilljudge=evals")
    assert (session.code, list(session.tests.values())) == (1, ["error", "error"])
    assert "bad_credentials" in session.out


@pytest.mark.slow
def test_collecting_asks_no_judge(server):
    add_case("greet", stream(), KIND, "pass: [Hello]")
    assert "2 tests collected" in run_pytest("--skilljudge=evals", "--collect-only").out
    assert not server.requests


@pytest.mark.slow
def test_xdist_workers_fill_one_cache(server):
    server.respond = lambda request: verdict("fail" if "Rude" in request.text else "pass")
    for number in range(4):
        add_case(f"case-{number}", stream(reply=f"Reply {number}" if number else "Rude"), KIND)
    write_files({"pytest.ini": "[pytest]\nskilljudge_suites = evals"})
    bought = run_pytest("-p", "xdist", "-n", "2", "--skilljudge-votes=1")
    assert sorted(bought.tests.values()) == ["failure", "pass", "pass", "pass"]
    assert run_pytest("--skilljudge-offline", "--skilljudge-votes=1").tests == bought.tests
    assert len(server.requests) == 4


@pytest.mark.slow
def test_the_cost_limit_covers_all_the_tests(server):
    for number in range(3):
        add_case(f"case-{number}", stream(reply=f"Reply {number}"), KIND)
    write_files({"pyproject.toml": "[tool.skilljudge]\nvotes = 1\njudge_price = [1000.0, 1000.0]"})
    session = run_pytest("--skilljudge=evals", "--skilljudge-max-cost-usd=0.001")
    assert list(session.tests.values()) == ["pass", "error", "error"]
    assert len(server.requests) == 1


@pytest.mark.slow
def test_a_session_that_graded_nothing_does_not_pass():
    add_case("greet", stream(), KIND)
    session = run_pytest("--skilljudge=evals", "--skilljudge-no-judge")
    assert (session.code, session.tests) == (1, {"runs[greet]": "skipped"})
    assert "nothing was graded" in session.out


@pytest.mark.slow
def test_a_configured_suite_is_left_out_when_other_paths_are_asked_for():
    add_case("greet", stream(reply="Hello"))
    write_files({"pytest.ini": "[pytest]\nskilljudge_suites = evals", "test_own.py": "def test_own(): pass"})
    assert run_pytest("test_own.py").tests == {"test_own": "pass"}
    session = run_pytest(".")
    assert (session.code, session.tests) == (0, {"test_own": "pass", "runs[greet]": "pass"})


@pytest.mark.slow
def test_runs_can_be_elsewhere_and_examples_left_out():
    add_case("greet", stream(reply="Bye"), examples="pass: [Bye]")
    write_files({"other/greet/1.jsonl": stream(reply="Hello")})
    session = run_pytest("--skilljudge=evals", "--skilljudge-runs=other", "--skilljudge-only=runs")
    assert session.tests == {"runs[greet]": "pass"}


@pytest.mark.slow
def test_a_suite_that_does_not_load_is_a_collection_error():
    add_case("greet", stream(), grader_file(type="regexp"))
    session = run_pytest("--skilljudge=evals")
    assert (session.code, list(session.tests.values())) == (2, ["error"])
    assert "graders/check.md:2" in session.out


@pytest.mark.slow
def test_a_run_that_was_asked_something_else_warns_and_with_require_fresh_is_an_error():
    add_case("greet", '[{"role": "user", "content": "Book a flight."}, {"role": "assistant", "content": "Hello"}]')
    warned = run_pytest("--skilljudge=evals")
    assert warned.tests == {"runs[greet]": "pass"}
    assert "Book a flight." in warned.out
    assert run_pytest("--skilljudge=evals", "--skilljudge-require-fresh").tests == {"runs[greet]": "error"}
