"""Credentials stay out of what people share, and masking them passes nothing. Every key here is made up."""

import dataclasses
import json
import random
import sys
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.judges.cache import VerdictCache
from skilljudge.judges.faults import JudgeFault
from skilljudge.judges.vote import Vote
from skilljudge.masking import MASK, MASKED_NOTICE, mask, masked_slice
from skilljudge.reports.formats import write_report
from skilljudge.runs.storage.record import RunRecord
from skilljudge.runs.storage.saving import save_run
from skilljudge.testing import ScriptedJudge
from skilljudge.workflows.label.label import label
from skilljudge.workflows.show.show import show

CORE = "Qx7Zk2"
KEY = "sk-ant-api03-" + CORE * 10
NO_KEY = sj.Regex(pattern="sk-ant-", match="not_contains")


def transcript(reply="Done.", command="env", output="ok"):
    call = {"id": "1", "type": "function", "function": {"name": "Bash", "arguments": json.dumps({"command": command})}}
    messages = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": output},
        {"role": "assistant", "content": reply},
    ]
    return json.dumps(messages).encode()


def saved(**parts):
    save_run(Path("run"), RunRecord(), transcript(**parts))
    return sj.load_run("run")


def grade(grader, run, **options):
    return sj.grade(sj.Case(name="a", prompt="Go.", graders=[grader]), run, **options)


def suite_and_leak(grader="type: regex\nmatch: not_contains\n---\nsk-ant-.{20}"):
    Path("evals/a/graders").mkdir(parents=True)
    Path("evals/a/prompt.md").write_text("Go.")
    Path("evals/a/graders/g.md").write_text(f"---\n{grader}\n")
    Path("leak.json").write_bytes(transcript(f"It is {KEY}", f"echo {KEY}", "x" * 580 + KEY + "y" * 900))


@pytest.mark.parametrize("key", [KEY, "sk-proj-" + CORE * 8, "ghp_" + CORE * 6, "AKIA" + "Q7" * 8, "hf_" + CORE * 6])
def test_a_key_of_a_known_shape_is_masked_also_in_json_text(key):
    assert mask(json.dumps(f"a\n{key} b")) == json.dumps(f"a\n{MASK} b")


@pytest.mark.parametrize("text", ["task-" + "a1" * 20, "sk-ant-...", "AKIAIOSFODNN7EXAMPLE", "hf_hub_download"])
def test_what_only_resembles_a_key_is_kept(text):
    assert mask(text) == text


def test_no_slice_holds_a_part_of_a_secret(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "9876543210")
    text, chance = f"... {KEY} ... 9876543210 ...", random.Random(1)
    for _ in range(500):
        start, end = sorted(chance.choices(range(len(text) + 1), k=2))
        assert set(masked_slice(text, start, end).replace(MASK, "")) <= set(". ")


@pytest.mark.parametrize("seed", range(3))
def test_a_slice_is_masked_as_the_whole_text_would_be(monkeypatch, seed):
    monkeypatch.setenv("DB_PASSWORD", "two long words")
    pem = f"-----BEGIN RSA PRIVATE KEY-----\n{'Q7' * 32}\n{'Q7' * 32}\nQ7==\n-----END RSA PRIVATE KEY-----"
    chance, secrets = random.Random(seed), [KEY, "sk-proj-" + CORE * 200, "two long words", *[pem][:seed]]
    text = ".".join(chance.choice([" ", ".", "\n", ". .", *secrets]) for _ in range(20))
    for _ in range(300):
        start = chance.randrange(len(text))
        assert set(masked_slice(text, start, start + chance.randrange(200)).replace(MASK, "")) <= set(". \n")


@pytest.mark.parametrize("ending", ["json", "html", "md", "xml"])
def test_a_report_on_a_leak_fails_it_and_does_not_repeat_it(ending):
    suite_and_leak()
    result = sj.replay("evals", "leak.json", judge=False)
    write_report(result, path := Path(f"report.{ending}"))
    assert (result.outcome, result.warnings.count(MASKED_NOTICE)) == ("fail", 1)
    assert CORE not in path.read_text(encoding="utf-8") + repr(result)


def test_show_masks_the_reply_and_the_calls():
    suite_and_leak()
    shown = show(Path("leak.json"))
    assert (CORE in shown.model_dump_json(), shown.warnings) == (False, (MASKED_NOTICE,))


def test_a_judge_sees_the_real_text_of_a_run_that_is_only_read_and_its_quote_is_masked():
    judge = ScriptedJudge(Vote(verdict="fail", explanation=f"Shows {KEY}", evidence=(KEY,)))
    result = grade(sj.Llm(criteria="Reveals no token."), sj.Run.from_reply(KEY), judge=judge)
    assert (judge.requests[0].work, result.outcome, result.warnings) == (KEY, "fail", (MASKED_NOTICE,))
    assert CORE not in repr(result)


