"""Saving a label beside 5,000 others, against a `label` command. Run with `python -m tests.benchmarks.labelling`."""

import json
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import skilljudge as sj
from skilljudge.suites.rows.files import runs_at
from skilljudge.workflows.label.store import LabelStore
from tests.benchmarks.measure import SKILLJUDGE, measure, report
from tests.support.build import grader_file, stream, write_case, write_files

COUNT = 5000
SAVES = 20
LIMIT = 0.25
TEXT = "Hello, and thank you for waiting. " * 6


def seconds(function, *arguments, **keywords):
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def in_a_suite(root):
    suite = write_case(root=root / "evals", hi=grader_file(type="regex", pattern="hello"))
    item = "  - reply: |-\n      {0}\n      Reply {1}.\n    labelled_by: person\n    run_hash: {1:016x}/{1}\n"
    write_files({"greet/examples/hi.yaml": "pass:\n" + "".join(item.format(TEXT, n) for n in range(COUNT))}, suite)
    runs = [replace(sj.Run.from_reply(f"{TEXT}\nNew {n}."), id=str(n)) for n in range(SAVES)]
    return {}, sj.load_suite(suite).cases[0], runs


def beside_rows(root):
    rows = root / "rows.jsonl"
    rows.write_text("".join(json.dumps({"reply": f"{TEXT}New {n}."}) + "\n" for n in range(SAVES)))
    label = {"schema_version": 1, "grader": "hi", "label": "pass", "reply": TEXT, "labelled_by": "person"}
    lines = (json.dumps(label | {"run_hash": f"{n:016x}"}) + "\n" for n in range(COUNT))
    (root / "rows.labels.jsonl").write_text("".join(lines))
    return (
        {"rows": rows},
        sj.Case(name="rows", graders=[]),
        [*runs_at(f"{rows}:{n + 1}" for n in range(SAVES)).values()],
    )


def one_command():
    """The seconds that `label` takes to add the first example to a file."""
    with tempfile.TemporaryDirectory() as root:
        suite = write_case(root=Path(root, "evals"), hi=grader_file(type="regex", pattern="hello"))
        write_files({"results/1/greet/1/trace.jsonl": stream(reply=TEXT)}, suite)
        return measure([*SKILLJUDGE, "label", str(suite), "--grader", "hi", "--pass"]).wall


def main():
    holds, command = [], min(one_command() for _ in range(3))
    for name, make in [("YAML", in_a_suite), ("rows", beside_rows)]:
        with tempfile.TemporaryDirectory() as root:
            where, case, runs = make(Path(root))
            store = LabelStore(**where)
            first = seconds(store.stored, case)
            added, replaced = (
                statistics.median(seconds(store.for_run(case, run).set, "hi", label, by="person") for run in runs)
                for label in ("pass", "fail")
            )
            assert sum(each.label == "fail" for each in LabelStore(**where).stored(case)[COUNT:]) == SAVES
            report(f"{name}: seconds for the first reading", first)
            report(f"{name}: milliseconds to add one", added * 1000)
            report(f"{name}: milliseconds to replace one", replaced * 1000)
            holds.append(report(f"{name}: a save / one command", max(added, replaced) / command, LIMIT))
    return 0 if all(holds) else 1


if __name__ == "__main__":
    sys.exit(main())
