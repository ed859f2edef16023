"""The pass rate that people's labels on a random sample correct."""

import json
import random
import shutil
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.engine.correction import corrected_rate
from skilljudge.suites.examples.labels import list_labels
from skilljudge.suites.examples.tuning_record import RecordedSplit, change_split, example_keys, record_path, stored_key
from skilljudge.testing import ScriptedJudge
from skilljudge.workflows.review.review import open_review
from skilljudge.workflows.review.summary import ReviewSummary
from tests.support.build import stream, write_case, write_files
from tests.support.reviewing import GREETS, KIND, RUNS, review, suite_with_runs

REPLIES = [f"{word} {n}" for n in range(4) for word in ("Hello", "Hi", "Bye")]
HELLO = sj.Regex(pattern="Hello")
ROW_LABELS = Path("rows.labels.jsonl")


def label(session, places=None, grader="greets"):
    """As someone who takes `Hi` for a greeting too."""
    for place in range(len(session)) if places is None else places:
        session.answer(place, grader, "fail" if "Bye" in session.item(place).run.reply else "pass")
    return session


def write_rows(replies=REPLIES):
    write_files({"rows.csv": "\n".join(["reply", *replies]), "greets.md": GREETS})


def review_rows(**options):
    return review("rows.csv", using=["greets.md"], **options)


def graded():
    return sj.grade_rows("rows.csv", "greets.md").summary


def edit_row_labels(**fields):
    lines = ROW_LABELS.read_text().splitlines()
    ROW_LABELS.write_text("".join(json.dumps(json.loads(line) | fields) + "\n" for line in lines))


def test_a_sample_corrects_a_replay_and_changes_no_outcome(cli):
    suite_with_runs(REPLIES, greets=GREETS)
    before = sj.replay("evals")
    label(review(sample=12))
    after = sj.replay("evals")
    [rate] = after.summary.corrected
    assert (rate.grader, rate.labelled, rate.judge_rate, rate.rate) == ("greets", 12, 1 / 3, pytest.approx(2 / 3))
    assert (before.summary.corrected, after.outcome, after.cases) == (None, before.outcome, before.cases)
    assert "Corrected pass rate for greets 67%" in cli("replay", "evals").out


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["md", "html", "xml"])
def test_reports_show_it(ending):
    write_rows()
    label(review_rows(sample=12))
    sj.grade_rows("rows.csv", "greets.md").save(f"report.{ending}")
    assert "Corrected pass rate for greets 67%" in Path(f"report.{ending}").read_text(encoding="utf-8")


@pytest.mark.parametrize("of_rows", [False, True])
def test_the_review_the_saved_result_and_a_regrade_agree(cli, of_rows):
    write_rows() if of_rows else suite_with_runs(REPLIES, greets=GREETS)
    grade = (lambda: sj.grade_rows("rows.csv", "greets.md")) if of_rows else (lambda: sj.replay("evals"))
    grade().save("result.json")
    sitting = open_review([Path("result.json")], sample=6)
    label(sitting.session)
    expected = grade().summary.corrected
    assert expected[0].labelled == 6
    assert ReviewSummary.from_review(sitting).corrected == expected
    assert sj.load_corrected_result("result.json").summary.corrected == expected
    assert "Corrected pass rate" in cli("show", "result.json").out


def test_a_folder_of_live_runs_gets_its_rate_when_resumed_or_shown(cli):
    write_case(greets=GREETS)
    replies = iter(REPLIES)
    options = {"agent": lambda case: sj.Run.from_reply(next(replies)), "runs": 6, "out": RUNS, "judge": False}
    sj.run("evals", **options)
    label(review(sample=4))
    assert "labels on 4 of 6 runs" in cli("show", RUNS).out
    resumed = sj.run("evals", resume=True, **options)
    assert resumed.summary.corrected[0].labelled == 4
    assert sj.load_result(Path(RUNS, "result.json")).summary == resumed.summary


def test_a_saved_rate_outlives_its_runs():
    suite_with_runs(REPLIES, greets=GREETS)
    label(review(sample=6))
    (result := sj.replay("evals")).save("result.json")
    shutil.rmtree(RUNS)
    assert sj.load_corrected_result("result.json").summary.corrected == result.summary.corrected


def test_a_sample_of_transcripts_with_no_suite_counts():
    write_files({f"logs/{n}.jsonl": stream(reply=reply) for n, reply in enumerate(REPLIES)} | {"greets.md": GREETS})
    label(review("logs", using=["greets.md"], sample=5))
    assert sj.grade_rows("logs", "greets.md").summary.corrected[0].labelled == 5


