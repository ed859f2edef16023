"""Session logs and one-grader checks for the tests of runs."""

import json

import skilljudge as sj

NO_SHELL = sj.ToolCalls(tool="Bash", max=0)


def outcome(grader, run):
    run = run if isinstance(run, sj.Run) else sj.load_run(run)
    return sj.grade(sj.Case(name="case", prompt="Go.", graders=[grader]), run).outcome


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def row(kind, content, second, stop=None, **more):
    """One row of a session log, written at that second."""
    message = {"id": f"m{second}", "content": content, "stop_reason": stop}
    stamps = {"uuid": f"u{second}", "sessionId": "s1", "cwd": "/work", "timestamp": f"2026-01-01T00:00:{second:02}Z"}
    return {"type": kind, "message": message, **stamps, **more}


def says(text, second, **more):
    return row("assistant", [{"type": "text", "text": text}], second, "end_turn", **more)


def uses(tool, second, **more):
    block = {"type": "tool_use", "id": f"t{second}", "name": tool, "input": {}}
    return row("assistant", [block], second, "tool_use", **more)


def answer(call_second, second, **more):
    return row("user", [{"type": "tool_result", "tool_use_id": f"t{call_second}", "content": "ok"}], second, **more)
