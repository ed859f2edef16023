import signal
import sys
import threading
import time

import anthropic
import pytest

import skilljudge as sj
from skilljudge.judges import batching
from tests.judges.jobs import causes, grade, in_turn, outcomes, running, wait_until, write_job
from tests.support.message_batches import MessageBatches
from tests.support.model_server import Hangup, HttpError, Raw, Reply, verdict

posix = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")


@pytest.fixture
def batches(server):
    return MessageBatches(server)


def test_a_batch_costs_half_and_fills_the_same_cache(server, batches, cli):
    server.respond = lambda request: verdict("fail" if "guest 0" in request.text else "pass")
    result = cli(*write_job(), "--batch").json
    assert outcomes(result) == ["fail"] * 2 + ["pass"] * 8
    assert [result["judge"][key] for key in ("calls", "cached", "cost_usd")] == [20, 0, pytest.approx(20 * 0.0002)]
    assert outcomes(cli(*write_job()).json) == outcomes(cli(*write_job(), "--batch").json) == outcomes(result)
    assert (batches.sizes, server.requests) == ([20], [])


def test_split_votes_take_a_second_batch(server, batches):
    server.respond = in_turn(verdict("pass"), verdict("fail"))
    assert (grade(batch=True).outcome, batches.sizes) == ("fail", [2, 1])


def test_an_async_client_can_buy_batches(batches):
    assert grade(batch=True, judge=sj.AnthropicJudge(client=anthropic.AsyncAnthropic())).outcome == "pass"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (HttpError(500), "batch_errored"),
        ("expired", "batch_expired"),
        ("canceled", "batch_canceled"),
        (None, "batch_incomplete"),
        (Reply("It passes."), "not_json"),
    ],
)
def test_a_row_with_no_usable_answer_is_an_error_and_is_bought_again(server, batches, cli, row, cause):
    server.respond = lambda request: row if "guest 0" in request.text else verdict("pass")
    printed = cli(*write_job(), "--batch")
    assert (printed.code, causes(printed.json)) == (3, {None, cause})
    server.respond = lambda request: verdict("pass")
    assert (cli(*write_job(), "--batch").code, batches.sizes) == (0, [20, 4])


@pytest.mark.slow
@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_the_same_command_picks_up_an_interrupted_batch(batches, cli, name):
    batches.is_held = True
    with running(*write_job(), "--batch") as job:
        wait_until(lambda: batches.polls)
        job.send_signal(getattr(signal, name))
        job.wait(60)
    batches.is_held = False
    assert (cli(*write_job(), "--batch").code, batches.sizes) == (0, [20])


@pytest.mark.slow
def test_dropping_the_flag_warns_that_a_batch_already_holds_the_votes(batches, cli):
    batches.intercept = lambda request: None if request.body else HttpError(500)
    cli(*write_job(), "--batch")
    for flags in (["--dry-run"], ["--offline"], []):
        [warning] = cli(*write_job(), *flags).json["warnings"]
        assert "Pass --batch" in warning


@pytest.mark.slow
@posix
def test_ctrl_c_while_a_batch_is_being_sent_waits_for_its_id(batches, cli):
    arrived = threading.Event()
    batches.intercept = lambda request: (arrived.set(), time.sleep(1))[1] if request.body else None
    with running(*write_job(), "--batch") as job:
        assert arrived.wait(120)
        job.send_signal(signal.SIGINT)
        assert job.wait(60) == 130
    assert (cli(*write_job(), "--batch").code, batches.sizes) == (0, [20])


@pytest.mark.slow
@pytest.mark.parametrize("response", [HttpError(500), Hangup(), Raw("<html>"), Raw("{}\n"), Raw("")])
def test_a_batch_whose_results_cannot_be_fetched_is_kept_for_next_time(batches, response):
    batches.intercept = lambda request: response if request.path.endswith("/results") else None
    assert grade(batch=True).outcome == "error"
    batches.intercept = lambda request: None
    assert (grade(batch=True).outcome, batches.sizes) == ("pass", [2])


def test_a_batch_that_is_gone_is_sent_again_next_time(batches):
    batches.intercept = lambda request: HttpError(404) if "msgbatch_0" in request.path else None
    assert [grade(batch=True).cause, grade(batch=True).outcome] == ["batch_lost", "pass"]


@pytest.mark.parametrize(("response", "cause"), [(Hangup(), "connection_failed"), (HttpError(504), "server_error")])
def test_a_batch_that_may_have_arrived_is_not_sent_twice(batches, response, cause):
    tries = []
    batches.intercept = lambda request: tries.append(request) or response
    assert (grade(batch=True).cause, len(tries)) == (cause, 1)


def test_a_batch_that_was_paid_for_is_collected_after_the_account_runs_out(batches, cli, monkeypatch):
    monkeypatch.setattr(batching, "_MAX_REQUESTS", 4)
    batches.intercept = lambda request: HttpError(402) if request.body and batches.sent else None
    result = cli(*write_job(), "--batch", "--concurrency", 1).json
    assert (outcomes(result).count("pass"), causes(result)) == (2, {None, "spend_limit"})


def test_the_cost_limit_holds_for_batches(batches, cli):
    printed = cli(*write_job(), "--batch", "--judge-price", "20000,0", "--max-cost-usd", 6.5)
    assert (printed.code, sum(batches.sizes), causes(printed.json)) == (3, 7, {None, "cost_limit"})


def test_a_server_or_backend_without_batches_says_so(server, cli):
    assert grade(batch=True).cause == "no_batches"
    assert cli(*write_job(), "--batch", "--judge", "openai").code == 2
