import json
import re
import time
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.suites.formats.trigger_sets.loading import load_triggers, read_triggers
from tests.support.build import call, stream

SKILL = {"notes/SKILL.md": "---\nname: notes\n---\nSaves notes."}
HEAD = "| # | Query | Verdict | Mode |\n|---|---|---|---|\n"
CLEAN = [("Save a|b, now", True), ("Delete it", False)]


def labels(path):
    return [(query.query, query.should_trigger) for query in load_triggers(path).queries]


def loading(*skills):
    return stream(*(call("Skill", skill=skill) for skill in skills))


def rows(*queries):
    return json.dumps([{"query": text, "should_trigger": label, **more} for text, label, more in queries], indent=1)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '[{"query": "Save a|b, now", "should_trigger": true}, {"query": "Delete it", "should_trigger": 0}]'),
        (
            "a.json",
            '{"evals": [{"prompt": "Save a|b, now", "should_trigger": "yes"},'
            '{"prompt": "Delete it", "should_trigger": "false"}]}',
        ),
        ("a.json", '[{"input": "Save a|b, now", "shouldTrigger": true}, {"input": "Delete it", "shouldTrigger": 0}]'),
        ("a.json", '[{"prompt": "Save a|b, now", "expect": "trigger"}, {"prompt": "Delete it", "expect": "not"}]'),
        ("triggers.json", '[{"q": "Save a|b, now", "expect": true}, {"q": "Delete it", "expect": false}]'),
        ("a.json", '{"should_fire": ["Save a|b, now"], "near_miss_should_not_fire": ["Delete it"]}'),
        (
            "a.md",
            "Request | Should trigger?\nSave a\\|b, now | Yes\nDelete it | No\n\nInput | Expected\n-|-\n2 + 2 | 4",
        ),
        ("a.csv", 'query,should_trigger\n"Save a|b, now",true\nDelete it,false\n'),
        ("a.CSV", "\ufeffMy set;;\r\n;;\r\nVERDICT;Query;\r\nTrigger;Save a|b, now;\r\n;;\r\nno trigger;Delete it;"),
        ("a.tsv", "Query\tShould trigger?\nSave a|b, now\tY\nDelete it\tN\n"),
        ("a.md", HEAD + '| 1 | "Save a\\|b, now" | TRIGGER | x |\n| 2 | "Delete it" (too "easy") | NO-TRIGGER | — |'),
        ("a.md", "**Verdict** | Query\n:-- | --:\n✅ | “Save a\\|b, now” — a remark\n**NO_TRIGGER** | `Delete it`\n"),
        ("a.md", HEAD + "| 1 | Save a\\|b, now | TRIGGER |\n| 2 | | | |\n\n| 3 | Delete it | NO‑TRIGGER | |\n"),
        (
            "a.md",
            f"{HEAD}| 1 | Save a\\|b, now | TRIGGER | |\n\n```sh\n| 9 | awk | TRIGGER | |\n```\nRun `a | b`.\n\n"
            f"<!--\n| 8 | old | TRIGGER | |\n-->\n| Word | Meaning |\n|-|-|\n| a | b |\n\n{HEAD}2 | Delete it | no | |",
        ),
    ],
)
def test_every_spelling_gives_the_same_queries(write, name, text):
    write({name: text})
    assert labels(name) == CLEAN


@pytest.mark.parametrize(
    ("cell", "query"),
    [
        ('"Say "hi" (twice)"', 'Say "hi" (twice)'),
        ('"a" or "b"', '"a" or "b"'),
        ('"foo" is undefined', '"foo" is undefined'),
        ("'it's gone' *(typo)*", "it's gone"),
        ("Fix it (quickly)", "Fix it (quickly)"),
        ("`a` or `b`", "`a` or `b`"),
    ],
)
def test_only_quotes_around_the_whole_query_are_taken_off(write, cell, query):
    write({"a.md": f"{HEAD}| 1 | {cell} | TRIGGER | |"})
    assert labels("a.md") == [(query, True)]


