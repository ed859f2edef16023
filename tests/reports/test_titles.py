"""Each report says what it is about."""

import json
import random
import re
import time
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.reports.html.plot_labels import distinct_labels
from tests.reports import samples
from tests.support.build import grader_file, stream, write_case, write_files
from tests.support.paths import FIXTURES
from tests.workflows.triggers.subjects import write_plugin

HELLO = grader_file(type="regex", pattern="Hello")


def title(page):
    return re.search("<title>(.*?)</title>", page)[1]


@pytest.fixture
def kit(isolated):
    write_plugin()
    write_case(root="kit/evals", hello=HELLO)
    write_files({"runs/greet/1.jsonl": stream(), "kit/evals/greet/examples/hello.yaml": "pass: [Hello]\nfail: [Bye]"})


@pytest.mark.parametrize("command", ["replay kit/evals runs", "calibrate kit/evals", "audit kit/evals"])
def test_a_report_names_its_suite_skill_and_date(command, kit, report):
    page, markdown = report(command.split(), "html"), report(command.split(), "md")
    today = time.strftime("%Y-%m-%d")
    assert re.fullmatch(rf"\w+ kit, kit/evals, (runs, )?{today}: skilljudge {command.split()[0]}", title(page))
    assert f"<dt>Under test</dt><dd>kit</dd><dt>Suite</dt><dd>kit/evals</dd><dt>Date</dt><dd>{today}</dd>" in page
    assert f"- Under test: kit\n- Suite: kit/evals\n- Date: {today}" in markdown


def test_the_date_is_the_results_and_not_that_of_the_report(kit, cli, report):
    saved = cli("replay", "kit/evals", "runs", "--json").json
    write_files({"old.json": json.dumps(saved | {"about": saved["about"] | {"date": "2020-02-03"}})})
    assert "2020-02-03" in title(report(["show", "old.json"], "html"))


def test_results_of_other_runs_rows_or_baselines_have_other_titles(cli, report):
    commands = [samples.grid(cases=1, folder=name) for name in ("old", "new")]
    for command in commands:
        cli(*command, "--report", f"{command[-1]}.json")
    write_files({"a.csv": "reply\nHi\n", "b.csv": "reply\nHi\n", "hello.md": HELLO})
    commands += [["compare", "old.json", "new.json"], ["compare", "new.json", "old.json"]]
    commands += [["grade", name, "--using", "hello.md"] for name in ("a.csv", "b.csv")]
    assert len({title(report(command, "html")) for command in commands}) == len(commands)


def test_a_result_names_the_file_of_its_suite_and_one_built_in_python_names_none(kit):
    suite = sj.load_suite("kit/evals/greet")
    assert sj.replay(suite, "runs", cases=["greet"]).about.suite == "kit/evals/greet"
    assert sj.replay(sj.Suite(suite.cases), "runs").about.suite is None


@pytest.mark.parametrize("ending", ["html", "md"])
def test_a_report_with_a_long_and_awkward_name_is_still_known_as_a_report(ending, kit):
    result = sj.replay("kit/evals", "runs")
    name = "</title>\n&😀" * 2000
    result = result.model_copy(update={"about": result.about.model_copy(update={"skill": name, "suite": name})})
    result.save(f"kit/evals/r.{ending}")
    assert Path(f"kit/evals/r.{ending}").read_text(encoding="utf-8").count("</title>") == (ending == "html")
    sj.replay("kit/evals", "runs").save(f"kit/evals/r.{ending}")
    assert "😀" not in Path(f"kit/evals/r.{ending}").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", ["audit", "calibrate", "compare", "replay", "triggers"])
def test_a_result_of_version_0_1_has_a_title_and_no_invented_date(kind, report):
    page = report(["show", FIXTURES / f"stored/{kind}-1.json"], "html")
    assert title(page).endswith(f": skilljudge {kind}")
    assert "<dt>Date</dt>" not in page


def test_plot_labels_keep_the_words_in_which_long_names_differ():
    name = "please-write-the-release-notes-for-the-{}-service-and-then-publish-them-on-the-{}-page-for-our-customers"
    parts = [(service, page) for service in ("billing", "search") for page in ("status", "home")]
    labels = distinct_labels([name.format(*each) for each in parts])
    assert all(service in label and page in label for (service, page), label in zip(parts, labels, strict=True))
    assert max(map(len, labels)) < 0.8 * len(name)


def test_no_two_plot_labels_are_alike():
    seeded = random.Random(0)
    for _ in range(50):
        names = ["".join(seeded.choices(["a" * 30, "b ", "c-", " "], k=seeded.randint(1, 6))) for _ in range(12)]
        assert len(set(distinct_labels(names))) == len(names)
