"""Asking a model for text and not a verdict."""

import json
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel, Field

import skilljudge as sj
from skilljudge.engine.engine import start_job
from skilljudge.graders.targets.doubts import STAND_IN
from skilljudge.judges.question import Passage, PromptSection, Question
from skilljudge.judges.writing import WritingTask
from skilljudge.testing import ScriptedJudge
from skilljudge.workflows.tune.options import DraftOptions
from tests.judges.jobs import in_turn
from tests.support.claude_cli import CLI, cli_environment, needs_cli
from tests.support.model_server import HttpError, Reply, tool_use, verdict


class Line(BaseModel):
    text: str = Field(min_length=1, description="The words.")
    tone: Literal["warm", "dry"]


class Poem(BaseModel):
    lines: list[Line]


def poem(text="Hello."):
    return {"lines": [{"text": text, "tone": "warm"}]}


def reply(text="Hello.", **more):
    return Reply(json.dumps(poem(text)), **more)


def write(*sections, answers=1, **options):
    """The answers to one task, and the job's tally."""
    task = WritingTask("You are a poet.", sections or [PromptSection.from_text("a topic", "doors")], "Write.", Poem)
    with start_job(None, options, DraftOptions) as job:
        return job.write([task], answers)[0], job.tally


def texts(written):
    return [each.answer.lines[0].text for each in written]


@pytest.mark.parametrize("writer", ["anthropic", "openai"])
def test_a_long_answer_comes_through_each_sdk_and_is_then_cached(server, writer):
    long = "Café. " * 20_000
    server.respond = lambda request: reply(long)
    first, paid = write(writer=writer)
    again, reused = write(writer=writer, offline=True)
    assert texts(first) == texts(again) == [long]
    assert (paid.calls, reused.calls, reused.cached, len(server.requests)) == (1, 0, 1, 1)
    assert paid.cost_usd > 0


def test_the_api_gets_room_for_a_long_answer_and_a_schema_that_it_can_enforce(server):
    server.respond = lambda request: reply()
    write()
    body = server.requests[0].body
    assert body["max_tokens"] == 32_000
    assert body["output_config"]["format"]["schema"]["properties"]["lines"]["items"] == {
        "type": "object",
        "properties": {
            "text": {"type": "string", "description": "The words."},
            "tone": {"type": "string", "enum": ["warm", "dry"]},
        },
        "required": ["text", "tone"],
        "additionalProperties": False,
    }


@needs_cli
def test_claude_code_writes_while_plugin_eval_is_the_judge(server, monkeypatch):
    for name, value in {**cli_environment(server, Path.home()), "SKILLJUDGE_CLAUDE": str(CLI)}.items():
        monkeypatch.setenv(name, value)
    server.respond = lambda request: Reply(tool_use("StructuredOutput", **poem()))
    written, _ = write(judge="plugin-eval", writer="claude-cli")
    assert texts(written) == ["Hello."]
    assert [request.body["max_tokens"] for request in server.requests] == [32_000]


def test_a_function_is_told_the_schema_and_may_think_and_fence_its_answer():
    prompts = []

    def model(prompt):
        prompts.append(prompt)
        return f"<think>Hm.</think>\n```json\n{json.dumps(poem())}\n```"

    assert texts(write(judge=model)[0]) == ["Hello."]
    assert '"enum": ["warm", "dry"]' in prompts[0]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (Reply(""), "empty_answer"),
        (Reply(f"Here it is: {json.dumps(poem())}"), "not_json"),
        (Reply('{"lines": [], "lines": [{"text": "a", "tone": "dry"}]}'), "not_json"),
        (Reply('{"lines": [{"text": 1, "tone": "dry"}]}'), "malformed_answer"),
        (reply(""), "malformed_answer"),
        (verdict("pass"), "malformed_answer"),
        (reply(stop_reason="max_tokens"), "cut_off"),
        (reply(model="claude-haiku-4-5"), "wrong_model"),
        (HttpError(401), "bad_credentials"),
    ],
)
def test_anything_but_one_whole_answer_is_an_error_and_is_not_cached(server, response, cause):
    server.respond = lambda request: response
    [[written], _] = write()
    assert (written.answer, written.vote.cause) == (None, cause)
    server.respond = lambda request: reply()
    assert texts(write()[0]) == ["Hello."]


def test_a_passing_fault_is_retried(server):
    server.respond = in_turn(HttpError(529), HttpError(429), reply())
    assert texts(write()[0]) == ["Hello."]


def test_several_answers_are_independent_and_only_the_missing_ones_are_bought(server):
    server.respond = in_turn(*map(reply, "abcd"))
    assert texts(write()[0]) == ["a"]
    assert sorted(texts(write(answers=4)[0])) == [*"abcd"]
    assert len(server.requests) == 4


def test_a_dry_run_counts_and_the_cost_limit_stops(server):
    server.respond = lambda request: reply()
    written, tally = write(answers=2, dry_run=True)
    assert (written, tally.estimate.calls, server.requests) == (None, 2, [])
    written, tally = write(answers=3, max_cost_usd=1e-6)
    assert sorted(each.vote.cause or "" for each in written) == ["", "cost_limit", "cost_limit"]


def test_with_batches_text_is_still_bought_at_once_and_at_full_price(server):
    server.respond = lambda request: reply()
    assert write(batch=True)[1].cost_usd == write(cache=False)[1].cost_usd > 0


def test_the_price_given_for_the_judge_does_not_replace_the_writers_listed_one(server):
    server.respond = lambda request: reply()
    assert write(judge="openai:local", judge_price=(0, 0), writer="anthropic")[1].cost_usd > 0


def test_an_answer_that_holds_a_secret_is_neither_stored_nor_changed(server):
    key = STAND_IN
    server.respond = lambda request: reply(f"Use\n{key}")
    assert texts(write()[0]) == texts(write()[0]) == [f"Use\n{key}"]
    assert not any(key.encode() in file.read_bytes() for file in Path(".skilljudge").iterdir())


def test_long_material_is_shortened_to_leave_room_for_the_answer_or_else_refused():
    judge = ScriptedJudge(writes=poem())
    write(PromptSection("a log", (Passage("x" * 10**6, "tool result"),)), judge=judge, judge_context=20_000)
    assert judge.requests[0].tokens < 15_000
    assert "To fit your context" in judge.requests[0].text
    [[written], _] = write(PromptSection.from_text("a note", "x" * 10**6), judge=judge, judge_context=20_000)
    assert (written.vote.cause, len(judge.requests)) == ("too_long", 1)


class OnlyVotes(sj.Judge):
    async def vote(self, request, n):
        raise AssertionError("It was asked.")


@pytest.mark.parametrize("judge", [OnlyVotes(), ScriptedJudge(), "plugin-eval"])
def test_a_judge_that_can_only_vote_needs_a_writer(judge):
    with pytest.raises(sj.UsageError, match=r"can only vote\. Name one with `writer`"):
        write(judge=judge)
    assert texts(write(judge=judge, writer=ScriptedJudge(writes=poem()))[0]) == ["Hello."]


def test_fresh_votes_pass_over_the_cache_and_are_then_cached_apart(server):
    question = Question("It greets.", (PromptSection.from_text("the reply", "Hello."),))
    server.respond = in_turn(verdict("pass"), verdict("fail"))
    for calls in (2, 0):
        with start_job(None, {"votes": 1}, DraftOptions) as job:
            results = [
                each.ask_each(lambda: [question], 1, lambda item, judge: judge.ask(item))[0]
                for each in (job, job.with_fresh_votes())
            ]
        assert ([result.low for result in results], job.tally.calls) == ([1, 0], calls)
