import json
import random
from dataclasses import replace
from fractions import Fraction
from itertools import product

import pytest

import skilljudge as sj
from skilljudge.testing import ScriptedJudge
from tests.graders.checking import ran, saved
from tests.support.build import call, grader_file, stream, write_case, write_files

OUTCOMES = {"p": "pass", "f": "fail", "e": "error", "s": "skipped"}


class Told(sj.Grader):
    """Takes its outcome from one letter of the reply."""

    position: int

    def check(self, run):
        return sj.Verdict(outcome=OUTCOMES[run.reply[self.position]])


def replay(runs, weights=None, without=(), **options):
    """The case's result. Each run is a string with a letter for each grader."""
    weights = weights or [1] * len(runs[0])
    case = sj.Case(name="c", graders=[Told(position=n, weight=weight) for n, weight in enumerate(weights)])
    made = [*map(sj.Run.from_reply, runs), *(replace(sj.Run.from_reply(run), arm="without") for run in without)]
    return sj.replay(sj.Suite([case]), {"c": made}, **options).cases[0]


def summary(result):
    return result.outcome, result.score, result.score_max


@pytest.mark.parametrize(
    ("runs", "weights", "threshold", "expected"),
    [
        (["pp"], None, 1, ("pass", 1, 1)),
        (["pf"], [3, 1], 1, ("fail", 0.75, 0.75)),
        (["pf"], [3, 1], 0.75, ("pass", 0.75, 0.75)),
        (["pe"], None, 1, ("error", 0.5, 1)),
        (["pe"], None, 0.5, ("pass", 0.5, 1)),
        (["fe"], None, 1, ("fail", 0, 0.5)),
        (["fe"], None, 0.5, ("error", 0, 0.5)),
        (["e"], None, 0, ("error", 0, 1)),
        (["f"], None, 1e-12, ("fail", 0, 0)),
        (["ps"], None, 1, ("pass", 1, 1)),
        (["ss"], None, 1, ("skipped", None, None)),
        (["p", "f"], None, 1, ("fail", 0.5, 0.5)),
        (["p", "p", "p", "e"], None, 1, ("error", 0.75, 1)),
        (["p", "s"], None, 1, ("pass", 1, 1)),
    ],
)
def test_a_score_is_a_range_that_the_threshold_decides(runs, weights, threshold, expected):
    assert summary(replay(runs, weights, threshold=threshold)) == expected


def test_float_noise_does_not_miss_the_threshold():
    case = replay(["ppf"], [0.1, 0.7, 0.2], threshold=0.8)
    assert case.score < 0.8
    assert case.outcome == "pass"


@pytest.mark.parametrize("letter", "fe")
@pytest.mark.parametrize("weight", [1e-12, 1e-30])
def test_rounding_never_hides_a_grader_of_tiny_weight(letter, weight):
    assert replay(["p" + letter, *["pp"] * 9], [1, weight]).outcome == OUTCOMES[letter]


def exact_score(runs, weights):
    shares = []
    for run in runs:
        if scored := [(letter, weight) for letter, weight in zip(run, weights, strict=True) if letter != "s"]:
            shares.append(Fraction(sum(w for letter, w in scored if letter == "p"), sum(w for _, w in scored)))
    return sum(shares) / len(shares)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_an_outcome_is_decided_exactly_when_no_error_could_change_it(seed):
    rng = random.Random(seed)
    for _ in range(100):
        weights = [rng.randint(1, 9) for _ in range(rng.randint(1, 3))]
        runs = [
            rng.choice("ppfe") + "".join(rng.choices("ppfes", k=len(weights) - 1)) for _ in range(rng.randint(1, 3))
        ]
        threshold = Fraction(rng.randint(1, 10), 10)
        mended = product(*("pf" if letter == "e" else letter for letter in " ".join(runs)))
        scores = [exact_score("".join(letters).split(), weights) for letters in mended]
        possible = {"pass" if score >= threshold else "fail" for score in scores}
        expected = possible.pop() if len(possible) == 1 else "error"
        case = replay(runs, weights, threshold=float(threshold))
        assert summary(case) == (expected, pytest.approx(min(scores)), pytest.approx(max(scores))), (runs, weights)


@pytest.mark.parametrize(
    ("text", "ending", "expected", "verdicts"),
    [
        (stream(), "completed", ("pass", 1, 1), 1),
        (stream(subtype="error_max_turns", is_error=True), "max_turns", ("pass", 1, 1), 1),
        (stream(stop_reason="refusal", is_error=True), "refused", ("pass", 1, 1), 1),
        (stream(call("Read"), finished=False), "incomplete", ("error", 0, 1), 1),
        (stream(reply="API Error: 529", is_error=True), "broken", ("error", 0, 1), 0),
        ("", "broken", ("error", 0, 1), 0),
    ],
    ids=["completed", "max_turns", "refused", "incomplete", "outage", "empty"],
)
def test_only_a_run_that_ended_can_pass_a_check_that_nothing_happened(text, ending, expected, verdicts):
    result = sj.grade(sj.Case(name="c", graders=[sj.ToolCalls(tool="Bash", max=0)]), saved(text))
    assert (result.ending, summary(result), len(result.verdicts)) == (ending, expected, verdicts)


