"""Files that are right for a runner of their own, or wrong on purpose, do not fail an audit."""

import json

import pytest

import skilljudge as sj
from tests.support.build import grader_file, write_files

SKILL = {"SKILL.md": grader_file("Greet the user.", name="greet", description="Greets people.")}


def severities(path="greet"):
    return {each.severity for each in sj.audit(path).findings} - {"gap"}


@pytest.mark.parametrize(("key", "severity"), [("expected", "note"), ("should_trigger", "breaks")])
def test_an_unknown_verdict_is_the_authors_fault_only_under_should_trigger(key, severity):
    rows = [{"query": "Say hello.", key: "trigger"}, {"query": "Add 2 and 2.", key: "pass over"}]
    write_files({**SKILL, "evals/triggers.json": json.dumps(rows)}, "greet")
    assert severities() == {severity}


@pytest.mark.parametrize(
    ("others", "severity"),
    [
        ({"evals/one/marking.md": "It greets."}, "note"),
        ({}, "note"),
        ({"evals/graders/shared.md": "It greets."}, "note"),
        ({"evals/one/graders/check.py": "pass"}, "note"),
        ({"evals/one/case.yaml": "id: one\nexpect: [hello]\n"}, "note"),
        ({"evals/one/graders/criteria.md": "It greets."}, "breaks"),
        ({"evals/one/marking.md": "It greets.", "evals/one/case.yaml": 'schema_version: "1.1"\nname: one\n'}, "breaks"),
        (
            {
                "evals/one/marking.md": "It greets.",
                "evals/two/prompt.md": "Say goodbye.",
                "evals/two/graders/g.md": grader_file(type="regex", pattern="Farewell"),
            },
            "breaks",
        ),
    ],
)
def test_a_prompt_without_graders_breaks_unless_its_folders_are_laid_out_for_another_runner(others, severity):
    write_files({**SKILL, "evals/one/prompt.md": "Say hello.", **others}, "greet")
    assert severities() == {severity}


def test_a_broken_skill_among_anothers_evals_is_named_and_read_only_when_given():
    case = {"id": 1, "prompt": "Say hello.", "expectations": ["It greets."]}
    write_files({**SKILL, "evals/evals.json": json.dumps({"evals": [case]})}, "greet")
    broken = json.dumps({"evals": [{**case, "files": ["gone.txt"]}]})
    write_files({**SKILL, "evals/evals.json": broken}, "greet/evals/specimens/broken")
    result = sj.audit("greet")
    assert (result.cases, severities()) == (1, set())
    assert [each.partition(" was left out")[0] for each in result.warnings] == ["greet/evals/specimens/broken"]
    assert severities("greet/evals/specimens/broken") == {"breaks"}


@pytest.mark.parametrize("file", ["evals/graders/check.py", "evals/one/PROMPT.md", "evals/one/case.yml"])
def test_a_folder_with_no_native_case_is_not_blamed_for_names_that_are_nearly_native(file):
    write_files({**SKILL, file: "Hello."}, "greet")
    assert severities() == {"note"}


def test_graders_without_frontmatter_are_one_finding_and_the_cases_warnings_wait():
    for name in ("one", "two"):
        case = {"case.yaml": f'schema_version: "1.1"\nname: {name}\nmax_turns: 3\n', "prompt.md": "Say hello."}
        write_files({**case, "graders/criteria.md": "It greets."}, f"greet/evals/{name}")
    write_files(SKILL, "greet")
    (finding,) = sj.audit("greet").findings
    assert (finding.severity, finding.count, "no frontmatter" in finding.message) == ("breaks", 2, True)


def test_wrong_values_of_one_key_are_one_finding():
    for name in ("one", "two"):
        case = {"prompt.md": "Say hello.", "graders/g.md": grader_file("It greets.", type="llm", focus=name)}
        write_files(case, f"greet/evals/{name}")
    write_files(SKILL, "greet")
    assert [(each.rule, each.count) for each in sj.audit("greet").findings] == [("load-problem", 2)]


def test_a_script_written_where_its_path_belongs_is_a_missing_file():
    case = {"schema_version": "1.1", "name": "one", "context": {"scaffold_script": "touch a\n" * 100}}
    files = {"case.yaml": json.dumps(case), "prompt.md": "Hi.", "graders/g.md": grader_file(type="regex", pattern="a")}
    write_files(files, "greet/evals/one")
    write_files(SKILL, "greet")
    assert sj.audit("greet").findings[0].rule == "missing-file"
