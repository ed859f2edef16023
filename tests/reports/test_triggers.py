"""A triggers report says what was tested, and what to change."""

import json
from pathlib import Path

import pytest

import skilljudge as sj
from tests.reports import samples
from tests.support.build import grader_file, write_files
from tests.support.claude_cli import needs_cli
from tests.support.model_server import Reply
from tests.support.paths import FIXTURES
from tests.workflows.triggers.subjects import by_query, load, negative, skill, write_plugin, write_set


def answer(verdict, choice=None):
    said = {"evidence": [], "explanation": "So I think.", "verdict": verdict, **({"choice": choice} if choice else {})}
    return lambda request: Reply(json.dumps(said))


@pytest.mark.parametrize("ending", ["html", "md"])
def test_it_names_the_skill_its_file_the_set_and_the_description_that_was_tried(ending, cli, report):
    cli(*samples.triggers(), "--report", "saved.json")
    write_files({"kit/skills/notes/SKILL.md": grader_file("Do it.", description="Rewritten since.")})
    text = report(["show", "saved.json"], ending).replace("\u200b", "")
    for part in ("kit:notes", "kit/skills/notes/SKILL.md", "Handles notes.", "kit/evals/set.json:1"):
        assert part in text
    assert "Rewritten" not in text


@pytest.mark.parametrize(
    ("file", "row", "said", "fix"),
    [
        (skill("notes"), "Write notes", answer("fail"), "Add this kind of request to the description"),
        (skill("notes"), negative("Hi"), answer("pass"), "Narrow the description"),
        (skill("notes"), negative("/kit:notes"), answer("pass"), "It types the skill's name as a command"),
        ("Do it.", "Write notes", answer("fail"), "Give kit/skills/notes/SKILL.md a description"),
        (
            skill("notes", **{"disable-model-invocation": True}),
            "Write notes",
            answer("fail"),
            "Remove `disable-model-invocation`",
        ),
    ],
    ids=["missed", "unwanted", "typed", "no description", "only typed"],
)
def test_a_failing_query_has_the_fix_for_its_cause(file, row, said, fix, cli, server):
    server.respond = said
    write_plugin({"skills/notes/SKILL.md": file})
    assert f"Fix: {fix}" in cli("triggers", write_set(row), "--skill", "notes", "--predict").out


def test_a_wrong_mode_is_not_blamed_on_the_description(cli, server):
    server.respond = answer("pass", "full")
    write_plugin()
    rows = [{"query": f"Write {mode} notes", "should_trigger": True, "mode": mode} for mode in ("full", "brief")]
    printed = cli("triggers", write_set(*rows), "--skill", "notes", "--predict").out
    assert "Fix: Say in the skill's text when brief applies" in printed
    assert printed.count("Fix:") == 1


@needs_cli
@pytest.mark.slow
@pytest.mark.usefixtures("claude")
def test_a_measured_set_has_its_runs_and_a_fix_for_each_failing_query(server):
    server.respond = by_query(
        {"right": [load("kit:notes")], "rival": [load("kit:other")], "eager": [load("kit:notes")]}
    )
    write_plugin()
    result = sj.triggers(write_set("Q:right", "Q:rival", negative("Q:eager")), skill="notes", runs=1, concurrency=3)
    sj.load_result(result.folder).save("report.html")
    page = Path("report.html").read_text(encoding="utf-8")
    assert "<dt>Description</dt><dd>Handles notes.</dd>" in page
    assert "kit:notes should fire, but it did in 0 of 1 run." in page
    assert ("Fix: kit:other loaded instead." in page, "Fix: Narrow the description" in page) == (True, True)
    assert (page.count("Fix: "), page.count('<details class="run"')) == (2, 3)


def test_a_result_of_version_0_1_says_that_it_has_no_description(report):
    assert "Description: not recorded in this result" in report(["show", FIXTURES / "stored/triggers-1.json"], "md")