def test_a_run_that_broke_a_mocks_guard_fails():
    folder = write_files({"trace.jsonl": stream(), "run.json": json.dumps({"ending": "aborted"})}, "run")
    assert summary(sj.grade(sj.Case(name="c", graders=[lambda run: True]), sj.load_run(folder))) == ("fail", 0, 0)


def test_the_without_arm_sets_the_delta_and_not_the_outcome():
    case = replay(["pp"], without=["pf", "ff"])
    assert (case.outcome, case.score_without, case.delta) == ("pass", 0.25, 0.75)
    assert replay(["pp"]).delta is None


def two_arms(graders, without=None):
    runs = [ran(call("Skill", skill="notes")), replace(without or ran(), arm="without")]
    return sj.replay(sj.Suite([sj.Case(name="c", graders=graders)]), {"c": runs}).cases[0]


@pytest.mark.parametrize(
    ("grader", "scored"),
    [
        (sj.ToolUsed(tool="Skill"), False),
        (sj.SkillUsed(skill="notes"), False),
        (sj.AgentUsed(agent="scout"), False),
        (sj.Regex(pattern="x", arm="with-only"), False),
        (sj.ToolUsed(tool="Skill", arm="both"), True),
        (sj.ToolUsed(tool="Read"), True),
    ],
)
def test_two_arms_do_not_score_what_only_the_subject_could_pass(grader, scored):
    graders = [grader, sj.Regex(pattern="Done")]
    with_subject, without = two_arms(graders).runs
    assert with_subject.verdicts[0].scored == scored
    assert len(without.verdicts) == 1 + scored
    assert sj.grade(sj.Case(name="c", graders=graders), ran()).verdicts[0].scored


@pytest.mark.parametrize(
    "keys", [{"type": "llm"}, {"type": "rubric"}, {"type": "baseline", "baseline_file": "old.jsonl"}]
)
def test_two_arms_do_not_score_a_judged_grader_of_the_plugins_own_mocks(keys):
    asked = stream(call("mcp__plugin_kit_desk__ask"))
    write_files({".claude-plugin/plugin.json": '{"name": "kit"}', ".mcp.json": '{"mcpServers": {"desk": {}}}'}, "kit")
    graders = {"asks": grader_file("- It asks.", focus="mock_calls", **keys), "done": grader_file("Done", type="regex")}
    write_files(
        {"greet/mocks/desk/ask.md": "An answer.", "greet/old.jsonl": asked}, write_case(root="kit/evals", **graders)
    )
    write_files({"with/1.jsonl": asked, "without/1.jsonl": stream()}, "runs/greet")
    [case] = sj.replay("kit", "runs", judge=ScriptedJudge()).cases
    assert [[each.grader for each in run.verdicts if each.scored] for run in case.runs] == [["done"], ["done"]]


def test_if_every_grader_would_be_left_out_none_is():
    assert two_arms([sj.SkillUsed(skill="notes")]).delta == 1


@pytest.mark.parametrize("text", ["", stream(call("Read"), finished=False)], ids=["broken", "incomplete"])
def test_an_outage_in_the_without_arm_gives_no_delta(text):
    case = two_arms([sj.Regex(pattern="Done")], without=saved(text))
    assert (case.outcome, case.delta) == ("pass", None)


@pytest.mark.parametrize(
    ("first", "second", "flags", "code"),
    [
        (stream(), stream(), [], 0),
        (stream(), stream(reply="No."), [], 1),
        ("", stream(reply="No."), [], 1),
        (stream(), "", [], 3),
        (stream(), None, [], 3),
        (stream(), None, ["--allow-missing"], 0),
        (stream(), stream(), ["--threshold", "2"], 2),
    ],
    ids=["pass", "fail", "fail-outranks-error", "error", "missing", "missing-allowed", "usage"],
)
def test_the_exit_code_follows_the_worst_case(cli, first, second, flags, code):
    for name, text in {"first": first, "second": second}.items():
        write_case(name, done=grader_file("Done", type="regex"))
        if text is not None:
            write_files({f"runs/{name}/1.jsonl": text})
    assert cli("replay", "evals", "runs", *flags).code == code


def test_grading_nothing_at_all_is_not_a_pass(cli):
    write_case(kind=grader_file("It is kind.", type="llm"))
    write_files({"runs/greet/1.jsonl": stream()})
    assert cli("replay", "evals", "runs", "--no-judge").code == 3
