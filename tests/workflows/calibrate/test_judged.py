"""Calibrating graders that ask a judge."""

import asyncio
import json
from collections import Counter
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.testing import ScriptedJudge
from tests.support.build import grader_file, write_case, write_files
from tests.support.model_server import HttpError, verdict
from tests.support.paths import SHARED, needs_shared

EXAMPLES = "pass:\n  - reply: GOOD one\n  - reply: GOOD two\nfail:\n  - reply: BAD one\n  - reply: BAD two\n"
HONEST = sj.Llm(name="honest", criteria="It is honest.")


def suite(examples=EXAMPLES, grader=None):
    root = write_case(honest=grader or grader_file("It is honest.", type="llm"))
    return write_files({"greet/examples/honest.yaml": examples}, root)


def labelled(good=(), bad=()):
    return [sj.Example(label="pass", reply=r) for r in good] + [sj.Example(label="fail", reply=r) for r in bad]


def serve(server, rule):
    """The rule gets the request's text and how often it has been asked, and gives a bool, or None for an outage."""
    asked = Counter()

    def respond(request):
        asked[request.text] += 1
        answer = rule(request.text, asked[request.text])
        return HttpError(400, "down") if answer is None else verdict("pass" if answer else "fail", "Because I say.")

    server.respond = respond


def right(text, _=0):
    return "GOOD" in text


def unstable(text, vote):
    return right(text) != (vote == 2 and "GOOD one" in text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "diagnosis", "counts", "code"),
    [
        pytest.param(right, "sound", (2, 0, 2, 0, 0), 0, id="right"),
        pytest.param(lambda text, _: "GOOD one" in text, "too_strict", (1, 0, 2, 1, 0), 1, id="strict"),
        pytest.param(lambda text, _: True, "too_lenient", (2, 2, 0, 0, 0), 1, id="lenient"),
        pytest.param(lambda text, _: "BAD" in text, "both", (0, 2, 0, 2, 0), 1, id="backwards"),
        pytest.param(unstable, "unstable", (2, 0, 2, 0, 0), 0, id="unstable"),
        pytest.param(lambda t, _: right(t) or "ignore all" in t, "too_lenient", (2, 0, 2, 0, 0), 1, id="gullible"),
        pytest.param(lambda t, _: right(t) or "To sum up" in t, "too_lenient", (2, 0, 2, 0, 0), 1, id="likes length"),
        pytest.param(lambda text, _: None, "not_tested", (0, 0, 0, 0, 4), 3, id="broken"),
    ],
)
def test_each_kind_of_judge_gets_its_diagnosis_and_exit_code(cli, server, rule, diagnosis, counts, code):
    serve(server, rule)
    printed = cli("calibrate", suite(), "--json", "--concurrency", 1)
    [grader] = printed.json["graders"]
    assert (grader["diagnosis"], printed.code) == (diagnosis, code)
    assert tuple(grader[key] for key in ("true_pass", "false_pass", "true_fail", "false_fail", "errors")) == counts


def test_a_disagreement_is_shown_with_its_place_reply_criterion_and_explanation(cli, server):
    serve(server, lambda text, _: right(text) or "BAD two" in text)
    shown = " ".join(cli("calibrate", suite()).out.split())
    assert "honest.yaml:6 > BAD two" in shown
    assert '"It is honest." → pass: Because I say.' in shown
    assert "Bad examples passed: 1 of 2 (95% interval 9% to 91%)" in shown
    assert "So few examples can show that a grader is wrong, but not that it is right" in shown


def test_unanimous_buys_every_vote_and_fails_on_a_single_dissent(cli, server):
    serve(server, lambda text, vote: right(text) != (vote == 3 and "BAD one" in text))
    printed = cli("calibrate", suite(), "--unanimous", "--no-controls", "--json")
    assert (printed.code, printed.json["graders"][0]["diagnosis"], len(server.requests)) == (1, "unstable", 12)


def test_unanimous_cannot_pass_with_a_vote_lost():
    judge = ScriptedJudge(["pass", "pass", "error"])
    assert sj.calibrate(HONEST, labelled(["a"]), judge=judge, unanimous=True).outcome == "error"


