"""One `triggers` command on several sets."""

import json
import shutil

import pytest

import skilljudge as sj
from tests.integrations.test_pytest_plugin import run_pytest
from tests.support.build import grader_file, write_case, write_files
from tests.support.claude_cli import needs_cli
from tests.support.model_server import Reply
from tests.workflows.triggers.subjects import by_query, load, negative, skill, write_plugin, write_set


def write_two_sets(root="kit"):
    first = write_set("Q:a", negative("Q:b"), root=f"{root}/skills/notes/evals")
    return first, write_set("Q:b", negative("Q:a"), root=f"{root}/skills/other/evals")


def tried(result):
    return [each.name for each in result.skills], len(result.planned)


def test_a_plugins_folder_or_a_list_gives_all_the_sets(cli):
    write_plugin()
    sets = write_two_sets()
    assert tried(sj.triggers("kit", dry_run=True)) == (["kit:notes", "kit:other"], 4)
    assert "12 runs of 4 queries, in kit/evals/results/triggers-" in cli("triggers", *sets, sets[0], "--dry-run").out


def test_the_queries_beside_a_files_cases_are_a_set_and_plain_cases_are_not():
    write_plugin()
    write_set("Hi", root="kit/skills/notes/evals")
    cases = {"evals": [{"prompt": "Help.", "expectations": ["It helps."]}]}
    mixed = {**cases, "trigger_evals": [{"query": "Ho", "should_trigger": True}]}
    write_files(
        {"other/evals/evals.json": json.dumps(mixed), "notes-pro/evals/evals.json": json.dumps(cases)}, "kit/skills"
    )
    assert tried(sj.triggers("kit", dry_run=True)) == (["kit:notes", "kit:other"], 2)


def test_a_skill_picks_its_own_set_and_never_takes_anothers():
    write_plugin()
    write_two_sets()
    assert tried(sj.triggers("kit", skill="kit:other", dry_run=True)) == (["kit:other"], 2)
    with pytest.raises(sj.UsageError, match="They are for: notes"):
        sj.triggers("kit", skill="notes-pro", dry_run=True)


def test_skills_that_do_not_load_together_are_refused():
    write_plugin()
    write_two_sets()
    write_files({"skills/lone/SKILL.md": skill("lone")}, ".claude")
    write_set("Hi", root=".claude/skills/lone/evals")
    with pytest.raises(sj.UsageError, match=r"one of these at a time: \.claude/skills.* kit"):
        sj.triggers(".", dry_run=True)


def test_one_broken_set_stops_the_job():
    write_plugin()
    write_two_sets()[1].write_text("[{")
    with pytest.raises(sj.LoadError, match="other/evals"):
        sj.triggers("kit", dry_run=True)


def test_a_prediction_asks_what_each_set_alone_would(server):
    write_plugin()
    sets = [
        write_set({"query": "Hi", "should_trigger": True, "mode": mode}, root=f"kit/skills/{name}/evals")
        for name, mode in (("notes", "full"), ("other", "quick"))
    ]
    vote = {"evidence": [], "explanation": "Scripted.", "verdict": "pass", "choice": "full"}
    server.respond = lambda request: Reply(json.dumps(vote))
    for each in sets:
        sj.triggers(each, predict=True, votes=1)
    together = sj.triggers("kit", predict=True, votes=1)
    assert (len(server.requests), [each.outcome for each in together.results]) == (2, ["pass", "error"])


@needs_cli
@pytest.mark.parametrize("is_plugin", [True, False])
def test_the_sets_are_measured_and_resumed_as_one(server, claude, is_plugin):
    write_plugin() if is_plugin else write_files({f"skills/{n}/SKILL.md": skill(n) for n in ("notes", "other")}, "kit")
    write_set("Q:a", root="kit/skills/notes/evals")
    write_set({"query": "Q:a", "should_trigger": True, "files": ["in.txt"]}, root="kit/skills/other/evals")
    write_files({"skills/other/evals/in.txt": "Input."}, "kit")
    server.respond = by_query({"a": [load("kit:notes" if is_plugin else "notes")]})
    first = sj.triggers("kit", runs=1)
    assert [(each.skill.removeprefix("kit:"), each.outcome) for each in first.results] == [
        ("notes", "pass"),
        ("other", "fail"),
    ]
    server.requests.clear()
    assert (sj.triggers("kit", runs=1, resume=True).results, server.requests) == (first.results, [])
    write_files({"skills/other/SKILL.md": skill("other", "Do more.")}, "kit")
    with pytest.raises(sj.UsageError, match="the subject changed"):
        sj.triggers("kit", runs=1, resume=True)


@pytest.fixture
def measured(server, claude):
    """Measures sets that share a query, on which only `notes` loads."""

    def measure(target="kit", *, is_plugin=True, **options):
        server.respond = by_query({"a": [load("kit:notes" if is_plugin else "notes")]})
        return sj.triggers(target, runs=1, **options)

    return measure


