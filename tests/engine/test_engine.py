"""One engine, shared by many calls, threads and event loops."""

import asyncio
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count, islice

import pytest

import skilljudge as sj
from skilljudge.judges import client, retrying, runner
from skilljudge.testing import ScriptedJudge, assert_passes
from tests.judges.jobs import wait_until
from tests.support.model_server import HttpError, verdict
from tests.support.paths import ROOT

CASE = sj.Case(name="greet", graders=[sj.Llm(criteria="It greets."), sj.Regex(pattern="Hello")])


def hello(number=0):
    return sj.Run.from_reply(f"Hello, guest {number}.")


class SlowJudge(sj.Judge):
    """Costs a cent a call, and records how it was called."""

    reports_cost = True

    def __init__(self, seconds=0.002):
        self.seconds, self.calls, self.running, self.peak, self.loops = seconds, 0, 0, 0, set()

    async def vote(self, request, n):
        self.loops.add(asyncio.get_running_loop())
        self.calls, self.running = self.calls + 1, self.running + 1
        self.peak = max(self.peak, self.running)
        await asyncio.sleep(self.seconds)
        self.running -= 1
        return [sj.Vote(verdict="pass", cost_usd=0.01)] * n


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.002)


def without_deadlock(work):
    """The work's result, or TimeoutError. A daemon thread, so that a deadlock fails the test and does not hang it."""
    future = Future()

    def call():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return future.result(60)


def gather(engine, runs):
    async def main():
        async with engine:
            return await asyncio.gather(*(engine.agrade(CASE, run) for run in runs))

    return asyncio.run(main())


@pytest.mark.slow
def test_200_concurrent_calls_keep_to_the_concurrency():
    engine = sj.Engine(judge=(judge := SlowJudge(0.01)), concurrency=4, votes=1)
    assert {result.outcome for result in gather(engine, map(hello, range(200)))} == {"pass"}
    assert (judge.peak, engine.tally.calls, engine.tally.cost_usd) == (4, 200, 2)


def test_200_concurrent_calls_keep_to_the_cost_limit_and_each_says_why_it_stopped():
    engine = sj.Engine(judge=(judge := SlowJudge()), concurrency=4, votes=1, max_cost_usd=0.1)
    results = gather(engine, map(hello, range(200)))
    assert 10 <= judge.calls <= 11
    stopped = [result for result in results if result.outcome != "pass"]
    assert len(stopped) == 200 - judge.calls
    assert {(result.outcome, result.verdicts[0].cause, result.warnings) for result in stopped} == {
        ("error", "cost_limit", engine.warnings)
    }
    assert "max_cost_usd" in engine.warnings[0]


def test_200_concurrent_calls_buy_identical_requests_once():
    engine = sj.Engine(judge=SlowJudge(), votes=1, cache=False)
    gather(engine, (hello(number % 5) for number in range(200)))
    assert (engine.tally.calls, engine.tally.cached) == (5, 195)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limit")
def test_200_concurrent_calls_through_the_sdk_work_with_256_file_descriptors(server):
    script = """
import asyncio, resource, skilljudge as sj
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
case = sj.Case(name="greet", graders=[sj.Llm(criteria="It greets.")])
async def main():
    async with sj.Engine(concurrency=4, votes=1) as engine:
        results = await asyncio.gather(*(engine.agrade(case, sj.Run.from_reply(f"Hi {n}")) for n in range(200)))
    print(*{result.outcome for result in results}, *engine.warnings)
asyncio.run(main())
"""
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=env)
    assert (done.stdout, done.stderr, len(server.requests)) == ("pass\n", "", 200)
    assert max(sum(o.started <= r.started < o.finished for o in server.requests) for r in server.requests) <= 4


def test_threads_and_loops_share_the_limits():
    with sj.Engine(judge=(judge := SlowJudge()), concurrency=1, votes=1) as engine, ThreadPoolExecutor(8) as pool:

        def grade(n):
            return engine.grade(CASE, hello(n)) if n % 2 else asyncio.run(engine.agrade(CASE, hello(n)))

        assert {result.outcome for result in pool.map(grade, range(40))} == {"pass"}
    assert (judge.peak, judge.calls) == (1, 40)


