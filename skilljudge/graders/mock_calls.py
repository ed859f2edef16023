"""The `mock_calls` target, rebuilt from the transcript as the native harness writes it."""

from skilljudge.errors import GradingError
from skilljudge.js import stringify
from skilljudge.runs.run import Run
from skilljudge.runs.setting import Setting
from skilljudge.runs.transcript import Call
from skilljudge.runs.workspace import Absent


def only_the_subject_is_mocked(setting: Setting) -> bool:
    """Whether every mock replaces a server of the plugin, so that the `without` arm has none."""
    return bool(setting.mocks) and all(mock.plugin for mock in setting.mocks)


def mock_calls_text(run: Run) -> str:
    """One JSON line for each call that a mock answered."""
    mocks = run.setting.mocks
    if not mocks:
        raise GradingError("no_mocks", "The case has no mocks, so there are no `mock_calls`. Add `mocks/`.")
    if run.arm == "without" and only_the_subject_is_mocked(run.setting):
        raise Absent("No mock was active: the plugin's servers are absent from the `without` arm.")
    answered = [call for call in run.calls if _reached(call) and any(m.answers(call.tool) for m in mocks)]
    started = run.transcript.offer.servers
    if not answered and started is not None:
        short_names = {server.rpartition(":")[2] for server in started}
        if not any(mock.server in short_names for mock in mocks):
            raise GradingError("no_mocks", "None of the case's mocked servers was started in this run.")
    return "\n".join(map(_line, answered))


def _reached(call: Call) -> bool:
    refused_by_the_cli = call.status == "failed" and call.output.startswith("<tool_use_error>")
    return call.status in ("succeeded", "failed") and not refused_by_the_cli


def _line(call: Call) -> str:
    end = {"verdict": "ok"} if call.status == "succeeded" else {"isError": True, "verdict": "tool_error"}
    return stringify({"tool": call.tool, "input": call.input, "output": call.output, **end})
