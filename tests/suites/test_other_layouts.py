import json

import pytest

import skilljudge as sj

CASE = {"id": 1, "prompt": "Greet Ada.", "expectations": ["Greets Ada"]}
SKILL = "---\nname: greeter\ndescription: Greets people.\n---\nGreet them."
LISTS = {"should_trigger": ["Greet Bo"], "should_not_trigger": ["Add 2 and 2"]}
ROWS = [{"query": "Greet Bo", "should_trigger": True}, {"query": "Add 2 and 2", "should_trigger": False}]


@pytest.mark.parametrize("layout", ["evals/{}/eval.json", "evals/{}.json"])
def test_a_folder_with_one_case_to_a_file_is_one_suite(write, layout):
    write({"SKILL.md": SKILL, "evals/triggers.json": json.dumps(ROWS)})
    write({layout.format(name): json.dumps(CASE) for name in "ab"})
    cases = sj.load_suite(".").cases
    assert [case.name for case in cases] == ["a", "b"]
    assert cases[0].origin.examples != cases[1].origin.examples


@pytest.mark.parametrize("damaged", ['{"prompt": "Hi",', '{"expectations": ["Greets"], "promt": "Hi"}'])
def test_a_damaged_case_file_is_not_dropped(write, damaged):
    write({"evals/a/eval.json": json.dumps(CASE), "evals/b/eval.json": json.dumps(CASE), "evals/c/eval.json": damaged})
    with pytest.raises(sj.LoadError, match=r"c.eval\.json"):
        sj.load_suite("evals")


@pytest.mark.parametrize("queries", [{"trigger_evals": LISTS}, {"queries": ROWS}, LISTS])
def test_a_file_may_hold_cases_and_queries(write, queries):
    write({"greeter.json": json.dumps({"skill": "greeter", "output_evals": [CASE], **queries})})
    suite, triggers = sj.load_suite("greeter.json"), sj.load_triggers("greeter.json")
    assert [[grader.type for grader in case.graders] for case in suite.cases] == [["rubric"], *[["skill_used"]] * 2]
    assert [(query.should_trigger, query.skill) for query in triggers.queries] == [(True, None), (False, None)]
    assert not suite.warnings


def test_queries_with_a_list_of_what_is_expected_are_cases(write):
    write({"a.json": json.dumps({"evals": [{"query": "Greet Ada", "expected": ["hello", "Ada"]}]})})
    [criterion] = sj.load_suite("a.json").cases[0].graders[0].criteria
    assert criterion.text.endswith("expected output: hello; Ada")


def test_queries_may_be_listed_under_two_headings(write):
    text = '## Should trigger\n### Direct\n1. "Greet\n   Bo" (easy)\n'
    write({"cases.md": text + "## 2. Should-NOT-trigger (sums)\n- Add\n## Notes\n- Old"})
    assert [(q.query, q.should_trigger) for q in sj.load_triggers("cases.md").queries] == [
        ("Greet Bo", True),
        ("Add", False),
    ]


def test_a_target_is_the_rows_skill_only_if_there_is_such_a_skill(write):
    rows = [{**ROWS[0], "target": "greeter"}, {**ROWS[1], "target": "linux"}]
    write({".claude-plugin/plugin.json": '{"name": "p"}', "skills/greeter/SKILL.md": SKILL})
    write({"evals/triggers.json": json.dumps(rows)})
    triggers = sj.load_triggers("evals/triggers.json")
    assert [query.skill for query in triggers.queries] == ["greeter", None]
    assert '"linux" is ignored' in triggers.warnings[0].message


@pytest.mark.parametrize(
    ("file", "text", "name"),
    [
        ("evals/a/criteria.json", '{"checklist": [{"name": "a", "max_score": 1}]}', "Tessl"),
        ("eval.yaml", "skill: greeter\ntasks: ['tasks/*.yaml']", "waza"),
        ("promptfooconfig.yaml", "prompts: [Hi]", "promptfoo"),
        ("evals/EVAL.yaml", "tests:\n- {id: a, input: Hi, criteria: Greets}", "AgentV"),
        ("evals/mine.yml", "- {prompt: Hi, want: Hello}", "evals in YAML"),
        ("evals/triggers.md", "# Should-trigger probes\n- Hi\n# Should-not-trigger probes\n- Add", "not exactly"),
        ("evals/mine.json", '{"probes": [{"prompt": "Hi"}]}', "evals for another runner"),
        ("evals/search.json", '[{"query": "Hi", "relevant_pages": [1]}]', "evals for another runner"),
        ("evals/benchmark.json", '{"cases": [{"prompt": "Hi", "pass_rate": 1}]}', "another runner's results"),
        ("evals/last.json", '{"evals": [{"expectations": [{"text": "Hi", "passed": true}]}]}', "runner's results"),
    ],
)
def test_another_harnesss_format_is_named(write, cli, file, text, name):
    write({"SKILL.md": SKILL, file: text})
    for command in (("show", file), ("show", "."), ("audit", file), ("audit", "."), ("replay", "."), ("run", ".")):
        printed = cli(*command)
        assert (printed.code != 0, name in printed.err, " init" in printed.out + printed.err) == (True, True, False)


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"type": "agent_start"}, "a Pi log"),
        ({"role": "assistant", "tool_calls": [{"tool": "Read", "input": {}}]}, "an AgentV transcript"),
        ({"expectations": [{"text": "a", "passed": True}], "summary": {}}, "skill-creator (grading.json)"),
        ({"role": "assistant", "tool_calls": [{"id": "1"}]}, "a record has no `function`"),
    ],
)
def test_a_file_that_is_not_a_readable_transcript_is_refused_in_words(write, cli, record, words):
    write({"run.json": json.dumps(record)})
    printed = cli("show", "run.json")
    assert (printed.code, words in printed.err) == (2, True)


def test_labelled_samples_that_are_not_read_are_a_warning(write):
    write({"evals/a/prompt.md": "Hi", "evals/a/graders/g.md": "---\ntype: llm\n---\nGreets."})
    write({"evals/a/samples/data.json": "{}"})
    assert not sj.load_suite("evals").warnings
    write({"evals/a/samples/g.json": "{}"})
    assert "labelled answers" in sj.load_suite("evals").warnings[0].message


def test_triggers_finds_the_queries_of_a_file_of_cases_from_its_folder(write, cli):
    write({"SKILL.md": SKILL, "evals/greeter.json": json.dumps({"output_evals": [CASE], "trigger_evals": LISTS})})
    printed = cli("triggers", ".", "--dry-run")
    assert (printed.code, "2 queries" in printed.out) == (0, True)


def test_suites_one_folder_below_evals_are_found_and_records_of_runs_are_not(write, cli):
    records = {
        "evals/history/a.json": '{"model": "m", "cases": []}',
        "evals/history/b.json": '{"generated": "today", "evals": {"greet": {"trials": 3}}}',
    }
    suite = json.dumps({"evals": [CASE]})
    write({"SKILL.md": SKILL, "evals/cases/a.json": suite, "evals/_drafts/b.json": suite, **records})
    printed = cli("audit", ".", "--ignore", "lopsided", "--json")
    assert (printed.code, [each["eval"]["path"] for each in printed.json["findings"]]) == (0, ["evals/cases/a.json"])