@pytest.mark.parametrize("cell", ["❌ TRIGGER", "!TRIGGER", "~~TRIGGER~~", "TRIGGER (not)", "NEVER TRIGGER", "-1", "?"])
def test_a_verdict_that_is_not_wholly_understood_is_refused(write, cell):
    write({"a.md": f"{HEAD}| 1 | Go | {cell} | |"})
    with pytest.raises(sj.LoadError, match=r"a\.md:3: .* is not a verdict"):
        load_triggers("a.md")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.md", HEAD + "| 1 | a | b | TRIGGER | x |", "a.md:3: This row has 5 cells"),
        ("a.md", HEAD + "| 1 | | TRIGGER | |", "a.md:3: This row has no query"),
        ("a.md", HEAD + "\n| Qeury | Verdict | Mode |\n|-|-|-|\n| a | TRIGGER | |", "a.md:4: This table seems"),
        ("a.csv", "query,verdict\n\nGo,\n", "a.csv:3: This row has no verdict"),
        ("a.csv", "query,verdict,expected\nGo,yes,no\n", "a.csv:2: The columns verdict and expected disagree"),
        ("a.csv", "Go,yes\n", "a.csv:1: No row names the columns"),
        ("a.json", '[{"query": "a", "should_trigger": true},\n{"query": "b"}]', "a.json:2: This row has no verdict"),
        ("a.json", '[{"query": "a",\n"should_trigger": tru}]', "a.json:2: This is not valid JSON"),
        ("a.json", '[{"query": "a", "should_trigger": true,\n"should_trigger": false}]', "a.json:2: The key"),
    ],
)
def test_a_faulty_row_is_named(write, cli, name, text, message):
    write({name: text})
    shown = cli("show", name, "--json")
    assert shown.code == 2
    assert message in shown.err


def test_good_rows_load_beside_a_faulty_one_and_other_files_are_no_set(write):
    write({"a.csv": "query,verdict\nGo,maybe\nStop,no\n", "b.md": "- a criterion", "c.json": '[{"role": "user"}]'})
    triggers = read_triggers("a.csv")
    assert ([query.query for query in triggers.queries], len(triggers.problems)) == (["Stop"], 1)
    assert [read_triggers(name) for name in ("b.md", "c.json", "absent.json")] == [None] * 3


def test_names_are_fit_for_folders_and_do_not_depend_on_order(write):
    queries = [(text, True, {}) for text in ("保存", "削除", "../x" * 50, "../x" * 51, "half \ud83d")]
    write({"a.json": rows(*queries), "b.json": rows(*reversed(queries))})
    forwards, backwards = ([query.name for query in load_triggers(name).queries] for name in ("a.json", "b.json"))
    assert forwards == backwards[::-1]
    assert len(set(forwards)) == 5
    assert all(re.fullmatch(r"[a-z0-9-]{1,50}", name) for name in forwards)


def test_a_name_does_not_depend_on_how_an_accent_is_stored(write):
    write({"a.json": rows(("caf\u00e9", True, {})), "b.json": rows(("cafe\u0301", True, {}))})
    assert load_triggers("a.json").queries[0].name == load_triggers("b.json").queries[0].name


def test_a_repeated_query_is_kept_with_a_warning(write):
    write({"a.csv": "query,verdict\nGo,yes\nGo,no\n"})
    triggers = load_triggers("a.csv")
    assert len({query.name for query in triggers.queries}) == 2
    assert "a.csv:3: This query is also on line 2, with the opposite verdict" in str(triggers.warnings[0])


def test_show_lists_a_set_that_it_finds_in_a_skill(write, cli):
    write({**SKILL, "notes/references/trigger-eval.md": HEAD + "| 7 | Go | TRIGGER | full |\n| 8 | No | no | — |"})
    shown = cli("show", "notes", "--json").json
    assert (shown["kind"], shown["skill"], shown["subject"]) == ("trigger_set", "notes", "notes")
    assert [(query["id"], query.get("mode")) for query in shown["queries"]] == [("7", "full"), ("8", None)]
    assert "2 queries for notes: 1 should trigger." in cli("show", "notes").out


@pytest.mark.parametrize(
    ("label", "fired", "outcome"),
    [(True, 2, "pass"), (True, 1, "fail"), (False, 2, "fail"), (False, 1, "pass")],
)
def test_a_positive_passes_at_a_rate_of_one_half_and_a_negative_below_it(write, cli, label, fired, outcome):
    runs = {f"runs/1/{n}.jsonl": loading("kit:notes" if n < fired else "other") for n in range(4)}
    write({"set.json": rows(("Go", label, {})), **runs})
    assert cli("replay", "set.json", "runs", "--skill", "notes", "--json").json["outcome"] == outcome


def test_the_users_threshold_replaces_that_of_the_case(write):
    write({**SKILL, "notes/set.json": rows(("Go", True, {})), "r/a.jsonl": loading("notes"), "r/b.jsonl": loading()})
    assert [sj.replay("notes/set.json", "r", **given).outcome for given in ({}, {"threshold": 1})] == ["pass", "fail"]


def test_runs_are_found_by_name_id_or_number(write):
    write({**SKILL, "notes/set.json": rows(("A", True, {}), ("B", True, {"id": "P2"}), ("C", True, {}))})
    folders = [load_triggers("notes").queries[0].name, "p2", "03"]
    write({f"runs/{folder}/{n}/trace.jsonl": loading("notes") for folder in folders for n in (1, 2)})
    cases = sj.replay("notes", "runs").cases
    assert [{Path(run.source).parts[1] for run in case.runs} for case in cases] == [{folder} for folder in folders]


