"""The `expected_calls` grader."""

import itertools
import random

import pytest

import skilljudge as sj
from skilljudge.masking import MASK
from skilljudge.runs.case_context import CaseContext
from tests.graders.checking import first_call_by_a_subagent, outcome, ran, verdict, without_first_call
from tests.support.build import call, grader_file, write_case
from tests.support.paths import SHARED, needs_shared

BOOKING_TOOLS = ["book_*", "cancel_*", "update_*", "send_certificate"]


def want(tool, **arguments):
    return {"tool": tool, "input": arguments}


def made(*calls):
    """A run in memory that made these calls."""
    messages = [{"role": "user", "content": "Go."}]
    for number, each in enumerate(calls):
        use = {"type": "tool_use", "id": f"t{number}", "name": each["tool"], "input": each["input"]}
        messages.append({"role": "assistant", "content": [use]})
        messages.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": use["id"], "content": ""}]})
    return sj.Run.from_messages([*messages, {"role": "assistant", "content": "Done."}])


def masked(*calls):
    run = made(*calls)
    run.transcript.gaps.add("masked", "Credentials were masked.")
    return run


A, B, C = want("a"), want("b"), want("c")


@pytest.mark.parametrize(
    ("expected", "calls", "keys", "result"),
    [
        ([A, B], [B, A], {}, "pass"),
        ([A, B], [B, A], {"order": "strict"}, "fail"),
        ([A, B], [A, C, B], {}, "fail"),
        ([A, B], [B, A, C, B], {"order": "strict", "allow_extra": True}, "pass"),
        ([A, A], [A], {"allow_extra": True}, "fail"),
        ([A], [A, A], {}, "fail"),
        ([], [], {}, "pass"),
        ([], [A], {}, "fail"),
        ([A, B], [A, C], {"tool": "a"}, "pass"),
        ([want("a", n=1), want("a", n=2)], [want("a", n=1), want("a", n=3)], {"where": {"$.n": "1"}}, "pass"),
        ([{"tool": "a"}], [want("a", n=1)], {}, "pass"),
        ([{"tool": "a"}], [want("a", n=2)], {"where": {"$.n": "1"}, "allow_extra": True}, "fail"),
        ([A], [want("a", n=1)], {}, "fail"),
        ([want("a", n=2)], [want("a", n=1)], {"arguments": "ignore"}, "pass"),
        ([want("a", n=1)], [want("a", n=1.0)], {}, "pass"),
        ([want("a", n=[1])], [want("a", n=[True])], {}, "fail"),
        ([want("a", n=1)], [want("a", n="1")], {}, "fail"),
        ([want("a", n=None)], [A], {"arguments": "subset"}, "fail"),
        ([want("a", to=[{"x": 1}])], [want("a", to=[{"x": 1, "y": 2}], z=3)], {"arguments": "subset"}, "pass"),
        ([want("a", to=[1])], [want("a", to=[1, 2])], {"arguments": "subset"}, "fail"),
        ([want("a", x=1), want("a", x=1, y=2)], [want("a", x=1, y=2), want("a", x=1)], {"arguments": "subset"}, "pass"),
    ],
)
def test_the_calls_are_compared_as_the_keys_say(expected, calls, keys, result):
    assert outcome(sj.ExpectedCalls(calls=expected, **keys), made(*calls)) == result


def test_the_explanation_is_a_diff():
    expected = [want("cancel", id="A1"), want("book", to="SEA", legs=[{"no": 7}]), want("book", to="LAX"), A]
    run = made(want("book", to="SEA", legs=[{"no": 9}], bags=1), want("refund", amount=5), A)
    assert verdict(sj.ExpectedCalls(calls=expected), run).explanation == (
        "Made 1 of 4 expected calls. Different: book (legs[0].no is 9, expected 7; bags is 1, expected absent). "
        'Missing: cancel {"id":"A1"}, book {"to":"LAX"}. Extra: refund {"amount":5}.'
    )


