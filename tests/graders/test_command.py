import sys
import time

import pytest

import skilljudge as sj
from tests.graders.checking import outcome, ran, verdict, workspace_of
from tests.support.build import grader_file, write_case, write_files

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("grep -q hello a.txt", "pass"),
        ("grep -q bye a.txt", "fail"),
        ("grep -q Done", "pass"),
        (["test", "-f", "a.txt"], "pass"),
        ('test -z "$ANTHROPIC_API_KEY"', "pass"),
        ("no-such-program", "command_not_started"),
        (["no-such-program"], "command_not_started"),
        ("true\0", "command_not_started"),
        ("kill -KILL $$", "command_killed"),
    ],
)
def test_the_exit_code_decides_unless_the_program_never_ran_to_its_end(command, expected, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    assert outcome(sj.Command(command=command), ran(files={"a.txt": "hello"}), allow_commands=True) == expected


def test_nothing_runs_without_permission(tmp_path):
    assert outcome(sj.Command(command=["touch", str(tmp_path / "ran")]), ran(files={})) == "commands_not_allowed"
    assert not (tmp_path / "ran").exists()


def test_it_works_on_a_copy_and_its_output_is_the_explanation():
    run = ran(files={"a.txt": "hello"})
    given = verdict(sj.Command(command="cat a.txt; rm a.txt; exit 3"), run, allow_commands=True)
    assert given.explanation.endswith("exited 3. hello")
    assert (workspace_of(run) / "a.txt").exists()


def test_it_needs_a_saved_workspace():
    assert outcome(sj.Command(command="true"), ran(), allow_commands=True) == "not_recorded"


@pytest.mark.slow
def test_a_timeout_is_an_error_and_stops_the_programs_children(tmp_path):
    grader = sj.Command(command=f"(sleep 0.6; touch '{tmp_path}/late') & sleep 30", timeout_seconds=0.1)
    assert outcome(grader, ran(files={}), allow_commands=True) == "command_timeout"
    time.sleep(0.8)
    assert not (tmp_path / "late").exists()


def test_a_script_can_live_in_the_cases_folder():
    suite = write_case(check=grader_file('sh "$SKILLJUDGE_CASE_DIR/check.sh"', type="command"))
    write_files({"greet/check.sh": "test -f a.txt"}, suite)
    assert sj.grade(sj.load_suite(suite).cases[0], ran(files={"a.txt": ""}), allow_commands=True).outcome == "pass"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ('PY "$SKILLJUDGE_CASE_DIR/chekc.py"', "command_not_started"),
        ("PY ${SKILLJUDGE_CASE_DIR}/chekc.py 2>/dev/null", "command_not_started"),
        ('PY "$SKILLJUDGE_CASE_DIR"/chekc.py | cat', "command_not_started"),
        ('! PY "$SKILLJUDGE_CASE_DIR/chekc.py"', "command_not_started"),
        ('cd "$SKILLJUDGE_CASE_DIR" && PY chekc.py', "command_not_started"),
        ('diff a.txt "$SKILLJUDGE_CASE_DIR/expected output.txt"', "command_not_started"),
        (["sh", "-c", 'PY "$SKILLJUDGE_CASE_DIR/chekc.py"'], "command_not_started"),
        (["PY", "$SKILLJUDGE_CASE_DIR/check.py"], "command_not_started"),
        ('PY "$SKILLJUDGE_CASE_DIR/check.py" missing.txt', "fail"),
        ("sh -c 'PY $SKILLJUDGE_CASE_DIR/check.py missing.txt'", "fail"),
        ('PYTHONPATH="$SKILLJUDGE_CASE_DIR:src" PY made-by-the-agent.py', "fail"),
        ('[ -f "$SKILLJUDGE_CASE_DIR/env" ] && . "$SKILLJUDGE_CASE_DIR/env"; false', "fail"),
    ],
)
def test_a_missing_file_of_the_case_is_not_the_agents_fault(command, expected):
    write_files({"check.py": "raise SystemExit(1)"})
    if isinstance(command, str):
        command = command.replace("PY ", f"{sys.executable} ")
    else:
        command = [word.replace("PY", sys.executable) for word in command]
    assert outcome(sj.Command(command=command), ran(files={"a.txt": ""}), allow_commands=True) == expected


def test_a_script_that_is_looked_for_in_the_workspace_brings_a_warning():
    write_files({"check.py": ""})
    given = verdict(sj.Command(command=[sys.executable, "check.py"]), ran(files={}), allow_commands=True)
    assert given.outcome == "fail"
    assert "$SKILLJUDGE_CASE_DIR/check.py" in given.warning
