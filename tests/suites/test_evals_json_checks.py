import json
import random
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.suites.editing.expectations import expectations_slot
from skilljudge.suites.editing.graders import grader_text
from skilljudge.suites.editing.text import UnsafeEditError
from skilljudge.testing import ScriptedJudge
from tests.support.build import stream

CASE = {"prompt": "Greet Ada.", "expectations": ["Greets Ada"]}


def only(check):
    return {"prompt": "Greet Ada.", "assertions": [check]}


def texts(case):
    return {each.name: [c.text for c in each.criteria] for each in case.graders if each.type == "rubric"}


@pytest.mark.parametrize(
    ("check", "passes", "fails"),
    [
        ({"type": "contains", "value": "a.b"}, "x a.b", "x A.B or axb"),
        ({"type": "contains", "value": 42, "description": "Gives the number"}, "42", "41"),
        ({"type": "contains", "value": "ada", "case_sensitive": False}, "Ada", "Bo"),
        ({"type": "icontains", "value": "ada"}, "Ada", "Bo"),
        ({"assertion": "Names Ada", "check": "substring", "value": "Ada"}, "Ada", "Bo"),
        ({"type": "output_contains", "values": ["Ada", "Bo"]}, "Bo, Ada", "Ada"),
        ({"type": "containsAny", "value": ["Ada", "Bo"]}, "Bo", "Cy"),
        ({"type": "not-contains", "value": ["sorry", "oops"]}, "Hello", "Sorry"),
        ({"type": "not_contains", "value": "TODO", "ignore_case": False}, "todo", "TODO"),
        ({"type": "contains", "value": "sorry", "negate": True}, "Hello", "sorry"),
        ({"type": "regex", "pattern": "(?i)^hello"}, "Hello", "Oh, hello"),
        ({"type": "not_regex", "value": r"\d"}, "none", "1"),
        ({"type": "equals", "expected": "Hi"}, "Hi\n", "Hi there"),
        ({"type": "starts_with", "value": "Hi", "target": "output"}, "Hi there", "Oh Hi"),
        ({"type": "ends_with", "value": "!"}, "Hi!", "Hi! there"),
        ({"contains": "Ada", "not_contains": "Bo"}, "Ada", "Ada and Bo"),
        ({"text": "Greets someone", "check": {"contains_any": ["Ada", "Bo"]}}, "Bo", "Cy"),
        ({"matches_any": ["(?i)^ada", "Bo$"]}, "ADA!", "bo"),
        ({"matches_all": ["^Ada", "Bo$"]}, "Ada, Bo", "Ada"),
    ],
)
def test_a_typed_check_with_a_value_needs_no_judge(load, check, passes, fails):
    suite = load(only(check))
    outcomes = [sj.grade(suite.cases[0], sj.Run.from_reply(reply), judge=False).outcome for reply in (passes, fails)]
    assert (outcomes, suite.warnings) == (["pass", "fail"], ())


@pytest.mark.parametrize(
    ("check", "outcome"),
    [
        ({"type": "tool_use", "value": "Read"}, "fail"),
        ({"type": "tool_not_used", "tool": "Read"}, "pass"),
        ({"type": "file_exists", "path": "a.md"}, "pass"),
        ({"type": "file_exists", "value": "b.md"}, "fail"),
        ({"type": "file_not_exists", "path": "a.md"}, "fail"),
        ({"type": "file_contains", "path": "a.md", "value": "Ada"}, "pass"),
        ({"type": "not_contains", "file": "*.md", "value": "Ada"}, "fail"),
    ],
)
def test_a_typed_check_may_be_about_a_file_or_a_tool(load, write, check, outcome):
    write({"r/trace.jsonl": stream(), "r/workspace/a.md": "Ada"})
    assert sj.grade(load(only(check)).cases[0], sj.load_run("r"), judge=False).outcome == outcome


