"""`run --fail-on new-failure`, which makes extra runs of what newly fails."""

import sys
from pathlib import Path

import pytest

import skilljudge as sj
from tests.support.build import grader_file, stream, write_case, write_files
from tests.support.claude_cli import needs_cli
from tests.support.model_server import Reply, verdict

HELLO = grader_file("Hello", type="regex")
GATE = ("--baseline", "old", "--fail-on", "new-failure")
TRANSCRIPTS = {"p": stream(reply="Hello", total_cost_usd=1), "f": stream(reply="Bye", total_cost_usd=1), "e": ""}
PROGRAM = f"""
import os, pathlib
script = pathlib.Path(__file__).with_name(os.environ["SKILLJUDGE_CASE"] + ".txt")
letters = script.read_text()
script.write_text(letters[1:])
print({TRANSCRIPTS!r}[letters[0]], end="")
"""


def scripted(**letters):
    """An agent with a letter for each run of each case: `p` passes, `f` fails and `e` breaks."""
    left = {case: list(own) for case, own in letters.items()}
    return lambda case: sj.Run.from_reply({"p": "Hello", "f": "Bye"}[left[case.name].pop(0)])


def suite(*names, **settings):
    return sj.Suite(
        [sj.Case(name=name, prompt="Hi.", graders=[sj.Regex(pattern="Hello")], **settings) for name in names]
    )


def gated(cases, before, now, **options):
    old = sj.run(cases, agent=scripted(**before), out="old", **options)
    return sj.run(cases, agent=scripted(**now), out="new", baseline=old, fail_on="new-failure", **options)


@pytest.fixture
def command(cli):
    """Runs a program as the agent, at $1 a run. The baseline in `old` passed both cases."""
    write_files({"agent.py": PROGRAM})
    for name in ("one", "two"):
        write_case(name, hello=HELLO)

    def run(one, two, *flags, out="new"):
        write_files({"one.txt": one, "two.txt": two})
        agent = f'"{sys.executable}" -S agent.py'
        return cli("run", "evals", "--agent-command", agent, "--runs", "2", "--out", out, *flags)

    assert run("pp", "pp", out="old").code == 0
    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("extra", "status", "outcome"),
    [
        ("ppp", "cleared", "inconclusive"),
        ("ffff", "confirmed", "fail"),
        ("pfpp", "cleared", "inconclusive"),
        ("fffppp", "cleared", "inconclusive"),
        ("pfpfff", "confirmed", "fail"),
        ("eee", "error", "error"),
        ("fffeee", "error", "error"),
        ("pepp", "cleared", "inconclusive"),
        ("fefff", "confirmed", "fail"),
    ],
)
def test_extra_runs_go_on_until_most_of_six_have_failed_or_cannot(extra, status, outcome):
    result = gated(suite("one", "two"), {"one": "ppp", "two": "ppp"}, {"one": f"ppf{extra}", "two": "ppp"})
    found = result.comparison.new_failures
    assert [(each.case, each.status) for each in found.suspects] == [("one", status)]
    assert (result.comparison.gate_outcome, found.extra_runs) == (outcome, len(extra))
    assert sj.load_result("new/result.json").comparison == result.comparison


@pytest.mark.parametrize(("extra", "status"), [("ffff", "confirmed"), ("ppp", "cleared"), ("eee", "error")])
def test_resuming_one_case_keeps_what_the_extra_runs_of_another_showed(extra, status):
    cases = suite("one", "two")
    first = gated(cases, {"one": "ppp", "two": "ppp"}, {"one": f"ppf{extra}", "two": "ppp"})
    started = []
    resumed = sj.run(
        cases, agent=started.append, out="new", baseline="old", fail_on="new-failure", resume=True, cases=["two"]
    )
    assert ([each.status for each in resumed.comparison.new_failures.suspects], started) == ([status], [])
    assert resumed.comparison.new_failures == first.comparison.new_failures


def test_resuming_one_case_makes_no_extra_run_of_another():
    cases = suite("one", "two")
    sj.run(cases, agent=scripted(one="ppp", two="ppp"), out="old")
    sj.run(cases, agent=scripted(one="ppf", two="ppp"), out="new")
    resumed = sj.run(
        cases, agent=scripted(), out="new", baseline="old", fail_on="new-failure", resume=True, cases=["two"]
    )
    found = resumed.comparison.new_failures
    assert (found.outcome, found.extra_runs) == ("error", 0)
    assert "not selected" in found.suspects[0].explanation


def test_a_case_whose_extra_runs_reach_its_low_threshold_is_cleared():
    result = gated(suite("one"), {"one": "pff"}, {"one": "fff" + "fffpfp"}, threshold=0.3)
    assert [each.status for each in result.comparison.new_failures.suspects] == ["cleared"]


def test_no_extra_run_is_bought_when_the_whole_is_worse():
    result = gated(suite(*"abc"), dict.fromkeys("abc", "ppp"), dict.fromkeys("abc", "fff"))
    assert (result.comparison.gate_outcome, result.comparison.new_failures.extra_runs) == ("worse", 0)


def test_a_gate_without_a_baseline_is_refused_before_any_run():
    with pytest.raises(sj.SkillJudgeError, match="baseline"):
        sj.run(suite("one"), agent=scripted(), out="new", fail_on="new-failure")
    assert not Path("new").exists()