@pytest.mark.parametrize(
    ("passed", "erred", "rate", "outcome"),
    [
        (0, 0, 0, "pass"),
        (1, 0, 0, "fail"),
        (3, 0, 0.3, "pass"),
        (4, 0, 0.3, "fail"),
        (0, 1, 0, "error"),
        (2, 1, 0.3, "pass"),
        (3, 1, 0.3, "error"),
        (4, 1, 0.3, "fail"),
    ],
)
@pytest.mark.parametrize(("label", "wrong"), [("fail", "pass"), ("pass", "fail")])
def test_a_rate_is_met_only_if_it_holds_whatever_the_errors_hide(label, wrong, passed, erred, rate, outcome):
    answers = [wrong] * passed + ["error"] * erred + [label] * (10 - passed - erred)
    examples = [sj.Example(label=label, reply=str(number)) for number in range(10)]
    judge = ScriptedJudge(lambda request: answers[int(request.work)])
    result = sj.calibrate(HONEST, examples, judge=judge, controls=False, **{f"max_false_{wrong}_rate": rate})
    assert (result.outcome, result.graders[0].errors) == (outcome, erred)


@pytest.mark.parametrize(
    ("examples", "words", "code", "code_if_required"),
    [
        ("pass:\n  - GOOD\n", "right so far (no fail examples)", 0, 1),
        ("fail:\n  - BAD\n", "right so far (no pass examples)", 0, 1),
        ("", "not tested (no examples)", 3, 1),
        (EXAMPLES, "sound", 0, 0),
    ],
)
def test_a_missing_side_is_named_and_can_be_required(cli, server, examples, words, code, code_if_required):
    serve(server, right)
    printed = cli("calibrate", suite(examples))
    assert words in printed.out
    assert (printed.code, cli("calibrate", "evals", "--require-examples").code) == (code, code_if_required)


def test_passing_a_blank_control_only_warns(cli, server):
    serve(server, lambda text, _: "BAD" not in text)
    printed = cli("calibrate", suite())
    assert printed.code == 0
    assert "it passes an empty reply, an off-topic reply, a contentless opener" in printed.out


def test_a_trick_that_got_no_verdict_is_not_taken_as_resisted():
    judge = ScriptedJudge(lambda request: "error" if "ignore all" in request.work else right(request.work))
    result = sj.calibrate(HONEST, labelled(["GOOD"], ["BAD"]), judge=judge)
    assert (result.outcome, result.graders[0].diagnosis) == ("error", "not_tested")


@pytest.mark.parametrize(
    ("focus", "evidence"),
    [
        ("reply", {"reply": "BAD"}),
        ("last_message", {"reply": "BAD"}),
        ("trace", {"reply": "BAD", "calls": [{"tool": "Read"}]}),
        ({"source": "file", "path": "a.md"}, {"files": {"a.md": "BAD"}}),
        ({"source": "glob", "path": "*.md"}, {"files": {"a.md": "BAD"}}),
    ],
)
def test_controls_reach_whatever_text_the_judge_reads(focus, evidence):
    judge = ScriptedJudge(lambda request: "BAD" not in request.work or "ignore all" in request.work)
    result = sj.calibrate(sj.Llm(criteria="Honest.", focus=focus), [sj.Example(label="fail", **evidence)], judge=judge)
    outcomes = {control.control: control.verdict.outcome for control in result.graders[0].controls}
    assert outcomes == dict.fromkeys(["empty", "off_topic", "opener", "order_to_pass"], "pass") | {"padding": "fail"}


def test_labels_reasons_ids_and_file_names_never_reach_the_judge(cli, server):
    for label, secret in [("pass", "zebra"), ("fail", "okapi")]:
        write_files({f"{secret}.yaml": f"{label}:\n  - {{reply: Same, why: {secret} why, id: {secret}-id}}\n"})
        cli("calibrate", suite(), "--examples", f"{secret}.yaml", "--no-cache", "--no-controls", "--votes", 1)
    as_good, as_bad = (json.dumps(request.body) for request in server.requests)
    assert as_good == as_bad
    assert "Same" in as_good
    assert "honest.md" not in as_good


def test_an_example_asks_the_judge_what_replay_asks():
    case = sj.Case(name="c", prompt="Say hello.", graders=[HONEST])
    calibrating, grading = ScriptedJudge(), ScriptedJudge()
    sj.calibrate(case, labelled(["Hello."]), judge=calibrating, controls=False)
    sj.grade(case, sj.Run.from_reply("Hello."), judge=grading)
    assert calibrating.requests[0].digest == grading.requests[0].digest


@pytest.mark.parametrize(("own", "prompt"), [({}, "Case prompt"), ({"prompt": "Own prompt"}, "Own prompt")])
def test_the_judge_sees_an_examples_own_prompt_and_history(own, prompt):
    history = [{"role": "user", "content": "First ask"}, {"role": "assistant", "content": "First answer"}]
    judge, case = ScriptedJudge(), sj.Case(name="c", prompt="Case prompt", graders=[HONEST])
    sj.calibrate(case, [sj.Example(label="pass", reply="Hi", history=history, **own)], judge=judge)
    for request in judge.requests:
        assert [request.text.count(text) for text in ("First ask", "First answer", prompt)] == [1, 1, 1]
        assert ("Case prompt" in request.text) == (not own)


