"""Comparing results of `claude plugin eval`, with each other and with ours."""

import json
import subprocess
from pathlib import Path

import pytest

import skilljudge as sj
from tests.support.build import grader_file, stream, write_case, write_files
from tests.support.claude_cli import CLI, cli_environment, needs_cli
from tests.support.model_server import Reply
from tests.support.paths import SHARED, needs_shared
from tests.workflows.compare.results import HELLO, cases, native, native_run, replayed

GOOD = cases([native_run()] * 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run", "outcome"),
    [
        (native_run(), "inconclusive"),
        (native_run(False), "worse"),
        (native_run(False, error="exit 1: Reached maximum number of turns (3)"), "worse"),
        (native_run(False, 'grader threw: focus file "a": path "a" does not exist'), "worse"),
        (native_run(graders=[], aborted={"reason": "Wrong id"}), "worse"),
        (native_run(False, "grader threw: Invalid regular expression"), "error"),
        (native_run(graders=[], error="exit 1: API Error: 529"), "error"),
        (native_run(False, error="exit 1: API Error: Connection error."), "error"),
        (native_run(False, error="exit 137: "), "error"),
        (native_run(error="timed out after 5s"), "error"),
    ],
)
def test_what_the_harness_scores_as_zero_is_a_loss_only_if_the_agent_failed(cli, run, outcome):
    after = native("b.json", cases([run] * 3))
    for before in (native("a.json", GOOD), replayed(cli, "ours", cases("ppp"))):
        assert sj.compare(before, after).outcome == outcome


@pytest.mark.parametrize(
    ("verdict", "outcome"),
    [({"judgeVotes": [False] * 3}, "worse"), ({"explanation": "grader threw: that model does not exist"}, "error")],
)
def test_a_native_judge_that_never_voted_failed_nobody(verdict, outcome):
    graders = [{"name": "hello", "type": "llm", "config": {"criteria": "It greets."}}]
    runs = [native_run(graders=[{"name": "hello", "passed": False, **verdict}])] * 3
    assert sj.compare(native("a.json", GOOD, graders), native("b.json", cases(runs), graders)).outcome == outcome


def test_the_cases_that_a_partial_result_never_reached_are_unknown_and_not_removed():
    partial = native("b.json", cases([native_run()] * 3, 2), partialReason="auth_failed")
    result = sj.compare(native("a.json", GOOD), partial)
    assert (result.outcome, result.removed, result.errors) == ("error", (), 24)


@pytest.mark.parametrize(("before", "code"), [("Read", 0), ({"tool": "Read"}, 0), ("Grep", 2)])
def test_a_tool_order_grader_is_the_same_however_its_file_spells_it(cli, before, code):
    write_case("case-0", hello=grader_file(type="tool_order", before=before, after="Write"))
    write_files({"runs/case-0/1.jsonl": stream()})
    grader = {"name": "hello", "type": "tool_order", "config": {"before": {"tool": "Read"}, "after": {"tool": "Write"}}}
    path = native("a.json", cases([native_run(False)], 1), [grader])
    assert cli("replay", "evals", "runs", "--baseline", path).code == code


@pytest.mark.parametrize("grader", [{"type": "later", "config": {}}, {"type": [], "config": 1}, {"type": "regex"}])
def test_a_grader_that_we_cannot_read_is_like_itself_and_no_other(cli, grader):
    path = native("a.json", GOOD, [{"name": "hello", **grader}])
    assert [cli("compare", path, other).code for other in (path, native("b.json", GOOD))] == [0, 2]


def test_the_cost_of_a_native_run_leaves_out_its_judge():
    path = native("a.json", cases([native_run(costUsd=0.75, judgeCostUsd=0.25)]))
    assert sj.compare(path, path).cost_usd.baseline == 0.5


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("folder", ["", "two-arm"])
def test_nothing_flips_between_a_recorded_native_result_and_our_replay_of_it(cli, folder):
    data = SHARED / "conformance"
    printed = cli("replay", data / "plugin", data / folder / "runs", "--allow-missing", "--json")
    ours = write_files({"ours.json": printed.out}) / "ours.json"
    if folder:  # Two arms score other graders than one arm does.
        assert "scored on one side only" in cli("compare", data, ours).err
    else:
        result = sj.compare(data, ours)
        assert (result.flipped, result.cases > 10) == ((), True)


@needs_cli
def test_the_real_harness_and_we_agree_on_the_graders_and_on_a_refusal(cli, server, tmp_path):
    write_files({"kit/.claude-plugin/plugin.json": '{"name": "kit"}', "kit/evals/greet/old.jsonl": stream()})
    kind = grader_file("It is kind.", type="llm")
    no_worse = grader_file("It is kind.", type="baseline", baseline_file="old.jsonl")
    write_case(root="kit/evals", hello=HELLO, kind=kind, no_worse=no_worse)
    server.respond = lambda request: Reply("No.", stop_reason="refusal") if request.body.get("tools") else Reply("FAIL")
    flags = ["--no-publish", "--trust-plugin", "--runs", "1", "--ablation", "none", "--json"]
    env = cli_environment(server, tmp_path / "home")
    done = subprocess.run([CLI, "plugin", "eval", "kit", *flags], env=env, capture_output=True, timeout=120)
    Path("a.json").write_bytes(done.stdout)
    assert sj.compare("a.json", "a.json").errors == 0, json.loads(done.stdout)["cases"][0]["arms"]["with"][0]["error"]
    write_files({"runs/greet/1.jsonl": stream()})
    server.respond = lambda request: Reply('{"evidence": [], "explanation": "Scripted.", "verdict": "fail"}')
    assert "The judges differ: plugin-eval" in cli("replay", "kit", "runs", "--baseline", "a.json").err