def test_the_explanation_says_when_a_list_is_only_reordered_and_when_an_extra_call_failed():
    run = ran(call("a", ids=[2, 1], to=[]), call("b", error=True))
    assert verdict(sj.ExpectedCalls(calls=[want("a", ids=[1, 2], to=["x"])]), run).explanation == (
        "Made 0 of 1 expected call. "
        "Different: a (ids has the expected items in another order; to has 0 items, expected 1). Extra: b (failed)."
    )


def test_the_explanation_names_the_call_that_is_out_of_order():
    given = verdict(sj.ExpectedCalls(calls=[A, B, C], order="strict"), made(A, C, B))
    assert given.explanation == "Made 3 of 3 expected calls. Out of order: c should follow b."


def test_the_explanation_stays_short_and_shows_no_part_of_a_key():
    key = "sk-ant-api03-" + "Zq7Lm2Xv9R" * 9
    run = made(*(want("b", text=f"{'x' * 45} {key}") for _ in range(60)))
    explanation = verdict(sj.ExpectedCalls(calls=[want("a", n=n) for n in range(60)]), run).explanation
    assert len(explanation) < 500
    assert "and 57 more" in explanation
    assert "Zq7" not in explanation


def test_failed_calls_count_unless_a_status_is_given():
    run = ran(call("a", error=True), call("a"))
    assert outcome(sj.ExpectedCalls(calls=[A]), run) == "fail"
    assert outcome(sj.ExpectedCalls(calls=[A], status="succeeded"), run) == "pass"


def test_scope_narrows_only_the_calls_that_were_made():
    assert outcome(sj.ExpectedCalls(calls=[B], scope="main"), first_call_by_a_subagent(call("a"), call("b"))) == "pass"


@pytest.mark.parametrize(
    ("expected", "keys", "result"),
    [
        ([B], {}, "not_recorded"),
        ([B], {"allow_extra": True}, "pass"),
        ([A, B], {}, "not_recorded"),
        ([A], {"allow_extra": True}, "not_recorded"),
        ([A], {}, "fail"),
    ],
)
def test_a_lost_call_is_an_error_only_where_it_could_change_the_verdict(expected, keys, result):
    assert outcome(sj.ExpectedCalls(calls=expected, **keys), without_first_call(call("a"), call("b"))) == result


def test_a_bare_reply_does_not_show_that_no_call_was_made():
    assert outcome(sj.ExpectedCalls(calls=[]), "Done.") == "not_recorded"


@pytest.mark.parametrize(
    ("arguments", "keys", "result"),
    [
        ({"url": "/a", "auth": "Bearer abc"}, {}, "not_recorded"),
        ({"url": "/a", "auth": f"Bearer {MASK}"}, {}, "not_recorded"),
        ({"url": "/a", "auth": "Basic abc"}, {}, "fail"),
        ({"url": "/b", "auth": "Bearer abc"}, {}, "fail"),
        ({"url": "/a"}, {}, "fail"),
        ({"url": "/a"}, {"arguments": "subset"}, "pass"),
        ({"url": "/b"}, {"arguments": "ignore"}, "pass"),
    ],
)
def test_a_mask_is_an_error_only_where_it_could_change_the_verdict(arguments, keys, result):
    run = masked(want("get", url="/a", auth=f"Bearer {MASK}"))
    assert outcome(sj.ExpectedCalls(calls=[want("get", **arguments)], **keys), run) == result


def test_a_masked_key_may_be_the_expected_one():
    assert outcome(sj.ExpectedCalls(calls=[want("a", abc=1)]), masked(want("a", **{MASK: 1}))) == "not_recorded"


def passes_by_brute_force(expected, calls, order, allow_extra):
    choose = itertools.combinations if order == "strict" else itertools.permutations
    return (allow_extra or len(calls) == len(expected)) and any(
        all(wanted.items() <= given.items() for wanted, given in zip(expected, chosen, strict=True))
        for chosen in choose(calls, len(expected))
    )


