"""What each answer does, and what is withheld until then."""

import json
import threading
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.suites.examples.labels import list_labels
from tests.support.build import grader_file, stream, write_files
from tests.support.reviewing import GREETS, RUNS, answered, items, place_of, question, review, suite_with_runs

SHORT = grader_file(type="regex", pattern="^.{0,12}$")
EXAMPLES = Path("evals/greet/examples")


@pytest.fixture(autouse=True)
def suite():
    suite_with_runs(["Hello.", "Go away.", "Hello, and welcome aboard."], greets=GREETS, short=SHORT)


def stored():
    return list_labels(sj.load_suite("evals"))


def test_a_verdict_and_its_highlights_are_withheld_until_that_grader_is_labelled():
    session = review()
    index = place_of(session, "1")
    assert (session.item(index).verdicts, session.item(index).reason) == ([], None)

    item = session.answer(index, "greets", "fail")
    assert [verdict.matched for verdict in item.verdicts] == ["Hello"]
    assert (question(item, "greets").agrees, question(item, "short").verdict, item.reason) == (False, None, None)
    assert "had no `pass` example" in session.answer(index, "short", "pass").reason


def test_a_skip_shows_no_verdict_so_a_later_label_is_still_blind():
    session = review()
    skipped = answered(session, "1", "greets", "skip")
    assert (skipped.answer, skipped.verdict, skipped.no_verdict) == ("skip", None, None)
    assert session.progress().agreement == ()
    assert not answered(session, "1", "greets", "pass").changed_after_verdict


def test_labels_are_a_persons_examples_which_calibrate_reads():
    session = review()
    session.answer(place_of(session, "1"), "greets", "pass", "It greets.")
    session.answer(place_of(session, "2"), "greets", "fail")
    assert [(each.label, each.labelled_by, each.why) for each in stored()] == [
        ("pass", "person", "It greets."),
        ("fail", "person", None),
    ]
    [grader] = sj.calibrate("evals", graders=["greets"]).graders
    assert (grader.true_pass, grader.true_fail) == (1, 1)


@pytest.mark.parametrize("undoes", [False, True])
@pytest.mark.parametrize(("second", "is_changed"), [("pass", True), ("fail", False), ("skip", True)])
def test_only_another_answer_counts_as_changed_after_the_verdict(undoes, second, is_changed):
    session = review()
    answered(session, "1", "greets", "fail")
    if undoes:
        session.undo()
    answered(session, "1", "greets", second)
    assert [each.changed_after_verdict for each in stored()] == [is_changed]


def test_a_label_from_an_earlier_sitting_that_is_changed_is_marked_so():
    answered(review(), "1", "greets", "fail")
    assert answered(review(), "1", "greets", "pass").changed_after_verdict


def test_undo_goes_back_step_by_step_and_leaves_no_example():
    session = review()
    session.answer(0, "greets", "pass", "Fine.")
    session.answer(0, "greets", "fail")
    session.skip(1)
    assert (session.progress().skipped, session.undo(), session.progress().skipped) == (2, 1, 0)
    assert session.undo() == 0
    assert [(each.label, each.why, each.changed_after_verdict) for each in stored()] == [("pass", "Fine.", False)]
    assert (session.undo(), session.undo(), session.item(0).verdicts, session.saved()) == (0, None, [], [])
    assert [(each.is_undone, each.blind_label, each.has_evidence) for each in stored()] == [(True, "pass", False)]


@pytest.mark.parametrize("before", ["nothing", "a skip", "a model's label", "a written example"])
@pytest.mark.parametrize("second", ["pass", "fail"])
def test_a_verdict_that_was_shown_is_remembered_after_undo_and_a_restart(cli, before, second):
    if before == "a model's label":
        cli("label", "evals", "--grader", "greets", "--run", "1", "--fail", "--by", "model")
    if before == "a written example":
        write_files({EXAMPLES / "greets.yaml": "fail:\n  - Hello.\n"})
    session = review()
    if before == "a skip":
        answered(session, "1", "greets", "skip")
    answered(session, "1", "greets", "fail")
    session.undo()

    session = review()
    asked = question(session.item(place_of(session, "1")), "greets")
    assert (asked.answer, asked.verdict) == ("skip" if before == "a skip" else None, None)
    answered(session, "1", "greets", second)
    expected = (True, "fail") if second == "pass" else (False, None)
    assert [(each.changed_after_verdict, each.blind_label) for each in stored()] == [expected]


