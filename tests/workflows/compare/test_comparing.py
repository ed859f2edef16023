"""`compare` and `--baseline` on our own results."""

import json
from pathlib import Path

import pytest

import skilljudge as sj
from tests.support.build import grader_file, write_case, write_files
from tests.support.model_server import HttpError
from tests.support.paths import FIXTURES
from tests.workflows.compare.results import cases, replayed, write_runs


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after", "outcome", "code"),
    [
        (cases("ppp"), cases("pff"), "worse", 1),
        (cases("pff"), cases("ppp"), "better", 0),
        (cases("ppp"), cases("ppp") | {"case-0": "ppf"}, "inconclusive", 0),
        (cases("ppppp"), cases("ff"), "worse", 1),
        (cases("ppp"), cases("ppp") | {"case-0": "ppe"}, "inconclusive", 0),
        (cases("ppp"), cases("ffe"), "worse", 1),
        (cases("ppp"), cases("pee"), "error", 3),
        (cases("pee"), cases("ppp"), "error", 3),
        (cases("ppp"), cases("eee"), "error", 3),
        (cases("eee"), cases("fff"), "error", 3),
        (cases("p", 1), cases("e", 1), "error", 3),
    ],
)
def test_errors_decide_the_outcome_only_if_they_could_change_it(cli, before, after, outcome, code):
    printed = cli("compare", replayed(cli, "a", before), replayed(cli, "b", after), "--json")
    assert (printed.json["outcome"], printed.code) == (outcome, code)
    assert printed.json["errors"] == "".join([*before.values(), *after.values()]).count("e")


def test_an_outage_flips_nothing_even_for_the_strict_diff(cli):
    sides = replayed(cli, "a", cases("ppp")), replayed(cli, "b", cases("eee"))
    printed = cli("compare", *sides, "--fail-on", "flip", "--json")
    assert (printed.code, printed.json["flipped"], printed.json["delta_range"]) == (3, [], [-1, 0])


@pytest.mark.parametrize(("runs", "code"), [("ppf", 0), ("pff", 1), ("ppp", 0)])
def test_fail_on_flip_fails_on_any_drop(cli, runs, code):
    sides = replayed(cli, "a", cases("ppf", 1)), replayed(cli, "b", cases(runs, 1))
    assert (cli("compare", *sides).code, cli("compare", *sides, "--fail-on", "flip").code) == (0, code)


def test_flips_come_largest_first_with_their_counts_and_graders(cli):
    write_case("big", said=grader_file(".", type="regex"))
    before = replayed(cli, "a", {"big": "ppp", "same": "pf", "small": "ppf"})
    result = sj.compare(before, replayed(cli, "b", {"big": "fff", "same": "fp", "small": "ppp"}))
    assert [(f.case, f.grader, str(f.baseline), str(f.candidate), round(f.delta, 2)) for f in result.flipped] == [
        ("big", "hello", "3 of 3", "0 of 3", -1),
        ("big", None, "3 of 3", "0 of 3", -0.5),
        ("small", None, "2 of 3", "3 of 3", 0.33),
    ]


@pytest.mark.parametrize(
    ("runs", "said"),
    [(cases("ppp"), "show a change of about 0."), (cases("p"), "little power"), (cases("ppp", 1), "cannot show any")],
)
def test_an_inconclusive_result_says_what_it_could_have_shown(cli, runs, said):
    path = replayed(cli, "a", runs)
    assert said in cli("compare", path, path).out


def test_added_and_removed_cases_are_named_and_left_out(cli):
    sides = replayed(cli, "a", {"kept": "pp", "old": "pp"}), replayed(cli, "b", {"kept": "pp", "new": "ff"})
    result = sj.compare(*sides)
    assert (result.added, result.removed, result.cases, result.delta) == (("new",), ("old",), 1, 0)
    assert "Removed, and not compared: old" in cli("compare", *sides).out


def test_a_case_whose_runs_are_missing_is_unknown_and_not_removed(cli):
    before = replayed(cli, "a", cases("ppp"))
    printed = cli("replay", "evals", write_runs("b", cases("ppp", 2)), "--baseline", before, "--json")
    assert (printed.code, printed.json["comparison"]["errors"], printed.json["comparison"]["removed"]) == (3, 24, [])


def test_the_change_in_cost_and_turns_is_shown(cli):
    before = replayed(cli, "a", cases("pp", 2), total_cost_usd=0.25, num_turns=2)
    printed = cli("compare", before, replayed(cli, "b", cases("pp", 2), total_cost_usd=0.5, num_turns=5))
    assert "$0.2500 to $0.5000" in printed.out
    assert "2.0 to 5.0" in printed.out


