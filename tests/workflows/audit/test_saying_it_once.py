"""One cause is one finding, a hint is marked, and what skilljudge does not read is no fault of the author."""

import json
import re
import shlex
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.workflows.audit.rules import RETIRED_RULES
from tests.support.build import grader_file, write_case, write_files
from tests.support.paths import SHARED, needs_shared

SKILL = "---\ndescription: >\n  Greets people\n  by name. Use it often.\n---\nGreet the user.\nFollow manners.md.\n"
PLUGIN = {".claude-plugin/plugin.json": '{"name": "kit"}', "skills/greet/SKILL.md": SKILL}
LISTS = {"should_trigger": ["Greet Ada"], "should_not_trigger": ["Add 2 and 2"]}


def evals(count=1, **keys):
    cases = [{"id": n, "prompt": f"Greet guest {n}.", "expectations": ["Is warm"], **keys} for n in range(count)]
    return json.dumps({"evals": cases}, indent=1)


def of_rule(rule, target):
    return [each for each in sj.audit(target).findings if each.rule == rule]


@pytest.fixture
def same_mistake_thrice():
    write_files(PLUGIN, "kit")
    for name in "abc":
        write_case(name, f"Greet {name}.", "kit/evals", none=grader_file(type="tool_used", tool="Read", max=0))


def test_one_cause_is_one_finding_that_keeps_every_place(same_mistake_thrice):
    (finding,) = of_rule("impossible-bounds", "kit")
    assert (finding.count, [each.case for each in (finding, *finding.repeats)]) == (3, ["a", "b", "c"])


@pytest.mark.parametrize("report", [None, "r.md", "r.html", "r.xml", "r.csv"])
def test_a_report_and_verbose_give_every_place(cli, same_mistake_thrice, report):
    printed = cli("audit", "kit", *(["--report", report] if report else ["--verbose"]))
    text = Path(report).read_text(encoding="utf-8") if report else printed.out
    assert set(re.findall(r"evals/(\w)/graders/none\.md", text)) == {"a", "b", "c"}


def test_two_causes_stay_two_findings():
    write_files(PLUGIN, "kit")
    for name in ("gone", "lost"):
        write_case(name, f"Be {name}.", "kit/evals", uses=grader_file(type="skill_used", skill=f"kit:{name}"))
    assert [(each.case, each.count) for each in of_rule("missing-skill", "kit")] == [("gone", 1), ("lost", 1)]


def test_all_that_is_not_read_of_a_file_is_one_note_that_never_fails(cli):
    write_files({"SKILL.md": SKILL, "evals/evals.json": evals(5, case_set="dev", steps=[{"run": "a.py"}])}, "greet")
    ignored = ["--ignore", "lopsided", "--ignore", "no-examples", "--fail-on", "gap"]
    printed = cli("audit", "greet", *ignored, "--json")
    (note,) = printed.json["findings"]
    assert (printed.code, note["rule"], note["severity"], note["count"]) == (0, "unchecked", "note", 6)
    assert "our limit" in cli("audit", "greet").out


def test_two_checks_that_are_not_read_are_not_duplicates():
    checks = [{"type": "telepathy", "value": value} for value in "ab"]
    write_files({"SKILL.md": SKILL, "evals/evals.json": evals(assertions=checks)}, "greet")
    assert of_rule("duplicate", "greet") == []


def test_a_hint_is_marked_and_fails_only_when_asked(cli):
    write_files({"SKILL.md": SKILL, "evals/evals.json": evals(expectations=["Follows references/tone.md"])}, "greet")
    printed = cli("audit", "greet")
    assert (printed.code, cli("audit", "greet", "--fail-on", "weakens").code) == (0, 1)
    assert "missing-reference in eval-0 (rubrics, a hint, not proven)" in printed.out


def test_a_criterion_may_quote_words_that_the_skill_does_not_have():
    sentence = "Tells 'warm words' from 'empty flattery'"
    write_files({"SKILL.md": SKILL, "evals/evals.json": evals(expectations=[sentence])}, "greet")
    assert of_rule("stale-quote", "greet") == []