def outcomes(result):
    return [(case.prompt, case.outcome) for case in result.cases]


@needs_cli
@pytest.mark.parametrize("is_plugin", [True, False])
def test_replay_grades_the_runs_of_all_the_sets_or_of_one(measured, cli, is_plugin):
    write_plugin() if is_plugin else write_files({f"skills/{n}/SKILL.md": skill(n) for n in ("notes", "other")}, "kit")
    notes = write_set("Q:a", negative("Q:b"), root="kit/skills/notes/evals")
    other = write_set("Q:a", root="kit/skills/other")  # Not in an evals folder, so only its own path hides it.
    first = measured([notes, other], is_plugin=is_plugin)
    assert [each.outcome for each in first.results] == ["pass", "pass", "fail"]
    expected = [("Q:a", "pass"), ("Q:b", "pass"), ("Q:a", "fail")]
    for given, wanted in (("kit", expected), (notes, expected[:2]), (other, expected[2:])):
        for runs in (None, first.folder):
            result = sj.replay(given, runs, require_fresh=True)
            assert (sorted(outcomes(result)), result.warnings) == (sorted(wanted), ())
    assert [cli("replay", "kit", *flags).code for flags in ([], ["--skill", "notes"])] == [1, 0]

    shutil.move(first.folder, "moved")
    assert outcomes(sj.replay(other, "moved")) == expected[2:]
    write_files({"skills/other/SKILL.md": skill("other", "Do more.")}, "kit")
    assert sj.replay(notes, "moved", require_fresh=True).outcome == "error"


@needs_cli
def test_replay_takes_the_newest_runs_of_a_set_and_passes_nothing_that_was_not_run(measured, server):
    write_plugin()
    notes = write_set("Q:a", root="kit/skills/notes/evals")
    write_set(negative("Q:a"), root="kit/skills/other/evals")
    measured(notes)
    together = measured()
    assert sj.replay(notes).folder == together.folder
    alone = measured(notes)
    assert (sj.replay(notes).folder, sj.replay("kit").folder) == (alone.folder, together.folder)

    write_set("Q:new", root="kit/skills/notes-pro/evals")
    assert sorted(case.outcome for case in sj.replay("kit").cases) == ["error", "pass", "pass"]


@needs_cli
def test_pytest_finds_the_runs_of_sets_that_were_measured_together(measured):
    write_plugin()
    notes = write_set("Q:a", root="kit/skills/notes/evals")
    write_set(negative("Q:a"), root="kit/skills/other/evals")
    measured()
    assert [*run_pytest("--skilljudge", notes).tests.values()] == ["pass"]
    assert [*run_pytest("--skilljudge", "kit").tests.values()] == ["pass", "pass"]


@needs_cli
def test_a_plugins_own_cases_come_first_unless_the_trigger_runs_are_named(measured):
    write_plugin()
    write_set("Q:a", root="kit/skills/notes/evals")
    write_set(negative("Q:a"), root="kit/skills/other/evals")
    folder = measured().folder
    write_case(root="kit/evals", hello=grader_file("Hello", type="regex"))
    with pytest.raises(sj.LoadError, match="no saved runs"):
        sj.replay("kit")
    assert sj.replay("kit", folder).outcome == "pass"
    write_case(root="kit/evals", hello=grader_file("Hello", type="no-such-type"))
    with pytest.raises(sj.LoadError, match="no-such-type"):
        sj.replay("kit")


@needs_cli
def test_a_set_replays_after_another_that_was_measured_with_it_is_damaged_or_deleted(measured):
    write_plugin()
    notes = write_set("Q:a", root="kit/skills/notes/evals")
    other = write_set(negative("Q:a"), root="kit/skills/other/evals")
    measured()
    other.write_text("[{")
    assert outcomes(sj.replay(notes)) == [("Q:a", "pass")]
    with pytest.raises(sj.LoadError, match="other/evals"):
        sj.replay("kit")
    other.unlink()
    assert outcomes(sj.replay(notes)) == [("Q:a", "pass")]


@needs_cli
def test_the_queries_in_a_file_do_not_pass_in_place_of_its_cases_that_do_not_load(measured, cli):
    file, queries = "kit/skills/notes/evals/evals.json", {"trigger_evals": [{"query": "Q:a", "should_trigger": True}]}
    write_plugin()
    write_files({file: json.dumps({"evals": [], **queries})})
    write_set(negative("Q:a"), root="kit/skills/other/evals")
    folder = measured().folder
    assert sj.replay(file).outcome == "pass"
    for cases, problem in (([{"promt": "Help."}], "`prompt` is missing"), ({"one": 1}, "no list of cases")):
        write_files({file: json.dumps({"evals": cases, **queries})})
        with pytest.raises(sj.LoadError, match=problem):
            sj.replay(file)
        assert cli("replay", file).code == 2
        assert sj.replay(file, folder).outcome == "pass"
