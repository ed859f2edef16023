import io

import pytest
from rich.cells import cell_len

import skilljudge as sj
from skilljudge.reports.terminal import print_result
from skilljudge.reports.terminal.page import Page
from skilljudge.testing import ScriptedJudge
from tests.support.paths import EXAMPLE


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    return Terminal()


def test_a_terminal_gets_the_same_words_as_a_pipe_within_its_width(terminal):
    result = sj.calibrate(EXAMPLE, judge=ScriptedJudge(lambda request: True), cache=False)
    pipe = io.StringIO()
    for stream in (terminal, pipe):
        print_result(result, stream, verbose=False)
    assert max(map(cell_len, pipe.getvalue().splitlines())) > 80
    assert [line for line in terminal.getvalue().splitlines() if cell_len(line) > 80 and " " in line.strip()] == []
    assert sorted(terminal.getvalue().split()) == sorted(pipe.getvalue().split())


def test_a_wrapped_line_is_indented_and_keeps_a_long_path_whole(terminal):
    path = "folder/" * 15
    Page(terminal).detail(f"See {path} PASS all")
    assert terminal.getvalue().splitlines() == ["    See", f"      {path}", "      PASS all"]


def test_a_wide_cell_wraps_in_its_column(terminal):
    Page(terminal).table(["a", "b", "c"], [["語語 " * 11, "word " * 11, "end"]])
    header, first, *rest = terminal.getvalue().splitlines()
    assert cell_len(first[: first.index("word")]) == header.index("b")
    assert rest
    assert max(map(cell_len, [first, *rest])) <= 80