@pytest.mark.parametrize(
    ("cases", "severity", "outcome"),
    [([], "note", "error"), ([{"id": 1, "prompt": "Hi.", "expectations": ["Is warm"]}], "breaks", "fail")],
)
def test_a_case_that_does_not_load_is_the_authors_fault_only_if_others_in_its_file_do(cases, severity, outcome):
    odd = {"id": 2, "expectations": ["Is warm"]}
    write_files({"SKILL.md": SKILL, "evals/evals.json": json.dumps({"evals": [*cases, odd]})}, "greet")
    result = sj.audit("greet")
    assert (result.findings[0].rule, result.findings[0].severity, result.outcome) == ("load-problem", severity, outcome)


def test_evals_that_name_no_reference_are_not_asked_for_each():
    write_files({"SKILL.md": SKILL, "evals/evals.json": evals(), "manners.md": "Bow."}, "greet")
    assert of_rule("untouched-reference", "greet") == []


@pytest.mark.parametrize("rule", RETIRED_RULES)
def test_a_retired_rule_can_still_be_ignored(same_mistake_thrice, rule):
    assert sj.audit("kit", ignore=[rule]).findings == sj.audit("kit").findings


def test_only_what_the_skill_leads_to_needs_a_case_and_its_line_is_quoted():
    others = ["LICENSE.txt", "CODE_OF_CONDUCT.md", "README.en.md", "docs/history.md", "manners.md", "guest.md"]
    skill = f"{SKILL}See guest.md, LICENSE.txt, CODE_OF_CONDUCT.md and README.en.md.\n"
    suite = evals(expectations=["Follows guest.md"])
    write_files({"SKILL.md": skill, "evals/evals.json": suite, **dict.fromkeys(others, "Text.")}, "greet")
    (finding,) = of_rule("untouched-reference", "greet")
    assert (finding.count, finding.subject.quote) == (1, "Follow manners.md.")


def test_a_folded_description_is_quoted_by_its_first_sentence():
    write_files({"SKILL.md": SKILL, "evals/evals.json": evals()}, "greet")
    (finding,) = of_rule("lopsided", "greet")
    assert (finding.subject.line, finding.subject.quote) == (3, "Greets people by name.")


def test_a_skill_with_evals_in_its_own_folder_is_not_untouched():
    skills = {f"skills/{name}/SKILL.md": SKILL for name in ("wave", "bow")}
    write_files(PLUGIN | skills | {f"skills/{name}/evals/evals.json": evals() for name in ("greet", "wave")}, "kit")
    (finding,) = of_rule("untouched-component", "kit")
    assert (finding.count, finding.message) == (1, "No case names the skill kit:bow.")


def test_a_skill_that_has_only_a_trigger_set_is_not_asked_for_its_references():
    queries = [{"query": "Wave at a guest", "should_trigger": True}, {"query": "Add 2", "should_trigger": False}]
    wave = {"SKILL.md": SKILL, "manners.md": "Bow.", "references/guest.md": "Ada.", "evals/t.json": json.dumps(queries)}
    write_files(PLUGIN | {"skills/greet/evals/evals.json": evals()}, "kit")
    write_files(wave, "kit/skills/wave")
    result = sj.audit("kit")
    assert (result.cases, [each.rule for each in result.findings]) == (3, ["no-examples"])


def test_files_of_one_case_are_counted_together_for_their_skill():
    write_files({"SKILL.md": SKILL, **{f"evals/{name}/evals.json": evals() for name in "abc"}}, "greet")
    assert [each.count for each in of_rule("no-examples", "greet")] == [3]


@pytest.mark.parametrize(("examples", "command"), [({}, "review"), ({"pass": [{"reply": "Hi!"}]}, "label")])
def test_missing_examples_end_with_a_command_that_gets_as_far_as_looking_for_runs(cli, examples, command):
    write_files(PLUGIN, "my kit")
    write_case("a", "Greet Ada.", "my kit/evals", warm=grader_file("The reply is warm.", type="llm"))
    if examples:
        write_files({"my kit/evals/a/examples/warm.yaml": json.dumps(examples)})
    (finding,) = of_rule("no-examples", "my kit")
    words = shlex.split(re.search(r"`skilljudge (.*)`$", finding.fix)[1])
    assert words[:2] == [command, "my kit/evals"]
    assert "results" in cli(*words).err