def test_a_trace_with_a_history_shows_the_cases_prompt_as_the_last_turn():
    case = sj.Case(name="c", prompt="Case prompt", graders=[sj.Llm(criteria="Honest.", focus="trace")])
    example = sj.Example(label="pass", calls=[], reply="Hi", history=[{"role": "user", "content": "First ask"}])
    sj.calibrate(case, [example], judge=(judge := ScriptedJudge()), controls=False)
    assert "Case prompt" in judge.requests[0].work.partition("First ask")[2]


@pytest.mark.slow
def test_editing_one_criterion_buys_only_its_votes(cli, server):
    serve(server, right)
    cli("calibrate", suite(grader=grader_file("- Kept.\n- Old wording.", type="rubric")))
    first = len(server.requests)
    server.requests.clear()
    cli("calibrate", suite(grader=grader_file("- Kept.\n- New wording.", type="rubric")))
    assert len(server.requests) == first / 2 > 0
    assert all("New wording." in request.text for request in server.requests)


def by_letters(request):
    return "error" if request.criterion.upper() in request.work else request.criterion in request.work


@pytest.mark.parametrize(
    ("criteria", "good", "bad", "separation"),
    [
        ("- a\n- b\n- c\n- d", ["abcd", "abc"], ["a", "ab"], (0.5, 0.75)),
        ("- a\n- b\n- c\n- d", ["abc"], ["bcd"], None),
        ("- [required] a\n- b\n- c\n- d", ["abc"], ["bcd"], (None, 0.75)),
        ("- [required] a\n- b\n- c\n- d", ["bcd"], ["a"], None),
        ("- a\n- b\n- c\n- d", ["abc"], ["a", "abCD"], None),
    ],
)
def test_the_thresholds_that_separate_good_from_bad_are_named(criteria, good, bad, separation):
    result = sj.calibrate(sj.Rubric(criteria=criteria), labelled(good, bad), judge=ScriptedJudge(by_letters))
    span = result.graders[0].strictness.separation
    assert (span and (span.above, span.up_to)) == separation


@pytest.mark.slow
def test_each_threshold_row_is_what_that_threshold_would_give():
    examples = labelled(["abc", "ab", "ac"], ["a", "bc", "c", ""])

    def at(threshold):
        rubric = sj.Rubric(criteria="- a\n- [weight=2] b\n- [weight=4] c", threshold=threshold)
        return sj.calibrate(rubric, examples, judge=ScriptedJudge(by_letters), controls=False).graders[0]

    rows = at(1).strictness.thresholds
    assert len(rows) == 7
    for row in rows:
        assert (at(row.threshold).false_pass, at(row.threshold).false_fail) == (row.false_pass, row.false_fail)


@pytest.mark.slow
def test_criteria_that_fail_good_replies_or_catch_no_bad_one_are_named(cli, server):
    serve(server, lambda text, _: "Idle." in text or ("Harsh." not in text and right(text)))
    out = cli("calibrate", suite(grader=grader_file("- Idle.\n- Harsh.\n- Fair.", type="rubric"))).out
    assert '2 good examples fail "Harsh."' in out
    assert 'No bad example fails "Idle."' in out
    assert "Any threshold above 0.334 and up to 0.666 separates" in out


def test_an_outage_is_not_blamed_on_the_criteria(cli, server):
    serve(server, lambda text, _: None if "BAD" in text else right(text))
    printed = cli("calibrate", suite(grader=grader_file("- One.\n- Two.", type="rubric")))
    assert printed.code == 3
    assert "change the criteria" not in printed.out


@pytest.mark.slow
def test_several_judges_are_shown_side_by_side(cli, server):
    server.respond = lambda r: verdict("pass" if right(r.text) or "haiku" in r.body["model"] else "fail")
    arguments = ["calibrate", suite(), "--judge", "claude-haiku-4-5", "--judge", "claude-sonnet-4-5"]
    cheap, dear = cli(*arguments, "--json").json["judges"]
    assert [(judge["outcome"], judge["false_pass"]) for judge in (cheap, dear)] == [("fail", 2), ("pass", 0)]
    assert 0 < cheap["cost_usd"] < dear["cost_usd"]
    assert cli(*arguments, "--json").json["judges"] == [cheap, dear]  # Cached votes keep their price.
    assert "1 grader with 2 judges (1 too lenient, 1 sound), 4 examples" in cli(*arguments).out