@pytest.mark.parametrize(
    "case",
    [
        only({"type": "contains", "value": "Ada", "invert": True}),
        only({"type": "contains", "value": "Ada", "min_count": 2}),
        only({"type": "contains", "value": "Ada", "expected": False}),
        only({"type": "contains", "value": "Ada", "target": "stderr"}),
        only({"type": "contains", "value": "Ada", "kind": "negative"}),
        only({"type": "contains", "value": "Ada", "negate": "true"}),
        only({"type": "contains", "value": {"name": "Ada"}}),
        only({"type": "never_contains", "value": "Ada"}),
        only({"type": "not_contains", "value": "Ada", "negate": True}),
        only({"type": "not_contains_all", "value": ["Bo", "Cy"]}),
        only({"type": "not_regex", "value": "/ada/i"}),
        only({"type": "file_contains", "value": "Ada"}),
        only({"type": "file_not_exists", "path": "{outputs}/a.md"}),
        only({"type": "script", "command": "pytest", "description": "The tests pass"}),
        {**CASE, "anti_assertions": [{"type": "contains", "value": "Ada"}]},
        {**CASE, "assertions": {"fail_if": [{"type": "contains", "value": "Ada"}]}},
        {**CASE, "turns": [{"user": "And Bo?"}]},
        {"prompt": "Greet Ada.", "limit": 30},
        {"prompt": "Greet Ada.", "manner": "curt"},
        {**CASE, "quality_checks": ["lint"]},
        only({"type": "matches_any", "value": ["(a)\\1", "(b)\\1"]}),
        only({"text": "Greets", "check": {"contains": "Ada", "at_least": 2}}),
        {"turns": ["Greet Ada.", "And Bo."], "expectations": ["Greets both"]},
        {**CASE, "rubric": "rubrics/tone.md"},
        only({"type": "tool_not_used", "value": "shell"}),
        only({"type": "tool_not_used", "value": "Task"}),
        only({"type": "regex", "value": "/ada/i"}),
        only({"type": "file_not_exists", "path": "[0-9]*.md"}),
        only({"type": "tool_not_used", "value": "mcp__github"}),
        only({"type": "not_contains", "value": "Bo", "source": "report.md"}),
        only({"type": "contains", "value": "Ada", "metadata": {"negate": True}}),
        only({"text": "Names Ada", "metadata": {"polarity": "negative"}}),
    ],
)
def test_a_check_that_is_not_understood_whole_never_passes_and_is_our_limit(load, case):
    suite = load(case)
    assert sj.grade(suite.cases[0], sj.Run.from_reply("Ada"), judge=ScriptedJudge()).outcome == "error"
    assert suite.cases[0].graders[-1].not_read
    assert [warning.rule for warning in suite.warnings] == ["unchecked"]


def test_a_forbidden_name_may_be_a_folders(load, write):
    write({"r/trace.jsonl": stream(), "r/workspace/build/a.o": "x"})
    [case] = load(only({"type": "file_not_exists", "path": "build"})).cases
    assert sj.grade(case, sj.load_run("r"), judge=False).outcome == "fail"


def test_text_that_looks_like_a_pattern_is_text_to_the_audit_too(load):
    suite = load(only({"type": "contains", "value": "/api/i"}))
    assert sj.grade(suite.cases[0], sj.Run.from_reply("GET /api/i"), judge=False).outcome == "pass"
    assert sj.audit(suite).outcome == "pass"


def test_a_sentence_under_two_keys_is_one_criterion(load):
    [case] = load({**CASE, "assertions": [{"text": "Greets Ada"}, "Is brief"]}).cases
    assert texts(case) == {"expectations": ["Greets Ada", "Is brief"]}


@pytest.mark.parametrize(
    ("own", "top"),
    [
        ({"metadata": {"assertions": ["No swearing"]}}, {}),
        ({"scoring": {"fail_if": ["No swearing"]}}, {}),
        ({"expectations": [], "expected_output": "A greeting", "ground_truth": "No swearing"}, {}),
        ({}, {"global_must_not_contain": ["No swearing"]}),
        ({}, {"shared_rules": ["No swearing"]}),
        ({}, {"global": {"checks": ["No swearing"]}}),
        ({}, {"metadata": {"forbidden": ["No swearing"]}}),
        ({"expectations": ["warm"]}, {"assertions": [{"id": "warm", "text": "Is warm"}, "No swearing"]}),
    ],
)
def test_a_check_is_not_dropped_for_where_it_stands(load, own, top):
    assert "No swearing" in str(texts(load(CASE | own, **top).cases[0]))


def test_two_checks_with_one_id_never_pass(load):
    shared = [{"id": "warm", "text": "Is warm"}, {"id": "warm", "text": "Is brief"}]
    assert load(only("warm"), assertions=shared).cases[0].graders[-1].not_read


def test_a_second_prompt_is_named_as_ignored(load):
    assert [each.message for each in load({**CASE, "question": "And Bo?"}).warnings] == ["`question` is ignored."]