def test_ids_that_are_numbers_are_not_mixed_up_with_positions(write):
    write({**SKILL, "notes/set.json": rows(("A", True, {"id": 0}), ("B", True, {"id": 1})), "r/1/a.jsonl": loading()})
    assert [len(case.runs) for case in sj.replay("notes", "r").cases] == [0, 1]


@pytest.mark.parametrize(("loaded", "outcome"), [("save", "fail"), ("other", "pass")])
def test_a_negative_of_a_set_for_several_skills_must_load_none(write, loaded, outcome):
    positives = [(skill, True, {"expect_skill": skill}) for skill in ("ask", "link", "save")]
    write({"set.json": rows(*positives, ("Hi", False, {})), "runs/4/a.jsonl": loading(loaded)})
    assert sj.replay("set.json", "runs", allow_missing=True).outcome == outcome


def test_a_negative_that_expects_a_sibling_is_still_about_the_sets_skill(write):
    write({"set.json": rows(("Hi", False, {"expect_skill": "ask"}))})
    assert load_triggers("set.json").as_suite("save").cases[0].graders[0].skill == "save"


def test_a_plugin_with_several_skills_needs_the_name_which_may_be_an_agents(write, cli):
    parts = {f"kit/{name}": "{}" for name in ("plugin.json", "skills/a/SKILL.md", "skills/b/SKILL.md", "agents/c.md")}
    write({**parts, "kit/agents/b.md": "", "kit/evals/set.json": rows(("Go", True, {}))})
    assert "Pass --skill NAME" in cli("replay", "kit").err
    graders = [load_triggers("kit").as_suite(name).cases[0].graders[0] for name in ("b", "kit:c")]
    assert [grader.type for grader in graders] == ["skill_used", "agent_used"]


def test_skill_is_refused_for_a_suite(write_case, cli):
    write_case()
    assert "--skill is for a trigger set" in cli("replay", "evals", "--skill", "x").err


def test_positives_and_negatives_may_each_have_a_list(write):
    write({"a.json": '{"skill": "notes", "should_trigger": ["Save it"], "should_not_trigger": [{"prompt": "Hi"}]}'})
    triggers = sj.load_triggers("a.json")
    assert [(query.query, query.should_trigger) for query in triggers.queries] == [("Save it", True), ("Hi", False)]
    assert triggers.skill == "notes"
    write({"a.json": '{"should_trigger": [],\n"should_not_trigger": [{"query": "Hi", "should_trigger": true}]}'})
    with pytest.raises(sj.LoadError, match=r"a\.json:2: .* disagree"):
        sj.load_triggers("a.json")


@pytest.mark.parametrize("wrap", [lambda groups: groups, lambda groups: {"note": "Mine", "skills": groups}])
def test_each_skill_may_have_its_own_lists(write, wrap):
    groups = {"save": {"should": ["Keep it"], "should_not": ["Why?"]}, "ask": {"should_fire": ["Why?"]}}
    write({"a.json": json.dumps(wrap(groups))})
    graders = [case.graders[0] for case in sj.load_suite("a.json").cases]
    assert [(grader.skill, grader.used) for grader in graders] == [("save", True), ("save", False), ("ask", True)]


def test_the_parts_of_a_split_are_not_taken_for_skills(write):
    write({"triggers.json": json.dumps({"train": {"should": ["Keep it"], "should_not": ["Why?"]}})})
    with pytest.raises(sj.LoadError, match="There is no list of queries"):
        load_triggers("triggers.json")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.json",
            '{"should": ["Go"], "should_not": [], "odd": ["Go on"], "skills": ["a"]}',
            "`odd` is not read",
        ),
        ("a.json", '{"evals": [{"query": "Go", "trigger": 1}], "more": [{"query": "On"}]}', "`more` is not read"),
        ("a.csv", "query,verdict,expected_tools\nGo,yes,Bash\nOn,yes,Read", "`expected_tools` is not checked"),
    ],
)
def test_what_a_set_asks_for_in_vain_is_warned_of_once(write, name, text, message):
    write({name: text})
    [warning] = load_triggers(name).warnings
    assert message in warning.message


def test_comments_that_are_never_closed_hide_nothing_and_take_little_time(write):
    write({"a.md": "<!-- old\n" * 10_000 + HEAD + "| 1 | Go | TRIGGER | |"})
    started = time.process_time()
    assert labels("a.md") == [("Go", True)]
    assert time.process_time() - started < 3


def test_skip_is_a_negative_only_as_the_one_alternative_to_trigger(write):
    def load(*words):
        write({"trigger-eval.json": json.dumps([{"input": f"Say {each}", "expected": each} for each in words])})
        return sj.load_triggers("trigger-eval.json")

    assert [query.should_trigger for query in load("trigger", "skip").queries] == [True, False]
    with pytest.raises(sj.LoadError, match='"skip" is not a verdict'):
        load("trigger", "no-trigger", "skip")
