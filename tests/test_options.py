import ast
import functools
import inspect
import re
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge import types
from skilljudge.cli.config import config_model
from tests.support.build import grader_file, stream, write_case, write_files
from tests.support.paths import EXAMPLE, ROOT
from tests.support.surface import flags, our_classes

CASE = sj.Case(name="greet", graders=[sj.Regex(pattern="Hello")])
RUN = sj.Run.from_reply("Hello")
REPORT_FOLDERS = ("outlines", "html", "terminal", "review")

PROGRAM = """\
from pathlib import Path
import skilljudge as sj
from skilljudge.types import CaseResult, GradeOptions

case = sj.Case(name="a", graders=[sj.Regex(pattern="x"), lambda run: bool(run.reply)], plugins=["p", Path("q")], runs=2)
run = sj.Run.from_reply("x")
options: GradeOptions = {"votes": 1, "judge": False}
sj.grade(case, run, **options)
first: CaseResult = sj.replay("evals", cases=["a*"], cache=Path("votes")).cases[0]
sj.Case(name="a", graders=[], treshold=0.5)  # wrong
sj.Case(name="a", graders=[], max_turns="3")  # wrong
sj.Case(name="a", graders=["x"])  # wrong
sj.Case(name="a")  # wrong
sj.grade(case, run, votes="3")  # wrong
sj.grade(case, run, judge=3)  # wrong
sj.replay("evals", casses=["a"])  # wrong
sj.run("evals", ablation="both")  # wrong
sj.graed(case, run)  # wrong
"""


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"votes": 2}, "`votes` is an odd number from 1 to 99, not 2."),
        ({"votes": None}, "`votes` is an odd number from 1 to 99, not None."),
        ({"max_cost_usd": "5"}, "`max_cost_usd` is a number, 0 or more, not '5'."),
        ({"judge_price": (1,)}, "`judge_price` is two numbers, 0 or more, not (1,)."),
        ({"threshold": float("nan")}, "`threshold` is from 0 to 1, not nan."),
        ({"offline": True, "cache": False}, "`offline=True` needs the cache, so drop `cache=False`."),
    ],
)
def test_the_library_names_the_argument_that_is_wrong(options, told):
    with pytest.raises(sj.UsageError, match=re.escape(told)):
        sj.grade(CASE, RUN, **options)


