"""A case that is marked `graders_pending` loads with no grader, and never passes."""

from pathlib import Path

import pytest

import skilljudge as sj
from tests.support.build import grader_file, stream, write_case, write_files

CASE = "schema_version: '1.1'\nname: draft\nexecution: {prompt: Say hello.}\n"


@pytest.fixture(autouse=True)
def pending():
    write_case("greet", done=grader_file(type="regex", pattern="Done"))
    runs = {f"evals/results/first/{case}/1/trace.jsonl": stream() for case in ("greet", "draft")}
    write_files({"evals/draft/case.yaml": CASE + "graders_pending: true\n", **runs})


@pytest.mark.parametrize("flags", [[], ["--threshold", "0"], ["--allow-missing"], ["--no-judge"]])
def test_replay_never_passes_it_and_says_what_to_do(cli, flags):
    printed = cli("replay", "evals", "--json", *flags)
    draft, greet = printed.json["cases"]
    assert (printed.json["outcome"], draft["outcome"], greet["outcome"]) == ("error", "error", "pass")
    assert draft["runs"][0]["cause"] == "no_grader"
    assert "`skilljudge review`" in cli("replay", "evals", *flags).out


def test_show_opens_it_and_audit_reports_it(cli):
    assert "draft" in cli("show", "evals").out
    findings = cli("audit", "evals", "--json").json["findings"]
    assert [each["rule"] for each in findings if each.get("case") == "draft"] == ["no-grader"]


def test_with_review_notes_the_audit_ends_with_the_command_that_drafts_a_grader(cli):
    write_files({"evals/draft/examples/notes/notes.yaml": "fail:\n  - {reply: Go away., why: It is rude.}\n"})
    (fix,) = [each.fix for each in sj.audit("evals").findings if each.rule == "no-grader"]
    words = fix.split("`")[1].split()[1:]
    assert words == ["tune", "evals", "--case", "draft", "--draft"]
    assert cli(*words, "--dry-run").code == 0


def test_calibrate_says_that_it_has_nothing_to_check(cli):
    printed = cli("calibrate", "evals", "--case", "draft")
    assert (printed.code, "no grader to check yet" in printed.err + printed.out) == (3, True)


def test_with_a_grader_it_is_an_ordinary_case():
    write_files({"evals/draft/graders/done.md": grader_file(type="regex", pattern="Done")})
    result = sj.replay("evals")
    assert (result.outcome, result.warnings) == ("pass", ())


@pytest.mark.parametrize("keys", ["", "graders: []", "graders_pending: false", "graders_pending: 'true'"])
def test_without_the_key_it_is_refused_as_the_native_harness_refuses_it(keys):
    Path("evals/draft/case.yaml").write_text(CASE + keys)
    with pytest.raises(sj.LoadError, match="The case has no grader"):
        sj.load_suite("evals")


def test_it_is_saved_as_it_is():
    suite = sj.load_suite("evals")
    assert sj.load_suite(sj.save_suite(suite, "copy")).cases == suite.cases
