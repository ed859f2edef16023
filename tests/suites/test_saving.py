import json
import random
import subprocess
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.graders.registry import grader_class
from skilljudge.suites.saving import save_suite
from tests.support.build import stream
from tests.support.claude_cli import CLI, cli_environment, needs_cli
from tests.support.model_server import ModelServer, agent_script

PIECES = [
    *("---", "\n", "\r\n", "\n\n", " ", "\t", ": ", " #", "'", '"', "\\", "- ", "|", "<<", "~u", "~ud800", "null"),
    *("1.0", "0x1", "word", "two words", "é", "😀", "\0", "\x7f", "\x85", "\u2028", "\ufeff", "\xa0", "/", ".."),
]
NAMES = ["results", "mocks", "evals", "con", "A", "a", "保存", "../up", ".", "x" * 300]
HELLO = sj.Regex(pattern="hello")


def text(rng, *more):
    pieces = rng.choices([*PIECES, *more], k=rng.randint(0, 5))
    pieces.insert(rng.randint(0, len(pieces)), "x")
    return "".join(pieces)


def any_grader(rng):
    loose = text(rng, "\ud83d", "\ude00")
    target = rng.choice(["reply", "last_message", "trace", {"source": "file", "path": text(rng)}, {"source": "tool"}])
    kind, fields = rng.choice(
        [
            ("regex", {"pattern": loose}),
            ("regex", {"pattern": loose, "target": target, "dialect": rng.choice(["python", "javascript"])}),
            ("llm", {"criteria": text(rng)}),
            ("llm", {"criteria": text(rng), "focus": rng.choice([target, [target, "files"]])}),
            ("baseline", {"criteria": text(rng), "baseline_file": "base.jsonl"}),
            ("rubric", {"criteria": [{"text": text(rng), "weight": 1e-7, "section": loose}], "guidance": loose}),
            ("tool_used", {"tool": loose, "min": 0, "max": 0}),
            ("tool_order", {"before": "Read", "after": {"tool": "Write", "input_match": loose}}),
            ("tool_calls", {"tool": ["A", loose], "where": {"$.a": loose}, "max": 0}),
            ("file_exists", {"path": text(rng), "exists": False}),
            ("json", {"equals": rng.choice([None, False, 0, 1e300, [], {"<<": [None, [{}], {"a": loose}]}])}),
            ("json", {}),
            ("budget", {"max_turns": 3}),
            ("command", {"command": rng.choice([text(rng), ["ls", loose]])}),
            ("skill_used", {"skill": text(rng), "used": False}),
        ]
    )
    shared = {"weight": rng.choice([1, 0.1, 3]), "arm": rng.choice([None, "both"])}
    return grader_class(kind).model_validate(fields | shared)


def any_case(rng):
    graders = [any_grader(rng) for _ in range(rng.randint(1, 5))]
    graders[-1] = graders[-1].model_copy(update={"name": text(rng)})
    optional = {
        "reference": text(rng, "\udc00"),
        "tags": [text(rng)],
        "threshold": rng.choice([0, 0.5, 1]),
        "env": {"EVAL_A": text(rng)},
        "max_turns": 7,
        "append_system_prompt": rng.choice(["", text(rng)]),
    }
    chosen = dict(rng.sample(sorted(optional.items()), rng.randint(0, 6)))
    return sj.Case(name=rng.choice([*NAMES, text(rng)]), prompt=text(rng, "\ud800"), graders=graders, **chosen)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_any_cases_load_back_equal(seed):
    rng = random.Random(seed)
    cases = [any_case(rng) for _ in range(rng.randint(1, 4))]
    loaded = sj.load_suite(save_suite(cases, "new/evals")).cases
    assert list(loaded) == cases
    assert [case.model_dump() for case in loaded] == [case.model_dump() for case in cases]


def test_a_cases_files_go_with_it(write, write_case):
    keys = "schema_version: '1.1'\nname: c\ninput_files: {in/a.txt: data/a.txt}\ncontext: {scaffold_script: s.sh}"
    write_case({"case.yaml": keys, "data/a.txt": "a", "s.sh": "true", "examples/g.yaml": "pass: [hi]"})
    write({"evals/mocks/tracker/get.md": "An answer."})
    suite = sj.load_suite("evals")
    saved = sj.load_suite(save_suite(suite, "copy"))
    assert (saved.cases, saved.warnings) == (suite.cases, ())
    assert Path("copy/c/mocks/tracker/get.md").read_text() == "An answer."
    assert sj.calibrate(saved).graders[0].true_pass == 1


