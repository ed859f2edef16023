import contextlib
import itertools
import json
import signal
import sqlite3
import sys
import threading
from pathlib import Path

import pytest

import skilljudge as sj
from tests.judges.jobs import causes, grade, in_turn, outcomes, running, wait_until, write_job
from tests.support.build import write_files
from tests.support.model_server import Hangup, HttpError, verdict
from tests.support.paths import FIXTURES

CACHE = Path(".skilljudge/verdicts.sqlite")


def by_guest(request):
    return verdict("fail" if "guest 3" in request.text else "pass")


BY_GUEST = ["pass"] * 6 + ["fail"] * 2 + ["pass"] * 2


def execute(script):
    CACHE.parent.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(CACHE)) as database:
        database.executescript(script)


def stored_votes():
    with contextlib.closing(sqlite3.connect(CACHE)) as database:
        return database.execute("SELECT count(*) FROM votes").fetchone()[0]


@pytest.mark.parametrize("judge", ["anthropic", "openai"])
def test_a_job_costs_20_calls_then_none_then_10_after_one_edit(server, cli, judge):
    bought = []
    for second in ["It is brief.", "It is brief.", "It is short."]:
        server.requests.clear()
        tally = cli(*write_job(5, ["It greets.", second]), "--judge", judge).json["judge"]
        bought.append((len(server.requests), tally["calls"], tally["cached"]))
    assert bought == [(20, 20, 0), (0, 0, 20), (10, 10, 10)]


def test_identical_requests_are_bought_once_even_with_no_cache(server):
    suite = sj.Suite([sj.Case(name="greet", graders=[sj.Llm(criteria="It greets.")])])
    result = sj.replay(suite, {"greet": [sj.Run.from_reply("Hello.")] * 40}, cache=False)
    assert (result.outcome, len(server.requests), CACHE.exists()) == ("pass", 2, False)


@pytest.mark.parametrize("change", ["reply", "model", "effort", "backend", "server"])
def test_a_vote_is_not_reused_when_anything_about_it_changes(server, change, monkeypatch):
    grade()
    if change == "server":
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{server.url}/other")
    judges = {"model": "claude-haiku-5-5", "effort": sj.AnthropicJudge(effort="low"), "backend": "openai"}
    grade("Hello!" if change == "reply" else "Hello.", judge=judges.get(change))
    assert len(server.requests) == 4


def test_more_votes_buy_only_the_new_numbers(server):
    assert [len(grade(votes=votes).criteria[0].votes) for votes in (1, 3, 5, 1)] == [1, 2, 3, 1]
    assert len(server.requests) == 3


def test_only_the_vote_that_erred_is_bought_again(server):
    server.respond = in_turn(verdict("pass"), verdict("fail"), HttpError(400), verdict("fail"))
    assert [grade().outcome, grade().outcome, len(server.requests)] == ["error", "fail", 4]


def test_offline_needs_no_key_and_a_miss_is_an_error(server, cli, monkeypatch):
    cli(*write_job(1))
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    printed = cli(*write_job(2), "--offline")
    assert outcomes(printed.json) == ["pass", "pass", "error", "error"]
    assert (printed.code, causes(printed.json), len(server.requests)) == (3, {None, "cache_miss"}, 4)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_an_interrupted_job_buys_only_what_had_not_landed(server, cli, name, code):
    numbers, released = itertools.count(), threading.Event()
    server.respond = lambda request: by_guest(request) if next(numbers) < 9 else released.wait(120) and Hangup()
    command = [*write_job(), "--concurrency", 2]
    with running(*command) as job:
        wait_until(lambda: len(server.requests) == 11 and stored_votes() == 9)
        job.send_signal(getattr(signal, name))
        assert "Traceback" not in job.communicate(timeout=60)[1]
        assert job.returncode == code
    released.set()
    server.respond, server.requests = by_guest, []
    printed = cli(*command)
    assert (len(server.requests), outcomes(printed.json), printed.json["warnings"]) == (11, BY_GUEST, [])


@pytest.mark.slow
def test_two_processes_share_a_new_cache(server, cli):
    models, both_asking = set(), threading.Event()

    def respond(request):
        models.add(request.body["model"])
        if len(models) == 2:
            both_asking.set()
        return both_asking.wait(120) and verdict("pass")

    server.respond, command = respond, write_job(20)
    with running(*command, "--judge", "one") as one, running(*command, "--judge", "two") as two:
        results = [json.loads(job.communicate(timeout=120)[0]) for job in (one, two)]
    assert [(result["outcome"], result["warnings"]) for result in results] == [("pass", [])] * 2
    assert [cli(*command, "--judge", model, "--offline").code for model in ("one", "two")] == [0, 0]


def make_read_only():
    # SQLite reads, and never writes, a file with a later write version. Unlike permissions, that binds root too.
    data = CACHE.read_bytes()
    CACHE.write_bytes(data[:18] + b"\x03" + data[19:])


DAMAGE = {
    "not a database": (lambda: CACHE.write_bytes(b"junk" * 2000), 20),
    "cut short": (lambda: CACHE.write_bytes(CACHE.read_bytes()[:5000]), 20),
    "a folder": (lambda: (CACHE.unlink(), CACHE.mkdir()), 20),
    "garbled votes": (lambda: execute("UPDATE votes SET vote = 'pass'"), 20),
    "no table": (lambda: execute("DROP TABLE votes"), 20),
    "a later version": (lambda: execute("PRAGMA user_version = 2"), 20),
    "read-only": (make_read_only, 12),
}


@pytest.mark.slow
@pytest.mark.parametrize(("damage", "calls"), DAMAGE.values(), ids=DAMAGE)
def test_a_broken_cache_gives_one_warning_and_right_verdicts(server, cli, damage, calls):
    server.respond = by_guest
    cli(*write_job(2))
    damage()
    result = cli(*write_job()).json
    assert (outcomes(result), result["judge"]["calls"]) == (BY_GUEST, calls)
    assert ["verdict cache" in warning for warning in result["warnings"]] == [True]


def test_a_cache_from_a_later_release_is_left_as_it_is(server):
    execute("CREATE TABLE other (x); PRAGMA user_version = 2")
    before = CACHE.read_bytes()
    assert (grade().outcome, CACHE.read_bytes()) == ("pass", before)


def test_a_cache_folder_that_cannot_be_made_is_a_warning(server, cli):
    write_files({"taken": ""})
    printed = cli(*write_job(), "--cache", "taken/cache")
    assert (printed.code, len(printed.json["warnings"])) == (0, 1)


def test_a_cache_of_version_1_goes_on_giving_hits(server, cli):
    """If this fails, a change to the prompt, the key or the tables would make every user pay again."""
    execute((FIXTURES / "stored/verdicts-1.sql").read_text())
    result = cli(*write_job(), "--offline", "--judge", "claude-sonnet-5-6").json
    assert (outcomes(result), result["judge"]["cached"], server.requests) == (BY_GUEST, 20, [])
    assert "came from a server other than" in result["warnings"][0]
