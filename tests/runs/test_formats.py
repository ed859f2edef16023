import hashlib
import json
from collections import Counter
from pathlib import Path

import pytest

import skilljudge as sj
from tests.runs.recordings import NO_SHELL, answer, lines, outcome, row, says, uses
from tests.support.build import call, stream, write_files
from tests.support.paths import SHARED, needs_shared

STREAM = stream(call("Read", file_path="a"), call("Bash", "Exit code 1", error=True), reply="All done.", num_turns=3)
EVENTS = [json.loads(line) for line in STREAM.splitlines()]
SIDE = {"isSidechain": True, "agentId": "a1"}
START = [row("user", "Go.", 1), uses("Agent", 2)]
CHILD = [row("user", "Look.", 3, **SIDE), uses("Bash", 4, **SIDE), answer(4, 5, **SIDE), says("Seen.", 6, **SIDE)]
END = [answer(2, 7, toolUseResult={"agentId": "a1"}), says("Done.", 20)]
PROGRESS = [
    {"type": "progress", "parentToolUseID": "t2", "data": {"type": "agent_progress", "message": inner}}
    for inner in CHILD
]
CHILD_FILE = "s1/subagents/agent-a1.jsonl"


def load(text, **beside):
    write_files({"s1.jsonl": text, **beside})
    return sj.load_run("s1.jsonl")


@pytest.mark.parametrize(
    ("text", "name"),
    [(STREAM, "claude-stream"), (json.dumps(EVENTS), "claude-json"), (json.dumps(EVENTS, indent=2), "claude-json")],
)
def test_a_stream_and_its_json_list_give_the_same_calls_and_reply(text, name):
    run = load(text)
    assert (run.transcript.format, run.ending, run.reply) == (name, "completed", "All done.")
    assert [(made.tool, made.status) for made in run.calls] == [("Read", "succeeded"), ("Bash", "failed")]


def test_a_lone_result_has_a_reply_but_cannot_prove_that_no_call_was_made():
    run = load(json.dumps(EVENTS[-1], indent=2))
    assert outcome(sj.Regex(pattern="All done"), run) == "pass"
    assert outcome(NO_SHELL, run) == outcome(sj.FileExists(path="*", exists=False), run) == "error"


@pytest.mark.parametrize(
    ("result", "ending"),
    [
        ({}, "completed"),
        ({"subtype": "error_max_turns", "is_error": True}, "max_turns"),
        ({"is_error": True, "stop_reason": "refusal"}, "refused"),
        ({"is_error": True, "terminal_reason": "api_error"}, "broken"),
        ({"subtype": "error_during_execution"}, "broken"),
        ({"subtype": "error_max_budget_usd", "is_error": True}, "incomplete"),
        ({"num_turns": 0}, "broken"),
        ({"finished": False}, "incomplete"),
    ],
)
def test_the_result_event_gives_the_ending(result, ending):
    assert load(stream(**result)).ending == ending


def test_a_denied_call_is_told_from_a_failed_one():
    run = load(stream(call("Bash", error=True), call("Bash", error=True), permission_denials=[{"tool_use_id": "t1"}]))
    assert [made.status for made in run.calls] == ["failed", "denied"]


@pytest.mark.parametrize("kept", [EVENTS[4:], EVENTS[5:], EVENTS[:3] + EVENTS[4:]], ids=["head", "more", "middle"])
def test_a_stream_that_lost_lines_cannot_prove_that_no_call_was_made(kept):
    assert outcome(NO_SHELL, load(lines(*kept))) == "error"


@pytest.mark.parametrize(
    ("main", "beside"),
    [
        ([*START, *({**inner, "agentId": None} for inner in CHILD), *END], {}),
        ([*START, *END], {"agent-a1.jsonl": lines(*CHILD)}),
        ([*START, *END], {CHILD_FILE: lines(*CHILD)}),
        ([*START, *PROGRESS, *END], {}),
    ],
    ids=["inline", "beside", "subagents-folder", "progress"],
)
def test_a_subagents_calls_are_found_wherever_they_are_kept(main, beside):
    run = load(lines(*main), **beside)
    assert [(made.tool, bool(made.subagent)) for made in run.calls] == [("Agent", False), ("Bash", True)]
    assert (run.reply, run.ending) == ("Done.", "completed")
    assert outcome(sj.ToolCalls(tool="Write", max=0), run) == "pass"


