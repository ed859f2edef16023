"""`run` against `claude plugin eval`, on one suite and a scripted model: `python -m tests.benchmarks.live`."""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measure import SKILLJUDGE, measure, median_ratio, report
from tests.support.build import grader_file, write_case, write_files
from tests.support.claude_cli import CLI, cli_environment
from tests.support.model_server import ModelServer, Reply, verdict

CASES = 9
CALL_SECONDS = 0.5
PAIRS = 3


def respond(request):
    time.sleep(CALL_SECONDS)
    if "format" in request.body.get("output_config", {}):
        return verdict("pass")
    return Reply("Hello." if request.body.get("tools") else "PASS")


def write_suite(plugin):
    write_files({".claude-plugin/plugin.json": json.dumps({"name": "kit"})}, plugin)
    for number in range(CASES):  # Each has its own criterion, so that no vote is shared.
        grader = grader_file(f"It greets guest {number}.", type="llm")
        write_case(f"greet-{number}", f"Greet guest {number}.", plugin / "evals", greets=grader)


def pair(folder, env, concurrency):
    shared = ["kit", "--trust-plugin", "--runs", "1", "--ablation", "none", "--concurrency", str(concurrency), "--json"]
    ours = measure([*SKILLJUDGE, "run", *shared, "--no-cache"], env, folder)
    native = measure([CLI, "plugin", "eval", *shared, "--no-publish"], env, folder)
    passed = sum(case["outcome"] == "pass" for case in json.loads(ours.stdout)["cases"])
    if (passed, json.loads(native.stdout)["aggregates"]["casesPassed"]) != (CASES, CASES):
        raise RuntimeError(f"expected both programs to pass all {CASES} cases")
    return ours, native


def main():
    held = []
    with tempfile.TemporaryDirectory() as folder, ModelServer(respond) as server:
        write_suite(Path(folder, "kit"))
        env = cli_environment(server, Path(folder, "home")) | {"SKILLJUDGE_CLAUDE": str(CLI)}
        for concurrency, limit in ((1, 1.0), (8, None)):
            pairs = [pair(folder, env, concurrency) for _ in range(PAIRS)]
            report(f"seconds, run at {concurrency}", statistics.median(ours.wall for ours, _ in pairs))
            report(f"seconds, native at {concurrency}", statistics.median(native.wall for _, native in pairs))
            held.append(report(f"run / native at concurrency {concurrency}", median_ratio(pairs), limit))
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
