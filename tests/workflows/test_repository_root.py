"""`show` and `audit` on a folder that holds several suites."""

import json
import sys
from pathlib import Path

import pytest

import skilljudge as sj
from tests.support.build import grader_file, write_files

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="makes symbolic links")


def evals(prompt="Say hello.", **keys):
    return json.dumps({"evals": [{"id": 1, "prompt": prompt, "expectations": ["It greets."], **keys}]})


def write_skill(folder, suite="evals/evals.json", **keys):
    name = Path(folder).name
    files = {"SKILL.md": grader_file("Do it.", name=name, description=f"Handles {name}.")}
    return write_files(files | ({suite: evals(**keys)} if suite else {}), f"repo/{folder}")


def write_plugin(name, skill, expects):
    write_skill(f"plugins/{name}/skills/{skill}", suite=None)
    files = {".claude-plugin/plugin.json": json.dumps({"name": name}), "evals/one/prompt.md": f"Help with {name}."}
    write_files(
        {**files, "evals/one/graders/g.md": grader_file(type="skill_used", skill=expects)}, f"repo/plugins/{name}"
    )


@pytest.fixture
def listed(cli):
    return lambda: {each["path"]: each.get("subject") for each in cli("show", "repo", "--json").json["suites"]}


def breaks(result):
    return [(each.rule, each.eval.path) for each in result.findings if each.severity == "breaks"]


def test_suites_are_found_in_hidden_and_deep_folders_and_in_a_skill_named_like_data(listed):
    homes = [".claude/skills/a", ".agents/skills/b", "x/y/z/deep/er/still/c", "skills/files", "skills/evals"]
    for home in homes:
        write_skill(home)
    assert listed() == {f"repo/{home}/evals/evals.json": f"repo/{home}" for home in homes}
    assert sj.audit("repo").cases == len(homes)


def test_each_plugins_cases_are_checked_against_that_plugin():
    write_plugin("a", "greet", expects="greet")
    write_plugin("b", "part", expects="greet")
    result = sj.audit("repo")
    assert breaks(result) == [("missing-skill", "repo/plugins/b/evals/one/graders/g.md")]
    whole, a, b = (sj.audit(f"repo/{each}", ignore=["lopsided"]).findings for each in ("", "plugins/a", "plugins/b"))
    assert {*whole} == {*a, *b}
    assert [each.name for each in result.profiles] == ["a:greet", "b:part"]


def test_the_cases_of_two_plugins_are_not_shown_as_one_suite(cli):
    write_plugin("a", "greet", expects="greet")
    write_plugin("b", "part", expects="part")
    printed = cli("show", "repo", "--json")
    assert (printed.code, printed.json["kind"], len(printed.json["suites"])) == (0, "suites", 2)
    assert "2 suites with 2 cases" in cli("show", "repo").out


@pytest.mark.parametrize(
    ("file", "home"),
    [
        ("evals/greet/evals.json", ".claude/skills/greet"),
        ("evals/greet-evals.json", "greet"),
        ("evaluations/greet.json", "skills/greet"),
        ("evals/greet/evals.json", "skills/social/greet"),
        ("tests/greet/evals.json", "plugins/p/skills/greet"),
    ],
)
def test_evals_that_are_kept_apart_find_the_skill_that_they_are_named_after(listed, file, home):
    write_skill(home, suite=None)
    write_skill("skills/other")
    write_files({file: evals()}, "repo")
    assert listed()[f"repo/{file}"] == f"repo/{home}"


@pytest.mark.parametrize(("named", "home"), [("other", "repo/skills/other"), ("greeting-helper", "repo/greet")])
def test_a_files_name_counts_only_if_the_skill_that_it_names_is_not_found(listed, named, home):
    write_skill("skills/other")
    write_skill("greet", suite=None)
    write_files({"evals/greet-evals.json": json.dumps({"skill": named, **json.loads(evals())})}, "repo")
    assert listed()["repo/evals/greet-evals.json"] == home


def test_a_suite_with_no_skill_is_not_given_another_suites():
    write_skill("skills/greet")
    write_files({"evals/evals.json": evals()}, "repo")
    assert any("No skill was found for repo/evals/evals.json" in each for each in sj.audit("repo").warnings)


def test_one_suite_is_shown_as_its_file_is(cli):
    write_skill(".claude/skills/greet")
    of_file = cli("show", "repo/.claude/skills/greet/evals/evals.json", "--json").json
    assert (cli("show", "repo", "--json").json, "suites" in of_file) == (of_file, False)


def test_a_skills_cases_stay_in_the_json_beside_the_list(cli):
    write_skill("greet")
    write_files({"evals/triggers.json": json.dumps([{"query": "Hi", "should_trigger": True}])}, "repo/greet")
    shown = cli("show", "repo/greet", "--json").json
    assert (shown["kind"], len(shown["cases"])) == ("suite", 1)
    assert [each["kind"] for each in shown["suites"]] == ["suite", "trigger_set"]


