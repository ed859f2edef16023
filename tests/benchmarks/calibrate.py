"""Calibrating a regex on 10,000 examples against 1,000. Run with `python -m tests.benchmarks.calibrate`."""

import json
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measure import SKILLJUDGE, measure, median_ratio, paired, report
from tests.support.build import grader_file, write_case, write_files

LIMIT = 11
PAIRS = 3


def command(root, suffix, count):
    """Writes a suite with that many examples, and checks that all of them are graded."""
    replies = {
        label: [f"Reply {number} says {word}, among a few other words." for number in range(count // 2)]
        for label, word in [("pass", "hello"), ("fail", "goodbye")]
    }
    if suffix == "yaml":
        text = "".join(f"{label}:\n" + "".join(f"  - reply: {r}\n" for r in rs) for label, rs in replies.items())
    else:
        text = "".join(json.dumps({"label": label, "reply": r}) + "\n" for label, rs in replies.items() for r in rs)
    suite = write_case(root=Path(root, f"{suffix}-{count}"), hi=grader_file(type="regex", pattern="hello"))
    write_files({f"greet/examples/hi.{suffix}": text}, suite)
    arguments = [*SKILLJUDGE, "calibrate", str(suite), "--json"]
    [grader] = json.loads(measure(arguments).stdout)["graders"]
    assert grader["true_pass"] + grader["true_fail"] == count
    return arguments


def main():
    holds = []
    with tempfile.TemporaryDirectory() as root:
        for suffix in ("yaml", "jsonl"):
            pairs = paired(command(root, suffix, 10_000), command(root, suffix, 1_000), PAIRS)
            report(f"{suffix}: seconds for 10,000, at best", min(large.wall for large, _ in pairs))
            holds.append(report(f"{suffix}: 10,000 examples / 1,000", median_ratio(pairs), LIMIT))
    return 0 if all(holds) else 1


if __name__ == "__main__":
    sys.exit(main())
