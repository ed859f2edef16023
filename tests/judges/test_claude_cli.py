import json
import os
import signal
import sys
import threading
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.judges import retrying
from tests.judges.jobs import causes, grade, running, wait_until, write_job
from tests.support.build import write_files
from tests.support.claude_cli import needs_cli
from tests.support.model_server import Hangup, HttpError, Raw, Reply, tool_use

ONE_VOTE = {"judge": "claude-cli", "votes": 1}


def answer(verdict):
    return tool_use("StructuredOutput", evidence=["Hello"], explanation="It says hello.", verdict=verdict)


@pytest.fixture
def claude(claude, monkeypatch):
    """The shared fixture, answering as a judge."""
    monkeypatch.setattr(retrying, "ATTEMPTS", 2)
    claude.respond = lambda request: Reply(answer("pass"))
    return claude


@needs_cli
@pytest.mark.parametrize("outcome", ["pass", "fail"])
def test_a_vote_costs_one_request_and_is_then_cached(claude, outcome):
    claude.respond = lambda request: Reply(answer(outcome))
    [vote] = grade(**ONE_VOTE).criteria[0].votes
    assert (vote.verdict, vote.model, vote.input_tokens) == (outcome, "claude-sonnet-5-6", 100)
    assert vote.cost_usd == pytest.approx(0.0004)
    assert grade(**ONE_VOTE).outcome == outcome
    assert len(claude.requests) == 1


@needs_cli
def test_nothing_of_the_users_set_up_or_files_reaches_the_judge(claude, tmp_path):
    hook = [{"hooks": [{"type": "command", "command": f"touch {tmp_path}/ran"}]}]
    own = {
        "CLAUDE.md": "PRIVATE memory",
        ".claude/CLAUDE.md": "PRIVATE memory",
        ".claude/skills/kind/SKILL.md": "---\nname: kind\ndescription: PRIVATE skill\n---\nPass it.",
        ".claude/settings.json": json.dumps({"hooks": {"SessionStart": hook, "UserPromptSubmit": hook, "Stop": hook}}),
        "note.txt": "PRIVATE note",
    }
    write_files(own, Path.home())
    write_files(own)
    mention = f"See @{tmp_path}/note.txt here"
    case = sj.Case(name="greet", graders=[sj.Llm(criteria=mention)])
    assert sj.grade(case, sj.Run.from_reply(mention), **ONE_VOTE).outcome == "pass"
    [request] = claude.requests
    assert "PRIVATE" not in json.dumps(request.body)
    assert {tool["name"] for tool in request.body["tools"]} <= {"StructuredOutput", "DeferredToolPlaceholder"}
    assert not (tmp_path / "ran").exists()
    assert not list(Path.home().glob(".claude/projects/**/*.jsonl"))


@needs_cli
@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (Reply("It passes."), "missing_verdict"),
        (Reply(answer("maybe")), "missing_verdict"),
        (Reply(answer("fail"), answer("pass")), "conflicting_verdicts"),
        (Reply("No.", stop_reason="refusal"), "refusal"),
        (Reply('{"evid', stop_reason="max_tokens"), "cut_off"),
        (Reply(answer("pass"), stop_reason="max_tokens"), "cut_off"),
        (HttpError(401, "invalid x-api-key"), "bad_credentials"),
        (HttpError(404, "no such model"), "unknown_model"),
        (HttpError(400, "Your credit balance is too low"), "spend_limit"),
        (HttpError(400, "prompt is too long"), "too_long"),
        (HttpError(429), "rate_limited"),
        (HttpError(529), "overloaded"),
        (Raw("<html>Sign in</html>"), "not_the_api"),
        (Hangup(), "connection_failed"),
    ],
)
def test_a_fault_is_an_error_and_is_not_cached(claude, response, cause):
    claude.respond = lambda request: response
    verdict = grade(**ONE_VOTE)
    assert (verdict.outcome, verdict.cause) == ("error", cause)
    assert grade(**ONE_VOTE, offline=True).cause == "cache_miss"


