import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.examples.files import read_examples
from skilljudge.suites.examples.label_files import ChangedMeanwhileError, YamlLabelFile
from skilljudge.suites.examples.labels import list_labels
from skilljudge.workflows.label.store import WHOLE_RUN, LabelStore
from tests.support.build import call, grader_file, stream, write_case, write_files
from tests.support.paths import FIXTURES

EXAMPLES = Path("evals/greet/examples")
FILE = EXAMPLES / "hi.yaml"


@pytest.fixture
def case():
    write_case(
        hi=grader_file(type="regex", pattern="hello", flags="i"), reads=grader_file(type="tool_used", tool="Read")
    )
    return sj.load_suite("evals").cases[0]


def saved(number=1, reply="hello", files=None):
    folder = f"evals/results/1/greet/{number}"
    workspace = {f"workspace/{name}": text for name, text in (files or {}).items()}
    write_files({"trace.jsonl": stream(call("Read"), reply=reply), **workspace}, folder)
    return sj.load_run(folder)


def labels_of(case, run=None):
    return LabelStore().for_run(case, run or saved())


def calibrated(grader="hi"):
    return sj.calibrate("evals", graders=[grader]).graders[0]


@pytest.mark.parametrize("grader", ["hi", "reads", WHOLE_RUN])
def test_a_label_is_set_replaced_and_removed_without_a_trace(case, grader):
    labels = labels_of(case)
    assert labels.get(grader) is None
    labels.set(grader, "pass", by="model", why="fine", sample="s")
    labels.set(grader, "fail", by="person", why="curt", changed_after_verdict=True)
    [only] = list_labels(case)
    assert only == labels_of(case).get(grader)
    facts = only.label, only.why, only.labelled_by, only.changed_after_verdict, only.random_sample, only.run_id
    assert facts == ("fail", "curt", "person", True, "s", "1")
    assert labels.remove(grader) == only
    assert not [path for path in EXAMPLES.rglob("*") if path.is_file()]


def test_changing_a_label_back_does_not_make_it_blind_again(case):
    labels = labels_of(case)
    labels.set("hi", "fail", why="curt", changed_after_verdict=True)
    again = labels.set("hi", "pass").after
    assert (again.changed_after_verdict, again.why) == (True, None)


def test_undo_puts_back_the_earlier_label_unless_somebody_has_changed_it_since(case):
    labels = labels_of(case)
    first = labels.set("reads", "pass", by="model", why="fine")
    assert labels.undo(labels.set("reads", "fail", by="person"))
    assert labels.get("reads").says_the_same_as(first.after)
    labels_of(case).set("reads", "fail")
    assert not labels.undo(first)
    assert [example.label for example in calibrated("reads").examples] == ["fail"]


def test_a_label_is_found_again_after_a_move_and_an_edit_of_its_grader(case):
    labels_of(case).set("hi", "pass")
    write_case(hi=grader_file(type="regex", pattern="bye"))
    Path("evals/results/1").rename("elsewhere")
    case = sj.load_suite(Path("evals").rename("moved")).cases[0]
    assert labels_of(case, sj.load_run("elsewhere/greet/1")).get("hi").label == "pass"
    assert labels_of(case, saved(reply="another")).get("hi") is None


def test_the_same_transcript_with_other_files_is_another_run(case):
    labels_of(case, saved(files={"a.md": "one"})).set(WHOLE_RUN, "pass")
    assert labels_of(case, saved(files={"a.md": "two"})).get(WHOLE_RUN) is None


def test_identical_runs_each_count_in_a_sample_and_a_skip_is_no_example(case):
    for number, label in enumerate(["pass", "pass", "fail", "skip"], 1):
        labels_of(case, saved(number)).set("hi", label, by="person", sample="s")
    listed = list_labels(sj.load_suite("evals"))
    assert [(e.run_id, e.label) for e in listed] == [("1", "pass"), ("2", "pass"), ("3", "fail"), ("4", "skip")]
    result = sj.calibrate("evals", graders=["hi"])
    assert (result.graders[0].true_pass, result.graders[0].false_pass) == (2, 1)
    assert "No grader can agree with both" in result.warnings[0]


