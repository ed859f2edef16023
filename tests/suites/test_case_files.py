import random
from pathlib import Path

import pytest

from skilljudge import Llm, Run, grade
from skilljudge.errors import LoadError
from skilljudge.graders.registry import GRADER_TYPES, grader_class
from skilljudge.suites.loading import load_suite, read_suite
from skilljudge.testing import ScriptedJudge
from tests.support.system import needs_symlinks

HEAD = 'schema_version: "1.1"\nname: c\n'


def prompt(front):
    return {"prompt.md": f"---\n{front}\n---\nSay hi."}


def grader(front, body="", name="g.md"):
    return {f"graders/{name}": f"---\n{front}\n---\n{body}"}


def regex(front):
    return grader(f"type: regex\npattern: a\n{front}")


def case_yaml(text):
    return {"case.yaml": HEAD + text}


def only_case():
    (case,) = load_suite("evals").cases
    return case


def test_a_case_takes_its_name_from_its_folder(write_case):
    write_case()
    case = only_case()
    assert (case.name, case.prompt, case.runs, [g.name for g in case.graders]) == ("c", "Say hi.", 3, ["g"])
    assert not load_suite("evals").warnings


def test_prompt_md_replaces_each_key_of_case_yaml_whole(write_case):
    yaml = "tags: [a]\nruns: 900\nreference: Hi.\nexecution: {prompt: old, max_turns: 4.0, env: {EVAL_A: a}}"
    write_case(case_yaml(yaml) | prompt("tags: [b]\nruns: 2\nenv: {EVAL_B: b}\nartifact_publish: true"))
    case = only_case()
    assert (case.tags, case.runs, case.env, case.max_turns) == (["b"], 2, {"EVAL_B": "b"}, 4)
    assert (case.prompt, case.reference) == ("Say hi.", "Hi.")


def test_the_prompt_of_case_yaml_is_not_trimmed(write_case):
    write_case(case_yaml("execution:\n  prompt: ' hi '") | {"prompt.md": "\n"})
    case = only_case()
    assert (case.prompt, case.origin.prompt.path.name, case.origin.prompt.line) == (" hi ", "case.yaml", 4)


@pytest.mark.parametrize(
    "files",
    [
        {"case.yaml": "# nothing yet"},
        {"case.yaml": "runs: 1"} | prompt("name: c\nschema_version: '0.9'"),
        case_yaml("execution:\ngraders:\ncontext: {history_file: ''}"),
        regex("name: ''"),
        grader("type: regex\npattern: ''"),
        grader("type: json\nequals: null"),
        grader("type: json\nequals: {a: null}"),
        {"graders/notes.txt": "Remarks."},
    ],
)
def test_an_odd_but_valid_case_loads_without_a_word(write_case, files):
    write_case(files)
    suite = load_suite("evals")
    assert (len(suite.cases), suite.warnings) == (1, ())


def test_graders_come_from_the_list_then_the_folder_then_extra(write_case):
    files = case_yaml("graders:\n  - {name: z, type: tool_used, tool: Read}")
    for name in ("extra/a.md", "a.md", "a-b.md", "Z.md", ".dot.md", "\uff5e.md", "😀.md"):
        files |= grader("type: regex" + ("\nname: last" if "extra" in name else ""), "hi", name)
    write_case(files)
    assert [g.name for g in only_case().graders] == [
        "z",
        ".dot",
        "Z",
        "a-b",
        "a",
        "g",
        "😀",
        "\uff5e",
        "last",
    ]


@pytest.mark.parametrize(
    ("front", "field", "value"),
    [
        ("type: regex", "pattern", "body"),
        ("type: regex\npattern: key", "pattern", "key"),
        ("type: llm", "criteria", "body"),
        ("type: regex", "target", "last_message"),
        ("type: regex\ntarget: reply", "target", "reply"),
        ("type: llm", "focus", "last_message"),
        ("type: json", "target", "reply"),
    ],
)
def test_a_grader_file_has_the_native_defaults(write_case, front, field, value):
    write_case(grader(front, "\n body \n"))
    assert getattr(only_case().graders[0], field) == value