@pytest.mark.parametrize("edit", [{"pattern": "Hel+o"}, {"pattern": "Hello", "weight": 2}])
def test_results_of_different_graders_are_refused_with_a_pointer_to_replay(cli, edit):
    before = replayed(cli, "a", cases("p", 1))
    write_case("case-0", hello=grader_file(type="regex", **edit))
    printed = cli("replay", "evals", "a", "--baseline", before, "--report", "b.json")
    assert (printed.code, Path("b.json").exists()) == (2, True)
    assert "case-0 / hello" in printed.err
    assert "skilljudge replay" in printed.err


@pytest.mark.parametrize(
    ("flags", "said"),
    [(("--judge", "openai:other"), "judges differ"), (("--votes", 1), "judges differ"), (("--no-judge",), "/ kind")],
)
def test_results_of_different_judges_or_scored_graders_are_refused(cli, server, flags, said):
    write_case("case-0", kind=grader_file("It is kind.", type="llm"))
    printed = cli("compare", replayed(cli, "a", cases("p", 1)), replayed(cli, "b", cases("p", 1), *flags))
    assert (printed.code, said in printed.err) == (2, True), printed.err


def test_a_case_whose_graders_were_all_turned_off_is_not_taken_for_removed(cli, server):
    write_case("judged", kind=grader_file("It is kind.", type="llm"))
    write_runs("a", {"judged": "p", "plain": "p"})
    Path("evals/judged/graders/hello.md").unlink()
    cli("replay", "evals", "a", "--report", "a.json")
    printed = cli("replay", "evals", "a", "--no-judge", "--baseline", "a.json")
    assert (printed.code, "all of judged" in printed.err) == (2, True)


def test_a_judge_that_is_down_is_an_error_and_not_a_worse_agent(cli, server):
    for case in cases("ppp"):
        write_case(case, kind=grader_file("It is kind.", type="llm"))
    before = replayed(cli, "a", cases("ppp"))
    server.respond = lambda request: HttpError(401)
    assert cli("replay", "evals", "a", "--no-cache", "--baseline", before).code == 3


@pytest.mark.parametrize(("runs", "outcome", "code"), [("ppf", "inconclusive", 0), ("fff", "worse", 1)])
def test_with_a_baseline_the_comparison_sets_the_exit_code_and_the_report_may_replace_it(cli, runs, outcome, code):
    before = replayed(cli, "a", cases("ppf"))
    printed = cli("replay", "evals", write_runs("b", cases(runs)), "--baseline", before, "--report", before)
    saved = sj.load_result(before)
    assert (printed.code, saved.outcome, saved.comparison.outcome) == (code, "fail", outcome)


def test_results_in_memory_and_in_a_folder_compare_like_files(cli):
    saved = replayed(cli, "a", cases("ppp"))
    write_files({"kept/result.json": Path(saved).read_bytes()})
    after = sj.replay(sj.load_suite("evals"), write_runs("b", cases("pff")))
    assert [round(sj.compare(before, after).delta, 2) for before in (saved, "kept", after)] == [-0.67, -0.67, 0]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "not valid JSON"),
        ('{"results": [\n{', "bad.json:2"),
        ("[]", "not a result"),
        ('{"results": []}', "cannot be compared"),
        ('{"results": [{"query": "Hi", "should_trigger": true, "triggers": 4, "runs": 3}]}', "more than `runs`"),
        ('{"results": [{"query": "Hi"}]}', "results.0.should_trigger"),
        ('{"schemaVersion": 1, "cases": []}', "in common"),
        ('{"schemaVersion": 2, "cases": []}', "later release"),
        ((FIXTURES / "stored/calibrate-1.json").read_text(encoding="utf-8"), "`calibrate` with --against"),
        (None, "bad.json"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_compared_is_bad_input(cli, text, said):
    write_files({} if text is None else {"bad.json": text})
    printed = cli("compare", "bad.json", replayed(cli, "a", cases("p", 1)))
    assert (printed.code, said in printed.err) == (2, True), printed.err


def test_reliability_leaves_out_errors_and_names_the_graders_that_vary(cli):
    write_case("shaky", said=grader_file(".", type="regex"))
    once, shaky = sj.load_result(replayed(cli, "a", {"once": "pe", "shaky": "pppffe"})).cases
    figures = shaky.reliability
    assert (once.reliability, figures.errors, figures.pass_rate.rate) == (None, 1, 0.6)
    assert figures.pass_at_k == pytest.approx({1: 0.6, 2: 0.9, 3: 1, 5: 1})
    assert figures.pass_hat_k == pytest.approx({1: 0.6, 2: 0.3, 3: 0.1, 5: 0})
    assert {name: (rate.count, rate.total) for name, rate in figures.varying.items()} == {"hello": (3, 5)}


def test_a_comparison_of_version_1_opens_whole(cli):
    path = FIXTURES / "stored/compare-1.json"
    stored = json.loads(path.read_text(encoding="utf-8"))
    assert json.loads(sj.load_result(path).model_dump_json(exclude_unset=True)) == stored
    assert "worse on queries that should not" in cli("show", path).out
