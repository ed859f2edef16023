"""`init`: a first case, with examples, that the native harness loads too."""

import json
import re
from pathlib import Path
from typing import Literal

from skilljudge.errors import UsageError
from skilljudge.files import write_atomically
from skilljudge.models import Record, Text
from skilljudge.reading.findings import Findings
from skilljudge.suites.components import Component, components_in, find_component
from skilljudge.suites.names import slug
from skilljudge.suites.plugin import read_plugin

_PROMPT = """\
---
description: A starter case. Replace the prompt with a request that a real user would make.
allowed_tools: [Read, Glob, Grep, Skill]
---

{request}
"""
_LOADED = """\
---
type: tool_used
tool: {tool}
input_match: {pattern}
arm: with-only
---

Shows whether the {kind} was called. With two arms it is not scored, since only one arm could pass it.
"""
_ON_TOPIC = """\
---
type: llm
---

The reply makes a concrete start on the user's request, or asks for the one thing that it needs first.
"""
_EXAMPLES = """\
# Replies that the grader must pass, and must fail. Check it against them with `skilljudge calibrate`.
# These have a prompt of their own. Yours can leave it out, and `skilljudge label` adds real runs.
labelled_by: model
pass:
  - prompt: Help me name a branch for the login fix.
    reply: Call it `fix/login-redirect`.
  - prompt: Summarize my meeting notes.
    reply: I don't have the notes yet. Can you paste them here?
    why: asks for the one thing that it needs
fail:
  - prompt: Help me name a branch for the login fix.
    reply: Good branch names matter a great deal, and I am happy to help with that.
    why: sounds willing, and gives no name
  - prompt: Summarize my meeting notes.
    reply: Meetings run best with an agenda.
    why: answers something else
"""


class Started(Record):
    """What `init` wrote."""

    schema_version: Literal[1] = 1
    kind: Literal["init"] = "init"
    case: Text
    files: tuple[Text, ...]


def write_starter(subject: Path, skill: str | None = None, name: str | None = None) -> Started:
    """Add a case to the subject's evals. It replaces nothing."""
    if not subject.is_dir():
        raise UsageError(f"{subject} is not a folder. Give a plugin or a skill's folder.")
    own = components_in(subject)
    component = find_component(subject, skill) if skill or len(own) == 1 else next(iter(own), None)
    folder = read_plugin(subject, Findings()).evals / slug(
        name or (f"uses-{component.name}" if component else "first-case")
    )
    if folder.exists():
        raise UsageError(f"{folder} exists. Choose another name with --name.")
    files = {
        "prompt.md": _PROMPT.format(request=_request(component)),
        **({f"graders/{component.kind}-fired.md": _loaded(component)} if component else {}),
        "graders/makes-a-start.md": _ON_TOPIC,
        "examples/makes-a-start.yaml": _EXAMPLES,
    }
    for path, text in files.items():
        write_atomically(folder / path, text)
    return Started(case=str(folder), files=tuple(str(folder / path) for path in files))


def _request(component: Component | None) -> str:
    purpose = re.split(r"(?<=[.!?])\s", " ".join(component.description.split()))[0][:300] if component else ""
    return (
        f"I need help with this: {purpose}" if purpose else "Suggest a name for a command-line tool that tidies logs."
    )


def _loaded(component: Component) -> str:
    tool, key = ("Skill", "skill") if component.kind == "skill" else ("Agent", "subagent_type")
    name = re.sub(r"[^\w:-]", lambda found: f"\\{found[0]}", component.name)
    pattern = f'"{key}":"(?:[\\w-]+:)?{name}"'
    quoted = json.dumps(pattern).replace("---", "-{3}") if "'" in pattern or "---" in pattern else f"'{pattern}'"
    return _LOADED.format(tool=tool, pattern=quoted, kind=component.kind)
