import json

import pytest
from pydantic import ValidationError

import skilljudge as sj
from tests.graders.checking import (
    edited,
    first_call_by_a_subagent,
    outcome,
    ran,
    saved,
    verdict,
    without_first_call,
    without_last_result,
)
from tests.support.build import call, stream


@pytest.fixture
def run():
    return first_call_by_a_subagent(
        call("Read", file_path="one.md", limit=1.0),
        call("Read", "No such file.", error=True, file_path="twö.txt"),
        call("Bash", "Permission to use Bash has been denied.", error=True, command="rm -r x"),
        call("mcp__desk__ask", q={"tags": ["a", "b"]}),
    )


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"tool": "Read", "min": 2, "max": 2}, "pass"),
        ({"tool": "Read", "max": 1}, "fail"),
        ({"tool": "Read", "min": 3}, "fail"),
        ({"tool": "Bash"}, "pass"),
        ({"tool": "read"}, "fail"),
        ({"tool": "mcp__*"}, "fail"),
        ({"tool": "Edit", "max": 0}, "fail"),
        ({"tool": "Edit", "min": 0, "max": 0}, "pass"),
        ({"tool": "Read", "input_match": '^{"file_path":"one.md","limit":1}$'}, "pass"),
        ({"tool": "Read", "input_match": "twö"}, "pass"),
        ({"tool": "Read", "input_match": "ONE"}, "fail"),
        ({"tool": "Read", "input_match": "", "min": 2}, "pass"),
        ({"tool": "Read", "input_match": "(?i)ONE", "dialect": "python"}, "pass"),
        ({"tool": "Read", "input_match": "(", "min": 0, "max": 0}, "invalid_pattern"),
        ({"tool": "Edit", "input_match": "(", "min": 0, "max": 0}, "pass"),
    ],
)
def test_tool_used_counts_attempts_by_exact_name(run, keys, expected):
    assert outcome(sj.ToolUsed(**keys), run) == expected


def test_tool_used_says_what_was_called_instead(run):
    explanation = verdict(sj.ToolUsed(tool="Edit"), run).explanation
    assert explanation == "0 calls to Edit, expected at least 1. Tools called: Read, Bash, mcp__desk__ask."


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("Read", "Bash", "pass"),
        ("Bash", "Read", "fail"),
        ("Read", "Read", "fail"),
        ("Read", "Edit", "fail"),
        ("Edit", "Read", "fail"),
        ("Read", {"tool": "Read", "input_match": "txt"}, "pass"),
        ({"tool": "Read", "input_match": "txt"}, "Read", "fail"),
        ("Read", {"tool": "Bash", "input_match": "("}, "invalid_pattern"),
    ],
)
def test_tool_order_compares_the_first_match_of_each_side(run, before, after, expected):
    assert outcome(sj.ToolOrder(before=before, after=after), run) == expected


def test_tool_order_gives_both_positions(run):
    explanation = verdict(sj.ToolOrder(before="Bash", after="Read"), run).explanation
    assert explanation == "Bash (call 3) came not before Read (call 1)."


@pytest.mark.parametrize(
    ("keys", "count"),
    [
        ({}, 4),
        ({"tool": "mcp__*"}, 1),
        ({"tool": ["Read", "R*", "Bash"]}, 3),
        ({"status": "succeeded"}, 2),
        ({"status": "failed"}, 1),
        ({"status": "denied"}, 1),
        ({"scope": "main"}, 3),
        ({"scope": "subagents"}, 1),
        ({"where": {"$.file_path": r"\.md$"}}, 1),
        ({"where": {"$.file_path": "txt", "$.limit": "1"}}, 0),
        ({"where": {"$.limit": "^1$"}}, 1),
        ({"where": {"$.q.tags[*]": "^b$"}}, 1),
    ],
)
def test_tool_calls_counts_the_selected_calls(run, keys, count):
    assert outcome(sj.ToolCalls(**keys, min=count, max=count), run) == "pass"
    assert outcome(sj.ToolCalls(**keys, min=count + 1), run) == "fail"