def test_a_skipped_run_can_be_labelled_later(case):
    labels = labels_of(case)
    labels.set("reads", "skip", sample="s")
    labels.set("reads", "pass")
    assert [(e.label, e.random_sample) for e in calibrated("reads").examples] == [("pass", "s")]
    assert len(list_labels(case)) == 1


def test_a_run_that_did_not_finish_takes_a_note_or_a_skip_but_no_label(case):
    write_files({"cut/trace.jsonl": stream(call("Read"), reply="x").rsplit("\n", 3)[0] + "\n"})
    labels = labels_of(case, sj.load_run("cut"))
    with pytest.raises(sj.UsageError, match="no example of anything"):
        labels.set("hi", "fail")
    labels.set("hi", "skip")
    labels.set(WHOLE_RUN, "fail", why="It stopped.")
    assert [(e.grader, e.label) for e in list_labels(case)] == [("hi", "skip"), (None, "fail")]


def test_notes_outlive_the_results_and_serve_as_examples_of_a_later_grader(case):
    labels_of(case, saved(1, files={"a.md": "sources", "prompt.md": "no case"})).set(WHOLE_RUN, "pass", why="Cites.")
    labels_of(case, saved(2, files={"a.md": "none"})).set(WHOLE_RUN, "fail", why="No sources.")
    shutil.rmtree("evals/results")
    assert [(e.label, e.why) for e in list_labels(case)] == [("pass", "Cites."), ("fail", "No sources.")]
    assert (len(sj.load_suite("evals").cases), calibrated().examples) == (1, ())
    cites = sj.Regex(pattern="sources", target={"source": "file", "path": "a.md"})
    assert sj.calibrate(cites, EXAMPLES / "notes/notes.yaml").graders[0].diagnosis == "sound"


def test_a_copy_stays_while_another_example_names_it(case):
    first, second = labels_of(case, saved(1)), labels_of(case, saved(2))
    first.set("reads", "pass")
    second.set("reads", "pass")
    first.remove("reads")
    assert calibrated("reads").true_pass == 1


def test_a_copy_that_an_earlier_release_named_otherwise_is_this_runs_example(case):
    run = saved()
    shutil.copytree("evals/results/1/greet/1", EXAMPLES / "saved/reads-0123456789")
    write_files({"reads.yaml": "pass:\n  - run: saved/reads-0123456789\n"}, EXAMPLES)
    assert labels_of(case, saved(2, "another")).get("reads") is None
    assert labels_of(case, run).get("reads").label == "pass"
    labels_of(case, run).set("reads", "fail")
    assert [example.label for example in calibrated("reads").examples] == ["fail"]


