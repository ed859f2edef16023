"""What an audit prints and how it exits, alone and before a run."""

import json
import re
import sys
from pathlib import Path

import pytest

import skilljudge as sj
from tests.support.build import grader_file, stream, write_case, write_files
from tests.support.paths import FIXTURES

HELLO = grader_file(type="regex", pattern="Hello")
GRADERS = {
    "breaks": grader_file(type="tool_used", tool="Read", max=0),
    "weakens": grader_file(type="tool_used", tool="Bash", min=0),
    "gap": HELLO,
}


@pytest.fixture(autouse=True)
def kit(isolated):
    skill = "---\ndescription: Greets people.\n---\nGreet the user by name.\n"
    return write_files({".claude-plugin/plugin.json": '{"name": "kit"}', "skills/greet/SKILL.md": skill}, "kit")


def case_with(*severities, name="greet"):
    write_case(name, f"Please {name} Ada.", "kit/evals", hello=HELLO, **{s: GRADERS[s] for s in severities})


@pytest.fixture
def run(cli, tmp_path):
    """`run`, with an agent that gives that reply."""

    def run_replying(reply, *flags):
        write_files({"agent.py": f"print({stream(reply=reply)!r})"})
        agent = f'"{sys.executable}" "{tmp_path / "agent.py"}"'
        return cli("run", "kit", "--agent-command", agent, "--runs", "1", *flags)

    return run_replying


def test_the_sections_go_from_structure_to_gaps_and_close_with_the_repair_order(cli):
    case_with("breaks", "weakens", "gap")
    write_case("bad", root="kit/evals", odd=grader_file(type="regexp"))
    text = cli("audit", "kit").out
    titles = ["Structure", "Breaks scoring", "Weakens scoring", "Coverage gaps", "Repair in this order"]
    assert re.findall("|".join(titles), text)[:5] == titles
    assert re.search(r"Structure .*, then scaffolds .*, then rubrics .*, then prompts", text)
    assert "The evals cannot be trusted as they are" in text


@pytest.mark.parametrize("report", ["r.md", "r.html"])
def test_a_file_opens_with_the_repair_order_and_has_the_findings_in_that_order(cli, report):
    case_with("breaks", "weakens", "gap")
    write_case("bad", root="kit/evals", odd=grader_file(type="regexp"))
    cli("audit", "kit", "--report", report)
    text = Path(report).read_text(encoding="utf-8")
    parts = ["Repair in this order", "Step 1: structure", "load-problem", "Step 2: rubrics", "impossible-bounds"]
    assert re.findall("|".join(parts), text) == parts
    assert "impossible-bounds in greet (breaks scoring)" in text