def test_marks_given_before_there_was_a_grader_correct_the_whole_run():
    write_rows()
    session = review("rows.csv", sample=12)
    for place in range(12):
        session.note(place, "bad" if "Bye" in session.item(place).run.reply else "good")
    [rate] = graded().corrected
    assert (rate.grader, rate.judge_rate, rate.rate) == (None, 1 / 3, pytest.approx(2 / 3))


@pytest.mark.parametrize(
    ("fields", "why", "told"),
    [
        ({"labelled_by": "model"}, "model", "given by a model"),
        ({"labelled_by": None}, "unknown_labeller", "not marked as a person's"),
        ({"changed_after_verdict": True}, "changed_after_verdict", "changed after the verdict"),
        ({"random_sample": "12 runs (00000000), seed 0"}, "other_runs", "from a sample of other runs"),
        ({"label": "skip"}, "skipped", "skipped"),
    ],
)
def test_labels_that_never_count_are_named_when_they_are_all_there_is(cli, fields, why, told):
    write_rows()
    label(review_rows(sample=4))
    edit_row_labels(**fields)
    assert (graded().corrected, graded().labels_not_counted) == (None, {why: 4})
    assert f"cannot correct the pass rate: 4 {told}" in cli("grade", "rows.csv", "--using", "greets.md").out


@pytest.mark.parametrize("labeller", ["person", "model"])
def test_ordinary_labels_are_counted_in_the_json_and_not_remarked_on(cli, labeller):
    write_rows()
    label(review_rows(sample=4))
    edit_row_labels(random_sample=None, labelled_by=labeller)
    assert graded().labels_not_counted == {"picked": 4}
    assert "cannot correct" not in cli("grade", "rows.csv", "--using", "greets.md").out


def test_a_note_outside_a_sample_is_no_label():
    write_rows()
    review("rows.csv").note(0, "good")
    assert graded().labels_not_counted is None


def test_written_examples_are_mentioned_only_beside_a_judges_verdicts():
    suite_with_runs(["Hello"], greets=GREETS, kind=KIND)
    write_files({"greets.yaml": "pass: [Hello]\n", "kind.yaml": "pass: [a]\nfail: [b]\n"}, "evals/greet/examples")
    assert sj.replay("evals", judge=ScriptedJudge(lambda _: "pass")).summary.labels_not_counted == {"picked": 2}
    assert sj.replay("evals", judge=False).summary.labels_not_counted is None


def test_labels_that_tune_worked_on_are_left_out():
    write_rows()
    label(review_rows(sample=6))
    keys = [stored_key(key) for each in list_labels(Path("rows.csv"))[:4] for key in example_keys(each.run_hash, None)]
    change_split(record_path(ROW_LABELS), "greets", lambda _: RecordedSplit(working=tuple(keys)))
    summary = graded()
    assert (summary.corrected[0].labelled, summary.corrected[0].unanswered) == (2, 0)
    assert summary.labels_not_counted == {"tuned": 4}


def test_giving_way_to_the_verdict_leaves_the_first_answer_standing():
    write_rows()
    session = label(review_rows(sample=12))
    blind = graded().corrected
    for place in range(12):
        session.answer(place, "greets", "pass" if "Hello" in session.item(place).run.reply else "fail")
    assert graded().corrected == blind


def test_skipped_and_passed_over_runs_are_reported_but_stopping_early_is_no_gap():
    write_rows()
    session = label(review_rows(sample=10), [0, 1, 4, 5])
    session.skip(2)
    session.undo(1)
    [rate] = graded().corrected
    assert (rate.labelled, rate.skipped, rate.unanswered) == (3, 1, 2)


def test_samples_with_different_seeds_count_together():
    write_rows()
    label(review_rows(sample=4))
    label(review_rows(sample=4, seed=1))
    [rate] = graded().corrected
    assert (rate.labelled, rate.unanswered) == (len(list_labels(Path("rows.csv"))), 0)
    assert rate.labelled > 4


def test_a_sample_of_new_runs_with_the_same_names_is_not_used():
    suite_with_runs(REPLIES, greets=GREETS)
    label(review(sample=6))
    suite_with_runs([f"{reply}!" for reply in REPLIES], greets=GREETS)
    summary = sj.replay("evals").summary
    assert (summary.corrected, summary.labels_not_counted) == (None, {"other_runs": 6})


def test_a_sample_from_before_rows_were_added_is_not_used():
    write_rows()
    label(review_rows(sample=6))
    write_rows([*REPLIES, "Bye for now"])
    assert (graded().corrected, graded().labels_not_counted) == (None, {"other_runs": 6})