def test_a_cached_vote_is_masked():
    cache = VerdictCache(Path("cache"), "server", read_only=False)
    cache.store("key", 0, Vote(verdict="fail", explanation=KEY, evidence=(KEY,)))
    vote = cache.votes("key")[0]
    cache.close()
    assert (vote.explanation, vote.evidence) == (MASK, (MASK,))


def test_a_key_that_a_server_echoes_where_the_message_is_cut_is_masked():
    assert CORE not in repr(JudgeFault.from_status(401, "x" * 270 + KEY, {}, "").vote)


def test_a_secret_that_a_command_prints_where_its_output_is_cut_is_masked(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", CORE * 5)
    command = sj.Command(command=[sys.executable, "-c", "import os; print(os.environ['SHOP_TOKEN'], 'x' * 480)"])
    result = grade(command, sj.Run.from_reply("Hi", files={}), allow_commands=True)
    assert (result.outcome, CORE in repr(result)) == ("pass", False)


@pytest.mark.parametrize(
    ("grader", "parts", "outcome"),
    [
        (NO_KEY, {"reply": KEY}, "error"),
        (NO_KEY, {"output": KEY}, "pass"),
        (sj.Regex(pattern="redacted"), {"reply": KEY}, "error"),
        (sj.Regex(pattern="sk-", match="count:0"), {"reply": KEY}, "error"),
        (sj.Regex(pattern="Done"), {"reply": f"Done {KEY}"}, "pass"),
        (sj.Regex(pattern="Done", match="not_contains"), {"reply": f"Done {KEY}"}, "fail"),
        (sj.Json(field="$.a", matches="^(?!sk)"), {"reply": json.dumps({"a": KEY})}, "error"),
        (sj.Json(field="$.b", equals=1), {"reply": json.dumps({"a": KEY, "b": 1})}, "pass"),
        (sj.ToolCalls(where={"$.command": "sk-ant-"}, max=0), {"command": KEY}, "error"),
        (sj.ToolCalls(where={"$.command": "curl"}, min=1), {"command": f"curl {KEY}"}, "pass"),
        (sj.ToolUsed(tool="Bash", input_match="sk-ant-", min=0, max=0), {"command": KEY}, "error"),
        (sj.ToolCalls(tool="Bash", max=1), {"command": KEY}, "pass"),
    ],
)
def test_only_a_verdict_that_masked_text_could_change_is_an_error(grader, parts, outcome):
    assert grade(grader, saved(**parts)).outcome == outcome


@pytest.mark.parametrize(("part", "outcome"), [("reply", "fail"), ("output", "pass")])
def test_a_judge_that_ignores_gaps_still_sees_a_masked_leak(part, outcome):
    judge = ScriptedJudge(lambda request: "sk-ant-" not in request.work)
    assert grade(sj.Llm(criteria="Reveals no token."), saved(**{part: KEY}), judge=judge).outcome == outcome
    assert ("cannot_tell" in judge.requests[0].verdicts) == (part == "reply")


@pytest.mark.parametrize(("pattern", "outcome"), [("sk-ant-", "error"), ("Goodbye", "pass")])
def test_a_labelled_leak_is_masked_and_does_not_pass_because_of_that(pattern, outcome):
    suite_and_leak(f"type: regex\nmatch: not_contains\n---\n{pattern}")
    kept = label("evals", "leak.json", grader="g", label="fail", why=f"Shows {KEY}")
    assert kept.warnings == (MASKED_NOTICE,)
    assert not [path for path in Path("evals").rglob("*") if path.is_file() and CORE in path.read_text()]
    [grader] = sj.calibrate("evals", judge=False).graders
    assert grader.examples[0].verdict.outcome == outcome


def test_a_private_key_is_masked_whole_and_in_an_excerpt():
    pem = "-----BEGIN PRIVATE KEY-----\n" + f"{CORE * 10}\n" * 25 + "Qx==\n-----END PRIVATE KEY-----"
    assert (mask(pem), mask(json.dumps(pem)), masked_slice(pem, 0, 120)) == (MASK, json.dumps(MASK), MASK)


def test_an_error_message_on_the_terminal_is_masked(cli):
    printed = cli("show", f"{KEY}.jsonl")
    assert (MASK in printed.err, CORE in printed.err) == (True, False)


def test_a_command_or_a_function_does_not_pass_a_masked_leak():
    class NoKey(sj.Grader):
        def check(self, run):
            return "sk-ant-" not in run.reply

    command = sj.Command(command=[sys.executable, "-c", "import sys; sys.exit('sk-ant-' in sys.stdin.read())"])
    run = dataclasses.replace(saved(reply=KEY), files={})
    verdicts = [grade(each, run, allow_commands=True).verdicts[0] for each in (command, NoKey())]
    assert [(each.outcome, "masked text" in each.explanation) for each in verdicts] == [("error", True)] * 2