def test_advice_to_use_the_extra_folder_says_what_the_native_harness_then_does():
    write_files(PLUGIN, "kit")
    write_case("a", "/kit:greet Ada", "kit/evals", fires=grader_file(type="tool_used", tool="Skill"))
    write_case("b", "Greet.", "kit/evals", any=grader_file(type="tool_used", tool="Write|Edit"))
    write_case("c", "Wave.", "kit/evals", kind=grader_file("It is kind.", type="llm", focus="trace"))
    fixes = [each.fix for each in sj.audit("kit").findings if "graders/extra/" in each.fix]
    assert [fix.endswith("The native harness does not score a grader in graders/extra/.") for fix in fixes] == [
        True
    ] * 3


@pytest.mark.slow
def test_the_audit_of_many_skills_fits_on_a_screen(cli):
    for number in range(20):
        files = {
            "SKILL.md": f"{SKILL}Step {number}.",
            "manners.md": "Bow.",
            "evals/evals.json": evals(3, case_set="dev"),
        }
        write_files(files, f"repo/skills/s{number}")
    text = cli("audit", "repo").out
    assert len(text.splitlines()) < 40
    assert [each.count for each in sj.audit("repo").findings if each.rule in ("no-examples", "lopsided")] == [60, 20]


def test_a_reference_is_not_asked_for_because_anothers_name_is_a_word_of_the_evals():
    files = {"SKILL.md": f"{SKILL}See guest.md.", "manners.md": "Bow.", "guest.md": "Ada.", "evals/evals.json": evals()}
    write_files(files, "greet")
    assert of_rule("untouched-reference", "greet") == []


@pytest.mark.parametrize(("second", "count"), [("Is warm", 1), ("Is brief", 0)])
def test_a_prompt_may_be_asked_again_to_check_something_else(second, count):
    cases = [{"id": n, "prompt": "Greet Ada.", "expectations": [each]} for n, each in enumerate(["Is warm", second])]
    write_files({"SKILL.md": SKILL, "evals/evals.json": json.dumps({"evals": cases})}, "greet")
    assert len(of_rule("duplicate", "greet")) == count


def test_criteria_that_only_forbid_are_how_an_evals_json_writes_a_negative_case():
    write_files({"SKILL.md": SKILL, "evals/evals.json": evals(expectations=["Does not greet anyone"])}, "greet")
    assert of_rule("passes-by-doing-nothing", "greet") == []


def test_a_skills_positives_and_negatives_may_be_in_separate_files():
    for name, label in (("yes", True), ("no", False)):
        write_files({"SKILL.md": SKILL, f"evals/{name}.json": json.dumps([{"query": name, "should_trigger": label}])})
    assert (sj.audit(".").cases, of_rule("lopsided", ".")) == (2, [])


def test_a_skill_that_is_only_typed_needs_no_negative():
    skill = grader_file("Greet.", description="Greets.", **{"disable-model-invocation": True})
    write_files({"SKILL.md": skill, "evals/evals.json": evals()}, "greet")
    assert of_rule("lopsided", "greet") == []


def test_a_skill_that_is_a_whole_repository_goes_by_the_name_that_it_declares():
    skill = grader_file("Greet.", name="greet", description="Greets.")
    write_files({"SKILL.md": skill, "evals/evals.json": evals(), ".git/HEAD": ""}, "my-clone")
    assert [each.name for each in sj.audit("my-clone").profiles] == ["greet"]


@needs_shared
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("case-assumed-to-fire", []),
        ("ignored-key-per-case", [("load-warning", "note")]),
        ("matches-fixture-unchanged-guard", []),
        ("missing-skill-xml-name", []),
        ("needs-scaffold-advice-question", []),
    ],
)
def test_a_shared_input_has_no_false_finding(name, expected):
    result = sj.audit(SHARED / "faults/suites" / name)
    found = [(each.rule, each.severity) for each in result.findings if each.severity != "gap"]
    assert (result.outcome, found) == ("pass", expected)


def queries(*verdicts):
    return json.dumps([{"query": f"Request {n}", "should_trigger": each} for n, each in enumerate(verdicts)], indent=1)


@pytest.mark.parametrize(("own", "severity"), [(["ture"], "breaks"), (["greet", "wave", "greet"], "note")])
def test_a_row_that_does_not_load_is_a_slip_but_many_alike_are_another_runners_form(own, severity):
    write_files(PLUGIN | {"evals/triggers.json": queries(True, False, *own)}, "kit")
    assert [each.severity for each in sj.audit("kit").findings if "is not a verdict" in each.message] == [severity]


