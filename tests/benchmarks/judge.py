"""How full the judge's slots stay, and how much evidence is held: `python -m tests.benchmarks.judge`."""

import json
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measure import SKILLJUDGE, measure, report
from tests.support.build import call, grader_file, stream, write_case, write_files
from tests.support.claude_cli import DUMMY_KEY
from tests.support.model_server import ModelServer, verdict

CONCURRENCY = 32
CALL_SECONDS = 0.5
IDEAL_SECONDS = 3.5  # 200 calls are seven rounds of 32
TRACE_KB = 60


def judged(runs, trace_kb, call_seconds):
    """Judges distinct runs with a new cache, two votes each. Gives the process's figures and the server's span."""

    def respond(request):
        request.body = {"model": request.body["model"]}  # a child's peak memory starts from this process's
        time.sleep(max(0, request.started + call_seconds - time.monotonic()))
        return verdict("pass", evidence=["Done."])

    with tempfile.TemporaryDirectory() as folder, ModelServer(respond) as server:
        write_case(root=Path(folder, "evals"), reads=grader_file("It reads the notes.", type="llm", focus="trace"))
        for run in range(runs):
            calls = [call("Read", "a line of the notes\n" * 50, file_path=f"{run}/{n}.md") for n in range(trace_kb)]
            write_files({f"runs/greet/{run}.jsonl": stream(*calls)}, folder)
        command = [*SKILLJUDGE, "replay", "evals", "runs", "--json", "--concurrency", str(CONCURRENCY)]
        env = {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": DUMMY_KEY, "HOME": folder}
        measured = measure(command, env, folder)
    if (json.loads(measured.stdout)["outcome"], len(server.requests)) != ("pass", 2 * runs):
        raise RuntimeError(f"expected a pass in {2 * runs} calls, and saw {len(server.requests)} calls")
    return measured, max(r.finished for r in server.requests) - min(r.started for r in server.requests)


def best_span(trace_kb):
    return min(judged(100, trace_kb, CALL_SECONDS)[1] for _ in range(3))


def main():
    held = [
        report("200 calls / ideal, short evidence", best_span(1) / IDEAL_SECONDS, 1.1),
        report("200 calls / ideal, long evidence", best_span(TRACE_KB) / IDEAL_SECONDS, 1.1),
    ]
    few, many = (judged(runs, TRACE_KB, 0)[0].peak_mb for runs in (200, 2000))
    few_short, many_short = (judged(runs, 1, 0)[0].peak_mb for runs in (200, 2000))
    # Verdicts and votes take room however long a trace is, so the growth with short traces is taken off.
    growth_kb = ((many - few) - (many_short - few_short)) * 1024
    held += [
        report(f"peak MB, 200 runs of {TRACE_KB} KB", few),
        report(f"peak MB, 2,000 runs of {TRACE_KB} KB", many),
        report("peak MB, 200 runs of 1 KB", few_short),
        report("peak MB, 2,000 runs of 1 KB", many_short),
        report("share of the added evidence that is held", growth_kb / (1800 * (TRACE_KB - 1)), 0.1),
    ]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
