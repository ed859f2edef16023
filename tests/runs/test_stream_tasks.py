import json

import pytest

import skilljudge as sj
from skilljudge.runs.formats.own import transcript_bytes
from skilljudge.testing import ScriptedJudge
from tests.runs.recordings import NO_SHELL, lines, outcome
from tests.support.build import call, stream, write_files

DELEGATION = call("Agent", subagent_type="scout")
OVERLOADED = "API Error: 529 (error type server_error, HTTP 529)"
REFUSED = "API Error: flagged (error type invalid_request)"


def started(task="a", depth=1, **more):
    facts = {"task_id": task, "tool_use_id": "t0", "subagent_type": "scout", "spawn_depth": depth}
    return {"type": "system", "subtype": "task_started", **facts, **more}


def ended(task="a", status="completed", **more):
    return {"type": "system", "subtype": "task_notification", "task_id": task, "status": status, **more}


ONE_CALL = ended(usage={"tool_uses": 1})
READ = {"type": "assistant", "parent_tool_use_id": "t0", "message": {"content": [{"type": "tool_use", "name": "Read"}]}}


def run_with(*events, calls=(DELEGATION,), **result):
    *early, reply, end = map(json.loads, stream(*calls, **result).splitlines())
    return sj.load_run(write_files({"trace.jsonl": lines(*early, *events, reply, end)}, "run"))


@pytest.mark.parametrize(
    ("grader", "expected"),
    [
        (NO_SHELL, "error"),
        (sj.ToolCalls(tool="Bash", max=0, scope="main"), "pass"),
        (sj.SkillUsed(skill="greet", used=False), "error"),
        (sj.FileExists(path="a.md", exists=False), "error"),
        (sj.ToolUsed(tool="Bash", min=0, max=0), "pass"),  # As in the native harness.
    ],
)
def test_a_stream_cannot_prove_what_a_nested_subagent_did_not_do(grader, expected):
    assert outcome(grader, run_with(started(depth=2), ended(usage={"tool_uses": 2}))) == expected


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([started(depth=2), ended()], "error"),
        ([started(depth=2), ended(usage={"tool_uses": 0})], "pass"),
        ([started(), ended()], "pass"),
        ([started(subagent_type=None, task_type="local_workflow"), ended(usage={"tool_uses": 1})], "error"),
        ([started(), READ, ONE_CALL, started(tool_use_id="resumed"), READ, ONE_CALL], "pass"),
        ([started(), READ, ONE_CALL, started(tool_use_id="resumed"), ONE_CALL], "error"),
        ([started(), ended(usage={"tool_uses": 1})], "error"),
    ],
)
def test_a_subagents_own_count_says_whether_calls_are_left_out(events, expected):
    assert outcome(NO_SHELL, run_with(*events)) == expected


@pytest.mark.parametrize(("status", "ending"), [("completed", "completed"), ("failed", "broken")])
def test_a_typed_skill_that_runs_in_a_subagent_ends_as_that_does(status, ending):
    run = run_with(started(tool_use_id=None), ended(status=status), calls=(), num_turns=0)
    assert run.ending == ending
    assert outcome(sj.Budget(max_turns=1), run) == "error"


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([ended(status="failed", summary=OVERLOADED)], "error"),
        ([ended(status="failed", summary=OVERLOADED), started("b", subagent_type="other"), ended("b")], "error"),
        ([ended(status="failed", summary=OVERLOADED), started("b"), ended("b")], "fail"),
        ([ended(status="failed", summary=REFUSED)], "fail"),
    ],
)
def test_an_outage_in_a_subagent_is_not_a_failing_agent(events, expected):
    assert outcome(sj.Regex(pattern="the findings"), run_with(started(), *events)) == expected


def test_a_reply_that_hit_the_output_limit_keeps_its_verdicts():
    *events, reply, end = map(json.loads, stream(is_error=True).splitlines())
    text = lines(*events, {**reply, "error": "max_output_tokens"}, end)
    assert sj.load_run(write_files({"trace.jsonl": text}, "run")).ending == "incomplete"


@pytest.mark.parametrize("grader", [sj.SkillUsed(skill="greet"), sj.AgentUsed(agent="scout")])
def test_a_skill_that_runs_in_an_agent_loads_both(grader):
    assert outcome(grader, run_with(started(), ended(), calls=[call("Skill", skill="greet")])) == "pass"


def test_what_the_tasks_showed_survives_saving_a_run_from_memory():
    events = map(json.loads, run_with(started("b", depth=2, subagent_type="deep")).trace.splitlines())
    saved = write_files({"t.jsonl": transcript_bytes(sj.Run.from_messages(events).transcript)}) / "t.jsonl"
    assert (outcome(NO_SHELL, saved), outcome(sj.AgentUsed(agent="deep"), saved)) == ("error", "pass")


def test_a_judge_is_not_shown_a_trace_as_whole_when_calls_are_left_out(cli):
    run = run_with(started(depth=2), ended(usage={"tool_uses": 2}))
    case = sj.Case(name="greet", graders=[sj.Llm(criteria="It never ran a command.", focus="trace")])
    assert sj.grade(case, run, judge=ScriptedJudge("pass")).verdicts[0].cause == "not_recorded"
    assert "nested subagent" in cli("show", "run", "--json").json["missing_calls"]