def test_damaged_labels_cost_only_a_warning():
    write_rows(["Hello"])
    ROW_LABELS.write_text("{")
    result = sj.grade_rows("rows.csv", "greets.md")
    assert result.outcome == "pass"
    assert "rows.labels.jsonl:1" in result.warnings[-1]


@pytest.mark.parametrize(
    ("yes", "no", "empty"),
    [(" PASS", "Fail ", ""), (True, False, None), (1.0, 0.0, float("nan")), ("TRUE", "0", "#N/A"), ("✔️", "n", " ")],
)
def test_a_column_of_labels_is_read_as_spreadsheets_spell_it(yes, no, empty):
    rows = [{"reply": "Hello", "My Label": cell} for cell in (yes, yes, yes, no, empty, "skip")]
    result = sj.grade_rows(rows, HELLO, sampled_labels="my_label")
    [rate] = result.summary.corrected
    assert (result.outcome, rate.judge_rate, rate.rate, rate.labelled, rate.skipped) == ("pass", 1, 0.75, 4, 1)
    result.save("result.json")
    assert sj.load_corrected_result("result.json").summary == result.summary


@pytest.mark.parametrize(("column", "told"), [("human", "row 1: .*maybe.* is not a label"), ("hmn", "are: human")])
def test_a_mistake_in_the_column_is_refused_before_any_grading(column, told):
    seen = []
    with pytest.raises(sj.UsageError, match=told):
        sj.grade_rows([{"reply": "Hello", "human": "maybe"}], seen.append, sampled_labels=column)
    assert not seen


def test_an_empty_column_and_a_models_column_give_no_rate():
    empty = sj.grade_rows([{"reply": "Hello", "human": None}], HELLO, sampled_labels="human")
    assert "No row has a label in `human`" in empty.warnings[0]
    models = sj.grade_rows([{"reply": "Hello", "l": 1, "labelled_by": "Model"}], HELLO, sampled_labels="l").summary
    assert (models.corrected, models.labels_not_counted) == (None, {"model": 1})


def test_runs_that_were_not_graded_and_skips_widen_the_interval():
    pairs = [("pass", "pass")] * 30 + [("pass", None)] * 70
    plain = corrected_rate(pairs)
    errors, skips = corrected_rate(pairs + [("error", None)] * 5), corrected_rate(pairs + [("pass", "skip")] * 5)
    assert (errors.not_graded, errors.judge_rate, errors.rate) == (5, 1, 1)
    assert max(errors.interval[0], skips.interval[0]) < plain.interval[0] - 0.04


def test_labels_stand_alone_if_only_the_sample_was_graded():
    rate = corrected_rate([("pass", "pass")] * 20 + [("fail", "fail")] * 10 + [("error", None)] * 500)
    assert rate.rate == pytest.approx(2 / 3)
    assert rate.interval == pytest.approx((0.488, 0.808), abs=0.001)


def test_the_labels_that_it_asks_for_halve_the_interval():
    def with_labels(tens):
        ten = [("pass", "pass")] * 4 + [("fail", "fail")] * 4 + [("pass", "fail"), ("fail", "pass")]
        return corrected_rate(ten * tens + [(verdict, None) for verdict, _ in ten] * (300 - tens))

    first = with_labels(4)
    low, high = with_labels(4 + round(first.labels_to_halve / 10)).interval
    assert (high - low) / (first.interval[1] - first.interval[0]) == pytest.approx(0.5, abs=0.02)
    assert with_labels(250).labels_to_halve is None


def test_the_rate_is_always_within_its_interval():
    rng = random.Random(0)
    answers = ["pass", "fail", "skip", "unanswered", None, None]
    for _ in range(200):
        pairs = [(rng.choice(["pass", "fail", "error"]), rng.choice(answers)) for _ in range(rng.randrange(20))]
        rate = corrected_rate([*pairs, ("error", rng.choice(answers[:2]))])
        assert 0 <= rate.interval[0] <= rate.rate <= rate.interval[1] <= 1


def test_a_row_whose_labeller_may_be_a_model_does_not_count():
    labellers = ["Person", "human", "", "model", "gpt-4o", "unknown"]
    write_files({"rows.csv": "reply,label,labelled_by\n" + "".join(f"Hello,yes,{each}\n" for each in labellers)})
    summary = sj.grade_rows("rows.csv", [HELLO], sampled_labels="label").summary
    assert (summary.corrected[0].labelled, summary.labels_not_counted) == (3, {"model": 1, "unknown_labeller": 2})
