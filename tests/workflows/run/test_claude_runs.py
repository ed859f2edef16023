"""`run` with the real CLI, against a scripted model."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import skilljudge as sj
from tests.support.build import grader_file, write_case, write_files
from tests.support.claude_cli import DUMMY_KEY, needs_cli
from tests.support.model_server import HttpError, Reply, agent_script, tool_use, verdict

pytestmark = needs_cli

SAYS_DONE = grader_file("Done", type="regex")
ONCE = ("--trust-plugin", "--runs", "1", "--concurrency", "2", "--json")
ONE_ARM = (*ONCE, "--ablation", "none")
TICKET = "mcp__plugin_kit_tracker__get"
# The sandbox waits for the sockets that socat listens on.
SOCAT = f"""#!{sys.executable}
import signal, socket, sys
listener = socket.socket(socket.AF_UNIX)
listener.bind(sys.argv[1].partition(":")[2].partition(",")[0])
signal.pause()
"""


def skill(name):
    return f"---\nname: {name}\ndescription: Takes notes.\n---\nTake notes.\n"


def write_plugin(root="kit", name="kit", skill_name="notes"):
    manifest = json.dumps({"name": name})
    return write_files(
        {".claude-plugin/plugin.json": manifest, f"skills/{skill_name}/SKILL.md": skill(skill_name)}, root
    )


def case_yaml(name, **context):
    return json.dumps({"schema_version": "1.1", "name": name, "context": context})


def history():
    shared = {"sessionId": "0b0c8f0e-1111-4222-8333-444455556666", "cwd": "/work", "isSidechain": False}
    shared["timestamp"] = "2026-01-01T00:00:00.000Z"
    first, second = (f"00000000-0000-4000-8000-00000000000{n}" for n in (1, 2))
    asked = {"role": "user", "content": "The word is heron."}
    answered = {"role": "assistant", "content": [{"type": "text", "text": "Noted."}]}
    rows = [
        {"type": "user", "uuid": first, "parentUuid": None, "message": asked},
        {"type": "assistant", "uuid": second, "parentUuid": first, "message": answered},
    ]
    return "".join(json.dumps(row | shared) + "\n" for row in rows)


def write_full_suite():
    write_plugin()
    write_case(
        "files",
        "File the ticket.",
        "kit/evals",
        made=grader_file(type="file_exists", path="note.md"),
        seed_is_new=grader_file(type="file_exists", path="seed.txt"),
        seeded=grader_file("sown", type="regex", target={"source": "file", "path": "seed.txt"}),
        mocked=grader_file("Ticket 7", type="regex", target="mock_calls"),
        asked=grader_file("Ticket 7", type="regex", target="trace"),
        fired=grader_file(type="tool_used", tool="Skill"),
    )
    write_case("recalls", "Which word?", "kit/evals", word=grader_file("heron", type="regex"))
    files = {
        ".mcp.json": json.dumps({"mcpServers": {"tracker": {"command": "false"}}}),
        "evals/files/mocks/tracker/get.md": "Ticket {{input.id}}",
        "evals/files/case.yaml": case_yaml("files", scaffold_script="seed.sh"),
        "evals/files/seed.sh": 'cp "$(dirname "$0")/../shared/seed.txt" .',
        "evals/shared/seed.txt": "sown",
        "evals/recalls/case.yaml": case_yaml("recalls", history_file="history.jsonl"),
        "evals/recalls/history.jsonl": history(),
    }
    write_files(files, "kit")


def files_a_ticket(request):
    if "Which word?" in request.text:
        return Reply("heron" if "is heron" in request.text else "No idea.")
    if len([message for message in request.body["messages"] if message["role"] == "assistant"]):
        return Reply("Done.")
    note = tool_use("Write", file_path=f"{request.cwd}/note.md", content="A note.")
    return Reply(tool_use(TICKET, id="7"), note, tool_use("Skill", skill="notes"))


def verdicts(result):
    return {
        (case["name"], run["arm"], each["grader"]): (each["outcome"], each["scored"])
        for case in result["cases"]
        for run in case["runs"]
        for each in run["verdicts"]
    }


def native_verdicts(result):
    return {
        (case["name"], arm, each["name"]): ("pass" if each["passed"] else "fail", each["scored"])
        for case in result["cases"]
        for arm, runs in case["arms"].items()
        for each in runs[0]["graders"]
    }


def contents(root):
    return {path: path.read_bytes() for path in Path(root).rglob("*") if path.is_file()}


def offer(folder):
    return sj.load_run(folder).transcript.offer


def endings(result):
    return {case["name"]: [run["ending"] for run in case["runs"]] for case in result["cases"]}


def test_a_suite_gets_the_native_verdicts_and_keeps_them_when_moved_or_resumed(cli, claude, server):
    write_full_suite()
    server.respond, project = files_a_ticket, contents("kit")
    grants = ("--scaffold", "--allow-tools", "Write")

    ours = cli("run", "kit", *ONCE, *grants).json
    shutil.move(ours["folder"], "moved")
    assert contents("kit") == project
    assert {path.name for path in Path().iterdir()} <= {"kit", "moved", ".skilljudge"}
    shutil.copytree("kit", "native")
    native = json.loads(claude.natively("native", "--runs", "1", "-j", "2", *grants))
    assert verdicts(ours) == native_verdicts(native)
    assert verdicts(ours)["files", "with", "mocked"] == ("pass", False)
    assert verdicts(ours)["files", "without", "asked"] == ("fail", True)
    assert verdicts(ours)["recalls", "with", "word"] == ("pass", True)

    server.requests.clear()
    replayed = cli("replay", "kit", "moved", "--json").json
    assert (verdicts(replayed), replayed["warnings"], server.requests) == (verdicts(ours), [], [])
    record = json.loads(Path("moved/files/with/1/run.json").read_text())
    assert all(record[key] for key in ("model", "cli_version", "cost_usd", "subject_hash", "fixtures_hash"))

    paired = offer("moved/files/without/1")
    shutil.rmtree("moved/files/without")
    resumed = cli("run", "kit", *ONCE, *grants, "--out", "moved", "--resume").json
    assert resumed["planned"] == [{"case": "files", "arm": "without", "runs": 1}]
    assert (verdicts(resumed), offer("moved/files/without/1")) == (verdicts(ours), paired)
    assert "--allow-tools or" in cli("run", "kit", *ONCE, *grants, "Edit", "--out", "moved", "--resume").err


def test_the_agent_gets_no_answer_key_no_grant_and_no_native_judge(cli, claude, server, temporary):
    write_plugin()
    write_case(root="kit/evals", kind=grader_file("ANSWER is kind.", type="llm"))
    write_case("other", root="kit/evals", shared=grader_file(type="rubric", use="checks/style.md"))
    keys = {
        "evals/greet/examples/kind.yaml": "pass:\n  - reply: ANSWER\n",
        "evals/results/old/result.json": "ANSWER",
        "checks/style.md": "---\ntype: rubric\n---\n- ANSWER\n",
        "earlier/result.json": "ANSWER",
        "earlier/greet/with/1/run.json": "{}",
        "rubrics/essays.md": "What the skill marks essays by.",
    }
    write_files(keys, "kit")
    staged = {}

    def respond(request):
        if "format" in request.body.get("output_config", {}):
            return verdict("pass")
        staged.update(contents(next(temporary.glob("*/plugin"))))
        staged.update(dict.fromkeys(temporary.glob("*/plugin/evals/results/old"), b"ANSWER"))
        return Reply(f"Done, with {DUMMY_KEY}.")

    server.respond = respond
    printed = cli("run", "kit", *ONE_ARM, "--case", "greet", "--out", "out")

    assert printed.code == 0
    assert {"SKILL.md", "essays.md"} <= {path.name for path in staged}
    assert [path for path, data in staged.items() if b"ANSWER" in data] == []
    assert len(server.requests) == 1 + printed.json["judge"]["calls"]
    assert not {"--scaffold", "--allow-tools"} & set(claude.evals[0])
    assert not any(DUMMY_KEY.encode() in data for data in contents("out").values())


def test_a_file_that_the_case_spells_out_is_in_the_workspace(cli, claude, server):
    case = {"prompt": "Read it.", "files": {"src/a.py": "x = 1"}, "expectations": ["It reads."]}
    write_files({"SKILL.md": skill("notes"), "evals/evals.json": json.dumps([case])}, "notes")
    server.respond = agent_script("Done.")
    cli("run", "notes", *ONCE, "--no-judge", "--ablation", "none", "--out", "out")
    run = sj.load_run("out/eval-1/with/1")
    assert {path: run.workspace.read(path) for path in run.files_before} == {"src/a.py": b"x = 1"}


def test_a_bare_skill_with_an_evals_json_gets_its_name_its_own_files_and_its_inputs(cli, claude, server):
    evals = {"evals": [{"id": 1, "prompt": "Read it.", "files": ["evals/files/in.csv"], "expectations": ["It reads."]}]}
    write_files({"SKILL.md": skill("notes"), "evals/evals.json": json.dumps(evals), "evals/files/in.csv": "a"}, "notes")
    write_files({"SKILL.md": skill("notes"), "style.md": "Be brief."}, "worktree")

    def explore(request):
        own = "".join(re.findall(r"Base directory for this skill: (.+)", request.text)[:1])
        reads = (tool_use("Read", file_path=path) for path in (f"{own}/style.md", answers))
        return Reply(*reads, tool_use("Write", file_path="a.md", content=""))

    answers = str(Path("notes/evals/evals.json").absolute())
    server.respond = agent_script(tool_use("Skill", skill="notes"), explore, "Done.")

    result = cli("run", "notes", *ONCE, "--no-judge", "--subject", "worktree", "--out", "out").json

    _, own_file, answer_key, _ = sj.load_run("out/eval-1/with/1").calls
    assert ("Be brief." in own_file.output, answer_key.status) == (True, "denied")
    assert any("--allow-tools Write" in warning for warning in result["warnings"])
    assert "notes:notes" in offer("out/eval-1/with/1").skills
    assert "notes:notes" not in offer("out/eval-1/without/1").skills
    run = sj.load_run("out/eval-1/without/1")
    assert [run.workspace.read(path) for path in run.files_before] == [b"a"]


def test_another_version_replaces_the_subject_beside_a_second_plugin(cli, claude, server):
    write_plugin()
    write_plugin("helper", "helper", "helps")
    write_plugin("worktree", skill_name="newer")
    test = {"name": "a", "type": "skill-prompt", "promptFile": "a.md", "scaffold": "app"}
    tests = {"plugins": ["kit", "helper"], "tests": [test | {"expect": [{"result-contains": "Done"}]}]}
    write_files({"tests.json": json.dumps(tests), "prompts/a.md": "Go.", "scaffolds/app/a.txt": "a"}, "evals/s")
    server.respond = lambda request: Reply("Done.")

    printed = cli("run", "evals/s", *ONE_ARM, "--subject", "worktree", "--out", "out")

    assert printed.code == 0, printed.err
    assert {name for name in offer("out/a/with/1").skills if ":" in name} == {"kit:newer", "helper:helps"}
    assert Path("out/a/with/1/workspace/a.txt").read_text() == "a"


def test_an_outage_or_a_failed_scaffold_is_an_error_and_no_fail(cli, claude, server):
    write_case("outage", says=SAYS_DONE)
    write_case("unseeded", says=SAYS_DONE)
    seed = {"case.yaml": case_yaml("unseeded", scaffold_script="seed.sh"), "seed.sh": "echo no soil >&2; exit 4"}
    write_files(seed, "evals/unseeded")
    write_case("mocked", "Get the ticket.", says=SAYS_DONE)
    write_files({"evals/mocked/mocks/t/get.md": "---\ntype: agent\n---\nPlay a tracker."})
    asks = agent_script(tool_use("ToolSearch", query="select:mcp__t__get"), tool_use("mcp__t__get"), "No ticket.")
    server.respond = lambda request: (
        asks(request)
        if "Get the ticket." in request.text and request.body.get("tools")
        else HttpError(400, "out of order")
    )

    printed = cli("run", "evals", *ONCE, "--scaffold")

    assert (printed.code, endings(printed.json)) == (3, {name: ["broken"] for name in ("mocked", "outage", "unseeded")})
    assert all(words in printed.out for words in ("no soil", "out of order", "plays the mock"))


def test_what_a_mocks_model_cost_is_told(cli, claude, server):
    write_case("mocked", "Get the ticket.", says=SAYS_DONE)
    write_files({"evals/mocked/mocks/t/get.md": "---\ntype: agent\n---\nPlay a tracker."})
    asks = agent_script(tool_use("ToolSearch", query="select:mcp__t__get"), tool_use("mcp__t__get"), "Done.")
    dear = Reply("A ticket.", usage={"input_tokens": 200_000})
    server.respond = lambda r: asks(r) if "Get the ticket." in r.text and r.body.get("tools") else dear
    printed = cli("run", "evals", *ONCE)
    assert (printed.code, printed.err.count("The model that plays the mocks cost $")) == (0, 1)


def test_a_refused_key_stops_the_runs_and_names_the_fix(cli, claude, server):
    write_case(says=SAYS_DONE)
    server.respond = lambda request: HttpError(403, "not you", headers={"x-should-retry": "false"})
    printed = cli("run", "evals", "--trust-plugin", "--json")
    assert (printed.code, endings(printed.json)) == (3, {"greet": ["broken"] * 3})
    assert "credentials were refused" in printed.out


def test_runs_stop_at_the_cost_ceiling_and_the_rest_cannot_pass(cli, claude, server):
    write_case(says=SAYS_DONE)
    server.respond = lambda request: Reply("Done.", usage={"input_tokens": 100_000})
    printed = cli("run", "evals", "--trust-plugin", "--max-cost-usd", "0.01", "--json")
    assert (printed.code, endings(printed.json)) == (3, {"greet": ["completed", "broken", "broken"]})
    assert len(server.requests) == 1 and "--max-cost-usd" in printed.json["warnings"][0]


def test_no_login_is_refused_before_anything_runs(cli, claude, monkeypatch):
    write_case(says=SAYS_DONE)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    printed = cli("run", "evals", "--trust-plugin", "--out", "out")
    assert (printed.code, claude.evals, Path("out").exists()) == (2, [], False)
    assert "claude auth login" in printed.err


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is the sandbox on Linux")
def test_a_shell_gets_the_packages_and_a_dead_sandbox_stops_all(cli, claude, server, tmp_path_factory, monkeypatch):
    refuses = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
    programs = write_files({"bwrap": refuses}, tmp_path_factory.mktemp("programs"))
    write_files({"socat": SOCAT}, programs)
    for program in programs.iterdir():
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    write_files({"node_modules/left/index.js": "The package."}, write_plugin())
    write_case("greet", "---\nallowed_tools: [Read]\n---\nGo.", "kit/evals", says=SAYS_DONE)

    def work(request):
        package = next(Path(request.cwd).parents[3].glob("*/plugin")) / "node_modules/left/index.js"
        return Reply(tool_use("Read", file_path=str(package)), tool_use("Bash", command="touch a.txt"))

    server.respond = agent_script(work, "It did not work.")
    printed = cli("run", "kit", "--trust-plugin", "--allow-tools", "Bash", "--out", "out", "--json")

    assert (printed.code, endings(printed.json)) == (3, {"greet": ["broken"] * 6})
    assert "user namespaces" in printed.out and len(server.requests) < 6
    assert "The package." in server.requests[1].text


def start(*arguments):
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen([sys.executable, "-m", "skilljudge", *arguments], env=env)


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def working_in(folder):
    """The processes whose working directory is under the folder."""
    return [link for link in Path("/proc").glob("[0-9]*/cwd") if str(folder) in _target(link)]


def _target(link):
    try:
        return str(link.readlink())
    except OSError:
        return ""


@pytest.mark.skipif(sys.platform != "linux", reason="looks for children in /proc")
def test_a_kill_keeps_the_finished_runs_with_their_endings_and_stops_the_spending(cli, claude, server, temporary):
    for name in ("a-done", "b-guard", "c-slow", "d-never"):
        write_case(name, f"Case {name}.", says=grader_file("", type="regex", pattern=""))
    write_files({"b-guard/mocks/tracker/get.md": "---\nexpect: {id: number}\n---\nA ticket."}, "evals")
    waiting, released = threading.Event(), threading.Event()

    def respond(request):
        if "c-slow." in request.text:
            waiting.set()
            released.wait(60)
        return Reply(tool_use("mcp__tracker__get", id="x") if "b-guard." in request.text else "Done.")

    server.respond = respond
    with start("run", "evals", "--trust-plugin", "--runs", "1", "--out", "out") as job:
        was_saved = waiting.wait(60) and soon(Path("out/b-guard/with/1/trace.jsonl").exists)
        job.kill()
    has_stopped = soon(lambda: not working_in(temporary))
    released.set()
    next_command = "from skilljudge.process import temporary_folder\nwith temporary_folder(): pass"
    subprocess.run([sys.executable, "-c", next_command], check=True)

    assert was_saved and has_stopped and not any("d-never." in request.text for request in server.requests)
    replayed = cli("replay", "evals", "out", "--json").json
    assert list(endings(replayed).values()) == [["completed"], ["aborted"], ["broken"], ["broken"]]


@pytest.mark.skipif(sys.platform != "linux", reason="looks for children in /proc")
def test_ctrl_c_keeps_the_finished_runs_and_resume_makes_the_rest(cli, claude, server, temporary):
    write_case("first", says=SAYS_DONE)
    write_case("second", "Take your time.", says=SAYS_DONE)
    waiting, released = threading.Event(), threading.Event()

    def respond(request):
        if "Take your time." in request.text:
            waiting.set()
            released.wait(60)
        return Reply("Done.")

    server.respond = respond
    arguments = ["run", "evals", "--trust-plugin", "--runs", "1", "--json"]
    with start(*arguments) as job:
        assert waiting.wait(60) and working_in(temporary)
        job.send_signal(signal.SIGINT)
    assert (job.returncode, working_in(temporary)) == (130, [])
    released.set()
    assert endings(cli("replay", "evals", "--json").json) == {"first": ["completed"], "second": ["broken"]}

    server.requests.clear()
    assert (cli(*arguments, "--resume").code, len(server.requests)) == (0, 1)


def test_a_plugin_with_only_a_top_level_manifest_keeps_the_name_that_the_harness_gives_it(claude):
    write_files({"plugin.json": '{"name": "declared"}', "skills/notes/SKILL.md": skill("notes")}, "desk")
    write_case(prompt="/desk:notes on tea", root="desk/evals", any=grader_file(".", type="regex"))
    native = json.loads(claude.natively("desk", "--ablation", "none", "--runs", "1", "--keep-temp"))
    theirs = sj.load_run(native["cases"][0]["arms"]["with"][0]["tracePath"]).transcript.offer

    result = sj.run("desk", trust_plugin=True, runs=1, ablation="none")

    assert "desk:notes" in theirs.commands
    assert sj.load_run(result.cases[0].runs[0].source).transcript.offer.commands == theirs.commands
    assert result.outcome == "pass"
