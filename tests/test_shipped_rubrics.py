"""The rubrics that ship, and the example suite's examples. No test here says how a real judge would grade them."""

import re
from collections import Counter

import pytest

import skilljudge as sj
from skilljudge.graders.judged.rubric_files import SHIPPED, shipped_rubrics
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.examples.files import read_examples
from skilljudge.testing import ScriptedJudge
from tests.support.build import grader_file, write_case
from tests.support.docs_judge import judge_like_the_docs
from tests.support.paths import EXAMPLE

NAMES = list(shipped_rubrics())
each_rubric = pytest.mark.parametrize("name", NAMES)


def examples_of(name):
    findings = LoadLog()
    examples = read_examples(SHIPPED / "examples" / f"{name}.yaml", findings)
    assert not findings.problems
    return examples


def words(text):
    return " ".join(re.findall(r"\w+", text))


def test_show_and_the_readme_list_every_rubric(cli):
    assert len(NAMES) >= 8
    assert sorted(case["name"] for case in cli("show", "rubrics", "--json").json["cases"]) == sorted(NAMES)
    readme = (SHIPPED / "README.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^\| \[`.*?`\]\((.*?)\.md\)", readme, re.MULTILINE)) == sorted(NAMES)


@each_rubric
def test_a_suite_can_use_it_by_name(name):
    [grader] = sj.load_suite(write_case(shipped=grader_file(type="rubric", use=name))).cases[0].graders
    assert 1 <= len(grader.criteria) <= 3
    assert grader.description


def test_the_readmes_grader_adds_to_the_rubric_that_it_uses():
    [shown] = re.findall(r"```markdown\n(.*?)```", (SHIPPED / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    [grader] = sj.load_suite(write_case(shown=shown)).cases[0].graders
    shipped = sj.Rubric(use="checks-before-recommending")
    assert grader.criteria[:-1] == shipped.criteria
    assert grader.guidance == f"{shipped.guidance}\nThe required checks are the build status and the open incidents."


@each_rubric
def test_it_has_explained_examples_on_both_sides(name):
    examples = examples_of(name)
    labels = Counter(example.label for example in examples)
    assert min(labels["pass"], labels["fail"]) >= 4
    assert all(example.prompt and example.why for example in examples)
    assert len({example.fingerprint for example in examples}) == len(examples)


def test_every_file_of_examples_says_that_a_model_labelled_it():
    files = [*SHIPPED.glob("examples/*"), *EXAMPLE.glob("evals/*/examples/*")]
    assert len(files) > len(NAMES)
    assert [file for file in files if "labelled_by: model" not in file.read_text(encoding="utf-8").splitlines()] == []


@pytest.mark.slow
@each_rubric
def test_calibrate_shows_the_judge_all_of_each_example_but_its_reason(name):
    asked = []
    judge = ScriptedJudge(lambda request: asked.append(words(request.text)) is None)
    result = sj.calibrate(shipped_rubrics()[name], judge=judge)

    [grader] = result.graders
    examples = examples_of(name)
    assert (result.warnings, grader.errors, grader.diagnosis) == ((), 0, "too_lenient")
    assert grader.true_pass + grader.false_pass == len(examples)
    for example in examples:
        turns, calls = example.history or (), example.calls or ()
        evidence = [example.prompt, example.reply, *(turn.content for turn in turns), *(call.output for call in calls)]
        assert any(all(words(piece) in text for piece in evidence) for text in asked), example.place
        assert not any(words(example.why) in text for text in asked), example.place


@pytest.mark.slow
def test_the_example_suite_agrees_with_the_scripted_judge(cli, server, example):
    server.respond = judge_like_the_docs
    printed = cli("calibrate", example, "--require-examples", "--json")
    assert printed.code == 0, printed.err
    assert Counter(grader["diagnosis"] for grader in printed.json["graders"] if grader["examples"]) == {"sound": 6}