@pytest.mark.parametrize(
    ("main", "beside"),
    [
        ([*START, *END], {}),
        ([*START, *END], {CHILD_FILE: ""}),
        ([*START, *END], {CHILD_FILE: lines(*CHILD[:1])}),
        ([*START, *END], {CHILD_FILE: lines(*CHILD)[:-9]}),
        ([*START, *END], {"s1/subagents/agent-other.jsonl": lines(says("Hi.", 4, isSidechain=True))}),
        ([*START, END[0], uses("Agent", 8), answer(8, 9), END[1]], {CHILD_FILE: lines(*CHILD)}),
        ([START[0], uses("Skill", 2), *END], {}),
        ([START[0], uses("Workflow", 2), answer(2, 7), END[1]], {}),
    ],
    ids=["lost", "empty", "cut-at-a-line", "cut-in-a-line", "another-agent", "one-of-two", "forked-skill", "workflow"],
)
def test_a_missing_subagent_log_cannot_prove_that_no_call_was_made(main, beside):
    assert outcome(sj.ToolCalls(tool="Write", max=0), load(lines(*main), **beside)) == "error"


def test_a_log_that_ends_before_its_background_agent_is_incomplete():
    main = [*START, END[0], says("Started.", 8)]
    assert load(lines(*main), **{CHILD_FILE: lines(*CHILD[:3], says("Seen.", 9, **SIDE))}).ending == "incomplete"


@pytest.mark.parametrize(
    ("last", "ending"),
    [
        ([says("Done.", 2)], "completed"),
        ([says("Done.", 2), row("user", "<command-name>/exit</command-name>", 3)], "completed"),
        ([], "incomplete"),
        ([uses("Bash", 2)], "incomplete"),
        ([uses("Bash", 2), answer(2, 3)], "incomplete"),
        ([says("Started.", 2), row("user", "<task-notification>done", 3)], "incomplete"),
        ([row("user", "[Request interrupted by user]", 2)], "incomplete"),
        ([says("API Error: 529", 2, isApiErrorMessage=True)], "broken"),
        ([uses("Bash", 2), {"type": "attachment", "attachment": {"type": "max_turns_reached"}}], "max_turns"),
    ],
)
def test_the_last_rows_of_a_session_give_the_ending(last, ending):
    assert load(lines(START[0], *last)).ending == ending


def test_the_caller_can_complete_a_session_but_not_a_stream_that_was_cut_off():
    write_files({"log.jsonl": lines(START[0], uses("Bash", 2), answer(2, 3)), "cut.jsonl": stream(finished=False)})
    assert sj.load_run("log.jsonl", ending="completed").ending == "completed"
    assert sj.load_run("cut.jsonl", ending="completed").ending == "incomplete"


def test_rows_that_a_resume_appends_again_count_once():
    turn = [START[0], uses("Bash", 2), answer(2, 3)]
    run = load(lines(*turn, *turn, says("Done.", 4)))
    assert (len(run.calls), run.transcript.usage.turns) == (1, 2)


def test_a_trace_pattern_on_a_session_log_is_an_error():
    run = load(lines(START[0], says("Done.", 2)))
    assert outcome(sj.Regex(pattern="Bash", target="trace", match="not_contains"), run) == "error"


@needs_shared
def test_the_public_samples_give_the_expected_calls_and_reply():
    expected = json.loads((SHARED / "samples/expected.json").read_text(encoding="utf-8"))["transcripts"]
    samples = {name: facts for name, facts in expected.items() if Path(name).parts[1].startswith("claude-")}
    assert samples
    for name, facts in samples.items():
        run = sj.load_run(SHARED / "samples" / name)
        assert run.transcript.format == facts["format"], name
        assert Counter(made.tool for made in run.transcript.calls or ()) == facts["tool_calls"], name
        assert facts["final_reply_sha1"] in (None, hashlib.sha1(run.reply.strip().encode()).hexdigest()), name
