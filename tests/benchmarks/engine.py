"""An engine's CPU time for a judged call, and the memory of `grade_many`: `python -m tests.benchmarks.engine`."""

import asyncio
import json
import sys
import tempfile
import time
from itertools import count, islice

from tests.benchmarks.measure import measure, report
from tests.support.claude_cli import DUMMY_KEY
from tests.support.model_server import ModelServer, verdict

CALLS, ROUNDS, CONCURRENCY = 200, 15, 8
REPLY = "Hello, guest {}. " + "Here are the notes that you asked for. " * 25


def cpu_ratio(name):
    """Runs in its own process, so that it is charged neither the server's CPU time nor another form's garbage."""
    from concurrent.futures import ThreadPoolExecutor

    import anthropic

    import skilljudge as sj
    from skilljudge.testing import ScriptedJudge

    case = sj.Case(name="greet", graders=[sj.Llm(criteria="It greets.")])
    runs = (sj.Run.from_reply(REPLY.format(number)) for number in count())
    sj.grade(case, next(runs), judge=(recorder := ScriptedJudge()))
    body, client = sj.AnthropicJudge().wire_form(recorder.requests[0]), anthropic.Anthropic()

    def bare():
        with ThreadPoolExecutor(CONCURRENCY) as pool:
            answers = pool.map(lambda _: client.messages.create(**body), range(CALLS))
            return [json.loads(answer.content[0].text)["verdict"] for answer in answers]

    async def gathered():
        return await asyncio.gather(*(engine.agrade(case, run) for run in islice(runs, CALLS)))

    def replayed():
        return sj.replay(sj.Suite([case]), {"greet": list(islice(runs, CALLS))}, engine=engine).cases[0].runs

    def cpu_time(form):
        start = time.process_time()
        if [getattr(each, "outcome", each) for each in form()] != ["pass"] * CALLS:
            raise RuntimeError("not every call passed")
        return time.process_time() - start

    forms = {
        "agrade": lambda: asyncio.run(gathered()),
        "grade_many": lambda: list(engine.grade_many((case, run) for run in islice(runs, CALLS))),
        "replay": replayed,
    }
    with sj.Engine(votes=1, concurrency=CONCURRENCY) as engine:
        rounds = [(cpu_time(forms[name]), cpu_time(bare)) for _ in range(ROUNDS + 1)][1:]  # the first is a warm-up
    if engine.tally.cached:
        raise RuntimeError("some calls were not made")
    # Totals, because a full garbage collection adds a fifth to the round that it lands in. A median may miss them all.
    print(sum(ours for ours, _ in rounds) / sum(theirs for _, theirs in rounds))


def grade_many(runs):
    import skilljudge as sj

    class Passing(sj.Judge):
        caches_prefix = True

        async def vote(self, request, n):
            return [sj.Vote(verdict="pass", cost_usd=0)] * n

    case = sj.Case(name="greet", graders=[sj.Llm(criteria="It greets."), sj.Regex(pattern="Hello")])
    pairs = ((case, sj.Run.from_reply(REPLY.format(number) * 4)) for number in range(int(runs)))
    with sj.Engine(judge=Passing(), votes=1, cache=False) as engine:
        print(sum(result.outcome == "pass" for result in engine.grade_many(pairs)))


def in_a_process(call, env=None):
    from tests.support.paths import ROOT

    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", f"from tests.benchmarks import engine; engine.{call}"]
        return measure(command, {"HOME": folder, "PYTHONPATH": str(ROOT), **(env or {})}, folder)


def cpu_holds():
    with ModelServer(lambda request: verdict("pass", evidence=["Hello"])) as server:
        env = {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": DUMMY_KEY}
        measured = {name: in_a_process(f"cpu_ratio({name!r})", env) for name in ("agrade", "grade_many", "replay")}
    held = [report(f"CPU time of {name} / bare SDK", float(each.stdout), 2) for name, each in measured.items()]
    return all(held)


def memory_holds():
    few, many = (in_a_process(f"grade_many({runs})") for runs in (10_000, 100_000))
    if (int(few.stdout), int(many.stdout)) != (10_000, 100_000):
        raise RuntimeError("not every run passed")
    report("peak MB, 10,000 runs", few.peak_mb)
    report("peak MB, 100,000 runs", many.peak_mb)
    return report("peak memory, 100,000 runs / 10,000 runs", many.peak_mb / few.peak_mb, 1.3)


if __name__ == "__main__":
    # Memory first, because a child's peak starts from this process's, which grows with the server's requests.
    sys.exit(0 if all([memory_holds(), cpu_holds()]) else 1)