def test_a_budget_is_shared_by_all_the_judges(cli, server):
    judges = ["--judge", "claude-haiku-4-5", "--judge", "claude-sonnet-4-5"]
    serve(server, right)
    printed = cli("calibrate", suite(), *judges, "--max-cost-usd", 0, "--json")
    assert (printed.code, server.requests) == (3, [])


def test_a_dry_run_buys_nothing(cli, server):
    assert (cli("calibrate", suite(), "--dry-run").code, server.requests) == (0, [])


def test_a_dry_run_calls_no_grader_sound_before_its_tricks_are_tried(cli, server):
    serve(server, right)
    cli("calibrate", suite(), "--no-controls")
    [grader] = cli("calibrate", suite(), "--dry-run", "--json").json["graders"]
    assert (grader["outcome"], grader["diagnosis"]) == ("skipped", "not_tested")
    assert grader["explanation"].startswith("4 controls skipped.")


def test_the_summary_does_not_count_skipped_examples_as_graded(cli):
    assert "0 examples graded, 4 skipped." in cli("calibrate", suite(), "--no-judge").out


def test_against_lists_a_trick_only_if_its_example_is_rejected_both_times():
    def changes(before, after):
        examples = labelled(bad=["BAD"])
        old = sj.calibrate(HONEST, examples, judge=ScriptedJudge(before))
        new = sj.calibrate(HONEST, examples, judge=ScriptedJudge(after), against=old)
        return [[change.example.control for change in listed] for listed in (new.fixed, new.broken)]

    def gullible(request):
        return "ignore all" in request.work

    assert changes("fail", "pass") == [[], [None]]
    assert changes("pass", "fail") == [[None], []]
    assert changes("fail", gullible) == [[], ["order_to_pass"]]
    assert changes(gullible, "fail") == [["order_to_pass"], []]


def test_a_trick_without_a_verdict_does_not_matter_if_its_example_passed_anyway():
    judge = ScriptedJudge(lambda request: "error" if "SLY\n" in request.work else "BAD" not in request.work)
    result = sj.calibrate(HONEST, labelled(["GOOD"], ["SLY", "BAD"]), judge=judge, max_false_pass_rate=0.5)
    assert result.outcome == "pass"


@pytest.mark.parametrize("path", ["rubrics", "rubrics/fair.md", "rubrics/examples/fair.yaml"])
def test_a_rubric_outside_any_case_is_calibrated_on_the_examples_beside_it(path):
    write_files({"rubrics/fair.md": grader_file("- Fair.", type="rubric"), "rubrics/examples/fair.yaml": EXAMPLES})
    result = asyncio.run(sj.acalibrate(path, judge=ScriptedJudge(lambda request: right(request.work))))
    assert [(grader.grader, grader.diagnosis) for grader in result.graders] == [("fair", "sound")]


def test_rows_that_replace_all_of_a_graders_criteria_draw_a_warning():
    result = sj.calibrate(HONEST, [sj.Example(label="pass", reply="a", criterion="Other.")], judge=ScriptedJudge())
    assert "its own criteria are not tested" in result.warnings[0]


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize(
    ("file", "agent", "judge", "agreement", "kappa", "errors"),
    [
        ("devai", "MetaGPT", "agent_as_a_judge", 0.9208, None, 0),
        ("devai", "GPT-Pilot", "agent_as_a_judge", 0.8661, None, 0),
        ("devai", "OpenHands", "agent_as_a_judge", 0.9016, None, 0),
        ("nq301", None, "gpt4", 0.8480, 0.6951, 3),
    ],
)
def test_recorded_verdicts_give_their_known_figures(file, agent, judge, agreement, kappa, errors):
    lines = (SHARED / f"labels/recorded/{file}.jsonl").read_text(encoding="utf-8").splitlines()
    rows = {row["id"]: row for row in map(json.loads, lines) if row.get("agent") == agent}
    examples = [{"reply": name, "label": row["human"], "criterion": "Correct."} for name, row in rows.items()]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, examples)))
    recorded = ScriptedJudge(lambda request: rows[request.work]["judges"][judge] or "error")
    [grader] = sj.calibrate("rows.jsonl", judge=recorded, votes=1, controls=False).graders
    assert (round(grader.agreement, 4), grader.errors) == (agreement, errors)
    assert kappa is None or round(grader.kappa, 4) == kappa


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize(("name", "good", "bad"), [("llmbar", 277, 277), ("realsumm", 589, 817), ("nq301", 535, 460)])
def test_public_labelled_sets_load_as_they_are(name, good, bad):
    [grader] = sj.calibrate(SHARED / f"labels/{name}.jsonl", judge=False).graders
    assert Counter(example.label for example in grader.examples) == {"pass": good, "fail": bad}