@pytest.mark.slow
def test_cancelling_a_call_leaves_alone_one_that_shares_its_request_and_buys_nothing_that_was_queued():
    judge = SlowJudge(0.3)

    async def main():
        async with sj.Engine(judge=judge, concurrency=1, votes=1) as engine:
            first = asyncio.create_task(engine.agrade(CASE, hello()))
            await until(lambda: judge.running)
            same, *queued = (asyncio.create_task(engine.agrade(CASE, hello(n))) for n in range(5))
            await asyncio.sleep(0.02)
            for task in (first, *queued):
                task.cancel()
            assert (await same).outcome == "pass"
            assert (await engine.agrade(CASE, hello(1))).outcome == "pass"
            assert first.cancelled()
            return engine.tally.calls

    assert asyncio.run(main()) == judge.calls == 2


def test_a_call_that_was_sent_is_counted_and_kept_though_its_caller_gave_up():
    judge = SlowJudge(0.1)

    async def main():
        async with sj.Engine(judge=judge, votes=1) as engine:
            task = asyncio.create_task(engine.agrade(CASE, hello()))
            await until(lambda: judge.running)
            task.cancel()
            await until(lambda: engine.tally.cost_usd)
            await engine.agrade(CASE, hello())

    asyncio.run(main())
    assert judge.calls == 1


@pytest.mark.parametrize("shares_the_engine", [False, True])
@pytest.mark.parametrize("is_async", [False, True])
def test_the_sync_forms_work_inside_an_agent_that_run_is_driving(is_async, shares_the_engine):
    suite = sj.Suite([CASE.model_copy(update={"prompt": "Greet."})])
    judge = {"engine": sj.Engine(judge=SlowJudge(), concurrency=1)} if shares_the_engine else {"judge": SlowJudge()}

    def agent(case):
        assert_passes(case, hello(), **judge)
        assert_passes(sj.replay(suite, {"greet": [hello(1)]}, **judge))
        return hello(2)

    async def async_agent(case):
        return agent(case)

    chosen = async_agent if is_async else agent
    assert_passes(without_deadlock(lambda: sj.run(suite, agent=chosen, runs=2, concurrency=2, out="runs", **judge)))


@pytest.mark.slow
@pytest.mark.parametrize("own_judge", [False, True])
def test_a_sync_call_works_inside_async_with_while_async_calls_hold_every_slot(server, own_judge):
    judge = SlowJudge(0.2)
    server.respond = lambda request: time.sleep(0.2) or verdict("pass")

    async def main():
        async with sj.Engine(judge=judge if own_judge else None, concurrency=1, votes=1, max_cost_usd=1) as engine:
            task = asyncio.create_task(engine.agrade(CASE, hello()))
            await until(lambda: judge.running or server.requests)
            return [engine.grade(CASE, hello()), *engine.grade_many([(CASE, hello(1))]), await task]

    assert [result.outcome for result in without_deadlock(lambda: asyncio.run(main()))] == ["pass"] * 3


def test_a_users_async_judge_runs_on_the_loop_of_its_async_caller():
    judge = SlowJudge()

    async def main():
        await sj.agrade(CASE, hello(), judge=judge)
        await sj.areplay(sj.Suite([CASE]), {"greet": [hello()]}, judge=judge)
        await sj.Engine(judge=judge).agrade(CASE, hello())
        assert judge.loops == {asyncio.get_running_loop()}

    asyncio.run(main())


@pytest.mark.slow
def test_an_engine_recovers_after_an_outage(server, monkeypatch):
    monkeypatch.setattr(retrying, "ATTEMPTS", 1)
    server.respond = lambda request: HttpError(500)
    with sj.Engine(concurrency=1, votes=1) as engine:
        assert {result.outcome for result in engine.grade_many((CASE, hello(n)) for n in range(30))} == {"error"}
        assert len(server.requests) < 10
        assert "seems to be down" in engine.warnings[0]
        server.respond = lambda request: verdict("pass")
        result = engine.grade(CASE, hello())
    assert (result.outcome, result.warnings) == ("pass", ())


@pytest.mark.slow
def test_a_long_stream_tries_the_judge_again_after_a_while(server, monkeypatch):
    server.respond = lambda request: HttpError(401)
    with sj.Engine(concurrency=1, votes=1) as engine:
        results = engine.grade_many((CASE, hello(n)) for n in count())
        assert next(results).outcome == "error"
        server.respond = lambda request: verdict("pass")
        assert {result.outcome for result in islice(results, 30)} == {"error"}
        monkeypatch.setattr(client, "STOP_SECONDS", 0)
        assert [result.outcome for result in islice(results, 30)][-1] == "pass"


