"""The `files` of an evals.json: where they are found, what is never handed over, and what an absent one means."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.testing import ScriptedJudge
from tests.support.build import stream, write_files

SKILL = "repo/skills/notes"
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def write_suite(*files, skill=SKILL, at="evals/evals.json"):
    """One case for each value of `files`."""
    check = {"type": "contains", "value": "Done"}
    cases = [{"prompt": f"Task {n}.", "files": each, "assertions": [check]} for n, each in enumerate(files)]
    text = f"---\nname: {Path(skill).name}\ndescription: Saves notes.\n---\nSave it."
    write_files({"SKILL.md": text, at: json.dumps({"evals": cases}, indent=1)}, skill)
    return f"{skill}/{at}"


def load(files, **where):
    return sj.load_suite(write_suite(files, **where))


def given_to_the_agent(suite, out="out"):
    """Each file that a real run starts with, and its text."""
    Path("reply.jsonl").write_text(stream(reply="Done"))
    command = [sys.executable, "-c", f"print(open({str(Path('reply.jsonl').absolute())!r}).read())"]
    assert sj.run(suite, agent_command=command, runs=1, ablation="none", out=out).outcome == "pass"
    [workspace] = Path(out).glob("*/with/1/workspace")
    files = (path for path in workspace.rglob("*") if path.is_file())
    return {path.relative_to(workspace).as_posix(): path.read_text(encoding="utf-8") for path in files}


def sources(suite):
    [case] = suite.cases
    return {name: case.locate(path).read_text() for name, path in case.input_files.items()}


def findings(target="repo"):
    found = sj.audit(target).findings
    return [(each.rule, each.severity, each.count) for each in found if each.area == "structure"]


@pytest.fixture(autouse=True)
def repository(isolated):
    Path("repo/.git").mkdir(parents=True)


@pytest.mark.parametrize(
    ("given", "where", "placed"),
    [
        ("a.csv", f"{SKILL}/evals/files/a.csv", "a.csv"),
        ("app/a.csv", f"{SKILL}/evals/fixtures/app/a.csv", "app/a.csv"),
        ("skills/notes/evals/files/a.csv", f"{SKILL}/evals/files/a.csv", "skills/notes/evals/files/a.csv"),
        ("notes\\evals\\a.csv", f"{SKILL}/evals/a.csv", "notes/evals/a.csv"),
        ("docs/a.csv", "repo/docs/a.csv", "docs/a.csv"),
        ("docs", "repo/docs/a.csv", "docs/a.csv"),
        (".github/ci.yml", "repo/.github/ci.yml", ".github/ci.yml"),
        ("../other/SKILL.md", "repo/skills/other/SKILL.md", "other/SKILL.md"),
        ("../../docs/a.csv", "repo/docs/a.csv", "docs/a.csv"),
        ("evals/files/*.csv", f"{SKILL}/evals/files/a.csv", "evals/files/a.csv"),
    ],
)
def test_a_path_is_found_from_each_folder_that_people_write_it_from(given, where, placed):
    write_files({where: "the file"})
    suite = load([given])
    assert (sources(suite), suite.warnings) == ({placed: "the file"}, ())


def test_the_nearest_file_of_a_name_wins():
    write_files({"repo/a.md": "repository", f"{SKILL}/evals/files/a.md": "fixture"})
    assert sources(load(["a.md"])) == {"a.md": "fixture"}


def test_a_download_with_no_git_folder_reaches_its_plugin_and_no_further():
    write_files({"kit/.claude-plugin/plugin.json": "{}", "kit/docs/a.md": "plugin", "b.md": "outside"})
    assert sources(load(["docs/a.md"], skill="kit/skills/notes")) == {"docs/a.md": "plugin"}
    assert [each.message for each in load(["b.md"], skill="kit/skills/notes").warnings] == [
        'There is no input file "b.md".'
    ]


def test_a_home_folder_is_not_searched_though_it_is_a_repository():
    write_files({".git/HEAD": "", "taxes.csv": "mine"}, Path.home())
    [case] = load(["taxes.csv", "../../../taxes.csv"], skill=Path.home() / ".claude/skills/notes").cases
    assert not any(case.locate(path).exists() for path in case.input_files.values())


def test_two_files_of_one_name_are_both_given():
    write_files({f"{SKILL}/a/x.md": "first", f"{SKILL}/b/x.md": "second"})
    assert sources(load(["../a/x.md", "../b/x.md"])) == {"x.md": "first", "b/x.md": "second"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "files",
    [
        [{"path": "src/a.py", "content": "é = 1\n", "description": "The module"}],
        [{"name": "src\\a.py", "text": "é = 1\n"}],
        [{"filePath": "src/a.py", "Content": "é = 1\n"}],
        {"src/a.py": "é = 1\n"},
        [{"src/a.py": "é = 1\n"}],
        {"src/a.py": "evals/files/b.py"},
        [{"source": "evals/files/b.py", "dest": "src/a.py"}],
        [{"source": "b.py", "path": "src/a.py"}],
        [{"path": "b.py", "target": "src/a.py"}],
    ],
)
def test_a_mapping_gives_the_agent_its_file_also_after_saving(files):
    write_files({f"{SKILL}/evals/files/b.py": "é = 1\n".encode()})
    suite = load(files)
    assert (suite.warnings, given_to_the_agent(suite)) == ((), {"src/a.py": "é = 1\n"})
    [saved] = sj.load_suite(sj.save_suite(suite, "copy")).cases
    assert saved.locate(saved.input_files["src/a.py"]).read_text(encoding="utf-8") == "é = 1\n"


def test_a_changed_text_makes_saved_runs_stale():
    given_to_the_agent(load({"a.py": "x = 1"}))
    assert not sj.replay(load({"a.py": "x = 1"}), "out").warnings
    assert "fixtures" in str(sj.replay(load({"a.py": "x = 2"}), "out").warnings)


@pytest.mark.parametrize(
    "item",
    [
        "../../../outside.md",
        "link.md",
        "",
        7,
        {"path": "../a.py", "content": "x"},
        {"path": ".git/config", "content": "x"},
        {"path": "{{VAULT}}/a.md", "content": "x"},
        {"path": "a.png", "content": "aGk=", "encoding": "base64"},
        {"content": "x"},
        {"location": "a.py", "body": "x"},
        {"source": "../../../outside.md", "dest": "a.md"},
    ],
)
def test_an_item_that_cannot_be_given_keeps_its_case_from_passing(item):
    write_files({"outside.md": "private"})
    if item == "link.md":
        try:
            Path("repo/link.md").symlink_to(Path("outside.md").absolute())
        except OSError:
            pytest.skip("links cannot be made here")
    suite = load([item])
    [case] = suite.cases
    assert (case.input_files, case.input_texts) == ({}, {})
    assert sj.grade(case, sj.Run.from_reply("Done"), judge=ScriptedJudge()).outcome == "error"
    with pytest.raises(sj.UsageError, match="an input that its agent cannot be given"):
        given_to_the_agent(suite)


@needs_git
@pytest.mark.parametrize(
    "given",
    [".env", "../../.env", ".git/config", ".aws/credentials", "keys.json", "../../skills/other/.env.local"],
)
def test_what_may_be_secret_is_withheld_and_its_case_is_not_run(given):
    subprocess.run(["git", "init", "-q"], cwd="repo", check=True)
    names = (".env", ".aws/credentials", "keys.json", "skills/other/.env.local")
    write_files({".gitignore": "keys.json", **dict.fromkeys(names, "secret")}, "repo")
    suite = load([given])
    assert "is not given" in suite.warnings[0].message
    with pytest.raises(sj.UsageError, match="does not exist"):
        given_to_the_agent(suite)


@pytest.mark.slow
def test_no_path_crashes_the_reader_or_reaches_a_secret():
    write_files(dict.fromkeys(("outside.md", "repo/.env", "repo/.git/config", f"{SKILL}/.env"), "secret"))
    write_files({"evals/files/a.md": "a"}, SKILL)
    parts = ("..", "..", ".", "", "*", "**", "evals", "files", "skills", "notes", "repo", "a.md", "outside.md")
    parts += (".env", ".git", "config", "~", "C:", "\0", "\ud800", "x" * 300, " ")
    choose = random.Random(1)
    paths = ["/".join(choose.choices(parts, k=choose.randint(1, 4))) for _ in range(300)]
    suite = sj.load_suite(write_suite(*([path] for path in paths), *({path: "x y"} for path in paths)))
    given = [case.locate(path) for case in suite.cases for path in case.input_files.values()]
    assert (len(suite.cases), suite.problems) == (600, ())
    assert {path.read_text() for path in given if os.path.isfile(path)}.isdisjoint({"secret"})  # noqa: PTH113


def test_the_suites_own_file_is_never_an_input():
    with pytest.raises(sj.UsageError, match="does not exist"):
        given_to_the_agent(load(["evals/evals.json"]))


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="makes a link")
@pytest.mark.parametrize("target", ["outside.md", "repo/.aws/credentials", "repo/app"])
def test_a_fixture_folder_is_withheld_if_a_link_in_it_leads_to_what_may_be_secret(target):
    write_files(dict.fromkeys(["outside.md", "repo/.aws/credentials", "repo/app/.npmrc", "repo/app/a.py"], "secret"))
    write_files({"evals/files/a.md": "a", "../../docs/b.md": "b"}, SKILL)
    Path(SKILL, "evals/files/b.md").symlink_to(Path("repo/docs/b.md").absolute())
    assert given_to_the_agent(load(["evals/files"])) == {"evals/files/a.md": "a", "evals/files/b.md": "b"}
    Path(SKILL, "evals/files/link").symlink_to(Path(target).absolute())
    with pytest.raises(sj.UsageError, match="does not exist"):
        given_to_the_agent(load(["evals/files"]), "second")


@needs_git
def test_evals_at_a_repositorys_root_do_not_hand_over_what_git_ignores():
    subprocess.run(["git", "init", "-q"], cwd="repo", check=True)
    names = ("app/.env", "app/.eslintrc", "keys.json", "evals/files/keys.json")
    write_files({".gitignore": ".env\nkeys.json", **{name: name for name in names}}, "repo")
    assert sources(load(["app", "keys.json"], skill="repo")) == {
        "app/.eslintrc": "app/.eslintrc",
        "keys.json": "evals/files/keys.json",
    }


def test_evals_in_a_home_folder_do_not_hand_over_its_hidden_files(monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(Path("me").absolute()))
    write_files({".aws/credentials": "secret", "data/a.csv": "a"}, "me")
    assert sources(load(["data/a.csv"], skill="me")) == {"data/a.csv": "a"}
    assert "is not given" in load([".aws/credentials"], skill="me").warnings[0].message


def test_a_case_with_no_files_of_its_own_gets_the_default_ones():
    case = {"prompt": "Hi", "expectations": ["Is warm"]}
    document = {"defaults": {"files": {"a.py": "x = 1"}}, "evals": [case, case | {"files": []}]}
    write_files({"evals.json": json.dumps(document)})
    suite = sj.load_suite("evals.json")
    assert ([case.input_texts for case in suite.cases], suite.warnings) == ([{"a.py": "x = 1"}, {}], ())


def test_two_texts_for_one_path_are_refused():
    suite = load([{"path": "a.py", "content": "x = 1"}, {"path": "a.py", "content": "x = 2"}])
    assert "would replace another" in suite.warnings[0].message


@pytest.mark.parametrize("kind", ["file_exists", "file_not_exists"])
@pytest.mark.parametrize("files", [{"app/old.py": "x = 1"}, ["app"]])
def test_a_check_that_an_input_is_kept_or_deleted_is_our_limit(kind, files):
    case = {"prompt": "Tidy up.", "files": files, "assertions": [{"type": kind, "path": "app/old.py"}]}
    write_files({"evals/evals.json": json.dumps({"evals": [case]}), "evals/files/app/old.py": "x = 1"}, SKILL)
    assert [grader.type for grader in sj.load_suite(SKILL).cases[0].graders] == ["unchecked"]
    assert "breaks" not in {finding.severity for finding in sj.audit("repo").findings}


def test_a_fixture_stands_in_for_a_withheld_file():
    write_files({f"{SKILL}/.env": "secret", f"{SKILL}/evals/files/.env": "made up"})
    assert sources(load([".env"])) == {".env": "made up"}


@needs_git
@pytest.mark.skipif(os.name == "nt", reason="makes a link")
def test_a_folder_of_the_repository_goes_without_secrets_evals_and_links_out():
    subprocess.run(["git", "init", "-q"], cwd="repo", check=True)
    inside = {"app/main.py": "code", "app/.npmrc": "x", "app/keys.json": "x", "app/evals/answers.md": "x"}
    write_files({".gitignore": "keys.json", **inside}, "repo")
    write_files({"outside.md": "private"})
    Path("repo/app/link.md").symlink_to(Path("outside.md").absolute())
    assert given_to_the_agent(load(["app/"])) == {"app/main.py": "code"}


def test_the_skills_own_folder_goes_without_its_answer_key_and_its_env_file():
    write_files({".env": "secret", "evals/files/app/.env": "made up", "evals/files/app/prompt.md": "Hi"}, SKILL)
    assert set(given_to_the_agent(load(["."]))) == {"SKILL.md", "evals/files/app/.env", "evals/files/app/prompt.md"}


@pytest.mark.parametrize("agent", [{"agent": lambda case: sj.Run.from_reply("Done")}, {"agent_command": ["true"]}])
def test_no_agent_runs_a_case_without_its_imagined_files(agent):
    with pytest.raises(sj.UsageError, match=r"app\.py, which does not exist"):
        sj.run(load(["src/app.py", "src/db.py"]), out="out", **agent)


@pytest.mark.parametrize(
    ("files", "shipped"),
    [
        (["evals/files/a.csv", "evals/files/b.csv"], []),
        (["skills/notes/evals/a.csv", "skills/notes/evals/b.csv"], []),
        (["fixtures/a.csv", "fixtures/b.csv"], ["fixtures/c.csv"]),
        (["data/a.csv", "data/b.csv"], ["evals/data/c.csv"]),
        (["a.csv", "b.csv", "c.csv", "d.csv", "e.csv"], ["evals/c.csv", "evals/d.csv", "evals/e.csv"]),
        (["skills/old/evals/a.csv", "skills/old/evals/b.csv"], ["evals/a.csv", "evals/b.csv"]),
        (["gone.txt", "gone.txt"], []),
    ],
)
def test_a_lost_fixture_breaks(files, shipped):
    write_files(dict.fromkeys(shipped, "x"), SKILL)
    write_suite(*([each] for each in files))
    assert findings() == [("missing-file", "breaks", 2)]


def test_a_path_through_a_renamed_folder_is_told_the_right_one():
    write_files({"evals/files/a.csv": "x"}, SKILL)
    assert 'There is "evals/files/a.csv".' in load(["skills/old/evals/files/a.csv"]).warnings[0].message


def test_a_fixture_that_a_script_may_make_is_only_a_hint():
    write_files({"evals/make.sh": "python draw.py > files/chart.pdf"}, SKILL)
    write_suite(["evals/files/chart.pdf"])
    assert findings() == [("missing-file", "weakens", 1)]


@pytest.mark.parametrize(
    "suites",
    [
        [["a.csv", "b.csv"]],
        [["src/auth.py"]],
        [["a repository with no spec"]],
        [["https://example.com/a.csv"]],
        [["scripts/deploy.sh", "src/"]],
        [["a.csv"], ["b.csv"], ["c.csv"]],
        [["a.csv"], ["src/a.py", "src/b.py"]],
    ],
)
def test_files_that_were_never_shipped_are_one_gap_for_the_whole_audit(suites):
    for number, files in enumerate(suites):
        write_suite(*([each] for each in files), skill=f"repo/skills/s{number}")
        write_files({"scripts/own.sh": ""}, f"repo/skills/s{number}")
    assert findings() == [("unshipped-input", "gap", sum(map(len, suites)))]


def test_a_trigger_set_finds_and_lacks_its_files_in_the_same_way():
    write_files({"repo/docs/a.md": "the file", "repo/.env": "secret"})
    write_suite([])
    named = ("docs/a.md", ".env", "src/a.py", "evals/files/a.csv")
    queries = [{"query": f"Read {each}", "should_trigger": True, "files": [each]} for each in named]
    write_files({"evals/triggers.json": json.dumps(queries)}, SKILL)
    cases = sj.load_triggers(f"{SKILL}/evals/triggers.json").as_suite().cases
    assert [case.locate(path).exists() for case in cases for path in case.input_files.values()] == [True, *[False] * 3]
    assert findings() == [("missing-file", "breaks", 1), ("unshipped-input", "gap", 2)]


def test_a_lost_fixture_still_breaks_among_imagined_files():
    write_suite(["src/a.py"], ["src/b.py"], ["evals/files/a.csv"])
    assert findings() == [("missing-file", "breaks", 1), ("unshipped-input", "gap", 2)]


def test_snapshots_in_a_results_workspace_are_named_once_and_not_audited():
    write_suite([])
    for snapshot in ("notes-workspace/skill-snapshot", "old-workspace/iteration-1/outputs/draft"):
        write_suite(["evals/files/a.csv"], skill=f"repo/skills/{snapshot}")
    write_suite([], skill="repo/google-workspace/skills/mail")
    result = sj.audit("repo")
    assert (result.cases, result.outcome) == (2, "pass")
    assert len([each for each in result.warnings if "snapshots" in each]) == 1
    assert findings("repo/skills/notes-workspace") == [("missing-file", "breaks", 1)]


def test_trigger_sets_of_typed_skills_are_one_gap_since_their_own_runner_passes_them():
    queries = [{"query": "Save this", "should_trigger": True}, {"query": "Sing", "should_trigger": False}]
    for name in ("a", "b"):
        text = f"---\nname: {name}\ndescription: Saves.\ndisable-model-invocation: true\n---\nSave."
        write_files({"SKILL.md": text, "evals/trigger-eval.json": json.dumps(queries)}, f"repo/skills/{name}")
    found = [(each.severity, each.count) for each in sj.audit("repo").findings if each.rule == "typed-command"]
    assert found == [("gap", 2)]
