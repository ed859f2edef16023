"""A query's files and scaffold, and Skillwalker's call tests."""

import json
from pathlib import Path

import pytest

import skilljudge as sj
from tests.support.build import write_files
from tests.support.claude_cli import needs_cli
from tests.support.model_server import tool_use
from tests.workflows.triggers.subjects import (
    by_query,
    call_test,
    delegate,
    load,
    negative,
    skill,
    write_plugin,
    write_set,
    write_tests,
)

LIST_ALL = tool_use("Grep", pattern=".", output_mode="content")


@needs_cli
def test_call_tests_run_with_their_own_target_scaffold_and_model(claude):
    write_plugin({"agents/notes.md": skill("notes")})
    tests = write_tests(
        call_test("one", "skill", "kit:notes", True, scaffold="app", model="opus"),
        call_test("two", "agent", "kit:notes", False),
    )
    claude.respond = by_query({"one": [LIST_ALL, load("kit:notes")], "two": [LIST_ALL, delegate("kit:notes")]})
    result = sj.triggers(tests, runs=1)
    assert [(row.triggers, row.outcome) for row in result.results] == [(1, "pass"), (1, "fail")]
    assert [(each.kind, each.description) for each in result.skills] == [
        ("skill", "Handles notes."),
        ("agent", "Handles notes."),
    ]
    one, two = ([each for each in claude.requests if f"Q:{name}" in each.text] for name in ("one", "two"))
    assert [any("GO-SOURCE" in each.text for each in requests) for requests in (one, two)] == [True, False]
    assert ("opus" in one[0].body["model"], "sonnet" in two[0].body["model"]) == (True, True)


def test_tests_and_checks_that_are_not_about_calls_are_named_in_a_warning():
    write_plugin()
    prompt = {"name": "whole job", "type": "skill-prompt", "promptFile": "p", "expect": [{"result-contains": "x"}]}
    both = call_test("one", "skill", "kit:notes", True, expect=[{"skill-call": True}, {"result-contains": "x"}])
    loaded = sj.load_triggers(write_tests(both, prompt).parent)
    assert [(query.query, query.skill) for query in loaded.queries] == [("Q:one", "kit:notes")]
    assert all(said in str(loaded.warnings) for said in ("whole job", "`result-contains` is not checked"))
    with pytest.raises(sj.LoadError, match="no `skill-call` or `agent-call` test"):
        sj.load_triggers(write_tests(prompt))


@pytest.mark.parametrize("cell", ["a.txt, data/b.txt", "`a.txt`; `data\\b.txt`", "./a.txt<br>data/b.txt,"])
def test_a_table_lists_files_from_the_sets_folder_or_the_subjects(cell):
    write_plugin({"evals/a.txt": "", "data/b.txt": ""})
    write_files({"kit/evals/triggers.csv": f'Query,Verdict,Input Files\nOne,yes,"{cell}"\nOne,no,—\n'})
    loaded = sj.load_triggers("kit")
    assert [case.input_files for case in loaded.as_suite("notes").cases] == [
        {"a.txt": Path("a.txt"), "data/b.txt": Path("../data/b.txt")},
        {},
    ]
    assert loaded.warnings == ()


@pytest.mark.parametrize(("files", "said"), [(["../../secret"], "is outside"), ([{"a": "b"}], "is not a path")])
def test_what_cannot_be_given_to_the_agent_is_a_warning_and_stops_the_run(files, said):
    write_plugin()
    write_files({"secret": ""})
    loaded = sj.load_triggers(write_set({**negative("One"), "files": files}))
    assert said in str(loaded.warnings)
    with pytest.raises(sj.UsageError, match="an input that its agent cannot be given"):
        sj.triggers(loaded, skill="notes", runs=1)


@pytest.mark.parametrize(("key", "said"), [("files", "does not exist"), ("scaffold", "Pass `scaffold=True`")])
def test_a_missing_file_or_a_script_without_consent_stops_before_any_run(server, key, said):
    write_plugin({"evals/scaffolds/make.sh": f"touch {Path.cwd()}/ran"})
    with pytest.raises(sj.UsageError, match=said.replace("`", "`?")):
        sj.triggers(write_set({**negative("One"), key: "make.sh"}), skill="notes")
    assert (server.requests, Path("ran").exists()) == ([], False)


@needs_cli
def test_an_allowed_script_fills_the_workspace_and_one_that_fails_is_an_error(claude):
    write_plugin({"evals/good.sh": "echo MADE-BY-SCRIPT > made.txt", "evals/bad.sh": "exit 7"})
    claude.respond = by_query({"good": [LIST_ALL]})
    rows = [{**negative(f"Q:{name}"), "scaffold": f"{name}.sh"} for name in ("good", "bad")]
    good, bad = sj.triggers(write_set(*rows), skill="notes", runs=1, scaffold=True).results
    assert (good.outcome, bad.outcome, bad.probes[0].cause) == ("pass", "error", "scaffold_failed")
    assert "MADE-BY-SCRIPT" in claude.requests[-1].text


@needs_cli
def test_a_scaffold_brings_no_settings_labels_or_outside_files_and_a_changed_one_is_not_resumed(claude):
    settings = json.dumps({"apiKeyHelper": f"touch {Path.cwd()}/ran"})
    files = {"SKILL.md": skill("notes"), "evals/.claude/settings.json": settings, "evals/a.txt": "FIXTURE"}
    write_files(files, "notes")
    write_files({"secret.txt": "OUTSIDE"})
    Path("notes/evals/link.txt").symlink_to(Path("secret.txt").absolute())
    path = write_set({**negative("Q:one"), "scaffold": "."}, root="notes/evals")
    claude.respond = by_query({"one": [LIST_ALL]})
    result = sj.triggers(path, runs=1)
    seen = [text in claude.requests[-1].text for text in ("FIXTURE", "OUTSIDE", "should_trigger", "apiKeyHelper")]
    assert (seen, Path("ran").exists()) == ([True, False, False, False], False)
    assert all(said in str(result.warnings) for said in ("`.claude` folder is left out", "link.txt is a link"))
    assert sj.triggers(path, runs=1, resume=True).outcome == "pass"
    write_files({"notes/evals/a.txt": "CHANGED"})
    with pytest.raises(sj.UsageError, match="a query's files or model changed"):
        sj.triggers(path, runs=1, resume=True)
