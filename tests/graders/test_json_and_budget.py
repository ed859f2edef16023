import pytest
from pydantic import ValidationError

import skilljudge as sj
from tests.graders.checking import outcome, ran, verdict


@pytest.mark.parametrize(
    ("keys", "reply", "expected"),
    [
        ({}, "{}", "pass"),
        ({}, "Sure: {}", "fail"),
        ({}, "[NaN]", "fail"),
        ({}, "Here:\r\n```json\r\n{}\r\n```\r\nBye.", "pass"),
        ({}, "```\n{}\n```\n```\n{}\n```", "fail"),
        ({"field": "$.a"}, '{"a": null}', "pass"),
        ({"field": "$.a"}, "{}", "fail"),
        ({"field": "$.a[0]"}, '{"a": "text"}', "fail"),
        ({"field": "$.a", "exists": False}, "{}", "pass"),
        ({"field": "$.a", "exists": False}, "not JSON", "fail"),
        ({"field": "$.a", "equals": None}, '{"a": null}', "pass"),
        ({"field": "$.a", "equals": None}, '{"a": 0}', "fail"),
        ({"field": "$.a", "equals": None}, "{}", "fail"),
        ({"equals": 1}, "1.0", "pass"),
        ({"equals": 1}, '"1"', "fail"),
        ({"equals": {"a": [1]}}, '{"a": [true]}', "fail"),
        ({"equals": {"a": 1}}, '{"a": 1, "b": 2}', "fail"),
        ({"field": "$[*]", "equals": 2}, "[1, 2]", "pass"),
        ({"field": "$.a", "matches": "^ok$", "flags": "i"}, '{"a": "OK"}', "pass"),
        ({"field": "$.a", "matches": ""}, "{}", "fail"),
        ({"matches": "("}, "not JSON", "invalid_pattern"),
        ({"field": '$[?(@.a =~ "(")]', "exists": False}, '[{"a": "x"}]', "invalid_path"),
        pytest.param({}, "[" * 200_000 + "]" * 200_000, "too_deep", id="deep"),
    ],
)
def test_json_in_the_reply(keys, reply, expected):
    assert outcome(sj.Json(**keys), reply) == expected


def test_json_in_a_file_is_explained_by_its_value():
    run = ran(files={"a.json": '\ufeff{"n": 2}'})
    given = verdict(sj.Json(target=sj.File(path="a.json"), field="$.n", equals=3), run)
    assert (given.outcome, given.explanation) == ("fail", "$.n in a.json is 2, expected 3.")
    assert outcome(sj.Json(target=sj.File(path="b.json"), field="$.n", exists=False), run) == "fail"


@pytest.mark.parametrize(("grader", "expected"), [(sj.Json(), "pass"), (sj.Json(equals=None), "fail")])
def test_equals_null_and_no_equals_stay_apart_when_stored(grader, expected):
    assert outcome(sj.Json(**grader.model_dump()), "1") == expected


@pytest.mark.parametrize("keys", [{"equals": 1, "matches": "1"}, {"exists": False, "equals": None}])
def test_json_asks_one_thing(keys):
    with pytest.raises(ValidationError, match="only one"):
        sj.Json(**keys)


@pytest.mark.parametrize(
    ("key", "spent"), [("max_turns", 3), ("max_tokens", 111), ("max_cost_usd", 0.3), ("max_seconds", 2)]
)
def test_a_budget_may_be_met_but_not_exceeded(key, spent):
    usage = {"input_tokens": 1, "output_tokens": 10, "cache_read_input_tokens": 100}
    run = ran(num_turns=3, usage=usage, total_cost_usd=0.1 + 0.2, duration_ms=2000)
    assert outcome(sj.Budget(**{key: spent}), run) == "pass"
    assert outcome(sj.Budget(**{key: spent // 2}), run) == "fail"
    assert outcome(sj.Budget(**{key: spent}), "Done.") == "not_recorded"


def test_a_known_excess_fails_even_if_another_measure_is_unknown():
    given = verdict(sj.Budget(max_turns=2, max_cost_usd=1), ran(num_turns=3))
    assert (given.outcome, given.explanation) == ("fail", "Used 3 turns (limit 2).")


def test_a_budget_needs_a_limit():
    with pytest.raises(ValidationError, match="max_turns"):
        sj.Budget()