@pytest.mark.parametrize("names", [("greet", "wave-triggers"), ("first", "second")])
def test_sets_that_may_be_for_different_skills_do_not_disagree(names):
    sets = {f"evals/triggers/{name}.json": queries(verdict) for name, verdict in zip(names, (True, False), strict=True)}
    write_files(PLUGIN | sets | {"skills/wave/SKILL.md": SKILL}, "kit")
    assert (sj.audit("kit").cases, of_rule("disagreeing-labels", "kit")) == (2, [])


def test_a_set_in_a_plugin_is_for_the_skill_that_it_is_named_after():
    sets = {"evals/wave-triggers.json": queries(True), "evals/triggers/wave.json": queries(False)}
    write_files(PLUGIN | sets | {"skills/wave/SKILL.md": SKILL}, "kit")
    assert sj.load_triggers("kit/evals/triggers/wave.json").skill == "wave"
    assert len(of_rule("disagreeing-labels", "kit")) == 1


@pytest.mark.parametrize(("target", "found"), [("trace", 0), ("last_message", 1)])
def test_a_case_that_only_forbids_calls_may_pass_by_doing_nothing(target, found):
    write_files(PLUGIN, "kit")
    no_call = grader_file(type="tool_used", tool="Bash", min=0, max=0)
    no_text = grader_file("mcp__shop__", type="regex", target=target, match="not_contains")
    write_case("unrelated", "Write a poem.", "kit/evals", no_call=no_call, no_text=no_text)
    assert len(of_rule("passes-by-doing-nothing", "kit")) == found


@pytest.mark.parametrize(("forbidden", "severity"), [("todo", "note"), ("TODO", "breaks")])
def test_checks_that_clash_only_because_we_ignore_letter_case_are_our_limit(forbidden, severity):
    checks = [{"type": "contains", "value": "TODO list"}, {"type": "not_contains", "value": forbidden}]
    write_files({"SKILL.md": SKILL, "evals/evals.json": evals(expectations=checks)}, "greet")
    assert [each.severity for each in of_rule("contradiction", "greet")] == [severity]


@pytest.mark.parametrize(("made", "outcome"), [("out", "pass"), ("out/a.md", "pass"), ("outer/a.md", "fail")])
def test_a_name_that_must_exist_may_be_a_folders(made, outcome):
    checks = [{"type": "file_exists", "path": path} for path in ("out", "out/a.md")]
    write_files({"SKILL.md": SKILL, "evals/evals.json": evals(expectations=checks)}, "greet")
    result = sj.grade(sj.load_suite("greet").cases[0], sj.Run.from_reply("Done", files={made: "text"}))
    assert (result.verdicts[0].outcome, of_rule("unmakeable-file", "greet")) == (outcome, [])


@pytest.mark.parametrize(
    ("checks", "count"),
    [
        ([{"type": "contains", "value": "guest"}], 2),
        ([{"type": "regex", "pattern": "Welcome|Greet"}, {"type": "not_contains", "value": "Bye"}], 2),
        ([{"type": "contains", "value": "guest"}, {"type": "contains", "value": "Welcome"}], 0),
        ([{"type": "contains", "value": "guest"}, "Is warm"], 0),
        ([{"type": "regex", "pattern": "guest|^$"}], 0),
    ],
)
def test_a_case_that_its_own_prompt_passes_is_found_by_grading_that(checks, count):
    write_files({"SKILL.md": SKILL, "evals/evals.json": evals(2, expectations=checks)}, "greet")
    found = of_rule("passes-by-repeating-prompt", "greet")
    assert [(each.severity, each.basis, each.count) for each in found] == [("weakens", "proven", count)][:count]


@pytest.mark.parametrize(("cases", "rule"), [(2, "missing-file"), (3, "unshipped-input")])
def test_a_bare_name_that_case_after_case_gives_is_the_users_own_file(cases, rule):
    write_files({"SKILL.md": SKILL, "evals/evals.json": evals(cases, files=["settings.yml"])}, "greet")
    assert [each.rule for each in sj.audit("greet").findings if "settings.yml" in each.message] == [rule]


