import asyncio
import json
import socket
import sys
import threading
import time

import anthropic
import httpx2
import pytest

import skilljudge as sj
from skilljudge.judges import retrying
from tests.judges.jobs import causes, grade, in_turn, outcomes, write_job
from tests.support.model_server import Hangup, HttpError, Raw, Reply, tool_use, verdict

both_sdks = pytest.mark.parametrize("judge", ["anthropic", "openai"])

PASS = verdict("pass").blocks[0]["text"]
FAIL = verdict("fail").blocks[0]["text"]
JSON = "application/json"
RETRIED = retrying.ATTEMPTS

# What the server does, the cause, and how many requests one vote may take.
FAULTS = {
    "bad key": (HttpError(401, "invalid key"), "bad_credentials", 1),
    "forbidden": (HttpError(403), "bad_credentials", 1),
    "unknown model": (HttpError(404, "model"), "unknown_model", 1),
    "payment": (HttpError(402), "spend_limit", 1),
    "no credit": (HttpError(400, "Your credit balance is too low"), "spend_limit", 1),
    "spend limit": (HttpError(429, "enforced_spend_limit_reached"), "spend_limit", 1),
    "no quota": (HttpError(429, type="insufficient_quota"), "spend_limit", 1),
    "lasting rate limit": (HttpError(429, headers={"x-should-retry": "false"}), "rate_limited", 1),
    "rate limit for an hour": (HttpError(429, headers={"retry-after": "3600"}), "rate_limited", 1),
    "overloaded": (HttpError(529), "overloaded", RETRIED),
    "server error": (HttpError(500), "server_error", RETRIED),
    "told not to retry": (HttpError(500, headers={"x-should-retry": "false"}), "server_error", 1),
    "gateway page": (Raw("<h1>Bad gateway</h1>", 502), "server_error", RETRIED),
    "hang-up": (Hangup(), "connection_failed", RETRIED),
    "too long": (HttpError(400, "prompt is too long"), "too_long", 1),
    "too large": (HttpError(413), "too_long", 1),
    "rejected": (HttpError(400, "no such field"), "bad_request", 1),
    "proxy page": (Raw("<html>pass</html>"), "not_the_api", 1),
    "half a body": (Raw('{"content": [', content_type=JSON), "not_the_api", 1),
    "other JSON": (Raw(PASS, content_type=JSON), "not_the_api", 1),
    "JSON list": (Raw("[]", content_type=JSON), "not_the_api", 1),
    "empty body": (Raw("", content_type=JSON), "not_the_api", 1),
    "refusal": (Reply(PASS, stop_reason="refusal"), "refusal", 1),
    "cut off": (Reply(PASS, stop_reason="max_tokens"), "cut_off", 1),
    "tool call": (Reply(PASS, tool_use("Read")), "unexpected_stop", 1),
    "no text": (Reply(), "empty_answer", 1),
    "prose": (Reply("It does not pass."), "not_json", 1),
    "prose around a verdict": (Reply(f"The work says {PASS}, which is false."), "not_json", 1),
    "endless nesting": (Reply("[" * 100_000), "not_json", 1),
    "no verdict": (Reply('{"evidence": [], "explanation": "pass"}'), "missing_verdict", 1),
    "another scale": (Reply(PASS.replace('"pass"', "true")), "unknown_verdict", 1),
    "partial, not on offer": (verdict("partial"), "unknown_verdict", 1),
    "bare verdict": (Reply('{"verdict": "pass"}'), "malformed_answer", 1),
    "two answers": (Reply(FAIL, PASS), "conflicting_verdicts", 1),
    "key twice": (Reply('{"verdict": "fail", ' + PASS[1:]), "conflicting_verdicts", 1),
    "key twice, in capitals": (Reply('{"Verdict": "fail", ' + PASS[1:]), "conflicting_verdicts", 1),
    "key twice, in words": (Reply('{"verdict": "not met", ' + PASS[1:]), "conflicting_verdicts", 1),
}


@pytest.mark.slow
@both_sdks
@pytest.mark.parametrize(("response", "cause", "requests"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_an_error_and_is_not_cached(server, judge, response, cause, requests):
    server.respond = lambda request: response
    result = grade(judge=judge, votes=1)
    assert (result.outcome, result.cause, len(server.requests)) == ("error", cause, requests)
    assert grade(judge=judge, votes=1, offline=True).cause == "cache_miss"


@pytest.mark.parametrize(
    ("stop", "cause", "requests"),
    [("schema_enforcement_failed", "schema_not_enforced", RETRIED), ("model_context_window_exceeded", "cut_off", 1)],
)
def test_claudes_own_stop_reasons_outrank_the_text(server, stop, cause, requests):
    server.respond = lambda request: Reply(PASS, stop_reason=stop)
    assert (grade(votes=1).cause, len(server.requests)) == (cause, requests)


@pytest.mark.slow
@both_sdks
def test_a_silent_server_is_a_timeout(server, judge):
    released = threading.Event()
    server.respond = lambda request: released.wait(60) and Hangup()
    assert grade(judge=judge, votes=1, judge_timeout=0.05).cause == "timeout"
    released.set()


@pytest.mark.slow
def test_a_server_that_keeps_the_line_open_with_white_space_is_a_timeout():
    def trickle():
        for _ in range(100):
            time.sleep(0.02)
            yield b" "

    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, headers={"content-type": JSON}, content=trickle()))
    client = anthropic.Anthropic(api_key="own", http_client=httpx2.Client(transport=transport))
    assert grade(judge=sj.AnthropicJudge(client=client, timeout=0.1), votes=1).cause == "timeout"


