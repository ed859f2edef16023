"""Replay against a hand-written script, and start-up time: `python -m tests.benchmarks.replay`."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.benchmarks.measure import SKILLJUDGE, measure, median_ratio, paired, report
from tests.support.paths import SHARED


def workload(folder, runs):
    subprocess.run([sys.executable, SHARED / "tools/make_workload.py", folder, str(runs)], check=True)
    return [*SKILLJUDGE, "replay", folder / "evals", folder / "runs", "--json"]


def pass_counts(document):
    return {
        case["name"]: Counter(v["grader"] for run in case["runs"] for v in run["verdicts"] if v["outcome"] == "pass")
        for case in document["cases"]
    }


def main():
    with tempfile.TemporaryDirectory() as temporary:
        large, small = Path(temporary, "large"), Path(temporary, "small")
        replay_large, replay_small = workload(large, 2000), workload(small, 200)
        against_bare = paired(replay_large, [sys.executable, SHARED / "tools/bare_replay.py", large], 25)
        against_small = paired(replay_large, replay_small, 3)
        start_up = paired([*SKILLJUDGE, "--help"], [sys.executable, "-c", "from pydantic import BaseModel"], 9)
        counts = pass_counts(json.loads(measure(replay_large).stdout))
        expected = json.loads((large / "expected.json").read_text())
    held = [
        report("cases with a wrong count", sum(counts[case] != Counter(expected[case]) for case in expected), 0),
        report("wall time / bare_replay.py", median_ratio(against_bare), 1.0),
        report("CPU time / bare_replay.py", median_ratio(against_bare, "cpu")),
        report("largest process, MB", max(mine.peak_mb for mine, _ in against_bare), 100),
        report("2,000 runs / 200 runs", median_ratio(against_small), 11),
        report("--help / importing pydantic", median_ratio(start_up), 2.5),
    ]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