def test_a_case_with_no_check_is_not_our_limit(load):
    suite = load({"prompt": "Greet Ada."})
    assert (suite.cases[0].graders[0].not_read, suite.warnings[0].rule) == (False, "no-grader")


@pytest.mark.parametrize(
    "fields", [{"discriminating": True}, {"negate": True}, {"type": "verboten"}, {"type": "absence"}, {"max": 2}]
)
def test_the_judge_sees_the_fields_beside_a_sentence(load, fields):
    suite, judge = load(only({"id": "a", "text": "Greets Ada", **fields})), ScriptedJudge()
    assert texts(suite.cases[0]) == {"expectations": [f"Greets Ada [fields: {json.dumps(fields)}]"]}
    assert sj.grade(suite.cases[0], sj.Run.from_reply("Hi"), judge=judge, votes=1).outcome == "pass"
    assert "marks the behaviour as unwanted" in repr(judge.requests[0])
    assert not suite.warnings


@pytest.mark.parametrize(
    "check",
    [{"desc": "Greets Ada", "type": "bool"}, {"type": "llm-rubric", "value": "Greets Ada"}, {"name": "Greets Ada"}],
)
def test_other_ways_to_write_a_sentence_give_the_same_grader(load, check):
    assert load(only(check)).cases[0].graders == load(CASE).cases[0].graders


@pytest.mark.parametrize(
    "keys",
    [{"expected_script": "a.py"}, {"conditions": ["Is brief"]}, {"asertions": "Brief"}, {"limit": 0}, {"odd": True}],
)
def test_an_unknown_key_that_may_be_a_check_goes_to_the_judge_in_a_rubric_of_its_own(load, keys):
    [case] = load({**CASE, **keys}).cases
    assert json.dumps(keys) in texts(case)["other-keys"][0]
    assert case.graders[0].fingerprint == load(CASE).cases[0].graders[0].fingerprint


@pytest.mark.parametrize(
    "top", [{"assertions": ["Is brief"]}, {"global_assertions": "Is brief"}, {"defaults": {"checks": ["Is brief"]}}]
)
def test_the_checks_of_a_file_apply_to_each_case(load, top):
    own, bare = load(CASE, {"prompt": "Greet Bo."}, **top).cases
    assert texts(own) == {"expectations": ["Greets Ada"], "shared-expectations": ["Is brief"]}
    assert [grader.name for grader in bare.graders] == ["shared-expectations"]


def test_checks_that_cases_ask_for_by_id_apply_only_to_those_cases(load):
    defined = [{"id": "brief", "text": "Is brief"}, {"id": "kind", "text": "Is kind"}]
    suite = load(only("brief"), CASE, assertions=defined)
    first, second = suite.cases
    assert [warning.message for warning in suite.warnings] == ["No case lists this check's id, so it is not made."]
    assert (texts(first), texts(second)) == ({"expectations": ["Is brief"]}, {"expectations": ["Greets Ada"]})


def test_tuning_keeps_the_fields_of_a_sentence_and_leaves_shared_checks_alone(load):
    [case] = load(only({"text": "Is rude", "negate": True}), assertions=["Is brief"]).cases
    slot = expectations_slot(Path("evals.json").read_text(), 0)
    edited = slot.replaced('- Is curt [fields: {"negate": true}]')
    assert json.loads(edited)["evals"][0]["assertions"] == [{"text": "Is curt", "negate": True}]
    with pytest.raises(UnsafeEditError):
        slot.replaced("- Is curt")
    with pytest.raises(sj.UsageError, match="by hand"):
        grader_text(case, "shared-expectations")


def test_no_mix_of_keys_and_values_crashes_the_reader(load):
    rng = random.Random(18)
    keys = ["type", "check", "text", "value", "path", "negate", "flags", "target", "id", "contains", "expected", "x"]
    atoms = ["contains", "regex", "file_exists", "tool_use", "llm", "Is brief", "(", "", " ", "\ud800", 0, True, None]

    def value(depth):
        if depth and rng.random() < 0.5:
            return {key: value(depth - 1 if rng.random() < 0.3 else 0) for key in rng.sample(keys, rng.randint(1, 3))}
        return [value(depth - 1) for _ in range(2)] if depth and rng.random() < 0.7 else rng.choice(atoms)

    cases = [{"prompt": "Hi", "assertions": value(2), rng.choice(keys): value(2)} for _ in range(300)]
    assert all(case.graders for case in load(*cases, checks=value(2)).cases)