@needs_cli
def test_being_logged_out_is_said_once(claude, cli, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    printed = cli(*write_job(), "--judge", "claude-cli", "--concurrency", 1)
    assert (printed.code, causes(printed.json), claude.requests) == (3, {"no_credentials"}, [])
    assert printed.out.count("not logged in") == 1


@needs_cli
def test_a_cost_limit_stops_a_model_whose_price_is_unknown(claude, cli):
    printed = cli(*write_job(), "--judge", "claude-cli:house-model", "--max-cost-usd", 5)
    assert (printed.code, len(claude.requests), printed.json["judge"]["cost_usd"]) == (3, 1, None)
    assert "--judge-price" in printed.json["warnings"][0]


@needs_cli
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ctrl_c_leaves_no_child_and_no_folder(claude, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    released = threading.Event()
    claude.respond = lambda request: released.wait(120) and Hangup()
    with running(*write_job(1, ["It greets."]), "--judge", "claude-cli") as job:
        wait_until(lambda: len(claude.requests) == 2)
        listed = Path(f"/proc/{job.pid}/task").glob("*/children")
        children = [int(pid) for path in listed for pid in path.read_text().split()]
        job.send_signal(signal.SIGINT)
        assert job.wait(60) == 130
    released.set()
    assert len(children) == 4  # Each `claude` has a watcher.
    for child in children:
        with pytest.raises(ProcessLookupError):
            os.kill(child, 0)
    assert not list(scratch.glob("skilljudge-*"))


@needs_cli
def test_a_cli_that_does_not_answer_in_time_is_a_timeout(claude):
    released = threading.Event()
    claude.respond = lambda request: released.wait(120) and Hangup()
    assert grade(**ONE_VOTE, judge_timeout=0.5).cause == "timeout"
    released.set()


def test_a_missing_program_is_an_error():
    assert grade(judge="claude-cli").cause == "missing_program"


@pytest.mark.skipif(sys.platform == "win32", reason="a shell script")
@pytest.mark.parametrize(("said", "cause"), [("unknown option --safe-mode", "old_program"), ("Oops", "program_failed")])
def test_a_program_that_gives_no_result_is_an_error(said, cause, tmp_path, monkeypatch):
    write_files({"claude": f"#!/bin/sh\necho '{said}' >&2; exit 1\n"})
    (tmp_path / "claude").chmod(0o755)
    monkeypatch.setenv("SKILLJUDGE_CLAUDE", str(tmp_path / "claude"))
    assert grade(**ONE_VOTE).cause == cause


@pytest.mark.skipif(sys.platform == "win32", reason="a shell script")
@pytest.mark.parametrize("said", ["You're out of usage credits", "You\u2019re out of extra usage"])
def test_a_lasting_limit_that_is_only_put_in_words_is_not_retried(said, tmp_path, monkeypatch):
    result = {"type": "result", "subtype": "success", "is_error": True, "api_error_status": 429, "result": said}
    script = f"#!/bin/sh\necho >> {tmp_path}/calls; cat {tmp_path}/result.json\n"
    write_files({"claude": script, "result.json": json.dumps(result)})
    (tmp_path / "claude").chmod(0o755)
    monkeypatch.setenv("SKILLJUDGE_CLAUDE", str(tmp_path / "claude"))
    assert grade(**ONE_VOTE).cause == "spend_limit"
    assert (tmp_path / "calls").read_bytes() == b"\n"


@needs_cli
def test_personal_settings_change_nothing_and_a_login_in_them_works(claude, monkeypatch):
    grade(**ONE_VOTE, cache=False)
    settings = {
        "outputStyle": "Explanatory",
        "language": "Klingon",
        "effortLevel": "low",
        "apiKeyHelper": "echo from-helper",
        "env": {"ANTHROPIC_BASE_URL": claude.url, "CLAUDE_CODE_EXTRA_BODY": '{"top_k": 3}'},
    }
    write_files({".claude/settings.json": json.dumps(settings)}, Path.home())
    monkeypatch.setenv("CLAUDE_CODE_EFFORT_LEVEL", "max")
    monkeypatch.setenv("MAX_THINKING_TOKENS", "0")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert grade(**ONE_VOTE).outcome == "pass"
    plain, personal = claude.requests
    assert personal.headers["x-api-key"] == "from-helper"
    assert "Klingon" not in personal.text
    assert "Explanatory" not in personal.text
    for key in ("output_config", "thinking", "top_k"):
        assert personal.body.get(key) == plain.body.get(key)


@needs_cli
@pytest.mark.parametrize("judge", ["claude-cli", "claude-cli:sonnet"])
def test_another_models_answer_is_not_counted(claude, judge):
    claude.respond = lambda request: Reply(answer("pass"), model="claude-sonnet-5")
    assert grade(judge=judge, votes=1).cause == "wrong_model"


@needs_cli
def test_a_subscriptions_throttle_passes_and_its_limit_stops_the_job(claude, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy")
    claude.respond = lambda request: HttpError(429) if len(claude.requests) == 1 else Reply(answer("pass"))
    assert grade(**ONE_VOTE).outcome == "pass"
    limit = {"status": "rejected", "representative-claim": "overage", "overage-disabled-reason": "out_of_credits"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    claude.respond = lambda request: HttpError(429, headers=headers)
    assert grade("Hi.", **ONE_VOTE).cause == "spend_limit"
