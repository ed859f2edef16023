"""`init` writes a case that is sound as it stands."""

import json
import subprocess
from pathlib import Path

import pytest

import skilljudge as sj
from tests.support.build import call, stream, write_files
from tests.support.claude_cli import CLI, cli_environment, needs_cli
from tests.support.model_server import ModelServer, agent_script, verdict

MANIFEST = {".claude-plugin/plugin.json": '{"name": "kit"}'}
TEXT = "---\nname: notes\ndescription: Sums up this branch, from src/app.py and the attached log.\n{}---\nBe brief.\n"
SUBJECTS = {
    "plugin": {**MANIFEST, "skills/notes/SKILL.md": TEXT.format("")},
    "bare skill": {"SKILL.md": TEXT.format("")},
    "typed skill": {**MANIFEST, "skills/notes/SKILL.md": TEXT.format("disable-model-invocation: true\n")},
    "agent": {**MANIFEST, "agents/notes.md": TEXT.format("")},
    "empty folder": {},
}


@pytest.fixture(params=SUBJECTS)
def started(request, cli):
    Path("kit").mkdir()
    write_files(SUBJECTS[request.param], "kit")
    printed = cli("init", "kit", "--json")
    assert printed.code == 0, printed.err
    return Path(printed.json["case"])


def test_the_starter_loads_and_nothing_in_it_breaks_or_weakens_scoring(started, cli):
    assert [case.name for case in sj.load_suite("kit").cases] == [started.name]
    printed = cli("audit", "kit", "--fail-on", "weakens")
    assert printed.code == 0, printed.out


@pytest.mark.slow
def test_the_starter_calibrates_with_a_judge_that_reads_it_rightly(started, cli, server):
    server.respond = lambda r: verdict("pass" if "fix/login" in r.text or "paste them" in r.text else "fail")
    printed = cli("calibrate", "kit", "--json")
    [judged] = [grader for grader in printed.json["graders"] if grader["grader"] == "makes-a-start"]
    assert (printed.code, judged["true_pass"], judged["true_fail"]) == (0, 2, 2)


def native(tmp_path, *flags):
    command = [CLI, "plugin", "eval", "kit", "--no-publish", "--trust-plugin", "--json", *flags]
    with ModelServer(agent_script("PASS")) as server:
        env = cli_environment(server, tmp_path / "home")
        return json.loads(subprocess.run(command, env=env, capture_output=True, timeout=120).stdout)


@needs_cli
def test_the_native_harness_loads_the_starter_with_all_its_graders(started, tmp_path):
    assert native(tmp_path, "--max-cost-usd", "0")["partialReason"] == "cost_ceiling"
    [case] = native(tmp_path, "--runs", "1", "--ablation", "none")["cases"]
    assert {grader["name"] for grader in case["graders"]} == {file.stem for file in started.glob("graders/*")}


@pytest.mark.parametrize("name", ["notes", "c++", "it's", "a---b"])
@pytest.mark.parametrize(("suffix", "outcome"), [("", "pass"), ("-2", "fail")])
def test_the_grader_counts_a_call_to_that_skill_alone(cli, name, suffix, outcome):
    write_files({f"{name}/SKILL.md": "Be brief.", "t.jsonl": stream(call("Skill", skill=name + suffix))})
    cli("init", name)
    result = sj.grade(sj.load_suite(name).cases[0], sj.load_run("t.jsonl"), judge=False)
    assert {each.grader: each.outcome for each in result.verdicts}["skill-fired"] == outcome


def test_a_folder_with_no_skill_gets_a_warning(cli):
    write_files(SUBJECTS["bare skill"], "kit")
    assert cli("init", "kit").err == ""
    Path("empty").mkdir()
    assert "holds no skill or agent" in cli("init", "empty").err


def test_init_never_overwrites(cli):
    cli("init")
    write_files({"evals/first-case/prompt.md": "Mine."})
    printed = cli("init")
    assert (printed.code, "--name" in printed.err) == (2, True)
    assert cli("init", "--name", "Second try").code == 0
    assert Path("evals/first-case/prompt.md").read_text() == "Mine."
    assert Path("evals/second-try/prompt.md").exists()


@pytest.mark.parametrize("arguments", [["nowhere"], ["--skill", "absent"], ["--name", "results"], ["blocked"]])
def test_what_cannot_be_started_is_bad_usage_and_writes_nothing(cli, arguments):
    write_files({"blocked/evals": "A file."})
    assert cli("init", *arguments).code == 2
    assert not list(Path().rglob("prompt.md"))