@pytest.mark.slow
def test_extra_runs_are_scored_as_in_two_arms_if_the_first_ones_were(command):
    write_case("one", hello=HELLO, sign=grader_file("never", type="regex", arm="with-only"))
    flags = ("--runs", "1", "--ablation", "with-without", "--case", "one", "--json")
    assert command("pf", "", *flags, out="arms").code == 0
    printed = command("ff" + "ppp", "", *flags, "--baseline", "arms", "--fail-on", "new-failure")
    assert (printed.code, printed.json["comparison"]["new_failures"]["suspects"][0]["status"]) == (0, "cleared")


@pytest.mark.slow
def test_extra_runs_are_kept_but_join_no_comparison_replay_or_baseline(cli, command):
    printed = command("ff" + "ffff", "pf" + "ppp", *GATE, "--json")
    comparison = printed.json["comparison"]
    found = comparison.pop("new_failures")
    assert (printed.code, found["extra_runs"], found["cost_usd"]) == (1, 7, 7)
    assert [each["status"] for each in found["suspects"]] == ["confirmed", "cleared"]
    assert len(list(Path(found["folder"]).rglob("trace.jsonl"))) == 7
    assert cli("compare", "old", "new", "--json").json | {"candidate": "this result"} == comparison
    assert [len(case.runs) for case in sj.replay("evals", "new").cases] == [2, 2]
    resumed = command("", "", *GATE, "--resume", "--json")  # With no letters left, any new run would break.
    assert (resumed.code, resumed.json["comparison"]["new_failures"]) == (1, found)
    assert "1 confirmed, 1 cleared by extra runs" in cli("show", "new/result.json").out


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "made"), [(4, 0), (6, 2), (7, 3)])
def test_the_cost_limit_makes_it_an_error_until_it_is_resumed(command, limit, made):
    printed = command("f" * 6, "pp", *GATE, "--max-cost-usd", limit, "--json")
    found = printed.json["comparison"]["new_failures"]
    assert (printed.code, found["outcome"], found["extra_runs"]) == (3, "error", made)
    assert "--max-cost-usd" in found["suspects"][0]["explanation"]
    assert command("f" * (4 - made), "", *GATE, "--resume").code == 1


@pytest.mark.slow
def test_a_dry_run_says_what_the_extra_runs_could_cost(command):
    printed = command("", "", *GATE, "--dry-run")
    assert "up to 6 runs, about $6.00 for the agent: at most 12 runs and about $12.00" in " ".join(printed.out.split())
    assert (printed.code, printed.err) == (0, "")


@pytest.mark.slow
def test_runs_that_cannot_be_compared_are_still_reported(command):
    write_case("one", hello=grader_file("Bye", type="regex"))
    printed = command("pp", "pp", *GATE, "--report", "r.json")
    assert (printed.code, len(sj.load_result("r.json").cases)) == (2, 2)
    assert "graders differ" in printed.err


def test_an_outage_of_the_judge_in_the_extra_runs_is_an_error(server):
    replies = iter(f"Reply {number}" for number in range(9))
    answers = {"Reply 0": verdict("pass"), "Reply 1": verdict("fail")}
    server.respond = lambda request: next((v for k, v in answers.items() if k in request.text), Reply("No verdict."))
    write_case("one", kind=grader_file("Is it kind?", type="llm"))
    options = {"agent": lambda case: sj.Run.from_reply(next(replies)), "runs": 1, "votes": 1}
    result = sj.run(
        "evals", out="new", baseline=sj.run("evals", out="old", **options), fail_on="new-failure", **options
    )
    assert (result.comparison.gate_outcome, result.comparison.new_failures.suspects[0].extra.errors) == ("error", 3)


def test_what_the_judge_has_spent_leaves_less_for_extra_runs(server):
    server.respond = lambda request: verdict("pass" if "Hello" in request.text else "fail")
    write_case("one", kind=grader_file("Is it kind?", type="llm"))
    old = sj.run("evals", agent=scripted(one="p"), out="old", runs=1, votes=1)
    options = {"baseline": old, "fail_on": "new-failure", "max_cost_usd": 1e-9, "runs": 1, "votes": 1}
    result = sj.run("evals", agent=scripted(one="fffff"), out="new", **options)
    assert (result.outcome, result.comparison.gate_outcome) == ("fail", "error")
    assert result.comparison.new_failures.extra_runs == 0


@needs_cli
def test_claude_code_makes_the_extra_runs(cli, claude, server):
    write_files({"SKILL.md": "---\nname: notes\ndescription: Notes.\n---\n"}, "notes")
    write_case(root="notes/evals", hello=HELLO)
    flags = ("notes", "--trust-plugin", "--runs", "1", "--ablation", "none", "--concurrency", "2", "--json")
    server.respond = lambda request: Reply("Hello")
    assert cli("run", *flags, "--out", "old").code == 0
    server.respond = lambda request: Reply("Bye")
    printed = cli("run", *flags, "--out", "new", *GATE)
    [suspect] = printed.json["comparison"]["new_failures"]["suspects"]
    assert (printed.code, suspect["status"], suspect["extra"]["runs"]) == (1, "confirmed", 4)


def test_a_case_that_passed_and_was_renamed_is_named_as_unchecked():
    old = sj.run(suite("kept", "good", "bad"), agent=scripted(kept="p", good="p", bad="f"), out="old", runs=1)
    agent = scripted(kept="p", renamed="f")
    new = sj.run(suite("kept", "renamed"), agent=agent, out="new", runs=1, baseline=old, fail_on="new-failure")
    for comparison in (new.comparison, sj.compare(old, new, fail_on="new-failure")):
        [warning] = [each for each in comparison.warnings if each.startswith("Not checked")]
        assert ": good passed in the baseline" in warning
    assert not any("Not checked" in each for each in sj.compare(old, old, fail_on="new-failure").warnings)