@pytest.mark.parametrize(
    ("key", "cause"), [("hush\r\n", None), ("hush\nhush", "bad_credentials"), ("hush\u200b", "bad_credentials")]
)
def test_a_badly_pasted_key_is_never_printed(server, cli, monkeypatch, key, cause):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    printed = cli(*write_job(1), "--judge", "openai")
    assert (causes(printed.json), "hush" in printed.out) == ({cause}, False)


def test_an_address_that_is_no_url_is_bad_usage(cli, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://[::1")
    assert cli(*write_job(1)).code == 2


def test_a_paid_vote_outlives_token_counts_that_make_no_sense(server):
    server.respond = lambda request: Reply(PASS, usage={"input_tokens": -1, "output_tokens": 1})
    assert grade(judge="claude-haiku-4-5").outcome == "pass"


@both_sdks
def test_an_unusable_answer_is_kept_and_its_cost_counted(server, judge):
    server.respond = lambda request: Reply("It does not pass.")
    [vote] = grade(judge=judge, votes=1, judge_price=(1, 5)).criteria[0].votes
    assert (vote.raw, vote.cost_usd) == ("It does not pass.", pytest.approx(0.0002))


@both_sdks
def test_a_passing_fault_is_retried_until_it_passes(server, judge):
    server.respond = in_turn(HttpError(529), Hangup(), HttpError(429), verdict("fail"))
    assert (grade(judge=judge, votes=1).outcome, len(server.requests)) == ("fail", 4)


@pytest.mark.parametrize(
    "blocks",
    [
        [f"```json\n{PASS}\n```"],
        [PASS.replace('"pass"', '"PASS"')],
        [{"type": "thinking", "thinking": FAIL, "signature": "s"}, PASS],
        [PASS, "\n"],
        [json.dumps({"evidence": [FAIL], "explanation": f"It says {FAIL}", "verdict": "pass"})],
    ],
)
def test_harmless_variations_of_an_answer_are_read(server, blocks):
    server.respond = lambda request: Reply(*blocks)
    assert grade().outcome == "pass"


@pytest.mark.slow
@both_sdks
@pytest.mark.parametrize("status", [401, 402, 404])
def test_a_lasting_refusal_stops_the_job_and_is_said_once(server, cli, judge, status):
    server.respond = lambda request: HttpError(status, "go away")
    printed = cli(*write_job(30), "--judge", judge, "--concurrency", 2)
    assert (printed.code, set(outcomes(printed.json))) == (3, {"error"})
    assert len(server.requests) <= 2
    assert ["go away" in warning for warning in printed.json["warnings"]] == [True]


@pytest.mark.slow
@pytest.mark.parametrize("response", [HttpError(503), Hangup(), Raw("<html>")])
def test_an_outage_ends_the_job_without_trying_every_request(server, cli, response):
    server.respond = lambda request: response
    printed = cli(*write_job(100), "--concurrency", 2)
    assert (printed.code, set(outcomes(printed.json))) == (3, {"error"})
    assert "outage" in causes(printed.json)
    assert len(server.requests) <= 10 * RETRIED


def test_one_bad_run_does_not_stop_the_others(server, cli):
    server.respond = lambda request: HttpError(500) if "guest 0" in request.text else verdict("pass")
    assert outcomes(cli(*write_job(4)).json) == ["error"] * 2 + ["pass"] * 6


def test_having_no_key_is_said_once(server, cli, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    printed = cli(*write_job())
    assert (printed.code, causes(printed.json), server.requests) == (3, {"no_credentials"}, [])
    assert ["--no-judge" in warning for warning in printed.json["warnings"]] == [True]


@pytest.mark.parametrize("headers", [{"retry-after": "7"}, {"retry-after-ms": "7000"}])
def test_an_overloaded_servers_retry_after_is_obeyed(server, monkeypatch, headers):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))
    server.respond = in_turn(HttpError(529, headers=headers), verdict("pass"))
    assert (grade(votes=1).outcome, waits) == ("pass", [pytest.approx(7, abs=0.01)])


@pytest.mark.parametrize("judge", ["anthropic", "openai", "claude-cli", "plugin-eval"])
def test_a_judge_that_cannot_start_names_arguments_and_not_flags(judge):
    case = sj.Case(name="greet", graders=[sj.Llm(criteria="It greets.")])
    [warning] = sj.replay(sj.Suite([case]), {"greet": [sj.Run.from_reply("Hello.")]}, judge=judge).warnings
    assert "judge=False" in warning
    assert "--" not in warning


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs a full backlog to drop connections")
@pytest.mark.parametrize("judge", ["anthropic", "openai:m"])
def test_a_host_that_drops_packets_does_not_take_the_whole_timeout(judge, server, monkeypatch):
    monkeypatch.setattr("skilljudge.judges.backends.sdk.CONNECT_SECONDS", 0.02)
    with socket.create_server(("127.0.0.1", 0), backlog=0) as full, socket.create_connection(full.getsockname()):
        for name in "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL":
            monkeypatch.setenv(name, f"http://127.0.0.1:{full.getsockname()[1]}")
        assert grade(judge=judge, votes=1, judge_timeout=2).cause == "connection_failed"
