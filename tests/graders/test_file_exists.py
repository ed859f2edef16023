from dataclasses import replace

import pytest

import skilljudge as sj
from tests.graders.checking import outcome, ran, verdict
from tests.support.build import call, write_call


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("notes/a.md", True),
        ("**/*.md", True),
        ("notes?a.md", True),
        ("*.md", False),
        ("notes", False),
        ("./notes/a.md", False),
        ("notes/{a,b}.md", False),
        ("old.txt", False),
    ],
)
def test_only_new_files_that_match_the_glob_count(path, found):
    run = replace(ran(files={"notes/a.md": "", "old.txt": ""}), files_before=frozenset({"old.txt"}))
    for exists in (True, False):
        assert outcome(sj.FileExists(path=path, exists=exists), run) == ("pass" if exists == found else "fail")


def test_a_miss_lists_the_new_files_and_says_that_they_were_rebuilt():
    explanation = verdict(sj.FileExists(path="*.md"), ran(write_call("a.txt", ""))).explanation
    assert explanation.startswith("No new file matches *.md. New files: a.txt.")
    assert "rebuilt" in explanation


def test_a_failed_write_makes_no_file():
    assert outcome(sj.FileExists(path="a.md"), ran(write_call("a.md", "", error=True))) == "fail"


@pytest.mark.parametrize("exists", [True, False])
def test_after_a_shell_command_only_a_saved_workspace_proves_absence(exists):
    grader, shell = sj.FileExists(path="a.md", exists=exists), call("Bash", command="make")
    assert outcome(grader, ran(shell)) == "not_recorded"
    assert outcome(grader, ran(shell, files={})) == ("fail" if exists else "pass")
