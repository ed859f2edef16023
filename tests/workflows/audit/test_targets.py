"""What audit can be pointed at."""

import json
import re
from pathlib import Path

import pytest

from skilljudge.workflows.audit.audit import audit
from skilljudge.workflows.audit.rules import RULES
from tests.support.build import grader_file, write_files
from tests.support.paths import ROOT, SHARED, needs_shared
from tests.workflows.audit.clean_plugin import FILES


@pytest.fixture
def plugin():
    return write_files(FILES, "shipit")


def test_a_skill_by_name_has_its_profile_and_only_its_evals(plugin):
    result = audit("shipit:draft-notes")
    (profile,) = result.profiles
    assert (profile.kind, profile.when_to_use) == ("skill", "The user is about to ship a version.")
    assert (profile.agents, profile.siblings) == (("shipit:fact-checker",), ("shipit:triage",))
    assert [Path(path).name for path in profile.references] == ["house-style.md"]
    write_files({"evals/follow-up/graders/bad.md": grader_file(type="regex", pattern="(")}, plugin)
    assert (audit("shipit:draft-notes").outcome, audit("shipit:triage").outcome) == ("pass", "fail")


@pytest.mark.parametrize(
    ("mention", "has_its_own", "owners"),
    [
        ("references/house-style.md", True, ["triage"]),
        ("../draft-notes/references/house-style.md", True, ["draft-notes", "triage"]),
        ("references/house-style.md in the other skill", False, ["draft-notes"]),
    ],
)
def test_a_siblings_file_of_the_same_name_is_a_reference_only_if_meant(plugin, mention, has_its_own, owners):
    skill = "skills/triage/SKILL.md"
    write_files({skill: f"{FILES[skill]}Read {mention}.\n"}, plugin)
    if has_its_own:
        write_files({"skills/triage/references/house-style.md": "Be brief.\n"}, plugin)
    (profile,) = audit("shipit:triage").profiles
    assert sorted(Path(path).parts[-3] for path in profile.references if path.endswith("house-style.md")) == owners


@pytest.mark.parametrize(("name", "kind"), [("triage", "skill"), ("fact-checker", "agent")])
def test_a_name_means_the_skill_first_and_then_the_agent(plugin, name, kind):
    write_files({"agents/triage.md": "Sort it."}, plugin)
    assert [profile.kind for profile in audit(f"shipit:{name}").profiles] == [kind]


def test_a_skills_folder_has_the_plugins_evals_that_are_about_it(plugin):
    by_folder = audit(plugin / "skills/draft-notes")
    assert (by_folder.outcome, by_folder.cases) == ("pass", audit("shipit:draft-notes").cases)


def test_an_agent_neither_dispatches_itself_nor_has_skills_for_siblings(plugin):
    write_files({"agents/translator.md": "Translate."}, plugin)
    result = audit("shipit:fact-checker")
    untouched = [each.message for each in result.findings if each.rule == "untouched-component"]
    assert (result.profiles[0].agents, untouched) == ((), [])


def test_a_subject_with_no_evals_is_told_so(cli):
    write_files({"SKILL.md": "---\ndescription: Greets.\n---\nSay hello."}, "greet")
    printed = cli("audit", "greet", "--json")
    assert (printed.code, printed.json["summary"]) == (3, "greet has no evals.")
    assert [finding["rule"] for finding in printed.json["findings"]] == ["no-evals"]


def test_a_skill_that_no_case_is_about_has_no_evals(plugin):
    write_files({"skills/rollback/SKILL.md": "Undo a release."}, plugin)
    assert audit("shipit:rollback").summary == "shipit:rollback has no evals."


@pytest.mark.parametrize("target", ["evals/draft", "evals/draft/prompt.md"])
def test_one_case_is_not_blamed_for_what_the_others_cover(plugin, target):
    result = audit(plugin / target)
    assert (result.cases, result.findings) == (1, ())