def test_the_origin_has_the_line_of_each_key(write_case):
    listed = case_yaml("graders:\n  - name: y\n    type: llm\n    criteria: Kind.")
    write_case(listed | prompt("\nruns: 1") | grader("type: regex\nflags: i", "\nhi"))
    origin = only_case().origin
    assert (origin.directory, origin.prompt.line, origin.prompt.key_lines["runs"]) == (Path("evals/c"), 5, 3)
    assert origin.graders["g"].key_lines == {"type": 2, "flags": 3, "pattern": 6}
    assert (origin.graders["y"].line, origin.graders["y"].key_lines["criteria"]) == (4, 6)


@pytest.mark.parametrize(
    ("files", "place", "words"),
    [
        (prompt("max_turn: 3"), "prompt.md:2", "Did you mean `max_turns`?"),
        (prompt("history_file: h"), "prompt.md:2", "under `context:` in `case.yaml`"),
        (prompt("reference: Hi."), "prompt.md:2", "top level in `case.yaml`"),
        (prompt("runs: '2'"), "prompt.md:2", "without quotes"),
        (prompt("runs: true"), "prompt.md:2", "whole number"),
        (prompt("runs: 51"), "prompt.md:2", "at most 50"),
        (prompt("model:"), "prompt.md:2", "has no value"),
        (prompt("name: ''"), "prompt.md:2", "is empty"),
        (prompt("tags:\n  - a\n  - 1"), "prompt.md:4", "`tags[1]` must be text"),
        (prompt("allowed_tools: Read, Grep"), "prompt.md:2", "must be a list"),
        (prompt("plugins: [../gone]"), "prompt.md:2", "no folder"),
        (prompt("artifact_publish: 1"), "prompt.md:2", "true or false"),
        (prompt("schema_version: 1.1"), "prompt.md:2", "with the quotes"),
        (prompt("schema_version: '2.0'"), "prompt.md:2", "cannot be"),
        (prompt("- a"), "prompt.md:2", "not a mapping"),
        ({"prompt.md": "---\nruns: 1\nSay hi."}, "prompt.md:1", "never ends"),
        ({"prompt.md": " \n"}, "prompt.md:1", "no prompt"),
        ({"prompt.md": "a" * (2**20 + 1)}, "prompt.md", "limit of 1 MB"),
        ({"case.yaml": "name: c"}, "case.yaml:1", "`schema_version` is missing"),
        ({"case.yaml": "schema_version: '1.0'"}, "case.yaml:1", "`name` is missing"),
        ({"case.yaml": "[]"}, "case.yaml:1", "not a mapping"),
        (case_yaml("context:"), "case.yaml:3", "must be a mapping"),
        (case_yaml("execution:\n  max_turns: 0"), "case.yaml:4", "at least 1"),
        (case_yaml("graders:\n  - {type: regex, pattern: a}"), "case.yaml:4", "no `name`"),
        (case_yaml("graders: [regex]"), "case.yaml:3", "must be a mapping"),
        (case_yaml("graders: [{name: g, type: regex, pattern: a}]"), "graders/g.md:1", "also named `g`"),
        ({"graders/g.md": None}, "prompt.md:1", "no grader"),
        (grader("pattern: a"), "graders/g.md:2", "no `type`"),
        (grader("type: tool-used"), "graders/g.md:2", "Did you mean `tool_used`?"),
        (grader("type: [regex]"), "graders/g.md:2", "no grader type"),
        (grader("type: regex"), "graders/g.md:2", "`pattern` is missing"),
        (grader("type: regex\npatern: a"), "graders/g.md:3", "Did you mean `pattern`?"),
        (grader("type: regex\npattern:", "body"), "graders/g.md:3", "has no value"),
        (grader("type: regex\npattern: 12"), "graders/g.md:3", "single quotes"),
        (grader("type: budget"), "graders/g.md:2", "`max_turns`"),
        (regex("weight: 0"), "graders/g.md:4", "above 0"),
        (regex("flags: x"), "graders/g.md:4", "dgimsuvy"),
        (regex("target: last-message"), "graders/g.md:4", "Did you mean `last_message`?"),
        (regex("target: 3"), "graders/g.md:4", "or a mapping"),
        (regex("target: {path: a}"), "graders/g.md:4", "no `source`"),
        (regex("target: {source: fil, path: a}"), "graders/g.md:4", "Did you mean `file`?"),
        (regex("target:\n  source: file\n  paht: a"), "graders/g.md:6", "Did you mean `path`?"),
        (
            regex("target:\n  source: tool\n  tool: 1"),
            "graders/g.md:6",
            "`target.tool` must be text or a list",
        ),
        (regex("target:\n  source: tool\n  tool: A\n  scope: x"), "graders/g.md:7", "`target.scope`"),
        (
            grader("type: llm\nfocus:\n  - reply\n  - trac", "Kind."),
            "graders/g.md:5",
            "Did you mean `trace`?",
        ),
        (grader("type: tool_order\nafter: A\nbefore: {tool: 1}"), "graders/g.md:4", "`before.tool`"),
        (
            grader("type: tool_order\nafter: A\nbefore: {tool: A, input_match: ~}"),
            "graders/g.md:4",
            "no value",
        ),
    ],
)
def test_one_mistake_gives_one_problem_with_its_place_and_fix(write_case, files, place, words):
    write_case(files)
    suite = read_suite("evals")
    (problem,) = suite.problems
    assert str(problem).startswith(f"evals/c/{place}: ")
    assert words in str(problem)
    assert problem.fix
    assert not suite.cases