def test_the_label_command_also_marks_what_contradicts_an_undone_label(cli):
    session = review()
    answered(session, "1", "greets", "fail")
    session.undo()
    cli("label", "evals", "--grader", "greets", "--run", "1", "--pass")
    assert [(each.label, each.changed_after_verdict) for each in stored()] == [("pass", True)]


def test_the_first_answer_is_kept_however_often_it_is_changed():
    for answer in ("fail", "pass", "skip", "pass"):
        answered(review(), "1", "greets", answer)
    assert [(each.label, each.blind_label) for each in stored()] == [("pass", "fail")]


@pytest.mark.parametrize("by", ["person", "model"])
def test_a_skip_in_a_sample_is_stored_beside_a_label_from_outside_it(cli, by):
    cli("label", "evals", "--grader", "greets", "--run", "1", "--fail", "--by", by)
    session = review(sample=3)
    answered(session, "1", "greets", "skip")
    assert [each.label for each in session.saved()] == ["skip"]
    [kept] = stored()
    assert (kept.label, kept.labelled_by, kept.random_sample) == ("fail", by, None)
    assert kept.skipped_in_sample.startswith("3 runs")

    session = review(sample=3)
    assert (session.progress().skipped, session.progress().labelled) == (1, 0)
    answered(session, "1", "greets", "fail")
    assert [(each.random_sample, each.skipped_in_sample) for each in stored()] == [(kept.skipped_in_sample, None)]


def test_undo_on_one_item_leaves_later_answers_on_others():
    session = review()
    session.answer(0, "greets", "pass")
    session.answer(1, "greets", "fail")
    assert (session.undo(0), session.undo(0)) == (0, None)
    assert [each.label for each in stored() if not each.is_undone] == ["fail"]


def test_undo_leaves_a_label_that_was_changed_elsewhere_and_says_so():
    session = review()
    answered(session, "1", "greets", "pass")
    answered(review(), "1", "greets", "fail")
    with pytest.raises(sj.UsageError, match="changed elsewhere"):
        session.undo()
    assert [each.label for each in stored()] == ["fail"]


def test_a_new_sitting_goes_on_at_the_first_unanswered_question_with_the_agreement_so_far():
    first = review()
    for run, grader, answer in [("3", "greets", "fail"), ("2", "greets", "pass"), ("2", "short", "pass")]:
        answered(first, run, grader, answer)

    session = review()
    assert [item.run_id for item in items(session)] == ["2", "3", "1"]
    assert (session.next_unanswered(), session.next_unanswered(1), session.next_unanswered(2)) == (1, 2, 1)
    progress = session.progress()
    assert (progress.runs_done, progress.labelled, progress.questions) == (1, 3, 6)
    assert [(a.grader, a.agreed, a.false_passes, a.false_fails) for a in progress.agreement] == [
        ("greets", 0, 1, 1),
        ("short", 1, 0, 0),
    ]
    assert session.saved() == []


def test_a_run_that_was_made_again_in_the_same_place_is_asked_again():
    answered(review(), "1", "greets", "pass")
    write_files({f"{RUNS}/greet/with/1/trace.jsonl": stream(reply="Bye.")})
    assert review().progress().labelled == 0


def test_a_models_label_is_not_shown_as_the_persons_answer_and_a_skip_keeps_it(cli):
    cli("label", "evals", "--grader", "greets", "--run", "1", "--fail", "--by", "model")
    session = review()
    assert question(session.item(place_of(session, "1")), "greets").answer is None
    assert answered(session, "1", "greets", "skip").answer == "skip"
    assert [(each.label, each.labelled_by) for each in stored()] == [("fail", "model")]
    assert not answered(session, "1", "greets", "pass").changed_after_verdict
    assert [(each.label, each.labelled_by) for each in stored()] == [("pass", "person")]