def test_a_suite_that_does_not_load_is_reported_with_those_that_do(cli):
    write_skill("skills/a")
    write_skill(".claude/skills/b")
    write_files({"evals/evals.json": "{[: "}, "repo/.claude/skills/b")
    printed = cli("show", "repo")
    assert (printed.code, "1 case" in printed.out) == (2, True)
    assert "repo/.claude/skills/b/evals/evals.json:1" in printed.err
    assert breaks(sj.audit("repo")) == [("load-problem", "repo/.claude/skills/b/evals/evals.json")]


@needs_links
def test_a_linked_skill_counts_once_under_its_own_name_and_a_loop_ends():
    write_skill("z/skills/greet")
    Path("repo/.claude").mkdir()
    Path("repo/.claude/skills").symlink_to("../z/skills")
    Path("repo/z/skills/plugins").symlink_to("../..")
    result = sj.audit("repo")
    assert (result.cases, result.profiles[0].path) == (1, "repo/z/skills/greet/SKILL.md")
    assert result.warnings == ()


@needs_links
def test_a_link_to_a_skill_outside_the_folder_is_followed():
    write_skill("../outside/greet")
    Path("repo/skills").mkdir(parents=True)
    Path("repo/skills/greet").symlink_to("../../outside/greet")
    assert sj.audit("repo").cases == 1


def test_an_installed_copy_is_named_and_not_counted_until_it_differs():
    for home in ("skills", ".claude/skills", ".cursor/skills"):
        write_skill(f"{home}/greet")
    result = sj.audit("repo")
    assert (result.cases, sum("It is a copy of repo/skills/greet" in each for each in result.warnings)) == (1, 2)
    write_files({"references/new.md": "More."}, "repo/.claude/skills/greet")
    assert sj.audit("repo").cases == 2


def test_a_copy_that_is_shipped_too_repeats_only_what_breaks():
    for home in ("skills", "pack/skills"):
        write_skill(f"{home}/greet", files=["gone.txt"])
    findings = sj.audit("repo").findings
    assert [each.rule for each in findings if each.eval.path.startswith("repo/pack")] == ["missing-file"]
    assert len(findings) > 2


def test_samples_and_other_checkouts_are_named_and_dependencies_are_not_searched(cli):
    write_skill("skills/greet")
    for home in ("examples/a", ".claude/worktrees/w/b", "node_modules/c", "env/d", "skills/greet/evals/fixtures/e"):
        write_skill(home)
    write_files({"env/pyvenv.cfg": "", "src/bot/prompt.md": "You are a bot."}, "repo")
    result = sj.audit("repo")
    named = sorted(each.partition(" was left out")[0] for each in result.warnings)
    assert (result.cases, named) == (1, ["repo/.claude/worktrees", "repo/examples"])
    assert cli("show", "repo", "--json").json["warnings"] == list(result.warnings)
    assert sj.audit("repo/examples").cases == 1


def test_a_suite_of_any_name_in_the_given_folder_is_audited_as_it_is_shown():
    write_skill("greet", suite="scenarios.json")
    assert sj.audit("repo/greet").cases == 1


@pytest.mark.parametrize("folder", ["evals-extra", "skills/greet/evaluations", "evals/scenarios"])
def test_a_folder_of_evals_in_no_known_format_is_named(folder):
    write_skill("skills/greet")
    write_files({f"{folder}/one.md": "Ask it to greet Ada.", "src/evals/notes.md": "Code.", "eval/run.py": ""}, "repo")
    (warning,) = sj.audit("repo").warnings
    assert warning.startswith(f"repo/{folder.removesuffix('/scenarios')} was left out: Nothing in it")


def test_many_that_are_left_out_for_one_reason_share_a_warning():
    for number in range(8):
        write_skill(f"skills/s{number}")
        write_skill(f".cursor/skills/s{number}")
    (warning,) = sj.audit("repo").warnings
    assert warning.endswith("repo/.cursor/skills/s5/evals/evals.json and 2 others.")


def test_another_runners_file_does_not_keep_the_rest_from_being_shown(cli):
    write_skill("skills/greet")
    write_files({"skills/greet/evals/mine/evals.json": json.dumps({"evals": [{"prompt": {"a": 1}}]})}, "repo")
    printed = cli("show", "repo")
    assert (printed.code, "mine/evals.json was left out" in printed.err) == (0, True)


@pytest.mark.parametrize("broken", ['[{"query": "Hi", "should_trigger": "perhaps"}]', '[{"should_trigger": true'])
def test_triggers_does_not_go_on_without_a_set_from_which_nothing_loads(cli, broken):
    write_skill("greet", suite=None)
    good = json.dumps([{"query": "Say hello.", "should_trigger": True}])
    write_files({"evals/triggers.json": good, "evals/more-triggers.json": broken}, "repo/greet")
    printed = cli("triggers", "repo/greet", "--dry-run")
    assert (printed.code, "more-triggers.json" in printed.err) == (2, True)
