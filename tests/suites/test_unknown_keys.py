import json

import pytest

import skilljudge as sj
from skilljudge.suites.editing.graders import grader_text
from skilljudge.testing import ScriptedJudge

CASE = {"prompt": "Greet Ada.", "expectations": ["Greets Ada"]}
QUERY = {"query": "Greet Bo", "should_trigger": True}


def criteria(case):
    return {each.name: [c.text for c in each.criteria] for each in case.graders if each.type == "rubric"}


def outcome_with_a_judge_that_passes_all(suite):
    return sj.grade(suite.cases[0], sj.Run.from_reply("Hi"), judge=ScriptedJudge()).outcome


@pytest.mark.parametrize(
    "keys", [{"polarity": "negative"}, {"should_pass": False}, {"shouldFail": "yes"}, {"Expected failure": 1}]
)
def test_a_key_that_may_reverse_the_checks_never_passes_wherever_it_stands(load, keys):
    suites = [load(CASE | keys), load(CASE | {"metadata": keys}), load(CASE, **keys), load(CASE, defaults=keys)]
    assert [outcome_with_a_judge_that_passes_all(suite) for suite in suites] == ["error"] * 4
    assert all(suite.cases[0].graders[-1].not_read for suite in suites)


@pytest.mark.parametrize(
    "keys",
    [{"difficulty": "hard"}, {"complexity": 3}, {"testType": "unit"}, {"polarity": "Positive"}, {"should_pass": True}],
)
def test_a_known_label_or_a_switch_that_is_off_changes_nothing(load, keys):
    suite = load(CASE | keys)
    assert (suite.cases[0].graders, suite.warnings) == (load(CASE).cases[0].graders, ())


@pytest.mark.parametrize(
    "keys",
    [
        {"passage": "intro"},
        {"checkout": "main"},
        {"minister": "health"},
        {"server": "staging"},
        {"holdout": "first"},
        {"场景": "问候"},
        {"timeout_seconds": 30},
        {"context": "The guest has only just come in."},
    ],
)
def test_a_few_words_or_another_runners_setting_are_ignored_whatever_the_key_sounds_like(load, keys):
    suite = load(CASE | keys)
    assert suite.cases[0].graders == load(CASE).cases[0].graders
    assert [warning.message for warning in suite.warnings] == [f"`{next(iter(keys))}` is ignored."]


@pytest.mark.parametrize(
    "keys",
    [
        {"expected_tool": "Bash"},
        {"expectd": "Bash"},
        {"expectedFramework": "React"},
        {"must_cite": "RFC 9110"},
        {"final answer": "Paris"},
        {"expect": "fail"},
        {"works": "false"},
        {"要求": "回答必须使用客人的全名并且保持简短"},
    ],
)
def test_a_known_check_or_a_value_that_is_no_label_goes_to_the_judge(load, keys):
    for suite in load(CASE | keys), load(CASE, defaults=keys):
        assert json.dumps(keys, ensure_ascii=False) in criteria(suite.cases[0])["other-keys"][0]


def test_checks_under_the_key_of_a_setting_are_not_ignored(load):
    [case] = load(CASE | {"scenario": {"assertions": ["Is brief"]}}).cases
    assert "Is brief" in criteria(case)["other-keys"][0]


def test_the_user_is_told_once_for_a_file(load):
    suite = load(*({**CASE, "owner": "docs", "wave": "two", "limit": 3} for _ in range(5)), method="by hand")
    assert [warning.message for warning in suite.warnings] == [
        "`method`, `owner`, `wave` are ignored.",
        "skilljudge does not read `limit`, so the judge is asked whether the work agrees.",
    ]


