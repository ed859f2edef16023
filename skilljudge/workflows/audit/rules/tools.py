"""Graders that wait for a call that cannot come."""

import difflib
import re
from collections.abc import Iterator
from typing import NamedTuple

from skilljudge.graders.base import Grader
from skilljudge.graders.deterministic.regex import Regex
from skilljudge.graders.targets.near_names import BUILT_IN_TOOLS
from skilljudge.workflows.audit.case_under_audit import NATIVE_STOPS_SCORING, CaseUnderAudit, RuleHit, requires_a_match
from skilljudge.workflows.audit.rules.grader_parts import calls_of, selections_of

_BY_LOWER_CASE = {tool.lower(): tool for tool in BUILT_IN_TOOLS}
_NAME_ONE_TOOL = f"Name one tool, or give a glob or a list to `tool_calls` in graders/extra/. {NATIVE_STOPS_SCORING}"
_TYPO_SIMILARITY = 0.85
_A_MOCKED_CALL = re.compile(r'^"tool":"(mcp__[\w-]+)"[^|()]*$')


class _Reason(NamedTuple):
    message: str
    fix: str
    is_certain: bool = True


def uncallable_tool(audited: CaseUnderAudit) -> Iterator[RuleHit]:
    """Checks only native cases, since those are written for Claude Code."""
    for grader in audited.case.graders if audited.is_native else ():
        for key, tool in _tools_of(grader):
            if reason := _why_never(audited, tool, requires_a_match(grader)):
                hit = audited.hit(reason.message, reason.fix, audited.cite(grader, key), of=grader)
                yield hit.hint_if(not reason.is_certain and key != "pattern")  # `mock_calls` never has a real server's.


def _tools_of(grader: Grader) -> Iterator[tuple[str, str]]:
    """The tools that the grader names exactly and with no alternative, each with the key to cite."""
    yield from ((key, call.tool) for key, call in calls_of(grader, "tool"))
    if isinstance(grader, Regex) and grader.target == "mock_calls":
        yield from (("pattern", tool) for tool in _A_MOCKED_CALL.findall(grader.pattern))
    for selection in selections_of(grader):
        tool, *others = [selection.tool] if isinstance(selection.tool, str) else selection.tool
        if not others and not re.search(r"[*?\[]", tool):
            yield "tool" if isinstance(selection, Grader) else "target", tool


def _why_never(audited: CaseUnderAudit, tool: str, is_needed: bool) -> _Reason | None:
    case = audited.case
    if re.search(r"[*|(,\s]", tool):
        fix = _NAME_ONE_TOOL
        return _Reason(f"`{tool}` is compared as one exact name, and no tool has it.", fix)
    if tool in case.disallowed_tools:
        return _Reason(f"The case removes {tool} with `disallowed_tools`.", "Allow it, or drop the grader.")
    if tool == "Task":
        message = "Subagent calls are recorded as `Agent`, though the start-up event lists `Task`."
        return _Reason(message, "Write `Agent`.")
    if tool.startswith("mcp__"):
        return _why_no_server_tool(audited, tool, is_needed)
    if mock := next((mock for mock in case.mocks if mock.tool == tool.rpartition("__")[2]), None):
        return _Reason(f"`{tool}` is only the end of the mocked tool's name.", f"Write `{mock.full_name}`.")
    return None if tool in BUILT_IN_TOOLS else _why_no_built_in(audited, tool)


def _why_no_built_in(audited: CaseUnderAudit, tool: str) -> _Reason | None:
    """Without a plugin, the runs may come from another agent, with tools of its own."""
    subject = audited.subject
    if not subject or not subject.plugin:
        meant = _BY_LOWER_CASE.get(tool.lower())
        return _Reason(f"Claude Code has no tool `{tool}`.", f"Did you mean `{meant}`?", False) if meant else None
    if meant := _misspelt(tool):
        return _Reason(f"There is no tool `{tool}`.", f"Did you mean `{meant}`?", tool.lower() == meant.lower())
    if component := subject.named(tool, "skill") or subject.named(tool, "agent"):
        return _Reason(
            f"`{tool}` is no tool, but a {component.kind}.",
            f"Write `tool: {component.kind.title()}`, with its name as `input_match`.",
        )
    if tool in audited.case.allowed_tools:
        return None
    # The tool may be newer than our list.
    fix = "Check the name. If it is a new tool, list it in `allowed_tools`."
    return _Reason(f"`{tool}` is not a tool that Claude Code is known to have.", fix, is_certain=False)


def _misspelt(tool: str) -> str | None:
    """The built-in tool that differs only by case, a typo, or a word such as the `file` of `read_file`."""
    plain = re.sub(r"[_-]|file|tool$", "", tool.lower())
    swapped = [name for name in _BY_LOWER_CASE if sorted(name) == sorted(plain)]
    alike = swapped or difflib.get_close_matches(plain[:100], _BY_LOWER_CASE, 1, _TYPO_SIMILARITY)
    return _BY_LOWER_CASE[alike[0]] if alike else None


def _why_no_server_tool(audited: CaseUnderAudit, tool: str, is_needed: bool) -> _Reason | None:
    if mock := next((mock for mock in audited.case.mocks if mock.answers(tool)), None):
        has_a_plugin = audited.subject and audited.subject.plugin
        if tool == mock.full_name or not (mock.plugin or has_a_plugin):
            return None
        return _Reason(f"In a run this mocked tool has another name than `{tool}`.", f"Write `{mock.full_name}`.")
    if tool.count("__") < 2:
        message = f"`{tool}` names a server, and only a whole tool's name matches."
        return _Reason(message, _NAME_ONE_TOOL)
    if not is_needed:
        return None  # Forbidding a tool that is not mocked is a fair guard against an attempt.
    message = f"No mock serves this tool of `{tool.split('__')[1]}`, so without real servers it is not offered."
    return _Reason(message, "Add `mocks/<server>/<tool>.md`.", is_certain=False)
