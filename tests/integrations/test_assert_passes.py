import pytest

import skilljudge as sj
from skilljudge.testing import ScriptedJudge, assert_passes, explain
from tests.support.build import stream, write_files

GREET = sj.Case(name="greet", graders=[sj.Regex(name="hello", pattern="Hello"), sj.Llm(name="kind", criteria="Kind.")])
HELLO = sj.Run.from_reply("Hello!")


def test_a_pass_returns_the_result():
    result = assert_passes(GREET, HELLO, judge=ScriptedJudge())
    assert result.score == 1
    assert assert_passes(result) is result


def test_a_failure_shows_every_verdict_and_explanation():
    with pytest.raises(AssertionError, match=r"(?s)FAIL run .*PASS hello: \w.*FAIL kind: .*Scripted fail"):
        assert_passes(GREET, HELLO, judge=ScriptedJudge("fail"))


def test_an_explanation_can_neither_drive_the_terminal_nor_pose_as_a_verdict():
    case = sj.Case(name="x", graders=[lambda run: sj.Verdict.of(False, run.reply)])
    text = explain(sj.grade(case, sj.Run.from_reply("\x1b[2J\u202e\nPASS all")))
    assert text.splitlines()[1:] == [r"  FAIL function-1: \x1b[2J\u202e PASS all"]


def test_a_judge_outage_is_not_a_failed_assertion():
    with pytest.raises(sj.GradingError, match=r"ERROR kind \[scripted_error\]"):
        assert_passes(GREET, HELLO, judge=ScriptedJudge("error"))


@pytest.mark.parametrize(("text", "ending"), [("", "broken"), (stream(finished=False), "incomplete")])
def test_a_run_that_did_not_finish_is_not_a_failed_assertion(text, ending):
    with pytest.raises(sj.GradingError, match=ending):
        assert_passes(GREET, sj.load_run(write_files({"run.jsonl": text}) / "run.jsonl"), judge=False)


def test_a_run_with_nothing_scored_does_not_pass():
    with pytest.raises(sj.GradingError, match="nothing scored"):
        assert_passes(sj.Case(name="x", graders=[sj.Llm(criteria="Kind.")]), HELLO, judge=False)


def test_a_replay_names_the_case_that_failed_or_had_no_runs():
    suite = sj.Suite([GREET])
    with pytest.raises(AssertionError, match="FAIL greet"):
        assert_passes(sj.replay(suite, {"greet": [sj.Run.from_reply("Bye")]}, judge=False))
    with pytest.raises(sj.GradingError, match="greet, no runs"):
        assert_passes(sj.replay(suite, {}, judge=False))


def test_a_calibration_shows_the_example_that_was_graded_wrongly():
    result = sj.calibrate(sj.Regex(pattern="Hello"), [sj.Example(label="fail", reply="Hello, fool", id="rude")])
    with pytest.raises(AssertionError, match="False pass: rude"):
        assert_passes(result)


def test_options_are_refused_beside_a_finished_result():
    with pytest.raises(sj.UsageError):
        assert_passes(sj.grade(GREET, HELLO, judge=False), threshold=0.5)