def test_further_lists_of_checks_get_rubrics_of_their_own(load):
    lists = {"required": ["Ada", {"regex": "!$"}], "anti_expectations": ["Swears"], "qualityChecks": ["Is brief"]}
    suite = load(CASE | lists, {"prompt": "Greet Bo.", "must_include": ["Bo"]})
    first, second = suite.cases
    assert list(criteria(first).values()) == [
        ["Greets Ada"],
        ["Required: Ada"],
        ["Must not happen: Swears"],
        ["Is brief"],
    ]
    assert (criteria(second), suite.warnings) == ({"must-include": ["Required: Bo"]}, ())
    assert outcome_with_a_judge_that_passes_all(suite) == "fail"
    with pytest.raises(sj.UsageError, match="by hand"):
        grader_text(first, "required")
    assert first.graders[0].fingerprint == load(CASE).cases[0].graders[0].fingerprint


def test_prompts_with_a_typed_expected_value_are_cases(write):
    write({"evals.json": json.dumps({"prompts": [{"input": "Hi", "expected": {"type": "regex", "value": "^Hello"}}]})})
    [case] = sj.load_suite("evals.json").cases
    assert [sj.grade(case, sj.Run.from_reply(r), judge=False).outcome for r in ("Hello", "Oh")] == ["pass", "fail"]


def test_queries_with_checks_and_no_verdict_are_cases(write):
    write({"a.json": json.dumps({"cases": [{"query": "Hi", "assert": ["Greets back"], "assert_not": ["Swears"]}]})})
    assert list(criteria(sj.load_suite("a.json").cases[0])) == ["expectations", "assert-not"]


@pytest.mark.parametrize(
    "document",
    [
        {"cases": [{"prompt": "Hi", "expected_trigger": True}, {"prompt": "Add", "expected_trigger": False}]},
        {"prompts": [{"prompt": "Hi", "expected": "should_activate"}, {"prompt": "Add", "expected": "no"}]},
        {"evals": [CASE], "trigger": {"positive": [{"prompt": "Hi"}], "negative": ["Add"]}},
    ],
)
def test_other_ways_to_write_a_verdict(write, document):
    write({"a.json": json.dumps(document)})
    assert [(q.query, q.should_trigger) for q in sj.load_triggers("a.json").queries] == [("Hi", True), ("Add", False)]


def test_the_columns_of_a_trigger_set_that_are_not_read_are_named_once(write):
    write({"a.json": json.dumps([{**QUERY, "split": "train", "_mine": 1, "tools": ["Bash"], "tone": "warm"}])})
    [warning] = sj.load_triggers("a.json").warnings
    assert warning.message.startswith("`tools`, `tone` are not checked")


def test_a_query_whose_verdict_may_be_reversed_does_not_load(write):
    negative = {"query": "Add", "should_trigger": False, "polarity": "negative"}
    write({"a.json": json.dumps([negative]), "b.json": json.dumps([{**QUERY, "polarity": "negative"}])})
    assert not sj.load_triggers("a.json").warnings
    with pytest.raises(sj.LoadError, match="may reverse"):
        sj.load_triggers("b.json")


def test_a_slip_in_the_verdicts_key_is_still_a_problem_in_a_trigger_set(write):
    write({"a.json": json.dumps([{"query": "Hi", "shuld_trigger": True}])})
    with pytest.raises(sj.LoadError, match="no verdict"):
        sj.load_triggers("a.json")


def test_a_suite_that_keeps_its_last_grades_is_still_a_suite(write):
    write({"a.json": json.dumps([{"prompt": "Hi", "assertions": [{"text": "Greets back", "passed": True}]}])})
    assert criteria(sj.load_suite("a.json").cases[0]) == {"expectations": ["Greets back"]}


def test_only_the_two_exact_headings_label_a_list(write):
    write({"a.md": "## Should trigger\n- Hi\n## Should not trigger\n- Add\n## Should trigger - only in French\n- Yo"})
    triggers = sj.load_triggers("a.md")
    assert [query.query for query in triggers.queries] == ["Hi", "Add"]
    assert [(warning.line, "is not read" in warning.message) for warning in triggers.warnings] == [(6, True)]
