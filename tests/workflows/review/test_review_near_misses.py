"""Near misses and rewordings in a review."""

import json
import re
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.suites.examples.labels import list_labels
from skilljudge.testing import ScriptedJudge
from tests.support.build import grader_file, stream, write_files
from tests.support.near_misses import EXAMPLES, GOOD, KEPT, RUBRIC, calibrated, votes, write_suite
from tests.support.paths import FIXTURES
from tests.support.reviewing import RUNS, items, review

MISSED = "Sorry for the wait. Your parcel comes soon."
REWORDED = "Apologies for the wait. Your parcel comes on Monday."
CAUGHT = "Thanks for the wait. Your parcel comes on Monday."


def replies(session):
    return [item.run.reply for item in items(session)]


def examples(what="evals", **options):
    return sj.calibrate(what, judge=ScriptedJudge(votes), votes=1, controls=False, **options).graders[0].examples


def test_those_that_the_grader_decided_otherwise_come_first_and_the_others_last():
    write_suite()
    write_files({f"{RUNS}/greet/with/1/trace.jsonl": stream(reply="A real run.")})
    calibrated()
    shown = replies(review())
    assert ({*shown[:2]}, shown[2:]) == ({MISSED, REWORDED}, ["A real run.", CAUGHT])
    assert replies(review(sample=4)) == ["A real run."]


def test_nothing_tells_a_near_miss_from_a_rewording_until_it_is_labelled():
    write_suite()
    calibrated()
    session = review()
    assert (
        len({(i.source, i.questions, i.reason, i.variation, i.run_id[:5], i.run.source) for i in items(session)}) == 1
    )
    place = replies(session).index(MISSED)
    assert session.answer(place, "kind", "skip").variation is None
    item = session.answer(place, "kind", "fail")
    assert (item.variation.breaks, item.questions[0].agrees) == ("The reply gives a date.", False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        {"reply": GOOD, "prompt": "Where is it?", "history": [{"role": "user", "content": "Hi"}]},
        {"reply": GOOD, "calls": [{"tool": "Read", "input": {"file_path": "a"}}]},
        {"messages": [{"role": "user", "content": "Where is it?"}, {"role": "assistant", "content": GOOD}]},
        {"run": "saved/one.jsonl"},
    ],
)
def test_one_becomes_an_example_only_with_a_persons_label_and_names_its_source(source):
    write_suite(f"pass:\n  - {json.dumps(source)}\n")
    write_files({"evals/greet/examples/saved/one.jsonl": stream(reply=GOOD)})
    calibrated()
    [original] = examples()
    session = review()
    session.answer(replies(session).index(MISSED), "kind", "fail")
    session.answer(replies(session).index(REWORDED), "kind", "fail")  # The person overrules the model.
    session.answer(replies(session).index(CAUGHT), "kind", "skip")
    session.note(0, "bad", "Vague.")
    assert [(each.text, each.label, each.labelled_by) for each in examples()[1:]] == [
        (MISSED, "fail", "person"),
        (REWORDED, "fail", "person"),
    ]
    stored = [each.fields for each in list_labels(sj.load_suite("evals")) if each.label == "fail"]
    assert [(each["variation_of"], each.get("prompt")) for each in stored] == [(original.id, source.get("prompt"))] * 3
    assert review().next_unanswered() is None
    assert calibrated().graders[0].variations.dropped == {"already_an_example": 2}


def test_undo_leaves_no_example_and_a_change_after_the_reveal_is_marked():
    write_suite()
    calibrated()
    session = review()
    session.answer(0, "kind", "pass")
    session.undo()
    assert len(examples()) == 2
    assert session.answer(0, "kind", "fail").questions[0].changed_after_verdict


def test_a_verdict_of_the_grader_as_it_was_is_not_shown():
    write_suite()
    calibrated()
    write_suite(rubric="- The reply is short.")
    assert review().answer(0, "kind", "fail").questions[0].verdict is None


