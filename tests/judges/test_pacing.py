import asyncio
import json
import threading
import time
from email.utils import formatdate

import pytest

import skilljudge as sj
from skilljudge.judges import pacing
from tests.judges.jobs import causes, grade, in_turn, outcomes, write_job
from tests.support.model_server import HttpError, Raw, verdict
from tests.support.token_bucket import TokenBucket

CASE = sj.Case(name="greet", graders=[sj.Llm(criteria="It greets.")])


def replay(count, **options):
    runs = [sj.Run.from_reply(f"Hello, guest {number}." + " Welcome." * 40 * (number % 4)) for number in range(count)]
    return sj.replay(sj.Suite([CASE]), {"greet": runs}, votes=1, **options)


def milliseconds(wait):
    return {"retry-after-ms": str(wait * 1000)}


def refusal(headers=None, **error):
    return Raw(json.dumps({"error": error}), 429, "application/json", headers)


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(pacing, "GIVE_UP_SECONDS", 300)


@pytest.mark.slow
@pytest.mark.parametrize(
    "limit",
    [
        {"headers": milliseconds},
        {"headers": lambda wait: {}},
        {"headers": lambda wait: {"retry-after": "nan"}},
        {"headers": milliseconds, "cost": lambda request: 0.5 + request.text.count("Welcome") / 100},
    ],
    ids=["stated wait", "no stated wait", "senseless wait", "tokens"],
)
def test_a_rate_limit_loses_no_verdict(server, patient, monkeypatch, limit):
    monkeypatch.setattr(pacing, "FIRST_PAUSE_SECONDS", 0.05)  # A pause shorter than a round trip slows nothing down.
    server.respond = TokenBucket(2, 15, **limit)
    result = replay(16, concurrency=16)
    assert ({run.outcome for run in result.cases[0].runs}, list(result.warnings)) == ({"pass"}, [])
    assert server.respond.refused > 0


@pytest.mark.slow
def test_all_calls_wait_for_one_refusal_and_the_progress_says_so(server, patient):
    def respond(request):
        if request is server.requests[0]:
            return HttpError(429, headers={"retry-after": "2"})
        time.sleep(0.5 if request is server.requests[1] else 0)
        return verdict("pass")

    server.respond, reports = respond, []
    replay(6, concurrency=2, progress=lambda *report: reports.append((*report, threading.current_thread())))
    assert min(request.started for request in server.requests[2:]) >= server.requests[0].finished + 2
    assert any("rate limit: waiting" in stage for stage, *_ in reports)
    assert reports[-1][:3] == ("Judging", 6, 6)
    assert {report[-1] for report in reports} == {threading.current_thread()}


@pytest.mark.slow
@pytest.mark.parametrize(
    "refuse",
    [
        lambda: HttpError(429, headers={"retry-after": formatdate(time.time() + 1.5, usegmt=True)}),
        lambda: refusal(status="RESOURCE_EXHAUSTED", details=[{"retryDelay": "0.5s"}]),
    ],
    ids=["date", "in the body"],
)
def test_a_wait_is_obeyed_in_other_forms(server, patient, refuse):
    server.respond = lambda request: verdict("pass") if server.requests[1:] else refuse()
    assert grade(votes=1).outcome == "pass"
    assert server.requests[1].started - server.requests[0].started >= 0.5


@pytest.mark.slow
def test_calls_return_to_full_speed(server):
    server.respond = lambda request: HttpError(429) if request is server.requests[0] else verdict("pass")
    stages = []
    replay(130, progress=lambda stage, done, total: stages.append(stage))
    assert ("Judging (rate limit: slowed down)" in stages, stages[-2]) == (True, "Judging")


@pytest.mark.slow
@pytest.mark.parametrize("headers", [{}, {"retry-after": "0"}, {"retry-after": "3600"}])
def test_a_limit_that_lets_nothing_through_ends_the_job_and_is_no_outage(server, cli, monkeypatch, headers):
    monkeypatch.setattr(pacing, "GIVE_UP_SECONDS", 0.3)
    server.respond = lambda request: HttpError(429, headers=headers)
    printed = cli(*write_job(30))
    assert (printed.code, set(outcomes(printed.json)), causes(printed.json)) == (3, {"error"}, {"rate_limited"})
    assert ["rate limit" in warning for warning in printed.json["warnings"]] == [True]
    assert len(server.requests) < 40


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (refusal(type="rate_limit_error", details={"error_code": "contract_spend_limit_reached"}), "spend_limit"),
        (refusal({"retry-after": "1"}, code="insufficient_quota"), "spend_limit"),
        (refusal(details=[{"violations": [{"quotaId": "RequestsPerDay"}]}, {"retryDelay": "1s"}]), "spend_limit"),
        (refusal(code="rate_limit_exceeded", message="Limit 30000, Requested 31000."), "too_long"),
        (refusal(code="rate_limit_exceeded", message="Limit 30000, Used 29000, Requested 2000."), None),
        (refusal(code="rate_limit_exceeded", message="See your usage limits."), None),
        (refusal({"retry-after": "0"}, message="Raise your spend limit for a higher rate."), None),
        (HttpError(429, "Server is temporarily limiting requests (not your usage limit)"), None),
        (Raw("[" * 50_000, 429), None),
    ],
)
def test_codes_outrank_words_in_telling_a_lasting_limit_from_a_passing_one(server, response, cause):
    server.respond = in_turn(response, verdict("pass"))
    assert grade(judge="openai", votes=1).cause == cause


def test_the_cost_limit_holds_under_a_rate_limit(server, patient):
    server.respond = TokenBucket(1, 20, headers=milliseconds)
    assert replay(20, judge_price=(1, 5), max_cost_usd=0.0009).judge.calls == 5


@pytest.mark.slow
def test_a_call_that_is_cancelled_while_it_waits_is_not_sent_again(server, patient):
    server.respond = lambda r: verdict("pass") if server.requests[1:] else HttpError(429, headers={"retry-after": "1"})

    async def main():
        async with sj.Engine(votes=1, concurrency=1) as engine:
            waiting = asyncio.create_task(engine.agrade(CASE, sj.Run.from_reply("Hello, first.")))
            while not server.requests:
                await asyncio.sleep(0.01)
            waiting.cancel()
            return await engine.agrade(CASE, sj.Run.from_reply("Hello, second."))

    assert asyncio.run(main()).outcome == "pass"
    assert ["first." in request.text for request in server.requests] == [True, False]


def test_an_engine_works_again_after_giving_up(server):
    server.respond = in_turn(HttpError(429, headers={"retry-after": "3600"}), verdict("pass"))
    with sj.Engine(votes=1) as engine:
        assert [engine.grade(CASE, sj.Run.from_reply("Hello.")).outcome for _ in range(2)] == ["error", "pass"]
