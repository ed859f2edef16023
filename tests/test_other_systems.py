"""What is stored on one system opens on another, with the names and line ends that each system brings."""

import json
import shutil
import sys
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

import pytest

import skilljudge as sj
from tests.support.build import grader_file, stream, write_call, write_case, write_files
from tests.support.paths import FIXTURES

APPLE_DOUBLE = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        \x00\x02\xff\xfe"
HELLO = grader_file(type="regex", pattern="Hello")
SKILL = "---\nname: greet\ndescription: Greets people.\n---\nSay hello.\n"


def as_macos_archives_it(root):
    for path in list(root.rglob("*")):
        beside = path.with_name(f"._{path.name}")
        write_files({beside: APPLE_DOUBLE, root / "__MACOSX" / beside.relative_to(root): APPLE_DOUBLE})
        if path.is_dir():
            (path / ".DS_Store").write_bytes(b"\0\0\0\1Bud1\xff")


def as_git_checks_it_out_on_windows(root):
    for path in root.rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))


def as_macos_spells_it(root):
    for path in sorted(root.rglob("*"), reverse=True):
        path.rename(path.with_name(normalize("NFD", path.name)))


def outcomes(result):
    verdicts = [(c.name, run.id, v.grader, v.outcome) for c in result.cases for run in c.runs for v in run.verdicts]
    return verdicts, result.warnings


def run_agent(cli, plugin, *flags):
    script = write_files({"agent.py": f"print({stream(reply='Hello')!r})"}).resolve() / "agent.py"
    return cli("run", plugin, "--agent-command", f'"{sys.executable}" "{script}"', "--runs", 1, "--json", *flags)


@pytest.mark.parametrize("move", [as_macos_archives_it, as_git_checks_it_out_on_windows])
def test_the_example_gives_the_same_results_after_a_stay_on_another_system(example, move):
    def results():
        findings = [(each.rule, each.message) for each in sj.audit(example).findings]
        return outcomes(sj.replay(example, judge=False)), findings, sj.calibrate(example, judge=False).outcome

    before = results()
    move(example)
    assert results() == before


@pytest.mark.parametrize("move", [as_macos_archives_it, as_git_checks_it_out_on_windows, as_macos_spells_it])
def test_runs_stay_fresh_after_a_stay_on_another_system(cli, move):
    files = {"SKILL.md": SKILL, "références/é.md": "a\n", "références/f.md": "b\n"}
    plugin = write_files(files, "greet").resolve()
    write_case("café", root=plugin / "evals", hello=HELLO)
    assert run_agent(cli, plugin).code == 0
    move(plugin)
    assert cli("replay", plugin, "--require-fresh").code == 0
    (plugin / "SKILL.md").write_text(SKILL + "Be brief.\n")
    assert cli("replay", plugin, "--require-fresh").code != 0


def test_a_grader_is_not_taken_for_a_macos_file_by_its_name_alone():
    suite = sj.load_suite(write_case(**{"._mine": HELLO, "hello": HELLO}))
    assert [grader.name for grader in suite.cases[0].graders] == ["._mine", "hello"]


def test_macos_files_are_not_agents_or_commands():
    files = {".claude-plugin/plugin.json": '{"name": "p"}', "agents/a.md": SKILL, "agents/._a.md": APPLE_DOUBLE}
    write_case(root=write_files(files, "p") / "evals", hello=HELLO)
    assert [each.path for each in sj.audit("p").profiles] == ["p/agents/a.md"]


@pytest.mark.parametrize(("written", "created"), [("a.md", ["a.md"]), (".DS_Store", [".DS_Store", "a.md"])])
def test_a_system_file_in_a_saved_workspace_counts_only_if_the_agent_may_have_made_it(written, created):
    trace = stream(write_call("a.md", "x"), write_call(written, "x"))
    files = {"workspace/a.md": "x", "workspace/._a.md": APPLE_DOUBLE, "workspace/.DS_Store": "x"}
    folder = write_files({"trace.jsonl": trace, "files-before.json": "[]", **files}, "run")
    assert sj.load_run(folder).workspace.created().paths == created


@pytest.mark.slow
@pytest.mark.parametrize("name", ["aux", "CON", "nul.", "com1", "a:b?", "LPT²"])
def test_the_folder_of_a_case_is_one_that_windows_allows(cli, name):
    write_files({"greet/SKILL.md": SKILL})
    prompt = f"---\nname: {json.dumps(name)}\n---\nSay hello."
    write_case(prompt=prompt, root="greet/evals", hello=HELLO)
    assert run_agent(cli, "greet", "--out", "out").code == 0
    [folder] = (path.name for path in Path("out").glob("[!.]*") if path.is_dir())
    assert not PureWindowsPath(folder).is_reserved()
    assert not set(folder) & set('<>:"|?*. ')
    assert cli("replay", "greet", "out").code == 0


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot hold a folder named aux")
def test_examples_that_were_kept_under_a_name_that_windows_forbids_are_still_read():
    evals = {"skill_name": "greet", "evals": [{"id": 1, "name": "aux", "prompt": "Hi.", "expectations": ["Greets."]}]}
    write_files({"evals/evals.json": json.dumps(evals)})
    assert sj.load_suite("evals/evals.json").cases[0].origin.examples.name == "aux_"
    Path("evals/examples/aux").mkdir(parents=True)
    assert sj.load_suite("evals/evals.json").cases[0].origin.examples.name == "aux"


@pytest.mark.parametrize("system", ["linux", "windows"])
def test_a_run_an_example_and_a_result_from_each_system_open_here(system, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / f"stored/made-on-{system}", "greet"))
    stored = sj.ReplayResult.read(Path("evals/results/first/result.json"))
    replayed = sj.replay(".", require_fresh=True)
    assert (replayed.outcome, outcomes(replayed)) == ("pass", outcomes(stored))
    assert stored.folder == replayed.folder == "evals/results/first"
    source = stored.cases[0].runs[0].source
    assert source == replayed.cases[0].runs[0].source == "evals/results/first/greet/with/1/trace.jsonl"
    assert sj.load_run(source).workspace.read("notes/résumé.md").split() == [b"Hello", b"there"]
    assert sj.compare("evals/results/first/result.json", replayed).warnings == ()
    examples = [each for grader in sj.calibrate(".", judge=False).graders for each in grader.examples]
    assert [each.is_right for each in examples if not each.control] == [True]