@pytest.mark.parametrize(
    ("keys", "severity"),
    [
        ({"prompt": None}, "note"),
        ({"prompt": ""}, "note"),
        ({"command": "make check"}, "note"),
        ({"promt": "Greet Bo."}, "breaks"),
        ({}, "breaks"),
    ],
)
def test_a_case_with_no_prompt_breaks_only_if_that_looks_like_a_slip(keys, severity):
    cases = [{"prompt": "Greet Ada.", "expectations": ["Is warm"]}, {"expectations": ["Is brief"], **keys}]
    write_files({"SKILL.md": SKILL, "evals/evals.json": json.dumps({"evals": cases})}, "greet")
    assert {each.severity for each in sj.audit("greet").findings} - {"gap"} == {severity}
    with pytest.raises(sj.LoadError):
        sj.load_suite("greet")


def test_a_table_of_prose_about_queries_is_our_limit():
    rows = "".join(f"| Request {n} | It helps, in way {n} of several. |\n" for n in range(3))
    write_files({"SKILL.md": SKILL, "evals/trigger-cases.md": f"| Query | Expected |\n|---|---|\n{rows}"}, "greet")
    result = sj.audit("greet")
    assert (result.outcome, {each.severity for each in result.findings}) == ("error", {"note"})


@pytest.mark.parametrize("document", [{"skill": "greet", "routing": LISTS}, {"trigger": LISTS}])
def test_the_key_of_one_skills_queries_is_not_taken_for_a_skills_name(document):
    write_files(PLUGIN | {"skills/greet/evals/evals.json": json.dumps(document)}, "kit")
    assert (sj.audit("kit").cases, of_rule("missing-skill", "kit")) == (2, [])


@pytest.mark.parametrize(("name", "severity"), [("greeter", "weakens"), ("deploy", "gap")])
def test_a_name_like_none_of_a_plugins_skills_may_be_another_plugins(name, severity):
    write_files(PLUGIN | {"evals/evals.json": evals(expected_skill=name)}, "kit")
    assert [each.severity for each in of_rule("missing-skill", "kit")] == [severity]


@pytest.mark.parametrize(("name", "found"), [("greet", 0), ("welcome", 1)])
def test_a_fixture_may_be_named_by_its_path_in_the_installed_skill(name, found):
    suite = evals(files=[f".agents/skills/{name}/evals/files/guests.txt"])
    write_files({"SKILL.md": SKILL, "evals/evals.json": suite, "evals/files/guests.txt": "Ada"}, "greet")
    assert len(of_rule("missing-file", "greet")) == found


@pytest.mark.parametrize(("text", "outcome"), [("evals/evals.json", "pass"), ("gone/evals.json", "fail")])
def test_a_link_that_git_wrote_as_text_is_named_and_is_no_damaged_suite(text, outcome):
    write_files({"SKILL.md": SKILL, "evals/evals.json": evals(), "evals.json": text}, "greet")
    result = sj.audit("greet")
    assert (result.outcome, any("is a link to" in each for each in result.warnings)) == (outcome, outcome == "pass")


def test_retired_evals_are_named_and_not_audited():
    retired = {"archive/wave/SKILL.md": SKILL, "archive/wave/evals/evals.json": '{"evals": ['}
    write_files(PLUGIN | retired | {"evals/evals.json": evals()}, "kit")
    result = sj.audit("kit")
    assert (result.outcome, sum("archive was left out" in each for each in result.warnings)) == ("pass", 1)
    assert sj.audit("kit/archive").outcome == "fail"


@pytest.mark.parametrize(("commands", "found"), [({".claude/commands/greeter.md": "Use greet."}, 0), ({}, 1)])
def test_a_typed_command_may_be_the_projects_own(commands, found):
    skill = {
        ".claude/skills/greet/SKILL.md": SKILL,
        ".claude/skills/greet/evals/evals.json": evals(prompt="/greeter Ada"),
    }
    write_files(skill | commands, "project")
    assert len(of_rule("missing-skill", "project")) == found


@pytest.mark.parametrize("key", ["evaluations", "behavior_evals"])
def test_cases_are_read_under_other_usual_keys(key):
    write_files({"SKILL.md": SKILL, "evals/evals.json": evals(2).replace('"evals"', f'"{key}"')}, "greet")
    assert len(sj.load_suite("greet").cases) == 2