def test_only_recent_requests_are_remembered_but_one_replay_never_buys_twice(monkeypatch):
    monkeypatch.setattr(runner, "RECENT_REQUESTS", 2)
    with sj.Engine(judge=ScriptedJudge(), votes=1, concurrency=1) as engine:
        for number in (0, 1, 1, 2, 0):
            engine.grade(CASE, hello(number))
        assert engine.tally.calls == 4
        result = sj.replay(sj.Suite([CASE]), {"greet": [hello(n) for n in range(10, 30)] * 2}, engine=engine)
        assert (result.judge.calls, result.judge.cached, engine.tally.calls) == (20, 20, 24)


@pytest.mark.parametrize("judge", [False, ScriptedJudge()])
def test_many_runs_are_graded_lazily_and_in_order(judge):
    read = []

    def pairs():
        for number in count():
            read.append(number)
            yield CASE, hello(number) if number % 3 else sj.Run.from_reply("Bye.")

    async def first_six(engine):
        results = engine.agrade_many(pairs())
        return [await anext(results) for _ in range(6)]

    with sj.Engine(judge=judge, concurrency=2) as engine:
        for results in (list(islice(engine.grade_many(pairs()), 6)), asyncio.run(first_six(engine))):
            assert [result.outcome for result in results] == ["fail", "pass", "pass"] * 2
    assert max(read) < 50


def test_results_that_were_paid_for_come_before_an_error_in_the_input():
    results = sj.Engine(judge=SlowJudge()).grade_many([(CASE, hello(1)), (CASE, hello(2)), (CASE, "no run")])
    assert [result.outcome for result in islice(results, 2)] == ["pass", "pass"]
    with pytest.raises(sj.UsageError, match="a Case and a Run"):
        next(results)


def test_a_plain_grade_keeps_the_judges_warnings_and_the_estimate(server, monkeypatch):
    assert "2 to 3 judge calls, for about $" in sj.grade(CASE, hello(), dry_run=True).warnings[0]
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "no credentials" in sj.grade(CASE, hello()).warnings[0]


def test_grading_options_go_with_an_engine_and_the_judges_do_not():
    bye = sj.Run.from_reply("Bye.")
    with sj.Engine(judge=ScriptedJudge(), threshold=0.5) as engine:
        assert sj.replay(sj.Suite([CASE]), {"greet": [bye]}, engine=engine).outcome == "pass"
        assert sj.grade(CASE, bye, engine=engine, threshold=1).outcome == "fail"
        examples = [sj.Example(label="pass", reply="Hello")]
        assert sj.calibrate(CASE.graders[0], examples, engine=engine, controls=False).judge.calls == 2
        assert engine.tally.calls == 4
        with pytest.raises(sj.UsageError, match="`votes` cannot be given with `engine`"):
            sj.grade(CASE, bye, engine=engine, votes=1)
    with pytest.raises(sj.UsageError, match="closed"):
        engine.grade(CASE, bye)


def test_closing_an_engine_gives_a_waiting_call_an_error():
    with ThreadPoolExecutor(1) as pool:
        with sj.Engine(judge=(judge := SlowJudge(60))) as engine:
            waiting = pool.submit(engine.grade, CASE, hello())
            wait_until(lambda: judge.running)
        assert waiting.result(30).verdicts[0].cause == "engine_closed"


@pytest.mark.slow
def test_grading_without_a_judge_starts_no_thread_and_imports_no_asyncio():
    script = """
import sys, threading, skilljudge as sj
case, run = sj.Case(name="x", graders=[sj.Regex(pattern="Hi")]), sj.Run.from_reply("Hi")
with sj.Engine() as engine:
    engine.grade(case, run), list(engine.grade_many([(case, run)])), sj.replay(sj.Suite([case]), {"x": [run] * 500})
print(threading.active_count(), {"asyncio", "multiprocessing"} & set(sys.modules))
"""
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    assert subprocess.check_output([sys.executable, "-c", script], text=True, env=env) == "1 set()\n"