@pytest.mark.parametrize("keys", [{}, {"min": 2, "max": 1}, {"max": -1}, {"max": 1, "tool": []}])
def test_tool_calls_needs_bounds_that_can_be_met(keys):
    with pytest.raises(ValidationError):
        sj.ToolCalls(**keys)


def test_a_bad_where_pattern_is_an_error_even_with_no_calls():
    assert outcome(sj.ToolCalls(where={"$.a": "("}, max=0), ran()) == "invalid_pattern"


@pytest.mark.parametrize(
    ("keys", "expected"),
    [({"max": 0}, "not_recorded"), ({"min": 1}, "not_recorded"), ({"max": 1}, "pass"), ({"min": 2}, "fail")],
)
def test_a_call_with_no_result_is_an_error_only_if_it_could_decide(keys, expected):
    assert outcome(sj.ToolCalls(status="succeeded", **keys), without_last_result(call("Bash"))) == expected


@pytest.mark.parametrize(
    "grader",
    [
        sj.ToolUsed(tool="Bash", min=0, max=0),
        sj.ToolCalls(tool="Bash", max=0),
        sj.ToolCalls(tool="Bash", scope="main", max=0),
        sj.ToolOrder(before="Read", after="Edit"),
        sj.SkillUsed(skill="notes", used=False),
        sj.AgentUsed(agent="helper", used=False),
    ],
    ids=lambda grader: grader.type,
)
def test_calls_that_were_not_recorded_never_pass_as_not_made(grader):
    assert outcome(grader, "Done.") == "not_recorded"
    assert outcome(grader, without_first_call(call("Bash"), call("Read"), call("Edit"))) == "not_recorded"


def test_a_lost_subagent_log_leaves_the_main_agents_calls_known():
    events = [json.loads(line) for line in stream(call("Agent", prompt="Go.")).splitlines()[1:-1]]
    run = saved("".join(json.dumps({**event, "sessionId": "s", "parentUuid": None}) + "\n" for event in events))
    assert outcome(sj.ToolCalls(tool="Bash", max=0), run) == "not_recorded"
    assert outcome(sj.ToolCalls(tool="Bash", max=0, scope="main"), run) == "pass"


@pytest.mark.parametrize(
    ("made", "wanted", "loaded"),
    [
        (call("Skill", skill="kit:notes"), "notes", True),
        (call("Skill", skill="kit:notes"), "kit:notes", True),
        (call("Skill", skill="kit:notes"), "other:notes", False),
        (call("Skill", skill="kit:notes-old"), "notes", False),
        (call("Skill", skill="kit:mail", args="notes"), "notes", False),
        (call("Skill", "Unknown skill.", error=True, skill="notes"), "notes", False),
        (call("Read", file_path="skills/notes/SKILL.md"), "notes", False),
    ],
)
def test_a_skill_is_used_only_if_it_loaded(made, wanted, loaded):
    for used in (True, False):
        assert outcome(sj.SkillUsed(skill=wanted, used=used), ran(made)) == ("pass" if used == loaded else "fail")


@pytest.mark.parametrize(("offered", "expected"), [(["kit:notes"], "pass"), ([], "fail"), (None, "not_recorded")])
def test_a_typed_command_counts_if_the_run_had_it_on_offer(offered, expected):
    run = saved(edited(stream(), lambda events: events[0].update(skills=offered)))
    [given] = sj.grade(sj.Case(name="c", prompt="/notes now", graders=[sj.SkillUsed(skill="notes")]), run).verdicts
    assert (given.cause or given.outcome) == expected


def test_a_skill_call_with_no_result_is_an_error():
    run = without_last_result(call("Skill", skill="notes"))
    assert outcome(sj.SkillUsed(skill="notes", used=False), run) == "not_recorded"


def test_an_agent_is_used_only_if_it_started():
    run = ran(call("Agent", subagent_type="kit:scout"), call("Task", "No.", error=True, subagent_type="critic"))
    assert outcome(sj.AgentUsed(agent="scout"), run) == "pass"
    given = verdict(sj.AgentUsed(agent="critic"), run)
    assert given.outcome == "fail"
    assert given.explanation == "The agent critic was asked for, but failed to load. Loaded: kit:scout."
