"""Which examples `tune` works on, which it holds out, and its record of them."""

import csv
import json
import random
import shutil
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.suites.examples.labels import list_labels
from skilljudge.suites.examples.tuning_record import worked_on_by_tune
from tests.support.build import grader_file, stream, write_files
from tests.support.paths import ROOT
from tests.support.tuning import (
    EXAMPLES,
    FIXED,
    STRICT,
    TuningJudge,
    as_examples,
    rows,
    usual_rows,
    working_replies,
    write_suite,
)

RECORD = EXAMPLES.with_suffix(".tuning")
GRADER = sj.Llm(criteria=STRICT)


@pytest.mark.parametrize(("good", "bad"), [(2, 4), (3, 3), (4, 2), (2, 30), (9, 14), (40, 40)])
@pytest.mark.parametrize("start", [0, 100, 200])
def test_each_side_gets_about_half_of_each_label(good, bad, start):
    examples = rows("pass", "terse", good, start) + rows("fail", "wrong", bad, start)
    working = working_replies(GRADER, as_examples(examples), votes=1)
    for kind, count in (("terse", good), ("wrong", bad)):
        here = sum(kind in reply for reply in working)
        assert 0 < here < count
        assert abs(here - count / 2) <= max(1, count / 10)


def test_examples_stay_on_their_side_when_more_are_added_and_all_are_reordered():
    first = usual_rows(10)
    before = working_replies(write_suite(first))
    grown = first + rows("pass", "terse", 15, 50) + rows("fail", "wrong", 3, 50)
    random.Random(1).shuffle(grown)
    after = working_replies(write_suite(grown))
    assert after & {row["reply"] for row in first} == before
    assert 0.4 <= len(after) / len(grown) <= 0.6


def test_with_no_file_to_record_in_adding_examples_at_the_end_moves_none():
    good, bad = rows("pass", "terse", 16), rows("fail", "wrong", 16)
    sides = [working_replies(GRADER, as_examples(good[:count] + bad[:count]), votes=1) for count in (3, 7, 16)]
    assert sides[1] & {row["reply"] for row in good[:3] + bad[:3]} == sides[0]
    assert sides[2] & {row["reply"] for row in good[:7] + bad[:7]} == sides[1]


def same_run_hash(n):
    return [{"label": "pass", "reply": f"<terse-{n}{v}>", "run_hash": f"{n:016x}/run-{v}"} for v in "abc"]


def near_miss_of_a_near_miss(n):
    source = {"label": "pass", "reply": f"<terse-{n}a>"}
    edit = {"label": "fail", "reply": f"<wrong-{n}b>", "variation_of": sj.Example(**source).fingerprint}
    return [{"label": "fail", "reply": f"<wrong-{n}c>", "variation_of": sj.Example(**edit).fingerprint}, source, edit]


@pytest.mark.parametrize("variations", [same_run_hash, near_miss_of_a_near_miss])
def test_variations_of_one_run_stay_on_one_side(variations):
    groups = [variations(n) for n in range(10)]
    working = working_replies(write_suite([row for group in groups for row in group] + rows("fail", "wrong", 4, 50)))
    assert {sum(row["reply"] in working for row in group) for group in groups} == {0, 3}


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
@pytest.mark.parametrize("link", ["run_hash", "variation_of"])
def test_variations_are_linked_in_a_file_of_rows_too(suffix, link):
    groups = [
        [{"label": "pass", "reply": f"<terse-{n}{v}>", "id": f"{n}{v}" if v else n, link: n} for v in ("", "b", "c")]
        for n in range(10)
    ]
    for source, *_ in groups:
        source.pop("variation_of", None)
    examples = [row for group in groups for row in group] + rows("fail", "wrong", 10, **{link: " "})
    with Path(f"examples{suffix}").open("w", encoding="utf-8", newline="") as file:
        if suffix == ".csv":
            table = csv.DictWriter(file, ["id", "label", "reply", link])
            table.writeheader()
            table.writerows(examples)
        else:
            file.writelines(json.dumps(row) + "\n" for row in examples)
    working = working_replies(GRADER, f"examples{suffix}", votes=1)
    assert {sum(row["reply"] in working for row in group) for group in groups} == {0, 3}


def test_examples_with_the_same_transcript_stay_on_one_side():
    examples = rows("fail", "wrong", 4)
    for n in range(10):
        transcript = stream(reply=f"<terse-{n}>")
        write_files({f"runs/{n}{copy}.jsonl": transcript for copy in "ab"}, EXAMPLES.parent)
        examples += [{"label": "pass", "run": f"runs/{n}{copy}.jsonl", "reference": f"<{copy}>"} for copy in "ab"]
    judge = TuningJudge(STRICT)
    sj.tune(write_suite(examples), judge=judge, rounds=1, votes=1)
    measured = [request.work for request in judge.requests if request.criterion == STRICT]
    assert {measured.count(f"<terse-{n}>") for n in range(10)} == {0, 2}


def test_copies_that_differ_only_in_case_or_punctuation_are_one_piece_of_evidence():
    replies = [f"<terse-{n}> Thank you for writing to us about your order" for n in range(2)]
    copies = [case(reply) + end for reply in replies for case in (str, str.lower) for end in ("", ".", "!", " :)")]
    examples = [{"label": "pass", "reply": reply} for reply in copies] + rows("fail", "wrong", 6)
    result = sj.tune(write_suite(examples), judge=TuningJudge())
    assert (result.outcome, result.held_out.fixed, result.held_out.p_value) == ("promising", 8, 0.5)


