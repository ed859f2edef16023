import json
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.testing import ScriptedJudge
from tests.support.build import call, stream, write_call

TEST = {"name": "Prompt: a", "type": "skill-prompt", "promptFile": "prompt.md", "expect": [{"result-contains": "x"}]}
RUBRIC = """# Quality
### Presence
- One
  - [required] Two
    and its continuation
* Dropped
## File: out/plan.md
### Absence
- Three
"""


@pytest.fixture
def load(write):
    def load(*tests, plugins=("kit",), **changes):
        document = json.dumps({"plugins": plugins, "tests": tests or [{**TEST, **changes}]}, indent=1)
        parts = {"prompts/prompt.md": "Go.\n", "prompts/empty.md": " ", "rubrics/r.md": RUBRIC, "rubrics/no.md": "* a"}
        write({"kit/plugin.json": "{}", **{f"evals/s/{k}": v for k, v in {**parts, "tests.json": document}.items()}})
        return sj.load_suite("evals/s")

    return load


def graded(suite, *calls, reply="Done.", judge=False):
    Path("run.jsonl").write_text(stream(*calls, reply=reply))
    return sj.grade(suite.cases[0], sj.load_run("run.jsonl"), judge=judge)


def test_a_test_becomes_a_case(load, write):
    write({"evals/s/scaffolds/app/prompt.md": "A fixture."})
    suite = load(scaffold="app")
    [case] = suite.cases
    assert (case.name, case.prompt, case.model, case.tags) == ("Prompt: a", "Go.", "sonnet", ["skill-prompt"])
    assert (case.input_files, suite.subject, suite.warnings) == ({".": Path("scaffolds/app")}, Path("kit"), ())
    assert case.locate(case.plugins[0]).samefile("kit")
    assert case.origin.prompt.path == Path("evals/s/prompts/prompt.md")
    assert sj.load_suite("evals").cases == suite.cases


def test_an_agent_prompt_starts_with_an_order_to_use_the_agent(load):
    assert load(type="agent-prompt", agentFile="kit:a").cases[0].prompt == "Have the kit:a agent do this:\n\nGo."


@pytest.mark.parametrize(
    ("reply", "contains", "lacks"),
    [("is a.(b)|c", "pass", "fail"), ("A.(b)|c", "fail", "pass"), ("axb c\n\nd", "fail", "pass"), ("", "fail", "fail")],
)
def test_result_checks_are_literal_and_both_fail_on_an_empty_reply(load, reply, contains, lacks):
    suite = load(expect=[{"result-contains": "a.(b)|c"}, {"result-does-not-contain": "a.(b)|c"}])
    assert [verdict.outcome for verdict in graded(suite, reply=reply).verdicts] == [contains, lacks]


@pytest.mark.parametrize(
    ("expectation", "made", "outcome"),
    [
        ({"skill-call": True}, call("Skill", skill="kit:s"), "pass"),
        ({"skill-call": True}, call("Skill", skill="kit:s", error=True), "fail"),
        ({"skill-call": True}, call("Skill", skill="other:s"), "fail"),
        ({"skill-call": False}, call("Skill", skill="kit:s"), "fail"),
        ({"skill-call": {"skill": "kit:t", "expected": False}}, call("Skill", skill="kit:s"), "pass"),
        ({"agent-call": True}, call("Agent", subagent_type="kit:a"), "pass"),
        ({"agent-call": True}, call("Agent", subagent_type="kit:a", error=True), "fail"),
        ({"agent-call": {"agent": "kit:b", "expected": True}}, call("Agent", subagent_type="kit:a"), "fail"),
    ],
)
def test_call_checks(load, expectation, made, outcome):
    assert graded(load(skillFile="kit:s", agentFile="kit:a", expect=[expectation]), made).outcome == outcome


def test_a_rubric_is_read_by_skillwalkers_rules(load):
    suite = load(expect=[{"llm-judge": {"rubricFile": "r.md"}}])
    [case] = suite.cases
    criteria = [(each.text, each.section, each.required) for each in case.graders[0].criteria]
    assert criteria == [("One", None, False), ("[required] Two", None, False), ("Three", "out/plan.md", False)]
    assert [place.line for place in case.origin.criteria["llm-judge"]] == [3, 4, 9]
    assert [warning.line for warning in suite.warnings] == [5, 6]


@pytest.mark.parametrize(
    ("vote", "calls", "threshold", "score", "outcome"),
    [
        ("partial", [write_call("out/plan.md", "x")], 0.5, 0.5, "pass"),
        ("partial", [write_call("out/plan.md", "x")], 0.6, 0.5, "fail"),
        ("pass", [], 0.6, 2 / 3, "pass"),
        ("pass", [], 1, 2 / 3, "fail"),
    ],
)
def test_partial_earns_half_and_a_missing_file_nothing(load, vote, calls, threshold, score, outcome):
    suite = load(expect=[{"llm-judge": {"rubricFile": "r.md", "threshold": threshold}}])
    result = graded(suite, *calls, judge=ScriptedJudge(vote))
    assert (result.verdicts[0].score, result.outcome) == (pytest.approx(score), outcome)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"plugins": []}, "tests.json:2: `plugins` is not a list of names"),
        ({"name": ""}, "tests.json:7: `name` is empty"),
        ({"type": "skill-promt"}, "tests.json:8: .*Did you mean `skill-prompt`"),
        ({"promptFile": "gone.md"}, "tests.json:9: .*no such file"),
        ({"promptFile": "../../../kit/plugin.json"}, "tests.json:9: .*outside the suite"),
        ({"promptFile": "empty.md"}, "empty.md:1: The prompt is empty"),
        ({"scaffold": "../../.."}, "outside the suite"),
        ({"type": "skill-call"}, "needs `skillFile`"),
        ({"type": "agent-prompt"}, "needs `agentFile`"),
        ({"skillFile": "skills/a/SKILL.md"}, "Write `plugin:name`"),
        ({"expect": []}, "tests.json:10: The test has no list"),
        ({"expect": [{"result-contains": "a", "skill-call": True}]}, "tests.json:11: .*with one key"),
        ({"expect": [{"result-contain": "a"}]}, "tests.json:12: .*Did you mean `result-contains`"),
        ({"expect": [{"result-does-not-contain": ""}]}, "is empty"),
        ({"expect": [{"agent-call": False}]}, "Add `agentFile`"),
        ({"expect": [{"skill-call": {"skill": "kit:s"}}]}, "`expected` must be true or false"),
        ({"expect": [{"skill-call": {"skill": "s", "expected": True}}]}, "tests.json:13: `skill` cannot be"),
        ({"expect": [{"llm-judge": {"rubricFile": "gone.md"}}]}, "no such file"),
        ({"expect": [{"llm-judge": {"rubricFile": "no.md"}}]}, "no.md:1: The rubric has no criterion"),
        ({"expect": [{"llm-judge": {"rubricFile": "r.md", "threshold": 80}}]}, "tests.json:14: `threshold` cannot"),
        ({"name": None, "model": 4}, r"`name` is missing.*\n.*`model` must be text"),
    ],
)
def test_what_skillwalker_refuses_is_a_problem(load, changes, message):
    with pytest.raises(sj.LoadError, match=message):
        load(**changes)


def test_a_missing_scaffold_a_shared_prompt_and_an_unknown_key_only_warn(load):
    suite = load({**TEST, "scaffold": "gone"}, {**TEST, "name": "b", "modle": "opus"})
    assert len(suite.cases) == 2
    for warning, words in zip(suite.warnings, ["no scaffold", "Did you mean `model`", "used on line 9"], strict=True):
        assert words in str(warning)
