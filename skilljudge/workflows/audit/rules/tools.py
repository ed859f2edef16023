"""Graders that wait for a call that cannot come."""

import re
from collections.abc import Iterator

from skilljudge.graders.base import Grader
from skilljudge.graders.file_exists import FileExists
from skilljudge.graders.reads import targets_of
from skilljudge.graders.selection import CallSelection
from skilljudge.graders.tool_order import ToolOrder
from skilljudge.graders.tool_used import ToolUsed
from skilljudge.js import glob_matches
from skilljudge.reading.validation import closest
from skilljudge.workflows.audit.examined import TYPED_COMMAND, Examined, Fault, demands, selects

BUILT_IN_TOOLS = (
    *("Agent", "AskUserQuestion", "Bash", "CronCreate", "CronDelete", "CronList", "Edit", "EnterPlanMode"),
    *("EnterWorktree", "ExitPlanMode", "ExitWorktree", "Glob", "Grep", "ListAgents", "Monitor", "MultiEdit"),
    *("NotebookEdit", "PowerShell", "Read", "ReportFindings", "ScheduleWakeup", "SendMessage", "Skill", "TaskCreate"),
    *("TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate", "TodoWrite", "ToolSearch", "WebFetch"),
    *("WebSearch", "Workflow", "Write"),
)
_BY_LOWER_CASE = {tool.lower(): tool for tool in BUILT_IN_TOOLS}


def uncallable_tool(examined: Examined) -> Iterator[Fault]:
    """Only native cases, which are sure to be run by Claude Code."""
    for grader in examined.case.graders if examined.is_native else ():
        for key, tool in _tools_of(grader):
            is_a_glob = not isinstance(grader, ToolUsed | ToolOrder) and re.search(r"[*?\[]", tool)
            if not is_a_glob and (found := _why_never(examined, tool, demands(grader))):
                fault = examined.fault(*found, examined.cite(grader, key), of=grader)
                # The CLI also accepts the old name, so a call by it is unlikely, and not impossible.
                yield fault._replace(only_weakens=fault.only_weakens or tool == "Task")


def _tools_of(grader: Grader) -> Iterator[tuple[str, str]]:
    if isinstance(grader, ToolUsed):
        yield "tool", grader.tool
    elif isinstance(grader, ToolOrder):
        yield from (
            (key, getattr(side, "tool", str(side)))
            for key, side in (("before", grader.before), ("after", grader.after))
        )
    for each in (each for each in (grader, *targets_of(grader)) if isinstance(each, CallSelection)):
        tools = [each.tool] if isinstance(each.tool, str) else each.tool
        yield from (("tool" if isinstance(each, Grader) else "target", tool) for tool in tools if len(tools) == 1)


def _why_never(examined: Examined, tool: str, is_needed: bool) -> tuple[str, str] | None:
    case = examined.case
    if re.search(r"[*|(,\s]", tool):
        return (
            f"`{tool}` is compared as one exact name, and no tool has it.",
            "Name one tool, or use `tool_calls`, which takes globs and lists.",
        )
    if tool in case.disallowed_tools:
        return f"The case removes {tool} with `disallowed_tools`.", "Allow it, or drop the grader."
    if tool == "Task":
        return "Subagent calls are recorded as `Agent`, though the start-up event lists `Task`.", "Write `Agent`."
    if tool.startswith("mcp__"):
        return _why_no_such_server_tool(examined, tool, is_needed)
    if mock := next((mock for mock in case.mocks if mock.tool == tool), None):
        return f"`{tool}` is only the end of the mocked tool's name.", f"Write `{mock.full_name}`."
    if tool not in BUILT_IN_TOOLS and (meant := closest(tool, _BY_LOWER_CASE)) and len(tool) <= len(meant) + 2:
        return f"There is no tool `{tool}`.", f"Did you mean `{_BY_LOWER_CASE[meant]}`?"
    return None


def _why_no_such_server_tool(examined: Examined, tool: str, is_needed: bool) -> tuple[str, str] | None:
    mocks = examined.case.mocks
    if mock := next((mock for mock in mocks if mock.answers(tool)), None):
        is_misnamed = mock.plugin and tool != mock.full_name
        return (
            (f"The plugin's own server gives this tool another name than `{tool}`.", f"Write `{mock.full_name}`.")
            if is_misnamed
            else None
        )
    if tool.count("__") < 2:
        return f"`{tool}` names a server, and only a whole tool's name matches.", "Use `tool_calls` with a glob."
    fix = f"Add `mocks/<server>/{tool.rpartition('__')[2]}.md`."
    # Forbidding a tool that is not mocked is a fair guard against an attempt.
    return (
        (f"No mock serves `{tool}`, and a run starts no real server, so the tool does not exist.", fix)
        if is_needed
        else None
    )


def typed_command(examined: Examined) -> Iterator[Fault]:
    typed = TYPED_COMMAND.match(examined.case.prompt)
    component = typed and examined.subject and examined.subject.named(typed[1], "skill")
    if not component or not examined.subject:
        return
    others = [each for each in examined.subject.offered if each is not component and each.name in component.text]
    for grader in examined.graders(ToolUsed):
        if demands(grader) and selects(grader, component) and not any(selects(grader, other) for other in others):
            message = f"A typed command leaves no `Skill` call, so `{grader.name}` fails though the skill loads."
            yield examined.fault(
                message, "Use `type: skill_used` in graders/extra/, or drop it.", examined.cite(grader, "tool")
            )


def unmakeable_file(examined: Examined) -> Iterator[Fault]:
    case = examined.case
    for grader in (
        grader for grader in examined.graders(FileExists) if "*" not in grader.path and "?" not in grader.path
    ):
        script = examined.own_file(case.scaffold_script)
        written = script and re.search(
            rf"^[^#\n]*>\s*['\"]?(\./)?{re.escape(grader.path)}['\"]?(\s|$)", script.text, re.MULTILINE
        )
        is_scripted = written and script and not re.search(r"\b(cd|pushd|rm|mv|git)\s", script.text)
        if is_scripted or any(glob_matches(grader.path, path) for path in examined.inputs):
            message = f"{grader.path} is there before the run, and `file_exists` counts only new files."
            yield examined.fault(
                message, "Check its contents with a `file` target.", examined.cite(grader, "path"), of=grader
            )
    if {"Write", "Edit", "Bash"} <= {*case.disallowed_tools}:
        for grader in (grader for grader in examined.graders(FileExists) if grader.exists):
            message = "The case removes every tool that could make this file."
            yield examined.fault(message, "Take `Write` out of `disallowed_tools`.", examined.cite(grader, "path"))