@pytest.mark.parametrize(
    ("files", "place", "words"),
    [
        ({"graders/h.md": "\n---\ntype: llm\n---\nKind."}, "graders/h.md:1", "no frontmatter"),
        ({"mocks/s/t.md": "---\rerror: true\r---\rNo."}, "mocks/s/t.md:1", "bare CR"),
        ({"prompt.md": "---\rruns: 1\r---\rHi."}, "prompt.md:1", "bare CR"),
        ({"graders/h.MD": ""}, "graders/h.MD", "does not end in `.md`"),
        ({"graders/more/h.md": ""}, "graders/more", "not read"),
        (grader("type: regex\npattern: a---b"), "graders/g.md:3", "inside this line"),
        (grader("type: baseline\nbaseline_file: b", "Kind."), "graders/g.md:3", "no such file"),
        ({"prompt.md": b"Say\ncaf\xe9."}, "prompt.md:2", "not UTF-8"),
        ({"prompt.md": "\n---\nruns: 1\n---\nHi."}, "prompt.md:2", "part of the prompt"),
        ({"case.yml": HEAD}, "case.yml", "Rename it to `case.yaml`"),
        ({"inner/prompt.md": "Hi."}, "inner", "inside another"),
        (case_yaml("max_turns: 3"), "case.yaml:3", "Move it under `execution:`"),
        (case_yaml("execution:\n  runs: 3"), "case.yaml:4", "Move it to the top level"),
        (case_yaml("context:\n  add_dir: [a]"), "case.yaml:4", "Did you mean `add_dirs`?"),
        (case_yaml("graders: {type: llm}"), "case.yaml:3", "not a list"),
        (case_yaml("context: {history_file: h.jsonl}"), "case.yaml:3", "no such file"),
        (case_yaml("context: {scaffold_script: ../s.sh}"), "case.yaml:3", "outside"),
        (case_yaml("context: {add_dirs: [data]}"), "case.yaml:3", "no such folder"),
        (prompt("env:\n  HOME: x"), "prompt.md:3", "EVAL_"),
    ],
)
def test_what_the_native_harness_passes_over_is_a_warning(write_case, files, place, words):
    write_case(files)
    suite = load_suite("evals")
    (warning,) = suite.warnings
    assert str(warning).startswith(f"evals/c/{place}: ")
    assert words in str(warning)
    assert warning.fix
    assert len(suite.cases) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("---\rtype: regex\r---\rbye", "bare CR"),
        ("\ufeff---\r\ntype: regex\r\n---\r\nbye".encode("utf-16-le"), "UTF-16"),
        ("\ufeff---\ntype: regex\n---\nbye".encode("utf-16-be"), "UTF-16"),
    ],
)
def test_a_grader_that_is_lost_in_saving_is_named_with_the_cause(write_case, content, cause):
    write_case({"graders/h.md": content})
    suite = load_suite("evals")
    assert [grader.name for grader in suite.cases[0].graders] == ["g"]  # As the native harness reads it.
    assert cause in suite.warnings[-1].message
    write_case({"graders/extra/i.md": content})
    with pytest.raises(LoadError, match=cause):
        load_suite("evals")