def test_another_format_is_converted_with_its_input_files(write):
    case = {"prompt": "Go", "files": ["a.txt"], "assertions": ["Goes"], "expected_script": "x"}
    write({"s/SKILL.md": "", "s/a.txt": "a", "s/evals/evals.json": json.dumps([case])})
    suite = sj.load_suite("s")
    [saved] = sj.load_suite(save_suite(suite, "copy")).cases
    assert saved.graders == suite.cases[0].graders
    assert saved.locate(saved.input_files["a.txt"]).read_text() == "a"


class Mine(sj.Regex):
    pass


def is_short(run):
    return len(run.reply) < 9


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"graders": [is_short]}, "'b': its grader 'is_short' is a function"),
        ({"graders": [Mine(pattern="a")]}, "'b': its grader 'regex-1' is of your class Mine"),
        ({"prompt": ""}, "'b': The case has no prompt"),
        ({"input_files": {".": "."}}, "'b' inside its own"),
    ],
)
def test_what_cannot_be_saved_is_refused_by_name_and_leaves_nothing(fields, message):
    faulty = sj.Case(**{"name": "b", "prompt": "Go", "graders": [HELLO], **fields})
    with pytest.raises(sj.UsageError, match=message):
        save_suite([sj.Case(name="a", prompt="Go", graders=[HELLO]), faulty], "evals")
    assert not list(Path().iterdir())


def test_only_an_empty_folder_is_taken_over():
    case = sj.Case(name="a", prompt="Go", graders=[HELLO])
    Path("evals").mkdir()
    save_suite(case, "evals")
    with pytest.raises(sj.UsageError, match="never overwritten"):
        save_suite(case.model_copy(update={"prompt": "Stop"}), "evals")
    assert sj.load_suite("evals").cases == (case,)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("threshold: 2", "case.yaml:3: `threshold` cannot be 2"),
        ("input_files: {../a: prompt.md}", "not inside the workspace"),
        ("input_files: {a: ../../a}", "outside the case's folder"),
    ],
)
def test_our_keys_of_a_case_are_checked(write_case, keys, message):
    write_case({"case.yaml": f"schema_version: '1.1'\nname: c\n{keys}"})
    with pytest.raises(sj.LoadError, match=message):
        sj.load_suite("evals")


def test_an_input_file_is_not_new_once_scaffold_lists_it(write):
    write({"a.txt": "a", "runs/c/1/trace.jsonl": stream(), "runs/c/1/workspace/a.txt": "a"})
    suite = sj.Suite([sj.Case(name="c", graders=[sj.FileExists(path="a.txt")], input_files={"a.txt": "a.txt"})])
    assert [sj.replay(suite, "runs", scaffold=given).outcome for given in (False, True)] == ["error", "fail"]


@needs_cli
def test_the_native_harness_runs_a_saved_suite_and_passes_nothing_that_it_cannot_grade(write, tmp_path):
    write({"kit/.claude-plugin/plugin.json": '{"name": "kit"}'})
    native = sj.Regex(name="native", pattern="hel+o|---\0", target="last_message")
    both = sj.Case(name="both", prompt="Go\n\n--- \ud800", graders=[HELLO, native], threshold=0.5)
    save_suite([both, sj.Case(name="ours", prompt="Go\non", graders=[HELLO])], "kit/evals")
    flags = ["--no-publish", "--trust-plugin", "--runs", "1", "--ablation", "none", "--json"]
    with ModelServer(agent_script("hello")) as server:
        env = cli_environment(server, tmp_path / "home")
        done = subprocess.run([CLI, "plugin", "eval", "kit", *flags], env=env, capture_output=True, timeout=120)
    cases = json.loads(done.stdout)["cases"]
    assert [(case["name"], case["aggregates"]["score"]) for case in cases] == [("both", 1), ("ours", 0)]