def test_contradicting_a_written_example_is_reported():
    write_files({EXAMPLES / "greets.yaml": "pass:\n  - Go away.\n"})
    session = review()
    answered(session, "2", "greets", "fail")
    assert "greets.yaml:2 had the same example under `pass`" in session.warnings[-1]


def test_answers_from_several_threads_are_all_kept():
    session = review()
    threads = [
        threading.Thread(target=session.answer, args=(index, grader, "pass"))
        for index in range(3)
        for grader in ("greets", "short")
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(stored()), session.next_unanswered()) == (6, None)


@pytest.mark.parametrize(
    "arguments", [(3, "greets", "pass"), (-1, "greets", "pass"), (0, "../x", "pass"), (0, "greets", "ok")]
)
def test_a_bad_answer_is_refused_and_nothing_is_written(arguments):
    with pytest.raises(sj.UsageError):
        review().answer(*arguments)
    assert not EXAMPLES.exists()


def test_notes_are_listed_together_and_can_be_removed_and_put_back():
    session = review()
    first, second = place_of(session, "1"), place_of(session, "2")
    session.note(first, "good")
    session.note(second, None, "Rude.")
    assert not session.item(first).is_done
    listed = [("1", "good", "", first), ("2", None, "Rude.", second)]
    assert sorted((note.run, note.mark, note.text, note.index) for note in session.notes()) == listed

    assert session.note(second, None, " ").note is None
    session.undo()
    assert sorted((note.run, note.mark, note.text, note.index) for note in session.notes()) == listed


def test_a_mark_that_follows_a_verdict_is_recorded_as_such():
    session = review()
    session.note(0, "good")
    session.answer(0, "greets", "pass")
    session.note(0, "good", "Still fine.")
    session.answer(1, "greets", "pass")
    session.note(1, "bad")
    assert [(each.label, each.changed_after_verdict) for each in stored() if each.grader is None] == [
        ("pass", False),
        ("fail", True),
    ]


def test_the_terminal_lists_notes_after_the_runs_have_gone(cli):
    session = review()
    session.note(place_of(session, "2"), "bad", "Rude.\nAnd \x1b[31mcurt.")
    Path("evals/results").rename("gone")
    printed = cli("review", "evals", "--notes")
    assert printed.out == "greet\n  bad   run 2: Rude.\n        And \\x1b[31mcurt.\n\n1 note: 0 good, 1 bad.\n"
    [note] = json.loads(cli("review", "evals", "--notes", "--json").out)["notes"]
    assert (note["case"], note["run"], note["mark"]) == ("greet", "2", "bad")


def test_a_sampled_run_that_has_gone_is_stored_as_skipped_where_there_is_no_grader(cli):
    write_files({"replies.csv": "prompt,reply\nHi,One.\nHi,Two.\n"})
    cli("init", "new", "--from", "replies.csv")
    write_files({"result.json": cli("replay", "new", "--json").out})
    next(Path("new").rglob("trace.jsonl")).unlink()
    session = review("new", "result.json", sample=2)
    session.skip(next(item.index for item in items(session) if item.run is None))
    assert [(each.label, bool(each.random_sample)) for each in list_labels(sj.load_suite("new"))] == [("skip", True)]
    assert review("new", "result.json", sample=2).progress().runs_done == 1


def test_a_sample_keeps_the_runs_that_a_sample_of_other_runs_also_draws():
    answered(review(sample=3), "1", "greets", "pass")
    fourth = Path(f"{RUNS}/greet/with/4/trace.jsonl")
    write_files({fourth: stream(reply="Bye.")})
    answered(review(sample=4), "1", "greets", "pass")
    assert [[name[:6] for name in each.samples] for each in stored()] == [["3 runs", "4 runs"]]
    fourth.unlink()
    fourth.parent.rmdir()
    assert review(sample=3).progress().labelled == 1


def test_a_samples_skip_that_the_label_command_fills_in_is_not_taken_for_blind(cli):
    answered(review(sample=3), "1", "greets", "skip")
    cli("label", "evals", "--grader", "greets", "--run", "1", "--pass")
    assert [(each.label, each.changed_after_verdict) for each in stored()] == [("pass", True)]
