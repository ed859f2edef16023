"""Records the saved runs of `docs/example` and the transcripts in `tests/fixtures/claude`.

The real CLI runs against a scripted model. From the repository's root: `python -m tests.example_recorder`.
"""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.example_recorder.scripts import RUNS
from tests.example_recorder.scrub import save_scrubbed
from tests.support.claude_cli import CLI, cli_environment, needs_cli
from tests.support.model_server import Hangup, ModelServer, Reply, Respond, agent_script, tool_use

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "docs/example"
RESULTS = EXAMPLE / "evals/results/2026-12-25T12-00-00Z"
FIXTURES = ROOT / "tests/fixtures/claude"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder with a copy of the plugin, an empty workspace and a place for temporary files."""
    with TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        shutil.copytree(EXAMPLE, scratch / "plugin", ignore=shutil.ignore_patterns("results"))
        (scratch / "workspace").mkdir()
        (scratch / "tmp").mkdir()
        yield scratch


def claude(scratch: Path, respond: Respond, *arguments: str) -> str:
    """Runs the CLI and returns its output. Its exit code is ignored, since some runs are meant to fail."""
    with ModelServer(respond) as server:
        extra = {"TMPDIR": str(scratch / "tmp"), "CLAUDE_CODE_MAX_RETRIES": "0"}
        done = subprocess.run(
            [CLI, *arguments],
            cwd=scratch / "workspace",
            env=cli_environment(server, scratch / "home") | extra,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
    if not done.stdout:
        sys.exit(done.stderr)
    return done.stdout


def record_run(case: str, number: int, script: Respond) -> None:
    """Records through the native harness, which serves the mocks and shows that it loads the case."""
    with scratch_folder() as scratch:
        output = claude(
            scratch,
            # The harness's judge is the caller with no tools. Its votes are not saved.
            lambda request: script(request) if request.body.get("tools") else Reply("PASS"),
            *("plugin", "eval", str(scratch / "plugin"), "--case", case, "--runs", "1", "--ablation", "none"),
            *("--no-publish", "--trust-plugin", "--keep-temp", "--json", "--allow-tools", "Write"),
        )
        [run] = json.loads(output)["cases"][0]["arms"]["with"]
        if problem := run["error"] or run.get("aborted"):
            sys.exit(f"{case}/{number}: {problem}")
        trace = Path(run["tracePath"])
        kept = trace.parents[1]
        workspace = kept / "home/cwd"
        places = {workspace: "/workspace", kept: "/run", scratch: ""}
        if (kept / "sealed").exists():  # the harness locks the workspace away, except from root
            kept.chmod(0o700)
            (kept / "sealed").chmod(0o700)
            workspace = kept / "sealed/home/cwd"

        folder = RESULTS / case / "with" / str(number)
        shutil.rmtree(folder, ignore_errors=True)
        save_scrubbed(trace.read_text(encoding="utf-8"), folder / "trace.jsonl", places)
        shutil.copytree(workspace, folder / "workspace")
    about = {"schema_version": 1, "case": case, "arm": "with", "ending": "completed", "workspace_saved": True}
    (folder / "run.json").write_text(json.dumps(about, indent=2) + "\n")
    print(f"{case}/{number}: native graders failed:", [g["name"] for g in run["graders"] if not g["passed"]])


def record_fixture(prompt: str, script: Respond, stream: str | None = None, session: str | None = None) -> None:
    """Records one conversation, and saves its stream, its session log or both under the names given."""
    with scratch_folder() as scratch:
        output = claude(
            scratch,
            script,
            *("-p", prompt, "--output-format", "stream-json", "--verbose", "--setting-sources", ""),
            *("--plugin-dir", str(scratch / "plugin"), "--permission-mode", "dontAsk"),
            *("--tools", "Bash", "Skill", "--allowedTools", "Bash", "Skill"),
        )
        if stream:
            save_scrubbed(output, FIXTURES / f"{stream}.jsonl", {scratch: ""})
        if session:
            [log] = scratch.glob("home/.claude/projects/*/*.jsonl")
            text = log.read_text(encoding="utf-8")
            save_scrubbed(text, FIXTURES / f"{session}.jsonl", {scratch: ""}, session=True)


def record_fixtures() -> None:
    refusal = agent_script(Reply(stop_reason="refusal"))
    unknown_skill = agent_script(tool_use("Skill", skill="writeups:nope"), "There is no such skill.")
    failed_shell = agent_script(tool_use("Bash", command="touch a; false"), "The command failed.")
    record_fixture("Say hello.", refusal, "refusal", session="refusal-session")
    record_fixture("Say hello.", agent_script(Hangup()), "connection-error")
    record_fixture("/nope", agent_script("I don't know that command."), "unknown-command")
    record_fixture("Use the nope skill.", unknown_skill, "unknown-skill")
    record_fixture("Make a file called a.", failed_shell, "failed-shell")
    record_fixture(
        "/writeups:incident-summary Checkout was down.",
        agent_script("When did it start?"),
        session="typed-command-session",
    )


if __name__ == "__main__":
    if CLI is None:
        sys.exit(needs_cli.kwargs["reason"])
    for case, scripts in RUNS.items():
        for number, script in enumerate(scripts, 1):
            record_run(case, number, script)
    record_fixtures()
