"""`init --from` makes a case for each distinct prompt, and keeps the transcripts as its runs."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest

import skilljudge as sj
from tests.support.build import call, grader_file, stream, write_case, write_files
from tests.support.claude_cli import CLI, cli_environment, needs_cli
from tests.support.model_server import ModelServer, agent_script

KEY = "ghp_" + "a1B2" * 9
DONE = grader_file(type="regex", pattern="Done")
LOOK_UP = [
    {"role": "user", "content": "Find order 7."},
    {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "shop.find", "arguments": '{"order": 7}'}}]},
    {"role": "tool", "tool_call_id": "a", "content": "A blue kettle."},
    {"role": "assistant", "content": "Shall I cancel it?"},
    {"role": "user", "content": "Yes please."},
    {"role": "assistant", "content": "Done."},
]


def chat(*texts, system=None):
    turns = [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(texts)]
    return [{"role": "system", "content": system}] * bool(system) + turns


def rows(*records, path="rows.jsonl"):
    write_files({path: "".join(json.dumps(record) + "\n" for record in records)})
    return path


def asking(*prompts):
    return rows(*({"prompt": prompt, "reply": "Done."} for prompt in prompts))


def cases(path="."):
    return {case.name: case for case in sj.load_suite(path).cases}


def run_counts(path="."):
    return {case.name: len(case.runs) for case in sj.replay(path, judge=False).cases}


def on_disk(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_runs_with_one_prompt_share_a_case_and_pass_once_it_has_a_grader(cli):
    transcripts = {"a": chat("Say hello.", "Done."), "b": chat(" Say hello.\n", "No."), "c": chat("Say bye.", "Done.")}
    write_files({f"logs/{name}.json": json.dumps(messages) for name, messages in transcripts.items()})
    printed = cli("init", "--from", "logs")
    assert (printed.code, printed.err, run_counts()) == (0, "", {"say-bye": 1, "say-hello": 2})
    assert sj.replay(".").outcome == "error"
    shutil.rmtree("logs")
    write_files({f"evals/{name}/graders/done.md": DONE for name in cases()})
    result = sj.replay(".")
    assert [[run.outcome for run in case.runs] for case in result.cases] == [["pass"], ["pass", "fail"]]
    assert result.warnings == ()


def test_a_second_import_adds_what_is_new_and_changes_no_file(cli):
    cli("init", "--from", asking("Say hello.", "Say hello."))
    write_files({"evals/say-hello/graders/done.md": DONE})
    before = on_disk("evals")
    printed = cli("init", "--from", asking("Say hello.", "Say hello.", "Say hello.", "Say hello!"), "--json")
    assert printed.json["already_kept"] == ["rows.jsonl:1", "rows.jsonl:2"]
    assert run_counts() == {"say-hello": 3, "say-hello-2": 1}
    assert before.items() <= on_disk("evals").items()


def test_an_edited_case_is_not_made_again(cli):
    cli("init", "--from", asking("Say helo."))
    file = Path("evals/say-helo/case.yaml")
    file.write_text(file.read_text().replace("Say helo.", "Say hello."))
    assert cli("init", "--from", "rows.jsonl", "--json").json["cases"] == []


def test_a_folder_that_holds_the_suite_does_not_give_it_its_own_runs_again(cli):
    asking("Say hello.")
    assert [cli("init", "--from", ".").code for _ in range(2)] == [0, 0]
    assert run_counts() == {"say-hello": 1}


def test_a_run_joins_a_handwritten_case_that_has_its_prompt(cli):
    write_case("greet", "Say hello.", "evals/group", done=DONE)
    cli("init", "--from", asking("Say hello."))
    assert (sj.replay(".").outcome, run_counts()) == ("pass", {"greet": 1})


@pytest.mark.parametrize(
    ("files", "path", "suite"),
    [
        ({}, "new/project", "new/project/evals"),
        ({}, "evals", "evals"),
        ({"kit/SKILL.md": "Be brief."}, "kit", "kit/evals"),
        ({"kit/.claude-plugin/plugin.json": '{"experimental": {"evals": "checks"}}'}, "kit", "kit/checks"),
        ({"mine/a/prompt.md": "Hi.", "mine/a/graders/done.md": DONE}, "mine", "mine"),
        ({"evals/triggers.csv": "query,should_trigger\nHi,true\n"}, ".", "evals"),
    ],
)
def test_the_suite_goes_where_the_other_commands_look_for_it(cli, files, path, suite):
    write_files(files)
    assert cli("init", path, "--from", asking("Say hello."), "--json").json["suite"] == suite
    assert run_counts(path)["say-hello"] == 1


@pytest.mark.parametrize(
    ("prompts", "names"),
    [
        (["Où est ma commande ?"], ["où-est-ma-commande"]),
        (["मेरा ऑर्डर कहाँ है?"], ["मेरा-ऑर्डर-कहाँ-है"]),
        (["我的订单在哪里？", "Где мой заказ?"], ["我的订单在哪里", "где-мой-заказ"]),
        (["👍", "???", "42"], ["thumbs-up-sign", "case", "42-case"]),
        (["Results", "NUL", "../../x", "with"], ["results-case", "nul-case", "x", "with-case"]),
        (["Go", "go", "GO!"], ["go", "go-2", "go-3"]),
        (
            [f"Rate this review of ours from 1 to 5: {text}" for text in ("Lovely food", "Cold soup")],
            ["rate-this-review-of-ours-from-lovely-food", "rate-this-review-of-ours-from-cold-soup"],
        ),
    ],
)
def test_names_are_readable_and_distinct(cli, prompts, names):
    printed = cli("init", "--from", asking(*prompts), "--json")
    assert [case["name"] for case in printed.json["cases"]] == names
    assert run_counts() == dict.fromkeys(names, 1)


@pytest.mark.slow
def test_any_prompt_loads_back_as_it_was_with_its_own_run(cli):
    seeded = random.Random(0)
    pieces = ["---", "\n", "\r\n", " ", "'", '"', "#", ": ", "a", "A", "é", "𠀀" * 70, "\0", "/"]
    prompts = {"".join(seeded.choices(pieces, k=seeded.randint(1, 8))).strip() + "." for _ in range(25)}
    cli("init", "--from", rows(*({"prompt": each, "reply": each} for each in sorted(prompts))))
    assert {case.prompt for case in cases().values()} == prompts
    for name, case in cases().items():
        assert sj.load_run(f"evals/results/imported/{name}/with/1").reply == case.prompt


def test_a_prompt_is_the_same_however_its_accents_and_line_ends_are_encoded(cli):
    cli("init", "--from", asking("Café\nau lait", "Cafe\u0301\r\nau lait"))
    assert run_counts() == {"café-au-lait": 2}


def test_a_name_has_only_the_letters_that_file_names_can_have(cli, monkeypatch):
    monkeypatch.setattr("sys.getfilesystemencoding", lambda: "ascii")
    cli("init", "--from", asking("Order 注文 status", "注文"))
    assert run_counts() == {"case": 1, "order-status": 1}


def test_runs_that_would_make_more_cases_than_a_suite_can_hold_are_refused(cli, monkeypatch):
    monkeypatch.setattr("skilljudge.workflows.init.cases.MAX_FOLDERS", 3)
    assert (cli("init", "--from", asking("a", "b", "c")).code, Path("evals").exists()) == (2, False)


def test_conversations_are_one_case_only_if_all_before_the_reply_is_the_same(cli):
    conversations = [
        chat("Delete it?", "Are you sure?", "Yes", "Deleted."),
        chat("Delete it?", "Are you sure?", "Yes", "It is gone."),
        chat("Delete it?", "Shall I keep it?", "Yes", "Kept."),
        chat("Publish it?", "Are you sure?", "Yes", "Published."),
        chat("Yes", "Oui.", system="Translate to French."),
        chat("Yes", "Ja.", system="Translate to German."),
    ]
    cli("init", "--from", rows(*({"messages": each} for each in conversations)))
    assert run_counts() == {"delete-it-yes": 2, "delete-it-yes-2": 1, "publish-it-yes": 1, "yes": 1, "yes-2": 1}
    assert cases()["yes-2"].append_system_prompt == "Translate to German."
    cli("init", "--from", rows({"messages": chat("Publish it?", "Are you sure?", "Yes", "It is live.")}))
    assert run_counts()["publish-it-yes"] == 2


@pytest.mark.slow
@pytest.mark.parametrize("focus", ["last_message", "trace"])
def test_the_judge_sees_the_conversation_once(cli, server, focus):
    cli("init", "--from", rows({"messages": LOOK_UP}))
    write_files({"evals/find-order-7-yes-please/graders/kind.md": grader_file("It is kind.", type="llm", focus=focus)})
    assert cli("replay", ".").code == 0
    seen = server.requests[0].text
    assert (seen.count("Find order 7."), seen.count("A blue kettle."), "Yes please." in seen) == (1, 1, True)


def test_a_message_after_the_reply_is_not_the_prompt(cli):
    cli("init", "--from", rows({"messages": chat("Say hello.", "Hello.", "Thanks."), "ending": "completed"}))
    assert [(case.prompt, case.history_file) for case in cases().values()] == [("Say hello.", None)]


@needs_cli
def test_the_native_harness_refuses_a_case_until_it_has_a_grader_and_then_resumes_its_conversation(cli, tmp_path):
    write_files({"kit/.claude-plugin/plugin.json": '{"name": "kit"}'})
    cli("init", "kit", "--from", rows({"messages": LOOK_UP}, {"messages": chat("Say hello.", "Hello.")}))
    write_files({"kit/evals/find-order-7-yes-please/graders/done.md": DONE})
    command = [CLI, "plugin", "eval", "kit", "--no-publish", "--trust-plugin", "--json", "--runs", "1"]
    with ModelServer(agent_script("Done.")) as model:
        done = subprocess.run(command, env=cli_environment(model, tmp_path / "home"), capture_output=True, timeout=120)
    assert [case["name"] for case in json.loads(done.stdout)["cases"]] == ["find-order-7-yes-please"]
    assert b"say-hello" in done.stderr
    sent = json.dumps(model.requests[-1].body["messages"])
    places = [sent.index(text) for text in ("Find order 7.", "shop_find", "blue kettle", "Shall I", "Yes please.")]
    assert places == sorted(places)


def test_a_row_gives_its_case_a_name_tags_a_reference_and_a_rubric(cli):
    shared = {"case": "Prime", "prompt": "Name one.", "reference": "7", "criteria": ["Names a prime."]}
    others = {"prompt": "Name one.", "reply": "Oslo", "reference": "Paris", "model": "small"}
    printed = cli("init", "--from", rows(*({**shared, "reply": tag, "tags": [tag]} for tag in "ab"), others))
    prime = cases()["prime"]
    assert (prime.tags, prime.reference, prime.graders[0].criteria[0].text) == (["a", "b"], "7", "Names a prime.")
    assert (run_counts(), "not kept: model" in printed.err) == ({"name-one": 1, "prime": 2}, True)


def test_a_table_is_read_under_its_own_headings(cli):
    write_files({"t.csv": "\ufeffQuestion;Output\r\nSay hello.;Done.\r\n"})
    refused = cli("init", "--from", "t.csv")
    assert (refused.code, "--column reply=" in refused.err) == (2, True)
    assert cli("init", "--from", "t.csv", "--column", "reply=output", "--column", "prompt=question").code == 0
    assert run_counts() == {"say-hello": 1}


def test_each_sample_of_a_log_is_a_case_and_its_epochs_are_runs(cli):
    def sample(number, epoch):
        messages = chat(f"Add {number} and 1.", "Done.")
        output = {"completion": "Done.", "choices": [{"message": messages[1], "stop_reason": "stop"}]}
        asked = {"input": messages[0]["content"], "target": str(number + 1)}
        return {"id": number, "epoch": epoch, **asked, "messages": messages, "output": output}

    samples = [sample(number, epoch) for number in (1, 2) for epoch in (1, 2)]
    write_files(
        {"log.json": json.dumps({"version": 2, "status": "success", "eval": {"task": "t"}, "samples": samples})}
    )
    cli("init", "--from", "log.json")
    assert (run_counts(), cases()["add-2-and-1"].reference) == ({"add-1-and-1": 2, "add-2-and-1": 2}, "3")


def test_a_run_folder_keeps_its_files_and_its_arm(cli):
    for arm, text in (("with", "Done."), ("with", "Not yet."), ("without", "No.")):
        run = sj.Run.from_messages(chat("Write notes.", "Written."), files={"notes.md": text})
        sj.save_run(run, f"old/notes/{arm}/{len(text)}")
        cli("init", "--from", "old")
    shutil.rmtree("old")
    grader = grader_file(type="regex", pattern="Done", target={"source": "file", "path": "notes.md"})
    write_files({"evals/notes/graders/done.md": grader})
    [case] = sj.replay(".").cases
    assert [(run.arm, run.outcome) for run in case.runs] == [("with", "pass"), ("with", "fail"), ("without", "fail")]


def test_no_credential_is_written_anywhere(cli):
    messages = chat(f"{KEY} is my key.", f"Is {KEY} right?", f"Yes, {KEY}", f"Used {KEY}.", system=f"Use {KEY}.")
    rows({"messages": messages, "reference": KEY, "criteria": f"Hides {KEY}.", "tags": [KEY]}, path="in/rows.jsonl")
    write_files({"in/a/trace.jsonl": stream(call("Bash", KEY)), "in/a/workspace/.env": KEY})
    printed = cli("init", "--from", "in", "--prompt", f"Use {KEY}")
    assert ("[redacted] in 2 runs" in printed.err, len(cases())) == (True, 2)
    assert KEY.lower() not in f"{on_disk('evals')} {printed.out} {printed.err}".lower()


def test_what_has_no_prompt_or_is_broken_is_named(cli):
    write_files({"in/stream.jsonl": stream(), "in/cut.jsonl": "{oops", "in/asks.json": json.dumps(chat("Hello?"))})
    printed = cli("init", "--from", "in", "--json")
    reasons = {each["source"]: each["reason"] for each in printed.json["left_out"]}
    assert ("--prompt" in reasons["in/stream.jsonl"], "broken" in reasons["in/cut.jsonl"]) == (True, True)
    assert all(name in printed.err for name in ("in/stream.jsonl", "in/cut.jsonl", "in/asks.json"))
    assert [run.ending for run in sj.replay(".").cases[0].runs] == ["incomplete"]


def test_a_stream_is_kept_as_it_is_under_the_prompt_that_is_given(cli):
    for prompt in ("Say hello.", "Say bye."):
        write_files({"out/trace.jsonl": stream(reply=prompt)})
        cli("init", "--from", "out", "--prompt", prompt, "--name", "mine")
    assert {name: case.prompt for name, case in cases().items()} == {"mine": "Say hello.", "mine-2": "Say bye."}
    assert Path("evals/results/imported/mine-2/with/1/trace.jsonl").read_text() == Path("out/trace.jsonl").read_text()


def test_a_stream_that_names_a_case_of_the_suite_joins_it(cli):
    write_case("greet", done=DONE)
    write_files({"evals/results/old/x/1/trace.jsonl": stream(), "evals/results/old/x/1/run.json": '{"case": "greet"}'})
    printed = cli("init", "--from", "evals/results/old", "--prompt", "Something else.")
    assert (run_counts(), "which is now evals/results/imported" in printed.err) == ({"greet": 1}, True)


def test_a_prompt_too_long_for_a_case_is_named_and_the_suite_still_loads(cli):
    printed = cli("init", "--from", asking("a " * 2**19 + "b", "Say hello."))
    assert ("rows.jsonl:1 is left out" in printed.err, run_counts()) == (True, {"say-hello": 1})


TWO_CASES = {
    f"old/{n}/{file}": text
    for n in "ab"
    for file, text in (("trace.jsonl", stream()), ("run.json", f'{{"case": "{n}"}}'))
}


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, ["--from", "rows.jsonl", "nowhere"], "no such file"),
        ({"s.jsonl": stream()}, ["--from", "s.jsonl"], "records no prompt"),
        ({"t.csv": "prompt,output\na,b\n"}, ["--from", "rows.jsonl", "t.csv"], "No column is named"),
        ({"t.jsonl": '{"prompt": "a", "output": "b"}\n' * 2}, ["--from", "t.jsonl"], "No column is named"),
        ({}, ["--from", "rows.jsonl", "--column", "prompt=asked"], "No column is named `asked`"),
        ({}, ["--from", "rows.jsonl", "--skill", "a"], "does not go with --from"),
        ({}, ["--prompt", "Hi."], "add --from"),
        (TWO_CASES, ["--from", "old", "--prompt", "Hi."], "both a and b"),
        (
            {"evals/evals.json": '{"evals": [{"id": 1, "prompt": "a", "expectations": ["b"]}]}'},
            ["--from", "rows.jsonl"],
            "would hide",
        ),
        ({"evals/a/prompt.md": "Hi."}, ["--from", "rows.jsonl"], "no grader"),
        ({"evals": "A file."}, ["--from", "rows.jsonl"], "Cannot write"),
    ],
)
def test_what_cannot_be_imported_is_refused_and_nothing_is_written(cli, files, arguments, message):
    asking("Say hello.")
    write_files(files)
    before = set(Path().rglob("*"))
    printed = cli("init", *arguments)
    assert (printed.code, set(Path().rglob("*"))) == (2, before)
    assert message in printed.err


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize(
    ("ignored", "warns"), [("results/", True), ("evals", True), ("*.jsonl", True), ("*.log", False)]
)
def test_git_does_not_ignore_the_kept_runs_in_silence(cli, ignored, warns):
    subprocess.run(["git", "init", "-q"], check=True)
    write_files({".gitignore": ignored, "evals/other.log": ""})
    assert ("git ignores" in cli("init", "--from", asking("Say hello.")).err) == warns
