"""Runs that `claude plugin eval` recorded and graded must get the same verdicts and scores here."""

import functools
import json

import pytest

import skilljudge as sj
from tests.support.paths import SHARED, needs_shared
from tests.support.system import WINDOWS

pytestmark = needs_shared

ONE_ARM = SHARED / "conformance"
TWO_ARMS = ONE_ARM / "two-arm"
FOLDERS, AGGREGATE = "runs", "aggregate-result.json"

from_both_sources = pytest.mark.parametrize("source", [FOLDERS, AGGREGATE])


def recorded(root):
    path = root / "expected.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


@functools.cache
def replayed(runs):
    return {case.name: case for case in sj.replay(ONE_ARM / "plugin", runs, judge=False).cases}


def assert_same(run, native):
    if run.ending == "incomplete":
        assert (run.score, run.score_max) == (0, 1)
    else:
        assert run.score == pytest.approx(native["score"])
    assert {verdict.grader: verdict.outcome == "pass" for verdict in run.verdicts} == native["graders"]
    assert {verdict.grader for verdict in run.verdicts if not verdict.scored} == set(native.get("unscored", ()))
    assert "grader_crashed" not in {verdict.cause for verdict in run.verdicts}


@pytest.mark.slow
@from_both_sources
@pytest.mark.parametrize("name", recorded(ONE_ARM))
def test_a_run_gets_the_native_verdicts_and_score(name, source):
    if WINDOWS and name == "file-encodings":
        pytest.skip("Windows takes its file nul.bin for a device")
    case, native = replayed(ONE_ARM / source)[name], recorded(ONE_ARM)[name]
    if (name, source) == ("error-scaffold", FOLDERS):  # No agent started, so there is no folder.
        assert (case.runs, case.outcome, case.score) == ((), "error", native["score"])
    elif (name, source) == ("mock-expect-abort", FOLDERS):  # Only the native result records an abort.
        assert (case.outcome, case.score) == ("error", native["score"])
    else:
        [run] = case.runs
        assert_same(run, native)


@from_both_sources
@pytest.mark.parametrize("name", recorded(TWO_ARMS))
def test_two_arms_get_the_native_verdicts_scores_and_delta(name, source):
    case, native = replayed(TWO_ARMS / source)[name], recorded(TWO_ARMS)[name]
    assert {run.arm for run in case.runs} == {arm for arm in ("with", "without") if native.get(arm)}
    for run in case.runs:
        assert_same(run, native[run.arm])
    aggregates = native["aggregates"]
    assert case.score == pytest.approx(aggregates["score"])
    assert case.delta == pytest.approx(aggregates.get("delta"))
    if "scoreWithout" in aggregates:
        assert case.score_without == pytest.approx(aggregates["scoreWithout"])


@pytest.mark.parametrize(
    ("name", "ending", "outcome"),
    [
        ("error-api", "broken", "error"),
        ("error-scaffold", "broken", "error"),
        ("error-timeout", "incomplete", "error"),
        ("mock-expect-abort", "aborted", "fail"),
    ],
)
def test_an_outage_is_an_error_and_a_broken_guard_is_a_fail(name, ending, outcome):
    [run] = replayed(ONE_ARM / AGGREGATE)[name].runs
    assert (run.ending, run.outcome) == (ending, outcome)