def test_each_step_of_the_repair_order_links_to_its_findings(cli):
    case_with("breaks")
    cli("audit", "kit", "--report", "r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    links = re.findall(r'<li><a href="#([\w-]+)"><b>(\w+)', page)
    assert [area for _, area in links] == ["Rubrics", "Prompts"]
    assert all(re.search(rf'<h2 id="{anchor}">Step \d: {area.lower()}', page) for anchor, area in links)


@pytest.mark.parametrize("report", [None, "r.md", "r.html", "r.xml"])
def test_a_long_quote_ends_on_a_word_and_shows_that_it_goes_on(cli, report):
    write_case(root="kit/evals", long=grader_file(type="regex", pattern="wordiness " * 60 + "("))
    printed = cli("audit", "kit", *(["--report", report] if report else []))
    text = Path(report).read_text(encoding="utf-8") if report else printed.out
    assert re.search(r"pattern: .{0,6}(wordiness )+wordiness ?…", text)


def test_a_quote_that_version_0_1_cut_ends_on_a_word_too(cli):
    stored = json.loads((FIXTURES / "stored/audit-1.json").read_text(encoding="utf-8"))
    stored["findings"][0]["eval"]["quote"] = ("elephantine " * 30)[3:243]
    write_files({"old.json": json.dumps(stored)})
    assert "elephantine elephantine …" in cli("show", "old.json", "--verbose").out


def test_a_finding_gives_its_place_and_ends_with_its_fix(cli):
    case_with("breaks")
    assert re.search(
        r"impossible-bounds in greet \(rubrics\)\n.*breaks\.md:\d+: .*\n.*\n +Fix: ", cli("audit", "kit").out
    )


@pytest.mark.parametrize(("worst", "codes"), [("breaks", [1, 1, 1]), ("weakens", [0, 1, 1]), ("gap", [0, 0, 1])])
def test_fail_on_is_the_mildest_finding_that_fails_the_command_and_its_junit_report(cli, worst, codes):
    case_with(*({worst} - {"gap"}))
    for flags, code in zip([[], ["--fail-on", "weakens"], ["--fail-on", "gap"]], codes, strict=True):
        assert cli("audit", "kit", "--report", "r.xml", *flags).code == code
        assert ("<failure" in Path("r.xml").read_text(encoding="utf-8")) == bool(code)


def test_a_skill_with_no_evals_is_not_a_pass_in_any_format(cli):
    printed = cli("audit", "kit:greet", "--report", "r.xml")
    assert (printed.code, "kit:greet has no evals." in printed.out) == (3, True)
    assert "<error" in Path("r.xml").read_text(encoding="utf-8")


def test_the_flag_adds_to_the_rules_that_the_configuration_ignores(cli):
    case_with("breaks")
    write_files({"pyproject.toml": '[tool.skilljudge]\naudit-ignore = ["impossible-bounds"]\n'})
    printed = cli("audit", "kit", "--ignore", "lopsided", "--json")
    assert (printed.code, printed.json["ignored"]) == (0, 2)
    assert not {"impossible-bounds", "lopsided"} & {finding["rule"] for finding in printed.json["findings"]}


def test_a_gap_names_the_evals_without_an_empty_quote(cli):
    case_with()
    cli("audit", "kit", "--report", "r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    assert ("In kit/evals<" in page, "(empty)" in page) == (True, False)


@pytest.mark.parametrize(
    ("target", "size"), [("kit", "1 case and 2 queries"), ("kit/evals/triggers.json", "2 queries")]
)
def test_the_verdict_counts_cases_and_queries_apart(target, size):
    case_with()
    queries = [{"query": "Say hi", "should_trigger": True}, {"query": "Add 2 and 2", "should_trigger": False}]
    write_files({"kit/evals/triggers.json": json.dumps(queries)})
    assert sj.audit(target).summary == f"Nothing was found wrong in {size}."


def test_a_case_that_does_not_load_has_only_what_breaks_reported_and_causes_no_gap():
    case_with()
    folder = "kit/evals/bad"
    case = 'schema_version: "1.1"\nname: bad\nmax_turns: 9\ncontext: {scaffold_script: gone.sh}\n'
    write_files({"prompt.md": "Hi.", "case.yaml": case, "graders/odd.md": grader_file(type="regexp")}, folder)
    assert [each.rule for each in sj.audit("kit").findings] == ["load-problem", "missing-file"]


def test_a_misspelt_rule_is_refused_with_the_nearest_name(cli):
    printed = cli("audit", "kit", "--ignore", "lopsidded")
    assert (printed.code, "lopsided" in printed.err) == (2, True)


def test_a_stored_result_of_version_1_opens_whole(cli):
    path = FIXTURES / "stored/audit-1.json"
    stored = json.loads(path.read_text(encoding="utf-8"))
    assert json.loads(sj.load_result(path).model_dump_json(exclude_unset=True)) == stored
    assert "a model's opinion" in cli("show", path).out


def test_run_tells_of_what_breaks_before_the_agent_starts_and_goes_on(run):
    case_with("breaks", "weakens")
    printed = run("Hello, Ada.", "--no-judge", "--json")
    assert re.findall(r"^audit: .*breaks\.md:\d+: .*\[(.*)\]$", printed.err, re.MULTILINE) == ["impossible-bounds"]
    assert printed.err.count("audit: ") == 1
    assert printed.json["cases"][0]["runs"][0]["ending"] == "completed"
    assert "[impossible-bounds]" in run("Hello, Ada.", "--no-judge", "--dry-run").err


def test_run_is_silent_on_cases_that_are_not_selected_and_rules_that_are_ignored(run):
    case_with("breaks")
    case_with(name="welcome")
    assert "audit: " not in run("Hello.", "--case", "welcome", "--out", "one").err
    write_files({"pyproject.toml": '[tool.skilljudge]\naudit-ignore = ["impossible-bounds"]\n'})
    assert "audit: " not in run("Hello.", "--out", "two").err


def test_run_compares_itself_with_a_baseline(run):
    case_with()
    assert run("Hello.", "--out", "one", "--report", "base.json").code == 0
    printed = run("Go away.", "--out", "two", "--baseline", "base.json", "--fail-on", "flip", "--json")
    assert (printed.code, printed.json["comparison"]["delta"]) == (1, -1)