def test_a_short_reply_to_different_prompts_is_not_one_run():
    examples = [{"label": "pass", "reply": "<terse-1>", "prompt": f"Question {n}?"} for n in range(10)]
    result = sj.tune(write_suite(examples + rows("fail", "wrong", 10)), judge=TuningJudge())
    assert 4 <= result.held_out.fixed <= 6


def test_a_held_out_example_that_is_later_linked_to_a_working_one_is_no_longer_held_out():
    examples = usual_rows(8)
    working = working_replies(write_suite(examples))
    pair = [next(row for row in examples if (row["reply"] in working) == side) for side in (True, False)]
    for row in pair:
        row["run_hash"] = "one run"
    assert working_replies(write_suite(examples)) == working | {pair[1]["reply"]}


def test_a_side_that_has_lost_its_examples_of_one_label_is_not_refilled_from_the_other():
    examples = usual_rows(8)
    working = working_replies(write_suite(examples))
    write_suite([row for row in examples if row["label"] == "pass" or row["reply"] in working])
    with pytest.raises(sj.UsageError, match="The held-out part has no bad example left"):
        sj.tune("evals", judge=TuningJudge())


def test_tuning_adds_its_record_and_changes_neither_the_grader_nor_the_examples():
    suite = write_suite(usual_rows())
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    sj.tune(suite, judge=TuningJudge(), cache=False)
    after = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert b"terse" not in after.pop(RECORD)
    assert after == before
    assert sj.calibrate(suite, judge=TuningJudge()).warnings == ()


@pytest.mark.slow
def test_a_second_use_of_the_held_out_examples_is_reported_in_a_fresh_clone_without_a_cache():
    first = sj.tune(write_suite(usual_rows()), judge=TuningJudge(), cache=False)
    assert (first.held_out.used_before, first.warnings) == (0, ())
    clone = shutil.copytree("evals", "clone/evals")
    again = sj.tune(clone, judge=TuningJudge(), cache=False)
    assert "used before, to test this same rewrite" in again.warnings[0]
    other = sj.tune(clone, judge=TuningJudge(f"{FIXED} Truly."), cache=False)
    assert other.held_out.used_before == other.held_out.total
    assert "used before, to test 1 other rewrite." in other.warnings[0]


@pytest.mark.slow
def test_a_grader_that_is_renamed_with_its_files_keeps_its_sides_and_their_uses():
    examples = usual_rows()
    working = working_replies(write_suite(examples))
    sj.tune("evals", judge=TuningJudge())
    write_suite(examples[::-1])
    for path in [*Path("evals").rglob("right.*")]:
        path.rename(path.with_stem("renamed"))
    assert sum(worked_on_by_tune(list_labels(sj.load_suite("evals")))) == len(working)
    assert working_replies("evals") == working
    assert sj.tune("evals", judge=TuningJudge()).held_out.used_before == len(examples) - len(working)


def test_held_out_examples_are_not_used_up_unless_a_rewrite_reaches_them():
    suite = write_suite(usual_rows())
    assert sj.tune(suite, judge=TuningJudge("No better.")).held_out is None
    assert sj.tune(suite, judge=TuningJudge()).held_out.used_before == 0


def test_the_labels_that_were_worked_on_can_be_told_from_the_others():
    suite = write_suite(usual_rows(5))
    labels = list_labels(sj.load_suite(suite))
    assert not any(worked_on_by_tune(labels))
    working = working_replies(suite)
    assert worked_on_by_tune(labels) == [label.fields["reply"] in working for label in labels]


def test_labelled_rows_are_tuned_and_recorded_too():
    labels = [{**row, "grader": "right", "run_hash": f"{n:016x}"} for n, row in enumerate(usual_rows(5))]
    write_files(
        {
            "right.md": grader_file(STRICT, type="llm"),
            "replies.jsonl": '{"reply": "Hi."}\n',
            "replies.labels.jsonl": "".join(json.dumps(label) + "\n" for label in labels),
        }
    )
    working = working_replies("replies.jsonl", using=["right.md"])
    assert worked_on_by_tune(list_labels(Path("replies.jsonl"))) == [label["reply"] in working for label in labels]
    result = sj.tune("replies.jsonl", using=["right.md"], judge=TuningJudge())
    assert (result.path, result.after) == ("right.md", FIXED)


def test_a_record_of_version_1_keeps_its_sides_and_its_uses():
    suite = write_suite(usual_rows(4)[::-1])
    shutil.copy(ROOT / "tests/fixtures/stored/examples-1.tuning", RECORD)
    assert working_replies(suite) == {"<terse-1>", "<terse-2>", "<wrong-1>", "<wrong-2>"}
    assert sj.tune(suite, judge=TuningJudge()).held_out.used_before == 4


@pytest.mark.parametrize(
    ("record", "message"), [("<<<<<<< HEAD", "not valid JSON"), ('{"schema_version": 2}', "later release")]
)
def test_a_record_that_cannot_be_read_is_refused_and_kept(record, message):
    suite, judge = write_suite(usual_rows()), TuningJudge()
    RECORD.write_text(record, encoding="utf-8")
    with pytest.raises(sj.LoadError, match=message):
        sj.tune(suite, judge=judge)
    assert (judge.requests, RECORD.read_text(encoding="utf-8")) == ([], record)
