"""A verdict counts only for a run that was a fair attempt at its case, as the case is now."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.cli import main
from skilljudge.testing import ScriptedJudge, explain
from tests.support.build import call, grader_file, stream, write_case, write_files
from tests.support.paths import SHARED, needs_shared
from tests.support.system import needs_git

SAYS_DONE = grader_file("Done", type="regex")
BODY = "Open with the heading Highlights.\nGroup the entries by component.\n"


def skill(name="memo", keys="", body=BODY):
    return f"---\nname: {name}\ndescription: Writes memos.\n{keys}---\n{body}"


def plugin(prompt="Write a memo.", **graders):
    write_files({".claude-plugin/plugin.json": '{"name": "kit"}', "skills/memo/SKILL.md": skill()}, "kit")
    write_case("memo-case", prompt, "kit/evals", **(graders or {"done": SAYS_DONE}))


def offering(*calls, reply="Done.", **offer):
    start, rest = stream(*calls, reply=reply).split("\n", 1)
    return json.dumps(json.loads(start) | offer) + "\n" + rest


def replayed(trace, without=None, **options):
    arms = {"with": trace, "without": without}
    write_files({f"memo-case/{arm}/1/trace.jsonl": text for arm, text in arms.items() if text}, "runs")
    return sj.replay("kit", "runs", **options)


def agent(case):
    return sj.Run.from_reply("Done.")


def make_runs(**options):
    return sj.run("kit", agent=agent, runs=1, **{"out": "runs"} | options)


CHANGES = {
    "version of the skill": {"skills/memo/SKILL.md": skill(body="Be brief.")},
    "skill or plugin": {"skills/memo/scripts/fill.py": "print(1)"},
    "different prompt": {"evals/memo-case/prompt.md": "Write a poem."},
    "different settings": {"evals/memo-case/prompt.md": "---\nmax_turns: 3\n---\nWrite a memo."},
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_since_the_run_is_a_warning_and_with_require_fresh_an_error(change):
    plugin()
    assert not make_runs().warnings
    assert sj.replay("kit", "runs", require_fresh=True).outcome == "pass"
    write_files(CHANGES[change], "kit")

    result = sj.replay("kit", "runs")
    [warning] = result.warnings
    assert result.outcome == "pass"
    assert change in warning
    [run] = sj.replay("kit", "runs", require_fresh=True).cases[0].runs
    assert (run.outcome, run.cause, run.verdicts[0].outcome) == ("error", "stale_run", "pass")


def test_graders_project_files_line_ends_and_a_move_leave_runs_fresh():
    plugin()
    make_runs()
    edits = {
        "README.md": "Hi",
        "out.json": "",
        ".github/workflows/ci.yml": "on: push",
        "evals/memo-case/graders/more.md": SAYS_DONE,
    }
    write_files(edits | {"skills/memo/SKILL.md": skill().replace("\n", "\r\n")}, "kit")
    shutil.move("kit", "clone")
    result = sj.replay("clone", "runs", require_fresh=True)
    assert (result.outcome, result.warnings) == ("pass", ())


def git(*arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


@needs_git
def test_git_ignored_files_of_the_subject_may_be_absent_or_new_but_not_changed():
    plugin()
    write_files({".gitignore": "build/\n.coverage\n*.local.md\n"}, "kit")
    git("init", "kit")
    make_runs(out="earlier")
    write_files({"build/out.js": "1", ".coverage": "1", "skills/memo/style.local.md": "Terse."}, "kit")
    make_runs()
    git("-C", "kit", "add", ".")
    git("-C", "kit", "commit", "-m", "Add the plugin")
    git("clone", "kit", "clone")
    for subject, runs in [("clone", "runs"), ("kit", "runs"), ("kit", "earlier")]:
        result = sj.replay(subject, runs, require_fresh=True)
        assert (result.outcome, result.warnings) == ("pass", ())

    write_files({"kit/skills/memo/style.local.md": "Wordy.", "clone/skills/memo/SKILL.md": skill(body="Be brief.")})
    assert [sj.replay(each, "runs", require_fresh=True).outcome for each in ("kit", "clone")] == ["error", "error"]


@needs_git
def test_a_change_to_a_subject_that_git_ignores_whole_is_still_found():
    plugin()
    write_files({".gitignore": "kit/\n"})
    git("init")
    make_runs()
    write_files(CHANGES["version of the skill"], "kit")
    assert sj.replay("kit", "runs", require_fresh=True).outcome == "error"


def test_a_run_on_another_version_is_fresh_for_run_and_stale_for_replay():
    plugin()
    shutil.copytree("kit", "other")
    write_files({"skills/memo/SKILL.md": skill(body="Be brief.")}, "other")
    assert make_runs(subject="other", require_fresh=True).outcome == "pass"
    assert sj.replay("kit", "runs", require_fresh=True).outcome == "error"


def test_changed_settings_are_found_in_a_record_from_before_the_settings_hash():
    plugin()
    make_runs()
    path = Path("runs/memo-case/with/1/run.json")
    path.write_text(json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != "settings_hash"}))
    assert not sj.replay("kit", "runs").warnings
    write_files(CHANGES["different settings"], "kit")
    assert "different settings" in sj.replay("kit", "runs").warnings[0]


def test_require_fresh_is_a_flag_and_a_setting_and_the_folder_is_named(capsys):
    plugin()
    folder = make_runs(out=None).folder
    write_files(CHANGES["different prompt"], "kit")
    assert main(["replay", "kit", "--report", "r.xml", "--report", "r.json"]) == 0
    assert f"Runs from {folder}." in capsys.readouterr().out
    assert sj.load_result("r.json").folder == folder
    assert "different prompt" in Path("r.xml").read_text()
    assert main(["replay", "kit", "--require-fresh", "--report", "r.html"]) == 3
    assert "stale_run" in Path("r.html").read_text()
    write_files({"pyproject.toml": "[tool.skilljudge]\nrequire-fresh = true\n"})
    assert main(["replay", "kit"]) == 3


@needs_git
def test_run_warns_when_git_would_ignore_part_of_what_it_saved():
    plugin()
    subprocess.run(["git", "init", "-q"], check=True)
    write_files({".gitignore": ".env\n"})
    result = sj.run("kit", agent=lambda case: sj.Run.from_reply("Done.", files={".env": "A=1"}), runs=1, out="runs")
    [warning] = result.warnings
    assert ".env" in warning


def conversation(*turns, system=None):
    messages = [{"role": "system", "content": system}] if system else []
    for turn in turns:
        messages += [{"role": "user", "content": turn}, {"role": "assistant", "content": "Done."}]
    return sj.Run.from_messages(messages)


def asking(prompt):
    return sj.Case(name="c", prompt=prompt, graders=[sj.Regex(pattern="Done")])


@pytest.mark.parametrize(
    ("prompt", "run"),
    [
        ("Write a memo.", conversation("write a\r\n memo")),
        ("Write a memo.", conversation("Hello", "Write a memo.", "Thank you")),
        ("Write a memo.", conversation("Do this task:\n<task>Write a memo.</task>\nSave it in outputs/.")),
        ("Be brief.\n\nWrite a memo.", conversation("Write a memo.", system="Be brief.")),
        ("/memo on tea", conversation("/kit:memo on tea")),
        ("/kit:memo on tea", conversation("Write a memo. ARGUMENTS: on tea")),
        ("Write a memo.", sj.Run.from_reply("Done.")),
        ("", conversation("Anything")),
    ],
)
def test_the_same_prompt_in_another_form_is_no_warning(prompt, run):
    result = sj.grade(asking(prompt), run, require_fresh=True)
    assert (result.outcome, result.warnings) == ("pass", ())
    assert "warnings" not in result.model_dump_json()


@pytest.mark.parametrize(
    ("prompt", "asked"),
    [("Write a memo.", "Book a flight."), ("What is 2+2?", "What is 2+22?"), ("/memo x", "/poem x")],
)
def test_another_prompt_is_a_warning_that_shows_both(prompt, asked):
    [warning] = sj.grade(asking(prompt), conversation(asked)).warnings
    assert prompt in warning
    assert asked in warning
    assert sj.grade(asking(prompt), conversation(asked), require_fresh=True).outcome == "error"


def test_a_hooks_feedback_in_a_stream_is_not_taken_for_the_prompt():
    plugin()
    *start, result = stream().splitlines(keepends=True)
    feedback = json.dumps({"type": "user", "message": {"content": "Stop hook feedback: go on"}}) + "\n"
    assert not replayed("".join([*start, feedback, start[-1].replace("last", "again"), result])).warnings


@pytest.mark.parametrize(
    ("prompt", "offer", "outcome"),
    [
        ("Write a memo.", {"skills": ["debug"]}, "error"),
        ("Write a memo.", {"skills": ["kit:memo"]}, "fail"),
        ("Write a memo.", {"skills": ["memo"]}, "fail"),
        ("Write a memo.", {}, "fail"),
        ("/kit:memo tea", {"skills": ["plugin:memo"], "slash_commands": ["plugin:memo"]}, "error"),
        ("/kit:poem tea", {"skills": ["kit:memo"], "slash_commands": ["kit:memo"]}, "error"),
        ("/memo tea", {"skills": ["kit:memo"], "slash_commands": ["kit:memo"]}, "fail"),
        ("/tmp is full", {"skills": ["kit:memo"], "slash_commands": ["kit:memo"]}, "fail"),
    ],
)
def test_a_run_is_an_error_if_its_subject_or_command_was_not_on_offer(prompt, offer, outcome):
    plugin(prompt)
    [case] = replayed(offering(reply="No.", **offer)).cases
    assert (case.outcome, case.runs[0].verdicts[0].outcome) == (outcome, "fail")
    assert ("[not_on_offer]" in explain(case)) == (outcome == "error")
    graded = sj.grade(sj.load_suite("kit").cases[0], sj.load_run("runs/memo-case/with/1"))
    assert graded.outcome == outcome


@pytest.mark.parametrize("keys", ["user-invocable: false\n", "paths: ['*.md']\n"])
def test_a_skill_that_the_start_up_event_never_lists_is_not_missed(keys):
    plugin()
    write_files({"kit/skills/memo/SKILL.md": skill(keys=keys)})
    assert replayed(offering(skills=[])).outcome == "pass"


def test_a_negative_query_does_not_pass_beside_a_sibling_when_its_own_skill_was_missing():
    plugin()
    write_files({"kit/skills/poem/SKILL.md": skill("poem"), "kit/q.csv": "id,query,should_trigger\n1,Hi,no\n"})
    write_files({"runs/1/1.jsonl": offering(skills=["kit:poem"])})
    assert main(["replay", "kit/q.csv", "runs", "--skill", "memo"]) == 3
    assert main(["replay", "kit/q.csv", "runs", "--skill", "poem"]) == 0


@pytest.mark.parametrize(
    ("calls", "is_contaminated"),
    [
        ([call("Read", "older text", file_path="/src/kit/skills/memo/SKILL.md")], True),
        ([call("Read", "x", file_path="C:\\kit\\evals\\memo-case\\graders\\done.md")], True),
        ([call("Bash", "x", command="cd /src && head -20 skills/memo/SKILL.md")], True),
        ([call("Bash", BODY, command="cat /src/skills/*/SKILL.md")], True),
        ([call("Grep", "/s/memo/SKILL.md:6:Group the entries by component.", pattern="Group")], True),
        ([call("Skill", skill="kit:memo")], True),
        ([call("Skill", "Unknown skill", error=True, skill="kit:memo")], False),
        ([call("Read", "No such file", error=True, file_path="/src/skills/memo/SKILL.md")], False),
        ([call("Glob", "/src/skills/memo/SKILL.md", pattern="**/*.md")], False),
        ([call("Bash", "skills/memo/SKILL.md", command="ls skills/memo/SKILL.md | head -1")], False),
        ([call("Read", "x", file_path="/src/skills/my-memo/SKILL.md")], False),
        ([call(tool, file_path="/work/memo/SKILL.md") for tool in ("Write", "Read")], False),
    ],
)
def test_a_baseline_that_saw_the_subject_or_the_graders_gives_no_delta(calls, is_contaminated):
    plugin()
    result = replayed(offering(skills=["kit:memo"]), offering(*calls, reply="No.", skills=[]))
    assert result.outcome == "pass"
    assert (result.cases[0].delta, len(result.warnings)) == ((None, 1) if is_contaminated else (1, 0))


@pytest.mark.parametrize(("keys", "warnings"), [({}, 1), ({"arm": "both"}, 0), ({"arm": "with-only"}, 0)])
def test_a_ban_on_skills_that_two_arms_leave_unscored_names_arm_both(keys, warnings):
    plugin(done=SAYS_DONE, quiet=grader_file(type="tool_used", tool="Skill", min=0, max=0, **keys))
    assert not replayed(stream()).warnings
    assert sum("`arm: both`" in warning for warning in replayed(stream(), stream()).warnings) == warnings


def test_a_graders_warning_is_given_once_for_its_case_and_by_grade():
    def doubtful(run):
        return sj.Verdict(outcome="pass", warning="It cannot fail.")

    case, run = sj.Case(name="c", graders=[doubtful]), sj.Run.from_reply("Hi")
    assert sj.replay(sj.Suite([case]), {"c": [run] * 3}).warnings == ("c / doubtful: It cannot fail.",)
    assert sj.grade(case, run).warnings == ("c / doubtful: It cannot fail.",)


@pytest.mark.parametrize("first", [stream(finished=False), stream(reply="Earlier.")])
def test_all_graders_see_one_reading_of_a_transcript_that_changes_while_it_is_graded(first):
    plugin(done=SAYS_DONE, kind=grader_file("It is kind.", type="llm"))

    def finish_it(request):
        write_files({"runs/memo-case/with/1/trace.jsonl": stream()})
        return "fail"

    [before] = replayed(first, judge=ScriptedJudge("fail")).cases[0].runs
    [run] = replayed(first, judge=ScriptedJudge(finish_it)).cases[0].runs
    assert run == before
    assert Path("runs/memo-case/with/1/trace.jsonl").read_text() != first


@pytest.mark.parametrize(("suite", "cases"), [("kit", ["memo-case"]), ("kit/evals/memo-case", [])])
def test_resuming_one_case_keeps_a_result_that_covers_the_folder(suite, cases):
    plugin()
    write_case("other", root="kit/evals", done=SAYS_DONE)
    make_runs()
    write_case("never-run", root="kit/evals", done=SAYS_DONE)
    assert sj.run(suite, agent=agent, runs=2, out="runs", resume=True, cases=cases).outcome == "pass"
    assert {case.name: len(case.runs) for case in sj.load_result("runs").cases} == {"memo-case": 2, "other": 1}


def test_a_configured_threshold_gives_way_to_a_cases_own_and_a_typed_one_does_not():
    graders = [sj.Regex(pattern="Done", weight=9), sj.Regex(pattern="absent")]
    cases = [sj.Case(name=name, prompt="Go.", graders=graders, threshold=own) for name, own in (("a", 1), ("b", None))]
    sj.save_suite(cases, "evals")
    write_files({"runs/a/1.jsonl": stream(), "runs/b/1.jsonl": stream()})
    write_files({"pyproject.toml": "[tool.skilljudge]\nthreshold = 0.8\n"})
    assert main(["replay", "evals", "runs", "--case", "a"]) == 1
    assert main(["replay", "evals", "runs", "--case", "b"]) == 0
    assert main(["replay", "evals", "runs", "--threshold", "0.8"]) == 0


def test_a_query_filter_that_selects_nothing_is_refused_beside_one_that_does():
    plugin()
    write_files({"kit/q.csv": "query,should_trigger\nWrite a memo,yes\nSay hello,no\n"})
    with pytest.raises(sj.UsageError, match="Did you mean `Say hello`"):
        sj.triggers("kit/q.csv", cases=["Write*", "Say helo"], dry_run=True)


def test_show_lists_the_gaps_of_a_transcript(capsys):
    write_files({"end.jsonl": stream(num_turns=9).split("\n", 1)[1]})
    main(["show", "end.jsonl", "--json"])
    gap = json.loads(capsys.readouterr().out)["gaps"][0]
    assert gap["part"] == "calls"
    main(["show", "end.jsonl"])
    assert gap["reason"] in capsys.readouterr().out


@needs_shared
@pytest.mark.parametrize(
    ("name", "arguments", "code", "said"),
    [
        ("skill-changed", [".", "runs"], 0, "different version of the skill"),
        ("skill-not-on-offer", ["evals/triggers.csv", "runs", "--skill", "notes"], 3, "2 not graded"),
        ("baseline-read-the-key", [".", "runs"], 0, "notes/SKILL.md, graders/x.md, so the case has no delta"),
    ],
)
def test_the_shared_faults_give_their_right_value(name, arguments, code, said, monkeypatch, capsys):
    monkeypatch.chdir(SHARED / "faults/verdicts" / name)
    assert main(["replay", *arguments]) == code
    assert said in "".join(capsys.readouterr())