def test_a_rubric_with_criteria_in_two_places_is_refused(write_case):
    write_case({"graders/g.md": "---\ntype: rubric\ncriteria: [Kind]\n---\n- Brief"})
    with pytest.raises(LoadError, match=r"g\.md:3: .* both"):
        load_suite("evals")


def test_a_rubric_file_does_not_lose_its_keys_to_its_line_ends(write_case):
    write_case({"r.md": "---\rfocus: trace\r---\r- Kind", "graders/g.md": "---\ntype: rubric\nuse: r.md\n---\n"})
    with pytest.raises(LoadError, match=r"r\.md:1: .* bare CR"):
        load_suite("evals")


def test_every_problem_of_every_case_is_reported_at_once(write_case):
    write_case(prompt("runs: 0\nbogus: 1") | regex("weight: x\narm: y") | {"case.yaml": "a: b: c"}, "evals/a")
    write_case({"graders/g.md": "No frontmatter."}, "evals/b")
    write_case()
    with pytest.raises(LoadError) as caught:
        load_suite("evals")
    assert [f"{problem.path}:{problem.line}" for problem in caught.value.problems] == [
        *("evals/a/case.yaml:1", "evals/a/graders/g.md:4", "evals/a/graders/g.md:5"),
        *("evals/a/prompt.md:2", "evals/a/prompt.md:3", "evals/b/graders/g.md:1"),
    ]
    assert [case.name for case in read_suite("evals").cases] == ["c"]


def test_a_history_file_is_found_from_the_case_folder(write_case):
    write_case(case_yaml("context: {history_file: ./h.jsonl}") | {"h.jsonl": ""})
    assert only_case().setting.history_file == Path("evals/c/h.jsonl")


@pytest.mark.parametrize("given", ["../private.jsonl", "link.jsonl", "{here}/evals/private.jsonl", r"a\0"])
@needs_symlinks
def test_a_history_file_outside_the_case_is_never_handed_on(write_case, given):
    path = given.format(here=Path.cwd())
    write_case(case_yaml(f'context: {{history_file: "{path}"}}') | {"../private.jsonl": ""})
    Path("evals/c/link.jsonl").symlink_to("../private.jsonl")
    judge = ScriptedJudge()
    case = only_case().model_copy(update={"graders": (Llm(name="polite", criteria="It is polite."),)})
    assert grade(case, Run.from_reply("Hello"), judge=judge).verdicts[0].cause == "outside_case"
    assert not judge.requests
    assert "outside" in load_suite("evals").warnings[0].message


@pytest.mark.slow
def test_any_value_under_any_key_loads_or_is_a_problem(write_case):
    rng = random.Random(3)
    values = ["", "a", "-1", "1e400", ".nan", "[]", "[[a], ~]", "{}", "{a: ~}", r'"\0"', "x" * 5000, "true"]
    values += [
        "{source: tool, where: {'$[': 1}}",
        "{source: [a]}",
        "[{source: file}]",
        "{source: tool, x: 1}",
    ]
    top = [
        "name",
        "tags",
        "plugins",
        "runs",
        "reference",
        "graders",
        "context",
        "execution",
        "schema_version",
    ]
    for number in range(300):
        kind = rng.choice(list(GRADER_TYPES))
        keys = rng.sample(list(grader_class(kind).model_fields), 2)
        front = "\n".join([f"type: {kind}", *(f"{key}: {rng.choice(values)}" for key in keys)])
        context = f"context: {{{rng.choice(['history_file', 'add_dirs'])}: {rng.choice(values)}}}"
        yaml = case_yaml(f"{context}\n{rng.choice(top)}: {rng.choice(values)}")
        write_case(grader(front, "body") | (yaml if number % 2 else {}), f"evals/{number}")
    suite = read_suite("evals")
    refused = {Path(problem.path).parts[1] for problem in suite.problems}
    assert len(refused) + len(suite.cases) == 300
    assert all(problem.fix and problem.line for problem in suite.problems)