@pytest.mark.parametrize(
    ("target", "cases"),
    [
        ("skills/triage/evals/evals.json", 1),
        ("skills/triage/evals/triggers.md", 3),
        ("test-suites/notes/tests.json", 2),
    ],
)
def test_one_file_is_audited_alone(plugin, target, cases):
    result = audit(plugin / target, fail_on="weakens")
    assert (result.cases, result.outcome) == (cases, "pass")


def test_one_file_must_agree_with_those_beside_it(plugin):
    queries = [{"query": "How bad is the crash in report.txt?", "should_trigger": False}]
    evals = "skills/triage/evals/evals.json"
    fires = FILES[evals].replace('"id": 1,', '"id": 1, "should_trigger": true,')
    write_files({"skills/triage/evals/trigger-eval.json": json.dumps(queries), evals: fires}, plugin)
    assert audit(plugin / "skills/triage/evals/evals.json").findings[0].rule == "disagreeing-labels"


@pytest.mark.parametrize(
    "path", ["evals/draft/case.yaml", "skills/triage/evals/evals.json", "test-suites/notes/tests.json"]
)
def test_a_suite_that_does_not_load_is_a_finding(plugin, cli, path):
    write_files({path: "{[: "}, plugin)
    for target in (plugin, plugin / path):
        printed = cli("audit", target, "--json")
        first = printed.json["findings"][0]
        assert (printed.code, first["rule"], Path(first["eval"]["path"])) == (1, "load-problem", plugin / path)


@pytest.mark.parametrize(
    "arguments",
    [
        ["nowhere"],
        ["other:triage"],
        ["shipit:nothing"],
        ["shipit/.mcp.json"],
        ["shipit", "--subject", "nowhere"],
        ["x" * 400],
    ],
)
def test_something_that_cannot_be_audited_is_bad_usage(plugin, cli, arguments):
    printed = cli("audit", *arguments)
    assert (printed.code, printed.out) == (2, "")
    assert "Traceback" not in printed.err


@pytest.mark.slow
@pytest.mark.parametrize("damage", [b"", b"\xff\xfe\x00{", b"---\n[\n---\n{{file:\x01}}"])
def test_any_damaged_file_gives_a_report_or_a_message(plugin, cli, damage):
    for path, text in FILES.items():
        write_files({path: damage}, plugin)
        printed = cli("audit", plugin, "--json")
        assert printed.code in (0, 1) or (printed.code == 2 and path in printed.err), (path, printed.err)
        write_files({path: text}, plugin)


def test_nothing_is_edited_and_no_scaffold_is_run(plugin, cli):
    write_files({"evals/draft/scaffold.sh": f"touch {Path('ran').resolve()}\n"}, plugin)

    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before = snapshot()
    assert cli("audit", plugin).code == 0
    assert snapshot() == before


def test_the_docs_list_exactly_the_rules():
    page = (ROOT / "docs/audit-rules.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `([a-z-]+)` \| (breaks|weakens|gap|note) \|", page, re.MULTILINE)
    assert listed == [(name, rule.severity) for name, rule in RULES.items()]


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("kind", ["plugin-eval", "skill-creator", "skillwalker", "triggers"])
def test_on_public_suites_each_break_cites_a_line_that_is_there(kind):
    results = [audit(folder) for folder in (SHARED / "samples" / kind).iterdir() if folder.is_dir()]
    assert sum(result.cases for result in results) > 0
    for finding in (each for result in results for each in result.findings if each.severity == "breaks"):
        lines = Path(finding.eval.path).read_text(encoding="utf-8").split("\n")
        assert finding.eval.quote in lines[finding.eval.line - 1]


@pytest.mark.slow
@needs_shared
def test_no_grader_that_passed_natively_is_said_to_be_unable_to():
    expected = json.loads((SHARED / "conformance/expected.json").read_text(encoding="utf-8"))
    findings = audit(SHARED / "conformance/plugin").findings
    unable = [each for each in findings if re.search("can never|cannot pass|never found|no tool|fails", each.message)]
    verdicts = [
        expected[each.case]["graders"].get(Path(each.eval.path).stem) for each in unable if each.severity == "breaks"
    ]
    assert False in verdicts
    assert True not in verdicts