def test_those_of_a_rubric_outside_any_case_are_reviewed_too():
    write_files({"kind.md": grader_file(RUBRIC, type="rubric"), "examples/kind.yaml": f"pass:\n  - {GOOD}\n"})
    calibrated("kind.md")
    session = review("kind.md")
    session.answer(replies(session).index(MISSED), "kind", "fail")
    assert [each.text for each in examples("kind.md")] == [GOOD, MISSED]


@pytest.mark.parametrize("work", [{"reply": GOOD}, {"messages": [{"role": "assistant", "content": GOOD}]}])
def test_those_of_rows_are_reviewed_with_the_rows(work):
    write_files({"kind.md": grader_file(RUBRIC, type="rubric"), "rows.jsonl": json.dumps(work)})
    review("rows.jsonl", using=["kind.md"]).answer(0, "kind", "pass")
    calibrated("rows.jsonl", using="kind.md")
    session = review("rows.jsonl", using=["kind.md"])
    session.answer(replies(session).index(MISSED), "kind", "fail")
    assert [each.text for each in examples("rows.jsonl", using="kind.md")] == [GOOD, MISSED]
    source, edited = list_labels(Path("rows.jsonl"))
    assert edited.fields["variation_of"] == source.run_hash
    assert review("rows.jsonl", using=["kind.md"]).progress().labelled == 2


def test_edits_that_cannot_be_shown_are_a_warning_and_the_runs_are_still_reviewed():
    write_suite("pass:\n  - run: saved/one.jsonl\n")
    saved = Path("evals/greet/examples/saved/one.jsonl")
    write_files({saved: stream(reply=GOOD), f"{RUNS}/greet/with/1/trace.jsonl": stream(reply="Real.")})
    calibrated()
    saved.unlink()
    assert "3 edits left out" in " ".join(review().warnings)
    write_files({KEPT: "{"})
    session = review()
    assert (replies(session), "not valid JSON" in " ".join(session.warnings)) == (["Real."], True)


def test_version_1_of_the_file_opens_whole():
    write_suite()
    write_files({KEPT: (FIXTURES / "stored/variations-1.json").read_bytes()})
    session = review()
    assert ({*replies(session)[:2]}, replies(session)[2:]) == ({MISSED, REWORDED}, [CAUGHT])
    item = session.answer(2, "kind", "fail")
    assert (item.variation.edits[0].replace, item.questions[0].agrees) == ("Thanks", True)


def test_a_stored_file_of_examples_keeps_what_a_review_recorded():
    write_suite()
    write_files({EXAMPLES: (FIXTURES / "stored/examples-3-reviewed.yaml").read_bytes()})
    drawn_twice, skipped, changed, edited, undone = list_labels(sj.load_suite("evals"))
    assert drawn_twice.samples == ["20 runs (1f0c2a9e), seed 0", "25 runs (77d0b3c1), seed 1"]
    assert (skipped.skipped_in_sample, skipped.samples) == ("25 runs (77d0b3c1), seed 1", [])
    assert (changed.blind_label, changed.changed_after_verdict, undone.is_undone) == ("pass", True, True)
    assert edited.fields["variation_of"] == drawn_twice.fingerprint
    assert [each.text for each in examples()] == [GOOD, "Sorry, it comes on Monday.", "No idea.", MISSED]


@pytest.mark.slow
def test_tune_keeps_a_confirmed_edit_on_the_side_of_its_source():
    good = "".join(f"  - {GOOD} Order {n}.\n" for n in range(12))
    write_suite(f"pass:\n{good}", "- The reply gives a date.")
    calibrated(near_misses=12)
    session = review()
    for place, reply in enumerate(replies(session)):
        session.answer(place, "kind", "fail" if "soon" in reply else "skip")
    writer = ScriptedJudge(writes={"explanation": "", "text": "- The reply names a day."})
    # Wrong on every example, so that the writer is shown the whole working part.
    judge = ScriptedJudge(lambda request: "soon" in request.work)
    sj.tune("evals", judge=judge, writer=writer, votes=1, rounds=1)
    shown = writer.requests[0].text
    sources, edits = ({*re.findall(rf"{word}\. Order (\d+)", shown)} for word in ("Monday", "soon"))
    assert sources == edits
    assert 0 < len(sources) < 12
