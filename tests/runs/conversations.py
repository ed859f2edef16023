"""One conversation, written down in every format. Calls are those of `tests.support.build.call`."""

import json

import skilljudge as sj
from tests.runs.recordings import lines
from tests.support.build import stream, write_files

REPLY = "Saved it, but the fetch failed."
ASK = {"role": "user", "content": "Go."}
ANSWER = {"role": "assistant", "content": REPLY}
SESSION_META = {"type": "session_meta", "payload": {"cwd": "/work"}}
GEMINI_HEADER = {"sessionId": "s", "projectHash": "p"}


def load(records):
    """Reads a list as JSON Lines, and a dict as one document."""
    text = lines(*records) if isinstance(records, list) else json.dumps(records, indent=1)
    return sj.load_run(write_files({"t.jsonl": text}) / "t.jsonl")


def claude_stream(*calls):
    return [json.loads(line) for line in stream(*calls, reply=REPLY).splitlines()]


def anthropic_messages(*calls):
    turns = [{"role": event["type"], "content": event["message"]["content"]} for event in claude_stream(*calls)[1:-1]]
    return [ASK, *turns]


def openai_chat(*calls):
    turns = []
    for made in calls:
        function = {"name": made["tool"], "arguments": json.dumps(made["input"])}
        turns.append({"role": "assistant", "content": None, "tool_calls": [{"id": "reused", "function": function}]})
        turns.append({"role": "tool", "tool_call_id": "reused", "content": made["output"]})
    return [ASK, *turns, ANSWER]


def openai_responses(*calls):
    items = []
    for n, made in enumerate(calls):
        arguments = json.dumps(made["input"])
        items.append({"type": "function_call", "call_id": f"c{n}", "name": made["tool"], "arguments": arguments})
        items.append({"type": "function_call_output", "call_id": f"c{n}", "output": made["output"]})
    return [ASK, *items, {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]}]


def rollout_of(*items):
    return [SESSION_META, *({"type": "response_item", "payload": item} for item in items)]


def event(kind, **more):
    return {"type": "event_msg", "payload": {"type": kind, **more}}


def codex_rollout(*calls):
    return [*rollout_of(*openai_responses(*calls)), event("agent_message", message=REPLY)]


def exec_of(*items):
    events = []
    for n, item in enumerate(items):
        events.append({"type": "item.started", "item": {**item, "id": f"i{n}", "status": "in_progress"}})
        events.append({"type": "item.completed", "item": {"id": f"i{n}", "status": "completed", **item}})
    reply = {"type": "item.completed", "item": {"id": "last", "type": "agent_message", "text": REPLY}}
    return [{"type": "thread.started"}, {"type": "turn.started"}, *events, reply, {"type": "turn.completed"}]


def codex_exec(*calls):
    return exec_of(
        *(
            {"type": "mcp_tool_call", "server": "s", "tool": made["tool"], "arguments": made["input"]}
            | ({"status": "failed", "error": {"message": made["output"]}} if made["error"] else {})
            for made in calls
        )
    )


def _gemini_status(made):
    return "error" if made["error"] else "success"


def gemini_stream(*calls):
    events = [{"type": "init", "session_id": "s"}, {"type": "message", **ASK}]
    for n, made in enumerate(calls):
        events.append({"type": "tool_use", "tool_id": n, "tool_name": made["tool"], "parameters": made["input"]})
        events.append({"type": "tool_result", "tool_id": n, "status": _gemini_status(made), "output": made["output"]})
    events += [{"type": "message", **ANSWER, "content": piece, "delta": True} for piece in (REPLY[:7], REPLY[7:])]
    return [*events, {"type": "result", "status": "success", "stats": {"tool_calls": len(calls)}}]


def gemini_session(*calls):
    made = [
        {"id": f"c{n}", "name": c["tool"], "args": c["input"], "status": _gemini_status(c)}
        | {"result": [{"functionResponse": {"response": {"output": c["output"]}}}]}
        for n, c in enumerate(calls)
    ]
    turns = [("user", "Go.", []), ("gemini", "", made), ("gemini", REPLY, [])]
    messages = [{"id": f"m{n}", "type": t[0], "content": t[1], "toolCalls": t[2]} for n, t in enumerate(turns)]
    return {**GEMINI_HEADER, "messages": messages}


def gemini_session_lines(*calls):
    ask, act, reply = gemini_session(*calls)["messages"]
    return [GEMINI_HEADER, ask, {**act, "toolCalls": []}, {"$set": {"lastUpdated": "now"}}, act, reply]


def atif_of(*steps, **more):
    return {"schema_version": "ATIF-v1.7", "steps": [{"source": "user", "message": "Go."}, *steps], **more}


def atif(*calls):
    made = [{"tool_call_id": f"c{n}", "function_name": c["tool"], "arguments": c["input"]} for n, c in enumerate(calls)]
    results = [{"source_call_id": f"c{n}", "content": c["output"]} for n, c in enumerate(calls)]
    acts = {"source": "agent", "message": "", "tool_calls": made, "observation": {"results": results}}
    return atif_of(acts, {"source": "agent", "message": REPLY})


WRITERS = [
    *(claude_stream, anthropic_messages, openai_chat, openai_responses, codex_exec, codex_rollout),
    *(gemini_stream, gemini_session, gemini_session_lines, atif),
]
