"""What a new user gets wrong, and what they are told."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from skilljudge.cli import COMMANDS
from tests.support.build import grader_file, stream, write_case, write_files
from tests.support.paths import EXAMPLE, ROOT

SKILL = "---\nname: greeter\ndescription: Greets people.\n---\nSay hello.\n"


@pytest.fixture(autouse=True)
def project(cli):
    write_case("a", root="evals", hello=grader_file(type="regex", pattern="Hello"))
    rates = {"results": [{"query": "Hi", "should_trigger": True, "triggers": 1, "runs": 1}]}
    write_files(
        {
            "runs/a/with/1/trace.jsonl": stream(reply="Hello"),
            "greeter/SKILL.md": SKILL,
            "set.csv": "query,should_trigger\nHi,yes\n",
            "rates.json": json.dumps(rates),
            "other/notes.txt": "",
        }
    )
    assert cli("replay", "evals", "runs", "--report", "saved/result.json").code == 0


@pytest.mark.parametrize(
    "line",
    ["evals --json runs", "--json evals runs", "evals --case a runs --json", "--json -- evals runs"],
)
def test_flags_go_anywhere(cli, line):
    printed = cli("replay", *line.split())
    assert (printed.code, json.loads(printed.out)["cases"][0]["runs"][0]["outcome"]) == (0, "pass")


def test_label_takes_its_run_after_the_flags(cli):
    assert cli("label", "evals", "--grader", "hello", "--pass", "runs").code == 0
    assert Path("evals/a/examples/hello.yaml").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("replya evals", "Did you mean replay?"),
        ("evals", "Use one of: init, audit"),
        ("--json replay evals", "the command comes first"),
        ("replay", "usage: skilljudge replay SUITE [RUNS ...] [flags]"),
        ("label evals", "label SUITE [RUN] --grader NAME (--pass | --fail) [flags]"),
        ("replay evals --nojudge", "Did you mean --no-judge?"),
        ("replay evals --thresh=0.5", "Did you mean --threshold?"),
        ("replay evals --cost 1", "Did you mean --max-cost-usd?"),
        ("calibrate evals --baseline old.json", "Did you mean --against?"),
        ("calibrate evals --case a b", "'b' is one argument too many"),
        ("run --allow-tools Write evals", "--allow-tools takes what follows it"),
        ("audit --judge evals", "--judge takes what follows it"),
        ("replay runs evals", "skilljudge replay SUITE runs"),
        ("replay evals", "skilljudge run evals"),
        ("calibrate greeter", "skilljudge init greeter"),
        ("run other", "Give the folder of a plugin"),
        ("replay evals saved/result.json", "is a result, and holds no transcripts"),
        ("compare saved runs", "--report FILE.json"),
        ("replay evals runs --baseline runs", "--report FILE.json"),
        ("replay evals runs --fail-on flip", "add --baseline"),
        ("triggers set.csv --subject greeter --offline", "--offline is for --predict"),
        ("run evals --agent-command true --baseline rates.json", "holds trigger rates, and this gives graded runs"),
        ("triggers set.csv --subject greeter --baseline saved", "holds graded runs, and this gives trigger rates"),
        ("triggers set.csv --subject greeter --predict --baseline rates.json", "this gives predicted triggers"),
    ],
)
def test_a_mistake_names_its_fix_before_anything_runs(cli, line, told):
    printed = cli(*line.split())
    assert (printed.code, printed.out) == (2, "")
    assert told in printed.err
    assert len(printed.err.splitlines()) <= 4
    assert not list(Path().rglob("results"))


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("replay evals runs --no-judge --votes=5 --batch", "--votes, --batch do nothing with --no-judge."),
        ("replay evals runs --dry-run --baseline saved", "--baseline does nothing with --dry-run."),
        ("audit evals --max-cost-usd 1", "--max-cost-usd does nothing without --judge."),
        ("triggers set.csv --subject greeter --dry-run --votes 5", "--votes does nothing without --predict."),
        ("triggers set.csv --subject greeter --dry-run --predict --runs 5", "--runs does nothing with --predict."),
    ],
)
def test_an_idle_flag_is_named(cli, line, warning):
    assert f"warning: {warning}" in cli(*line.split()).err.splitlines()


def test_a_configured_default_is_never_called_idle(cli):
    write_files({"pyproject.toml": "[tool.skilljudge]\nvotes = 5\n"})
    printed = cli("replay", "evals", "runs", "--no-judge")
    assert (printed.code, printed.err) == (0, "")


def test_help_is_found_in_the_usual_ways(cli):
    bare = cli()
    assert bare.code == 2
    assert bare.err == cli("help").out == cli("--help").out
    for name in COMMANDS:
        assert name in bare.err
        assert cli("help", name).out.startswith(f"usage: skilljudge {name} ")


def test_a_report_saved_beside_an_evals_file_is_not_taken_for_a_suite(cli):
    write_files({"greeter/evals/mine.json": json.dumps([{"prompt": "Hi", "expectations": ["Greets."]}])})
    shutil.copy("saved/result.json", "greeter/evals/baseline.json")
    assert [case["prompt"] for case in cli("show", "greeter", "--json").json["cases"]] == ["Hi"]


def test_show_opens_the_result_in_a_folder(cli):
    assert json.loads(cli("show", "saved", "--json").out)["kind"] == "replay"


def test_a_dry_run_of_triggers_counts_queries(cli):
    assert "3 runs of 1 query" in cli("triggers", "set.csv", "--subject", "greeter", "--dry-run").out


def test_the_summary_says_why_there_are_more_runs_than_the_table_counts(cli):
    shutil.copytree("runs/a/with", "runs/a/without")
    assert "2 runs (1 in the without arm)" in cli("replay", "evals", "runs").out


@pytest.mark.parametrize(("command", "told"), [("run", "--resume"), ("triggers", "--resume"), ("replay", "Votes")])
def test_an_interrupt_says_how_that_command_goes_on(cli, monkeypatch, command, told):
    def interrupt(flags):
        raise KeyboardInterrupt

    monkeypatch.setattr(f"skilljudge.cli.{command}.run", interrupt)
    printed = cli(command, "evals")
    assert printed.code == 130
    assert told in printed.err
    assert ("--resume" in printed.err) == (command != "replay")


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe in another way")
@pytest.mark.parametrize(("threshold", "code"), [("0.5", 0), ("1", 1)])
@pytest.mark.parametrize("flag", ["--verbose", "--json"])
def test_a_closed_pipe_leaves_the_exit_code_alone(threshold, code, flag):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "skilljudge", "replay", EXAMPLE, "--no-judge", "--threshold", threshold, flag]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env={**os.environ, "PYTHONPATH": str(ROOT)})
    os.close(writer)
    assert done.returncode == code
    assert b"Error" not in done.stderr
