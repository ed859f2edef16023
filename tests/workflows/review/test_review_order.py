"""Which runs come first, and the random sample."""

from collections import Counter
from types import SimpleNamespace

import pytest

import skilljudge as sj
from skilljudge.suites.examples.labels import list_labels
from skilljudge.testing import ScriptedJudge
from skilljudge.workflows.review.order import Sample
from tests.support.build import grader_file, stream, write_case, write_files
from tests.support.reviewing import GREETS, KIND, RUNS, answered, items, question, review, suite_with_runs


def ids(session):
    return [item.run_id for item in items(session)]


def stored():
    return list_labels(sj.load_suite("evals"))


def test_split_votes_come_first_then_runs_for_a_side_with_no_example_then_the_rest_in_order():
    suite_with_runs(["Hello 1", "Hello 2", "Bye 3", "Hello 4?", "Hello 5"], greets=GREETS, kind=KIND)
    write_files({"greets.yaml": "pass: [Hello]\n", "kind.yaml": "pass: [a]\nfail: [b]\n"}, "evals/greet/examples")
    judge = ScriptedJudge(lambda request: ["pass", "fail", "pass"] if "Hello 4?" in request.text else "pass")
    sj.replay("evals", judge=judge).save("result.json")
    assert ids(review("result.json")) == ["4", "3", "1", "2", "5"]


def test_a_vote_that_failed_is_no_split():
    suite_with_runs(["one", "two", "Hello?"], kind=KIND)
    write_files({"evals/greet/examples/kind.yaml": "pass: [a]\nfail: [b]\n"})
    judge = ScriptedJudge(lambda request: ["pass", "error", "pass"] if "Hello?" in request.text else "pass")
    sj.replay("evals", judge=judge).save("result.json")
    assert ids(review("result.json")) == ["1", "2", "3"]


def test_a_grader_with_no_examples_soon_gets_its_rare_side():
    suite_with_runs([*["Hello"] * 30, "Bye"], greets=GREETS)
    assert "31" in ids(review())[:4]


def test_every_pair_of_runs_is_about_as_likely_to_be_the_sample():
    runs = [SimpleNamespace(case_name=case, arm="with", run_id=run) for case in "ab" for run in "123"]
    draws = (Sample.draw(runs, 2, seed).entries for seed in range(3000))
    pairs = Counter(frozenset(map(id, drawn)) for drawn in draws)
    assert len(pairs) == 15
    assert sum((count - 200) ** 2 / 200 for count in pairs.values()) < 36.1  # Chi-squared with 14 degrees, at 0.1%.


def test_a_sample_depends_on_its_seed_and_not_on_verdicts_labels_or_how_the_runs_are_given():
    suite_with_runs([f"Hello {n}" if n % 2 else f"Bye {n}" for n in range(20)], greets=GREETS)
    session = review(sample=5)
    drawn = ids(session)
    session.answer(0, "greets", "pass")
    session.answer(2, "greets", "skip")
    write_case(greets=grader_file(type="regex", pattern="Bye"))
    sj.replay("evals").save("result.json")

    assert ids(review(sample=5)) == ids(review("result.json", sample=5)) == ids(review(sample=9))[:5] == drawn
    assert ids(review(sample=5, seed=1)) != drawn
    assert [item.is_done for item in items(review("result.json", sample=9))][:4] == [True, False, True, False]


def test_a_samples_labels_and_skips_are_marked_and_identical_replies_both_count():
    suite_with_runs(["Hello"] * 4, greets=GREETS)
    session = review(sample=3, seed=7)
    for index, answer in enumerate(["pass", "pass", "skip"]):
        session.answer(index, "greets", answer)
    session.note(0, "good")
    names = {each.random_sample for each in stored() if each.grader}
    assert (len(names), [each.label for each in stored() if each.grader]) == (1, ["pass", "pass", "skip"])
    assert names.pop().endswith("seed 7")
    assert [each.random_sample for each in stored() if not each.grader] == [None]


def test_a_run_that_was_picked_before_is_asked_again_in_a_sample_and_is_not_blind():
    suite_with_runs(["Hello", "Bye"], greets=GREETS)
    for run in "12":
        answered(review(), run, "greets", "pass")
    assert [each.random_sample for each in stored()] == [None, None]

    session = review(sample=2)
    assert [question(item, "greets").verdict for item in items(session)] == [None, None]
    assert not answered(session, "1", "greets", "pass").changed_after_verdict
    assert answered(session, "2", "greets", "fail").changed_after_verdict
    assert [bool(each.random_sample) for each in stored()] == [True, True]
    assert review(sample=2, seed=5).next_unanswered() is None


def test_a_sample_is_of_the_with_arm_and_says_when_it_is_all_there_is():
    suite_with_runs(["Hello", "Bye"], greets=GREETS)
    write_files({f"{RUNS}/greet/without/1/trace.jsonl": stream()})
    session = review(sample=10)
    assert (len(review()), session.sample) == (3, "2 of 2 runs, seed 0")
    assert session.warnings == ["The sample is all there is: 2 runs."]


@pytest.mark.parametrize(("flags", "message"), [(["--seed", 3], "add --sample"), (["--sample", 0], "from 1 to")])
def test_a_sample_that_cannot_be_drawn_is_refused(cli, flags, message):
    suite_with_runs(["Hello"], greets=GREETS)
    printed = cli("review", "evals", *flags)
    assert printed.code == 2
    assert message in printed.err