WRITTEN = """\
# top
pass:  # good ones
    - a

    # about the greeting
    - id: mine   # my name for it
      # within
      reply: 'hello'  # quoted
      why: |  # header
        # no comment
    - b  # last

# bad ones
fail:
    - c
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_replace_moves_an_example_with_its_comments_and_a_remove_leaves_them(case, newline):
    write_files({FILE: "\ufeff" + WRITTEN.replace("\n", newline)})
    labels = labels_of(case)
    labels.set("hi", "fail", by="person")
    start = "\ufeff# top\npass:  # good ones\n    - a\n\n    - b  # last\n\n# bad ones\nfail:\n    - c\n"
    moved = (
        "    # about the greeting\n    - id: mine   # my name for it\n      # within\n      reply: 'hello'  # quoted\n"
        f"      # header\n      labelled_by: person\n      run_hash: {labels.run_hash}\n"
    )
    assert FILE.read_bytes().decode() == (start + moved).replace("\n", newline)
    labels.remove("hi")
    left = "    # about the greeting\n    # my name for it\n    # within\n    # quoted\n    # header\n"
    assert FILE.read_bytes().decode() == (start + left).replace("\n", newline)


@pytest.mark.parametrize(
    "text",
    [
        "pass:\n- hello  # kept\n- b\n",
        "pass:\n  - {reply: hello}  # kept\n  - b",
        "pass:\n  -\n    reply: hello  # kept\n  - b\n",
        "pass:\n  - why: old  # kept\n    reply: hello\n  - b\n",
        "---\nPass:\n  - b\n  - hello  # kept\n...\n",
        "pass:\n  - &x b\n  - hello  # kept\n  - *x\n",
        'pass:\n  - "b\n  - c"\n  - hello  # kept\n',
        "pass:\n  - |+\n    b\n  - hello  # kept\n\nfail:\n",
        "pass:\n  - reply: hello  # kept\n    why: |+\n      x\n       \n\n  - b\n",
        "  pass:\n    - hello  # kept\n    - b\n  fail:\n",
    ],
)
def test_the_other_examples_and_the_comments_survive_in_any_layout(case, text):
    def others():
        return [(e.label, e.reply) for e in read_examples(FILE, LoadLog()) if e.reply != "hello"]

    write_files({FILE: text})
    before, labels = others(), labels_of(case)
    labels.set("hi", "fail")
    assert [e.label for e in calibrated().examples if e.text == "hello"] == ["fail"]
    labels.remove("hi")
    assert (others(), "# kept" in FILE.read_text(), "hello" in FILE.read_text()) == (before, True, False)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("hi.yaml", "pass: [hello, b]\n", "cannot be changed"),
        ("hi.yaml", "pass:\n  - &x hello\n  - *x\nfail:\n  - {reply: b, why: *x}\n", "cannot be changed"),
        ("hi.yaml", "pass:\n  - reply: a\n    reply: hello\n", "hi.yaml:3: `reply` is given twice"),
        ("hi.yaml", "pass:\n  - a\npass:\n  - hello\n", "`pass` is given twice"),
        ("hi.yaml", "pass:\n  - replly: a\n", "hi.yaml:2"),
        ("hi.yaml", "skip:\n  - a\n", "no `run_hash`"),
        ("hi.yaml", "schema_version: 4\n", "later release"),
        ("hi.csv", "label,reply\npass,hello\n", "hi.csv:2"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_left_alone(case, name, text, message):
    write_files({name: text}, EXAMPLES)
    with pytest.raises(sj.LoadError, match=message):
        labels_of(case).set("hi", "fail")
    assert [path.read_text() for path in EXAMPLES.iterdir()] == [text]


def test_two_writers_and_a_hand_edit_lose_nothing(case):
    stores, runs = [LabelStore(), LabelStore()], [saved(n, f"hello {n}") for n in range(9)]
    stores[0].for_run(case, runs.pop()).set("hi", "pass")
    FILE.write_text(FILE.read_text() + "  - hello by hand\n")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: stores[n % 2].for_run(case, runs[n]).set("hi", "pass"), range(8)))
    assert calibrated().true_pass == 10


def test_an_edit_that_is_saved_in_the_middle_of_a_write_is_kept():
    write_files({FILE: "pass:\n  - a\n"})
    file = YamlLabelFile(FILE)
    file.read()
    FILE.write_text("pass:\n  - a\n  - by hand\n")
    with pytest.raises(ChangedMeanwhileError):
        file.put(None, None, "pass", {"reply": "b"})
    assert FILE.read_text() == "pass:\n  - a\n  - by hand\n"


@pytest.mark.slow
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_any_order_of_edits_leaves_what_the_reader_reads_as_the_last_answers(case, newline):
    draw, pieces = random.Random(newline), [*"\n\n  \t\r'\"#:-|>&*é\x85\u2028", "\n- ", "\npass:\n", "\n# c", "a: b"]

    def text():
        return "".join(draw.choices(pieces, k=draw.randint(1, 7)))

    write_files({FILE: f"# kept{newline}pass:{newline}"})
    case = case.model_copy(update={"graders": (sj.Regex(name="hi", pattern="a", target="reply"),)})
    store, expected = LabelStore(), {}
    runs = [replace(sj.Run.from_reply(text()), id=str(number)) for number in range(8)]
    for _ in range(150):
        run, label, why = draw.choice(runs), draw.choice(["pass", "fail", "skip", None]), text()
        labels = store.for_run(case, run)
        labels.set("hi", label, why=why) if label else labels.remove("hi")
        expected[labels.run_hash] = (label, run.reply, why)
        log = LoadLog()
        read = {e.run_hash: (e.label, e.reply, e.why) for e in read_examples(FILE, log)}
        assert (read, log.problems) == ({k: v for k, v in expected.items() if v[0] in ("pass", "fail")}, [])
    assert FILE.read_bytes().startswith(f"# kept{newline}".encode())


def test_every_version_of_the_file_opens_and_older_labels_are_unknown(case, cli):
    write_files({FILE: (FIXTURES / "stored/examples-1.yaml").read_bytes()})
    assert [each.labelled_by for each in list_labels(case)] == ["unknown"] * 4
    write_files({FILE: (FIXTURES / "stored/examples-3.yaml").read_bytes()})
    assert [e.label for e in list_labels(case) if e.random_sample] == ["pass", "pass", "skip"]
    assert calibrated().labelled_by.model_dump() == {"person": 2, "model": 1, "unknown": 1}
    said = "Labels: 2 from people, 1 from a model, 1 unknown. 1 changed after the verdict was shown."
    assert said in cli("calibrate", "evals").out


def test_a_data_sets_own_labelled_by_column_still_loads():
    rows = [{"label": "pass", "reply": "a", "labelled_by": by} for by in ("Person", "team 2", 7)]
    write_files({"set.jsonl": "\n".join(map(json.dumps, rows))})
    counts = sj.calibrate(sj.Regex(pattern="a"), "set.jsonl").graders[0].labelled_by
    assert (counts.person, counts.unknown) == (1, 2)


def test_label_takes_several_runs_and_graders_and_says_where_it_looked(case, cli):
    saved(1), saved(2, "hello again")
    flags = ["--run", 1, "--run", 2, "--grader", "hi", "--grader", "reads", "--pass", "--by", "model"]
    document = cli("label", "evals", *flags, "--json").json
    released = {"case": "greet", "grader": "hi", "label": "pass", "path": FILE.as_posix(), "added": True}
    assert document.items() >= (released | {"searched": "evals/results/1"}).items()
    assert [e["run"] + e["grader"] for e in document["labels"]] == ["1hi", "1reads", "2hi", "2reads"]
    assert [each.labelled_by for each in list_labels(case)] == ["model"] * 4
    again = cli("label", "evals", *flags, "--why", "new")
    assert again.out.startswith("Searched evals/results/1.\nAlready there")
    assert "pass --replace" in again.err
    assert "No run matches --run 9 in evals/results/1" in cli("label", "evals", *flags, "--run", 9).err


def test_label_adds_none_if_one_is_refused_and_replace_changes_it(case, cli):
    saved(1)
    labels_of(case, saved(2, "bye")).set("hi", "pass", by="person", sample="s")
    command = ["label", "evals", "--run", 1, "--run", 2, "--grader", "hi", "--fail"]
    assert cli(*command).code == 2
    assert [each.run_id for each in list_labels(case)] == ["2"]
    done = cli(*command, "--replace", "--json").json["labels"]
    assert [(each["added"], each["replaced"]) for each in done] == [(True, False), (False, True)]
    changed = list_labels(case)[-1]
    assert (changed.label, changed.labelled_by, changed.changed_after_verdict) == ("fail", "unknown", True)