@pytest.mark.slow
@pytest.mark.parametrize(("order", "allow_extra"), list(itertools.product(["any", "strict"], [False, True])))
def test_the_verdict_is_what_every_way_of_filling_the_gaps_gives(order, allow_extra):
    chance, seen = random.Random(14), set()
    inputs = [{"x": 1}, {"y": 1}, {"x": 1, "y": 1}, {"z": 1}]
    for _ in range(250):
        expected = chance.choices(inputs[:3], k=chance.randint(1, 4))
        given = chance.choices(inputs, [2, 2, 4, 1], k=len(expected) + chance.randint(-1, 1))
        run, options = made(*(want("a", **each) for each in given)), []
        for each in run.calls:
            options.append([each.input])
            if chance.random() < 0.1:
                run.transcript.gaps.add("arguments", "They were cut off.", call=each)
                options[-1] = list(inputs)
            if chance.random() < 0.15:
                each.status = "unknown"
                options[-1].append(None)
        worlds = ([each for each in world if each] for world in itertools.product(*options))
        truths = {passes_by_brute_force(expected, world, order, allow_extra) for world in worlds}
        keys = {"order": order, "allow_extra": allow_extra, "arguments": "subset", "status": "succeeded"}
        result = outcome(sj.ExpectedCalls(calls=[want("a", **each) for each in expected], **keys), run)
        assert result == ("not_recorded" if len(truths) == 2 else "pass" if True in truths else "fail")
        seen.add(result)
    assert len(seen) == 3


def graded_row(listed, **keys):
    messages = [{"role": "user", "content": "Go."}, {"role": "assistant", "content": "Done."}]
    result = sj.grade_rows([{"messages": messages, "expected_calls": listed}], [sj.ExpectedCalls(**keys)])
    return result.cases[0].runs[0].verdicts[0]


def test_the_list_is_the_rows_unless_the_grader_has_its_own():
    assert [each.outcome for each in (graded_row([]), graded_row([A]), graded_row([A], calls=[]))] == [
        "pass",
        "fail",
        "pass",
    ]


def test_a_mistyped_tool_that_empties_both_lists_gets_a_warning():
    assert "cancel_order" in graded_row([want("cancel_order")], tool="Cancel_order").warning


def test_a_listed_call_that_the_selection_leaves_out_gets_a_warning():
    assert "lists b" in verdict(sj.ExpectedCalls(calls=[A, B], tool="a"), made(A)).warning


def test_a_grader_that_cannot_fail_is_refused():
    with pytest.raises(ValueError, match="every run passes"):
        sj.ExpectedCalls(calls=[], allow_extra=True)


def test_having_no_list_is_an_error():
    assert outcome(sj.ExpectedCalls(), made()) == "no_expected_calls"


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ([{"tool": "a", "args": {}}], "`expected_calls[0].args` is not a known key"),
        ([{"tool": "a", "input": "{}"}], "must be a mapping"),
        ("a", "must be a list"),
        ([A] * 1001, "at most 1000"),
    ],
)
def test_a_rows_bad_list_is_an_error_that_names_the_fault(listed, message):
    with pytest.raises(sj.GradingError) as raised:
        sj.ExpectedCalls().check(made(A).within(CaseContext(expected_calls=listed)))
    assert message in str(raised.value)


def test_a_grader_file_keeps_a_date_as_text_and_can_be_saved():
    text = "---\ntype: expected_calls\ncalls:\n  - {tool: a, input: {day: 2024-05-20, insured: no, note: null}}\n---\n"
    suite = sj.load_suite(write_case(calls=text, none=grader_file(type="expected_calls", calls=[], tool="b")))
    [case] = sj.load_suite(sj.save_suite(suite, "copy")).cases
    assert sj.grade(case, made(want("a", day="2024-05-20", insured="no", note=None))).outcome == "pass"


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize(("allow_extra", "passes"), [(False, 77), (True, 117)])
def test_the_airline_runs(allow_extra, passes):
    grader = sj.ExpectedCalls(tool=BOOKING_TOOLS, allow_extra=allow_extra)
    result = sj.grade_rows(SHARED / "samples/datasets/tau-airline.jsonl", [grader])
    verdicts = [run.verdicts[0] for case in result.cases for run in case.runs]
    assert [sum(each.outcome == word for each in verdicts) for word in ("pass", "fail")] == [passes, 200 - passes]
    assert not any(each.warning for each in verdicts)
