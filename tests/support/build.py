"""Small transcripts and suites for tests."""

import json
from pathlib import Path


def call(tool, output="ok", *, error=False, **arguments):
    """One tool call and its result, for `stream`."""
    return {"tool": tool, "input": arguments, "output": output, "error": error}


def write_call(path, content, **more):
    return call("Write", f"File created successfully at: {path}", file_path=f"/work/{path}", content=content, **more)


def stream(*calls, reply="Done.", finished=True, **result):
    """The text of a stream-json transcript whose working directory is /work."""
    events = [{"type": "system", "subtype": "init", "cwd": "/work"}]
    for number, made in enumerate(calls):
        use = {"type": "tool_use", "id": f"t{number}", "name": made["tool"], "input": made["input"]}
        answer = {
            "type": "tool_result",
            "tool_use_id": f"t{number}",
            "content": made["output"],
            "is_error": made["error"],
        }
        events.append({"type": "assistant", "message": {"id": f"m{number}", "content": [use]}})
        events.append({"type": "user", "message": {"content": [answer]}})
    if finished:
        events.append({"type": "assistant", "message": {"id": "last", "content": [{"type": "text", "text": reply}]}})
        events.append({"type": "result", "subtype": "success", "is_error": False, "result": reply, **result})
    return "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events)


def write_files(files, root="."):
    """Writes text or bytes by path, and returns the root."""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(root)


def grader_file(body="", **keys):
    """The text of a grader file. JSON values are YAML too."""
    return "---\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in keys.items()) + f"---\n{body}\n"


def write_case(name="greet", prompt="Say hello.", root="evals", **graders):
    """Writes a case with a grader file for each keyword, and returns the suite's folder."""
    files = {f"{name}/graders/{grader}.md": text for grader, text in graders.items()}
    return write_files({f"{name}/prompt.md": prompt, **files}, root)