def test_the_command_line_names_the_flag_or_else_the_key(cli):
    assert cli("replay", EXAMPLE, "--votes", "2").err.startswith("--votes is an odd number")
    assert cli("replay", EXAMPLE, "--batch", "--no-cache").err == "--batch needs the cache, so drop --no-cache.\n"
    Path("pyproject.toml").write_text("[tool.skilljudge]\nthreshold = 80")
    assert cli("replay", EXAMPLE).err.startswith("`threshold` in pyproject.toml is from 0 to 1")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flag", "key", "told"),
    [
        ("--skilljudge-votes=2", "", "--skilljudge-votes is an odd number"),
        ("--skilljudge-no-judge", "judge-context = 5", "`judge-context` in pyproject.toml is at least 1000"),
    ],
)
def test_pytest_names_its_own_flag_or_the_key_but_arguments_in_a_users_test(tmp_path, flag, key, told):
    (tmp_path / "pyproject.toml").write_text(f"[tool.skilljudge]\n{key}")
    own = "sj.grade(sj.Case(name='a', graders=[lambda run: True]), sj.Run.from_reply('a'), votes=4)"
    (tmp_path / "test_own.py").write_text(f"import skilljudge as sj\ndef test_own(): {own}")
    command = [sys.executable, "-m", "pytest", f"--skilljudge={EXAMPLE}", flag, "--continue-on-collection-errors"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert told in printed
    assert "`votes` is an odd number from 1 to 99, not 4" in printed


def texts_in(node):
    """The string literals under the node, without docstrings. The parts of an f-string are joined."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            if not (isinstance(node, ast.JoinedStr) and isinstance(child, ast.Constant)):
                yield from texts_in(child)


def flags_in_sentences(source):
    """Our flags, unless they are in a whole command in backticks, or are arguments for another program."""
    for sentence in (text for text in texts_in(ast.parse(source)) if " " in text):
        firsts = re.sub(r"`([^` ]*)[^`]*`", r"\1", sentence)
        yield from (flag for flag in re.findall(r"(?<![\w-])--[a-z][\w-]*", firsts) if flag in our_flags())


@functools.cache
def our_flags():
    return {line.split()[2] for line in flags()}


def test_no_message_of_the_library_names_a_flag():
    sample = "f'Pass --case {name} or `--votes 3`, or use `skilljudge run --resume`.'"
    assert list(flags_in_sentences(sample)) == ["--case", "--votes"]
    # Only the command line reaches the first three. The others render reports, whose advice is a command to type.
    exempt = ("cli/", "pytest_plugin/", "workflows/label/label.py", *(f"reports/{name}/" for name in REPORT_FOLDERS))
    package = ROOT / "skilljudge"
    sources = {path.relative_to(package).as_posix(): path.read_text("utf-8") for path in package.rglob("*.py")}
    checked = {name: text for name, text in sources.items() if "--" in text and not name.startswith(exempt)}
    assert [(name, flag) for name, text in checked.items() for flag in flags_in_sentences(text)] == []


def test_a_run_of_no_known_case_names_the_argument_or_the_flag(cli):
    for name in ("one", "two"):
        write_case(name, hello=grader_file("Hello", type="regex"))
    write_files({"runs/1.jsonl": stream(reply="Hello")})
    with pytest.raises(sj.UsageError, match=re.escape("Pass `cases=['NAME']`, or")):
        sj.replay("evals", "runs")
    assert "Pass --case NAME, or" in cli("replay", "evals", "runs").err


def test_nothing_that_grants_trust_can_be_configured():
    assert not {"allow_commands", "allow_tools", "scaffold", "trust_plugin"} & config_model().model_fields.keys()


@pytest.mark.parametrize(("function", "keywords"), [("grade", types.GradeOptions), ("arun", types.RunOptions)])
def test_help_lists_every_option_once(function, keywords):
    listed = getattr(sj, function).__doc__.split("Keyword options:")[1]
    assert re.findall(r"^    (\w+):", listed, re.MULTILINE) == list(keywords.__annotations__)


@pytest.mark.parametrize("name", [name for name in vars(types) if name.endswith("Options")])
def test_the_types_of_options_can_be_read_at_run_time(name):
    class Extended(getattr(types, name)):  # A user's own TypedDict, in a module that has none of our names.
        pass

    hints = typing.get_type_hints(Extended)
    assert sj.Judge in typing.get_args(hints["judge"])
    assert "ForwardRef" not in repr(hints)


def test_the_types_of_every_public_name_can_be_read_at_run_time():
    public = [getattr(sj, name) for name in sj.__all__]
    hints = {each: typing.get_type_hints(each) for each in [*filter(callable, public), sj.Judge.vote]}
    assert hints[sj.Judge.vote]["request"] is sj.JudgeRequest


def test_type_checkers_are_shown_every_field_of_a_case():
    (stub,) = [node for node in ast.walk(ast.parse(inspect.getsource(sj.Case))) if isinstance(node, ast.If)][:1]
    assert [argument.arg for argument in stub.body[0].args.kwonlyargs] == list(sj.Case.model_fields)


def test_every_type_in_a_result_can_be_imported():
    public = [*(getattr(sj, name) for name in sj.__all__), *vars(types).values()]
    results = [kind for kind in public if inspect.isclass(kind) and ".results." in kind.__module__]
    parts = {part for kind in results for field in kind.model_fields.values() for part in our_classes(field.annotation)}
    assert sj.Verdict in parts
    assert [part for part in parts if part not in public] == []


@pytest.mark.slow
def test_mypy_finds_the_mistakes_in_a_users_program_and_nothing_else(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    (tmp_path / "program.py").write_text(PROGRAM)
    monkeypatch.chdir(ROOT)  # To share the project's mypy cache.
    printed = api.run(["--follow-imports=silent", str(tmp_path / "program.py")])[0]
    wrong = {str(number) for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert set(re.findall(r"program\.py:(\d+): error", printed)) == wrong, printed
